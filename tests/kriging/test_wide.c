// Kriging with many covariates: collinear ones, and idle ones.
#include "tests/support/process.h"
#include "tests/support/survey.h"

enum {
    WIDTH = 24,
    HEIGHT = 20,
    CELLS = WIDTH * HEIGHT,
    BANDS = 40,
    SAMPLES = 60
};

static double spectra[BANDS][CELLS], truth[CELLS];

static int cell_of(int sample)
{
    return sample * 7 + 3;
}

// The property shows in a faint ripple, beside a strong brightness and tilt that say nothing.
static int set_up(void **state)
{
    uint64_t seed = 2;
    for (int i = 0; i < CELLS; i++) {
        double brightness = test_random(&seed), tilt = test_random(&seed),
               ripple = test_random(&seed);
        for (int k = 0; k < BANDS; k++)
            spectra[k][i] = (float)(brightness + tilt * k / BANDS + 0.02 * ripple * sin(k) +
                                    0.001 * test_random(&seed));
        truth[i] = round(1e4 * (10 + 5 * ripple)) / 1e4;
    }
    test_succeeds("mkdir bands");
    for (int k = 0; k < BANDS; k++)
        test_write_raster(test_format("bands/b%02d.tif", k),
                          (test_raster){WIDTH, HEIGHT, .cells = spectra[k]});
    FILE *out = fopen("s.csv", "w");
    fputs("x,y,v\n", out);
    for (int i = 0; i < SAMPLES; i++)
        fprintf(out, "%.0f,%.0f,%.4f\n", test_x(cell_of(i) % WIDTH), test_y(cell_of(i) / WIDTH),
                truth[cell_of(i)]);
    fclose(out);
    test_succeeds("ipsm tune bands --samples s.csv --target v --out v.json");
    return 0;
}

// The scaled components of each cell, from the model file.
static double *find_features(json_t *target, size_t count)
{
    double *features = test_memory(CELLS * count, sizeof(double));
    for (size_t j = 0; j < count; j++) {
        double root = sqrt(test_number(target, "kernel.scale") *
                           test_number(target, test_format("components.%zu", j)) / (double)count);
        for (int k = 0; k < BANDS; k++) {
            json_t *band = test_member(target, test_format("covariates.%d", k));
            double mean = test_number(band, "mean"), sd = test_number(band, "sd"),
                   loading = test_number(band, test_format("loadings.%zu", j));
            for (size_t i = 0; i < CELLS; i++)
                features[i * count + j] += (spectra[k][i] - mean) / sd * loading * root;
        }
    }
    return features;
}

static double covariance_between(json_t *kernel, const double *features, size_t count, int a, int b)
{
    double square = 0, product = 0;
    for (size_t j = 0; j < count; j++) {
        double u = features[(size_t)a * count + j], v = features[(size_t)b * count + j];
        square += (u - v) * (u - v);
        product += u * v;
    }
    div_t first = div(a, WIDTH), second = div(b, WIDTH);
    double similarity = exp(0.01 - sqrt(square + 0.01 * 0.01)),
           d = 10 * hypot(first.rem - second.rem, first.quot - second.quot);
    return test_number(kernel, "environmental") * similarity +
           test_number(kernel, "spatial") * exp(-d / test_number(kernel, "spatial_range")) +
           test_number(kernel, "joint") * similarity *
               exp(-d / test_number(kernel, "joint_range")) +
           test_number(kernel, "linear") * product + 0.3;
}

static void components_follow_the_equations(void **state)
{
    json_t *target = test_member(test_read_json("v.json"), "targets.0"),
           *kernel = test_member(target, "kernel");
    size_t count = json_array_size(test_member(target, "components"));
    assert_in_range(count, 3, SAMPLES / 2);
    const double *features = find_features(target, count);
    double factor[SAMPLES * SAMPLES], alpha[SAMPLES], expected[CELLS],
        mean = 0, lowest = INFINITY, highest = -INFINITY, squares = 0;
    for (int i = 0; i < SAMPLES; i++) {
        mean += truth[cell_of(i)] / SAMPLES;
        lowest = fmin(lowest, truth[cell_of(i)]);
        highest = fmax(highest, truth[cell_of(i)]);
        for (int j = 0; j <= i; j++) {
            double sum = covariance_between(kernel, features, count, cell_of(i), cell_of(j)) +
                         (i == j ? test_number(kernel, "nugget") + 0.001 : 0);
            for (int k = 0; k < j; k++)
                sum -= factor[i * SAMPLES + k] * factor[j * SAMPLES + k];
            factor[i * SAMPLES + j] = i == j ? sqrt(sum) : sum / factor[j * SAMPLES + j];
        }
    }
    for (int i = 0; i < SAMPLES; i++)
        alpha[i] = truth[cell_of(i)] - mean;
    solve(&(reference){.count = SAMPLES, .factor = factor}, alpha);
    for (int cell = 0; cell < CELLS; cell++) {
        double sum = mean;
        for (int i = 0; i < SAMPLES; i++)
            sum += alpha[i] * covariance_between(kernel, features, count, cell, cell_of(i));
        expected[cell] = fmin(fmax(sum, lowest), highest);
        squares += pow(expected[cell] - truth[cell], 2) / CELLS;
    }
    // The property's SD is 1.44.
    assert_true(sqrt(squares) < 0.2);
    for (const char *const *backend = test_backends(); *backend; backend++) {
        test_succeeds(
            "ipsm predict bands --model v.json --diagnostics --backend %s --overwrite --out maps",
            *backend);
        const double *values = test_read_raster("maps/v.tif").cells;
        for (int cell = 0; cell < CELLS; cell++)
            assert_near(values[cell], expected[cell], 2e-3);
    }
}

