// Positions, terrain and zones, on projected grids and in degrees.
#include "mapalg/operations/focal/terrain.h"
#include "mapalg/operations/position/position.h"
#include "mapalg/operations/zones/zones.h"
#include "tests/engine/rig.h"

#include <gdal_utils.h>

static const char *const one_input[] = {"in.tif", NULL};

static void positions_and_random_numbers_ignore_tiles(void **state)
{
    write_cells("in.tif", make_cells(1, 5, 1));
    const double *first[6], *cells[6];
    ma_settings settings;
    for (int n = 0; nth_settings(n, &settings); n++) {
        ma_engine engine;
        start_engine(&engine, settings, one_input);
        ma_graph *graph = &engine.graph;
        ma_node *results[] = {ma_row(graph),
                              ma_column(graph),
                              ma_x(graph),
                              ma_y(graph),
                              ma_random(graph, ma_constant(graph, 1)),
                              ma_random(graph, ma_constant(graph, 2))};
        evaluate(&engine, results, 6, n == 0 ? first : cells);
        ma_engine_stop(&engine);
        for (int k = 0; n > 0 && k < 6; k++)
            assert_memory_equal(cells[k], first[k], CELLS * sizeof(double));
    }
    double mean = 0, across_seeds = 0, along_rows = 0, down_columns = 0;
    for (int i = 0; i < CELLS; i++) {
        int row = i / WIDTH, column = i % WIDTH;
        assert_near(first[0][i], row, 0);
        assert_near(first[1][i], column, 0);
        assert_near(first[2][i], test_x(column), 0);
        assert_near(first[3][i], test_y(row), 0);
        assert_true(first[4][i] >= 0 && first[4][i] < 1);
        mean += first[4][i] / CELLS;
        across_seeds += first[4][i] * first[5][i] / CELLS;
        along_rows += first[4][i] * first[4][(i + 1) % CELLS] / CELLS;
        down_columns += first[4][i] * first[4][(i + WIDTH) % CELLS] / CELLS;
    }
    assert_near(mean, 0.5, 0.02);
    assert_near(across_seeds, 0.25, 0.02);
    assert_near(along_rows, 0.25, 0.02);
    assert_near(down_columns, 0.25, 0.02);
}

static const double *gdaldem(const char *attribute)
{
    GDALDatasetH source = GDALOpen("in.tif", GA_ReadOnly);
    GDALClose(GDALDEMProcessing("peer.tif", source, attribute, NULL, NULL, NULL));
    GDALClose(source);
    return test_read_raster("peer.tif").cells;
}

static void terrain_matches_gdaldem(void **state)
{
    write_cells("in.tif", make_cells(4, 60, 0.5));
    const char *names[] = {"slope", "aspect", "hillshade", "TPI", "roughness"};
    const double tolerances[] = {1e-4, 1e-3, 0.501, 1e-5, 0}, *peers[5], *cells[5];
    for (int k = 0; k < 5; k++)
        peers[k] = gdaldem(names[k]);
    ma_settings settings;
    for (int n = 0; nth_settings(n, &settings); n++) {
        ma_engine engine;
        start_engine(&engine, settings, one_input);
        ma_graph *graph = &engine.graph;
        const tile_grid *grid = &engine.stack.grid;
        ma_node *z = input(&engine, 0);
        ma_node *results[] = {
            ma_slope(graph, grid, z), ma_aspect(graph, grid, z),
            ma_hillshade(graph, grid, z, ma_constant(graph, 45), ma_constant(graph, 315)),
            ma_tpi(graph, z), ma_roughness(graph, z)};
        evaluate(&engine, results, 5, cells);
        ma_engine_stop(&engine);
        for (int k = 0; k < 5; k++)
            for (int i = 0; i < CELLS; i++)
                assert_near(cells[k][i], peers[k][i], tolerances[k]);
    }
}

// On z = -r^2 / 512 the contours are circles, and the slope at radius r is r / 256.
static void a_dome_on_oblong_cells(void **state)
{
    double given[CELLS], east[CELLS], north[CELLS];
    for (int i = 0; i < CELLS; i++) {
        int row = i / WIDTH, column = i % WIDTH;
        east[i] = 4 * (column - 30);
        north[i] = 10 * (23 - row);
        given[i] = -(east[i] * east[i] + north[i] * north[i]) / 512;
    }
    test_write_raster("in.tif", (test_raster){WIDTH, HEIGHT, .cells = given,
                                              .transform = {500000, 4, 0, 4000000, 0, -10}});
    ma_settings settings;
    for (int n = 0; nth_settings(n, &settings); n++) {
        ma_engine engine;
        start_engine(&engine, settings, one_input);
        ma_graph *graph = &engine.graph;
        const tile_grid *grid = &engine.stack.grid;
        ma_node *z = input(&engine, 0);
        ma_node *results[] = {ma_slope(graph, grid, z), ma_aspect(graph, grid, z),
                              ma_plan_curvature(graph, grid, z),
                              ma_profile_curvature(graph, grid, z)};
        const double *cells[4];
        evaluate(&engine, results, 4, cells);
        ma_engine_stop(&engine);
        for (int i = WIDTH; i < CELLS - WIDTH; i++) {
            double r = hypot(east[i], north[i]), bearing = atan2(east[i], north[i]) * 180 / M_PI;
            if (i % WIDTH == 0 || i % WIDTH == WIDTH - 1)
                continue;
            assert_near(cells[0][i], atan(r / 256) * 180 / M_PI, 1e-4);
            assert_near(cells[1][i], r > 0 ? fmod(bearing + 360, 360) : NAN, 1e-3);
            assert_near(cells[2][i], r > 0 ? 1 / r : 0, 1e-6);
            assert_near(cells[3][i], r > 0 ? pow(1 + r * r / 65536, -1.5) / 256 : 0, 1e-8);
        }
    }
}

