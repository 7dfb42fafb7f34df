// What the writer puts down, GDAL must read back.
#include "tests/support/support.h"
#include "tiling/output/writer.h"

#include <cpl_string.h>

enum {
    WIDTH = 600,
    HEIGHT = 300
};

static float cells[WIDTH * HEIGHT];

typedef struct {
    tile_writer *writer;
    tile_lattice tiles;
} job;

// Backwards, since no order is promised.
static tile_status put(void *context, tile_worker *worker, int64_t index, tile_error *error)
{
    const job *own = context;
    tile_window window =
        tile_lattice_window(own->tiles, tile_lattice_count(own->tiles) - 1 - index);
    tile_plane plane =
        tile_plane_part((tile_plane){cells, WIDTH}, tile_whole(own->tiles.raster), window);
    return tile_writer_put(own->writer, worker, window, &plane, error);
}

static tile_status write_all(tile_output output, const char *options, tile_shape tile,
                             tile_error *error)
{
    tile_grid grid = {WIDTH, HEIGHT, {0, 1, 0, 0, 0, -1}, ""};
    output.path = "out.tif";
    output.overwrite = true;
    output.options = CSLTokenizeString(options);
    job own = {.tiles = {{WIDTH, HEIGHT}, tile}};
    tile_pool pool;
    assert_ok(tile_pool_start(&pool, 6, NULL, error), error);
    tile_status status = tile_writer_open(&own.writer, &output, &grid, error);
    if (status == TILE_OK)
        status = tile_pool_run(&pool, NULL, tile_lattice_count(own.tiles), put, &own, error);
    if (status == TILE_OK)
        status = tile_writer_finish(own.writer, error);
    if (status == TILE_OK)
        status = tile_writer_publish(own.writer, error);
    tile_writer_close(own.writer);
    tile_pool_stop(&pool);
    CSLDestroy(output.options);
    return status;
}

static void fill(double step)
{
    uint64_t seed = 1;
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        cells[i] = i % WIDTH < 256 || i % 91 == 0 ? NAN : (float)(step * test_below(&seed, 250));
}

static void check(double tolerance)
{
    test_raster written = test_read_raster("out.tif");
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        assert_near(written.cells[i], cells[i], tolerance);
}

static void every_layout_reads_back(void **state)
{
    static const char *const layouts[] = {"",
                                          "COMPRESS=NONE",
                                          "COMPRESS=LZW PREDICTOR=2",
                                          "compress=zstd BIGTIFF=YES",
                                          "PREDICTOR=1 ZLEVEL=6",
                                          "TILED=NO BLOCKYSIZE=7",
                                          "TILED=NO COMPRESS=PACKBITS",
                                          "BLOCKXSIZE=1024 BLOCKYSIZE=512",
                                          "BLOCKXSIZE=32 BLOCKYSIZE=16"};
    static const tile_shape tiles[] = {{WIDTH, 3}, {256, 256}, {77, 41}};
    tile_error error;
    for (size_t i = 0; i < 2 * TILE_COUNT(layouts); i++) {
        fill(i % 2 ? 1 : -0.37);
        assert_ok(write_all((tile_output){.type = i % 2 ? GDT_Byte : GDT_Float32}, layouts[i / 2],
                            tiles[i % TILE_COUNT(tiles)], &error),
                  &error);
        check(0);
    }
}

static void scaled_integers_round_to_the_nearest(void **state)
{
    tile_error error;
    fill(-0.37);
    assert_ok(write_all((tile_output){.type = GDT_Int16, .scale = 0.1}, "", (tile_shape){100, 100},
                        &error),
              &error);
    check(0.05001);
}

static void values_that_do_not_fit_are_refused(void **state)
{
    static const struct {
        GDALDataType type;
        float value;
    } cases[] = {{GDT_Byte, 255},
                 {GDT_Byte, -1},
                 {GDT_Int16, 32768},
                 {GDT_Int32, 3e9f},
                 {GDT_Float32, INFINITY}};
    tile_error error;
    test_succeeds("rm -f out.tif");
    for (size_t i = 0; i < TILE_COUNT(cases); i++) {
        fill(1);
        cells[7 * WIDTH + 300] = cases[i].value;
        assert_int_equal(
            write_all((tile_output){.type = cases[i].type}, "", (tile_shape){100, 100}, &error),
            TILE_FAILED);
        assert_contains(error.message, "row 7, column 300");
        assert_string_equal(test_shell("ls -A | grep out.tif").out, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_layout_reads_back),
                                       cmocka_unit_test(scaled_integers_round_to_the_nearest),
                                       cmocka_unit_test(values_that_do_not_fit_are_refused)};
    tile_gdal_enter();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
