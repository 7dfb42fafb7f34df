// The Local operations against libm in double: on each CPU tier, and on each back end.
#include "mapalg/cpu/loops.h"
#include "tests/engine/rig.h"

#include <float.h>

static double expected(ma_op op, double a, double b, double c)
{
    static double (*const functions[MA_OP_COUNT])(double) = {
        [MA_ABS] = fabs,    [MA_FLOOR] = floor, [MA_CEIL] = ceil, [MA_ROUND] = round,
        [MA_TRUNC] = trunc, [MA_SQRT] = sqrt,   [MA_EXP] = exp,   [MA_LOG] = log,
        [MA_LOG2] = log2,   [MA_LOG10] = log10, [MA_SIN] = sin,   [MA_COS] = cos,
        [MA_TAN] = tan,     [MA_ASIN] = asin,   [MA_ACOS] = acos, [MA_ATAN] = atan,
        [MA_SINH] = sinh,   [MA_COSH] = cosh,   [MA_TANH] = tanh};
    if (functions[op])
        return a == 0 && (op == MA_LOG || op == MA_LOG2 || op == MA_LOG10) ? NAN : functions[op](a);
    const double skipping[MA_OP_COUNT] = {[MA_WHERE] = isnan(a) ? NAN
                                                       : a != 0 ? b
                                                                : c,
                                          [MA_ISNULL] = isnan(a) != 0,
                                          [MA_ISVALID] = !isnan(a),
                                          [MA_COVER] = isnan(a) ? b : a,
                                          [MA_ADD_VALID] =
                                              isnan(a) || isnan(b) ? fmax(a, b) : a + b,
                                          [MA_MIN_VALID] = fmin(a, b),
                                          [MA_MAX_VALID] = fmax(a, b),
                                          [MA_COUNT_VALID] = a + !isnan(b)};
    if (ma_ops[op].rule == MA_NULL_OWN)
        return skipping[op];
    if (isnan(a) || (ma_ops[op].arity > 1 && isnan(b)) || (ma_ops[op].arity > 2 && isnan(c)))
        return NAN;
    double rest = fmod(a, b);
    const double strict[MA_OP_COUNT] = {[MA_COPY] = a,
                                        [MA_NEGATE] = -a,
                                        [MA_ADD] = a + b,
                                        [MA_SUBTRACT] = a - b,
                                        [MA_MULTIPLY] = a * b,
                                        [MA_MULTIPLY_ADD] = (float)(a * b) + c,
                                        [MA_DIVIDE] = b == 0 ? NAN : a / b,
                                        [MA_FLOOR_DIVIDE] = b == 0 ? NAN : floorf((float)(a / b)),
                                        [MA_MODULO] =
                                            rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest,
                                        [MA_POWER] = a == 0 && b < 0 ? NAN : pow(a, b),
                                        [MA_SIGN] = (a > 0) - (a < 0),
                                        [MA_HYPOT] = hypot(a, b),
                                        [MA_ATAN2] = atan2(a, b),
                                        [MA_LESS] = isless(a, b),
                                        [MA_LESS_EQUAL] = a <= b,
                                        [MA_GREATER] = a > b,
                                        [MA_GREATER_EQUAL] = a >= b,
                                        [MA_EQUAL] = a == b,
                                        [MA_UNEQUAL] = a != b,
                                        [MA_AND] = a != 0 && b != 0,
                                        [MA_OR] = a != 0 || b != 0,
                                        [MA_NOT] = a == 0,
                                        [MA_MINIMUM] = fmin(a, b),
                                        [MA_MAXIMUM] = fmax(a, b),
                                        [MA_CLAMP] = b > c ? NAN : fmin(fmax(a, b), c),
                                        [MA_MASK] = a};
    return strict[op];
}

static void check(ma_op op, double actual, double a, double b, double c, int places)
{
    float wanted = (float)expected(op, a, b, c);
    double unit = fmax(ldexp(FLT_EPSILON, isnormal(wanted) ? ilogbf(wanted) : -126), FLT_TRUE_MIN);
    if (isnan(wanted) ? !isnan(actual)
                      : actual != wanted && !(fabs(actual - wanted) <= places * unit))
        fail_msg("%s(%.9g, %.9g, %.9g) is %.9g, not %.9g", ma_ops[op].name, a, b, c, actual,
                 wanted);
}

