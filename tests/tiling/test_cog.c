// Cloud-optimised files: their cells, overviews and layout, as GDAL reads them.
#include "tests/support/support.h"
#include "tiling/output/cog.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <unistd.h>

enum {
    WIDTH = 601,
    HEIGHT = 299
};

static float cells[WIDTH * HEIGHT];

static void write_cog(tile_output output, const char *options, int threads)
{
    uint64_t seed = 3;
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        cells[i] =
            i % WIDTH < 256 || test_below(&seed, 5) == 0 ? NAN : (float)test_below(&seed, 250);
    tile_grid grid = {WIDTH, HEIGHT, {10, 1, 0, 20, 0, -1}, ""};
    output.path = output.part = "plain.tif";
    output.description = "clay";
    unlink(output.part);
    tile_error error;
    tile_pool pool;
    tile_writer *writer;
    char **list = CSLTokenizeString(options);
    tile_gdal_enter();
    assert_ok(tile_pool_start(&pool, threads, NULL, &error), &error);
    assert_ok(tile_writer_open(&writer, &output, &grid, &error), &error);
    assert_ok(tile_writer_put(writer, pool.workers, (tile_window){0, 0, WIDTH, HEIGHT},
                              &(tile_plane){cells, WIDTH}, &error),
              &error);
    assert_ok(tile_writer_finish(writer, &error), &error);
    assert_ok(tile_cog_write(writer, "cog.tif", list, &pool, &error), &error);
    tile_writer_close(writer);
    tile_pool_stop(&pool);
    tile_gdal_leave();
    CSLDestroy(list);
}

static test_raster read_band(GDALRasterBandH band)
{
    int width = GDALGetRasterBandXSize(band), height = GDALGetRasterBandYSize(band);
    double *values = test_memory((size_t)width * (size_t)height, sizeof *values);
    assert_int_equal(
        GDALRasterIO(band, GF_Read, 0, 0, width, height, values, width, height, GDT_Float64, 0, 0),
        CE_None);
    double nodata = GDALGetRasterNoDataValue(band, NULL);
    for (int i = 0; i < width * height; i++)
        values[i] = values[i] == nodata ? NAN : values[i];
    return (test_raster){width, height, .cells = values};
}

// A negative tolerance asks for one of the four cells in place of their mean.
static void check_halved(test_raster fine, test_raster coarse, double tolerance)
{
    assert_int_equal(coarse.width, (fine.width + 1) / 2);
    assert_int_equal(coarse.height, (fine.height + 1) / 2);
    for (int i = 0; i < coarse.width * coarse.height; i++) {
        double sum = 0, count = 0, match = NAN;
        for (int k = 0; k < 4; k++) {
            int column = i % coarse.width * 2 + k % 2, row = i / coarse.width * 2 + k / 2;
            double value = column < fine.width && row < fine.height
                               ? fine.cells[row * fine.width + column]
                               : NAN;
            sum += isnan(value) ? 0 : value;
            count += !isnan(value);
            match = value == coarse.cells[i] || isnan(match) ? value : match;
        }
        double mean = count > 0 ? sum / count : NAN;
        assert_near(coarse.cells[i], tolerance < 0 ? match : mean, fmax(tolerance, 0));
    }
}

// Returns the offset of the first block.
static GIntBig check_order(GDALRasterBandH band, GIntBig before)
{
    int side, height;
    GDALGetBlockSize(band, &side, &height);
    assert_int_equal(side, height);
    for (int row = (GDALGetRasterBandYSize(band) - 1) / side; row >= 0; row--)
        for (int column = (GDALGetRasterBandXSize(band) - 1) / side; column >= 0; column--) {
            GIntBig offset = CPLAtoGIntBig(
                GDALGetMetadataItem(band, CPLSPrintf("BLOCK_OFFSET_%d_%d", column, row), "TIFF"));
            assert_true(offset < before);
            before = offset;
        }
    return before;
}

static void check_cog(int overviews, double tolerance, const char *codec)
{
    GDALDatasetH cog = GDALOpen("cog.tif", GA_ReadOnly);
    assert_non_null(cog);
    assert_string_equal(GDALGetMetadataItem(cog, "LAYOUT", "IMAGE_STRUCTURE"), "COG");
    assert_string_equal(GDALGetMetadataItem(cog, "COMPRESSION", "IMAGE_STRUCTURE"), codec);
    double transform[6];
    GDALGetGeoTransform(cog, transform);
    assert_near(transform[3], 20, 0);
    GDALRasterBandH band = GDALGetRasterBand(cog, 1);
    assert_string_equal(GDALGetDescription(band), "clay");
    assert_int_equal(GDALGetOverviewCount(band), overviews);
    test_raster fine = read_band(band);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        assert_near(fine.cells[i], cells[i], 0);
    GIntBig first = check_order(band, INT64_MAX);
    for (int i = 0; i < overviews; i++) {
        GDALRasterBandH overview = GDALGetOverview(band, i);
        test_raster coarse = read_band(overview);
        check_halved(fine, coarse, tolerance);
        fine = coarse;
        first = check_order(overview, first);
        assert_true(CPLAtoGIntBig(GDALGetMetadataItem(overview, "IFD_OFFSET", "TIFF")) < first);
    }
    GDALClose(cog);
}

static void overviews_are_means_of_the_valid_cells(void **state)
{
    write_cog((tile_output){0}, "", 2);
    check_cog(2, 1e-4, "DEFLATE");
    write_cog((tile_output){.type = GDT_Int16}, "BIGTIFF=YES", 2);
    check_cog(2, 0.5, "DEFLATE");
    test_succeeds("head -c 3 cog.tif | grep -q II+");
}

// Shards and a small memory budget make low blocks.
static void blocks_are_square_whatever_the_plain_ones_were(void **state)
{
    write_cog((tile_output){.block_height = 16}, "", 3);
    check_cog(2, 1e-4, "DEFLATE");
}

static void options_of_the_cog_driver(void **state)
{
    write_cog((tile_output){0}, "BLOCKSIZE=32 COMPRESS=DEFLATE COMPRESS=LZW PREDICTOR=YES", 1);
    check_cog(5, 1e-4, "LZW");
    write_cog((tile_output){0}, "OVERVIEWS=NONE", 1);
    check_cog(0, 0, "DEFLATE");
}

static void numbers_that_name_things_are_not_averaged(void **state)
{
    write_cog((tile_output){.nominal = true}, "", 2);
    check_cog(2, -1, "DEFLATE");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overviews_are_means_of_the_valid_cells),
        cmocka_unit_test(blocks_are_square_whatever_the_plain_ones_were),
        cmocka_unit_test(options_of_the_cog_driver),
        cmocka_unit_test(numbers_that_name_things_are_not_averaged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
