// Realisations against the exact posterior, and formulas against the realisations that were saved.
#include "tests/support/survey.h"

#include <stdlib.h>

enum {
    WIDTH = 30,
    HEIGHT = 24,
    CELLS = WIDTH * HEIGHT,
    SAMPLES = 150,
    DRAWS = 400
};

static int sites[SAMPLES];
static double values[SAMPLES];

static double normal(uint64_t *seed)
{
    return sqrt(-2 * log(1 - test_random(seed))) * cos(2 * M_PI * test_random(seed));
}

// `v` is a smooth field with noise, and `w` shares most of that noise. The parts add up to 100.
static int set_up(void **state)
{
    make_survey("land", WIDTH, HEIGHT, 10);
    double zones[CELLS], flat[CELLS];
    for (int i = 0; i < CELLS; i++) {
        zones[i] = 1 + (i % WIDTH >= WIDTH / 2);
        flat[i] = 1;
    }
    test_write_raster("zones.tif", (test_raster){WIDTH, HEIGHT, .type = GDT_Byte, .cells = zones});
    test_write_raster("flat.tif", (test_raster){WIDTH, HEIGHT, .cells = flat});
    FILE *out = fopen("s.csv", "w");
    fputs("x,y,v,w,sand,silt,clay\n", out);
    uint64_t seed = 3;
    for (int i = 0; i < SAMPLES; i++) {
        int cell = sites[i] = i * 277 % CELLS, column = cell % WIDTH, row = cell / WIDTH;
        double noise = normal(&seed), sand = 70 * test_random(&seed),
               clay = 30 * test_random(&seed);
        values[i] =
            20 + sin(column / 4.0) + cos(row / 3.0) + sin((column + row) / 2.0) / 2 + 0.6 * noise;
        fprintf(out, "%.0f,%.0f,%.6f,%.6f,%.3f,%.3f,%.3f\n", test_x(column), test_y(row), values[i],
                10 + 0.8 * noise + 0.6 * normal(&seed), sand, 100 - sand - clay, clay);
    }
    fclose(out);
    return 0;
}

// Hundreds of bands with the padding of usual blocks would take seconds to compress.
#define SMALL_BLOCKS "--co BLOCKXSIZE=32 --co BLOCKYSIZE=32"

static const char *const predict =
    "ipsm predict land --categorical layer3 --samples s.csv --overwrite";

// By band, then cell.
static const double *read_bands(const char *path, int count, int width, int height)
{
    GDALDatasetH file = GDALOpen(path, GA_ReadOnly);
    assert_non_null(file);
    assert_int_equal(GDALGetRasterCount(file), count);
    double *cells = test_memory((size_t)count * width * height, sizeof *cells);
    assert_int_equal(GDALDatasetRasterIO(file, GF_Read, 0, 0, width, height, cells, width, height,
                                         GDT_Float64, count, NULL, 0, 0, 0),
                     CE_None);
    GDALClose(file);
    return cells;
}

static const double *realised(const char *path, int count)
{
    return read_bands(path, count, WIDTH, HEIGHT);
}

static double mean_at(const double *bands, int count, int cell)
{
    double mean = 0;
    for (int r = 0; r < count; r++)
        mean += bands[r * CELLS + cell] / count;
    return mean;
}

static double covariance_at(const double *first, int a, const double *second, int b, int count)
{
    double sum = 0;
    for (int r = 0; r < count; r++)
        sum += first[r * CELLS + a] * second[r * CELLS + b] / count;
    return sum - mean_at(first, count, a) * mean_at(second, count, b);
}

static double correlation_at(const double *first, int a, const double *second, int b, int count)
{
    return covariance_at(first, a, second, b, count) /
           sqrt(covariance_at(first, a, first, a, count) *
                covariance_at(second, b, second, b, count));
}

// Simple kriging by the equations of docs/kriging.md, where the one covariate does not vary.
typedef struct {
    double constant, sills[2], ranges[2], nugget;
    double cholesky[SAMPLES][SAMPLES], whitened[CELLS + 1][SAMPLES]; // the last are the values
    double mean, sd;
} posterior;

static double prior(const posterior *exact, int a, int b)
{
    int east = a % WIDTH - b % WIDTH, south = a / WIDTH - b / WIDTH;
    double d = 10 * hypot(east, south);
    return exact->constant + exact->sills[0] * exp(-d / exact->ranges[0]) +
           exact->sills[1] * exp(-d / exact->ranges[1]);
}

