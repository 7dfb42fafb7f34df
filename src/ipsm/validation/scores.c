// Scores predictions against observations.
#include "ipsm/validation/scores.h"

#include "base/sort.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {

    LEAST_IN_CLASS = 10,
    MOST_CONFUSED_CLASSES = 1000
};

typedef double prediction_of(const ipsm_outcome *outcome);

static double by_model(const ipsm_outcome *outcome)
{
    return outcome->predicted;
}

static double by_baseline(const ipsm_outcome *outcome)
{
    return outcome->baseline;
}

static double by_either(const ipsm_outcome *outcome)
{
    return isnan(outcome->predicted) ? outcome->baseline : outcome->predicted;
}

static double weight_of(const ipsm_held_out *held_out, const ipsm_outcome *outcome)
{
    return held_out->weighted ? outcome->weight : 1;
}

// NaN where there is nothing to divide by.
static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

typedef struct {
    double count, weight, observed_mean, guessed_mean;
    double observed_squares, guessed_squares, products; // about the means
    double absolute_errors, squared_errors;
} error_sums;

// Welford's updates: a constant target has no spread at all, not a rounding error's worth.
static error_sums add_up(const ipsm_held_out *held_out, prediction_of *guessed)
{
    error_sums total = {0};
    for (const ipsm_outcome *at = held_out->outcomes; at < held_out->outcomes + held_out->count;
         at++) {
        double observed = at->observed, value = guessed(at);
        if (isnan(value))
            continue;
        double observed_step = observed - total.observed_mean, step = value - total.guessed_mean;
        double weight = weight_of(held_out, at);
        total.count++;
        total.weight += weight;
        total.observed_mean += observed_step / (total.weight / weight);
        total.guessed_mean += step / (total.weight / weight);
        total.observed_squares += weight * observed_step * (observed - total.observed_mean);
        total.guessed_squares += weight * step * (value - total.guessed_mean);
        total.products += weight * observed_step * (value - total.guessed_mean);
        total.absolute_errors += weight * fabs(value - observed);
        total.squared_errors += weight * (value - observed) * (value - observed);
    }
    return total;
}

static ipsm_metrics property_metrics(const ipsm_held_out *held_out, prediction_of *guessed)
{
    error_sums total = add_up(held_out, guessed);
    double bias = total.count > 0 ? total.guessed_mean - total.observed_mean : NAN;
    double spread = total.observed_squares + total.guessed_squares + total.weight * bias * bias;
    return (ipsm_metrics){.count = (size_t)total.count,
                          .me = bias,
                          .mae = ratio(total.absolute_errors, total.weight),
                          .rmse = sqrt(ratio(total.squared_errors, total.weight)),
                          .r2 = 1 - ratio(total.squared_errors, total.observed_squares),
                          .concordance = ratio(2 * total.products, spread),
                          .accuracy = NAN,
                          .kappa = NAN};
}

// `margins` is scratch: by class, how often it is observed and how often predicted.
static ipsm_metrics class_metrics(const ipsm_held_out *held_out, prediction_of *guessed,
                                  double (*margins)[2])
{
    size_t classes = held_out->target->category_count;
    size_t count = 0;
    double total = 0, right = 0, chance = 0;
    memset(margins, 0, classes * sizeof *margins);
    for (const ipsm_outcome *at = held_out->outcomes; at < held_out->outcomes + held_out->count;
         at++) {
        if (isnan(guessed(at)))
            continue;
        count++;
        double weight = weight_of(held_out, at);
        total += weight;
        right += weight * (guessed(at) == at->observed);
        margins[(size_t)at->observed][0] += weight;
        margins[(size_t)guessed(at)][1] += weight;
    }
    for (size_t i = 0; i < classes; i++)
        chance += margins[i][0] * margins[i][1];
    return (ipsm_metrics){.count = count,
                          .me = NAN,
                          .mae = NAN,
                          .rmse = NAN,
                          .r2 = NAN,
                          .concordance = NAN,
                          .accuracy = ratio(right, total),
                          .kappa = ratio(right * total - chance, total * total - chance)};
}

static ipsm_metrics metrics(const ipsm_held_out *held_out, prediction_of *guessed,
                            double (*margins)[2])
{
    return held_out->target->categories ? class_metrics(held_out, guessed, margins)
                                        : property_metrics(held_out, guessed);
}

static ipsm_interval_scores score_intervals(const ipsm_held_out *held_out)
{
    size_t count = 0;
    double total = 0, below = 0, above = 0, widths = 0;
    for (const ipsm_outcome *at = held_out->outcomes; at < held_out->outcomes + held_out->count;
         at++) {
        if (isnan(at->lower) || isnan(at->upper))
            continue;
        count++;
        double weight = weight_of(held_out, at);
        total += weight;
        below += weight * (at->observed < at->lower);
        above += weight * (at->observed > at->upper);
        widths += weight * (at->upper - at->lower);
    }
    return (ipsm_interval_scores){.level = held_out->interval,
                                  .count = count,
                                  .coverage = ratio(total - below - above, total),
                                  .below = ratio(below, total),
                                  .above = ratio(above, total),
                                  .width = ratio(widths, total)};
}

