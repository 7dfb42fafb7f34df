// Runs the folds. A fit is given its training samples and the places of the others, so no value can
// leak.
#include "ipsm/validation/validation.h"

#include "base/kdtree.h"
#include "ipsm/methods/constraints.h"
#include "ipsm/methods/registry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_LEFT_OUT_AT_ONCE = 70000 // of more samples, a fit leaves out only some
};

typedef struct {
    ipsm_samples training; // with only the targets that it has values for
    int *targets;          // their numbers among all targets
    ipsm_sample *sites;
    size_t *indices, count; // of the sites among the held samples
    tile_arena arena;
} fold;

double ipsm_validation_baseline(const ipsm_samples *samples, const ipsm_target *target,
                                tile_arena *arena)
{
    double *votes = TILE_NEW(arena, double, target->category_count);
    double total = 0, mean = 0;
    for (size_t i = 0; votes && i < samples->count; i++) {
        double value = target->values[i], weight = samples->items[i].weight;
        if (isnan(value) || weight == 0)
            continue;
        total += weight;
        mean += (value - mean) * (weight / total);
        if (target->categories)
            votes[(size_t)value] += weight;
    }
    size_t best = 0;
    for (size_t i = 0; votes && i < target->category_count; i++)
        best = votes[i] > votes[best] ? i : best;
    return total == 0 ? NAN : target->categories ? (double)best : mean;
}

// Takes the samples within --buffer of the fold out of its training.
static bool keep_buffer(const ipsm_inputs *inputs, double buffer, const ipsm_samples *all,
                        fold *part, bool *chosen)
{
    float reach = (float)(buffer / inputs->places.unit), place[IPSM_AXES];
    float *held = TILE_NEW(&part->arena, float, IPSM_AXES * part->count);
    for (size_t j = 0; held && j < part->count; j++)
        ipsm_place_point(&inputs->places, part->sites[j].x, part->sites[j].y, held + IPSM_AXES * j);
    tile_kdtree tree;
    if (!held || !tile_kdtree_of_floats(&tree, held, IPSM_AXES, part->count, &part->arena))
        return false;
    for (size_t i = 0; i < all->count; i++) {
        ipsm_place_point(&inputs->places, all->items[i].x, all->items[i].y, place);
        chosen[i] = chosen[i] && !tile_kdtree_any_within(&tree, place, reach);
    }
    return true;
}

static bool split(const ipsm_validation *validation, size_t number, fold *part)
{
    const ipsm_samples *all = validation->training, *held = validation->held;
    bool *chosen = TILE_NEW(&part->arena, bool, all->count);
    for (size_t i = 0; i < held->count; i++)
        part->count += validation->folds.of[i] == number;
    part->sites = TILE_NEW(&part->arena, ipsm_sample, part->count);
    part->indices = TILE_NEW(&part->arena, size_t, part->count);
    part->targets = TILE_NEW(&part->arena, int, all->target_count);
    if (part->arena.failed)
        return false;
    for (size_t i = 0, taken = 0; i < held->count; i++)
        if (validation->folds.of[i] == number) {
            part->sites[taken] = held->items[i];
            part->indices[taken++] = i;
        }
    for (size_t i = 0; i < all->count; i++)
        chosen[i] = held != all || validation->folds.of[i] != number;
    if (validation->folds.settings.buffer > 0 &&
        !keep_buffer(validation->inputs, validation->folds.settings.buffer, all, part, chosen))
        return false;
    if (!ipsm_samples_select(&part->training, all, chosen, &part->arena))
        return false;

    part->training.target_count = 0;
    for (int t = 0; t < all->target_count; t++) {
        ipsm_target target = part->training.targets[t];
        double plain = ipsm_validation_baseline(&part->training, &target, &part->arena);
        for (size_t i = 0; i < part->count; i++)
            validation->targets[t].outcomes[part->indices[i]].baseline = plain;
        if (isnan(plain))
            continue;
        part->targets[part->training.target_count] = t;
        part->training.targets[part->training.target_count++] = target;
    }
    return !part->arena.failed;
}

