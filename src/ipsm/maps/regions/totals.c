// The table of means and totals by region, and its summary for reports.
#include "ipsm/maps/regions/totals.h"
#include "base/csv.h"
#include "base/sort.h"
#include "ipsm/table/units.h"
#include "mapalg/operations/zones/zones.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_REPORTED = 200 // regions of a map
};

static const double HECTARE = 1e4;
// With less of it mapped, a region has no total. Coasts and cells' edges take this little.
static const double NEARLY_ALL = 0.98;

typedef struct {
    const ipsm_totals_request *request;
    ma_node *zones;
    size_t batch;             // so many maps are summed in one pass
    ma_node **tables;         // of those
    ipsm_region_sums *sums;   // by map of the pass, then region; the whole area is the last region
    ipsm_region_sums *wholes; // by map
    double *areas;            // by region, in square metres, mapped or not
    const ipsm_region_sums **largest;
    tile_csv out;
    ipsm_totals_summary *summary; // NULL if none is wanted
    bool met;                     // a region has cells
    tile_arena arena;
} totals_table;

double ipsm_region_mean(const ipsm_region_sums *sums)
{
    return sums->cells == 0 ? NAN : sums->area > 0 ? sums->total / sums->area : sums->mean;
}

// Zones come in a fixed order, so the rounding is always the same.
static void add_zone(ipsm_region_sums *sums, const ma_zone *zone)
{
    const double *figures = zone->figures;
    double cells = figures[MA_COUNT], step = figures[MA_MEAN] - sums->mean;
    if (cells == 0)
        return;
    double share = cells / (sums->cells + cells);
    sums->squares += cells * figures[MA_SD] * figures[MA_SD] + step * step * sums->cells * share;
    sums->mean += step * share;
    sums->cells += cells;
    sums->area += zone->area;
    sums->total += zone->total;
    sums->min = fmin(sums->min, figures[MA_MIN]);
    sums->max = fmax(sums->max, figures[MA_MAX]);
}

static void gather(const ipsm_regions *regions, const ma_node *table, ipsm_region_sums *sums)
{
    for (size_t r = 0; r <= regions->count; r++)
        sums[r] = (ipsm_region_sums){.min = NAN, .max = NAN, .limits = {NAN, NAN}};
    size_t count;
    const ma_zone *zones = ma_zone_entries(table, &count);
    for (size_t i = 0; i < count; i++)
        for (ipsm_holder in = ipsm_first_holder(regions, zones[i].zone); !in.done;
             ipsm_next_holder(regions, &in))
            add_zone(&sums[in.region], &zones[i]);
}

// The whole area is that of the inputs, where there are any.
static double share_mapped(const totals_table *table, size_t region, const ipsm_region_sums *sums)
{
    const ipsm_inputs *inputs = table->request->inputs;
    if (region < table->request->regions->count)
        return table->areas[region] > 0 ? fmin(sums->area / table->areas[region], 1) : 0;
    return inputs ? fmin(sums->cells / (double)inputs->cells, 1) : 1;
}

// What a mean of 1 comes to on a square metre; NaN if the map has no total.
static double total_factor(const totals_table *table, const ipsm_totalled *map, const char **units)
{
    if (map->formula && map->formula->condition) {
        *units = "ha";
        return 1 / HECTARE;
    }
    double factor = NAN;
    *units = map->medians || map->without_total
                 ? NULL
                 : ipsm_unit_of_total(map->units, &factor, &table->request->regions->arena);
    return *units ? factor : NAN;
}

static ipsm_region_total summarise_region(const totals_table *table, const ipsm_totalled *map,
                                          size_t region, const ipsm_region_sums *sums,
                                          double factor)
{
    const ipsm_regions *regions = table->request->regions;
    bool limited = isfinite(sums->limits[0] + sums->limits[1]);
    ipsm_figure mean = {map->medians || map->class ? NAN : ipsm_region_mean(sums),
                        limited ? sums->limits[0] : NAN, limited ? sums->limits[1] : NAN};
    double share = share_mapped(table, region, sums),
           size = share >= NEARLY_ALL ? sums->area * factor : NAN;
    return (ipsm_region_total){region < regions->count ? regions->names[region] : IPSM_WHOLE_AREA,
                               sums->area / HECTARE,
                               share,
                               mean,
                               {mean.value * size, mean.lower * size, mean.upper * size}};
}

