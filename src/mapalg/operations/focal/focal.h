// Operations on the cells around a cell. Callers check the sizes against the limits here.
#pragma once

#include "mapalg/ir/graph.h"

enum {
    MA_MAX_REACH = 2000, // of an offset, a radius or a sample, in cells
    MA_MAX_MATRIX = 201  // rows or columns
};

// Both sides are odd. The weights are finite and go row by row, from the north-west.
typedef struct {
    int rows, columns;
    const double *weights;
} ma_matrix;

// The matrix as drawn, not flipped. Null if a cell with a weight is null or off the grid.
ma_node *ma_convolve(ma_graph *graph, ma_node *raster, ma_matrix matrix);

typedef enum {
    MA_FOCAL_SUM,
    MA_FOCAL_MEAN,
    MA_FOCAL_MIN,
    MA_FOCAL_MAX,
    MA_FOCAL_SD, // of the population
    MA_FOCAL_COUNT,
    MA_FOCAL_MAJORITY, // the least value wins a tie
    MA_FOCAL_STATISTICS
} ma_focal_statistic;

// Over the cells whose weight is not 0, skipping nulls, even where the centre is null. Without
// any cell the count is 0 and the rest are null.
ma_node *ma_focal(ma_graph *graph, ma_focal_statistic statistic, ma_node *raster, ma_matrix window);
// The same over a square of 2 * radius + 1 cells a side.
ma_node *ma_focal_square(ma_graph *graph, ma_focal_statistic statistic, ma_node *raster,
                         int radius);

// Bilinear, at a position counted like ma_row and ma_column. Null if that is more than `reach`
// rows or columns from the cell, or if a cell with a weight is null or off the grid.
ma_node *ma_sample(ma_graph *graph, ma_node *raster, ma_node *row, ma_node *column, int reach);
