// What barrier operations share: tiles that fit the budget, passes over them, scratch and stores.
#pragma once

#include "mapalg/global/global.h"
#include "mapalg/opencl/device.h"

enum {
    MA_LARGEST_SIDE = 1024, // so that sums over a tile have known bounds
    MA_SWEEP_STORES = 4,
    MA_SCRATCH_BUFFERS = 16
};

typedef struct {
    _Alignas(64) tile_buffer buffers[MA_SCRATCH_BUFFERS];
} ma_scratch;

// One run of an operation. The arena and the stores go with it, except for the call's outputs.
typedef struct {
    ma_call *call;
    const tile_grid *grid;
    ma_device *device; // NULL on the CPU
    tile_lattice tiles;
    tile_error *error;
    tile_arena arena;
    ma_scratch *scratch; // by worker
    tile_store *stores[MA_SWEEP_STORES];
} ma_sweep;

typedef struct {
    int side;          // of the tiles that suit it best on the CPU
    size_t cell_bytes; // of scratch, for each cell of a worker's tile
    size_t rim_bytes;  // kept throughout, for each cell on the edge of a tile
    bool by_rows;      // it reads its input in whole rows
} ma_sweep_needs;

typedef tile_status ma_sweep_body(ma_sweep *sweep);
tile_status ma_sweep_run(ma_call *call, ma_device *device, ma_sweep_needs needs,
                         ma_sweep_body *body, tile_error *error);

// A store to write whole tiles of `tiles` to.
tile_status ma_sweep_store(ma_sweep *sweep, tile_lattice tiles, tile_store **store);

typedef struct {
    ma_sweep *sweep;
    int64_t index;
    tile_window window;
    tile_worker *worker;
    ma_lane *lane; // NULL on the CPU
    tile_error *error;
    int taken;
    double since;
} ma_visit;

typedef tile_status ma_visitor(void *context, ma_visit *visit);

// Visits every tile of `tiles`, on all workers.
tile_status ma_sweep_pass(ma_sweep *sweep, const char *label, tile_lattice tiles,
                          ma_visitor *visitor, void *context);
// The same for some of the sweep's own tiles.
tile_status ma_sweep_some(ma_sweep *sweep, const int64_t *tiles, int64_t count, ma_visitor *visitor,
                          void *context);

// Scratch that lasts for the visit and is not cleared. NULL if there is no memory.
void *ma_visit_take(ma_visit *visit, size_t bytes);
#define MA_TAKE(visit, type, count) ((type *)ma_visit_take(visit, (size_t)(count) * sizeof(type)))

// Reads the tile and `halo` cells around it into scratch, row after row without gaps.
tile_status ma_visit_read(ma_visit *visit, tile_store *store, int halo, float **cells);
// Writes the tile from cells in that same layout.
tile_status ma_visit_write(ma_visit *visit, tile_store *store, int halo, float *cells);

// Copies data to one of the lane's buffers, or back from it.
tile_status ma_visit_send(ma_visit *visit, ma_buffer_use use, const void *data, size_t size,
                          ma_buffer **buffer);
tile_status ma_visit_fetch(ma_visit *visit, const ma_buffer *buffer, void *data, size_t size);

// The raster of an operation that takes one and gives one.
ma_node *ma_barrier(ma_graph *graph, const ma_operation *operation, const void *parameters,
                    ma_node *raster);
// Whether the node is a raster that the operation made.
bool ma_made_by(const ma_node *node, const ma_operation *operation);
