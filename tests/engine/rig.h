// Runs graphs over small rasters with nulls, on every back end and at awkward tile sizes.
#pragma once

#include "mapalg/engine.h"
#include "mapalg/operations/write.h"
#include "tests/support/support.h"

enum {
    WIDTH = 61,
    HEIGHT = 47,
    CELLS = WIDTH * HEIGHT,
    MOST_OUTPUTS = 96
};

// Multiples of `step` with scattered nulls, beside a level part and a null part.
static inline double *make_cells(uint64_t seed, int levels, double step)
{
    double *cells = test_memory(CELLS, sizeof *cells);
    for (int i = 0; i < CELLS; i++)
        cells[i] = i / WIDTH < 16              ? (i % WIDTH < 30 ? step : NAN)
                   : test_random(&seed) < 0.02 ? NAN
                                               : (float)(test_below(&seed, levels) * step);
    return cells;
}

static inline double cell_at(const double *cells, int row, int column)
{
    bool inside = row >= 0 && row < HEIGHT && column >= 0 && column < WIDTH;
    return inside ? cells[row * WIDTH + column] : NAN;
}

static inline void write_cells(const char *path, const double *cells)
{
    test_write_raster(path, (test_raster){WIDTH, HEIGHT, .cells = cells, .nodata = -9999});
}

// `paths` ends with NULL.
static inline void start_engine(ma_engine *engine, ma_settings settings, const char *const *paths)
{
    tile_error error;
    assert_ok(ma_engine_start(engine, &settings, NULL, &error), &error);
    for (; *paths; paths++)
        assert_ok(tile_stack_add(&engine->stack, *paths, &error), &error);
    assert_ok(tile_stack_align(&engine->stack, &error), &error);
}

static inline ma_node *input(ma_engine *engine, int layer)
{
    return ma_read(&engine->graph, engine->stack.layers[layer]);
}

// In one run, through files.
static inline void evaluate(ma_engine *engine, ma_node *const *rasters, int count,
                            const double **cells)
{
    tile_error error;
    tile_writer *writers[MOST_OUTPUTS];
    ma_node *roots[MOST_OUTPUTS];
    assert_in_range(count, 1, MOST_OUTPUTS);
    for (int i = 0; i < count; i++) {
        tile_output output = {.path = test_format("out%d.tif", i), .overwrite = true};
        assert_ok(tile_writer_open(&writers[i], &output, &engine->stack.grid, &error), &error);
        roots[i] = ma_write(&engine->graph, rasters[i], writers[i], output.path);
    }
    assert_ok(ma_run(engine, roots, (size_t)count, &error), &error);
    for (int i = 0; i < count; i++) {
        assert_ok(tile_writer_finish(writers[i], &error), &error);
        assert_ok(tile_writer_publish(writers[i], &error), &error);
        tile_writer_close(writers[i]);
        cells[i] = test_read_raster(test_format("out%d.tif", i)).cells;
    }
}

// The first three are on the CPU; then comes each OpenCL back end. False past the last.
static inline bool nth_settings(int n, ma_settings *settings)
{
    static const ma_settings on_cpu[] = {
        {.backend = MA_OPENMP},
        {.backend = MA_OPENMP, .threads = 3, .tile = {7, 5}, .memory = 4096},
        {.backend = MA_OPENMP, .tile = {19, 11}, .disabled = ~(unsigned)MA_FUSION},
    };
    if (n < 3) {
        *settings = on_cpu[n];
        return true;
    }
    const char *name = test_backends()[n - 2];
    ma_backend backend = MA_AUTO;
    while (name && strcmp(ma_backend_names[backend], name) != 0)
        backend++;
    *settings = (ma_settings){.backend = backend, .tile = {23, 13}, .chunk = 200};
    return name != NULL;
}
