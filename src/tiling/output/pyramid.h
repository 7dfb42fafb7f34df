// A map and its overviews as encoded blocks, on their way into a cloud-optimised GeoTIFF.
#pragma once

#include "tiling/output/geotiff.h"

enum {
    TILE_MAX_LEVELS = 32
};

// Level 0 is the map, and each further one has half the width and height, rounded up.
typedef struct {
    tile_layout layout;
    tile_block_file file;
} tile_level;

typedef struct {
    const tile_layout *plain_layout;
    tile_block_file plain;  // the finished map, open for reading
    tile_block_file halves; // the same file, with the extents of tile_writer_halves
    bool reuses_plain;      // its blocks serve as those of level 0, whose own file stays closed
    tile_level levels[TILE_MAX_LEVELS];
    int count;
} tile_pyramid;

static inline const tile_block_file *tile_pyramid_file(const tile_pyramid *pyramid, int level)
{
    return level == 0 && pyramid->reuses_plain ? &pyramid->plain : &pyramid->levels[level].file;
}

// cog_file.c: the directories, and then the blocks from the smallest level to the largest.
typedef struct tile_cog_file tile_cog_file;
// Writes the directories. Close the file even if that failed.
tile_status tile_cog_file_open(tile_cog_file **file, tile_pyramid *pyramid, const tile_grid *grid,
                               const char *to, tile_error *error);
// Copies one of `parts` equal parts of the blocks.
tile_status tile_cog_file_copy(const tile_cog_file *file, tile_worker *worker, int64_t part,
                               int64_t parts, tile_error *error);
tile_status tile_cog_file_seal(tile_cog_file *file, tile_error *error);
void tile_cog_file_close(tile_cog_file *file);

// overviews.c: fills the levels' files, and decodes each plain block once. Meanwhile it copies all
// blocks of `earlier`, unless that is NULL, since only one worker at a time can write to a file.
tile_status tile_pyramid_fill(tile_pyramid *pyramid, const tile_cog_file *earlier, tile_pool *pool,
                              tile_error *error);
