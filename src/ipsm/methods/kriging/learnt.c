// What a Gaussian process takes from a model, and gives to one.
#include "ipsm/methods/kriging/learnt.h"
#include "ipsm/methods/kriging/outputs/outputs.h"

#include <math.h>
#include <string.h>

// A model has the ranges in metres.
static double unit_of(const ipsm_gp *gp, int hyperparameter)
{
    return ipsm_is_range(hyperparameter) && gp->spread > 0 ? gp->spread * gp->fit->training.unit
                                                           : 1;
}

// A model has true values, and a raster's cells may count from an origin.
static void shift_scaling(ipsm_scaling *scaling, double by)
{
    scaling->mean = (float)(scaling->mean + by);
    for (int i = 0; i < scaling->count; i++)
        scaling->knots[i] = (float)(scaling->knots[i] + by);
}

double ipsm_gp_hyperparameter(const ipsm_gp *gp, int hyperparameter)
{
    return exp(gp->log_hyperparameters[hyperparameter]) * unit_of(gp, hyperparameter);
}

static void set_hyperparameters(ipsm_gp *gp, const double *learnt)
{
    for (int i = 0; i < IPSM_FIRST_RELEVANCE; i++)
        gp->log_hyperparameters[i] = log(learnt[i] / unit_of(gp, i));
}

static const ipsm_learnt_covariate *learnt_covariate(const ipsm_gp *gp,
                                                     const ipsm_saved_target *saved, int k)
{
    const char *name = gp->fit->training.covariates[gp->order[k]].name;
    return &((const ipsm_learnt_covariance *)saved->learnt)
                ->covariates[ipsm_saved_covariate_index(saved, name)];
}

// False if there is no memory.
static bool drop_idle(ipsm_gp *gp, const ipsm_saved_target *saved, tile_arena *arena)
{
    double *relevances = TILE_NEW(arena, double, gp->covariate_count);
    for (int k = 0; relevances && k < gp->covariate_count; k++)
        relevances[k] = learnt_covariate(gp, saved, k)->relevance;
    gp->covariance.idle = ((const ipsm_learnt_covariance *)saved->learnt)->idle;
    return relevances && ipsm_covariates_keep(gp, relevances, arena);
}

// A model of one output can take known errors too. False if there is no memory.
static bool load_coregion(ipsm_gp *gp, const ipsm_learnt_covariance *learnt, tile_arena *arena)
{
    ipsm_coregion *coregion = TILE_NEW(arena, ipsm_coregion, 1);
    if (!(gp->covariance.coregion = coregion))
        return false;
    *coregion = *learnt->outputs ? learnt->coregion : (ipsm_coregion){{{1}}, {{1}}};
    ipsm_coregion_complete(coregion, gp->joint);
    return true;
}

tile_status ipsm_gp_load(ipsm_gp *gp, const ipsm_saved_target *saved, ipsm_fit *fit)
{
    const ipsm_learnt_covariance *learnt = saved->learnt;
    size_t components = (size_t)learnt->component_count;
    if (components && fit->settings.fill_gaps)
        return tile_fail(
            fit->error,
            "%s rests on principal components, which need every layer, so it cannot do --fill-gaps",
            fit->settings.model->path);
    float *loadings = TILE_NEW(&fit->arena, float, components *(size_t)gp->quantity_count);
    if (!loadings || (!components && !drop_idle(gp, saved, &fit->arena)))
        return tile_no_memory(fit->error);
    if (components)
        ipsm_components_use(gp, (ipsm_components){learnt->component_count, loadings});
    // Ranges do not rest on the sites' spread here, so one site is enough for a distance.
    gp->spread = learnt->uses_distance ? 1 : 0;
    set_hyperparameters(gp, learnt->hyperparameters);
    double *relevance = gp->log_hyperparameters + IPSM_FIRST_RELEVANCE;
    for (size_t j = 0; j < components; j++)
        *relevance++ = log(learnt->component_relevances[j]);
    for (int k = 0; k < gp->covariate_count; k++) {
        const ipsm_variable *variable = &fit->training.covariates[gp->order[k]];
        const ipsm_learnt_covariate *covariate = learnt_covariate(gp, saved, k);
        if (covariate->loadings)
            memcpy(loadings + (size_t)k * components, covariate->loadings,
                   components * sizeof *loadings);
        else
            *relevance++ = log(covariate->relevance);
        if (variable->categorical)
            continue;
        gp->scalings[k] = covariate->scaling;
        shift_scaling(&gp->scalings[k], covariate->origin - variable->origin);
    }
    ipsm_covariance_set(gp);
    if ((gp->joint && !load_coregion(gp, learnt, &fit->arena)) ||
        !ipsm_sites_of(&gp->sites, gp, gp->samples, gp->sites.count, &fit->arena))
        return tile_no_memory(fit->error);
    if (learnt->with_distance[IPSM_NUGGET] > 0) {
        ipsm_gp *rival = ipsm_gp_add_distance(gp, 1, &fit->arena);
        if (!rival)
            return tile_no_memory(fit->error);
        set_hyperparameters(rival, learnt->with_distance);
        ipsm_covariance_set(rival);
    }
    return TILE_OK;
}

bool ipsm_gp_save(const ipsm_fit *fit, int index, ipsm_saved_target *saved, tile_arena *arena)
{
    const ipsm_kriged_target *target;
    const ipsm_gp *gp = ipsm_gp_of(fit, index, &target);
    ipsm_learnt_covariance *learnt = TILE_NEW(arena, ipsm_learnt_covariance, 1);
    ipsm_learnt_covariate *covariates =
        TILE_NEW(arena, ipsm_learnt_covariate, fit->training.covariate_count);
    if (!learnt || !covariates)
        return false;
    *learnt = (ipsm_learnt_covariance){.uses_distance = gp->spread > 0,
                                       .exact = gp->exact,
                                       .idle = gp->covariance.idle,
                                       .covariates = covariates,
                                       .component_count = gp->components.count,
                                       .extremes = target->extremes,
                                       .capped = target->capped};
    for (int i = 0; i < IPSM_FIRST_RELEVANCE; i++)
        learnt->hyperparameters[i] = ipsm_gp_hyperparameter(gp, i);
    int next = IPSM_FIRST_RELEVANCE, components = gp->components.count;
    for (int j = 0; j < components; j++)
        learnt->component_relevances[j] = ipsm_gp_hyperparameter(gp, next++);
    for (int k = 0; k < gp->covariate_count; k++) {
        ipsm_learnt_covariate *covariate = &covariates[gp->order[k]];
        covariate->scaling = gp->scalings[k];
        covariate->origin = fit->training.covariates[gp->order[k]].origin;
        if (components && k < gp->quantity_count)
            covariate->loadings = gp->components.loadings + (size_t)k * (size_t)components;
        else
            covariate->relevance = ipsm_gp_hyperparameter(gp, next++);
    }
    for (int a = 0; gp->joint && a < gp->joint->count; a++)
        learnt->outputs[a] = gp->joint->outputs[a].name;
    if (gp->joint)
        learnt->coregion = *gp->covariance.coregion;
    saved->learnt = learnt;
    return true;
}
