// An operation that gives each cell the number of its stratum, or of a part of that.
#include "ipsm/commands/suggest/stratified/stratified.h"

#include <math.h>

typedef struct {
    ipsm_cell_labeller *label;
    const void *context;
} cell_labelling;

static tile_status label_tile(ma_call *call, ma_tile *tile, tile_error *error)
{
    const cell_labelling *own = call->parameters;
    int count = call->node->count;
    float *values = tile_buffer_reserve(&tile->worker->scratch[TILE_SCRATCH_OPERATION],
                                        (size_t)count * sizeof *values);
    if (!values)
        return tile_no_memory(error);
    tile_window window = tile->window;
    for (int row = 0; row < window.height; row++) {
        const float *last = tile_row(&tile->inputs[count - 1], row);
        float *labels = tile_row(tile->outputs, row);
        int64_t first =
            (int64_t)(window.row + row) * call->engine->stack.grid.width + window.column;
        for (int i = 0; i < window.width; i++) {
            for (int k = 0; k < count && !isnan(last[i]); k++)
                values[k] = tile_row(&tile->inputs[k], row)[i];
            labels[i] = isnan(last[i]) ? NAN : own->label(own->context, values, first + i);
        }
    }
    return TILE_OK;
}

ma_node *ipsm_label_cells(ma_graph *graph, ma_node *const *rasters, int count,
                          ipsm_cell_labeller *label, const void *context)
{
    static const ma_operation operation = {.name = "strata",
                                           .class = MA_PER_CELL,
                                           .parameter_size = sizeof(cell_labelling),
                                           .tile = label_tile};
    return ma_result(graph,
                     ma_apply(graph, &operation, (ma_signature){.rasters = 1},
                              &(cell_labelling){label, context}, rasters, count),
                     0);
}
