// Masks and regions cover the right cells, whatever their geometry, CRS or longitudes.
#include "tests/geometry/shapes.h"

static const test_grid plot = {"EPSG:32632", 500000, 4000200, 10, 20, 20};

// Cells have their own numbers, so that a sum says which ones were taken.
static void check_boxes(test_grid grid, const char *crs, const double (*boxes)[4], size_t count)
{
    int cells = grid.width * grid.height;
    double *numbers = test_memory(cells, sizeof *numbers);
    for (int i = 0; i < cells; i++)
        numbers[i] = i;
    write_grid("grid.tif", grid, numbers);
    const char **pairs = test_memory(2 * count + 1, sizeof *pairs);
    for (size_t k = 0; k < count; k++) {
        pairs[2 * k] = test_format("r%zu", k);
        pairs[2 * k + 1] = box_wkt(boxes[k][0], boxes[k][1], boxes[k][2], boxes[k][3]);
    }
    write_polygons("boxes.gpkg", crs, pairs);
    const char *table = totals_of("grid.tif --regions boxes.gpkg");
    const double *x = centres_in(crs, grid), *y = x + cells;
    OGRSpatialReferenceH own = tile_crs_new(crs);
    bool degrees = OSRIsGeographic(own);
    tile_crs_free(own);
    for (size_t k = 0; k < count; k++) {
        const double *box = boxes[k];
        double inside = 0, sum = 0, squares = 0;
        for (int i = 0; i < cells; i++) {
            double east = degrees ? fmod(x[i] - box[0] + 720, 360) : x[i] - box[0];
            if (east > 0 && east < box[2] - box[0] && y[i] > box[1] && y[i] < box[3]) {
                inside++;
                sum += i;
                squares += (double)i * i;
            }
        }
        assert_near(figure_in(table, pairs[2 * k], AT_CELLS), inside, 0);
        assert_near(figure_in(table, pairs[2 * k], AT_SD),
                    sqrt(inside * squares - sum * sum) / inside, 1e-4);
    }
}

static void boxes_in_degrees_on_any_grid(void **state)
{
    static const double boxes[][4] = {{-9.2, 36.2, 33.1, 64.1},     {-120.3, 25.3, -80.1, 45.2},
                                      {160.2, -30.1, 200.3, 70.2},  {-180, -90, 180, 90},
                                      {-180, 70.3, 180, 90},        {280.1, -50.3, 300.2, 35.2},
                                      {-179.9, -60.1, -100.2, 0.1}, {5.1, 47.1, 9.4, 49.2}};
    static const test_grid grids[] = {{"EPSG:4326", 0, 90, 5, 72, 36},
                                      {"EPSG:4326", -180, 90, 5, 72, 36},
                                      {"EPSG:4269", 150, 80, 3, 50, 40},
                                      {"EPSG:32632", 200000, 5600000, 10000, 50, 50},
                                      {"EPSG:32660", 500000, 6000000, 10000, 50, 50},
                                      {"EPSG:3857", -20037508.34, 20037508.34, 801500.3336, 50, 50},
                                      {"EPSG:3857", 16e6, 9e6, 2e5, 50, 50},
                                      {"EPSG:3413", -4.1e6, 4e6, 2e5, 40, 40},
                                      {"EPSG:5070", -2.4e6, 3.2e6, 1e5, 48, 30},
                                      {"ESRI:54009", -18e6, 9e6, 6e5, 60, 30}};
    for (size_t i = 0; i < TILE_COUNT(grids); i++)
        check_boxes(grids[i], "EPSG:4326", boxes, TILE_COUNT(boxes));
}

static void projected_boxes_round_the_pole_and_over_the_date_line(void **state)
{
    static const double boxes[][4] = {{-2e6, -1.5e6, 1e6, 2.5e6}, {-3e6, 1e6, -1e6, 3e6}};
    check_boxes((test_grid){"EPSG:4326", -180, 90, 3, 120, 20}, "EPSG:3413", boxes, 2);
    check_boxes((test_grid){"EPSG:4326", 0, 90, 3, 120, 20}, "EPSG:3413", boxes, 2);
    check_boxes((test_grid){"EPSG:3995", -4.1e6, 4e6, 2e5, 40, 40}, "EPSG:3413", boxes, 2);
}

static void masks_and_layers_wrap_round_the_globe(void **state)
{
    double east[36 * 2], west[36 * 2];
    for (int i = 0; i < 36 * 2; i++) {
        east[i] = i % 36 * 10 + 5;
        west[i] = (i + 18) % 36 * 10 + 5;
    }
    write_grid("east.tif", (test_grid){"EPSG:4326", 0, 10, 10, 36, 2}, east);
    write_grid("west.tif", (test_grid){"EPSG:4326", -180, 10, 10, 36, 2}, west);
    write_grid("part.tif", (test_grid){"EPSG:4326", -180, 10, 10, 3, 1}, west);
    test_succeeds("ipsm calc 'a * 0 + b' a=east.tif b=west.tif --out both.tif && "
                  "ipsm calc 'a - b' a=east.tif b=part.tif --out few.tif");
    test_same_rasters("both.tif", "east.tif", 0);
    test_raster few = test_read_raster("few.tif");
    assert_int_equal(few.width * few.height, 3);
    assert_near(few.cells[2], 0, 0);
    write_polygons("fiji.gpkg", "EPSG:4326",
                   (const char *[]){
                       "Fiji",
                       "POLYGON((160 -9,179 -9,-179 -9,-170 -9,-170 9,-179 9,179 9,160 9,160 -9))",
                       NULL});
    test_succeeds("ipsm stats west.tif --mask fiji.gpkg --out fiji.json");
    assert_near(test_number(test_read_json("fiji.json"), "cells"), 6, 0);
}

