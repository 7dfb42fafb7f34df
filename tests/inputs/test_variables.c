// What a column or a layer means: its unit, its kind and its missing values. Each expected value is
// worked out by hand from the inputs.
#include "tests/inputs/reading.h"

#include "base/fills.h"
#include "ipsm/table/units.h"

enum {
    SIDE = 30,
    CELLS = SIDE * SIDE
};

static double ramp[CELLS];

// Cells are of 10 m, so the grid has 9 ha.
static int write_grid(void **state)
{
    for (int i = 0; i < CELLS; i++)
        ramp[i] = 100.5 + i % SIDE + floor((double)i / SIDE) / 7;
    test_write_raster("ramp.tif", (test_raster){SIDE, SIDE, .cells = ramp});
    const char *table = "x,y,clay (%),stock (kg/m2)\n";
    for (int i = 0; i < 60; i++)
        table = test_format("%s%.0f,%.0f,%g,5\n", table, test_x(i * 7 % SIDE), test_y(i / 2),
                            20.5 + i * 7 % SIDE + i % 3);
    test_write_text("s.csv", table);
    return 0;
}

static void write_with_unit(const char *path, const double *cells, const char *unit)
{
    test_write_raster(path, (test_raster){SIDE, SIDE, .cells = cells, .nodata = -1});
    GDALDatasetH file = GDALOpen(path, GA_Update);
    GDALSetRasterUnitType(GDALGetRasterBand(file, 1), unit);
    GDALClose(file);
}

// A field of the first row of a table that starts so, counted from 1.
static const char *field_in(const char *path, const char *start, int number)
{
    return test_succeeds("grep -m1 -F '%s' %s | cut -d, -f%d | tr -d '\\n'", start, path, number)
        .out;
}

static void units_are_read_as_people_write_them(void **state)
{
    static const struct {
        const char *from, *to;
        double factor;
    } cases[] = {{"%", "g/kg", 10},
                 {"g kg-1", "%", 0.1},
                 {"g/100g", "g/kg", 10},
                 {"mg kg⁻¹", "g/kg", 1e-3},
                 {"dag/kg", "%", 1},
                 {"wt%", "%", 1},
                 {"% v/v", "fraction", 0.01},
                 {"kg/m³", "g/cm3", 1e-3},
                 {"Mg m-3", "g/cc", 1},
                 {"kg C/m2", "t/ha", 10},
                 {"Mg C ha-1", "t/ha", 1},
                 {"tC/ha", "g/m2", 100},
                 {"cmol(+)/kg", "meq/100 g", 1},
                 {"Inches", "cm", 2.54},
                 {"G/KG", "‰", 1},
                 {"g/kg", "g/cm3", NAN},
                 {"t/ha", "ha/t", NAN},
                 {"H2O", "%", NAN}};
    for (size_t i = 0; i < TILE_COUNT(cases); i++)
        assert_near(ipsm_unit_factor(cases[i].from, cases[i].to), cases[i].factor, 1e-12);
    static const char *const names[][3] = {{"SOC (%)", "SOC", "%"},
                                           {"Clay, g/kg", "Clay", "g/kg"},
                                           {"bd_g_cm3", "bd", "g/cm3"},
                                           {"CEC (cmol(+)/kg)", "CEC", "cmol(+)/kg"},
                                           {"stock [t ha-1]", "stock", "t ha-1"},
                                           {"pH (H2O)", "pH (H2O)", ""},
                                           {"clay (0-30)", "clay (0-30)", ""},
                                           {"soc_0-30cm", "soc_0-30cm", ""}};
    for (size_t i = 0; i < TILE_COUNT(names); i++) {
        size_t stem;
        const char *unit = ipsm_unit_in_name(names[i][0], &stem);
        assert_string_equal(unit ? unit : "", names[i][2]);
        assert_int_equal(stem, strlen(names[i][1]));
    }
}

