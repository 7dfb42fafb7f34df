// Cloud-optimised GeoTIFF.
#pragma once

#include "tiling/output/writer.h"

typedef struct {
    tile_writer *plain; // it has finished a part, with the default options
    const char *to;
} tile_cog;

// Copies the parts, and adds overviews. `options` are those of GDAL's COG driver.
tile_status tile_cogs_write(const tile_cog *cogs, size_t count, char **options, tile_pool *pool,
                            tile_error *error);
