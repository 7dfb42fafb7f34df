// Similarity kriging as a method: its options, and the steps of its fit.
#include "base/openblas.h"
#include "ipsm/methods/kriging/learnt.h"
#include "ipsm/methods/kriging/outputs/outputs.h"
#include "ipsm/methods/kriging/realisations/fields.h"

#include <math.h>
#include <string.h>

enum {
    MOST_SITES_IF_EXACT = 20000,
    MOST_SITES = 1 << 24, // floats count them
    MOST_CLASSES = 1000,
    FEWEST_FOR_INTERVAL = 5, // places
    SLOW_ALGEBRA = 1000      // samples, from which on the speed of OpenBLAS shows
};

typedef struct {
    bool no_distance, exact;
    int extremes; // an ipsm_extremes
} kriging_options;

const char *const ipsm_extremes_names[] = {"ask", "keep", "drop", NULL};

// By target of the fit.
typedef struct {
    ipsm_gp **gps;
    ipsm_estimate **left_out;
} fitted_targets;

const ipsm_gp *ipsm_gp_of(const ipsm_fit *fit, int index, const ipsm_kriged_target **target)
{
    const ipsm_gp *gp = ((const fitted_targets *)fit->state)->gps[index];
    for (*target = gp->targets; (*target)->index != index;)
        ++*target;
    return gp;
}

static const kriging_options *options_of(const ipsm_fit *fit)
{
    return fit->settings.options;
}

// A model remembers the user's choice. Nobody is asked about the samples that it holds.
static tile_status screen_extremes(ipsm_kriged_target *target, ipsm_fit *fit)
{
    const ipsm_saved_target *saved = fit->targets[target->index].saved;
    target->extremes = (ipsm_extremes)options_of(fit)->extremes;
    const ipsm_learnt_covariance *learnt = saved ? saved->learnt : NULL;
    if (learnt && target->extremes == IPSM_ASK)
        target->extremes = learnt->extremes;
    bool settled = learnt && (fit->again || fit->training.inputs->stored);
    if (!settled || target->extremes != IPSM_ASK)
        TILE_TRY(ipsm_extremes_screen(fit, target->index, target->extremes));
    return learnt && learnt->capped && target->extremes != IPSM_KEEP
               ? ipsm_extremes_cap(fit, target)
               : TILE_OK;
}

static tile_status check_places(const ipsm_gp *gp, ipsm_kriged_target *target, ipsm_fit *fit)
{
    const double *noise = gp->patterns[target->pattern].noise;
    size_t places = 0;
    for (size_t i = 0, last = 0; i < gp->sites.count; i++)
        if (noise[i] > 0) {
            places += places == 0 || !ipsm_same_place(gp, last, i);
            last = i;
        }
    target->too_few = places < FEWEST_FOR_INTERVAL;
    if (!target->too_few || !(fit->settings.interval > 0) || target->class_count)
        return TILE_OK;
    const char *name = fit->training.targets[target->index].name, *plural = places == 1 ? "" : "s";
    if (!fit->settings.interval_unasked)
        return tile_fail_as(
            fit->error, "too_few_sites(target, count, _, least)",
            "%s has %zu site%s, and an interval needs %d; samples in one cell are one "
            "site, so add sites, use a finer grid, or set --interval 0",
            name, places, plural, FEWEST_FOR_INTERVAL);
    if (!fit->again)
        tile_note(
            fit->pool->observer, "too_few_sites(target, count, _, least)",
            "%s has %zu site%s, and an interval needs %d, so its limits and SD are left empty",
            name, places, plural, FEWEST_FOR_INTERVAL);
    return TILE_OK;
}

static tile_status learn(ipsm_gp *gp, ipsm_fit *fit)
{
    const ipsm_saved_target *saved = fit->targets[gp->targets->index].saved;
    if (!ipsm_gp_weigh_ground(gp, &fit->arena))
        return tile_no_memory(fit->error);
    double spread = gp->spread;
    gp->spread = options_of(fit)->no_distance ? 0 : spread;
    TILE_TRY(saved ? ipsm_gp_load(gp, saved, fit) : ipsm_gp_learn(gp, fit));
    if (gp->spread > 0 || gp->targets->class_count)
        return TILE_OK;
    // A fit of some of the samples makes no map or model, and so has no regions.
    bool whole = fit->training.count == fit->training.inputs->samples.count;
    return whole && spread > 0 ? ipsm_gp_learn_distance(gp, spread, fit) : TILE_OK;
}

