// Cloud-optimised GeoTIFF.
#pragma once

#include "tiling/output/writer.h"

// Copies the part that `plain` has finished, with the default options, and adds overviews.
// `options` are those of GDAL's COG driver.
tile_status tile_cog_write(tile_writer *plain, const char *to, char **options, tile_pool *pool,
                           tile_error *error);
