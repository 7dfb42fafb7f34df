// OpenCL devices. Each worker has a lane of its own for transfers, which overlap the kernels of
// the others; kernels run one at a time, so their times add up to the device's busy time.
#pragma once

#include "mapalg/ir/operation.h"

#include <CL/cl.h>

typedef struct {
    cl_device_id id;
    bool gpu;
    char name[128], platform[128];
    unsigned units;
    size_t memory, largest_buffer;
} ma_device_info;

enum {
    MA_MAX_DEVICES = 64
};

// Returns how many there are; without a driver, none.
int ma_device_list(ma_device_info devices[MA_MAX_DEVICES]);

// Loads the drivers, which takes a while, and picks among the devices of one kind.
tile_status ma_device_find(bool gpu, int index, ma_device_info *info, tile_error *error);
// Finds and starts the device in the background. Use it only after ma_device_ready. With `trial`,
// starting includes building and timing a small kernel.
tile_status ma_device_open(ma_device **device, bool gpu, int index, int workers, bool trial,
                           tile_error *error);
tile_status ma_device_ready(ma_device *device, tile_error *error);
void ma_device_close(ma_device *device);
const ma_device_info *ma_device_describe(const ma_device *device);
// Multiply-adds in a second of its trial.
double ma_device_speed(const ma_device *device);
// Below MA_MAX_DEVICES, and different for each device of the machine.
int ma_device_number(const ma_device *device);
// The time that kernels took, as TILE_COMPUTE. 0 for a NULL device.
double ma_device_seconds(const ma_device *device, tile_phase phase);

typedef struct {
    cl_kernel handle;
    size_t group; // the largest work-group that it can run in
} ma_kernel;

// Builds a source once for each set of options. The kernel lasts as long as the device.
// Not for workers: call it from `attach`.
tile_status ma_device_kernel(ma_device *device, const char *source, const char *options,
                             const char *name, ma_kernel *kernel, tile_error *error);

// A copy of constant data on the device.
tile_status ma_table_upload(ma_device *device, const void *data, size_t size, cl_mem *table,
                            tile_error *error);
void ma_table_free(cl_mem table);

// Device memory and its twin on the host.
typedef struct {
    cl_mem memory;
    void *host;
    size_t size;
} ma_buffer;

// An operation may use all but the first for the length of a call.
typedef enum {
    MA_BUFFER_PLANES,
    MA_BUFFER_IN,
    MA_BUFFER_OUT,
    MA_BUFFER_EXTRA,
    MA_BUFFERS
} ma_buffer_use;

tile_status ma_device_lane(ma_device *device, int worker, ma_lane **lane, tile_error *error);
// The number of the lane's device.
int ma_lane_number(const ma_lane *lane);
// The time that the lane's finished kernels took.
double ma_lane_kernel_seconds(const ma_lane *lane);
// At least `size` bytes. Contents do not survive growing.
tile_status ma_lane_buffer(ma_lane *lane, ma_buffer_use use, size_t size, ma_buffer **buffer,
                           tile_error *error);
// Both wait for the lane's kernels first, and return when the bytes have arrived.
tile_status ma_lane_upload(ma_lane *lane, const ma_buffer *buffer, size_t offset, size_t size,
                           tile_error *error);
tile_status ma_lane_download(ma_lane *lane, const ma_buffer *buffer, size_t offset, size_t size,
                             tile_error *error);

typedef struct {
    size_t size;
    const void *value;
} ma_argument;

#define MA_ARGUMENT(variable) ((ma_argument){sizeof(variable), &(variable)})

// Queues work-items `first` to `first + items`, padded to whole groups of at most `group`.
tile_status ma_lane_launch(ma_lane *lane, const ma_kernel *kernel, const ma_argument *arguments,
                           size_t count, size_t first, size_t items, size_t group,
                           tile_error *error);
// The seconds spent waiting for kernels since the last call. 0 for a NULL lane.
double ma_lane_take_wait(ma_lane *lane);
