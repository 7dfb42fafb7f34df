// The method, fitted to some samples as the job's options say, and its estimates at others.
//
// Tuning and calibration see the training samples alone, and no raster is read. A fit runs on the
// engine's workers, so make one at a time, from the thread that runs the job.
#pragma once

#include "ipsm/survey/survey.h"

typedef struct ipsm_fit ipsm_fit;

// NaN where there is none: bounds need --interval. A class is an index into the categories.
typedef struct {
    double predicted, lower, upper, uncertainty;
} ipsm_estimate;

// Refuses method options that contradict each other. It needs no survey, so call it first.
tile_status ipsm_fit_check_options(ipsm_job *job);

// The survey must be measured, and `training` must outlive the fit. Free it after a failure too.
tile_status ipsm_fit_train(ipsm_fit **fit, ipsm_survey *survey, const ipsm_samples *training);
void ipsm_fit_free(ipsm_fit *fit);

// Fills estimates[target * count + i]. A site needs its `covariates` and its `cell`.
tile_status ipsm_fit_predict(ipsm_fit *fit, const ipsm_sample *sites, size_t count,
                             ipsm_estimate *estimates);

// What was tuned, or NULL if nothing was: an array with an object for each target, which has
// "target" and "importance", an array of {"name", "share"} with the largest share first. Shares
// add up to 1, and the distance on the ground is named "(distance)".
json_t *ipsm_fit_describe(const ipsm_fit *fit);
