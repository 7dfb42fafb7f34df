// What one more sample does for the cells of its classes.
#pragma once

#include "ipsm/similarity/model.h"
#include "tiling/base/tier.h"

// Cells that agree in every categorical layer, padded to a multiple of IPSM_GAIN_BLOCK.
typedef struct {
    size_t count;
    float *layers;  // by block, then continuous layer, then cell
    float *covered; // the similarity of each to its best sample; 1 in the padding
} ipsm_cohort;

enum {
    IPSM_GAIN_BLOCK = 64
};

// The sum of the rises in `covered` that a sample with these terms brings. With `keep` they are
// also made. Rounding included, the sum never grows as `covered` does.
typedef double ipsm_gain_kernel(const ipsm_cohort *cohort, const ipsm_term *terms, int layers,
                                bool keep);
TILE_DECLARE_TIERS(ipsm_gain_kernel, ipsm_gain);

// The same for a block of cells whose similarity to the sample is 2^-cost.
typedef double ipsm_rise_kernel(const float *costs, float *covered, bool keep);
TILE_DECLARE_TIERS(ipsm_rise_kernel, ipsm_rise);
