// The Local work of a stage as `hybrid` shares it. A run is the Local steps that follow each other.
// It takes its planes from the host and returns them there, so any device can do it for any tile.
#pragma once

#include "mapalg/opencl/codegen.h"

typedef struct {
    int plane;
    int margin; // how far beyond the tile it holds cells
} ma_moved_plane;

typedef struct {
    const ma_step *first, *last;
    ma_moved_plane *inputs, *outputs; // of earlier steps, and for later ones
    int input_count, output_count;
    ma_pace *paces;
} ma_local_run;

typedef struct {
    ma_local_run *by_step; // at the first step of each
    ma_program *programs;  // by ma_device_number
} ma_local_runs;

// Finds the runs, and builds their kernels on every device. One that fails at that is retired.
tile_status ma_local_runs_prepare(ma_local_runs *runs, const ma_stage *stage, ma_hybrid *hybrid,
                                  tile_arena *arena, tile_error *error);
// Takes one that is zeroed.
void ma_local_runs_free(ma_local_runs *runs);

// Does a run on the lane's device. After a failure the planes are as they were.
tile_status ma_local_run_launch(const ma_local_runs *runs, const ma_local_run *run,
                                const ma_frame *frame, float *planes, ma_lane *lane, size_t chunk,
                                tile_error *error);
