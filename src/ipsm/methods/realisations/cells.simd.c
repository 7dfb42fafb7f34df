// Realises the targets at some cells, runs the formulas on each realisation, and sums those up.
// With e a target's draws of errors at a cell, and m, lower and upper its score and limits there:
//
//     u     = L e / RMS of e                   L mixes the targets; u is then scaled to an RMS of 1
//     score = m + u * (u < 0 ? m - lower : upper - m) / IPSM_SCORE_SDS
//     value = the realisation's table at that score, once it follows its guide; compositions are
//     closed
//
//     errors   targets x pairs x cells              u
//     values   formulas x realisations x cells
#include "base/platform/vector.h"
#include "ipsm/methods/realisations/realisations.h"

#include <math.h>

enum {
    ROW = IPSM_REALISED_CELLS,
    SORTED_AT_ONCE = IPSM_DRAWS_AT_ONCE / 2,
    MOST_KEPT = 1024 // half of the most realisations, and a few
};

#define EACH_VECTOR for (size_t at = 0; at < cells; at += LANES)

typedef struct {
    const ipsm_realisations *realisations;
    const float *const *rows;
    size_t cells;
    float *errors, *reaches;  // the reaches are 1 SD below and above, by target
    float *scores, *realised; // by target: the realisation at hand
} realising;

static const float *const *rows_of(const realising *work, int target)
{
    return work->rows + (size_t)target * (IPSM_FIRST_DRAW_ROW + work->realisations->pairs);
}

static void scale_to_one(float *errors, size_t pairs, size_t cells)
{
    EACH_VECTOR
    {
        vector squares = splat(1e-30f);
        for (size_t p = 0; p < pairs; p++)
            squares =
                multiply_add(load(errors + p * ROW + at), load(errors + p * ROW + at), squares);
        vector factor = square_root((float)pairs / squares);
        for (size_t p = 0; p < pairs; p++)
            store(errors + p * ROW + at, load(errors + p * ROW + at) * factor);
    }
}

// A target takes from those before it, so the last is mixed first.
static void find_errors(const realising *work)
{
    size_t pairs = work->realisations->pairs, cells = work->cells, size = pairs * ROW;
    int count = work->realisations->target_count;
    for (int t = 0; t < count; t++) {
        const float *const *rows = rows_of(work, t);
        float *errors = work->errors + (size_t)t * size,
              *reaches = work->reaches + (size_t)t * 2 * ROW;
        for (size_t p = 0; p < pairs; p++)
            memcpy(errors + p * ROW, rows[IPSM_FIRST_DRAW_ROW + p], cells * sizeof(float));
        scale_to_one(errors, pairs, cells);
        EACH_VECTOR
        {
            vector score = load(rows[IPSM_SCORE_ROW] + at);
            store(reaches + at,
                  (score - load(rows[IPSM_LOWER_SCORE_ROW] + at)) / (float)IPSM_SCORE_SDS);
            store(reaches + ROW + at,
                  (load(rows[IPSM_UPPER_SCORE_ROW] + at) - score) / (float)IPSM_SCORE_SDS);
        }
    }
    for (int t = count - 1; t > 0; t--) {
        const double *factors = work->realisations->mixing + (size_t)t * (size_t)count;
        for (size_t p = 0; p < pairs; p++)
            EACH_VECTOR
            {
                float *errors = work->errors + p * ROW + at;
                vector sum = splat(0);
                for (int other = 0; other <= t; other++)
                    sum = multiply_add(load(errors + (size_t)other * size),
                                       splat((float)factors[other]), sum);
                store(errors + (size_t)t * size, sum);
            }
        scale_to_one(work->errors + (size_t)t * size, pairs, cells);
    }
}

INLINE vector curve_at(const float terms[IPSM_CURVE_TERMS], vector guide)
{
    return terms[0] + guide * (terms[1] + guide * terms[2]);
}

INLINE vector follow_guide(const ipsm_realised_target *target, vector score, vector guide)
{
    guide = within(guide, -IPSM_CURVE_END, IPSM_CURVE_END);
    vector stretch = most(curve_at(target->observed.spread, guide), splat(1e-6f)) /
                     most(curve_at(target->modelled.spread, guide), splat(1e-6f));
    return curve_at(target->observed.mean, guide) +
           (score - curve_at(target->modelled.mean, guide)) *
               within(stretch, 1.0f / IPSM_MOST_STRETCH, IPSM_MOST_STRETCH);
}

