// Stratified random samples: their chances, their spread, and whether their intervals hold.
#include "ipsm/ipsm.h"
#include "ipsm/samples/design/estimator.h"
#include "tests/support/support.h"

#include <ogr_api.h>
#include <stdlib.h>

enum {
    WIDTH = 40,
    HEIGHT = 30,
    CELLS = WIDTH * HEIGHT,
    DRAWS = 500
};

static const char *const SUGGEST =
    "ipsm suggest height.tif --design stratified --out sites.csv --report sites.json --overwrite";
static double height[CELLS], soil[CELLS], use[CELLS];
static test_result last;

static json_t *draw(const char *options)
{
    last = test_succeeds("%s %s", SUGGEST, options);
    return test_read_json("sites.json");
}

static json_t *site_of(json_t *report, size_t index)
{
    return json_array_get(test_member(report, "sites"), index);
}

static int cell_of(json_t *site)
{
    return (int)lround((test_y(0) - test_number(site, "y")) / 10) * WIDTH +
           (int)lround((test_number(site, "x") - test_x(0)) / 10);
}

static const char *text_of(json_t *root, const char *path)
{
    return json_string_value(test_member(root, path));
}

static json_t *draw_in_process(int seed)
{
    ipsm_job *job = ipsm_job_for("suggest");
    const char *const options[][2] = {{"design", "stratified"}, {"strata", "bare_use.tif"},
                                      {"count", "41"},          {"seed", test_format("%d", seed)},
                                      {"threads", "1"},         {"backend", "openmp"},
                                      {"out", "sites.csv"},     {"overwrite", "yes"}};
    assert_int_equal(ipsm_job_add_covariate(job, "bare_height.tif"), IPSM_OK);
    for (size_t i = 0; i < TILE_COUNT(options); i++)
        assert_int_equal(ipsm_job_set(job, options[i][0], options[i][1]), IPSM_OK);
    assert_int_equal(ipsm_job_run(job), IPSM_OK);
    json_t *report = json_loads(ipsm_job_result(job), 0, NULL);
    ipsm_job_free(job);
    return report;
}

// The sites of a part follow one another.
static ipsm_design_mean estimate(json_t *report)
{
    ipsm_design_site sites[41];
    ipsm_stratum strata[41];
    double values[41];
    ipsm_design design = {"", sites, strata, &(ipsm_main_stratum){0}, TILE_COUNT(sites), 0, 1};
    for (size_t i = 0; i < TILE_COUNT(sites); i++) {
        json_t *site = site_of(report, i);
        if (i == 0 || strcmp(text_of(site, "stratum"), strata[design.stratum_count - 1].name) != 0)
            strata[design.stratum_count++] =
                (ipsm_stratum){text_of(site, "stratum"), test_number(site, "stratum_ha"), i};
        strata[design.stratum_count - 1].end_site = i + 1;
        sites[i] = (ipsm_design_site){test_number(site, "weight")};
        values[i] = soil[cell_of(site)];
    }
    design.mains->end_stratum = design.stratum_count;
    tile_arena arena = {0};
    ipsm_design_weights weights;
    assert_true(ipsm_design_weigh(&weights, &design, values, &arena));
    ipsm_design_mean mean = ipsm_design_estimate(&weights, values, NULL, 0.9);
    tile_arena_clear(&arena);
    return mean;
}

// A cell of 0.01 ha with the weight w should be a site in 0.01 / w of the draws.
static void includes_cells_as_their_weights_say_and_holds_the_mean(void **state)
{
    (void)state;
    static double times[CELLS], chances[CELLS];
    double truth = 0, held = 0, chi_square = 0;
    for (int cell = 0; cell < CELLS; cell++)
        truth += soil[cell] / CELLS;
    for (int seed = 0; seed < DRAWS; seed++) {
        json_t *report = draw_in_process(seed);
        for (size_t i = 0; i < 41; i++) {
            int cell = cell_of(site_of(report, i));
            double chance = 0.01 / test_number(site_of(report, i), "weight");
            assert_true(times[cell]++ == 0 || chances[cell] == chance);
            chances[cell] = chance;
        }
        ipsm_design_mean mean = estimate(report);
        held += mean.lower <= truth && truth <= mean.upper;
        json_decref(report);
    }
    for (int cell = 0; cell < CELLS; cell++)
        chi_square += pow(times[cell] - DRAWS * chances[cell], 2) /
                      (DRAWS * chances[cell] * (1 - chances[cell]));
    assert_near(chi_square, CELLS, 3 * sqrt(2 * CELLS));
    assert_near(held / DRAWS, 0.9, 0.03);
}

