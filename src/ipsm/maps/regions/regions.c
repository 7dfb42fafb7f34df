// Reads regions, names them, and brings them onto the grid.
#include "ipsm/maps/regions/regions.h"
#include "base/names.h"
#include "mapalg/operations/zones/zones.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>

// The zone of cells outside every region. No raster has it as a value.
static const float OUTSIDE = -INFINITY;

// Whether the features differ in a field. Those that leave it empty do not count.
static bool varies(OGRLayerH layer, int field)
{
    char *first = NULL;
    bool differs = false;
    OGR_L_ResetReading(layer);
    for (OGRFeatureH feature; !differs && (feature = OGR_L_GetNextFeature(layer));
         OGR_F_Destroy(feature)) {
        const char *text = OGR_F_GetFieldAsString(feature, field);
        differs = first && text[0] && strcmp(first, text) != 0;
        first = first || !text[0] ? first : CPLStrdup(text);
    }
    CPLFree(first);
    return differs;
}

// The first text field that tells polygons apart, or else such a field of whole numbers, or else
// the first text field. -1 if there is none of these.
static int choose_field(OGRLayerH layer)
{
    OGRFeatureDefnH fields = OGR_L_GetLayerDefn(layer);
    int count = OGR_FD_GetFieldCount(fields), first_text = -1;
    for (int i = 0; i < count; i++) {
        if (OGR_Fld_GetType(OGR_FD_GetFieldDefn(fields, i)) != OFTString)
            continue;
        if (varies(layer, i))
            return i;
        first_text = first_text < 0 ? i : first_text;
    }
    for (int i = 0; i < count; i++) {
        OGRFieldType type = OGR_Fld_GetType(OGR_FD_GetFieldDefn(fields, i));
        if ((type == OFTInteger || type == OFTInteger64) && varies(layer, i))
            return i;
    }
    return first_text;
}

// *field is -1 where features go by their numbers.
static tile_status find_field(ipsm_regions *regions, OGRLayerH layer, const char *name, int *field,
                              tile_error *error)
{
    OGRFeatureDefnH fields = OGR_L_GetLayerDefn(layer);
    *field = name ? OGR_FD_GetFieldIndex(fields, name) : choose_field(layer);
    if (*field >= 0)
        regions->field = tile_arena_format(&regions->arena, "%s",
                                           OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(fields, *field)));
    if (*field >= 0 || !name)
        return TILE_OK;
    tile_error_set(error, "%s has no field %s; there are", regions->path, name);
    for (int i = 0; i < OGR_FD_GetFieldCount(fields); i++)
        tile_error_set(error, "%s%s %s", error->message, i ? "," : "",
                       OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(fields, i)));
    return TILE_FAILED;
}

typedef struct {
    ipsm_regions *regions;
    int field;
    tile_names known;
    size_t room;                                // for names
    OGRCoordinateTransformationH to_equal_area; // NULL without a CRS
} region_namer;

static uint32_t name_feature(void *context, OGRFeatureH feature)
{
    region_namer *namer = context;
    ipsm_regions *regions = namer->regions;
    const char *name = namer->field < 0 ? CPLSPrintf(CPL_FRMT_GIB, OGR_F_GetFID(feature))
                                        : OGR_F_GetFieldAsString(feature, namer->field);
    size_t number = tile_name_number(&namer->known, name, &regions->arena);
    if (number < namer->room)
        regions->areas[number] +=
            tile_polygon_ground_area(OGR_F_GetGeometryRef(feature), namer->to_equal_area);
    if (number == regions->count && number < namer->room)
        regions->names[regions->count++] = tile_arena_format(&regions->arena, "%s", name);
    return regions->arena.failed || number >= regions->count ? 0 : (uint32_t)number + 1;
}

