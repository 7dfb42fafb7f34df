// Weighs the rows of a grid.
#include "mapalg/global/base/cell_sizes.h"

#include "mapalg/operations/position/geodesy.h"

#include <math.h>

// Returns the largest size, which gets the full weight.
static double weigh(double (*size_of)(const ma_geodesy *, int), const ma_geodesy *earth, int count,
                    int32_t *weights)
{
    double largest = 0;
    for (int row = 0; row < count; row++)
        largest = fmax(largest, size_of(earth, row));
    for (int row = 0; row < count && largest > 0; row++)
        weights[row] = (int32_t)lrint(size_of(earth, row) / largest * MA_FULL_WEIGHT);
    return largest;
}

tile_status ma_cell_sizes_measure(ma_cell_sizes *sizes, const tile_grid *grid, tile_arena *arena,
                                  tile_error *error)
{
    *sizes = (ma_cell_sizes){.tops = TILE_NEW(arena, int32_t, (size_t)grid->height + 1),
                             .sides = TILE_NEW(arena, int32_t, grid->height),
                             .areas = TILE_NEW(arena, int32_t, grid->height)};
    if (arena->failed)
        return tile_no_memory(error);
    ma_geodesy earth = ma_geodesy_of(grid);
    if (earth.angular) {
        sizes->area = weigh(ma_true_area, &earth, grid->height, sizes->areas);
        sizes->height = weigh(ma_true_height, &earth, grid->height, sizes->sides);
        earth.top -= earth.height / 2; // from the rows' centres to their edges
        sizes->width = weigh(ma_true_width, &earth, grid->height + 1, sizes->tops);
        return TILE_OK;
    }
    sizes->width = hypot(grid->transform[1], grid->transform[4]);
    sizes->height = hypot(grid->transform[2], grid->transform[5]);
    sizes->area =
        fabs(grid->transform[1] * grid->transform[5] - grid->transform[2] * grid->transform[4]);
    for (int row = 0; row < grid->height; row++)
        sizes->tops[row] = sizes->sides[row] = sizes->areas[row] = MA_FULL_WEIGHT;
    sizes->tops[grid->height] = MA_FULL_WEIGHT;
    return TILE_OK;
}
