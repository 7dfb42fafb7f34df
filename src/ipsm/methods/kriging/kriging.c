// Similarity kriging as a method: the steps of its fit, and its part of a model file.
#include "ipsm/methods/kriging/kriging.h"

#include "ipsm/data/json.h"

#include <math.h>
#include <string.h>

enum {
    MOST_SITES_IF_EXACT = 20000,
    MOST_SITES = 1 << 24, // floats count them
    MOST_CLASSES = 1000
};

static const double LARGEST_LOGARITHM = 30;

static const char *const setting_names[IPSM_WEIGHTS] = {
    "environmental", "spatial",     "joint", "linear",
    "spatial_range", "joint_range", "scale", "nugget"};

// By target of the fit.
typedef struct {
    ipsm_process **processes;
    ipsm_estimate **left_out;
} kriging_state;

static const ipsm_process *process_of(const ipsm_fit *fit, int index,
                                      const ipsm_kriged_target **target)
{
    const ipsm_process *process = ((const kriging_state *)fit->state)->processes[index];
    for (*target = process->targets; (*target)->index != index;)
        ++*target;
    return process;
}

// A file has the ranges in metres.
static double unit_of(const ipsm_process *process, int setting)
{
    bool range = setting == IPSM_SPATIAL_RANGE || setting == IPSM_JOINT_RANGE;
    return range && process->spread > 0 ? process->spread * process->fit->training.unit : 1;
}

static bool load_scaling(ipsm_scaling *scaling, const json_t *entry)
{
    size_t count = json_array_size(json_object_get(entry, "knots"));
    *scaling = (ipsm_scaling){.count = (int)count,
                              .mean = (float)ipsm_json_get(entry, "mean"),
                              .sd = (float)ipsm_json_get(entry, "sd")};
    bool good = count > 0 && count <= IPSM_KNOTS && isfinite(scaling->mean + scaling->sd) &&
                ipsm_json_read_floats(json_object_get(entry, "knots"), scaling->knots, count) &&
                ipsm_json_read_floats(json_object_get(entry, "features"), scaling->ranks, count);
    for (size_t i = 1; good && i < count; i++)
        good = scaling->knots[i] > scaling->knots[i - 1];
    return good;
}

// A file has true values, and a raster's cells may count from an origin.
static void shift_scaling(ipsm_scaling *scaling, double by)
{
    scaling->mean = (float)(scaling->mean + by);
    for (int i = 0; i < scaling->count; i++)
        scaling->knots[i] = (float)(scaling->knots[i] + by);
}

static tile_status load(ipsm_process *process, ipsm_fit *fit, const json_t *entry)
{
    // Ranges do not rest on the sites' spread here, so one site is enough for a distance.
    process->spread = json_is_true(json_object_get(entry, "distance")) ? 1 : 0;
    bool good = true;
    for (int i = 0; i < IPSM_WEIGHTS; i++)
        process->settings[i] =
            log(ipsm_json_get(json_object_get(entry, "kernel"), setting_names[i]) /
                unit_of(process, i));
    for (int k = 0; k < process->kernel.covariates; k++) {
        const ipsm_variable *covariate = &fit->training.covariates[process->order[k]];
        const json_t *own =
            ipsm_json_find(json_object_get(entry, "covariates"), "name", covariate->name);
        process->settings[IPSM_WEIGHTS + k] = log(ipsm_json_get(own, "weight"));
        if (!covariate->categorical && (good = good && load_scaling(&process->scalings[k], own)))
            shift_scaling(&process->scalings[k],
                          json_number_value(json_object_get(own, "origin")) - covariate->origin);
    }
    for (int i = 0; i < IPSM_WEIGHTS + process->kernel.covariates; i++)
        good = good && fabs(process->settings[i]) < LARGEST_LOGARITHM;
    if (!good)
        return tile_fail(fit->error, "%s is damaged at the target %s", fit->settings.model,
                         ipsm_json_string(entry, "target"));
    ipsm_kernel_set(process);
    return TILE_OK;
}

static void load_importance(const ipsm_fit *fit, ipsm_kriged_target *target)
{
    const json_t *entry = fit->targets[target->index].saved;
    for (int k = 0; k < fit->training.covariate_count; k++)
        target->importance[k] = (float)json_number_value(
            json_object_get(ipsm_json_find(json_object_get(entry, "importance"), "name",
                                           fit->training.covariates[k].name),
                            "share"));
    target->importance[fit->training.covariate_count] =
        (float)json_number_value(json_object_get(entry, "distance_share"));
}

static tile_status learn(ipsm_process *process, ipsm_fit *fit)
{
    const json_t *saved = fit->targets[process->targets->index].saved;
    float *scratch = TILE_NEW(&fit->arena, float, process->sites.count);
    if (!scratch)
        return tile_no_memory(fit->error);
    if (saved) {
        TILE_TRY(load(process, fit, saved));
    } else {
        process->spread = fit->settings.no_distance ? 0 : process->spread;
        ipsm_scalings_find(process, scratch);
    }
    if (!ipsm_sites_of(&process->sites, process, process->samples, process->sites.count,
                       &fit->arena))
        return tile_no_memory(fit->error);
    return saved ? TILE_OK : ipsm_process_search(process, fit);
}

