// Visits each cell of a window of any shape, for a run of centres at a time.
#include "mapalg/operations/focal/windows.h"

enum {
    RUN = 256
};

typedef struct {
    double counts[RUN], sums[RUN], squares[RUN];
} totals;

static void add_tap(totals *restrict all, ma_focal_statistic statistic, const float *restrict cells,
                    double weight, int length)
{
    if (statistic == MA_CONVOLUTION) {
        for (int i = 0; i < length; i++)
            all->sums[i] += weight * cells[i];
    } else if (statistic == MA_FOCAL_MIN || statistic == MA_FOCAL_MAX) {
        for (int i = 0; i < length; i++) {
            double value = statistic == MA_FOCAL_MIN ? -cells[i] : cells[i];
            all->counts[i] += isnan(value) ? 0 : 1;
            all->sums[i] = value > all->sums[i] ? value : all->sums[i];
        }
    } else {
        for (int i = 0; i < length; i++) {
            double value = cells[i];
            all->counts[i] += isnan(value) ? 0 : 1;
            value = isnan(value) ? 0 : value;
            all->sums[i] += value;
            all->squares[i] += value * value;
        }
    }
}

void TILE_TIERED(ma_visit_taps)(ma_focal_statistic statistic, const ma_tap *taps, int count,
                                const ma_tile *tile)
{
    bool extreme = statistic == MA_FOCAL_MIN || statistic == MA_FOCAL_MAX;
    for (int row = 0; row < tile->window.height; row++)
        for (int first = 0; first < tile->window.width; first += RUN) {
            int length = TILE_MIN(RUN, tile->window.width - first);
            _Alignas(64) totals all;
            for (int i = 0; i < RUN; i++) {
                all.counts[i] = statistic == MA_CONVOLUTION;
                all.sums[i] = extreme ? -INFINITY : 0;
                all.squares[i] = 0;
            }
            for (const ma_tap *tap = taps; tap < taps + count; tap++)
                add_tap(&all, statistic,
                        tile_row(tile->inputs, row + tap->row) + first + tap->column, tap->weight,
                        length);
            float *out = tile_row(tile->outputs, row) + first;
            for (int i = 0; i < length; i++)
                out[i] = ma_window_figure(statistic, all.counts[i], all.sums[i], all.squares[i]);
        }
}
