// A seeded draw of cells with their values, as an operation of the graph.
#pragma once

#include "mapalg/engine.h"

// The cells come in a random order, which tiles and threads have no part in.
typedef struct {
    size_t count;
    const int64_t *cells; // row * width + column
    const float *values;  // by cell, then raster
} ipsm_subset;

// A call that draws `most` of the cells where the last raster is not null, or all if fewer.
ma_node *ipsm_subset_draw(ma_graph *graph, ma_node *const *rasters, int raster_count, size_t most,
                          uint64_t seed);
// Once it has run. The subset lasts as long as the node.
ipsm_subset ipsm_subset_of(const ma_node *node);