static tile_status fit_process(ipsm_process *process, ipsm_fit *fit)
{
    const ipsm_method_settings *settings = &fit->settings;
    const ipsm_fitted_target *first = &fit->targets[process->targets->index];
    const ipsm_target *named = &fit->training.targets[process->targets->index];
    if (named->category_count > MOST_CLASSES)
        return tile_fail(fit->error, "%s has %zu classes; kriging takes at most %d", named->name,
                         named->category_count, MOST_CLASSES);
    TILE_TRY(ipsm_process_collect(process, fit));
    size_t most = settings->exact ? MOST_SITES_IF_EXACT : MOST_SITES;
    if (process->sites.count > most)
        return tile_fail(fit->error, "%s has %zu sites; kriging takes at most %zu%s", named->name,
                         process->sites.count, most, settings->exact ? " with --exact" : "");
    TILE_TRY(learn(process, fit));
    process->full = settings->interval > 0 || settings->diagnostics || first->logged;
    if (!ipsm_lattice_lay(process, settings->exact || process->sites.count <= IPSM_MOST_EXACT,
                          &fit->arena))
        return tile_no_memory(fit->error);
    TILE_TRY(ipsm_process_solve(process, fit));
    const ipsm_predictor *predictor = ipsm_process_predictor(process, fit);
    for (int t = 0; t < process->target_count; t++)
        process->targets[t].importance =
            TILE_NEW(&fit->arena, float, fit->training.covariate_count + 1);
    if (!predictor || fit->arena.failed)
        return tile_no_memory(fit->error);
    TILE_TRY(
        ipsm_process_calibrate(process, predictor, fit, ((kriging_state *)fit->state)->left_out));
    for (int t = 0; first->saved && t < process->target_count; t++)
        load_importance(fit, &process->targets[t]);
    return first->saved ? TILE_OK : ipsm_process_rank(process, predictor, fit);
}

// The depths of one property share a kernel, unless a model has different ones for them.
static bool can_share(const ipsm_fit *fit, int a, int b)
{
    const ipsm_target *first = &fit->training.targets[a], *second = &fit->training.targets[b];
    const json_t *saved = fit->targets[a].saved;
    return first->property && second->property && !first->categories &&
           strcmp(first->property, second->property) == 0 &&
           (!saved || json_equal(json_object_get(saved, "kernel"),
                                 json_object_get(fit->targets[b].saved, "kernel")));
}

static tile_status fit_targets(ipsm_fit *fit)
{
    int count = fit->training.target_count;
    kriging_state *state = fit->state = TILE_NEW(&fit->arena, kriging_state, 1);
    if (fit->settings.min_similarity > 0)
        return tile_misuse(fit->error,
                           "kriging weighs all samples together, so it has no --min-similarity");
    if (state)
        *state = (kriging_state){TILE_NEW(&fit->arena, ipsm_process *, count),
                                 TILE_NEW(&fit->arena, ipsm_estimate *, count)};
    for (int first = 0, end; first < count; first = end) {
        ipsm_process *process = TILE_NEW(&fit->arena, ipsm_process, 1);
        if (!state || fit->arena.failed)
            return tile_no_memory(fit->error);
        process->fit = fit;
        for (end = first; end == first || (end < count && end - first < IPSM_MOST_DEPTHS &&
                                           can_share(fit, first, end));
             end++) {
            process->targets[process->target_count++].index = end;
            state->processes[end] = process;
            state->left_out[end] = TILE_NEW(&fit->arena, ipsm_estimate, fit->training.count);
        }
        TILE_TRY(fit_process(process, fit));
    }
    return TILE_OK;
}

static tile_status fit_kriging(ipsm_fit *fit)
{
    ipsm_algebra_enter();
    tile_status status = fit_targets(fit);
    ipsm_algebra_leave();
    return status;
}

static tile_status leave_out(ipsm_fit *fit, int target, ipsm_estimate *estimates)
{
    memcpy(estimates, ((const kriging_state *)fit->state)->left_out[target],
           fit->training.count * sizeof *estimates);
    return TILE_OK;
}

