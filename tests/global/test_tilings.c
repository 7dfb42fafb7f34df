// Every operation gives the same cells whatever the tiles, threads, memory and processor.
#include "tests/support/support.h"

static const char *const expressions[] = {
    "fill(dem)",
    "flow_direction(dem)",
    "flow_accumulation(dem)",
    "twi(dem)",
    "distance(dem > 128)",
    "viewshed(dem, 503333, 3997777, 40)",
    "clump(floor(dem / 7))",
    "clump(floor(dem / 7), 8)",
    "sieve(floor(dem / 7), 30)",
    "best_rectangle(dem - 104)",
};

static void run_all(const char *folder, const char *environment, const char *options)
{
    test_succeeds("%s ipsm run all.ma out=%s --overwrite --co COMPRESS=NONE %s && "
                  "ipsm patches classes.tif --out %s --overwrite %s",
                  environment, folder, options, folder, options);
}

static void assert_as_plain(const char *environment, const char *options)
{
    run_all("other", environment, options);
    for (size_t i = 0; i < TILE_COUNT(expressions); i++)
        test_same_rasters(test_format("other/%zu.tif", i), test_format("plain/%zu.tif", i), 0);
    test_same_rasters("other/labels.tif", "plain/labels.tif", 0);
    test_succeeds("cmp other/patches.csv plain/patches.csv");
}

static void results_do_not_depend_on_resources(void **state)
{
    enum {
        WIDTH = 1100,
        HEIGHT = 300
    };
    static double dem[WIDTH * HEIGHT], classes[WIDTH * HEIGHT];
    uint64_t seed = 3;
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        int row = i / WIDTH, column = i % WIDTH;
        dem[i] = row + column < 150 || test_random(&seed) < 1e-5
                     ? NAN
                     : 100 + 25 * sin(row / 31.0) * cos(column / 57.0) + 4 * test_random(&seed);
        classes[i] = floor(dem[i] / 7);
    }
    test_write_raster("dem.tif", (test_raster){WIDTH, HEIGHT, .cells = dem, .nodata = -1});
    test_write_raster("classes.tif", (test_raster){WIDTH, HEIGHT, .cells = classes, .nodata = -1});
    const char *script = "dem = read(\"dem.tif\")\n";
    for (size_t i = 0; i < TILE_COUNT(expressions); i++)
        script = test_format("%swrite(%s, out + \"/%zu.tif\")\n", script, expressions[i], i);
    test_write_text("all.ma", script);

    run_all("plain", "", "");
    assert_as_plain("IPSM_CPU=portable", "--tile 97x61 --threads 3");
    assert_as_plain("IPSM_CPU=avx2", "--tile 1100x300 --threads 1");
    assert_as_plain("", "--memory 1M --threads 2"); // less than one of the rasters
}

static void too_little_memory_is_named(void **state)
{
    static const double level[600 * 600];
    test_write_raster("level.tif", (test_raster){600, 600, .cells = level});
    test_result result =
        test_succeeds("ipsm calc 'fill(x)' x=level.tif --out f.tif --memory 1M --tile 5x5");
    assert_contains(result.err, "more than --memory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_do_not_depend_on_resources),
        cmocka_unit_test(too_little_memory_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
