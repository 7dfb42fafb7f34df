// Maps of a change, and of a target that learns from other columns.
#include "tests/change/surveys.h"

static const char *const CHANGE =
    "ipsm change slope.tif --samples s.csv --target v --time year --overwrite";

static json_t *change_in(const char *folder)
{
    return test_member(test_read_json(test_format("%s/report.json", folder)), "change.0");
}

static double half_width(json_t *verdict)
{
    return (test_number(verdict, "mean_upper") - test_number(verdict, "mean_lower")) / 2;
}

// B or N of a model, for two outputs.
static double entry_of(json_t *model, const char *matrix, int a, int b)
{
    return test_number(model,
                       test_format("outputs.%d.%s.%d", TILE_MAX(a, b), matrix, TILE_MIN(a, b)));
}

typedef struct {
    double x, y, value;
    int later;
} visit;

// The covariance of docs/kriging.md where the covariates are all the same, without the nugget.
static double covariance(json_t *model, visit a, visit b)
{
    json_t *kernel = test_member(model, "kernel");
    double d = hypot(a.x - b.x, a.y - b.y);
    return 0.5 * (a.later == b.later) +
           entry_of(model, "signal", a.later, b.later) *
               (test_number(kernel, "environmental") + 0.3 +
                test_number(kernel, "spatial") * exp(-d / test_number(kernel, "spatial_range")) +
                test_number(kernel, "joint") * exp(-d / test_number(kernel, "joint_range")));
}

static void the_map_is_that_of_the_equations(void **state)
{
    enum {
        SITES = 20,
        ROWS = 2 * SITES
    };
    write_surveys(SITES, 8, 1);
    test_succeeds(
        "ipsm change flat.tif --samples s.csv --target v --time year --out o --overwrite");
    json_t *model = test_member(test_read_json("o/report.json"), "model.0");
    visit rows[ROWS];
    double means[2] = {0}, system[ROWS][ROWS + 1];
    char *text = strchr(test_read_text("s.csv"), '\n');
    for (int i = 0; i < ROWS; i++) {
        double fields[5];
        for (int k = 0; k < 5; k++)
            fields[k] = strtod(text + 1, &text);
        rows[i] = (visit){fields[0], fields[1], fields[4], i >= SITES};
        means[rows[i].later] += rows[i].value / SITES;
    }
    for (int i = 0; i < ROWS; i++) {
        for (int j = 0; j < ROWS; j++)
            system[i][j] = covariance(model, rows[i], rows[j]) + 0.001 * (i == j) +
                           (rows[i].x == rows[j].x && rows[i].y == rows[j].y) *
                               test_number(model, "kernel.nugget") *
                               entry_of(model, "noise", rows[i].later, rows[j].later);
        system[i][ROWS] = rows[i].value - means[rows[i].later];
    }
    for (int pivot = 0; pivot < ROWS; pivot++)
        for (int i = 0; i < ROWS; i++)
            for (int j = ROWS; j >= pivot && i != pivot; j--)
                system[i][j] -= system[i][pivot] / system[pivot][pivot] * system[pivot][j];
    test_raster map = test_read_raster("o/v_change.tif");
    for (int cell = 0; cell < WIDTH * HEIGHT; cell += 37) {
        double expected = means[1] - means[0], x = test_x(cell % WIDTH), y = test_y(cell / WIDTH);
        for (int i = 0; i < ROWS; i++)
            expected += (covariance(model, (visit){x, y, .later = 1}, rows[i]) -
                         covariance(model, (visit){x, y}, rows[i])) *
                        system[i][ROWS] / system[i][i];
        assert_near(map.cells[cell], expected, 2e-3);
    }
}

