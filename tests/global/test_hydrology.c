// Filling, flow and wetness against their definitions, cell by cell.
#include "tests/support/maps.h"

static bool is_outlet(const test_map *map, int cell)
{
    for (int way = 0; way < 8; way++)
        if (test_map_beside(map, cell, way) < 0)
            return true;
    return false;
}

// Floods everything, and lets the water run off until it stands still.
static double *flood(const test_map *map)
{
    double *water = test_memory(map->count, sizeof *water);
    for (int i = 0; i < map->count; i++)
        water[i] = isnan(map->cells[i]) || is_outlet(map, i) ? map->cells[i] : INFINITY;
    for (bool draining = true; draining;) {
        draining = false;
        for (int i = 0; i < map->count; i++)
            for (int way = 0; way < 8 && water[i] > map->cells[i]; way++) {
                double level = fmax(map->cells[i], water[test_map_beside(map, i, way)]);
                draining |= level < water[i];
                water[i] = fmin(water[i], level);
            }
    }
    return water;
}

// -1 on a flat.
static int steepest_code(const test_map *map, const double *level, int cell)
{
    int row = cell / map->width, code = is_outlet(map, cell) ? 0 : -1;
    double width = test_map_cell_width(map, row + 0.5);
    double height = test_map_cell_height(map, row + 0.5), steepest = 0;
    for (int way = 0; way < 8; way++) {
        int next = test_map_beside(map, cell, way);
        double run = way % 2 ? hypot(width, height) : way % 4 ? height : width;
        if (next >= 0 && (level[cell] - level[next]) / run > steepest) {
            steepest = (level[cell] - level[next]) / run;
            code = 1 << way;
        }
    }
    return code;
}

// Flats drain ring after ring, from the cells that already do.
static double *route(const test_map *map, const double *level)
{
    static const int ways[] = {0, 2, 4, 6, 1, 3, 5, 7};
    double *codes = test_memory(map->count, sizeof *codes);
    int *rings = test_memory(map->count, sizeof *rings);
    for (int i = 0; i < map->count; i++)
        codes[i] = isnan(level[i]) ? NAN : (double)steepest_code(map, level, i);
    for (int ring = 1, last = 0; last == ring - 1; ring++)
        for (int i = 0; i < map->count; i++)
            for (int n = 0; n < 8 && codes[i] < 0; n++) {
                int next = test_map_beside(map, i, ways[n]);
                if (level[next] == level[i] && codes[next] >= 0 && rings[next] < ring) {
                    codes[i] = 1 << ways[n];
                    last = rings[i] = ring;
                }
            }
    return codes;
}

static double cell_area(const test_map *map, int row)
{
    return test_map_cell_width(map, row + 0.5) * test_map_cell_height(map, row + 0.5);
}

// Follows the water of each cell to its end.
static double *gather(const test_map *map, const double *codes, bool areas)
{
    double *totals = test_memory(map->count, sizeof *totals);
    for (int i = 0; i < map->count; i++) {
        double own = isnan(codes[i]) ? NAN : areas ? cell_area(map, i / map->width) : 1;
        for (int at = i; at >= 0;
             at = codes[at] > 0 ? test_map_beside(map, at, ilogb(codes[at])) : -1)
            totals[at] += own;
    }
    return totals;
}

static double gradient(const test_map *map, const double *level, int cell, int way, double run)
{
    int ahead = test_map_beside(map, cell, way), behind = test_map_beside(map, cell, way + 4);
    int steps = (ahead >= 0) + (behind >= 0);
    double rise = level[ahead < 0 ? cell : ahead] - level[behind < 0 ? cell : behind];
    return steps ? rise / (steps * run) : 0;
}

static double *wetness(const test_map *map, const double *level, const double *codes)
{
    double *index = gather(map, codes, true);
    for (int i = 0; i < map->count; i++) {
        int row = i / map->width;
        double slope = hypot(gradient(map, level, i, 0, test_map_cell_width(map, row + 0.5)),
                             gradient(map, level, i, 2, test_map_cell_height(map, row + 0.5)));
        index[i] = log(index[i] / sqrt(cell_area(map, row)) / fmax(slope, 0.001));
    }
    return index;
}

