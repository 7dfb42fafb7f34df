// Scans strips, with one vector lane for each.
#include "mapalg/global/rectangle/strips.h"

void TILE_TIERED(ma_scan_strips)(const int64_t *restrict prefixes, int length, int breadth,
                                 int from, int64_t *restrict running, int64_t *restrict best)
{
    for (int to = from + 1; to <= breadth; to++)
        running[to] = best[to] = 0;
    for (int row = 0; row < length; row++, prefixes += breadth + 1)
        for (int to = from + 1; to <= breadth; to++) {
            int64_t sum = running[to] + prefixes[to] - prefixes[from];
            running[to] = sum > 0 ? sum : 0;
            best[to] = sum > best[to] ? sum : best[to];
        }
}
