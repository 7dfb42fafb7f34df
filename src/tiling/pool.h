// The workers, and the one loop that hands out tiles to them.
#pragma once

#include "base/memory.h"
#include "base/notes.h"

#include <stdint.h>

typedef enum {
    TILE_READ,
    TILE_STATISTICS,
    TILE_TRANSFER,
    TILE_COMPUTE,
    TILE_WRITE,
    TILE_PHASES,
} tile_phase;

// Each user of a scratch buffer is done with it when it returns.
typedef enum {
    TILE_SCRATCH_BLOCK,
    TILE_SCRATCH_PIECE,
    TILE_SCRATCH_PACK,
    TILE_SCRATCH_ENCODED,
    TILE_SCRATCH_OPERATION,
    TILE_SCRATCH_COUNT,
} tile_scratch;

typedef struct {
    _Alignas(64) int index;
    tile_buffer scratch[TILE_SCRATCH_COUNT];
    double seconds[TILE_PHASES];
} tile_worker;

typedef struct tile_row_partition tile_row_partition;

typedef struct {
    int size;
    tile_worker *workers; // outside a run, the calling thread is worker 0
    tile_observer *observer;
    const tile_row_partition *partition; // while set, passes cover only a part of the raster
    tile_arena arena;
} tile_pool;

// What every step of a command is handed beside its own settings. The observer is the pool's.
typedef struct {
    tile_error *error;
    tile_observer *observer;
    tile_pool *pool;
} tile_context;

// A context whose notes go nowhere, for work that nobody asked for or that has warned before.
typedef struct {
    tile_context context;
    tile_observer observer;
    tile_pool pool; // it has the workers of the other context
} tile_muted;

enum {
    TILE_MUTE_NOTES = 1,
    TILE_MUTE_PROGRESS = 2
};

// Returns `muted`'s context, which is cancelled with the one that it is made from.
const tile_context *tile_mute(tile_muted *muted, const tile_context *context, int what);

enum {
    TILE_MAX_THREADS = 1024
};

// `threads` 0 means one for each core that the process may use.
tile_status tile_pool_start(tile_pool *pool, int threads, tile_observer *observer,
                            tile_error *error);
void tile_pool_stop(tile_pool *pool);

typedef tile_status tile_task(void *context, tile_worker *worker, int64_t index, tile_error *error);

// Runs tasks 0 to count - 1, started in that order, until one fails or the run is cancelled.
// Progress is reported under `label` unless that is NULL.
tile_status tile_pool_run(tile_pool *pool, const char *label, int64_t count, tile_task *task,
                          void *context, tile_error *error);

typedef tile_status tile_step(void *argument, const tile_context *context, int64_t index);

// Runs steps side by side, each in a muted context with its share of the workers. That suits steps
// which are too small to keep all workers busy.
tile_status tile_pool_run_apart(tile_pool *pool, const char *label, int64_t count, tile_step *step,
                                void *argument, tile_error *error);

// The phase's busy time divided by the number of workers.
double tile_pool_seconds(const tile_pool *pool, tile_phase phase);

double tile_clock(void);
// Adds the time from *since to the phase, and restarts *since.
void tile_charge(tile_worker *worker, tile_phase phase, double *since);

// Between these a thread has the C locale and may call GDAL, which then prints nothing and starts
// no threads. They nest. Workers are always inside.
void tile_gdal_enter(void);
void tile_gdal_leave(void);
// GDAL keeps what it has fetched from servers for the life of the process, broken replies too.
void tile_forget_remote_files(void);
// GDAL has one block cache for the whole process. The last to give it back restores its size.
void tile_gdal_borrow_cache(size_t bytes);
void tile_gdal_return_cache(void);
