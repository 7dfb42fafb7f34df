// Trains on some samples and predicts at the others, fold by fold.
#pragma once

#include "base/draft.h"
#include "ipsm/methods/fit.h"
#include "ipsm/validation/folds.h"
#include "ipsm/validation/formulas.h"

typedef struct {
    ipsm_inputs *inputs; // measured; memory comes from its arena
    const ipsm_samples *training;
    // To be predicted: `training` itself for cross-validation, or others with the same targets.
    const ipsm_samples *held;
    ipsm_folds folds;  // of `held`
    bool quick;        // its folds are small, and run side by side without notes or importance
    const char *label; // for progress; may be NULL

    ipsm_method_settings method;

    // The results, by target.
    ipsm_held_out *targets; // with an outcome for each of `held`
    ipsm_scores *scores;
    ipsm_importance *importance; // the mean shares over the folds

    ipsm_formula_outcomes formulas; // the caller may set its `formulas`
} ipsm_validation;

tile_status ipsm_validation_run(ipsm_validation *validation, const tile_context *context);
// Scores the outcomes, which ipsm_validation_run does itself. False if there is no memory.
bool ipsm_validation_score(ipsm_validation *validation);

// weighted.c: scores the outcomes of a validation anew, by the design of its held samples. Those
// that are not of the design are left out.
tile_status ipsm_validation_weigh(ipsm_validation *validation, const ipsm_design *design,
                                  const tile_context *context);

// The weighted mean, or the heaviest class and the first of equals. NaN if no value has weight.
double ipsm_validation_baseline(const ipsm_samples *samples, const ipsm_target *target,
                                tile_arena *arena);

// A target's outcomes, from the estimates of ipsm_fit_leave_out. False if there is no memory.
bool ipsm_left_out_outcomes(ipsm_held_out *held_out, const ipsm_samples *samples,
                            const ipsm_target *target, const ipsm_estimate *estimates,
                            tile_arena *arena);

// A validation of some of the inputs' targets that costs little beside a map. It takes the
// estimates of ipsm_fit_leave_out if there are any, and then has no folds. Otherwise it runs ten
// random folds, or among many samples one fold of about a thousand. Where it cannot be had,
// `scores` stays NULL. Only an interruption makes it fail.
tile_status ipsm_validation_quick(ipsm_validation *validation, ipsm_inputs *inputs,
                                  const int *targets, int count, const ipsm_fit *fit,
                                  const ipsm_estimate *left_out);

// The same away from the samples: spatial blocks of at most a thousand of them. The hyperparameters
// that `fit` has learnt are kept.
tile_status ipsm_validation_distant(ipsm_validation *validation, ipsm_inputs *inputs,
                                    const int *targets, int count, const ipsm_fit *fit);

// Writes validation.csv. With several validations, a last column names their methods.
tile_status ipsm_validation_write(const ipsm_validation *validations, size_t count,
                                  tile_draft *draft);
