// Adds a mask to a stack: a raster as it is, polygons burnt onto the grid.
#include "tiling/input/parts.h"

#include <cpl_conv.h>
#include <gdal_alg.h>
#include <ogr_api.h>
#include <stdio.h>

static tile_status burn_layers(GDALDatasetH raster, GDALDatasetH vector, const char *path,
                               tile_error *error)
{
    int band = 1;
    double inside = 1;
    char *options[] = {"CHUNKYSIZE=256", NULL};
    for (int i = 0; i < GDALDatasetGetLayerCount(vector); i++) {
        OGRLayerH layer = GDALDatasetGetLayer(vector, i);
        OGRwkbGeometryType type = wkbFlatten(OGR_L_GetGeomType(layer));
        if (type == wkbNone)
            continue;
        if (type != wkbUnknown && !OGR_GT_IsSurface(type) &&
            !OGR_GT_IsSubClassOf(type, wkbMultiSurface))
            return tile_fail(error, "the mask %s holds a %s layer; it needs polygons", path,
                             OGRGeometryTypeToName(type));
        if (GDALRasterizeLayers(raster, 1, &band, 1, &layer, NULL, NULL, &inside, options, NULL,
                                NULL) != CE_None)
            return tile_fail(error, "cannot use the mask %s (%s)", path, CPLGetLastErrorMsg());
    }
    return TILE_OK;
}

// Compressed, the mask of even a national grid takes little memory.
static tile_status add_polygons(tile_stack *stack, GDALDatasetH vector, const char *path,
                                tile_error *error)
{
    char source[64];
    snprintf(source, sizeof source, "/vsimem/ipsm_mask_%p_%d.tif", (void *)stack, stack->count);
    char *options[] = {"COMPRESS=PACKBITS", "SPARSE_OK=YES", "BIGTIFF=YES", NULL};
    tile_grid grid = stack->grid;
    GDALDatasetH raster = GDALCreate(GDALGetDriverByName("GTiff"), source, grid.width, grid.height,
                                     1, GDT_Byte, options);
    if (!raster)
        return tile_fail(error, "cannot use the mask %s (%s)", path, CPLGetLastErrorMsg());
    GDALSetGeoTransform(raster, grid.transform);
    GDALSetProjection(raster, grid.crs);
    tile_status status = burn_layers(raster, vector, path, error);
    GDALClose(raster);
    if (status == TILE_OK)
        status = tile_stack_add_file(stack, path, source, error);
    if (status == TILE_OK)
        stack->layers[stack->count - 1]->file->temporary = true;
    else
        VSIUnlink(source);
    return status;
}

tile_status tile_stack_add_mask(tile_stack *stack, const char *path, tile_error *error)
{
    int before = stack->count;
    GDALDatasetH vector = GDALOpenEx(path, GDAL_OF_VECTOR, NULL, NULL, NULL);
    tile_status status = vector && GDALDatasetGetLayerCount(vector) > 0
                             ? add_polygons(stack, vector, path, error)
                             : tile_stack_add_file(stack, path, path, error);
    if (vector)
        GDALClose(vector);
    TILE_TRY(status);
    if (stack->count != before + 1)
        return tile_fail(error, "the mask %s has %d bands; it needs one", path,
                         stack->count - before);
    stack->layers[before]->kind = TILE_MASK;
    return tile_stack_align(stack, error);
}
