// The table of means and totals by region.
#include "ipsm/regions/regions.h"
#include "mapalg/operations/zones/zones.h"
#include "tiling/base/csv.h"
#include "tiling/output/draft.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>

static const double HECTARE = 1e4;

static void put_row(FILE *out, tile_arena *arena, const char *region, const ipsm_totalled *map,
                    const ma_zone *zone)
{
    const double *figures = zone->figures;
    fprintf(out, "%s,%s,%s,%.0f,%.12g", tile_csv_field(arena, region),
            tile_csv_field(arena, map->name), tile_csv_field(arena, map->units), figures[MA_COUNT],
            zone->area / HECTARE);
    if (figures[MA_COUNT] == 0) {
        fputs(",,,,,\n", out);
        return;
    }
    // Weighed by area, which matters where cells differ in size.
    double mean = zone->area > 0 ? zone->total / zone->area : figures[MA_MEAN];
    fprintf(out, ",%.9g,%.9g,%.7g,%.7g,%.12g\n", mean, figures[MA_SD], figures[MA_MIN],
            figures[MA_MAX], zone->total / HECTARE);
}

// A region that holds the centre of no cell still gets its row. Returns how many have cells.
static size_t put_map(FILE *out, tile_arena *arena, const ipsm_regions *regions,
                      const ipsm_totalled *map, const ma_node *table)
{
    size_t count, next = 0;
    const ma_zone *zones = ma_zone_entries(table, &count);
    for (size_t i = 0; i < regions->name_count; i++) {
        bool present = next < count && zones[next].zone == (float)(i + 1);
        put_row(out, arena, regions->names[i], map, present ? &zones[next++] : &(ma_zone){0});
    }
    for (; next < count; next++)
        put_row(out, arena, CPLSPrintf("%.15g", tile_layer_value(regions->layer, zones[next].zone)),
                map, &zones[next]);
    return count;
}

static tile_status write_table(tile_draft *draft, ipsm_regions *regions, ma_engine *engine,
                               const ipsm_totalled *maps, size_t count, tile_error *error)
{
    ma_node **tables = TILE_NEW(&regions->arena, ma_node *, count);
    if (!tables)
        return tile_no_memory(error);
    TILE_TRY(ipsm_regions_burn(regions, &engine->stack, error));
    for (size_t i = 0; i < count; i++)
        tables[i] =
            ma_zone_table(&engine->graph, maps[i].node, ma_read(&engine->graph, regions->layer));
    TILE_TRY(ma_run(engine, tables, count, error));

    char *text = NULL;
    size_t size, met = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return tile_no_memory(error);
    fputs("region,map,units,cells,area_ha,mean,sd,min,max,total\n", out);
    for (size_t i = 0; i < count; i++)
        met += put_map(out, &regions->arena, regions, &maps[i], tables[i]);
    if (met == 0 && count > 0)
        tile_note(engine->pool.observer, "no region of %s meets the maps; is its CRS right?",
                  regions->path);
    tile_status status = fclose(out) != 0 || regions->arena.failed
                             ? tile_no_memory(error)
                             : tile_draft_write(draft, text, size, error);
    free(text);
    return status;
}

tile_status ipsm_regions_total(ipsm_regions *regions, ma_engine *engine, const ipsm_totalled *maps,
                               size_t count, const char *path, bool overwrite, tile_error *error)
{
    tile_draft draft;
    tile_status status = tile_draft_open(&draft, path, overwrite, error);
    if (status == TILE_OK)
        status = write_table(&draft, regions, engine, maps, count, error);
    if (status == TILE_OK)
        status = tile_draft_publish(&draft, error);
    tile_draft_close(&draft);
    return status;
}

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
    for (char **path = job->inputs; *path; path++)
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
    engine->surveying = true;
    return ipsm_regions_total(regions, engine, maps, count, ipsm_job_text(job, "out"),
                              ipsm_job_flag(job, "overwrite"), &job->error);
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
    if (!job->inputs)
        return tile_misuse(&job->error, "no rasters were given");
    TILE_TRY(ipsm_job_require(job, "regions"));
    TILE_TRY(ipsm_job_require(job, "out"));
    return ipsm_job_run(job, run);
}
