// Finds extremes lane by lane, since a compiler will not reorder comparisons of floats.
#include "mapalg/operations/zones/range.h"

#include <math.h>

enum {
    LANES = 256
};

ma_range TILE_TIERED(ma_find_range)(const tile_plane *plane, tile_window window)
{
    _Alignas(64) float least[LANES], greatest[LANES];
    for (int i = 0; i < LANES; i++) {
        least[i] = INFINITY;
        greatest[i] = -INFINITY;
    }
    for (int row = 0; row < window.height; row++)
        for (int done = 0; done < window.width; done += LANES) {
            const float *cells = tile_row(plane, row) + done;
            int length = window.width - done < LANES ? window.width - done : LANES;
            for (int i = 0; i < length; i++) {
                least[i] = cells[i] < least[i] ? cells[i] : least[i];
                greatest[i] = cells[i] > greatest[i] ? cells[i] : greatest[i];
            }
        }
    ma_range range = {INFINITY, -INFINITY};
    for (int i = 0; i < LANES; i++) {
        range.least = least[i] < range.least ? least[i] : range.least;
        range.greatest = greatest[i] > range.greatest ? greatest[i] : range.greatest;
    }
    return range;
}