// Writes the rows of one map, for the regions from `first` to `end`. A class has rows only where it
// is.
static void put_rows(totals_table *table, const ipsm_totalled *map, const ipsm_region_sums *sums,
                     size_t first, size_t end)
{
    tile_csv *out = &table->out;
    const char *total_units;
    double factor = total_factor(table, map, &total_units);
    for (size_t region = first; region < end; region++, sums++) {
        if (map->class && sums->cells == 0)
            continue;
        ipsm_region_total row = summarise_region(table, map, region, sums, factor);
        bool values = sums->cells > 0 && !map->class;
        tile_csv_text(out, row.region);
        tile_csv_text(out, map->name);
        tile_csv_text(out, map->units);
        tile_csv_fixed(out, sums->cells, 0);
        tile_csv_number(out, row.hectares, 12);
        tile_csv_number(out, row.mean.value, 9);
        tile_csv_number(out, values ? sqrt(sums->squares / sums->cells) : NAN, 9);
        tile_csv_number(out, values ? sums->min : NAN, 7);
        tile_csv_number(out, values ? sums->max : NAN, 7);
        tile_csv_number(out, row.total.value, 12);
        tile_csv_number(out, row.mean.lower, 9);
        tile_csv_number(out, row.mean.upper, 9);
        tile_csv_number(out, row.total.lower, 12);
        tile_csv_number(out, row.total.upper, 12);
        tile_csv_text(out, total_units);
        tile_csv_number(out, row.mean.value * sums->area * factor, 12);
        tile_csv_number(out,
                        region < table->request->regions->count || !map->class ||
                                table->request->inputs
                            ? row.share
                            : NAN,
                        4);
        tile_csv_text(out, map->class);
        tile_csv_end_row(out);
    }
}

static int largest_first(const void *a, const void *b)
{
    const ipsm_region_sums *first = *(const ipsm_region_sums *const *)a;
    const ipsm_region_sums *second = *(const ipsm_region_sums *const *)b;
    if (first->area != second->area)
        return first->area > second->area ? -1 : 1;
    return (first > second) - (first < second);
}

static ipsm_map_totals summarise_map(const totals_table *table, const ipsm_totalled *map,
                                     const ipsm_region_sums *sums)
{
    ipsm_regions *regions = table->request->regions;
    for (size_t r = 0; r < regions->count; r++)
        table->largest[r] = &sums[r];
    tile_sort((void *)table->largest, regions->count, sizeof(const ipsm_region_sums *),
              largest_first);
    size_t most = TILE_MIN(regions->count, MOST_REPORTED);
    const char *total_units;
    double factor = total_factor(table, map, &total_units);
    ipsm_map_totals totals = {
        map->name,
        map->units,
        total_units,
        summarise_region(table, map, regions->count, &sums[regions->count], factor),
        TILE_NEW(&regions->arena, ipsm_region_total, most),
        .condition = map->formula && map->formula->condition};
    for (size_t i = 0; totals.rows && i < most && table->largest[i]->cells > 0; i++)
        totals.rows[totals.row_count++] = summarise_region(
            table, map, (size_t)(table->largest[i] - sums), table->largest[i], factor);
    return totals;
}

static bool any_limits(const ipsm_totalled *maps, size_t count)
{
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any = any || ipsm_has_limits(&maps[i]);
    return any;
}

// A region that holds the centre of no cell still gets its row.
static tile_status put_batch(totals_table *table, size_t first, size_t count, tile_error *error)
{
    const ipsm_totals_request *request = table->request;
    const ipsm_regions *regions = request->regions;
    const ipsm_totalled *maps = request->maps + first;
    ma_engine *engine = request->engine;
    for (size_t i = 0; i < count; i++)
        table->tables[i] =
            ma_zone_table(&engine->graph, &engine->stack.grid, maps[i].node, table->zones);
    TILE_TRY(ma_run(engine, table->tables, count, error));
    for (size_t i = 0; i < count; i++)
        gather(regions, table->tables[i], table->sums + i * (regions->count + 1));
    for (size_t i = 0; i < count; i++)
        ma_call_reset(table->tables[i]->call);
    if (any_limits(maps, count))
        TILE_TRY(ipsm_regions_find_limits(request, table->zones, first, count, table->sums, error));
    for (size_t i = 0; i < count; i++) {
        const ipsm_region_sums *sums = table->sums + i * (regions->count + 1);
        put_rows(table, &maps[i], sums, 0, regions->count);
        for (size_t r = 0; r < regions->count; r++) {
            table->met = table->met || sums[r].cells > 0;
        }
        table->wholes[first + i] = sums[regions->count];
        if (table->summary && maps[i].reported)
            table->summary->maps[table->summary->count++] = summarise_map(table, &maps[i], sums);
    }
    return TILE_OK;
}

static tile_status review_totals(const totals_table *table, tile_error *error)
{
    const ipsm_totals_request *request = table->request;
    tile_observer *observer =
        request->inputs ? request->inputs->context->observer : request->engine->pool.observer;
    bool missed = request->regions->path && !table->met && request->count > 0;
    if (missed && request->must_meet)
        return tile_fail_as(error, "regions_miss_maps(file)",
                            "no region of %s meets the maps; is its CRS right?",
                            request->regions->path);
    if (missed)
        tile_note(observer, "regions_miss_maps(file)", "no region of %s has a mapped cell",
                  request->regions->path);
    for (const ipsm_totalled *map = request->maps; map < request->maps + request->count; map++)
        if (map->medians)
            tile_note(observer, "no_totals_of_medians(map)",
                      "%s holds medians, whose mean and total would be too low, so it has neither; "
                      "those come from the _mean map that kriging makes",
                      map->name);
    return TILE_OK;
}