static double dot(const double *a, const double *b, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static const posterior *find_posterior(json_t *kernel)
{
    static posterior exact;
    exact = (posterior){0.3 + test_number(kernel, "environmental"),
                        {test_number(kernel, "spatial"), test_number(kernel, "joint")},
                        {test_number(kernel, "spatial_range"), test_number(kernel, "joint_range")},
                        test_number(kernel, "nugget") + 0.001};
    for (int i = 0; i < SAMPLES; i++)
        exact.mean += values[i] / SAMPLES;
    exact.sd = sqrt(dot(values, values, SAMPLES) / SAMPLES - exact.mean * exact.mean);
    for (int i = 0; i < SAMPLES; i++) {
        double *row = exact.cholesky[i];
        for (int j = 0; j <= i; j++) {
            double rest = prior(&exact, sites[i], sites[j]) - dot(row, exact.cholesky[j], j);
            row[j] = i == j ? sqrt(rest + exact.nugget) : rest / exact.cholesky[j][j];
        }
        for (int c = 0; c <= CELLS; c++)
            exact.whitened[c][i] =
                ((c < CELLS ? prior(&exact, c, sites[i]) : (values[i] - exact.mean) / exact.sd) -
                 dot(row, exact.whitened[c], i)) /
                row[i];
    }
    return &exact;
}

static double exact_covariance(const posterior *exact, int a, int b)
{
    return (prior(exact, a, b) + (a == b) * exact->nugget -
            dot(exact->whitened[a], exact->whitened[b], SAMPLES)) *
           exact->sd * exact->sd;
}

static void realisations_have_the_posteriors_mean_and_covariance(void **state)
{
    test_succeeds("ipsm tune flat.tif --samples s.csv --target v --out model.json");
    const posterior *exact =
        find_posterior(test_member(test_read_json("model.json"), "targets.0.kernel"));
    // The draws of one seed share their waves, so several seeds are pooled.
    double *bands = test_memory((size_t)DRAWS * CELLS, sizeof *bands);
    for (size_t seed = 0, some = DRAWS / 4; seed < 4; seed++) {
        test_succeeds("ipsm predict flat.tif --model model.json --save-realisations %zu --seed %zu "
                      "--propagate 'same = v' --out exact --overwrite " SMALL_BLOCKS,
                      some, seed + 1);
        memcpy(bands + seed * some * CELLS, realised("exact/v_realisations.tif", (int)some),
               some * CELLS * sizeof *bands);
    }
    double squares = 0, variance = 0;
    for (int c = 0; c < CELLS; c++) {
        double expected =
            exact->mean + exact->sd * dot(exact->whitened[c], exact->whitened[CELLS], SAMPLES);
        squares +=
            pow(mean_at(bands, DRAWS, c) - expected, 2) / exact_covariance(exact, c, c) / CELLS;
        variance +=
            covariance_at(bands, c, bands, c, DRAWS) / exact_covariance(exact, c, c) / CELLS;
    }
    print_message("means differ by %.3f SDs, and SDs by the factor %.3f\n", sqrt(squares),
                  sqrt(variance));
    assert_near(sqrt(squares), 0, 0.15);
    assert_near(sqrt(variance), 1, 0.1);
    for (int lag = 1; lag <= 8; lag *= 2) {
        double found = 0, expected = 0, count = CELLS - lag * WIDTH;
        for (int a = 0, b = lag * WIDTH; b < CELLS; a++, b++) {
            found += correlation_at(bands, a, bands, b, DRAWS) / count;
            expected += exact_covariance(exact, a, b) /
                        sqrt(exact_covariance(exact, a, a) * exact_covariance(exact, b, b)) / count;
        }
        print_message("correlation at %d cells: %.3f, exactly %.3f\n", lag, found, expected);
        // Between sets of seeds, this figure has an SD of about 0.01.
        assert_near(found, expected, 0.03);
    }
    const double *lower = test_read_raster("exact/v_lower.tif").cells,
                 *upper = test_read_raster("exact/v_upper.tif").cells,
                 *own_lower = test_read_raster("exact/same_lower.tif").cells,
                 *own_upper = test_read_raster("exact/same_upper.tif").cells;
    double apart = 0;
    for (int c = 0; c < CELLS; c++)
        apart += (fabs(own_lower[c] - lower[c]) + fabs(own_upper[c] - upper[c])) / 2 /
                 (upper[c] - lower[c]) / CELLS;
    print_message("limits differ from the map's by %.3f of its width\n", apart);
    assert_near(apart, 0, 0.07);
}

static void targets_keep_their_correlation_bounds_and_composition(void **state)
{
    test_succeeds("%s --target v,w,sand,silt,clay --composition sand,silt,clay --bounds clay=0:30 "
                  "--save-realisations 50 "
                  "--propagate 'sum = sand + silt + clay' --out all " SMALL_BLOCKS,
                  predict);
    const double *v = realised("all/v_realisations.tif", 50),
                 *w = realised("all/w_realisations.tif", 50),
                 *sand = realised("all/sand_realisations.tif", 50),
                 *silt = realised("all/silt_realisations.tif", 50),
                 *clay = realised("all/clay_realisations.tif", 50),
                 *sd = test_read_raster("all/sum_sd.tif").cells;
    double correlation = 0, count = 0;
    for (int c = 0; c < CELLS; c++) {
        if (isnan(sd[c]))
            continue;
        count++;
        correlation += correlation_at(v, c, w, c, 50);
        assert_near(sd[c], 0, 1e-3);
        for (int i = c; i < 50 * CELLS; i += CELLS) {
            assert_near(sand[i] + silt[i] + clay[i], 100, 1e-3);
            assert_true(clay[i] >= 0 && clay[i] <= 30 && sand[i] >= 0 && silt[i] >= 0);
        }
    }
    // The noises correlate by 0.8, and that of v is about two thirds of its squared error.
    assert_near(correlation / count, 0.65, 0.15);
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double region_figure(const char *folder, const char *row, int column)
{
    return atof(
        test_succeeds("grep '^%s,' %s/regions.csv | cut -d, -f%d", row, folder, column).out);
}

// The saved realisations are half of all, so they agree with the maps up to their sampling error.
static void formulas_sum_up_the_realisations(void **state)
{
    test_succeeds("%s --target v,w --save-realisations %d --regions zones.tif --out sums "
                  "--propagate 'ratio (t/ha) = v / w' --propagate 'low = ratio < 2' " SMALL_BLOCKS,
                  predict, DRAWS);
    const double *v = realised("sums/v_realisations.tif", DRAWS),
                 *w = realised("sums/w_realisations.tif", DRAWS),
                 *maps[] = {test_read_raster("sums/low.tif").cells,
                            test_read_raster("sums/ratio.tif").cells,
                            test_read_raster("sums/ratio_lower.tif").cells,
                            test_read_raster("sums/ratio_upper.tif").cells,
                            test_read_raster("sums/ratio_sd.tif").cells};
    double apart[5] = {0}, shares[DRAWS] = {0}, count = 0, west = 0, share = 0;
    for (int c = 0; c < CELLS; c++) {
        if (isnan(maps[0][c]))
            continue;
        double ratios[DRAWS], low = 0, mean = 0;
        for (int r = 0; r < DRAWS; r++) {
            mean += (ratios[r] = v[r * CELLS + c] / w[r * CELLS + c]) / DRAWS;
            low += (ratios[r] < 2) / (double)DRAWS;
            shares[r] += ratios[r] < 2 && c % WIDTH < WIDTH / 2;
        }
        double sd = sqrt(dot(ratios, ratios, DRAWS) / DRAWS - mean * mean);
        qsort(ratios, DRAWS, sizeof *ratios, compare);
        const double expected[] = {low, mean, ratios[DRAWS / 20], ratios[DRAWS - 1 - DRAWS / 20],
                                   sd};
        for (int k = 0; k < 5; k++)
            apart[k] += (maps[k][c] - expected[k]) / (k ? sd : 1);
        count++;
        west += c % WIDTH < WIDTH / 2;
        share += c % WIDTH < WIDTH / 2 ? maps[0][c] : 0;
    }
    for (int k = 0; k < 5; k++)
        assert_near(apart[k] / count, 0, k ? 0.04 : 0.01);
    qsort(shares, DRAWS, sizeof *shares, compare);
    assert_near(region_figure("sums", "1,low", 6), share / west, 1e-6);
    assert_near(region_figure("sums", "1,low", 16), share / 100, 1e-6);
    // Student's 95% point with 7 degrees of freedom is 1.895.
    double width = (shares[DRAWS - 1 - DRAWS / 20] - shares[DRAWS / 20]) / west * 1.895 / 1.645;
    assert_near(region_figure("sums", "1,low", 12) - region_figure("sums", "1,low", 11), width,
                width / 10);
    assert_contains(test_succeeds("grep '^1,ratio,t/ha,' sums/regions.csv").out, ",t,");
    assert_false(test_exists("sums/low_lower.tif"));
    assert_contains(test_read_text("sums/report.html"),
                    "probability that <code>ratio &lt; 2</code>");
}

static const char *const formulas = "--target v,w --propagate 'f = v / w + layer0' --propagate "
                                    "'high = v > 20' --save-realisations 2";

static void same_products(const char *other, double tolerance)
{
    test_same_rasters("first/f_upper.tif", test_format("%s/f_upper.tif", other), tolerance);
    test_same_rasters("first/v_realisations.tif", test_format("%s/v_realisations.tif", other),
                      tolerance);
    if (tolerance == 0)
        test_succeeds("cmp first/regions.csv %s/regions.csv", other);
}

static void only_the_seed_changes_them(void **state)
{
    test_succeeds("%s %s --threads 1 --out first", predict, formulas);
    test_succeeds("%s %s --threads 3 --tile 16x5 --memory 8M --out tiled", predict, formulas);
    same_products("tiled", 0);
    test_succeeds(
        "for i in 1 2; do %s %s --shard $i/2 --out shards || exit; done; ipsm merge shards",
        predict, formulas);
    same_products("shards", 0);
    for (const char *const *backend = test_backends() + 1; *backend; backend++) {
        test_succeeds("%s %s --backend %s --out device", predict, formulas, *backend);
        same_products("device", 0.01);
    }
    test_succeeds("%s %s --seed 2 --out other", predict, formulas);
    test_succeeds("ipsm calc 'zonal_mean(abs(a - b)) > 0.01' a=first/f_upper.tif "
                  "b=other/f_upper.tif | grep -x 1");

    int cell = 0;
    const double *map = test_read_raster("first/f.tif").cells;
    for (cell = CELLS / 2; isnan(map[cell]);)
        cell++;
    test_write_text("at.csv",
                    test_format("x,y\n%.0f,%.0f\n", test_x(cell % WIDTH), test_y(cell / WIDTH)));
    test_succeeds("%s %s --at at.csv --maps estimate --out points", predict, formulas);
    assert_contains(test_read_text("points/points.csv"),
                    "x,y,v,w,f,high,v_realisation_1,v_realisation_2,w_");
    assert_near(atof(test_succeeds("tail -1 points/points.csv | cut -d, -f5").out), map[cell],
                1e-4);
}

// Under the approximation, the errors of neighbours must go together as under the exact solution.
static void many_sites_keep_the_correlation_of_errors(void **state)
{
    enum {
        SIDE = 160,
        WINDOW = 32,
        COUNT = 20
    };
    FILE *out = fopen("many.csv", "w");
    fputs("x,y,v\n", out);
    uint64_t seed = 8;
    for (int i = 0; i < 2600; i++) {
        int cell = i * 7919 % (SIDE * SIDE) ^ test_below(&seed, 4), column = cell % SIDE,
            row = cell / SIDE;
        fprintf(out, "%.0f,%.0f,%.5f\n", test_x(column), test_y(row),
                sin(column / 3.0) * cos(row / 4.0) + sin((column + 2 * row) / 9.0) +
                    0.1 * normal(&seed));
    }
    fclose(out);
    double flat[WINDOW * WINDOW] = {0}, differences[2] = {0};
    test_write_raster("window.tif", (test_raster){WINDOW, WINDOW, .cells = flat,
                                                  .transform = {500600, 10, 0, 3999400, 0, -10}});
    test_succeeds("ipsm tune --cell 10 --samples many.csv --samples-crs EPSG:32632 --target v "
                  "--out many.json");
    for (int exact = 0; exact < 2; exact++) {
        test_succeeds("ipsm predict --model many.json --grid window.tif --save-realisations %d "
                      "--realisations 40 --out many --overwrite %s",
                      COUNT, exact ? "--exact" : "");
        const double *bands = read_bands("many/v_realisations.tif", COUNT, WINDOW, WINDOW),
                     *map = test_read_raster("many/v.tif").cells;
        double squares = 0;
        for (int i = 0; i < COUNT * WINDOW * WINDOW; i++) {
            int cell = i % (WINDOW * WINDOW);
            squares += cell % WINDOW ? pow(bands[i] - map[cell], 2) : 0;
            differences[exact] +=
                cell % WINDOW ? (bands[i] - map[cell]) * (bands[i - 1] - map[cell - 1]) : 0;
        }
        differences[exact] /= squares;
    }
    print_message("neighbours' errors correlate by %.3f, exactly %.3f\n", differences[0],
                  differences[1]);
    assert_true(differences[1] > 0.2);
    assert_near(differences[0], differences[1], 0.05);
}

static void a_formula_is_made_for_each_depth(void **state)
{
    test_succeeds("awk -F, 'NR == 1 { print \"id,x,y,top,bottom,v\"; next } "
                  "{ print NR \",\" $1 \",\" $2 \",0,10,\" $3; print NR \",\" $1 \",\" $2 "
                  "\",10,30,\" $3 - 5 }' s.csv >horizons.csv");
    test_succeeds("ipsm predict flat.tif --samples horizons.csv --target v --profile id --depths "
                  "0,10,30 --out depths "
                  "--propagate 'twice = 2 * v' --propagate 'fall = v_0-10cm - v_10_30cm'");
    double top = region_figure("depths", "(whole area),v_0-10cm", 6),
           bottom = region_figure("depths", "(whole area),v_10-30cm", 6);
    assert_near(region_figure("depths", "(whole area),twice_0-10cm", 6), 2 * top, 0.1);
    assert_near(region_figure("depths", "(whole area),twice_10-30cm", 6), 2 * bottom, 0.1);
    // The two depths have the same errors, which cancel out.
    assert_near(test_read_raster("depths/fall_sd.tif").cells[0], 0,
                test_read_raster("depths/v_0-10cm_sd.tif").cells[0] / 3);
    assert_near(test_read_raster("depths/fall.tif").cells[0], top - bottom, 0.1);
}

// A formula that is only the target has the regional error of block kriging, widened by a seventh.
static void changes_and_helped_targets_have_their_own_errors(void **state)
{
    test_succeeds(
        "awk -F, 'NR == 1 { print \"x,y,year,v\"; next } { print $1 \",\" $2 \",2010,\" $3 } "
        "NR %% 2 { print $1 \",\" $2 \",2020,\" $3 + $5 / 50 + ($1 - 500000) / 300 }' s.csv "
        ">visits.csv; "
        "awk -F, -v OFS=, 'NR == 1 { print \"x,y,v,near\"; next } { print $1, $2, NR %% 4 ? \"\" : "
        "$3, $3 + $5 / 200 }' s.csv >helped.csv");
    const char *const runs[][2] = {{"change flat.tif --samples visits.csv --time year", "v_change"},
                                   {"predict flat.tif --samples helped.csv --auxiliary near", "v"}};
    for (size_t i = 0; i < TILE_COUNT(runs); i++) {
        test_succeeds("ipsm %s --target v --regions zones.tif --out joint --overwrite --propagate "
                      "'same = %s' --propagate 'gain = v > 0'",
                      runs[i][0], runs[i][1]);
        const char *row = test_format("2,%s", runs[i][1]);
        double width = region_figure("joint", row, 12) - region_figure("joint", row, 11);
        assert_near(region_figure("joint", "2,same", 6), region_figure("joint", row, 6), width / 5);
        assert_near(region_figure("joint", "2,same", 12) - region_figure("joint", "2,same", 11),
                    1.1 * width, width / 4);
        if (i == 0)
            test_same_rasters("joint/gain.tif", "joint/v_change_probability_gain.tif", 0.07);
    }
    assert_contains(test_read_text("joint/report.html"), "also learns from");
}

static void what_cannot_be_propagated_is_refused(void **state)
{
    const char *const cases[][2] = {
        {"'v < 5'", "takes NAME = EXPRESSION"},
        {"'v <= 5'", "takes NAME = EXPRESSION"},
        {"'v = v + 1'", "has that name"},
        {"'a = w'", "add it to --target"},
        {"'a = vv'", "vv is no target"},
        {"'a = layer0 > 1'", "depends on no target"},
        {"'a = slope(v)'", "cannot call slope()"},
        {"'a = v - zonal_mean(v)'", "cannot call zonal_mean()"},
        {"'a = v + read(\"flat.tif\")'", "cannot call read()"},
        {"'a = v[0, 1]'", "sees only the cell itself"},
        {"'a = [v]'", "must be a number or a condition"},
        {"'a = v' --method ipsm", "cannot do --propagate"},
    };
    for (size_t i = 0; i < TILE_COUNT(cases); i++)
        test_refuses(2, cases[i][1], "%s --target v --out refused --propagate %s", predict,
                     cases[i][0]);
    test_refuses(1, "too few sites",
                 "head -4 s.csv >few.csv; ipsm predict flat.tif --samples few.csv --target v --out "
                 "few --propagate 'a = v'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(realisations_have_the_posteriors_mean_and_covariance),
        cmocka_unit_test(targets_keep_their_correlation_bounds_and_composition),
        cmocka_unit_test(formulas_sum_up_the_realisations),
        cmocka_unit_test(only_the_seed_changes_them),
        cmocka_unit_test(many_sites_keep_the_correlation_of_errors),
        cmocka_unit_test(a_formula_is_made_for_each_depth),
        cmocka_unit_test(changes_and_helped_targets_have_their_own_errors),
        cmocka_unit_test(what_cannot_be_propagated_is_refused)};
    return cmocka_run_group_tests(tests, set_up, NULL);
}
