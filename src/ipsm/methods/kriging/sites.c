// Turns samples into the sites of a process: their features, and their values as columns.
#include "ipsm/methods/kriging/kriging.h"
#include "tiling/base/sort.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double WEIGHT_RANGE = 1000; // around the mean weight; more would spoil the factors

static int compare_samples(const void *a, const void *b, void *width)
{
    const ipsm_sample *first = *(const ipsm_sample *const *)a,
                      *second = *(const ipsm_sample *const *)b;
    if (first->site != second->site)
        return first->site < second->site ? -1 : 1;
    return memcmp(first->covariates, second->covariates, *(const size_t *)width * sizeof(float));
}

static bool counts(const ipsm_process *process, size_t sample)
{
    const ipsm_training *training = &process->fit->training;
    bool known = false;
    for (int t = 0; t < process->target_count; t++)
        known = known || !isnan(training->targets[process->targets[t].index].values[sample]);
    return known && training->samples[sample].weight > 0;
}

static void merge_samples(ipsm_process *process)
{
    const ipsm_training *training = &process->fit->training;
    size_t count = 0, width = (size_t)training->covariate_count, sites = 0;
    for (size_t i = 0; i < training->count; i++) {
        process->site_of[i] = SIZE_MAX;
        if (counts(process, i))
            process->samples[count++] = &training->samples[i];
    }
    tile_sort_with(process->samples, count, sizeof *process->samples, compare_samples, &width);
    for (size_t i = 0; i < count; i++) {
        const ipsm_sample *sample = process->samples[i];
        if (sites == 0 || compare_samples(&sample, &process->samples[sites - 1], &width) != 0)
            process->samples[sites++] = sample;
        process->samples[sites - 1] = TILE_MIN(process->samples[sites - 1], sample);
        process->site_of[sample - training->samples] = sites - 1;
    }
    process->sites.count = sites;
}

// A site's value is the weighted mean of its samples'. `weights` gets their sums.
static void average(ipsm_process *process, ipsm_kriged_target *target, double *weights)
{
    const ipsm_training *training = &process->fit->training;
    const double *given = training->targets[target->index].values;
    size_t sites = process->sites.count;
    double *values = process->values + (size_t)target->first_column * sites;
    target->lowest = target->highest = NAN;
    for (size_t i = 0; i < training->count; i++) {
        size_t site = process->site_of[i];
        if (site == SIZE_MAX || isnan(given[i]))
            continue;
        double value = process->fit->targets[target->index].logged ? log(given[i]) : given[i],
               weight = training->samples[i].weight;
        weights[site] += weight;
        values[(target->class_count ? (size_t)value * sites : 0) + site] +=
            weight * (target->class_count ? 1 : value);
        target->lowest = fminf(target->lowest, (float)value);
        target->highest = fmaxf(target->highest, (float)value);
    }
    for (size_t i = 0; i < sites * (size_t)TILE_MAX(target->class_count, 1); i++)
        values[i] = weights[i % sites] > 0 ? values[i] / weights[i % sites] : NAN;
}

