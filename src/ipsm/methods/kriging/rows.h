// What the kernels of a process read and write. kernels/kriging.cl has the same rows.
#pragma once

#include "ipsm/methods/kriging/kriging.h"

enum {
    IPSM_ENTRIES_AT_ONCE = 6 // a square's list is padded to whole such groups
};

// A site's record. After the last site comes one of zeros, which the padding of lists refers to.
enum {
    IPSM_SITE_PLACE,
    IPSM_SITE_NUMBER = 3,
    IPSM_SITE_NORM,
    IPSM_SITE_FEATURES // weighted, and then the codes of its classes
};

// The inputs of a batch. After the features come the covariates as they were given.
enum {
    IPSM_IN_PLACE,
    IPSM_IN_SITE = 3,
    IPSM_IN_NORM,    // the product of its features with themselves
    IPSM_IN_CORNERS, // their shares
    IPSM_IN_FEATURES = IPSM_IN_CORNERS + IPSM_CORNERS
};

// After those, two that only the host needs.
enum {
    IPSM_IN_PRESENT, // the share of covariates with a value
    IPSM_IN_EXCESS,  // what lying beyond the sites' ranges adds to r^2
    IPSM_HOST_ROWS
};

// The sums: a prediction for each column; then for each target the sum of S^4 times the size of the
// left-out error; then these for each pattern. S is the covariance without its linear and constant
// terms, over their sills.
enum {
    IPSM_BEST_ENVIRONMENT, // the greatest exp(-r)
    IPSM_BEST_SIMILARITY,
    IPSM_BEST_SITE,
    IPSM_SIMILARITIES,
    IPSM_SQUARED_SIMILARITIES,
    IPSM_FOURTH_POWERS,
    IPSM_PATTERN_ROWS
};

// The kernel's constants, as floats. Decays are for powers of 2.
enum {
    IPSM_FOR_ENVIRONMENT,
    IPSM_FOR_SPACE,
    IPSM_FOR_BOTH,
    IPSM_FOR_PRODUCT,
    IPSM_SPACE_DECAY,
    IPSM_BOTH_DECAY,
    IPSM_PER_SILL,
    IPSM_CLASS_RATES // one for each categorical covariate
};

typedef struct {
    const ipsm_process *process;
    float *constants;
} ipsm_kriging_kernel;

static inline size_t ipsm_record_size(const ipsm_process *process)
{
    return IPSM_SITE_FEATURES + (size_t)process->kernel.covariates;
}

// A site's marks are 1 or 0 for each pattern, and then each target's size of its left-out error.
static inline size_t ipsm_mark_count(const ipsm_process *process)
{
    return (size_t)process->pattern_count + (size_t)process->target_count;
}

static inline size_t ipsm_host_row(const ipsm_process *process, size_t row)
{
    return IPSM_IN_FEATURES + (size_t)process->kernel.covariates + row;
}

static inline size_t ipsm_pattern_row(const ipsm_process *process, int pattern, size_t row)
{
    return (size_t)(process->column_count + process->target_count + pattern * IPSM_PATTERN_ROWS) +
           row;
}

// Each target's results come after the terms of its variance and its local scale of errors.
// Those are for calibrating, so only a batch that leaves sites out gets them.
enum {
    IPSM_LOCAL_SCALE = IPSM_VARIANCE_TERMS,
    IPSM_ENVIRONMENT_ROW,
    IPSM_FIRST_RESULT
};

static inline size_t ipsm_target_row(const ipsm_process *process, int target, size_t row)
{
    return (size_t)target *
               (IPSM_FIRST_RESULT + IPSM_PROBABILITY + (size_t)process->targets->class_count) +
           row;
}

typedef void ipsm_kriging_step(const ipsm_process *process, const ipsm_batch *batch);
TILE_DECLARE_TIERS(ipsm_kriging_step, ipsm_kriging_prepare);
TILE_DECLARE_TIERS(ipsm_kriging_step, ipsm_kriging_conclude);
typedef void ipsm_kriging_locator(const ipsm_lattice *lattice, const float *places, size_t stride,
                                  size_t count, float *squares);
TILE_DECLARE_TIERS(ipsm_kriging_locator, ipsm_kriging_locate);
typedef bool ipsm_kriging_sums(const ipsm_kriging_kernel *kernel, const ipsm_batch *batch,
                               tile_buffer *scratch);
TILE_DECLARE_TIERS(ipsm_kriging_sums, ipsm_kriging_compare);
