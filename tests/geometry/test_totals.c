// Totals for the whole area, their limits, and their summary in the report.
#include "ipsm/maps/regions/totals.h"
#include "tests/geometry/shapes.h"

enum {
    SIDE = 100,
    CELLS = SIDE * SIDE,
    MAPS = 3
};

static const test_grid plot = {"EPSG:32632", 500000, 4001000, 10, SIDE, SIDE};

// The covariate is each cell's number. The map is its column, and null in the first ten rows.
static int write_inputs(void **state)
{
    static double numbers[CELLS], columns[CELLS], zones[CELLS];
    for (int i = 0; i < CELLS; i++) {
        numbers[i] = i;
        columns[i] = i < 10 * SIDE ? NAN : (double)(i % SIDE);
        zones[i] = floor(i / 4.0);
    }
    write_grid("numbers.tif", plot, numbers);
    write_grid("columns.tif", plot, columns);
    write_grid("zones.tif", plot, zones);
    write_polygons("regions.gpkg", plot.crs,
                   (const char *[]){"Field", box_wkt(500000, 4000000, 500100, 4000100), "West",
                                    box_wkt(500000, 4000000, 500500, 4001000), "Abroad",
                                    box_wkt(0, 0, 10, 10), NULL});
    return 0;
}

// The lower limit tells how many cells it got, and the upper one which.
static tile_status mock_limits(const void *context, const ipsm_sample *cells, const double *values,
                               size_t count, int64_t region_cells, const bool *holds, double mean,
                               double limits[2], tile_error *error)
{
    limits[0] = (double)count;
    limits[1] = 0;
    for (const ipsm_sample *cell = cells; cell < cells + count; cell++) {
        int64_t column = cell->cell % SIDE;
        if (cell->covariates[0] != (float)cell->cell || cell->cell < 10L * SIDE ||
            cell->weight != 100 || cell->place[0] != (float)(column - 50) ||
            (int64_t)count > region_cells || (mean == 24.5 && column >= 50))
            return tile_fail(error, "cell %lld is wrong for %s", (long long)cell->cell,
                             (const char *)context);
        limits[1] += (double)cell->cell / (double)count;
    }
    return TILE_OK;
}

// What is kept of a summary, which goes with its regions.
typedef struct {
    const char *field;
    size_t maps, regions, rows;
    double largest_hectares, least_total;
} summary_facts;

static const char *total_with_limits(const char *path, ma_settings settings, summary_facts *facts)
{
    tile_gdal_enter();
    tile_error *error = &(tile_error){0};
    tile_observer observer = {0};
    ma_engine engine;
    const tile_context context = {error, &observer, &engine.pool};
    ipsm_inputs inputs = {
        .settings.paths = (char *[]){"numbers.tif", NULL}, .context = &context, .engine = &engine};
    ipsm_regions regions = {0};
    assert_ok(ma_engine_start(&engine, &settings, &observer, error), error);
    assert_ok(ipsm_inputs_open(&inputs), error);
    assert_ok(ipsm_regions_open(&regions, path, NULL, &engine, error), error);
    assert_ok(ipsm_inputs_measure(&inputs, false), error);
    inputs.cells -= 10L * SIDE; // the maps have no value there
    ipsm_totalled maps[MAPS];
    for (int i = 0; i < MAPS; i++) {
        assert_ok(tile_stack_add(&engine.stack, "columns.tif", error), error);
        assert_ok(tile_stack_align(&engine.stack, error), error);
        maps[i] =
            (ipsm_totalled){test_format("m%d", i),
                            "t/ha",
                            ma_read(&engine.graph, engine.stack.layers[engine.stack.count - 1]),
                            .reported = i == 1,
                            .limits = i ? mock_limits : NULL,
                            .context = "the mock"};
    }
    ipsm_totals_request request = {&regions, &engine, &inputs, maps, MAPS, "limits.csv", true};
    ipsm_totals_summary summary;
    assert_ok(ipsm_regions_total(&request, &summary, error), error);
    if (facts)
        *facts = (summary_facts){test_format("%s", regions.field ? regions.field : ""),
                                 summary.count,
                                 regions.count,
                                 summary.maps->row_count,
                                 summary.maps->rows->hectares,
                                 summary.maps->whole.total.lower};
    ipsm_regions_close(&regions);
    ipsm_inputs_close(&inputs);
    ma_engine_stop(&engine);
    tile_gdal_leave();
    return test_read_text("limits.csv");
}

