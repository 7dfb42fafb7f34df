// Reads a raster bilinearly at computed positions.
#include "mapalg/operations/focal/focal.h"

#include <math.h>

// The second cell counts only if it has a weight.
static double between(const float *cells, double share)
{
    return share > 0 ? cells[0] * (1 - share) + cells[1] * share : cells[0];
}

static float look(const tile_plane *raster, int row, int column, double south, double east)
{
    double down = floor(south), across = floor(east);
    const float *cells = tile_row(raster, row + (int)down) + column + (int)across;
    double value = between(cells, east - across), share = south - down;
    if (share > 0)
        value = value * (1 - share) + between(cells + raster->pitch, east - across) * share;
    return (float)value;
}

static tile_status run(ma_call *call, ma_tile *tile, tile_error *error)
{
    (void)error;
    int reach = call->signature.reach;
    for (int row = 0; row < tile->window.height; row++) {
        const float *rows = tile_row(&tile->inputs[1], row);
        const float *columns = tile_row(&tile->inputs[2], row);
        float *out = tile_row(tile->outputs, row);
        for (int i = 0; i < tile->window.width; i++) {
            double south = (double)rows[i] - (tile->window.row + row);
            double east = (double)columns[i] - (tile->window.column + i);
            bool near = fabs(south) <= reach && fabs(east) <= reach;
            out[i] = near ? look(tile->inputs, row, i, south, east) : NAN;
        }
    }
    return TILE_OK;
}

ma_node *ma_sample(ma_graph *graph, ma_node *raster, ma_node *row, ma_node *column, int reach)
{
    static const ma_operation operation = {
        .name = "sample", .class = MA_FOCAL, .tile = run, .pure = true};
    ma_node *arguments[] = {ma_solid(graph, raster), ma_solid(graph, row), ma_solid(graph, column)};
    ma_signature signature = {.rasters = 1, .reach = reach};
    return ma_result(graph, ma_apply(graph, &operation, signature, NULL, arguments, 3), 0);
}
