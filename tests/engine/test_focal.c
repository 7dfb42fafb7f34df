// Windows and sampling against brute force.
#include "mapalg/operations/focal/focal.h"
#include "mapalg/operations/position/position.h"
#include "tests/engine/rig.h"

enum {
    CONVOLVE = MA_FOCAL_STATISTICS,
    KINDS
};

static double commonest(const double *values, int count)
{
    int cells[16] = {0}, best = 0;
    for (int i = 0; i < count; i++)
        cells[lround(values[i] / 1.1)]++;
    for (int i = 1; i < 16; i++)
        best = cells[i] > cells[best] ? i : best;
    return (float)(best * 1.1);
}

static void brute_force(const double *cells, ma_matrix window, int centre, double figures[KINDS])
{
    static double values[CELLS];
    double sum = 0, spread = 0, least = NAN, most = NAN, weighted = 0;
    int count = 0;
    for (int i = 0; i < window.rows * window.columns; i++) {
        double weight = window.weights ? window.weights[i] : 1;
        double value = cell_at(cells, centre / WIDTH + i / window.columns - window.rows / 2,
                               centre % WIDTH + i % window.columns - window.columns / 2);
        weighted += weight != 0 ? weight * value : 0;
        if (weight == 0 || isnan(value))
            continue;
        sum += values[count++] = value;
        least = fmin(least, value);
        most = fmax(most, value);
    }
    for (int i = 0; i < count; i++)
        spread += pow(values[i] - sum / count, 2);
    const double all[KINDS] = {count ? sum : NAN,
                               count ? sum / count : NAN,
                               least,
                               most,
                               count ? sqrt(spread / count) : NAN,
                               count,
                               count ? commonest(values, count) : NAN,
                               weighted};
    memcpy(figures, all, sizeof all);
}

static ma_matrix random_matrix(uint64_t seed, int rows, int columns)
{
    double *weights = test_memory((size_t)rows * columns, sizeof *weights);
    for (int i = 0; i < rows * columns; i++)
        weights[i] = test_below(&seed, 5) - 2;
    return (ma_matrix){rows, columns, weights};
}

static void check_window(const double *given, ma_matrix window, bool on_devices)
{
    int kinds = window.weights ? KINDS : MA_FOCAL_STATISTICS;
    const double *first[KINDS], *cells[KINDS];
    ma_settings settings;
    for (int n = 0; nth_settings(n, &settings) && (n < 3 || on_devices); n++) {
        ma_engine engine;
        start_engine(&engine, settings, (const char *[]){"in.tif", NULL});
        ma_node *results[KINDS], *x = input(&engine, 0);
        for (int k = 0; k < kinds; k++)
            results[k] = k == CONVOLVE    ? ma_convolve(&engine.graph, x, window)
                         : window.weights ? ma_focal(&engine.graph, k, x, window)
                                          : ma_focal_square(&engine.graph, k, x, window.rows / 2);
        evaluate(&engine, results, kinds, n == 0 ? first : cells);
        ma_engine_stop(&engine);
        for (int k = 0; n > 0 && k < kinds; k++)
            for (int i = 0; i < CELLS; i++)
                assert_near(cells[k][i], first[k][i], 0);
    }
    for (int i = 0; i < CELLS; i++) {
        double figures[KINDS];
        brute_force(given, window, i, figures);
        for (int k = 0; k < kinds; k++)
            assert_near(first[k][i], figures[k], 2e-5 + 3e-7 * fmax(0, fabs(figures[k])));
    }
}

static void windows_are_right_and_the_same_for_any_tiling(void **state)
{
    const double *given = make_cells(1, 12, 1.1);
    write_cells("in.tif", given);
    const int radii[] = {0, 1, 2, 3, 7, 40};
    for (size_t i = 0; i < TILE_COUNT(radii); i++)
        check_window(given, (ma_matrix){2 * radii[i] + 1, 2 * radii[i] + 1}, i == 1 || i == 4);
    check_window(given, random_matrix(1, 3, 5), true);
    check_window(given, random_matrix(2, 9, 5), true);
    check_window(given, (ma_matrix){1, 3, (double[]){0, 0, 1}}, false);
    check_window(given, (ma_matrix){1, 1, (double[]){0}}, false);
}

static double bilinear(const double *cells, double row, double column)
{
    double sum = 0;
    for (int r = (int)floor(row); r <= (int)ceil(row); r++)
        for (int c = (int)floor(column); c <= (int)ceil(column); c++)
            sum += (1 - fabs(row - r)) * (1 - fabs(column - c)) * cell_at(cells, r, c);
    return sum;
}

static void sampling_is_bilinear_within_its_reach(void **state)
{
    const double *given = make_cells(1, 100, 0.3), *south = make_cells(2, 16, 0.25),
                 *west = make_cells(3, 8, 0.5);
    write_cells("in.tif", given);
    write_cells("south.tif", south);
    write_cells("west.tif", west);
    ma_settings settings;
    for (int n = 0; nth_settings(n, &settings); n++) {
        ma_engine engine;
        start_engine(&engine, settings, (const char *[]){"in.tif", "south.tif", "west.tif", NULL});
        ma_graph *graph = &engine.graph;
        ma_node *moved = ma_sample(
            graph, input(&engine, 0), ma_binary(graph, MA_ADD, ma_row(graph), input(&engine, 1)),
            ma_binary(graph, MA_SUBTRACT, ma_column(graph), input(&engine, 2)), 3);
        const double *cells;
        evaluate(&engine, &moved, 1, &cells);
        ma_engine_stop(&engine);
        for (int i = 0; i < CELLS; i++) {
            int row = i / WIDTH, column = i % WIDTH;
            bool near = south[i] <= 3 && west[i] <= 3;
            assert_near(cells[i], near ? bilinear(given, row + south[i], column - west[i]) : NAN,
                        1e-5);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_are_right_and_the_same_for_any_tiling),
        cmocka_unit_test(sampling_is_bilinear_within_its_reach)};
    tile_gdal_enter();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
