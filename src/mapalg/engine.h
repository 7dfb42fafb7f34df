// The engine: it holds a stack of layers and a graph over them, and runs the graph in stages.
#pragma once

#include "mapalg/hybrid.h"
#include "mapalg/ir/graph.h"

#include <stdio.h>

typedef enum {
    MA_AUTO,
    MA_OPENMP,
    MA_OPENCL_CPU,
    MA_OPENCL_GPU,
    MA_HYBRID,
    MA_BACKENDS
} ma_backend;

// Ends with NULL.
extern const char *const ma_backend_names[MA_BACKENDS + 1];

typedef enum {
    MA_AS_TEXT,
    MA_AS_DOT,
    MA_AS_OPENCL,
    MA_PLAN_FORMS
} ma_plan_form;

// Ends with NULL.
extern const char *const ma_plan_form_names[MA_PLAN_FORMS + 1];

// Zero means the default throughout.
typedef struct {
    ma_backend backend;
    int device; // among the devices of the back end's kind
    int threads;
    size_t memory;
    tile_shape tile;
    size_t chunk;      // cells in one launch on a device
    unsigned disabled; // ma_optimisation flags
    FILE *explain;     // if set, runs describe their stages here and read no cell
    ma_plan_form plan_form;
} ma_settings;

struct ma_engine {
    ma_settings settings; // with threads and memory filled in
    tile_pool pool;
    tile_stack stack; // align it before the first run
    ma_graph graph;
    tile_cache *cache;
    ma_device *device;     // of a back end that names one
    ma_hybrid *gpus;       // of `hybrid` and `auto`, which hand work back to the CPU if they fail
    ma_hybrid *hybrid;     // the same while the present stage uses them, or else NULL
    const tile_team *team; // of two or more ranks that share every stage, or NULL; see ranks.h

    const char *label; // for the progress of the next runs
    // The next runs only gather statistics. They stay on the host, where the sums are made, and
    // their time is counted apart.
    bool statistics_only;

    size_t held_bytes; // of the budget, which the caller keeps for itself

    int stages;      // so far
    ma_backend used; // openmp until a stage has run on a device
    tile_shape tile; // of the latest stage
};

// The engine must stay where it is. Stop it even if starting failed.
tile_status ma_engine_start(ma_engine *engine, const ma_settings *settings, tile_observer *observer,
                            tile_error *error);
void ma_engine_stop(ma_engine *engine);

// Tells of work to come, in seconds of one core, so that `auto` can start a GPU meanwhile.
// Returns whether it would use one for that work.
bool ma_engine_expect_work(ma_engine *engine, double core_seconds);

// Evaluates the roots: a scalar gets its value, a call is run, and a solid raster gets a store,
// which stays while the raster is held. After a failure the engine can only be stopped.
tile_status ma_run(ma_engine *engine, ma_node *const *roots, size_t count, tile_error *error);

static inline int ma_engine_ranks(const ma_engine *engine)
{
    return engine->team ? engine->team->size : 1;
}

static inline int ma_engine_rank(const ma_engine *engine)
{
    return engine->team ? engine->team->rank : 0;
}

// The ranks over which a Zonal operation must add up its results, or NULL. They share either every
// stage or the bands of the present pass.
static inline const tile_team *ma_engine_team(const ma_engine *engine)
{
    return engine->pool.partition ? engine->pool.partition->team : engine->team;
}

// Busy time so far, divided by the number of workers that share it. A device is one worker.
double ma_engine_seconds(const ma_engine *engine, tile_phase phase);

// Frees the cache as far as the caller needs these bytes, beside those that it holds, before the
// next run.
tile_status ma_engine_make_room(ma_engine *engine, size_t bytes, tile_error *error);
// The bytes of the budget that the cache may expect.
size_t ma_engine_cache_share(const ma_engine *engine);
// The bytes that all open outputs together should keep to.
size_t ma_engine_output_share(const ma_engine *engine);
// The bytes that the workers' tiles, or a barrier's own memory, should keep to.
size_t ma_engine_scratch_share(const ma_engine *engine);
