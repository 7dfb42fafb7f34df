// The hybrid back end: each tile of a heavy operation goes to whichever of the CPU and the GPUs
// would finish it first. Local work stays on the CPU, which does it faster than it could send it.
#pragma once

#include "mapalg/ir/operation.h"

typedef struct ma_hybrid ma_hybrid;

// Opens every GPU. Having none is worth a warning, since one job may span unlike machines.
tile_status ma_hybrid_open(ma_hybrid **hybrid, tile_pool *pool, tile_error *error);
// For `auto`: opens one GPU, which gets every tile unless it fails. It is not used at all if a
// trial finds it too slow.
tile_status ma_hybrid_open_one(ma_hybrid **hybrid, tile_pool *pool, int index, tile_error *error);
void ma_hybrid_close(ma_hybrid *hybrid);

// Attaches a started call to every device that still works.
void ma_hybrid_attach(ma_hybrid *hybrid, ma_call *call);
// Runs a tile of an attached call. If a device fails, it is retired and the CPU does the tile.
tile_status ma_hybrid_tile(ma_hybrid *hybrid, ma_call *call, ma_tile *tile, tile_error *error);

// The first device that still works, or NULL.
ma_device *ma_hybrid_device(ma_hybrid *hybrid);
void ma_hybrid_retire(ma_hybrid *hybrid, const ma_device *device, const tile_error *cause);

// The longest that any device was busy. Both take NULL.
double ma_hybrid_seconds(const ma_hybrid *hybrid, tile_phase phase);
// The share of the cells of heavy operations that devices computed.
double ma_hybrid_device_share(const ma_hybrid *hybrid);
