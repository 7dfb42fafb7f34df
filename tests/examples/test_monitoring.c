// Runs the commands of docs/monitoring.md, and holds their results against the made-up truth.
#include "tests/support/support.h"

static void the_project_works_as_written(void **state)
{
    test_succeeds(
        "ln -s '%s' . && sed -n 's/^    //p' '%s' >project.sh && set -e && . ./project.sh && "
        "ipsm change $field $stocks --fixed-depth --out by_depth",
        test_source("examples"), test_source("docs/monitoring.md"));
    // The top 20 cm hold 2600 t/ha of soil, and the mean x of the field is 195 m.
    double gain = 2600 * 0.003 * 195 / 400;
    json_t *report = test_read_json("change/report.json");
    const char *const estimates[] = {"change.0.whole", "change.0.by_design"};
    for (size_t i = 0; i < TILE_COUNT(estimates); i++) {
        json_t *verdict = test_member(report, estimates[i]);
        assert_near(test_number(verdict, "mean"), gain, 0.6);
        assert_true(json_is_true(test_member(verdict, "distinguishable")));
    }
    // By fixed depth, the later cores lack 1.2 cm of soil with 1.4% of carbon and 1.45 g/cm3.
    assert_near(test_number(test_read_json("by_depth/report.json"), "change.0.whole.mean"),
                gain - 2.4, 0.6);
    assert_contains(test_read_text("change/report.html"), "equivalent soil mass");
    assert_contains(test_read_text("stocks.csv"), "year,soc_0-30cm,soc_0-30cm_fixed_depth");
    assert_string_equal(test_succeeds("tail -n +2 scores/validation.csv | wc -l").out, "48\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_project_works_as_written)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
