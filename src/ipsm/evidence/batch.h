// A batch of cells on its way through the steps: prepare, weigh, conclude.
#pragma once

#include "ipsm/evidence/evidence.h"
#include "tiling/base/tier.h"

// The rows of a batch's cells. A kernel reads the place and from IPSM_CELL_LAYERS on.
enum {
    IPSM_CELL_PLACE,
    IPSM_CELL_SITE = 3, // whose samples are left out, if the batch does that
    IPSM_CELL_PRESENT,  // the share of layers with a value; NaN for a cell that gets no result
    IPSM_CELL_TREND,
    IPSM_CELL_LAYERS // in the evidence's order
};

// The rows of its sums. The heaviest sample weighs 1 in them, however small its similarity is.
enum {
    IPSM_SUM_NEAREST, // the least cost
    IPSM_SUM_BEST,    // the same with the penalty; infinite if no sample counts
    IPSM_SUM_PICK,    // the sample that has that
    IPSM_SUM_WEIGHTS,
    IPSM_SUM_SQUARED_WEIGHTS,
    IPSM_SUM_VALUES,
    IPSM_SUM_SQUARED_VALUES,
    // Of the first class; the others follow. Partners have their values and squared values here.
    IPSM_SUM_VOTES
};

// All rows have the stride and the count of the results, which are multiples of MA_SLACK.
typedef struct {
    float *cells, *sums;
    ipsm_results results;
    bool leaves_out;
} ipsm_batch;

static inline size_t ipsm_cell_rows(const ipsm_evidence *evidence)
{
    return IPSM_CELL_LAYERS + (size_t)evidence->survey->count;
}

static inline size_t ipsm_sum_rows(const ipsm_evidence *evidence)
{
    return IPSM_SUM_VOTES + evidence->class_count + 2 * evidence->partner_count;
}

static inline size_t ipsm_batch_rows(const ipsm_evidence *evidence)
{
    return ipsm_cell_rows(evidence) + ipsm_sum_rows(evidence) + ipsm_result_count(evidence);
}

// Makes room for `count` cells in the worker's scratch. False if there is no memory.
bool ipsm_batch_start(ipsm_batch *batch, const ipsm_evidence *evidence, size_t count,
                      tile_worker *worker);

typedef void ipsm_batch_step(const ipsm_evidence *evidence, const ipsm_batch *batch);

// Turns the layers' values into what a tuned rule compares, and finds the trend.
TILE_DECLARE_TIERS(ipsm_batch_step, ipsm_batch_prepare);
// Compares the cells with every sample, and fills the sums.
TILE_DECLARE_TIERS(ipsm_batch_step, ipsm_batch_weigh);
// Turns the sums into results.
TILE_DECLARE_TIERS(ipsm_batch_step, ipsm_batch_conclude);
// The last part of that: the SD and the bounds, from the other results alone.
TILE_DECLARE_TIERS(ipsm_batch_step, ipsm_batch_bound);

// The same weighing on an OpenCL device.
typedef struct ipsm_device_evidence ipsm_device_evidence;

tile_status ipsm_device_evidence_load(ipsm_device_evidence **loaded, const ipsm_evidence *evidence,
                                      ma_device *device, tile_arena *arena, tile_error *error);
void ipsm_device_evidence_free(ipsm_device_evidence *loaded);
// Moves a fresh batch's cells and sums into the lane's pinned memory.
tile_status ipsm_device_evidence_pin(const ipsm_device_evidence *loaded, ipsm_batch *batch,
                                     ma_lane *lane, tile_error *error);
// In launches of `chunk` cells, or with 0 of a size that suits the kernel.
tile_status ipsm_device_evidence_weigh(const ipsm_device_evidence *loaded, const ipsm_batch *batch,
                                       ma_lane *lane, size_t chunk, tile_error *error);
