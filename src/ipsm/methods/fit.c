// Hands a method its samples as plain arrays, and keeps track of the predictors that it makes.
#include "ipsm/methods/fit.h"
#include "base/sort.h"

#include <math.h>
#include <stdlib.h>

// The libraries take about as much, whatever the budget.
static const double ALWAYS_ALLOWED = 64 << 20;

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

tile_status ipsm_fit_claim_memory(ipsm_fit *fit, double lasting, double passing, double later)
{
    ma_engine *engine = fit->training.inputs->engine;
    // The fit of a fold is freed before the engine runs again.
    if (fit->again)
        fit->claimed_bytes += lasting;
    else
        engine->held_bytes += (size_t)lasting;
    double needed = (double)engine->held_bytes + fit->claimed_bytes + passing + later;
    char texts[2][32];
    if (needed > fmax((double)engine->settings.memory, ALWAYS_ALLOWED))
        return tile_fail_as(fit->error, "fit_needs_memory(size, budget)",
                            "the fit needs about %s, and --memory is %s; raise that, or take fewer "
                            "targets, classes or threads at a time",
                            tile_format_bytes(1.05 * needed, texts[0]),
                            tile_format_bytes((double)engine->settings.memory, texts[1]));
    return ma_engine_make_room(engine, (size_t)(fit->claimed_bytes + passing), fit->error);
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

// A value of 0 has no logarithm. It counts as half of the least value above that, as one below a
// limit of detection would.
static tile_status check_logarithms(ipsm_fit *fit, const ipsm_samples *samples, int index,
                                    ipsm_target *target)
{
    double least = INFINITY, *values = TILE_NEW(&fit->arena, double, samples->count),
           *wanted = TILE_NEW(&fit->arena, double, samples->count);
    if (!values || !wanted)
        return tile_no_memory(fit->error);
    for (size_t i = 0; i < samples->count; i++)
        least = ipsm_measured(target)[i] > 0 ? fmin(least, ipsm_measured(target)[i]) : least;
    size_t zeros = 0;
    for (size_t i = 0; i < samples->count; i++) {
        double value = ipsm_measured(target)[i];
        if (value < 0 || (value == 0 && isinf(least)))
            return tile_fail(fit->error,
                             "%s, line %lld: %s is %g, but --transform log needs values above 0",
                             samples->path, (long long)samples->items[i].line, target->name, value);
        zeros += value == 0;
        values[i] = value == 0 ? least / 2 : value;
        wanted[i] = isnan(target->values[i]) ? NAN : values[i];
    }
    if (zeros > 0 && samples->path && !fit->again)
        tile_note(fit->pool->observer, "zeros_under_logarithm(file, count, _, target, _, value)",
                  "%s: for the logarithm, %zu value%s of 0 in %s count%s as %g, half of the least "
                  "other value",
                  samples->path, zeros, zeros == 1 ? "" : "s", target->name, zeros == 1 ? "s" : "",
                  least / 2);
    target->values = wanted;
    target->visits = target->visits ? values : NULL;
    fit->targets[index].zero = zeros > 0 ? least / 2 : 0;
    return TILE_OK;
}

const ipsm_sample *ipsm_fit_narrow(const ipsm_fit *fit, const ipsm_sample *sites, size_t count,
                                   tile_arena *arena)
{
    size_t width = (size_t)fit->training.covariate_count;
    ipsm_sample *copies = TILE_NEW(arena, ipsm_sample, count);
    float *cells = TILE_NEW(arena, float, width *count);
    for (size_t i = 0; copies && cells && i < count; i++) {
        copies[i] = sites[i];
        copies[i].covariates = cells + i * width;
        for (size_t k = 0; k < width; k++)
            cells[i * width + k] = sites[i].covariates[fit->columns[k]];
    }
    return cells ? copies : NULL;
}

// A covariate of a few whole numbers may hold codes or counts. A method that can weigh both
// readings gets both, unless a model has settled it.
static void add_twins(ipsm_fit *fit, const ipsm_inputs *inputs, ipsm_variable *covariates,
                      int *count)
{
    const ipsm_saved_model *model = fit->settings.model;
    for (int k = 0, single = *count; k < single && fit->method->takes_both_kinds; k++) {
        const char *name = tile_arena_format(&fit->arena, "%s (as classes)", covariates[k].name);
        if (!name || !(model ? ipsm_saved_covariate_index(model->targets, name) >= 0
                             : inputs->covariates[fit->columns[k]].may_be_classes))
            continue;
        covariates[*count] = (ipsm_variable){name, .categorical = true, .twin = true};
        fit->columns[(*count)++] = fit->columns[k];
    }
}

// `kept` says which of the inputs' covariates to use; NULL keeps all.
static tile_status start(ipsm_fit *fit, ipsm_inputs *inputs, const ipsm_samples *samples,
                         const bool *kept)
{
    tile_arena *arena = &fit->arena;
    ipsm_variable *covariates = TILE_NEW(arena, ipsm_variable, 2 * inputs->count);
    fit->columns = TILE_NEW(arena, int, 2 * inputs->count);
    fit->targets = TILE_NEW(arena, ipsm_fitted_target, samples->target_count);
    fit->predictors = TILE_NEW(arena, ipsm_predictor *, samples->target_count + 1);
    int count = 0;
    for (int k = 0; k < inputs->count && !arena->failed; k++) {
        const ipsm_covariate *own = &inputs->covariates[k];
        if (kept && !kept[k])
            continue;
        covariates[count] = (ipsm_variable){own->name, own->categorical, own->mean, own->sd,
                                            own->layer ? own->layer->origin : 0};
        fit->columns[count++] = k;
    }
    bool all = count == inputs->count;
    add_twins(fit, inputs, covariates, &count);
    for (int t = 0; t < samples->target_count && !arena->failed; t++)
        fit->targets[t] = (ipsm_fitted_target){
            .logged = fit->settings.transform == IPSM_LOG_TRANSFORM,
            .sources = TILE_NEW(arena, ipsm_source, ipsm_result_count(&samples->targets[t]))};
    fit->training = (ipsm_training){
        .covariates = covariates,
        .covariate_count = count,
        .samples = samples->items,
        .count = samples->count,
        .targets = samples->targets,
        .target_count = samples->target_count,
        .unit = inputs->places.unit,
        .area_cells = inputs->cells,
        .grid_cells = (int64_t)tile_cells(tile_whole(tile_grid_shape(&inputs->engine->stack.grid))),
        .inputs = inputs};
    if ((!all || count > inputs->count) && !arena->failed && !inputs->engine->settings.explain)
        fit->training.samples = ipsm_fit_narrow(fit, samples->items, samples->count, arena);
    return arena->failed ? tile_no_memory(fit->error) : TILE_OK;
}

static tile_status train(ipsm_fit *fit, ipsm_inputs *inputs, const ipsm_samples *samples,
                         const bool *kept)
{
    TILE_TRY(start(fit, inputs, samples, kept));
    if (fit->settings.model)
        TILE_TRY(ipsm_fit_take_model(fit));
    if (inputs->engine->settings.explain)
        return outline(fit);
    ipsm_target *targets = TILE_NEW(&fit->arena, ipsm_target, samples->target_count);
    if (!(fit->training.targets = targets))
        return tile_no_memory(fit->error);
    for (int t = 0; t < samples->target_count; t++) {
        targets[t] = samples->targets[t];
        if (fit->targets[t].logged)
            TILE_TRY(check_logarithms(fit, samples, t, &targets[t]));
    }
    if (fit->method->calibrates_for_places && !fit->settings.places)
        TILE_TRY(ipsm_fit_draw_places(fit));
    return fit->method->fit(fit);
}

tile_status ipsm_training_read_area(const ipsm_training *training, const float **rows,
                                    size_t *count)
{
    return ipsm_inputs_read_area(training->inputs, rows, count);
}

// Marks the covariates with the greatest importance, summed over the targets.
static void keep_most_important(const ipsm_fit *fit, int offered, float *sums, bool *kept)
{
    const ipsm_training *training = &fit->training;
    for (int t = 0; t < training->target_count; t++)
        for (int k = 0; k < training->covariate_count; k++)
            sums[fit->columns[k]] += fit->targets[t].importance[k];
    for (int taken = 0; taken < fit->settings.select; taken++) {
        int best = -1;
        for (int k = 0; k < offered; k++)
            if (!kept[k] && (best < 0 || sums[k] > sums[best]))
                best = k;
        kept[best] = true;
    }
}

// With --select, a first fit ranks the covariates for a second.
static tile_status select_and_train(ipsm_fit *fit, ipsm_inputs *inputs, const ipsm_samples *samples,
                                    tile_arena *scratch)
{
    const ipsm_saved_model *model = fit->settings.model;
    bool *kept = TILE_NEW(scratch, bool, inputs->count);
    float *sums = TILE_NEW(scratch, float, inputs->count);
    if (scratch->failed)
        return tile_no_memory(fit->error);
    if (model && model->selected) {
        for (int k = 0; k < inputs->count; k++)
            kept[k] = ipsm_saved_covariate_index(model->targets, inputs->covariates[k].name) >= 0;
        return train(fit, inputs, samples, kept);
    }
    TILE_TRY(train(fit, inputs, samples, NULL));
    if (model || inputs->engine->settings.explain || fit->settings.select == 0 ||
        fit->settings.select >= inputs->count)
        return TILE_OK;
    keep_most_important(fit, inputs->count, sums, kept);
    tile_arena_clear(&fit->arena);
    *fit = (ipsm_fit){fit->method, fit->settings, .pool = fit->pool, .error = fit->error,
                      .again = true};
    return train(fit, inputs, samples, kept);
}

tile_status ipsm_fit_train(ipsm_fit **fit, const ipsm_method_settings *settings,
                           ipsm_inputs *inputs, const ipsm_samples *samples,
                           const tile_context *context)
{
    *fit = NULL;
    if (inputs->count == 0 && !settings->method->needs_no_covariates)
        return tile_misuse(context->error, "--method %s needs covariates; kriging can do without",
                           settings->method->name);
    *fit = malloc(sizeof **fit);
    if (!*fit)
        return tile_no_memory(context->error);
    **fit = (ipsm_fit){settings->method, *settings, .pool = context->pool, .error = context->error,
                       .again = samples->items != inputs->samples.items};
    tile_arena scratch = {0};
    tile_status status = select_and_train(*fit, inputs, samples, &scratch);
    tile_arena_clear(&scratch);
    return status;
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

int ipsm_fit_used_covariates(const ipsm_fit *fit)
{
    int count = fit->training.covariate_count;
    while (count > 0 && fit->training.covariates[count - 1].twin)
        count--;
    return count;
}

bool ipsm_fit_has_findings(const ipsm_fit *fit)
{
    return fit->method->save || fit->settings.interval > 0;
}

static int largest_first(const void *a, const void *b)
{
    double first = ((const ipsm_share *)a)->share, second = ((const ipsm_share *)b)->share;
    return (first < second) - (first > second);
}

void ipsm_importance_sort(ipsm_importance *importance)
{
    tile_sort(importance->shares, (size_t)importance->count, sizeof *importance->shares,
              largest_first);
}

ipsm_importance ipsm_fit_importance(const ipsm_fit *fit, int target, tile_arena *arena)
{
    const ipsm_training *training = &fit->training;
    const ipsm_fitted_target *fitted = &fit->targets[target];
    int count = training->covariate_count + fitted->ranks_distance;
    ipsm_share *shares = fitted->importance ? TILE_NEW(arena, ipsm_share, count) : NULL;
    if (!shares)
        return (ipsm_importance){0};
    ipsm_importance importance = {shares, 0, fitted->distance_share};
    for (int k = 0; k < count; k++) {
        const ipsm_variable *covariate =
            k < training->covariate_count ? &training->covariates[k] : NULL;
        int first = 0;
        while (covariate && covariate->twin && fit->columns[first] != fit->columns[k])
            first++;
        if (covariate && covariate->twin)
            shares[first].share += fitted->importance[k];
        else
            shares[importance.count++] =
                (ipsm_share){covariate ? covariate->name : NULL, fitted->importance[k]};
    }
    ipsm_importance_sort(&importance);
    return importance;
}
