// Means whose errors follow from how the sites were drawn, and from no model of the soil. All
// arrays are by site of the design, with NaN for a site that has no value.
#pragma once

#include "ipsm/samples/design/design.h"

// Areas that differ by less than this share are the same. The edges of cells take that much.
#define IPSM_SAME_AREA 0.02

// What cannot be had is NaN.
typedef struct {
    double mean, standard_error, lower, upper;
    double level, freedom;           // of the interval: its level, and its degrees of freedom
    double hectares, hectares_error; // that the sites stand for, and the standard error of that
    size_t sites;
} ipsm_design_mean;

// The design, adjusted to the sites that have a value.
typedef struct {
    const ipsm_design *design;
    double *weights; // in hectares; 0 for a site that takes no part
    // The first of the strata that are joined with the site's own, so that they have two sites.
    size_t *groups;
} ipsm_design_weights;

// Whether a site's value goes into the means.
static inline bool ipsm_site_counts(const ipsm_design_weights *weights, size_t site)
{
    return weights->weights[site] > 0 && !weights->design->sites[site].outside;
}

// False if there is no memory.
bool ipsm_design_weigh(ipsm_design_weights *weights, const ipsm_design *design,
                       const double *values, tile_arena *arena);

// The mean over the mapping area, with its interval at a level, which is 0.9 if 0 is given. Every
// site inside that has a weight must have a value. With `only`, it is that of one main stratum.
ipsm_design_mean ipsm_design_estimate(const ipsm_design_weights *weights, const double *values,
                                      const ipsm_main_stratum *only, double level);

// One property, or its change, at the sites.
typedef struct {
    const char *name, *units; // the units may be NULL
    const double *values;
    const double
        *residuals;  // values minus predictions made without the site; NULL if none are wanted
    double map_mean; // of the map of such predictions; NaN if it has gaps
    double map_hectares;
    double level;
} ipsm_design_variable;

typedef struct ipsm_design_estimates {
    ipsm_design_variable variable;
    ipsm_design_weights weights;
    ipsm_design_mean stratified, assisted;
    ipsm_design_mean *by_stratum; // stratified means, by main stratum
    double hectares;              // that the estimates are of
    const char *total_units;      // NULL unless the variable is an amount per area
    double total_factor;          // from a mean to the total over those hectares
    // For a change between two draws, the variable and the weights are those of the later survey.
    const struct ipsm_design_estimates *earlier;
} ipsm_design_estimates;

// Gives the stratified and the model-assisted mean, and notes all that an auditor must know of
// them.
tile_status ipsm_design_estimate_all(ipsm_design_estimates *estimates, const ipsm_design *design,
                                     const ipsm_design_variable *variable,
                                     const tile_context *context, tile_arena *arena);

// The notes of that on lost and spare sites, and on strata with too few.
void ipsm_design_note_losses(const ipsm_design_weights *weights, const char *name,
                             const tile_context *context);

// difference.c: turns the estimates of a later survey into those of the change since an earlier
// one, which had a draw of its own and must last as long. False if there is no memory.
bool ipsm_design_subtract(ipsm_design_estimates *later, const ipsm_design_estimates *earlier,
                          tile_arena *arena);
