// The table of means and totals by region.
#include "ipsm/data/regions/regions.h"
#include "mapalg/operations/zones/zones.h"
#include "tiling/output/csv.h"
#include "tiling/output/draft.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>

static const double HECTARE = 1e4;

static void put_row(tile_csv *out, const char *region, const ipsm_totalled *map,
                    const ma_zone *zone)
{
    const double *figures = zone->figures;
    double blank = figures[MA_COUNT] > 0 ? 0 : NAN;
    tile_csv_text(out, region);
    tile_csv_text(out, map->name);
    tile_csv_text(out, map->units);
    tile_csv_fixed(out, figures[MA_COUNT], 0);
    tile_csv_number(out, zone->area / HECTARE, 12);
    // Weighed by area, which matters where cells differ in size.
    tile_csv_number(out, blank + (zone->area > 0 ? zone->total / zone->area : figures[MA_MEAN]), 9);
    tile_csv_number(out, blank + figures[MA_SD], 9);
    tile_csv_number(out, blank + figures[MA_MIN], 7);
    tile_csv_number(out, blank + figures[MA_MAX], 7);
    tile_csv_number(out, blank + zone->total / HECTARE, 12);
    tile_csv_end_row(out);
}

// A region that holds the centre of no cell still gets its row. Returns how many have cells.
static size_t put_map(tile_csv *out, const ipsm_regions *regions, const ipsm_totalled *map,
                      const ma_node *table)
{
    size_t count, next = 0;
    const ma_zone *zones = ma_zone_entries(table, &count);
    for (size_t i = 0; i < regions->name_count; i++) {
        bool present = next < count && zones[next].zone == (float)(i + 1);
        put_row(out, regions->names[i], map, present ? &zones[next++] : &(ma_zone){0});
    }
    for (; next < count; next++)
        put_row(out, CPLSPrintf("%.15g", tile_layer_value(regions->layer, zones[next].zone)), map,
                &zones[next]);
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

    size_t met = 0;
    tile_csv out;
    TILE_TRY(
        tile_csv_open(&out, draft, "region,map,units,cells,area_ha,mean,sd,min,max,total", error));
    for (size_t i = 0; i < count; i++)
        met += put_map(&out, regions, &maps[i], tables[i]);
    if (met == 0 && count > 0)
        tile_note(engine->pool.observer, "no region of %s meets the maps; is its CRS right?",
                  regions->path);
    return tile_csv_close(&out, error);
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
