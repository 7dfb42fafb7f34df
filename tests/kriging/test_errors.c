// Kriging's errors on surveys that are clustered, copied, revisited or dirty.
#include "ipsm/methods/kriging/kriging.h"
#include "tests/support/survey.h"

enum {
    WIDTH = 48,
    HEIGHT = 36,
    CELLS = WIDTH * HEIGHT,
    SAMPLES = 150
};

static survey land;
static double noisy[CELLS]; // a new sample at each cell

static int set_up(void **state)
{
    land = make_survey("land", WIDTH, HEIGHT, SAMPLES);
    uint64_t seed = 5;
    for (int i = 0; i < CELLS; i++)
        noisy[i] = land.truth[i] + 2 * test_random(&seed) - 1;
    return 0;
}

// Writes s.csv, with the values of a map at some cells.
static void sample(const double *map, const int *cells, int count)
{
    FILE *out = fopen("s.csv", "w");
    fputs("x,y,v\n", out);
    for (int i = 0; i < count; i++)
        fprintf(out, "%.0f,%.0f,%.4f\n", test_x(cells[i] % WIDTH), test_y(cells[i] / WIDTH),
                map[cells[i]]);
    fclose(out);
}

static const char *const predict =
    "ipsm predict land --categorical layer3 --samples s.csv --target v --overwrite --out maps";

// The share of the cells that lie inside their interval. `among` may be NULL for all.
static double coverage(const double *map, const bool *among)
{
    const double *lower = test_read_raster("maps/v_lower.tif").cells,
                 *upper = test_read_raster("maps/v_upper.tif").cells;
    double inside = 0, count = 0;
    for (int i = 0; i < CELLS; i++) {
        count += !among || among[i];
        inside += (!among || among[i]) && lower[i] <= map[i] && map[i] <= upper[i];
    }
    return inside / count;
}

static double mean_of(const double *map)
{
    double mean = 0;
    for (int i = 0; i < CELLS; i++)
        mean += map[i] / CELLS;
    return mean;
}

static double rmse_of(const double *map, const double *truth)
{
    double squares = 0;
    for (int i = 0; i < CELLS; i++)
        squares += pow(map[i] - truth[i], 2) / CELLS;
    return sqrt(squares);
}

static void a_dense_field_does_not_narrow_the_rest(void **state)
{
    double map[CELLS];
    bool outside[CELLS];
    int cells[CELLS], count = 0;
    for (int i = 0; i < CELLS; i++) {
        outside[i] = i % WIDTH >= 16 || i / WIDTH >= 16;
        map[i] = outside[i] ? noisy[i] : land.truth[i];
        if (!outside[i])
            cells[count++] = i;
    }
    for (int i = 0; i < 80; i++)
        if (outside[land.cells[i]])
            cells[count++] = land.cells[i];
    sample(map, cells, count);
    test_succeeds("%s", predict);
    assert_near(coverage(map, outside), 0.9, 0.09);
    double rmse = rmse_of(test_read_raster("maps/v.tif").cells, map);
    assert_near(test_number(test_read_json("maps/report.json"), "model.0.map_rmse"), rmse,
                0.2 * rmse);
}

static void a_class_with_larger_errors_has_wider_intervals(void **state)
{
    double map[CELLS];
    bool rough[CELLS], even[CELLS];
    for (int i = 0; i < CELLS; i++) {
        rough[i] = land.layers[LAYERS - 1][i] == 1;
        even[i] = !rough[i];
        map[i] = land.truth[i] + (noisy[i] - land.truth[i]) * (rough[i] ? 5 : 1);
    }
    sample(map, land.cells, 300);
    test_succeeds("%s", predict);
    assert_near(coverage(map, rough), 0.9, 0.08);
    assert_near(coverage(map, even), 0.9, 0.06);
}

static void copies_count_once(void **state)
{
    test_succeeds(
        "awk -F, -v OFS=, 'NR > 1 { print; $2 += $2 < 500400 ? 10 : -10 } 1' land.csv >copied.csv");
    const char *command = "land --categorical layer3 --target v --id id";
    test_succeeds("ipsm predict %s --samples land.csv --out once", command);
    assert_contains(test_succeeds("ipsm predict %s --samples copied.csv --out twice", command).err,
                    "copies");
    test_succeeds("ipsm tune %s --samples copied.csv --out copied.json && ipsm predict land "
                  "--model copied.json --out saved",
                  command);
    test_same_rasters("once/v.tif", "twice/v.tif", 1e-4);
    test_same_rasters("once/v_upper.tif", "twice/v_upper.tif", 0.05);
    test_same_rasters("twice/v_upper.tif", "saved/v_upper.tif", 2e-3);
}

