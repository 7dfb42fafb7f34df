// Learns from the trials how large the error at a cell is likely to be: its spread.
//
// The exact variance at a cell would cost a solve. It is known for the trials, and is regressed
// there on figures that are cheap at any cell: the similarities S and E to the sites, and the
// distance d to the nearest one.
//
//     x        = (1, 1 - max S, 1 - (max S)^2, h, sqrt(h), f . f, 1 - (max E)^2,
//                 1 - exp(-2 d / range) for each range)                h = 1 / (1 + sum of S^2)
//     variance = x . terms                                             terms >= 0
//
// Real errors are larger in some places than the covariance says. So their sizes are regressed too,
// as Laplace errors with a logarithmic link and priors on the slopes:
//
//     z      = (prediction - its mean) / the target's SD         level = sign(z) log(1 + |z|)
//     signs  = (level, max(level, 0), log variance, log local scale, log(1 + d / d0),
//               0 or 1 for each common class), each kept within its range over the trials
//     spread = the target's SD * sqrt(variance) * exp(intercept + signs . slopes)
//
// The local scale is a mean of what the other signs leave unexplained at the sites, weighted by S^4
// and their ground. d0 is half the median distance of the map. cells.simd.c applies all this to
// cells.
//
//     gram          TERMS x TERMS     the weighted sum of x x'
//     signs         residuals x w     w is `width`, and the last of them is 1, for the intercept
//     information   w x w             Fisher's, with the priors
//
// Reference: Smyth (1989), Generalized linear models with varying dispersion.
#include "ipsm/methods/kriging/calibration.h"

#include "base/numerics.h"
#include "base/sort.h"

#include <math.h>
#include <string.h>

enum {
    TERMS = IPSM_VARIANCE_TERMS,
    MOST_SLOPES = IPSM_SIGNS + IPSM_MOST_SCALED_CLASSES + 1,
    FEWEST_IN_CLASS = 5, // sites
    ROUNDS = 40
};

static const struct {
    double centre, sd;
} priors[IPSM_SIGNS] = {
    [IPSM_SIGN_LEVEL] = {0, 0.3},    [IPSM_SIGN_EXCESS] = {0, 0.3},
    [IPSM_SIGN_VARIANCE] = {0, 0.1}, [IPSM_SIGN_LOCAL_SCALE] = {0.9, 0.25},
    [IPSM_SIGN_DISTANCE] = {0, 0.1},
};
// Most classes have the usual errors and a few have quite others, so their prior is Cauchy's, of
// this scale.
static const double CLASS_SCALE = 0.3;

// In the regression for the variance, every plain trial counts for this share of its ground. That
// keeps the variance right beside a site, even where few cells lie there.
static const double PLAIN_SHARE = 0.1;

// The nugget in the variance is that of a sample of mean weight.
static void fit_terms(const ipsm_target_trials *calibration, ipsm_spread *spread)
{
    const ipsm_gp *gp = calibration->gp;
    const ipsm_missingness *pattern = &gp->patterns[gp->targets[calibration->index].pattern];
    double gram[TERMS * TERMS] = {0}, moments[TERMS] = {0}, terms[TERMS], x[TERMS];
    for (size_t i = 0; i < gp->trial_count; i++) {
        const ipsm_trial *trial = &gp->trials[i];
        if (!(trial->variances[calibration->index] > 0) || !ipsm_site_is_complete(gp, trial->site))
            continue;
        double variance = fmax(
                   trial->variances[calibration->index] - ipsm_known_variance(gp, trial->site) +
                       ipsm_wanted_nugget(&gp->covariance) * (1 - pattern->noise[trial->site]),
                   IPSM_LEAST_NUGGET),
               weight = (trial->weight +
                         (i < gp->plain_count ? PLAIN_SHARE * gp->ground[trial->site] : 0)) /
                        variance;
        for (size_t k = 0; k < TERMS; k++)
            x[k] = ipsm_trial_result(calibration, k, i);
        for (size_t k = 0; k < TERMS; k++) {
            moments[k] += weight * x[k] * variance;
            for (size_t l = 0; l < TERMS; l++)
                gram[k * TERMS + l] += weight * x[k] * x[l];
        }
    }
    const double lower_bounds[TERMS] = {IPSM_LEAST_NUGGET};
    tile_nonnegative_least_squares(gram, moments, lower_bounds, TERMS, terms);
    for (int k = 0; k < TERMS; k++)
        spread->terms[k] = (float)terms[k];
}

