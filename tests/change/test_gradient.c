// The derivatives by which the search finds how several outputs vary together.
#include "ipsm/methods/kriging/outputs/outputs.h"
#include "tests/support/support.h"

enum {
    SAMPLES = 45,
    SITES = 18
};

static double likelihood(ipsm_gp *gp, const double *parameters, double *gradient,
                         ipsm_coregion *by_entries)
{
    static ipsm_coregion coregion;
    size_t sites[SITES];
    for (size_t i = 0; i < SITES; i++)
        sites[i] = i;
    ipsm_coregion_set(&coregion, gp->joint, parameters);
    ipsm_covariance_set(gp);
    gp->covariance.coregion = &coregion;
    double value;
    tile_error error;
    assert_ok(ipsm_likelihood(gp, gp->patterns, sites, SITES, &value, gradient, by_entries, &error),
              &error);
    return value;
}

static void check_derivative(ipsm_gp *gp, const double *parameters, double *moved, double expected)
{
    double middle = *moved, values[2], unused[IPSM_FIRST_RELEVANCE + 1];
    for (int side = 0; side < 2; side++) {
        *moved = middle + (side ? 1e-5 : -1e-5);
        values[side] = likelihood(gp, parameters, unused, &(ipsm_coregion){0});
    }
    *moved = middle;
    assert_near(expected, (values[1] - values[0]) / 2e-5, 1e-4);
}

// Three surveys, a helper and known errors, of which no site has all.
static void the_gradient_is_that_of_finite_differences(void **state)
{
    ipsm_sample samples[SAMPLES];
    float cells[SITES], scratch[SAMPLES];
    double visits[SAMPLES], helper[SAMPLES], errors[SAMPLES];
    uint64_t seed = 5;
    for (int i = 0; i < SAMPLES; i++) {
        int site = i % SITES;
        cells[site] = (float)(site * site % 7);
        samples[i] = (ipsm_sample){.weight = 1 + i % 4,
                                   .survey = i / 15,
                                   .covariates = &cells[site],
                                   .place = {(float)site, (float)(site * 5 % 11)},
                                   .site = (size_t)site};
        visits[i] = site % 5 + test_random(&seed);
        helper[i] = i % 4 ? visits[i] + test_random(&seed) : NAN;
        errors[i] = i % 3 * 0.2;
    }
    ipsm_times times = {"year", (const char *[]){"1", "2", "3"}, 3, true, 0, 2};
    ipsm_target target = {"v",
                          visits,
                          .errors = errors,
                          .helpers = &(ipsm_helper){"h", helper},
                          .helper_count = 1,
                          .times = &times,
                          .visits = visits};
    tile_error error;
    ipsm_fit fit = {.training = {&(ipsm_variable){"a"}, 1, samples, SAMPLES, &target, 1, 10},
                    .targets = &(ipsm_fitted_target){0},
                    .error = &error};
    ipsm_gp gp = {&fit, .target_count = 1};
    assert_ok(ipsm_joint_choose(&gp, true, NULL, &fit), &error);
    assert_int_equal(gp.joint->count, 5);
    assert_ok(ipsm_gp_collect(&gp, &fit), &error);
    assert_ok(ipsm_gp_fill(&gp, &fit), &error);
    ipsm_scaling_find(&gp, 0, scratch);
    assert_true(ipsm_sites_of(&gp.sites, &gp, gp.samples, SITES, &fit.arena));
    ipsm_hyperparameters_default(gp.log_hyperparameters, 1);

    double parameters[IPSM_MOST_OUTPUT_PARAMETERS], by_parameters[IPSM_MOST_OUTPUT_PARAMETERS],
        gradient[IPSM_FIRST_RELEVANCE + 1];
    int count = ipsm_coregion_priors(gp.joint, parameters, by_parameters);
    for (int i = 0; i < count; i++)
        parameters[i] += 0.4 * (test_random(&seed) - 0.5);
    ipsm_coregion by_entries;
    likelihood(&gp, parameters, gradient, &by_entries);
    ipsm_coregion_gradient(gp.joint, parameters, &by_entries, by_parameters);
    for (int i = 0; i < count; i++)
        check_derivative(&gp, parameters, &parameters[i], by_parameters[i]);
    for (int i = 0; i <= IPSM_FIRST_RELEVANCE; i++)
        check_derivative(&gp, parameters, &gp.log_hyperparameters[i], gradient[i]);
    tile_arena_clear(&fit.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gradient_is_that_of_finite_differences)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
