// Turns samples into the sites of a Gaussian process: their features, and their values as columns.
//
//     feature = (standardised rank + z-score cut off at 3) / 2, less its mean over the sites
//               or else a principal component of components.c
//     value   = (weighted mean of the site's samples - mean of the sites) / SD of the sites
//     noise   = mean weight of a site / this site's weight            it multiplies the nugget
//
//     features   sites x covariates         a categorical covariate has its class's code
//     places     IPSM_COORDINATES x sites
//     values     columns x sites            0 where a site has no value
#include "base/sort.h"
#include "ipsm/methods/kriging/observations.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// A site's weight is kept within this ratio of the mean, so that K stays well conditioned.
static const double WEIGHT_RANGE = 1000;

static int compare_samples(const void *a, const void *b, void *width)
{
    const ipsm_sample *first = *(const ipsm_sample *const *)a,
                      *second = *(const ipsm_sample *const *)b;
    if (first->site != second->site)
        return first->site < second->site ? -1 : 1;
    return memcmp(first->covariates, second->covariates, *(const size_t *)width * sizeof(float));
}

static bool is_usable(const ipsm_gp *gp, size_t sample)
{
    const ipsm_training *training = &gp->fit->training;
    bool known = false;
    for (int t = 0; t < gp->target_count; t++)
        known = known || !isnan(training->targets[gp->targets[t].index].values[sample]);
    for (int a = 0; gp->joint && a < gp->joint->count; a++)
        known = known || !isnan(ipsm_output_value(gp, a, sample));
    return known && training->samples[sample].weight > 0;
}

// Gives each usable sample the index of its original in `site_of`, which is its own unless it is a
// copy. Copies say nothing new, so they share a weight. False if there is no memory.
static bool find_originals(ipsm_gp *gp, tile_arena *arena)
{
    const ipsm_sample *samples = gp->fit->training.samples;
    size_t count = gp->fit->training.count, width = (size_t)gp->covariate_count, groups = 0;
    for (size_t i = 0; i < count; i++)
        groups = TILE_MAX(groups, samples[i].group);
    const ipsm_sample **firsts = TILE_NEW(arena, const ipsm_sample *, groups + 1);
    double *sizes = TILE_NEW(arena, double, count);
    for (size_t i = 0; i < count && !arena->failed; i++) {
        const ipsm_sample *sample = &samples[i], **first = &firsts[sample->group];
        gp->site_of[i] = SIZE_MAX;
        if (!is_usable(gp, i))
            continue;
        if (!*first || !sample->group)
            *first = sample;
        bool revisits =
            sample->site == (*first)->site && compare_samples(&sample, first, &width) != 0;
        gp->site_of[i] = revisits ? i : (size_t)(*first - samples);
        sizes[gp->site_of[i]]++;
    }
    for (size_t i = 0; i < count && !arena->failed; i++)
        gp->weights[i] = gp->site_of[i] == SIZE_MAX ? 0 : samples[i].weight / sizes[gp->site_of[i]];
    return !arena->failed;
}

// `sites_of_originals` is scratch, by sample.
static void merge_samples(ipsm_gp *gp, size_t *sites_of_originals)
{
    const ipsm_training *training = &gp->fit->training;
    size_t count = 0, width = (size_t)training->covariate_count, sites = 0;
    for (size_t i = 0; i < training->count; i++)
        if (gp->site_of[i] == i)
            gp->samples[count++] = &training->samples[i];
    tile_sort_with(gp->samples, count, sizeof *gp->samples, compare_samples, &width);
    for (size_t i = 0; i < count; i++) {
        const ipsm_sample *sample = gp->samples[i];
        if (sites == 0 || compare_samples(&sample, &gp->samples[sites - 1], &width) != 0)
            gp->samples[sites++] = sample;
        gp->samples[sites - 1] = TILE_MIN(gp->samples[sites - 1], sample);
        sites_of_originals[sample - training->samples] = sites - 1;
    }
    for (size_t i = 0; i < training->count; i++)
        if (gp->site_of[i] != SIZE_MAX)
            gp->site_of[i] = sites_of_originals[gp->site_of[i]];
    gp->sites.count = sites;
}

