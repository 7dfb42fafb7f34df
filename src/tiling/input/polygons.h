// Polygons of a vector file, as a layer of a stack. Masks and regions both come this way.
#pragma once

#include "tiling/input/stack.h"

#include <ogr_api.h>

// Starts zeroed but for the path.
typedef struct {
    const char *path;
    OGRGeometryH *shapes; // in the grid's CRS
    double *values;       // what each gives its cells, from 1
    size_t count;
    tile_buffer shape_memory, value_memory;
} tile_polygons;

// Takes a feature's geometry, if it has one. `crs` is the grid's, and may be NULL.
tile_status tile_polygons_add(tile_polygons *polygons, OGRFeatureH feature,
                              OGRSpatialReferenceH crs, double value, tile_error *error);
// Appends a layer in which a cell has the value of the last polygon that holds its centre.
tile_status tile_stack_add_polygons(tile_stack *stack, const tile_polygons *polygons,
                                    tile_error *error);
void tile_polygons_free(tile_polygons *polygons);
