// Draws cells in every region, and asks each map's method for the limits of the region's mean.
#include "ipsm/covariates/subset.h"
#include "ipsm/maps/regions/totals.h"
#include "mapalg/operations/position/position.h"

#include <math.h>
#include <stdlib.h>

// The size of a draw follows from the number of regions alone, so --memory changes no result.
enum {
    MOST_DRAWN = 1500,
    MOST_REALISED = 20000, // for formulas

    FEWEST_DRAWN = 30,
    DRAWN_IN_ALL = 300000,
    SEED = 1
};

typedef struct {
    const ipsm_totals_request *request;
    const ipsm_totalled *maps; // those whose sums are at hand
    size_t map_count;
    ipsm_region_sums *sums;
    // The covariates, the maps that have limits, the cells' areas, and last the zones.
    ma_node **rasters;
    int raster_count, first_map;
    size_t first_region, region_count; // of one draw
    ma_node *draw;
    float *sample_zones; // NULL unless the maps are of a change
} interval_work;

// The size that suits all of these maps. A smaller draw is the start of a larger one.
static size_t size_of_draw(const ipsm_regions *regions, size_t region, const ipsm_totalled *maps,
                           size_t count)
{
    size_t most = MOST_DRAWN;
    for (size_t i = 0; i < count; i++)
        most = maps[i].realisations ? MOST_REALISED : most;
    return region == regions->count
               ? most
               : TILE_MAX(FEWEST_DRAWN, TILE_MIN(most, DRAWN_IN_ALL / regions->count));
}

static size_t list_groups(const void *context, float zone, uint32_t *groups)
{
    const interval_work *work = context;
    const ipsm_regions *regions = work->request->regions;
    size_t count = 0;
    for (ipsm_holder in = ipsm_first_holder(regions, zone); !in.done;
         ipsm_next_holder(regions, &in))
        if (in.region >= work->first_region && in.region < work->first_region + work->region_count)
            groups[count++] = (uint32_t)(in.region - work->first_region);
    return count;
}

// The drawn cells in which the raster has a value.
static size_t list_cells(const interval_work *work, ipsm_subset drawn, int raster,
                         ipsm_sample *cells, double *mapped)
{
    size_t count = 0;
    for (size_t i = 0; i < drawn.count; i++) {
        const float *values = drawn.values + i * (size_t)work->raster_count;
        if (isnan(values[raster]))
            continue;
        ipsm_sample *cell = &cells[count];
        *cell = (ipsm_sample){.cell = drawn.cells[i],
                              .covariates = values,
                              .site = count,
                              .weight = values[work->raster_count - 2]};
        mapped[count++] = values[raster];
        tile_cell_centre(&work->request->engine->stack.grid, cell->cell, &cell->x, &cell->y);
        ipsm_inputs_place(work->request->inputs, cell);
    }
    return count;
}

static ipsm_region_sums *sums_of(const interval_work *work, size_t map, size_t group)
{
    return &work->sums[map * (work->request->regions->count + 1) + work->first_region + group];
}

// By site: whether it lies in the region. NULL for the whole area, or without `sample_zones`.
static const bool *list_held_sites(const interval_work *work, size_t region, tile_arena *arena)
{
    const ipsm_regions *regions = work->request->regions;
    const ipsm_samples *samples = &work->request->inputs->samples;
    if (!work->sample_zones || region == regions->count)
        return NULL;
    bool *holds = TILE_NEW(arena, bool, samples->count);
    for (size_t i = 0; holds && i < samples->count; i++) {
        if (isnan(work->sample_zones[i]))
            continue;
        for (ipsm_holder in = ipsm_first_holder(regions, work->sample_zones[i]); !in.done;
             ipsm_next_holder(regions, &in))
            holds[samples->items[i].site] |= in.region == region;
    }
    return holds;
}