static tile_status learn_and_solve(ipsm_gp *gp, ipsm_fit *fit)
{
    const ipsm_method_settings *settings = &fit->settings;
    const ipsm_fitted_target *first = &fit->targets[gp->targets->index];
    bool exact = gp->exact =
        options_of(fit)->exact ||
        (first->saved && ((const ipsm_learnt_covariance *)first->saved->learnt)->exact);
    const ipsm_target *named = &fit->training.targets[gp->targets->index];
    if (named->category_count > MOST_CLASSES)
        return tile_fail(fit->error, "%s has %zu classes; kriging takes at most %d", named->name,
                         named->category_count, MOST_CLASSES);
    TILE_TRY(ipsm_gp_collect(gp, fit));
    size_t most = exact ? MOST_SITES_IF_EXACT : MOST_SITES;
    if (gp->observation_count > most)
        return tile_fail(fit->error, "%s has %zu sites; kriging takes at most %zu%s", named->name,
                         gp->observation_count, most, exact ? " with --exact" : "");
    TILE_TRY(ipsm_gp_claim_memory(gp, fit));
    TILE_TRY(ipsm_gp_fill(gp, fit));
    TILE_TRY(learn(gp, fit));
    // Without covariates, the uncertainty needs the similarities that intervals do.
    gp->full = settings->interval > 0 || settings->diagnostics || first->logged ||
               fit->training.covariate_count == 0;
    if (!ipsm_mesh_lay(gp, &fit->arena) || !ipsm_gp_plan_trials(gp, &fit->arena))
        return tile_no_memory(fit->error);
    TILE_TRY(ipsm_gp_solve(gp, fit));
    // From here on, the offset of several outputs is a part of the target's mean.
    if (gp->joint) {
        gp->targets->mean += gp->targets->sd * gp->offsets[0];
        for (size_t i = 0; i < gp->sites.count; i++)
            gp->values[i] -= gp->offsets[0];
    }
    return TILE_OK;
}

// Lone values have bent the hyperparameters too, so the fit starts again with them capped.
static tile_status cap_lone_values(ipsm_gp *gp, ipsm_fit *fit)
{
    ipsm_gp fresh = {.fit = fit, .target_count = gp->target_count, .joint = gp->joint};
    double *scratch = TILE_NEW(&fit->arena, double, fit->training.count);
    if (!scratch)
        return tile_no_memory(fit->error);
    bool capped = false;
    for (int t = 0; t < gp->target_count; t++) {
        fresh.targets[t] = (ipsm_kriged_target){.index = gp->targets[t].index,
                                                .extremes = gp->targets[t].extremes};
        if (ipsm_has_lone_values(gp, &gp->targets[t], scratch))
            TILE_TRY(ipsm_extremes_cap(fit, &fresh.targets[t]));
        capped = capped || fresh.targets[t].capped;
    }
    if (!capped)
        return TILE_OK;
    *gp = fresh;
    return learn_and_solve(gp, fit);
}

// Makes the predictor of a solved Gaussian process, and calibrates it.
static tile_status finish(ipsm_gp *gp, ipsm_fit *fit)
{
    const ipsm_fitted_target *first = &fit->targets[gp->targets->index];
    for (int t = 0; t < gp->target_count; t++)
        ((fitted_targets *)fit->state)->gps[gp->targets[t].index] = gp;
    for (int a = gp->joint ? gp->joint->own_count : 0; gp->joint && a < gp->joint->count; a++) {
        const char **names = &fit->targets[gp->targets->index].helpers;
        *names = tile_arena_format(&fit->arena, "%s%s%s", *names ? *names : "", *names ? ", " : "",
                                   gp->joint->outputs[a].name);
    }
    for (int t = 0; t < gp->target_count; t++)
        TILE_TRY(check_places(gp, &gp->targets[t], fit));
    const ipsm_predictor *predictor = ipsm_gp_predictor(gp, fit);
    for (int t = 0; t < gp->target_count; t++)
        gp->targets[t].importance = TILE_NEW(&fit->arena, float, fit->training.covariate_count + 1);
    if (!predictor || fit->arena.failed)
        return tile_no_memory(fit->error);
    TILE_TRY(ipsm_gp_calibrate(gp, predictor, fit, ((fitted_targets *)fit->state)->left_out));
    if (first->saved)
        return TILE_OK;
    TILE_TRY(ipsm_gp_importance(gp, predictor, fit));
    for (const ipsm_kriged_target *target = gp->targets; target < gp->targets + gp->target_count;
         target++) {
        fit->targets[target->index].importance = target->importance;
        fit->targets[target->index].distance_share =
            target->importance[fit->training.covariate_count];
    }
    return TILE_OK;
}

