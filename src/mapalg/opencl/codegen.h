// The OpenCL back end: a generated kernel for each Local step of a stage.
#pragma once

#include "mapalg/opencl/device.h"
#include "mapalg/plan/stage.h"

typedef struct {
    const ma_stage *stage;
    ma_kernel *kernels; // by step; NULL if the stage has no Local step
    cl_mem scalars;     // the caller frees it
} ma_program;

bool ma_program_is_needed(const ma_stage *stage);
// Sizes and scalars are arguments, so the text depends on no data and drivers can cache it.
void ma_program_write(FILE *out, const ma_stage *stage);
tile_status ma_program_build(ma_program *program, const ma_stage *stage, ma_device *device,
                             tile_arena *arena, tile_error *error);
tile_status ma_program_run(const ma_program *program, const ma_step *step, const ma_frame *frame,
                           ma_lane *lane, const ma_buffer *planes, size_t chunk, tile_error *error);
