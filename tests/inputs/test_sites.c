// Samples in other CRSs and formats, and tables as they were published.
#include "tests/inputs/reading.h"

// In UTM zone 32 N, longitude 9 on the equator is at 500000, 0 by definition. The grid has that
// point in the middle of its first cell.
static int make_grid(void **state)
{
    test_write_raster("utm.tif", (test_raster){2, 1, .cells = (double[]){1, 2},
                                               .transform = {499500, 1000, 0, 500, 0, -1000}});
    return 0;
}

static void assert_at_the_origin(const char *arguments)
{
    const ipsm_samples *samples =
        &inputs_of(test_format("utm.tif --target=clay %s", arguments))->samples;
    assert_int_equal(samples->count, 1);
    assert_near(samples->items[0].x, 500000, 1e-3);
    assert_near(samples->items[0].y, 0, 1e-3);
    assert_near(samples->targets[0].values[0], 1.234, 0);
}

static void points_are_transformed(void **state)
{
    test_write_text("s.csv", "lat,lon,clay\n0,9,1.234\n95,9,5\n");
    assert_at_the_origin("--samples=s.csv");
    assert_contains(last.notes, "took lon and lat as WGS 84");
    assert_contains(last.notes, "off the grid (line 3)");
    test_write_text("s.csv", "x,y,clay\n9,0,1.234\n");
    assert_at_the_origin("--samples=s.csv --samples-crs=EPSG:4326");
    test_write_text("s.csv", "x,y,clay\n500000,10000000,1.234\n");
    assert_at_the_origin("--samples=s.csv --samples-crs=EPSG:32732");
    test_write_text("s.csv", "longitude,latitude,clay\n500000,0,1.234\n");
    assert_at_the_origin("--samples=s.csv");

    test_write_raster("turn.tif", (test_raster){2, 1, .cells = (double[]){1, 2}, .crs = "EPSG:4326",
                                                .transform = {0, 180, 0, 90, 0, -180}});
    test_write_text("s.csv", "lon,lat\n-70,10\n");
    assert_int_equal(inputs_of("turn.tif --samples=s.csv")->samples.items[0].cell, 1);
}

static void a_miss_shows_both_extents_and_the_way_out(void **state)
{
    static const char *const cases[][2] = {
        {"x,y\n0,500000\n10,500020\n", "x 0 to 10, y 500000 to 500020"},
        {"x,y\n0,500000\n", "x 499500 to 501500, y -500 to 500 in WGS 84 / UTM zone 32N"},
        {"x,y\n0,500000\n", "Swapping the axes would fit: add --x 'y' --y 'x'"},
        {"lon,lat\n0,9\n", "Swapping the axes would fit"},
        {"x,y\n9,0\n", "add --samples-crs EPSG:4326"},
        {"x,y\n7000,7000\n", "name it with --samples-crs"},
    };
    for (size_t i = 0; i < TILE_COUNT(cases); i++) {
        test_write_text("s.csv", cases[i][0]);
        assert_contains(refusal_of("utm.tif --samples=s.csv"), cases[i][1]);
    }
}

static const char *feature_collection(const char *geometry)
{
    return test_format(
        "{\"type\": \"FeatureCollection\", \"features\": [{\"type\": \"Feature\", "
        "\"properties\": {\"CLAY\": 1.234, \"x\": 7, \"y\": 7}, \"geometry\": %s}, "
        "{\"type\": \"Feature\", \"properties\": {\"CLAY\": 2}, \"geometry\": null}]}",
        geometry);
}