// On WGS 84, a degree at 60 N is 55.800 by 111.412 km, and the Earth covers 510,065,622 km2.
static void cells_in_degrees_have_their_true_size(void **state)
{
    double *given = test_memory(3 * 180, sizeof *given);
    for (int i = 0; i < 3 * 180; i++)
        given[i] = 55800.0 * (i % 3);
    test_raster raster = {3, 3, .cells = given, .transform = {0, 1, 0, 61.5, 0, -1},
                          .crs = "EPSG:4326"};
    test_write_raster("in.tif", raster);
    ma_engine engine;
    start_engine(&engine, (ma_settings){.tile = {2, 2}}, one_input);
    ma_graph *graph = &engine.graph;
    const tile_grid *grid = &engine.stack.grid;
    ma_node *results[] = {ma_cell_width(graph, grid), ma_cell_height(graph, grid),
                          ma_slope(graph, grid, input(&engine, 0))};
    const double *cells[3];
    evaluate(&engine, results, 3, cells);
    ma_engine_stop(&engine);
    assert_near(cells[0][4], 55800, 1);
    assert_near(cells[1][4], 111412, 1);
    assert_near(cells[2][4], 45, 1e-3);

    test_write_raster("in.tif", (test_raster){3, 180, .cells = given, .crs = "EPSG:4326",
                                              .transform = {-180, 120, 0, 90, 0, -1}});
    start_engine(&engine, (ma_settings){.tile = {2, 7}}, one_input);
    ma_node *table = ma_zone_table(graph, grid, input(&engine, 0), ma_constant(graph, 1));
    tile_error error;
    assert_ok(ma_run(&engine, &table, 1, &error), &error);
    size_t count;
    const ma_zone *earth = ma_zone_entries(table, &count);
    assert_int_equal(count, 1);
    assert_near(earth->area / 1e6, 510065622, 20);
    assert_near(earth->total / 1e6 / 55800, 510065622, 40);
    ma_engine_stop(&engine);
}

// With `zones` NULL, of every cell.
static void figures_of(const double *values, const double *zones, double zone, double *figures)
{
    double count = 0, sum = 0, squares = 0, least = NAN, most = NAN;
    for (int i = 0; i < CELLS; i++)
        if (!isnan(values[i]) && (!zones || zones[i] == zone)) {
            count++;
            sum += values[i];
            squares += values[i] * values[i];
            least = fmin(least, values[i]);
            most = fmax(most, values[i]);
        }
    double all[] = {count, sum, sum / count, sqrt(count * squares - sum * sum) / count,
                    least, most};
    memcpy(figures, all, sizeof all);
}

static void zones_match_brute_force(void **state)
{
    const double *values = make_cells(1, 1000, 0.25);
    double *zones = make_cells(2, 150, -1), figures[MA_STATISTICS];
    zones[40] = 7; // where there is no value
    write_cells("in.tif", values);
    write_cells("zones.tif", zones);
    ma_settings settings;
    for (int n = 0; nth_settings(n, &settings); n++) {
        ma_engine engine;
        start_engine(&engine, settings, (const char *[]){"in.tif", "zones.tif", NULL});
        ma_node *rasters[MA_STATISTICS], *scalars[MA_STATISTICS + 1];
        for (ma_statistic k = 0; k < MA_STATISTICS; k++) {
            rasters[k] = ma_zonal(&engine.graph, k, input(&engine, 0), input(&engine, 1));
            scalars[k] = ma_zonal(&engine.graph, k, input(&engine, 0), NULL);
        }
        scalars[MA_STATISTICS] =
            ma_zone_table(&engine.graph, &engine.stack.grid, input(&engine, 0), input(&engine, 1));
        const double *cells[MA_STATISTICS];
        tile_error error;
        evaluate(&engine, rasters, MA_STATISTICS, cells);
        assert_ok(ma_run(&engine, scalars, MA_STATISTICS + 1, &error), &error);
        figures_of(values, NULL, 0, figures);
        for (int k = 0; k < MA_STATISTICS; k++)
            assert_near(scalars[k]->value, figures[k], 1e-9);
        for (int i = 0; i < CELLS; i++) {
            figures_of(values, zones, zones[i], figures);
            for (int k = 0; k < MA_STATISTICS; k++)
                assert_near(cells[k][i], isnan(zones[i]) ? NAN : (float)figures[k], 2e-5);
        }
        size_t count;
        const ma_zone *entries = ma_zone_entries(scalars[MA_STATISTICS], &count);
        assert_int_equal(count, 151);
        for (size_t i = 0; i < count; i++) {
            figures_of(values, zones, entries[i].zone, figures);
            assert_near(entries[i].area, 100 * figures[MA_COUNT], 0);
            assert_near(entries[i].total, 100 * figures[MA_SUM], 0);
        }
        ma_engine_stop(&engine);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(positions_and_random_numbers_ignore_tiles),
                                       cmocka_unit_test(terrain_matches_gdaldem),
                                       cmocka_unit_test(a_dome_on_oblong_cells),
                                       cmocka_unit_test(cells_in_degrees_have_their_true_size),
                                       cmocka_unit_test(zones_match_brute_force)};
    tile_gdal_enter();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
