// Turns the maps of a change and its limits into that of the probability of a gain.
#include "ipsm/maps/gain.h"

#include "base/numerics.h"
#include "ipsm/maps/regions/change.h"

// Its rasters are the change and its two limits. Its parameter is their normal quantile.
static tile_status gain_tile(ma_call *call, ma_tile *tile, tile_error *error)
{
    (void)error;
    for (int y = 0; y < tile->window.height; y++)
        for (int x = 0; x < tile->window.width; x++) {
            ipsm_figure change = {tile_row(&tile->inputs[0], y)[x],
                                  tile_row(&tile->inputs[1], y)[x],
                                  tile_row(&tile->inputs[2], y)[x]};
            tile_row(&tile->outputs[0], y)[x] =
                (float)ipsm_gain_probability(change, *(const double *)call->parameters);
        }
    return TILE_OK;
}

ma_node *ipsm_gain_raster(const ipsm_maps *maps, const ipsm_map *map, ma_graph *graph)
{
    static const ma_operation operation = {.name = "probability of a gain",
                                           .class = MA_PER_CELL,
                                           .parameter_size = sizeof(double),
                                           .tile = gain_tile};
    ma_node *nodes[IPSM_UPPER + 1] = {0};
    for (const ipsm_map *other = maps->items; other < maps->items + maps->count; other++)
        if (other->target == map->target && other->result <= IPSM_UPPER)
            nodes[other->result] = other->node;
    double z = tile_normal_quantile((1 + maps->settings.interval) / 2);
    ma_node *rasters[] = {nodes[IPSM_PREDICTION], nodes[IPSM_LOWER], nodes[IPSM_UPPER]};
    return ma_result(graph,
                     ma_apply(graph, &operation, (ma_signature){.rasters = 1}, &z, rasters, 3), 0);
}
