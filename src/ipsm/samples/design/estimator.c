// The estimators of a stratified random sample. Site i has the value y_i and the weight w_i, and
// stratum h has n_h sites.
//
//     mean           m = sum(w_i y_i) / sum(w_i)
//     influence      z_i = w_i (y_i - m) / sum(w_i)
//     variance       v = sum over h of n_h / (n_h - 1) sum((z_i - mean of z in h)^2)
//     interval       m +- t sqrt(v), with as many degrees of freedom as sites less strata
//     model-assisted the mean of the map + m of the residuals, with the variance of that m
//
// The sums of w run over the mapping area. A site outside it has z = 0 and still counts in n_h, as
// in the estimate for a domain. A stratum with one site adds z^2. Sites are points, so there is no
// correction for a finite population.
//
// Sarndal, Swensson and Wretman (1992), Model Assisted Survey Sampling, sections 5.7, 6.3 and 10.3.
// Brus (2022), Spatial Sampling with R, chapters 4 and 10.
#include "ipsm/samples/design/estimator.h"

#include "base/numerics.h"
#include "ipsm/table/units.h"

#include <math.h>

static const double USUAL_LEVEL = 0.9;
static const double SQUARE_METRES_IN_HECTARE = 1e4;

static const ipsm_design_mean NO_MEAN = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};

// Shares the area of a stratum among its sites that take part, and returns their number.
static size_t weigh_stratum(const ipsm_design_weights *weights, const ipsm_stratum *stratum,
                            const double *values)
{
    const ipsm_design_site *sites = weights->design->sites;
    double sum = 0;
    size_t count = 0;
    for (size_t s = stratum->first_site; s < stratum->end_site; s++) {
        bool takes_part = sites[s].outside || !isnan(values[s]);
        sum += weights->weights[s] = takes_part ? sites[s].weight : 0;
        count += takes_part;
    }
    for (size_t s = stratum->first_site; count > 0 && s < stratum->end_site; s++)
        weights->weights[s] *= stratum->hectares / sum;
    return count;
}

// The sites of the group also stand for those of its strata that have none.
static void join_strata(const ipsm_design_weights *weights, size_t first, size_t end)
{
    const ipsm_stratum *strata = weights->design->strata;
    double hectares = 0, sum = 0;
    for (size_t h = first; h < end; h++)
        hectares += strata[h].hectares;
    for (size_t s = strata[first].first_site; s < strata[end - 1].end_site; s++)
        sum += weights->weights[s];
    for (size_t s = strata[first].first_site; s < strata[end - 1].end_site; s++) {
        weights->weights[s] *= sum > 0 ? hectares / sum : 0;
        weights->groups[s] = first;
    }
}

bool ipsm_design_weigh(ipsm_design_weights *weights, const ipsm_design *design,
                       const double *values, tile_arena *arena)
{
    *weights = (ipsm_design_weights){design, TILE_NEW(arena, double, design->site_count),
                                     TILE_NEW(arena, size_t, design->site_count)};
    size_t *counts = TILE_NEW(arena, size_t, design->stratum_count);
    if (arena->failed)
        return false;
    for (size_t m = 0; m < design->main_count; m++) {
        size_t first = design->mains[m].first_stratum, end = design->mains[m].end_stratum, left = 0;
        for (size_t h = first; h < end; h++)
            left += counts[h] = weigh_stratum(weights, &design->strata[h], values);
        for (size_t h = first, gathered = 0; h < end; h++) {
            gathered += counts[h];
            left -= counts[h];
            if (h + 1 < end && (gathered < 2 || left < 2))
                continue;
            join_strata(weights, first, h + 1);
            first = h + 1;
            gathered = 0;
        }
    }
    return true;
}