static void fills_stand_far_from_all_other_values(void **state)
{
    assert_true(tile_is_fill(-9999, -20, 4000) && tile_is_fill(-99, 0, 60) &&
                tile_is_fill(999, 2, 60));
    assert_false(tile_is_fill(-999, -1200, 300) || tile_is_fill(999, 100, 1800) ||
                 tile_is_fill(-98, 0, 60));
    test_write_text("t.csv", "x,y,c\n500005,3999995,-9999\n500015,3999995,20\n500025,3999995,-999."
                             "0\n500035,3999995,30\n");
    const ipsm_samples *samples =
        &inputs_of("ramp.tif --samples=t.csv --derive=d=c/10 --target=d")->samples;
    assert_int_equal(samples->count, 2);
    assert_near(samples->targets->values[0], 2, 0);

    // One cell, which no spot check would meet, in any tiles.
    double cells[CELLS];
    memcpy(cells, ramp, sizeof cells);
    cells[CELLS / 3] = -32768;
    test_write_raster("holed.tif", (test_raster){SIDE, SIDE, .cells = cells});
    assert_int_equal(inputs_of("holed.tif --tile=8x4 --threads=3")->cells, CELLS - 1);
    assert_int_equal(inputs_of("holed.tif --nodata=none")->cells, CELLS);
}

static double stock_of(const char *header, const char *rows, const char *options)
{
    const char *table = test_format("id,x,y,top,bottom,%s\n", header);
    for (char *rest = test_format("%s", rows), *row; (row = strsep(&rest, " "));)
        table = test_format("%sa,500005,3999995,%s\n", table, row);
    test_write_text("h.csv", table);
    if (try_inputs(test_format("ramp.tif --samples=h.csv --profile=id --target=s --depths=0,30 %s",
                               options)) != TILE_OK)
        return NAN;
    return last.inputs.samples.targets->values[0];
}

// 20 g/kg at 1.25 g/cm3 over 30 cm is 75 t/ha.
static void stocks_take_any_unit(void **state)
{
    assert_near(stock_of("oc (%),bd (kg/m3)", "0,30,2,1250", "--stock=s=oc,bd"), 75, 1e-9);
    assert_near(stock_of("oc,bd,cf", "0,30,20000,1250,0.2",
                         "--stock=s=oc,bd,cf --units=oc=mg/kg --units=cf=fraction"),
                60, 1e-9);
    assert_near(stock_of("oc,bd", "0,30,20,1.25", "--stock=s=oc,bd --units=kg/m2"), 7.5, 1e-9);
    assert_near(stock_of("oc (%)", "0,30,4", "--derive=bd=bd_alexander(oc) --stock=s=oc,bd"),
                40 * (1.66 - 0.308 * 2) * 3, 1e-4);
    assert_near(stock_of("oc,bd,cf", "0,30,2,1.25,0.2", "--stock=s=oc,bd,cf"), NAN, 0);
    assert_contains(last.job->error.message, "--units 'oc=%'");
    assert_contains(last.job->error.message, "--units 'cf=fraction'");
    assert_near(stock_of("oc (%),bd", "0,30,2,1.25", "--stock=s=oc,bd --units=oc=g/kg"), NAN, 0);
    assert_contains(last.job->error.message, "has oc (%) in %, but --units says g/kg");
}

static void stocks_keep_peat_and_extend_only_a_little(void **state)
{
    double peat = 400 * (1.4903 - 0.33293 * log(40));
    assert_near(stock_of("oc,bd", "0,10,20,1 10,20,400, 20,30,10,1.5", "--stock=s=oc,bd"),
                20 + peat + 15, 1e-9);
    assert_near(stock_of("oc,bd", "0,10,20,1 10,20,30, 20,30,10,1.5", "--stock=s=oc,bd"),
                20 + 30 * 1.25 + 15, 1e-9);
    assert_near(stock_of("oc,bd", "0,27,20,1.25", "--stock=s=oc,bd"), 75, 1e-9);
    assert_near(stock_of("oc,bd", "0,15,20,1.25", "--stock=s=oc,bd"), NAN, 0);
    const char
        *table = "id,x,y,top,bottom,oc,bd\n",
        *job = "ramp.tif --samples=h.csv --profile=id --target=s --depths=0,100 --stock=s=oc,bd";
    for (int i = 0; i < 10; i++)
        table = test_format("%s%d,%.0f,3999995,0,%d,20,1\n", table, i, test_x(i), i % 2 ? 20 : 100);
    test_write_text("h.csv", table);
    assert_contains(refusal_of(job), "5 of 10 profiles end well above");
    assert_int_equal(inputs_of(test_format("%s --drop-shallow=yes", job))->samples.count, 5);
    assert_near(inputs_of(test_format("%s --to-rock=yes", job))->samples.targets->values[1], 40,
                1e-9);
}

