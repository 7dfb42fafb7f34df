// Kriging against its equations, on every back end and tier.
#include "base/platform/tier.h"
#include "ipsm/methods/kriging/kriging.h"
#include "tests/support/process.h"
#include "tests/support/survey.h"

enum {
    WIDTH = 37,
    HEIGHT = 29,
    CELLS = WIDTH * HEIGHT,
    SAMPLES = 70
};

static survey small;

static int set_up(void **state)
{
    small = make_survey("small", WIDTH, HEIGHT, SAMPLES);
    test_succeeds("ipsm tune %s --target v --weight w --method kriging --out v.json",
                  small.arguments);
    return 0;
}

// Commands for each back end, and for each tier of the CPU. Ends with NULL.
static const char **ways_to_predict(void)
{
    const char **ways = test_memory(16, sizeof *ways), **next = ways;
    for (const char *const *backend = test_backends(); *backend; backend++)
        *next++ = test_format("ipsm predict --overwrite --backend %s", *backend);
    for (tile_tier tier = TILE_PORTABLE; tier < tile_tier_current(); tier++)
        *next++ = test_format("export IPSM_CPU=%s; ipsm predict --overwrite", tile_tier_name(tier));
    return ways;
}

// What lying beyond the samples' ranges adds to r^2.
static double beyond_samples(const reference *own, int cell)
{
    double sum = 0;
    for (int k = 0; k < LAYERS - 1; k++) {
        double lowest = INFINITY, highest = -INFINITY, mean = 0, squares = 0,
               x = small.layers[k][cell];
        for (int i = 0; i < SAMPLES; i++) {
            double value = small.layers[k][small.cells[i]];
            lowest = fmin(lowest, value);
            highest = fmax(highest, value);
            mean += value / SAMPLES;
            squares += value * value / SAMPLES;
        }
        sum += own->rates[k] * pow(x - fmin(fmax(x, lowest), highest), 2) / (squares - mean * mean);
    }
    return sum;
}

static void properties_follow_the_equations(void **state)
{
    reference own = make_reference(&small, "v.json");
    double expected[CELLS], uncertainty[CELLS], product;
    for (int cell = 0; cell < CELLS; cell++) {
        expected[cell] = krige(&own, small.values, cell, true);
        double best = 0;
        for (int i = 0; i < SAMPLES; i++)
            best = fmax(best, similarity_of(&own, cell, small.cells[i], &product));
        uncertainty[cell] = 1 - exp(-sqrt(log(best) * log(best) + beyond_samples(&own, cell)));
    }
    test_succeeds(
        "ipsm predict %s --target v --weight w --method kriging --interval 0.9 --out fitted",
        small.arguments);
    for (const char **way = ways_to_predict(); *way; way++) {
        test_succeeds("%s small --model v.json --interval 0.9 --diagnostics --out maps", *way);
        const double *values = test_read_raster("maps/v.tif").cells,
                     *found = test_read_raster("maps/v_uncertainty.tif").cells;
        for (int cell = 0; cell < CELLS; cell++) {
            assert_near(values[cell], expected[cell], 5e-4);
            assert_near(found[cell], uncertainty[cell], 1e-4);
        }
        assert_near(test_read_raster("maps/v_nearest.tif").cells[small.cells[5]], 7, 0);
        test_same_rasters("maps/v.tif", "fitted/v.tif", 5e-4);
        test_same_rasters("maps/v_upper.tif", "fitted/v_upper.tif", 2e-3);
    }
}

static void classes_follow_the_equations(void **state)
{
    test_succeeds(
        "ipsm tune %s --target class --classes --weight w --method kriging --out class.json",
        small.arguments);
    reference own = make_reference(&small, "class.json");
    double expected[3][CELLS], totals[CELLS] = {0}, indicators[SAMPLES];
    for (int c = 0; c < 3; c++) {
        for (int i = 0; i < SAMPLES; i++)
            indicators[i] = class_of(small.values[i]) == c;
        for (int cell = 0; cell < CELLS; cell++)
            totals[cell] += expected[c][cell] = fmax(krige(&own, indicators, cell, false), 0);
    }
    for (const char **way = ways_to_predict(); *way; way++) {
        test_succeeds("%s small --model class.json --probabilities --out classes", *way);
        const double *chosen = test_read_raster("classes/class.tif").cells;
        for (int c = 0; c < 3; c++) {
            const double *found =
                test_read_raster(test_format("classes/class_probability_%d.tif", c)).cells;
            for (int cell = 0; cell < CELLS; cell++) {
                assert_near(found[cell], expected[c][cell] / totals[cell], 2e-4);
                assert_true(expected[(int)chosen[cell]][cell] > expected[c][cell] - 2e-4);
            }
        }
    }
}

static void left_out_errors_are_those_of_refits(void **state)
{
    reference own = make_reference(&small, "v.json");
    double squares = 0;
    for (int i = 0; i < SAMPLES; i++) {
        factor_without(&own, i);
        squares += pow(krige(&own, small.values, small.cells[i], true) - small.values[i], 2);
    }
    assert_near(test_number(test_read_json("v.json"), "targets.0.left_out.rmse"),
                sqrt(squares / SAMPLES), 1e-6);
}

