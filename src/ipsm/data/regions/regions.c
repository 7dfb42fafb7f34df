// Reads regions, and brings polygons onto the grid.
#include "ipsm/data/regions/regions.h"
#include "tiling/crs.h"

#include <cpl_conv.h>
#include <cpl_string.h>

enum {
    MOST_COMPARED = 10000 // polygons, each with every other
};

// *field is -1 where features go by their numbers.
static tile_status find_field(const ipsm_regions *regions, OGRLayerH layer, const char *name,
                              int *field, tile_error *error)
{
    OGRFeatureDefnH fields = OGR_L_GetLayerDefn(layer);
    int count = OGR_FD_GetFieldCount(fields);
    *field = name ? OGR_FD_GetFieldIndex(fields, name) : -1;
    for (int i = count; !name && i-- > 0;)
        if (OGR_Fld_GetType(OGR_FD_GetFieldDefn(fields, i)) == OFTString)
            *field = i;
    if (*field >= 0 || !name)
        return TILE_OK;
    tile_error_set(error, "%s has no field %s; there are", regions->path, name);
    for (int i = 0; i < count; i++)
        tile_error_set(error, "%s%s %s", error->message, i ? "," : "",
                       OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(fields, i)));
    return TILE_FAILED;
}

// `known` gives each name so far its zone.
static tile_status add_feature(ipsm_regions *regions, OGRFeatureH feature, int field,
                               OGRSpatialReferenceH crs, json_t *known, tile_error *error)
{
    if (!OGR_F_GetGeometryRef(feature))
        return TILE_OK;
    const char *name = field < 0 ? CPLSPrintf("%lld", OGR_F_GetFID(feature))
                                 : OGR_F_GetFieldAsString(feature, field);
    if (!json_object_get(known, name)) {
        regions->names[regions->name_count++] = tile_arena_format(&regions->arena, "%s", name);
        json_object_set_new_nocheck(known, name, json_real((double)regions->name_count));
    }
    if (regions->arena.failed)
        return tile_no_memory(error);
    return tile_polygons_add(&regions->polygons, feature, crs,
                             json_real_value(json_object_get(known, name)), error);
}

static tile_status read_polygons(ipsm_regions *regions, GDALDatasetH vector, const char *name,
                                 const tile_grid *grid, tile_error *error)
{
    if (GDALDatasetGetLayerCount(vector) > 1)
        return tile_fail(error, "%s has %d layers; regions need a file with one", regions->path,
                         GDALDatasetGetLayerCount(vector));
    OGRLayerH layer = GDALDatasetGetLayer(vector, 0);
    int field;
    TILE_TRY(find_field(regions, layer, name, &field, error));
    size_t count = (size_t)TILE_MAX(OGR_L_GetFeatureCount(layer, TRUE), 0);
    regions->names = TILE_NEW(&regions->arena, char *, count);
    regions->polygons.path = regions->path;
    if (regions->arena.failed)
        return tile_no_memory(error);
    OGRSpatialReferenceH crs = tile_crs_new(grid->crs);

    json_t *known = json_object();
    tile_status status = TILE_OK;
    OGR_L_ResetReading(layer);
    for (OGRFeatureH feature; status == TILE_OK && regions->polygons.count < count &&
                              (feature = OGR_L_GetNextFeature(layer));
         OGR_F_Destroy(feature))
        status = add_feature(regions, feature, field, crs, known, error);
    json_decref(known);
    tile_crs_free(crs);
    if (status == TILE_OK && regions->polygons.count == 0)
        return tile_fail(error, "%s holds no polygons", regions->path);
    return status;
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

    return tile_stack_align(stack, error);
}

static bool covers(OGRGeometryH shape, const OGREnvelope *box, OGRGeometryH point)
{
    double x = OGR_G_GetX(point, 0), y = OGR_G_GetY(point, 0);
    return x > box->MinX && x < box->MaxX && y > box->MinY && y < box->MaxY &&
           OGR_G_Contains(shape, point);
}

// Finds regions that are nested or repeated, as when provinces come with their districts. Slivers
// along borders are common and harmless, so one inner point stands for each polygon.
static void note_overlap(ipsm_regions *regions, tile_observer *observer)
{
    size_t count = TILE_MIN(regions->polygons.count, MOST_COMPARED);
    OGREnvelope *boxes = TILE_NEW(&regions->arena, OGREnvelope, count);
    for (size_t i = 0; boxes && i < count; i++)
        OGR_G_GetEnvelope(regions->polygons.shapes[i], &boxes[i]);
    bool found = false;
    for (size_t i = 0; boxes && i < count && !found; i++) {
        OGRGeometryH point = OGR_G_PointOnSurface(regions->polygons.shapes[i]);
        for (size_t j = 0; point && !OGR_G_IsEmpty(point) && j < count && !found; j++) {
            found = regions->polygons.values[j] != regions->polygons.values[i] &&
                    covers(regions->polygons.shapes[j], &boxes[j], point);
            if (found)
                tile_note(
                    observer,
                    "the regions %s and %s of %s overlap; a cell counts only for the later one",
                    regions->names[(size_t)regions->polygons.values[TILE_MIN(i, j)] - 1],
                    regions->names[(size_t)regions->polygons.values[TILE_MAX(i, j)] - 1],
                    regions->path);
        }
        OGR_G_DestroyGeometry(point);
    }
}

tile_status ipsm_regions_open(ipsm_regions *regions, const ipsm_job *job, ma_engine *engine,
                              tile_error *error)
{
    const char *field = job->settings.region_field;
    regions->path = job->settings.regions;
    if (!regions->path)
        return field ? tile_misuse(error, "--region-field needs --regions") : TILE_OK;
    GDALDatasetH vector = GDALOpenEx(regions->path, GDAL_OF_VECTOR, NULL, NULL, NULL);
    tile_status status = vector && GDALDatasetGetLayerCount(vector) > 0
                             ? read_polygons(regions, vector, field, &engine->stack.grid, error)
                             : add_raster(regions, &engine->stack, TILE_MASK, error);
    if (vector)
        GDALClose(vector);
    if (status == TILE_OK && regions->polygons.count > 1)
        note_overlap(regions, engine->pool.observer);
    return status;
}

// A raster was only tried as a mask, which has no say in the grid but loses large codes.
tile_status ipsm_regions_burn(ipsm_regions *regions, tile_stack *stack, tile_error *error)
{
    return add_raster(regions, stack, TILE_CLASSES, error);
}

void ipsm_regions_close(ipsm_regions *regions)
{
    tile_polygons_free(&regions->polygons);
    tile_arena_clear(&regions->arena);
    *regions = (ipsm_regions){0};
}
