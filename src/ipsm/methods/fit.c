// Hands a method its samples as plain arrays, and keeps track of the predictors that it makes.
#include "ipsm/methods/fit.h"

#include "ipsm/data/json.h"
#include "ipsm/methods/ipsm/baseline.h"

#include <math.h>
#include <stdlib.h>

ipsm_predictor *ipsm_fit_add(ipsm_fit *fit, ipsm_predictor predictor)
{
    ipsm_predictor *own = TILE_NEW(&fit->arena, ipsm_predictor, 1);
    size_t *all = TILE_NEW(&fit->arena, size_t, 2);
    if (!predictor.steps->conclude)
        predictor.sum_rows = predictor.result_rows;
    predictor.outputs = TILE_NEW(&fit->arena, ipsm_output, predictor.result_rows);
    if (!own || !all || fit->arena.failed)
        return NULL;
    if (!predictor.group_starts) {
        all[1] = predictor.sample_count;
        predictor.group_starts = all;
        predictor.group_count = 1;
    }
    if (predictor.compared_rows == 0)
        predictor.compared_rows = predictor.input_rows;
    *own = predictor;
    return fit->predictors[fit->predictor_count++] = own;
}

void ipsm_fit_offer(ipsm_fit *fit, ipsm_predictor *predictor, int target, size_t result, size_t row)
{
    if (!ipsm_result_wanted(fit->method, &fit->settings, &fit->training.targets[target], result))
        return;
    int output = 0;
    while (output < predictor->output_count && predictor->outputs[output].row != row)
        output++;
    predictor->outputs[output] = (ipsm_output){row, result == IPSM_UNCERTAINTY ? 1 : NAN};
    predictor->output_count = TILE_MAX(predictor->output_count, output + 1);
    fit->targets[target].sources[result] = (ipsm_source){predictor, output};
}

// A plan reads no cell, so there is nothing to fit to. This stands in for the method's predictors.
static tile_status outline(ipsm_fit *fit)
{
    static const ipsm_steps none;
    size_t rows = 0;
    for (int t = 0; t < fit->training.target_count; t++)
        rows += ipsm_result_count(&fit->training.targets[t]);
    ipsm_predictor *predictor = ipsm_fit_add(fit, (ipsm_predictor){&none, .result_rows = rows});
    if (!predictor)
        return tile_no_memory(fit->error);

    for (int t = 0; t < fit->training.target_count; t++)
        for (size_t result = 0; result < ipsm_result_count(&fit->training.targets[t]); result++)
            ipsm_fit_offer(fit, predictor, t, result, --rows);
    return TILE_OK;
}

static tile_status check_logarithms(const ipsm_fit *fit, const ipsm_samples *samples)
{
    for (int t = 0; t < samples->target_count; t++)
        for (size_t i = 0; fit->targets[t].logged && i < samples->count; i++)
            if (samples->targets[t].values[i] <= 0)
                return tile_fail(
                    fit->error, "%s, line %lld: %s is %g, but --transform log needs values above 0",
                    samples->path, (long long)samples->items[i].line, samples->targets[t].name,
                    samples->targets[t].values[i]);
    return TILE_OK;
}

static tile_status start(ipsm_fit *fit, const ipsm_inputs *inputs, const ipsm_samples *samples)
{
    tile_arena *arena = &fit->arena;
    ipsm_variable *covariates = TILE_NEW(arena, ipsm_variable, inputs->count);
    int *columns = TILE_NEW(arena, int, inputs->count);
    fit->targets = TILE_NEW(arena, ipsm_fitted_target, samples->target_count);
    fit->predictors = TILE_NEW(arena, ipsm_predictor *, samples->target_count + 1);
    for (int k = 0; k < inputs->count && !arena->failed; k++) {
        const ipsm_covariate *own = &inputs->covariates[k];
        covariates[k] = (ipsm_variable){own->name, own->categorical, own->mean, own->sd};
        columns[k] = k;
    }
    for (int t = 0; t < samples->target_count && !arena->failed; t++)
        fit->targets[t] = (ipsm_fitted_target){
            .logged = fit->settings.transform == IPSM_LOG_TRANSFORM,
            .sources = TILE_NEW(arena, ipsm_source, ipsm_result_count(&samples->targets[t]))};
    fit->columns = columns;
    fit->training =
        (ipsm_training){covariates,       inputs->count,         samples->items,     samples->count,
                        samples->targets, samples->target_count, inputs->places.unit};
    return arena->failed ? tile_no_memory(fit->error) : TILE_OK;
}