static void check_gradient(ipsm_target target)
{
    enum {
        SETTINGS = IPSM_FIRST_RELEVANCE + LAYERS
    };
    const ipsm_variable covariates[LAYERS] = {{"a"}, {"b"}, {"c"}, {"rock", true}};
    ipsm_sample samples[SAMPLES];
    float cells[SAMPLES][LAYERS], scratch[SAMPLES];
    size_t indices[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        for (int k = 0; k < LAYERS; k++)
            cells[i][k] = (float)small.layers[k][small.cells[i]];
        div_t at = div(small.cells[i], WIDTH);
        samples[i] = (ipsm_sample){.weight = small.weights[i],
                                   .covariates = cells[i],
                                   .place = {(float)at.rem, (float)at.quot},
                                   .site = indices[i] = i};
    }
    tile_error error;
    ipsm_fit fit = {.training = {covariates, LAYERS, samples, SAMPLES, &target, 1, 10},
                    .targets = &(ipsm_fitted_target){0},
                    .error = &error};
    ipsm_gp gp = {&fit, .target_count = 1};
    assert_ok(ipsm_gp_collect(&gp, &fit), &error);
    assert_ok(ipsm_gp_fill(&gp, &fit), &error);
    for (int k = 0; k < gp.quantity_count; k++)
        ipsm_scaling_find(&gp, k, scratch);
    assert_true(ipsm_sites_of(&gp.sites, &gp, gp.samples, SAMPLES, &fit.arena));
    ipsm_hyperparameters_default(gp.log_hyperparameters, LAYERS);
    double gradient[SETTINGS], unused[SETTINGS], values[2];
    uint64_t seed = 3;
    for (int i = 0; i < SETTINGS; i++)
        gp.log_hyperparameters[i] += test_random(&seed) - 0.5;
    ipsm_covariance_set(&gp);
    assert_ok(ipsm_likelihood(&gp, gp.patterns, indices, SAMPLES, values, gradient, NULL, &error),
              &error);
    for (int i = 0; i < SETTINGS; i++) {
        double middle = gp.log_hyperparameters[i];
        for (int side = 0; side < 2; side++) {
            gp.log_hyperparameters[i] = middle + (side ? 1e-4 : -1e-4);
            ipsm_covariance_set(&gp);
            assert_ok(ipsm_likelihood(&gp, gp.patterns, indices, SAMPLES, &values[side], unused,
                                      NULL, &error),
                      &error);
        }
        gp.log_hyperparameters[i] = middle;
        assert_near(gradient[i], (values[1] - values[0]) / 2e-4, 1e-5);
    }
    tile_arena_clear(&fit.arena);
}

static void the_gradient_is_that_of_finite_differences(void **state)
{
    static const tile_category names[3] = {{"low", 0}, {"middle", 1}, {"high", 2}};
    double classes[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        classes[i] = class_of(small.values[i]);
    for (tile_tier tier = TILE_PORTABLE; tier < TILE_TIERS && tile_tier_force(tier); tier++) {
        check_gradient((ipsm_target){"v", small.values});
        check_gradient((ipsm_target){"class", classes, names, 3});
    }
}

static void threads_tiles_and_shards_change_nothing(void **state)
{
    const char *command = test_format("ipsm predict %s --target v --method kriging --interval 0.9 "
                                      "--transform log --diagnostics --backend openmp",
                                      small.arguments);
    test_succeeds("%s --out one --threads 1", command);
    test_succeeds("%s --out three --threads 3 --tile 16x16 --memory 16M", command);
    test_succeeds("%s --out shards --shard 1/2 && %s --out shards --shard 2/2 && ipsm merge shards",
                  command, command);
    assert_int_equal(test_same_maps("one", "three", false), 10);
    assert_int_equal(test_same_maps("one", "shards", false), 10);
    test_succeeds(
        "cmp one/regions.csv three/regions.csv && cmp one/regions.csv shards/regions.csv");
}

// Past 2,500 sites, the solution is approximate.
static void many_samples_give_nearly_the_exact_map(void **state)
{
    survey large = make_survey("large", 90, 70, 2600);
    test_succeeds("ipsm tune %s --target v --method kriging --out large.json", large.arguments);
    assert_true(json_is_false(test_member(test_read_json("large.json"), "targets.0.exact")));
    const char *command = "ipsm predict large --model large.json";
    test_succeeds("%s --exact --out exact", command);
    test_succeeds("%s --backend openmp --threads 1 --out quick", command);
    test_succeeds("%s --backend openmp --threads 3 --tile 32x16 --out tiled", command);
    assert_int_equal(test_same_maps("quick", "tiled", false), 6);
    for (const char *const *backend = test_backends() + 1; *backend; backend++) {
        test_succeeds("%s --backend %s --overwrite --out device", command, *backend);
        test_same_rasters("quick/v.tif", "device/v.tif", 2e-3);
        test_same_rasters("quick/v_upper.tif", "device/v_upper.tif", 4e-3);
        test_same_rasters("quick/v_uncertainty.tif", "device/v_uncertainty.tif", 1e-4);
    }
    // The samples' SD is about 1.8. A seam would be a cell far from the exact map.
    test_same_rasters("quick/v.tif", "exact/v.tif", 0.1);
    json_t *traced =
        json_loads(test_succeeds("ipsm trace large --model large.json --at %f,%f --json",
                                 test_x(41), test_y(33))
                       .out,
                   0, NULL);
    assert_near(test_number(traced, "targets.0.total"),
                test_read_raster("quick/v.tif").cells[33 * 90 + 41], 1e-5);
    assert_near(test_number(traced, "targets.0.adjustment"), 0, 2e-3);
    json_decref(traced);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(properties_follow_the_equations),
        cmocka_unit_test(classes_follow_the_equations),
        cmocka_unit_test(left_out_errors_are_those_of_refits),
        cmocka_unit_test(the_gradient_is_that_of_finite_differences),
        cmocka_unit_test(threads_tiles_and_shards_change_nothing),
        cmocka_unit_test(many_samples_give_nearly_the_exact_map),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