static void describe(const ipsm_fit *fit, int index, json_t *entry)
{
    const ipsm_kriged_target *target;
    const ipsm_process *process = process_of(fit, index, &target);
    json_t *kernel = json_object();
    for (int i = 0; i < IPSM_WEIGHTS; i++)
        json_object_set_new(kernel, setting_names[i],
                            json_real(exp(process->settings[i]) * unit_of(process, i)));
    int covariates = fit->training.covariate_count;
    json_object_update_new(
        entry, json_pack("{s:o, s:f, s:b, s:o, s:I, s:b, s:f}", "importance",
                         ipsm_importance_json(&fit->training, target->importance, covariates),
                         "distance_share", (double)target->importance[covariates], "distance",
                         process->spread > 0, "kernel", kernel, "sites",
                         (json_int_t)process->patterns[target->pattern].count, "exact",
                         process->lattice.inducing_count == 0, "applicable_below",
                         1.0 - target->least_similarity));
    if (fit->settings.interval > 0 && !target->class_count)
        json_object_set_new(entry, "interval",
                            json_pack("{s:f, s:f}", "level", fit->settings.interval, "inflation",
                                      (double)target->spread.optimism));
}

static void save(const ipsm_fit *fit, int index, json_t *entry)
{
    const ipsm_kriged_target *target;
    const ipsm_process *process = process_of(fit, index, &target);
    describe(fit, index, entry);
    for (int k = 0; k < process->kernel.covariates; k++) {
        const ipsm_scaling *scaling = &process->scalings[k];
        json_t *own =
            json_array_get(json_object_get(entry, "covariates"), (size_t)process->order[k]);
        json_object_set_new(own, "weight", json_real(exp(process->settings[IPSM_WEIGHTS + k])));
        if (k < process->kernel.quantities)
            json_object_update_new(
                own, json_pack("{s:f, s:f, s:f, s:o, s:o}", "origin",
                               fit->training.covariates[process->order[k]].origin, "mean",
                               (double)scaling->mean, "sd", (double)scaling->sd, "knots",
                               ipsm_json_floats(scaling->knots, (size_t)scaling->count), "features",
                               ipsm_json_floats(scaling->ranks, (size_t)scaling->count)));
    }
}

// The weight that is left for the mean goes to the sites that it is the mean of. A site's weight is
// shared among its samples.
static tile_status weigh_samples(const ipsm_fit *fit, int index, const ipsm_sample *site,
                                 ipsm_influence *influences, tile_error *error)
{
    const ipsm_kriged_target *target;
    const ipsm_process *process = process_of(fit, index, &target);
    const ipsm_training *training = &fit->training;
    const ipsm_kernel *kernel = &process->kernel;
    tile_arena arena = {0};
    ipsm_sites own;
    double *weights = TILE_NEW(&arena, double, process->sites.count),
           *totals = TILE_NEW(&arena, double, process->sites.count);
    ipsm_algebra_enter();
    tile_status status =
        ipsm_sites_of(&own, process, &site, 1, &arena)
            ? ipsm_process_weigh(process, &process->patterns[target->pattern], site, weights, error)
            : tile_no_memory(error);
    ipsm_algebra_leave();
    double left = 1;
    for (size_t i = 0; i < process->sites.count && status == TILE_OK; i++)
        left -= weights[i];
    left /= (double)process->patterns[target->pattern].count;
    for (size_t i = 0; i < training->count && status == TILE_OK; i++)
        if (process->site_of[i] != SIZE_MAX && !isnan(training->targets[index].values[i]))
            totals[process->site_of[i]] += training->samples[i].weight;
    for (size_t i = 0; i < training->count && status == TILE_OK; i++) {
        size_t at = process->site_of[i];
        if (at == SIZE_MAX || isnan(training->targets[index].values[i]))
            continue;
        influences[i].weight = (weights[at] + left) * training->samples[i].weight / totals[at];
        double worst = 0;
        for (int k = 0; k < kernel->covariates; k++) {
            double difference =
                own.features[k] -
                process->sites.features[at * (size_t)kernel->covariates + (size_t)k];
            double square = kernel->rates[k] * (k < kernel->quantities ? difference * difference
                                                                       : 2 * (difference != 0));
            influences[i].limiting =
                square > worst ? fit->columns[process->order[k]] : influences[i].limiting;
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
    const ipsm_process *process = process_of(fit, index, &target);
    ipsm_algebra_enter();
    tile_status status = ipsm_process_limits(process, target, region, limits, error);
    ipsm_algebra_leave();
    return status;
}

static tile_status find_covariance(const ipsm_fit *fit, int index, const ipsm_sample *const *sites,
                                   size_t count, double *covariance, double *noise,
                                   tile_error *error)
{
    const ipsm_kriged_target *target;
    const ipsm_process *process = process_of(fit, index, &target);
    ipsm_algebra_enter();
    tile_status status =
        ipsm_process_covariance(process, target, sites, count, covariance, noise, error);
    ipsm_algebra_leave();
    return status;
}

const ipsm_method ipsm_kriging_method = {
    .name = "kriging",
    .title = "similarity kriging",
    .results = (2 << IPSM_PROBABILITY) - 1,
    .learns = true,
    .fit = fit_kriging,
    .leave_out = leave_out,
    .describe = describe,
    .save = save,
    .weigh_samples = weigh_samples,
    .region_limits = find_limits,
    .error_covariance = find_covariance,
};
