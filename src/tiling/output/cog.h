// Cloud-optimised GeoTIFF.
#pragma once

#include "tiling/output/writer.h"

// Whether the COG driver takes these creation options.
tile_status tile_cog_check(char **options, const char *path, tile_error *error);

// Copies the GeoTIFF that was written as `output`, and adds overviews.
tile_status tile_cog_copy(const tile_output *output, const char *from, const char *to,
                          char **options, int threads, tile_observer *observer, tile_error *error);
