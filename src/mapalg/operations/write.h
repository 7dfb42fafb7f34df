// Writing a raster, as an operation of the graph.
#pragma once

#include "mapalg/ir/graph.h"
#include "tiling/output/writer.h"

// The caller opens, finishes and publishes the writer. For a plan that is only explained it may
// be NULL.
ma_node *ma_write(ma_graph *graph, ma_node *raster, tile_writer *writer, const char *path);