static double variance_of(const ipsm_target_trials *calibration, const ipsm_spread *spread,
                          size_t trial)
{
    double variance = 0;
    for (size_t k = 0; k < TERMS; k++)
        variance += spread->terms[k] * ipsm_trial_result(calibration, k, trial);
    return fmax(variance, IPSM_LEAST_NUGGET);
}

// Gives the commonest classes a slope. `codes` has room for all sites.
static void choose_classes(const ipsm_gp *gp, ipsm_spread *spread, float *codes)
{
    size_t sizes[IPSM_MOST_SCALED_CLASSES] = {0}, count = gp->sites.count;
    for (int k = gp->quantity_count; k < gp->covariate_count; k++) {
        for (size_t i = 0; i < count; i++)
            codes[i] = gp->samples[i]->covariates[gp->order[k]];
        tile_sort_floats(codes, count);
        for (size_t from = 0, to = 0; from < count; from = to) {
            while (to < count && codes[to] == codes[from])
                to++;
            int rarest = 0;
            for (int c = 1; c < IPSM_MOST_SCALED_CLASSES; c++)
                rarest = sizes[c] < sizes[rarest] ? c : rarest;
            if (to - from < FEWEST_IN_CLASS || to - from <= sizes[rarest])
                continue;
            sizes[rarest] = to - from;
            spread->classes[rarest] = (ipsm_scaled_class){k, codes[from]};
            spread->class_count = TILE_MAX(spread->class_count, rarest + 1);
        }
    }
}

static void find_signs(const ipsm_target_trials *calibration, ipsm_spread *spread, double *signs,
                       size_t width)
{
    const ipsm_gp *gp = calibration->gp;
    const ipsm_residual *end = calibration->residuals + calibration->count;
    const ipsm_kriged_target *target = &gp->targets[calibration->index];
    double mean = 0;
    for (const ipsm_residual *residual = calibration->residuals; residual < end; residual++)
        mean += residual->weight * residual->predicted / calibration->effective_sites;
    spread->mean_level = (float)mean;
    spread->least_distance =
        gp->distance_count ? (float)gp->distances[gp->distance_count / 2] / 2 : 1;
    for (int k = 0; k < IPSM_SIGNS; k++)
        spread->signs[k] = (ipsm_sign){INFINITY, -INFINITY};
    for (const ipsm_residual *residual = calibration->residuals; residual < end;
         residual++, signs += width) {
        size_t trial = residual->trial;
        double level = (residual->predicted - spread->mean_level) / target->sd;
        signs[IPSM_SIGN_LEVEL] = copysign(log1p(fabs(level)), level);
        signs[IPSM_SIGN_EXCESS] = fmax(signs[IPSM_SIGN_LEVEL], 0);
        signs[IPSM_SIGN_VARIANCE] = log(variance_of(calibration, spread, trial));
        signs[IPSM_SIGN_LOCAL_SCALE] = log(ipsm_trial_result(calibration, IPSM_LOCAL_SCALE, trial));
        signs[IPSM_SIGN_DISTANCE] = log1p(ipsm_trial_result(calibration, IPSM_DISTANCE_ROW, trial) /
                                          spread->least_distance);
        for (int k = 0; k < IPSM_SIGNS; k++) {
            spread->signs[k].lowest = fminf(spread->signs[k].lowest, (float)signs[k]);
            spread->signs[k].highest = fmaxf(spread->signs[k].highest, (float)signs[k]);
        }
        const float *covariates = gp->samples[gp->trials[trial].site]->covariates;
        for (int c = 0; c < spread->class_count; c++)
            signs[IPSM_SIGNS + c] =
                covariates[gp->order[spread->classes[c].covariate]] == spread->classes[c].code;
        signs[width - 1] = 1;
    }
}

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += a[k] * b[k];
    return sum;
}

// A class's prior starts wide, since its slope would otherwise stay in the peak at 0.
static double prior_precision(size_t sign, double slope, int round)
{
    if (sign < IPSM_SIGNS)
        return pow(priors[sign].sd, -2);
    return round < ROUNDS / 2 ? 1 : 2 / (CLASS_SCALE * CLASS_SCALE + slope * slope);
}

