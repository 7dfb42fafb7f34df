// Random graphs of Local operations, offsets and reductions against a cell-by-cell evaluation.
#include "mapalg/engine.h"
#include "mapalg/operations/write.h"
#include "mapalg/operations/zonal.h"
#include "tests/support/support.h"

enum {
    WIDTH = 61,
    HEIGHT = 47,
    CELLS = WIDTH * HEIGHT,
    VALUES = 40
};

typedef struct {
    ma_node *node;
    float cells[CELLS];
} value;

static void make_input(uint64_t *seed, const char *path, float *cells)
{
    static double stored[CELLS];
    for (int i = 0; i < CELLS; i++) {
        bool flat = i / WIDTH < 20; // whole tiles of one value
        stored[i] = flat                       ? (i % WIDTH < 30 ? 2 : NAN)
                    : test_random(seed) < 0.02 ? NAN
                                               : test_below(seed, 9) / 2.0;
        cells[i] = (float)stored[i];
    }
    test_write_raster(path, (test_raster){WIDTH, HEIGHT, .cells = stored, .nodata = -1,
                                          .options = "BLOCKYSIZE=4"});
}

static void shift(ma_graph *graph, uint64_t *seed, const value *a, value *result)
{
    int rows = test_below(seed, 9) - 4, columns = test_below(seed, 9) - 4;
    result->node = ma_offset(graph, a->node, rows, columns);
    for (int i = 0; i < CELLS; i++) {
        int row = i / WIDTH + rows, column = i % WIDTH + columns;
        bool inside = row >= 0 && row < HEIGHT && column >= 0 && column < WIDTH;
        result->cells[i] = inside ? a->cells[row * WIDTH + column] : NAN;
    }
}

static void make_value(ma_graph *graph, uint64_t *seed, value *values, int count)
{
    const value *a = &values[count - 1 - test_below(seed, TILE_MIN(count, 3))];
    const value *b = &values[test_below(seed, count)], *c = &values[test_below(seed, 2)];
    value *result = &values[count];
    int kind = test_below(seed, 8);
    if (kind < 3) {
        shift(graph, seed, a, result);
        return;
    }
    float most = NAN;
    for (int i = 0; i < CELLS; i++)
        most = fmaxf(most, b->cells[i]);
    ma_node *reduced = ma_result(graph, ma_summary(graph, b->node, NULL), MA_MAX);
    result->node = kind == 3   ? ma_local(graph, MA_SUBTRACT, a->node, reduced, NULL)
                   : kind == 4 ? ma_local(graph, MA_WHERE, c->node, a->node, b->node)
                               : ma_local(graph, MA_ADD, a->node, (kind == 5 ? b : c)->node, NULL);
    for (int i = 0; i < CELLS; i++) {
        float chosen = isnan(c->cells[i]) ? NAN : c->cells[i] != 0 ? a->cells[i] : b->cells[i];
        result->cells[i] = kind == 3   ? a->cells[i] - most
                           : kind == 4 ? chosen
                                       : a->cells[i] + (kind == 5 ? b : c)->cells[i];
    }
}

static void check_graph(uint64_t seed, ma_settings settings)
{
    static value values[VALUES];
    ma_engine engine;
    tile_error error;
    assert_ok(ma_engine_start(&engine, &settings, NULL, &error), &error);
    for (int i = 0; i < 2; i++) {
        make_input(&seed, test_format("in%d.tif", i), values[i].cells);
        assert_ok(tile_stack_add(&engine.stack, test_format("in%d.tif", i), &error), &error);
        values[i].node = ma_read(&engine.graph, engine.stack.layers[i]);
    }
    assert_ok(tile_stack_align(&engine.stack, &error), &error);

    // Some values are written in a run of their own, and some are held across runs.
    enum {
        OUTPUTS = VALUES / 8
    };
    tile_writer *writers[OUTPUTS];
    ma_node *roots[OUTPUTS];
    for (int i = 2; i < VALUES; i++) {
        make_value(&engine.graph, &seed, values, i);
        if (test_random(&seed) < 0.2)
            ma_hold(values[i].node);
        if (i % 8 != 7)
            continue;
        tile_output output = {.path = test_format("out%d.tif", i / 8), .overwrite = true};
        assert_ok(tile_writer_open(&writers[i / 8], &output, &engine.stack.grid, &error), &error);
        roots[i / 8] = ma_write(&engine.graph, values[i].node, writers[i / 8], output.path);
        if (test_random(&seed) < 0.4)
            assert_ok(ma_run(&engine, &roots[i / 8], 1, &error), &error);
    }
    assert_ok(ma_run(&engine, roots, OUTPUTS, &error), &error);
    for (int k = 0; k < OUTPUTS; k++) {
        assert_ok(tile_writer_finish(writers[k], &error), &error);
        assert_ok(tile_writer_publish(writers[k], &error), &error);
        tile_writer_close(writers[k]);
        test_raster written = test_read_raster(test_format("out%d.tif", k));
        for (int i = 0; i < CELLS; i++)
            assert_near(written.cells[i], values[8 * k + 7].cells[i], 0);
    }
    ma_engine_stop(&engine);
}

static void on_the_cpu(void **state)
{
    static const ma_settings settings[] = {
        {.backend = MA_OPENMP},
        {.threads = 3, .tile = {7, 5}},
        {.threads = 4, .tile = {16, 9}, .memory = 4096}, // everything spills
        {.tile = {61, 1}, .disabled = MA_FUSION},
        {.tile = {10, 10}, .disabled = MA_SHARING | MA_FOLDING | MA_CACHING | MA_SPARSITY},
    };
    for (uint64_t seed = 1; seed <= 30; seed++)
        for (size_t i = 0; i < TILE_COUNT(settings); i++)
            check_graph(seed, settings[i]);
}

static void on_opencl(void **state)
{
    if (!test_backends()[1])
        test_skip("there is no OpenCL device");
    ma_backend backend =
        strcmp(test_backends()[1], "opencl-cpu") == 0 ? MA_OPENCL_CPU : MA_OPENCL_GPU;
    for (uint64_t seed = 1; seed <= 2; seed++)
        check_graph(seed, (ma_settings){.backend = backend, .tile = {23, 13}, .chunk = 200});
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(on_the_cpu), cmocka_unit_test(on_opencl)};
    tile_gdal_enter();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
