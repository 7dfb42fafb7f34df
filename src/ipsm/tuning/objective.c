// Lays out the samples as columns, and sums their trials on the workers.
#include "ipsm/tuning/objective.h"

#include <math.h>
#include <string.h>

enum {
    AT_ONCE = 128,
    FEWEST_TRIED = 2000,
    MOST_PAIRS = 300000000,
    SPACINGS = 500
};

static bool is_categorical(const ipsm_objective *objective, size_t layer)
{
    return objective->evidence->survey->covariates[layer].categorical;
}

// One sample from each of `tried` equal runs, at an irregular place, as tables often repeat a
// pattern of rows.
static size_t tried_sample(const ipsm_objective *objective, size_t index)
{
    size_t count = objective->evidence->cases.count;
    size_t from = index * count / objective->tried, to = (index + 1) * count / objective->tried;
    return from + (size_t)(fmod((double)index * M_SQRT2, 1) * (double)(to - from));
}

static void lay_out_columns(ipsm_objective *objective)
{
    const ipsm_evidence *evidence = objective->evidence;
    const ipsm_cases *cases = &evidence->cases;
    ipsm_trial *trial = &objective->trial;
    double count = (double)cases->count, weight = 0, mean = 0, squares = 0;
    for (size_t j = 0; j < cases->count; j++) {
        weight += cases->samples[j]->weight / count;
        mean += (cases->values[j] - cases->values[0]) / count;
    }
    for (size_t j = 0; j < cases->count; j++) {
        const ipsm_sample *sample = cases->samples[j];
        ipsm_ground_place(evidence->ground, sample->cell, 1, trial->places + j, trial->stride);
        trial->sites[j] = cases->sites[j];
        trial->weights[j] = (float)(sample->weight / weight);
        for (size_t k = 0; k < trial->layer_count; k++) {
            const ipsm_layer_rule *layer = &evidence->rule.layers[k];
            trial->layers[k * trial->stride + j] =
                is_categorical(objective, k) ? (float)ipsm_rule_class(layer, sample->covariates[k])
                                             : (float)ipsm_rule_rank(layer, sample->covariates[k]);
        }
        if (trial->shares) {
            trial->values[j] = (float)cases->values[j];
            trial->shares[(size_t)cases->values[j]] += (float)(1 / count);
        } else {
            squares += pow(cases->values[j] - cases->values[0] - mean, 2) / count;
        }
    }
    objective->sd = sqrt(squares);
}

bool ipsm_objective_start(ipsm_objective *objective, const ipsm_evidence *evidence,
                          tile_arena *arena)
{
    size_t count = evidence->cases.count, classes = evidence->cases.target->category_count;
    size_t stride = tile_round_up(count, MA_SLACK), layers = (size_t)evidence->survey->count;
    *objective = (ipsm_objective){
        .evidence = evidence,
        .trial = {.stride = stride,
                  .layer_count = layers,
                  .places = TILE_NEW(arena, float, 3 * stride),
                  .sites = TILE_NEW(arena, float, stride),
                  .weights = TILE_NEW(arena, float, stride),
                  .layers = TILE_NEW(arena, float, stride *layers),
                  .values = TILE_NEW(arena, float, stride),
                  .shares = classes ? TILE_NEW(arena, float, classes) : NULL,
                  .rates = TILE_NEW(arena, float, layers)},
        .size = IPSM_TRY_WEIGHTS + layers,
        .trends = TILE_NEW(arena, size_t, layers + 1),
        .tried = TILE_MIN(count, TILE_MAX(MOST_PAIRS / (count + 1), FEWEST_TRIED)),
    };
    if (arena->failed)
        return false;
    lay_out_columns(objective);
    for (size_t k = 0; k < layers; k++) {
        objective->trends[k] = objective->size;
        if (objective->sd > 0)
            objective->size += is_categorical(objective, k) ? evidence->rule.layers[k].count : 1;
    }
    objective->trends[layers] = objective->size;
    objective->task_count = (objective->tried + AT_ONCE - 1) / AT_ONCE;
    objective->sums = TILE_NEW(arena, double, (objective->size + 1) * objective->task_count);
    return !arena->failed;
}

// A geometric mean, in which no distance is less than half a cell.
double ipsm_objective_spacing(const ipsm_objective *objective)
{
    const ipsm_trial *trial = &objective->trial;
    const float *x = trial->places, *y = x + trial->stride, *z = y + trial->stride;
    double logarithms = 0, found = 0;
    for (size_t n = 0; n < objective->tried; n += objective->tried / SPACINGS + 1) {
        size_t i = tried_sample(objective, n);
        float nearest = INFINITY;
        for (size_t j = 0; j < objective->evidence->cases.count; j++) {
            float a = x[i] - x[j], b = y[i] - y[j], c = z[i] - z[j], square = a * a + b * b + c * c;
            if (square < nearest && trial->sites[i] != trial->sites[j])
                nearest = square;
        }
        if (nearest < INFINITY) {
            logarithms += log(nearest + 0.25) / 2;
            found++;
        }
    }
    return found > 0 ? exp(logarithms / found) : 1;
}