static void layers_bring_their_points_and_crs(void **state)
{
    test_write_text("s.geojson",
                    feature_collection("{\"type\": \"Point\", \"coordinates\": [9, 0]}"));
    translate_vector("s.geojson", "s.gpkg", "-t_srs EPSG:32732 -nln first");
    translate_vector("s.geojson", "s.shp", "-t_srs EPSG:3857 -nlt MULTIPOINT");
    assert_at_the_origin("--samples=s.geojson --decimal=comma");
    assert_at_the_origin("--samples=s.gpkg");
    assert_at_the_origin("--samples=s.shp");
    assert_contains(last.notes, "without coordinates (line 2)");
    translate_vector("s.geojson", "s.gpkg", "-update -nln second");
    assert_contains(refusal_of("utm.tif --samples=s.gpkg"), "--samples-layer: first, second");
    assert_at_the_origin("--samples=s.gpkg --samples-layer=second");
    test_write_text(
        "line.geojson",
        feature_collection("{\"type\": \"LineString\", \"coordinates\": [[9, 0], [9, 1]]}"));
    assert_contains(refusal_of("utm.tif --samples=line.geojson"), "feature 1 is a LINESTRING");
    test_succeeds("truncate -s -30 s.dbf");
    assert_contains(refusal_of("utm.tif --samples=s.shp"), "cannot read s.shp");
}

static void sheets_are_tables(void **state)
{
    test_write_text("about.csv", "About,this\nbook,here\n");
    test_write_text("data.csv", "Survey,of,soils\n,,\nLon,Lat,Clay\n9,0,1.234\n9,0,NA\n");
    translate_vector("about.csv", "book.xlsx", "-f XLSX");
    translate_vector("data.csv", "book.xlsx", "-update");
    assert_at_the_origin("--samples=book.xlsx");
    assert_contains(last.notes, "without a value (line 5)");
}

// The counts and sums are from Python's csv module.
static void published_tables(void **state)
{
    static const struct {
        const char *file, *target;
        double west, north, side;
        size_t rows, values;
        double x, y, sum;
    } tables[] = {
        {"bergstrom_sites.csv", "tau_pedon_C", -106, 40, 1, 32, 32, -3388.595321, 1275.815479,
         159.41},
        {"carson_clay.csv", "CLYPPT", 6.2e6, 3.8e6, 2e5, 3418, 3418, 21630376506.779137,
         12649369204.00296, 82071},
        {"santamaria_lab.csv", "BUDE", -54, -29, 1, 410, 282, -22057.550293, -12151.346593, 39890},
        {"febr_observacao.txt", "amostra_area", -60, -5, 30, 789, 789, -39976.103441, -21936.799285,
         34368.84},
        {"geul_lead.dat", "pb", 190000, 316000, 2000, 100, 100, 19091131, 31490174, 21993},
        {"usgs_puertorico_cores.csv", "13C", -66.5, 19, 1, 184, 122, -12145.25516, 3391.98019,
         -3326.4488},
        {"usgs_grandbay_sites.csv", "salinity", -88.5, 30.5, 0.2, 38, 36, -3359.19247, 1154.32258,
         986.01},
    };
    for (size_t t = 0; t < TILE_COUNT(tables); t++) {
        double cell = tables[t].side / 2;
        test_write_raster(
            "cover.tif",
            (test_raster){2, 2, .cells = (double[]){1, 2, 3, 4},
                          .crs = tables[t].west < 0 ? "EPSG:4326" : "none",
                          .transform = {tables[t].west, cell, 0, tables[t].north, 0, -cell}});
        const char *arguments =
            test_format("cover.tif --samples=%s/%s", test_data("tables"), tables[t].file);
        const ipsm_samples *samples = &inputs_of(arguments)->samples;
        double x = 0, y = 0, sum = 0;
        assert_int_equal(last.inputs.samples.rows, tables[t].rows);
        for (size_t i = 0; i < samples->count; i++) {
            x += samples->items[i].x;
            y += samples->items[i].y;
        }
        assert_near(x, tables[t].x, 1e-6 + 1e-13 * fabs(x));
        assert_near(y, tables[t].y, 1e-6 + 1e-13 * fabs(y));
        samples = &inputs_of(test_format("%s --target=%s", arguments, tables[t].target))->samples;
        assert_int_equal(samples->count, tables[t].values);
        for (size_t i = 0; i < samples->count; i++)
            sum += samples->targets[0].values[i];
        assert_near(sum, tables[t].sum, 1e-6);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(points_are_transformed),
        cmocka_unit_test(a_miss_shows_both_extents_and_the_way_out),
        cmocka_unit_test(layers_bring_their_points_and_crs),
        cmocka_unit_test(sheets_are_tables),
        cmocka_unit_test(published_tables),
    };
    return cmocka_run_group_tests(tests, make_grid, forget_reading);
}
