// Shares tiles between the CPU and the GPUs by their measured speeds.
#include "mapalg/hybrid.h"

#include "mapalg/engine.h"
#include "mapalg/opencl/device.h"

#include <pthread.h>
#include <stdlib.h>

// Multiply-adds in a second. A GPU must beat the cores twice over, since the CPU's kernels skip
// more work and need no transfers.
static const double CORE_SPEED = 3e10, LEAST_GAIN = 2;

// What a processor has done in this stage, and for a device what is on its way to it.
typedef struct {
    ma_device *device; // NULL for the CPU
    bool retired;
    double cells, seconds, queued_cells;
} member;

struct ma_hybrid {
    tile_pool *pool;
    pthread_mutex_t lock;
    member cpu, gpus[MA_MAX_DEVICES];
    int count;
    bool listed;
    bool one_gpu; // see ma_hybrid_open_one
    double device_cells, all_cells;
};

static tile_status open_first(ma_hybrid **hybrid, tile_pool *pool, int index, bool one_gpu,
                              tile_error *error)
{
    ma_hybrid *own = *hybrid = calloc(1, sizeof *own);
    if (!own)
        return tile_no_memory(error);
    own->pool = pool;
    pthread_mutex_init(&own->lock, NULL);
    own->count = 1;
    own->one_gpu = one_gpu;
    return ma_device_open(&own->gpus[0].device, true, index, pool->size, one_gpu, error);
}

tile_status ma_hybrid_open(ma_hybrid **hybrid, tile_pool *pool, tile_error *error)
{
    return open_first(hybrid, pool, 0, false, error);
}

tile_status ma_hybrid_open_one(ma_hybrid **hybrid, tile_pool *pool, int index, tile_error *error)
{
    return open_first(hybrid, pool, index, true, error);
}

// Only a GPU that is there and does not work is worth a warning.
static void judge_trial(ma_hybrid *hybrid)
{
    member *gpu = hybrid->gpus;
    tile_error cause;
    if (ma_device_ready(gpu->device, &cause) == TILE_OK)
        gpu->retired = ma_device_speed(gpu->device) < LEAST_GAIN * CORE_SPEED * hybrid->pool->size;
    else if (ma_device_describe(gpu->device)->id)
        ma_hybrid_retire(hybrid, gpu->device, &cause);
    else
        gpu->retired = true;
}

// The first GPU is sought in the background. Once the drivers are loaded, the rest are found fast.
static void list_gpus(ma_hybrid *hybrid)
{
    if (hybrid->listed)
        return;
    hybrid->listed = true;
    if (hybrid->one_gpu) {
        judge_trial(hybrid);
        return;
    }
    tile_error no_more;
    ma_device_info info;
    ma_device_ready(hybrid->gpus[0].device, &no_more);
    if (ma_device_find(true, 0, &info, &no_more) != TILE_OK) {
        hybrid->gpus[0].retired = true;
        tile_note(hybrid->pool->observer,
                  "there is no OpenCL GPU here, so the hybrid back end has only the CPU");
    }
    while (ma_device_find(true, hybrid->count, &info, &no_more) == TILE_OK &&
           ma_device_open(&hybrid->gpus[hybrid->count].device, true, hybrid->count,
                          hybrid->pool->size, false, &no_more) == TILE_OK)
        hybrid->count++;
}

void ma_hybrid_close(ma_hybrid *hybrid)
{
    if (!hybrid)
        return;
    for (int i = 0; i < hybrid->count; i++)
        ma_device_close(hybrid->gpus[i].device);
    pthread_mutex_destroy(&hybrid->lock);
    free(hybrid);
}

void ma_hybrid_retire(ma_hybrid *hybrid, const ma_device *device, const tile_error *cause)
{
    member *gpu = &hybrid->gpus[hybrid->one_gpu ? 0 : ma_device_number(device)];
    pthread_mutex_lock(&hybrid->lock);
    bool news = !gpu->retired;
    gpu->retired = true;
    pthread_mutex_unlock(&hybrid->lock);
    if (news)
        tile_note(hybrid->pool->observer, "%s; the run carries on without that device",
                  cause->message);
}

ma_device *ma_hybrid_device(ma_hybrid *hybrid)
{
    list_gpus(hybrid);
    for (int i = 0; i < hybrid->count; i++)
        if (!hybrid->gpus[i].retired)
            return hybrid->gpus[i].device;
    return NULL;
}

