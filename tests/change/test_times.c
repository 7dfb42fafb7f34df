// Which survey each row belongs to, and the stocks of each visit.
#include "tests/change/surveys.h"

static const char *const EXTRACT = "ipsm extract slope.tif --samples t.csv --out e.csv --overwrite";

// Row i lies at site i modulo `sites`. The times are separated by '|'.
static void write_times(const char *times, int sites)
{
    const char *text = "x,y,date,v\n";
    for (int i = 0; *times; i++) {
        int length = (int)strcspn(times, "|");
        text = test_format("%s%.0f,%.0f,\"%.*s\",%d\n", text, test_x(i % sites), test_y(3), length,
                           times, i * i);
        times += length + (times[length] != 0);
    }
    test_write_text("t.csv", text);
}

static void years_dates_and_labels_become_surveys(void **state)
{
    static const char *const cases[][2] = {
        {"1998|1998.0|2015|2015.4", "1998 1998 2015 2015"},
        {"1998-04-02|1998/10/30|2015-05-12T10:30:00Z|20150513", "1998 1998 2015 2015"},
        {"02.04.1998|30.10.1998|12 May 2015|42137", "1998 1998 2015 2015"},
        {"4/2/98|10/30/98|May 12, 2015|12-May-15", "1998 1998 2015 2015"},
        {"1998-12-20|1999-01-15|1999-09-01|2015-05", "1998 1998 1999 2015"},
        {"2015-04-01|2015-04-20|2015-10-02|2015-10-03", "2015-04 2015-04 2015-10 2015-10"},
        {"After|before|BEFORE|after", "After before before After"}};
    for (size_t i = 0; i < TILE_COUNT(cases); i++) {
        write_times(cases[i][0], 4);
        assert_string_equal(
            test_succeeds("%s --target v --time date && tail -n +2 e.csv | cut -d, -f4 | xargs",
                          EXTRACT)
                .out,
            test_format("%s\n", cases[i][1]));
    }
}

static void the_later_survey_is_known_by_its_label(void **state)
{
    static const char *const orders[] = {"after|before",
                                         "T10|T9",
                                         "2015|1998",
                                         "Q1 2025|Q4 2020",
                                         "year 5|baseline",
                                         "2024/25|2019/20",
                                         "1.5 years|1.25 Years",
                                         "plot 2 visit 10|plot 2 visit 9"};
    for (size_t i = 0; i < TILE_COUNT(orders); i++) {
        write_times(orders[i], 1);
        test_succeeds("%s --target v --time date --change", EXTRACT);
        assert_near(field_of("e.csv", 2, 5), -1, 0);
    }
    write_times("2015|2008|1998", 1);
    test_succeeds("%s --target v --time date --change --from 1998", EXTRACT);
    assert_near(field_of("e.csv", 2, 5), -4, 0);
}

static void what_is_open_is_refused(void **state)
{
    static const char *const cases[][3] = {
        {"01/02/2015|01/03/2015|01/09/2015|01/10/2015", "", "day or the month first"},
        {"1998|1998|2015|20l5", "", "line 5: '20l5'"},
        {"wet|dry", "--change", "--from"},
        {"Baseline (2020)|Monitoring 1", "--change", "--from"},
        {"baseline 2020|year 5", "--change", "--from"},
        {"6 months|2 years", "--change", "--from"},
        {"second|3", "--change", "--from"},
        {"spring 98|spring 05", "--change", "--from"},
        {"5 years ago|1 years ago", "--change", "--from"},
        {"wet|dry|moist", "--change --from wet", "--to"},
        {"1998|2008|2015", "--change", "1998, 2008, 2015"},
        {"1998|2008|2015", "--to 2009", "1998, 2008, 2015"},
        {"1998|1998", "--change", "only one survey"}};
    for (size_t i = 0; i < TILE_COUNT(cases); i++) {
        write_times(cases[i][0], 4);
        test_refuses(1, cases[i][2], "%s --target v --time date %s", EXTRACT, cases[i][1]);
    }
    test_refuses(2, "--time is required",
                 "ipsm change slope.tif --samples t.csv --target v --out o");
}

static void visits_are_not_averaged_unasked(void **state)
{
    write_times("1998|1998|1998|2015|2015|2015", 3);
    test_refuses(1, "--time 'date'", "ipsm predict slope.tif --samples t.csv --target v --out o");
    test_succeeds("%s --target v --time none", EXTRACT);
    write_times("1998-05-01|1998-05-01|1998-05-01|1998-05-03|1998-05-03|1998-05-03", 3);
    test_succeeds("%s --target v", EXTRACT);
}

static void a_visit_of_the_same_name_nearby_is_a_revisit(void **state)
{
    test_write_text("t.csv", "id,x,y,year,v\na,500015,3999985,1998,5\na,500027,3999980,2015,8\n"
                             "b,500115,3999985,1998,5\nb,500215,3999985,2015,9\n");
    test_succeeds("%s --target v --time year --id id --change", EXTRACT);
    assert_string_equal(test_succeeds("tail -n +2 e.csv | cut -d, -f3,6 | xargs").out,
                        "500015, 500015,3 500115, 500215,\n");
}

