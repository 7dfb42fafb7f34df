// Flow accumulation in tiles, and the wetness index. A first pass learns what leaves each tile,
// and where water that enters it leaves again; the second adds what flows in.
#include "mapalg/global/base/cell_sizes.h"
#include "mapalg/global/hydrology/flow.h"
#include "mapalg/operations/focal/terrain.h"
#include "mapalg/operations/position/position.h"

#include <math.h>
#include <string.h>

// Keeps the index finite on level ground.
static const double LEAST_SLOPE = 0.001;

enum {
    NEVER_READY = 16 // more than can flow into a cell
};

typedef struct {
    bool areas; // gives the area for each unit of contour, not the number of cells
    ma_cell_sizes sizes;
    tile_store *result;
    _Atomic int64_t *inflows; // by rim cell: what it gets from other tiles
    uint32_t *onward; // by rim cell: 1 more than the one where its water enters the next tile, or 0
} gathering;

// A tile with a halo of one cell, and one more cell at the end for water that leaves the map.
typedef struct {
    float *codes;
    int64_t *totals;
    int *targets;
    int *order, count; // of the tile's own cells, from upstream down
} network;

// `waiting` counts the cells that flow into each.
static void put_in_order(network *tile, uint8_t *waiting, int size)
{
    int count = 0;
    for (int cell = 0; cell < size; cell++) {
        tile->order[count] = cell;
        count += waiting[cell] == 0;
    }
    for (int i = 0; i < count; i++) {
        int target = tile->order[count] = tile->targets[tile->order[i]];
        waiting[target] = (uint8_t)(waiting[target] - (target != size));
        count += waiting[target] == 0;
    }
    tile->count = count;
}

static tile_status read_network(const gathering *gather, ma_visit *visit, network *tile)
{
    tile_window window = visit->window;
    int pitch = window.width + 2, size = pitch * (window.height + 2);
    TILE_TRY(ma_visit_read(visit, visit->sweep->call->inputs[0], 1, &tile->codes));
    tile->totals = MA_TAKE(visit, int64_t, size + 1);
    tile->targets = MA_TAKE(visit, int, size + 1);
    tile->order = MA_TAKE(visit, int, size);
    uint8_t *waiting = MA_TAKE(visit, uint8_t, size + 1);
    if (!tile->totals || !tile->targets || !tile->order || !waiting)
        return tile_no_memory(visit->error);
    memset(tile->totals, 0, ((size_t)size + 1) * sizeof *tile->totals);
    memset(waiting, NEVER_READY, (size_t)size + 1);
    for (int y = 1; y <= window.height; y++)
        memset(waiting + y * pitch + 1, 0, (size_t)window.width);

    ma_steps steps = ma_steps_for(pitch);
    for (int y = 0; y < window.height; y++) {
        for (int x = 0, cell = (y + 1) * pitch + 1; x < window.width; x++, cell++) {
            bool flows = tile->codes[cell] > 0;
            tile->totals[cell] =
                gather->areas ? ma_run_area(&gather->sizes, window.column + x, window.row + y, 1)
                              : 1;
            tile->targets[cell] =
                flows ? cell + steps.to[__builtin_ctz((unsigned)tile->codes[cell])] : size;
            waiting[tile->targets[cell]] += (uint8_t)flows;
        }
    }
    put_in_order(tile, waiting, size);
    return TILE_OK;
}

static void flow(const network *tile)
{
    for (int i = 0; i < tile->count; i++)
        tile->totals[tile->targets[tile->order[i]]] += tile->totals[tile->order[i]];
}

static tile_status link_tile(void *context, ma_visit *visit)
{
    gathering *gather = context;
    network tile;
    ma_rim rim, around;
    TILE_TRY(read_network(gather, visit, &tile));
    TILE_TRY(ma_rim_list(visit, &rim));
    TILE_TRY(ma_rim_list_around(visit, &around));
    flow(&tile);
    // From here on, a cell's total stands for where its water enters another tile.
    int64_t *onward = tile.totals;
    onward[tile_cells(tile_grow(visit->window, 1))] = 0;
    for (int i = 0; i < around.count; i++) {
        int cell = ma_rim_position(visit, around.cells[i], 1);
        gather->inflows[around.cells[i].index] += tile.totals[cell];
        onward[cell] = around.cells[i].index + 1;
    }
    for (int i = tile.count; i-- > 0;)
        onward[tile.order[i]] = onward[tile.targets[tile.order[i]]];
    for (int i = 0; i < rim.count; i++)
        gather->onward[rim.cells[i].index] =
            (uint32_t)onward[ma_rim_position(visit, rim.cells[i], 1)];
    return TILE_OK;
}

static tile_status flow_between_tiles(gathering *gather, ma_sweep *sweep, size_t rims)
{
    const uint32_t done = UINT32_MAX;
    uint32_t *waiting = TILE_NEW(&sweep->arena, uint32_t, rims);
    if (!waiting)
        return tile_no_memory(sweep->error);
    for (size_t i = 0; i < rims; i++)
        if (gather->onward[i])
            waiting[gather->onward[i] - 1]++;
    for (size_t i = 0; i < rims; i++)
        for (size_t at = i; waiting[at] == 0 && gather->onward[at];) {
            size_t next = gather->onward[at] - 1;
            gather->inflows[next] += gather->inflows[at];
            waiting[next]--;
            waiting[at] = done;
            at = next;
        }
    return TILE_OK;
}

