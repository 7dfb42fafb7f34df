// Scripts on `hybrid` with two of PoCL's devices. This program stands between the library and
// OpenCL, to count the kernels of each device, to pass one off as a GPU, and to make calls fail.
#include "ipsm/commands/job.h"
#include "tests/language/sharing.h"

#include "base/platform/system.h"
#include "mapalg/opencl/device.h"
#include "mapalg/opencl/loader.h"

#include <stdlib.h>

static ma_opencl_functions real;
static int device_count;

// Each device has one queue for its kernels.
static _Atomic(cl_command_queue) queues[MA_MAX_DEVICES];
static atomic_int launches[MA_MAX_DEVICES];

typedef struct {
    int builds, launches, downloads;
} working_calls;

static atomic_int builds_left, launches_left, downloads_left;

static cl_device_id posing_as_gpu;

static cl_int describe(cl_device_id device, cl_device_info name, size_t size, void *value,
                       size_t *needed)
{
    cl_int code = real.GetDeviceInfo(device, name, size, value, needed);
    if (device == posing_as_gpu && name == CL_DEVICE_TYPE)
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    return code;
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices,
                    const char *options, void(CL_CALLBACK *notify)(cl_program, void *), void *data)
{
    return builds_left-- == 0 ? CL_BUILD_PROGRAM_FAILURE
                              : real.BuildProgram(program, count, devices, options, notify, data);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local, cl_uint waits,
                     const cl_event *list, cl_event *event)
{
    int own = 0;
    for (cl_command_queue seen = NULL;
         !atomic_compare_exchange_strong(&queues[own], &seen, queue) && seen != queue; seen = NULL)
        own++;
    launches[own]++;
    return launches_left-- <= 0 ? CL_OUT_OF_RESOURCES
                                : real.EnqueueNDRangeKernel(queue, kernel, dimensions, offset,
                                                            global, local, waits, list, event);
}

static cl_int download(cl_command_queue queue, cl_mem memory, cl_bool blocking, size_t offset,
                       size_t size, void *data, cl_uint waits, const cl_event *list,
                       cl_event *event)
{
    return downloads_left-- == 0 ? CL_OUT_OF_RESOURCES
                                 : real.EnqueueReadBuffer(queue, memory, blocking, offset, size,
                                                          data, waits, list, event);
}

static void stand_between(working_calls working)
{
    ma_device_info devices[MA_MAX_DEVICES];
    if ((device_count = ma_device_list(devices)) < 2)
        test_skip("there are not two OpenCL devices");
    if (!real.BuildProgram) {
        real = ma_cl;
        ma_cl.GetDeviceInfo = describe;
        ma_cl.BuildProgram = build;
        ma_cl.EnqueueNDRangeKernel = launch;
        ma_cl.EnqueueReadBuffer = download;
    }
    for (int i = 0; i < MA_MAX_DEVICES; i++) {
        queues[i] = NULL;
        launches[i] = 0;
    }
    builds_left = working.builds;
    launches_left = working.launches;
    downloads_left = working.downloads;
}

static const working_calls ALL_WORK = {INT32_MAX, INT32_MAX, INT32_MAX};

static double device_share; // of the latest run

// Returns the number of warnings.
static int run_and_check(const example *chosen, working_calls working)
{
    stand_between(working);
    ipsm_job *job = ipsm_job_for("run");
    ipsm_job_add_covariate(job, script_of(chosen));
    ipsm_job_add_covariate(job, test_format("out=shared/%s", chosen->out));
    for (size_t i = 0; i < TILE_COUNT(chosen->arguments) && chosen->arguments[i]; i++)
        ipsm_job_add_covariate(job, chosen->arguments[i]);
    const char *const options[][2] = {
        {"backend", "hybrid"}, {"tile", SMALL_TILES}, {"threads", "3"}};
    for (size_t i = 0; i < TILE_COUNT(options); i++)
        assert_int_equal(ipsm_job_set(job, options[i][0], options[i][1]), IPSM_OK);
    assert_ok((tile_status)ipsm_job_run(job), &job->error);
    int warnings = (int)job->notes.count;
    device_share = test_number(job->report, "engine.gpu_share");
    ipsm_job_free(job);
    check_example(chosen, "shared", chosen->tolerance);
    test_succeeds("rm -r shared");
    return warnings;
}

static void every_device_takes_part(void **state)
{
    for (size_t i = 0; i < TILE_COUNT(examples); i++) {
        assert_int_equal(run_and_check(&examples[i], ALL_WORK), 0);
        for (int device = 0; device < device_count; device++)
            assert_true(launches[device] > 0);
    }
}

static void beside_a_gpu_the_cpu_takes_part_too(void **state)
{
    stand_between(ALL_WORK);
    ma_device_info devices[MA_MAX_DEVICES];
    ma_device_list(devices);
    posing_as_gpu = devices[0].id;
    tile_set_variable("IPSM_ALWAYS_SHARE", NULL);
    int warnings = run_and_check(examples, ALL_WORK), unasked = launches[0];
    tile_set_variable("IPSM_ALWAYS_SHARE", "1");
    warnings += run_and_check(examples, ALL_WORK);
    posing_as_gpu = NULL;
    assert_int_equal(warnings, 0);
    // So short a script is not worth a GPU, and OpenCL's CPU devices would only take the cores.
    assert_int_equal(unasked, 0);
    assert_true(launches[0] > 0);
    assert_int_equal(launches[1], 0);
    assert_true(device_share > 0 && device_share < 1);
}

static void heavy_and_global_operations_run_too(void **state)
{
    stand_between(ALL_WORK);
    const char *calc = "ipsm calc 'ipsm([z, distance(z > 120)], samples(\"sites.csv\"), "
                       "\"clay\")[0] + 1' z=dem.tif --tile " SMALL_TILES;
    test_succeeds("%s --out clay_alone.tif --backend openmp", calc);
    assert_null(strstr(test_succeeds("%s --out clay.tif --backend hybrid", calc).err, "device"));
    test_same_rasters("clay_alone.tif", "clay.tif", 4e-3);
}

static void a_device_that_fails_hands_its_tiles_back(void **state)
{
    const example *life = &examples[0];
    assert_int_equal(run_and_check(life, (working_calls){0, INT32_MAX, INT32_MAX}), 1);
    assert_int_equal(run_and_check(life, (working_calls){INT32_MAX, INT32_MAX, 4}), 1);
    // All fail in the middle of a tile, and the CPU is left.
    assert_int_equal(run_and_check(life, (working_calls){INT32_MAX, 40, INT32_MAX}), device_count);
}

static void the_plan_names_the_devices(void **state)
{
    stand_between(ALL_WORK);
    const char *plan =
        test_succeeds(
            "ipsm calc 'fill(z + 1)' z=dem.tif --out filled.tif --backend hybrid --explain")
            .out;
    assert_contains(plan, test_format(" %d OpenCL devices\n", device_count));
    assert_contains(plan, "fill()\n  devices cannot be shared");
}

int main(void)
{
    tile_set_variable("IPSM_ALWAYS_SHARE", "1");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_device_takes_part),
        cmocka_unit_test(beside_a_gpu_the_cpu_takes_part_too),
        cmocka_unit_test(heavy_and_global_operations_run_too),
        cmocka_unit_test(a_device_that_fails_hands_its_tiles_back),
        cmocka_unit_test(the_plan_names_the_devices),
    };
    tile_set_variable("POCL_DEVICES", "pthread pthread");
    return cmocka_run_group_tests(tests, make_references, NULL);
}
