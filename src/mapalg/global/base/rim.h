// The rim of a tile is its outermost cells. Tiles meet only there, so operations keep a table of
// all rims in memory while the cells themselves may be on disk.
#pragma once

#include "mapalg/global/base/sweep.h"

// The size of a table for all tiles. Fails if that is too many to number in 32 bits.
tile_status ma_rim_size(const ma_sweep *sweep, size_t *size);
// The place in it of a cell on some tile's rim.
uint32_t ma_rim_index(tile_lattice tiles, int row, int column);

typedef struct {
    int row, column; // from the tile's corner
    uint32_t index;
} ma_rim_cell;

typedef struct {
    ma_rim_cell *cells;
    int count;
} ma_rim;

// Its position among cells read with a halo.
static inline int ma_rim_position(const ma_visit *visit, ma_rim_cell cell, int halo)
{
    return (cell.row + halo) * (visit->window.width + 2 * halo) + cell.column + halo;
}

// Lists the visited tile's rim in scratch, row by row.
tile_status ma_rim_list(ma_visit *visit, ma_rim *rim);
// The same for the cells around the tile, which lie on its neighbours' rims.
tile_status ma_rim_list_around(ma_visit *visit, ma_rim *around);

typedef struct {
    uint32_t first, second; // the second is in the same row as the first, or in the next
    int row;                // of the second
    bool beside, below;     // neither for a diagonal
} ma_seam;

// Shows each pair of neighbours that lie in different tiles, once.
typedef void ma_seam_visitor(void *context, ma_seam seam);
void ma_rim_seams(tile_lattice tiles, bool diagonals, ma_seam_visitor *visit, void *context);
