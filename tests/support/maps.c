// Makes random maps, and reads what the engine makes of them.
#include "tests/support/maps.h"

enum {
    MAPS_ON_CPU = 120,
    MAPS_ON_DEVICE = 14 // each has to start a driver
};

static void draw_classes(test_map *map)
{
    int style = test_below(&map->seed, 4), values = 2 + test_below(&map->seed, 3);
    double share = test_random(&map->seed);
    for (int i = 0; i < map->count; i++) {
        int row = i / map->width, column = i % map->width;
        double *cell = &map->cells[i], chance = test_random(&map->seed);
        if (style == 0)
            *cell = chance < share * share;
        else if (style == 1) // one band that winds through every tile
            *cell = chance > 0.01 && (row % 2 == 0 || column == (row % 4 == 1) * (map->width - 1));
        else if (style == 2 && row > 0 && column > 0 && chance < 0.85)
            *cell = cell[chance < 0.4 ? -1 : -map->width];
        else
            *cell = 1.5 * (test_below(&map->seed, values) - 1);
    }
}

static void draw_heights(test_map *map)
{
    static const double noises[] = {0, 2, 6, 300};
    double noise = noises[test_below(&map->seed, 4)], relief = 12 * test_random(&map->seed);
    double period = 2 + 9 * test_random(&map->seed);
    bool whole = test_below(&map->seed, 3) > 0;
    for (int i = 0; i < map->count; i++) {
        int row = i / map->width, column = i % map->width;
        double level = relief * cos(row / period) * cos(column / period + 1) +
                       noise * (test_random(&map->seed) - 0.5);
        map->cells[i] = whole ? round(level) : (float)level;
    }
}

static void punch_holes(test_map *map)
{
    static const double shares[] = {0, 0, 0.003, 0.03, 0.3};
    double share = shares[test_below(&map->seed, 5)];
    int corner = test_below(&map->seed, 4) == 0 ? test_below(&map->seed, 40) : 0;
    for (int i = 0; i < map->count; i++)
        if (test_random(&map->seed) < share || i / map->width + i % map->width < corner)
            map->cells[i] = NAN;
}

static int choose_side(uint64_t *seed, int most)
{
    return 1 + test_below(seed, test_below(seed, 7) == 0 ? 3 : most);
}

static void try_map(test_map_kind kind, ma_backend backend, int number, void (*check)(test_map *))
{
    static const double transforms[][6] = {{500000, 10, 0, 4000000, 0, -10},
                                           {500000, 30, 0, 4000000, 0, -7},
                                           {500000, 2.5, 0, 4000000, 0, -5},
                                           {-3, 0.25, 0, 71, 0, -0.125}};
    test_map map = {.seed = 1000 * backend + number, .degrees = number % 4 == 3};
    map.width = choose_side(&map.seed, 52);
    map.height = choose_side(&map.seed, 52);
    map.count = map.width * map.height;
    map.cells = test_memory(map.count, sizeof *map.cells);
    memcpy(map.transform, transforms[number % 4], sizeof map.transform);
    (kind == TEST_CLASSES ? draw_classes : draw_heights)(&map);
    punch_holes(&map);

    ma_settings settings = {.backend = backend, .threads = 1 + number % 3};
    int least = backend == MA_OPENMP ? 0 : 3;
    if (number % 5 > 0)
        settings.tile =
            (tile_shape){least + choose_side(&map.seed, 19), least + choose_side(&map.seed, 19)};
    settings.memory = number % 7 == 5 ? 4096 : 0; // everything spills
    map.name =
        test_format("map %d of %d x %d on %s in tiles of %d x %d", number, map.width, map.height,
                    ma_backend_names[backend], settings.tile.width, settings.tile.height);
    test_map_open(&map, settings);
    check(&map);
    ma_engine_stop(&map.engine);
}

