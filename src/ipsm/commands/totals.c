// Sums rasters up by region.
#include "ipsm/commands/commands.h"
#include "ipsm/data/regions/regions.h"

static const char *units_of(tile_arena *arena, const tile_layer *layer)
{
    GDALDatasetH dataset = GDALOpen(layer->file->source, GA_ReadOnly);
    if (!dataset)
        return NULL;
    const char *units = tile_arena_format(
        arena, "%s", GDALGetRasterUnitType(GDALGetRasterBand(dataset, layer->band)));
    GDALClose(dataset);
    return units;
}

static tile_status total_rasters(ipsm_job *job, ma_engine *engine, ipsm_regions *regions)
{
    tile_stack *stack = &engine->stack;
    for (char **path = job->arguments; *path; path++)
        TILE_TRY(tile_stack_add(stack, *path, &job->error));
    TILE_TRY(tile_stack_align(stack, &job->error));
    size_t count = (size_t)stack->count;
    ipsm_totalled *maps = TILE_NEW(&regions->arena, ipsm_totalled, count);
    if (!maps)
        return tile_no_memory(&job->error);
    for (size_t i = 0; i < count; i++)
        maps[i] =
            (ipsm_totalled){stack->layers[i]->name, units_of(&regions->arena, stack->layers[i]),
                            ma_read(&engine->graph, stack->layers[i])};
    TILE_TRY(ipsm_regions_open(regions, job, engine, &job->error));
    engine->label = "summing up";
    engine->statistics_only = true;
    return ipsm_regions_total(regions, engine, maps, count, job->settings.out,
                              job->settings.overwrite, &job->error);
}

static tile_status run(ipsm_job *job, ma_engine *engine)
{
    ipsm_regions regions = {0};
    tile_status status = total_rasters(job, engine, &regions);
    ipsm_regions_close(&regions);
    return status;
}

tile_status ipsm_totals(ipsm_job *job)
{
    if (!job->arguments)
        return tile_misuse(&job->error, "no rasters were given");
    TILE_TRY(ipsm_require(job, job->settings.regions, "regions"));
    TILE_TRY(ipsm_require(job, job->settings.out, "out"));
    return ipsm_job_work(job, run);
}
