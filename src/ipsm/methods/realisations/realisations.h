// Realisations of the targets, and formulas over them. docs/decisions.md has the equations.
//
// The method is fitted once more, to the targets' normal scores, and it draws fields of errors. A
// realisation is a function of the cell alone, so none is stored. They come in pairs with opposite
// errors: realisation r and realisation r + pairs.
#pragma once

#include "base/platform/tier.h"
#include "ipsm/methods/constraints.h"
#include "ipsm/methods/fit.h"
#include "ipsm/methods/realisations/formulas.h"

// The limits of the scores are those of this level, and lie so many SDs of a normal error away.
#define IPSM_SCORE_LEVEL 0.9
#define IPSM_SCORE_SDS 1.6448536

enum {
    IPSM_REALISED_CELLS = 128, // at a time
    // A table has the values at the scores from -IPSM_LARGEST_SCORE to IPSM_LARGEST_SCORE.
    IPSM_LARGEST_SCORE = 4,
    IPSM_STEPS_PER_SCORE = 64,

    IPSM_TABLE_SIZE = 2 * IPSM_LARGEST_SCORE * IPSM_STEPS_PER_SCORE + 2 // the last is there twice
};

enum {
    IPSM_CURVE_TERMS = 3,
    IPSM_CURVE_END = 2,   // beyond this score of its guide, a curve is flat
    IPSM_MOST_STRETCH = 2 // by which curves widen or narrow a score's spread
};

// The rows that a target takes from its predictors. Its draws of errors follow.
enum {
    IPSM_SCORE_ROW,
    IPSM_LOWER_SCORE_ROW,
    IPSM_UPPER_SCORE_ROW,
    IPSM_FIRST_DRAW_ROW
};

// What a formula comes to at a cell. A condition has only the first.
enum {
    IPSM_FORMULA_RESULTS = 4
};
extern const ipsm_result ipsm_formula_results[IPSM_FORMULA_RESULTS];

// The mean and the mean absolute deviation of a score, as polynomials in another.
typedef struct {
    float mean[IPSM_CURVE_TERMS], spread[IPSM_CURVE_TERMS];
} ipsm_curves;

typedef struct {
    int index; // among the inputs' targets
    // The earlier target that it goes with most, or -1, and how it does so; see dependence.c.
    int guide;
    ipsm_curves modelled, observed;
    double range[2];
    float *tables; // by realisation: they turn scores into values. NULL for a change
} ipsm_realised_target;

// Starts zeroed.
typedef struct {
    const ipsm_formulas *formulas;
    const ipsm_inputs *inputs;
    double level; // of the formulas' limits; 0 for none
    size_t pairs;
    ipsm_fit scores;

    // Those that the formulas name, and the other parts of their compositions.
    ipsm_realised_target *targets;
    int target_count;
    int *realised;                  // by target of the inputs: its index here, or -1
    double *mixing;                 // the Cholesky factor of their errors' correlations
    ipsm_composition *compositions; // of indices here
    int composition_count;

    // The rows of the targets, one target after the other. Then come the operands that are
    // covariates.
    ipsm_source *sources;
    size_t source_count, row_count;
} ipsm_realisations;

static inline size_t ipsm_realisation_count(const ipsm_realisations *realisations)
{
    return 2 * realisations->pairs;
}

// realisations.c
// The formulas and the fit must outlive them. Clear them after a failure too.
tile_status ipsm_realisations_start(ipsm_realisations *realisations, const ipsm_formulas *formulas,
                                    const ipsm_fit *fit);
void ipsm_realisations_clear(ipsm_realisations *realisations);

// cells.simd.c: `cells` is a multiple of IPSM_STRIP, up to IPSM_REALISED_CELLS.
// The bytes that `realise` takes of its buffer.
size_t ipsm_realising_bytes(const ipsm_realisations *realisations);
typedef struct {
    // Returns the values by formula, realisation and cell, in rows of IPSM_REALISED_CELLS. NULL if
    // there is no memory.
    const float *(*realise)(const ipsm_realisations *realisations, const float *const *rows,
                            size_t cells, tile_buffer *scratch);
    // Fills a row for each of ipsm_formula_results, from those values.
    void (*summarise)(const ipsm_realisations *realisations, size_t formula, const float *values,
                      size_t cells, float results[][IPSM_REALISED_CELLS]);
} ipsm_realiser;
TILE_DECLARE_TIERS(const ipsm_realiser, ipsm_realiser_loops);

static inline const float *ipsm_realised_row(const ipsm_realisations *realisations,
                                             const float *values, size_t formula,
                                             size_t realisation)
{
    return values +
           (formula * ipsm_realisation_count(realisations) + realisation) * IPSM_REALISED_CELLS;
}

// sites.c: a site needs its place, and all covariates of the inputs.
// Is shown the values of some sites, from `first` on.
typedef void ipsm_realised_visitor(void *context, const float *values, size_t first, size_t count);
// Any worker may call it.
tile_status ipsm_realise_sites(const ipsm_realisations *realisations, const ipsm_sample *sites,
                               size_t count, ipsm_realised_visitor *visit, void *context,
                               tile_error *error);

// A formula's mean over a region.
typedef struct {
    const ipsm_formula *formula;
    size_t column; // where a cell has the formula's map among its covariates
    double cells;  // that have a value
    double mean;
    double *limits; // the two that are sought
} ipsm_regional_mean;

// limits.c: `cells` are a random subset of the region, and their weights are their areas. It
// reorders them.
tile_status ipsm_formula_limits(const ipsm_realisations *realisations, ipsm_sample *cells,
                                size_t count, const ipsm_regional_mean *means, size_t mean_count,
                                tile_error *error);
