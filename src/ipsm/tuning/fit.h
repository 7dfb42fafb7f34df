// The method, fitted to some samples as the job's options say, and its estimates at others.
//
// Tuning and calibration see the training samples alone, and no raster is read. A fit runs on the
// engine's workers, so make one at a time, from the thread that runs the job.
#pragma once

#include "ipsm/evidence/evidence.h"
#include "ipsm/similarity/model.h"

// Plain iPSM, which shares its work among the targets, or else the evidence for each of them.
typedef struct ipsm_fit {
    ipsm_survey *survey;
    const ipsm_samples *training;
    ipsm_model plain;
    ipsm_evidence *evidence; // NULL for plain iPSM
    ipsm_ground ground;
    tile_arena arena;
} ipsm_fit;

// NaN where there is none: bounds need --interval. A class is an index into the categories.
typedef struct {
    double predicted, lower, upper, uncertainty;
} ipsm_estimate;

#define IPSM_TRANSFORM_OPTION                                                                      \
    {                                                                                              \
        "transform", IPSM_CHOICE, "NAME", "work on logarithms, for a skewed property",             \
            .choices = (const char *const[])                                                       \
        {                                                                                          \
            "none", "log", NULL                                                                    \
        }                                                                                          \
    }

// Refuses method options that contradict each other. It needs no survey, so call it first.
tile_status ipsm_fit_check_options(ipsm_job *job);

// The survey must be measured, and `training` must outlive the fit. Free it after a failure too.
tile_status ipsm_fit_train(ipsm_fit **fit, ipsm_survey *survey, const ipsm_samples *training);
void ipsm_fit_free(ipsm_fit *fit);

// Fills estimates[target * count + i]. A site needs its `covariates` and its `cell`.
tile_status ipsm_fit_predict(ipsm_fit *fit, const ipsm_sample *sites, size_t count,
                             ipsm_estimate *estimates);

// The same for the training samples, each without the rows of its site. Not for plain iPSM.
tile_status ipsm_fit_leave_out(ipsm_fit *fit, ipsm_estimate *estimates);

// NULL unless something was tuned or calibrated. Otherwise an array with an object for each
// "target". If tuned, that has "importance": an array of {"name", "share"}, largest first, in
// which the distance on the ground is "(distance)". If calibrated, it has "interval".
json_t *ipsm_fit_describe(const ipsm_fit *fit);

// Tunes whether or not the job has --tune, and writes the model to the file `out`. The job's report
// is what the file holds.
tile_status ipsm_tune(ipsm_job *job);
