// The estimates of a probability sample. The expected values are those of R's survey package 4.1.1:
//
//     options(survey.lonely.psu = "adjust")
//     design <- svydesign(~1, strata = ~stratum, weights = ~weight, data = sites)
//     mean <- svymean(~stock, design)
//     c(coef(mean), SE(mean), confint(mean, level = 0.9, df = degf(design)))
//
// Where sites are lost, R was given the weights and strata that docs/suggest.md prescribes.
#include "tests/support/support.h"

enum {
    WIDTH = 40,
    HEIGHT = 30, // the grid has 12 ha
    SITES = 18
};

// A row of the table. NaN is an empty field, and a row without a stratum is left out.
typedef struct {
    const char *stratum;
    double weight, stock, hectares;
    int column, row;
} site;

typedef struct {
    double mean, standard_error, lower, upper;
} figures;

static const figures PLAIN = {43.0416666667, 1.65191387319, 40.1457784637, 45.9375548696},
                     TWO_LOST = {43.7916666667, 1.70745234736, 40.7678822827, 46.8154510507},
                     REPLACED = {43.875, 1.64589737669, 40.9896590184, 46.7603409816};
static const char *const DESIGN = "--stratum stratum --design-weight weight";
static const char *const QUICK = "--stratum stratum --design-weight weight --method ipsm";

// There is room for one more.
static site *survey(void)
{
    site *sites = test_memory(SITES + 1, sizeof *sites);
    for (int i = 0; i < SITES; i++) {
        int h = (i >= 8) + (i >= 14), column = (i * 7 + 2) % WIDTH;
        sites[i] = (site){(const char *[]){"crop", "forest", "marsh"}[h],
                          h == 1 ? 1 : 0.5,
                          20 + column / 2.0 + (int[]){0, 12, 30}[h] + i * i % 7,
                          (double[]){4, 6, 2}[h],
                          column,
                          (i * 11 + 1) % HEIGHT};
    }
    return sites;
}

static const char *field(double value)
{
    return isnan(value) ? "" : test_format("%.10g", value);
}

static void write_sites(const site *sites, bool with_areas)
{
    const char *text =
        test_format("x,y,stratum,weight,stock (t/ha),%s\n", with_areas ? "stratum_ha" : "note");
    for (const site *own = sites; own <= sites + SITES; own++)
        if (own->stratum)
            text = test_format("%s%.0f,%.0f,%s,%s,%s,%s\n", text, test_x(own->column),
                               test_y(own->row), own->stratum, field(own->weight),
                               field(own->stock), field(own->hectares));
    test_write_text("sites.csv", text);
}

static test_result last;

static json_t *predict(const char *options)
{
    last = test_succeeds(
        "ipsm predict east.tif --samples sites.csv --target stock --out maps --overwrite %s",
        options);
    return test_member(test_read_json("maps/report.json"), "design.0");
}

static void expect(json_t *mean, figures expected)
{
    assert_near(test_number(mean, "mean"), expected.mean, 1e-8);
    assert_near(test_number(mean, "standard_error"), expected.standard_error, 1e-8);
    assert_near(test_number(mean, "mean_lower"), expected.lower, 1e-6);
    assert_near(test_number(mean, "mean_upper"), expected.upper, 1e-6);
}

static json_t *expect_stratified(const site *sites, bool with_areas, const char *options,
                                 figures expected)
{
    write_sites(sites, with_areas);
    json_t *design = predict(options);
    expect(test_member(design, "stratified"), expected);
    return design;
}

static void equals_the_survey_package(void **state)
{
    (void)state;
    json_t *design = expect_stratified(survey(), false, DESIGN, PLAIN);
    // On the ground, the cells of this grid are at most a thousandth larger.
    assert_near(test_number(design, "stratified.total"), 516.5, 0.6);
    assert_near(test_number(design, "stratified.total_standard_error"), 19.82297, 0.03);
    expect(test_member(design, "strata.1.stratified"),
           (figures){45.4166666667, 2.47459312032, 40.4302418249, 50.4030915084});
    assert_contains(last.out, "stratified      43.042 (40.146 to 45.938)");
    assert_contains(last.out, "model-assisted");
    assert_contains(last.out, "the map alone");
    assert_contains(test_read_text("maps/report.html"),
                    "<td>Stratified<td>12<td>43.0<td>40.1 to 45.9");
    assert_null(strstr(last.err, "design"));
    expect_stratified(survey(), false, "--design-weight weight --method ipsm",
                      (figures){43.0416666667, 2.79247363593, 38.1838607472, 47.8994725861});
}

