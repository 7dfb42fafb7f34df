// Local operations, compiled for cells that lie in no raster: the caller hands over rows of values.
// The planner, the lowering and the loops are those of every stage.
#pragma once

#include "mapalg/plan/stage.h"

// Starts zeroed. Build on `graph` from the inputs, and then compile.
typedef struct {
    ma_graph graph;
    ma_stage stage;
    size_t input_count;
    tile_arena arena;
} ma_routine;

// One more input. They are numbered from 0. NULL if there is no memory.
ma_node *ma_routine_input(ma_routine *routine);
// Whether all that has been built is of one cell alone.
bool ma_routine_is_local(const ma_routine *routine);
// The results are rasters of the graph.
tile_status ma_routine_compile(ma_routine *routine, ma_node *const *results, size_t count,
                               tile_error *error);
void ma_routine_clear(ma_routine *routine);

// The floats that a worker needs beside its rows.
size_t ma_routine_scratch(const ma_routine *routine);
// Prepares those, for any number of runs.
void ma_routine_prepare(const ma_routine *routine, float *scratch);
// `cells` is a multiple of MA_SLACK, up to MA_REGISTER_CELLS.
void ma_routine_run(const ma_routine *routine, const float *const *inputs, float *const *results,
                    size_t cells, float *scratch);
