// Fields of errors of a Gaussian process, as a predictor. condition.c has the equations, and
// kernels/fields.cl has the same tables.
#pragma once

#include "ipsm/methods/kriging/rows.h"

enum {
    // A square has so many patches along each side. The cells of a patch blend its corners alike.
    IPSM_PATCHES = 4
};

// A wave's record. Its frequencies are in turns.
enum {
    IPSM_WAVE_PLACE,
    IPSM_WAVE_PHASE = IPSM_COORDINATES,
    IPSM_WAVE_FEATURES // for a class, what multiplies the number that is drawn for it
};

typedef struct {
    const ipsm_gp *gp;
    const float *constants; // of rows.h
    ipsm_mesh patches;      // only its lines
    size_t columns;         // by target, then draw

    // The first waves are straight: they are their phases, and not the cosines of those.
    size_t wave_count, straight_count;
    float *waves;
    float *amplitudes; // by wave, then column
    uint32_t *keys;    // of the hashes: an odd one for each column, and then two for each wave
    float noise;       // the SD of the nugget
    const float *dual_weights; // negated, by row and then column; NULL for the prior alone
} ipsm_fields;

static inline size_t ipsm_wave_size(const ipsm_gp *gp)
{
    return IPSM_WAVE_FEATURES + (size_t)gp->covariance.covariates;
}

// Returns the square of a patch, and gives the share of each corner at the patch's middle.
size_t ipsm_patch_square(const ipsm_mesh *mesh, size_t patch, float shares[IPSM_CORNERS]);

// The method's `draw_errors`.
tile_status ipsm_kriging_draw_errors(ipsm_fit *fit, size_t count, uint64_t seed,
                                     ipsm_source *firsts);

// A model that ignores distance draws from its rival with distance, since what neighbours have in
// common does not cancel out in a region.
static inline const ipsm_covariance_model *ipsm_fields_prior(const ipsm_gp *gp)
{
    return gp->with_distance ? &gp->with_distance->covariance : &gp->covariance;
}

// waves.c: draws the waves, amplitudes and keys. The first wave is 1 everywhere. False if there is
// no memory.
bool ipsm_waves_draw(ipsm_fields *fields, uint64_t *seed, tile_arena *arena);

// condition.c: finds the dual weights and the noise. The predictor is that of the fields.
tile_status ipsm_fields_condition(ipsm_fields *fields, const ipsm_predictor *predictor,
                                  ipsm_fit *fit, uint64_t *seed, tile_arena *arena);

typedef bool ipsm_field_sums(const ipsm_fields *fields, const ipsm_batch *batch,
                             tile_buffer *scratch);
TILE_DECLARE_TIERS(ipsm_field_sums, ipsm_fields_compare);
