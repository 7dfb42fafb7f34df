// Plans a stage, picks its back end, runs it, and repeats until the roots are known.
#include "mapalg/engine.h"

#include "base/platform/quota.h"
#include "mapalg/opencl/codegen.h"
#include "mapalg/plan/stage.h"
#include "mapalg/ranks.h"

#include <cpl_vsi.h>
#include <math.h>

const char *const ma_backend_names[MA_BACKENDS + 1] = {"auto", "openmp", "opencl-cpu", "opencl-gpu",
                                                       "hybrid"};

// A GPU adds some 0.6 s to a run even if it starts during an earlier pass, and operations estimate
// their time for a fast core.
static const double GPU_START_SECONDS = 0.35;
// Of one core; and in additions, what it costs that core to move a cell to or from a device.
static const double ADDITIONS_PER_SECOND = 1e10, TRANSFER_COST = 20;

size_t ma_engine_scratch_share(const ma_engine *engine)
{
    return engine->settings.memory / 4;
}

size_t ma_engine_output_share(const ma_engine *engine)
{
    return engine->settings.memory / 4;
}

size_t ma_engine_cache_share(const ma_engine *engine)
{
    return engine->settings.memory / 4 * 3;
}

tile_status ma_engine_make_room(ma_engine *engine, size_t bytes, tile_error *error)
{
    size_t budget = engine->settings.memory,
           left = budget - TILE_MIN(engine->held_bytes + bytes, budget);
    return engine->cache && left < tile_cache_used(engine->cache).peak_bytes
               ? tile_cache_set_limit(engine->cache, left, error)
               : TILE_OK;
}

static size_t default_memory(void)
{
    double installed = fmax((double)CPLGetUsablePhysicalRAM(), 512 << 20);
    return (size_t)fmin(installed, tile_own_quota().bytes) / 2;
}

tile_status ma_engine_start(ma_engine *engine, const ma_settings *settings, tile_observer *observer,
                            tile_error *error)
{
    *engine = (ma_engine){.settings = *settings,
                          .stack.pool = &engine->pool,
                          .graph.disabled = settings->disabled,
                          .label = "computing",
                          .used = MA_OPENMP};
    TILE_TRY(tile_pool_start(&engine->pool, settings->threads, observer, error));
    engine->settings.threads = engine->pool.size;
    if (settings->memory == 0)
        engine->settings.memory = default_memory();
    // GDAL's own cache only serves the formats whose blocks cannot be decoded past it.
    tile_gdal_borrow_cache(TILE_MIN(engine->settings.memory / 16, (size_t)engine->pool.size << 26));
    if (settings->backend == MA_HYBRID) {
        engine->used = MA_HYBRID;
        return ma_hybrid_open(&engine->gpus, &engine->pool, error);
    }
    if (settings->backend != MA_OPENCL_CPU && settings->backend != MA_OPENCL_GPU)
        return TILE_OK;
    // That a device asked for by name is missing should not wait for the end of a pass.
    bool gpu = settings->backend == MA_OPENCL_GPU;
    ma_device_info found;
    TILE_TRY(ma_device_find(gpu, settings->device, &found, error));
    return ma_device_open(&engine->device, gpu, settings->device, engine->pool.size, false, error);
}

// Merely loading an OpenCL driver takes longer than a small job, so `auto` looks for a GPU only
// where one would pay.
bool ma_engine_expect_work(ma_engine *engine, double core_seconds)
{
    if (engine->settings.backend == MA_HYBRID)
        ma_hybrid_wake(engine->gpus);
    if (engine->settings.backend != MA_AUTO ||
        core_seconds / engine->pool.size <= GPU_START_SECONDS)
        return false;
    tile_error ignored;
    if (!engine->gpus && ma_hybrid_open_one(&engine->gpus, &engine->pool, engine->settings.device,
                                            &ignored) != TILE_OK) {
        ma_hybrid_close(engine->gpus);
        engine->gpus = NULL;
    }
    return engine->gpus;
}

