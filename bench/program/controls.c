// What trials are held against: the time of decoding alone, and one another's maps.
#include "bench/program/trial.h"

#include "mapalg/operations/zonal.h"

#include <math.h>
#include <string.h>

// The workers stay busy to the end with several shares of each layer.
enum {
    SHARES_PER_WORKER = 4
};

static tile_status decode_share(void *context, tile_worker *worker, int64_t index,
                                tile_error *error)
{
    const tile_stack *stack = context;
    int64_t shares = (int64_t)SHARES_PER_WORKER * stack->pool->size, share = index % shares;
    const tile_layer *layer = stack->layers[index / shares];
    tile_lattice blocks = {tile_grid_shape(&layer->file->grid), layer->block};
    int64_t count = tile_lattice_count(blocks), across = tile_lattice_across(blocks);
    void *block = tile_buffer_reserve(&worker->scratch[TILE_SCRATCH_BLOCK],
                                      tile_cells(tile_whole(layer->block)) * sizeof(double));
    if (!block)
        return tile_no_memory(error);
    GDALDatasetH *handle = &layer->file->handles[worker->index];
    if (!*handle)
        *handle = GDALOpen(layer->file->source, GA_ReadOnly);
    for (int64_t i = count * share / shares; i < count * (share + 1) / shares; i++)
        if (!*handle || GDALReadBlock(GDALGetRasterBand(*handle, layer->band), (int)(i % across),
                                      (int)(i / across), block) != CE_None)
            return tile_fail(error, "cannot read %s (%s)", layer->file->path, CPLGetLastErrorMsg());
    return TILE_OK;
}

static tile_status decode(const bench_trial *trial, bench_workloads *workloads, ma_engine *engine,
                          double *seconds)
{
    tile_error *error = &workloads->job->error;
    for (int i = 0; i < trial->covariates; i++) {
        const char *path = bench_workload_layer(workloads, trial->cell_size, i);
        TILE_TRY(path ? tile_stack_add(&engine->stack, path, error) : tile_no_memory(error));
    }
    int64_t tasks = (int64_t)engine->stack.count * SHARES_PER_WORKER * engine->pool.size;
    double started = tile_clock();
    TILE_TRY(tile_pool_run(&engine->pool, NULL, tasks, decode_share, &engine->stack, error));
    *seconds = tile_clock() - started;
    return TILE_OK;
}

tile_status bench_trial_floor(const bench_trial *trial, bench_workloads *workloads, double *seconds)
{
    ipsm_job *job = workloads->job;
    ma_engine engine;
    tile_status status =
        ma_engine_start(&engine, &(ma_settings){.backend = MA_OPENMP, .threads = trial->threads},
                        &job->observer, &job->error);
    if (status == TILE_OK)
        status = decode(trial, workloads, &engine, seconds);
    ma_engine_stop(&engine);
    return status;
}

static tile_status subtract(ma_engine *engine, const char *first, const char *second,
                            double *difference, tile_error *error)
{
    tile_stack *stack = &engine->stack;
    ma_graph *graph = &engine->graph;
    TILE_TRY(tile_stack_add(stack, first, error));
    int maps = stack->count;
    TILE_TRY(tile_stack_add(stack, second, error));
    TILE_TRY(tile_stack_align(stack, error));
    *difference = stack->count == 2 * maps ? 0 : INFINITY;
    engine->label = NULL;
    for (int i = 0; i < maps && isfinite(*difference); i++) {
        // Rounding may put a cell on either side of its threshold.
        if (strstr(stack->layers[i]->name, "_applicable"))
            continue;
        ma_node *a = ma_read(graph, stack->layers[i]), *b = ma_read(graph, stack->layers[maps + i]);
        ma_node *roots[] = {ma_summary(graph, a, NULL), ma_summary(graph, b, NULL),
                            ma_summary(graph, ma_local(graph, MA_SUBTRACT, a, b, NULL), NULL)};
        TILE_TRY(ma_run(engine, roots, TILE_COUNT(roots), error));
        const double *one = roots[0]->call->results, *other = roots[1]->call->results,
                     *gap = roots[2]->call->results;
        double largest = fmax(gap[MA_MAX], -gap[MA_MIN]);
        if (gap[MA_COUNT] != one[MA_COUNT] || gap[MA_COUNT] != other[MA_COUNT])
            *difference = INFINITY;
        else if (largest > 0)
            *difference = fmax(*difference, largest / fmax(one[MA_MAX], -one[MA_MIN]));
    }
    return TILE_OK;
}

tile_status bench_maps_difference(ipsm_job *job, const char *first, const char *second,
                                  double *difference)
{
    ma_engine engine;
    tile_status status =
        ma_engine_start(&engine, &(ma_settings){.backend = MA_OPENMP}, &job->observer, &job->error);
    if (status == TILE_OK)
        status = subtract(&engine, first, second, difference, &job->error);
    ma_engine_stop(&engine);
    return status;
}
