// Runs the examples of docs/decisions.md, and holds them against the samples and the paper.
#include "tests/support/support.h"

#include <stdlib.h>

static double whole_area(const char *folder, const char *map, int column)
{
    return atof(
        test_succeeds("grep '^(whole area),%s,' %s/regions.csv | cut -d, -f%d", map, folder, column)
            .out);
}

// The share of a map's cells below a value.
static double share_below(const char *path, double value)
{
    return atof(test_succeeds("ipsm calc 'zonal_mean(a < %g)' a='%s'", value, path).out);
}

static void the_examples_work_as_written(void **state)
{
    enum {
        AREA = 5,
        MEAN = 6,
        TOTAL = 10,
        LOWER = 11,
        UPPER = 12
    };
    test_succeeds(
        "ln -s '%s' '%s' . && sed -n 's/^    //p' '%s' >examples.sh && set -e && . ./examples.sh",
        test_source("data"), test_source("examples"), test_source("docs/decisions.md"));
    // The estimate has too few extreme cells.
    double acid = whole_area("lime", "acid", MEAN);
    assert_true(acid > share_below("lime/ph.tif", 5.5) + 0.01);
    assert_true(whole_area("lime", "acid", LOWER) < acid &&
                acid < whole_area("lime", "acid", UPPER));
    assert_near(whole_area("lime", "acid", TOTAL), acid * 3103 * 0.16, 0.01);
    assert_near(whole_area("lime", "lime", TOTAL),
                whole_area("lime", "lime", MEAN) * whole_area("lime", "lime", AREA), 0.01);
    assert_near(whole_area("ratio", "healthy", MEAN), 1 - share_below("ratio/ratio.tif", 1 / 13.0),
                0.15);

    json_t *condition = test_member(test_read_json("check/report.json"), "conditions.0");
    const char *rows = "awk -F, '$1 == \"acid\" { n++; squares += ($5 - $6) ^ 2; low += $6 < "
                       "0.0999; met += $6 < 0.0999 && $5 } END { print %s }' check/validation.csv";
    assert_near(test_number(condition, "brier"), atof(test_succeeds(rows, "squares / n").out),
                1e-6);
    assert_near(test_number(condition, "reliability.0.observed"),
                atof(test_succeeds(rows, "met / low").out), 1e-6);
    assert_near(
        test_number(condition, "observed_share") * 155,
        atof(test_succeeds("awk -F, 'NR > 1 && $3 < 5.5' examples/decisions/samples.csv | wc -l")
                 .out),
        1e-6);
    assert_true(test_number(condition, "brier") < 0.85 * test_number(condition, "baseline_brier"));
    assert_contains(test_read_text("check/report.html"), "Reliability");

    // The function is linear, so its mean is that of the means.
    double sand = whole_area("water", "sand", MEAN), clay = whole_area("water", "clay", MEAN),
           matter = 0.1724 * whole_area("water", "carbon", MEAN);
    assert_near(whole_area("water", "water", MEAN),
                300 * (0.2316 - 0.002 * sand - 0.0014 * clay + 0.0141 * matter), 0.5);
    test_succeeds("ipsm predict data/samples/meuse/covariates --samples "
                  "examples/decisions/samples.csv --out percent "
                  "--derive 'c = carbon / 10' --units c=%% --target c --realisations 40 "
                  "--propagate 'w = awc_rawls(c, 40, 20)' --propagate 'unseen = c > 1000' "
                  "--propagate 'named = awc_rawls(column(\"c\"), 40, 20)' --propagate 'converted = "
                  "awc_rawls(max(10 * c, 0), 40, 20)'");
    const char *const spellings[] = {"w", "named", "converted"};
    for (size_t i = 0; i < TILE_COUNT(spellings); i++)
        assert_near(whole_area("percent", spellings[i], MEAN),
                    0.2316 - 0.08 - 0.028 + 0.0141 * matter, 0.002);
    // By the rule of three, a few hundred samples could all miss 1% of the area.
    assert_near(whole_area("percent", "unseen", MEAN), 0, 0);
    assert_true(whole_area("percent", "unseen", UPPER) > 0.01);
    test_refuses(2, "or write c * 10",
                 "ipsm predict data/samples/meuse/covariates --samples "
                 "examples/decisions/samples.csv --out doubtful "
                 "--derive 'c = carbon / 10' --units c=%% --target c --propagate 'w = awc_rawls(c "
                 "+ 1, 40, 20)'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_examples_work_as_written)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
