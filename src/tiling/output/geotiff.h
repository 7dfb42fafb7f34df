// The insides of the writer. Workers compress blocks and append them side by side, which GDAL's own
// interface does not allow. GDAL then makes the header, with all of the metadata.
#pragma once

#include "tiling/output/writer.h"

typedef enum {
    TILE_RAW,
    TILE_DEFLATE,
    TILE_QUICK_DEFLATE,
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

// The caller frees layout->options, even on failure.
tile_status tile_layout_choose(tile_layout *layout, const tile_output *output, tile_shape raster,
                               tile_error *error);
// The file without blocks, which the caller frees. GDAL's sidecar, if it needs one, is put beside
// `file`. Sets layout->blocks. Without a grid it is a trial that leaves nothing behind.
tile_status tile_layout_header(tile_layout *layout, const tile_grid *grid, const char *file,
                               void **header, size_t *size, tile_error *error);

// Turns cells of `window` into the file's type, in rows as long as a block's.
tile_status tile_layout_convert(const tile_layout *layout, tile_window window,
                                const tile_plane *plane, char *raw, tile_error *error);

// Compresses `rows` rows of a block. The result lasts until the worker's next call.
tile_status tile_layout_encode(const tile_layout *layout, tile_worker *worker, const char *raw,
                               int rows, const void **data, size_t *size, tile_error *error);

// The reverse, for a whole block with the default options. It lasts until the worker's next call.
tile_status tile_layout_decode(const tile_layout *layout, tile_worker *worker, const void *data,
                               size_t size, const char **raw, tile_error *error);

const tile_layout *tile_writer_layout(const tile_writer *writer);
const tile_grid *tile_writer_grid(const tile_writer *writer);

// For a block that is partly filled: its rows that `part` covers, in the file's type.
char *tile_writer_raw_rows(const tile_writer *writer, int64_t index, tile_window part,
                           uint64_t *size);
// Puts such rows from another writer of the same layout. No worker may be putting cells meanwhile.
tile_status tile_writer_put_raw_rows(tile_writer *writer, tile_worker *worker, int64_t index,
                                     tile_window part, const char *raw, tile_error *error);

// A zlib stream of `size` bytes, a multiple of 4. It takes at most 2 * size + 256 bytes.
size_t tile_deflate_floats(uint8_t *encoded, const uint8_t *bytes, size_t size);

// An error handler that keeps the first failure in the tile_error that is its user data.
void tile_latch_failure(CPLErr level, CPLErrorNum number, const char *message);

// overviews.c: halves a square block. The rows of `half` lie `pitch` bytes apart.
void tile_layout_halve(const tile_layout *layout, const char *block, char *half, size_t pitch);

// By block, where the part holds it halved and not compressed; size 0 if it does not. May be
// NULL.
tile_extent *tile_writer_halves(const tile_writer *writer);