// Until the last fold, a target's shares are by covariate of the inputs, and then of the distance.
static void add_importance(ipsm_validation *validation, const fold *part, const ipsm_fit *fit)
{
    for (int t = 0; t < fit->training.target_count; t++) {
        const ipsm_fitted_target *fitted = &fit->targets[t];
        ipsm_share *shares = validation->importance[part->targets[t]].shares;
        int count = fitted->importance ? fit->training.covariate_count + fitted->ranks_distance : 0;
        for (int k = 0; k < count; k++) {
            ipsm_share *sum =
                &shares[k < fit->training.covariate_count ? fit->columns[k]
                                                          : validation->inputs->count];
            sum->share =
                fmax(sum->share, 0) + fitted->importance[k] / (double)validation->folds.count;
        }
    }
}

// A share is NaN if no fold has ranked it.
static void rank_importance(ipsm_validation *validation)
{
    const ipsm_inputs *inputs = validation->inputs;
    for (int t = 0; t < validation->held->target_count; t++) {
        ipsm_importance *importance = &validation->importance[t];
        for (int k = 0; k <= inputs->count; k++)
            if (!isnan(importance->shares[k].share))
                importance->shares[importance->count++] =
                    (ipsm_share){k < inputs->count ? inputs->covariates[k].name : NULL,
                                 importance->shares[k].share};
        ipsm_importance_sort(importance);
    }
}

static tile_status predict_fold(ipsm_validation *validation, fold *part,
                                const tile_context *context)
{
    size_t targets = (size_t)part->training.target_count;
    ipsm_estimate *estimates = TILE_NEW(&part->arena, ipsm_estimate, targets * part->count);
    float *places = TILE_NEW(&part->arena, float, IPSM_COORDINATES * part->count);
    if (!estimates || !places)
        return tile_no_memory(validation->inputs->context->error);
    for (size_t i = 0; i < part->count; i++)
        memcpy(places + IPSM_COORDINATES * i, part->sites[i].place, sizeof part->sites[i].place);
    ipsm_method_settings settings = validation->method;
    settings.places = places;
    settings.place_count = part->count;
    ipsm_fit *fit = NULL;
    tile_status status =
        ipsm_fit_train(&fit, &settings, validation->inputs, &part->training, context);
    if (status == TILE_OK)
        status = ipsm_fit_predict(fit, part->sites, part->count, estimates);
    if (status == TILE_OK)
        status = ipsm_formula_outcomes_predict(&validation->formulas, fit, &part->training,
                                               part->sites, part->indices, part->count, estimates);
    if (status == TILE_OK && !validation->quick)
        add_importance(validation, part, fit);
    ipsm_fit_free(fit);
    ipsm_constrain_estimates(&validation->inputs->sampling.constraints, part->training.targets,
                             (int)targets, estimates, part->count);
    for (size_t t = 0; t < targets; t++)
        for (size_t i = 0; i < part->count; i++) {
            ipsm_outcome *outcome =
                &validation->targets[part->targets[t]].outcomes[part->indices[i]];
            ipsm_estimate made = estimates[t * part->count + i];
            *outcome = (ipsm_outcome){outcome->observed, made.predicted,   made.lower,
                                      made.upper,        made.uncertainty, outcome->baseline};
        }
    return status;
}

static tile_status run_fold(ipsm_validation *validation, size_t number, const tile_context *context)
{
    TILE_TRY(tile_check_cancelled(context->observer, context->error));
    fold part = {0};
    tile_status status =
        split(validation, number, &part) ? TILE_OK : tile_no_memory(context->error);
    if (status == TILE_OK && part.training.target_count > 0)
        status = predict_fold(validation, &part, context);
    tile_arena_clear(&part.arena);
    if (status == TILE_FAILED && validation->folds.count > 1)
        tile_error_set(context->error, "without fold %s: %s", validation->folds.names[number],
                       context->error->message);
    return status;
}

