// Labels every tile, and joins the parts that meet at the seams.
#include "mapalg/global/patches/labelling.h"

#include "mapalg/global/base/sets.h"

#include <string.h>

extern const char kernel_label[];

tile_status ma_labelling_prepare(ma_labelling *labelling, tile_arena *arena)
{
    ma_sweep *sweep = labelling->sweep;
    size_t rims;
    TILE_TRY(ma_rim_size(sweep, &rims));
    labelling->tiles = TILE_NEW(arena, ma_labelled_tile, tile_lattice_count(sweep->tiles));
    labelling->seen =
        TILE_NEW(arena, uint32_t, tile_lattice_across(sweep->tiles) * sweep->grid->height);
    labelling->rims = TILE_NEW(arena, uint32_t, rims);
    labelling->borders = TILE_NEW(arena, ma_border, rims + 1);
    labelling->roots = TILE_NEW(arena, uint32_t, rims + 1);
    if (arena->failed)
        return tile_no_memory(sweep->error);
    const char *names[] = {"label_start", "label_merge", "label_flatten"};
    ma_kernel *kernels[] = {&labelling->start, &labelling->merge, &labelling->flatten};
    for (size_t i = 0; sweep->device && i < TILE_COUNT(names); i++)
        TILE_TRY(
            ma_device_kernel(sweep->device, kernel_label, "", names[i], kernels[i], sweep->error));
    return ma_sweep_store(sweep, sweep->tiles, &labelling->labels);
}

static void record_rows(ma_labelling *labelling, const ma_visit *visit, const uint32_t *firsts)
{
    tile_window window = visit->window;
    int64_t across = tile_lattice_across(labelling->sweep->tiles);
    uint32_t count = labelling->tiles[visit->index].parts, seen = 0;
    for (int row = 0; row < window.height; row++) {
        while (seen < count && firsts[seen + 1] < (uint32_t)((row + 1) * window.width))
            seen++;
        labelling->seen[(window.row + row) * across + visit->index % across] = seen;
    }
}

static tile_status record_borders(ma_labelling *labelling, ma_visit *visit, const float *cells,
                                  const uint32_t *labels, const uint32_t *firsts)
{
    ma_labelled_tile *tile = &labelling->tiles[visit->index];
    ma_rim rim;
    TILE_TRY(ma_rim_list(visit, &rim));
    uint32_t *border_of = MA_TAKE(visit, uint32_t, tile->parts + 1), count = 0;
    uint32_t *sizes = labelling->sizes ? ma_part_sizes(visit, labels, tile->parts) : NULL;
    if (!border_of || (labelling->sizes && !sizes))
        return tile_no_memory(visit->error);
    memset(border_of, 0, (tile->parts + 1) * sizeof *border_of);
    int width = visit->window.width;
    for (const ma_rim_cell *cell = rim.cells; cell < rim.cells + rim.count; cell++) {
        uint32_t label = labels[cell->row * width + cell->column];
        count += label && !border_of[label];
        border_of[label] = label != 0;
    }
    tile->first_border = tile->end_border = atomic_fetch_add(&labelling->border_end, count);
    for (uint32_t label = 1; label <= tile->parts; label++) {
        if (!border_of[label])
            continue;
        uint32_t border = border_of[label] = tile->end_border++;
        labelling->roots[border] = border;
        labelling->borders[border] =
            (ma_border){ma_cell_number(visit, firsts[label]), sizes ? sizes[label] : 0, label,
                        cells[firsts[label]]};
    }
    for (const ma_rim_cell *cell = rim.cells; cell < rim.cells + rim.count; cell++)
        labelling->rims[cell->index] = border_of[labels[cell->row * width + cell->column]];
    return TILE_OK;
}

static tile_status label_tile(void *context, ma_visit *visit)
{
    ma_labelling *labelling = context;
    float *cells;
    TILE_TRY(ma_visit_read(visit, labelling->values, 0, &cells));
    size_t size = tile_cells(visit->window);
    uint32_t *labels = MA_TAKE(visit, uint32_t, size),
             *count = &labelling->tiles[visit->index].parts;
    if (!labels)
        return tile_no_memory(visit->error);
    TILE_TRY(ma_label_tile(labelling, visit, cells, labels, count));
    const uint32_t *firsts = ma_first_cells(visit, labels, *count);
    if (!firsts)
        return tile_no_memory(visit->error);
    record_rows(labelling, visit, firsts);
    TILE_TRY(record_borders(labelling, visit, cells, labels, firsts));
#pragma omp simd
    for (size_t i = 0; i < size; i++)
        cells[i] = (float)(int32_t)labels[i];
    return ma_visit_write(visit, labelling->labels, 0, cells);
}

static void join(void *context, ma_seam seam)
{
    ma_labelling *labelling = context;
    const ma_border *borders = labelling->borders;
    uint32_t a = labelling->rims[seam.first], b = labelling->rims[seam.second];
    if (!a || !b || borders[a].value != borders[b].value)
        return;
    a = ma_set_root(labelling->roots, a);
    b = ma_set_root(labelling->roots, b);
    if (borders[a].first < borders[b].first)
        labelling->roots[b] = a;
    else
        labelling->roots[a] = b;
}

tile_status ma_labelling_run(ma_labelling *labelling, tile_store *values)
{
    ma_sweep *sweep = labelling->sweep;
    labelling->values = values;
    labelling->border_end = 1;
    TILE_TRY(ma_sweep_pass(sweep, "labelling", sweep->tiles, label_tile, labelling));
    ma_rim_seams(sweep->tiles, labelling->diagonals, join, labelling);
    for (uint32_t i = 1, end = labelling->border_end; i < end; i++) {
        uint32_t root = labelling->roots[i] = ma_set_root(labelling->roots, i);
        if (root != i)
            labelling->borders[root].cells += labelling->borders[i].cells;
    }
    return TILE_OK;
}

tile_status ma_labelling_read(const ma_labelling *labelling, ma_visit *visit, uint32_t **labels)
{
    float *cells;
    TILE_TRY(ma_visit_read(visit, labelling->labels, 0, &cells));
    size_t size = tile_cells(visit->window);
    uint32_t *whole = *labels = MA_TAKE(visit, uint32_t, size);
    if (!whole)
        return tile_no_memory(visit->error);
#pragma omp simd
    for (size_t i = 0; i < size; i++)
        whole[i] = (uint32_t)(int32_t)cells[i];
    return TILE_OK;
}
