// What kriging has learnt of a target, in units that hold on any grid.
#pragma once

#include "ipsm/methods/kriging/kriging.h"
#include "ipsm/methods/model.h"

typedef struct {
    double relevance; // 0 if it is idle
    // Of a quantity: its scaling, and the value that the knots and the mean of that count from.
    ipsm_scaling scaling;
    double origin;
    const float *loadings; // by component, where those stand in for the quantities
} ipsm_learnt_covariate;

typedef struct {
    bool uses_distance, exact;
    double hyperparameters[IPSM_FIRST_RELEVANCE]; // ranges are in metres
    double idle;
    ipsm_learnt_covariate *covariates;
    int component_count;
    double component_relevances[IPSM_MOST_COMPONENTS];
    ipsm_extremes extremes;
    // Where the covariance ignores distance, the hyperparameters of one that does not; else zeros.
    double with_distance[IPSM_FIRST_RELEVANCE];
    bool capped; // it had lone values
    // The names of several outputs, which end with NULL, and their B and N.
    const char *outputs[IPSM_MOST_OUTPUTS + 1];
    ipsm_coregion coregion;
} ipsm_learnt_covariance;

// The Gaussian process that serves a target of the fit, and the target's part of it.
const ipsm_gp *ipsm_gp_of(const ipsm_fit *fit, int index, const ipsm_kriged_target **target);
// A hyperparameter as ipsm_learnt_covariance has it.
double ipsm_gp_hyperparameter(const ipsm_gp *gp, int hyperparameter);

// Takes the hyperparameters from a model, and finds the sites' features.
tile_status ipsm_gp_load(ipsm_gp *gp, const ipsm_saved_target *saved, ipsm_fit *fit);
// False if there is no memory.
bool ipsm_gp_save(const ipsm_fit *fit, int index, ipsm_saved_target *saved, tile_arena *arena);

extern const char *const ipsm_extremes_names[];
extern const struct ipsm_method_format ipsm_kriging_format;