static tile_status prepare(ipsm_validation *validation)
{
    ipsm_inputs *inputs = validation->inputs;
    const ipsm_samples *held = validation->held;
    validation->importance = TILE_NEW(&inputs->arena, ipsm_importance, held->target_count);
    validation->targets = TILE_NEW(&inputs->arena, ipsm_held_out, held->target_count);
    for (int t = 0; t < held->target_count && !inputs->arena.failed; t++) {
        ipsm_share *shares = TILE_NEW(&inputs->arena, ipsm_share, inputs->count + 1);
        for (int k = 0; shares && k <= inputs->count; k++)
            shares[k].share = NAN;
        validation->importance[t].shares = shares;
        ipsm_outcome *outcomes = TILE_NEW(&inputs->arena, ipsm_outcome, held->count);
        for (size_t i = 0; outcomes && i < held->count; i++)
            outcomes[i] = (ipsm_outcome){held->targets[t].values[i], NAN, NAN, NAN, 1, NAN};
        validation->targets[t] =
            (ipsm_held_out){&held->targets[t], outcomes, held->count, validation->method.interval};
    }
    ipsm_formula_outcomes_start(&validation->formulas, inputs, held, validation->method.interval);
    return inputs->arena.failed ? tile_no_memory(inputs->context->error) : TILE_OK;
}

// Each fold's baseline is that of all samples, less its own.
static bool find_baselines(ipsm_validation *validation, const ipsm_held_out *held_out,
                           tile_arena *arena)
{
    const ipsm_target *target = held_out->target;
    size_t width = target->categories ? target->category_count + 1 : 2,
           folds = validation->folds.count;
    // By fold and then for all: the weight, and the weighted sum or each class's weight.
    double *sums = TILE_NEW(arena, double, (folds + 1) * width);
    for (size_t i = 0; sums && i < 2 * held_out->count; i++) {
        double value = target->values[i / 2], weight = validation->held->items[i / 2].weight,
               *row = sums + (i % 2 ? folds : validation->folds.of[i / 2]) * width;
        if (isnan(value))
            continue;
        row[0] += weight;
        row[target->categories ? 1 + (size_t)value : 1] +=
            weight * (target->categories ? 1 : value);
    }
    for (size_t i = 0; sums && i < held_out->count; i++) {
        const double *all = sums + folds * width, *own = sums + validation->folds.of[i] * width;
        size_t best = 1;
        for (size_t c = 2; c < width; c++)
            best = all[c] - own[c] > all[best] - own[best] ? c : best;
        held_out->outcomes[i].baseline = all[0] == own[0] ? NAN
                                         : target->categories
                                             ? (double)(best - 1)
                                             : (all[1] - own[1]) / (all[0] - own[0]);
    }
    return sums;
}

static tile_status leave_out_at_once(ipsm_validation *validation, ipsm_fit **fit,
                                     const tile_context *context, tile_arena *arena)
{
    const ipsm_samples *all = validation->held;

    ipsm_estimate *made = TILE_NEW(arena, ipsm_estimate, (size_t)all->target_count * all->count);
    if (!made)
        return tile_no_memory(context->error);
    ipsm_method_settings settings = validation->method;
    settings.leaves_out = true;
    TILE_TRY(ipsm_fit_train(fit, &settings, validation->inputs, all, context));
    TILE_TRY(ipsm_fit_leave_out(*fit, made));
    ipsm_constrain_estimates(&validation->inputs->sampling.constraints, all->targets,
                             all->target_count, made, all->count);
    for (const ipsm_held_out *own = validation->targets;
         own < validation->targets + all->target_count; own++) {
        for (size_t i = 0; i < all->count; i++, made++)
            own->outcomes[i] = (ipsm_outcome){own->outcomes[i].observed, made->predicted, NAN, NAN,
                                              made->uncertainty};
        if (!find_baselines(validation, own, arena))
            return tile_no_memory(context->error);
    }
    return TILE_OK;
}