// With the residuals in place of the values, the stratified mean is the correction to the map.
static void assists_with_left_out_residuals(void **state)
{
    (void)state;
    site *sites = survey();
    const char *options = "--stratum stratum --design-weight weight --method tuned --transform log";
    write_sites(sites, false);
    json_t *design = predict(options);
    test_raster map = test_read_raster("maps/stock.tif");
    double map_mean = 0, left_out = 0, fitted = 0;
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        map_mean += map.cells[i] / (WIDTH * HEIGHT);
    for (int i = 0; i < SITES; i++) {
        json_t *listed = test_member(design, test_format("sites.%d", i));
        site *own = &sites[(int)test_number(listed, "line") - 2];
        fitted += fabs(own->stock - map.cells[own->row * WIDTH + own->column]);
        own->stock = test_number(listed, "residual") + map_mean;
        left_out += fabs(test_number(listed, "residual"));
    }
    assert_true(left_out > 1.05 * fitted);
    write_sites(sites, false);
    json_t *corrected = predict(QUICK);
    for (const char *const *key = (const char *[]){"mean", "standard_error", "mean_upper", NULL};
         *key; key++)
        assert_near(test_number(test_member(design, "model_assisted"), *key),
                    test_number(test_member(corrected, "stratified"), *key), 1e-5);
}

static void shares_the_area_of_lost_sites(void **state)
{
    (void)state;
    site *sites = survey();
    sites[0].stock = sites[1].stock = NAN;
    expect_stratified(sites, false, QUICK, TWO_LOST);
    assert_contains(last.err, "has lost 2 sites (lines 2, 3)");
    sites[0].stratum = sites[1].stratum = NULL;
    expect_stratified(sites, true, QUICK, TWO_LOST);
}

static void takes_spare_sites_however_they_are_entered(void **state)
{
    (void)state;
    site *sites = survey();
    sites[SITES] = (site){"CROP", NAN, NAN, 4, 5, 5};
    expect_stratified(sites, false, QUICK, PLAIN);
    sites[SITES].stock = 41;
    sites[0].stock = NAN;
    expect_stratified(sites, false, QUICK, REPLACED);
    assert_contains(last.err, "uses 1 spare site");
    sites[0].stratum = NULL;
    expect_stratified(sites, false, QUICK, REPLACED);
    sites[0].stratum = "crop";
    sites[SITES].weight = 0.5;
    expect_stratified(sites, true, QUICK, REPLACED);
}

static void counts_sites_and_not_rows(void **state)
{
    (void)state;
    site *sites = survey();
    sites[SITES] = sites[3];
    sites[SITES].stock += 2;
    sites[3].stock -= 2;
    expect_stratified(sites, false, QUICK, PLAIN);
    sites = survey();
    sites[SITES] = (site){"", NAN, 70, NAN, 5, 5};
    expect_stratified(sites, false, QUICK, PLAIN);
    assert_contains(last.err, "leave out 1 sample without a design weight (line 20)");
}

static void copes_with_strata_of_one_site_or_none(void **state)
{
    (void)state;
    site *sites = survey();
    sites[15].stock = sites[16].stock = sites[17].stock = NAN;
    expect_stratified(sites, false, QUICK,
                      (figures){42.7083333333, 3.2579570802, 36.9017169725, 48.5149496942});
    assert_contains(last.err, "only one site has a value in 1 stratum (namely marsh)");
    sites[14].stock = NAN;
    json_t *design = expect_stratified(
        sites, false, QUICK, (figures){39.25, 1.8233211456, 36.0003174122, 42.4996825878});
    assert_contains(last.err, "the sites stand for 10 ha of the 12");
    assert_near(test_number(design, "stratified.total"), 392.5, 1e-9);
    assert_true(json_is_null(test_member(design, "model_assisted")));
}

static void joins_the_parts_of_a_stratum(void **state)
{
    (void)state;
    site *sites = survey();
    for (int i = 0; i < 8; i++)
        sites[i].stratum = test_format("crop part %d", i / 2 + 8);
    expect_stratified(sites, false, QUICK,
                      (figures){43.0416666667, 1.43299414591, 40.4876590331, 45.5956743002});
    sites[0].stock = sites[6].stock = sites[7].stock = NAN;
    expect_stratified(sites, false, QUICK,
                      (figures){44.5208333333, 1.83363831934, 41.2278301126, 47.813836554});
}