// Regions within the grid forget their areas, since their cells tell those as the maps have them.
static tile_status compare_with_grid(ipsm_regions *regions, const tile_grid *grid,
                                     tile_error *error)
{
    const tile_polygons *polygons = &regions->polygons;
    const double *t = grid->transform;
    double east = t[0] + t[1] * grid->width, south = t[3] + t[5] * grid->height;
    bool *beyond = TILE_NEW(&regions->arena, bool, regions->count), met = false;
    if (!beyond)
        return tile_no_memory(error);
    for (size_t i = 0; i < polygons->count; i++) {
        OGREnvelope box;
        bool empty = OGR_G_IsEmpty(polygons->shapes[i]);
        OGR_G_GetEnvelope(polygons->shapes[i], &box);
        met = met ||
              (!empty && box.MaxX > t[0] && box.MinX < east && box.MaxY > south && box.MinY < t[3]);
        beyond[polygons->values[i] - 1] |=
            empty || box.MinX < t[0] - t[1] / 2 || box.MaxX > east + t[1] / 2 ||
            box.MinY < south + t[5] / 2 || box.MaxY > t[3] - t[5] / 2;
    }
    for (size_t r = 0; r < regions->count; r++)
        regions->areas[r] = beyond[r] ? regions->areas[r] : 0;
    return met ? TILE_OK
               : tile_fail_as(error, "regions_miss_maps(file)",
                              "no region of %s meets the maps; is its CRS right?", regions->path);
}

static tile_status read_polygons(ipsm_regions *regions, GDALDatasetH vector, const char *name,
                                 ma_engine *engine, tile_error *error)
{
    OGRLayerH layer;
    TILE_TRY(tile_only_layer(vector, regions->path, &layer, error));
    region_namer namer = {regions, .room = (size_t)TILE_MAX(OGR_L_GetFeatureCount(layer, TRUE), 0)};
    TILE_TRY(find_field(regions, layer, name, &namer.field, error));
    regions->names = TILE_NEW(&regions->arena, char *, namer.room);
    regions->areas = TILE_NEW(&regions->arena, double, namer.room);
    if (regions->arena.failed)
        return tile_no_memory(error);
    regions->polygons.path = regions->path;
    namer.to_equal_area = tile_equal_area_transformation(layer, &engine->stack.grid);
    tile_status status = tile_polygons_read(&regions->polygons, layer, &engine->stack.grid,
                                            name_feature, &namer, error);
    if (namer.to_equal_area)
        OCTDestroyCoordinateTransformation(namer.to_equal_area);
    TILE_TRY(status);
    TILE_TRY(tile_polygons_review(&regions->polygons, engine->pool.observer, error));
    TILE_TRY(compare_with_grid(regions, &engine->stack.grid, error));
    size_t polygons = regions->polygons.count;
    int others = OGR_FD_GetFieldCount(OGR_L_GetLayerDefn(layer)) - (regions->field != NULL);
    if (!name && polygons > 1 && (others > 0 || regions->count == 1))
        tile_note(
            engine->pool.observer, "regions_named(polygons, file, count, _, _, field, _)",
            "the %zu polygons of %s make %zu region%s, named by %s%s; --%s-field chooses the field",
            polygons, regions->path, regions->count, regions->count == 1 ? "" : "s",
            regions->field ? "the field " : "their numbers", regions->field ? regions->field : "",
            regions->are_strata ? "strata" : "region");
    return TILE_OK;
}

static tile_status add_raster(ipsm_regions *regions, tile_stack *stack, tile_layer_kind kind,
                              tile_error *error)
{
    int before = stack->count;
    TILE_TRY(regions->polygons.count
                 ? tile_stack_add_polygons(stack, &regions->polygons, error)
                 : tile_stack_add_file(stack, regions->path, regions->path, error));
    if (stack->count != before + 1)
        return tile_fail(error, "%s has %d bands; regions need one", regions->path,
                         stack->count - before);
    regions->layer = stack->layers[before];
    regions->layer->kind = kind;
    regions->layer->file->follows = true;
    return tile_stack_align(stack, error);
}

