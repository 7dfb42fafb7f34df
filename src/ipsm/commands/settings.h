// What the options of a job mean, as typed values. api/options.c ties each option to a field, and a
// command hands each step its own part. Texts and lists are NULL if they were not given.
#pragma once

#include "ipsm/samples/design/allocation.h"
#include "ipsm/samples/design/design.h"
#include "ipsm/store/product.h"
#include "ipsm/validation/folds.h"

typedef enum {
    IPSM_PURPOSIVE,
    IPSM_STRATIFIED,
} ipsm_site_design;

typedef struct {
    int design; // an ipsm_site_design
    ipsm_stratified_settings stratified;
    double spacing; // in metres
    int subset, seed;
    const char *access, *report;
    double poor; // may be IPSM_UNSET
} ipsm_suggest_settings;

typedef struct {
    char **disable;
    const char *cell_type;
    double nodata; // NaN for the type's own
} ipsm_script_settings;

// 0 means the default.
typedef struct {
    int backend, device, threads, chunk;
    double memory;
    tile_shape tile;
} ipsm_resources;

typedef struct {
    ipsm_covariate_settings covariates;
    ipsm_sample_settings samples;
    ipsm_method_settings method; // before ipsm_job_choose_method has settled it
    const char *method_name, *model;
    char **methods; // that `validate` sets side by side
    ipsm_fold_settings validation;
    ipsm_design_columns design;
    ipsm_output_settings output;
    const char *title, *author, *shard;
    const char *at; // points, or for `trace` one place
    int count;      // of sites to suggest, or of samples to trace
    ipsm_suggest_settings suggest;
    ipsm_script_settings script;
    const char *neighbours; // of patches
    bool no_radius;
    ipsm_resources resources;
    int explain; // the form of the plan, or IPSM_UNSET to run
} ipsm_settings;

extern const ipsm_settings ipsm_default_settings;
