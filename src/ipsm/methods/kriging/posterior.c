// The errors of several cells together: of a region's mean, which is block kriging, and between
// sites that might be sampled. A region is represented by d cells drawn at random, with shares a of
// its mean. Given n sites:
//
//     C        = K_dd - K_dn K_nn^-1 K_nd          the covariance of the cells' errors
//     variance = a' C a + nugget / cells           corrected for the drawing in of_region
//     limits   = mean -+ t sqrt(scale * variance)
//
// The scale and the degrees of freedom of Student's t come from the trials, in find_scale. A
// covariance that ignores distance takes for noise what neighbours have in common. So the kriging
// weights w that it gives are also judged under a covariance K* with distance, and the larger
// variance counts:
//
//     variance* = a' K*_dd a - 2 a' K*_dn w + w' K*_nn w + nugget* / cells
//
// For a change, the variance also grows by the squared bias of outputs/step.c.
//
//     a      cell_shares     d
//     K_nn   near.cholesky   n x n               kept as its Cholesky factor
//     rows                   (1 + singles) x n   a' K_dn, and then the first rows of K_dn
//
// References:
//     Journel and Huijbregts (1978), Mining Geostatistics: block kriging.
//     Satterthwaite (1946): the degrees of freedom of a weighted sum of variance estimates.

#include "base/numerics.h"

#include "ipsm/covariates/inputs.h"
#include "ipsm/methods/kriging/solve.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_CONDITIONS = 200,     // sites that a region's variance is conditioned on
    MOST_BESIDE_INDUCING = 1000, // the most such sites, where there are inducing values too
    MOST_CONDITIONS = 5000,      // sites that the covariance of candidates is conditioned on
    SINGLE_CELLS = 64            // cells whose variances stand for those of all in a region
};

// In a region's scale of errors, the scale of all sites counts as this many left-out errors.
static const double USUAL_ERRORS = 5;
// The correction in of_region is an estimate, and could leave a variance of 0 or less. So it may
// divide the variance by this much at most.
static const double MOST_REDUCTION = 10;
// The least scale of the errors of a change.
static const double LEAST_SCALE = 0.01;
// A squared bias loses so many times its variance. With less, chance would widen many intervals.
static const double STEP_DOUBT = 1.25;
// Of the mapped area.
static const double LARGE_SHARE = 0.2;

// A model without places is meant for another area. So its sites are put this far from the region,
// and from each other.
static const double FAR_AWAY = 1e9;

// The variance of a weighted mean of cells, in parts.
typedef struct {
    double all;    // as if the drawn cells were the whole region
    double single; // the mean variance of one cell
} mean_variance;

typedef struct {
    const ipsm_gp *gp;
    const ipsm_missingness *pattern;
    const ipsm_kriged_target *target;
    double usual_scale;    // the mean squared standardised residual of all sites
    double scale, freedom; // that mean for the region, and its degrees of freedom
    double with_distance;  // variance*, or 0
    const bool *holds;     // that of ipsm_region
    ipsm_step_bias step;   // zeros without `holds`
    ipsm_sites cells;
    int64_t region_cells; // of which those were drawn
    double share;         // of the mapped area
    double *cell_shares;  // in the region's mean; they add up to 1
    mean_variance prior;
    tile_arena arena;
} region_work;

// The covariances with other sites: a row for the region's mean, and one for each of its first
// `singles` cells. NULL if there is no memory.
static double *mean_and_singles(region_work *work, const ipsm_sites *others, size_t *singles)
{
    size_t count = work->cells.count, width = others->count;
    *singles = TILE_MIN(count, SINGLE_CELLS);
    double *matrix =
               ipsm_covariance_matrix(&work->gp->covariance, &work->cells, others, &work->arena),
           *rows = TILE_NEW(&work->arena, double, (*singles + 1) * width);
    if (!matrix || !rows)
        return NULL;
    cblas_dgemv(CblasRowMajor, CblasTrans, (int)count, (int)width, 1, matrix, (int)width,
                work->cell_shares, 1, 0, rows, 1);
    memcpy(rows + width, matrix, *singles * width * sizeof *rows);
    return rows;
}

// Adds the squared lengths of such rows, once they are whitened, to the variances, or subtracts
// them.
static void add_squares(mean_variance *variance, double sign, const double *rows, size_t width,
                        size_t singles)
{
    variance->all += sign * cblas_ddot((int)width, rows, 1, rows, 1);
    variance->single += sign *
                        cblas_ddot((int)(singles * width), rows + width, 1, rows + width, 1) /
                        (double)singles;
}

