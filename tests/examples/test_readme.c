// Runs the commands of README.md on a small survey, and looks for what the page promises.
#include "tests/support/support.h"

// The files that the page names. Its second survey has 2% more clay than the first.
static void make_inputs(void)
{
    test_succeeds("cp -R '%s' . && cp '%s' samples.csv && cp covariates/dist.tif dem.tif",
                  test_source("data/samples/meuse/covariates"),
                  test_source("examples/decisions/samples.csv"));
    test_succeeds(
        "awk -F , 'NR == 1 { print \"x,y,year,clay\"; next } "
        "{ print $1 \",\" $2 \",2020,\" $7; print $1 \",\" $2 \",2025,\" $7 + 2 + sin(NR) }' "
        "samples.csv >surveys.csv");
    test_write_text("country.ini", "covariates = covariates\nsamples = samples.csv\n"
                                   "out = country\n[acidity]\ntarget = ph\n");
}

static void the_commands_work_as_written(void **state)
{
    make_inputs();
    test_succeeds("sed -n '/^    make /d; s/^    //p' '%s' >readme.sh && set -e && . ./readme.sh",
                  test_source("README.md"));
    const char *const files[] = {
        "maps/clay.tif",        "maps/clay_lower.tif", "maps/clay_upper.tif",    "maps/report.html",
        "accuracy/report.html", "acid/acid.tif",       "country/acidity/ph.tif", "wetness.tif"};
    for (size_t i = 0; i < TILE_COUNT(files); i++)
        assert_true(test_exists(files[i]));
    assert_near(test_number(test_read_json("change/report.json"), "change.0.whole.mean"), 2, 0.2);
    assert_string_equal(test_succeeds("tail -n +2 next.csv | wc -l").out, "20\n");

    // The page says that one flag gives the published method.
    test_succeeds("$(grep -m 1 '^ipsm predict' readme.sh) --overwrite --method ipsm");
    assert_string_equal(
        json_string_value(test_member(test_read_json("maps/report.json"), "method")), "ipsm");
}

// A test cannot run `make test` inside itself. So this checks that the Makefile has the page's
// targets, and runs the script that `make demo` ends with.
static void the_demo_works_and_the_targets_exist(void **state)
{
    test_result targets =
        test_succeeds("for target in $(sed -n 's/^    make \\([a-z-]*\\).*/\\1/p' '%s'); do "
                      "grep -q \"^$target:\" '%s' && echo $target || exit 1; done",
                      test_source("README.md"), test_source("Makefile"));
    assert_string_equal(targets.out, "demo\ntest\n");
    test_succeeds("'%s' ipsm demo", test_source("examples/demo.sh"));
    assert_true(test_exists("demo/zinc.tif") && test_exists("demo/report.html"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_commands_work_as_written),
                                       cmocka_unit_test(the_demo_works_and_the_targets_exist)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
