// A new method needs one file: this one, which predicts the mean of the samples everywhere.
#include "ipsm/methods/method.h"
#include "tests/library/calls.h"

static bool compare(const ipsm_predictor *predictor, const ipsm_batch *batch, tile_buffer *scratch)
{
    for (size_t i = 0; i < batch->count; i++) {
        batch->sums[i] = *(const float *)predictor->state;
        batch->sums[batch->stride + i] = 0.5f;
    }
    return true;
}

static tile_status fit_mean(ipsm_fit *fit)
{
    static const ipsm_steps steps = {.compare = compare};
    for (int t = 0; t < fit->training.target_count; t++) {
        double sum = 0, count = 0;
        for (size_t i = 0; i < fit->training.count; i++)
            if (!isnan(fit->training.targets[t].values[i])) {
                sum += fit->training.targets[t].values[i];
                count++;
            }
        float *mean = TILE_NEW(&fit->arena, float, 1);
        ipsm_predictor *predictor = ipsm_fit_add(
            fit, (ipsm_predictor){&steps, mean, .result_rows = 2, .place_row = IPSM_NO_ROW});
        if (!mean || !predictor)
            return tile_no_memory(fit->error);
        *mean = (float)(sum / count);
        ipsm_fit_offer(fit, predictor, t, IPSM_PREDICTION, 0);
        ipsm_fit_offer(fit, predictor, t, IPSM_UNCERTAINTY, 1);
    }
    return TILE_OK;
}

static const ipsm_method mean_method = {
    "mean", "the mean", 1 << IPSM_PREDICTION | 1 << IPSM_UNCERTAINTY, .fit = fit_mean};

#define JOB "layer.tif --samples samples.csv --target clay --method mean "

enum {
    WIDTH = 20,
    HEIGHT = 300
};

static void expect_mean(const char *path)
{
    test_raster map = test_read_raster(path);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        assert_near(map.cells[i], i == 7 ? NAN : 30, 0);
}

static void it_makes_maps(void **state)
{
    for (const char *const *backend = test_backends(); *backend; backend++) {
        json_t *report =
            call("predict", test_format(JOB "--out maps --overwrite --backend %s", *backend));
        assert_string_equal(json_string_value(test_member(report, "method")), "mean");
        expect_mean("maps/clay.tif");
    }
    ipsm_job *job = job_of("predict", JOB "--out other --interval 0.9");
    assert_int_equal(ipsm_job_run(job), IPSM_MISUSED);
    assert_contains(ipsm_job_error(job), "--method mean cannot do --interval");
    ipsm_job_free(job);
}

// Without 10, 20 and 60 in turn, the means are 40, 35 and 15.
static void it_is_validated(void **state)
{
    json_t *report = call("validate", JOB "--folds loo --out check");
    assert_near(test_number(report, "targets.0.metrics.mae"), (30 + 15 + 45) / 3.0, 1e-6);
}

static void it_resumes(void **state)
{
    call("predict", JOB "--out parts --shard 1/2");
    json_t *report = call("predict", JOB "--out parts --resume");
    assert_in_range(test_number(report, "bands.resumed"), 1,
                    test_number(report, "bands.count") - 1);
    expect_mean("parts/clay.tif");
}

static int set_up(void **state)
{
    double *cells = test_memory((size_t)WIDTH * HEIGHT, sizeof *cells);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        cells[i] = i == 7 ? NAN : (double)(i % 13);
    test_write_raster("layer.tif", (test_raster){WIDTH, HEIGHT, .cells = cells, .nodata = -1});
    test_write_text("samples.csv",
                    "x,y,clay\n500005,3999995,10\n500015,3999985,20\n500025,3999975,60\n");
    return !ipsm_method_add(&mean_method);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_makes_maps),
                                       cmocka_unit_test(it_is_validated),
                                       cmocka_unit_test(it_resumes)};
    return cmocka_run_group_tests(tests, set_up, NULL);
}
