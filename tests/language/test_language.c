// The language as its users meet it: what scripts print, and how they are refused.
#include "tests/language/scripts.h"

#include <sys/resource.h>

static const char *repeat(const char *text, size_t times)
{
    size_t length = strlen(text);
    char *all = test_memory(times * length + 1, 1);
    for (size_t i = 0; i < times * length; i++)
        all[i] = text[i % length];
    return all;
}

static void numbers_follow_python(void **state)
{
    prints("print(2 + 3 * 4, -2 ** 2, 2 ** -1, 2 ** 3 ** 2, 7 // -2, -7 % 3, 1 - 2 - 3, .5e1)",
           "14 -4 0.5 512 -4 2 -4 5\n");
    prints("print(1 < 2 < 3, 3 > 2 > 2, not 1 == 2, 0 or 2 and 3, 5 if False else 6)",
           "1 0 1 1 6\n");
    prints("print(1 / 0, sqrt(-1), log(0), null + 1, null or 1, where(1, 2, null), -0)",
           "null null null null null 2 0\n");
    prints("print(1 / 3, 2 ** 40, 1e-20, mean([1, null, 4]), lowest(null, 2, 1), max(1, null))",
           "0.333333333333 1099511627776 1e-20 2.5 1 null\n");
}

static void lists_strings_and_bindings(void **state)
{
    prints("a = [1, [2, 'b']] + [n]\nprint(a, len(a), a[-1], a[1][1], range(5, 0, -2), [])",
           "[1, [2, b], 3] 3 3 b [5, 3, 1] []\n");
    prints("print([i * i for i in range(5) if i != 2], 'y' + year, year + 1, z == 'z.tif')",
           "[0, 1, 9, 16] y007 8 1\n");
    prints("print(str(-7, 4) + \"\\t\\\"\", argument('n', 9), argument('m', 9))", "-007\t\" 3 9\n");
    prints("a, (b, c) = 1, [2, 3]\na, b = b, a\nc **= 2\nprint(a, b, c)", "2 1 9\n");
}

static void habits_from_python(void **state)
{
    prints("u = v = w = [0] * 2 + 1 * [pi]\nprint(u, v[1:], w[:-2], u[5:], range(9)[2:n + 1], [1] "
           "* -1)",
           "[0, 0, 3.14159265359] [0, 3.14159265359] [0] [] [2, 3] []\n");
    prints("print(n in [1, 3], n not in [1, 3], 'a' in ['b'], 1 in [], 1 not in [], null in [1])",
           "1 0 0 0 1 null\n");
    prints("print(enumerate(['a', 'b'], 1), [a * b for a, b in zip([1, 2], range(3, 5))], zip())",
           "[[1, a], [2, b]] [3, 8] []\n");
    prints("print(int(-2.7), round(2.346, 2), round(1250, -2), log(8, 2), log(8, 1))",
           "-2 2.35 1300 3 null\n");
    prints("x = read(z)\nk = zonal_min(x)\nprint(zonal_sum(x * (x in [2, 5, k])), "
           "zonal_sum(x[0, 1] not in [2]), [7, 8][k:], [7] * (k + 1))",
           "8 3 [8] [7, 7]\n");
    prints("x = read(z)\nprint(zonal_max(focal_sum(x, radius=1)), zonal_max(row()), columns(), "
           "zonal_min(random(seed=4) == random(x, 4)))",
           "21 1 3 1\n");
}

static void functions_and_loops(void **state)
{
    prints("k = 1\ndef f(a, b=k, c=3):\n  '''Two\n results.'''\n  k = a - b\n  return k, c\n"
           "k = 2\nprint(f(5), f(c=1, a=0), k)",
           "[4, 3] [-1, 1] 2\n");
    prints("def f(k):\n  if k < 2: return 1\n  elif k == 9: pass\n  else: return k * f(k - 1)\n"
           "def twice(g, k): return g(g(k))\nprint(twice(f, n))",
           "720\n");
    prints("t = 0\nfor i in range(9):\n  if i == 1: continue\n  if i > 3: break\n  t += i\n"
           "while t < 50: t *= 2\nmax = max(t, 1); print(max, max(1, 2))",
           "80 2\n");
}

