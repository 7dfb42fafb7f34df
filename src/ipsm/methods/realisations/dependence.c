// Finds how the targets go together. With u the standardised left-out errors of the n samples that
// have both targets, their fields of errors are mixed by L:
//
//     R[a, b] = sum of u_a u_b / sqrt(sum of u_a^2 * sum of u_b^2) * n / (n + 1)      R = L L'
//
// Real properties are often tied more closely at one end of their range, which no correlation can
// say, and a ratio shows it. So each target has as its guide the earlier one that it goes with
// most. The mean m and the spread s of its score are regressed on the guide's score g, for the
// left-out realisations and for the samples (*). A realised score z then becomes
//
//     m*(g) + (z - m(g)) * s*(g) / s(g)
//
//     mixing   targets x targets   L
//
// References:
//     Goovaerts (1997), Geostatistics for Natural Resources Evaluation, chapter 8.
//     Leuangthong and Deutsch (2003), Stepwise conditional transformation for simulation of
//     multiple variables.
#include "ipsm/methods/realisations/left_out.h"

#include "base/numerics.h"
#include "base/random.h"

#include <math.h>

enum {
    FEWEST_PAIRED = 5, // samples
    OFFSETS = 16,      // of a draw within its stratum
    TERMS = IPSM_CURVE_TERMS
};

// An error counts for no more SDs in a correlation, so that a few do not decide it.
static const double LARGEST_ERROR = 3;
// Pairs of targets have different samples, so R may be no correlation matrix until it has shrunk.
static const double SHRINKAGE = 0.98;
// In the samples' curves, the model counts as so many samples.
static const double MODEL_WEIGHT = 20;
static const double LEAST_SD = 1e-6;

// One SD of a normal error, on the side of this one.
static double reach_of(const ipsm_estimate *estimate, double error)
{
    return (error < 0 ? estimate->predicted - estimate->lower
                      : estimate->upper - estimate->predicted) /
           IPSM_SCORE_SDS;
}

// NaN if the sample has none.
static double standard_error(const ipsm_left_out *work, int target, size_t i)
{
    const ipsm_estimate *estimate = ipsm_tried_estimate(work, target, i);
    double error = ipsm_tried_score(work, target, i) - estimate->predicted,
           reach = reach_of(estimate, error);
    return isnan(reach) ? NAN
                        : fmin(fmax(error / fmax(reach, LEAST_SD), -LARGEST_ERROR), LARGEST_ERROR);
}

// Of the errors, or of the scores, which both have a mean of about 0. NaN with too few samples.
static double correlation(const ipsm_left_out *work, int a, int b,
                          double (*of)(const ipsm_left_out *, int, size_t))
{
    double count = 0, products = 0, squares[2] = {0};
    for (size_t i = 0; i < work->count; i++) {
        double first = of(work, a, i), second = of(work, b, i);
        if (isnan(first + second))
            continue;
        count++;
        products += first * second;
        squares[0] += first * first;
        squares[1] += second * second;
    }
    return count < FEWEST_PAIRED ? NAN
           : products == 0       ? 0
                                 : products / sqrt(squares[0] * squares[1]) * count / (count + 1);
}

// Of the correlations times a factor. False if they are not positive definite.
static bool factorise(const double *correlations, double factor, size_t size, double *cholesky)
{
    for (size_t a = 0; a < size; a++)
        for (size_t b = 0; b <= a; b++) {
            double rest = a == b ? 1 : factor * correlations[a * size + b];
            for (size_t k = 0; k < b; k++)
                rest -= cholesky[a * size + k] * cholesky[b * size + k];
            if (a == b && rest < 1e-9)
                return false;
            cholesky[a * size + b] = a == b ? sqrt(rest) : rest / cholesky[b * size + b];
        }
    return true;
}

static void find_mixing(const ipsm_left_out *work, double *correlations)
{
    ipsm_realisations *realisations = work->realisations;
    const ipsm_target *named = realisations->scores.training.targets;
    size_t size = (size_t)realisations->target_count;
    for (int t = 0; t < realisations->target_count; t++) {
        double closest = 0;
        realisations->targets[t].guide = -1;
        for (int other = 0; other < t; other++) {
            double of_errors = correlation(work, t, other, standard_error),
                   of_scores = fabs(correlation(work, t, other, ipsm_tried_score));
            correlations[(size_t)t * size + (size_t)other] = isnan(of_errors) ? 0 : of_errors;
            if (isnan(of_errors) && !work->fit->again)
                tile_note(work->fit->pool->observer,
                          "errors_taken_as_independent(target, other_target)",
                          "too few samples have both %s and %s, so their errors are taken to be "
                          "independent",
                          named[other].name, named[t].name);
            if (!isnan(of_errors) && of_scores > closest && !ipsm_is_change(named)) {
                closest = of_scores;
                realisations->targets[t].guide = other;
            }
        }
    }
    for (double factor = 1; !factorise(correlations, factor, size, realisations->mixing);)
        factor *= SHRINKAGE;
}

