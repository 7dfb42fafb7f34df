// The kernels. Each turns packed rows of covariates into packed rows of outputs.
#pragma once

#include "ipsm/similarity/packing.h"

// Spans must be padded to MA_SLACK. False if there is no memory.
typedef bool ipsm_cpu_kernel(const ipsm_model *model, const ipsm_packing *packing, const float *in,
                             float *out, tile_buffer *scratch);

TILE_DECLARE_TIERS(ipsm_cpu_kernel, ipsm_tuned);
ipsm_cpu_kernel ipsm_baseline;

// The baselines want a row for each cell. `rows` has room for packing->cells of them.
void ipsm_baseline_transpose(const ipsm_model *model, const ipsm_packing *packing, const float *in,
                             float *rows);

// The model on an OpenCL device.
typedef struct ipsm_device_model ipsm_device_model;

tile_status ipsm_device_model_load(ipsm_device_model **loaded, const ipsm_model *model,
                                   ma_device *device, tile_arena *arena, tile_error *error);
void ipsm_device_model_free(ipsm_device_model *loaded);
// Computes a whole tile, in launches of `chunk` cells or with 0 of a size that suits the kernel.
tile_status ipsm_device_model_run(const ipsm_device_model *loaded, ipsm_packing *packing,
                                  const ma_tile *tile, size_t chunk, tile_error *error);