// A target that does better with its helpers gets a Gaussian process of its own.
static tile_status try_helpers(ipsm_gp *gp, int index, ipsm_fit *fit)
{
    const ipsm_kriged_target *target = &gp->targets[index];
    ipsm_gp *helped = TILE_NEW(&fit->arena, ipsm_gp, 1);
    if (!helped)
        return tile_no_memory(fit->error);
    *helped = (ipsm_gp){.fit = fit,
                        .target_count = 1,
                        .targets = {{.index = target->index,
                                     .extremes = target->extremes,
                                     .capped = target->capped,
                                     .caps = {target->caps[0], target->caps[1]}}}};
    TILE_TRY(ipsm_joint_choose(helped, true, NULL, fit));
    bool has_helpers = helped->joint->count > helped->joint->own_count;
    if (has_helpers)
        TILE_TRY(learn_and_solve(helped, fit));
    if (has_helpers && ipsm_helpers_help(helped, gp, target)) {
        ipsm_gp_remove_target(gp, index);
        return finish(helped, fit);
    }
    if (fit->training.inputs->sampling.auxiliary && !fit->again)
        tile_note(
            fit->pool->observer, "auxiliary_unused(target)",
            "%s does without the --auxiliary columns, since they do not lower its left-out errors",
            fit->training.targets[target->index].name);
    return TILE_OK;
}

static tile_status fit_gp(ipsm_gp *gp, ipsm_fit *fit)
{
    int first = gp->targets->index;
    for (int t = 0; t < gp->target_count; t++)
        TILE_TRY(screen_extremes(&gp->targets[t], fit));
    if (ipsm_needs_outputs(fit, first))
        TILE_TRY(ipsm_joint_choose(gp, false, ipsm_saved_outputs(fit, first), fit));
    TILE_TRY(learn_and_solve(gp, fit));
    if (fit->targets[first].saved)
        return finish(gp, fit);
    if (!ipsm_is_change(&fit->training.targets[first]))
        TILE_TRY(cap_lone_values(gp, fit));
    for (int t = gp->target_count; t-- > 0;)
        if (fit->training.targets[gp->targets[t].index].helper_count > 0)
            TILE_TRY(try_helpers(gp, t, fit));
    return gp->target_count > 0 ? finish(gp, fit) : TILE_OK;
}

static bool same_hyperparameters(const ipsm_saved_target *a, const ipsm_saved_target *b)
{
    const ipsm_learnt_covariance *first = a->learnt, *second = b->learnt;
    for (int i = 0; i < IPSM_FIRST_RELEVANCE; i++)
        if (first->hyperparameters[i] != second->hyperparameters[i])
            return false;
    return true;
}

// The depths of one property share a covariance, unless a model has different ones for them.
static bool can_share(const ipsm_fit *fit, int a, int b)
{
    const ipsm_target *first = &fit->training.targets[a], *second = &fit->training.targets[b];
    const ipsm_saved_target *saved = fit->targets[a].saved;
    return first->property && second->property && !first->categories &&
           !ipsm_needs_outputs(fit, a) && !ipsm_needs_outputs(fit, b) &&
           strcmp(first->property, second->property) == 0 &&
           (!saved || same_hyperparameters(saved, fit->targets[b].saved));
}

static tile_status fit_targets(ipsm_fit *fit)
{
    int count = fit->training.target_count;
    fitted_targets *state = fit->state = TILE_NEW(&fit->arena, fitted_targets, 1);

    if (state)
        *state = (fitted_targets){TILE_NEW(&fit->arena, ipsm_gp *, count),
                                  TILE_NEW(&fit->arena, ipsm_estimate *, count)};
    for (int first = 0, end; first < count; first = end) {
        ipsm_gp *gp = TILE_NEW(&fit->arena, ipsm_gp, 1);
        if (!state || fit->arena.failed)
            return tile_no_memory(fit->error);
        gp->fit = fit;
        for (end = first; end == first || (end < count && end - first < IPSM_MOST_DEPTHS &&
                                           can_share(fit, first, end));
             end++) {
            gp->targets[gp->target_count++].index = end;

            state->left_out[end] = TILE_NEW(&fit->arena, ipsm_estimate, fit->training.count);
        }
        TILE_TRY(fit_gp(gp, fit));
    }
    return TILE_OK;
}

static tile_status fit_kriging(ipsm_fit *fit)
{
    const char *faster = tile_openblas_faster_core();
    if (faster && fit->training.count >= SLOW_ALGEBRA && !fit->again)
        tile_note(fit->pool->observer, "slow_algebra(core)",
                  "OpenBLAS does not know this processor, so the fit is slow; set the environment "
                  "variable OPENBLAS_CORETYPE=%s before this program starts",
                  faster);
    if (options_of(fit)->no_distance && fit->training.covariate_count == 0)
        return tile_misuse(fit->error, "--no-distance needs covariates");
    fit->ignores_places = options_of(fit)->no_distance;
    ipsm_algebra_enter();
    tile_status status = fit_targets(fit);
    ipsm_algebra_leave();
    return status;
}

