// Reductions over the whole raster. Each takes the cells where `mask`, if given, is not null.
#pragma once

#include "mapalg/ir/graph.h"
#include "mapalg/operations/moments.h"

// A call whose results are numbered by ma_statistic.
ma_node *ma_summary(ma_graph *graph, ma_node *raster, ma_node *mask);

typedef struct {
    float value;
    int64_t cells;
} ma_tally_entry;

enum {
    MA_MAX_TALLY = 1 << 20
};

// A call that counts the cells of each value. More than MA_MAX_TALLY values are an error, in
// which `name` stands for the raster.
ma_node *ma_tally(ma_graph *graph, ma_node *raster, ma_node *mask, const char *name);
// Once it has run: the entries in order of value. They last as long as the node.
const ma_tally_entry *ma_tally_entries(const ma_node *node, size_t *count);

// A call that looks up cells, given as row * width + column, in each of the rasters. Cell i of
// raster r goes to values[i * raster_count + r], null for a cell of -1. Alone in its stage, it
// reads only the tiles that hold the cells.
ma_node *ma_probe(ma_graph *graph, ma_node *const *rasters, int raster_count, const int64_t *cells,
                  size_t count, float *values);
