// Calibrates a Gaussian process on the trials of trials.c: its limits, and where it applies. Every
// sum and quantile is weighted, so that it stands for the map. With the spread of spread.c, and
// z = error / spread:
//
//     limits = prediction - below * spread,  prediction + above * spread
//     below, above = quantiles of z, blended with those of Student's t, times the optimism
//     SD     = spread * RMS of z * optimism
//
// Only revisited sites show the errors of a change. With too few of them, its spread is the prior
// SD of the change, since a cell then learns little from the samples.
//
//     results     rows x trials                  what the mapping code finds at each trial
//     residuals   trials x samples of its site
//
// Reference: Meyer and Pebesma (2021), Predicting into unknown space? Estimating the area of
// applicability of spatial prediction models.
#include "base/numerics.h"
#include "base/sort.h"
#include "ipsm/methods/kriging/calibration.h"

#include <float.h>
#include <math.h>

enum {
    FEWEST_REVISITS = 12 // to calibrate a change on
};

// A limit blends an empirical quantile with Student's. The two count equally when this many errors
// are expected in the tail beyond the limit, as for 40 errors and a 90% interval.
static const double PRIOR_TAIL_ERRORS = 2;
// Among enough sites, only this share of the way to a limit may lie beyond the samples' range.
static const float PAST_RANGE = 0.6f;
// A place whose share in the squared spreads of all sites is more than USUAL_SHARES times the
// usual one has its variance raised by OVERFIT times the excess.
static const double OVERFIT = 35, USUAL_SHARES = 3;
// The upper whisker of a box plot lies this many interquartile ranges above the upper quartile.
static const double WHISKER = 1.5;

typedef struct {
    double value, weight;
} weighted_value;

static int compare_values(const void *a, const void *b)
{
    double first = ((const weighted_value *)a)->value, second = ((const weighted_value *)b)->value;
    return (first > second) - (first < second);
}

// Each sorted value stands at the middle of its weight. Half a site's weight lies beyond either
// end, so that with equal weights the i-th of n stands at i / (n + 1).
static double quantile(const weighted_value *sorted, size_t count, double total, double probability)
{
    double wanted = probability * (total + 1) - 0.5, at = sorted->weight / 2;
    if (wanted <= at)
        return sorted->value;
    for (size_t i = 1; i < count; i++) {
        double step = (sorted[i - 1].weight + sorted[i].weight) / 2;
        if (at + step >= wanted)
            return sorted[i - 1].value +
                   (sorted[i].value - sorted[i - 1].value) * (wanted - at) / step;
        at += step;
    }
    return sorted[count - 1].value;
}

static bool is_change(const ipsm_target_trials *calibration)
{
    return calibration->gp->joint && calibration->gp->joint->change;
}

static size_t count_revisits(const ipsm_gp *gp)
{
    size_t count = 0;
    for (size_t i = 0; i < gp->sites.count; i++)
        count += ipsm_site_is_complete(gp, i);
    return count;
}

static bool has_errors(const ipsm_target_trials *calibration)
{
    return calibration->count > 0 && ipsm_calibrated_target(calibration)->sd > 0 &&
           !(is_change(calibration) && count_revisits(calibration->gp) < FEWEST_REVISITS);
}

// Stores what the spread has left unexplained at each site, for the local scale: the size of its
// error over its spread, as a multiple of the mean and times its mask.
static void store_residual_sizes(const ipsm_target_trials *calibration)
{
    ipsm_gp *gp = calibration->gp;
    double mean = 0, total = 0;
    const ipsm_residual *first = calibration->residuals, *end = first;
    for (; end < first + calibration->count && end->trial < gp->plain_count; end++) {
        double ground = gp->ground[gp->trials[end->trial].site];
        total += ground;
        mean += (fabs(end->error) / end->spread - mean) * ground / total;
    }
    for (const ipsm_residual *next = first; first < end && mean > 0; first = next) {
        double sum = 0;
        for (; next < end && next->trial == first->trial; next++)
            sum += fabs(next->error) / next->spread;
        gp->masks_and_residuals[gp->trials[first->trial].site * ipsm_mask_and_residual_count(gp) +
                                (size_t)(gp->pattern_count + calibration->index)] *=
            (float)(sum / (double)(next - first) / mean);
    }
}