// The variance of the weighted sum of (value - centre) over the sites from `first` to `end`. With
// `values` NULL, every value is 1.
static double variance_of_sum(const ipsm_design_weights *weights, const double *values,
                              double centre, size_t first, size_t end)
{
    double variance = 0;
    for (size_t s = first; s < end;) {
        double count = 0, mean = 0, squares = 0;
        for (size_t group = weights->groups[s]; s < end && weights->groups[s] == group; s++) {
            if (weights->weights[s] == 0)
                continue;
            double term = ipsm_site_counts(weights, s)
                              ? weights->weights[s] * ((values ? values[s] : 1) - centre)
                              : 0,
                   step = term - mean;
            mean += step / ++count;
            squares += step * (term - mean);
        }
        variance += count > 1 ? count / (count - 1) * squares : values ? mean * mean : 0;
    }
    return variance;
}

ipsm_design_mean ipsm_design_estimate(const ipsm_design_weights *weights, const double *values,
                                      const ipsm_main_stratum *only, double level)
{
    const ipsm_design *design = weights->design;
    size_t first = only ? design->strata[only->first_stratum].first_site : 0,
           end = only ? design->strata[only->end_stratum - 1].end_site : design->site_count;
    ipsm_design_mean result = {.level = level > 0 ? level : USUAL_LEVEL};
    bool any_outside = false;
    for (size_t s = first, group = SIZE_MAX; s < end; s++) {
        any_outside = any_outside || design->sites[s].outside;
        if (!ipsm_site_counts(weights, s))
            continue;
        result.sites++;
        result.freedom += weights->groups[s] == group;
        group = weights->groups[s];
        result.hectares += weights->weights[s];
        result.mean += (values[s] - result.mean) * (weights->weights[s] / result.hectares);
    }
    if (result.sites == 0)
        result.mean = NAN;
    result.hectares_error = any_outside ? sqrt(variance_of_sum(weights, NULL, 0, first, end)) : 0;
    result.standard_error =
        result.freedom > 0
            ? sqrt(variance_of_sum(weights, values, result.mean, first, end)) / result.hectares
            : NAN;
    double margin =
        tile_student_quantile((1 + result.level) / 2, result.freedom) * result.standard_error;
    result.lower = result.mean - margin;
    result.upper = result.mean + margin;
    return result;
}

static void note_sites(const ipsm_design_weights *weights, const char *name,
                       const tile_context *context)
{
    const ipsm_design *design = weights->design;
    ipsm_lines lost = {0};
    size_t spares = 0;
    for (size_t s = 0; s < design->site_count; s++) {
        spares += design->sites[s].spare && weights->weights[s] > 0;
        if (!design->sites[s].spare && weights->weights[s] == 0)
            ipsm_lines_add(&lost, design->sites[s].line);
    }
    if (lost.count > 0)
        tile_note(
            context->observer, "design_sites_lost(target, count, _, lines)",
            "for %s, the design has lost %zu site%s (%s). Each stratum's area is shared among its "
            "sites that have a value, which assumes that the lost ones were like them",
            name, lost.count, lost.count == 1 ? "" : "s", lost.text);
    if (spares > 0)
        tile_note(context->observer, "spare_sites_used(target, count, _)",
                  "for %s, the design uses %zu spare site%s", name, spares, spares == 1 ? "" : "s");
}

// Of the main strata that have just `sites` sites: how many there are, and the first.
static size_t count_strata_with(const ipsm_design_weights *weights, size_t sites, const char **name)
{
    const ipsm_design *design = weights->design;
    size_t count = 0;
    for (const ipsm_main_stratum *own = design->mains; own < design->mains + design->main_count;
         own++) {
        size_t found = 0;
        for (size_t s = design->strata[own->first_stratum].first_site;
             s < design->strata[own->end_stratum - 1].end_site; s++)
            found += weights->weights[s] > 0;
        if (found == sites && count++ == 0)
            *name = own->name;
    }
    return count;
}

