// Terrain attributes from the 3 x 3 cells around a cell, null if any of those is null or off the
// grid. Heights are in the units of a projected grid, and in metres on a grid in degrees.
#pragma once

#include "mapalg/ir/graph.h"

// From the rise along the grid's rows and columns, that at a right angle to its north. A projection
// that keeps areas does not keep that angle.
ma_node *ma_square_to_north(ma_graph *graph, const tile_grid *grid, ma_node *east, ma_node *north);

// In degrees, from Horn's gradient.
ma_node *ma_slope(ma_graph *graph, const tile_grid *grid, ma_node *height);
// The downhill direction in degrees clockwise from north; null where the ground is level.
ma_node *ma_aspect(ma_graph *graph, const tile_grid *grid, ma_node *height);
// From 1 in shadow to 255, as gdaldem has it before rounding. The sun's angles are in degrees.
ma_node *ma_hillshade(ma_graph *graph, const tile_grid *grid, ma_node *height, ma_node *altitude,
                      ma_node *azimuth);
// Of the contour and of the line of steepest descent, per unit of length, from Zevenbergen and
// Thorne's surface. Positive where the ground is convex, and 0 where it is level.
ma_node *ma_plan_curvature(ma_graph *graph, const tile_grid *grid, ma_node *height);
ma_node *ma_profile_curvature(ma_graph *graph, const tile_grid *grid, ma_node *height);
// The height above the mean of the eight neighbours.
ma_node *ma_tpi(ma_graph *graph, ma_node *height);
// The range of the nine heights.
ma_node *ma_roughness(ma_graph *graph, ma_node *height);
