// Cloud-optimised files: their cells, overviews and layout, as GDAL reads them.
#include "tests/support/support.h"
#include "tiling/output/cog.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <unistd.h>

#define VALIDATE                                                                                   \
    "/usr/bin/python3 -m osgeo_utils.samples.validate_cloud_optimized_geotiff --full-check=yes "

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
    assert_ok(tile_cogs_write(&(tile_cog){writer, "cog.tif"}, 1, list, &pool, &error), &error);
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
    write_cog((tile_output){.type = GDT_Int16, .keeps_halves = true}, "BIGTIFF=YES", 2);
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
    if (strstr(GDALGetDriverCreationOptionList(GDALGetDriverByName("COG")), "LERC_DEFLATE")) {
        write_cog((tile_output){0}, "COMPRESS=LERC_DEFLATE", 1);
        check_cog(2, 1e-4, "LERC_DEFLATE");
    }
    write_cog((tile_output){0}, "OVERVIEWS=NONE", 1);
    check_cog(0, 0, "DEFLATE");
}

static void numbers_that_name_things_are_not_averaged(void **state)
{
    write_cog((tile_output){.nominal = true, .keeps_halves = true}, "", 2);
    check_cog(2, -1, "DEFLATE");
}

// The validator's full check also reads the bytes before and after every block.
static void gdals_validator_accepts_predicted_maps(void **state)
{
    enum {
        COLUMNS = 1100,
        ROWS = 700
    };
    double *heights = test_memory((size_t)COLUMNS * ROWS, sizeof *heights);
    uint64_t seed = 5;
    // The corner without data holds a whole block.
    for (int i = 0; i < COLUMNS * ROWS; i++)
        heights[i] = i % COLUMNS < 300 && i / COLUMNS < 300 ? NAN : 100 * test_random(&seed);
    test_write_raster("height.tif", (test_raster){COLUMNS, ROWS, .cells = heights, .nodata = -1});
    const char *samples = "x,y,clay,soil\n";
    for (int i = 0; i < 12; i++)
        samples = test_format("%s%f,%f,%d,%s\n", samples, test_x(400 + 50 * i), test_y(50 * i),
                              10 + 5 * i, i % 2 ? "Podzol" : "Gleysol");
    test_write_text("samples.csv", samples);
    static const struct {
        const char *target, *options;
        GDALDataType type;
    } maps[] = {{"clay", "", GDT_Float32},
                {"clay", "--type int16", GDT_Int16},
                {"soil", "--classes", GDT_Byte}};
    for (size_t i = 0; i < TILE_COUNT(maps); i++) {
        test_succeeds("ipsm predict height.tif --samples samples.csv --method ipsm --format cog "
                      "--target %s %s --out maps%zu",
                      maps[i].target, maps[i].options, i);
        const char *path = test_format("maps%zu/%s.tif", i, maps[i].target);
        GDALDatasetH map = GDALOpen(path, GA_ReadOnly);
        assert_non_null(map);
        assert_int_equal(GDALGetRasterDataType(GDALGetRasterBand(map, 1)), maps[i].type);
        assert_int_equal(GDALGetOverviewCount(GDALGetRasterBand(map, 1)), 3);
        GDALClose(map);
        const char *verdict = test_succeeds(VALIDATE "%s", path).out;
        assert_contains(verdict, "is a valid cloud optimized GeoTIFF");
        assert_null(strstr(verdict, "warnings"));
    }
    // A map whose last block has lost its trailer shows that the full check is on.
    test_succeeds("truncate -s -4 maps0/clay.tif && printf spoilt >> maps0/clay.tif");
    assert_contains(test_shell(VALIDATE "maps0/clay.tif").out, "trailer bytes are invalid");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overviews_are_means_of_the_valid_cells),
        cmocka_unit_test(blocks_are_square_whatever_the_plain_ones_were),
        cmocka_unit_test(options_of_the_cog_driver),
        cmocka_unit_test(numbers_that_name_things_are_not_averaged),
        cmocka_unit_test(gdals_validator_accepts_predicted_maps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
