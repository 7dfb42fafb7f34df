// Chooses the maps, and ranks the classes. The confusion index is that of Burrough, van Gaans and
// Hootsmans (1997), Geoderma 77, 115-135.
#include "ipsm/maps/choice.h"

#include <cpl_string.h>
#include <math.h>

const char *const ipsm_map_kinds[IPSM_PROBABILITY + 2] = {
    "estimate", "uncertainty", "applicable", "lower",  "upper",     "sd",         "mean",
    "nearest",  "limiting",    "effective",  "second", "confusion", "probability"};

bool ipsm_kind_named(const ipsm_method_settings *settings, size_t result)
{
    return CSLFindString(settings->maps, ipsm_map_kinds[TILE_MIN(result, IPSM_PROBABILITY)]) >= 0;
}

void ipsm_maps_imply(ipsm_method_settings *settings, bool classes)
{
    for (size_t result = IPSM_NEAREST; result <= IPSM_PROBABILITY; result++)
        if (ipsm_kind_named(settings, result) && (classes || result < IPSM_SECOND))
            *(result < IPSM_SECOND ? &settings->diagnostics : &settings->probabilities) = true;
}

tile_status ipsm_maps_choose(ipsm_maps *maps, tile_error *error)
{
    const ipsm_method_settings *settings = &maps->settings;
    bool given[IPSM_PROBABILITY + 1] = {false};
    for (ipsm_map *map = maps->items; map < maps->items + maps->count; map++) {
        // Whoever gives a formula wants its mean. A file of realisations goes by its first band.
        map->asked = map->formula && (map->row == 0 || map->formula->saved)
                         ? map->row == 0
                         : !settings->maps || ipsm_kind_named(settings, map->result);
        given[IPSM_PROBABILITY] |= map->formula && map->formula->condition;
        given[TILE_MIN(map->result, IPSM_PROBABILITY)] |= !ipsm_map_is_band(map);
    }
    for (size_t result = 0; result <= IPSM_PROBABILITY; result++)
        if (ipsm_kind_named(settings, result) && !given[result])
            return tile_misuse(error, "--maps names %s, which this run cannot make: it needs %s",
                               ipsm_map_kinds[result],
                               result >= IPSM_SECOND ? "--classes"
                               : result == IPSM_MEAN ? "a property"
                               : result >= IPSM_LOWER && result <= IPSM_SD
                                   ? "a property and an --interval"
                                   : "another --method");
    return TILE_OK;
}

void ipsm_rank_class(ipsm_class_ranking *ranking, size_t class, double probability)
{
    if ((double)class != ranking->predicted && probability > ranking->of_second) {
        ranking->second = (double)class;
        ranking->of_second = probability;
    }
    ranking->next_largest = fmax(ranking->next_largest, fmin(probability, ranking->largest));
    ranking->largest = fmax(ranking->largest, probability);
}

double ipsm_ranking_result(const ipsm_class_ranking *ranking, size_t result)
{
    if (isnan(ranking->predicted) || (result == IPSM_SECOND && ranking->of_second == 0))
        return NAN;
    return result == IPSM_SECOND ? ranking->second : 1 - (ranking->largest - ranking->next_largest);
}

// Its rasters are the prediction, and then the probabilities. Its parameter is their number.
static tile_status rank_tile(ma_call *call, ma_tile *tile, tile_error *error)
{
    (void)error;
    size_t classes = *(const size_t *)call->parameters;
    for (int y = 0; y < tile->window.height; y++)
        for (int x = 0; x < tile->window.width; x++) {
            ipsm_class_ranking ranking = {tile_row(&tile->inputs[0], y)[x]};
            for (size_t c = 0; c < classes; c++)
                ipsm_rank_class(&ranking, c, tile_row(&tile->inputs[c + 1], y)[x]);
            for (size_t k = 0; k < 2; k++)
                tile_row(&tile->outputs[k], y)[x] =
                    (float)ipsm_ranking_result(&ranking, IPSM_SECOND + k);
        }
    return TILE_OK;
}

ma_node *ipsm_ranking_raster(const ipsm_maps *maps, const ipsm_map *map, ma_graph *graph)
{
    static const ma_operation operation = {.name = "second class",
                                           .class = MA_PER_CELL,
                                           .parameter_size = sizeof(size_t),
                                           .tile = rank_tile};
    size_t classes = map->target->category_count;
    tile_arena arena = {0};
    ma_node **rasters = TILE_NEW(&arena, ma_node *, classes + 1);
    for (const ipsm_map *other = maps->items; rasters && other < maps->items + maps->count; other++)
        if (other->source == map->source &&
            (other->result == IPSM_PREDICTION || other->result >= IPSM_PROBABILITY))
            rasters[other->result ? other->result - IPSM_PROBABILITY + 1 : 0] = other->node;
    ma_node *call = rasters ? ma_apply(graph, &operation, (ma_signature){.rasters = 2}, &classes,
                                       rasters, (int)classes + 1)
                            : NULL;
    tile_arena_clear(&arena);
    return ma_result(graph, call, map->result == IPSM_CONFUSION);
}
