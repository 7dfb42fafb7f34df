// Collects the cases of a target, and ranks covariate values among them.
#include "ipsm/evidence/rule.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_CASES = 1 << 24 // floats count them
};

static int compare_sites(const void *a, const void *b, void *context)
{
    const ipsm_cases *cases = context;
    const ipsm_sample *first = cases->samples[*(const size_t *)a],
                      *second = cases->samples[*(const size_t *)b];
    if (first->x != second->x)
        return first->x < second->x ? -1 : 1;
    return (first->y > second->y) - (first->y < second->y);
}

static void number_sites(ipsm_cases *cases, size_t *order)
{
    for (size_t i = 0; i < cases->count; i++)
        order[i] = i;
    qsort_r(order, cases->count, sizeof *order, compare_sites, cases);
    for (size_t i = 1, site = 0; i < cases->count; i++) {
        site += compare_sites(&order[i - 1], &order[i], cases) != 0;
        cases->sites[order[i]] = (float)site;
    }
}

tile_status ipsm_cases_collect(ipsm_cases *cases, const ipsm_samples *samples, int target,
                               bool logged, tile_arena *arena, tile_error *error)
{
    if (samples->count > MOST_CASES)
        return tile_fail(error, "tuning, intervals and diagnostics take at most %d samples",
                         MOST_CASES);
    *cases = (ipsm_cases){.target = &samples->targets[target],
                          .samples = TILE_NEW(arena, const ipsm_sample *, samples->count),
                          .values = TILE_NEW(arena, double, samples->count),
                          .sites = TILE_NEW(arena, float, samples->count)};
    size_t *order = TILE_NEW(arena, size_t, samples->count);
    if (arena->failed)
        return tile_no_memory(error);
    for (size_t i = 0; i < samples->count; i++) {
        double value = cases->target->values[i];
        if (logged && value <= 0)
            return tile_fail(
                error, "%s, line %lld: %s is %g, but --transform log needs values above 0",
                samples->path, (long long)samples->items[i].line, cases->target->name, value);
        if (isnan(value))
            continue;
        cases->samples[cases->count] = &samples->items[i];
        cases->values[cases->count++] = logged ? log(value) : value;
    }
    number_sites(cases, order);
    return TILE_OK;
}

static int compare_floats(const void *a, const void *b)
{
    float first = *(const float *)a, second = *(const float *)b;
    return (first > second) - (first < second);
}

// Keeps every class, or the values at evenly spaced quantiles. Ties share their middle rank.
static void choose_values(ipsm_layer_rule *layer, bool categorical, const float *sorted,
                          size_t count)
{
    size_t knot = 0;
    for (size_t from = 0, to = 0; from < count; from = to) {
        while (to < count && compare_floats(&sorted[to], &sorted[from]) == 0)
            to++;
        size_t first = knot;
        while (knot < IPSM_MAX_KNOTS && knot * (count - 1) / (IPSM_MAX_KNOTS - 1) < to)
            knot++;
        if (!categorical && knot == first)
            continue;
        layer->values[layer->count] = sorted[from];
        layer->scores[layer->count++] = categorical ? 0 : (float)(from + to) / (float)(2 * count);
    }
    layer->count += layer->count == 0;
}

bool ipsm_rule_start(ipsm_rule *rule, const ipsm_survey *survey, const ipsm_cases *cases,
                     tile_arena *arena)
{
    rule->layers = TILE_NEW(arena, ipsm_layer_rule, survey->count);
    rule->importance = TILE_NEW(arena, float, survey->count + 1);
    float *sorted = TILE_NEW(arena, float, cases->count);
    for (int k = 0; k < survey->count && !arena->failed; k++) {
        bool categorical = survey->covariates[k].categorical;
        size_t room = categorical ? cases->count + 1 : IPSM_MAX_KNOTS;
        rule->layers[k] = (ipsm_layer_rule){.values = TILE_NEW(arena, float, room),
                                            .scores = TILE_NEW(arena, float, room)};
        if (arena->failed)
            break;
        for (size_t i = 0; i < cases->count; i++)
            sorted[i] = cases->samples[i]->covariates[k];
        qsort(sorted, cases->count, sizeof *sorted, compare_floats);
        choose_values(&rule->layers[k], categorical, sorted, cases->count);
    }
    return !arena->failed;
}

double ipsm_rule_rank(const ipsm_layer_rule *layer, float value)
{
    const float *knots = layer->values, *ranks = layer->scores;
    size_t last = layer->count - 1, k = 0;
    if (last == 0)
        return ranks[0];
    if (value < knots[0] || value > knots[last]) {
        k = value < knots[0] ? 0 : last;
        return ranks[k] + ((double)value - knots[k]) / ((double)knots[last] - knots[0]);
    }
    while (k + 1 < last && value > knots[k + 1])
        k++;
    return ranks[k] + ((double)ranks[k + 1] - ranks[k]) * ((double)value - knots[k]) /
                          ((double)knots[k + 1] - knots[k]);
}

ptrdiff_t ipsm_rule_class(const ipsm_layer_rule *layer, float value)
{
    const float *found = bsearch(&value, layer->values, layer->count, sizeof value, compare_floats);
    return found ? found - layer->values : -1;
}

double ipsm_rule_trend(const ipsm_layer_rule *layer, bool categorical, float value)
{
    if (categorical) {
        ptrdiff_t index = ipsm_rule_class(layer, value);
        return index < 0 ? 0 : layer->scores[index];
    }
    value = fminf(fmaxf(value, layer->values[0]), layer->values[layer->count - 1]);
    return layer->slope * ipsm_rule_rank(layer, value);
}
