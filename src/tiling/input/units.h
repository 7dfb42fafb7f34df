// The units that a raster declares for its values.
#pragma once

#include "tiling/input/stack.h"

// Empty if there are none, and NULL if the file cannot be opened.
const char *tile_layer_units(const tile_layer *layer, tile_arena *arena);
// The metres in a unit of height, from the band or a vertical CRS. If neither names a length, a
// warped layer has that of its own CRS, and any other gives NaN.
double tile_layer_metres(const tile_layer *layer);
