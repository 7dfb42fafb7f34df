// Finds the kernel's settings, by ascent on the marginal likelihood.
//
// Every setting has a normal prior on its logarithm, which holds it near a default unless the
// samples say otherwise. For the search alone, blocks of sites are taken to be independent.
#include "ipsm/methods/kriging/kriging.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROUNDS = 25,
    LARGEST_BLOCK = 900,
    MOST_BLOCKS = 8,
    SLOW_COUNT = 2000 // sites, from which on there is time to show progress
};

static const struct {
    double usual, sd;
} priors[IPSM_WEIGHTS + 1] = {
    [IPSM_ENVIRONMENTAL] = {0.2, 1.5}, [IPSM_SPATIAL] = {0.1, 1.5},
    [IPSM_JOINT] = {0.2, 1.5},         [IPSM_LINEAR] = {0.1, 1.5},
    [IPSM_SPATIAL_RANGE] = {0.1, 1.5}, [IPSM_JOINT_RANGE] = {0.3, 1.5},
    [IPSM_SCALE] = {0.3, 1},           [IPSM_NUGGET] = {0.3, 1.5},
    [IPSM_WEIGHTS] = {1, 1},
};

static const double FARTHEST = 8; // that a logarithm may go from its default

void ipsm_settings_default(double *settings, int covariates)
{
    for (int i = 0; i < IPSM_WEIGHTS + covariates; i++)
        settings[i] = log(priors[TILE_MIN(i, IPSM_WEIGHTS)].usual);
}

// Ranges are in units of the sites' spread. Where there is none, there is no distance.
void ipsm_kernel_set(ipsm_process *process)
{
    ipsm_kernel *kernel = &process->kernel;
    const double *settings = process->settings;
    bool spatial = process->spread > 0;
    kernel->environmental = exp(settings[IPSM_ENVIRONMENTAL]);
    kernel->linear = exp(settings[IPSM_LINEAR]);
    kernel->nugget = exp(settings[IPSM_NUGGET]);
    kernel->spatial = spatial ? exp(settings[IPSM_SPATIAL]) : 0;
    kernel->joint = spatial ? exp(settings[IPSM_JOINT]) : 0;
    kernel->spatial_decay = spatial ? exp(-settings[IPSM_SPATIAL_RANGE]) / process->spread : 0;
    kernel->joint_decay = spatial ? exp(-settings[IPSM_JOINT_RANGE]) / process->spread : 0;
    for (int k = 0; k < kernel->covariates; k++)
        kernel->rates[k] =
            exp(settings[IPSM_SCALE] + settings[IPSM_WEIGHTS + k]) / kernel->covariates;
}

typedef struct {
    const ipsm_kernel *kernel;
    ipsm_sites sites;
    double *products, *norms, *weighted;
    double *matrix; // the covariances, then their inverse, then the derivatives by them
} likelihood_work;

// `matrix` holds the derivatives by the products, and `by_norms` those by the norms.
static bool pull_weights(const likelihood_work *work, const double *by_norms, double *gradient,
                         tile_arena *arena)
{
    const ipsm_kernel *kernel = work->kernel;
    size_t count = work->sites.count, quantities = (size_t)kernel->quantities,
           width = (size_t)kernel->covariates;
    double *pulled = TILE_NEW(arena, double, quantities *count),
           *codes = TILE_NEW(arena, double, count);
    if (!pulled || !codes)
        return false;
    memcpy(pulled, work->weighted, quantities * count * sizeof *pulled);
    if (quantities > 0)
        cblas_dtrmm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, (int)count,
                    (int)quantities, 1, work->matrix, (int)count, pulled, (int)quantities);
    for (size_t at = 0; at < count * quantities; at++)
        gradient[IPSM_WEIGHTS + at % quantities] +=
            work->weighted[at] * (pulled[at] + by_norms[at / quantities] * work->weighted[at]);
    for (size_t k = quantities; k < width; k++) {
        double sum = 0;
        for (size_t i = 0; i < count; i++) {
            const double *row = work->matrix + i * count,
                         code = codes[i] = work->sites.features[i * width + k];
            sum += by_norms[i];
#pragma omp simd reduction(+ : sum)
            for (size_t j = 0; j <= i; j++)
                sum += codes[j] == code ? row[j] : 0;
        }
        gradient[IPSM_WEIGHTS + k] = sum * kernel->rates[k];
    }
    for (size_t k = 0; k < width; k++)
        gradient[IPSM_SCALE] += gradient[IPSM_WEIGHTS + k];
    return true;
}