static void every_kind_of_geometry(void **state)
{
    write_grid("plot.tif", (test_grid){"EPSG:32632", 0, 200, 10, 20, 20}, NULL);
    const char *holed =
        "POLYGON Z((0 100 1,50 100 1,50 150 1,0 150 1,0 100 1),(10 110 1,30 110 1,30 130 1,10 "
        "130 1,10 110 1))";
    // Without a CRS, a GeoPackage names an undefined one.
    write_polygons(
        "kinds.gpkg", NULL,
        (const char *[]){
            "surface", "MULTISURFACE(((100 0,200 0,200 100,100 100,100 0)))", "pivot",
            "CURVEPOLYGON(CIRCULARSTRING(100 150,200 150,100 150))", "mixed",
            "GEOMETRYCOLLECTION(POLYGON((0 0,20 0,20 20,0 20,0 0)),LINESTRING(0 55,90 55))",
            "holed", holed, "road", "LINESTRING(0 0,200 200)", "upper", box_wkt(50, 25, 90, 45),
            "lower", box_wkt(50, 5, 90, 25), NULL});
    test_result result = test_succeeds("ipsm totals plot.tif --regions kinds.gpkg --out kinds.csv");
    assert_contains(result.err, "left out 1 feature without an area");
    assert_null(strstr(result.err, "overlap"));
    const char *table = test_read_text("kinds.csv");
    const char *names[] = {"surface", "pivot", "mixed", "holed", "upper", "lower"};
    const double cells[] = {100, 80, 4, 21, 8, 8};
    for (size_t i = 0; i < TILE_COUNT(names); i++)
        assert_near(figure_in(table, names[i], AT_CELLS), cells[i], 0);
    write_polygons("roads.gpkg", NULL, (const char *[]){"road", "LINESTRING(0 0,200 200)", NULL});
    test_refuses(1, "holds a LINESTRING; it needs polygons",
                 "ipsm stats plot.tif --mask roads.gpkg --out s.json");
}

static void names_and_a_file_cut_short(void **state)
{
    write_grid("plot.tif", plot, NULL);
    test_write_text("districts.csv",
                    test_format("WKT,country,district\n\"%s\",Land,West\n\"%s\",Land,East\n",
                                box_wkt(500000, 4000000, 500050, 4000200),
                                box_wkt(500050, 4000000, 500200, 4000200)));
    test_result result = test_succeeds("ogr2ogr -select country,district d.shp districts.csv && "
                                       "ipsm totals plot.tif --regions d.shp --out d.csv");
    assert_contains(result.err, "2 regions, named by the field district");
    assert_near(figure_in(test_read_text("d.csv"), "East", AT_CELLS), 300, 0);
    assert_near(
        figure_in(totals_of("plot.tif --regions d.shp --region-field country"), "Land", AT_CELLS),
        400, 0);
    test_refuses(1, "cut short",
                 "truncate -s -40 d.shp && ipsm totals plot.tif --regions d.shp --out e.csv");
    test_refuses(1, "cut short", "ipsm stats plot.tif --mask d.shp --out e.json");
}

// The grid is burnt in more than one band, and the boxes overlap in hundreds of ways.
static void random_overlaps(void **state)
{
    enum {
        COUNT = 60,
        SIDE = 1500
    };
    uint64_t seed = 5;
    const char *pairs[2 * COUNT + 1] = {0};
    double cells[COUNT];
    for (size_t k = 0; k < COUNT; k++) {
        int west = test_below(&seed, 800), south = test_below(&seed, 200);
        int width = 1 + test_below(&seed, 700), height = 1 + test_below(&seed, 1300);
        pairs[2 * k] = test_format("r%zu", k);
        pairs[2 * k + 1] = box_wkt(500000 + west, south, 500000 + west + width, south + height);
        cells[k] = width * height;
    }
    write_grid("large.tif", (test_grid){"EPSG:32632", 500000, SIDE, 1, SIDE, SIDE}, NULL);
    write_polygons("many.gpkg", "EPSG:32632", pairs);
    const char *table = totals_of("large.tif --regions many.gpkg");
    for (size_t k = 0; k < COUNT; k++)
        assert_near(figure_in(table, pairs[2 * k], AT_CELLS), cells[k], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(boxes_in_degrees_on_any_grid),
        cmocka_unit_test(projected_boxes_round_the_pole_and_over_the_date_line),
        cmocka_unit_test(masks_and_layers_wrap_round_the_globe),
        cmocka_unit_test(every_kind_of_geometry),
        cmocka_unit_test(names_and_a_file_cut_short),
        cmocka_unit_test(random_overlaps)};
    GDALAllRegister();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
