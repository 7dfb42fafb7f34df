// Finds the error and the kriging variance of each trial of trials.c, without a new solution.
//
// An exact solution has the precision Q = K^-1 and alpha = Q y. For the b sites B that leave,
//
//     errors = Q_BB^-1 alpha_B          their covariance = Q_BB^-1
//
// With several outputs, B has all rows of those sites, and the trial tests a sum of the last ones.
//
// The approximation has no Q, and a large B would be slow. There a small system of n sites shows
// what the loss of B adds to the error and the variance of the tried site left out alone. It lists
// sites that remain, then the nearest of B, and last the tried site. With K = L L', w = L^-1 y and
// l the last row of L, the sums over the listed sites of B are
//
//     added error = sum of l_j w_j      added variance = sum of l_j^2
//
//     Q        precision   sites x sites     over the sites where the pattern has values
//     alpha    alpha       columns x sites
//     Q_BB     block       b x b             with the tried site last
//     L        cholesky    n x n
//
// Reference: Ginsbourger and Schaerer (2021), Fast calculation of Gaussian process multiple-fold
// cross-validation residuals and their covariances.
#include "ipsm/methods/kriging/solve.h"

#include <cblas.h>
#include <math.h>

enum {
    LARGEST_BLOCK = 400,
    // The sites of the small system.
    NEAR_REMAINING = 160,
    FAR_REMAINING = 192,
    NEAR_TAKEN = 48
};

typedef struct {
    ipsm_gp *gp;
    ipsm_missingness *pattern;
    const double *precision, *alpha;
    size_t *observed;      // the pattern's sites
    ipsm_system_rows rows; // of those, without features
    size_t first;          // of the trials
} trial_pass;

typedef struct {
    const trial_pass *pass;
    const ipsm_trial *trial;
    bool taken;
} site_filter;

static bool passes(size_t site, const void *context)
{
    const site_filter *filter = context;
    return ipsm_site_informs(filter->pass->gp, filter->pass->pattern, site) &&
           site != filter->trial->site &&
           ipsm_trial_leaves_out(filter->pass->gp, filter->trial, site) == filter->taken;
}

// `block` has the rows of B. False without memory.
static bool through_precision(const trial_pass *pass, const ipsm_trial *trial, const size_t *block,
                              size_t size, double *errors, double *variance, tile_arena *arena)
{
    size_t count = pass->rows.sites.count, columns = (size_t)pass->pattern->column_count;
    double *matrix = TILE_NEW(arena, double, size *size),
           *vectors = TILE_NEW(arena, double, (columns + 1) * size);
    if (!matrix || !vectors)
        return false;
    for (size_t i = 0; i < size; i++) {
        for (size_t j = 0; j <= i; j++)
            matrix[i * size + j] = pass->precision[TILE_MAX(block[i], block[j]) * count +
                                                   TILE_MIN(block[i], block[j])];
        if (pass->rows.indices[block[i]] == trial->site)
            vectors[i] = ipsm_wanted_share(pass->gp, &pass->rows, block[i]);
        for (size_t c = 0; c < columns; c++)
            vectors[(c + 1) * size + i] = pass->alpha[c * count + block[i]];
    }
    *variance = ipsm_rows_leave_out(matrix, size, vectors, columns, errors);
    return true;
}

// Lists the small system. Returns its size, and gives the number of sites that remain.
static size_t list_system(const trial_pass *pass, const ipsm_trial *trial, size_t *listed,
                          size_t *remaining)
{
    const ipsm_gp *gp = pass->gp;
    const float *place = gp->samples[trial->site]->place;
    site_filter filter = {pass, trial, false};
    tile_kdquery query = {{place[0], place[1], place[2]}, INFINITY, passes, &filter};
    tile_neighbour near[NEAR_REMAINING];
    size_t wanted = (size_t)(NEAR_REMAINING / ipsm_rows_per_site(gp)),
           count = tile_kdtree_nearest(&gp->tree, &query, wanted, near),
           far = count < wanted ? 0
                                : TILE_MIN(pass->pattern->count,
                                           (size_t)(FAR_REMAINING / ipsm_rows_per_site(gp)));
    for (size_t i = 0; i < count; i++)
        listed[i] = near[i].point->index;
    for (size_t i = 0; i < far; i++) {
        size_t site = pass->observed[i * pass->pattern->count / far];
        if (passes(site, &filter) && ipsm_site_squared_distance(gp, trial->site, site) >
                                         near[wanted - 1].squared_distance * 1.001)
            listed[count++] = site;
    }
    *remaining = count;
    filter.taken = true;
    query.squared_reach = pow(1.001 * trial->radius, 2);
    size_t taken = tile_kdtree_nearest(&gp->tree, &query, NEAR_TAKEN, near);
    for (size_t i = 0; i < taken; i++)
        listed[count++] = near[i].point->index;
    listed[count++] = trial->site;
    return count;
}

