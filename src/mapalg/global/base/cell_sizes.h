// The sizes of cells, row by row, as whole numbers: sums of them are exact in any order.
#pragma once

#include "mapalg/operations/position/distortion.h"

enum {
    MA_FULL_WEIGHT = 1 << 22
};

typedef struct {
    double width, height, area; // what a full weight stands for
    int32_t *tops; // the width of each row's northern edge, and of the last one's southern
    int32_t *sides, *areas;
    // Measured if the projection distorts. The rows' sizes are then those of the middle column.
    ma_distortion distortion;
    double square_metres; // in a square unit of the grid
} ma_cell_sizes;

// Sizes are those on the ground, in map units, or in metres on a grid in degrees.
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

// How a cell's width, height or area on the ground compares with that of its row.
double ma_cell_share(const ma_cell_sizes *sizes, ma_ground_measure measure, double column,
                     double row);
// The weight of the area of `count` cells along a row, for sizes with a distortion.
int64_t ma_distorted_area(const ma_cell_sizes *sizes, int column, int row, int count);

static inline int64_t ma_run_area(const ma_cell_sizes *sizes, int column, int row, int count)
{
    return sizes->distortion.nodes ? ma_distorted_area(sizes, column, row, count)
                                   : (int64_t)count * sizes->areas[row];
}