// All formulas at once, since they share their realisations.
static tile_status limit_formulas(const interval_work *work, size_t group, ipsm_subset drawn,
                                  tile_arena *arena, tile_error *error)
{
    ipsm_sample *cells = TILE_NEW(arena, ipsm_sample, drawn.count);
    double *zones = TILE_NEW(arena, double, drawn.count);
    ipsm_regional_mean *means = TILE_NEW(arena, ipsm_regional_mean, work->map_count);
    if (arena->failed)
        return tile_no_memory(error);
    const ipsm_realisations *realisations = NULL;
    size_t count = 0;
    for (size_t m = 0, raster = (size_t)work->first_map; m < work->map_count;
         raster += ipsm_has_limits(&work->maps[m++])) {
        ipsm_region_sums *sums = sums_of(work, m, group);
        if (!work->maps[m].realisations)
            continue;
        realisations = work->maps[m].realisations;
        means[count++] = (ipsm_regional_mean){work->maps[m].formula, raster, sums->cells,
                                              ipsm_region_mean(sums), sums->limits};
    }
    return ipsm_formula_limits(realisations, cells,
                               list_cells(work, drawn, work->raster_count - 1, cells, zones), means,
                               count, error);
}

static tile_status limit_region(void *context, tile_worker *worker, int64_t index,
                                tile_error *error)
{
    (void)worker;
    const interval_work *work = context;
    size_t m = (size_t)index % work->map_count, group = (size_t)index / work->map_count;
    const ipsm_totalled *map = &work->maps[m];
    if (!ipsm_has_limits(map))
        return TILE_OK;
    int raster = work->first_map;
    for (const ipsm_totalled *before = work->maps; before < map; before++) {
        if (before->realisations && map->realisations)
            return TILE_OK;
        raster += ipsm_has_limits(before);
    }
    ipsm_subset drawn = ipsm_subset_of_group(work->draw, group);
    drawn.count = TILE_MIN(
        drawn.count, size_of_draw(work->request->regions, work->first_region + group, map, 1));
    tile_arena arena = {0};
    if (map->realisations) {
        tile_status status = limit_formulas(work, group, drawn, &arena, error);
        tile_arena_clear(&arena);
        return status;
    }
    ipsm_sample *cells = TILE_NEW(&arena, ipsm_sample, drawn.count);
    double *values = TILE_NEW(&arena, double, drawn.count);
    const bool *holds = list_held_sites(work, work->first_region + group, &arena);
    size_t count = arena.failed ? 0 : list_cells(work, drawn, raster, cells, values);
    ipsm_region_sums *sums = sums_of(work, m, group);
    tile_status status = arena.failed ? tile_no_memory(error)
                         : count
                             ? map->limits(map->context, cells, values, count, (int64_t)sums->cells,
                                           holds, ipsm_region_mean(sums), sums->limits, error)
                             : TILE_OK;
    tile_arena_clear(&arena);
    return status;
}

// Cells are drawn where any map with limits has a value, whether or not its sums are at hand.
static void list_rasters(interval_work *work, ma_node *zones)
{
    const ipsm_totals_request *request = work->request;
    ma_graph *graph = &request->engine->graph;
    for (int k = 0; k < request->inputs->count; k++)
        work->rasters[work->raster_count++] = request->inputs->covariates[k].node;
    work->first_map = work->raster_count;
    ma_node *mapped = ma_constant(graph, NAN);
    for (const ipsm_totalled *map = request->maps; map < request->maps + request->count; map++) {
        if (ipsm_has_limits(map))
            mapped = ma_binary(graph, MA_COVER, map->node, mapped);
        if (ipsm_has_limits(map) && map >= work->maps && map < work->maps + work->map_count)
            work->rasters[work->raster_count++] = map->node;
    }
    work->rasters[work->raster_count++] =
        ma_solid(graph, ma_cell_area(graph, &request->engine->stack.grid));
    work->rasters[work->raster_count++] = ma_binary(graph, MA_MASK, zones, mapped);
}