// R's figures are for subset(design, column < 30).
static void takes_a_mask_as_a_domain(void **state)
{
    (void)state;
    test_succeeds("ipsm calc 'east < 30' east=east.tif --out west.tif");
    json_t *design =
        expect_stratified(survey(), false, test_format("%s --mask west.tif", QUICK),
                          (figures){39.7352941176, 2.04994730232, 36.0198443284, 43.4507439069});
    assert_near(test_number(design, "area_ha"), 9, 0.01);
}

static void notes_weights_that_are_not_hectares(void **state)
{
    (void)state;
    site *sites = survey();
    for (int i = 0; i < SITES; i++)
        sites[i].weight *= 1e4;
    json_t *design = expect_stratified(sites, false, QUICK, PLAIN);
    assert_contains(last.err, "weights add up to 120000 ha");
    assert_near(test_number(design, "stratified.total"), 516.5, 0.6);
}

static void weighs_each_depth_by_its_own_sites(void **state)
{
    (void)state;
    const site *sites = survey();
    const char *text = "id,x,y,stratum,weight,top,bottom,stock\n";
    for (int i = 0; i < SITES; i++)
        for (int top = 0; top <= (i < 2 ? 0 : 30); top += 30)
            text = test_format("%s%d,%.0f,%.0f,%s,%g,%d,%d,%g\n", text, i, test_x(sites[i].column),
                               test_y(sites[i].row), sites[i].stratum, sites[i].weight, top,
                               top + 30, sites[i].stock);
    test_write_text("sites.csv", text);
    expect(
        test_member(predict(test_format("%s --depths 0,30,60 --profile id", QUICK)), "stratified"),
        PLAIN);
    expect(test_member(test_read_json("maps/report.json"), "design.1.stratified"), TWO_LOST);
}

// The map is 35 everywhere, and R's figures are for 35 - stock, its size and its square.
static void weighs_the_scores_of_a_test(void **state)
{
    (void)state;
    write_sites(survey(), false);
    test_write_text("flat.csv", "x,y,stock\n500105,3999995,35\n500305,3999995,35\n");
    last = test_succeeds(
        "ipsm validate east.tif --samples flat.csv --test sites.csv --target stock --out check %s",
        QUICK);
    json_t *target = test_member(test_read_json("check/report.json"), "targets.0");
    assert_near(test_number(target, "metrics.me"), -8.04166666667, 1e-4);
    assert_near(test_number(target, "metrics.mae"), 12.1666666667, 1e-4);
    assert_near(test_number(target, "metrics.rmse"), sqrt(223.291666667), 1e-4);
    assert_near(test_number(target, "metrics.r2"),
                1 - 223.291666667 / (223.291666667 - pow(8.04166666667, 2)), 1e-4);
    assert_near(test_number(target, "design.error.mean_lower"), -10.9375548696, 1e-4);
    assert_near(test_number(target, "design.squared_error.standard_error"), 44.8536818754, 1e-3);
    assert_contains(last.out, "ME -10.94 to -5.146, RMSE 12.03 to 17.38");
}

// Both surveys of the sites, with the stock rising by a tenth. `moved` sites of the later survey
// lie one row away, and so are new. Only the earlier rows have the design, if no site has moved.
static json_t *change(int moved, const char *options)
{
    const site *sites = survey();
    const char *text = "id,year,x,y,stratum,weight,top,bottom,stock\n",
               *places = "id,x,y,stratum,weight\n", *layers = "id,year,top,bottom,stock\n";
    for (int later = 0; later < 2; later++)
        for (int i = 0; i < SITES; i++) {
            bool fresh = later && i < moved;
            const char *id = test_format("%d", i + 100 * fresh),
                       *place = test_format("%.0f,%.0f,%s", test_x(sites[i].column),
                                            test_y(sites[i].row ^ fresh),
                                            later && !moved ? ","
                                                            : test_format("%s,%g", sites[i].stratum,
                                                                          sites[i].weight)),
                       *layer = test_format("0,30,%g", sites[i].stock * (1 + 0.1 * later));
            text = test_format("%s%s,%d,%s,%s\n", text, id, 2020 + 5 * later, place, layer);
            layers = test_format("%s%s,%d,%s\n", layers, id, 2020 + 5 * later, layer);
            places = later && !fresh ? places : test_format("%s%s,%s\n", places, id, place);
        }
    test_write_text("visits.csv", text);
    test_write_text("places.csv", places);
    test_write_text("layers.csv", layers);
    last = test_succeeds(
        "ipsm change east.tif %s --target stock --time year --out change --overwrite %s", options,
        DESIGN);
    return test_member(test_read_json("change/report.json"), "design.0");
}

