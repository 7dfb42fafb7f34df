// The sizes of cells, row by row, as whole numbers: sums of them are exact in any order.
#pragma once

#include "tiling/base/memory.h"
#include "tiling/grid.h"

enum {
    MA_FULL_WEIGHT = 1 << 22
};

typedef struct {
    double width, height, area; // what a full weight stands for
    int32_t *tops; // the width of each row's northern edge, and of the last one's southern
    int32_t *sides, *areas;
} ma_cell_sizes;

// Sizes are in map units, or in metres on a grid in degrees.
tile_status ma_cell_sizes_measure(ma_cell_sizes *sizes, const tile_grid *grid, tile_arena *arena,
                                  tile_error *error);

// Of the cells in a row.
static inline double ma_row_width(const ma_cell_sizes *sizes, int row)
{
    return sizes->width * (sizes->tops[row] + sizes->tops[row + 1]) / (2.0 * MA_FULL_WEIGHT);
}

static inline double ma_row_height(const ma_cell_sizes *sizes, int row)
{
    return sizes->height * sizes->sides[row] / MA_FULL_WEIGHT;
}