static void components_do_not_rest_on_threads_or_tiles(void **state)
{
    const char *command = "ipsm predict bands --samples s.csv --target v --backend openmp";
    test_succeeds("%s --threads 1 --out one && %s --threads 3 --tile 16x16 --out three", command,
                  command);
    assert_int_equal(test_same_maps("one", "three", false), 6);
    test_refuses(1, "cannot do --fill-gaps",
                 "ipsm predict bands --model v.json --fill-gaps --out filled");
}

static void two_strong_covariates_are_found_among_idle_ones(void **state)
{
    enum {
        COLUMNS = 200
    };
    uint64_t seed = 4;
    FILE *out = fopen("idle.csv", "w");
    for (int k = 0; k < COLUMNS; k++)
        fprintf(out, "c%d,", k);
    fputs("x,y,v\n", out);
    for (int i = 0; i < 300; i++) {
        double row[COLUMNS];
        for (int k = 0; k < COLUMNS; k++) {
            row[k] = 4 * test_random(&seed) - 2;
            fprintf(out, "%.4f,", row[k]);
        }
        fprintf(out, "%.0f,%.0f,%.4f\n", test_x(i % WIDTH), test_y(i / WIDTH),
                row[70] + row[150] * row[150]);
    }
    fclose(out);
    test_succeeds("ipsm tune --samples idle.csv --columns $(head -n 1 idle.csv | cut -d, -f 1-%d) "
                  "--target v --out idle.json",
                  COLUMNS);
    json_t *target = test_member(test_read_json("idle.json"), "targets.0");
    assert_true(test_number(target, "left_out.r2") > 0.9);
    for (int i = 0; i < 2; i++) {
        assert_contains("c70 c150", json_string_value(
                                        test_member(target, test_format("importance.%d.name", i))));
        assert_true(test_number(target, test_format("importance.%d.share", i)) > 0.2);
    }
}

// Returns the names of the columns.
static const char *write_large_table(const char *path, int rows, uint64_t seed)
{
    enum {
        COLUMNS = 22
    };
    const char *names = "c0";
    for (int k = 1; k < COLUMNS; k++)
        names = test_format("%s,c%d", names, k);
    FILE *out = fopen(path, "w");
    fprintf(out, "%s,x,y,v,k\n", names);
    for (int i = 0; i < rows; i++) {
        double row[COLUMNS];
        for (int k = 0; k < COLUMNS; k++) {
            row[k] = 4 * test_random(&seed) - 2;
            fprintf(out, "%.4f,", row[k]);
        }
        fprintf(out, "%.0f,%.0f,%.4f,%d\n", test_x(i % 60), test_y(i / 60),
                row[3] + row[17] * row[17] + test_random(&seed), i % 1000);
    }
    fclose(out);
    return names;
}

static void a_large_survey_leaves_out_idle_covariates(void **state)
{
    const char *names = write_large_table("large.csv", 2600, 5);
    write_large_table("new.csv", 600, 6);
    const char *samples = test_format("--samples large.csv --columns %s --target v", names);
    test_succeeds("ipsm tune %s --out large.json", samples);
    json_t *target = test_member(test_read_json("large.json"), "targets.0");
    int kept = 0;
    for (int k = 0; k < 22; k++)
        kept += test_number(target, test_format("covariates.%d.weight", k)) > 0;
    assert_int_equal(kept, 16);
    assert_true(test_number(target, "idle") > 0);
    test_succeeds("ipsm validate %s --test new.csv --out fitted", samples);
    test_succeeds("ipsm validate %s --test new.csv --model large.json --out saved", samples);
    // The uniform noise has an SD of 0.289, and the values one of 1.68.
    json_t *fitted = test_member(test_read_json("fitted/report.json"), "targets.0");
    assert_near(test_number(fitted, "metrics.rmse"), 0.30, 0.03);
    assert_near(test_number(fitted, "interval.coverage"), 0.9, 0.04);
    assert_near(test_number(test_read_json("saved/report.json"), "targets.0.metrics.rmse"),
                test_number(fitted, "metrics.rmse"), 1e-4);
}

static void a_fit_beyond_the_memory_is_refused(void **state)
{
    const char *names = write_large_table("classes.csv", 3000, 7);
    test_refuses(1, "the fit needs about",
                 "ipsm tune --samples classes.csv --columns %s --target k --classes --memory 80M "
                 "--out k.json",
                 names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(components_follow_the_equations),
        cmocka_unit_test(components_do_not_rest_on_threads_or_tiles),
        cmocka_unit_test(two_strong_covariates_are_found_among_idle_ones),
        cmocka_unit_test(a_large_survey_leaves_out_idle_covariates),
        cmocka_unit_test(a_fit_beyond_the_memory_is_refused),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