tile_status ipsm_fit_train(ipsm_fit **fit, ipsm_inputs *inputs, const ipsm_samples *samples)
{
    ipsm_job *job = inputs->job;
    ipsm_fit *own = *fit = calloc(1, sizeof *own);
    if (!own)
        return tile_no_memory(&job->error);
    *own = (ipsm_fit){
        .settings = job->settings.method, .pool = &inputs->engine->pool, .error = &job->error};
    TILE_TRY(ipsm_method_choose(inputs, &own->method));
    TILE_TRY(start(own, inputs, samples));
    if (inputs->model_file)
        TILE_TRY(ipsm_fit_load(own, inputs));
    if (job->explain)
        return outline(own);
    TILE_TRY(check_logarithms(own, samples));
    if (own->settings.kernel == IPSM_NAIVE_KERNEL) {
        TILE_TRY(ipsm_naive_check(
            &own->training, inputs->cells,
            tile_cells(tile_whole(tile_grid_shape(&inputs->engine->stack.grid))), own->error));
        TILE_TRY(ipsm_inputs_read_area(inputs, &own->training.area, &own->training.area_cells));
    }
    return own->method->fit(own);
}

void ipsm_fit_free(ipsm_fit *fit)
{
    if (fit)
        tile_arena_clear(&fit->arena);
    free(fit);
}

tile_status ipsm_fit_leave_out(ipsm_fit *fit, ipsm_estimate *estimates)
{
    size_t count = fit->training.count;
    for (int t = 0; t < fit->training.target_count; t++, estimates += count) {
        for (size_t i = 0; i < count; i++)
            estimates[i] = (ipsm_estimate){NAN, NAN, NAN, NAN};
        if (fit->method->leave_out)
            TILE_TRY(fit->method->leave_out(fit, t, estimates));
        for (size_t i = 0; i < count; i++)
            if (estimates[i].uncertainty > (float)fit->settings.max_uncertainty)
                estimates[i] = (ipsm_estimate){NAN, NAN, NAN, estimates[i].uncertainty};
    }
    return TILE_OK;
}

json_t *ipsm_importance_json(const ipsm_training *training, const float *shares, int count)
{
    json_t *list = json_array();
    for (int k = 0; k < count; k++) {
        size_t at = 0;
        while (ipsm_json_get(json_array_get(list, at), "share") >= shares[k])
            at++;
        const char *name =
            k < training->covariate_count ? training->covariates[k].name : IPSM_DISTANCE_NAME;
        json_array_insert_new(
            list, at, json_pack("{s:o, s:f}", "name", ipsm_json_text(name), "share", shares[k]));
    }
    return list;
}

json_t *ipsm_fit_describe(const ipsm_fit *fit)
{
    if (!fit->method->describe || !(fit->method->learns || fit->settings.interval > 0))
        return NULL;
    json_t *targets = json_array();
    for (int t = 0; t < fit->training.target_count; t++) {
        json_t *entry =
            json_pack("{s:o, s:s}", "target", ipsm_json_text(fit->training.targets[t].name),
                      "transform", fit->targets[t].logged ? "log" : "none");
        fit->method->describe(fit, t, entry);
        json_array_append_new(targets, entry);
    }
    return targets;
}
