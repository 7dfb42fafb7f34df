// Weighs the rows of a grid.
#include "mapalg/global/base/ground.h"

#include <math.h>

tile_status ma_ground_measure(ma_ground *ground, const tile_grid *grid, tile_arena *arena,
                              tile_error *error)
{
    *ground = (ma_ground){.tops = TILE_NEW(arena, int32_t, (size_t)grid->height + 1),
                          .sides = TILE_NEW(arena, int32_t, grid->height),
                          .areas = TILE_NEW(arena, int32_t, grid->height)};
    if (arena->failed)
        return tile_no_memory(error);
    ground->width = hypot(grid->transform[1], grid->transform[4]);
    ground->height = hypot(grid->transform[2], grid->transform[5]);
    for (int row = 0; row < grid->height; row++)
        ground->tops[row] = ground->sides[row] = ground->areas[row] = MA_FULL_WEIGHT;
    ground->tops[grid->height] = MA_FULL_WEIGHT;
    return TILE_OK;
}
