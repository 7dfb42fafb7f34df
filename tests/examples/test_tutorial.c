// Runs the commands of docs/tutorial.md, and holds their results against what the page says.
#include "tests/support/support.h"

#include <stdlib.h>

static void the_tutorial_works_as_written(void **state)
{
    test_result run = test_succeeds(
        "ln -s '%s' '%s' . && sed -n 's/^    //p' '%s' >lesson.sh && set -e && . ./lesson.sh",
        test_source("data"), test_source("examples"), test_source("docs/tutorial.md"));
    assert_contains(run.out, "155 of 155 used");
    assert_contains(run.out, "looks categorical");
    const char *const names[] = {"\n  iPSM ", "\n  tuned ", "\n  kriging "};
    const double explained[] = {0.5, 0.7, 0.7};
    for (size_t i = 0; i < TILE_COUNT(names); i++) {
        char *at = strstr(run.out, names[i]);
        assert_non_null(at);
        at += strlen(names[i]);
        double r2 = NAN;
        for (int column = 0; column < 5; column++)
            r2 = strtod(at, &at);
        assert_near(r2, explained[i], 0.05);
    }
    const char *const maps[] = {"",      "_lower",      "_upper",      "_sd",
                                "_mean", "_applicable", "_uncertainty"};
    for (size_t i = 0; i < TILE_COUNT(maps); i++)
        assert_true(test_exists(test_format("lesson/maps/zinc%s.tif", maps[i])));
    assert_contains(test_read_text("lesson/maps/regions.csv"), "mean_lower,mean_upper");
    assert_string_equal(test_succeeds("tail -n +2 lesson/next.csv | wc -l").out, "5\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_tutorial_works_as_written)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