static void limits_come_from_a_draw_in_each_region(void **state)
{
    summary_facts summary;
    const char *table = total_with_limits("regions.gpkg", (ma_settings){.threads = 1}, &summary);
    assert_near(figure_in(table, "Field,m0", AT_MEAN_LOWER), NAN, 0);
    assert_near(figure_in(table, "Abroad,m1", AT_TOTAL_UPPER), NAN, 0);
    assert_near(figure_in(table, "Field,m1", AT_MEAN_LOWER), 100, 0);
    assert_near(figure_in(table, "Field,m1", AT_MEAN_UPPER), 9454.5, 1e-6);
    assert_near(figure_in(table, "West,m2", AT_MEAN_LOWER), 1500, 0);
    assert_near(figure_in(table, "West,m2", AT_TOTAL_LOWER), NAN, 0); // a tenth of it has no value
    assert_near(figure_in(table, "Field,m2", AT_TOTAL_LOWER), 100, 1e-6);
    assert_near(figure_in(table, "West,m2", AT_SD), sqrt((50 * 50 - 1) / 12.0), 1e-6);
    assert_near(figure_in(table, "(whole area),m1", AT_TOTAL), 49.5 * 90, 1e-6);
    assert_near(figure_in(table, "(whole area),m1", AT_MEAN_UPPER), 5499.5, 200); // three SDs

    assert_string_equal(summary.field, "name");
    assert_int_equal(summary.maps, 1);
    assert_int_equal(summary.regions, 3);
    assert_near(summary.largest_hectares, 45, 1e-9);
    assert_near(summary.least_total, 1500 * 90, 1e-6);
}

// With little memory, both the maps and the draws take several passes.
static void many_regions_with_any_memory_and_tiles(void **state)
{
    summary_facts summary;
    const char *table = total_with_limits("zones.tif", (ma_settings){.threads = 1}, &summary);
    assert_int_equal(summary.rows, 200);

    assert_near(figure_in(table, "2000,m2", AT_MEAN_UPPER), 8001.5, 0);
    ma_settings tight = {.threads = 3, .memory = 8 << 20, .tile = {32, 16}};
    assert_true(strcmp(table, total_with_limits("zones.tif", tight, NULL)) == 0);
}

static void predict_sums_up_the_whole_area(void **state)
{
    char *samples = "x,y,carbon\n";
    for (int i = 0; i < 40; i++)
        samples = test_format("%s%d,%d,%d\n", samples, 500005 + i * 230 % 1000, 4000005 + i * 20,
                              5 + i + i % 3);
    test_write_text("samples.csv", samples);
    test_result result =
        test_succeeds("ipsm predict numbers.tif --samples samples.csv --target carbon "
                      "--regions regions.gpkg --method tuned --transform log --out medians");
    assert_contains(result.err, "holds medians");
    assert_near(figure_in(test_read_text("medians/regions.csv"), "(whole area),carbon", AT_TOTAL),
                NAN, 0);
    test_succeeds(
        "ipsm predict numbers.tif --samples samples.csv --target carbon --units t/ha --out maps");
    double sum = 0;
    const double *cells = test_read_raster("maps/carbon.tif").cells;
    for (int i = 0; i < CELLS; i++)
        sum += isnan(cells[i]) ? 0 : cells[i] / 100;
    assert_near(figure_in(test_read_text("maps/regions.csv"), "(whole area),carbon", AT_TOTAL), sum,
                1e-3);
    json_t *totals = test_member(test_read_json("maps/report.json"), "totals");
    assert_int_equal(json_array_size(test_member(totals, "maps")), 1);
    assert_near(test_number(totals, "maps.0.whole.total"), sum, 1e-3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(limits_come_from_a_draw_in_each_region),
                                       cmocka_unit_test(many_regions_with_any_memory_and_tiles),
                                       cmocka_unit_test(predict_sums_up_the_whole_area)};
    GDALAllRegister();
    return cmocka_run_group_tests(tests, write_inputs, NULL);
}