static void scripts_as_editors_save_them(void **state)
{
    prints("\xEF\xBB\xBF# title\r\nif n:\r\n\r\n\t  # odd\r\n\th\xC3\xB6he = [1,\r\n 2,]\r\n"
           "\tprint(h\xC3\xB6he, \\\r\n3)  ",
           "[1, 2] 3\n");
    prints("print(1)\rprint(2)", "1\n2\n");
    prints("", "");
    refused("print(\xE2\x80\x9Chi\xE2\x80\x9D)", "write plain quotes");
    refused("if n:\n\ty = 1\n    y = 2", "mixes tabs and spaces");
    test_refuses(1, "save it as UTF-8", "printf 'p\\0r\\0' >wide.ma && ipsm run wide.ma");
}

static void imports(void **state)
{
    test_succeeds("mkdir lib");
    test_write_text("lib/units.ma", "print('once')\nfoot = 0.25\n");
    test_write_text("lib/tools.ma", "import units\ndef metres(x): return x * units.foot\n");
    test_write_text("other.ma", "k = n + 0\ndef bad(): return k + 'a'\n");
    prints("import 'lib/tools.ma'\nimport 'lib/units.ma' as u\nimport other\nfrom other import k\n"
           "print(metres(8), u.foot, other.k, k)",
           "once\n2 0.25 3 3\n");
    refused("from other import *\nbad()", "other.ma:2:21: `+` cannot take a number and a string");
    refused("from other import *\nbad()", "\n  in bad, called from s.ma:4");
    refused("from other import j", "other.ma does not define j");
    refused("import absent", "s.ma:3:1: cannot read the script absent.ma");
    test_write_text("ring.ma", "import ring\n");
    refused("import ring", "ring.ma imports itself");
}

static void the_data_steers(void **state)
{
    prints("x = read(z)\nk = 0\nwhile true:\n  k += 1\n  x = x / 2\n  if zonal_max(x) < 1: break\n"
           "print(k, [10, 20, 30, 40][k], 'a' if zonal_min(x) else 'b')",
           "3 40 a\n");
    prints("def halvings(x):\n  if zonal_max(x) < 1: return 0\n  return 1 + halvings(x / 2)\n"
           "x = read(z)\nfor i in range(halvings(x)): print(zonal_max(focal_count(x, i)))",
           "1\n6\n6\n");
    prints("x = read(z)\nall = []\nwhile len(all) < zonal_min(x) + 1: all += [x]\n"
           "print(zonal_max(sum(all)), 'max' + str(zonal_max(x)))",
           "12 max6\n");
    prints("x = read(z)\nif zonal_sum(x) == 21: write(x, 'o.tif')\nelse: write(-x, 'o.tif')", "");
    test_same_rasters("o.tif", "z.tif", 0);
    outcome result = prints("x = read(z)\nprint(zonal_min(x))\nprint('then')\nprint(zonal_mean(x))",
                            "1\nthen\n3.5\n");
    assert_int_equal(result.stages, 1);
}

// The raster on the left of the sum has no name while the loop in the call collects the graph.
static void values_outlive_collection(void **state)
{
    prints("def slow(x):\n  for i in range(3000): x = [x + 1, 'a' + str(i)][0]\n  return x\n"
           "x = read(z)\nfor i in range(700): x += 1\nlater = zonal_sum(x * 2)\nwrite(x - 700, "
           "'o.tif')\n"
           "print(zonal_max(x[0, 1] * 2 + slow(x)), later)",
           "5117 8442\n");
    test_same_rasters("o.tif", "z.tif", 0);
}

