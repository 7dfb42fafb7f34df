// Zonal figures as values: scalars for the whole raster, and rasters by zone.
#include "mapalg/operations/zonal.h"
#include "mapalg/engine.h"
#include "mapalg/operations/zones/range.h"
#include "mapalg/operations/zones/zones.h"

#include <math.h>

typedef struct {
    ma_range *ranges; // by worker
} extremes;

static tile_status start_range(ma_call *call, tile_error *error)
{
    extremes *state = call->state;
    if (!(state->ranges = TILE_NEW(&call->arena, ma_range, call->engine->pool.size)))
        return tile_no_memory(error);
    for (int i = 0; i < call->engine->pool.size; i++)
        state->ranges[i] = (ma_range){INFINITY, -INFINITY};
    return TILE_OK;
}

static ma_range join(ma_range a, ma_range b)
{
    return (ma_range){fminf(a.least, b.least), fmaxf(a.greatest, b.greatest)};
}

static void widen(ma_call *call, tile_worker *worker, const void *digest)
{
    ma_range *own = &((extremes *)call->state)->ranges[worker->index];
    *own = join(*own, *(const ma_range *)digest);
}

static tile_status find_range(ma_call *call, ma_tile *tile, tile_error *error)
{
    (void)error;
    tile_window cells = tile->inputs->uniform ? (tile_window){0, 0, 1, 1} : tile->core;
    ma_range range = TILE_DISPATCH(ma_find_range)(tile->inputs, cells);
    widen(call, tile->worker, &range);
    if (tile->digest)
        *(ma_range *)tile->digest = range;
    return TILE_OK;
}

static void join_ranks(void *into, const void *other, size_t size)
{
    (void)size;
    *(ma_range *)into = join(*(ma_range *)into, *(const ma_range *)other);
}

static tile_status finish_range(ma_call *call, tile_error *error)
{
    (void)error;
    const ma_range *ranges = ((extremes *)call->state)->ranges;
    ma_range all = ranges[0];
    for (int i = 1; i < call->engine->pool.size; i++)
        all = join(all, ranges[i]);
    const tile_team *team = ma_engine_team(call->engine);
    if (team)
        team->reduce(&all, sizeof all, join_ranks);
    // Adding zero settles the sign of a zero, which would depend on the order.
    call->results[0] = all.least <= all.greatest ? all.least + 0.0 : NAN;
    call->results[1] = all.least <= all.greatest ? all.greatest + 0.0 : NAN;
    return TILE_OK;
}

static const ma_operation range_operation = {
    .name = "range",
    .class = MA_ZONAL,
    .state_size = sizeof(extremes),
    .start = start_range,
    .tile = find_range,
    .finish = finish_range,
    .pure = true,
    .digest_size = sizeof(ma_range),
    .recall = widen,
};

static float figure_of(const ma_zone *zones, size_t count, float zone, ma_statistic statistic)
{
    if (isnan(zone))
        return NAN;
    for (; count > 1; count -= count / 2)
        zones += zones[count / 2].zone <= zone ? count / 2 : 0;
    return count == 1 && zones->zone == zone ? (float)zones->figures[statistic] : NAN;
}

static tile_status look_up(ma_call *call, ma_tile *tile, tile_error *error)
{
    (void)error;
    size_t count;
    const ma_zone *zones = ma_zone_entries(call->node->arguments[1], &count);
    float zone = NAN, figure = NAN;
    for (int row = 0; row < tile->window.height; row++) {
        const float *cells = tile_row(tile->inputs, row);
        float *out = tile_row(tile->outputs, row);
        for (int i = 0; i < tile->window.width; i++) {
            if (cells[i] != zone)
                figure =
                    figure_of(zones, count, zone = cells[i], *(ma_statistic *)call->parameters);
            out[i] = figure;
        }
    }
    tile->outputs->uniform = tile->inputs->uniform;
    return TILE_OK;
}

static const ma_operation look_up_operation = {
    .name = "zone_figure",
    .class = MA_PER_CELL,
    .parameter_size = sizeof(ma_statistic),
    .tile = look_up,
};

ma_node *ma_zonal(ma_graph *graph, ma_statistic statistic, ma_node *raster, ma_node *zones)
{
    raster = ma_solid(graph, raster);
    if (zones) {
        zones = ma_solid(graph, zones);
        ma_node *arguments[] = {zones, ma_zone_table(graph, NULL, raster, zones)};
        ma_signature one = {.rasters = 1};
        return ma_result(graph, ma_apply(graph, &look_up_operation, one, &statistic, arguments, 2),
                         0);
    }
    if (statistic != MA_MIN && statistic != MA_MAX)
        return ma_result(graph, ma_summary(graph, raster, NULL), (int)statistic);
    ma_node *call =
        ma_apply(graph, &range_operation, (ma_signature){.scalars = 2}, NULL, &raster, 1);
    return ma_result(graph, call, statistic == MA_MAX);
}
