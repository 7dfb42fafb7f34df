// Every cell has a lot, a hash of its number, and the cells with the lowest lots are drawn.
#include "ipsm/data/subset.h"
#include "tiling/base/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    size_t most;
    uint64_t seed;
} draw_request;

typedef struct {
    uint64_t lot;
    int64_t cell;
    float *values;
} drawn_cell;

typedef struct {
    drawn_cell *heap; // the highest lot first; places not yet taken have the highest of all
    _Atomic uint64_t highest;
    ipsm_subset subset;
} draw;

static size_t memory(const ma_call *call, tile_shape tile)
{
    (void)tile;
    return ((const draw_request *)call->parameters)->most *
           (sizeof(drawn_cell) + (size_t)call->node->count * sizeof(float));
}

static tile_status start(ma_call *call, tile_error *error)
{
    draw *own = call->state;
    size_t most = ((const draw_request *)call->parameters)->most,
           stride = (size_t)call->node->count;
    own->heap = TILE_NEW(&call->arena, drawn_cell, most);
    float *values = TILE_NEW(&call->arena, float, most *stride);
    if (call->arena.failed)
        return tile_no_memory(error);
    for (size_t i = 0; i < most; i++)
        own->heap[i] = (drawn_cell){UINT64_MAX, -1, values + i * stride};
    own->highest = UINT64_MAX;
    return TILE_OK;
}

static void replace_highest(drawn_cell *heap, size_t count, drawn_cell fresh)
{
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].lot > heap[child].lot;
        if (heap[child].lot <= fresh.lot)
            break;
        heap[at] = heap[child];
    }
    heap[at] = fresh;
}

static void admit(ma_call *call, const ma_tile *tile, int row, int column, drawn_cell fresh)
{
    draw *own = call->state;
#pragma omp critical(ipsm_subset)
    if (fresh.lot < own->heap->lot) {
        fresh.values = own->heap->values;
        for (int i = 0; i < call->node->count; i++)
            fresh.values[i] = tile_row(&tile->inputs[i], row)[column];
        replace_highest(own->heap, ((const draw_request *)call->parameters)->most, fresh);
        own->highest = own->heap->lot;
    }
}

static tile_status draw_tile(ma_call *call, ma_tile *tile, tile_error *error)
{
    (void)error;
    const draw *own = call->state;
    const tile_plane *eligible = &tile->inputs[call->node->count - 1];
    if (eligible->uniform && isnan(*eligible->cells))
        return TILE_OK;
    uint64_t salt = tile_nth_random(((const draw_request *)call->parameters)->seed + 1);
    tile_window core = tile->core;
    for (int row = 0; row < core.height; row++) {
        const float *cells = tile_row(eligible, row);
        int64_t first = (int64_t)(core.row + row) * call->engine->stack.grid.width + core.column;
        uint64_t highest = own->highest;
        for (int i = 0; i < core.width; i++) {
            uint64_t lot =
                isnan(cells[i]) ? UINT64_MAX : tile_nth_random((uint64_t)(first + i) + salt);
            if (lot < highest)
                admit(call, tile, row, i, (drawn_cell){lot, first + i, NULL});
        }
    }
    return TILE_OK;
}

static int compare_entries(const void *a, const void *b)
{
    uint64_t first = ((const drawn_cell *)a)->lot, second = ((const drawn_cell *)b)->lot;
    return (first > second) - (first < second);
}

static tile_status finish(ma_call *call, tile_error *error)
{
    draw *own = call->state;
    size_t most = ((const draw_request *)call->parameters)->most,
           stride = (size_t)call->node->count;
    int64_t *cells = TILE_NEW(&call->arena, int64_t, most);
    float *values = TILE_NEW(&call->arena, float, most *stride);
    if (call->arena.failed)
        return tile_no_memory(error);
    qsort(own->heap, most, sizeof *own->heap, compare_entries);
    size_t count = 0;
    for (; count < most && own->heap[count].cell >= 0; count++) {
        cells[count] = own->heap[count].cell;
        memcpy(values + count * stride, own->heap[count].values, stride * sizeof(float));
    }
    own->subset = (ipsm_subset){count, cells, values};
    return TILE_OK;
}

static const ma_operation operation = {
    .name = "draw",
    .class = MA_ZONAL,
    .parameter_size = sizeof(draw_request),
    .state_size = sizeof(draw),
    .start = start,
    .tile = draw_tile,
    .finish = finish,
    .memory = memory,
};

ma_node *ipsm_subset_draw(ma_graph *graph, ma_node *const *rasters, int raster_count, size_t most,
                          uint64_t seed)
{
    return ma_apply(graph, &operation, (ma_signature){0}, &(draw_request){most, seed}, rasters,
                    raster_count);
}

ipsm_subset ipsm_subset_of(const ma_node *node)
{
    return ((const draw *)node->call->state)->subset;
}