// A site's value is the weighted mean of its samples'. `sample_weights` gets each site's total.
static void average(ipsm_gp *gp, ipsm_kriged_target *target, double *sample_weights)
{
    const ipsm_training *training = &gp->fit->training;
    const double *given = training->targets[target->index].values;
    size_t sites = gp->sites.count;
    double *values = gp->values + (size_t)target->first_column * sites;
    bool logged = gp->fit->targets[target->index].logged;
    double total = 0;
    target->lowest = target->highest = NAN;
    for (size_t i = 0; i < training->count; i++) {
        size_t site = gp->site_of[i];
        if (site == SIZE_MAX || isnan(given[i]))
            continue;
        double value = logged ? log(given[i]) : given[i], weight = gp->weights[i];
        if (target->capped) {
            value = fmin(fmax(value, target->caps[0]), target->caps[1]);
            double kept = logged ? exp(value) : value;
            target->excess += weight * (given[i] - kept);
            total += weight * (logged ? kept : 1);
        }
        sample_weights[site] += weight;
        values[(target->class_count ? (size_t)value * sites : 0) + site] +=
            weight * (target->class_count ? 1 : value);
        target->lowest = fminf(target->lowest, (float)value);
        target->highest = fmaxf(target->highest, (float)value);
    }
    target->excess = target->capped ? target->excess / total : 0;
    for (size_t i = 0; i < sites * (size_t)TILE_MAX(target->class_count, 1); i++)
        values[i] = sample_weights[i % sites] > 0 ? values[i] / sample_weights[i % sites] : NAN;
}

// Centres and scales a target's columns. The indicators of classes share one SD, which gives them
// a mean variance of 1.
static void standardise(ipsm_gp *gp, ipsm_kriged_target *target, size_t known)
{
    size_t sites = gp->sites.count, columns = (size_t)TILE_MAX(target->class_count, 1), varying = 0;
    double *values = gp->values + (size_t)target->first_column * sites, squares = 0;
    for (size_t c = 0; c < columns; c++) {
        double *column = values + c * sites, mean = 0, before = squares;
        for (size_t i = 0, seen = 0; i < sites; i++)
            mean += isnan(column[i]) ? 0 : (column[i] - mean) / (double)++seen;
        for (size_t i = 0; i < sites; i++) {
            column[i] = isnan(column[i]) ? 0 : column[i] - mean;
            squares += column[i] * column[i] / (double)known;
        }
        varying += squares > before;
        target->mean = mean;
        target->shares[c] = (float)mean;
    }
    target->sd = varying && target->highest > target->lowest ? sqrt(squares / (double)varying) : 0;
    for (size_t i = 0; i < sites * columns; i++)
        values[i] = target->sd > 0 ? values[i] / target->sd : 0;
}

double ipsm_nuggets_of(double weight, double mean_weight)
{
    return fmin(fmax(mean_weight / weight, 1 / WEIGHT_RANGE), WEIGHT_RANGE);
}

// Fills a target's columns, and finds or adds its missing-data pattern. False without memory.
static bool add_target(ipsm_gp *gp, ipsm_kriged_target *target, tile_arena *arena)
{
    size_t sites = gp->sites.count, known = 0;
    int columns = TILE_MAX(target->class_count, 1);
    double *noise = TILE_NEW(arena, double, sites), total = 0;
    target->shares = TILE_NEW(arena, float, columns);
    if (!noise || !target->shares)
        return false;
    average(gp, target, noise);
    for (size_t i = 0; i < sites; i++) {
        total += noise[i];
        known += noise[i] > 0;
    }
    standardise(gp, target, known);
    // On logarithms, the step from medians to means gives the excess back.
    target->mean += gp->fit->targets[target->index].logged ? 0 : target->excess;
    for (size_t i = 0; i < sites; i++)
        if (noise[i] > 0)
            noise[i] = ipsm_nuggets_of(noise[i], total / (double)known);
    ipsm_missingness *pattern = gp->patterns, *end = pattern + gp->pattern_count;
    while (pattern < end && memcmp(pattern->noise, noise, sites * sizeof *noise) != 0)
        pattern++;
    if (pattern == end)
        gp->patterns[gp->pattern_count++] =
            (ipsm_missingness){.noise = noise,
                               .count = known,
                               .tested = known,
                               .columns = TILE_NEW(arena, int, gp->column_count),
                               .variances = TILE_NEW(arena, double, sites)};
    target->pattern = (int)(pattern - gp->patterns);
    for (int c = 0; c < columns && !arena->failed; c++)
        pattern->columns[pattern->column_count++] = target->first_column + c;
    return !arena->failed;
}

static double spread_of(const ipsm_gp *gp)
{
    double squares = 0, count = (double)gp->sites.count;
    for (int axis = 0; axis < IPSM_AXES; axis++) {
        double mean = 0;
        for (size_t i = 0; i < gp->sites.count; i++)
            mean += gp->samples[i]->place[axis] / count;
        for (size_t i = 0; i < gp->sites.count; i++)
            squares += pow(gp->samples[i]->place[axis] - mean, 2) / count;
    }
    return squares > 1e-6 ? sqrt(squares) : 0;
}

