// Values that follow from where a cell lies. They are the same, bit for bit, on every back end.
#pragma once

#include "mapalg/ir/graph.h"

// Counted from 0 at the upper left.
ma_node *ma_row(ma_graph *graph);
ma_node *ma_column(ma_graph *graph);
// Of the cell's centre, in the units of the grid.
ma_node *ma_x(ma_graph *graph);
ma_node *ma_y(ma_graph *graph);

// Lengths on the ground, in the units of a projected grid and in metres on a grid in degrees. They
// are scalars unless the cells differ in size.
ma_node *ma_cell_width(ma_graph *graph, const tile_grid *grid);
ma_node *ma_cell_height(ma_graph *graph, const tile_grid *grid);
// Likewise, but always in square metres.
ma_node *ma_cell_area(ma_graph *graph, const tile_grid *grid);

// The cosine of the angle on the ground between the grid's east and north. For a grid whose
// projection distorts lengths; on any other it is 0.
ma_node *ma_cell_shear(ma_graph *graph);

// Uniform from 0 up to 1, in steps of 2^-24, and never null. The seed is a scalar.
ma_node *ma_random(ma_graph *graph, ma_node *seed);
