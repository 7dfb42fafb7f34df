// Searches for the hyperparameters with the greatest posterior density, by ascent on the likelihood
// of likelihood.c and the normal priors of terms.h. For this search alone, blocks of sites are
// taken to be independent, so their log likelihoods add up.
//
// The search moves the logarithms of the hyperparameters. Where m components with the variances v
// stand in for the quantities, it also moves an exponent g, and then
//
//     relevance of a component = m v^g / sum of v^g * its own factor
//
//     position, centres, sds   hyperparameters + 1 + those of outputs/coregion.c; the one is g
//     gradient                 hyperparameters       of each block
//
// Reference: Riedmiller and Braun (1993), A direct adaptive method for faster backpropagation
// learning: the RPROP algorithm.
#include "base/numerics.h"
#include "ipsm/methods/kriging/observations.h"

#include <math.h>
#include <string.h>

enum {
    ROUNDS = 25,

    MOST_BLOCKS = 8,

    MOST_SMALL_BLOCKS = 32,
    ROUNDS_IN_SMALL_BLOCKS = 20,
    SLOW_COUNT = 2000,    // with this many sites, progress is shown
    MOST_UNSCREENED = 32, // covariates that start with equal relevances
    BINS = 8
};

// A logarithm stays within this distance of its prior's centre.
static const double FARTHEST = 8;
// A smaller derivative may be rounding error, and must not pick a direction.
static const double LEAST_DERIVATIVE = 1e-6;
// The columns of one Gaussian process are correlated, so together they count as at most this many
// independent ones against the prior.
static const double MOST_INDEPENDENT_CLASSES = 3, MOST_INDEPENDENT_DEPTHS = 1.5;

// The priors that differ for components, in which a property is often nearly linear.
static const double LINEAR_IN_COMPONENTS = 1, NUGGET_IN_COMPONENTS = 0.1, EXPONENT = 0.4,
                    EXPONENT_SD = 0.3;

static double log_prior_median(int hyperparameter)
{
    return log(ipsm_hyperparameters[TILE_MIN(hyperparameter, IPSM_FIRST_RELEVANCE)].prior_median);
}

void ipsm_hyperparameters_default(double *logarithms, int covariates)
{
    for (int i = 0; i < IPSM_FIRST_RELEVANCE + covariates; i++)
        logarithms[i] = log_prior_median(i);
}

// Ranges are in units of the sites' spread. A spread of 0 turns the spatial terms off.
void ipsm_covariance_set(ipsm_gp *gp)
{
    ipsm_covariance_model *model = &gp->covariance;
    const double *logarithms = gp->log_hyperparameters;
    bool spatial = gp->spread > 0;
    for (int t = 0; t < IPSM_TERMS; t++) {
        bool ranged = ipsm_term_is_spatial(t);
        model->sills[t] = ranged && !spatial ? 0 : exp(logarithms[ipsm_terms[t].sill]);
        model->decays[t] =
            ranged && spatial ? exp(-logarithms[ipsm_terms[t].range]) / gp->spread : 0;
    }
    model->linear = exp(logarithms[IPSM_LINEAR_SILL]);
    model->nugget = exp(logarithms[IPSM_NUGGET]);
    for (int k = 0; k < model->covariates; k++)
        model->rates[k] =
            exp(logarithms[IPSM_SCALE] + logarithms[IPSM_FIRST_RELEVANCE + k]) / model->covariates;
}

typedef struct {
    const ipsm_missingness *pattern;
    size_t *indices, count;
    double value, *gradient;
    ipsm_coregion *by_coregion; // NULL for one output
} likelihood_block;

typedef struct {
    ipsm_gp *gp;
    const ipsm_search *search;
    likelihood_block blocks[MOST_SMALL_BLOCKS + IPSM_MOST_DEPTHS];
    size_t block_count;
    double likelihood_weight; // multiplies the blocks' log likelihood, against the prior
    int count;                // of the hyperparameters
    int size;                 // of the position
    double *position, *centres, *sds;
    ipsm_coregion *coregion;  // NULL unless it is searched for
    double mean_log_variance; // of the components, weighted by v^g
} ascent;

static size_t rows_of(const ascent *optimiser)
{
    return (size_t)((double)optimiser->search->count * ipsm_rows_per_site(optimiser->gp));
}

static bool has_small_blocks(const ascent *optimiser)
{
    return rows_of(optimiser) > IPSM_MOST_EXACT && !optimiser->gp->exact;
}

static tile_status differentiate(void *context, tile_worker *worker, int64_t index,
                                 tile_error *error)
{
    (void)worker;
    ascent *optimiser = context;
    likelihood_block *block = &optimiser->blocks[index];
    TILE_TRY(ipsm_likelihood(optimiser->gp, block->pattern, block->indices, block->count,
                             &block->value, block->gradient, block->by_coregion, error));
    if (optimiser->coregion)
        ipsm_coregion_gradient(optimiser->gp->joint, optimiser->position + optimiser->count + 1,
                               block->by_coregion, block->gradient + optimiser->count + 1);
    return TILE_OK;
}

