// Groups the samples and precomputes all that does not depend on the cell.
#include "ipsm/similarity/model.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static int compare_classes(const ipsm_model *model, const float *classes, const ipsm_sample *sample)
{
    for (int i = 0; i < model->categorical_count; i++) {
        float other = sample->covariates[model->categorical[i]];
        if (classes[i] != other)
            return classes[i] < other ? -1 : 1;
    }
    return 0;
}

static int compare_groups(const ipsm_model *model, const ipsm_sample *a, const ipsm_sample *b)
{
    for (int i = 0; i < model->categorical_count; i++) {
        float first = a->covariates[model->categorical[i]],
              second = b->covariates[model->categorical[i]];
        if (first != second)
            return first < second ? -1 : 1;
    }
    return 0;
}

static int compare_samples(const void *a, const void *b, void *model)
{
    const ipsm_sample *first = *(const ipsm_sample *const *)a,
                      *second = *(const ipsm_sample *const *)b;
    int order = compare_groups(model, first, second);
    return order ? order : (first > second) - (first < second);
}

int ipsm_model_group(const ipsm_model *model, const float *classes)
{
    size_t low = 0, high = model->group_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = compare_classes(model, classes, model->samples[model->group_starts[middle]]);
        if (order == 0)
            return (int)middle;
        if (order > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return -1;
}

static void group_samples(ipsm_model *model, const ipsm_samples *samples)
{
    const ipsm_survey *survey = model->survey;
    for (int i = 0; i < survey->count; i++) {
        if (survey->covariates[i].categorical && model->kernel == IPSM_TUNED)
            model->categorical[model->categorical_count++] = i;
        else if (model->kernel != IPSM_TUNED || survey->covariates[i].sd > 0)
            model->continuous[model->continuous_count++] = i;
    }
    for (size_t i = 0; i < model->count; i++)
        model->samples[i] = &samples->items[i];
    qsort_r(model->samples, model->count, sizeof *model->samples, compare_samples, model);
    for (size_t i = 0; i < model->count; i++)
        if (i == 0 || compare_groups(model, model->samples[i - 1], model->samples[i]) != 0)
            model->group_starts[model->group_count++] = i;
    model->group_starts[model->group_count] = model->count;
}

float ipsm_steepness(const ipsm_covariate *layer, float value)
{
    if (!(layer->sd > 0))
        return 0;
    double width = layer->sd * layer->sd / hypot(layer->sd, layer->mean - value);
    return (float)fmin(sqrt(M_LOG2E / 2) / width, FLT_MAX);
}

// The difference x - v is taken first and is exact for near values. The cheaper a * x - b loses
// digits for layers such as northing, and for samples far out in a skewed layer.
static void compute_terms(ipsm_model *model)
{
    double heaviest = 0;
    for (size_t i = 0; i < model->count; i++)
        heaviest = fmax(heaviest, model->samples[i]->weight);
    ipsm_term *term = model->terms;
    for (size_t i = 0; i < model->count; i++) {
        const ipsm_sample *sample = model->samples[i];
        for (int k = 0; k < model->continuous_count; k++) {
            const ipsm_covariate *layer = &model->survey->covariates[model->continuous[k]];
            float value = sample->covariates[model->continuous[k]];
            *term++ = (ipsm_term){value, ipsm_steepness(layer, value)};
        }
        model->penalties[i] = (float)log2(heaviest / sample->weight);
        model->weighted = model->weighted || sample->weight != heaviest;
    }
}

static int find_pattern(ipsm_model *model, int target)
{
    const float *values = model->values + (size_t)target * model->count;
    for (int other = 0; other < target; other++) {
        const float *others = model->values + (size_t)other * model->count;
        size_t i = 0;
        while (i < model->count && !isnan(values[i]) == !isnan(others[i]))
            i++;
        if (i == model->count)
            return (int)model->targets[other].pattern;
    }
    return model->pattern_count++;
}

// Counting from the lowest value keeps the digits of a narrow range, and keeps zeros at zero.
static void lay_out_target(ipsm_model *model, const ipsm_samples *samples, int index)
{
    const ipsm_target *target = &samples->targets[index];
    float lowest = NAN, highest = NAN, *values = model->values + (size_t)index * model->count;
    for (size_t i = 0; i < model->count; i++) {
        lowest = fminf(lowest, (float)target->values[i]);
        highest = fmaxf(highest, (float)target->values[i]);
    }
    for (size_t i = 0; i < model->count; i++)
        values[i] = (float)target->values[model->samples[i] - samples->items] - lowest;
    model->targets[index] = (ipsm_target_info){lowest, highest, target->categories ? 1.0f : 0.0f,
                                               (float)find_pattern(model, index)};
}

static void lay_out_subsets(ipsm_model *model)
{
    for (size_t p = 0; p < (size_t)model->pattern_count; p++) {
        unsigned bits = 0;
        for (size_t i = model->count; i-- > 0;) {
            bits = (bits << 1 | (model->columns[p * model->count + i] != 0)) % IPSM_SUBSETS;
            model->subsets[p * model->count + i] = (uint8_t)bits;
        }
    }
}

static void lay_out_columns(ipsm_model *model)
{
    for (int t = 0; t < model->target_count; t++) {
        const float *values = model->values + (size_t)t * model->count;
        float *present = model->columns + (size_t)model->targets[t].pattern * model->count;
        float *summed = model->columns + (size_t)(model->pattern_count + t) * model->count;
        for (size_t i = 0; i < model->count; i++) {
            present[i] = isnan(values[i]) ? 0.0f : 1.0f;
            summed[i] = isnan(values[i]) ? 0 : values[i];
        }
    }
}

tile_status ipsm_model_build(ipsm_model *model, ipsm_survey *survey, const ipsm_samples *samples)
{
    return ipsm_model_build_in(model, survey, samples, &survey->arena);
}

tile_status ipsm_model_build_in(ipsm_model *model, ipsm_survey *survey, const ipsm_samples *samples,
                                tile_arena *arena)
{
    size_t count = samples->count, targets = (size_t)samples->target_count;
    double threshold = ipsm_job_number(survey->job, "min-similarity", 0);
    *model = (ipsm_model){
        .kernel = (ipsm_kernel)ipsm_job_number(survey->job, "kernel", IPSM_TUNED),
        .survey = survey,
        .min_similarity = (float)threshold,
        .limit = (float)-log2(threshold),
        .continuous = TILE_NEW(arena, int, survey->count),
        .categorical = TILE_NEW(arena, int, survey->count),
        .count = count,
        .samples = TILE_NEW(arena, const ipsm_sample *, count),
        .group_starts = TILE_NEW(arena, size_t, count + 1),
        .terms = TILE_NEW(arena, ipsm_term, count * (size_t)survey->count),
        .penalties = TILE_NEW(arena, float, count),
        .target_count = samples->target_count,
        .targets = TILE_NEW(arena, ipsm_target_info, targets),
        .values = TILE_NEW(arena, float, targets *count),
        .columns = TILE_NEW(arena, float, 2 * targets * count),
        .subsets = TILE_NEW(arena, uint8_t, targets * count),
    };
    if (arena->failed)
        return tile_no_memory(&survey->job->error);
    group_samples(model, samples);
    for (int t = 0; t < model->target_count; t++)
        lay_out_target(model, samples, t);
    if (model->kernel != IPSM_TUNED)
        return ipsm_model_prepare_baseline(model, survey);
    compute_terms(model);
    lay_out_columns(model);
    lay_out_subsets(model);
    return TILE_OK;
}
