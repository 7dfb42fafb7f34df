// The samples, laid out for the kernels, and iPSM as a Global operation over them.
//
// Since min exp(-d) = exp(-max d), the tuned kernels find one distance for each cell and sample,
//     d = max over continuous layers of |(x - v) * steepness|,    S = 2^-(d * d),
// and compare only the cells and samples that agree in every categorical layer.
#pragma once

#include "ipsm/survey/survey.h"

typedef enum {
    IPSM_TUNED,
    IPSM_PAPER,
    IPSM_NAIVE
} ipsm_kernel;

enum {
    IPSM_QUARTET = 4, // samples
    IPSM_SUBSETS = 1 << IPSM_QUARTET
};

typedef struct {
    float value, steepness;
} ipsm_term;

// Four floats, as the OpenCL kernels read them.
typedef struct {
    float lowest, highest; // of the samples; `values` count from the lowest
    float classes;         // 1 or 0
    float pattern;
} ipsm_target_info;

typedef struct {
    ipsm_kernel kernel;
    const ipsm_survey *survey;
    float min_similarity;
    float limit; // the largest d * d that counts

    int *continuous, continuous_count; // layers that vary
    int *categorical, categorical_count;

    // Tuned kernels have the samples in groups of equal classes, each in the file's order.
    // The others have one group.
    size_t count;
    const ipsm_sample **samples;
    size_t group_count, *group_starts;
    ipsm_term *terms; // by sample, then continuous layer
    float *penalties; // -log2 of the weight, relative to the largest
    bool weighted;

    // Targets that lack the same samples share a pattern, and with it their uncertainty.
    int target_count, pattern_count;
    ipsm_target_info *targets;
    float *values; // by target, then sample; NaN if missing
    // What the CPU kernel sums under the weights: for each pattern 1, then for each target its
    // value, with 0 where a sample is missing.
    float *columns;
    uint8_t *subsets; // by pattern, then sample: bit i is set if it has the i-th sample from there

    // For the baselines: rows of all covariates, and each layer's mean, SD and categorical flag.
    float *rows, *weights, *layers;
    float *area; // for the naive kernel: a row for each cell of the mapping area
    size_t area_cells;
} ipsm_model;

// Takes the kernel and the threshold from the survey's job, and memory from its arena.
tile_status ipsm_model_build(ipsm_model *model, ipsm_survey *survey, const ipsm_samples *samples);
// The same in another arena, for a model that goes before the survey.
tile_status ipsm_model_build_in(ipsm_model *model, ipsm_survey *survey, const ipsm_samples *samples,
                                tile_arena *arena);

// Of a sample with this value in a continuous layer; 0 if the layer is constant.
float ipsm_steepness(const ipsm_covariate *layer, float value);

// The group with these values of the categorical layers, or -1.
int ipsm_model_group(const ipsm_model *model, const float *classes);

// The operation on the survey's covariates. Its results are each target's prediction, a class
// as an index into its categories, and then each pattern's uncertainty.
ma_node *ipsm_model_apply(const ipsm_model *model);

// Any operation whose arguments are the covariates and then the mask, if there is one.
ma_node *ipsm_apply_to_covariates(const ipsm_survey *survey, const ma_operation *applied,
                                  int results, const void *parameters);

// The model's results at sites, on the engine's workers: out[result * count + site].
tile_status ipsm_model_at_sites(const ipsm_model *model, const ipsm_sample *sites, size_t count,
                                float *out);

static inline int ipsm_model_outputs(const ipsm_model *model)
{
    return model->target_count + model->pattern_count;
}

// For model.c: lays out the baselines' tables, or refuses a job that is too large for them.
tile_status ipsm_model_prepare_baseline(ipsm_model *model, ipsm_survey *survey);
