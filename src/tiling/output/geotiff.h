// The insides of the writer. GDAL makes a GeoTIFF with all of its metadata and no blocks; workers
// then compress blocks and append them side by side, which GDAL's own interface does not allow.
#pragma once

#include "tiling/output/writer.h"

typedef enum {
    TILE_RAW,
    TILE_DEFLATE,
    TILE_GDAL_CODEC
} tile_codec;

typedef struct {
    tile_output output; // with its defaults filled in
    tile_lattice blocks;
    bool tiled;
    size_t cell_size;
    double nodata;
    double lowest, highest; // that the type holds
    char **options;         // the user's over the defaults
    tile_codec codec;
} tile_layout;

// Makes the file without blocks. The caller frees layout->options, even on failure.
tile_status tile_layout_create(tile_layout *layout, const tile_output *output,
                               const tile_grid *grid, const char *file, tile_error *error);

// Turns cells of `window` into the file's type, in rows as long as a block's.
tile_status tile_layout_convert(const tile_layout *layout, tile_window window,
                                const tile_plane *plane, char *raw, tile_error *error);

// Compresses `rows` rows of a block. The result lasts until the worker's next call.
tile_status tile_layout_encode(const tile_layout *layout, tile_worker *worker, const char *raw,
                               int rows, const void **data, size_t *size, tile_error *error);

typedef struct {
    uint64_t offset, size;
} tile_extent;

typedef struct {
    int descriptor;
    const char *name; // for messages
    _Atomic uint64_t end;
    tile_extent *extents; // one for each block; size 0 until it is written
    size_t count;
} tile_block_file;

tile_status tile_block_file_open(tile_block_file *file, const char *path, const char *name,
                                 size_t count, tile_error *error);
tile_status tile_block_file_append(tile_block_file *file, int64_t block, const void *data,
                                   size_t size, tile_error *error);
// Enters the blocks in the file's directory.
tile_status tile_block_file_finish(tile_block_file *file, tile_error *error);
void tile_block_file_close(tile_block_file *file);
