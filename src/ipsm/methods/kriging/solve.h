// The two parts of a solution, the inducing values and the residuals, which posterior.c uses too.
// solve.c has the notation.
#pragma once

#include "ipsm/methods/kriging/observations.h"

// The inducing sites, which carry the broad trends of a large survey. An exact solution has none.
typedef struct {
    const ipsm_gp *gp;
    ipsm_sites sites;
    double *cholesky; // Lu, of their covariance
} ipsm_inducing;

tile_status ipsm_inducing_start(ipsm_inducing *inducing, const ipsm_gp *gp, tile_arena *arena,
                                tile_error *error);
// V, with a row for each site: how it depends on the whitened inducing values. NULL without memory.
double *ipsm_inducing_loadings(const ipsm_inducing *inducing, const ipsm_sites *sites,
                               tile_arena *arena);

// Some sites, and their covariance less the part that the inducing values explain.
typedef struct {
    ipsm_system_rows rows;
    double *loadings; // V
    double *cholesky; // of R, the covariance of their residuals with the nugget
} ipsm_residuals;

// Finds V and R for those of the listed sites where the pattern has values.
tile_status ipsm_residuals_start(ipsm_residuals *residuals, const ipsm_inducing *inducing,
                                 const ipsm_missingness *pattern, const size_t *indices,
                                 size_t count, tile_arena *arena, tile_error *error);

// left_out.c: finds the left-out errors and variances of the sites whose nearest node this is. An
// exact solution overwrites the Cholesky factor of R. False if there is no memory.
bool ipsm_node_leave_out(const ipsm_inducing *inducing, const ipsm_missingness *pattern,
                         size_t node, const ipsm_residuals *near, const double *alpha,
                         tile_arena *arena);

// discs.c
bool ipsm_trials_need_precision(const ipsm_gp *gp);
// Runs the trials for a pattern whose sites have been left out one by one. An exact solution gives
// K^-1 if that is needed, and its dual weights; otherwise both are NULL.
tile_status ipsm_trials_run(ipsm_gp *gp, ipsm_missingness *pattern, const double *precision,
                            const double *alpha, ipsm_fit *fit, tile_arena *arena);

// outputs/step.c
// What the mean change of a region lacks, if the change has a step at its border.
typedef struct {
    double bias, variance; // the variance is that of this estimate
} ipsm_step_bias;

// `holds` is that of ipsm_region. Leaves `found` as it is if the region has no site. False if there
// is no memory.
bool ipsm_step_bias_find(const ipsm_gp *gp, const bool *holds, const ipsm_residuals *near,
                         const double *kriging_weights, ipsm_step_bias *found, tile_arena *arena);