static tile_status find_likelihood(const ipsm_process *process, const ipsm_pattern *pattern,
                                   const size_t *indices, size_t count, double *value,
                                   double *gradient, tile_arena *arena, tile_error *error)
{
    const ipsm_kernel *kernel = &process->kernel;
    size_t columns = (size_t)pattern->column_count;
    likelihood_work work = {kernel, .products = TILE_NEW(arena, double, count *count),
                            .norms = TILE_NEW(arena, double, count),
                            .matrix = TILE_NEW(arena, double, count *count)};
    double *values = TILE_NEW(arena, double, columns *count),
           *by_norms = TILE_NEW(arena, double, count);
    if (!ipsm_sites_pick(&work.sites, &process->sites, kernel->covariates, indices, count, arena) ||
        !ipsm_products(kernel, &work.sites, NULL, work.products, work.norms, &work.weighted, arena))
        return tile_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        ipsm_pairs pairs =
            ipsm_pairs_of(kernel, &work.sites, i, work.norms[i], &work.sites, work.norms, i + 1);
        TILE_DISPATCH(ipsm_covariance_row)
        (&pairs, work.products + i * count, work.matrix + i * count);
        work.matrix[i * count + i] +=
            kernel->nugget * pattern->noise[indices[i]] + IPSM_LEAST_NUGGET;
        for (size_t c = 0; c < columns; c++)
            values[c * count + i] =
                process->values[(size_t)pattern->columns[c] * process->sites.count + indices[i]];
    }
    if (!ipsm_factor(work.matrix, count))
        return tile_fail(error, "the covariance of the samples cannot be factored");
    ipsm_forward(work.matrix, count, values, columns);
    // A class that no site has, or a constant, says nothing.
    double varying = 0;
    for (size_t c = 0; c < columns; c++)
        varying += cblas_dasum((int)process->sites.count,
                               process->values + (size_t)pattern->columns[c] * process->sites.count,
                               1) > 0;
    varying = fmax(varying, 1);
    *value = -cblas_ddot((int)(columns * count), values, 1, values, 1) / (2 * varying);
    for (size_t i = 0; i < count; i++)
        *value -= log(work.matrix[i * count + i]);

    ipsm_backward(work.matrix, count, values, columns);
    ipsm_invert(work.matrix, count);
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, (int)count, (int)columns, 1 / varying,
                values, (int)count, -1, work.matrix, (int)count);
    memset(gradient, 0, (size_t)(IPSM_WEIGHTS + kernel->covariates) * sizeof *gradient);
    for (size_t i = 0; i < count; i++) {
        // Each entry below the diagonal stands for two.
        double *row = work.matrix + i * count;
        row[i] /= 2;
        gradient[IPSM_NUGGET] += row[i] * kernel->nugget * pattern->noise[indices[i]];
        ipsm_pairs pairs =
            ipsm_pairs_of(kernel, &work.sites, i, work.norms[i], &work.sites, work.norms, i + 1);
        double own = TILE_DISPATCH(ipsm_gradient_row)(&pairs, work.products + i * count, row,
                                                      by_norms, gradient);
        by_norms[i] += own;
    }
    return pull_weights(&work, by_norms, gradient, arena) ? TILE_OK : tile_no_memory(error);
}

tile_status ipsm_likelihood(const ipsm_process *process, const ipsm_pattern *pattern,
                            const size_t *indices, size_t count, double *value, double *gradient,
                            tile_error *error)
{
    tile_arena arena = {0};
    tile_status status =
        find_likelihood(process, pattern, indices, count, value, gradient, &arena, error);
    tile_arena_clear(&arena);
    return status;
}

typedef struct {
    const ipsm_pattern *pattern;
    size_t *indices, count;
    double *gradient;
} search_block;

typedef struct {
    ipsm_process *process;
    search_block blocks[MOST_BLOCKS + IPSM_MOST_DEPTHS];
    size_t block_count;
    double likelihood_weight; // of the blocks, against the prior
} ascent;

static tile_status differentiate(void *context, tile_worker *worker, int64_t index,
                                 tile_error *error)
{
    (void)worker;
    const ascent *own = context;
    const search_block *block = &own->blocks[index];
    double value;
    return ipsm_likelihood(own->process, block->pattern, block->indices, block->count, &value,
                           block->gradient, error);
}

static void add_block(ascent *own, const ipsm_pattern *pattern, const size_t *order, size_t count,
                      size_t step, tile_arena *arena)
{
    search_block block = {pattern, TILE_NEW(arena, size_t, count), 0,
                          TILE_NEW(arena, double, IPSM_WEIGHTS + own->process->kernel.covariates)};
    for (size_t i = 0; i < count && !arena->failed; i++)
        if (pattern->noise[order[i * step]] > 0)
            block.indices[block.count++] = order[i * step];
    if (block.count > 0)
        own->blocks[own->block_count++] = block;
}

