// Seeded random scripts against a plain evaluator that goes cell by cell, on every back end, with
// optimisations on and off and at awkward tile sizes. IPSM_TEST_PROGRAMS multiplies their number.
//
// Variables hold small whole numbers, which float arithmetic keeps exact, so that no rounding can
// flip a comparison. Operations that round come last, and are compared within a tolerance.
#include "base/platform/system.h"
#include "mapalg/language/script.h"
#include "tests/support/process.h"

#include <stdlib.h>

enum {
    WIDTH = 37,
    HEIGHT = 23,
    CELLS = WIDTH * HEIGHT,
    VARIABLES = 3,
    OUTPUTS = VARIABLES + 1
};

typedef struct {
    const char *text;
    double cells[CELLS];
} term;

// A loop is evaluated by drawing its body again from the same seed, so no draw may depend on cells.
typedef struct {
    uint64_t seed;
    term variables[VARIABLES];
} program;

static term inputs[VARIABLES];

static int draw(program *p, int limit)
{
    return test_below(&p->seed, limit);
}

static double cell_at(const term *x, int row, int column)
{
    bool inside = row >= 0 && row < HEIGHT && column >= 0 && column < WIDTH;
    return inside ? x->cells[row * WIDTH + column] : NAN;
}

static double modulo(double a, double b)
{
    return b == 0 ? NAN : a - b * floor(a / b);
}

static term shrink(term x)
{
    x.text = test_format("(%s %% 11 - 4)", x.text);
    for (int i = 0; i < CELLS; i++)
        x.cells[i] = modulo(x.cells[i], 11) - 4;
    return x;
}

static const char *const statistics[] = {"min", "max", "count", "sum", "majority", "mean", "sd"};