// Takes as many regions in each pass as the memory holds the cells of.
static tile_status draw_and_limit(interval_work *work, size_t *sizes, tile_error *error)
{
    ma_engine *engine = work->request->engine;
    const ipsm_regions *regions = work->request->regions;
    size_t room = ma_engine_scratch_share(engine) / ipsm_subset_cell_bytes(work->raster_count);
    for (; work->first_region <= regions->count; work->first_region += work->region_count) {
        size_t cells = 0;
        work->region_count = 0;
        for (size_t r = work->first_region; r <= regions->count && cells <= room; r++)
            cells += sizes[work->region_count++] =
                size_of_draw(regions, r, work->maps, work->map_count);
        ipsm_subset_groups groups = {work->region_count, sizes, list_groups, work};
        work->draw = regions->path ? ipsm_subset_draw_groups(&engine->graph, work->rasters,
                                                             work->raster_count, &groups, SEED)
                                   : ipsm_subset_draw(&engine->graph, work->rasters,
                                                      work->raster_count, sizes[0], SEED);
        TILE_TRY(ma_run(engine, &work->draw, 1, error));
        TILE_TRY(tile_pool_run(&engine->pool, "intervals",
                               (int64_t)(work->region_count * work->map_count), limit_region, work,
                               error));
        ma_call_reset(work->draw->call);
    }
    return TILE_OK;
}

// A change may have a step at a region's border, which the sites on either side show.
static tile_status find_sample_zones(interval_work *work, ma_node *zones, tile_arena *arena,
                                     tile_error *error)
{
    ma_engine *engine = work->request->engine;
    const ipsm_inputs *inputs = work->request->inputs;
    const ipsm_samples *samples = &inputs->samples;
    if (!work->request->regions->path || inputs->unlocated || samples->target_count == 0 ||
        !ipsm_is_change(samples->targets))
        return TILE_OK;
    int64_t *cells = TILE_NEW(arena, int64_t, samples->count);
    work->sample_zones = TILE_NEW(arena, float, samples->count);
    if (arena->failed)
        return tile_no_memory(error);
    // The samples of a model have places, but no cells.
    for (size_t i = 0; i < samples->count; i++)
        cells[i] = inputs->stored ? tile_grid_locate(&engine->stack.grid, samples->items[i].x,
                                                     samples->items[i].y)
                                  : samples->items[i].cell;
    ma_node *probe = ma_probe(&engine->graph, &zones, 1, cells, samples->count, work->sample_zones);
    TILE_TRY(ma_run(engine, &probe, 1, error));
    ma_call_reset(probe->call);
    return TILE_OK;
}

tile_status ipsm_regions_find_limits(const ipsm_totals_request *request, ma_node *zones,
                                     size_t first, size_t count, ipsm_region_sums *sums,
                                     tile_error *error)
{
    tile_arena arena = {0};
    interval_work work = {request, request->maps + first, count, sums,
                          TILE_NEW(&arena, ma_node *, (size_t)request->inputs->count + count + 2)};
    size_t *sizes = TILE_NEW(&arena, size_t, request->regions->count + 1);
    if (work.rasters)
        list_rasters(&work, zones);
    tile_status status = work.rasters && sizes ? find_sample_zones(&work, zones, &arena, error)
                                               : tile_no_memory(error);
    if (status == TILE_OK)
        status = draw_and_limit(&work, sizes, error);
    tile_arena_clear(&arena);
    return status;
}

ma_node *ipsm_whole_area_draw(const ipsm_totals_request *request, ma_node *zones)
{
    tile_arena arena = {0};
    interval_work work = {request, request->maps, request->count,
                          .rasters = TILE_NEW(&arena, ma_node *,
                                              (size_t)request->inputs->count + request->count + 2)};
    if (work.rasters) {
        list_rasters(&work, zones);
        work.draw = ipsm_subset_draw(
            &request->engine->graph, work.rasters, work.raster_count,
            size_of_draw(request->regions, 0, request->maps, request->count), SEED);
    }
    tile_arena_clear(&arena);
    return work.draw;
}