// Of a large survey, half of the blocks are compact and show the short ranges, and half are spread
// over all of it. The patterns take turns, since depths say much the same.
static bool choose_blocks(ascent *own, tile_arena *arena)
{
    const ipsm_process *process = own->process;
    size_t count = process->sites.count, patterns = (size_t)process->pattern_count,
           *order = TILE_NEW(arena, size_t, count);
    for (size_t i = 0; order && i < count; i++)
        order[i] = i;
    if (!order)
        return false;
    size_t blocks = ipsm_sites_split(&process->sites, order, count, LARGEST_BLOCK),
           taken = TILE_MIN(blocks, MOST_BLOCKS);
    size_t turns = TILE_MAX(taken, patterns);
    for (size_t turn = 0; turn < turns; turn++) {
        size_t block = turn % taken * blocks / taken, first = block * count / blocks;
        const ipsm_pattern *pattern = &process->patterns[turn % patterns];
        if (blocks > MOST_BLOCKS && turn % 2)
            add_block(own, pattern, order + turn, count / blocks, blocks, arena);
        else
            add_block(own, pattern, order + first, (block + 1) * count / blocks - first, 1, arena);
    }
    int classes = 0;
    for (int c = 0; c < process->targets->class_count; c++)
        classes += process->targets->shares[c] > 0;
    own->likelihood_weight = classes ? TILE_MIN(classes - 1, 3)
                                     : fmin(process->target_count * (double)taken / (double)turns,
                                            fmin(1.5, 2 * (double)taken / (double)turns));
    return !arena->failed;
}

// Resilient propagation: a step grows while the slope keeps its sign, and halves when it turns.
static tile_status ascend(ascent *own, ipsm_fit *fit, tile_arena *arena)
{
    ipsm_process *process = own->process;
    int count = IPSM_WEIGHTS + process->kernel.covariates;
    double *steps = TILE_NEW(arena, double, count), *slopes = TILE_NEW(arena, double, count),
           *settings = process->settings;
    if (!choose_blocks(own, arena) || !steps || !slopes)
        return tile_no_memory(fit->error);
    for (int round = 0; round < ROUNDS; round++) {
        tile_progress(fit->pool->observer, process->sites.count >= SLOW_COUNT ? "fitting" : NULL,
                      (double)round / ROUNDS);
        ipsm_kernel_set(process);
        TILE_TRY(tile_pool_run(fit->pool, NULL, (int64_t)own->block_count, differentiate, own,
                               fit->error));
        for (int i = 0; i < count; i++) {
            double usual = log(priors[TILE_MIN(i, IPSM_WEIGHTS)].usual),
                   sd = priors[TILE_MIN(i, IPSM_WEIGHTS)].sd;
            double slope = (usual - settings[i]) / (sd * sd);
            for (size_t b = 0; b < own->block_count; b++)
                slope += own->likelihood_weight * own->blocks[b].gradient[i];
            // A slope of rounding errors must not pick a direction.
            slope = fabs(slope) < 1e-6 ? 0 : slope;
            steps[i] = round == 0              ? 0.3
                       : slope * slopes[i] > 0 ? fmin(steps[i] * 1.2, 1)
                       : slope * slopes[i] < 0 ? steps[i] / 2
                                               : steps[i];
            slopes[i] = slope * slopes[i] < 0 ? 0 : slope;
            settings[i] = fmin(fmax(settings[i] + steps[i] * ((slopes[i] > 0) - (slopes[i] < 0)),
                                    usual - FARTHEST),
                               usual + FARTHEST);
        }
    }
    tile_progress(fit->pool->observer, process->sites.count >= SLOW_COUNT ? "fitting" : NULL, 1);
    return TILE_OK;
}

// The likeliest settings of a small survey have followed its noise a little.
static void shrink(ipsm_process *process)
{
    double share = 100.0 / (200 + (double)TILE_MAX(process->sites.count, 300));
    for (int i = 0; i < IPSM_WEIGHTS + process->kernel.covariates; i++)
        process->settings[i] +=
            share * (log(priors[TILE_MIN(i, IPSM_WEIGHTS)].usual) - process->settings[i]);
}

tile_status ipsm_process_search(ipsm_process *process, ipsm_fit *fit)
{
    ipsm_settings_default(process->settings, process->kernel.covariates);
    bool varies = false;
    for (int t = 0; t < process->target_count; t++)
        varies = varies || process->targets[t].sd > 0;
    tile_arena arena = {0};
    tile_status status = varies ? ascend(&(ascent){process}, fit, &arena) : TILE_OK;
    tile_arena_clear(&arena);
    shrink(process);
    ipsm_kernel_set(process);
    return status;
}
