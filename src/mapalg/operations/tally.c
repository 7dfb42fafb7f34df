// Counts the cells of each value of a raster.
#include "mapalg/engine.h"
#include "mapalg/operations/zonal.h"
#include "tiling/base/deal.h"
#include "tiling/cells.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// An open hash table; an entry without cells is free.
typedef struct {
    _Alignas(64) ma_tally_entry *entries;
    size_t capacity, count;
} table;

typedef struct {
    table *tables; // by worker; the first gets the total
} tally;

static ma_tally_entry *find(const table *counts, float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    size_t slot = (size_t)(bits * 0x9E3779B97F4A7C15u >> 40);
    for (;; slot++) {
        ma_tally_entry *entry = &counts->entries[slot & (counts->capacity - 1)];
        if (entry->cells == 0 || entry->value == value)
            return entry;
    }
}

static tile_status add(const ma_call *call, table *counts, float value, int64_t cells,
                       tile_error *error)
{
    if (2 * counts->count >= counts->capacity) {
        table larger = {.capacity = TILE_MAX(64, 2 * counts->capacity), .count = counts->count};
        larger.entries = calloc(larger.capacity, sizeof *larger.entries);
        if (!larger.entries)
            return tile_no_memory(error);
        for (size_t i = 0; i < counts->capacity; i++)
            if (counts->entries[i].cells > 0)
                *find(&larger, counts->entries[i].value) = counts->entries[i];
        free(counts->entries);
        *counts = larger;
    }
    value += 0.0f; // one zero
    ma_tally_entry *entry = find(counts, value);
    counts->count += entry->cells == 0;
    *entry = (ma_tally_entry){value, entry->cells + cells};
    if (counts->count > MA_MAX_TALLY)
        return tile_fail(error, "%s has more than %d classes", call->signature.label, MA_MAX_TALLY);
    return TILE_OK;
}

static tile_status start(ma_call *call, tile_error *error)
{
    tally *state = call->state;
    state->tables = TILE_NEW(&call->arena, table, call->engine->pool.size);
    return state->tables ? TILE_OK : tile_no_memory(error);
}

static tile_status add_tile(ma_call *call, ma_tile *tile, tile_error *error)
{
    table *counts = &((tally *)call->state)->tables[tile->worker->index];
    const tile_cell_loops *loops = TILE_DISPATCH(tile_loops);
    size_t width = (size_t)tile->core.width;
    for (int row = 0; row < tile->core.height; row++) {
        const float *cells = tile_row(&tile->inputs[0], row);
        const float *mask = tile_row(&tile->inputs[call->node->count - 1], row);
        for (size_t at = 0, run; at < width; at += run) {
            run = loops->leading(cells + at, width - at, cells[at]);
            int inside = 0;
            for (size_t i = 0; i < (isnan(cells[at]) ? 0 : run); i++)
                inside += !isnan(mask[at + i]);
            if (inside > 0)
                TILE_TRY(add(call, counts, cells[at], inside, error));
        }
    }
    return TILE_OK;
}

static int compare_entries(const void *a, const void *b)
{
    float first = ((const ma_tally_entry *)a)->value, second = ((const ma_tally_entry *)b)->value;
    return (first > second) - (first < second);
}

// Each process fills its own stretch of one list.
static tile_status add_team(ma_call *call, const tile_team *team, table *counts, tile_error *error)
{
    size_t *lengths = TILE_NEW(&call->arena, size_t, team->size), first = 0, total = 0;
    if (!lengths)
        return tile_no_memory(error);
    lengths[team->rank] = counts->count;
    tile_team_unite(team, lengths, (size_t)team->size * sizeof *lengths);
    for (int rank = 0; rank < team->size; total += lengths[rank++])
        first = rank == team->rank ? total : first;
    ma_tally_entry *all = TILE_NEW(&call->arena, ma_tally_entry, total);
    if (!all)
        return tile_no_memory(error);
    for (size_t i = 0, at = first; i < counts->capacity; i++)
        if (counts->entries[i].cells > 0)
            all[at++] = counts->entries[i];
    tile_team_unite(team, all, total * sizeof *all);
    for (size_t i = 0; i < total; i++)
        if (i < first || i >= first + lengths[team->rank])
            TILE_TRY(add(call, counts, all[i].value, all[i].cells, error));
    return TILE_OK;
}

static tile_status finish(ma_call *call, tile_error *error)
{
    table *tables = ((tally *)call->state)->tables;
    for (int worker = 1; worker < call->engine->pool.size; worker++)
        for (size_t i = 0; i < tables[worker].capacity; i++) {
            ma_tally_entry entry = tables[worker].entries[i];
            if (entry.cells > 0)
                TILE_TRY(add(call, tables, entry.value, entry.cells, error));
        }
    const tile_team *team = tile_pool_team(&call->engine->pool);
    if (team)
        TILE_TRY(add_team(call, team, tables, error));
    for (size_t i = 0, kept = 0; i < tables->capacity; i++)
        if (tables->entries[i].cells > 0)
            tables->entries[kept++] = tables->entries[i];
    if (tables->count > 0)
        qsort(tables->entries, tables->count, sizeof *tables->entries, compare_entries);
    return TILE_OK;
}

static void release(ma_call *call)
{
    table *tables = ((tally *)call->state)->tables;
    for (int worker = 0; tables && worker < call->engine->pool.size; worker++)
        free(tables[worker].entries);
}

static const ma_operation operation = {
    .name = "tally",
    .class = MA_ZONAL,
    .state_size = sizeof(tally),
    .start = start,
    .tile = add_tile,
    .finish = finish,
    .release = release,
};

ma_node *ma_tally(ma_graph *graph, ma_node *raster, ma_node *mask, const char *name)
{
    ma_node *arguments[] = {ma_solid(graph, raster), ma_solid(graph, mask)};
    return ma_apply(graph, &operation, (ma_signature){.label = name}, NULL, arguments,
                    mask ? 2 : 1);
}

const ma_tally_entry *ma_tally_entries(const ma_node *node, size_t *count)
{
    const table *total = ((const tally *)node->call->state)->tables;
    *count = total ? total->count : 0;
    return total ? total->entries : NULL;
}