// Finds the slopes by Fisher scoring, and returns their effective number. The residuals come with
// the spread that the variance alone gives.
static double fit_slopes(const ipsm_target_trials *calibration, const double *signs, size_t width,
                         double *slopes)
{
    double information[MOST_SLOPES * MOST_SLOPES] = {0}, cholesky[MOST_SLOPES * MOST_SLOPES],
                                     precisions[MOST_SLOPES] = {0}, size = 0;
    for (size_t i = 0; i < calibration->count; i++) {
        const ipsm_residual *residual = &calibration->residuals[i];
        size += residual->weight * fabs(residual->error) / residual->spread;
        for (size_t k = 0; k < width; k++)
            for (size_t l = 0; l <= k; l++)
                information[k * width + l] +=
                    residual->weight * signs[i * width + k] * signs[i * width + l];
    }
    if (!(size > 0))
        return 0;
    for (size_t k = 0; k < IPSM_SIGNS; k++)
        slopes[k] = priors[k].centre;
    slopes[width - 1] = log(size / calibration->effective_sites);
    for (int round = 0; round < ROUNDS; round++) {
        double step[MOST_SLOPES] = {0}, longest = 1;
        memcpy(cholesky, information, width * width * sizeof *cholesky);
        for (size_t k = 0; k + 1 < width; k++) {
            precisions[k] = prior_precision(k, slopes[k], round);
            cholesky[k * width + k] += precisions[k];
            step[k] = precisions[k] * ((k < IPSM_SIGNS ? priors[k].centre : 0) - slopes[k]);
        }
        if (!ipsm_cholesky(cholesky, width))
            return 0;
        for (size_t i = 0; i < calibration->count; i++) {
            const ipsm_residual *residual = &calibration->residuals[i];
            double ratio = fabs(residual->error) / residual->spread *
                           exp(-dot(signs + i * width, slopes, width));
            for (size_t k = 0; k < width; k++)
                step[k] += residual->weight * (ratio - 1) * signs[i * width + k];
        }
        ipsm_solve_lower(cholesky, width, step, 1);
        ipsm_solve_upper(cholesky, width, step, 1);
        // Half steps, and short ones, converge even where a few errors are very large.
        for (size_t k = 0; k < width; k++)
            longest = fmax(longest, 2 * fabs(step[k]));
        for (size_t k = 0; k < width; k++)
            slopes[k] += step[k] / longest / 2;
    }
    ipsm_invert_from_cholesky(cholesky, width);
    double fitted = 0;
    for (size_t k = 0; k + 1 < width; k++)
        fitted += 1 - precisions[k] * cholesky[k * width + k];
    return fitted;
}

double ipsm_spread_fit(ipsm_target_trials *calibration, tile_arena *arena)
{
    ipsm_kriged_target *target = &calibration->gp->targets[calibration->index];
    ipsm_spread *spread = &target->spread;
    float *codes = TILE_NEW(arena, float, calibration->gp->sites.count);
    if (!codes)
        return NAN;
    choose_classes(calibration->gp, spread, codes);
    size_t width = IPSM_SIGNS + (size_t)spread->class_count + 1;
    double *signs = TILE_NEW(arena, double, width * calibration->count), slopes[MOST_SLOPES] = {0};
    if (!signs)
        return NAN;
    fit_terms(calibration, spread);
    find_signs(calibration, spread, signs, width);
    ipsm_residual *residuals = calibration->residuals;
    for (size_t i = 0; i < calibration->count; i++)
        residuals[i].spread =
            target->sd * sqrt(variance_of(calibration, spread, residuals[i].trial));
    double fitted = fit_slopes(calibration, signs, width, slopes);
    for (size_t i = 0; i < calibration->count; i++)
        residuals[i].spread *= exp(dot(signs + i * width, slopes, width));
    for (int k = 0; k < IPSM_SIGNS; k++)
        spread->signs[k].slope = (float)slopes[k];
    for (int c = 0; c < spread->class_count; c++)
        spread->classes[c].slope = (float)slopes[IPSM_SIGNS + c];
    spread->intercept = (float)slopes[width - 1];
    return fitted;
}