static tile_status differentiate_blocks(ascent *optimiser, ipsm_fit *fit)
{
    return tile_pool_run(fit->pool, NULL, (int64_t)optimiser->block_count, differentiate, optimiser,
                         fit->error);
}

// Adds a block of sites, less those where the pattern has no value.
static void add_block(ascent *optimiser, const ipsm_missingness *pattern, const size_t *order,
                      size_t count, tile_arena *arena)
{
    likelihood_block block = {
        .pattern = pattern,
        .indices = TILE_NEW(arena, size_t, count),
        .gradient = TILE_NEW(arena, double, optimiser->count + 1 + IPSM_MOST_OUTPUT_PARAMETERS),
        .by_coregion = optimiser->gp->joint ? TILE_NEW(arena, ipsm_coregion, 1) : NULL};
    for (size_t i = 0; i < count && !arena->failed; i++)
        if (ipsm_site_informs(optimiser->gp, pattern, order[i]))
            block.indices[block.count++] = order[i];
    if (block.count > 0)
        optimiser->blocks[optimiser->block_count++] = block;
}

// Orders the sites block after block: first `wide` blocks that each span the whole area, and then
// compact ones of the other sites. `order` comes in compact blocks.
static void spread_blocks(size_t *order, size_t count, size_t blocks, size_t wide, size_t *scratch)
{
    size_t placed = 0;
    for (size_t block = 0; block < wide; block++)
        for (size_t i = block * blocks / wide; i < count; i += blocks) {
            scratch[placed++] = order[i];
            order[i] = SIZE_MAX;
        }
    for (size_t i = 0; i < count; i++)
        if (order[i] != SIZE_MAX)
            scratch[placed++] = order[i];
    memcpy(order, scratch, count * sizeof *order);
}

// Chooses the blocks whose likelihood is climbed. Compact ones show the short ranges, and in a
// large survey wide ones show the long ranges. Each block uses one missing-data pattern, in
// rotation: the depths of a property are so alike that using all would add little but time.
static bool choose_blocks(ascent *optimiser, tile_arena *arena)
{
    const ipsm_gp *gp = optimiser->gp;
    size_t count = optimiser->search->count, rows = rows_of(optimiser);
    size_t patterns = (size_t)gp->pattern_count, *order = TILE_NEW(arena, size_t, 2 * count);
    if (!order)
        return false;
    memcpy(order, optimiser->search->sites, count * sizeof *order);
    bool small_blocks = has_small_blocks(optimiser);
    size_t blocks =
        small_blocks ? (rows + IPSM_SMALL_SEARCH_BLOCK - 1) / IPSM_SMALL_SEARCH_BLOCK : 1;
    while (blocks * IPSM_SEARCH_BLOCK < rows)
        blocks *= 2;
    size_t taken = TILE_MIN(blocks, small_blocks ? MOST_SMALL_BLOCKS : MOST_BLOCKS),
           turns = TILE_MAX(taken, patterns),
           wide = rows <= IPSM_MOST_EXACT ? 0
                  : blocks > taken        ? taken / 2
                                          : taken / 4;
    ipsm_sites_split(&gp->sites, order, count, blocks);
    spread_blocks(order, count, blocks, wide, order + count);
    for (size_t turn = 0; turn < turns; turn++) {
        size_t block = turn % taken;
        if (block >= wide)
            block = wide + (block - wide) * (blocks - wide) / (taken - wide);
        size_t first = block * count / blocks;
        add_block(optimiser, &gp->patterns[turn % patterns], order + first,
                  (block + 1) * count / blocks - first, arena);
    }
    int classes = 0;
    for (int c = 0; c < gp->targets->class_count; c++)
        classes += gp->targets->shares[c] > 0;
    if (classes)
        optimiser->likelihood_weight = fmin(classes - 1, MOST_INDEPENDENT_CLASSES);
    else
        optimiser->likelihood_weight =
            fmin(gp->target_count * (double)taken / (double)turns,
                 fmin(MOST_INDEPENDENT_DEPTHS, 2 * (double)taken / (double)turns));
    return !arena->failed;
}