static void realise_target(const realising *work, int target, size_t realisation)
{
    size_t pairs = work->realisations->pairs, cells = work->cells;
    const ipsm_realised_target *own = &work->realisations->targets[target];
    const float *scores = rows_of(work, target)[IPSM_SCORE_ROW],
                *errors = work->errors + ((size_t)target * pairs + realisation % pairs) * ROW,
                *reaches = work->reaches + (size_t)target * 2 * ROW;
    float sign = realisation < pairs ? 1 : -1, *values = work->realised + (size_t)target * ROW,
          parts[ROW];
    int32_t steps[ROW];
    EACH_VECTOR
    {
        vector error = load(errors + at) * sign,
               score = multiply_add(error,
                                    choose(error < 0, load(reaches + at), load(reaches + ROW + at)),
                                    load(scores + at));
        if (own->guide >= 0)
            score = follow_guide(own, score, load(work->scores + (size_t)own->guide * ROW + at));
        store(work->scores + (size_t)target * ROW + at, score);
        // A null cell takes the first step, and gets its NaN back with its part of that.
        vector place = least(most((score + IPSM_LARGEST_SCORE) * IPSM_STEPS_PER_SCORE, splat(0)),
                             splat(IPSM_TABLE_SIZE - 2));
        vector_mask step = __builtin_convertvector(place, vector_mask);
        memcpy(steps + at, &step, sizeof step);
        store(parts + at, place - __builtin_convertvector(step, vector) + score * 0);
    }
    if (!own->tables) {
        memcpy(values, work->scores + (size_t)target * ROW, cells * sizeof *values);
        return;
    }
    const float *table = own->tables + realisation * IPSM_TABLE_SIZE;
    for (size_t i = 0; i < cells; i++)
        values[i] = table[steps[i]] + parts[i] * (table[steps[i] + 1] - table[steps[i]]);
}

// One factor closes most cells. Where that oversteps a bound, the maps' own rule takes over.
static void close_composition(const realising *work, const ipsm_composition *parts)
{
    size_t cells = work->cells;
    EACH_VECTOR
    {
        float *values = work->realised + at;
        vector sum = splat(0), given[IPSM_MOST_PARTS];
        for (int k = 0; k < parts->count; k++)
            sum += given[k] = load(values + (size_t)parts->targets[k] * ROW);
        vector_mask outside = sum <= 0;
        for (int k = 0; k < parts->count; k++) {
            vector share = given[k] / sum * 100;
            outside |= (share < (float)parts->ranges[k][0]) | (share > (float)parts->ranges[k][1]);
            store(values + (size_t)parts->targets[k] * ROW, share);
        }
        for (int lane = 0; any(outside) && lane < LANES; lane++) {
            if (!outside[lane])
                continue;
            ipsm_estimate estimates[IPSM_MOST_PARTS];
            for (int k = 0; k < parts->count; k++)
                estimates[k] = (ipsm_estimate){given[k][lane], NAN, NAN};
            ipsm_composition_close(parts, estimates);
            for (int k = 0; k < parts->count; k++)
                values[parts->targets[k] * ROW + lane] = (float)estimates[k].predicted;
        }
    }
}

// A formula takes a covariate's true values, which are not always what its cells hold.
static void list_operands(const realising *work, float *covariates, const float **operands)
{
    const ipsm_realisations *realisations = work->realisations;
    const float *const *next = work->rows + realisations->source_count;
    for (size_t k = 0; k < realisations->formulas->routine.input_count; k++, covariates += ROW) {
        ipsm_operand operand = realisations->formulas->operands[k];
        if (operand.target >= 0) {
            operands[k] = work->realised + (size_t)realisations->realised[operand.target] * ROW;
            continue;
        }
        const float *given = *next++, *scores = work->rows[IPSM_SCORE_ROW];
        for (size_t i = 0; i < work->cells; i++)
            covariates[i] =
                isnan(given[i] + scores[i])
                    ? NAN
                    : (float)ipsm_covariate_value(
                          &realisations->inputs->covariates[operand.covariate], given[i]);
        operands[k] = covariates;
    }
}

