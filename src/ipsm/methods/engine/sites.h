// Sites, whose covariates are known, as batches for a predictor.
#pragma once

#include "ipsm/methods/method.h"

enum {
    IPSM_SITES_AT_ONCE = 128,
    IPSM_SITE_STRIDE = IPSM_SITES_AT_ONCE + IPSM_STRIP // keeps the rows in different cache sets
};

// Sites of one group.
typedef struct {
    int group; // -1 for those of none
    const size_t *indices;
    size_t count; // at most IPSM_SITES_AT_ONCE
} ipsm_site_block;

typedef struct {
    const ipsm_predictor *predictor;
    const ipsm_sample *const *sites;
    const int *columns; // where the sites have the predictor's covariates; NULL if in its own order
    ipsm_site_block *blocks; // in order of group
    size_t block_count;
} ipsm_site_blocks;

// Takes the first three fields. False if there is no memory.
bool ipsm_sites_divide(ipsm_site_blocks *all, size_t count, tile_arena *arena);
// Fills and prepares the inputs of a block, in rows of IPSM_SITE_STRIDE.
void ipsm_sites_prepare(const ipsm_site_blocks *all, const ipsm_site_block *block, float *inputs);
// Compares prepared inputs with the samples of `span`. The results last until the worker's next
// call. NULL if there is no memory.
const float *ipsm_sites_run(const ipsm_predictor *predictor, float *inputs, ipsm_span span,
                            bool leaves_out, tile_worker *worker);
// The span of a block with all the samples of its group.
ipsm_span ipsm_sites_span(const ipsm_predictor *predictor, const ipsm_site_block *block);

// Runs one of a fit's predictors on the calling thread, at sites with all covariates of the inputs.
// False if there is no memory.
bool ipsm_sites_predict(const ipsm_fit *fit, const ipsm_predictor *predictor,
                        const ipsm_sample *sites, size_t count, ipsm_site_results *results,
                        tile_arena *arena);
