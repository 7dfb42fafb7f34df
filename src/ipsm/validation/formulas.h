// Scores the formulas of --propagate on held-out samples. A formula of a sample's measured values
// is what was observed. For a condition that is 0 or 1, and the squared RMSE is Brier's score.
#pragma once

#include "ipsm/methods/realisations/formulas.h"
#include "ipsm/validation/scores.h"

enum {
    IPSM_RELIABILITY_CLASSES = 10 // of equal width
};

// The samples with about the same probability. The shares are NaN if there are none.
typedef struct {
    size_t count;
    double predicted, observed; // their mean probability, and the share that met the condition
} ipsm_reliability;

// By formula.
typedef struct {
    const ipsm_formulas *formulas; // NULL if there are none to score
    ipsm_held_out *held_out;
    ipsm_scores *scores;
} ipsm_formula_outcomes;

// Finds what was observed. False if there is no memory.
bool ipsm_formula_outcomes_start(ipsm_formula_outcomes *outcomes, ipsm_inputs *inputs,
                                 const ipsm_samples *held, double interval);
// Predicts the held samples with these indices, which are `sites`. `estimates` are those of the
// fit's targets there, by target and then site.
tile_status ipsm_formula_outcomes_predict(const ipsm_formula_outcomes *outcomes,
                                          const ipsm_fit *fit, const ipsm_samples *training,
                                          const ipsm_sample *sites, const size_t *indices,
                                          size_t count, const ipsm_estimate *estimates);

static inline size_t ipsm_formula_outcome_count(const ipsm_formula_outcomes *outcomes)
{
    return outcomes->formulas ? outcomes->formulas->count : 0;
}

void ipsm_reliability_find(const ipsm_held_out *held_out,
                           ipsm_reliability classes[IPSM_RELIABILITY_CLASSES]);