static void takes_revisited_sites_as_pairs(void **state)
{
    (void)state;
    json_t *design = change(0, "--samples visits.csv");
    expect(test_member(design, "stratified"), (figures){PLAIN.mean / 10, PLAIN.standard_error / 10,
                                                        PLAIN.lower / 10, PLAIN.upper / 10});
    assert_true(test_number(design, "model_assisted.standard_error") > 0);
    assert_null(strstr(last.err, "design"));

    design = change(SITES, "--samples visits.csv");
    assert_near(test_number(design, "stratified.standard_error"),
                hypot(1, 1.1) * PLAIN.standard_error, 1e-8);

    // The 8 sites of the crop are new, and the others are pairs. The crop's part of the variance is
    // W^2 s^2 / n, with s^2 from R.
    double crop = pow(4.0 / 12, 2) * 56 / 8, others = pow(PLAIN.standard_error, 2) - crop;
    for (int joined = 0; joined < 2; joined++) {
        design =
            change(8, joined ? "--samples layers.csv --sites places.csv --profile id --depths 0,30"
                             : "--samples visits.csv");
        assert_near(test_number(design, "stratified.mean"), PLAIN.mean / 10, 1e-8);
        assert_near(test_number(design, "stratified.standard_error"),
                    sqrt((1 + 1.1 * 1.1) * crop + 0.1 * 0.1 * others), 1e-8);
    }
}

static void refuses_what_is_no_design(void **state)
{
    (void)state;
    const char *start = "ipsm predict east.tif --samples sites.csv --target stock --out none";
    site *sites = survey();
    write_sites(sites, true);
    test_refuses(2, "--stratum needs --design-weight", "%s --stratum stratum", start);
    test_refuses(2, "Give their column with --stratum", "%s --design-weight weight", start);
    test_refuses(2, "no --design-weight", "%s %s --at sites.csv", start, DESIGN);
    static const struct {
        site row;
        const char *cause;
    } cases[] = {{{"", 1, 30, NAN, 5, 5}, "line 20: the site has a design weight but no stratum"},
                 {{"crop", -1, 30, 4, 5, 5}, "line 20: weight is -1"},
                 {{"crop", 0.5, 30, 5, 39, 5}, "the area of the stratum is 5 here, and 4"},
                 {{"crop", 2, 30, 4, 2, 1}, "the weight of the site is 2 here, and 0.5"},
                 {{"old", NAN, 30, NAN, 5, 5}, "the stratum old has no area"}};
    for (size_t i = 0; i < TILE_COUNT(cases); i++) {
        sites[SITES] = cases[i].row;
        write_sites(sites, true);
        test_refuses(1, cases[i].cause, "%s %s", start, DESIGN);
    }
}

static int write_covariate(void **state)
{
    (void)state;
    double *cells = test_memory((size_t)WIDTH * HEIGHT, sizeof *cells);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        cells[i] = i % WIDTH + 0.25;
    test_write_raster("east.tif", (test_raster){WIDTH, HEIGHT, .cells = cells});
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equals_the_survey_package),
        cmocka_unit_test(assists_with_left_out_residuals),
        cmocka_unit_test(shares_the_area_of_lost_sites),
        cmocka_unit_test(takes_spare_sites_however_they_are_entered),
        cmocka_unit_test(counts_sites_and_not_rows),
        cmocka_unit_test(copes_with_strata_of_one_site_or_none),
        cmocka_unit_test(joins_the_parts_of_a_stratum),
        cmocka_unit_test(takes_a_mask_as_a_domain),
        cmocka_unit_test(notes_weights_that_are_not_hectares),
        cmocka_unit_test(weighs_each_depth_by_its_own_sites),
        cmocka_unit_test(weighs_the_scores_of_a_test),
        cmocka_unit_test(takes_revisited_sites_as_pairs),
        cmocka_unit_test(refuses_what_is_no_design),
    };
    return cmocka_run_group_tests(tests, write_covariate, NULL);
}