tile_status ipsm_gp_collect(ipsm_gp *gp, ipsm_fit *fit)
{
    const ipsm_training *training = &fit->training;
    tile_arena *arena = &fit->arena;
    int covariates = training->covariate_count, listed = 0;
    gp->order = TILE_NEW(arena, int, covariates);
    gp->scalings = TILE_NEW(arena, ipsm_scaling, covariates);
    gp->log_hyperparameters = TILE_NEW(arena, double, IPSM_FIRST_RELEVANCE + covariates);
    gp->covariance = (ipsm_covariance_model){.covariates = covariates,
                                             .rates = TILE_NEW(arena, double, covariates)};
    gp->samples = TILE_NEW(arena, const ipsm_sample *, training->count);
    gp->site_of = TILE_NEW(arena, size_t, training->count);
    gp->weights = TILE_NEW(arena, double, training->count);
    gp->covariate_count = covariates;
    size_t *scratch = TILE_NEW(arena, size_t, training->count);
    if (arena->failed || !find_originals(gp, arena))
        return tile_no_memory(fit->error);
    for (int classes = 0; classes < 2; classes++) {
        gp->quantity_count = gp->covariance.quantities = listed;
        for (int k = 0; k < covariates; k++)
            if (training->covariates[k].categorical == classes)
                gp->order[listed++] = k;
    }
    merge_samples(gp, scratch);
    gp->spread = spread_of(gp);
    for (ipsm_kriged_target *target = gp->targets; target < gp->targets + gp->target_count;
         target++) {
        target->first_column = gp->column_count;
        target->class_count = (int)training->targets[target->index].category_count;
        gp->column_count += TILE_MAX(target->class_count, 1);
    }
    gp->observation_count = gp->sites.count;
    return !gp->joint || ipsm_joint_collect(gp, arena) ? TILE_OK : tile_no_memory(fit->error);
}

tile_status ipsm_gp_fill(ipsm_gp *gp, ipsm_fit *fit)
{
    tile_arena *arena = &fit->arena;
    gp->values = TILE_NEW(arena, double, (size_t)gp->column_count * gp->sites.count);
    gp->errors = TILE_NEW(arena, double, (size_t)gp->column_count * gp->sites.count);
    for (int t = 0; t < gp->target_count; t++)
        if (arena->failed || !add_target(gp, &gp->targets[t], arena))
            return tile_no_memory(fit->error);
    if (gp->joint)
        ipsm_joint_fill(gp);
    return TILE_OK;
}

static double rank_of(const ipsm_scaling *scaling, double x)
{
    const float *knots = scaling->knots, *ranks = scaling->ranks;
    int k = 0;
    while (k + 1 < scaling->count && x > knots[k + 1])
        k++;
    if (k + 1 == scaling->count || x <= knots[0])
        return ranks[k];
    return ranks[k] +
           ((double)ranks[k + 1] - ranks[k]) * (x - knots[k]) / ((double)knots[k + 1] - knots[k]);
}

static double feature_of(const ipsm_scaling *scaling, double x)
{
    return rank_of(scaling, x) +
           (scaling->sd > 0 ? fmin(fmax((x - scaling->mean) / scaling->sd, -3), 3) / 2 : 0);
}

// The knots are evenly spaced quantiles, and ties share their middle rank.
static void find_scaling(ipsm_scaling *scaling, const float *sorted, size_t count)
{
    double mean = 0, squares = 0, rank_mean = 0, rank_squares = 0, centre = 0, n = (double)count;
    for (size_t from = 0, to = 0, knot = 0; from < count; from = to) {
        while (to < count && sorted[to] == sorted[from])
            to++;
        size_t first = knot;
        while (knot < IPSM_KNOTS && knot * (count - 1) / (IPSM_KNOTS - 1) < to)
            knot++;
        if (knot > first) {
            scaling->knots[scaling->count] = sorted[from];
            scaling->ranks[scaling->count++] = (float)((double)(from + to) / (2 * n));
        }
    }
    for (size_t i = 0; i < count; i++) {
        mean += sorted[i] / n;
        rank_mean += rank_of(scaling, sorted[i]) / n;
    }
    for (size_t i = 0; i < count; i++) {
        squares += pow(sorted[i] - mean, 2) / n;
        rank_squares += pow(rank_of(scaling, sorted[i]) - rank_mean, 2) / n;
    }
    scaling->mean = (float)mean;
    scaling->sd = scaling->count > 1 ? fmaxf((float)sqrt(squares), FLT_MIN) : 0;
    for (int k = 0; k < scaling->count; k++)
        scaling->ranks[k] = scaling->count > 1
                                ? (float)((scaling->ranks[k] - rank_mean) / sqrt(rank_squares) / 2)
                                : 0;
    for (size_t i = 0; i < count; i++)
        centre += feature_of(scaling, sorted[i]) / n;
    for (int k = 0; k < scaling->count; k++)
        scaling->ranks[k] -= (float)centre;
}

