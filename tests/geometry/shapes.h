// What the tests of geometry share: grids, polygon files, and the table of totals.
#pragma once

#include "tests/support/support.h"
#include "tiling/crs.h"

#include <cpl_string.h>
#include <ogr_api.h>
#include <stdlib.h>

typedef struct {
    const char *crs;
    double west, north, size;
    int width, height;
} test_grid;

// With `cells` NULL, all are 1.
static inline void write_grid(const char *path, test_grid grid, const double *cells)
{
    double *ones = test_memory((size_t)grid.width * grid.height, sizeof *ones);
    for (int i = 0; i < grid.width * grid.height; i++)
        ones[i] = 1;
    test_write_raster(
        path, (test_raster){grid.width, grid.height, .cells = cells ? cells : ones, .crs = grid.crs,
                            .transform = {grid.west, grid.size, 0, grid.north, 0, -grid.size}});
}

// The x of every cell's centre in another CRS, and after those the y.
static inline double *centres_in(const char *crs, test_grid grid)
{
    int count = grid.width * grid.height;
    double *x = test_memory(2 * (size_t)count, sizeof *x), *y = x + count;
    for (int row = 0, i = 0; row < grid.height; row++)
        for (int column = 0; column < grid.width; column++, i++) {
            x[i] = grid.west + (column + 0.5) * grid.size;
            y[i] = grid.north - (row + 0.5) * grid.size;
        }
    OGRCoordinateTransformationH way = tile_transformation(grid.crs, crs);
    OCTTransformEx(way, count, x, y, NULL, NULL);
    OCTDestroyCoordinateTransformation(way);
    return x;
}

static inline const char *box_wkt(double west, double south, double east, double north)
{
    return test_format("POLYGON((%f %f,%f %f,%f %f,%f %f,%f %f))", west, south, east, south, east,
                       north, west, north, west, south);
}

// A GeoPackage from pairs of a name and its WKT, which end with NULL. `crs` may be NULL.
static inline void write_polygons(const char *path, const char *crs, const char *const *pairs)
{
    VSIUnlink(path);
    GDALDatasetH file = GDALCreate(GDALGetDriverByName("GPKG"), path, 0, 0, 0, GDT_Unknown, NULL);
    OGRSpatialReferenceH own = tile_crs_new(crs);
    OGRLayerH layer = GDALDatasetCreateLayer(file, "regions", own, wkbUnknown, NULL);
    OGRFieldDefnH field = OGR_Fld_Create("name", OFTString);
    OGR_L_CreateField(layer, field, TRUE);
    OGR_Fld_Destroy(field);
    GDALDatasetStartTransaction(file, FALSE);
    for (; *pairs; pairs += 2) {
        OGRFeatureH feature = OGR_F_Create(OGR_L_GetLayerDefn(layer));
        OGRGeometryH shape;
        assert_int_equal(OGR_G_CreateFromWkt(&(char *){(char *)pairs[1]}, NULL, &shape), 0);
        OGR_F_SetFieldString(feature, 0, pairs[0]);
        OGR_F_SetGeometryDirectly(feature, shape);
        assert_int_equal(OGR_L_CreateFeature(layer, feature), 0);
        OGR_F_Destroy(feature);
    }
    GDALDatasetCommitTransaction(file);
    GDALClose(file);
    tile_crs_free(own);
}

enum {
    AT_CELLS = 3,
    AT_AREA,
    AT_MEAN,
    AT_SD,
    AT_MIN,
    AT_MAX,
    AT_TOTAL,
    AT_MEAN_LOWER,
    AT_MEAN_UPPER,
    AT_TOTAL_LOWER,
    AT_TOTAL_UPPER
};

// From the first row that starts so; NaN if the field is empty.
static inline double figure_in(const char *table, const char *start, int column)
{
    const char *key = test_format("\n%s,", start);
    assert_contains(table, key);
    const char *at = strstr(table, key) + 1;
    for (; column > 0; column--)
        at += strcspn(at, ",") + 1;
    return *at == ',' || *at == '\n' ? NAN : strtod(at, NULL);
}

static inline const char *totals_of(const char *arguments)
{
    test_succeeds("ipsm totals %s --out totals.csv --overwrite", arguments);
    return test_read_text("totals.csv");
}