// A fit leaves out one site, so a fold of duplicates at several sites needs a fit of its own.
static tile_status run_joined_folds(ipsm_validation *validation, const tile_context *context,
                                    tile_arena *arena)
{
    const ipsm_samples *held = validation->held;
    size_t *sites = TILE_NEW(arena, size_t, validation->folds.count); // by fold: one, from 1
    bool *done = TILE_NEW(arena, bool, validation->folds.count);
    if (!sites || !done)
        return tile_no_memory(validation->inputs->context->error);
    for (size_t i = 0; i < held->count; i++) {
        size_t number = validation->folds.of[i], site = held->items[i].site + 1;
        if (sites[number] && sites[number] != site && !done[number]) {
            done[number] = true;
            TILE_TRY(run_fold(validation, number, context));
        }
        sites[number] = site;
    }
    return TILE_OK;
}

// Where nothing is learnt or calibrated, one fit predicts every site from the others.
static bool needs_no_refit(const ipsm_validation *validation)
{
    const ipsm_method_settings *settings = &validation->method;
    return validation->folds.scheme == IPSM_LEAVE_ONE_OUT && !settings->method->save &&
           settings->method->leave_out && validation->folds.settings.buffer == 0 &&
           settings->interval == 0 && !ipsm_method_is_baseline(settings) &&
           validation->held->count <= MOST_LEFT_OUT_AT_ONCE;
}

static tile_status run_without_refits(ipsm_validation *validation, const tile_context *context)
{
    ipsm_fit *fit = NULL;
    tile_arena arena = {0};
    tile_status status = leave_out_at_once(validation, &fit, context, &arena);
    ipsm_fit_free(fit);
    if (status == TILE_OK)
        status = run_joined_folds(validation, context, &arena);
    tile_arena_clear(&arena);
    return status;
}

static tile_status run_fold_apart(void *validation, const tile_context *context, int64_t number)
{
    return run_fold(validation, (size_t)number, context);
}

// Several folds have one bar of progress, in place of one for each fit.
static tile_status run_folds(ipsm_validation *validation, const tile_context *context)
{
    size_t count = validation->folds.count;
    const char *label = count > 1 ? validation->label : NULL;
    if (validation->quick && count > 1)
        return tile_pool_run_apart(context->pool, label, (int64_t)count, run_fold_apart, validation,
                                   context->error);
    tile_muted muted;
    const tile_context *of_fits =
        count > 1 ? tile_mute(&muted, context, TILE_MUTE_PROGRESS) : context;
    for (size_t done = 0; done < count; done++) {
        tile_progress(context->observer, label, (double)done / (double)count);
        TILE_TRY(run_fold(validation, done, of_fits));
    }
    tile_progress(context->observer, label, 1);
    return TILE_OK;
}

bool ipsm_validation_score(ipsm_validation *validation)
{
    tile_arena *arena = &validation->inputs->arena;
    ipsm_scores *scores = TILE_NEW(arena, ipsm_scores, validation->held->target_count);
    for (int t = 0; t < validation->held->target_count; t++)
        if (!scores || !ipsm_score(&validation->targets[t], &scores[t], arena))
            return false;
    const ipsm_formula_outcomes *formulas = &validation->formulas;
    for (size_t f = 0; f < ipsm_formula_outcome_count(formulas); f++)
        if (!ipsm_score(&formulas->held_out[f], &formulas->scores[f], arena))
            return false;
    validation->scores = scores;
    return true;
}

tile_status ipsm_validation_run(ipsm_validation *validation, const tile_context *context)
{
    TILE_TRY(prepare(validation));
    TILE_TRY(needs_no_refit(validation) ? run_without_refits(validation, context)
                                        : run_folds(validation, context));
    rank_importance(validation);
    return ipsm_validation_score(validation) ? TILE_OK : tile_no_memory(context->error);
}