// The share of a column's variance that bins of one feature explain, beyond what chance could.
static double association(const ipsm_gp *gp, const double *column, const double *noise, int feature)
{
    double sums[BINS] = {0}, counts[BINS] = {0}, squares = 0, total = 0, explained = 0;
    for (size_t i = 0; i < gp->sites.count; i++) {
        double u = gp->sites.features[i * (size_t)gp->covariance.covariates + (size_t)feature];
        int bin =
            (int)(feature < gp->covariance.quantities ? fmin(fmax(2 * u + BINS / 2.0, 0), BINS - 1)
                                                      : fmod(fabs(u), BINS));
        sums[bin] += column[i];
        counts[bin] += noise[i] > 0;
        total += noise[i] > 0;
        squares += column[i] * column[i];
    }
    for (int bin = 0; bin < BINS; bin++)
        explained += counts[bin] > 0 ? sums[bin] * sums[bin] / counts[bin] : 0;
    return squares > 0 ? fmax(explained / squares - 3 * BINS / total, 0) : 0;
}

// Among hundreds of equal relevances, all sites are equally far apart and the gradient is blind to
// a curved relation. So a covariate starts higher as far as it explains the values on its own.
static void screen_covariates(ascent *optimiser)
{
    const ipsm_gp *gp = optimiser->gp;
    const ipsm_missingness *pattern = gp->patterns;
    int count = gp->covariance.covariates,
        columns = gp->joint ? gp->joint->count : TILE_MIN(pattern->column_count, IPSM_MOST_DEPTHS);
    double *relevances = optimiser->position + IPSM_FIRST_RELEVANCE, total = 0.1, mean = 0;
    for (int k = 0; k < count; k++) {
        for (int c = 0; c < columns; c++)
            relevances[k] +=
                association(gp,
                            (gp->joint ? gp->joint->values : gp->values) +
                                (size_t)(gp->joint ? c : pattern->columns[c]) * gp->sites.count,
                            gp->joint ? gp->joint->noise + (size_t)c * gp->sites.count
                                      : pattern->noise,
                            k) /
                columns;
        total += relevances[k];
    }
    for (int k = 0; k < count; k++) {
        relevances[k] = log1p(count * relevances[k] / total);
        mean += relevances[k] / count;
    }
    for (int k = 0; k < count; k++)
        relevances[k] -= mean;
}

static bool start(ascent *optimiser, tile_arena *lasting, tile_arena *arena)
{
    const ipsm_gp *gp = optimiser->gp;
    int count = optimiser->count, room = count + 1 + IPSM_MOST_OUTPUT_PARAMETERS;
    optimiser->position = TILE_NEW(arena, double, room);
    optimiser->centres = TILE_NEW(arena, double, room);
    optimiser->sds = TILE_NEW(arena, double, room);
    if (gp->joint && !optimiser->search->keeps_coregion)
        optimiser->coregion = TILE_NEW(lasting, ipsm_coregion, 1);
    if (arena->failed || lasting->failed)
        return false;
    optimiser->size = count + 1;
    if (optimiser->coregion)
        optimiser->size += ipsm_coregion_priors(gp->joint, optimiser->centres + count + 1,
                                                optimiser->sds + count + 1);
    ipsm_hyperparameters_default(optimiser->centres, gp->covariance.covariates);
    for (int i = 0; i < count; i++)
        optimiser->sds[i] = ipsm_hyperparameters[TILE_MIN(i, IPSM_FIRST_RELEVANCE)].prior_sd;
    optimiser->centres[count] = EXPONENT;
    optimiser->sds[count] = EXPONENT_SD;
    if (gp->components.count) {
        optimiser->centres[IPSM_LINEAR_SILL] = log(LINEAR_IN_COMPONENTS);
        optimiser->centres[IPSM_NUGGET] = log(NUGGET_IN_COMPONENTS);
    }
    memcpy(optimiser->position, optimiser->centres, (size_t)optimiser->size * sizeof(double));
    if (!gp->components.count && gp->covariance.covariates > MOST_UNSCREENED)
        screen_covariates(optimiser);
    return true;
}

// Gives the Gaussian process the hyperparameters of the position.
static void apply(ascent *optimiser)
{
    ipsm_gp *gp = optimiser->gp;
    int components = gp->components.count;
    double exponent = optimiser->position[optimiser->count], total = 0;
    memcpy(gp->log_hyperparameters, optimiser->position, (size_t)optimiser->count * sizeof(double));
    for (int j = 0; j < components; j++)
        total += pow(optimiser->search->variances[j], exponent);
    optimiser->mean_log_variance = 0;
    for (int j = 0; j < components; j++) {
        double share = pow(optimiser->search->variances[j], exponent) / total;
        gp->log_hyperparameters[IPSM_FIRST_RELEVANCE + j] += log(components * share);
        optimiser->mean_log_variance += share * log(optimiser->search->variances[j]);
    }
    ipsm_covariance_set(gp);
    if (!optimiser->coregion)
        return;
    ipsm_coregion_set(optimiser->coregion, gp->joint, optimiser->position + optimiser->count + 1);
    gp->covariance.coregion = optimiser->coregion;
}

