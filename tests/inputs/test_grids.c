// Layers on grids that differ, a little or a lot.
#include "tests/inputs/reading.h"

static const double CELLS[] = {1, 2, 3, 4, 5, 6};

// Three cells by two, with the upper left corner so many metres from the default.
static void write_grid(const char *path, double east, double north, double width, double height,
                       const char *crs)
{
    test_write_raster(
        path, (test_raster){3, 2, .cells = CELLS, .crs = crs,
                            .transform = {500000 + east, width, 0, 4000000 + north, 0, -height}});
}

static int make_base(void **state)
{
    write_grid("base.tif", 0, 0, 10, 10, NULL);
    return 0;
}

static void near_enough_is_one_grid(void **state)
{
    write_grid("close.tif", 0.01, -0.01, 10.000001, 10, "+proj=utm +zone=32 +datum=WGS84");
    write_grid("bare.tif", 0, 0, 10, 10, "none");
    write_grid("upside.tif", 0, -20, 10, -10, NULL);
    inputs_of("bare.tif base.tif close.tif upside.tif");
    assert_cells(2, 0, 1, 2, 3, 4, 5, 6);
    assert_cells(3, 0, 4, 5, 6, 1, 2, 3);
    assert_contains(last.notes, "bare.tif has no CRS");
    assert_contains(last.engine.stack.grid.crs, "UTM zone 32N");
}

static void samples_find_oblong_and_south_up_cells(void **state)
{
    write_grid("oblong.tif", 0, -50, 10, -25, NULL);
    test_write_text("s.csv", "x,y\n500015,3999980\n500020,3999975\n");
    const ipsm_sample *samples = inputs_of("oblong.tif --samples=s.csv")->samples.items;
    assert_near(samples[0].covariates[0], 5, 0);
    assert_near(samples[1].covariates[0], 3, 0);
}

static void other_extents_give_the_intersection(void **state)
{
    write_grid("moved.tif", 10, 10, 10, 10, NULL);
    inputs_of("base.tif moved.tif");
    assert_cells(0, 0, 2, 3);
    assert_cells(1, 0, 4, 5);
    assert_near(last.engine.stack.grid.transform[0], 500010, 0);
    assert_near(last.engine.stack.grid.transform[3], 4000000, 0);
    assert_contains(last.notes, "intersection of 2 x 1");
    inputs_of("moved.tif --grid=base.tif");
    assert_cells(0, 0, NAN, 4, 5, NAN, NAN, NAN);
    assert_int_equal(inputs_of("base.tif --mask=moved.tif")->cells, 2);
    assert_cells(0, 0, 1, 2, 3, 4, 5, 6);
    write_grid("away.tif", 30, 0, 10, 10, NULL);
    assert_contains(refusal_of("base.tif away.tif"), "away shares no cell");
}

// Tiles, strips and flipped rows that straddle the grid's blocks still land on the right cells.
static void offsets_hold_for_every_layout(void **state)
{
    enum {
        SIDE = 90
    };
    double *cells = test_memory((size_t)SIDE * SIDE, sizeof *cells);
    test_write_raster("window.tif", (test_raster){61, 70, .cells = cells,
                                                  .transform = {500130, 10, 0, 3999930, 0, -10}});
    for (int layout = 0; layout < 4; layout++) {
        bool flipped = layout % 2;
        for (int row = 0; row < SIDE; row++)
            for (int column = 0; column < SIDE; column++)
                cells[row * SIDE + column] = 100 * (flipped ? SIDE - 1 - row : row) + column;
        test_write_raster("wide.tif",
                          (test_raster){SIDE, SIDE, .cells = cells,
                                        .options = layout < 2
                                                       ? "BLOCKYSIZE=4"
                                                       : "TILED=YES BLOCKXSIZE=16 BLOCKYSIZE=16",
                                        .transform = {500000, 10, 0, 4000000 - flipped * 10 * SIDE,
                                                      0, flipped ? 10 : -10}});
        assert_near(inputs_of("wide.tif window.tif --tile=25x11")->covariates[0].mean,
                    100 * (7 + 34.5) + 13 + 30, 1e-9);
        const double *read = cells_of(0);
        for (int row = 0; row < 70; row++)
            for (int column = 0; column < 61; column++)
                assert_near(read[row * 61 + column], 100 * (7 + row) + 13 + column, 0);
    }
}

static void other_differences_are_refused_with_their_size(void **state)
{
    write_grid("odd.tif", 2.5, 0, 10, 10, NULL);
    assert_contains(refusal_of("base.tif odd.tif"),
                    "odd lies 0.25 cells east and 0 south of base; --grid");
    write_grid("odd.tif", 0, 0, 20, 10, NULL);
    assert_contains(refusal_of("base.tif odd.tif"), "odd has cells of 20 x 10, base of 10 x 10");
    write_grid("odd.tif", 0, 0, 10, 10, "EPSG:32732");
    assert_contains(refusal_of("base.tif odd.tif"), "odd has another CRS (WGS 84 / UTM zone 32S)");
    assert_contains(last.job->error.message, "1e+06 cells apart");
    // Its rows run east and its columns south.
    test_write_raster("odd.tif", (test_raster){2, 3, .cells = CELLS,
                                               .transform = {500000, 1e-12, 10, 4000000, -10, 0}});
    assert_contains(refusal_of("base.tif odd.tif"), "odd is rotated");
    inputs_of("odd.tif --grid=base.tif");
    assert_cells(0, 1e-6, 1, 3, 5, 2, 4, 6);
}