// Past 2,500 sites too.
static void repeat_visits_leave_together(void **state)
{
    const int sites[] = {50, 450};
    for (size_t k = 0; k < TILE_COUNT(sites); k++) {
        uint64_t seed = 9;
        FILE *out = fopen("visits.csv", "w");
        fputs("x,y,day,v\n", out);
        for (int i = 0; i < sites[k]; i++) {
            double own = sqrt(12) * test_random(&seed);
            for (int day = 0; day < 6; day++)
                fprintf(out, "%.0f,%.0f,%.1f,%.4f\n", test_x(land.cells[i] % WIDTH),
                        test_y(land.cells[i] / WIDTH), day + 0.5,
                        own + sin(day) + 0.1 * test_random(&seed));
        }
        fclose(out);
        test_succeeds("ipsm tune --samples visits.csv --columns day --target v --overwrite --out "
                      "visits.json");
        // Nothing predicts a site's own part, whose SD is 1.
        assert_near(test_number(test_read_json("visits.json"), "targets.0.left_out.rmse"), 1, 0.15);
    }
}

static void extreme_values_are_asked_about(void **state)
{
    double map[CELLS];
    memcpy(map, noisy, sizeof map);
    map[land.cells[7]] *= 1000;
    sample(map, land.cells, SAMPLES);
    test_refuses(1, "(line 9)", "%s", predict);
    test_succeeds("%s --extremes keep", predict);
    assert_true(mean_of(test_read_raster("maps/v.tif").cells) > 30);
    assert_contains(test_succeeds("%s --extremes drop", predict).err, "dropped 1 extreme value");
    assert_true(rmse_of(test_read_raster("maps/v.tif").cells, land.truth) < 0.6);
    test_succeeds("ipsm tune land --categorical layer3 --samples s.csv --target v --extremes drop "
                  "--out drop.json && "
                  "ipsm predict land --model drop.json --out dropped");
    test_same_rasters("maps/v.tif", "dropped/v.tif", 5e-4);
}

static void a_lone_value_stays_in_the_total_and_bends_no_map(void **state)
{
    double map[CELLS];
    memcpy(map, noisy, sizeof map);
    sample(map, land.cells, SAMPLES);
    test_succeeds("%s", predict);
    const double *clean = test_read_raster("maps/v.tif").cells;
    map[land.cells[7]] += 25;
    sample(map, land.cells, SAMPLES);
    assert_contains(test_succeeds("%s", predict).err, "1 lone value far from the rest (line 9)");
    const double *dirty = test_read_raster("maps/v.tif").cells;
    assert_near(mean_of(dirty) - mean_of(clean), 25.0 / SAMPLES, 0.08);
    assert_near(test_number(test_read_json("maps/report.json"), "model.0.doubtful.0.line"), 9, 0);
    assert_contains(test_read_text("maps/report.html"), "Doubtful samples");
    test_succeeds(
        "ipsm tune land --categorical layer3 --samples s.csv --target v --out lone.json && "
        "ipsm predict land --model lone.json --out lone");
    test_same_rasters("maps/v.tif", "lone/v.tif", 5e-4);
    test_succeeds("%s --extremes keep", predict);
    assert_true(rmse_of(dirty, clean) < rmse_of(test_read_raster("maps/v.tif").cells, clean) / 2);
}

static void zeros_under_logarithms_raise_no_total(void **state)
{
    double map[CELLS];
    for (int i = 0; i < CELLS; i++)
        map[i] = noisy[i] > 9.5 ? noisy[i] : 0;
    sample(map, land.cells, 300);
    test_succeeds("%s --transform log", predict);
    // The stand-in for 0 would add a third.
    assert_near(mean_of(test_read_raster("maps/v_mean.tif").cells), mean_of(map),
                0.07 * mean_of(map));
    assert_true(coverage(map, NULL) > 0.85);
}

static void regions_hold_without_distance(void **state)
{
    enum {
        REGIONS = 12
    };
    double map[CELLS], zones[CELLS], means[REGIONS] = {0};
    for (int i = 0; i < CELLS; i++) {
        div_t at = div(i, WIDTH);
        int zone = at.quot / 12 * 4 + at.rem / 12;
        zones[i] = zone + 1;
        map[i] = noisy[i] + 2 * sin(at.rem / 9.0 + 1) * cos(at.quot / 8.0);
        means[zone] += map[i] * REGIONS / CELLS;
    }
    test_write_raster("zones.tif", (test_raster){WIDTH, HEIGHT, .cells = zones});
    sample(map, land.cells, 300);
    test_succeeds("ipsm tune land --categorical layer3 --samples s.csv --target v --no-distance "
                  "--out near.json");
    const char *ways[] = {test_format("%s --no-distance", predict),
                          "ipsm predict land --model near.json --overwrite --out maps"};
    for (size_t way = 0; way < TILE_COUNT(ways); way++) {
        test_succeeds("%s --regions zones.tif", ways[way]);
        const char *table = test_read_text("maps/regions.csv");
        int held = 0;
        for (int r = 0; r < REGIONS; r++)
            held +=
                field_of(table, r + 1, 10) <= means[r] && means[r] <= field_of(table, r + 1, 11);
        assert_true(held >= REGIONS - 3);
    }
}

