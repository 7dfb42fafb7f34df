// The way of steepest descent on filled ground. On a flat, water takes the fewest steps to a cell
// that drains; tiles pass those counts over their rims and are redone until none gets lower.
#include "mapalg/global/base/cell_sizes.h"
#include "mapalg/global/hydrology/flow.h"
#include "mapalg/global/hydrology/queue.h"

#include <math.h>
#include <string.h>

enum {
    HALO = 2, // the cells around the tile are searched from, so they need neighbours too
    FLAT = -1
};

static const uint32_t FAR = UINT32_MAX;

typedef struct {
    ma_cell_sizes sizes;
    tile_store *codes;
    _Atomic uint32_t *nearness; // by rim cell: FAR less its steps, so that the table starts at FAR
    atomic_bool *stale;         // by tile
} routing;

typedef struct {
    float *levels, *codes;
    uint32_t *distances; // in steps to a cell that drains
    bool *marked;
    int *flats, flat_count;
    ma_steps steps;
    ma_queue queue;
} drainage;

static void descend_row(const float *levels, ma_steps steps, const float *runs, int width,
                        float *codes)
{
#pragma omp simd
    for (int x = 0; x < width; x++) {
        float steepest = 0, code = FLAT, outlet = FLAT;
#pragma GCC unroll 8
        for (int way = 0; way < MA_WAYS; way++) {
            float beside = levels[x + steps.to[way]], slope = (levels[x] - beside) * runs[way];
            outlet = isnan(beside) ? 0 : outlet;
            code = slope > steepest ? (float)(1 << way) : code;
            steepest = slope > steepest ? slope : steepest;
        }
        codes[x] = isnan(levels[x]) ? NAN : code > 0 ? code : outlet;
    }
}

static void descend(const routing *route, tile_window window, drainage *tile)
{
    const ma_cell_sizes *sizes = &route->sizes;
    for (int y = 0; y < window.height; y++) {
        // As shares of the height, which keeps square cells' slopes exact.
        double height = ma_row_height(sizes, window.row + y);
        double width = ma_row_width(sizes, window.row + y) / height;
        float across = (float)(1 / width), slant = (float)(1 / hypot(width, 1));
        const float runs[MA_WAYS] = {across, slant, 1, slant, across, slant, 1, slant};
        int first = (y + HALO) * (window.width + 2 * HALO) + HALO;
        descend_row(tile->levels + first, tile->steps, runs, window.width, tile->codes + first);
        for (int cell = first; cell < first + window.width; cell++) {
            bool flat = tile->codes[cell] == FLAT;
            tile->distances[cell] = flat ? FAR : 0;
            tile->flats[tile->flat_count] = cell;
            tile->flat_count += flat;
        }
    }
}

static void measure_flats(drainage *tile)
{
    for (int i = 0; i < tile->flat_count; i++)
        for (int way = 0, cell = tile->flats[i]; way < MA_WAYS; way++) {
            int next = cell + tile->steps.to[way];
            if ((tile->distances[next] != FAR) & (tile->levels[next] == tile->levels[cell]) &
                !tile->marked[next]) {
                tile->marked[next] = true;
                ma_queue_put(&tile->queue, next, tile->distances[next]);
            }
        }
    for (int cell; (cell = ma_queue_take(&tile->queue));)
        for (int way = 0; way < MA_WAYS; way++) {
            int next = cell + tile->steps.to[way];
            if ((tile->codes[next] == FLAT) & (tile->levels[next] == tile->levels[cell])) {
                tile->codes[next] = 0;
                tile->distances[next] = tile->distances[cell] + 1;
                ma_queue_put(&tile->queue, next, tile->distances[next]);
            }
        }
}

// Straight steps come before diagonal ones. A flat that is not reached yet gets 0.
static void drain_flats(drainage *tile)
{
    static const int last_to_first[MA_WAYS] = {7, 5, 3, 1, 6, 4, 2, 0};
    for (int i = 0; i < tile->flat_count; i++) {
        int cell = tile->flats[i], code = 0;
        for (int n = 0; n < MA_WAYS; n++) {
            int next = cell + tile->steps.to[last_to_first[n]];
            bool nearer = (tile->distances[next] < tile->distances[cell]) &
                          (tile->levels[next] == tile->levels[cell]);
            code = nearer ? 1 << last_to_first[n] : code;
        }
        tile->codes[cell] = (float)code;
    }
}

