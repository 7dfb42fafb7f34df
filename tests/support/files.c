// Makes and reads the files of tests, without the code under test.
#include "tests/support/support.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <ogr_srs_api.h>
#include <unistd.h>

double test_x(int column)
{
    return 500005 + 10.0 * column;
}

double test_y(int row)
{
    return 3999995 - 10.0 * row;
}

void test_write_raster(const char *path, test_raster raster)
{
    GDALAllRegister();
    int bands = raster.bands ? raster.bands : 1;
    char **options = CSLTokenizeString(raster.options ? raster.options : "");
    GDALDatasetH dataset =
        GDALCreate(GDALGetDriverByName("GTiff"), path, raster.width, raster.height, bands,
                   raster.type ? raster.type : GDT_Float32, options);
    CSLDestroy(options);
    assert_non_null(dataset);
    GDALSetGeoTransform(dataset, raster.transform[1] != 0
                                     ? raster.transform
                                     : (double[]){500000, 10, 0, 4000000, 0, -10});
    OGRSpatialReferenceH crs = OSRNewSpatialReference(NULL);
    if (OSRSetFromUserInput(crs, raster.crs ? raster.crs : "EPSG:32632") == OGRERR_NONE)
        GDALSetSpatialRef(dataset, crs);
    OSRDestroySpatialReference(crs);

    size_t count = (size_t)raster.width * (size_t)raster.height * (size_t)bands;
    double *cells = test_memory(count, sizeof *cells);
    for (size_t i = 0; i < count; i++)
        cells[i] = isnan(raster.cells[i]) && raster.nodata != 0 ? raster.nodata : raster.cells[i];
    for (int band = 1; band <= bands && raster.nodata != 0; band++)
        GDALSetRasterNoDataValue(GDALGetRasterBand(dataset, band), raster.nodata);
    assert_int_equal(GDALDatasetRasterIO(dataset, GF_Write, 0, 0, raster.width, raster.height,
                                         cells, raster.width, raster.height, GDT_Float64, bands,
                                         NULL, 0, 0, 0),
                     CE_None);
    GDALClose(dataset);
}

test_raster test_read_raster(const char *path)
{
    GDALAllRegister();
    GDALDatasetH dataset = GDALOpen(path, GA_ReadOnly);
    if (!dataset)
        fail_msg("cannot open %s", path);
    GDALRasterBandH band = GDALGetRasterBand(dataset, 1);
    int declared;
    test_raster raster = {.width = GDALGetRasterXSize(dataset),
                          .height = GDALGetRasterYSize(dataset),
                          .bands = GDALGetRasterCount(dataset),
                          .type = GDALGetRasterDataType(band),
                          .nodata = GDALGetRasterNoDataValue(band, &declared),
                          .crs = test_format("%s", GDALGetProjectionRef(dataset))};
    GDALGetGeoTransform(dataset, raster.transform);
    size_t count = (size_t)raster.width * (size_t)raster.height;
    double *cells = test_memory(count, sizeof *cells), scale = GDALGetRasterScale(band, NULL);
    assert_int_equal(GDALRasterIO(band, GF_Read, 0, 0, raster.width, raster.height, cells,
                                  raster.width, raster.height, GDT_Float64, 0, 0),
                     CE_None);
    for (size_t i = 0; i < count; i++)
        cells[i] = declared && cells[i] == raster.nodata ? NAN : cells[i] * scale;
    GDALClose(dataset);
    raster.cells = cells;
    return raster;
}

void test_same_rasters(const char *first, const char *second, double tolerance)
{
    test_raster a = test_read_raster(first), b = test_read_raster(second);
    assert_int_equal(a.width, b.width);
    assert_int_equal(a.height, b.height);
    for (int i = 0; i < a.width * a.height; i++)
        if (!(fabs(a.cells[i] - b.cells[i]) <= tolerance) &&
            !(isnan(a.cells[i]) && isnan(b.cells[i])))
            fail_msg("row %d, column %d: %.9g in %s, %.9g in %s", i / a.width, i % a.width,
                     a.cells[i], first, b.cells[i], second);
}

void test_write_text(const char *path, const char *text)
{
    VSILFILE *file = VSIFOpenL(path, "wb");
    assert_non_null(file);
    assert_int_equal(VSIFWriteL(text, 1, strlen(text), file), strlen(text));
    VSIFCloseL(file);
}

char *test_read_text(const char *path)
{
    GByte *bytes = NULL;
    if (!VSIIngestFile(NULL, path, &bytes, NULL, -1))
        fail_msg("cannot read %s", path);
    char *text = test_format("%s", bytes ? (const char *)bytes : "");
    VSIFree(bytes);
    return text;
}

json_t *test_read_json(const char *path)
{
    json_error_t problem;
    json_t **kept = test_memory(1, sizeof *kept);
    if (!(*kept = json_load_file(path, 0, &problem)))
        fail_msg("%s: %s", path, problem.text);
    return *kept;
}

json_t *test_member(json_t *root, const char *path)
{
    char *rest = test_format("%s", path);
    for (const char *key; root && (key = strsep(&rest, "."));)
        root = json_is_array(root) ? json_array_get(root, strtoul(key, NULL, 10))
                                   : json_object_get(root, key);
    if (!root)
        fail_msg("there is no member %s", path);
    return root;
}

double test_number(json_t *root, const char *path)
{
    json_t *member = test_member(root, path);
    return json_is_number(member) ? json_number_value(member) : NAN;
}

bool test_exists(const char *path)
{
    return access(path, F_OK) == 0;
}
