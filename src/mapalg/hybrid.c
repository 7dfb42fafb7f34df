// Shares tiles between the CPU and OpenCL devices by their measured speeds.
#include "mapalg/hybrid.h"

#include "mapalg/engine.h"
#include "mapalg/opencl/device.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

// Multiply-adds in a second. A GPU must beat the cores twice over, since the CPU's kernels skip
// more work and need no transfers.
static const double CORE_SPEED = 3e10, LEAST_GAIN = 2;

// Loading drivers, opening a GPU and building kernels take about a second, which only a longer
// script wins back.
static const double LEAST_SCRIPT_SECONDS = 3;

// The first tile pays for buffers and compiling, so one is not enough to judge by.
enum {
    TRIAL_TILES = 3
};

// The CPU or a device.
typedef struct {
    ma_device *device;     // NULL for the CPU
    bool retired;          // the CPU then works only if no device does
    double cells, seconds; // of this stage's heavy operations
    double queued_cells, finished_cells;
} member;

struct ma_hybrid {
    tile_pool *pool;
    pthread_mutex_t lock;
    member members[2 + MA_MAX_DEVICES]; // the CPU, the first GPU even if there is none, the rest
    int count;
    bool listed;

    double offered_seconds; // by the stages of a script so far
    bool one_gpu;           // see ma_hybrid_open_one
    bool script;            // see ma_hybrid_serve_script
    double all_cells;
};

static tile_status add_device(ma_hybrid *hybrid, bool gpu, int index, tile_error *error)
{
    TILE_TRY(ma_device_open(&hybrid->members[hybrid->count].device, gpu, index, hybrid->pool->size,
                            hybrid->one_gpu, error));
    hybrid->count++;
    return TILE_OK;
}

tile_status ma_hybrid_open(ma_hybrid **hybrid, tile_pool *pool, tile_error *error)
{
    ma_hybrid *own = *hybrid = calloc(1, sizeof *own);
    if (!own)
        return tile_no_memory(error);
    own->pool = pool;
    pthread_mutex_init(&own->lock, NULL);
    own->count = 1;

    return TILE_OK;
}

tile_status ma_hybrid_open_one(ma_hybrid **hybrid, tile_pool *pool, int index, tile_error *error)
{
    TILE_TRY(ma_hybrid_open(hybrid, pool, error));
    (*hybrid)->one_gpu = true;
    return add_device(*hybrid, true, index, error);
}

void ma_hybrid_wake(ma_hybrid *hybrid)
{
    tile_error ignored;
    if (hybrid->count == 1 && !hybrid->listed)
        add_device(hybrid, true, 0, &ignored);
}

bool ma_hybrid_would_pay(ma_hybrid *hybrid, double core_seconds)
{
    if (!hybrid->script || getenv("IPSM_ALWAYS_SHARE"))
        return true;
    hybrid->offered_seconds += core_seconds / hybrid->pool->size;
    return core_seconds > 0 && hybrid->offered_seconds > LEAST_SCRIPT_SECONDS;
}

void ma_hybrid_serve_script(ma_hybrid *hybrid)
{
    hybrid->script = true;
}

// Only a GPU that is there and does not work is worth a warning.
static void judge_trial(ma_hybrid *hybrid)
{
    member *gpu = &hybrid->members[1];
    tile_error cause;
    if (ma_device_ready(gpu->device, &cause) == TILE_OK)
        gpu->retired = ma_device_speed(gpu->device) < LEAST_GAIN * CORE_SPEED * hybrid->pool->size;
    else if (ma_device_describe(gpu->device)->id)
        ma_hybrid_retire(hybrid, gpu->device, &cause);
    else
        gpu->retired = true;
}

// The first GPU is sought in the background. Once the drivers are loaded, the rest are found fast.
static void list_devices(ma_hybrid *hybrid)
{
    if (hybrid->listed)
        return;
    ma_hybrid_wake(hybrid);
    hybrid->listed = true;
    if (hybrid->one_gpu) {
        judge_trial(hybrid);
        return;
    }
    tile_error ignored;
    if (hybrid->count == 1)
        return;
    ma_device_ready(hybrid->members[1].device, &ignored);
    ma_device_info found[MA_MAX_DEVICES];
    int count = ma_device_list(found), gpus = 0;
    for (int i = 0; i < count; i++)
        gpus += found[i].gpu;
    // A CPU device is slower than the CPU's own loops, so only several without a GPU are used.
    int cpus = hybrid->script && gpus == 0 && count > 1 ? count : 0;
    for (int i = 1; i < gpus; i++)
        add_device(hybrid, true, i, &ignored);
    for (int i = 0; i < cpus; i++)
        add_device(hybrid, false, i, &ignored);
    hybrid->members[1].retired = gpus == 0;
    // Where all devices are the CPU's own cores, its loops would only take those from them.
    hybrid->members[0].retired = cpus > 0;
    if (gpus + cpus == 0)
        tile_note(hybrid->pool->observer, "no_gpu",
                  "there is no OpenCL GPU here, so the hybrid back end has only the CPU");
}