void test_each_map(test_map_kind kind, void (*check)(test_map *map))
{
    for (const char *const *name = test_backends(); *name; name++)
        for (ma_backend backend = 0; backend < MA_BACKENDS; backend++)
            for (int i = 0; strcmp(*name, ma_backend_names[backend]) == 0 &&
                            i < (backend == MA_OPENMP ? MAPS_ON_CPU : MAPS_ON_DEVICE);
                 i++)
                try_map(kind, backend, i, check);
}

void test_map_open(test_map *map, ma_settings settings)
{
    test_raster raster = {map->width,
                          map->height,
                          .cells = map->cells,
                          .nodata = -9999,
                          .crs = map->degrees ? "EPSG:4326" : NULL,
                          .options = "BLOCKYSIZE=3"};
    memcpy(raster.transform, map->transform, sizeof raster.transform);
    test_write_raster("map.tif", raster);
    tile_error error;
    assert_ok(ma_engine_start(&map->engine, &settings, NULL, &error), &error);
    assert_ok(tile_stack_add(&map->engine.stack, "map.tif", &error), &error);
    assert_ok(tile_stack_align(&map->engine.stack, &error), &error);
    map->count = map->width * map->height;
    map->graph = &map->engine.graph;
    map->node = ma_read(map->graph, map->engine.stack.layers[0]);
    ma_hold(map->node);
}

void test_map_run(test_map *map, ma_node *node)
{
    tile_error error;
    ma_hold(node);
    assert_ok(ma_run(&map->engine, &node, 1, &error), &error);
}

double *test_map_cells(test_map *map, ma_node *raster)
{
    test_map_run(map, raster);
    tile_error error;
    tile_plane plane = {test_memory(map->count, sizeof(float)), map->width};
    assert_ok(tile_store_read(raster->store, map->engine.pool.workers,
                              (tile_window){0, 0, map->width, map->height}, &plane, &error),
              &error);
    double *cells = test_memory(map->count, sizeof *cells);
    for (int i = 0; i < map->count; i++)
        cells[i] = plane.cells[i];
    return cells;
}

void test_map_expect(test_map *map, ma_node *raster, const double *expected, double tolerance)
{
    const double *found = test_map_cells(map, raster);
    for (int i = 0; i < map->count; i++)
        if (isnan(found[i]) != isnan(expected[i]) ||
            fabs(found[i] - expected[i]) > tolerance * fmax(1, fabs(expected[i])))
            fail_msg("%s: row %d, column %d is %.9g, not %.9g", map->name, i / map->width,
                     i % map->width, found[i], expected[i]);
}

int test_map_beside(const test_map *map, int cell, int way)
{
    static const int down[] = {0, 1, 1, 1, 0, -1, -1, -1}, right[] = {1, 1, 0, -1, -1, -1, 0, 1};
    int row = cell / map->width + down[way], column = cell % map->width + right[way];
    if (row < 0 || row >= map->height || column < 0 || column >= map->width)
        return -1;
    return isnan(map->cells[row * map->width + column]) ? -1 : row * map->width + column;
}

static const double AXIS = 6378137, ECCENTRICITY2 = 0.00669437999014, DEGREE = M_PI / 180;

double test_map_cell_width(const test_map *map, double rows)
{
    double latitude = (map->transform[3] + rows * map->transform[5]) * DEGREE;
    double radius = AXIS * cos(latitude) / sqrt(1 - ECCENTRICITY2 * pow(sin(latitude), 2));
    return map->transform[1] * (map->degrees ? radius * DEGREE : 1);
}

double test_map_cell_height(const test_map *map, double rows)
{
    double latitude = (map->transform[3] + rows * map->transform[5]) * DEGREE;
    double radius =
        AXIS * (1 - ECCENTRICITY2) / pow(1 - ECCENTRICITY2 * pow(sin(latitude), 2), 1.5);
    return -map->transform[5] * (map->degrees ? radius * DEGREE : 1);
}