// The columns of classes keep their proportions, and have a mean variance of 1.
static void standardise(ipsm_process *process, ipsm_kriged_target *target, size_t known)
{
    size_t sites = process->sites.count, columns = (size_t)TILE_MAX(target->class_count, 1),
           varying = 0;
    double *values = process->values + (size_t)target->first_column * sites, squares = 0;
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

static bool add_target(ipsm_process *process, ipsm_kriged_target *target, tile_arena *arena)
{
    size_t sites = process->sites.count, known = 0;
    int columns = TILE_MAX(target->class_count, 1);
    double *noise = TILE_NEW(arena, double, sites), total = 0;
    if (!noise || !(target->shares = TILE_NEW(arena, float, columns)))
        return false;
    average(process, target, noise);
    for (size_t i = 0; i < sites; i++) {
        total += noise[i];
        known += noise[i] > 0;
    }
    standardise(process, target, known);
    for (size_t i = 0; i < sites; i++)
        if (noise[i] > 0)
            noise[i] = fmin(fmax(total / (double)known / noise[i], 1 / WEIGHT_RANGE), WEIGHT_RANGE);
    ipsm_pattern *pattern = process->patterns, *end = pattern + process->pattern_count;
    while (pattern < end && memcmp(pattern->noise, noise, sites * sizeof *noise) != 0)
        pattern++;
    if (pattern == end)
        process->patterns[process->pattern_count++] =
            (ipsm_pattern){noise, known, TILE_NEW(arena, int, process->column_count), 0,
                           TILE_NEW(arena, double, sites)};
    target->pattern = (int)(pattern - process->patterns);
    for (int c = 0; c < columns && !arena->failed; c++)
        pattern->columns[pattern->column_count++] = target->first_column + c;
    return !arena->failed;
}

static double spread_of(const ipsm_process *process)
{
    double squares = 0, count = (double)process->sites.count;
    for (int axis = 0; axis < 3; axis++) {
        double mean = 0;
        for (size_t i = 0; i < process->sites.count; i++)
            mean += process->samples[i]->place[axis] / count;
        for (size_t i = 0; i < process->sites.count; i++)
            squares += pow(process->samples[i]->place[axis] - mean, 2) / count;
    }
    return squares > 1e-6 ? sqrt(squares) : 0;
}

tile_status ipsm_process_collect(ipsm_process *process, ipsm_fit *fit)
{
    const ipsm_training *training = &fit->training;
    tile_arena *arena = &fit->arena;
    int covariates = training->covariate_count, listed = 0;
    process->order = TILE_NEW(arena, int, covariates);
    process->scalings = TILE_NEW(arena, ipsm_scaling, covariates);
    process->settings = TILE_NEW(arena, double, IPSM_WEIGHTS + covariates);
    process->kernel = (ipsm_kernel){covariates, .rates = TILE_NEW(arena, double, covariates)};
    process->samples = TILE_NEW(arena, const ipsm_sample *, training->count);
    process->site_of = TILE_NEW(arena, size_t, training->count);
    if (arena->failed)
        return tile_no_memory(fit->error);
    for (int classes = 0; classes < 2; classes++) {
        process->kernel.quantities = listed;
        for (int k = 0; k < covariates; k++)
            if (training->covariates[k].categorical == classes)
                process->order[listed++] = k;
    }
    merge_samples(process);
    process->spread = spread_of(process);
    for (ipsm_kriged_target *target = process->targets;
         target < process->targets + process->target_count; target++) {
        target->first_column = process->column_count;
        target->class_count = (int)training->targets[target->index].category_count;
        process->column_count += TILE_MAX(target->class_count, 1);
    }
    process->values = TILE_NEW(arena, double, (size_t)process->column_count * process->sites.count);
    process->errors = TILE_NEW(arena, double, (size_t)process->column_count * process->sites.count);
    for (int t = 0; t < process->target_count; t++)
        if (arena->failed || !add_target(process, &process->targets[t], arena))
            return tile_no_memory(fit->error);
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

void ipsm_scalings_find(ipsm_process *process, float *scratch)
{
    for (int k = 0; k < process->kernel.quantities; k++) {
        for (size_t i = 0; i < process->sites.count; i++)
            scratch[i] = process->samples[i]->covariates[process->order[k]];
        tile_sort_floats(scratch, process->sites.count);
        find_scaling(&process->scalings[k], scratch, process->sites.count);
    }
}

bool ipsm_sites_of(ipsm_sites *sites, const ipsm_process *process,
                   const ipsm_sample *const *samples, size_t count, tile_arena *arena)
{
    const ipsm_kernel *kernel = &process->kernel;
    *sites = (ipsm_sites){count, TILE_NEW(arena, double, (size_t)kernel->covariates *count),
                          TILE_NEW(arena, double, 3 * count)};
    double *feature = sites->features;
    for (size_t i = 0; i < count && !arena->failed; i++) {
        for (int k = 0; k < kernel->covariates; k++) {
            float x = samples[i]->covariates[process->order[k]];
            *feature++ = k >= kernel->quantities ? x
                         : isnan(x)              ? 0
                                                 : feature_of(&process->scalings[k], x);
        }
        for (size_t axis = 0; axis < 3; axis++)
            sites->places[axis * count + i] = samples[i]->place[axis];
    }
    return !arena->failed;
}

static int compare_along(const void *a, const void *b, void *axis)
{
    size_t first = *(const size_t *)a, second = *(const size_t *)b;
    const double *at = axis;
    return at[first] != at[second] ? (at[first] > at[second]) - (at[first] < at[second])
                                   : (first > second) - (first < second);
}

static void halve(const ipsm_sites *sites, size_t *indices, size_t count, size_t blocks,
                  size_t first, size_t end)
{
    size_t from = first * count / blocks, to = end * count / blocks;
    if (end - first < 2)
        return;
    double *longest = sites->places, length = -1;
    for (double *axis = sites->places; axis < sites->places + 3 * sites->count;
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

size_t ipsm_sites_split(const ipsm_sites *sites, size_t *indices, size_t count, size_t most)
{
    size_t blocks = 1;
    while (blocks * most < count)
        blocks *= 2;
    halve(sites, indices, count, blocks, 0, blocks);
    return blocks;
}

size_t *ipsm_pattern_sites(const ipsm_process *process, const ipsm_pattern *pattern,
                           tile_arena *arena)
{
    size_t *indices = TILE_NEW(arena, size_t, pattern->count);
    for (size_t i = 0, count = 0; indices && i < process->sites.count; i++)
        if (pattern->noise[i] > 0)
            indices[count++] = i;
    return indices;
}
