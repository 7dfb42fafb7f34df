// The insides of a device and its lanes.
#pragma once

#include "mapalg/opencl/device.h"
#include "mapalg/opencl/loader.h"

#include <pthread.h>

enum {
    MA_PENDING_KERNELS = 32
};

struct ma_lane {
    _Alignas(64) ma_device *device;
    cl_command_queue queue;
    ma_buffer buffers[MA_BUFFERS];
    cl_mem pinned; // all transfers pass through it
    void *staging; // where it is mapped
    cl_event pending[MA_PENDING_KERNELS];
    cl_uint pending_count;
    double waited, kernel_seconds;
};

struct ma_device {
    ma_device_info info;
    int index; // among the devices of its kind
    pthread_t starter;
    bool starting, gpu, on_trial;
    double speed;
    tile_status start_status;
    tile_error start_error;
    cl_context context;
    cl_command_queue kernels;
    pthread_mutex_t launching; // a kernel's arguments are shared state
    struct ma_built *built;
    ma_lane *lanes;
    int lane_count;
    tile_arena arena;
};

// TILE_OK for CL_SUCCESS; otherwise a message that says what the device failed to do.
tile_status ma_device_check(const ma_device *device, cl_int code, const char *action,
                            tile_error *error);
tile_status ma_device_try(ma_device *device, tile_error *error);
void ma_lane_close(ma_lane *lane);