void ma_hybrid_close(ma_hybrid *hybrid)
{
    if (!hybrid)
        return;
    for (int i = 1; i < hybrid->count; i++)
        ma_device_close(hybrid->members[i].device);
    pthread_mutex_destroy(&hybrid->lock);
    free(hybrid);
}

void ma_hybrid_retire(ma_hybrid *hybrid, const ma_device *device, const tile_error *cause)
{
    member *failed = hybrid->members;
    while (failed->device != device)
        failed++;
    pthread_mutex_lock(&hybrid->lock);
    bool news = !failed->retired;
    failed->retired = true;
    pthread_mutex_unlock(&hybrid->lock);
    if (news)
        tile_note(hybrid->pool->observer, "device_failed(cause)",
                  "%s; the run carries on without that device", cause->message);
}

ma_device *ma_hybrid_device(ma_hybrid *hybrid)
{
    list_devices(hybrid);
    for (int i = 1; i < hybrid->count; i++)
        if (!hybrid->members[i].retired)
            return hybrid->members[i].device;
    return NULL;
}

static bool is_working(ma_hybrid *hybrid, const member *own)
{
    tile_error cause;
    if (!own->retired && ma_device_ready(own->device, &cause) != TILE_OK)
        ma_hybrid_retire(hybrid, own->device, &cause);
    return !own->retired;
}

void ma_hybrid_attach(ma_hybrid *hybrid, ma_call *call)
{
    list_devices(hybrid);
    // The operation's own estimate counts as one tile's experience until the CPU has some.
    double cells = (double)tile_cells(tile_whole(tile_grid_shape(&call->engine->stack.grid)));
    double estimate = call->operation->core_seconds ? call->operation->core_seconds(call) : 0;
    hybrid->members[0].cells = 1;
    hybrid->members[0].seconds = estimate / cells;
    for (member *own = hybrid->members + 1; own < hybrid->members + hybrid->count; own++) {
        tile_error cause;
        own->cells = own->seconds = 0;
        if (is_working(hybrid, own) && call->operation->attach &&
            call->operation->attach(call, own->device, &cause) != TILE_OK)
            ma_hybrid_retire(hybrid, own->device, &cause);
    }
}

int ma_hybrid_local_devices(ma_hybrid *hybrid, ma_device **devices)
{
    if (!hybrid || !hybrid->script)
        return 0;
    list_devices(hybrid);
    int count = 0;
    for (int i = 1; i < hybrid->count; i++) {
        if (!is_working(hybrid, &hybrid->members[i]))
            continue;
        if (devices)
            devices[count] = hybrid->members[i].device;
        count++;
    }
    return count;
}

bool ma_hybrid_uses_cpu(const ma_hybrid *hybrid)
{
    return !hybrid->members[0].retired;
}

ma_pace *ma_hybrid_paces(const ma_hybrid *hybrid, tile_arena *arena)
{
    return TILE_NEW(arena, ma_pace, hybrid->count);
}

// A device runs one kernel at a time, so a tile also waits for those queued before it.
static double cells_to_go(const member *own, double cells)
{
    return own->device ? own->queued_cells + cells : cells;
}

// The tiles of a heavy operation differ in their work, so this goes by the mean.
static double heavy_seconds(const ma_hybrid *hybrid, const member *own, double cells)
{
    const member *cpu = hybrid->members;
    if (hybrid->one_gpu)
        return own == cpu;
    // A device that has not been timed is taken to match all the cores together.
    double pace = own->cells > 0 ? own->seconds / own->cells
                                 : cpu->seconds / cpu->cells / (hybrid->pool->size + 1);
    return cells_to_go(own, cells) * pace;
}