static void an_error_points_at_its_cause(void **state)
{
    outcome result = run("x = read(z)\nif n:\n\t\xC3\xA9 = 1 + focal_sun(x, 1)\n");
    assert_string_equal(result.error.message,
                        "s.ma:3:10: there is no function focal_sun; did you mean focal_sum?\n"
                        "    \t\xC3\xA9 = 1 + focal_sun(x, 1)\n    \t        ^");
}

static void mistakes_are_found_before_a_cell_is_read(void **state)
{
    static const char *const cases[][2] = {
        {"y = (1 +", "this ( is never closed"},
        {"y = 'abc", "never closed"},
        {"y = 1.2.3", "not a valid number"},
        {"y = x & x", "write `and`"},
        {"if n = 3: pass", "== to compare"},
        {"if n:\ny = 1", "expected an indented block"},
        {"  y = 1", "indented for no block"},
        {"x + 1", "not used"},
        {"x[0, 0] = 1", "use where()"},
        {"break", "not inside a loop"},
        {"y = yaer", "did you mean year?"},
        {"y = Con(x, 1, 2)", "did you mean where?"},
        {"def unused(): return slop(x)",
         "s.ma:3:22: there is no function slop; did you mean slope?"},
        {"def f(): pass\nif n > 5: F()", "did you mean f?"},
        {"y = clamp(x, '0,5', 1)", "decimal point"},
        {"y = None", "did you mean null?"},
        {"y = np.sqrt(x)", "maths is built in"},
        {"import math", "needs no import"},
        {"print(f'{n}')", "no f-strings"},
        {"zonal_mean(x, x)", "not used"},
        {"y = x in [1, null]", "use isnull()"},
        {"y = x in 3", "`in` needs a list"},
        {"y = x[1:]", "only a list can be sliced"},
        {"y = [1, 2] * 0.5", "repeats a list"},
        {"y = zip([1], [1, 2])", "have 1 and 2 items"},
        {"y = 1 = 2", "only names"},
        {"write(x, 'o.asc')", "should end in .tif"},
        {"write(zonal_mean(x, x), 'o.csv')", "zonal_table("},
        {"y = sqrt(1, 2)", "too many arguments for sqrt(x)"},
        {"y = clamp(x, 1)", "needs its argument high"},
        {"y = random(x, sed=1)", "no parameter sed in random(x, seed)"},
        {"y = pow(1, x=2)", "x is given twice"},
        {"def f(a): pass\nf()", "f needs its argument a"},
        {"def f(): pass\nwrite(f(), 'o.tif')", "not nothing"},
        {"a, b = 1, 2, 3", "2 names for 3 values"},
        {"y = slope(z)", "must be a raster, not a string; read()"},
        {"y = slope(zonal_max(x))", "must be a raster, not a number"},
        {"y = max(x)", "zonal_"},
        {"if x > 1: pass", "use where()"},
        {"print(x)", "a raster cannot be shown"},
        {"y = x[0.5, 0]", "whole number"},
        {"y = [1][1]", "no item 1 in a list of 1"},
        {"y = convolve(x, [[1, 1]])", "must be odd"},
        {"y = convolve(x, [[1], [1, 1], [1]])", "rows of one length"},
        {"y = focal_sum(x, [[2]])", "only 0 and 1"},
        {"y = focal_sum(x, -1)", "from 0 to"},
        {"y = read('absent.tif')", "absent.tif"},
        {"y = read('two.tif')", "two.tif has 2 layers"},
        {"y = read(z, 2)", "z.tif has 1 layer;"},
        {"y = read('coarse.tif')", "coarse"},
        {"y = read(str(zonal_max(x)))", "must not depend on the data"},
        {"write(x, 'o.tif', type='int')", "there are float32,"},
        {"write(x, 'o.tif', options=['COMPRESS=NO SUCH'])", "bad creation option"},
        {"write(x, 'z.tif/o.tif')", "z.tif/o.tif"},
        {"write(x, 'o.tif')\nwrite(x, './o.tif')", "already written, on line 3"},
        {"write(x, 'z.tif')\ny = read(z)", "written only when the script ends"},
        {"assert n > 5, 'n is ' + str(n)", "n is 3"},
        {"if zonal_max(x) > 0: pass\nelse: y = nowhere", "nowhere is not defined"},
        {"k = 0\nwhile zonal_max(x) < k:\n  if k == 5: y = slope()\n  k += 1",
         "needs its argument dem"},
    };
    for (size_t i = 0; i < TILE_COUNT(cases); i++)
        refused(cases[i][0], cases[i][1]);
}

