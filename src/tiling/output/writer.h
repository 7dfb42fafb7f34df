// Writes a GeoTIFF from tiles of any shape, in any order, on all workers at once.
#pragma once

#include "tiling/grid.h"
#include "tiling/output/block_file.h"
#include "tiling/pool.h"

#include <gdal.h>

typedef struct tile_writer tile_writer;

typedef struct {
    const char *name;
    double code;
} tile_category;

// What the pointers lead to must outlive the writer.
typedef struct {
    const char *path;
    const char *description;
    GDALDataType type; // GDT_Unknown means Float32
    double scale;      // the file holds value / scale; 0 means 1
    // With categories, a cell is an index into them. The file gets their codes, names and colours.
    const tile_category *categories;
    size_t category_count;
    bool labels;     // cells are those of tiling/labels.h; the type should be GDT_UInt32
    bool nominal;    // values only name things, so overviews must not average them
    char **options;  // GeoTIFF creation options, KEY=VALUE
    char **metadata; // KEY=VALUE
    size_t memory;   // for blocks that are partly filled; 0 means no limit
    bool overwrite;
    const char *units;
    char **band_metadata; // KEY=VALUE
    int block_height;     // 0 means the highest that suits `memory`
    // If set, this file is written in place of a draft and blocks get checksums. It keeps what it
    // holds, and the caller publishes or removes it.
    const char *part;
    bool interim;      // the part will only be copied, as into a cloud-optimised file
    bool keeps_halves; // of its blocks, for the overviews of such a file
    bool nameless;     // the file only holds blocks for tile_writer_gather, and no one else sees it
    bool own_nodata;   // `nodata` stands for null, in place of the end of the type's range
    double nodata;
} tile_output;

// The smallest type that holds the codes beside its nodata value.
GDALDataType tile_category_type(const tile_category *categories, size_t count);
GDALColorEntry tile_category_colour(size_t index);
// The default for rows of that size, within `memory`.
int tile_block_height(size_t row_bytes, size_t memory);

tile_status tile_writer_open(tile_writer **writer, const tile_output *output, const tile_grid *grid,
                             tile_error *error);
// Each cell of the grid is put once. A value that does not fit the type is an error.
tile_status tile_writer_put(tile_writer *writer, tile_worker *worker, tile_window window,
                            const tile_plane *plane, tile_error *error);
// Completes the file under its temporary name. Finish every output before publishing any.
tile_status tile_writer_finish(tile_writer *writer, tile_error *error);
tile_status tile_writer_publish(tile_writer *writer, tile_error *error);
// Removes the file unless it was published.
void tile_writer_close(tile_writer *writer);

// The most memory that partly filled blocks take when the raster comes in such tiles.
size_t tile_writer_memory(const tile_writer *writer, tile_shape tile);
const char *tile_writer_path(const tile_writer *writer);

// Replaces the band's metadata, at any time before the file is finished.
void tile_writer_annotate(tile_writer *writer, char **band_metadata);
// From now on `follower` gets every block that `leader` encodes, and is put no cells itself.
// False, and no change, if their blocks would differ.
bool tile_writer_follow(tile_writer *follower, tile_writer *leader);

// For keeping a journal of a part.
tile_lattice tile_writer_blocks(const tile_writer *writer);
tile_block_file *tile_writer_file(tile_writer *writer);
// Whether this writer has written all blocks of the rows. Their extents may then be read.
bool tile_writer_has_rows(const tile_writer *writer, tile_window rows);
