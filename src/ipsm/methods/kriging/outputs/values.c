// Turns samples into the values of several outputs at the sites:
//
//     value = (weighted mean of the site's samples - mean of the output) / SD of the output
//
// The surveys of the target share one SD, so that their difference keeps its meaning. A sample with
// the known error e weighs less by the factor 1 / (1 + e^2 / the usual nugget), and its error then
// adds to the variance of the site's value.
//
//     values, noise, known   outputs x sites
#include "ipsm/methods/kriging/outputs/outputs.h"

#include <float.h>
#include <math.h>

// A helper's value counts as no more SDs than this, so that a slip in it cannot bend the target.
static const double FARTHEST_HELPER = 5;

typedef struct {
    double count, mean, squares;
} output_moments;

static double value_of(const ipsm_gp *gp, int output, size_t sample)
{
    const ipsm_kriged_target *target = gp->targets;
    double value = gp->site_of[sample] == SIZE_MAX ? NAN : ipsm_output_value(gp, output, sample);
    bool capped = target->capped && gp->joint->outputs[output].wanted != 0 && !isnan(value);
    return capped ? fmin(fmax(value, target->caps[0]), target->caps[1]) : value;
}

static output_moments moments_of(const ipsm_gp *gp, int output)
{
    output_moments moments = {0};
    for (size_t i = 0; i < gp->fit->training.count; i++) {
        double value = value_of(gp, output, i), step = value - moments.mean;
        if (isnan(value))
            continue;
        moments.mean += step / ++moments.count;
        moments.squares += step * (value - moments.mean);
    }
    return moments;
}

// In SDs, and after any transform.
static double error_of(const ipsm_gp *gp, int output, size_t sample, double sd)
{
    const ipsm_joined_output *own = &gp->joint->outputs[output];
    const double *errors = gp->fit->training.targets[gp->targets->index].errors;
    if (!errors || output >= gp->joint->own_count || !(errors[sample] > 0 && sd > 0))
        return 0;
    return errors[sample] / (own->logged ? own->values[sample] : 1) / sd;
}

// `weights` is scratch, by site.
static void average(ipsm_gp *gp, int output, double mean, double sd, double *weights)
{
    ipsm_joint *joint = gp->joint;
    size_t sites = gp->sites.count, first = (size_t)output * sites, count = 0;
    double *values = joint->values + first, *noise = joint->noise + first,
           *known = joint->known + first, total = 0;
    for (size_t i = 0; i < sites; i++)
        weights[i] = 0;
    for (size_t i = 0; i < gp->fit->training.count; i++) {
        double value = value_of(gp, output, i);
        if (isnan(value))
            continue;
        double error = error_of(gp, output, i, sd), z = sd > 0 ? (value - mean) / sd : 0;
        double weight =
            gp->weights[i] / (1 + error * error / ipsm_hyperparameters[IPSM_NUGGET].prior_median);
        size_t site = gp->site_of[i];
        values[site] +=
            weight *
            (output < joint->own_count ? z : fmin(fmax(z, -FARTHEST_HELPER), FARTHEST_HELPER));
        known[site] += pow(weight * error, 2);
        weights[site] += weight;
        count += noise[site] == 0;
        noise[site] += gp->weights[i];
        total += gp->weights[i];
    }
    for (size_t i = 0; i < sites; i++)
        if (noise[i] > 0) {
            values[i] /= weights[i];
            known[i] /= weights[i] * weights[i];
            noise[i] = ipsm_nuggets_of(noise[i], total / (double)count);
        }
    gp->observation_count += count;
}

bool ipsm_joint_collect(ipsm_gp *gp, tile_arena *arena)
{
    ipsm_joint *joint = gp->joint;
    size_t size = (size_t)joint->count * gp->sites.count;
    double *weights = TILE_NEW(arena, double, gp->sites.count);
    joint->values = TILE_NEW(arena, double, size);
    joint->noise = TILE_NEW(arena, double, size);
    joint->known = TILE_NEW(arena, double, size);
    if (arena->failed)
        return false;
    output_moments moments[IPSM_MOST_OUTPUTS] = {0}, own = {0};
    for (int a = 0; a < joint->count; a++)
        moments[a] = moments_of(gp, a);
    for (int a = 0; a < joint->own_count; a++) {
        own.count += moments[a].count;
        own.mean += moments[a].count * moments[a].mean;
        own.squares += moments[a].squares;
    }
    joint->sd = sqrt(own.squares / fmax(own.count, 1));
    joint->mean = 0;
    gp->observation_count = 0;
    for (int a = 0; a < joint->count; a++) {
        // A fold may lack a whole survey.
        double mean = moments[a].count > 0 ? moments[a].mean : own.mean / fmax(own.count, 1);
        average(gp, a, mean,
                a < joint->own_count ? joint->sd
                                     : sqrt(moments[a].squares / fmax(moments[a].count, 1)),
                weights);
        joint->mean += joint->outputs[a].wanted * mean;
    }
    return true;
}

void ipsm_joint_fill(ipsm_gp *gp)
{
    const ipsm_joint *joint = gp->joint;
    ipsm_kriged_target *target = gp->targets;
    ipsm_missingness *pattern = gp->patterns;
    size_t sites = gp->sites.count;
    target->mean = joint->mean + (joint->outputs->logged ? 0 : target->excess);
    target->sd = joint->sd;
    // The changes at a few revisited sites set no bounds to those elsewhere.
    if (joint->change) {
        target->lowest = -FLT_MAX / 4;
        target->highest = FLT_MAX / 4;
    }
    pattern->count = sites;
    pattern->tested = 0;
    for (size_t i = 0; i < sites; i++) {
        gp->values[i] = pattern->noise[i] = 0;
        for (int a = 0; a < joint->own_count; a++) {
            size_t at = (size_t)a * sites + i;
            gp->values[i] += joint->outputs[a].wanted * joint->values[at];
            if (joint->outputs[a].wanted != 0 && joint->noise[at] > 0)
                pattern->noise[i] = joint->change ? 1 : joint->noise[at];
        }
        pattern->tested += pattern->noise[i] > 0;
    }
}

bool ipsm_site_is_complete(const ipsm_gp *gp, size_t site)
{
    for (int a = 0; gp->joint && a < gp->joint->own_count; a++)
        if (gp->joint->outputs[a].wanted != 0 &&
            gp->joint->noise[(size_t)a * gp->sites.count + site] == 0)
            return false;
    return true;
}

double ipsm_known_variance(const ipsm_gp *gp, size_t site)
{
    double variance = 0;
    for (int a = 0; gp->joint && a < gp->joint->own_count; a++)
        variance += fabs(gp->joint->outputs[a].wanted) *
                    gp->joint->known[(size_t)a * gp->sites.count + site];
    return variance;
}