// Marks the cells of the rim that got nearer, and no cell around the tile.
static void publish(routing *route, const ma_visit *visit, const drainage *tile, ma_rim rim,
                    ma_rim around)
{
    for (int i = 0; i < rim.count; i++) {
        int cell = ma_rim_position(visit, rim.cells[i], HALO);
        uint32_t nearness = FAR - tile->distances[cell];
        tile->marked[cell] =
            atomic_exchange(&route->nearness[rim.cells[i].index], nearness) != nearness;
    }
    for (int i = 0; i < around.count; i++)
        tile->marked[ma_rim_position(visit, around.cells[i], HALO)] = false;
}

static void alert_neighbours(routing *route, const ma_visit *visit, const drainage *tile,
                             ma_rim around)
{
    tile_lattice tiles = visit->sweep->tiles;
    for (const ma_rim_cell *outer = around.cells; outer < around.cells + around.count; outer++) {
        int cell = ma_rim_position(visit, *outer, HALO);
        int down = (visit->window.row + outer->row) / tiles.tile.height;
        int across = (visit->window.column + outer->column) / tiles.tile.width;
        uint32_t distance = FAR - route->nearness[outer->index];
        for (int way = 0; way < MA_WAYS; way++) {
            int next = cell + tile->steps.to[way];
            if (tile->marked[next] && tile->distances[next] < distance &&
                tile->levels[next] == tile->levels[cell])
                route->stale[down * tile_lattice_across(tiles) + across] = true;
        }
    }
}

static tile_status route_tile(void *context, ma_visit *visit)
{
    routing *route = context;
    route->stale[visit->index] = false;
    size_t size = tile_cells(tile_grow(visit->window, HALO));
    drainage tile = {.steps = ma_steps_for(visit->window.width + 2 * HALO)};
    ma_rim rim, around;
    TILE_TRY(ma_visit_read(visit, visit->sweep->call->inputs[0], HALO, &tile.levels));
    TILE_TRY(ma_rim_list(visit, &rim));
    TILE_TRY(ma_rim_list_around(visit, &around));
    tile.codes = MA_TAKE(visit, float, size);
    tile.distances = MA_TAKE(visit, uint32_t, size);
    tile.marked = MA_TAKE(visit, bool, size);
    tile.flats = MA_TAKE(visit, int, size);
    tile.queue.entries = MA_TAKE(visit, ma_queue_entry, size);
    if (!tile.codes || !tile.distances || !tile.marked || !tile.flats || !tile.queue.entries)
        return tile_no_memory(visit->error);
    memset(tile.codes, 0, size * sizeof *tile.codes);
    memset(tile.marked, 0, size * sizeof *tile.marked);
    for (int i = 0; i < around.count; i++)
        tile.distances[ma_rim_position(visit, around.cells[i], HALO)] =
            FAR - route->nearness[around.cells[i].index];
    descend(route, visit->window, &tile);
    measure_flats(&tile);
    drain_flats(&tile);
    publish(route, visit, &tile, rim, around);
    alert_neighbours(route, visit, &tile, around);
    return ma_visit_write(visit, route->codes, HALO, tile.codes);
}

static tile_status find_directions(ma_sweep *sweep)
{
    routing route;
    int64_t tiles = tile_lattice_count(sweep->tiles), count;
    size_t rims;
    TILE_TRY(ma_rim_size(sweep, &rims));
    TILE_TRY(ma_cell_sizes_measure(&route.sizes, sweep->grid, &sweep->arena, sweep->error));
    TILE_TRY(ma_sweep_store(sweep, sweep->tiles, &route.codes));
    route.nearness = TILE_NEW(&sweep->arena, _Atomic uint32_t, rims);
    route.stale = TILE_NEW(&sweep->arena, atomic_bool, tiles);
    int64_t *again = TILE_NEW(&sweep->arena, int64_t, tiles);
    if (!route.nearness || !route.stale || !again)
        return tile_no_memory(sweep->error);
    TILE_TRY(ma_sweep_pass(sweep, "routing", sweep->tiles, route_tile, &route));
    do {
        count = 0;
        for (int64_t i = 0; i < tiles; i++)
            if (route.stale[i])
                again[count++] = i;
        TILE_TRY(ma_sweep_some(sweep, again, count, route_tile, &route));
    } while (count > 0);
    sweep->call->outputs[0] = route.codes;
    return TILE_OK;
}

static tile_status whole(ma_call *call, ma_device *device, tile_error *error)
{
    (void)device;
    return ma_sweep_run(call, NULL, (ma_sweep_needs){256, 26, 4}, find_directions, error);
}

ma_node *ma_flow_direction(ma_graph *graph, ma_node *dem)
{
    static const ma_operation operation = {
        .name = "flow_direction", .class = MA_GLOBAL, .whole = whole};
    return ma_made_by(dem, &operation) ? dem
                                       : ma_barrier(graph, &operation, NULL, ma_fill(graph, dem));
}
