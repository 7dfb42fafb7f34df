// A predictor's `compare` on an OpenCL device.
#pragma once

#include "ipsm/methods/predictor.h"
#include "mapalg/opencl/device.h"

// Starts zeroed.
typedef struct {
    ipsm_device_program program;
    ma_kernel kernel;
    cl_mem tables[IPSM_MAX_TABLES];
} ipsm_loaded_program;

tile_status ipsm_device_load(ipsm_loaded_program *loaded, const ipsm_predictor *predictor,
                             ma_device *device, tile_error *error);
void ipsm_device_unload(ipsm_loaded_program *loaded);

// Gives a batch its inputs and sums, in memory that the lane can transfer.
tile_status ipsm_device_reserve(const ipsm_predictor *predictor, ipsm_batch *batch, ma_lane *lane,
                                tile_error *error);
// In launches of `chunk` cells, or with 0 of a size that suits the kernel.
tile_status ipsm_device_compare(const ipsm_loaded_program *loaded, const ipsm_predictor *predictor,
                                const ipsm_batch *batch, ma_lane *lane, size_t chunk,
                                tile_error *error);