static void intervals_hold_and_revisits_narrow_them(void **state)
{
    double widths[3];
    for (int i = 0; i < 3; i++) {
        write_surveys(60, 30 * i, 1);
        test_succeeds("%s --out o --regions halves.tif --exceedance 0.95", CHANGE);
        json_t *change = change_in("o"), *whole = test_member(change, "whole");
        assert_near(test_number(change, "revisited"), 60 - 30 * i, 0);
        assert_near(test_number(whole, "mean"), 2, widths[i] = half_width(whole));
        assert_near(test_number(whole, "exceeded"), test_number(whole, "mean_lower"), 1e-6);
        assert_near(test_number(whole, "detectable"), widths[i] * (1 + 0.841621 / 1.644854), 1e-5);
        for (int r = 0; r < 2; r++) {
            json_t *region = test_member(change, test_format("regions.%d", r));
            bool west = strcmp(json_string_value(test_member(region, "region")), "1") == 0;
            assert_near(test_number(region, "mean"), west ? 0.5 : 3.5, 1.5 * half_width(region));
        }
        test_raster lower = test_read_raster("o/v_change_lower.tif"),
                    gain = test_read_raster("o/v_change_probability_gain.tif");
        for (int cell = 0; cell < WIDTH * HEIGHT; cell++)
            assert_int_equal(lower.cells[cell] > 0, gain.cells[cell] > 0.95);
        assert_contains(test_read_text("o/regions.csv"), "v_change");
    }
    assert_true(widths[0] < widths[2] / 2);
    write_surveys(60, 0, 0);
    assert_contains(test_succeeds("%s --out o", CHANGE).out, "not distinguishable");
    test_succeeds(
        "sed -n 2,61s/,2010,/,2020,/p s.csv >same && head -61 s.csv | cat - same >t && mv t s.csv");
    assert_contains(test_succeeds("%s --out o", CHANGE).out, "not distinguishable");
}

// The western half gains 6 and the eastern one nothing. All 48 sites are revisited.
static void write_treated_field(uint64_t seed)
{
    FILE *out = fopen("s.csv", "w");
    fprintf(out, "x,y,year,v\n");
    for (int i = 0, first = (int)(test_random(&seed) * WIDTH * HEIGHT), column, row; i < 48; i++) {
        place_site(first + i, &column, &row);
        for (int later = 0; later < 2; later++)
            fprintf(out, "%.0f,%.0f,%d,%.4f\n", test_x(column), test_y(row), 2010 + 10 * later,
                    level_at(column, row) + (later && column < WIDTH / 2 ? 6 : 0) + noise(&seed));
    }
    fclose(out);
}

static void intervals_hold_for_a_treated_field_and_its_control(void **state)
{
    enum {
        DRAWS = 12
    };
    int held = 0;
    for (int draw = 1; draw <= DRAWS; draw++) {
        write_treated_field((uint64_t)draw);
        test_succeeds("%s --out o --regions halves.tif --threads 1", CHANGE);
        for (int r = 0; r < 2; r++) {
            json_t *region = test_member(change_in("o"), test_format("regions.%d", r));
            double truth =
                strcmp(json_string_value(test_member(region, "region")), "1") == 0 ? 6 : 0;
            held += fabs(test_number(region, "mean") - truth) <= half_width(region);
            assert_true(half_width(region) < 2.5);
        }
    }
    // Intervals of 90% hold fewer than 19 of 24 with a chance of 3%.
    assert_in_range(held, 19, 2 * DRAWS);
    test_succeeds(
        "ipsm tune slope.tif --samples s.csv --target v --time year --change --out fields.json && "
        "ipsm change slope.tif --model fields.json --regions halves.tif --out fields");
    assert_near(half_width(test_member(change_in("fields"), "regions.0")),
                half_width(test_member(change_in("o"), "regions.0")), 0.02);
}

