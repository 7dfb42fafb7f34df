// The operation for large windows. A matrix travels as constant arguments, which the graph owns
// and compares.
#include "mapalg/operations/focal/windows.h"

#include "mapalg/engine.h"

#include <stdlib.h>

typedef struct {
    ma_focal_statistic statistic;
    int rows, columns;
} window_request;

typedef struct {
    ma_tap *taps;
    ma_tap_run *runs;
    int tap_count, run_count;
} layout;

static bool is_square(const ma_call *call)
{
    return call->node->count == 1;
}

static void add_tap(layout *window, ma_tap tap)
{
    window->taps[window->tap_count++] = tap;
    ma_tap_run *next = &window->runs[window->run_count];
    if (window->run_count > 0 && next[-1].row == tap.row && next[-1].last == tap.column - 1)
        next[-1].last++;
    else
        window->runs[window->run_count++] = (ma_tap_run){tap.row, tap.column, tap.column};
}

static tile_status start(ma_call *call, tile_error *error)
{
    const window_request *asked = call->parameters;
    layout *window = call->state;
    int weights = call->node->count - 1, south = asked->rows / 2, east = asked->columns / 2;
    window->taps = TILE_NEW(&call->arena, ma_tap, weights);
    window->runs = TILE_NEW(&call->arena, ma_tap_run, weights + asked->rows);
    if (call->arena.failed)
        return tile_no_memory(error);
    for (int row = -south; is_square(call) && row <= south; row++)
        window->runs[window->run_count++] = (ma_tap_run){row, -east, east};
    for (int i = 0; i < weights; i++) {
        double weight = call->node->arguments[i + 1]->value;
        if (weight != 0)
            add_tap(window,
                    (ma_tap){i / asked->columns - south, i % asked->columns - east, weight});
    }
    return TILE_OK;
}

static tile_status run(ma_call *call, ma_tile *tile, tile_error *error)
{
    ma_focal_statistic statistic = ((const window_request *)call->parameters)->statistic;
    const layout *window = call->state;
    if (tile->inputs->uniform && isnan(*tile->inputs->cells) && (window->run_count > 0)) {
        tile_plane_fill(tile->outputs, tile->window, statistic == MA_FOCAL_COUNT ? 0 : NAN);
        return TILE_OK;
    }
    if (statistic == MA_FOCAL_MAJORITY)
        return ma_majority(window->runs, window->run_count, tile, error);
    if (!is_square(call)) {
        TILE_DISPATCH(ma_visit_taps)(statistic, window->taps, window->tap_count, tile);
        return TILE_OK;
    }
    int radius = call->signature.reach;
    double *scratch = tile_buffer_reserve(&tile->worker->scratch[TILE_SCRATCH_OPERATION],
                                          ma_box_scratch(radius, tile->window.width));
    if (!scratch)
        return tile_no_memory(error);
    TILE_DISPATCH(ma_box)(statistic, radius, tile, scratch);
    return TILE_OK;
}

static size_t memory(const ma_call *call, tile_shape tile)
{
    size_t each = is_square(call) ? ma_box_scratch(call->signature.reach, tile.width) : 0;
    return each * (size_t)call->engine->pool.size;
}

static const ma_operation operation = {
    .name = "window",
    .class = MA_FOCAL,
    .parameter_size = sizeof(window_request),
    .state_size = sizeof(layout),
    .start = start,
    .tile = run,
    .memory = memory,
    .pure = true,
};

ma_node *ma_window_call(ma_graph *graph, ma_focal_statistic statistic, ma_node *raster,
                        ma_matrix matrix)
{
    static const char *const names[] = {"sum", "mean",  "min",      "max",
                                        "sd",  "count", "majority", "convolution"};
    int count = matrix.weights ? matrix.rows * matrix.columns + 1 : 1;
    ma_node **arguments = malloc((size_t)count * sizeof *arguments);
    if (!arguments)
        return NULL;
    arguments[0] = ma_solid(graph, raster);
    for (int i = 1; i < count; i++)
        arguments[i] = ma_constant(graph, matrix.weights[i - 1]);
    char label[64];
    snprintf(label, sizeof label, "%s of %d x %d", names[statistic], matrix.columns, matrix.rows);
    ma_signature signature = {
        .rasters = 1, .reach = TILE_MAX(matrix.rows, matrix.columns) / 2, .label = label};
    ma_node *call =
        ma_apply(graph, &operation, signature,
                 &(window_request){statistic, matrix.rows, matrix.columns}, arguments, count);
    free(arguments);
    return ma_result(graph, call, 0);
}