tile_status ipsm_regions_open(ipsm_regions *regions, const char *path, const char *field,
                              ma_engine *engine, tile_error *error)
{

    regions->path = path;
    if (!regions->path)
        return field ? tile_misuse(error, "--region-field needs --regions") : TILE_OK;
    GDALDatasetH vector = tile_open_vector(regions->path);
    tile_status status = vector ? read_polygons(regions, vector, field, engine, error)
                                : add_raster(regions, &engine->stack, TILE_MASK, error);
    if (vector)
        GDALClose(vector);
    return status;
}

static void note_overlap(const ipsm_regions *regions, tile_observer *observer)
{
    const tile_polygons *polygons = &regions->polygons;
    if (polygons->zone_count == regions->count || regions->are_strata)
        return;
    tile_polygon_zone first = polygons->zones[regions->count + 1];
    tile_note(observer, "regions_overlap(region, other_region, file, _)",
              "the regions %s and %s of %s overlap%s; a cell counts for each region that holds it",
              regions->names[first.rest - 1], regions->names[first.value - 1], regions->path,
              polygons->zone_count > regions->count + 1 ? ", as do others" : "");
}

static tile_status list_codes(ipsm_regions *regions, ma_engine *engine, ma_node *codes,
                              tile_error *error)
{
    ma_node *table = ma_zone_table(&engine->graph, NULL, codes, codes);
    TILE_TRY(ma_run(engine, &table, 1, error));
    size_t count;
    const ma_zone *zones = ma_zone_entries(table, &count);
    regions->names = TILE_NEW(&regions->arena, char *, count);
    regions->codes = TILE_NEW(&regions->arena, float, count);
    for (; regions->count < count && !regions->arena.failed; regions->count++) {
        float code = regions->codes[regions->count] = zones[regions->count].zone;
        regions->names[regions->count] =
            tile_arena_format(&regions->arena, "%.15g", tile_layer_value(regions->layer, code));
    }
    ma_call_reset(table->call);
    return regions->arena.failed ? tile_no_memory(error) : TILE_OK;
}

tile_status ipsm_regions_burn(ipsm_regions *regions, ma_engine *engine, ma_node **zones,
                              tile_error *error)
{
    ma_graph *graph = &engine->graph;
    *zones = ma_solid(graph, ma_constant(graph, OUTSIDE));
    if (!regions->path)
        return TILE_OK;
    // A raster was only tried as a mask, which has no say in the grid but loses large codes.
    TILE_TRY(add_raster(regions, &engine->stack, TILE_CLASSES, error));
    ma_node *codes = ma_read(graph, regions->layer);
    if (regions->polygons.count)
        note_overlap(regions, engine->pool.observer);
    else
        TILE_TRY(list_codes(regions, engine, codes, error));
    *zones = ma_binary(graph, MA_COVER, codes, ma_constant(graph, OUTSIDE));
    return TILE_OK;
}

size_t ipsm_regions_zone_count(const ipsm_regions *regions)
{
    return TILE_MAX(regions->polygons.zone_count, regions->count) + 1;
}

ipsm_holder ipsm_first_holder(const ipsm_regions *regions, float zone)
{
    if (zone == OUTSIDE)
        return (ipsm_holder){regions->count};
    if (!regions->codes) {
        tile_polygon_zone own = regions->polygons.zones[(size_t)zone];
        return (ipsm_holder){own.value - 1, own.rest};
    }
    size_t first = 0;
    for (size_t count = regions->count; count > 1; count -= count / 2)
        first += regions->codes[first + count / 2] <= zone ? count / 2 : 0;
    return (ipsm_holder){first};
}

void ipsm_next_holder(const ipsm_regions *regions, ipsm_holder *holder)
{
    *holder = holder->rest ? ipsm_first_holder(regions, (float)holder->rest)
                           : (ipsm_holder){regions->count, 0, holder->region == regions->count};
}

void ipsm_regions_close(ipsm_regions *regions)
{
    tile_polygons_free(&regions->polygons);
    tile_arena_clear(&regions->arena);
    *regions = (ipsm_regions){0};
}
