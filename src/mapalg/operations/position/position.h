// Values that follow from where a cell lies. They are the same, bit for bit, on every back end.
#pragma once

#include "mapalg/ir/graph.h"

// Counted from 0 at the upper left.
ma_node *ma_row(ma_graph *graph);
ma_node *ma_column(ma_graph *graph);
// Of the cell's centre, in the units of the grid.
ma_node *ma_x(ma_graph *graph);
ma_node *ma_y(ma_graph *graph);

// Scalars in the units of a projected grid. On a grid in degrees, rasters of metres on its
// ellipsoid.
ma_node *ma_cell_width(ma_graph *graph, const tile_grid *grid);
ma_node *ma_cell_height(ma_graph *graph, const tile_grid *grid);
// Likewise, but always in square metres.
ma_node *ma_cell_area(ma_graph *graph, const tile_grid *grid);

// Uniform from 0 up to 1, in steps of 2^-24, and never null. The seed is a scalar.
ma_node *ma_random(ma_graph *graph, ma_node *seed);