// The three uses have 6, 4 and 2 ha.
static void allocates_by_area_and_writes_the_design(void **state)
{
    (void)state;
    json_t *report = draw("--strata use.tif --count 24 --seed 7");
    double hectares[3] = {0};
    for (size_t i = 0; i < 24; i++) {
        json_t *site = site_of(report, i);
        int stratum = (int)use[cell_of(site)];
        assert_string_equal(text_of(site, "main_stratum"), test_format("%d", stratum));
        assert_near(test_number(site, "weight"), 0.5, 1e-3);
        hectares[stratum - 1] += test_number(site, "weight");
    }
    for (int h = 0; h < 3; h++)
        assert_near(hectares[h], 6 - 2 * h, 0.01);
    const char *table = test_read_text("sites.csv");
    assert_contains(table, "site,x,y,longitude,latitude,stratum,weight,spare,stratum_ha,main_"
                           "stratum,main_stratum_ha,seed\n");
    assert_contains(table, ",1 part 6,0.5,0,1,1,6,7\n");
    draw("--strata use.tif --count 24 --seed 7 --tile 16x16 --threads 2 --memory 8M");
    assert_string_equal(test_read_text("sites.csv"), table);
    assert_string_equal(text_of(draw("--strata use.tif --count 24 --no-spread"), "sites.0.stratum"),
                        "1");
}

// Halving 40 x 30 cells four times gives blocks of 10 columns and about 7.5 rows.
static void spreads_the_sites(void **state)
{
    (void)state;
    json_t *report = draw("--strata-count 1 --count 32");
    int in_block[4][2] = {{0}};
    for (size_t i = 0; i < 32; i++) {
        int cell = cell_of(site_of(report, i));
        in_block[cell % WIDTH / 10][cell / WIDTH / 15]++;
    }
    for (int block = 0; block < 8; block++)
        assert_int_equal(in_block[block / 2][block % 2], 4);
}

static void lists_spares_after_the_same_sites(void **state)
{
    (void)state;
    draw("--strata use.tif --count 12");
    const char *without = test_read_text("sites.csv");
    json_t *report = draw("--strata use.tif --count 12 --spares 2");
    assert_memory_equal(test_read_text("sites.csv"), without, strlen(without));
    assert_int_equal(json_array_size(test_member(report, "sites")), 24);
    bool taken[CELLS] = {false};
    for (size_t i = 0; i < 24; i++) {
        json_t *site = site_of(report, i);
        assert_false(taken[cell_of(site)]);
        taken[cell_of(site)] = true;
        assert_near(test_number(site, "spare"), i < 12 ? 0 : 1 + i % 2, 0);
        assert_int_equal(json_is_null(test_member(site, "weight")), i >= 12);
        assert_string_equal(text_of(site, "stratum"), text_of(site_of(report, i % 12), "stratum"));
    }
}

// The laboratory's table has no rows for the first part, nor for a site that a spare replaced. One
// part has been renamed.
static void keeps_the_areas_when_rows_are_deleted(void **state)
{
    (void)state;
    draw("--strata use.tif --count 24 --spares 1");
    test_succeeds(
        "awk -F, 'NR == 1 { print $0 \",stock\" } (NR > 4 && NR <= 25) || NR == 27 { "
        "print $0 \",\" 10 * $10 }' sites.csv | sed 's/2 part 1/by the river/' > results.csv");
    for (int i = 0; i < 2; i++) {
        last = test_succeeds(
            "ipsm predict height.tif --samples results.csv --target stock --units stock=t/ha "
            "--method ipsm --out maps --overwrite --design-weight weight --stratum %s",
            i ? "main_stratum" : "stratum");
        assert_near(test_number(test_read_json("maps/report.json"), "design.0.stratified.total"),
                    6 * 10 + 4 * 20 + 2 * 30, 1e-6);
        assert_contains(last.err, "the design weights add up to 10.5 ha");
    }
}

