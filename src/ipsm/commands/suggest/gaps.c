// Finds where the samples cover the area worst: in patches, and in one rectangle.
#include "ipsm/commands/suggest/purposive.h"
#include "mapalg/global/global.h"

#include <math.h>

static tile_status rank_patch(void *context, const ma_patch *patch, tile_error *error)
{
    (void)error;
    ipsm_gaps *gaps = context;
    gaps->patch_count++;
    gaps->cells += patch->cells;
    for (int i = IPSM_PATCHES_NAMED - 1; i >= 0 && patch->cells > gaps->largest[i].cells; i--) {
        if (i + 1 < IPSM_PATCHES_NAMED)
            gaps->largest[i + 1] = gaps->largest[i];
        gaps->largest[i] = *patch;
    }
    return TILE_OK;
}

tile_status ipsm_find_gaps(ipsm_inputs *inputs, ma_node *uncertainty, ma_node *reachable,
                           double threshold, ipsm_gaps *gaps)
{
    ma_graph *graph = &inputs->engine->graph;
    tile_error *error = inputs->context->error;
    ma_node *limit = ma_constant(graph, threshold);
    ma_node *poor = ma_local(graph, MA_WHERE, ma_local(graph, MA_GREATER, uncertainty, limit, NULL),
                             ma_constant(graph, 1), ma_constant(graph, NAN));
    ma_node *roots[] = {
        ma_patches(graph, poor, 4, false),
        ma_best_rectangle(graph, ma_local(graph, MA_SUBTRACT, reachable, limit, NULL))};
    inputs->engine->label = "gaps";
    TILE_TRY(ma_run(inputs->engine, roots, TILE_COUNT(roots), error));
    const double *box = roots[1]->call->results;
    *gaps = (ipsm_gaps){.threshold = threshold};
    if (box[MA_RECTANGLE_SUM] > 0)
        *gaps = (ipsm_gaps){.threshold = threshold,
                            .west = box[MA_RECTANGLE_WEST],
                            .south = box[MA_RECTANGLE_SOUTH],
                            .east = box[MA_RECTANGLE_EAST],
                            .north = box[MA_RECTANGLE_NORTH],
                            .excess = box[MA_RECTANGLE_SUM],
                            .step = (int)box[MA_RECTANGLE_STEP]};
    return ma_patches_visit(roots[0], rank_patch, gaps, error);
}
