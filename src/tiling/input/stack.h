// Input rasters: every band is a layer, and a stack brings its layers onto one grid.
#pragma once

#include "tiling/base/pool.h"
#include "tiling/grid.h"

#include <gdal.h>

typedef struct {
    const char *path;      // as the user gave it
    const char *source;    // what GDAL opens: the path, or a file in memory made from it
    tile_grid grid;        // its own
    GDALDatasetH *handles; // one for each worker, opened when first needed
    bool stays_open;       // false once the process has too few file handles left
} tile_file;

typedef struct {
    const char *name;
    tile_file *file;
    int band;
    GDALDataType type;
    tile_shape block;
    bool by_block; // its blocks can be decoded past GDAL's cache
    bool signed_bytes;
    bool masked;   // it has a mask or alpha band
    double nodata; // NaN for none
    double scale, offset;
    _Atomic int64_t decoded_cells;
} tile_layer;

typedef struct {
    tile_pool *pool;
    tile_grid grid; // set by tile_stack_align
    tile_layer **layers;
    int count;
    int file_count;
    tile_buffer list;
    tile_arena arena;
} tile_stack;

// A stack starts as (tile_stack){.pool = pool}.
void tile_stack_close(tile_stack *stack);

// Appends every band of a raster, or of every raster in a folder in order of name.
tile_status tile_stack_add(tile_stack *stack, const char *path, tile_error *error);

// Settles the common grid, or names the layer that does not fit.
tile_status tile_stack_align(tile_stack *stack, tile_error *error);

// Appends one layer to an aligned stack, from a raster or from polygons. The inside is where
// the layer is neither null nor 0.
tile_status tile_stack_add_mask(tile_stack *stack, const char *path, tile_error *error);

// Decodes a window of the grid, with scale and offset applied and NaN for every kind of null.
tile_status tile_layer_read(tile_layer *layer, tile_worker *worker, tile_window window,
                            tile_plane *plane, tile_error *error);

// For the files of this folder: appends the bands of `source` under the name of `path`.
tile_status tile_stack_add_file(tile_stack *stack, const char *path, const char *source,
                                tile_error *error);