// Sites in four clusters, and places all over the grid.
static void trials_are_as_far_as_the_map_and_equal_refits(void **state)
{
    enum {
        SITES = 100
    };
    ipsm_sample samples[SITES];
    float cells[SITES], places[CELLS][IPSM_COORDINATES] = {0}, scratch[SITES];
    double values[SITES];
    for (int i = 0; i < SITES; i++) {
        int cluster = i / 25, row = 4 + cluster / 2 * 20 + i % 25 / 5,
            column = 6 + cluster % 2 * 27 + i % 5;
        cells[i] = (float)land.layers[0][row * WIDTH + column];
        values[i] = noisy[row * WIDTH + column];
        samples[i] = (ipsm_sample){.weight = 1,
                                   .covariates = &cells[i],
                                   .place = {(float)column, (float)row},
                                   .site = (size_t)i};
    }
    for (int i = 0; i < CELLS; i++) {
        div_t at = div(i, WIDTH);
        places[i][0] = (float)at.rem;
        places[i][1] = (float)at.quot;
    }
    tile_error error;
    tile_pool pool;
    assert_ok(tile_pool_start(&pool, 1, NULL, &error), &error);
    ipsm_fit fit = {
        .settings = {.places = *places, .place_count = CELLS},
        .training = {&(ipsm_variable){"a"}, 1, samples, SITES, &(ipsm_target){"v", values}, 1, 10},
        .targets = &(ipsm_fitted_target){0},
        .pool = &pool,
        .error = &error};
    ipsm_gp gp = {&fit, .target_count = 1};
    assert_ok(ipsm_gp_collect(&gp, &fit), &error);
    assert_ok(ipsm_gp_fill(&gp, &fit), &error);
    ipsm_scaling_find(&gp, 0, scratch);
    ipsm_hyperparameters_default(gp.log_hyperparameters, 1);
    ipsm_covariance_set(&gp);
    assert_true(ipsm_sites_of(&gp.sites, &gp, gp.samples, SITES, &fit.arena) &&
                ipsm_gp_weigh_ground(&gp, &fit.arena) && ipsm_mesh_lay(&gp, &fit.arena) &&
                ipsm_gp_plan_trials(&gp, &fit.arena));
    assert_ok(ipsm_gp_solve(&gp, &fit), &error);
    const double *all = ipsm_covariance_matrix(&gp.covariance, &gp.sites, NULL, &fit.arena);
    double of_trials = 0, total = 0, of_map = 0,
           *factor = test_memory((size_t)SITES * SITES, sizeof(double));
    for (const ipsm_trial *trial = gp.trials; trial < gp.trials + gp.trial_count; trial++) {
        size_t kept[SITES], count = 0;
        double nearest = INFINITY, whitened[SITES];
        for (size_t i = 0; i < SITES; i++) {
            double d =
                sqrt((double)ipsm_squared_distance(samples[i].place, samples[trial->site].place));
            if (d > trial->radius) {
                kept[count++] = i;
                nearest = fmin(nearest, d);
            }
        }
        of_trials += trial->weight * nearest;
        total += trial->weight;
        // With the tried site last, the last whitened value is its error over its SD.
        kept[count++] = trial->site;
        for (size_t i = 0; i < count; i++) {
            whitened[i] = gp.values[kept[i]];
            for (size_t j = 0; j <= i; j++)
                factor[i * count + j] =
                    all[TILE_MAX(kept[i], kept[j]) * SITES + TILE_MIN(kept[i], kept[j])] +
                    (i == j ? gp.covariance.nugget + 0.001 : 0);
        }
        assert_true(ipsm_cholesky(factor, count));
        ipsm_solve_lower(factor, count, whitened, 1);
        double sd = factor[count * count - 1];
        assert_near(trial->variances[0], sd * sd, 1e-9);
        assert_near(trial->errors[0], whitened[count - 1] * sd, 1e-9);
    }
    for (int i = 0; i < CELLS; i++) {
        float square = INFINITY;
        for (int k = 0; k < SITES; k++)
            square = fminf(square, ipsm_squared_distance(places[i], samples[k].place));
        of_map += sqrt((double)square) / (CELLS - SITES);
    }
    assert_near(of_trials / total, of_map, 0.05 * of_map);
    tile_arena_clear(&fit.arena);
    tile_pool_stop(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dense_field_does_not_narrow_the_rest),
        cmocka_unit_test(a_class_with_larger_errors_has_wider_intervals),
        cmocka_unit_test(copies_count_once),
        cmocka_unit_test(repeat_visits_leave_together),
        cmocka_unit_test(extreme_values_are_asked_about),
        cmocka_unit_test(a_lone_value_stays_in_the_total_and_bends_no_map),
        cmocka_unit_test(zeros_under_logarithms_raise_no_total),
        cmocka_unit_test(regions_hold_without_distance),
        cmocka_unit_test(trials_are_as_far_as_the_map_and_equal_refits),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
