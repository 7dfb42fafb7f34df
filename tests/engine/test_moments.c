// Sums must be exact, and so the same for any order and any CPU tier.
#include "mapalg/operations/moments.h"
#include "tests/support/support.h"

#include <float.h>

enum {
    COUNT = 5000
};

static void summarise(const float *cells, size_t count, size_t piece, double figures[MA_STATISTICS])
{
    ma_moments total = {0};
    for (size_t at = 0; at < count; at += piece) {
        ma_moments part = {0};
        (*TILE_DISPATCH(ma_moments_add))(&part, cells + at, NULL, TILE_MIN(piece, count - at));
        ma_moments_merge(&total, &part);
    }
    ma_moments_figures(&total, figures);
}

// Values of every size cancel in pairs, and leave the smallest float there is.
static void nothing_is_lost(void **state)
{
    static float cells[2 * COUNT + 2] = {FLT_TRUE_MIN, NAN};
    uint64_t seed = 1;
    for (int i = 0; i < COUNT; i++) {
        cells[2 + i] = (float)ldexp(test_random(&seed), test_below(&seed, 270) - 143);
        cells[2 * COUNT + 1 - i] = -cells[2 + i];
    }
    double first[MA_STATISTICS], figures[MA_STATISTICS];
    summarise(cells, TILE_COUNT(cells), 1, first);
    assert_near(first[MA_SUM], FLT_TRUE_MIN, 0);
    assert_near(first[MA_COUNT], 2 * COUNT + 1, 0);
    assert_near(first[MA_MIN], -first[MA_MAX], 0);
    for (tile_tier tier = TILE_PORTABLE; tier < TILE_TIERS && tile_tier_force(tier); tier++)
        for (size_t piece = 7; piece < 20000; piece *= 7) {
            summarise(cells, TILE_COUNT(cells), piece, figures);
            assert_memory_equal(figures, first, sizeof first);
        }
}

// The population SD of n whole numbers in a row is sqrt((n^2 - 1) / 12).
static void a_large_mean_costs_the_sd_no_digits(void **state)
{
    static float cells[COUNT];
    for (int i = 0; i < COUNT; i++)
        cells[i] = (float)(-16000000 - i % 4);
    double figures[MA_STATISTICS];
    summarise(cells, COUNT, COUNT, figures);
    assert_near(figures[MA_MEAN], -16000001.5, 0);
    assert_near(figures[MA_SD], sqrt(15.0 / 12), 1e-15);
    summarise((float[]){0.1f, 0.1f, 0.1f}, 3, 3, figures);
    assert_near(figures[MA_SD], 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(nothing_is_lost),
                                       cmocka_unit_test(a_large_mean_costs_the_sd_no_digits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