static void shards_job_files_and_models_give_the_same_map(void **state)
{
    write_surveys(30, 10, 1);
    test_write_text("job.ini", "covariates = slope.tif\nsamples = s.csv\ntarget = v\ntime = "
                               "year\n[a]\nchange = yes\n[b]\nto = 2010\n");
    test_succeeds(
        "%s --out o && %s --out parts --shard 1/2 && %s --out parts --shard 2/2 && ipsm merge "
        "parts && ipsm batch job.ini && "
        "ipsm tune slope.tif --samples s.csv --target v --time year --change --out m.json && "
        "ipsm change slope.tif --model m.json --out saved",
        CHANGE, CHANGE, CHANGE);
    static const char *const folders[] = {"parts", "a", "saved"};
    for (size_t i = 0; i < TILE_COUNT(folders); i++) {
        test_same_rasters("o/v_change.tif", test_format("%s/v_change.tif", folders[i]), 1e-3);
        test_same_rasters("o/v_change_upper.tif", test_format("%s/v_change_upper.tif", folders[i]),
                          1e-2);
    }
    // The first sample lies in the first cell, and the probability is the twelfth column.
    test_succeeds("%s --at s.csv --out at && ipsm suggest slope.tif --samples s.csv --target v "
                  "--time year --count 1 --subset 100 --out next.csv",
                  CHANGE);
    assert_near(field_of("at/points.csv", 2, 12),
                test_read_raster("o/v_change_probability_gain.tif").cells[0], 1e-4);
    assert_true(test_exists("b/v.tif"));
    assert_contains(test_succeeds("%s --out o --resume", CHANGE).out, "Skipped");
    test_refuses(1, "--change has changed",
                 "ipsm predict slope.tif --samples s.csv --target v --time year --out o --resume");
}

static void many_sites_give_what_the_exact_solution_does(void **state)
{
    write_surveys(60, 20, 1);
    test_succeeds("ipsm tune slope.tif --samples s.csv --target v --time year --change --out "
                  "m.json --overwrite");
    write_surveys(1260, 180, 1);
    test_succeeds(
        "%s --model m.json --out near && %s --model m.json --exact --interval 0 --out exact",
        CHANGE, CHANGE);
    test_raster near = test_read_raster("near/v_change.tif"),
                exact = test_read_raster("exact/v_change.tif");
    double squares = 0;
    for (int cell = 0; cell < WIDTH * HEIGHT; cell++)
        squares += pow(near.cells[cell] - exact.cells[cell], 2);
    // The change itself has an SD of 1.7.
    assert_near(sqrt(squares / (WIDTH * HEIGHT)), 0, 0.05);
}

// The root of the mean squared difference from the earlier level, plus so much of the change.
static double error_of(const char *path, double of_change)
{
    test_raster map = test_read_raster(path);
    double squares = 0;
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        squares += pow(
            map.cells[i] - level_at(i % WIDTH, i / WIDTH) - of_change * change_at(i % WIDTH), 2);
    return sqrt(squares / (WIDTH * HEIGHT));
}

static void one_survey_is_mapped_with_the_help_of_another(void **state)
{
    write_surveys(100, 0, 2);
    test_succeeds("head -116 s.csv >few.csv && sed 2,101d few.csv >own.csv && "
                  "ipsm predict slope.tif --samples few.csv --target v --time year --out all && "
                  "ipsm predict slope.tif --samples own.csv --target v --out own");
    assert_true(error_of("all/v.tif", 2) < 0.6 * error_of("own/v.tif", 2));
}

static void independent_draws_give_the_difference_of_their_means(void **state)
{
    write_surveys(30, 30, 1);
    test_succeeds("%s --out o --design-weight weight", CHANGE);
    char *figures =
        (char *)test_succeeds("awk -F, 'NR > 1 { s[$3] += $5; q[$3] += $5 * $5 } END { for (y in "
                              "s) v += (q[y] - s[y] ^ 2 / 30) / 29 / 30; "
                              "printf \"%%.9f %%.9f\", (s[2020] - s[2010]) / 30, sqrt(v) }' s.csv")
            .out;
    json_t *mean = test_member(test_read_json("o/report.json"), "design.0.stratified");
    assert_near(test_number(mean, "mean"), strtod(figures, &figures), 1e-6);
    assert_near(test_number(mean, "standard_error"), strtod(figures, NULL), 1e-6);
    test_refuses(1, "no site with both surveys",
                 "ipsm validate slope.tif --samples s.csv --target v --time year --change --out v");
}