void ma_engine_stop(ma_engine *engine)
{
    if (engine->settings.explain)
        ma_explain_end(engine);
    ma_graph_clear(&engine->graph);
    tile_cache_free(engine->cache);
    ma_device_close(engine->device);
    ma_hybrid_close(engine->gpus);
    tile_stack_close(&engine->stack);
    if (engine->pool.size > 0)
        tile_gdal_return_cache();
    tile_pool_stop(&engine->pool);
    *engine = (ma_engine){0};
}

double ma_engine_seconds(const ma_engine *engine, tile_phase phase)
{
    double host = tile_pool_seconds(&engine->pool, phase);
    return fmax(host, ma_hybrid_seconds(engine->gpus, phase)) +
           ma_device_seconds(engine->device, phase);
}

static tile_status start_call(ma_engine *engine, ma_call *call, tile_error *error)
{
    ma_call_reset(call);
    call->engine = engine;
    call->results = TILE_NEW(&call->arena, double, call->signature.scalars);
    call->inputs = TILE_NEW(&call->arena, tile_store *, call->node->count);
    call->outputs = TILE_NEW(&call->arena, tile_store *, call->signature.rasters);
    call->state = tile_arena_take(&call->arena, 1, call->operation->state_size);
    if (call->arena.failed)
        return tile_no_memory(error);
    for (int i = 0; i < call->signature.scalars; i++)
        call->results[i] = NAN;
    if (engine->settings.explain || !call->operation->start)
        return TILE_OK;
    return call->operation->start(call, error);
}

static double heavy_seconds(const ma_engine *engine, const ma_stage *stage)
{
    double seconds = 0;
    for (size_t i = 0; i < stage->call_count && !engine->settings.explain; i++)
        if (stage->calls[i]->operation->core_seconds)
            seconds += stage->calls[i]->operation->core_seconds(stage->calls[i]);
    return seconds;
}

// What the Local work costs a core, beyond sending its rasters to a device and back.
static double local_seconds(const ma_engine *engine, const ma_stage *stage)
{
    double additions = -TRANSFER_COST;
    for (size_t i = 0; i < stage->count; i++) {
        const ma_node *node = stage->nodes[i];
        if (node->raster && (ma_at_hand(node) || stage->marks[node->index].stored))
            additions -= TRANSFER_COST;
        if (node->raster && node->kind == MA_LOCAL && !ma_at_hand(node))
            additions += ma_ops[node->op].cost;
    }
    return fmax(additions, 0) *
           (double)tile_cells(tile_whole(tile_grid_shape(&engine->stack.grid))) /
           ADDITIONS_PER_SECOND;
}

static bool sharing_would_pay(ma_engine *engine, const ma_stage *stage)
{
    double seconds = heavy_seconds(engine, stage);
    if (engine->settings.backend == MA_HYBRID)
        return ma_hybrid_would_pay(engine->gpus, seconds + local_seconds(engine, stage));
    return ma_engine_expect_work(engine, seconds) && !engine->statistics_only &&
           ma_hybrid_device(engine->gpus);
}

static tile_status choose_device(ma_engine *engine, ma_stage *stage, tile_error *error)
{
    bool shared = sharing_would_pay(engine, stage);
    engine->hybrid = shared ? engine->gpus : NULL;
    for (size_t i = 0; shared && i < stage->call_count && !engine->settings.explain; i++)
        if (stage->calls[i]->operation->attach || stage->barrier)
            ma_hybrid_attach(engine->hybrid, stage->calls[i]);
    if (!engine->device || engine->statistics_only)
        return TILE_OK;
    TILE_TRY(ma_device_ready(engine->device, error));
    stage->device = engine->device;
    engine->used = ma_device_describe(engine->device)->gpu ? MA_OPENCL_GPU : MA_OPENCL_CPU;
    for (size_t i = 0; i < stage->call_count && !engine->settings.explain; i++)
        if (stage->calls[i]->operation->attach)
            TILE_TRY(stage->calls[i]->operation->attach(stage->calls[i], stage->device, error));
    return TILE_OK;
}

