// A trial of settings: each of some samples is predicted from the other sites, and the loss comes
// with its gradient.
#pragma once

#include "tiling/base/tier.h"

#include <stddef.h>

// The gradient has these, and then a weight for each layer. All are by the setting's logarithm.
enum {
    IPSM_TRY_REACH,
    IPSM_TRY_DECAY,
    IPSM_TRY_PRIOR,
    IPSM_TRY_WEIGHTS
};

// Columns have a float for each sample, and are padded with samples that weigh nothing.
typedef struct {
    size_t stride, layer_count;
    float *places; // three columns
    float *sites, *weights;
    float *layers; // a column for each: ranks, or the indices of classes
    float *values; // less the trend, or classes
    float *shares; // of each class; NULL for a property

    float *rates; // by layer: its weight, for powers of 2
    float closeness, decay, prior;
} ipsm_trial;

// Of scratch, for one worker.
static inline size_t ipsm_trial_floats(const ipsm_trial *trial)
{
    return 2 * trial->stride + 16 * trial->layer_count;
}

// Returns half the squared error, or the log loss. Unless `gradient` is NULL, it adds to that, and
// to `pulls`, the derivatives by each sample's value.
typedef double ipsm_trial_function(const ipsm_trial *trial, size_t sample, float *scratch,
                                   double *gradient, float *pulls);

TILE_DECLARE_TIERS(ipsm_trial_function, ipsm_try_sample);
