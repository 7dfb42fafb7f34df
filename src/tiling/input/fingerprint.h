// Tells whether a dataset is the one that was seen before.
#pragma once

#include "tiling/base/error.h"

#include <stdbool.h>

enum {
    TILE_FINGERPRINT_SIZE = 32
};

// Covers every file of a raster or vector dataset but its statistics and overviews, or a plain
// file. With `contents` it reads them, and copies match. Without, it takes only what the file
// system knows: a match means unchanged, and a mismatch proves nothing.
tile_status tile_fingerprint(const char *path, bool contents, char text[TILE_FINGERPRINT_SIZE],
                             tile_error *error);