static size_t *count_confusion(const ipsm_held_out *held_out, tile_arena *arena)
{
    size_t classes = held_out->target->category_count;
    if (classes == 0 || classes > MOST_CONFUSED_CLASSES)
        return NULL;
    size_t *counts = TILE_NEW(arena, size_t, (classes + 1) * classes);
    for (size_t i = 0; counts && i < held_out->count; i++) {
        const ipsm_outcome *outcome = &held_out->outcomes[i];
        size_t column = isnan(outcome->predicted) ? classes : (size_t)outcome->predicted;
        counts[(size_t)outcome->observed * (classes + 1) + column]++;
    }
    return counts;
}

static int compare_uncertainties(const void *a, const void *b)
{
    double first = ((const ipsm_outcome *)a)->uncertainty;
    double second = ((const ipsm_outcome *)b)->uncertainty;
    return (first > second) - (first < second);
}

// Classes of equal size, since uncertainties crowd near 0 where samples are many. Equal
// uncertainties share a class. This reorders the outcomes.
static void score_by_uncertainty(ipsm_held_out *held_out, ipsm_scores *scores, double (*margins)[2])
{
    ipsm_outcome *outcomes = held_out->outcomes;
    size_t count = 0;
    for (size_t i = 0; i < held_out->count; i++)
        if (!isnan(outcomes[i].predicted))
            outcomes[count++] = outcomes[i];
    tile_sort(outcomes, count, sizeof *outcomes, compare_uncertainties);
    size_t classes = TILE_MAX(1, TILE_MIN(IPSM_UNCERTAINTY_CLASSES, count / LEAST_IN_CLASS));

    for (size_t i = 1, start = 0; i <= classes; i++) {
        size_t end = count * i / classes;
        if (end <= start || (end < count && end - start < LEAST_IN_CLASS))
            continue;
        while (end < count && outcomes[end].uncertainty == outcomes[end - 1].uncertainty)
            end++;
        ipsm_held_out part = {held_out->target, outcomes + start, end - start, held_out->interval,
                              held_out->weighted};
        scores->by_uncertainty[scores->uncertainty_class_count++] =
            (ipsm_uncertainty_class){outcomes[start].uncertainty, outcomes[end - 1].uncertainty,
                                     metrics(&part, by_model, margins), score_intervals(&part)};
        start = end;
    }
}

static double as_observed(const ipsm_outcome *outcome)
{
    return outcome->observed;
}

static void score_known(ipsm_held_out *known, ipsm_scores *scores, double (*margins)[2])
{
    size_t unpredicted = 0;
    double unpredicted_weight = 0;
    for (const ipsm_outcome *at = known->outcomes; at < known->outcomes + known->count; at++)
        if (isnan(at->predicted)) {
            unpredicted++;
            unpredicted_weight += weight_of(known, at);
        }
    error_sums observed = add_up(known, as_observed);
    *scores = (ipsm_scores){.target = known->target,
                            .count = known->count,
                            .unpredicted = unpredicted,
                            .unpredicted_share = ratio(unpredicted_weight, observed.weight),
                            .metrics = metrics(known, by_model, margins),
                            .baseline = metrics(known, by_baseline, margins),
                            .with_fallback = metrics(known, by_either, margins),
                            .observed_mean = observed.count > 0 ? observed.observed_mean : NAN,
                            .observed_sd =
                                sqrt(ratio(observed.observed_squares,
                                           observed.weight - observed.weight / observed.count)),
                            .interval = score_intervals(known)};
}

bool ipsm_score(const ipsm_held_out *held_out, ipsm_scores *scores, tile_arena *arena)
{
    const ipsm_target *target = held_out->target;
    tile_arena scratch = {0};
    ipsm_held_out known = {target, TILE_NEW(&scratch, ipsm_outcome, held_out->count), 0,
                           target->categories ? 0 : held_out->interval, held_out->weighted};
    double(*margins)[2] = tile_arena_take(&scratch, target->category_count, sizeof *margins);
    bool enough = !scratch.failed;
    if (enough) {
        for (size_t i = 0; i < held_out->count; i++)
            if (!isnan(held_out->outcomes[i].observed) &&
                weight_of(held_out, &held_out->outcomes[i]) > 0)
                known.outcomes[known.count++] = held_out->outcomes[i];
        score_known(&known, scores, margins);
        scores->confusion = count_confusion(&known, arena);
        score_by_uncertainty(&known, scores, margins);
    }
    tile_arena_clear(&scratch);
    return enough && !arena->failed;
}