// `first` and `next` chain the samples of each site, and end with SIZE_MAX.
static bool list_residuals(ipsm_target_trials *calibration, const size_t *first, const size_t *next,
                           tile_arena *arena)
{
    const ipsm_gp *gp = calibration->gp;
    const ipsm_kriged_target *target = ipsm_calibrated_target(calibration);
    const double *values = ipsm_calibrated_values(calibration);
    size_t room = 0;
    for (size_t t = 0; t < gp->trial_count; t++)
        for (size_t i = first[gp->trials[t].site]; i != SIZE_MAX; i = next[i])
            room++;
    ipsm_residual *residuals = calibration->residuals = TILE_NEW(arena, ipsm_residual, room);
    double total = 0;
    for (size_t t = 0; residuals && t < gp->trial_count; t++) {
        const ipsm_trial *trial = &gp->trials[t];
        double variance = ipsm_site_is_complete(gp, trial->site)
                              ? trial->variances[calibration->index]
                              : 0,
               of_site = 0;
        // A cell has no share in a sample's known error.
        double own_share =
            variance > 0 ? sqrt(fmax(1 - ipsm_known_variance(gp, trial->site) / variance, 1e-9))
                         : 1;
        double standardised =
                   gp->values[(size_t)target->first_column * gp->sites.count + trial->site] -
                   trial->errors[calibration->index],
               predicted = fmin(fmax(target->mean + target->sd * standardised, target->lowest),
                                target->highest);
        for (size_t i = first[trial->site]; i != SIZE_MAX; i = next[i])
            of_site += isnan(values[i]) ? 0 : 1;
        for (size_t i = first[trial->site]; i != SIZE_MAX && variance > 0; i = next[i])
            if (!isnan(values[i])) {
                double value = ipsm_transformed_value(calibration, i);
                value =
                    target->capped ? fmin(fmax(value, target->caps[0]), target->caps[1]) : value;
                residuals[calibration->count++] =
                    (ipsm_residual){t,
                                    i,
                                    trial->weight / of_site,
                                    predicted,
                                    (value - predicted) * own_share,
                                    target->sd * sqrt(variance) * own_share};
                total += trial->weight / of_site;
            }
    }
    for (size_t i = 0; i < calibration->count; i++)
        residuals[i].weight = total > 0 ? residuals[i].weight * calibration->effective_sites / total
                                        : calibration->effective_sites / (double)calibration->count;
    return residuals;
}

// The model applies up to the upper whisker of the trials' environmental distances.
static void find_applicability(const ipsm_target_trials *calibration, weighted_value *sorted)
{
    const ipsm_gp *gp = calibration->gp;
    size_t count = 0;
    double total = calibration->effective_sites, weights = 0;
    // A change applies wherever either survey does, so its trials count without a residual too.
    for (size_t i = 0; i < (is_change(calibration) ? gp->trial_count : calibration->count); i++) {
        size_t trial = is_change(calibration) ? i : calibration->residuals[i].trial;
        double similarity = ipsm_trial_result(calibration, IPSM_ENVIRONMENT_ROW, trial);
        double weight = !is_change(calibration)          ? calibration->residuals[i].weight
                        : gp->trials[i].variances[0] > 0 ? gp->trials[i].weight
                                                         : 0;
        if (weight > 0)
            sorted[count++] = (weighted_value){-log(fmax(similarity, 1e-30)), weight};
        weights += weight;
    }
    total = is_change(calibration) ? weights : total;
    if (count < 2)
        return;
    tile_sort(sorted, count, sizeof *sorted, compare_values);
    double upper = quantile(sorted, count, total, 0.75),
           whisker = upper + WHISKER * (upper - quantile(sorted, count, total, 0.25));
    ipsm_calibrated_target(calibration)->least_similarity =
        (float)exp(-fmin(whisker, sorted[count - 1].value) - 1e-4);
}

// What a disc adds to an error is common to the trials of a whole cluster, and there are only about
// as many of those as the sum of the ground.
static double independent_sites(const ipsm_gp *gp, int index)
{
    const ipsm_missingness *pattern = &gp->patterns[gp->targets[index].pattern];
    double clusters = 0, common = 0, total = 0, sites = ipsm_effective_sites(gp, pattern);
    for (size_t i = 0; i < gp->sites.count; i++)
        clusters += pattern->noise[i] > 0 ? gp->ground[i] : 0;
    for (const ipsm_trial *trial = gp->trials; trial < gp->trials + gp->trial_count; trial++)
        if (trial->variances[index] > 0) {
            common += trial->weight *
                      fmax(1 - pattern->variances[trial->site] / trial->variances[index], 0);
            total += trial->weight;
        }
    double share = common > 0 ? pow(common / total, 2) / 2 : 0;
    if (gp->joint && gp->joint->change)
        sites *= (double)TILE_MAX(count_revisits(gp), 1) / (double)TILE_MAX(pattern->tested, 1);
    return 1 / ((1 - share) / sites + share / fmax(clusters, 1));
}