static tile_status total_tile(void *context, ma_visit *visit)
{
    const gathering *gather = context;
    const ma_cell_sizes *sizes = &gather->sizes;
    tile_window window = visit->window;
    network tile;
    ma_rim rim;
    TILE_TRY(read_network(gather, visit, &tile));
    TILE_TRY(ma_rim_list(visit, &rim));
    for (int i = 0; i < rim.count; i++)
        tile.totals[ma_rim_position(visit, rim.cells[i], 1)] += gather->inflows[rim.cells[i].index];
    flow(&tile);
    for (int y = 0, row = window.row; y < window.height; y++, row++) {
        double contour = sqrt(ma_row_width(sizes, row) * ma_row_height(sizes, row));
        double unit = gather->areas ? sizes->area / MA_FULL_WEIGHT / contour : 1;
        int first = (y + 1) * (window.width + 2) + 1;
        for (int cell = first; cell < first + window.width; cell++)
            tile.codes[cell] =
                isnan(tile.codes[cell]) ? NAN : (float)((double)tile.totals[cell] * unit);
        for (int x = 0; gather->areas && sizes->distortion.nodes && x < window.width; x++)
            tile.codes[first + x] /=
                (float)sqrt(ma_cell_share(sizes, MA_GROUND_AREA, window.column + x, row));
    }
    return ma_visit_write(visit, gather->result, 1, tile.codes);
}

static tile_status accumulate(ma_sweep *sweep)
{
    gathering gather = {.areas = *(const bool *)sweep->call->parameters};
    size_t rims;
    TILE_TRY(ma_rim_size(sweep, &rims));
    TILE_TRY(ma_cell_sizes_measure(&gather.sizes, sweep->grid, &sweep->arena, sweep->error));
    TILE_TRY(ma_sweep_store(sweep, sweep->tiles, &gather.result));
    gather.inflows = TILE_NEW(&sweep->arena, _Atomic int64_t, rims);
    gather.onward = TILE_NEW(&sweep->arena, uint32_t, rims);
    if (!gather.inflows || !gather.onward)
        return tile_no_memory(sweep->error);
    TILE_TRY(ma_sweep_pass(sweep, "tracing flow", sweep->tiles, link_tile, &gather));
    TILE_TRY(flow_between_tiles(&gather, sweep, rims));
    TILE_TRY(ma_sweep_pass(sweep, "accumulating", sweep->tiles, total_tile, &gather));
    sweep->call->outputs[0] = gather.result;
    return TILE_OK;
}

static tile_status whole(ma_call *call, ma_device *device, tile_error *error)
{
    (void)device;
    return ma_sweep_run(call, NULL, (ma_sweep_needs){256, 22, 16}, accumulate, error);
}

static const ma_operation operation = {.name = "flow_accumulation",
                                       .class = MA_GLOBAL,
                                       .parameter_size = sizeof(bool),
                                       .whole = whole};

ma_node *ma_flow_accumulation(ma_graph *graph, ma_node *dem)
{
    return ma_barrier(graph, &operation, &(bool){false}, ma_flow_direction(graph, dem));
}

// From both neighbours, or from the one that there is: the index reaches the edge of the map.
static ma_node *gradient(ma_graph *graph, ma_node *level, int rows, int columns, ma_node *spacing)
{
    ma_node *ahead = ma_binary(graph, MA_SUBTRACT, ma_offset(graph, level, rows, columns), level);
    ma_node *behind =
        ma_binary(graph, MA_SUBTRACT, level, ma_offset(graph, level, -rows, -columns));
    ma_node *twice = ma_binary(graph, MA_ADD, ma_binary(graph, MA_COVER, ahead, behind),
                               ma_binary(graph, MA_COVER, behind, ahead));
    return ma_binary(graph, MA_DIVIDE, ma_binary(graph, MA_COVER, twice, ma_constant(graph, 0)),
                     ma_binary(graph, MA_ADD, spacing, spacing));
}

ma_node *ma_twi(ma_graph *graph, const tile_grid *grid, ma_node *dem)
{
    ma_node *filled = ma_fill(graph, dem);
    ma_node *area = ma_barrier(graph, &operation, &(bool){true}, ma_flow_direction(graph, filled));
    ma_node *east = gradient(graph, filled, 0, 1, ma_cell_width(graph, grid));
    ma_node *south = gradient(graph, filled, 1, 0, ma_cell_height(graph, grid));
    east = ma_square_to_north(graph, grid, east, ma_unary(graph, MA_NEGATE, south));
    ma_node *slope = ma_binary(graph, MA_MAXIMUM, ma_binary(graph, MA_HYPOT, east, south),
                               ma_constant(graph, LEAST_SLOPE));
    return ma_unary(graph, MA_LOG, ma_binary(graph, MA_DIVIDE, area, slope));
}