// x' M x for a symmetric matrix.
static double quadratic_form(const double *lower, const double *x, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++, lower += count)
        sum += x[i] * (2 * cblas_ddot((int)i, lower, 1, x, 1) + lower[i] * x[i]);
    return sum;
}

// Finds the variances before any site is known. False if there is no memory.
static bool find_prior(region_work *work)
{
    size_t count = work->cells.count, singles = TILE_MIN(count, SINGLE_CELLS);
    const double *matrix =
        ipsm_covariance_matrix(&work->gp->covariance, &work->cells, NULL, &work->arena);
    if (!matrix)
        return false;
    work->prior.all = quadratic_form(matrix, work->cell_shares, count);
    for (size_t i = 0; i < singles; i++)
        work->prior.single += matrix[i * count + i] / (double)singles;
    return true;
}

// Errors are larger in some regions than in others. The local scale is a mean of the squared
// standardised residuals, in which a site counts by its squared kriging weight times its variance.
// Its degrees of freedom are Satterthwaite's, lowered if all residuals have heavier tails than
// normal ones. It is then pooled with the scale of all sites.
static void find_scale(region_work *work, const ipsm_residuals *near, const double *kriging_weights)
{
    const double *surprises = work->target->surprises;
    double mean = work->target->mean_surprise;
    double total = 0, total_squares = 0, local_sum = 0;
    const ipsm_system_rows *rows = &near->rows;
    for (size_t i = 0; i < rows->sites.count;) {
        // With several outputs, a site weighs through the sum of them that its trials test.
        size_t site = rows->indices[i];
        double weight = 0, length = 0;
        for (size_t end = ipsm_site_end(rows, i); i < end; i++) {
            weight += kriging_weights[i] * ipsm_wanted_share(work->gp, rows, i);
            length += pow(ipsm_wanted_share(work->gp, rows, i), 2);
        }
        double share = pow(weight / fmax(length, 1), 2) * work->pattern->variances[site];
        total += share;
        total_squares += share * share;
        local_sum += share * surprises[site];
    }
    work->freedom = USUAL_ERRORS;
    work->scale = work->usual_scale = mean;
    if (!(mean > 0 && total_squares > 0))
        return;
    double local_freedom = total * total / total_squares * 2 /
                           fmax(work->target->mean_squared_surprise / (mean * mean) - 1, 2);
    work->freedom += local_freedom;
    work->scale =
        (USUAL_ERRORS * work->usual_scale + local_freedom * local_sum / total) / work->freedom;
}

// Turns the variance of the drawn cells' mean into that of the whole region's. The errors of single
// cells average out as 1 / their effective number, which is `drawn` for the drawn cells and `whole`
// for the region.
static double of_region(const region_work *work, mean_variance variance, double nugget)
{
    double drawn = cblas_ddot((int)work->cells.count, work->cell_shares, 1, work->cell_shares, 1);
    double whole = drawn * (double)work->cells.count / (double)work->region_cells;
    return fmax(variance.all - variance.single * (drawn - whole),
                fmax(variance.all, 0) / MOST_REDUCTION) +
           nugget * whole;
}

static bool judge_with_distance(region_work *work, const ipsm_residuals *near,
                                const double *kriging_weights, double single)
{
    const ipsm_covariance_model *model = &work->gp->with_distance->covariance;
    size_t cells = work->cells.count, sites = near->rows.sites.count;
    for (size_t i = 0; work->gp->fit->training.inputs->unlocated && i < sites; i++)
        near->rows.sites.places[i] = -FAR_AWAY * (double)(near->rows.indices[i] + 1);
    const double *of_cells = ipsm_covariance_matrix(model, &work->cells, NULL, &work->arena),
                 *between =
                     ipsm_covariance_matrix(model, &work->cells, &near->rows.sites, &work->arena);
    double *of_sites = ipsm_covariance_matrix(model, &near->rows.sites, NULL, &work->arena);
    if (!of_cells || !between || !of_sites)
        return false;
    ipsm_noise_add(work->gp, model, work->pattern, &near->rows, of_sites);
    double all = quadratic_form(of_cells, work->cell_shares, cells) +
                 quadratic_form(of_sites, kriging_weights, sites);
    for (size_t i = 0; i < cells; i++)
        all -= 2 * work->cell_shares[i] *
               cblas_ddot((int)sites, between + i * sites, 1, kriging_weights, 1);

    // Both covariances give one cell much the same error, but divide it differently.
    single =
        fmax(single + ipsm_wanted_nugget(&work->gp->covariance) - ipsm_wanted_nugget(model), 0);
    work->with_distance = of_region(work, (mean_variance){all, single}, ipsm_wanted_nugget(model));
    return true;
}

