// Kriging's part of model files and reports.
#include "ipsm/methods/model_json.h"

#include "ipsm/methods/kriging/learnt.h"
#include "ipsm/methods/kriging/outputs/outputs.h"

#include <math.h>
#include <string.h>

// A hyperparameter beyond e to this power, or below its inverse, can only be damage.
static const double LARGEST_LOGARITHM = 30;

static json_t *kernel_json(const ipsm_gp *gp)
{
    json_t *kernel = json_object();
    for (int i = 0; i < IPSM_FIRST_RELEVANCE; i++)
        json_object_set_new(kernel, ipsm_hyperparameters[i].name,
                            json_real(ipsm_gp_hyperparameter(gp, i)));
    return kernel;
}

static json_t *outputs_json(const ipsm_joint *joint, const ipsm_coregion *coregion)
{
    json_t *outputs = json_array();
    for (int a = 0; a < joint->count; a++) {
        json_t *signal = json_array(), *noise = json_array();
        for (int b = 0; b <= a; b++) {
            json_array_append_new(signal, json_real(coregion->signal[a][b]));
            json_array_append_new(noise, json_real(coregion->noise[a][b]));
        }
        json_array_append_new(outputs, json_pack("{s:o, s:o, s:o}", "name",
                                                 tile_json_text(joint->outputs[a].name), "signal",
                                                 signal, "noise", noise));
    }
    return outputs;
}

static void describe(const ipsm_fit *fit, int index, json_t *entry)
{
    const ipsm_kriged_target *target;
    const ipsm_gp *gp = ipsm_gp_of(fit, index, &target);
    json_object_update_new(entry, json_pack("{s:b, s:o, s:I, s:b, s:f}", "distance", gp->spread > 0,
                                            "kernel", kernel_json(gp), "sites",
                                            (json_int_t)gp->patterns[target->pattern].tested,
                                            "exact", gp->mesh.inducing_count == 0,
                                            "applicable_below", 1.0 - target->least_similarity));
    if (gp->exact)
        json_object_set_new(entry, "always_exact", json_true());
    if (gp->covariance.idle > 0)
        json_object_set_new(entry, "idle", json_real(gp->covariance.idle));
    if (gp->joint)
        json_object_set_new(entry, "outputs", outputs_json(gp->joint, gp->covariance.coregion));
    if (gp->with_distance)
        json_object_set_new(entry, "kernel_with_distance", kernel_json(gp->with_distance));
    json_t *components = json_array();
    for (int j = 0; j < gp->components.count; j++)
        json_array_append_new(components,
                              json_real(ipsm_gp_hyperparameter(gp, IPSM_FIRST_RELEVANCE + j)));
    json_object_update_new(
        entry, json_pack("{s:o, s:b, s:s, s:f}", "components", components, "capped", target->capped,
                         "extremes", ipsm_extremes_names[target->extremes], "effective_sites",
                         ipsm_effective_sites(gp, &gp->patterns[target->pattern])));
    if (fit->settings.interval > 0 && !target->class_count)
        json_object_set_new(entry, "interval",
                            json_pack("{s:f, s:f}", "level", fit->settings.interval, "inflation",
                                      (double)target->spread.optimism));
}

static void write_covariate(const ipsm_saved_target *target, int index, json_t *entry)
{
    const ipsm_learnt_covariance *learnt = target->learnt;
    const ipsm_learnt_covariate *covariate = &learnt->covariates[index];
    const ipsm_scaling *scaling = &covariate->scaling;
    // With no weight there, a release that knows no components refuses the model.
    if (covariate->loadings)
        json_object_set_new(entry, "loadings",
                            tile_json_floats(covariate->loadings, (size_t)learnt->component_count));
    else
        json_object_set_new(entry, "weight", json_real(covariate->relevance));
    if (scaling->count > 0)
        json_object_update_new(
            entry, json_pack("{s:f, s:f, s:f, s:o, s:o}", "origin", covariate->origin, "mean",
                             (double)scaling->mean, "sd", (double)scaling->sd, "knots",
                             tile_json_floats(scaling->knots, (size_t)scaling->count), "features",
                             tile_json_floats(scaling->ranks, (size_t)scaling->count)));
}

static bool read_scaling(ipsm_scaling *scaling, const json_t *entry)
{
    size_t count = json_array_size(json_object_get(entry, "knots"));
    *scaling = (ipsm_scaling){.count = (int)count,
                              .mean = (float)tile_json_get(entry, "mean"),
                              .sd = (float)tile_json_get(entry, "sd")};
    bool good = count > 0 && count <= IPSM_KNOTS && isfinite(scaling->mean + scaling->sd) &&
                tile_json_read_floats(json_object_get(entry, "knots"), scaling->knots, count) &&
                tile_json_read_floats(json_object_get(entry, "features"), scaling->ranks, count);
    for (size_t i = 1; good && i < count; i++)
        good = scaling->knots[i] > scaling->knots[i - 1];
    return good;
}

