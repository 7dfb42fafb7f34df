// Finds runs of equal classes, sorts them by group, and copies them in and out.
#include "ipsm/similarity/packing.h"

#include "ipsm/similarity/vector.h"

#include <math.h>
#include <string.h>

enum {
    RUN = MA_SLACK,
    CACHED_CELLS = 4 << 20 // outputs with more would leave the cache before they are read
};

// Zero for a group that the rows at hand do not have.
typedef struct {
    size_t cells, runs;
} group_size;

// Marks the cells at which validity or a class changes. `probe` is NaN where any input is.
static void find_breaks(const ipsm_model *model, const ma_tile *tile, int row,
                        float *restrict probe, uint8_t *restrict breaks)
{
    size_t width = (size_t)tile->window.width, padded = tile_round_up(width, RUN);
    int inputs = model->survey->count + (model->survey->mask != NULL);
    memset(probe, 0, padded * sizeof *probe);
    for (int k = 0; k < inputs; k++) {
        const float *restrict cells = tile_row(&tile->inputs[k], row);
        for (size_t i = 0; i < padded; i++)
            probe[i] += cells[i] * 0;
    }
    for (size_t i = 1; i < width; i++)
        breaks[i] = (isnan(probe[i]) != 0) != (isnan(probe[i - 1]) != 0);
    for (int k = 0; k < model->categorical_count; k++) {
        const float *restrict cells = tile_row(&tile->inputs[model->categorical[k]], row);
        for (size_t i = 1; i < width; i++)
            breaks[i] |= (cells[i] != cells[i - 1]) & (probe[i] == 0);
    }
    breaks[width] = 1;
}

static bool add_row(ipsm_packing *packing, const ipsm_model *model, const ma_tile *tile, int row)
{
    size_t width = (size_t)tile->window.width,
           floats = width + RUN + (size_t)model->categorical_count;
    float *probe = tile_buffer_reserve(&packing->row_memory, floats * sizeof(float) + width + 1);
    packing->runs =
        tile_buffer_reserve(&packing->run_memory, (packing->run_count + width) * sizeof(ipsm_run));
    if (!probe || !packing->runs)
        return false;
    float *classes = probe + width + RUN;
    uint8_t *breaks = (uint8_t *)(probe + floats);
    find_breaks(model, tile, row, probe, breaks);

    group_size *sizes = packing->group_memory.data;
    for (size_t from = 0, to; from < width; from = to) {
        to = (size_t)((uint8_t *)memchr(breaks + from + 1, 1, width - from) - breaks);
        for (int k = 0; k < model->categorical_count; k++)
            classes[k] = tile_row(&tile->inputs[model->categorical[k]], row)[from];
        int group = isnan(probe[from]) ? IPSM_NULL_RUN : ipsm_model_group(model, classes);
        if (group >= 0) {
            if (sizes[group].cells == 0)
                packing->spans[packing->span_count++].group = (size_t)group;
            sizes[group].cells += to - from;
            sizes[group].runs += (to - from + RUN - 1) / RUN;
            packing->cells += to - from;
        }
        for (size_t at = from; at < to; at += RUN)
            packing->runs[packing->run_count++] =
                (ipsm_run){.at = (int32_t)(row * tile->inputs[0].pitch + (ptrdiff_t)at),
                           .group = group,
                           .length = (int32_t)TILE_MIN(to - at, RUN)};
    }
    return true;
}

// A counting sort, in which a group's size turns into its next free place.
static void sort_runs(ipsm_packing *packing, size_t multiple)
{
    group_size *sizes = packing->group_memory.data, next = {0};
    for (ipsm_span *span = packing->spans; span < packing->spans + packing->span_count; span++) {
        group_size size = sizes[span->group];
        sizes[span->group] = next;
        span->first = next.cells;
        span->count = tile_round_up(size.cells, multiple);
        next = (group_size){next.cells + span->count, next.runs + size.runs};
    }
    packing->cells = next.cells;
    packing->sorted_count = next.runs;
    // The end of a packed row has one run for each kind of cell that no kernel sees. The odd
    // number of cache lines keeps the rows in different cache sets.
    packing->stride = (tile_round_up(next.cells, RUN) + (size_t)2 * RUN) | RUN;
    for (ipsm_run *run = packing->runs; run < packing->runs + packing->run_count; run++) {
        if (run->group < 0) {
            run->packed = (int32_t)packing->stride + run->group * RUN;
            continue;
        }
        run->packed = (int32_t)sizes[run->group].cells;
        sizes[run->group].cells += (size_t)run->length;
        packing->sorted[sizes[run->group].runs++] = *run;
    }
    for (size_t i = 0; i < packing->span_count; i++)
        sizes[packing->spans[i].group] = (group_size){0};
}