static void keeps_to_the_accessible_land(void **state)
{
    (void)state;
    test_succeeds("ipsm calc 'use > 1' use=use.tif --out open.tif");
    json_t *report = draw("--access open.tif --count 30 --spares 3");
    double hectares = 0;
    for (size_t i = 0; i < json_array_size(test_member(report, "sites")); i++) {
        assert_true(use[cell_of(site_of(report, i))] > 1);
        hectares += i < 30 ? test_number(site_of(report, i), "weight") : 0;
    }
    assert_near(hectares, 6, 1e-4);
    assert_contains(last.err, "6 ha (50%) lie outside open.tif");
}

// The height has two levels, with little variation within each.
static void makes_strata_of_the_covariates(void **state)
{
    (void)state;
    json_t *report = draw("--strata-count 2 --count 12");
    assert_near(test_number(report, "strata.0.cells"), 900, 0);
    assert_near(test_number(report, "strata.1.sites"), 3, 0);
    report = draw("use.tif --categorical use --exclude height --strata-count 5 --count 12");
    assert_int_equal(json_array_size(test_member(report, "strata")), 3);
    assert_near(test_number(report, "strata.2.cells"), 200, 0);
}

// On a sphere, a band's area goes with the difference of the sines of its latitudes.
static void weighs_cells_by_their_true_area(void **state)
{
    (void)state;
    test_write_raster("globe.tif",
                      (test_raster){2, 2, .cells = (double[]){1.5, 2.5, 3.5, 4.5},
                                    .transform = {0, 1, 0, 60, 0, -30}, .crs = "EPSG:4326"});
    test_succeeds(
        "ipsm suggest globe.tif --design stratified --count 4 --out globe.csv --report globe.json");
    json_t *report = test_read_json("globe.json");
    for (size_t i = 0; i < 4; i++) {
        json_t *site = site_of(report, i);
        double sines = test_number(site, "y") > 30 ? sqrt(0.75) - 0.5 : 0.5;
        assert_near(test_number(site, "weight") / (6371e3 * 6371e3 * 0.0174533 * sines / 1e4), 1,
                    0.01);
    }
}

static void write_polygons(const char *path, int crop_end, int forest_start)
{
    const char *feature = "{\"type\": \"Feature\", \"properties\": {\"name\": \"%s\"}, "
                          "\"geometry\": {\"type\": \"Polygon\", \"coordinates\": [[[%d, 3999700], "
                          "[%d, 3999700], [%d, 4000000], [%d, 4000000], [%d, 3999700]]]}}";
    char texts[2][512];
    const int edges[2][2] = {{500000, 500000 + 10 * crop_end},
                             {500000 + 10 * forest_start, 500400}};
    for (int i = 0; i < 2; i++)
        snprintf(texts[i], sizeof texts[i], feature, i ? "forest" : "crop, wet", edges[i][0],
                 edges[i][1], edges[i][1], edges[i][0], edges[i][0]);
    test_write_text(
        path, test_format("{\"type\": \"FeatureCollection\", \"crs\": {\"type\": \"name\", "
                          "\"properties\": {\"name\": \"EPSG:32632\"}}, \"features\": [%s, %s]}",
                          texts[0], texts[1]));
}