static double derivative_of(const ascent *optimiser, int i)
{
    double sum = 0;
    for (const likelihood_block *block = optimiser->blocks;
         block < optimiser->blocks + optimiser->block_count; block++) {
        sum += block->gradient[i];
        for (int j = 0; i == optimiser->count && j < optimiser->gp->components.count; j++)
            sum += block->gradient[IPSM_FIRST_RELEVANCE + j] *
                   (log(optimiser->search->variances[j]) - optimiser->mean_log_variance);
    }
    return optimiser->likelihood_weight * sum +
           (optimiser->centres[i] - optimiser->position[i]) / pow(optimiser->sds[i], 2);
}

static double log_posterior(const ascent *optimiser)
{
    double sum = 0;
    for (size_t b = 0; b < optimiser->block_count; b++)
        sum += optimiser->likelihood_weight * optimiser->blocks[b].value;
    for (int i = 0; i < optimiser->size; i++)
        sum -= pow((optimiser->position[i] - optimiser->centres[i]) / optimiser->sds[i], 2) / 2;
    return sum;
}

// Climbs the log posterior by Rprop.
static tile_status ascend(ascent *optimiser, ipsm_fit *fit, double *reached, tile_arena *arena)
{
    int count = optimiser->count,
        rounds = has_small_blocks(optimiser) ? ROUNDS_IN_SMALL_BLOCKS : ROUNDS;
    const char *label = optimiser->search->count >= SLOW_COUNT ? "fitting" : NULL;
    tile_rprop *steps = TILE_NEW(arena, tile_rprop, optimiser->size);
    if (!steps)
        return tile_no_memory(fit->error);
    for (int i = 0; i < optimiser->size; i++) {
        bool fine = i == count || (i > count && optimiser->sds[i] < 0.5);
        steps[i] =
            (tile_rprop){.step = fine ? 0.1 : 0.3, .largest_step = fine ? 0.2 : 1, .growth = 1.2};
    }
    for (int round = 0; round < rounds; round++) {
        tile_progress(fit->pool->observer, label, (double)round / rounds);
        apply(optimiser);
        TILE_TRY(differentiate_blocks(optimiser, fit));
        *reached = log_posterior(optimiser) / fmax(optimiser->likelihood_weight, 1);
        for (int i = 0; i < optimiser->size; i++) {
            double derivative = derivative_of(optimiser, i), centre = optimiser->centres[i],
                   farthest = i != count ? FARTHEST : 2 * EXPONENT_SD;
            derivative = fabs(derivative) < LEAST_DERIVATIVE ? 0 : derivative;
            double moved = optimiser->position[i] + tile_rprop_move(&steps[i], derivative);
            optimiser->position[i] = fmin(fmax(moved, centre - farthest), centre + farthest);
        }
    }
    tile_progress(fit->pool->observer, label, 1);
    return TILE_OK;
}

// The optimum of a small survey overfits its noise a little. So each logarithm moves towards its
// prior's centre, by the share 100 / (200 + sites) and by a fifth at most.
static void shrink(ascent *optimiser, size_t sites)
{
    double share = 100.0 / (200 + (double)TILE_MAX(sites, 300));
    for (int i = 0; i <= optimiser->count; i++)
        optimiser->position[i] += share * (optimiser->centres[i] - optimiser->position[i]);
}

tile_status ipsm_gp_optimise(ipsm_gp *gp, const ipsm_search *search, ipsm_fit *fit, double *reached)
{
    bool varies = false;
    for (int t = 0; t < gp->target_count; t++)
        varies = varies || gp->targets[t].sd > 0;
    tile_arena arena = {0};
    ascent optimiser = {gp, search, .count = IPSM_FIRST_RELEVANCE + gp->covariance.covariates};
    tile_status status = start(&optimiser, &fit->arena, &arena) && choose_blocks(&optimiser, &arena)
                             ? TILE_OK
                             : tile_no_memory(fit->error);
    *reached = 0;
    if (status == TILE_OK && varies)
        status = ascend(&optimiser, fit, reached, &arena);
    if (status == TILE_OK) {
        shrink(&optimiser, search->count);
        apply(&optimiser);
    }
    tile_arena_clear(&arena);
    return status;
}

tile_status ipsm_gp_evaluate(ipsm_gp *gp, const ipsm_search *search, ipsm_fit *fit, double *value)
{
    tile_arena arena = {0};
    ascent optimiser = {gp, search, .count = IPSM_FIRST_RELEVANCE + gp->covariance.covariates};
    tile_status status = choose_blocks(&optimiser, &arena) ? differentiate_blocks(&optimiser, fit)
                                                           : tile_no_memory(fit->error);
    double sum = 0, sites = 0;
    for (size_t b = 0; b < optimiser.block_count; b++) {
        sum += optimiser.blocks[b].value;
        sites += (double)optimiser.blocks[b].count;
    }
    *value = sum / fmax(sites, 1);
    tile_arena_clear(&arena);
    return status;
}