static tile_status leave_out(ipsm_fit *fit, int target, ipsm_estimate *estimates)
{
    memcpy(estimates, ((const fitted_targets *)fit->state)->left_out[target],
           fit->training.count * sizeof *estimates);
    return TILE_OK;
}

// The weight that is left for the mean goes to the sites that it is the mean of. A site's weight is
// shared among its samples.
static tile_status weigh_samples(const ipsm_fit *fit, int index, const ipsm_sample *site,
                                 ipsm_influence *influences, tile_error *error)
{
    const ipsm_kriged_target *target;
    const ipsm_gp *gp = ipsm_gp_of(fit, index, &target);
    const ipsm_training *training = &fit->training;
    tile_arena arena = {0};
    double *weights = TILE_NEW(&arena, double, gp->sites.count),
           *totals = TILE_NEW(&arena, double, gp->sites.count);
    ipsm_algebra_enter();
    tile_status status = !arena.failed ? ipsm_gp_kriging_weights(gp, &gp->patterns[target->pattern],
                                                                 site, weights, error)
                                       : tile_no_memory(error);
    ipsm_algebra_leave();
    double left = 1;
    for (size_t i = 0; i < gp->sites.count && status == TILE_OK; i++)
        left -= weights[i];
    left /= (double)gp->patterns[target->pattern].tested;
    for (size_t i = 0; i < training->count && status == TILE_OK; i++)
        if (gp->site_of[i] != SIZE_MAX && !isnan(training->targets[index].values[i]))
            totals[gp->site_of[i]] += gp->weights[i];
    for (size_t i = 0; i < training->count && status == TILE_OK; i++) {
        size_t at = gp->site_of[i];
        if (at == SIZE_MAX || isnan(training->targets[index].values[i]))
            continue;
        influences[i].weight = (weights[at] + left) * gp->weights[i] / totals[at];
        double worst = 0;
        for (int k = 0; k < gp->covariate_count; k++) {
            double square = ipsm_squared_difference(gp, k, site->covariates[gp->order[k]],
                                                    gp->samples[at]->covariates[gp->order[k]]);
            influences[i].limiting =
                square > worst ? fit->columns[gp->order[k]] : influences[i].limiting;
            worst = fmax(worst, square);
        }
    }
    tile_arena_clear(&arena);
    return status;
}

static tile_status find_limits(const ipsm_fit *fit, int index, const ipsm_region *region,
                               double limits[2], tile_error *error)
{
    const ipsm_kriged_target *target;
    const ipsm_gp *gp = ipsm_gp_of(fit, index, &target);
    ipsm_algebra_enter();
    tile_status status = ipsm_gp_region_limits(gp, target, region, limits, error);
    ipsm_algebra_leave();
    return status;
}

static tile_status find_covariance(const ipsm_fit *fit, int index, const ipsm_sample *const *sites,
                                   size_t count, double *covariance, double *noise,
                                   tile_error *error)
{
    const ipsm_kriged_target *target;
    const ipsm_gp *gp = ipsm_gp_of(fit, index, &target);
    ipsm_algebra_enter();
    tile_status status =
        ipsm_gp_error_covariance(gp, target, sites, count, covariance, noise, error);
    ipsm_algebra_leave();
    return status;
}

static const ipsm_option options[] = {
    {"no-distance", IPSM_FIELD(IPSM_FLAG, kriging_options, no_distance), NULL,
     "kriging: use the covariates alone, and not where samples lie", .settled_by_model = true},
    {"exact", IPSM_FIELD(IPSM_FLAG, kriging_options, exact), NULL,
     "kriging: use no approximation, however many samples there are"},
    {"extremes", IPSM_FIELD(IPSM_CHOICE, kriging_options, extremes), "WHAT",
     "kriging: what to do with a few values that lie far from all others",
     .choices = ipsm_extremes_names, .neutral = "ask"},
    {0},
};

const ipsm_method ipsm_kriging_method = {
    .name = "kriging",
    .title = "similarity kriging",
    .revision = 2,
    .options = options,
    .options_size = sizeof(kriging_options),
    .results = (2 << IPSM_PROBABILITY) - 1,
    .usual_interval = 0.9,
    .takes_both_kinds = true,
    .needs_no_covariates = true,
    .ranks_covariates = true,
    .joins_outputs = true,
    .maps_likeliest_class = true,
    .calibrates_for_places = true,
    .fit = fit_kriging,
    .guess_steps = ipsm_gp_guess_steps,
    .leave_out = leave_out,
    .save = ipsm_gp_save,
    .format = &ipsm_kriging_format,
    .weigh_samples = weigh_samples,
    .region_limits = find_limits,
    .error_covariance = find_covariance,
    .draw_errors = ipsm_kriging_draw_errors,
};