static void takes_polygons_and_writes_a_geopackage(void **state)
{
    (void)state;
    write_polygons("apart.geojson", 10, 20);
    last = test_succeeds("ipsm suggest height.tif --design stratified --strata apart.geojson "
                         "--count 6 --spares 1 --out sites.gpkg");
    assert_contains(last.err, "3 ha (25%) lie in no stratum");
    GDALDatasetH file = GDALOpenEx("sites.gpkg", GDAL_OF_VECTOR, NULL, NULL, NULL);
    OGRLayerH layer = GDALDatasetGetLayerByName(file, "sites");
    assert_int_equal(OGR_L_GetFeatureCount(layer, TRUE), 9);
    OGRFeatureH first = OGR_L_GetFeature(layer, 1), spare = OGR_L_GetFeature(layer, 9);
    int stratum = OGR_F_GetFieldIndex(first, "stratum"),
        weight = OGR_F_GetFieldIndex(first, "weight");
    assert_string_equal(OGR_F_GetFieldAsString(first, stratum), "crop, wet");
    assert_near(OGR_F_GetFieldAsDouble(first, weight), 1.5, 1e-6);
    assert_string_equal(OGR_F_GetFieldAsString(spare, stratum), "forest part 2");
    assert_false(OGR_F_IsFieldSetAndNotNull(spare, weight));
    OGR_F_Destroy(first);
    OGR_F_Destroy(spare);
    GDALClose(file);
    write_polygons("over.geojson", 22, 20);
    test_refuses(1, "overlap on 5% of the area", "%s --strata over.geojson --count 6", SUGGEST);
}

static double standard_error_of(json_t *report)
{
    double variance = 0;
    for (size_t h = 0; h < json_array_size(test_member(report, "strata")); h++) {
        json_t *stratum = json_array_get(test_member(report, "strata"), h);
        variance += pow(test_number(stratum, "area_ha") / 12 * test_number(stratum, "sd"), 2) /
                    test_number(stratum, "sites");
    }
    return sqrt(variance);
}

// The expected variance is held against the maps of `predict`. Student's t comes from R.
static void plans_with_a_model(void **state)
{
    (void)state;
    test_succeeds("ipsm tune height.tif --samples old.csv --target stock --out model.json && ipsm "
                  "predict height.tif --model model.json --out planned");
    const double *estimates = test_read_raster("planned/stock.tif").cells,
                 *sds = test_read_raster("planned/stock_sd.tif").cells;
    const char *options = "--model model.json --strata use.tif --allocation variance --no-spread";
    json_t *report = draw(test_format("%s --count 63", options));
    double shares[3], sum = 0;
    for (int h = 0; h < 3; h++) {
        double cells = 600 - 200 * h, mean = 0, square = 0;
        for (int cell = 0; cell < CELLS; cell++) {
            mean += use[cell] == h + 1 ? estimates[cell] / cells : 0;
            square +=
                use[cell] == h + 1 ? (pow(estimates[cell], 2) + pow(sds[cell], 2)) / cells : 0;
        }
        assert_near(test_number(report, test_format("strata.%d.sd", h)), sqrt(square - mean * mean),
                    1e-3);
        sum += shares[h] = cells * sqrt(square - mean * mean);
    }
    for (int h = 0; h < 3; h++)
        assert_near(test_number(report, test_format("strata.%d.sites", h)), 63 * shares[h] / sum,
                    1);
    double error = standard_error_of(report), margin = 1.670649 * error,
           change = (1.670649 + 0.8476530) * sqrt(2) * error;
    assert_near(test_number(report, "expected.margins.stratified"), margin, 1e-5);
    assert_near(test_number(report, "expected.margins.change_at_new_sites"), change, 1e-5);
    report = draw(test_format("%s --precision %.6f", options, 1.0001 * margin));
    assert_near(test_number(report, "count"), 63, 0);
    assert_true(test_number(report, "expected.sites_needed.model_assisted") < 63);
    report = draw(test_format("%s --detect %.6f", options, 1.0001 * change));
    assert_near(test_number(report, "count"), 63, 0);
    assert_true(test_number(report, "expected.sites_needed.change_at_same_sites") < 63);
    report = draw("--model model.json --strata-count 3 --count 12");
    assert_true(test_number(report, "strata.0.mean") < test_number(report, "strata.1.mean") &&
                test_number(report, "strata.1.mean") < test_number(report, "strata.2.mean"));
    test_refuses(1, "ipsm draws at most 5000", "%s --model model.json --precision 0.001", SUGGEST);
}

