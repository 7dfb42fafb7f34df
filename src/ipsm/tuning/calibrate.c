// Calibrates intervals on leave-one-out errors: first how the size of an error follows from the
// evidence, and then, by conformal prediction, how many such sizes hold the asked share of them.
#include "ipsm/evidence/batch.h"
#include "ipsm/tuning/tuning.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum {
    TERMS = IPSM_SPREAD_TERMS,
    ROUNDS = 100
};

// In errors, how strongly the terms are held to equal parts. None ever vanishes, so an interval
// always widens as the evidence thins.
static const double EVENNESS = 3;

typedef struct {
    size_t column; // of the results
    double size;
    double terms[TERMS];
} miss;

static double transformed(const ipsm_evidence *evidence, float value)
{
    return evidence->rule.logged ? log((double)value) : value;
}

static size_t collect(const ipsm_evidence *evidence, const ipsm_results *results, size_t step,
                      miss *misses)
{
    size_t count = 0;
    for (size_t i = 0; i * step < evidence->cases.count; i++) {
        double predicted = transformed(evidence, ipsm_result_row(results, IPSM_PREDICTION)[i]);
        double value = evidence->cases.values[i * step];
        if (!isnan(predicted))
            misses[count++] = (miss){i,
                                     fabs(predicted - value) / evidence->scale,
                                     {1, ipsm_result_row(results, IPSM_VARIANCE)[i],
                                      1 / ipsm_result_row(results, IPSM_EFFECTIVE)[i],
                                      ipsm_result_row(results, IPSM_UNCERTAINTY)[i]}};
    }
    return count;
}

static double spread_of(const miss *one, const double *factors)
{
    double variance = 0;
    for (int k = 0; k < TERMS; k++)
        variance += factors[k] * one->terms[k];
    return sqrt(variance);
}

// The likeliest factors if errors follow Laplace's law, which outliers sway less than Gauss's.
static void fit_terms(const miss *misses, size_t count, float *terms)
{
    double usual[TERMS], factors[TERMS], size = 1e-9, squares = 0;
    for (size_t i = 0; i < count; i++)
        size += misses[i].size / (double)count;
    for (int k = 0; k < TERMS; k++) {
        double mean = 1e-3;
        for (size_t i = 0; i < count; i++)
            mean += misses[i].terms[k] / (double)count;
        factors[k] = usual[k] = size * size / TERMS / mean;
    }
    for (int round = 0; round < ROUNDS; round++) {
        double seen[TERMS] = {0}, expected[TERMS] = {0};
        for (const miss *one = misses; one < misses + count; one++) {
            double spread = spread_of(one, factors);
            for (int k = 0; k < TERMS; k++) {
                double part = factors[k] * one->terms[k] / (spread * spread);
                seen[k] += part * one->size / spread;
                expected[k] += part;
            }
        }
        for (int k = 0; k < TERMS; k++)
            factors[k] *= (seen[k] + EVENNESS) / (expected[k] + EVENNESS * factors[k] / usual[k]);
    }
    for (size_t i = 0; i < count; i++)
        squares += pow(misses[i].size / spread_of(&misses[i], factors), 2) / (double)count;
    for (int k = 0; k < TERMS; k++)
        terms[k] = (float)(factors[k] * squares);
}

// Tuning saw the left-out samples, so new ones will miss by a little more.
static double optimism(const ipsm_evidence *evidence)
{
    double settings = evidence->rule.tuned ? 3 + 2 * evidence->survey->count : 0;
    return sqrt(1 + fmin(settings / (double)evidence->cases.count, 1));
}

static int compare_sizes(const void *a, const void *b)
{
    double first = ((const miss *)a)->size, second = ((const miss *)b)->size;
    return (first > second) - (first < second);
}

// Turns the sizes into multiples of their SDs, in order, and returns their root mean square.
static double standardise(const ipsm_evidence *evidence, const ipsm_results *results, miss *misses,
                          size_t count)
{
    TILE_DISPATCH(ipsm_batch_bound)(evidence, &(ipsm_batch){.results = *results});
    double squares = 0;
    for (miss *one = misses; one < misses + count; one++) {
        double sd = ipsm_result_row(results, IPSM_SD)[one->column];
        if (evidence->rule.logged)
            sd = asinh(sd / ipsm_result_row(results, IPSM_PREDICTION)[one->column]);
        one->size = sd > 0 ? one->size * evidence->scale / sd : 0;
        squares += one->size * one->size / (double)count;
    }
    qsort(misses, count, sizeof *misses, compare_sizes);
    return sqrt(squares);
}

static tile_status calibrate(ipsm_evidence *evidence, double level, tile_arena *arena)
{
    tile_error *error = &evidence->survey->job->error;
    ipsm_results results;
    size_t step;
    TILE_TRY(ipsm_evidence_leave_out(evidence, &step, &results, arena));
    miss *misses = TILE_NEW(arena, miss, results.count);
    if (arena->failed)
        return tile_no_memory(error);
    size_t count = collect(evidence, &results, step, misses);
    size_t rank = (size_t)ceil((double)(count + 1) * level - 1e-9);
    if (rank > count)
        return tile_fail(error,
                         "--interval %g needs %.0f samples of %s that other sites can predict, "
                         "but there are %zu",
                         level, ceil(level / (1 - level) - 1e-9), evidence->cases.target->name,
                         count);
    ipsm_calibration *calibration = &evidence->calibration;
    *calibration = (ipsm_calibration){level, count, .inflation = 1, .highest = FLT_MAX,
                                      .lowest = evidence->lowest < 0 ? -FLT_MAX : 0};
    // A new value lies outside the range of n samples with a chance of 2 / (n + 1). Where the level
    // can spare that, bounds keep to the range, and hold one more error to make up for it: the
    // extreme samples mostly have large errors, which are not held anyway.
    if (count - rank >= 8) {
        calibration->lowest = evidence->lowest;
        calibration->highest = evidence->highest;
        rank++;
    }
    fit_terms(misses, count, calibration->terms);
    double typical = standardise(evidence, &results, misses, count);
    calibration->inflation = (float)(typical * optimism(evidence));
    calibration->quantile = typical > 0 ? (float)(misses[rank - 1].size / typical) : 0;
    return TILE_OK;
}

tile_status ipsm_calibrate(ipsm_evidence *evidence, double level)
{
    tile_arena arena = {0};
    tile_status status = calibrate(evidence, level, &arena);
    tile_arena_clear(&arena);
    return status;
}