// The exact kriging variance, given the sites nearest to the region. More sites could only lower
// it.
static tile_status given_near_sites(region_work *work, mean_variance *variance, tile_error *error)
{

    size_t count = work->pattern->count, singles;
    size_t most =
        TILE_MIN(TILE_MAX(2 * work->cells.count, FEWEST_CONDITIONS),
                 work->pattern->precision_cholesky ? MOST_BESIDE_INDUCING : IPSM_MOST_EXACT);
    // Only the few large regions are worth the cost of so many sites with several outputs.
    if (work->pattern->precision_cholesky && work->share < LARGE_SHARE)
        most = TILE_MIN(most, (size_t)(MOST_BESIDE_INDUCING / ipsm_rows_per_site(work->gp)));
    size_t *order = count > most && work->gp->spread > 0
                        ? ipsm_sites_near(work->gp, work->pattern, &work->cells, most, &work->arena)
                        : ipsm_observed_sites(work->gp, work->pattern, &work->arena);
    if (!order)
        return tile_no_memory(error);
    // Where distance is ignored, a far site matters as much as a near one.
    if (work->gp->spread == 0)
        most = TILE_MAX(most, MOST_BESIDE_INDUCING);
    for (size_t i = 0; count > most && work->gp->spread == 0 && i < most; i++)
        order[i] = order[i * count / most];
    ipsm_residuals near;
    TILE_TRY(ipsm_residuals_start(&near, &(ipsm_inducing){.gp = work->gp}, work->pattern, order,
                                  TILE_MIN(count, most), &work->arena, error));
    double *rows = mean_and_singles(work, &near.rows.sites, &singles);
    if (!rows)
        return tile_no_memory(error);
    ipsm_solve_lower(near.cholesky, near.rows.sites.count, rows, singles + 1);
    *variance = work->prior;
    add_squares(variance, -1, rows, near.rows.sites.count, singles);
    ipsm_solve_upper(near.cholesky, near.rows.sites.count, rows, 1);
    find_scale(work, &near, rows);
    if (work->holds &&
        !ipsm_step_bias_find(work->gp, work->holds, &near, rows, &work->step, &work->arena))
        return tile_no_memory(error);
    return !work->gp->with_distance || judge_with_distance(work, &near, rows, variance->single)
               ? TILE_OK
               : tile_no_memory(error);
}

// The variance given what all sites say of the inducing values, and nothing of the residuals.
static tile_status given_inducing_values(region_work *work, mean_variance *variance,
                                         tile_error *error)
{
    ipsm_inducing inducing;
    TILE_TRY(ipsm_inducing_start(&inducing, work->gp, &work->arena, error));
    size_t width = inducing.sites.count, singles;
    double *rows = mean_and_singles(work, &inducing.sites, &singles);
    if (!rows)
        return tile_no_memory(error);
    ipsm_solve_lower(inducing.cholesky, width, rows, singles + 1);
    *variance = work->prior;
    add_squares(variance, -1, rows, width, singles);
    ipsm_solve_lower(work->pattern->precision_cholesky, width, rows, singles + 1);
    add_squares(variance, 1, rows, width, singles);
    return TILE_OK;
}

