// Takes the strata from a file of polygons or a raster.
#include "base/names.h"
#include "ipsm/commands/suggest/stratified/stratified.h"
#include "mapalg/operations/zones/zones.h"

#include <math.h>
#include <string.h>

// Polygons that were drawn to meet overlap by less than this share of the area.
static const double SLIVERS = 0.01;

typedef struct {
    const ipsm_regions *regions;
    float *strata; // by region, and then NaN for the cells outside all
} region_strata;

static float stratum_of_zone(const void *context, const float *values, int64_t cell)
{
    (void)cell;
    const region_strata *own = context;
    return own->strata[ipsm_first_holder(own->regions, *values).region];
}

// Any one stratum will do for a sliver, since the weights follow the cells.
static tile_status review(const region_strata *own, ma_node *zones, ma_node *frame,
                          ipsm_inputs *inputs)
{
    const ipsm_regions *regions = own->regions;
    ma_engine *engine = inputs->engine;
    ma_node *table = ma_zone_table(&engine->graph, &engine->stack.grid, frame, zones);
    TILE_TRY(ma_run(engine, &table, 1, inputs->context->error));
    size_t count, named[2] = {0};
    const ma_zone *entries = ma_zone_entries(table, &count);
    double all = 0, outside = 0, shared = 0;
    for (const ma_zone *zone = entries; zone < entries + count; zone++) {
        ipsm_holder in = ipsm_first_holder(regions, zone->zone), next = in;
        ipsm_next_holder(regions, &next);
        all += zone->area;
        outside += in.region == regions->count ? zone->area : 0;
        if (!in.rest || own->strata[in.region] == own->strata[next.region] || !(zone->area > 0))
            continue;
        shared += zone->area;
        named[0] = next.region;
        named[1] = in.region;
    }
    if (shared > SLIVERS * all)
        return tile_fail_as(
            inputs->context->error, "strata_overlap(stratum, other_stratum, file, percent)",
            "strata such as %s and %s of %s overlap on %.3g%% of the area, but a "
            "place can be in only one",
            regions->names[named[0]], regions->names[named[1]], regions->path, 100 * shared / all);
    if (outside == all)
        return tile_fail(inputs->context->error,
                         "no stratum of %s holds a cell where sites may lie; is its CRS right?",
                         regions->path);
    if (outside > 0)
        tile_note(inputs->context->observer, "land_without_stratum(hectares, percent, file)",
                  "%.4g ha (%.3g%%) lie in no stratum of %s, so the sample does not stand for them",
                  outside / 1e4, 100 * outside / all, regions->path);
    return TILE_OK;
}

// Names that differ only in case or spaces are one stratum, as they are when the sites are read.
tile_status ipsm_strata_of_regions(ipsm_strata *strata, ipsm_regions *regions, ma_node *frame,
                                   ipsm_inputs *inputs)
{
    tile_arena *arena = &inputs->arena;
    tile_error *error = inputs->context->error;
    ma_node *zones;
    TILE_TRY(ipsm_regions_burn(regions, inputs->engine, &zones, error));
    region_strata *own = TILE_NEW(arena, region_strata, 1);
    float *numbers = TILE_NEW(arena, float, regions->count + 1);
    *strata = (ipsm_strata){.names = TILE_NEW(arena, const char *, regions->count)};
    tile_names known = {0};
    for (size_t r = 0; r < regions->count && !arena->failed; r++) {
        const char *name = regions->names[r][strspn(regions->names[r], " ")] ? regions->names[r]
                                                                             : "unnamed",
                   *key = tile_label_key(name, arena);
        size_t number = key ? tile_name_number(&known, key, arena) : SIZE_MAX;
        if (number == strata->count)
            strata->names[strata->count++] = name;
        numbers[r] = (float)number;
    }
    if (arena->failed)
        return tile_no_memory(error);
    numbers[regions->count] = NAN;
    *own = (region_strata){regions, numbers};
    ma_hold(zones);
    TILE_TRY(review(own, zones, frame, inputs));
    strata->raster = ipsm_label_cells(&inputs->engine->graph, (ma_node *[]){zones, frame}, 2,
                                      stratum_of_zone, own);
    return TILE_OK;
}