void ipsm_design_note_losses(const ipsm_design_weights *weights, const char *name,
                             const tile_context *context)
{
    note_sites(weights, name, context);
    const char *first = NULL;
    size_t count = count_strata_with(weights, 0, &first);
    if (count > 0)
        tile_note(context->observer, "strata_without_sites(target, count, _, stratum)",
                  "for %s, no site has a value in %zu %s %s), so the design's estimates leave out "
                  "that land",
                  name, count, count == 1 ? "stratum (namely" : "strata (such as", first);
    count = count_strata_with(weights, 1, &first);
    if (count > 0)
        tile_note(context->observer, "strata_with_one_site(target, count, _, stratum)",
                  "for %s, only one site has a value in %zu %s %s). The variance there is taken "
                  "from that site's difference from the mean of all strata",
                  name, count, count == 1 ? "stratum (namely" : "strata (such as", first);
}

// Whether the sites stand for all of the map. Where some lie outside, the area that the others
// stand for is itself an estimate.
static bool covers_map(const ipsm_design_estimates *estimates, const tile_context *context)
{
    const ipsm_design_variable *variable = &estimates->variable;
    double hectares = estimates->stratified.hectares, mapped = variable->map_hectares,
           slack = IPSM_SAME_AREA * mapped + 3 * estimates->stratified.hectares_error;
    if (hectares > mapped + slack)
        tile_note(context->observer, "design_exceeds_map(target, hectares, mapped)",
                  "for %s, the design weights add up to %.6g ha, but the map has %.6g ha. They are "
                  "taken as shares of the map; check that they are hectares, and that no site "
                  "counts twice",
                  variable->name, hectares, mapped);
    if (hectares >= mapped - slack)
        return true;
    tile_note(context->observer, "design_short_of_map(target, hectares, mapped)",
              "for %s, the sites stand for %.6g ha of the %.6g ha that are mapped. The stratified "
              "mean is of that land alone, and there is no model-assisted one. If the rest could "
              "not be sampled, leave it out with --mask",
              variable->name, hectares, mapped);
    return false;
}

static void assist(ipsm_design_estimates *estimates, const tile_context *context)
{
    const ipsm_design_variable *variable = &estimates->variable;
    if (!variable->residuals)
        return;
    ipsm_design_mean mean =
        ipsm_design_estimate(&estimates->weights, variable->residuals, NULL, variable->level);
    mean.mean += variable->map_mean;
    mean.lower += variable->map_mean;
    mean.upper += variable->map_mean;
    if (!isnan(mean.mean))
        estimates->assisted = mean;
    else
        tile_note(context->observer, "no_assisted_mean(target, _)",
                  "%s has no model-assisted mean, since %s", variable->name,
                  isnan(variable->map_mean) ? "its map has gaps"
                                            : "not every site was predicted from the others");
}

tile_status ipsm_design_estimate_all(ipsm_design_estimates *estimates, const ipsm_design *design,
                                     const ipsm_design_variable *variable,
                                     const tile_context *context, tile_arena *arena)
{
    *estimates = (ipsm_design_estimates){*variable, .assisted = NO_MEAN,
                                         .by_stratum =
                                             TILE_NEW(arena, ipsm_design_mean, design->main_count)};
    const ipsm_design_weights *weights = &estimates->weights;
    if (!ipsm_design_weigh(&estimates->weights, design, variable->values, arena))
        return tile_no_memory(context->error);
    estimates->stratified = ipsm_design_estimate(weights, variable->values, NULL, variable->level);
    for (size_t m = 0; m < design->main_count; m++)
        estimates->by_stratum[m] =
            ipsm_design_estimate(weights, variable->values, &design->mains[m], variable->level);
    ipsm_design_note_losses(weights, variable->name, context);
    estimates->hectares = estimates->stratified.hectares;
    if (estimates->stratified.sites > 0 && covers_map(estimates, context)) {
        estimates->hectares = variable->map_hectares;
        assist(estimates, context);
    }
    double per_square_metre = NAN;
    estimates->total_units = ipsm_unit_of_total(variable->units, &per_square_metre, arena);
    estimates->total_factor =
        estimates->total_units ? per_square_metre * SQUARE_METRES_IN_HECTARE * estimates->hectares
                               : NAN;
    return arena->failed ? tile_no_memory(context->error) : TILE_OK;
}
