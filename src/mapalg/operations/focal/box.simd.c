// Sums and extremes over squares, by the method of van Herk, Gil and Werman.
//
// A line is cut into blocks as long as the window, so a window is the end of one block and the
// start of the next. Nothing is ever subtracted, and blocks are counted from the raster's corner,
// so a cell gets the same additions in the same order whichever tile it is in.
#include "mapalg/operations/focal/windows.h"

#include <math.h>
#include <string.h>

enum {
    BAND = MA_BOX_BAND
};

// Slides a window over a line of items, each a vector of counts, values and perhaps squares.
typedef struct {
    int length; // of the window
    size_t lanes;
    bool greatest;
    double *ends;  // from each item of the block to its end
    double *start; // of the next block, so far
} slider;

static inline void combine(const slider *slide, double *out, const double *a, const double *b)
{
    size_t lanes = slide->lanes / BAND * BAND;
    if (slide->greatest) {
#pragma omp simd
        for (size_t i = 0; i < lanes; i++)
            out[i] = a[i] > b[i] ? a[i] : b[i];
        return;
    }
#pragma omp simd
    for (size_t i = 0; i < lanes; i++)
        out[i] = a[i] + b[i];
}

// Gives item `index` of the line, in `room` or wherever it lies.
typedef const double *item_source(const void *line, int index, double *room);

// The window that starts at item `index`, which is `place` in its block. Items go in order from 0.
static inline __attribute__((always_inline)) void
advance(const slider *slide, item_source *item, const void *line, int index, int place, double *out)
{
    int length = slide->length;
    double *own = slide->ends + (size_t)place * slide->lanes;
    if (index == 0 || place == 0) {
        for (size_t i = 0; i < slide->lanes; i++)
            slide->start[i] = slide->greatest ? -INFINITY : 0;
        const double *after = slide->start;
        for (int i = length - place; i-- > 0;) {
            double *end = own + (size_t)i * slide->lanes;
            combine(slide, end, item(line, index + i, out), after);
            after = end;
        }
        for (int i = length - place; i < length; i++)
            combine(slide, slide->start, slide->start, item(line, index + i, out));
    } else {
        combine(slide, slide->start, slide->start, item(line, index + length - 1, out));
    }
    combine(slide, out, own, slide->start);
}

typedef struct {
    ma_focal_statistic statistic;
    int radius, width, channels;
    size_t padded; // the width with both margins, in whole vectors
    const ma_tile *tile;
    double *columns; // of a band: by column, then channel, then row
} box;

static const double *row_of_cells(const void *line, int index, double *room)
{
    const box *job = line;
    const float *cells = tile_row(job->tile->inputs, index - job->radius) - job->radius;
    bool extreme = job->statistic == MA_FOCAL_MIN || job->statistic == MA_FOCAL_MAX;
    float none = extreme ? -INFINITY : 0, sign = job->statistic == MA_FOCAL_MIN ? -1 : 1;
    double *values = room + job->padded;
    for (int i = 0; i < job->width + 2 * job->radius; i++) {
        room[i] = isnan(cells[i]) ? 0.f : 1.f;
        values[i] = isnan(cells[i]) ? none : sign * cells[i];
    }
    for (size_t i = 0; job->channels > 2 && i < job->padded; i++)
        values[job->padded + i] = values[i] * values[i];
    return room;
}

static const double *column_of_band(const void *line, int index, double *room)
{
    (void)room;
    const box *job = line;
    return job->columns + (size_t)index * (size_t)job->channels * BAND;
}

static inline __attribute__((always_inline)) void slide_east(const box *job, slider slide, int top,
                                                             int rows)
{
    int place = job->tile->window.column % slide.length;
    for (int column = 0; column < job->width; column++) {
        double sums[3 * BAND] = {0};
        float figures[BAND];
        advance(&slide, column_of_band, job, column, place, sums);
        place = place + 1 == slide.length ? 0 : place + 1;
#pragma omp simd
        for (int i = 0; i < BAND; i++)
            figures[i] =
                ma_window_figure(job->statistic, sums[i], sums[BAND + i], sums[2 * BAND + i]);
        for (int i = 0; i < rows; i++)
            tile_row(job->tile->outputs, top + i)[column] = figures[i];
    }
}

void TILE_TIERED(ma_box)(ma_focal_statistic statistic, int radius, const ma_tile *tile,
                         double *scratch)
{
    int length = 2 * radius + 1, channels = statistic == MA_FOCAL_SD ? 3 : 2;
    bool greatest = statistic == MA_FOCAL_MIN || statistic == MA_FOCAL_MAX;
    size_t padded = tile_round_up((size_t)tile->window.width + 2 * (size_t)radius, BAND);
    size_t lanes = padded * (size_t)channels;
    box job = {statistic, radius, tile->window.width, channels, padded, tile, scratch};
    double *band = job.columns + BAND * lanes, *start = band + BAND * lanes;
    slider south = {length, lanes, greatest, start + lanes, start};
    double *rest = south.ends + (size_t)length * lanes, *ends = rest + 3 * BAND;
    memset(band, 0, BAND * lanes * sizeof *band);

    for (int top = 0; top < tile->window.height; top += BAND) {
        int rows = TILE_MIN(BAND, tile->window.height - top);
        for (int row = top; row < top + rows; row++)
            advance(&south, row_of_cells, &job, row, (tile->window.row + row) % length,
                    band + (size_t)(row - top) * lanes);
        for (size_t channel = 0; channel < (size_t)channels; channel++)
            for (size_t i = 0; i < padded; i++)
                for (size_t row = 0; row < BAND; row++)
                    job.columns[(i * (size_t)channels + channel) * BAND + row] =
                        band[row * lanes + channel * padded + i];
        // With the lanes known, each step is a few vector instructions.
        if (channels == 2)
            slide_east(&job, (slider){length, (size_t)2 * BAND, greatest, ends, rest}, top, rows);
        else
            slide_east(&job, (slider){length, (size_t)3 * BAND, false, ends, rest}, top, rows);
    }
}