// The hyperparameters and the slopes were fitted to the tried sites too, so new errors will be
// larger. Where a few sites hold most of the error, such as those in peat, the fit has followed
// those few.
static void allow_for_optimism(const ipsm_target_trials *calibration, double slopes)
{
    ipsm_spread *spread = &ipsm_calibrated_target(calibration)->spread;
    double fitted = 2 * sqrt(calibration->gp->covariance.covariates) + slopes, squares = 0,
           sd = ipsm_calibrated_target(calibration)->sd;
    spread->optimism = (float)sqrt(1 + fmin(fitted / calibration->effective_sites, 1));
    spread->sd *= spread->optimism;
    spread->below *= spread->optimism;
    spread->above *= spread->optimism;
    for (size_t i = 0; i < calibration->count; i++)
        squares += calibration->residuals[i].weight * pow(calibration->residuals[i].spread / sd, 2);
    spread->overfit = (float)(OVERFIT / squares);
    spread->usual_overfit = (float)(OVERFIT * USUAL_SHARES / calibration->effective_sites);
    for (size_t i = 0; i < calibration->count; i++) {
        double *own = &calibration->residuals[i].spread;
        *own *=
            sqrt(1 + fmin(fmax(spread->overfit * pow(*own / sd, 2) - spread->usual_overfit, 0), 1));
    }
}

static void find_limits(const ipsm_target_trials *calibration, weighted_value *sorted)
{
    ipsm_kriged_target *target = ipsm_calibrated_target(calibration);
    ipsm_spread *spread = &target->spread;
    double level = calibration->gp->fit->settings.interval, sites = calibration->effective_sites,
           tail = (1 - (level > 0 ? level : 0.9)) / 2, squares = 0;
    size_t count = 0;
    for (size_t i = 0; i < calibration->count; i++) {
        const ipsm_residual *residual = &calibration->residuals[i];
        double z = residual->error / residual->spread;
        squares += residual->weight * z * z;
        if (residual->weight > 0)
            sorted[count++] = (weighted_value){z, residual->weight};
    }
    tile_sort(sorted, count, sizeof *sorted, compare_values);
    double sd = sqrt(squares / sites), usual = sd * tile_student_quantile(1 - tail, fmax(sites, 2));
    // An empirical quantile is trusted less where its tail holds few errors.
    double trust = sites / (sites + PRIOR_TAIL_ERRORS / tail),
           below = -quantile(sorted, count, sites, tail),
           above = quantile(sorted, count, sites, 1 - tail);
    spread->sd = (float)sd;
    spread->below = (float)fmax(trust * below + (1 - trust) * usual, 0);
    spread->above = (float)fmax(trust * above + (1 - trust) * usual, 0);
    // A new value lies beyond the range of n samples with a chance of 2 / (n + 1).
    spread->past_range = sites * tail >= 4 ? PAST_RANGE : 1;
}

// About what f . f is for a site.
static double mean_norm(const ipsm_covariance_model *model)
{
    double norm = model->idle / 2;
    for (int k = 0; k < model->covariates; k++)
        norm += model->rates[k];
    return norm;
}

static void assume_spread(const ipsm_target_trials *calibration)
{
    const ipsm_gp *gp = calibration->gp;
    const ipsm_covariance_model *model = &gp->covariance;
    ipsm_spread *spread = &ipsm_calibrated_target(calibration)->spread;
    double signal = model->coregion->signal[IPSM_WANTED][IPSM_WANTED],
           level = gp->fit->settings.interval,
           sites = fmax(ipsm_effective_sites(gp, gp->patterns), 2);
    // The last part is the error of the difference of two surveys' means.
    spread->terms[0] =
        (float)(signal * (ipsm_total_sill(model) + model->linear * mean_norm(model)) +
                ipsm_wanted_nugget(model) + 4 / sites);
    spread->optimism = spread->sd = (float)sqrt(1 + fmin(2 * sqrt(model->covariates) / sites, 1));
    spread->below = spread->above =
        spread->sd * (float)tile_student_quantile((1 + (level > 0 ? level : 0.9)) / 2, sites);
    spread->past_range = 1;
    for (size_t i = 0; i < calibration->count; i++)
        calibration->residuals[i].spread = gp->targets->sd * sqrt((double)spread->terms[0]);
}