static void limits_are_refused(void **state)
{
    refused(test_format("y = %s1%s", repeat("(", 5000), repeat(")", 5000)), "more than 100 deep");
    refused(test_format("y = %s1", repeat("-", 100000)), "more than 100 deep");
    refused(test_format("y = 1%s", repeat(" ** 1", 100000)), "more than 100 deep");
    refused(test_format("y = x%s", repeat("[0, 0]", 100000)), "more than 100 deep");
    refused(test_format("if n: pass\n%s", repeat("elif n: pass\n", 5000)), "more than 100 elif");
    const char *blocks = "";
    for (int i = 0; i < 110; i++)
        blocks = test_format("%s%*sif n:\n", blocks, i, "");
    refused(blocks, "more than 100 deep");
    refused("def f(k): return f(k + 1)\nf(0)", "more than 100 deep");
    refused(test_format("def f(): return %sf()\nf()", repeat("-", 90)), "more than 2000 deep");
    refused("for i in range(10 ** 9): pass", "more than the 1000000");
    refused("while true: pass", "has not ended after 1000000 rounds");
    refused("for i in range(10 ** 6):\n  for k in range(10 ** 6): x += 1",
            "more than 20000000 steps");
    refused("y = [1]\nwhile true: y += y", "at most 100000 items");
    refused("y = [1] * 10 ** 15", "at most 100000 items");
    refused("y = x in range(5000)", "at most 1000 items");
    refused("y = []\nwhile true: y = [y]", "at most 32 deep");
    refused("y = 'a'\nwhile true: y += y", "at most 65536 bytes");
    refused("y = x[100000, 0]", "at most 2000 cells");
    refused(repeat("#", 1 << 20), "1 MB");
    prints(test_format("print(0%s)", repeat(" + 1", 50000)), "50000\n");
}

static void a_long_loop_takes_bounded_memory(void **state)
{
    // 10,000 rasters of this size would take 655 MB.
    test_write_raster("big.tif",
                      (test_raster){128, 128, .cells = test_memory(128 * 128, sizeof(double))});
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    outcome result =
        prints("x = read('big.tif') + row(read('big.tif'))\nfor i in range(10000):\n"
               "  x = cover(x[0, 1], x) + convolve(0 * x + 1, [[1]])\nprint(zonal_max(x))",
               "10127\n");
    getrusage(RUSAGE_SELF, &after);
    assert_in_range(result.nodes, 0, 5000);
#ifndef __SANITIZE_ADDRESS__ // which holds on to freed memory
    assert_in_range(after.ru_maxrss - before.ru_maxrss, 0, 50 * 1024);
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_loop_takes_bounded_memory),
        cmocka_unit_test(numbers_follow_python),
        cmocka_unit_test(lists_strings_and_bindings),
        cmocka_unit_test(habits_from_python),
        cmocka_unit_test(functions_and_loops),
        cmocka_unit_test(scripts_as_editors_save_them),
        cmocka_unit_test(imports),
        cmocka_unit_test(the_data_steers),
        cmocka_unit_test(values_outlive_collection),
        cmocka_unit_test(an_error_points_at_its_cause),
        cmocka_unit_test(mistakes_are_found_before_a_cell_is_read),
        cmocka_unit_test(limits_are_refused),
    };
    tile_gdal_enter();
    int failed = cmocka_run_group_tests(tests, write_inputs, NULL);
    tile_gdal_leave();
    return failed;
}