// Water stops only where it leaves the map, and all of it does.
static void assert_conserved(test_map *map)
{
    const double *codes = test_map_cells(map, ma_flow_direction(map->graph, map->node));
    const double *totals = test_map_cells(map, ma_flow_accumulation(map->graph, map->node));
    double rain = 0, runoff = 0;
    for (int i = 0; i < map->count; i++) {
        rain += !isnan(map->cells[i]);
        runoff += codes[i] == 0 ? totals[i] : 0;
        assert_true(codes[i] != 0 || is_outlet(map, i));
    }
    assert_near(runoff, rain, 0);
}

static void check(test_map *map)
{
    const double *level = flood(map), *codes = route(map, level);
    test_map_expect(map, ma_fill(map->graph, map->node), level, 0);
    test_map_expect(map, ma_flow_direction(map->graph, map->node), codes, 0);
    test_map_expect(map, ma_flow_accumulation(map->graph, map->node), gather(map, codes, false), 0);
    test_map_expect(map, ma_twi(map->graph, &map->engine.stack.grid, map->node),
                    wetness(map, level, codes), 1e-5);
    assert_conserved(map);
}

static void random_maps_equal_brute_force(void **state)
{
    test_each_map(TEST_HEIGHTS, check);
}

// The one way out winds through every tile many times.
static void a_winding_flat_drains(void **state)
{
    test_map map = {43, 41, .name = "the maze"};
    map.cells = test_memory(map.width * map.height, sizeof *map.cells);
    memcpy(map.transform, (double[]){0, 10, 0, 0, 0, -10}, sizeof map.transform);
    for (int row = 0; row < map.height; row++)
        for (int column = 0; column < map.width; column++) {
            bool inside = column > 0 && column < map.width - 1 && row > 0 && row < map.height - 1;
            bool open = row % 2 == 1 || column == (row % 4 ? map.width - 2 : 1);
            map.cells[row * map.width + column] = inside && open ? 1 : 9;
        }
    map.cells[map.width] = 4;
    test_map_open(&map, (ma_settings){.threads = 3, .tile = {8, 11}});
    check(&map);
    ma_engine_stop(&map.engine);
}

static void fill_equals_the_script(void **state)
{
    uint64_t seed = 5;
    static double ground[90 * 70];
    for (size_t i = 0; i < TILE_COUNT(ground); i++)
        ground[i] = test_random(&seed) < 0.002 ? NAN : 100 * test_random(&seed) - 50;
    test_write_raster("dem.tif", (test_raster){90, 70, .cells = ground, .nodata = -9999});
    test_succeeds("ipsm run '%s' dem=dem.tif out=loop.tif", test_source("examples/pit_fill.ma"));
    test_succeeds("ipsm calc 'fill(dem)' dem=dem.tif --out flood.tif --tile 23x13");
    test_same_rasters("flood.tif", "loop.tif", 0);
}

static void directions_may_be_passed_on(void **state)
{
    test_write_raster("dem.tif", (test_raster){4, 1, .cells = (double[]){40, 30, 20, 10}});
    test_succeeds(
        "ipsm calc 'flow_accumulation(flow_direction(fill(dem)))' dem=dem.tif --out a.tif");
    for (int i = 0; i < 4; i++)
        assert_near(test_read_raster("a.tif").cells[i], i + 1, 0);
}

static void a_real_dem_conserves_flow(void **state)
{
    test_raster dem = test_read_raster(test_data("dem/bigtujunga.tif"));
    test_map map = {dem.width, dem.height, .cells = (double *)dem.cells};
    test_map_open(&map, (ma_settings){0});
    assert_conserved(&map);
    ma_engine_stop(&map.engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_maps_equal_brute_force),
        cmocka_unit_test(a_winding_flat_drains),
        cmocka_unit_test(fill_equals_the_script),
        cmocka_unit_test(directions_may_be_passed_on),
        cmocka_unit_test(a_real_dem_conserves_flow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