static void quantities_blend_and_classes_do_not(void **state)
{
    write_grid("shifted.tif", 2.5, 0, 10, 10, NULL);
    inputs_of("shifted.tif --grid=base.tif");
    assert_cells(0, 1e-6, 1, 1.75, 2.75, 4, 4.75, 5.75);
    inputs_of("shifted.tif --grid=base.tif --nodata=shifted=2");
    assert_cells(0, 1e-6, 1, NAN, 3, 4, 4.75, 5.75);
    inputs_of("shifted.tif --grid=base.tif --categorical=shifted");
    assert_cells(0, 0, 1, 2, 3, 4, 5, 6);
    write_grid("coarse.tif", 0, 0, 30, 20, NULL);
    inputs_of("base.tif --grid=coarse.tif");
    assert_cells(0, 1e-6, 3.5, NAN, NAN, NAN, NAN, NAN);
    write_grid("south.tif", 0, 1e7, 10, 10, "EPSG:32732");
    inputs_of("south.tif --grid=base.tif");
    assert_cells(0, 1e-6, 1, 2, 3, 4, 5, 6);
}

static void warping_agrees_with_gdalwarp_on_any_tiles(void **state)
{
    double *cells = test_memory(1600, sizeof *cells);
    uint64_t seed = 2;
    for (int i = 0; i < 1600; i++)
        cells[i] = i % 23 == 0 ? NAN : (double)test_below(&seed, 100);
    test_write_raster("degrees.tif",
                      (test_raster){40, 40, .cells = cells, .nodata = -1, .crs = "EPSG:4326",
                                    .transform = {10, 0.01, 0, 50, 0, -0.01}});
    for (int classes = 0; classes < 2; classes++) {
        test_succeeds(
            "gdalwarp -q -overwrite -et 0 -t_srs EPSG:32632 -tr 400 400 -r %s degrees.tif peer.tif",
            classes ? "near" : "bilinear");
        test_raster peer = test_read_raster("peer.tif");
        const char *arguments = classes ? "degrees.tif --grid=peer.tif --categorical=degrees"
                                        : "degrees.tif --grid=peer.tif";
        double mean = inputs_of(arguments)->covariates[0].mean;
        test_cells(cells_of(0), peer.cells, (size_t)peer.width * peer.height, 1e-4, __FILE__,
                   __LINE__);
        assert_near(
            inputs_of(test_format("%s --tile=7x5 --threads=3", arguments))->covariates[0].mean,
            mean, 0);
    }
}

static void assert_result(const char *arguments, const double *expected, size_t count)
{
    test_succeeds("ipsm calc %s --out result.tif --overwrite", arguments);
    test_raster result = test_read_raster("result.tif");
    assert_int_equal(result.width * result.height, count);
    for (size_t i = 0; i < count; i++)
        assert_near(result.cells[i], expected[i], 1e-6);
}

static void the_same_holds_in_scripts(void **state)
{
    write_grid("moved.tif", 10, 10, 10, 10, NULL);
    write_grid("shifted.tif", 2.5, 0, 10, 10, NULL);
    translate("shifted.tif", "halves.tif", "-a_scale 0.5");
    assert_result("'a + b' a=base.tif b=moved.tif", (double[]){6, 8}, 2);
    assert_result("'a + b' a=base.tif b=moved.tif --nodata b=4", (double[]){NAN, 8}, 2);
    test_refuses(1, "shifted lies 0.25 cells east",
                 "ipsm calc 'a + b' a=base.tif b=shifted.tif --out none.tif");
    assert_result("'a + b' a=base.tif b=shifted.tif --grid base.tif",
                  (double[]){2, 4, 6, 8, 10, 12}, 6);
    assert_result("'2 * b' b=halves.tif --grid base.tif", (double[]){1, 1.75, 2.75, 4, 4.75, 5.75},
                  6);
}

static void saved_statistics_know_how_layers_were_read(void **state)
{
    write_grid("shifted.tif", 2.5, 0, 10, 10, NULL);
    write_grid("south.tif", 0, 0, 10, 10, "EPSG:25832");
    write_grid("moved.tif", 10, 0, 10, 10, NULL);
    test_succeeds("ipsm stats shifted.tif --grid base.tif --nodata shifted=1 --out s.json");
    assert_int_equal(
        inputs_of("shifted.tif --stats=s.json --grid=base.tif --nodata=shifted=1")->cells, 5);
    static const char *const others[] = {
        "--nodata=shifted=1",
        "--grid=base.tif",
        "--grid=base.tif --nodata=shifted=2",
        "--grid=moved.tif --nodata=shifted=1",
        "--grid=south.tif --nodata=shifted=1",
        "--grid=base.tif --nodata=shifted=1 --categorical=shifted"};
    for (size_t i = 0; i < TILE_COUNT(others); i++)
        assert_contains(refusal_of(test_format("shifted.tif --stats=s.json %s", others[i])),
                        "run `ipsm stats` again");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(near_enough_is_one_grid),
        cmocka_unit_test(samples_find_oblong_and_south_up_cells),
        cmocka_unit_test(other_extents_give_the_intersection),
        cmocka_unit_test(offsets_hold_for_every_layout),
        cmocka_unit_test(other_differences_are_refused_with_their_size),
        cmocka_unit_test(quantities_blend_and_classes_do_not),
        cmocka_unit_test(warping_agrees_with_gdalwarp_on_any_tiles),
        cmocka_unit_test(the_same_holds_in_scripts),
        cmocka_unit_test(saved_statistics_know_how_layers_were_read),
    };
    return cmocka_run_group_tests(tests, make_base, forget_reading);
}