static bool is_sound(double hyperparameter)
{
    return fabs(log(hyperparameter)) < LARGEST_LOGARITHM;
}

static bool read_kernel(const json_t *kernel, double *hyperparameters)
{
    bool good = true;
    for (int i = 0; good && i < IPSM_FIRST_RELEVANCE; i++) {
        hyperparameters[i] = tile_json_get(kernel, ipsm_hyperparameters[i].name);
        good = is_sound(hyperparameters[i]);
    }
    return good;
}

static bool read_covariate(const json_t *entry, bool categorical, size_t components,
                           ipsm_learnt_covariate *covariate, tile_arena *arena)
{
    covariate->origin = json_number_value(json_object_get(entry, "origin"));
    if (components == 0 && tile_json_get(entry, "weight") == 0)
        return true;
    if (!categorical && !read_scaling(&covariate->scaling, entry))
        return false;
    if (categorical || components == 0) {
        covariate->relevance = tile_json_get(entry, "weight");
        return is_sound(covariate->relevance);
    }
    float *loadings = TILE_NEW(arena, float, components);
    covariate->loadings = loadings;
    return loadings &&
           tile_json_read_floats(json_object_get(entry, "loadings"), loadings, components);
}

static bool read_components(const json_t *list, const ipsm_saved_target *target,
                            ipsm_learnt_covariance *learnt)
{
    size_t quantities = 0;
    for (int k = 0; k < target->covariate_count; k++)
        quantities += !target->covariates[k].categorical;
    bool good = json_array_size(list) <= TILE_MIN(quantities, IPSM_MOST_COMPONENTS);
    for (size_t j = 0; good && j < json_array_size(list); j++) {
        learnt->component_relevances[learnt->component_count++] =
            json_number_value(json_array_get(list, j));
        good = is_sound(learnt->component_relevances[j]);
    }
    return good;
}

static bool read_outputs(const json_t *outputs, ipsm_learnt_covariance *learnt, tile_arena *arena)
{
    bool good = json_array_size(outputs) <= IPSM_MOST_OUTPUTS;
    for (size_t a = 0; good && a < json_array_size(outputs); a++) {
        const json_t *entry = json_array_get(outputs, a);
        learnt->outputs[a] = tile_json_copy(entry, "name", arena);
        for (int noise = 0; noise < 2; noise++) {
            const json_t *row = json_object_get(entry, noise ? "noise" : "signal");
            double(*matrix)[IPSM_WANTED + 1] =
                noise ? learnt->coregion.noise : learnt->coregion.signal;
            for (size_t b = 0; b <= a; b++)
                matrix[a][b] = matrix[b][a] = json_number_value(json_array_get(row, b));
            good = good && json_array_size(row) == a + 1 && is_sound(matrix[a][a]);
        }
    }
    return good;
}

static bool read_target(const json_t *entry, ipsm_saved_target *target, const char **layer,
                        tile_arena *arena)
{
    ipsm_learnt_covariance *learnt = TILE_NEW(arena, ipsm_learnt_covariance, 1);
    ipsm_learnt_covariate *covariates =
        TILE_NEW(arena, ipsm_learnt_covariate, target->covariate_count);
    if (!learnt || !covariates)
        return false;
    *learnt =
        (ipsm_learnt_covariance){.uses_distance = json_is_true(json_object_get(entry, "distance")),
                                 .exact = json_is_true(json_object_get(entry, "always_exact")),
                                 .idle = json_number_value(json_object_get(entry, "idle")),
                                 .covariates = covariates};
    target->learnt = learnt;
    const json_t *with_distance = json_object_get(entry, "kernel_with_distance");
    if (learnt->idle < 0 ||
        !read_kernel(json_object_get(entry, "kernel"), learnt->hyperparameters) ||
        (with_distance && !read_kernel(with_distance, learnt->with_distance)))
        return false;
    learnt->capped = json_is_true(json_object_get(entry, "capped"));
    for (int choice = 0; ipsm_extremes_names[choice]; choice++)
        if (strcmp(tile_json_string(entry, "extremes"), ipsm_extremes_names[choice]) == 0)
            learnt->extremes = (ipsm_extremes)choice;
    if (!read_outputs(json_object_get(entry, "outputs"), learnt, arena) ||
        !read_components(json_object_get(entry, "components"), target, learnt))
        return false;
    for (int k = 0; k < target->covariate_count; k++) {
        const json_t *saved = json_array_get(json_object_get(entry, "covariates"), (size_t)k);
        if (!read_covariate(saved, target->covariates[k].categorical,
                            (size_t)learnt->component_count, &covariates[k], arena)) {
            *layer = target->covariates[k].name;
            return false;
        }
    }
    return true;
}

const ipsm_method_format ipsm_kriging_format = {describe, write_covariate, read_target};
