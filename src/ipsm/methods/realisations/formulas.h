// The formulas of --propagate, compiled to one routine over targets and covariates.
#pragma once

#include "ipsm/covariates/inputs.h"
#include "ipsm/methods/method.h"
#include "mapalg/cpu/routine.h"

typedef struct {
    ipsm_target target; // its name, unit and depth; it has no values
    const char *text;   // the expression
    int source;         // one of the targets that it names
    bool condition;     // its mean is a probability
    bool saved;         // it is only the target `source`, whose realisations go to a file
    const bool *names;  // by target: whether it rests on that. NULL if it is `saved`
} ipsm_formula;

// An input of the routine. One of the two is -1.
typedef struct {
    int target, covariate;
} ipsm_operand;

// Starts zeroed.
typedef struct {
    ipsm_formula *items; // the results of the routine
    size_t count;
    ipsm_operand *operands;
    ma_routine routine;
} ipsm_formulas;

static inline bool ipsm_wants_realisations(const ipsm_method_settings *settings)
{
    return settings->realisations.formulas || settings->realisations.saved > 0;
}

// Takes open inputs, and refuses what cannot be done before any cell is read.
tile_status ipsm_formulas_compile(ipsm_formulas *formulas, const ipsm_method_settings *settings,
                                  const ipsm_inputs *inputs);
// They may be zeroed.
void ipsm_formulas_clear(ipsm_formulas *formulas);
