// The interface of every operation that is not in the Local table: reductions, writing, iPSM,
// and the Focal, Radial and Global operations that bring their own algorithm.
//
// One that has `tile` streams: it is fused into a stage and sees a tile at a time. One that has
// `whole` is a barrier: it gets whole rasters as stores and makes its own passes on the pool.
#pragma once

#include "tiling/cache/store.h"

typedef struct ma_engine ma_engine;
typedef struct ma_node ma_node;
typedef struct ma_call ma_call;
typedef struct ma_device ma_device;
typedef struct ma_lane ma_lane;

typedef enum {
    MA_FOCAL,
    MA_ZONAL,
    MA_RADIAL,
    MA_GLOBAL,
    MA_OUTPUT,
    MA_PER_CELL // Local, but not from the op table
} ma_class;

// Planes are in host memory on every back end, and start at the window's corner.
typedef struct {
    tile_window window; // to compute; it may overlap its neighbours
    tile_window core;   // the part that belongs to this tile alone: count only this
    // By argument, valid `reach` cells beyond the window and null off the grid.
    // An argument that is no raster has no cells.
    const tile_plane *inputs;
    // Up to MA_SLACK cells past the end of a row may be read, and written if rows go in order.
    tile_plane *outputs;
    tile_worker *worker;
    ma_lane *lane; // the worker's way to the OpenCL device, or NULL to compute on the CPU
    void *digest;  // if set, gets what this tile adds to the results; it starts zeroed
} ma_tile;

enum {
    MA_SLACK = 16
};

// Every callback but one of `tile` and `whole` may be NULL.
typedef struct {
    const char *name;
    ma_class class;
    size_t parameter_size, state_size;

    // Before the stage, once the scalar arguments are known.
    tile_status (*start)(ma_call *call, tile_error *error);
    // After `start`, if the stage runs on a device: builds kernels and uploads tables.
    // The hybrid back end calls it for each device, so keep those by ma_device_number, and may run
    // a tile again on the CPU after a device has failed.
    tile_status (*attach)(ma_call *call, ma_device *device, tile_error *error);
    // On many workers at once.
    tile_status (*tile)(ma_call *call, ma_tile *tile, tile_error *error);
    // Fills call->outputs with stores of its own making. `device` is NULL on the CPU.
    tile_status (*whole)(ma_call *call, ma_device *device, tile_error *error);
    // After the last tile; sets call->results.
    tile_status (*finish)(ma_call *call, tile_error *error);
    // Frees what the state holds outside call->arena, when the node goes or before a new start.
    void (*release)(ma_call *call);

    // For one that needs few tiles. It must cope with being shown others.
    bool (*wants)(const ma_call *call, tile_window window);
    // Of an output: the blocks that it gathers cells into. Without it, tiles come row by row.
    tile_shape (*block)(const ma_call *call);
    // Bytes that it needs beside its planes, for all workers together.
    size_t (*memory)(const ma_call *call, tile_shape tile);
    // After `start`: about how long one core would take, where a GPU would be much faster.
    double (*core_seconds)(const ma_call *call);

    // A loop may skip the tiles whose inputs have not changed if every call in the stage is pure:
    // what it makes of a tile follows from its arguments and the bytes of its parameters alone.
    bool pure;
    // A pure reduction leaves a digest of each tile, and takes it back in place of the tile.
    size_t digest_size;
    void (*recall)(ma_call *call, tile_worker *worker, const void *digest);
} ma_operation;

typedef struct {
    int rasters, scalars; // results, numbered in this order
    int reach;            // of a streaming operation, in cells
    const char *label;    // shown in plans; may be NULL
} ma_signature;

struct ma_call {
    const ma_operation *operation;
    ma_signature signature;
    void *parameters; // a copy of the caller's
    ma_node *node;

    // These are set from `start` on, and last as long as the node.
    ma_engine *engine;
    void *state; // starts zeroed
    double *results;
    tile_store **inputs, **outputs; // of a barrier: by argument, and by result
    bool last_reader;               // of a barrier: no later stage wants its first input
    tile_arena arena;
};