static void files_are_brought_into_one_unit(void **state)
{
    static const char *const headers[] = {"oc (g/kg)", "OC (%)", "oc"};
    for (int f = 0; f < 3; f++) {
        const char *table = test_format("x,y,%s\n", headers[f]);
        for (int i = 0; i < 6; i++)
            table = test_format("%s%.0f,%.0f,%g\n", table, test_x(i), test_y(f),
                                (f ? 0.1 : 1) * (20 + i));
        test_write_text(test_format("%d.csv", f), table);
    }
    const ipsm_target *target =
        inputs_of("ramp.tif --samples=0.csv --samples=1.csv --target=oc")->samples.targets;
    assert_string_equal(target->unit, "g/kg");
    assert_near(target->values[7], 21, 1e-9);
    assert_contains(refusal_of("ramp.tif --samples=0.csv --samples=2.csv --target=oc"),
                    "10 times as high");
}

static void layers_have_the_kind_that_their_files_declare(void **state)
{
    double codes[CELLS];
    for (int i = 0; i < CELLS; i++)
        codes[i] = i % SIDE < 10 ? 10 : i % SIDE < 20 ? 90 : 40;
    test_write_raster("rock.tif", (test_raster){SIDE, SIDE, .type = GDT_Byte, .cells = codes});
    const ipsm_covariate *rock = inputs_of("rock.tif --samples=s.csv --target=clay")->covariates;
    assert_true(rock->may_be_classes && !rock->categorical);
    translate("ramp.tif", "coarse.tif", "-outsize 2 2");
    inputs_of("rock.tif --grid=coarse.tif");
    assert_cells(0, 0, 10, 40, 10, 40);

    GDALDatasetH file = GDALOpen("rock.tif", GA_Update);
    GDALRasterAttributeTableH table = GDALCreateRasterAttributeTable();
    GDALRATCreateColumn(table, "Value", GFT_Integer, GFU_MinMax);
    GDALRATCreateColumn(table, "Rock", GFT_String, GFU_Generic);
    GDALRATSetValueAsInt(table, 0, 0, 90);
    GDALRATSetValueAsString(table, 0, 1, "loess");
    GDALSetDefaultRAT(GDALGetRasterBand(file, 1), table);
    GDALDestroyRasterAttributeTable(table);
    GDALClose(file);
    assert_true(inputs_of("rock.tif")->covariates->categorical);
    assert_false(inputs_of("rock.tif --continuous=rock")->covariates->categorical);
    test_succeeds("ipsm totals rock.tif --out rocks.csv");
    assert_string_equal(field_in("rocks.csv", ",loess", 5), "3");
    assert_string_equal(field_in("rocks.csv", ",loess", 6), "");
}

static void name_classes(const char *path)
{
    GDALDatasetH file = GDALOpen(path, GA_Update);
    GDALSetRasterCategoryNames(GDALGetRasterBand(file, 1),
                               (char *[]){"", "sand", "marl", "sand", NULL});
    GDALClose(file);
}

