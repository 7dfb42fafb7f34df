// Chooses the sites that the search of optimise.c sees, and what the covariance is built on: the
// covariates themselves, or their principal components.
//
// A dense field would teach the covariance of that field alone. So a place is kept with the
//
//     chance = min(1, KEPT x its ground / the 95% point of all places' ground)
//
// Components are taken where a pilot search with them reaches a clearly higher log posterior.
//
//     chosen   kept sites
//     pilot    at most LARGEST_PILOT of those
//
// Reference: Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, section 5.2.
#include "base/numerics.h"
#include "base/random.h"
#include "base/sort.h"
#include "ipsm/methods/kriging/kriging.h"

#include <math.h>
#include <string.h>

enum {
    FEWEST_QUANTITIES = 24, // for components
    FEWEST_SITES = 16,
    LARGEST_PILOT = 500, // up to this many sites, the pilot is the whole search
    USUAL_PILOT = 300
};

static const double KEPT = 4;
// A survey that would lose a smaller share of its sites is even enough to keep them all.
static const double LEAST_LOSS = 0.1;
// What components must add to the log posterior, for each site of the pilot.
static const double LEAST_GAIN = 0.03;

// Returns the number of chosen sites. `scratch` has two doubles for each site.
static size_t thin(const ipsm_gp *gp, size_t *chosen, double *scratch)
{
    size_t sites = gp->sites.count, count = 0;
    double *ground = scratch, *sorted = scratch + sites;
    for (size_t from = 0, to = 0; from < sites; from = to) {
        double of_place = 0;
        while (to < sites && ipsm_same_place(gp, from, to))
            of_place += gp->ground[to++];
        for (size_t i = from; i < to; i++)
            sorted[i] = ground[i] = of_place;
    }
    tile_sort_doubles(sorted, sites);
    double usual = tile_empirical_quantile(sorted, sites, 0.95);
    for (size_t i = 0; i < sites; i++)
        if ((double)(tile_nth_random(gp->samples[i]->site + 1) >> 11) * 0x1p-53 <
            KEPT * ground[i] / usual)
            chosen[count++] = i;
    if ((double)count > (1 - LEAST_LOSS) * (double)sites)
        for (count = 0; count < sites; count++)
            chosen[count] = count;
    return count;
}

// Gives a copy of a Gaussian process hyperparameters of its own. False if there is no memory.
static bool detach(ipsm_gp *copy, tile_arena *arena)
{
    copy->log_hyperparameters =
        TILE_NEW(arena, double, IPSM_FIRST_RELEVANCE + copy->covariate_count);
    copy->covariance.rates = TILE_NEW(arena, double, copy->covariate_count);
    return !arena->failed;
}

typedef struct {
    ipsm_gp *gps[2];
    ipsm_search search;
    double reached[2];
} rival_searches;

static tile_status search_apart(void *argument, const tile_context *context, int64_t index)
{
    rival_searches *rivals = argument;
    ipsm_fit fit = {.pool = context->pool, .error = context->error};
    return ipsm_gp_optimise(rivals->gps[index], &rivals->search, &fit, &rivals->reached[index]);
}

// Searches with and without components, and leaves the better of the two in `gp`.
static tile_status try_components(ipsm_gp *gp, ipsm_components components, const double *variances,
                                  const size_t *pilot, size_t count, ipsm_fit *fit,
                                  tile_arena *arena)
{
    ipsm_gp rival = *gp;
    ipsm_components_use(&rival, components);
    if (!detach(&rival, &fit->arena) ||
        !ipsm_sites_of(&rival.sites, &rival, gp->samples, gp->sites.count, arena))
        return tile_no_memory(fit->error);
    rival_searches rivals = {{gp, &rival}, {pilot, count, variances}};
    TILE_TRY(tile_pool_run_apart(fit->pool, NULL, 2, search_apart, &rivals, fit->error));
    if (rivals.reached[1] <= rivals.reached[0] + LEAST_GAIN * (double)count)
        return TILE_OK;
    *gp = rival;
    return ipsm_sites_of(&gp->sites, gp, gp->samples, gp->sites.count, &fit->arena)
               ? TILE_OK
               : tile_no_memory(fit->error);
}