static tile_status find_limits(region_work *work, const ipsm_kriged_target *target,
                               const ipsm_region *region, double limits[2], tile_error *error)
{
    const ipsm_gp *gp = work->gp;
    bool logged = gp->fit->targets[target->index].logged;
    work->cell_shares = TILE_NEW(&work->arena, double, region->count);
    if (!work->cell_shares ||
        !ipsm_sites_of(&work->cells, gp, region->cells, region->count, &work->arena))
        return tile_no_memory(error);
    // An error in a logarithm counts for as much as the value that it multiplies.
    double total = 0;
    for (size_t i = 0; i < region->count; i++) {
        work->cell_shares[i] = region->cells[i]->weight * (logged ? region->values[i] : 1);
        total += work->cell_shares[i];
    }
    cblas_dscal((int)region->count, 1 / total, work->cell_shares, 1);
    // Under a model without places, the cells have none yet.
    const ipsm_inputs *inputs = gp->fit->training.inputs;
    for (size_t i = 0; gp->with_distance && inputs->unlocated && i < region->count; i++) {
        float place[IPSM_AXES];
        ipsm_place_point(&inputs->places, region->cells[i]->x, region->cells[i]->y, place);
        for (size_t axis = 0; axis < IPSM_AXES; axis++)
            work->cells.places[axis * region->count + i] = place[axis] + FAR_AWAY;
    }
    if (!find_prior(work))
        return tile_no_memory(error);
    mean_variance parts;
    TILE_TRY(given_near_sites(work, &parts, error));
    double variance = of_region(work, parts, ipsm_wanted_nugget(&gp->covariance));
    if (work->pattern->precision_cholesky && 2 * region->count > FEWEST_CONDITIONS) {
        TILE_TRY(given_inducing_values(work, &parts, error));
        variance = fmin(variance, of_region(work, parts, ipsm_wanted_nugget(&gp->covariance)));
    }
    // Visits that agree to the last digit must not give an interval of no width.
    if (gp->joint && gp->joint->change)
        work->scale = fmax(work->scale, LEAST_SCALE);
    double unit = work->scale * pow(target->sd * target->spread.optimism, 2);
    variance = fmax(variance, work->with_distance) * unit;
    // The bias from a step at the border counts as far as chance does not explain it.
    variance +=
        fmax(pow(work->step.bias * target->sd, 2) - STEP_DOUBT * work->step.variance * unit, 0);
    if (logged) {
        // The back-transform from medians to means is estimated from the samples, with an error.
        double single = (parts.single + ipsm_wanted_nugget(&gp->covariance)) * unit;
        variance += (expm1(single) - single) / (double)work->pattern->tested;
        // The step from the stand-in down to 0 is an error that the logarithms do not show.
        variance *= pow(target->spread.zero_widening, 2);
        // That back-transform suits the whole area, but a part of it may need another.
        single *= fmax(work->usual_scale / work->scale, 1);
        variance += (1 - region->share) * single * single / work->freedom;
    }
    // The excess of a lone value may be real or not.
    variance += target->excess * target->excess;
    double half =
        tile_student_quantile((1 + gp->fit->settings.interval) / 2, work->freedom) * sqrt(variance);
    limits[0] = logged ? region->mean * exp(-half)
                       : fmax(region->mean - half, target->lowest < 0 ? -INFINITY : 0);
    limits[1] = logged ? region->mean * exp(half) : region->mean + half;
    return TILE_OK;
}

tile_status ipsm_gp_region_limits(const ipsm_gp *gp, const ipsm_kriged_target *target,
                                  const ipsm_region *region, double limits[2], tile_error *error)
{
    region_work work = {.gp = gp,
                        .pattern = &gp->patterns[target->pattern],
                        .target = target,
                        .holds = region->holds,
                        .region_cells = region->cell_count,
                        .share = region->share};
    tile_status status =
        target->too_few ? TILE_OK : find_limits(&work, target, region, limits, error);
    tile_arena_clear(&work.arena);
    return status;
}

// Finds C between any samples, in the target's units, given an even choice of the sites.
static tile_status find_covariance(const ipsm_gp *gp, const ipsm_kriged_target *target,
                                   const ipsm_sample *const *samples, size_t count,
                                   double *covariance, tile_arena *arena, tile_error *error)
{
    const ipsm_missingness *pattern = &gp->patterns[target->pattern];
    size_t *order = ipsm_observed_sites(gp, pattern, arena),
           known = TILE_MIN(pattern->count, (size_t)(MOST_CONDITIONS / ipsm_rows_per_site(gp)));
    ipsm_sites sites;
    if (!order || !ipsm_sites_of(&sites, gp, samples, count, arena))
        return tile_no_memory(error);
    for (size_t i = 0; i < known; i++)
        order[i] = order[i * pattern->count / known];
    ipsm_residuals given;
    TILE_TRY(ipsm_residuals_start(&given, &(ipsm_inducing){.gp = gp}, pattern, order, known, arena,
                                  error));
    double *prior = ipsm_covariance_matrix(&gp->covariance, &sites, NULL, arena),
           *rows = ipsm_covariance_matrix(&gp->covariance, &sites, &given.rows.sites, arena);
    if (!prior || !rows)
        return tile_no_memory(error);
    known = given.rows.sites.count;
    ipsm_solve_lower(given.cholesky, known, rows, count);
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)count, (int)known, -1, rows,
                (int)known, 1, prior, (int)count);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j <= i; j++)
            covariance[i * count + j] = covariance[j * count + i] =
                prior[i * count + j] * target->sd * target->sd;
    return TILE_OK;
}

tile_status ipsm_gp_error_covariance(const ipsm_gp *gp, const ipsm_kriged_target *target,
                                     const ipsm_sample *const *sites, size_t count,
                                     double *covariance, double *noise, tile_error *error)
{
    tile_arena arena = {0};
    *noise = (ipsm_wanted_nugget(&gp->covariance) + IPSM_LEAST_NUGGET) * target->sd * target->sd;
    tile_status status = find_covariance(gp, target, sites, count, covariance, &arena, error);
    tile_arena_clear(&arena);
    return status;
}