// The stack names the classes of a file that does not.
static void classes_keep_their_names_in_any_file(void **state)
{
    double codes[CELLS];
    for (int i = 0; i < CELLS; i++)
        codes[i] = 1 + i % 3;
    test_write_raster("bare.tif", (test_raster){SIDE, SIDE, .type = GDT_Byte, .cells = codes});
    test_succeeds("cp bare.tif named.tif && cp bare.tif other.tif && gdalbuildvrt -q -separate "
                  "stack.vrt bare.tif other.tif");
    translate("bare.tif", "single.vrt", "-of VRT");
    translate("bare.tif", "fine.tif", "-outsize 200% 200%");
    const char *const files[] = {"named.tif", "single.vrt", "stack.vrt"};
    for (size_t i = 0; i < TILE_COUNT(files); i++) {
        name_classes(files[i]);
        test_succeeds("ipsm totals %s --out names.csv --overwrite", files[i]);
        assert_string_equal(test_succeeds("grep -o ',sand\\|,marl' names.csv | xargs").out,
                            ",sand ,marl ,sand\n");
        for (int fine = 0; fine < 2; fine++) {
            const tile_layer *layer =
                inputs_of(test_format("%s %s", files[i], fine ? "--grid=fine.tif" : ""))
                    ->covariates->layer;
            assert_string_equal(tile_layer_class(layer, 1)->label, "sand");
            assert_near(tile_layer_class(layer, 3)->first_code, 1, 0);
        }
    }
    assert_string_equal(test_succeeds("ipsm calc 'zonal_sum(r == \"Sand\")' r=named.tif").out,
                        "600\n");
    assert_string_equal(test_succeeds("ipsm calc 'zonal_sum(\"sand\" != r)' r=named.tif").out,
                        "300\n");
}

static void totals_have_their_unit_and_their_share(void **state)
{
    double stock[CELLS], halves[CELLS];
    for (int i = 0; i < CELLS; i++) {
        stock[i] = i < 3 * SIDE && i % SIDE < 15 ? NAN : 5;
        halves[i] = i % SIDE < 15 ? 1 : 2;
    }
    write_with_unit("stock.tif", stock, "kg C m-2");
    write_with_unit("clay.tif", stock, "%");
    test_write_raster("halves.tif", (test_raster){SIDE, SIDE, .cells = halves});
    test_succeeds("ipsm totals stock.tif clay.tif --regions halves.tif --out t.csv --overwrite");
    static const struct {
        const char *row;
        int field;
        const char *text;
    } cases[] = {{"2,stock", 10, "225000"}, {"2,stock", 15, "kg C"}, {"1,stock", 10, ""},
                 {"1,stock", 16, "202500"}, {"1,stock", 17, "0.9"},  {"2,clay", 10, ""},
                 {"2,clay", 6, "5"}};
    for (size_t i = 0; i < TILE_COUNT(cases); i++)
        assert_string_equal(field_in("t.csv", cases[i].row, cases[i].field), cases[i].text);

    // A quarter of this square lies on the grid.
    test_write_text("wide.csv", "name,WKT\nWide,\"POLYGON((500150 3999700,500450 3999700,500450 "
                                "4000300,500150 4000300,500150 3999700))\"\n");
    test_succeeds("ipsm totals stock.tif --regions wide.csv --out t.csv --overwrite");
    assert_near(strtod(field_in("t.csv", "Wide,", 17), NULL), 0.25, 1e-3);
    assert_string_equal(field_in("t.csv", "Wide,", 10), "");
}

static void the_shortest_command_gives_limits_and_units(void **state)
{
    assert_string_equal(
        test_succeeds("ipsm predict ramp.tif --samples s.csv --target clay,stock --out maps").err,
        "");
    assert_true(test_exists("maps/clay_lower.tif"));
    assert_contains(test_succeeds("gdalinfo maps/clay.tif").out, "Unit Type: %");
    assert_near(strtod(field_in("maps/regions.csv", ",stock,", 10), NULL), 5 * 90000, 1);
    test_succeeds("ipsm totals maps/stock_upper.tif --out upper.csv");
    assert_string_equal(field_in("upper.csv", "stock_upper", 10), "");
    test_succeeds("ipsm predict ramp.tif --samples s.csv --target clay --kernel fast --out paper");
    assert_string_equal(
        json_string_value(test_member(test_read_json("paper/report.json"), "method")), "ipsm");
    test_succeeds("ipsm validate ramp.tif --samples s.csv --target clay --out scores");
    assert_string_equal(
        json_string_value(test_member(test_read_json("scores/report.json"), "folds.scheme")),
        "knndm");
    assert_contains(
        test_succeeds("ipsm check ramp.tif --samples s.csv --target clay --derive "
                      "'clay = 900 if x < 500010 and y > 3999990 else clay' --extremes keep")
            .out,
        "suspect: 900 on line 2");
}

