// Numbers the cells on the tiles' rims: for each tile its top, bottom, left and right side.
#include "mapalg/global/base/rim.h"

static size_t places(tile_shape tile)
{
    return 2 * (size_t)(tile.width + tile.height);
}

tile_status ma_rim_size(const ma_sweep *sweep, size_t *size)
{
    *size = (size_t)tile_lattice_count(sweep->tiles) * places(sweep->tiles.tile);
    if (*size >= UINT32_MAX)
        return tile_fail(sweep->error,
                         "%s needs larger tiles on this grid; raise --tile or --memory",
                         sweep->call->operation->name);
    return TILE_OK;
}

static uint32_t place(tile_shape tile, int64_t index, int height, int row, int column)
{
    int within = row == 0            ? column
                 : row == height - 1 ? tile.width + column
                                     : 2 * tile.width + (column == 0 ? 0 : tile.height) + row;
    return (uint32_t)((size_t)index * places(tile) + (size_t)within);
}

uint32_t ma_rim_index(tile_lattice tiles, int row, int column)
{
    tile_shape tile = tiles.tile;
    int down = row / tile.height, across = (tiles.raster.width - 1) / tile.width + 1;
    return place(tile, (int64_t)down * across + column / tile.width,
                 TILE_MIN(tile.height, tiles.raster.height - down * tile.height), row % tile.height,
                 column % tile.width);
}

tile_status ma_rim_list(ma_visit *visit, ma_rim *rim)
{
    tile_shape tile = visit->sweep->tiles.tile;
    int width = visit->window.width, height = visit->window.height;
    *rim = (ma_rim){MA_TAKE(visit, ma_rim_cell, places(tile)), 0};
    if (!rim->cells)
        return tile_no_memory(visit->error);
    for (int row = 0; row < height; row++) {
        int step = row == 0 || row == height - 1 ? 1 : TILE_MAX(width - 1, 1);
        for (int column = 0; column < width; column += step)
            rim->cells[rim->count++] =
                (ma_rim_cell){row, column, place(tile, visit->index, height, row, column)};
    }
    return TILE_OK;
}

tile_status ma_rim_list_around(ma_visit *visit, ma_rim *around)
{
    tile_lattice tiles = visit->sweep->tiles;
    tile_window window = visit->window;
    *around = (ma_rim){MA_TAKE(visit, ma_rim_cell, places(tiles.tile) + 4), 0};
    if (!around->cells)
        return tile_no_memory(visit->error);
    for (int y = -1; y <= window.height; y++) {
        int step = y < 0 || y == window.height ? 1 : window.width + 1;
        for (int x = -1; x <= window.width; x += step) {
            int row = window.row + y, column = window.column + x;
            if (row >= 0 && row < tiles.raster.height && column >= 0 && column < tiles.raster.width)
                around->cells[around->count++] =
                    (ma_rim_cell){y, x, ma_rim_index(tiles, row, column)};
        }
    }
    return TILE_OK;
}

void ma_rim_seams(tile_lattice tiles, bool diagonals, ma_seam_visitor *visit, void *context)
{
    int width = tiles.raster.width, height = tiles.raster.height;
    for (int row = tiles.tile.height; row < height; row += tiles.tile.height)
        for (int column = 0; column < width; column++) {
            uint32_t above = ma_rim_index(tiles, row - 1, column);
            int last = TILE_MIN(column + diagonals, width - 1);
            for (int to = TILE_MAX(column - diagonals, 0); to <= last; to++)
                visit(context,
                      (ma_seam){above, ma_rim_index(tiles, row, to), row, .below = to == column});
        }
    for (int column = tiles.tile.width; column < width; column += tiles.tile.width) {
        uint32_t left_above = 0, right_above = 0;
        for (int row = 0; row < height; row++) {
            uint32_t left = ma_rim_index(tiles, row, column - 1);
            uint32_t right = ma_rim_index(tiles, row, column);
            visit(context, (ma_seam){left, right, row, .beside = true});
            if (diagonals && row % tiles.tile.height != 0) {
                visit(context, (ma_seam){left_above, right, row});
                visit(context, (ma_seam){right_above, left, row});
            }
            left_above = left;
            right_above = right;
        }
    }
}
