// ipsm devices
#include "cli/cli.h"
#include "mapalg/opencl/device.h"
#include "tiling/base/tier.h"

#include <omp.h>

static tile_status run(ipsm_job *job)
{
    if (job->inputs)
        return tile_misuse(&job->error, "devices takes no arguments");
    printf("%-11s %-7s %s\n", "--backend", "--device", "hardware");
    printf("%-11s %-8s %d threads, %s\n", ma_backend_names[MA_OPENMP], "", omp_get_max_threads(),
           tile_tier_name(tile_tier_current()));
    ma_device_info devices[MA_MAX_DEVICES];
    int count = ma_device_list(devices), numbers[2] = {0};
    for (const ma_device_info *device = devices; device < devices + count; device++) {
        char memory[32];
        printf("%-11s %-8d %s (%s), %u compute units, %s\n",
               ma_backend_names[device->gpu ? MA_OPENCL_GPU : MA_OPENCL_CPU],
               numbers[device->gpu]++, device->name, device->platform, device->units,
               tile_format_bytes((double)device->memory, memory));
    }
    if (numbers[true] > 0)
        printf("%-11s %-8s the CPU and every GPU together\n", ma_backend_names[MA_HYBRID], "");
    if (count == 0)
        puts("No OpenCL driver is installed.");
    return TILE_OK;
}

const cli_command cli_devices = {
    .name = "devices",
    .order = 80,
    .summary = "list the back ends of this machine",
    .arguments = "",
    .description = "Lists the CPU and every OpenCL device, with the options that select each.",
    .example = "ipsm devices",
    .run = run,
};