static const float *realise(const ipsm_realisations *realisations, const float *const *rows,
                            size_t cells, tile_buffer *scratch)
{
    const ipsm_formulas *formulas = realisations->formulas;
    size_t count = ipsm_realisation_count(realisations),
           targets = (size_t)realisations->target_count;
    float *values = tile_buffer_reserve(scratch, ipsm_realising_bytes(realisations));
    if (!values)
        return NULL;
    realising work = {realisations, rows, cells, values + formulas->count * count * ROW};
    work.reaches = work.errors + targets * realisations->pairs * ROW;
    work.scores = work.reaches + targets * 2 * ROW;
    work.realised = work.scores + targets * ROW;
    float *covariates = work.realised + targets * ROW,
          *registers = covariates + formulas->routine.input_count * ROW,
          **results = (float **)(registers + ma_routine_scratch(&formulas->routine));
    const float **operands = (const float **)(results + formulas->count);
    find_errors(&work);
    list_operands(&work, covariates, operands);
    ma_routine_prepare(&formulas->routine, registers);
    for (size_t r = 0; r < count; r++) {
        for (int t = 0; t < realisations->target_count; t++)
            realise_target(&work, t, r);
        for (int c = 0; c < realisations->composition_count; c++)
            close_composition(&work, &realisations->compositions[c]);
        for (size_t f = 0; f < formulas->count; f++)
            results[f] = values + (f * count + r) * ROW;
        ma_routine_run(&formulas->routine, operands, results, cells, registers);
    }
    // A formula such as cover() would give a value even to a cell that is not mapped.
    EACH_VECTOR
    {
        vector null = load(rows[IPSM_SCORE_ROW] + at) * 0;
        bool some = any(null != 0);
        for (size_t row = 0; some && row < formulas->count * count; row++)
            store(values + row * ROW + at, choose(null != 0, null, load(values + row * ROW + at)));
    }
    return values;
}

INLINE vector_mask has_value(vector value)
{
    return magnitude(value) < INFINITY;
}

// The quantile of the values times `sign`, with the i-th of n at (i - 1/2) / n. Only the lowest few
// are kept in order.
static vector low_quantile(const float *values, size_t count, vector known, float probability,
                           float sign)
{
    vector lowest[MOST_KEPT], quantile = splat(NAN);
    size_t kept = TILE_MIN((size_t)(probability * (float)count + 1.5f) + 1, MOST_KEPT);
    for (size_t k = 0; k < kept; k++)
        lowest[k] = splat(INFINITY);
    for (size_t r = 0; r < count; r += SORTED_AT_ONCE) {
        vector some[SORTED_AT_ONCE];
        for (size_t i = 0; i < SORTED_AT_ONCE; i++) {
            vector value = load(values + (r + i) * ROW) * sign;
            some[i] = choose(has_value(value), value, splat(INFINITY));
        }
        for (size_t k = 0; k < kept; k++) {
            vector low = lowest[k];
            for (size_t i = 0; i < SORTED_AT_ONCE; i++) {
                vector higher = most(low, some[i]);
                low = least(low, some[i]);
                some[i] = higher;
            }
            lowest[k] = low;
        }
    }
    vector rank = most(known * probability - 0.5f, splat(0));
    for (size_t k = 0; k + 1 < kept; k++)
        quantile = choose(rank >= (float)k,
                          lowest[k] + (rank - (float)k) * (lowest[k + 1] - lowest[k]), quantile);
    return quantile * sign;
}

// A cell has a result if at least half of its realisations have one.
static void summarise(const ipsm_realisations *realisations, size_t formula, const float *values,
                      size_t cells, float results[][ROW])
{
    size_t count = ipsm_realisation_count(realisations);
    float tail = (float)(1 - realisations->level) / 2;
    bool spreads = !realisations->formulas->items[formula].condition && realisations->level > 0;
    EACH_VECTOR
    {
        const float *own = ipsm_realised_row(realisations, values, formula, 0) + at;
        vector known = splat(0), sum = splat(0), squares = splat(0);
        for (size_t r = 0; r < count; r++) {
            vector value = load(own + r * ROW);
            known += choose(has_value(value), splat(1), splat(0));
            sum += choose(has_value(value), value, splat(0));
        }
        vector mean = choose(2 * known >= (float)count, sum / known, splat(NAN));
        store(results[0] + at, mean);
        if (!spreads)
            continue;
        for (size_t r = 0; r < count; r++) {
            vector deviation = load(own + r * ROW) - mean;
            squares += choose(has_value(deviation), deviation * deviation, splat(0));
        }
        store(results[1] + at, low_quantile(own, count, known, tail, 1) + mean * 0);
        store(results[2] + at, low_quantile(own, count, known, tail, -1) + mean * 0);
        store(results[3] + at, square_root(squares / known) + mean * 0);
    }
}

const ipsm_realiser TILE_TIERED(ipsm_realiser_loops) = {realise, summarise};
