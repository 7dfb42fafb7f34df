// Finds the few values that lie far from all others. With the values in order of their deviation
// from the median, the first k stand out if
//
//     deviation k > sds x the RMS deviation of the rest   and   deviation k > gap x deviation k + 1
//
// Extreme values would decide the map. Nothing in the data tells a wrong unit from a real hot spot,
// so the user is asked. Lone values stand out less, and the other sites do not predict them. They
// are capped at the range of the rest, and what they lose is spread over the whole map, so totals
// keep it.
//
//     deviations   samples   after any transform, with the largest first
//
// Reference: Rosner (1983), Percentage points for a generalized ESD many-outlier procedure.
#include "base/sort.h"
#include "ipsm/methods/kriging/kriging.h"
#include "ipsm/table/table.h"

#include <math.h>

enum {
    FEWEST_VALUES = 10,
    VALUES_PER_EXTREME = 50, // a larger share of the samples is a population of its own
    MOST_EXTREMES = 10
};

typedef struct {
    double sds, gap;
} criterion;

static const criterion EXTREME = {20, 4}, LONE = {5, 1.5};
// A value is lone if the other sites predict less than this share of its deviation.
static const double PREDICTED_SHARE = 0.25;

// After any transform. NaN for a sample that does not count.
static double value_of(const ipsm_fit *fit, int target, size_t sample)
{
    double value = fit->training.targets[target].values[sample];
    return !(fit->training.samples[sample].weight > 0) ? NAN
           : fit->targets[target].logged               ? log(value)
                                                       : value;
}

// Returns the least deviation of a value that stands out, or infinity. `values` is scratch, by
// sample.
static double least_deviation(const ipsm_fit *fit, int target, criterion rule, double *values,
                              double *median)
{
    size_t count = 0;
    for (size_t i = 0; i < fit->training.count; i++)
        if (!isnan(values[count] = value_of(fit, target, i)))
            count++;
    if (count < FEWEST_VALUES)
        return INFINITY;
    tile_sort_doubles(values, count);
    *median = values[count / 2];
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - *median);
    tile_sort_doubles(values, count);
    size_t most = TILE_MIN(count / VALUES_PER_EXTREME + 1, MOST_EXTREMES);
    double squares = 0;
    for (size_t rest = 1; rest < count; rest++) {
        squares += values[rest - 1] * values[rest - 1];
        // Beside a constant, such as a survey of zeros, any other value would be extreme.
        if (count - rest <= most && values[count / 2] > 0 &&
            values[rest] > rule.gap * values[rest - 1] &&
            values[rest] > rule.sds * sqrt(squares / (double)rest))
            return values[rest];
    }
    return INFINITY;
}

static tile_status screen(ipsm_fit *fit, int index, ipsm_extremes choice, ipsm_target *target)
{
    const ipsm_training *training = &fit->training;
    const double *given = target->values;
    double *values = TILE_NEW(&fit->arena, double, training->count), median = 0;
    if (!values)
        return tile_no_memory(fit->error);
    double least = least_deviation(fit, index, EXTREME, values, &median), lowest = INFINITY,
           highest = -INFINITY, example = 0;
    ipsm_lines lines = {0};
    for (size_t i = 0; i < training->count; i++) {
        values[i] = given[i];
        if (!(training->samples[i].weight > 0))
            continue;
        if (fabs(value_of(fit, index, i) - median) >= least) {
            example = lines.count ? example : given[i];
            ipsm_lines_add(&lines, training->samples[i].line);
            values[i] = NAN;
        }
        lowest = fmin(lowest, values[i]);
        highest = fmax(highest, values[i]);
    }
    if (lines.count == 0)
        return TILE_OK;
    if (choice == IPSM_ASK)
        return tile_fail_as(
            fit->error, "extreme_values(target, value, lines, lowest, highest)",
            "%s has values such as %g (%s), while all others lie between %g and %g, so these few "
            "would decide the map; correct them, or add --extremes drop if they are wrong, or "
            "--extremes keep if they are real",
            target->name, example, lines.text, lowest, highest);
    target->values = values;
    if (!fit->again)
        tile_note(fit->pool->observer, "extremes_dropped(count, _, target, lines)",
                  "dropped %zu extreme value%s of %s (%s)", lines.count,
                  lines.count == 1 ? "" : "s", target->name, lines.text);
    return TILE_OK;
}

// The values of all surveys are screened together. A visit that is dropped takes its part of the
// wanted values with it.
tile_status ipsm_extremes_screen(ipsm_fit *fit, int target, ipsm_extremes choice)
{
    // The targets are the fit's own copies.
    ipsm_target *own = (ipsm_target *)&fit->training.targets[target];
    if (choice == IPSM_KEEP || own->categories)
        return TILE_OK;
    if (!own->visits)
        return screen(fit, target, choice, own);
    const double *wanted = own->values;
    double *kept = TILE_NEW(&fit->arena, double, fit->training.count);
    if (!kept)
        return tile_no_memory(fit->error);
    own->values = own->visits;
    TILE_TRY(screen(fit, target, choice, own));
    own->visits = own->values;
    own->values = kept;
    for (size_t i = 0; i < fit->training.count; i++)
        kept[i] = isnan(own->visits[i]) ? NAN : wanted[i];
    return TILE_OK;
}

tile_status ipsm_extremes_cap(ipsm_fit *fit, ipsm_kriged_target *target)
{
    double *values = TILE_NEW(&fit->arena, double, fit->training.count), median = 0;
    if (!values)
        return tile_no_memory(fit->error);
    double least = least_deviation(fit, target->index, LONE, values, &median);
    target->caps[0] = INFINITY;
    target->caps[1] = -INFINITY;
    ipsm_lines lines = {0};
    for (size_t i = 0; i < fit->training.count; i++) {
        double value = value_of(fit, target->index, i);
        if (fabs(value - median) >= least) {
            ipsm_lines_add(&lines, fit->training.samples[i].line);
        } else {
            target->caps[0] = fmin(target->caps[0], value);
            target->caps[1] = fmax(target->caps[1], value);
        }
    }
    target->capped = lines.count > 0;
    if (target->capped && !fit->again)
        tile_note(
            fit->pool->observer, "lone_values(target, count, _, lines)",
            "%s has %zu lone value%s far from the rest (%s); the excess is spread over the whole "
            "map, and --extremes keep leaves it where it was found",
            fit->training.targets[target->index].name, lines.count, lines.count == 1 ? "" : "s",
            lines.text);
    return TILE_OK;
}

bool ipsm_has_lone_values(const ipsm_gp *gp, const ipsm_kriged_target *target, double *scratch)
{
    if (target->class_count || target->extremes == IPSM_KEEP)
        return false;
    double median = 0, least = least_deviation(gp->fit, target->index, LONE, scratch, &median);
    for (size_t i = 0; i < gp->fit->training.count; i++) {
        double deviation = value_of(gp->fit, target->index, i) - median;
        if (!(fabs(deviation) >= least))
            continue;
        size_t at = (size_t)target->first_column * gp->sites.count + gp->site_of[i];
        double predicted = target->mean + target->sd * (gp->values[at] - gp->errors[at]);
        if ((predicted - median) / deviation >= PREDICTED_SHARE)
            return false;
    }
    return isfinite(least);
}
