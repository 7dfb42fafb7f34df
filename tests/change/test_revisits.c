// Surveys that differ in more than their soil: in names, places, units, cores and spare sites.
#include "tests/change/surveys.h"

static const char *const EXTRACT =
    "ipsm extract slope.tif --samples t.csv --out e.csv --overwrite --time year --change";
static const char *const STOCK = "--profile id --stock s=c,bd --target s";

static void a_revisit_finds_its_site_by_name(void **state)
{
    // They differ in case, lie off the grid, have no coordinates, and are two sites of one
    // spelling.
    test_write_text("t.csv", "id,x,y,year,v\nA,500015,3999985,1998,5\na,500027,3999980,2015,6\n"
                             "b,500005,3999885,1998,5\nb,499995,3999885,2015,7\n"
                             "c,500115,3999985,1998,5\nc,,,2015,8\n"
                             "D,500215,3999985,1998,1\nd,500315,3999985,1998,5\nd,,,2015,9\n"
                             "e,500415,3999985,1998,5\ne,500415,3999950,2015,9\n");
    assert_contains(test_succeeds("%s --target v --id id", EXTRACT).err,
                    "took 1 visit for new sites");
    assert_string_equal(test_succeeds("tail -n +2 e.csv | cut -d, -f6 | xargs").out, "1 2 3 4\n");
}

// The carbon in a mass of soil does not change, and falls with depth. Each list of cuts ends with
// 0.
static void write_cores(const int *earlier, const int *later, double compaction)
{
    FILE *out = fopen("t.csv", "w");
    fprintf(out, "id,x,y,year,top,bottom,c (g/kg),bd (g/cm3)\n");
    for (int i = 0; i < 16; i++) {
        int site = i % 8, top = 0;
        double density = i < 8 ? 1.25 : 1.25 * compaction, fall = density / 60;
        for (const int *bottom = i < 8 ? earlier : later; *bottom; top = *bottom++)
            fprintf(out, "%d,%.0f,3999985,%d,%d,%d,%.6f,%g\n", site, test_x(site),
                    i < 8 ? 1998 : 2015, top, *bottom,
                    (20 + site) * (exp(-fall * top) - exp(-fall * *bottom)) /
                        (fall * (*bottom - top)),
                    density);
    }
    fclose(out);
}

static void assert_no_change(const char *options)
{
    test_succeeds("%s %s %s", EXTRACT, STOCK, options);
    assert_near(field_of("e.csv", 10, 6), 0, 0.1);
}

static void cores_that_would_give_a_false_change_are_refused(void **state)
{
    static const int one[] = {30, 0}, three[] = {10, 20, 30, 0}, shallow[] = {10, 25, 0},
                     deep[] = {10, 20, 45, 0}, thick[] = {15, 30, 60, 0};
    write_cores(one, one, 1.1);
    test_refuses(1, "false loss", "%s %s --depths 0,30", EXTRACT, STOCK);
    write_cores(three, one, 1.1);
    test_refuses(1, "false loss", "%s %s --depths 0,30", EXTRACT, STOCK);
    write_cores(three, three, 1.1);
    assert_no_change("--depths 0,30");
    write_cores(three, thick, 1.1);
    test_refuses(1, "false gain", "%s %s --depths 0,30", EXTRACT, STOCK);
    write_cores(three, thick, 1);
    assert_no_change("--depths 0,30");
    write_cores(three, deep, 1);
    test_refuses(1, "false loss", "%s %s --depths 0,30 --fixed-depth", EXTRACT, STOCK);
    write_cores(shallow, shallow, 1);
    assert_no_change("--depths 0,30");
    write_cores(three, shallow, 1);
    test_refuses(1, "false gain", "%s %s --depths 0,30", EXTRACT, STOCK);
    test_refuses(1, "false gain", "%s %s --depths 0,30 --fixed-depth", EXTRACT, STOCK);
    assert_no_change("--depths 0,25");
    assert_no_change("--depths 0,30 --reference-mass 3000");
    assert_no_change("--depths 0,10 --fixed-depth");
}

static void a_survey_in_another_unit_or_without_a_density_is_named(void **state)
{
    static const int cuts[] = {10, 30, 0};
    write_cores(cuts, cuts, 1);
    test_succeeds(
        "cp t.csv all.csv && awk -F, -v OFS=, '$4 == 2015 { $7 /= 10 } 1' all.csv >t.csv");
    test_refuses(1, "c is in 1998 10 times as high", "%s %s --depths 0,30", EXTRACT, STOCK);
    test_refuses(1, "different units", "%s --profile id --target c --depths 0,30", EXTRACT);
    test_refuses(1, "different units", "%s --target c", EXTRACT);
    test_succeeds("%s %s --depths 0,30 --units c=g/kg", EXTRACT, STOCK);
    test_succeeds("awk -F, -v OFS=, '$4 == 2015 { $8 = \"\" } 1' all.csv >t.csv");
    test_refuses(1, "2015 has no value of bd", "%s %s --depths 0,30", EXTRACT, STOCK);
    test_succeeds("awk -F, -v OFS=, '$4 == 2015 && $5 > 0 { $8 = \"\" } 1' all.csv >t.csv");
    test_refuses(1, "8 rows left out of the stock for want of bd", "%s %s --depths 0,30", EXTRACT,
                 STOCK);
}

// Of 12 sites, the last three give way to spare ones. The others gain 0 to 8.
static void a_spare_site_at_the_revisit_adds_no_area(void **state)
{
    for (int repeated = 0; repeated < 2; repeated++) {
        FILE *out = fopen("s.csv", "w");
        fprintf(out, "x,y,year,stratum,weight,v\n");
        for (int i = 0; i < 24; i++) {
            int site = i < 21 ? i % 12 : i, column, row;
            place_site(site, &column, &row);
            fprintf(out, "%.0f,%.0f,%d,%d,%s,%.3f\n", test_x(column), test_y(row),
                    i < 12 ? 1998 : 2015, site % 12 < 6,
                    i < 12 || (repeated && i < 21) ? "1.2" : "",
                    level_at(column, row) + (i < 12 ? 0 : i - 12));
        }
        fclose(out);
        assert_contains(
            test_succeeds("ipsm change slope.tif --samples s.csv --target v --time year --stratum "
                          "stratum --design-weight weight --out o --overwrite")
                .out,
            "on 14.4 ha, from 9 sites");
        assert_near(test_number(test_read_json("o/report.json"), "design.0.stratified.mean"),
                    (2.5 + 7) / 2, 1e-6);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_revisit_finds_its_site_by_name),
        cmocka_unit_test(cores_that_would_give_a_false_change_are_refused),
        cmocka_unit_test(a_survey_in_another_unit_or_without_a_density_is_named),
        cmocka_unit_test(a_spare_site_at_the_revisit_adds_no_area)};
    return cmocka_run_group_tests(tests, write_landscape, NULL);
}
