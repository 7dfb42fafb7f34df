// The hybrid back end. This program stands between the library and OpenCL, to pass every device
// off as a GPU and to make launches fail.
#include "ipsm/data/job.h"
#include "tests/support/equations.h"

#include "mapalg/opencl/loader.h"

static ma_opencl_functions real;

static atomic_int launches, launches_that_work;

static cl_int describe_as_gpu(cl_device_id device, cl_device_info name, size_t size, void *value,
                              size_t *needed)
{
    cl_int code = real.GetDeviceInfo(device, name, size, value, needed);
    if (name == CL_DEVICE_TYPE && value)
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    return code;
}

static cl_int launch_or_fail(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                             const size_t *offset, const size_t *global, const size_t *local,
                             cl_uint waits, const cl_event *list, cl_event *event)
{
    if (launches++ >= launches_that_work)
        return CL_OUT_OF_RESOURCES;
    return real.EnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits, list,
                                     event);
}

static test_problem problem;

static ipsm_status predict(const char *backend, int working, const char *out)
{
    if (!test_backends()[1])
        skip();
    const char *const options[][2] = {
        {"samples", "in.csv"}, {"target", "t0"}, {"categorical", "layer0"}, {"tile", "16x8"},
        {"threads", "4"},      {"out", out},     {"backend", backend}};
    ipsm_job *job = ipsm_job_new();
    ipsm_job_add_covariate(job, "in");
    for (size_t i = 0; i < TILE_COUNT(options); i++)
        assert_int_equal(ipsm_job_set(job, options[i][0], options[i][1]), IPSM_OK);
    if (!real.GetDeviceInfo) {
        assert_true(ma_opencl_load());
        real = ma_cl;
        ma_cl.GetDeviceInfo = describe_as_gpu;
        ma_cl.EnqueueNDRangeKernel = launch_or_fail;
    }
    launches = 0;
    launches_that_work = working;
    ipsm_status status = ipsm_predict(job);
    ipsm_job_free(job);
    return status;
}

static void cpu_and_device_share_the_tiles(void **state)
{
    assert_int_equal(predict("hybrid", INT32_MAX, "shared"), IPSM_OK);
    assert_true(test_check_maps(&problem, 0, "shared", "t0") > 0);
    json_t *report = test_read_json("shared/report.json");
    assert_string_equal(json_string_value(test_member(report, "backend")), "hybrid");
    assert_true(launches > 0 && test_number(report, "engine.gpu_share") > 0);
}

static void a_device_that_fails_hands_its_tiles_back(void **state)
{
    assert_int_equal(predict("hybrid", 0, "rescued"), IPSM_OK);
    assert_true(test_check_maps(&problem, 0, "rescued", "t0") > 0);
    assert_contains(test_read_text("rescued/report.json"), "carries on without that device");
}

static void a_named_device_never_falls_back(void **state)
{
    assert_int_equal(predict("opencl-gpu", 3, "failed"), IPSM_FAILED);
    assert_string_equal(test_succeeds("ls failed").out, "");
}

static void without_a_gpu_it_says_so(void **state)
{
    test_result result = test_succeeds(
        "mkdir none; OCL_ICD_VENDORS=none ipsm predict in --samples in.csv --target t0 "
        "--categorical layer0 --backend hybrid --out alone");
    assert_contains(result.err, "only the CPU");
    assert_true(test_check_maps(&problem, 0, "alone", "t0") > 0);
}

static int make_inputs(void **state)
{
    problem = test_make_problem(21, 90, 70, 4, 1, 200, 1, false);
    test_write_problem(&problem, "in");
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_and_device_share_the_tiles),
        cmocka_unit_test(a_device_that_fails_hands_its_tiles_back),
        cmocka_unit_test(a_named_device_never_falls_back),
        cmocka_unit_test(without_a_gpu_it_says_so),
    };
    return cmocka_run_group_tests(tests, make_inputs, NULL);
}