static tile_status run_whole(ma_call *call, ma_device *device, tile_error *error)
{
    for (int i = 0; i < call->node->count; i++)
        call->inputs[i] = call->node->arguments[i]->store;
    return call->operation->whole(call, device, error);
}

// Whether the device or the data was at fault shows only when the CPU has tried.
static tile_status run_whole_hybrid(ma_engine *engine, ma_call *call, tile_error *error)
{
    ma_device *device = ma_hybrid_device(engine->hybrid);
    tile_status status = run_whole(call, device, error);
    if (status != TILE_FAILED || !device)
        return status;
    tile_error cause = *error;
    TILE_TRY(start_call(engine, call, error));
    TILE_TRY(run_whole(call, NULL, error));
    ma_hybrid_retire(engine->hybrid, device, &cause);
    return TILE_OK;
}

static tile_status run_barrier(ma_engine *engine, const ma_stage *stage, tile_error *error)
{
    ma_call *call = stage->calls[0];
    if (!engine->settings.explain) {
        if (ma_engine_rank(engine) == 0)
            TILE_TRY(engine->hybrid ? run_whole_hybrid(engine, call, error)
                                    : run_whole(call, stage->device, error));
        return ma_ranks_announce(call, error);
    }
    for (int i = 0; i < call->signature.rasters; i++)
        if (!(call->outputs[i] = tile_store_new(engine->cache, stage->tiles, NULL)))
            return tile_no_memory(error);
    return TILE_OK;
}

static tile_status run_stage(ma_engine *engine, ma_stage *stage, tile_error *error)
{
    for (size_t i = 0; i < stage->call_count; i++)
        TILE_TRY(start_call(engine, stage->calls[i], error));
    TILE_TRY(choose_device(engine, stage, error));
    if (!stage->barrier)
        TILE_TRY(ma_stage_lower(stage, error));
    if (!engine->statistics_only && ma_program_is_needed(stage))
        stage->sharers = ma_hybrid_local_devices(engine->hybrid, NULL);
    TILE_TRY(ma_stage_place(stage, engine, error));
    engine->stages++;
    engine->tile = stage->tiles.tile;

    if (engine->settings.explain)
        ma_stage_explain(stage, engine);
    TILE_TRY(ma_ranks_exchange(stage, engine, error));
    if (stage->barrier)
        TILE_TRY(run_barrier(engine, stage, error));
    else if (!engine->settings.explain)
        TILE_TRY(ma_stage_run(stage, engine, error));
    for (size_t i = 0; i < stage->call_count; i++) {
        ma_call *call = stage->calls[i];
        if (call->operation->finish && !engine->settings.explain)
            TILE_TRY(call->operation->finish(call, error));
        call->node->done = true;
    }
    // A cancelled rank may have added up only its own part.
    if (engine->team)
        TILE_TRY(tile_check_cancelled(engine->pool.observer, error));
    if (engine->hybrid && engine->settings.backend == MA_AUTO &&
        (ma_hybrid_device(engine->hybrid) || ma_hybrid_device_share(engine->hybrid) > 0))
        engine->used = MA_OPENCL_GPU;
    ma_stage_conclude(stage);
    return TILE_OK;
}

tile_status ma_run(ma_engine *engine, ma_node *const *roots, size_t count, tile_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (!roots[i])
            return tile_no_memory(error);
    tile_status status = TILE_OK;
    for (bool more = true; more && status == TILE_OK;) {
        ma_stage stage = {.graph = &engine->graph};
        status = ma_stage_plan(&stage, roots, count, error);
        more = stage.count > 0;
        if (more && status == TILE_OK)
            status = run_stage(engine, &stage, error);
        tile_arena_clear(&stage.arena);
    }
    // A changed file explains a failure too.
    if (status != TILE_CANCELLED)
        TILE_TRY(tile_stack_check_unchanged(&engine->stack, error));
    return status;
}
