// Reads regions, and brings polygons onto the grid.
#include "ipsm/regions/regions.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <gdal_alg.h>
#include <ogr_srs_api.h>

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
    OGRGeometryH shape = OGR_F_StealGeometry(feature);
    if (!shape)
        return TILE_OK;
    size_t index = regions->shape_count++;
    regions->shapes[index] = shape;
    if (OGR_G_GetDimension(shape) != 2 && !OGR_G_IsEmpty(shape))
        return tile_fail(error, "%s holds a %s; regions are polygons", regions->path,
                         OGR_G_GetGeometryName(shape));
    if (crs && OGR_G_GetSpatialReference(shape) && OGR_G_TransformTo(shape, crs) != OGRERR_NONE)
        return tile_fail(error, "cannot bring feature %lld of %s into the grid's CRS",
                         OGR_F_GetFID(feature), regions->path);
    const char *name = field < 0 ? CPLSPrintf("%lld", OGR_F_GetFID(feature))
                                 : OGR_F_GetFieldAsString(feature, field);
    if (!json_object_get(known, name)) {
        regions->names[regions->name_count++] = tile_arena_format(&regions->arena, "%s", name);
        json_object_set_new_nocheck(known, name, json_real((double)regions->name_count));
    }
    regions->zones[index] = json_real_value(json_object_get(known, name));
    return regions->arena.failed ? tile_no_memory(error) : TILE_OK;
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
    regions->shapes = TILE_NEW(&regions->arena, OGRGeometryH, count);
    regions->zones = TILE_NEW(&regions->arena, double, count);
    if (regions->arena.failed)
        return tile_no_memory(error);
    OGRSpatialReferenceH crs = grid->crs[0] ? OSRNewSpatialReference(grid->crs) : NULL;
    if (crs)
        OSRSetAxisMappingStrategy(crs, OAMS_TRADITIONAL_GIS_ORDER);
    json_t *known = json_object();
    tile_status status = TILE_OK;
    OGR_L_ResetReading(layer);
    for (OGRFeatureH feature; status == TILE_OK && regions->shape_count < count &&
                              (feature = OGR_L_GetNextFeature(layer));
         OGR_F_Destroy(feature))
        status = add_feature(regions, feature, field, crs, known, error);
    json_decref(known);
    if (crs)
        OSRRelease(crs);
    if (status == TILE_OK && regions->shape_count == 0)
        return tile_fail(error, "%s holds no polygons", regions->path);
    return status;
}

static tile_status add_raster(ipsm_regions *regions, tile_stack *stack, const char *source,
                              tile_layer_kind kind, tile_error *error)
{
    int before = stack->count;
    TILE_TRY(tile_stack_add_file(stack, regions->path, source, error));
    if (stack->count != before + 1)
        return tile_fail(error, "%s has %d bands; regions need one", regions->path,
                         stack->count - before);
    regions->layer = stack->layers[before];
    regions->layer->kind = kind;
    regions->layer->file->temporary = regions->layer->file->temporary || source != regions->path;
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
    size_t count = TILE_MIN(regions->shape_count, MOST_COMPARED);
    OGREnvelope *boxes = TILE_NEW(&regions->arena, OGREnvelope, count);
    for (size_t i = 0; boxes && i < count; i++)
        OGR_G_GetEnvelope(regions->shapes[i], &boxes[i]);
    bool found = false;
    for (size_t i = 0; boxes && i < count && !found; i++) {
        OGRGeometryH point = OGR_G_PointOnSurface(regions->shapes[i]);
        for (size_t j = 0; point && !OGR_G_IsEmpty(point) && j < count && !found; j++) {
            found = regions->zones[j] != regions->zones[i] &&
                    covers(regions->shapes[j], &boxes[j], point);
            if (found)
                tile_note(
                    observer,
                    "the regions %s and %s of %s overlap; a cell counts only for the later one",
                    regions->names[(size_t)regions->zones[TILE_MIN(i, j)] - 1],
                    regions->names[(size_t)regions->zones[TILE_MAX(i, j)] - 1], regions->path);
        }
        OGR_G_DestroyGeometry(point);
    }
}

tile_status ipsm_regions_open(ipsm_regions *regions, const ipsm_job *job, ma_engine *engine,
                              tile_error *error)
{
    const char *field = ipsm_job_text(job, "region-field");
    regions->path = ipsm_job_text(job, "regions");
    if (!regions->path)
        return field ? tile_misuse(error, "--region-field needs --regions") : TILE_OK;
    GDALDatasetH vector = GDALOpenEx(regions->path, GDAL_OF_VECTOR, NULL, NULL, NULL);
    tile_status status = vector && GDALDatasetGetLayerCount(vector) > 0
                             ? read_polygons(regions, vector, field, &engine->stack.grid, error)
                             : add_raster(regions, &engine->stack, regions->path, TILE_MASK, error);
    if (vector)
        GDALClose(vector);
    if (status == TILE_OK && regions->shape_count > 1)
        note_overlap(regions, engine->pool.observer);
    return status;
}

// Zones are long runs of one value, so even a national grid of them takes little memory.
tile_status ipsm_regions_burn(ipsm_regions *regions, tile_stack *stack, tile_error *error)
{
    // A raster was only tried as a mask, which has no say in the grid but loses large codes.
    if (regions->layer)
        return add_raster(regions, stack, regions->path, TILE_CLASSES, error);
    const char *source =
        tile_arena_format(&regions->arena, "/vsimem/ipsm_regions_%p.tif", (void *)regions);
    char *options[] = {"COMPRESS=DEFLATE", "ZLEVEL=1", "SPARSE_OK=YES", "BIGTIFF=YES", NULL};
    tile_grid grid = stack->grid;
    GDALDataType type = regions->name_count <= UINT16_MAX ? GDT_UInt16 : GDT_Int32;
    GDALDatasetH raster = source ? GDALCreate(GDALGetDriverByName("GTiff"), source, grid.width,
                                              grid.height, 1, type, options)
                                 : NULL;
    if (!raster)
        return tile_no_memory(error);
    GDALSetGeoTransform(raster, grid.transform);
    GDALSetProjection(raster, grid.crs);
    GDALSetRasterNoDataValue(GDALGetRasterBand(raster, 1), 0);
    char *burning[] = {"OPTIM=RASTER", "CHUNKYSIZE=256", NULL};
    CPLErr result =
        GDALRasterizeGeometries(raster, 1, &(int){1}, (int)regions->shape_count, regions->shapes,
                                NULL, NULL, regions->zones, burning, NULL, NULL);
    GDALClose(raster);
    tile_status status = result == CE_None ? add_raster(regions, stack, source, TILE_CLASSES, error)
                                           : tile_fail(error, "cannot use the regions %s (%s)",
                                                       regions->path, CPLGetLastErrorMsg());
    if (!regions->layer)
        VSIUnlink(source);
    return status;
}

void ipsm_regions_close(ipsm_regions *regions)
{
    for (size_t i = 0; i < regions->shape_count; i++)
        OGR_G_DestroyGeometry(regions->shapes[i]);
    tile_arena_clear(&regions->arena);
    *regions = (ipsm_regions){0};
}