// A target that does not vary keeps a spread of 0. False if there is no memory.
static bool find_spread(ipsm_target_trials *calibration, weighted_value *sorted, tile_arena *arena)
{
    ipsm_kriged_target *target = ipsm_calibrated_target(calibration);
    ipsm_spread *spread = &target->spread;
    bool logged = ipsm_calibrated_fit(calibration)->logged;
    *spread = (ipsm_spread){.lowest = logged || target->lowest < 0 ? -FLT_MAX : 0,
                            .least_distance = 1,
                            .zero_widening = 1,
                            .optimism = 1};
    if (!has_errors(calibration)) {
        if (is_change(calibration))
            assume_spread(calibration);
        return true;
    }
    double slopes = calibration->gp->full ? ipsm_spread_fit(calibration, arena) : 0;
    if (isnan(slopes))
        return false;
    find_limits(calibration, sorted);
    allow_for_optimism(calibration, slopes);
    if (logged)
        ipsm_means_calibrate(calibration);
    return true;
}

// False if there is no memory.
static bool conclude(ipsm_target_trials *calibration, ipsm_fit *fit, ipsm_estimate *left_out,
                     tile_arena *arena)
{
    const ipsm_kriged_target *target = ipsm_calibrated_target(calibration);
    weighted_value *sorted =
        TILE_NEW(arena, weighted_value, TILE_MAX(calibration->count, calibration->gp->trial_count));
    if (!sorted)
        return false;
    find_applicability(calibration, sorted);
    if (!target->class_count) {
        if (!find_spread(calibration, sorted, arena) ||
            !ipsm_surprises_find(calibration, &fit->arena, arena))
            return false;
        ipsm_findings_report(calibration, &fit->targets[target->index]);
    }
    for (size_t i = 0; i < fit->training.count; i++)
        left_out[i] = (ipsm_estimate){NAN, NAN, NAN, NAN};
    for (const ipsm_residual *residual = calibration->residuals;
         residual < calibration->residuals + calibration->count; residual++)
        if (residual->trial < calibration->gp->plain_count)
            left_out[residual->sample] = ipsm_trial_estimate(calibration, residual);
    return true;
}

static tile_status calibrate(ipsm_gp *gp, const ipsm_predictor *predictor, ipsm_fit *fit,
                             ipsm_estimate **left_out, tile_arena *arena)
{
    const ipsm_training *training = &fit->training;
    ipsm_sample *points = TILE_NEW(arena, ipsm_sample, gp->trial_count);
    const ipsm_sample **listed = TILE_NEW(arena, const ipsm_sample *, gp->trial_count);
    size_t *first = TILE_NEW(arena, size_t, gp->sites.count),
           *next = TILE_NEW(arena, size_t, training->count);
    if (arena->failed)
        return tile_no_memory(fit->error);
    for (size_t i = 0; i < gp->sites.count; i++)
        first[i] = SIZE_MAX;
    for (size_t i = training->count; i-- > 0;)
        if (gp->site_of[i] != SIZE_MAX) {
            next[i] = first[gp->site_of[i]];
            first[gp->site_of[i]] = i;
        }
    // In a batch that leaves sites out, compare.simd.c takes the number of a site for that of a
    // trial.
    for (size_t i = 0; i < gp->trial_count; i++) {
        points[i] = *gp->samples[gp->trials[i].site];
        points[i].site = i;
        listed[i] = &points[i];
    }
    ipsm_site_results results;
    ipsm_target_trials calibrations[IPSM_MOST_DEPTHS];
    TILE_TRY(ipsm_fit_at_samples(fit, predictor, listed, gp->trial_count, true, &results, arena));
    bool spreads = gp->full && !gp->targets->class_count;
    for (int t = 0; t < gp->target_count; t++) {
        ipsm_target_trials *calibration = &calibrations[t];
        *calibration =
            (ipsm_target_trials){gp, t, &results, .effective_sites = independent_sites(gp, t)};
        if (!list_residuals(calibration, first, next, arena))
            return tile_no_memory(fit->error);
        // So far every local scale is 1. It then gets only what the other signs cannot tell.
        if (!spreads || !has_errors(calibration))
            continue;
        if (isnan(ipsm_spread_fit(calibration, arena)))
            return tile_no_memory(fit->error);
        store_residual_sizes(calibration);
    }
    if (spreads)
        TILE_TRY(
            ipsm_fit_at_samples(fit, predictor, listed, gp->trial_count, true, &results, arena));
    for (int t = 0; t < gp->target_count; t++)
        if (!conclude(&calibrations[t], fit, left_out[gp->targets[t].index], arena))
            return tile_no_memory(fit->error);
    return TILE_OK;
}

tile_status ipsm_gp_calibrate(ipsm_gp *gp, const ipsm_predictor *predictor, ipsm_fit *fit,
                              ipsm_estimate **left_out)
{
    tile_arena arena = {0};
    tile_status status = calibrate(gp, predictor, fit, left_out, &arena);
    tile_arena_clear(&arena);
    return status;
}