void ma_hybrid_attach(ma_hybrid *hybrid, ma_call *call)
{
    list_gpus(hybrid);
    // The operation's own estimate counts as one tile's experience until the CPU has some.
    double cells = (double)tile_cells(tile_whole(tile_grid_shape(&call->engine->stack.grid)));
    double estimate = call->operation->core_seconds ? call->operation->core_seconds(call) : 0;
    hybrid->cpu = (member){.cells = 1, .seconds = estimate / cells};
    for (member *gpu = hybrid->gpus; gpu < hybrid->gpus + hybrid->count; gpu++) {
        tile_error cause;
        gpu->cells = gpu->seconds = 0;
        if (!gpu->retired && (ma_device_ready(gpu->device, &cause) != TILE_OK ||
                              (call->operation->attach &&
                               call->operation->attach(call, gpu->device, &cause) != TILE_OK)))
            ma_hybrid_retire(hybrid, gpu->device, &cause);
    }
}

// A device runs one kernel at a time, so a tile also waits for those queued before it.
static member *choose(ma_hybrid *hybrid, double cells)
{
    pthread_mutex_lock(&hybrid->lock);
    member *chosen = &hybrid->cpu;
    double soonest = cells * chosen->seconds / chosen->cells;
    for (member *gpu = hybrid->gpus; gpu < hybrid->gpus + hybrid->count; gpu++) {
        // One that has not been timed is taken to match all the cores together.
        double pace = gpu->cells > 0
                          ? gpu->seconds / gpu->cells
                          : hybrid->cpu.seconds / hybrid->cpu.cells / (hybrid->pool->size + 1);
        double finish = (gpu->queued_cells + cells) * pace;
        if (!gpu->retired && (hybrid->one_gpu || finish <= soonest)) {
            soonest = finish;
            chosen = gpu;
        }
    }
    chosen->queued_cells += cells;
    pthread_mutex_unlock(&hybrid->lock);
    return chosen;
}

static void record(ma_hybrid *hybrid, member *chosen, double cells, double seconds, bool done)
{
    pthread_mutex_lock(&hybrid->lock);
    chosen->queued_cells -= cells;
    // An empty tile says nothing of a device's pace.
    if (done && seconds > 0) {
        chosen->cells += cells;
        chosen->seconds += seconds;
    }
    hybrid->all_cells += done ? cells : 0;
    hybrid->device_cells += done && chosen->device ? cells : 0;
    pthread_mutex_unlock(&hybrid->lock);
}

// Leaves the time of its kernels in *seconds.
static tile_status run_on_device(ma_device *device, ma_call *call, ma_tile tile, double *seconds,
                                 tile_error *error)
{
    double start = tile_clock();
    TILE_TRY(ma_device_lane(device, tile.worker->index, &tile.lane, error));
    double before = ma_lane_kernel_seconds(tile.lane);
    tile_status status = call->operation->tile(call, &tile, error);
    *seconds = ma_lane_kernel_seconds(tile.lane) - before;
    // The pass charges this step to computing, but the worker only fed the device.
    double spent = tile_clock() - start;
    tile.worker->seconds[TILE_COMPUTE] -= spent;
    tile.worker->seconds[TILE_TRANSFER] += spent - ma_lane_take_wait(tile.lane);
    return status;
}

tile_status ma_hybrid_tile(ma_hybrid *hybrid, ma_call *call, ma_tile *tile, tile_error *error)
{
    double cells = (double)tile_cells(tile->window);
    for (;;) {
        member *chosen = choose(hybrid, cells);
        double seconds = 0, start = tile_clock();
        if (!chosen->device) {
            tile_status status = call->operation->tile(call, tile, error);
            record(hybrid, chosen, cells, tile_clock() - start, true);
            return status;
        }
        tile_error cause;
        bool done = run_on_device(chosen->device, call, *tile, &seconds, &cause) == TILE_OK;
        record(hybrid, chosen, cells, seconds, done);
        if (done)
            return TILE_OK;
        ma_hybrid_retire(hybrid, chosen->device, &cause);
    }
}

double ma_hybrid_seconds(const ma_hybrid *hybrid, tile_phase phase)
{
    double longest = 0;
    for (int i = 0; hybrid && i < hybrid->count; i++)
        longest = TILE_MAX(longest, ma_device_seconds(hybrid->gpus[i].device, phase));
    return longest;
}

double ma_hybrid_device_share(const ma_hybrid *hybrid)
{
    return hybrid && hybrid->all_cells > 0 ? hybrid->device_cells / hybrid->all_cells : 0;
}