static void a_model_keeps_its_bounds_and_its_units(void **state)
{
    test_succeeds("ipsm tune ramp.tif --samples s.csv --target clay --bounds 0:45 --out m.json && "
                  "ipsm predict ramp.tif --model m.json --out held && mkdir feet && "
                  "ipsm calc 'z / 0.3048' z=ramp.tif --out feet/ramp.tif");
    assert_near(test_number(test_read_json("held/report.json"), "maps.0.max"), 45, 0);
    assert_contains(test_succeeds("gdalinfo held/clay.tif").out, "Unit Type: %");
    test_refuses(1, "ramp seem to be in other units", "ipsm predict feet --model m.json --out no");
    test_succeeds("ipsm tune ramp.tif --samples s.csv --target clay --no-distance --out bare.json");
    assert_null(strstr(test_read_text("bare.json"), "3999995"));
}

static void masks_intersect_and_no_run_is_lost(void **state)
{
    test_succeeds("ipsm calc 'cell_x() < 500100' z=ramp.tif --grid ramp.tif --out west.tif && "
                  "ipsm calc 'cell_y() > 3999800' z=ramp.tif --grid ramp.tif --out north.tif && "
                  "ipsm stats ramp.tif --mask west.tif --mask north.tif --out both.json");
    assert_int_equal(
        inputs_of("ramp.tif --mask=west.tif --mask=north.tif --stats=both.json")->cells, 10 * 20);
    assert_contains(refusal_of("ramp.tif --mask=west.tif --stats=both.json"), "2 masks");
    test_succeeds("ipsm predict ramp.tif --samples s.csv --target clay --shard 1/1 --out shared");
    test_refuses(1, "--overwrite",
                 "ipsm predict ramp.tif --samples s.csv --target stock --out shared");
    test_succeeds("ipsm merge shared");
}

static void a_product_has_only_its_own_warnings(void **state)
{
    test_write_text("job.ini",
                    "covariates = ramp.tif\nsamples = s.csv\nderive = half = null if x < 500100 "
                    "else clay\nout = batch\n"
                    "[a]\ntarget = clay\n[b]\ntarget = half\n[c]\ntarget = half\ninterval = 0\n");
    test_succeeds("ipsm batch job.ini");
    for (int i = 0; i < 3; i++)
        assert_int_equal(
            json_array_size(test_member(
                test_read_json(test_format("batch/%c/report.json", 'a' + i)), "warnings")),
            i > 0);
}

static void doubtful_coordinates_and_codes_are_refused(void **state)
{
    test_write_text(
        "t.csv", "x,y,c\n500005,3999995,1\n3999995,500015,2\n3999985,500025,3\n3999975,500035,4\n");
    assert_contains(refusal_of("ramp.tif --samples=t.csv --target=c"),
                    "3 rows miss the grid, but would fit with x and y swapped");
    test_write_text("t.csv", "lon,lat,c\n5.74,50.97,1\n5.745,50.975,2\n");
    const char *meuse =
        test_format("%s --samples=t.csv --target=c", test_source("data/samples/meuse/covariates"));
    assert_contains(refusal_of(meuse), "on WGS 84 and on Amersfoort");
    assert_contains(
        refusal_of("ramp.tif --samples=s.csv --derive=soil_type=floor(clay/10) --target=soil_type"),
        "--classes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(units_are_read_as_people_write_them),
        cmocka_unit_test(fills_stand_far_from_all_other_values),
        cmocka_unit_test(stocks_take_any_unit),
        cmocka_unit_test(stocks_keep_peat_and_extend_only_a_little),
        cmocka_unit_test(files_are_brought_into_one_unit),
        cmocka_unit_test(layers_have_the_kind_that_their_files_declare),
        cmocka_unit_test(classes_keep_their_names_in_any_file),
        cmocka_unit_test(totals_have_their_unit_and_their_share),
        cmocka_unit_test(the_shortest_command_gives_limits_and_units),
        cmocka_unit_test(a_model_keeps_its_bounds_and_its_units),
        cmocka_unit_test(masks_intersect_and_no_run_is_lost),
        cmocka_unit_test(a_product_has_only_its_own_warnings),
        cmocka_unit_test(doubtful_coordinates_and_codes_are_refused),
    };
    return cmocka_run_group_tests(tests, write_grid, forget_reading);
}