static tile_status find_scaling(void *context, tile_worker *worker, int64_t quantity,
                                tile_error *error)
{
    ipsm_gp *gp = context;
    float *scratch = tile_buffer_reserve(&worker->scratch[TILE_SCRATCH_OPERATION],
                                         gp->sites.count * sizeof *scratch);
    if (!scratch)
        return tile_no_memory(error);
    ipsm_scaling_find(gp, (int)quantity, scratch);
    return TILE_OK;
}

static tile_status learn(ipsm_gp *gp, ipsm_fit *fit, tile_arena *arena)
{
    size_t sites = gp->sites.count, *chosen = TILE_NEW(arena, size_t, sites), pilot[LARGEST_PILOT];
    double *scratch = TILE_NEW(arena, double, 2 * sites), variances[IPSM_MOST_COMPONENTS], reached;
    if (arena->failed)
        return tile_no_memory(fit->error);
    TILE_TRY(tile_pool_run(fit->pool, NULL, gp->quantity_count, find_scaling, gp, fit->error));
    size_t count = thin(gp, chosen, scratch), piloted = count > LARGEST_PILOT ? USUAL_PILOT : count;
    ipsm_components components = {0};
    // One missing covariate would spoil every component.
    bool offered = gp->quantity_count >= FEWEST_QUANTITIES && count >= FEWEST_SITES &&
                   !fit->settings.fill_gaps;
    if (!ipsm_sites_of(&gp->sites, gp, gp->samples, sites, &fit->arena) ||
        (offered && !ipsm_components_find(&components, variances, gp, chosen, count, &fit->arena)))
        return tile_no_memory(fit->error);
    if (components.count > 0) {
        for (size_t i = 0; i < piloted; i++)
            pilot[i] = chosen[i * count / piloted];
        TILE_TRY(try_components(gp, components, variances, pilot, piloted, fit, arena));
        if (piloted == count)
            return TILE_OK;
    }
    ipsm_search search = {chosen, count, variances};
    TILE_TRY(ipsm_gp_optimise(gp, &search, fit, &reached));
    // --select makes its own choice, from a ranking of all covariates.
    bool sheds = ipsm_gp_approximates(gp) && !gp->components.count && !fit->settings.select;
    return sheds ? ipsm_gp_drop_idle(gp, &search, fit) : TILE_OK;
}

tile_status ipsm_gp_learn(ipsm_gp *gp, ipsm_fit *fit)
{
    tile_arena arena = {0};
    tile_status status = learn(gp, fit, &arena);
    tile_arena_clear(&arena);
    return status;
}

ipsm_gp *ipsm_gp_add_distance(ipsm_gp *gp, double spread, tile_arena *arena)
{
    ipsm_gp *rival = TILE_NEW(arena, ipsm_gp, 1);
    if (rival)
        *rival = *gp;
    if (!rival || !detach(rival, arena))
        return NULL;
    memcpy(rival->log_hyperparameters, gp->log_hyperparameters,
           (size_t)(IPSM_FIRST_RELEVANCE + gp->covariance.covariates) * sizeof(double));
    rival->spread = spread;
    gp->with_distance = rival;
    return rival;
}

tile_status ipsm_gp_learn_distance(ipsm_gp *gp, double spread, ipsm_fit *fit)
{
    ipsm_gp *rival = ipsm_gp_add_distance(gp, spread, &fit->arena);
    if (!rival)
        return tile_no_memory(fit->error);
    size_t pilot[LARGEST_PILOT], count = TILE_MIN(gp->sites.count, LARGEST_PILOT);
    for (size_t i = 0; i < count; i++)
        pilot[i] = i * gp->sites.count / count;
    // A model does not keep the components' variances, so their rates take that part.
    double reached;
    return ipsm_gp_optimise(
        rival, &(ipsm_search){pilot, count, gp->covariance.rates, .keeps_coregion = true}, fit,
        &reached);
}
