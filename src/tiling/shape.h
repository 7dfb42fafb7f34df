// Chooses the size of tiles.
#pragma once

#include "tiling/grid.h"

typedef struct {
    tile_shape raster;
    tile_shape block; // a common multiple of the inputs' blocks
    int halo;
    size_t wanted_cells; // what suits the back end
    size_t most_cells;   // what fits a worker's memory, halo included
} tile_needs;

// The smallest shape that is whole blocks of both, within the raster.
tile_shape tile_shape_join(tile_shape a, tile_shape b, tile_shape raster);

// Whole blocks where memory allows. Otherwise the cache shares a block between its tiles.
tile_shape tile_shape_choose(const tile_needs *needs);
