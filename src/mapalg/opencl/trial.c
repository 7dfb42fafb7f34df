// Finds out whether a device builds and runs a kernel, and how fast it is.
#include "mapalg/opencl/context.h"

#include <math.h>
#include <stdio.h>

extern const char kernel_trial[];

// Enough to fill a large GPU, and a few milliseconds on a small one.
enum {
    ITEMS = 1 << 19,
    ROUNDS = 256,
    CHAINS = 8,
    GROUP = 256
};

tile_status ma_device_try(ma_device *device, tile_error *error)
{
    char options[32];
    snprintf(options, sizeof options, "-DROUNDS=%d", ROUNDS);
    ma_kernel kernel;
    ma_lane *lane;
    ma_buffer *results;
    TILE_TRY(ma_device_kernel(device, kernel_trial, options, "trial", &kernel, error));
    TILE_TRY(ma_device_lane(device, 0, &lane, error));
    TILE_TRY(ma_lane_buffer(lane, MA_BUFFER_OUT, ITEMS * sizeof(float), &results, error));
    cl_float factor = 0.5F;
    const ma_argument arguments[] = {MA_ARGUMENT(results->memory), MA_ARGUMENT(factor)};
    // The first launch also wakes the device.
    for (int launch = 0; launch < 2; launch++) {
        TILE_TRY(ma_lane_launch(lane, &kernel, arguments, TILE_COUNT(arguments), 0, ITEMS, GROUP,
                                error));
        TILE_TRY(ma_lane_download(lane, results, 0, sizeof(float), error));
        device->speed = fmax(device->speed, (double)ITEMS * ROUNDS * CHAINS / lane->kernel_seconds);
        lane->kernel_seconds = lane->waited = 0;
    }
    return TILE_OK;
}

double ma_device_speed(const ma_device *device)
{
    return device->speed;
}
