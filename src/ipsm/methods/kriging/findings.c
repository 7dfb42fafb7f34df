// What the calibrated trials say to reports and regions. With the weights w of the trials:
//
//     map RMSE = sqrt(sum of w error^2 / sum of w)
//     surprise = sum of w error^2 / variance / sum of w            over the trials of one site
//     doubt    = |error| / SD                                      of a sample in its plain trial
//
//     surprises   sites
//     doubts      at most IPSM_MOST_DOUBTS
#include "ipsm/methods/kriging/calibration.h"

#include <math.h>

// A sample is doubtful if the others miss it by more than this many SDs.
static const double DOUBTFUL = 4;

static int likeliest_class(const ipsm_gp *gp, const ipsm_kriged_target *target, size_t site)
{
    int best = 0;
    double most = -INFINITY;
    for (int c = 0; c < target->class_count; c++) {
        size_t at = (size_t)(target->first_column + c) * gp->sites.count + site;
        double probability = (gp->values[at] - gp->errors[at]) * target->sd + target->shares[c];
        best = probability > most ? c : best;
        most = fmax(most, probability);
    }
    return best;
}

ipsm_estimate ipsm_trial_estimate(const ipsm_target_trials *calibration,
                                  const ipsm_residual *residual)
{
    const ipsm_gp *gp = calibration->gp;
    const ipsm_kriged_target *target = ipsm_calibrated_target(calibration);
    const ipsm_spread *spread = &target->spread;
    ipsm_estimate estimate = {
        residual->predicted, NAN, NAN,
        1 - ipsm_trial_result(calibration, IPSM_ENVIRONMENT_ROW, residual->trial)};
    if (target->class_count) {
        estimate.predicted = likeliest_class(gp, target, gp->trials[residual->trial].site);
        return estimate;
    }
    if (gp->fit->settings.interval > 0 && !target->too_few) {
        double value = estimate.predicted, below = residual->spread * spread->below,
               above = residual->spread * spread->above;
        estimate.lower =
            fmax(value - fmin(below, fmax(value - target->lowest, below * spread->past_range)),
                 spread->lowest);
        estimate.upper =
            value + fmin(above, fmax(target->highest - value, above * spread->past_range));
    }
    if (!ipsm_calibrated_fit(calibration)->logged)
        return estimate;
    double lower = exp(estimate.lower);
    return (ipsm_estimate){exp(estimate.predicted),
                           lower < IPSM_ZERO_BELOW * ipsm_calibrated_fit(calibration)->zero ? 0
                                                                                            : lower,
                           exp(estimate.upper), estimate.uncertainty};
}

// Finds what the report says of a quantity: the error that the map can expect, and the samples
// that the others miss by most.
void ipsm_findings_report(const ipsm_target_trials *calibration, ipsm_fitted_target *fitted)
{
    const ipsm_gp *gp = calibration->gp;
    const ipsm_kriged_target *target = ipsm_calibrated_target(calibration);
    double squares = 0;
    for (size_t i = 0; i < calibration->count; i++) {
        const ipsm_residual *residual = &calibration->residuals[i];
        ipsm_doubt doubt = {
            gp->fit->training.samples[residual->sample].line,
            ipsm_true_value(calibration, residual),
            ipsm_trial_estimate(calibration, residual).predicted,
            fabs(target->capped
                     ? ipsm_transformed_value(calibration, residual->sample) - residual->predicted
                     : residual->error) /
                (residual->spread * target->spread.sd)};
        squares += residual->weight * pow(doubt.value - doubt.predicted, 2);
        if (residual->trial >= gp->plain_count || !(target->sd > 0 && doubt.sds > DOUBTFUL))
            continue;
        int at = fitted->doubt_count;
        fitted->doubt_count = TILE_MIN(at + 1, IPSM_MOST_DOUBTS);
        for (; at > 0 && fitted->doubts[at - 1].sds < doubt.sds; at--)
            if (at < IPSM_MOST_DOUBTS)
                fitted->doubts[at] = fitted->doubts[at - 1];
        if (at < IPSM_MOST_DOUBTS)
            fitted->doubts[at] = doubt;
    }
    if (gp->distance_count > 0 && !target->too_few)
        fitted->map_rmse = sqrt(squares / calibration->effective_sites);
}

// A site's surprise is the mean of error^2 / variance over its trials.
bool ipsm_surprises_find(const ipsm_target_trials *calibration, tile_arena *lasting,
                         tile_arena *arena)
{
    const ipsm_gp *gp = calibration->gp;
    ipsm_kriged_target *target = ipsm_calibrated_target(calibration);
    const double *errors = gp->errors + (size_t)target->first_column * gp->sites.count,
                 *variances = gp->patterns[target->pattern].variances;
    double *totals = TILE_NEW(arena, double, gp->sites.count),
           *surprises = target->surprises = TILE_NEW(lasting, double, gp->sites.count);
    if (!totals || !surprises)
        return false;
    for (size_t i = 0; i < gp->sites.count; i++)
        surprises[i] = variances[i] > 0 ? errors[i] * errors[i] / variances[i] : 0;
    for (const ipsm_trial *trial = gp->trials; trial < gp->trials + gp->trial_count; trial++) {
        double variance = trial->variances[calibration->index],
               error = trial->errors[calibration->index];
        if (!(variance > 0 && trial->weight > 0))
            continue;
        totals[trial->site] += trial->weight;
        surprises[trial->site] += (error * error / variance - surprises[trial->site]) *
                                  trial->weight / totals[trial->site];
    }
    double ground = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < gp->sites.count; i++)
        if (variances[i] > 0) {
            ground += gp->ground[i];
            sum += gp->ground[i] * surprises[i];
            squares += gp->ground[i] * surprises[i] * surprises[i];
        }
    target->mean_surprise = ground > 0 ? sum / ground : 1;
    target->mean_squared_surprise = ground > 0 ? squares / ground : 1;
    return true;
}