// The errors of a sample are a Latin hypercube, so that a few draws are enough.
static void draw_scores(ipsm_left_out *work, const float *quantiles, size_t i)
{
    int count = work->realisations->target_count;
    for (int t = 0; t < count; t++) {
        float *draws = ipsm_tried_draws(work, t, i);
        size_t offset = tile_next_random(&work->seed) % OFFSETS;
        for (size_t k = 0; k < work->draws; k++) {
            size_t other = tile_next_random(&work->seed) % (k + 1);
            draws[k] = draws[other];
            draws[other] = quantiles[k * OFFSETS + offset];
        }
    }
    for (int t = count - 1; t >= 0; t--)
        for (size_t k = 0; k < work->draws; k++) {
            const ipsm_estimate *estimate = ipsm_tried_estimate(work, t, i);
            double error = 0;
            for (int other = 0; other <= t; other++)
                error += work->realisations->mixing[t * count + other] *
                         ipsm_tried_draws(work, other, i)[k];
            ipsm_tried_draws(work, t, i)[k] =
                (float)(estimate->predicted + error * reach_of(estimate, error));
        }
}

static double clip(double guide)
{
    return fmin(fmax(guide, -IPSM_CURVE_END), IPSM_CURVE_END);
}

static double curve_at(const float terms[TERMS], double guide)
{
    return terms[0] + clip(guide) * (terms[1] + clip(guide) * terms[2]);
}

typedef struct {
    double gram[TERMS * TERMS], moments[TERMS];
} regression;

static void add_point(regression *sums, double guide, double value, double weight)
{
    const double x[TERMS] = {1, clip(guide), clip(guide) * clip(guide)};
    for (int k = 0; k < TERMS; k++) {
        sums->moments[k] += weight * x[k] * value;
        for (int l = 0; l < TERMS; l++)
            sums->gram[k * TERMS + l] += weight * x[k] * x[l];
    }
}

// By Gauss and Jordan. A small ridge serves a guide with few different values.
static void solve(regression *sums, float terms[TERMS])
{
    double *gram = sums->gram;
    for (int k = 0; k < TERMS; k++)
        gram[k * TERMS + k] += LEAST_SD;
    for (int k = 0; k < TERMS; k++)
        for (int row = 0; row < TERMS; row++) {
            double factor = row == k ? 0 : gram[row * TERMS + k] / gram[k * TERMS + k];
            sums->moments[row] -= factor * sums->moments[k];
            for (int l = 0; l < TERMS; l++)
                gram[row * TERMS + l] -= factor * gram[k * TERMS + l];
        }
    for (int k = 0; k < TERMS; k++)
        terms[k] = (float)(sums->moments[k] / gram[k * TERMS + k]);
}

// Each of the samples weighs `of_samples`, and all their realisations together MODEL_WEIGHT.
static void fit_curves(const ipsm_left_out *work, int target, double of_samples,
                       ipsm_curves *curves)
{
    int guide = work->realisations->targets[target].guide;
    double paired = 0;
    for (size_t i = 0; i < work->count; i++)
        paired += !isnan(*ipsm_tried_draws(work, target, i) + *ipsm_tried_draws(work, guide, i));
    for (int spread = 0; spread < 2; spread++) {
        regression sums = {0};
        for (size_t i = 0; i < work->count; i++) {
            const float *scores = ipsm_tried_draws(work, target, i),
                        *guides = ipsm_tried_draws(work, guide, i);
            for (size_t k = 0; k <= work->draws && !isnan(*scores + *guides); k++) {
                bool real = k == work->draws;
                double g = real ? ipsm_tried_score(work, guide, i) : guides[k],
                       z = real ? ipsm_tried_score(work, target, i) : scores[k];
                add_point(&sums, g, spread ? fabs(z - curve_at(curves->mean, g)) : z,
                          real ? of_samples : MODEL_WEIGHT / paired / (double)work->draws);
            }
        }
        solve(&sums, spread ? curves->spread : curves->mean);
    }
}

// cells.simd.c does the same to cells.
static void follow_guide(const ipsm_left_out *work, int index)
{
    ipsm_realised_target *target = &work->realisations->targets[index];
    fit_curves(work, index, 0, &target->modelled);
    fit_curves(work, index, 1, &target->observed);
    float *scores = ipsm_tried_draws(work, index, 0);
    const float *guides = ipsm_tried_draws(work, target->guide, 0);
    for (size_t k = 0; k < work->count * work->draws; k++) {
        double g = guides[k], stretch = fmax(curve_at(target->observed.spread, g), LEAST_SD) /
                                        fmax(curve_at(target->modelled.spread, g), LEAST_SD);
        if (!isnan(g))
            scores[k] =
                (float)(curve_at(target->observed.mean, g) +
                        (scores[k] - curve_at(target->modelled.mean, g)) *
                            fmin(fmax(stretch, 1.0 / IPSM_MOST_STRETCH), IPSM_MOST_STRETCH));
    }
}

bool ipsm_dependence_find(ipsm_left_out *work)
{
    ipsm_realisations *realisations = work->realisations;
    size_t size = (size_t)realisations->target_count;
    double *correlations = TILE_NEW(&work->arena, double, size *size);
    float *quantiles = TILE_NEW(&work->arena, float, work->draws *OFFSETS);
    work->scores = TILE_NEW(&work->arena, float, size * work->count * work->draws);
    realisations->mixing = TILE_NEW(&realisations->scores.arena, double, size *size);
    if (work->arena.failed || !realisations->mixing)
        return false;
    find_mixing(work, correlations);
    for (size_t k = 0; k < work->draws * OFFSETS; k++)
        quantiles[k] =
            (float)tile_normal_quantile(((double)k + 0.5) / (double)(work->draws * OFFSETS));
    for (size_t i = 0; i < work->count; i++)
        draw_scores(work, quantiles, i);
    for (int t = 0; t < realisations->target_count; t++)
        if (realisations->targets[t].guide >= 0)
            follow_guide(work, t);
    return true;
}