static bool plan(ipsm_packing *packing, const ipsm_model *model, const ma_tile *tile, int *row,
                 size_t enough, size_t multiple)
{
    packing->spans =
        tile_buffer_reserve(&packing->span_memory, model->group_count * sizeof(ipsm_span));
    if (!packing->spans ||
        !tile_buffer_reserve(&packing->group_memory, model->group_count * sizeof(group_size)))
        return false;
    packing->run_count = packing->span_count = packing->cells = 0;
    for (; *row < tile->window.height && packing->cells < enough; ++*row)
        if (!add_row(packing, model, tile, *row))
            return false;
    packing->sorted =
        tile_buffer_reserve(&packing->sorted_memory, packing->run_count * sizeof(ipsm_run));
    if (packing->sorted)
        sort_runs(packing, multiple);
    return packing->sorted;
}

static void gather(const ipsm_packing *packing, const ipsm_model *model, const ma_tile *tile,
                   float *rows)
{
    const ipsm_run *first = packing->sorted, *end = first + packing->sorted_count;
    for (int k = 0; k < model->continuous_count; k++, rows += packing->stride) {
        const float *cells = tile->inputs[model->continuous[k]].cells;
        for (const ipsm_run *run = first; run < end; run++)
            memcpy(rows + run->packed, cells + run->at, RUN * sizeof(float));
    }
}

// Past the cache, as far as whole lines of it are written.
static void stream_row(float *to, const float *from, size_t count)
{
    size_t i = TILE_MIN(-(uintptr_t)to / sizeof *to % RUN, count);
    memcpy(to, from, i * sizeof *to);
    for (size_t end = count - (count - i) % RUN; i < end; i += LANES)
        stream(to + i, load(from + i));
    memcpy(to + i, from + i, (count - i) * sizeof *to);
}

// Row by row, through a copy that stays in the cache.
static void stream_runs(const ipsm_packing *packing, const ma_tile *tile, const float *packed,
                        float *cells)
{
    float *row = packing->row_memory.data;
    for (const ipsm_run *run = packing->runs, *end = run + packing->run_count; run < end;) {
        int32_t first = run->at;
        for (; run < end && run->at - first < tile->window.width; run++)
            memcpy(row + (run->at - first), packed + run->packed, RUN * sizeof(float));
        stream_row(cells + first, row, (size_t)tile->window.width);
    }
}

static void scatter(const ipsm_packing *packing, const ipsm_model *model, const ma_tile *tile,
                    float *rows)
{
    const ipsm_run *first = packing->runs, *end = first + packing->run_count;
    int outputs = ipsm_model_outputs(model);
    bool streams = tile_cells(tile->window) * (size_t)outputs > CACHED_CELLS;
    for (int k = 0; k < outputs; k++, rows += packing->stride) {
        float *spare = rows + packing->stride, *cells = tile->outputs[k].cells;
        for (int i = 0; i < RUN; i++) {
            spare[IPSM_NULL_RUN * RUN + i] = NAN;
            spare[IPSM_UNMATCHED_RUN * RUN + i] = k < model->target_count ? NAN : 1;
        }
        if (streams)
            stream_runs(packing, tile, rows, cells);
        else
            for (const ipsm_run *run = first; run < end; run++)
                memcpy(cells + run->at, rows + run->packed, RUN * sizeof(float));
    }
    end_streams();
}

const ipsm_packer TILE_TIERED(ipsm_packer_loops) = {plan, gather, scatter};