// Trials come first, as negative times. They begin with whoever has done least, so that even
// stages of one tile go round.
static double local_seconds(const ma_hybrid *hybrid, const member *own, ma_pace pace, double cells)
{
    if (pace.tiles < TRIAL_TILES)
        return pace.tiles - TRIAL_TILES + own->finished_cells / (hybrid->all_cells + 1);
    // One that has not finished a trial yet is taken to be very slow.
    if (pace.computing + pace.feeding == 0)
        pace.computing = 1;
    return cells_to_go(own, cells) * pace.computing + cells * pace.feeding;
}

// `paces` is NULL for a heavy operation.
static int choose(ma_hybrid *hybrid, ma_pace *paces, double cells)
{
    pthread_mutex_lock(&hybrid->lock);
    int chosen = 0;
    double soonest = INFINITY;
    for (int i = 0; i < hybrid->count; i++) {
        const member *own = &hybrid->members[i];
        double finish =
            paces ? local_seconds(hybrid, own, paces[i], cells) : heavy_seconds(hybrid, own, cells);
        if (!own->retired && finish <= soonest) {
            soonest = finish;
            chosen = i;
        }
    }
    hybrid->members[chosen].queued_cells += cells;
    if (paces && paces[chosen].tiles < TRIAL_TILES)
        paces[chosen].tiles++;
    pthread_mutex_unlock(&hybrid->lock);
    return chosen;
}

typedef struct {
    double cells;
    double computing, feeding; // seconds
} tile_timing;

// Under the lock.
static void record(ma_hybrid *hybrid, int chosen, ma_pace *paces, tile_timing took)
{
    member *own = &hybrid->members[chosen];
    own->finished_cells += took.cells;
    hybrid->all_cells += took.cells;
    if (paces) {
        ma_pace *best = &paces[chosen];
        double pace = best->computing + best->feeding;
        if (pace == 0 || took.computing + took.feeding < pace * took.cells)
            *best = (ma_pace){best->tiles, took.computing / took.cells, took.feeding / took.cells};
    } else if (took.computing > 0) { // an empty tile says nothing of a device's pace
        own->cells += took.cells;
        own->seconds += took.computing;
    }
}

static tile_status run_timed(ma_device *device, tile_worker *worker, ma_hybrid_work *work,
                             void *context, tile_timing *took, tile_error *error)
{
    double start = tile_clock();
    if (!device) {
        tile_status status = work(context, NULL, error);
        took->computing = tile_clock() - start;
        return status;
    }
    ma_lane *lane;
    TILE_TRY(ma_device_lane(device, worker->index, &lane, error));
    double before = ma_lane_kernel_seconds(lane);
    tile_status status = work(context, lane, error);
    took->computing = ma_lane_kernel_seconds(lane) - before;
    // The pass charges this step to computing, but the worker only fed the device.
    double spent = tile_clock() - start;
    took->feeding = spent - ma_lane_take_wait(lane);
    worker->seconds[TILE_COMPUTE] -= spent;
    worker->seconds[TILE_TRANSFER] += took->feeding;
    return status;
}

tile_status ma_hybrid_share(ma_hybrid *hybrid, ma_pace *paces, tile_worker *worker,
                            tile_window tile, ma_hybrid_work *work, void *context,
                            tile_error *error)
{
    for (;;) {
        tile_timing took = {(double)tile_cells(tile)};
        int chosen = choose(hybrid, paces, took.cells);
        ma_device *device = hybrid->members[chosen].device;
        tile_status status = run_timed(device, worker, work, context, &took, error);
        pthread_mutex_lock(&hybrid->lock);
        hybrid->members[chosen].queued_cells -= took.cells;
        if (status == TILE_OK)
            record(hybrid, chosen, paces, took);
        pthread_mutex_unlock(&hybrid->lock);
        if (status == TILE_OK || !device)
            return status;
        ma_hybrid_retire(hybrid, device, error);
    }
}

double ma_hybrid_seconds(const ma_hybrid *hybrid, tile_phase phase)
{
    double longest = 0;
    for (int i = 1; hybrid && i < hybrid->count; i++)
        longest = TILE_MAX(longest, ma_device_seconds(hybrid->members[i].device, phase));
    return longest;
}

double ma_hybrid_device_share(const ma_hybrid *hybrid)
{
    if (!hybrid || hybrid->all_cells == 0)
        return 0;
    return (hybrid->all_cells - hybrid->members[0].finished_cells) / hybrid->all_cells;
}