// The setting that multiplies a sample's share of a layer's trend, and that share.
static size_t trend_term(const ipsm_objective *objective, size_t layer, size_t sample,
                         double *share)
{
    float x = objective->trial.layers[layer * objective->trial.stride + sample];
    bool categorical = is_categorical(objective, layer);
    *share = categorical ? 1 : x;
    return objective->trends[layer] + (categorical ? (size_t)x : 0);
}

static void take_settings(ipsm_objective *objective, const double *settings)
{
    const ipsm_cases *cases = &objective->evidence->cases;
    ipsm_trial *trial = &objective->trial;
    trial->closeness = (float)exp(-2 * settings[IPSM_TRY_REACH]);
    trial->decay = (float)exp(settings[IPSM_TRY_DECAY]);
    trial->prior = (float)exp(settings[IPSM_TRY_PRIOR]);
    for (size_t k = 0; k < trial->layer_count; k++)
        trial->rates[k] = (float)(exp(settings[IPSM_TRY_WEIGHTS + k]) * M_LOG2E);
    if (objective->sd == 0)
        return;
    double mean = 0;
    for (size_t j = 0; j < cases->count; j++) {
        double value = (cases->values[j] - cases->values[0]) / objective->sd, share;
        for (size_t k = 0; k < trial->layer_count; k++) {
            size_t setting = trend_term(objective, k, j, &share);
            value -= settings[setting] * share;
        }
        trial->values[j] = (float)value;
        mean += value / (double)cases->count;
    }
    for (size_t j = 0; j < cases->count; j++)
        trial->values[j] -= (float)mean;
}

// The values are centred, so a pull on all of them alike moves nothing.
static void pull_trend(const ipsm_objective *objective, const float *pulls, double *gradient)
{
    size_t count = objective->evidence->cases.count;
    double mean = 0, share;
    for (size_t j = 0; j < count; j++)
        mean += pulls[j];
    mean /= (double)count;
    for (size_t j = 0; j < count; j++) {
        for (size_t k = 0; k < objective->trial.layer_count; k++) {
            size_t setting = trend_term(objective, k, j, &share);
            gradient[setting] -= (pulls[j] - mean) * share;
        }
    }
}

static tile_status try_some(void *context, tile_worker *worker, int64_t task, tile_error *error)
{
    const ipsm_objective *objective = context;
    const ipsm_trial *trial = &objective->trial;
    float *pulls = tile_buffer_reserve(&worker->scratch[TILE_SCRATCH_OPERATION],
                                       (trial->stride + ipsm_trial_floats(trial)) * sizeof(float));
    if (!pulls)
        return tile_no_memory(error);
    double *sums = objective->sums + (size_t)task * (objective->size + 1);
    memset(sums, 0, (objective->size + 1) * sizeof *sums);
    memset(pulls, 0, trial->stride * sizeof *pulls);
    ipsm_trial_function *try_sample = TILE_DISPATCH(ipsm_try_sample);
    size_t end = ((size_t)task + 1) * objective->tried / objective->task_count;
    for (size_t i = (size_t)task * objective->tried / objective->task_count; i < end; i++)
        sums[objective->size] +=
            try_sample(trial, tried_sample(objective, i), pulls + trial->stride,
                       objective->differentiates ? sums : NULL, pulls);
    if (objective->differentiates && objective->sd > 0)
        pull_trend(objective, pulls, sums);
    return TILE_OK;
}

static double mean_over_tasks(const ipsm_objective *objective, size_t index)
{
    double sum = 0;
    for (size_t task = 0; task < objective->task_count; task++)
        sum += objective->sums[task * (objective->size + 1) + index];
    return sum / (double)TILE_MAX(objective->tried, 1);
}

tile_status ipsm_objective_evaluate(ipsm_objective *objective, const double *settings, double *loss,
                                    double *gradient)
{
    const ipsm_survey *survey = objective->evidence->survey;
    take_settings(objective, settings);
    objective->differentiates = gradient;
    TILE_TRY(tile_pool_run(&survey->engine->pool, NULL, (int64_t)objective->task_count, try_some,
                           objective, &survey->job->error));
    *loss = mean_over_tasks(objective, objective->size);
    for (size_t i = 0; gradient && i < objective->size; i++)
        gradient[i] = mean_over_tasks(objective, i);
    return TILE_OK;
}
