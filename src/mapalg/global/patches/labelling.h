// Finds patches. Each tile is labelled alone, which cuts patches into parts; the parts that reach
// a rim are then joined across the seams.
#pragma once

#include "mapalg/global/base/rim.h"

// A part that reaches its tile's rim.
typedef struct {
    int64_t first; // its first cell, as row * width + column
    int64_t cells; // if asked for; at a root, those of the whole patch
    uint32_t label;
    float value;
} ma_border;

typedef struct {
    uint32_t parts;                    // labelled from 1 in order of first cell
    uint32_t first_border, end_border; // in order of label
} ma_labelled_tile;

typedef struct {
    ma_sweep *sweep;
    bool diagonals, sizes;
    ma_kernel start, merge, flatten;

    tile_store *values, *labels; // the labels are those of parts, with 0 for null
    ma_labelled_tile *tiles;
    uint32_t *seen; // by row and column of tiles: the tile's last label so far
    uint32_t *rims; // by rim cell: its border, or 0 for null
    ma_border *borders;
    uint32_t *roots; // by border: the one that holds the patch's first cell
    _Atomic uint32_t border_end;
} ma_labelling;

// Set `sweep`, `diagonals` and `sizes` first. The tables come from the arena.
tile_status ma_labelling_prepare(ma_labelling *labelling, tile_arena *arena);
// May be run again on other values.
tile_status ma_labelling_run(ma_labelling *labelling, tile_store *values);
// A tile's labels after that, in scratch.
tile_status ma_labelling_read(const ma_labelling *labelling, ma_visit *visit, uint32_t **labels);

// Labels one tile, on the visit's device if it has one.
tile_status ma_label_tile(const ma_labelling *labelling, ma_visit *visit, const float *cells,
                          uint32_t *labels, uint32_t *count);
// By label: the position in the tile of the part's first cell. NULL if there is no memory.
uint32_t *ma_first_cells(ma_visit *visit, const uint32_t *labels, uint32_t count);
// By label: its number of cells. NULL if there is no memory.
uint32_t *ma_part_sizes(ma_visit *visit, const uint32_t *labels, uint32_t count);

// A position in the window as row * width + column of the raster.
static inline int64_t ma_cell_number(const ma_visit *visit, uint32_t position)
{
    tile_window window = visit->window;
    int row = window.row + (int)position / window.width;
    return (int64_t)row * visit->sweep->grid->width + window.column + (int)position % window.width;
}
