// Fills tiles with coordinates, cell sizes and random numbers.
#include "mapalg/operations/position/position.h"

#include "mapalg/engine.h"
#include "mapalg/operations/position/distortion.h"
#include "mapalg/operations/position/geodesy.h"
#include "mapalg/operations/position/random.h"
#include "tiling/cells.h"

#include <math.h>
#include <string.h>

typedef enum {
    COLUMN,
    X,
    ROW,
    Y,
    WIDTH,
    HEIGHT,
    AREA
} measure;

static tile_status start(ma_call *call, tile_error *error)
{
    (void)error;
    if (*(const measure *)call->parameters >= WIDTH)
        *(ma_geodesy *)call->state = ma_geodesy_of(&call->engine->stack.grid);
    return TILE_OK;
}

static double measure_at(const ma_call *call, int place)
{
    const double *t = call->engine->stack.grid.transform;
    switch (*(const measure *)call->parameters) {
    case X:
        return t[0] + (place + 0.5) * t[1];
    case Y:
        return t[3] + (place + 0.5) * t[5];
    case WIDTH:
        return ma_true_width(call->state, place);
    case HEIGHT:
        return ma_true_height(call->state, place);
    case AREA:
        return ma_true_area(call->state, place);
    default:
        return place;
    }
}

static tile_status fill(ma_call *call, ma_tile *tile, tile_error *error)
{
    (void)error;
    const tile_plane *out = tile->outputs;
    size_t width = (size_t)tile->window.width;
    if (*(const measure *)call->parameters >= ROW) {
        for (int row = 0; row < tile->window.height; row++)
            TILE_DISPATCH(tile_loops)
                ->fill(tile_row(out, row), width, (float)measure_at(call, tile->window.row + row));
        return TILE_OK;
    }
    for (int i = 0; i < tile->window.width; i++)
        out->cells[i] = (float)measure_at(call, tile->window.column + i);
    for (int row = 1; row < tile->window.height; row++)
        memcpy(tile_row(out, row), out->cells, width * sizeof(float));
    return TILE_OK;
}

static ma_node *position(ma_graph *graph, measure which, const char *label)
{
    static const ma_operation operation = {.name = "position",
                                           .class = MA_PER_CELL,
                                           .parameter_size = sizeof(measure),
                                           .state_size = sizeof(ma_geodesy),
                                           .start = start,
                                           .tile = fill,
                                           .pure = true};
    ma_signature signature = {.rasters = 1, .label = label};
    return ma_result(graph, ma_apply(graph, &operation, signature, &which, NULL, 0), 0);
}

static tile_status start_distorted(ma_call *call, tile_error *error)
{
    return ma_distortion_measure(call->state, &call->engine->stack.grid, &call->arena)
               ? TILE_OK
               : tile_no_memory(error);
}

typedef struct {
    int64_t measure; // an ma_ground_measure
    double factor;
} distorted_size;

static tile_status fill_distorted(ma_call *call, ma_tile *tile, tile_error *error)
{
    (void)error;
    const distorted_size *size = call->parameters;
    tile_window window = tile->window;
    double values[256];
    for (int row = 0; row < window.height; row++)
        for (int first = 0, count; first < window.width; first += count) {
            count = TILE_MIN(window.width - first, (int)TILE_COUNT(values));
            ma_distortion_row(call->state, (ma_ground_measure)size->measure, window.column + first,
                              window.row + row, count, values);
            float *cells = tile_row(tile->outputs, row) + first;
            for (int i = 0; i < count; i++)
                cells[i] = (float)(values[i] * size->factor);
        }
    return TILE_OK;
}

static ma_node *distorted(ma_graph *graph, ma_ground_measure which, double unit, const char *label)
{
    static const ma_operation operation = {.name = "distortion",
                                           .class = MA_PER_CELL,
                                           .parameter_size = sizeof(distorted_size),
                                           .state_size = sizeof(ma_distortion),
                                           .start = start_distorted,
                                           .tile = fill_distorted,
                                           .pure = true};
    ma_signature signature = {.rasters = 1, .label = label};
    distorted_size size = {which, 1 / unit};
    return ma_result(graph, ma_apply(graph, &operation, signature, &size, NULL, 0), 0);
}

ma_node *ma_row(ma_graph *graph)
{
    return position(graph, ROW, "row");
}

ma_node *ma_column(ma_graph *graph)
{
    return position(graph, COLUMN, "column");
}

ma_node *ma_x(ma_graph *graph)
{
    return position(graph, X, "x");
}

ma_node *ma_y(ma_graph *graph)
{
    return position(graph, Y, "y");
}

ma_node *ma_cell_width(ma_graph *graph, const tile_grid *grid)
{
    ma_geodesy earth = ma_geodesy_of(grid);
    if (earth.distorts_lengths)
        return distorted(graph, MA_GROUND_WIDTH, earth.unit, "cell width");
    return earth.angular ? position(graph, WIDTH, "cell width") : ma_constant(graph, earth.width);
}

ma_node *ma_cell_height(ma_graph *graph, const tile_grid *grid)
{
    ma_geodesy earth = ma_geodesy_of(grid);
    if (earth.distorts_lengths)
        return distorted(graph, MA_GROUND_HEIGHT, earth.unit, "cell height");
    return earth.angular ? position(graph, HEIGHT, "cell height")
                         : ma_constant(graph, fabs(earth.height));
}

ma_node *ma_cell_area(ma_graph *graph, const tile_grid *grid)
{
    ma_geodesy earth = ma_geodesy_of(grid);
    if (earth.distorts_areas)
        return distorted(graph, MA_GROUND_AREA, 1, "cell area");
    return earth.angular ? position(graph, AREA, "cell area")
                         : ma_constant(graph, ma_true_area(&earth, 0));
}

ma_node *ma_cell_shear(ma_graph *graph)
{
    return distorted(graph, MA_GROUND_SHEAR, 1, "cell shear");
}

static tile_status draw(ma_call *call, ma_tile *tile, tile_error *error)
{
    (void)error;
    double seed = call->node->arguments[0]->value;
    ma_random_row *draw_row = TILE_DISPATCH(ma_draw);
    for (int row = 0; row < tile->window.height; row++)
        draw_row(tile_row(tile->outputs, row), tile->window.width, isnan(seed) ? NAN : seed,
                 tile->window.row + row, tile->window.column);
    return TILE_OK;
}

ma_node *ma_random(ma_graph *graph, ma_node *seed)
{
    static const ma_operation operation = {
        .name = "random", .class = MA_PER_CELL, .tile = draw, .pure = true};
    ma_node *call = ma_apply(graph, &operation, (ma_signature){.rasters = 1}, NULL, &seed, 1);
    return ma_result(graph, call, 0);
}
