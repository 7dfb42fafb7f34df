// Leaves out the covariates that hardly matter, since each one costs time at every cell of the map.
//
// Many such covariates add much the same to r^2 for any two sites. That sum smooths the covariance,
// so its mean stays in the model. Only between a site and itself did they add nothing, and the
// nugget takes over that part of the variance:
//
//     idle    = sum over those covariates of  rate x mean of (u - u')^2
//     r^2     = idle + what the other covariates add
//     nugget += environmental sills x (1 - exp(-sqrt(idle))) + linear x idle / 2
//
// The fewest of 16, 32, 64, ... covariates are kept that lose little of the likelihood.
#include "base/random.h"
#include "base/sort.h"
#include "ipsm/methods/kriging/kriging.h"

#include <math.h>
#include <string.h>

enum {
    FEWEST_KEPT = 16,
    PAIRS = 4096 // of sites, for a mean squared difference
};

// Of the log likelihood, for each site. It is about 1% of the errors' variance, and new samples
// lose less, since the relevances were fitted to these.
static const double MOST_LOSS = 0.006;

bool ipsm_covariates_keep(ipsm_gp *gp, const double *relevances, tile_arena *arena)
{
    ipsm_gp all = *gp;
    gp->order = TILE_NEW(arena, int, all.covariate_count);
    gp->scalings = TILE_NEW(arena, ipsm_scaling, all.covariate_count);
    gp->log_hyperparameters = TILE_NEW(arena, double, IPSM_FIRST_RELEVANCE + all.covariate_count);
    gp->covariance.rates = TILE_NEW(arena, double, all.covariate_count);
    if (arena->failed)
        return false;
    memcpy(gp->log_hyperparameters, all.log_hyperparameters, IPSM_FIRST_RELEVANCE * sizeof(double));
    gp->covariate_count = gp->quantity_count = 0;
    for (int k = 0; k < all.covariate_count; k++) {
        if (!(relevances[k] > 0))
            continue;
        int kept = gp->covariate_count++;
        gp->order[kept] = all.order[k];
        gp->scalings[kept] = all.scalings[k];
        gp->log_hyperparameters[IPSM_FIRST_RELEVANCE + kept] = log(relevances[k]);
        gp->quantity_count += k < all.quantity_count;
    }
    gp->covariance.covariates = gp->covariate_count;
    gp->covariance.quantities = gp->quantity_count;
    return true;
}

static double mean_squared_difference(const ipsm_gp *gp, int covariate)
{
    const double *features = gp->sites.features + covariate;
    size_t width = (size_t)gp->covariate_count;
    uint64_t seed = 0;
    double sum = 0;
    for (int pair = 0; pair < PAIRS; pair++) {
        double a = features[tile_next_random(&seed) % gp->sites.count * width];
        double b = features[tile_next_random(&seed) % gp->sites.count * width];
        sum += covariate < gp->quantity_count ? (a - b) * (a - b) : 2 * (a != b);
    }
    return sum / PAIRS;
}

static double lost_variance(const ipsm_covariance_model *model)
{
    double lost = model->linear * model->idle / 2,
           unlike = -expm1(IPSM_ROUNDING - sqrt(model->idle + IPSM_ROUNDING * IPSM_ROUNDING));
    for (int t = 0; t < IPSM_TERMS; t++)
        lost += ipsm_terms[t].environmental ? model->sills[t] * unlike : 0;
    return lost;
}

// Several outputs share the variance that the nugget takes over as they do the signal.
static bool move_to_noise(ipsm_covariance_model *model, double lost, tile_arena *arena)
{
    ipsm_coregion *moved = TILE_NEW(arena, ipsm_coregion, 1);
    if (!moved)
        return false;
    *moved = *model->coregion;
    for (int a = 0; a <= IPSM_WANTED; a++)
        for (int b = 0; b <= IPSM_WANTED; b++)
            moved->noise[a][b] = (model->nugget * moved->noise[a][b] + lost * moved->signal[a][b]) /
                                 (model->nugget + lost);
    model->coregion = moved;
    return true;
}

// False if there is no memory.
static bool keep_most_relevant(ipsm_gp *gp, int count, tile_arena *arena)
{
    int all = gp->covariate_count;
    double *relevances = TILE_NEW(arena, double, all), *sorted = TILE_NEW(arena, double, all);
    if (arena->failed)
        return false;
    for (int k = 0; k < all; k++)
        sorted[k] = relevances[k] = exp(gp->log_hyperparameters[IPSM_FIRST_RELEVANCE + k]);
    tile_sort_doubles(sorted, (size_t)all);
    for (int k = 0; k < all; k++)
        if (relevances[k] < sorted[all - count]) {
            gp->covariance.idle += gp->covariance.rates[k] * mean_squared_difference(gp, k);
            relevances[k] = 0;
        }
    if (!ipsm_covariates_keep(gp, relevances, arena))
        return false;
    // A rate is divided by the number of covariates, and must stay as it was.
    gp->log_hyperparameters[IPSM_SCALE] += log((double)gp->covariate_count / all);
    if (gp->joint && !move_to_noise(&gp->covariance, lost_variance(&gp->covariance), arena))
        return false;
    gp->log_hyperparameters[IPSM_NUGGET] =
        log(gp->covariance.nugget + lost_variance(&gp->covariance));
    ipsm_covariance_set(gp);
    return ipsm_sites_of(&gp->sites, gp, gp->samples, gp->sites.count, arena);
}

static tile_status try_keeping(ipsm_gp gp, int count, const ipsm_search *search, ipsm_fit *fit,
                               double *likelihood)
{
    tile_arena arena = {0};
    tile_status status = keep_most_relevant(&gp, count, &arena)
                             ? ipsm_gp_evaluate(&gp, search, fit, likelihood)
                             : tile_no_memory(fit->error);
    tile_arena_clear(&arena);
    return status;
}

tile_status ipsm_gp_drop_idle(ipsm_gp *gp, const ipsm_search *search, ipsm_fit *fit)
{
    if (gp->covariate_count <= FEWEST_KEPT)
        return TILE_OK;
    double with_all, with_some;
    TILE_TRY(ipsm_gp_evaluate(gp, search, fit, &with_all));
    for (int count = FEWEST_KEPT; count < gp->covariate_count; count *= 2) {
        TILE_TRY(try_keeping(*gp, count, search, fit, &with_some));
        if (with_some >= with_all - MOST_LOSS)
            return keep_most_relevant(gp, count, &fit->arena) ? TILE_OK
                                                              : tile_no_memory(fit->error);
    }
    return TILE_OK;
}