void ipsm_scaling_find(ipsm_gp *gp, int quantity, float *scratch)
{
    for (size_t i = 0; i < gp->sites.count; i++)
        scratch[i] = gp->samples[i]->covariates[gp->order[quantity]];
    tile_sort_floats(scratch, gp->sites.count);
    find_scaling(&gp->scalings[quantity], scratch, gp->sites.count);
}

bool ipsm_sites_of(ipsm_sites *sites, const ipsm_gp *gp, const ipsm_sample *const *samples,
                   size_t count, tile_arena *arena)
{
    const ipsm_covariance_model *model = &gp->covariance;
    *sites = (ipsm_sites){.count = count,
                          .features = TILE_NEW(arena, double, (size_t)model->covariates *count),
                          .places = TILE_NEW(arena, double, IPSM_COORDINATES *count)};
    int components = gp->components.count;
    for (size_t i = 0; i < count && !arena->failed; i++) {
        double *features = sites->features + i * (size_t)model->covariates;
        for (int k = 0; k < gp->covariate_count; k++) {
            float x = samples[i]->covariates[gp->order[k]];
            if (k >= gp->quantity_count) {
                features[k - gp->quantity_count + model->quantities] = x;
            } else if (components) {
                double z = ipsm_z_score(&gp->scalings[k], x);
                for (int j = 0; j < components; j++)
                    features[j] += z * gp->components.loadings[k * components + j];
            } else {
                features[k] = isnan(x) ? 0 : feature_of(&gp->scalings[k], x);
            }
        }
        for (size_t axis = 0; axis < IPSM_COORDINATES; axis++)
            sites->places[axis * count + i] = samples[i]->place[axis];
    }
    return !arena->failed;
}

double ipsm_squared_difference(const ipsm_gp *gp, int covariate, float a, float b)
{
    const ipsm_scaling *scaling = &gp->scalings[covariate];
    double square = covariate >= gp->quantity_count ? 2 * (a != b)
                    : gp->components.count
                        ? pow(ipsm_z_score(scaling, a) - ipsm_z_score(scaling, b), 2)
                        : pow(feature_of(scaling, a) - feature_of(scaling, b), 2);
    return isnan(a) ? 0 : ipsm_covariate_rate(gp, covariate) * square;
}

static int compare_along(const void *a, const void *b, void *axis)
{
    size_t first = *(const size_t *)a, second = *(const size_t *)b;
    const double *at = axis;
    return at[first] != at[second] ? (at[first] > at[second]) - (at[first] < at[second])
                                   : (first > second) - (first < second);
}

// Sorts the sites of the blocks from `first` to `end` along their longest axis, and then each half.
static void halve(const ipsm_sites *sites, size_t *indices, size_t count, size_t blocks,
                  size_t first, size_t end)
{
    size_t from = first * count / blocks, to = end * count / blocks;
    if (end - first < 2)
        return;
    double *longest = sites->places, length = -1;
    for (double *axis = sites->places; axis < sites->places + IPSM_AXES * sites->count;
         axis += sites->count) {
        double low = INFINITY, high = -INFINITY;
        for (size_t i = from; i < to; i++) {
            low = fmin(low, axis[indices[i]]);
            high = fmax(high, axis[indices[i]]);
        }
        longest = high - low > length ? axis : longest;
        length = fmax(length, high - low);
    }
    tile_sort_with(indices + from, to - from, sizeof *indices, compare_along, longest);
    halve(sites, indices, count, blocks, first, (first + end) / 2);
    halve(sites, indices, count, blocks, (first + end) / 2, end);
}

void ipsm_sites_split(const ipsm_sites *sites, size_t *indices, size_t count, size_t blocks)
{
    halve(sites, indices, count, blocks, 0, blocks);
}

size_t *ipsm_observed_sites(const ipsm_gp *gp, const ipsm_missingness *pattern, tile_arena *arena)
{
    size_t *indices = TILE_NEW(arena, size_t, pattern->count);
    for (size_t i = 0, count = 0; indices && i < gp->sites.count; i++)
        if (ipsm_site_informs(gp, pattern, i))
            indices[count++] = i;
    return indices;
}
