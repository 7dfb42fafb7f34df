// The samples that a model holds, so that it stands alone. They are apart from any grid: places are
// coordinates in a CRS, and covariates are true values.
#pragma once

#include "ipsm/samples/sample.h"

typedef struct {
    const char *name;
    bool categorical;
    const char *unit;       // NULL if it is not known
    bool labelled;          // its codes were made up for text labels, and mean nothing elsewhere
    tile_category *classes; // those of its values that have a label, in order of code
    size_t class_count;
    double origin;  // that its cells counted from
    double *values; // by sample
} ipsm_stored_covariate;

typedef struct {
    const char *path; // of the model
    bool located;
    const char *crs;    // empty if unknown
    ipsm_sample *items; // with their lines, coordinates, weights, groups and surveys alone
    size_t count;
    ipsm_stored_covariate *covariates;
    int covariate_count;
    ipsm_target *targets;
    int target_count;
    const ipsm_times *times; // NULL unless they are of several surveys
} ipsm_stored_samples;
