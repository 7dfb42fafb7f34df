// The trials of one target, as the files of the calibration share them.
#pragma once

#include "ipsm/methods/kriging/outputs/outputs.h"
#include "ipsm/methods/kriging/rows.h"

#include <math.h>

// A sample, as one trial of its site predicts it. Values are after any transform.
typedef struct {
    size_t trial, sample;
    double weight; // those of a target add up to its effective number of sites
    double predicted, error;
    double spread; // in the units of the error
} ipsm_residual;

typedef struct {
    ipsm_gp *gp;
    int index; // of the target in the Gaussian process
    const ipsm_site_results *results;
    ipsm_residual *residuals;
    size_t count;
    double effective_sites;
} ipsm_target_trials;

static inline double ipsm_trial_result(const ipsm_target_trials *calibration, size_t row,
                                       size_t trial)
{
    return calibration->results->rows[ipsm_target_row(calibration->gp, calibration->index, row) *
                                          calibration->results->stride +
                                      trial];
}

static inline ipsm_kriged_target *ipsm_calibrated_target(const ipsm_target_trials *calibration)
{
    return &calibration->gp->targets[calibration->index];
}

static inline const ipsm_fitted_target *ipsm_calibrated_fit(const ipsm_target_trials *calibration)
{
    return &calibration->gp->fit->targets[ipsm_calibrated_target(calibration)->index];
}

static inline const double *ipsm_calibrated_values(const ipsm_target_trials *calibration)
{
    return calibration->gp->fit->training.targets[ipsm_calibrated_target(calibration)->index]
        .values;
}

// After any transform.
static inline double ipsm_transformed_value(const ipsm_target_trials *calibration, size_t sample)
{
    double value = ipsm_calibrated_values(calibration)[sample];
    return ipsm_calibrated_fit(calibration)->logged ? log(value) : value;
}

// Before any transform, and with 0 in place of its stand-in.
static inline double ipsm_true_value(const ipsm_target_trials *calibration,
                                     const ipsm_residual *residual)
{
    double value = ipsm_calibrated_values(calibration)[residual->sample],
           stand_in = ipsm_calibrated_fit(calibration)->zero;
    return stand_in > 0 && value == stand_in ? 0 : value;
}

// spread.c
// Fits the target's spread, and gives it to each residual. Returns the effective number of
// coefficients that were fitted to the errors, or NaN if there is no memory.
double ipsm_spread_fit(ipsm_target_trials *calibration, tile_arena *arena);

// means.c
void ipsm_means_calibrate(const ipsm_target_trials *calibration);

// findings.c
ipsm_estimate ipsm_trial_estimate(const ipsm_target_trials *calibration,
                                  const ipsm_residual *residual);
void ipsm_findings_report(const ipsm_target_trials *calibration, ipsm_fitted_target *fitted);
// False if there is no memory.
bool ipsm_surprises_find(const ipsm_target_trials *calibration, tile_arena *lasting,
                         tile_arena *arena);