static float any_number(uint64_t *seed)
{
    static const float special[] = {0,   -0.f,     1,         -1,      0.5f,  2.5f,
                                    NAN, INFINITY, -INFINITY, FLT_MAX, 1e-42f};
    double signed_share = 2 * test_random(seed) - 1;
    switch (test_below(seed, 6)) {
    case 0:
        return special[test_below(seed, TILE_COUNT(special))];
    case 1:
        return (float)ldexp(signed_share, test_below(seed, 270) - 142);
    case 2:
        return (float)(test_below(seed, 41) - 20);
    case 3:
        return (float)(test_below(seed, 600000) * M_PI_2);
    default:
        return (float)ldexp(signed_share, test_below(seed, 10) - 2);
    }
}

static void every_tier_is_within_four_places(void **state)
{
    enum {
        COUNT = 1 << 14
    };
    static float a[COUNT], b[COUNT], c[COUNT], result[COUNT];
    tile_tier best = tile_tier_current();
    uint64_t seed = 1;
    for (tile_tier tier = 0; tier <= best && tile_tier_force(tier); tier++) {
        for (int i = 0; i < COUNT; i++) {
            a[i] = any_number(&seed);
            b[i] = any_number(&seed);
            c[i] = any_number(&seed);
        }
        for (ma_op op = 0; op < MA_OP_COUNT; op++) {
            TILE_DISPATCH(ma_loops)->of[op](result, a, b, c, COUNT);
            for (int i = 0; i < COUNT; i++)
                check(op, result[i], a[i], b[i], c[i], ma_ops[op].cost > MA_EXACT_COST ? 4 : 0);
        }
    }
}

static void whole_powers_are_whole(void **state)
{
    float bases[MA_SLACK], exponents[MA_SLACK], powers[MA_SLACK], back[MA_SLACK];
    for (int i = 0; i < MA_SLACK; i++) {
        bases[i] = 10;
        exponents[i] = (float)(i % 11);
    }
    TILE_DISPATCH(ma_loops)->of[MA_POWER](powers, bases, exponents, bases, MA_SLACK);
    TILE_DISPATCH(ma_loops)->of[MA_LOG10](back, powers, bases, bases, MA_SLACK);
    for (int i = 0; i < MA_SLACK; i++) {
        assert_near(powers[i], pow(10, i % 11), 0);
        assert_near(back[i], i % 11, 0);
    }
}

static void every_back_end_agrees(void **state)
{
    const char *paths[] = {"a.tif", "b.tif", "c.tif", NULL};
    double *given[3];
    for (int k = 0; k < 3; k++) {
        given[k] = make_cells(k + 1, 33, 0.25);
        for (int i = 0; i < CELLS; i++)
            given[k][i] -= 4;
        write_cells(paths[k], given[k]);
    }
    ma_settings settings;
    for (int n = 2; nth_settings(n, &settings); n++) {
        ma_engine engine;
        start_engine(&engine, settings, paths);
        ma_node *results[MA_OP_COUNT];
        const double *cells[MA_OP_COUNT];
        for (ma_op op = 0; op < MA_OP_COUNT; op++)
            results[op] = ma_local(&engine.graph, op, input(&engine, 0), input(&engine, 1),
                                   input(&engine, 2));
        evaluate(&engine, results, MA_OP_COUNT, cells);
        // OpenCL allows pow 16 places.
        for (ma_op op = 0; op < MA_OP_COUNT; op++)
            for (int i = 0; i < CELLS; i++)
                check(op, cells[op][i], given[0][i], given[1][i], given[2][i],
                      ma_ops[op].cost > MA_EXACT_COST ? 16 : 0);
        ma_engine_stop(&engine);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_tier_is_within_four_places),
                                       cmocka_unit_test(whole_powers_are_whole),
                                       cmocka_unit_test(every_back_end_agrees)};
    tile_gdal_enter();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
