// Runs tasks on OpenMP threads, with progress, cancelling and the first error kept.
#include "tiling/pool.h"

#include "base/platform/quota.h"

#include <omp.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// OpenMP knows which cores the process may run on, but not how much of their time it may have.
static int default_threads(void)
{
    double threads = TILE_MIN(omp_get_max_threads(), TILE_MAX_THREADS);
    return (int)(getenv("OMP_NUM_THREADS") ? threads : fmin(threads, ceil(tile_own_quota().cores)));
}

tile_status tile_pool_start(tile_pool *pool, int threads, tile_observer *observer,
                            tile_error *error)
{
    *pool = (tile_pool){.observer = observer};
    int size = threads > 0 ? threads : default_threads();
    pool->workers = TILE_NEW(&pool->arena, tile_worker, size);
    if (!pool->workers)
        return tile_no_memory(error);
    for (; pool->size < size; pool->size++)
        pool->workers[pool->size].index = pool->size;
    return TILE_OK;
}

static void free_workers(tile_pool *pool)
{
    for (int i = 0; i < pool->size; i++)
        for (int slot = 0; slot < TILE_SCRATCH_COUNT; slot++)
            tile_buffer_free(&pool->workers[i].scratch[slot]);
    tile_arena_clear(&pool->arena);
    *pool = (tile_pool){0};
}

void tile_pool_stop(tile_pool *pool)
{
    free_workers(pool);
    // A child that is forked while these threads exist would wait for them for ever. GNU's runtime
    // ends them at any pause. LLVM's minds forks itself, and a hard pause would shut it down under
    // the jobs of other threads.
    omp_pause_resource_all(omp_pause_soft);
}

tile_status tile_pool_run(tile_pool *pool, const char *label, int64_t count, tile_task *task,
                          void *context, tile_error *error)
{
    _Atomic int64_t next = 0, done = 0;
    _Atomic tile_status outcome = TILE_OK;
    tile_progress(pool->observer, label, 0);
#pragma omp parallel num_threads(pool->size) if (count > 1)
    {
        tile_worker *worker = &pool->workers[omp_get_thread_num()];
        tile_error own;
        tile_gdal_enter();
        for (int64_t index; outcome == TILE_OK && (index = next++) < count;) {
            tile_status status = tile_check_cancelled(pool->observer, &own), none = TILE_OK;
            if (status == TILE_OK)
                status = task(context, worker, index, &own);
            if (status != TILE_OK && atomic_compare_exchange_strong(&outcome, &none, status))
                *error = own;
            int64_t finished = ++done;
            if (worker->index == 0 && finished < count)
                tile_progress(pool->observer, label, (double)finished / (double)count);
        }
        tile_gdal_leave();
    }
    if (outcome == TILE_OK)
        tile_progress(pool->observer, label, 1);
    return outcome;
}

typedef struct {
    tile_step *step;
    void *argument;
    const tile_observer *observer;
    int workers; // of each
} steps_apart;

static tile_status run_apart(void *context, tile_worker *worker, int64_t index, tile_error *error)
{
    (void)worker;
    const steps_apart *steps = context;
    // This setting ends with the parallel region, so the host keeps its own.
    omp_set_max_active_levels(2);
    tile_observer muted = {.parent = steps->observer};
    tile_pool pool;
    tile_status status = tile_pool_start(&pool, steps->workers, &muted, error);
    if (status == TILE_OK)
        status = steps->step(steps->argument, &(tile_context){error, &muted, &pool}, index);
    free_workers(&pool);
    return status;
}

tile_status tile_pool_run_apart(tile_pool *pool, const char *label, int64_t count, tile_step *step,
                                void *argument, tile_error *error)
{
    steps_apart steps = {step, argument, pool->observer,
                         (int)TILE_MAX(pool->size / TILE_MAX(count, 1), 1)};
    return tile_pool_run(pool, label, count, run_apart, &steps, error);
}

double tile_pool_seconds(const tile_pool *pool, tile_phase phase)
{
    double sum = 0;
    for (int i = 0; i < pool->size; i++)
        sum += pool->workers[i].seconds[phase];
    return pool->size ? sum / pool->size : 0;
}

double tile_clock(void)
{
    return omp_get_wtime();
}

void tile_charge(tile_worker *worker, tile_phase phase, double *since)
{
    double now = tile_clock();
    worker->seconds[phase] += now - *since;
    *since = now;
}

const tile_context *tile_mute(tile_muted *muted, const tile_context *context, int what)
{
    const tile_observer *heard = context->observer;
    muted->observer =
        (tile_observer){.note = what & TILE_MUTE_NOTES ? NULL : heard->note,
                        .progress = what & TILE_MUTE_PROGRESS ? NULL : heard->progress,
                        .context = heard->context,
                        .parent = heard};
    muted->pool = *context->pool;
    muted->pool.observer = &muted->observer;
    muted->context = (tile_context){context->error, &muted->observer, &muted->pool};
    return &muted->context;
}