static void keeps_purposive_sites_apart(void **state)
{
    (void)state;
    for (int by_error = 0; by_error < 2; by_error++) {
        last = test_succeeds("ipsm suggest height.tif --samples old.csv %s --count 500 --spacing "
                             "30 --out apart.csv --report apart.json --overwrite",
                             by_error ? "--target stock" : "");
        assert_contains(last.err, "no other candidate keeps the --spacing");
        json_t *report = test_read_json("apart.json");
        int cells[CELLS], count = 0;
        for (int cell = 3; cell < CELLS; cell += 47)
            cells[count++] = cell;
        double least = INFINITY;
        for (size_t i = 0; i < json_array_size(test_member(report, "sites")); i++) {
            int cell = cell_of(site_of(report, i));
            for (int k = 0; k < count; k++) {
                int rows = cell / WIDTH - cells[k] / WIDTH;
                least = fmin(least, 10 * hypot(cell % WIDTH - cells[k] % WIDTH, rows));
            }
            cells[count++] = cell;
        }
        assert_near(least, 30, 0);
    }
}

static void refuses_what_it_cannot_draw(void **state)
{
    (void)state;
    test_refuses(2, "--count is required", "%s", SUGGEST);
    test_refuses(1, "with 3 strata, --count must be at least 6", "%s --strata use.tif --count 5",
                 SUGGEST);
    test_refuses(1, "only 1200 cells", "%s --count 1201", SUGGEST);
    test_refuses(2, "--spacing would change the chances", "%s --count 9 --spacing 20", SUGGEST);
    test_refuses(2, "--precision needs --samples", "%s --precision 1", SUGGEST);
    test_refuses(2, "give that map as --strata",
                 "%s --count 9 --samples old.csv --target stock --classes", SUGGEST);
    test_refuses(2, "--spares needs --design stratified",
                 "ipsm suggest height.tif --count 9 --spares 1 --out no.csv");
}

// The soil has a strong trend, under which spread sites would have too wide an interval if they
// passed for a plain stratified sample.
static int write_inputs(void **state)
{
    (void)state;
    uint64_t random = 1;
    const char *old = "x,y,stock\n";
    for (int cell = 0; cell < CELLS; cell++) {
        int column = cell % WIDTH, row = cell / WIDTH;
        use[cell] = 1 + (row >= 15) + (row >= 25);
        height[cell] = (column >= 30 ? 100 : 50) + test_random(&random);
        soil[cell] = 40 + column + 5 * use[cell] + 10 * test_random(&random);
        if (cell % 47 == 3)
            old = test_format("%s%.0f,%.0f,%.2f\n", old, test_x(column), test_y(row), soil[cell]);
    }
    test_write_raster("height.tif", (test_raster){WIDTH, HEIGHT, .cells = height});
    test_write_raster("use.tif", (test_raster){WIDTH, HEIGHT, .cells = use});
    // Without a CRS, so many draws take far less time.
    test_write_raster("bare_height.tif", (test_raster){WIDTH, HEIGHT, .cells = height, .crs = ""});
    test_write_raster("bare_use.tif", (test_raster){WIDTH, HEIGHT, .cells = use, .crs = ""});
    test_write_text("old.csv", old);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(includes_cells_as_their_weights_say_and_holds_the_mean),
        cmocka_unit_test(allocates_by_area_and_writes_the_design),
        cmocka_unit_test(spreads_the_sites),
        cmocka_unit_test(lists_spares_after_the_same_sites),
        cmocka_unit_test(keeps_the_areas_when_rows_are_deleted),
        cmocka_unit_test(keeps_to_the_accessible_land),
        cmocka_unit_test(makes_strata_of_the_covariates),
        cmocka_unit_test(weighs_cells_by_their_true_area),
        cmocka_unit_test(takes_polygons_and_writes_a_geopackage),
        cmocka_unit_test(plans_with_a_model),
        cmocka_unit_test(keeps_purposive_sites_apart),
        cmocka_unit_test(refuses_what_it_cannot_draw),
    };
    return cmocka_run_group_tests(tests, write_inputs, NULL);
}
