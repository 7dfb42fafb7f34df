// The hybrid back end: each tile of a heavy operation goes to whichever of the CPU and the devices
// would finish it first. So does a script's Local work. That of other commands is too light to
// send.
#pragma once

#include "mapalg/ir/operation.h"

typedef struct ma_hybrid ma_hybrid;

// For every GPU, which it opens once there is work. Having none is worth a warning, since one job
// may span unlike machines.
tile_status ma_hybrid_open(ma_hybrid **hybrid, tile_pool *pool, tile_error *error);
// For `auto`: opens one GPU, which gets every tile unless it fails. It is not used at all if a
// trial finds it too slow.
tile_status ma_hybrid_open_one(ma_hybrid **hybrid, tile_pool *pool, int index, tile_error *error);
void ma_hybrid_close(ma_hybrid *hybrid);
// Starts the first GPU in the background.
void ma_hybrid_wake(ma_hybrid *hybrid);
// Before a script's first stage: shares Local work too, and without a GPU uses OpenCL's CPU
// devices.
void ma_hybrid_serve_script(ma_hybrid *hybrid);
// Whether a stage is shared out, if a GPU could spare the cores so many seconds of it in all.
bool ma_hybrid_would_pay(ma_hybrid *hybrid, double core_seconds);

// Attaches a started call to every device that still works.
void ma_hybrid_attach(ma_hybrid *hybrid, ma_call *call);

// The fastest that the CPU or a device has been at one run of Local work. Starts zeroed.
typedef struct {
    int tiles;                 // that it has been given
    double computing, feeding; // seconds for a cell: its own, and those of the worker that feeds it
} ma_pace;

// `lane` is NULL for the CPU. A failure on a device must leave the inputs as they were.
typedef tile_status ma_hybrid_work(void *context, ma_lane *lane, tile_error *error);

// Starts the devices that share Local work, and returns how many there are. Takes NULL.
// `devices` has room for MA_MAX_DEVICES, or is NULL.
int ma_hybrid_local_devices(ma_hybrid *hybrid, ma_device **devices);
// Whether the CPU's own loops take tiles beside those devices.
bool ma_hybrid_uses_cpu(const ma_hybrid *hybrid);
// The paces of the CPU and all devices, for one run of Local work. NULL if there is no memory.
ma_pace *ma_hybrid_paces(const ma_hybrid *hybrid, tile_arena *arena);
// Does one tile's work: of such a run, or with `paces` NULL of an attached call. If a device
// fails, it is retired and another or the CPU does the work.
tile_status ma_hybrid_share(ma_hybrid *hybrid, ma_pace *paces, tile_worker *worker,
                            tile_window tile, ma_hybrid_work *work, void *context,
                            tile_error *error);

// The first device that still works, or NULL.
ma_device *ma_hybrid_device(ma_hybrid *hybrid);
void ma_hybrid_retire(ma_hybrid *hybrid, const ma_device *device, const tile_error *cause);

// The longest that any device was busy. Both take NULL.
double ma_hybrid_seconds(const ma_hybrid *hybrid, tile_phase phase);
// The share of the cells of shared work that devices computed.
double ma_hybrid_device_share(const ma_hybrid *hybrid);
