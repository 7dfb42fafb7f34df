// Decides whether a target keeps its helpers. A cell has no value of a helper either, so the errors
// that count are those of sites that were left out with all their outputs.
#include "ipsm/methods/kriging/outputs/outputs.h"

#include <math.h>

// NaN unless the sample's site was tried.
static double left_out_error(const ipsm_gp *gp, const ipsm_kriged_target *target, size_t sample)
{
    size_t site = gp->site_of[sample];
    if (site == SIZE_MAX || !(gp->patterns[target->pattern].variances[site] > 0))
        return NAN;
    return target->sd * gp->errors[(size_t)target->first_column * gp->sites.count + site];
}

// The search has seen the left-out errors, and flatters them the more, the fewer sites it had. This
// is the factor on their squares that calibrate.c allows for that.
static double optimism_of(const ipsm_gp *gp, const ipsm_kriged_target *target)
{
    return 1 +
           fmin(2 * sqrt(gp->covariance.covariates) / (double)gp->patterns[target->pattern].count,
                1);
}

bool ipsm_helpers_help(const ipsm_gp *helped, const ipsm_gp *alone,
                       const ipsm_kriged_target *target)
{
    double with = 0, without = 0;
    for (size_t i = 0; i < alone->fit->training.count; i++) {
        double before = left_out_error(alone, target, i),
               after = left_out_error(helped, helped->targets, i);
        if (isnan(before + after) ||
            isnan(ipsm_measured(&alone->fit->training.targets[target->index])[i]))
            continue;
        without += alone->ground[alone->site_of[i]] * before * before;
        with += alone->ground[alone->site_of[i]] * after * after;
    }
    return with * optimism_of(helped, helped->targets) < without * optimism_of(alone, target);
}

void ipsm_gp_remove_target(ipsm_gp *gp, int index)
{
    gp->target_count--;
    for (int t = index; t < gp->target_count; t++) {
        gp->targets[t] = gp->targets[t + 1];
        for (ipsm_trial *trial = gp->trials; trial < gp->trials + gp->trial_count; trial++) {
            trial->errors[t] = trial->errors[t + 1];
            trial->variances[t] = trial->variances[t + 1];
        }
    }
}