// A region's area is that of its cells, or of its polygons where they reach beyond the grid. Under
// a mask, it is that of its part inside the mask.
static tile_status measure_regions(totals_table *table, tile_error *error)
{
    const ipsm_totals_request *request = table->request;
    const ipsm_regions *regions = request->regions;
    ma_engine *engine = request->engine;
    ma_node *mask = request->inputs ? request->inputs->mask : NULL;
    ma_node *cells = ma_zone_table(
        &engine->graph, &engine->stack.grid,
        mask ? mask : ma_solid(&engine->graph, ma_constant(&engine->graph, 1)), table->zones);
    TILE_TRY(ma_run(engine, &cells, 1, error));
    gather(regions, cells, table->sums);
    ma_call_reset(cells->call);
    for (size_t r = 0; r < regions->count; r++)
        table->areas[r] =
            fmax(table->sums[r].area, mask || !regions->areas ? 0 : regions->areas[r]);
    return TILE_OK;
}

static tile_status put_table(totals_table *table, tile_error *error)
{
    const ipsm_totals_request *request = table->request;
    size_t whole = request->regions->count;
    if (request->regions->path)
        TILE_TRY(measure_regions(table, error));
    for (size_t first = 0; first < request->count; first += table->batch)
        TILE_TRY(put_batch(table, first, TILE_MIN(table->batch, request->count - first), error));
    for (size_t i = 0; i < request->count; i++)
        put_rows(table, &request->maps[i], &table->wholes[i], whole, whole + 1);
    return review_totals(table, error);
}

static tile_status write_table(totals_table *table, tile_draft *draft, tile_error *error)
{
    const ipsm_totals_request *request = table->request;
    ipsm_regions *regions = request->regions;
    ma_engine *engine = request->engine;
    TILE_TRY(ipsm_regions_burn(regions, engine, &table->zones, error));
    // Half as much again is for what the allocator keeps.
    size_t bytes =
        ipsm_regions_zone_count(regions) *
        (ma_zone_bytes(&engine->graph, &engine->stack.grid) * 3 / 2 + sizeof *table->sums);
    table->batch = TILE_MAX(TILE_MIN(ma_engine_scratch_share(engine) / bytes, request->count), 1);
    table->tables = TILE_NEW(&table->arena, ma_node *, table->batch);
    table->sums = TILE_NEW(&table->arena, ipsm_region_sums, (regions->count + 1) * table->batch);
    table->wholes = TILE_NEW(&table->arena, ipsm_region_sums, request->count);
    table->areas = TILE_NEW(&table->arena, double, regions->count + 1);
    table->largest = TILE_NEW(&table->arena, const ipsm_region_sums *, regions->count + 1);
    if (table->arena.failed)
        return tile_no_memory(error);
    TILE_TRY(tile_csv_open(
        &table->out, draft,
        "region,map,units,cells,area_ha,mean,sd,min,max,total,"
        "mean_lower,mean_upper,total_lower,total_upper,total_units,total_mapped,share,class",
        error));
    tile_error later;
    tile_status status = put_table(table, error);
    tile_status closed = tile_csv_close(&table->out, status == TILE_OK ? error : &later);
    return status == TILE_OK ? closed : status;
}

tile_status ipsm_regions_total(const ipsm_totals_request *request, ipsm_totals_summary *summary,
                               tile_error *error)
{
    totals_table table = {request, .summary = summary};
    if (summary)
        *summary = (ipsm_totals_summary){
            TILE_NEW(&request->regions->arena, ipsm_map_totals, request->count)};
    if (summary && !summary->maps)
        return tile_no_memory(error);
    tile_draft draft;
    tile_status status = tile_draft_open(&draft, request->path, request->overwrite, error);
    if (status == TILE_OK)
        status = write_table(&table, &draft, error);
    if (status == TILE_OK)
        status = tile_draft_publish(&draft, error);

    tile_draft_close(&draft);
    tile_arena_clear(&table.arena);
    return status;
}

void ipsm_whole_area_calls(const ipsm_totals_request *request, ma_node **roots)
{
    ma_engine *engine = request->engine;
    ma_node *zones;
    tile_error none; // only regions can fail
    ipsm_regions_burn(request->regions, engine, &zones, &none);
    for (size_t i = 0; i < request->count; i++)
        roots[i] = ma_zone_table(&engine->graph, &engine->stack.grid, request->maps[i].node, zones);
    roots[request->count] = ipsm_whole_area_draw(request, zones);
}

ipsm_totalled ipsm_class_totalled(ma_graph *graph, const char *name, ma_node *node, float cell,
                                  const char *label)
{
    ma_node *matches = ma_binary(graph, MA_EQUAL, node, ma_constant(graph, cell));
    return (ipsm_totalled){
        name,
        .node = ma_local(graph, MA_WHERE, matches, ma_constant(graph, 1), ma_constant(graph, NAN)),
        .class = label};
}
