// Brings polygons into the grid's CRS, and burns them onto the grid.
#include "tiling/input/polygons.h"

#include <gdal_alg.h>
#include <math.h>

tile_status tile_polygons_add(tile_polygons *polygons, OGRFeatureH feature,
                              OGRSpatialReferenceH crs, double value, tile_error *error)
{
    if (!tile_buffer_reserve(&polygons->shape_memory,
                             (polygons->count + 1) * sizeof(OGRGeometryH)) ||
        !tile_buffer_reserve(&polygons->value_memory, (polygons->count + 1) * sizeof(double)))
        return tile_no_memory(error);
    polygons->shapes = polygons->shape_memory.data;
    polygons->values = polygons->value_memory.data;
    OGRGeometryH shape = OGR_F_StealGeometry(feature);
    if (!shape)
        return TILE_OK;
    polygons->shapes[polygons->count] = shape;
    polygons->values[polygons->count++] = value;
    if (OGR_G_GetDimension(shape) != 2 && !OGR_G_IsEmpty(shape))
        return tile_fail(error, "%s holds a %s; it needs polygons", polygons->path,
                         OGR_G_GetGeometryName(shape));
    if (crs && OGR_G_GetSpatialReference(shape) && OGR_G_TransformTo(shape, crs) != OGRERR_NONE)
        return tile_fail(error, "cannot bring feature %lld of %s into the grid's CRS",
                         OGR_F_GetFID(feature), polygons->path);
    return TILE_OK;
}

// Polygons give long runs of one value, so even a national grid of them takes little memory.
tile_status tile_stack_add_polygons(tile_stack *stack, const tile_polygons *polygons,
                                    tile_error *error)
{
    const char *source = tile_arena_format(&stack->arena, "/vsimem/ipsm_polygons_%p_%d.tif",
                                           (void *)stack, stack->count);
    char *options[] = {"COMPRESS=DEFLATE", "ZLEVEL=1", "SPARSE_OK=YES", "BIGTIFF=YES", NULL};
    double highest = 0;
    for (size_t i = 0; i < polygons->count; i++)
        highest = fmax(highest, polygons->values[i]);
    GDALDataType type = highest <= UINT8_MAX    ? GDT_Byte
                        : highest <= UINT16_MAX ? GDT_UInt16
                                                : GDT_Int32;
    tile_grid grid = stack->grid;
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
        GDALRasterizeGeometries(raster, 1, &(int){1}, (int)polygons->count, polygons->shapes, NULL,
                                NULL, polygons->values, burning, NULL, NULL);
    GDALClose(raster);
    tile_status status = result == CE_None
                             ? tile_stack_add_file(stack, polygons->path, source, error)
                             : tile_fail(error, "cannot use the polygons of %s (%s)",
                                         polygons->path, CPLGetLastErrorMsg());
    if (status == TILE_OK)
        stack->layers[stack->count - 1]->file->temporary = true;
    else
        VSIUnlink(source);
    return status;
}

void tile_polygons_free(tile_polygons *polygons)
{
    for (size_t i = 0; i < polygons->count; i++)
        OGR_G_DestroyGeometry(polygons->shapes[i]);
    tile_buffer_free(&polygons->shape_memory);
    tile_buffer_free(&polygons->value_memory);
}
