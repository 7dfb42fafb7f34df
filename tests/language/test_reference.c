// Keeps docs/functions.md in step with the tables of functions and operations, and each function's
// name in step with what it computes.
#include "ipsm/commands/script/script.h"
#include "tests/support/support.h"

static const char *row_of(const ma_function *function)
{
    const char *list = "";
    for (int i = 0; i < MA_MAX_PARAMETERS && function->parameters[i].name; i++) {
        const ma_parameter *parameter = &function->parameters[i];
        list = test_format("%s%s%s%s%s%s", list, i ? ", " : "", parameter->name,
                           parameter->takes == MA_TAKES_REST ? "..." : "",
                           parameter->otherwise ? "=" : "",
                           parameter->otherwise ? parameter->otherwise : "");
    }
    return test_format("\n| `%s(%s)` | %s |", function->name, list, function->summary);
}

// Returns how many rows the table should have, and shows those that the page lacks.
static int look_for(const char *page, const ma_function *table, int *missing)
{
    int count = 0;
    for (; table[count].name; count++)
        if (!strstr(page, row_of(&table[count]))) {
            fputs(row_of(&table[count]), stderr);
            ++*missing;
        }
    return count;
}

static int count_rows(const char *text)
{
    int rows = 0;
    for (; (text = strstr(text, "\n| `")); text++)
        rows++;
    return rows;
}

static void the_reference_lists_every_function_and_operation(void **state)
{
    char *page = test_read_text(test_source("docs/functions.md"));
    // The tables of functions and operations end where this part begins.
    char *details = strstr(page, "\n## Global functions in detail");
    assert_non_null(details);
    page[details ? details - page : 0] = '\0';
    int missing = 0, functions = look_for(page, ipsm_script_functions, &missing);
    for (const ma_function *const *table = ma_function_tables; *table; table++)
        functions += look_for(page, *table, &missing);
    assert_int_equal(missing, 0);

    const char *operations = strstr(page, "\n## Operations in plans");
    assert_non_null(operations);
    operations = operations ? operations : "";
    assert_int_equal(count_rows(page) - count_rows(operations), functions);
    // An operation is a function of the same name, or else has a row in the last table.
    int others = 0;
    for (int op = 0; op < MA_OP_COUNT; op++) {
        if (strstr(page, test_format("\n| `%s(", ma_ops[op].name)))
            continue;
        assert_contains(operations, test_format("\n| `%s` |", ma_ops[op].name));
        others++;
    }
    assert_int_equal(count_rows(operations), others);
}

static const char *fenced_code(const char *page)
{
    const char *script = "";
    for (const char *start;
         (start = strstr(page, "```python\n")) && (page = strstr(start + 3, "```"));)
        script = test_format("%s%.*s", script, (int)(page - start) - 10, start + 10);
    return script;
}

static void the_examples_in_the_docs_run(void **state)
{
    const double cells[] = {5, 4, 3, 4, 6, 4, 2, 3, 8, 5, 3, 1, 9, 7, 4, 2};
    test_write_raster("dem.tif", (test_raster){4, 4, .cells = cells});
    test_succeeds("cp dem.tif b4.tif && cp dem.tif b5.tif");
    const char *page = test_read_text(test_source("docs/scripts.md"));
    test_write_text("gentle.ma", fenced_code(page));
    while ((page = strstr(page + 1, "\n    ipsm ")))
        test_succeeds("%.*s", (int)strcspn(page + 1, "\n"), page + 1);
    assert_near(test_read_raster("ndvi.tif").cells[0], 0, 0);
    assert_near(test_read_raster("gentle.tif").cells[5], 1, 0);

    page = test_read_text(test_source("docs/functions.md"));
    test_write_text("sites.csv", test_format("x,y,clay\n%f,%f,10\n", test_x(1), test_y(1)));
    test_write_text("reference.ma", test_format("z = read('dem.tif')\n%sprint(zonal_max(clay))\n",
                                                fenced_code(page)));
    assert_string_equal(test_succeeds("ipsm run reference.ma").out, "10\n");
}

static void local_functions_agree_with_the_c_library(void **state)
{
    const double values[] = {-2.5, -1, -0.25, 0, 0.5, 1, 1.5, 7, NAN};
    test_write_raster("x.tif",
                      (test_raster){TILE_COUNT(values), 1, .cells = values, .nodata = -9999});
    for (const char *const *backend = test_backends(); *backend; backend++) {
        for (size_t i = 0; i < TILE_COUNT(values); i++) {
            double x = values[i], own = isnan(x) ? NAN : 0;
#define SAME(name)                                                                                 \
    {                                                                                              \
#name "(x)", name(x)                                                                       \
    }
            const struct {
                const char *text;
                double value;
            } cases[] = {SAME(floor),
                         SAME(ceil),
                         SAME(round),
                         SAME(trunc),
                         SAME(sqrt),
                         SAME(exp),
                         SAME(log),
                         SAME(log2),
                         SAME(log10),
                         SAME(sin),
                         SAME(cos),
                         SAME(tan),
                         SAME(asin),
                         SAME(acos),
                         SAME(atan),
                         SAME(sinh),
                         SAME(cosh),
                         SAME(tanh),
                         {"atan2(x, -2)", atan2(x, -2)},
                         {"hypot(x, 2)", hypot(x, 2)},
                         {"pow(x, -1.5)", pow(x, -1.5)},
                         {"3 ** x", pow(3, x)},
                         {"radians(x)", x * M_PI / 180},
                         {"degrees(x)", x * 180 / M_PI},
                         {"clamp(x, 0, 1)", own + fmin(fmax(x, 0), 1)},
                         {"isvalid(x)", !isnan(x)},
                         {"mean(x, null, 3)", isnan(x) ? 3 : (x + 3) / 2},
                         {"lowest(x, 1)", fmin(x, 1)},
                         {"highest(x, 1)", fmax(x, 1)},
                         {"x if x > 0 else 4", own + (x > 0 ? x : 4)},
                         {"cell_x(x)", test_x((int)i)},
                         {"cell_y(x)", test_y(0)}};
            if (i == 0) {
                const char *script = "x = read('x.tif')\n";
                for (size_t k = 0; k < TILE_COUNT(cases); k++)
                    script = test_format("%swrite(%s, '%zu.tif')\n", script, cases[k].text, k);
                test_write_text("all.ma", script);
                test_succeeds("ipsm run all.ma --overwrite --backend %s", *backend);
            }
            for (size_t k = 0; k < TILE_COUNT(cases); k++) {
                double wanted = isfinite(cases[k].value) ? cases[k].value : NAN;
                assert_near(test_read_raster(test_format("%zu.tif", k)).cells[i], wanted,
                            2e-6 * fmax(1, fabs(wanted)));
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_lists_every_function_and_operation),
        cmocka_unit_test(the_examples_in_the_docs_run),
        cmocka_unit_test(local_functions_agree_with_the_c_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