// One site in six has the costly value, as a column of its own and as the deep one of two horizons.
static void write_columns(void)
{
    FILE *out = fopen("c.csv", "w"), *horizons = fopen("h.csv", "w");
    uint64_t seed = 2;
    fprintf(out, "x,y,costly,cheap,idle,mixed,sd\n");
    fprintf(horizons, "id,x,y,top,bottom,v\n");
    for (int i = 0, column, row; i < 120; i++) {
        place_site(i, &column, &row);
        double level = level_at(column, row), cheap = 200 - 3 * level + 2 * noise(&seed),
               sd = i % 2 ? 12 : 0;
        const char *place = test_format("%.0f,%.0f", test_x(column), test_y(row)),
                   *costly = i % 6 ? "" : test_format("%.3f", level + 0.5 * noise(&seed));
        double idle = noise(&seed);
        fprintf(out, "%s,%s,%.3f,%.3f,%.3f,%g\n", place, costly, cheap, idle,
                level + sd * noise(&seed), sd);
        fprintf(horizons, "%d,%s,0,20,%.3f\n%d,%s,20,40,%s\n", i, place, cheap, i, place, costly);
    }
    fclose(out);
    fclose(horizons);
}

static void a_sparse_target_learns_from_what_helps(void **state)
{
    write_columns();
    const char *predict = "ipsm predict slope.tif --samples c.csv --target costly";
    test_succeeds("%s --out alone && %s --auxiliary cheap,idle --out helped", predict, predict);
    double alone = error_of("alone/costly.tif", 0);
    assert_true(error_of("helped/costly.tif", 0) < 0.6 * alone);
    assert_false(test_exists("helped/cheap.tif"));
    test_succeeds("%s --auxiliary idle --out idle", predict);
    assert_true(error_of("idle/costly.tif", 0) < 1.1 * alone);
    test_succeeds("ipsm tune slope.tif --samples h.csv --profile id --depths 0,20,40 --lambda 0 "
                  "--target v --out deep.json && "
                  "ipsm predict slope.tif --model deep.json --target v_20-40cm --out deep");
    assert_true(error_of("deep/v_20-40cm.tif", 0) < 0.6 * alone);
    test_refuses(2, "cannot do --auxiliary", "%s --auxiliary cheap --method ipsm --out no",
                 predict);
}

static void known_errors_keep_noise_out_of_the_map_and_its_limits(void **state)
{
    write_columns();
    const char *predict = "ipsm predict slope.tif --samples c.csv --target mixed";
    test_succeeds("%s --out blind && %s --error sd --out known", predict, predict);
    double error = error_of("known/mixed.tif", 0);
    assert_true(error < 0.6 * error_of("blind/mixed.tif", 0));
    test_raster sd = test_read_raster("known/mixed_sd.tif");
    assert_in_range(100 * sd.cells[WIDTH * HEIGHT / 2 + WIDTH / 2] / error, 40, 250);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_map_is_that_of_the_equations),
        cmocka_unit_test(intervals_hold_and_revisits_narrow_them),
        cmocka_unit_test(intervals_hold_for_a_treated_field_and_its_control),
        cmocka_unit_test(shards_job_files_and_models_give_the_same_map),
        cmocka_unit_test(many_sites_give_what_the_exact_solution_does),
        cmocka_unit_test(one_survey_is_mapped_with_the_help_of_another),
        cmocka_unit_test(independent_draws_give_the_difference_of_their_means),
        cmocka_unit_test(a_sparse_target_learns_from_what_helps),
        cmocka_unit_test(known_errors_keep_noise_out_of_the_map_and_its_limits)};
    return cmocka_run_group_tests(tests, write_landscape, NULL);
}
