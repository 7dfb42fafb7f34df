// Chooses the outputs of a Gaussian process. A helper promises the more, the closer it goes with
// the target and the more samples it has that the target lacks:
//
//     promise = |correlation| x sqrt(its share of such samples + 0.1)
#include "ipsm/methods/kriging/outputs/outputs.h"

#include "base/names.h"
#include "ipsm/methods/kriging/learnt.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SURVEYS = 6,
    MOST_HELPERS = 4
};

// A correlation is shrunk as if there were so many more samples without any.
static const double DOUBT = 5;
// What is hoped of a helper that has no sample in common with the target.
static const double UNKNOWN_CORRELATION = 0.3;

static const ipsm_target *target_of(const ipsm_gp *gp)
{
    return &gp->fit->training.targets[gp->targets->index];
}

static double value_in(const ipsm_gp *gp, const ipsm_joined_output *output, size_t sample)
{
    if (!output->values ||
        (output->survey >= 0 && gp->fit->training.samples[sample].survey != output->survey))
        return NAN;
    return output->logged ? log(output->values[sample]) : output->values[sample];
}

double ipsm_output_value(const ipsm_gp *gp, int output, size_t sample)
{
    const ipsm_joint *joint = gp->joint;
    bool of_other_survey = output < joint->own_count && joint->of_surveys &&
                           joint->of_surveys[gp->fit->training.samples[sample].survey] != output;
    return of_other_survey ? NAN : value_in(gp, &joint->outputs[output], sample);
}

// How many surveys lie between this one and the nearest that is wanted.
static int remoteness(const ipsm_times *times, int survey)
{
    return TILE_MIN(abs(survey - times->to),
                    abs(survey - (times->change ? times->from : times->to)));
}

// The surveys nearest to the wanted ones get an output each. Any other joins the nearest of those
// that is not wanted itself.
static void add_surveys(ipsm_joint *joint, const ipsm_times *times, ipsm_joined_output own)
{
    int *outputs = joint->of_surveys, surveys[MOST_SURVEYS];
    for (int s = 0; s < times->count; s++)
        outputs[s] = -1;
    for (int reach = 0, kept = 0; reach < times->count; reach++)
        for (int s = 0; s < times->count && kept < MOST_SURVEYS; s++)
            if (remoteness(times, s) == reach)
                outputs[s] = kept++;
    for (int s = 0; s < times->count; s++) {
        if (outputs[s] < 0)
            continue;
        own.name = times->labels[s];
        own.wanted = s == times->to ? 1 : ipsm_survey_is_wanted(times, s) ? -1 : 0;
        surveys[joint->count] = s;
        outputs[s] = joint->count;
        joint->outputs[joint->count++] = own;
    }
    for (int s = 0; s < times->count; s++) {
        int least = outputs[s] < 0 ? times->count : 0;
        for (int a = 0; a < joint->count; a++)
            if (joint->outputs[a].wanted == 0 && abs(surveys[a] - s) < least) {
                least = abs(surveys[a] - s);
                outputs[s] = a;
            }
    }
}

// Gives the shrunk correlation in the samples that have both, or NaN. *extra is the share of the
// second's samples that the first lacks.
static double correlate(const ipsm_gp *gp, const ipsm_joined_output *first,
                        const ipsm_joined_output *second, double *extra)
{
    double count = 0, all = 0, means[2] = {0}, squares[2] = {0}, product = 0;
    for (size_t i = 0; i < gp->fit->training.count; i++) {
        double x = value_in(gp, first, i), y = value_in(gp, second, i);
        all += isnan(y) ? 0 : 1;
        if (isnan(x + y))
            continue;
        double steps[] = {x - means[0], y - means[1]};
        means[0] += steps[0] / ++count;
        means[1] += steps[1] / count;
        squares[0] += steps[0] * (x - means[0]);
        squares[1] += steps[1] * (y - means[1]);
        product += steps[0] * (y - means[1]);
    }
    *extra = all > 0 ? 1 - count / all : NAN;
    return count < 3
               ? NAN
               : product / fmax(sqrt(squares[0] * squares[1]), 1e-300) * count / (count + DOUBT);
}

// Under --time, a helper is one output for each wanted survey. Returns how many there are.
static int list_candidates(const ipsm_gp *gp, ipsm_joined_output *candidates, tile_arena *arena)
{
    const ipsm_target *target = target_of(gp);
    const ipsm_times *times = target->times;
    int count = 0;
    for (const ipsm_helper *helper = target->helpers;
         helper && helper < target->helpers + target->helper_count; helper++) {
        // The helpers of a skewed target are likely to be skewed too.
        bool logged = gp->fit->targets[gp->targets->index].logged;
        for (size_t i = 0; i < gp->fit->training.count; i++)
            logged = logged && !(helper->values[i] <= 0);
        if (!times)
            candidates[count++] = (ipsm_joined_output){helper->name, helper->values, -1, 0, logged};
        for (int s = 0; times && s < times->count; s++)
            if (ipsm_survey_is_wanted(times, s))
                candidates[count++] = (ipsm_joined_output){
                    tile_arena_format(arena, "%s in %s", helper->name, times->labels[s]),
                    helper->values, s, 0, logged};
    }
    return count;
}

