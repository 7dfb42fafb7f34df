// Spells small windows out as offsets and Local operations, which fuse with what is around them.
#include "mapalg/operations/focal/windows.h"

enum {
    MOST_SPELLED = 25 // cells
};

// Returns how many cells the window has, and lists as many as fit.
static int list_taps(ma_matrix matrix, ma_tap taps[MOST_SPELLED])
{
    int count = 0;
    for (int i = 0; i < matrix.rows * matrix.columns; i++) {
        if (matrix.weights[i] != 0 && count < MOST_SPELLED)
            taps[count] = (ma_tap){i / matrix.columns - matrix.rows / 2,
                                   i % matrix.columns - matrix.columns / 2, matrix.weights[i]};
        count += matrix.weights[i] != 0;
    }
    return count;
}

ma_node *ma_convolve(ma_graph *graph, ma_node *raster, ma_matrix matrix)
{
    ma_tap taps[MOST_SPELLED] = {0};
    int count = list_taps(matrix, taps);
    if (count > MOST_SPELLED)
        return ma_window_call(graph, MA_CONVOLUTION, raster, matrix);
    raster = ma_solid(graph, raster);
    ma_node *sum = count ? NULL : ma_solid(graph, ma_constant(graph, 0));
    for (int i = 0; i < count; i++) {
        ma_node *cell = ma_offset(graph, raster, taps[i].row, taps[i].column);
        double weight = taps[i].weight;
        if (i == 0)
            sum = ma_binary(graph, MA_MULTIPLY, cell, ma_constant(graph, weight));
        else if (fabs(weight) == 1)
            sum = ma_binary(graph, weight > 0 ? MA_ADD : MA_SUBTRACT, sum, cell);
        else
            sum = ma_local(graph, MA_MULTIPLY_ADD, cell, ma_constant(graph, weight), sum);
    }
    return sum;
}

static ma_node *spell(ma_graph *graph, ma_op op, ma_node *raster, const ma_tap *taps, int count)
{
    bool counting = op == MA_COUNT_VALID;
    ma_node *all = counting ? ma_constant(graph, 0) : NULL;
    for (int i = 0; i < count; i++) {
        ma_node *cell = ma_offset(graph, raster, taps[i].row, taps[i].column);
        all = i == 0 && !counting ? cell : ma_binary(graph, op, all, cell);
    }
    return all;
}

ma_node *ma_focal(ma_graph *graph, ma_focal_statistic statistic, ma_node *raster, ma_matrix window)
{
    static const ma_op steps[MA_FOCAL_STATISTICS] = {[MA_FOCAL_SUM] = MA_ADD_VALID,
                                                     [MA_FOCAL_MEAN] = MA_ADD_VALID,
                                                     [MA_FOCAL_MIN] = MA_MIN_VALID,
                                                     [MA_FOCAL_MAX] = MA_MAX_VALID,
                                                     [MA_FOCAL_COUNT] = MA_COUNT_VALID};
    ma_tap taps[MOST_SPELLED] = {0};
    int count = list_taps(window, taps);
    if (count == 0 || count > MOST_SPELLED || statistic == MA_FOCAL_SD ||
        statistic == MA_FOCAL_MAJORITY) {
        if (window.rows == window.columns && count == window.rows * window.columns)
            window.weights = NULL;
        return ma_window_call(graph, statistic, raster, window);
    }
    raster = ma_solid(graph, raster);
    ma_node *figure = spell(graph, steps[statistic], raster, taps, count);
    if (statistic != MA_FOCAL_MEAN)
        return figure;
    return ma_binary(graph, MA_DIVIDE, figure, spell(graph, MA_COUNT_VALID, raster, taps, count));
}

ma_node *ma_focal_square(ma_graph *graph, ma_focal_statistic statistic, ma_node *raster, int radius)
{
    ma_matrix square = {2 * radius + 1, 2 * radius + 1, NULL};
    if (square.rows * square.columns > MOST_SPELLED)
        return ma_window_call(graph, statistic, raster, square);
    double ones[MOST_SPELLED];
    for (int i = 0; i < MOST_SPELLED; i++)
        ones[i] = 1;
    square.weights = ones;
    return ma_focal(graph, statistic, raster, square);
}