static double statistic(int which, const double *values, int count, double empty_sum)
{
    double low = NAN, high = NAN, sum = 0, squares = 0, commonest = NAN;
    for (int i = 0, most = 0; i < count; i++) {
        low = fmin(low, values[i]);
        high = fmax(high, values[i]);
        sum += values[i];
        int same = 0;
        for (int k = 0; which == 4 && k < count; k++)
            same += values[k] == values[i];
        if (same > most || (same == most && values[i] < commonest)) {
            most = same;
            commonest = values[i];
        }
    }
    double mean = count ? sum / count : NAN;
    for (int i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return (double[]){low,
                      high,
                      count,
                      count ? sum : empty_sum,
                      commonest,
                      mean,
                      count ? sqrt(squares / count) : NAN}[which];
}

// `which` is a statistic, or -1 for a convolution.
static term focal(program *p, int which, term x)
{
    bool square = which >= 0 && draw(p, 2);
    int down = draw(p, square ? 5 : 2), across = square ? down : draw(p, 3), weights[9][9] = {{0}};
    const char *window = "";
    for (int r = 0; r <= 2 * down; r++) {
        for (int c = 0; c <= 2 * across; c++) {
            weights[r][c] = square || r + c == 0 ? 1 : which < 0 ? draw(p, 4) - 1 : draw(p, 2);
            window = test_format("%s%s%d", window, c ? ", " : "[", weights[r][c]);
        }
        window = test_format("%s],", window);
    }
    window = square ? test_format("%d", down) : test_format("[%s]", window);
    term result = {which < 0 ? test_format("convolve(%s, %s)", x.text, window)
                             : test_format("focal_%s(%s, %s)", statistics[which], x.text, window)};
    for (int i = 0; i < CELLS; i++) {
        double values[81], weighted = 0;
        int count = 0;
        for (int r = 0; r <= 2 * down; r++)
            for (int c = 0; c <= 2 * across; c++) {
                double value = cell_at(&x, i / WIDTH + r - down, i % WIDTH + c - across);
                weighted += weights[r][c] ? weights[r][c] * value : 0;
                if (weights[r][c] && !isnan(value))
                    values[count++] = value;
            }
        result.cells[i] = which < 0 ? weighted : statistic(which, values, count, NAN);
    }
    return result;
}

static term zonal(int which, term x, const term *zones)
{
    term result = {test_format("zonal_%s(%s%s%s)", statistics[which], x.text, zones ? ", " : "",
                               zones ? zones->text : "")};
    for (int i = 0; i < CELLS; i++) {
        int first = 0, count = 0;
        while (zones && first < i && zones->cells[first] != zones->cells[i])
            first++;
        double values[CELLS];
        for (int k = 0; first == i && k < CELLS; k++)
            if (!isnan(x.cells[k]) && (!zones || zones->cells[k] == zones->cells[i]))
                values[count++] = x.cells[k];
        result.cells[i] = zones && isnan(zones->cells[i]) ? NAN
                          : first < i                     ? result.cells[first]
                                                          : statistic(which, values, count, 0);
    }
    return result;
}

static const char *const forms[] = {"(%s + %s)",
                                    "(%s - %s)",
                                    "(%s * %s)",
                                    "(%s // %s)",
                                    "(%s %% %s)",
                                    "(%s < %s)",
                                    "(%s <= %s)",
                                    "(%s > %s)",
                                    "(%s >= %s)",
                                    "(%s == %s)",
                                    "(%s != %s)",
                                    "(%s and %s)",
                                    "(%s or %s)",
                                    "min(%s, %s)",
                                    "max(%s, %s)",
                                    "(-%s + abs(%s))",
                                    "((not %s) - sign(%s))",
                                    "mask(%s, %s)",
                                    "cover(%s, %s)",
                                    "sum([%s, %s])",
                                    "count(%s, %s)",
                                    "(isnull(%s) * %s)",
                                    "pick(%s, [3, %s, null, -2])",
                                    "reclassify(%s, [[null, -1, 7], [2, %s], [0, 4, 1]], 5)"};

static double pair_value(int form, double a, double b)
{
    enum {
        STRICT_FORMS = 18
    };
    bool no_a = isnan(a), no_b = isnan(b);
    if (form < STRICT_FORMS && (no_a || no_b))
        return NAN;
    return (double[]){a + b,
                      a - b,
                      a * b,
                      b == 0 ? NAN : floor(a / b),
                      modulo(a, b),
                      a<b, a <= b, a>
                          b,
                      a >= b,
                      a == b,
                      a != b,
                      a != 0 && b != 0,
                      a != 0 || b != 0,
                      fmin(a, b),
                      fmax(a, b),
                      fabs(b) - a,
                      (a == 0) - ((b > 0) - (b < 0)),
                      a,
                      no_a ? b : a,
                      no_a   ? b
                      : no_b ? a
                             : a + b,
                      !no_a + !no_b,
                      no_a * b,
                      a == 0   ? 3
                      : a == 1 ? b
                      : a == 3 ? -2
                               : NAN,
                      no_a              ? NAN
                      : a < -1          ? 7
                      : a == 2          ? b
                      : a >= 0 && a < 4 ? 1
                                        : 5}[form];
}

static term raster(program *p, int depth);

static term any_value(program *p, int depth)
{
    int kind = draw(p, 8);
    if (kind > 2)
        return raster(p, depth);
    if (kind == 2) {
        int which = draw(p, 4);
        return shrink(zonal(which, raster(p, depth - 1), NULL));
    }
    int number = draw(p, 12) - 2;
    term constant = {number == 9 ? "null" : test_format("(%d)", number % 4)};
    for (int i = 0; i < CELLS; i++)
        constant.cells[i] = number == 9 ? NAN : (double)(number % 4);
    return constant;
}

static term pair(program *p, int depth)
{
    int form = draw(p, TILE_COUNT(forms));
    bool swap = draw(p, 2);
    term x = raster(p, depth), y = any_value(p, depth), *a = swap ? &y : &x, *b = swap ? &x : &y;
    // The language refuses to ask whether something equals null.
    if (strcmp(y.text, "null") == 0 && (strstr(forms[form], "==") || strstr(forms[form], "!=")))
        form = 0;
    term result = {test_format(forms[form], a->text, b->text)};
    for (int i = 0; i < CELLS; i++)
        result.cells[i] = pair_value(form, a->cells[i], b->cells[i]);
    return form == 2 ? shrink(result) : result;
}

static term choice(program *p, int depth)
{
    term condition = any_value(p, depth), a = raster(p, depth), b = any_value(p, depth);
    a.text = test_format("where(%s, %s, %s)", condition.text, a.text, b.text);
    for (int i = 0; i < CELLS; i++)
        a.cells[i] = isnan(condition.cells[i]) ? NAN : condition.cells[i] ? a.cells[i] : b.cells[i];
    return a;
}

static term offset(program *p, term x)
{
    int down = draw(p, 5) - 2, right = draw(p, 8) ? draw(p, 5) - 2 : draw(p, 25) - 12;
    term result = {test_format("%s[%d, %d]", x.text, down, right)};
    for (int i = 0; i < CELLS; i++)
        result.cells[i] = cell_at(&x, i / WIDTH + down, i % WIDTH + right);
    return result;
}

static term raster(program *p, int depth)
{
    int kind = depth > 0 ? draw(p, 12) : 11, which = draw(p, 6) - 1;
    if (kind < 5)
        return pair(p, depth - 1);
    if (kind == 5)
        return choice(p, depth - 1);
    if (kind == 6)
        return offset(p, raster(p, depth - 1));
    if (kind < 9)
        return shrink(focal(p, which, raster(p, depth - 1)));
    if (kind == 9 && which < 4 && which >= 0) {
        term x = raster(p, depth - 1), zones = raster(p, depth - 1);
        return shrink(zonal(which, x, &zones));
    }
    term leaf = {"(row(a) - column(a) // 3)"};
    if (draw(p, 12))
        return (draw(p, 4) ? p->variables : inputs)[draw(p, VARIABLES)];
    for (int i = 0; i < CELLS; i++)
        leaf.cells[i] = floor((double)i / WIDTH) - floor(i % WIDTH / 3.0);
    return leaf;
}

// Half a row down and a quarter of a column to the left.
static term sampled(term x)
{
    term result = {test_format("sample(%s, row(a) + 0.5, column(a) - 0.25, 1)", x.text)};
    for (int i = 0; i < CELLS; i++) {
        int r = i / WIDTH, c = i % WIDTH;
        result.cells[i] = 0.375 * (cell_at(&x, r, c) + cell_at(&x, r + 1, c)) +
                          0.125 * (cell_at(&x, r, c - 1) + cell_at(&x, r + 1, c - 1));
    }
    return result;
}

static term rounding(program *p)
{
    int kind = draw(p, 4), which = 5 + draw(p, 2);
    term x = raster(p, 1), y = raster(p, 1);
    if (kind < 3)
        return kind == 0 ? focal(p, which, x) : kind == 1 ? zonal(which, x, &y) : sampled(x);
    x.text = test_format("sqrt(%s) / %s", x.text, y.text);
    for (int i = 0; i < CELLS; i++)
        x.cells[i] = y.cells[i] == 0 ? NAN : sqrt(x.cells[i]) / y.cells[i];
    return x;
}

static const char *block(program *p, int level, int count);

static const char *loop(program *p, int level, bool by_data)
{
    int rounds = level == 0 && draw(p, 6) == 0 ? 30 : 1 + draw(p, 4);
    uint64_t seed = p->seed;
    const char *body = "";
    for (int i = 0; i < rounds; i++) {
        p->seed = seed;
        body = block(p, level + 1, 2);
    }
    if (!by_data)
        return test_format("for i in range(%d):\n%s", rounds, body);
    return test_format("n%d = 0 * a\n%*swhile zonal_max(n%d) < %d:\n%s%*s n%d += 1\n", level, level,
                       "", level, rounds, body, level, "", level);
}

static const char *branches(program *p, int level)
{
    term asked = zonal(3, raster(p, 1), NULL);
    program other = *p;
    const char *first = block(p, level + 1, 1);
    other.seed = p->seed;
    const char *second = block(&other, level + 1, 1);
    p->seed = other.seed;
    if (modulo(asked.cells[0], 2) == 0)
        *p = other;
    return test_format("if %s %% 2:\n%s%*selse:\n%s", asked.text, first, level, "", second);
}

// Filling from an input now and then keeps nulls from swallowing everything.
static const char *assignment(program *p)
{
    term value = shrink(raster(p, 2)), *variable = &p->variables[draw(p, VARIABLES)];
    const term *filling = draw(p, 3) ? &inputs[draw(p, 2)] : NULL;
    for (int i = 0; i < CELLS; i++)
        variable->cells[i] = filling && isnan(value.cells[i]) ? filling->cells[i] : value.cells[i];
    return test_format("%s = cover(%s, %s)\n", variable->text, value.text,
                       filling ? filling->text : "null");
}

static const char *block(program *p, int level, int count)
{
    const char *text = "";
    for (int i = 0; i < count; i++) {
        int kind = level < 2 ? draw(p, level ? 16 : 8) : 3;
        text = test_format("%s%*s%s", text, level, "",
                           kind < 2    ? loop(p, level, kind)
                           : kind == 2 ? branches(p, level)
                                       : assignment(p));
    }
    return text;
}

static const char *make_program(int seed, int statements, term *expected)
{
    program p = {seed};
    for (int i = 0; i < VARIABLES; i++) {
        p.variables[i] = inputs[i];
        p.variables[i].text = test_format("v%d", i);
    }
    const char *body = block(&p, 0, statements);
    memcpy(expected, p.variables, sizeof p.variables);
    expected[VARIABLES] = rounding(&p);
    const char *text = test_format("a, b, c = read('0.tif'), read('1.tif'), read('2.tif')\n"
                                   "v0, v1, v2 = a, b, c\n%s",
                                   body);
    for (int i = 0; i < OUTPUTS; i++)
        text = test_format("%swrite(%s, 'out%d.tif')\n", text, expected[i].text, i);
    return text;
}

static void check_outputs(const term *expected, const char *case_)
{
    for (int o = 0; o < OUTPUTS; o++) {
        const double *found = test_read_raster(test_format("out%d.tif", o)).cells;
        for (int i = 0; i < CELLS; i++) {
            double wanted = expected[o].cells[i],
                   slack = o < VARIABLES ? 0 : 1e-5 * (1 + fabs(wanted));
            if (isnan(wanted) ? isnan(found[i]) : fabs(found[i] - wanted) <= slack)
                continue;
            fputs(case_, stderr);
            fail_msg("out%d, row %d, column %d: %.9g, not %.9g", o, i / WIDTH, i % WIDTH, found[i],
                     wanted);
        }
    }
}

static void compare(const char *text, const term *expected, ma_settings settings)
{
    ma_engine engine;
    tile_error error;
    tile_observer observer = {0};
    // The padding of a usual block would take longer to compress than the script takes to run.
    char *block[] = {"BLOCKXSIZE=48", "BLOCKYSIZE=32", NULL};
    ma_script_settings script = {"random.ma", text, strlen(text),
                                 .output = {.options = block, .overwrite = true}};
    assert_ok(ma_engine_start(&engine, &settings, &observer, &error), &error);
    tile_status status = ma_script_run(&engine, &script, &error);
    ma_engine_stop(&engine);
    const char *case_ =
        test_format("%s, tiles of %d x %d, disabled %#x:\n%s", ma_backend_names[settings.backend],
                    settings.tile.width, settings.tile.height, settings.disabled, text);
    if (status != TILE_OK) {
        fputs(case_, stderr);
        fail_msg("%s", error.message);
    }
    check_outputs(expected, case_);
}

static const tile_shape tiles[] = {{7, 5}, {16, 16}, {WIDTH, 3}, {5, HEIGHT}, {36, 22}, {19, 8}};

static int as_asked(int count)
{
    const char *times = getenv("IPSM_TEST_PROGRAMS");
    return count * (times ? (int)strtol(times, NULL, 10) : 1);
}

static void try_programs(ma_backend backend, int count, int statements)
{
    for (int seed = 1; seed <= as_asked(count); seed++) {
        term expected[OUTPUTS];
        const char *text = make_program(seed, statements, expected);
        ma_settings settings = {backend, .threads = 1 + seed % 3,
                                .tile = tiles[seed % TILE_COUNT(tiles)]};
        compare(text, expected, settings);
        if (backend == MA_HYBRID)
            continue;
        settings.disabled = (1u << MA_OPTIMISATIONS) - 1;
        compare(text, expected, settings);
        if (backend != MA_OPENMP)
            continue;
        settings.disabled = 1u << seed % MA_OPTIMISATIONS;
        settings.tile = seed % 2 ? tiles[seed / 2 % TILE_COUNT(tiles)] : (tile_shape){0};
        compare(text, expected, settings);
    }
}

static void on_the_cpu(void **state)
{
    try_programs(MA_OPENMP, 100, 4);
}

// Few, since a driver takes a second or so to compile each stage.
static void on_each_device(void **state)
{
    for (const char *const *name = test_backends() + 1; *name; name++)
        for (ma_backend backend = MA_OPENCL_CPU; backend < MA_BACKENDS; backend++)
            if (strcmp(*name, ma_backend_names[backend]) == 0)
                try_programs(backend, 2, 2);
}

static void on_all_devices_together(void **state)
{
    try_programs(MA_HYBRID, 2, 2);
}

static void on_several_ranks(void **state)
{
    test_need_mpi();
    for (int seed = 1; seed <= as_asked(5); seed++) {
        term expected[OUTPUTS];
        const char *text = make_program(seed, 4, expected);
        test_write_text("random.ma", text);
        tile_shape tile = tiles[seed % TILE_COUNT(tiles)];
        const char *command = test_format(
            "-n %d ipsm-mpi run random.ma --overwrite --threads 2 --tile %dx%d%s", 2 + seed / 2 % 3,
            tile.width, tile.height, seed % 5 ? "" : " --disable all");
        test_succeeds(MPIRUN "%s", command);
        check_outputs(expected, test_format("%s:\n%s", command, text));
    }
}

// Scattered nulls; a block of nulls; and wide areas of one value, for sparsity to find.
static int write_inputs(void **state)
{
    uint64_t seed = 7;
    for (int v = 0; v < VARIABLES; v++) {
        inputs[v].text = test_format("%c", 'a' + v);
        for (int i = 0; i < CELLS; i++) {
            int row = i / WIDTH, column = i % WIDTH;
            double value = test_below(&seed, 9) - 3;
            inputs[v].cells[i] = v == 0   ? (test_below(&seed, 15) ? value : NAN)
                                 : v == 1 ? (row < 11 && column < 17 ? NAN : value)
                                          : (row > 17      ? NAN
                                             : column < 21 ? 2 * (row > 9)
                                                           : value);
        }
        test_write_raster(
            test_format("%d.tif", v),
            (test_raster){WIDTH, HEIGHT, .cells = inputs[v].cells, .nodata = -9999,
                          .options = v ? "TILED=YES BLOCKXSIZE=16 BLOCKYSIZE=16" : NULL});
    }
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_the_cpu),
        cmocka_unit_test(on_each_device),
        cmocka_unit_test(on_all_devices_together),
        cmocka_unit_test(on_several_ranks),
    };
    tile_set_variable("POCL_DEVICES", "pthread pthread");
    tile_gdal_enter();
    int failed = cmocka_run_group_tests(tests, write_inputs, NULL);
    tile_gdal_leave();
    return failed;
}