static void add_most_promising(const ipsm_gp *gp, ipsm_joint *joint,
                               const ipsm_joined_output *candidates, int count, double *promises)
{
    for (int k = 0; k < count; k++) {
        double extra, correlation = correlate(gp, joint->outputs, &candidates[k], &extra);
        promises[k] =
            (isnan(correlation) ? UNKNOWN_CORRELATION : fabs(correlation)) * sqrt(extra + 0.1);
    }
    while (joint->count < TILE_MIN(joint->own_count + MOST_HELPERS, IPSM_MOST_OUTPUTS)) {
        int best = -1;
        for (int k = 0; k < count; k++)
            best = promises[k] > (best < 0 ? 0 : promises[best]) ? k : best;
        if (best < 0)
            return;
        joint->outputs[joint->count++] = candidates[best];
        promises[best] = 0;
    }
}

static bool is_named(const ipsm_joined_output *output, const char *name)
{
    return name && strcmp(tile_name_in_file(output->name), tile_name_in_file(name)) == 0;
}

// False unless the model has the same surveys. It can do without a helper.
static bool add_named(ipsm_joint *joint, const ipsm_joined_output *candidates, int count,
                      const char *const *names)
{
    for (int a = 0; a < joint->own_count; a++)
        if (!is_named(&joint->outputs[a], names[a]))
            return false;
    for (; names[joint->count]; joint->count++) {
        ipsm_joined_output *output = &joint->outputs[joint->count];
        *output = (ipsm_joined_output){names[joint->count], .survey = -1};
        for (int k = 0; k < count; k++)
            *output = is_named(&candidates[k], output->name) ? candidates[k] : *output;
    }
    return true;
}

tile_status ipsm_joint_choose(ipsm_gp *gp, bool helped, const char *const *names, ipsm_fit *fit)
{
    const ipsm_target *target = target_of(gp);
    tile_arena *arena = &fit->arena;
    ipsm_joint *joint = gp->joint = TILE_NEW(arena, ipsm_joint, 1);
    ipsm_joined_output *candidates = TILE_NEW(arena, ipsm_joined_output, 2 * target->helper_count);
    double *promises = TILE_NEW(arena, double, 2 * target->helper_count), extra;
    int *of_surveys = target->times ? TILE_NEW(arena, int, target->times->count) : NULL;
    int count = arena->failed ? 0 : list_candidates(gp, candidates, arena);
    if (!joint || arena->failed)
        return tile_no_memory(fit->error);
    ipsm_joined_output own = {target->name, ipsm_measured(target), -1, 1,
                              fit->targets[gp->targets->index].logged};
    *joint = (ipsm_joint){.of_surveys = of_surveys, .change = ipsm_is_change(target)};
    if (of_surveys)
        add_surveys(joint, target->times, own);
    else
        joint->outputs[joint->count++] = own;
    joint->own_count = joint->count;
    if (names && !add_named(joint, candidates, count, names))
        return tile_fail(fit->error,
                         "%s was tuned on other surveys of %s than this run has; tune again with "
                         "the same --time",
                         fit->settings.model->path, target->name);
    if (helped)
        add_most_promising(gp, joint, candidates, count, promises);
    for (int a = joint->own_count; a < joint->count; a++)
        for (int b = 0; b < a; b++) {
            double correlation = correlate(gp, &joint->outputs[b], &joint->outputs[a], &extra);
            joint->correlations[a][b] = isnan(correlation) ? 0 : correlation;
        }
    return TILE_OK;
}

const char *const *ipsm_saved_outputs(const ipsm_fit *fit, int index)
{
    const ipsm_saved_target *saved = fit->targets[index].saved;
    const ipsm_learnt_covariance *learnt = saved ? saved->learnt : NULL;
    bool has_helpers = learnt && *learnt->outputs && strcmp(*learnt->outputs, saved->name) == 0;
    return has_helpers || (learnt && fit->training.targets[index].visits) ? learnt->outputs : NULL;
}

// Classes are mapped from the samples of their own survey.
bool ipsm_needs_outputs(const ipsm_fit *fit, int index)
{
    const ipsm_target *target = &fit->training.targets[index];
    return !target->categories &&
           (target->visits || target->errors || ipsm_saved_outputs(fit, index));
}