static const char *const STOCKS = "--profile id --time year --stock s=c,bd,stones --target s";
static const char *const HEADER = "id,x,y,year,top,bottom,c (%),bd (g/cm3),stones (%)\n";

// The expected values are those of SciPy's PchipInterpolator.
static void stocks_follow_a_monotone_curve_of_the_mass(void **state)
{
    const char *rows =
        "a,500015,3999985,1998,0,10,3,1.2,0\na,500015,3999985,1998,10,25,1.8,1.35,10\n"
        "a,500015,3999985,1998,25,50,0.7,1.5,20\na,500015,3999985,2015,0,8,3.6,1.05,0\n"
        "a,500015,3999985,,8,30,1.7,1.3,10\na,500015,3999985,,30,50,0.6,1.5,20\n";
    test_write_text("t.csv", test_format("%s%s", HEADER, rows));
    test_write_text("sites.csv", "id,x,y\na,500015,3999985\n");
    for (int joined = 0; joined < 2; joined++) {
        test_succeeds("%s %s --depths 0,10,30 %s", EXTRACT, STOCKS,
                      joined ? "--sites sites.csv" : "");
        assert_near(field_of("e.csv", 2, 6), 36, 1e-6);
        assert_near(field_of("e.csv", 2, 10), 38.98840458, 1e-6);
        assert_near(field_of("e.csv", 3, 6), 38.73487192, 1e-6);
        assert_near(field_of("e.csv", 3, 10), 37.09222795, 1e-6);
        assert_near(field_of("e.csv", 3, 9), 1200, 1e-9);
    }
    test_succeeds("%s %s --depths 0,30 --reference-mass 3000", EXTRACT, STOCKS);
    assert_near(field_of("e.csv", 3, 6), 69.76856692, 1e-6);
    test_succeeds("%s %s --depths 0,30 --fixed-depth", EXTRACT, STOCKS);
    assert_near(field_of("e.csv", 3, 6), 8 * 3.6 * 1.05 + 22 * 1.7 * 1.3 * 0.9, 1e-6);
    test_refuses(2, "2 rising numbers", "%s %s --depths 0,10,30 --reference-mass 3000", EXTRACT,
                 STOCKS);
}

// Cores of one layer, whose soil has the same content in both years.
static void write_cores(double later_density, int shift)
{
    const char *text = HEADER;
    for (int i = 0; i < 8; i++)
        text = test_format("%s%d,%.0f,3999985,%d,0,30,2,%g,0\n", text, i % 4 + i / 4 * shift,
                           test_x(i % 4 + i / 4 * shift), i < 4 ? 1998 : 2015,
                           (i < 4 ? 1.3 : later_density) + i % 2 * 0.2);
    test_write_text("t.csv", text);
}

static void no_mass_is_made_up_silently(void **state)
{
    write_cores(1.2, 0);
    assert_contains(test_succeeds("%s %s --depths 0,30", EXTRACT, STOCKS).err,
                    "extended the last horizon of 4 profiles");
    assert_near(field_of("e.csv", 6, 6), 30 * 2 * 1.3, 1e-9);
    write_cores(0.8, 0);
    test_refuses(1, "less than three quarters of the reference mass", "%s %s --depths 0,30",
                 EXTRACT, STOCKS);
}

static void new_sites_share_the_mean_mass_of_the_earlier_survey(void **state)
{
    write_cores(1.5, 10);
    test_succeeds("%s %s --depths 0,30", EXTRACT, STOCKS);
    for (int line = 2; line <= 9; line++)
        assert_near(field_of("e.csv", line, 6), 30 * 2 * 1.4, 1e-9);
}

// The separate sums are those of the data's SOURCE.md.
static void cook_east_has_lost_what_separate_sums_say(void **state)
{
    const char *data = test_data("cook_east");
    for (int fixed = 0; fixed < 2; fixed++) {
        test_succeeds("ipsm change %s/covariates --categorical map_unit --samples %s/horizons.csv "
                      "--profile site --depths 0,30 "
                      "--stock soc=carbon,density --target soc --time year --from 1998 --to 2015 "
                      "--out cook --overwrite %s",
                      data, data, fixed ? "--fixed-depth" : "");
        json_t *change = test_member(test_read_json("cook/report.json"), "change.0");
        assert_near(test_number(change, "revisited_mean"), fixed ? -5.03 : -3.15, 0.005);
        assert_near(test_number(change, "whole.mean"), fixed ? -5.03 : -3.15, 0.7);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(years_dates_and_labels_become_surveys),
        cmocka_unit_test(the_later_survey_is_known_by_its_label),
        cmocka_unit_test(what_is_open_is_refused),
        cmocka_unit_test(visits_are_not_averaged_unasked),
        cmocka_unit_test(a_visit_of_the_same_name_nearby_is_a_revisit),
        cmocka_unit_test(stocks_follow_a_monotone_curve_of_the_mass),
        cmocka_unit_test(no_mass_is_made_up_silently),
        cmocka_unit_test(new_sites_share_the_mean_mass_of_the_earlier_survey),
        cmocka_unit_test(cook_east_has_lost_what_separate_sums_say)};
    return cmocka_run_group_tests(tests, write_landscape, NULL);
}
