// Fits a method, and uses the fit at sites and on rasters.
//
// A fit sees its training samples alone. It runs on the engine's workers, so make one at a time,
// from the thread that runs the command.
#pragma once

#include "ipsm/methods/model.h"

// A covariate's share in a model.
typedef struct {
    const char *name; // NULL for the distance
    double share;
} ipsm_share;

typedef struct {
    ipsm_share *shares;    // the largest first
    int count;             // 0 unless the method ranks the covariates
    double distance_share; // of the whole model, where the distance is not among the shares
} ipsm_importance;

// What files call the distance among the shares.
#define IPSM_DISTANCE_NAME "(distance)"

// A method that calibrates for places needs to know the copies among its samples.
static inline ipsm_duplicate_search ipsm_search_for(const ipsm_method *method,
                                                    ipsm_duplicate_search otherwise)
{
    return method->calibrates_for_places ? IPSM_SEARCH_UNLESS_CROWDED : otherwise;
}

// fit.c
// The inputs must be measured, and the samples must outlive the fit. Free it after a failure too.
tile_status ipsm_fit_train(ipsm_fit **fit, const ipsm_method_settings *settings,
                           ipsm_inputs *inputs, const ipsm_samples *samples,
                           const tile_context *context);
void ipsm_fit_free(ipsm_fit *fit);
// Fills estimates[target * count + i] for the training samples, each without its own site.
tile_status ipsm_fit_leave_out(ipsm_fit *fit, ipsm_estimate *estimates);
// How many of the inputs' covariates it uses. They come first in the training, before any twins.
int ipsm_fit_used_covariates(const ipsm_fit *fit);
// Whether something was learnt or calibrated.
bool ipsm_fit_has_findings(const ipsm_fit *fit);
// It has no shares if the arena fails.
ipsm_importance ipsm_fit_importance(const ipsm_fit *fit, int target, tile_arena *arena);
// Puts the largest share first, and keeps the order of equal ones.
void ipsm_importance_sort(ipsm_importance *importance);

// Copies of sites with only the covariates that the fit uses. NULL if there is no memory.
const ipsm_sample *ipsm_fit_narrow(const ipsm_fit *fit, const ipsm_sample *sites, size_t count,
                                   tile_arena *arena);

// area.c: gives the settings their places, in memory of the inputs.
tile_status ipsm_fit_draw_places(ipsm_fit *fit);

// engine/sites.c: a site needs its covariates and its place.
// Fills values[i] for each result that the fit has, by target and then result, and NULL is passed
// over.
tile_status ipsm_fit_results(const ipsm_fit *fit, tile_pool *pool, const ipsm_sample *sites,
                             size_t count, double **const *values, tile_error *error);
// Fills estimates[target * count + i].
tile_status ipsm_fit_predict(const ipsm_fit *fit, const ipsm_sample *sites, size_t count,
                             ipsm_estimate *estimates);

// engine/operation.c
// A result as a raster of the inputs' graph. The fit must last until that has run.
ma_node *ipsm_fit_raster(const ipsm_fit *fit, const ipsm_inputs *inputs, int target, size_t result);
// The same for any output of a predictor.
ma_node *ipsm_source_raster(const ipsm_fit *fit, const ipsm_inputs *inputs, ipsm_source source);
// About how long one core takes to map so many cells.
double ipsm_fit_seconds(const ipsm_fit *fit, double cells);
