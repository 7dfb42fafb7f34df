// The Global and Radial operations, as graph builders. docs/functions.md defines each one.
#pragma once

#include "mapalg/engine.h"

// Patches of equal value with 4 or 8 neighbours, numbered from 1 in order of first cell, as cells
// of tiling/labels.h. Null stays null.
ma_node *ma_clump(ma_graph *graph, ma_node *raster, int neighbours);

// Gives each patch of fewer than `cells` cells the value of its largest neighbour.
ma_node *ma_sieve(ma_graph *graph, ma_node *raster, int64_t cells, int neighbours);

typedef struct {
    int64_t id, cells;
    float value;
    double area, perimeter; // in map units, or in metres on a grid in degrees
    double x, y;            // the mean of its cells' centres, which may lie outside it
    double radius_squared;  // in cells; NaN unless asked for
} ma_patch;

// A call that labels and measures patches. Result 0 is the labels and result 1 their number.
ma_node *ma_patches(ma_graph *graph, ma_node *raster, int neighbours, bool radii);
// Once the call has run: shows the patches in order of id, on the calling thread.
typedef tile_status ma_patch_visitor(void *context, const ma_patch *patch, tile_error *error);
tile_status ma_patches_visit(const ma_node *patches, ma_patch_visitor *visit, void *context,
                             tile_error *error);

typedef enum {
    MA_RECTANGLE_SUM,
    MA_RECTANGLE_COLUMN,
    MA_RECTANGLE_ROW,
    MA_RECTANGLE_WIDTH,
    MA_RECTANGLE_HEIGHT,
    MA_RECTANGLE_WEST, // the bounds in map coordinates
    MA_RECTANGLE_SOUTH,
    MA_RECTANGLE_EAST,
    MA_RECTANGLE_NORTH,
    MA_RECTANGLE_STEP, // the side of the blocks that it is made of; 1 if it is exact
    MA_RECTANGLE_RESULTS
} ma_rectangle_result;

enum {
    MA_RECTANGLE_LIMIT = 1 << 20 // cells; a larger raster is summed into at most so many blocks
};

// A call with these scalar results, for the rectangle of greatest sum. Null cells count as 0, and
// if all are null so are the results.
ma_node *ma_best_rectangle(ma_graph *graph, ma_node *raster);
// The same for a caller that does not show the step: it warns if that is more than 1.
ma_node *ma_best_rectangle_or_warn(ma_graph *graph, ma_node *raster);
// A raster of 1 inside the rectangle of such a call, and 0 outside.
ma_node *ma_rectangle_mask(ma_graph *graph, ma_node *rectangle);

typedef enum {
    MA_METRES,   // along the ground
    MA_MAP_UNITS // as measured on the map
} ma_distance_units;

// To the nearest cell that is neither 0 nor null.
ma_node *ma_distance(ma_graph *graph, ma_node *mask, ma_distance_units units);

typedef struct {
    double x, y;
    double height, target; // of the eye and of what it looks for, above the ground
    double curvature;      // the share of the Earth's curvature that refraction leaves
} ma_observer;

ma_node *ma_viewshed(ma_graph *graph, ma_node *dem, ma_observer observer);

// All four take elevations. The last three fill them first.
ma_node *ma_fill(ma_graph *graph, ma_node *dem);
ma_node *ma_flow_direction(ma_graph *graph, ma_node *dem);
ma_node *ma_flow_accumulation(ma_graph *graph, ma_node *dem);
ma_node *ma_twi(ma_graph *graph, const tile_grid *grid, ma_node *dem);
