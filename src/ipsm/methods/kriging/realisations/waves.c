// Draws fields from the prior, as sums of waves that all draws share. An exponential covariance is
// a mixture of Gaussian ones, so each term of terms.h is
//
//     sum over its waves of  amplitude * cos(n . f / |a| + n' . place / (range |a'|) + phase)
//
// where n and n' are normal vectors, a and a' normal numbers, and the phase is uniform. The
// amplitudes are normal, and differ from draw to draw. The divisors are stratified, with more of
// them where they are small: the sites explain long waves, so errors consist mostly of short ones.
// Straight waves are the constant and the linear term.
//
// A class has no frequency of its own. It takes a hashed number of variance 1 for each wave.
//
//     waves        waves x (IPSM_WAVE_FEATURES + covariates)
//     amplitudes   waves x columns
//
// References:
//     Shinozuka and Jan (1972), Digital simulation of random processes and its applications.
//     Emery and Lantuejoul (2006), TBSIM: the spectral method for scale mixtures.
#include "base/numerics.h"
#include "base/random.h"
#include "ipsm/methods/kriging/realisations/fields.h"

#include <math.h>

enum {
    COSINES = 380,
    EVEN_DIMENSIONS = IPSM_AXES + 1, // those of n', and a second divisor

    CLASS_WAVES = 16 // straight ones, for the linear term of the classes
};

// A divisor's quantile is an even number between 0 and 1, to this power.
static const double CROWDING = 1.5;
// A wave that keeps less of its variance is left out.
static const double NEGLIGIBLE = 0.01;

typedef struct {
    ipsm_fields *fields;
    const ipsm_covariance_model *prior;
    uint64_t *seed;
    size_t count;
} drawing;

static float *add_wave(drawing *work, double variance)
{
    ipsm_fields *fields = work->fields;
    for (size_t c = 0; c < fields->columns; c++)
        fields->amplitudes[work->count * fields->columns + c] =
            (float)(sqrt(variance) * tile_next_normal(work->seed));
    return fields->waves + work->count++ * ipsm_wave_size(fields->gp);
}

// What turns a cell's feature into that of the prior. A quantity comes scaled by its own rate.
static double feature_scale(const drawing *work, int k)
{
    double own = k < work->prior->quantities ? work->fields->gp->covariance.rates[k] : 1;
    return own > 0 ? sqrt(work->prior->rates[k] / own) : 0;
}

static void add_straight_waves(drawing *work)
{
    const ipsm_covariance_model *prior = work->prior;
    add_wave(work, IPSM_CONSTANT_TERM)[IPSM_WAVE_PHASE] = 1;
    for (int k = 0; k < prior->quantities; k++)
        add_wave(work, prior->linear)[IPSM_WAVE_FEATURES + k] = (float)feature_scale(work, k);
    for (int j = 0; j < CLASS_WAVES && prior->covariates > prior->quantities; j++) {
        float *wave = add_wave(work, prior->linear / CLASS_WAVES);
        for (int k = prior->quantities; k < prior->covariates; k++)
            wave[IPSM_WAVE_FEATURES + k] = (float)feature_scale(work, k);
    }
    work->count = work->fields->straight_count = tile_round_up(work->count, IPSM_DRAWS_AT_ONCE);
}

static double frequency_at(double quantile)
{
    return 1 / tile_normal_quantile((1 + quantile) / 2);
}

// The j-th number of a sequence that fills several dimensions evenly; Roberts (2018), The
// unreasonable effectiveness of quasirandom sequences. The steps are powers of the root of x^5 = x
// + 1.
static double evenly(const double starts[EVEN_DIMENSIONS], int dimension, size_t j, size_t count)
{
    double number =
               fmod(starts[dimension] + (double)j * pow(1.1673039782614187, -1 - dimension), 1),
           margin = 0.5 / (double)count;
    return fmin(fmax(number, margin), 1 - margin);
}

static void add_term(drawing *work, int term, size_t count)
{
    const ipsm_covariance_model *prior = work->prior;
    double starts[EVEN_DIMENSIONS];
    for (int d = 0; d < EVEN_DIMENSIONS; d++)
        starts[d] = tile_next_uniform(work->seed);
    for (size_t j = 0; j < count; j++) {
        double low = pow((double)j / (double)count, CROWDING),
               share = pow((double)(j + 1) / (double)count, CROWDING) - low,
               first = frequency_at(low + share / 2),
               second = frequency_at(evenly(starts, IPSM_AXES, j, count));
        bool spatial = ipsm_term_is_spatial(term);
        double of_features = !ipsm_terms[term].environmental ? 0 : spatial ? second : first;
        // The rounded tip of exp(-r) has no very short waves, and idle covariates round it further.
        double rounding = of_features > 0
                              ? exp(IPSM_ROUNDING - (IPSM_ROUNDING * IPSM_ROUNDING + prior->idle) *
                                                        of_features * of_features / 2)
                              : 1;
        if (rounding < NEGLIGIBLE)
            continue;
        float *wave = add_wave(work, 2 * prior->sills[term] * share * rounding);
        wave[IPSM_WAVE_PHASE] = (float)tile_next_uniform(work->seed);
        for (int axis = 0; axis < IPSM_AXES && spatial; axis++)
            wave[IPSM_WAVE_PLACE + axis] =
                (float)(tile_normal_quantile(evenly(starts, axis, j, count)) * first *
                        prior->decays[term] / (2 * M_PI));
        for (int k = 0; k < prior->covariates; k++)
            wave[IPSM_WAVE_FEATURES + k] =
                (float)((k < prior->quantities ? tile_next_normal(work->seed) : 1) * of_features *
                        feature_scale(work, k) / (2 * M_PI));
    }
}

bool ipsm_waves_draw(ipsm_fields *fields, uint64_t *seed, tile_arena *arena)
{
    const ipsm_covariance_model *prior = ipsm_fields_prior(fields->gp);
    size_t room = 1 + (size_t)prior->quantities + CLASS_WAVES + COSINES + IPSM_TERMS +
                  (size_t)2 * IPSM_DRAWS_AT_ONCE;
    fields->waves = TILE_NEW(arena, float, room *ipsm_wave_size(fields->gp));
    fields->amplitudes = TILE_NEW(arena, float, room * fields->columns);
    fields->keys = TILE_NEW(arena, uint32_t, fields->columns + 2 * room);
    if (arena->failed)
        return false;
    for (size_t i = 0; i < fields->columns + 2 * room; i++)
        fields->keys[i] = (uint32_t)tile_next_random(seed) | 1;
    drawing work = {fields, prior, seed};
    add_straight_waves(&work);
    double total = 0;
    for (int t = 0; t < IPSM_TERMS; t++)
        total += sqrt(prior->sills[t]);
    for (int t = 0; t < IPSM_TERMS; t++)
        add_term(&work, t, (size_t)ceil((COSINES - IPSM_TERMS) * sqrt(prior->sills[t]) / total));
    fields->wave_count = tile_round_up(work.count, IPSM_DRAWS_AT_ONCE);
    return true;
}