static tile_status through_small_system(const trial_pass *pass, const ipsm_trial *trial,
                                        double *errors, double *variance, tile_arena *arena,
                                        tile_error *error)
{
    const ipsm_gp *gp = pass->gp;
    size_t listed[NEAR_REMAINING + FAR_REMAINING + NEAR_TAKEN + 1], remaining,
        count = list_system(pass, trial, listed, &remaining);
    ipsm_residuals system;
    TILE_TRY(ipsm_residuals_start(&system, &(ipsm_inducing){.gp = gp}, pass->pattern, listed, count,
                                  arena, error));
    const ipsm_system_rows *rows = &system.rows;
    size_t size = rows->sites.count, taken = 0, own;
    double *whitened = ipsm_observed_values(gp, pass->pattern, rows, arena),
           *last = TILE_NEW(arena, double, size);
    if (!whitened || !last)
        return tile_no_memory(error);
    while (rows->indices[taken] != listed[remaining])
        taken++;
    for (own = size; own > taken && rows->indices[own - 1] == trial->site; own--)
        cblas_daxpy((int)own, ipsm_wanted_share(gp, rows, own - 1),
                    system.cholesky + (own - 1) * size, 1, last, 1);
    for (size_t j = taken; j < own; j++)
        *variance += last[j] * last[j];
    for (int c = 0; c < pass->pattern->column_count; c++, whitened += size) {
        ipsm_solve_lower(system.cholesky, size, whitened, 1);
        for (size_t j = taken; j < own; j++)
            errors[c] += last[j] * whitened[j];
    }
    return TILE_OK;
}

// `errors` and `variance` come as those of the site left out alone.
static tile_status leave_out(const trial_pass *pass, const ipsm_trial *trial, double *errors,
                             double *variance, tile_arena *arena, tile_error *error)
{
    if (trial->radius == 0 && !ipsm_is_revisited(pass->gp, trial->site))
        return TILE_OK;
    size_t block[LARGEST_BLOCK + IPSM_MOST_OUTPUTS], size = 0, own = 0;
    while (pass->precision && pass->rows.indices[own] != trial->site)
        own++;
    for (size_t i = 0; pass->precision && i < pass->rows.sites.count && size < LARGEST_BLOCK; i++)
        if (pass->rows.indices[i] != trial->site &&
            ipsm_trial_leaves_out(pass->gp, trial, pass->rows.indices[i]))
            block[size++] = i;
    if (!pass->precision || size == LARGEST_BLOCK)
        return through_small_system(pass, trial, errors, variance, arena, error);
    for (size_t end = ipsm_site_end(&pass->rows, own); own < end; own++)
        block[size++] = own;
    return through_precision(pass, trial, block, size, errors, variance, arena)
               ? TILE_OK
               : tile_no_memory(error);
}

// A plain trial's results replace those of its site, for every column.
static tile_status run_trial(void *context, tile_worker *worker, int64_t index, tile_error *error)
{
    (void)worker;
    const trial_pass *pass = context;
    ipsm_gp *gp = pass->gp;
    ipsm_missingness *pattern = pass->pattern;
    ipsm_trial *trial = &gp->trials[pass->first + (size_t)index];
    double variance = pattern->variances[trial->site], *of_site = gp->errors + trial->site;
    if (!(variance > 0))
        return TILE_OK;
    tile_arena arena = {0};
    double *errors = TILE_NEW(&arena, double, pattern->column_count);
    if (!errors)
        return tile_no_memory(error);
    for (int c = 0; c < pattern->column_count; c++)
        errors[c] = of_site[(size_t)pattern->columns[c] * gp->sites.count];
    // Classes have no intervals, so their discs serve the area of applicability alone.
    tile_status status = trial->radius > 0 && gp->targets->class_count
                             ? TILE_OK
                             : leave_out(pass, trial, errors, &variance, &arena, error);
    for (int c = 0; c < pattern->column_count; c++) {
        int target = gp->targets->class_count ? 0 : pattern->columns[c];
        trial->errors[target] = errors[c];
        trial->variances[target] = variance;
        if (trial->radius == 0)
            of_site[(size_t)pattern->columns[c] * gp->sites.count] = errors[c];
    }
    if (trial->radius == 0)
        pattern->variances[trial->site] = variance;
    tile_arena_clear(&arena);
    return status;
}

bool ipsm_trials_need_precision(const ipsm_gp *gp)
{
    bool needed = gp->trial_count > gp->plain_count && !gp->targets->class_count;
    for (size_t i = 1; i < gp->sites.count; i++)
        needed = needed || ipsm_same_place(gp, i - 1, i);
    return needed;
}

tile_status ipsm_trials_run(ipsm_gp *gp, ipsm_missingness *pattern, const double *precision,
                            const double *alpha, ipsm_fit *fit, tile_arena *arena)
{
    trial_pass pass = {gp,
                       pattern,
                       precision,
                       alpha,
                       ipsm_observed_sites(gp, pattern, arena),
                       .first = gp->plain_count};
    if (!pass.observed ||
        !ipsm_observations_list(&pass.rows, gp, pattern, pass.observed, pattern->count, arena))
        return tile_no_memory(fit->error);
    // The discs go first, since they start from what the plain trials replace.
    TILE_TRY(tile_pool_run(fit->pool, NULL, (int64_t)(gp->trial_count - gp->plain_count), run_trial,
                           &pass, fit->error));
    pass.first = 0;
    TILE_TRY(
        tile_pool_run(fit->pool, NULL, (int64_t)gp->plain_count, run_trial, &pass, fit->error));
    // An untried site was predicted from its own repeat visits, which says nothing of a new place.
    for (size_t site = 0, next = 0; site < gp->sites.count; site++)
        if (next < gp->plain_count && gp->trials[next].site == site)
            next++;
        else if (ipsm_is_revisited(gp, site))
            pattern->variances[site] = 0;
    return TILE_OK;
}
