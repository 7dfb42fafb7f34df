// Turns values into normal scores, and makes the tables that turn scores back. With F the
// distribution of the n samples, and P_i that of sample i's score when it is left out:
//
//     score    = Phi^-1(middle rank of the value / n)
//     h_i(z)   = [score_i < z] - P_i(z) - b(z) * error_i
//     G(z)     = the share of scores below z - mean of h_i(z)     what the model expects below z
//     D(z)     = mean of g_i h_i(z)                               g is normal, drawn for each pair
//     value    = F^-1(G(z) + D(z))                                in one realisation
//
// G gives the realisations the histogram of the samples, even if the errors are not normal. D is
// the error of that histogram, by a multiplier bootstrap. The fit itself knows best how far all
// scores are shifted, so the regression b takes that part out. G and D are found at a few knots.
//
//     tables   realisations x IPSM_TABLE_SIZE
//     shifts   pairs x KNOTS                       D
//
// References:
//     Deutsch and Journel (1998), GSLIB: normal scores and their tails.
//     Rao, Kovar and Mantel (1990), On estimating distribution functions and quantiles from survey
//     data using auxiliary information.
#include "ipsm/methods/realisations/left_out.h"

#include "base/numerics.h"
#include "base/random.h"
#include "base/sort.h"

#include <math.h>

enum {
    STEPS_PER_KNOT = 16,
    KNOTS = (IPSM_TABLE_SIZE - 2) / STEPS_PER_KNOT + 1
};

// Beyond the samples, values go on as they do over this share of them.
static const double TAIL = 0.1;
// A shift of a share is one of a score times the density, which counts as no less than this.
static const double LEAST_DENSITY = 0.03;
static const double LEAST_SHARE = 1e-7;

typedef struct {
    double *sorted;
    size_t count;
    double edge;      // the score of the greatest sample
    double slopes[2]; // of the lower and the upper tail, by score
} sorted_values;

// Under a logarithm, the fit has a stand-in for 0.
static double value_of(const ipsm_fit *fit, const double *column, double zero, size_t sample)
{
    return !(fit->training.samples[sample].weight > 0) ? NAN
           : zero > 0 && column[sample] == zero        ? 0
                                                       : column[sample];
}

static bool find_histogram(sorted_values *values, const ipsm_fit *fit, const double *column,
                           double zero, tile_arena *arena)
{
    double *sorted = TILE_NEW(arena, double, fit->training.count + 1);
    size_t count = 0;
    for (size_t i = 0; sorted && i < fit->training.count; i++)
        if (!isnan(value_of(fit, column, zero, i)))
            sorted[count++] = value_of(fit, column, zero, i);
    *values = (sorted_values){sorted, count};
    if (count < 2)
        return sorted;
    tile_sort_doubles(sorted, count);
    size_t inner = (size_t)ceil(TAIL * (double)count);
    values->edge = -tile_normal_quantile(0.5 / (double)count);
    double span = values->edge + tile_normal_quantile(((double)inner + 0.5) / (double)count);
    values->slopes[0] = (sorted[inner] - sorted[0]) / span;
    values->slopes[1] = (sorted[count - 1] - sorted[count - 1 - inner]) / span;
    return true;
}

// How many values lie below one, or with `equal` not above it.
static size_t count_below(const sorted_values *values, double value, bool equal)
{
    size_t low = 0;
    for (size_t high = values->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (values->sorted[middle] < value || (equal && values->sorted[middle] == value))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static double score_of(const sorted_values *values, double value)
{
    double ranks = (double)(count_below(values, value, false) + count_below(values, value, true)),
           count = (double)values->count;
    return isnan(value) ? NAN
                        : tile_normal_quantile(fmin(fmax(ranks, 1), 2 * count - 1) / 2 / count);
}

// NULL if the column is, or if there is no memory.
static double *scores_of(const sorted_values *values, const ipsm_fit *fit, const double *column,
                         double zero, tile_arena *arena)
{
    double *scores = column ? TILE_NEW(arena, double, fit->training.count) : NULL;
    for (size_t i = 0; scores && i < fit->training.count; i++)
        scores[i] = score_of(values, value_of(fit, column, zero, i));
    return scores;
}

bool ipsm_scores_find(const ipsm_fit *fit, int index, ipsm_target *scored, tile_arena *arena)
{
    const ipsm_target *target = &fit->training.targets[index];
    double zero = fit->targets[index].zero;
    *scored = *target;
    if (ipsm_is_change(target))
        return true;
    scored->bounded = false;
    scored->helpers = TILE_NEW(arena, ipsm_helper, target->helper_count);
    scored->errors = target->errors ? TILE_NEW(arena, double, fit->training.count) : NULL;
    sorted_values values;
    if (arena->failed || !find_histogram(&values, fit, ipsm_measured(target), zero, arena))
        return false;
    scored->values = scores_of(&values, fit, target->values, zero, arena);
    scored->visits = scores_of(&values, fit, target->visits, zero, arena);
    for (size_t i = 0; scored->errors && i < fit->training.count; i++) {
        double value = ipsm_measured(target)[i], error = target->errors[i];
        scored->errors[i] =
            (score_of(&values, value + error) - score_of(&values, value - error)) / 2;
    }
    for (int k = 0; k < target->helper_count &&
                    find_histogram(&values, fit, target->helpers[k].values, 0, arena);
         k++)
        scored->helpers[k] = (ipsm_helper){
            target->helpers[k].name, scores_of(&values, fit, target->helpers[k].values, 0, arena)};
    return !arena->failed;
}

// Equal samples stay exactly equal. A property that is never negative stays so.
static double value_at(const sorted_values *values, double score)
{
    double least = values->sorted[0], fall = (-values->edge - score) * values->slopes[0];
    if (score >= values->edge)
        return values->sorted[values->count - 1] + (score - values->edge) * values->slopes[1];
    if (score <= -values->edge)
        return least > 0 ? least * exp(-fall / least) : least < 0 ? least - fall : 0;
    double rank = fmax(tile_normal_share(score) * (double)values->count - 0.5, 0);
    size_t below = TILE_MIN((size_t)rank, values->count - 2);
    return values->sorted[below] +
           (rank - (double)below) * (values->sorted[below + 1] - values->sorted[below]);
}

static double score_of_step(size_t step)
{
    return (double)step / IPSM_STEPS_PER_SCORE - IPSM_LARGEST_SCORE;
}

static double error_of(const ipsm_left_out *work, int target, size_t i)
{
    return ipsm_tried_score(work, target, i) - ipsm_tried_estimate(work, target, i)->predicted;
}

// Finds G and D at a knot, both as scores. `misses` is scratch, by tried sample.
static double find_knot(const ipsm_left_out *work, int target, double knot,
                        const float *multipliers, double *misses, double *shifts)
{
    const double *scores = ipsm_measured(&work->realisations->scores.training.targets[target]);
    double known = 0, below = 0, tried = 0, missed = 0, errors = 0, products = 0,
           squares = LEAST_SHARE;
    for (size_t i = 0; i < work->fit->training.count; i++) {
        known += !isnan(scores[i]);
        below += scores[i] < knot;
    }
    for (size_t i = 0; i < work->count; i++) {
        const float *draws = ipsm_tried_draws(work, target, i);
        size_t drawn_below = 0;
        for (size_t k = 0; k < work->draws; k++)
            drawn_below += draws[k] < knot;
        double error = error_of(work, target, i);
        misses[i] =
            (ipsm_tried_score(work, target, i) < knot) - (double)drawn_below / (double)work->draws;
        if (isnan(error))
            continue;
        tried++;
        missed += misses[i];
        errors += error;
        products += misses[i] * error;
        squares += error * error;
    }
    // Of a large survey, only some samples are left out.
    double share = fmin(
               fmax(below / known - (missed - products / squares * errors) / tried, LEAST_SHARE),
               1 - LEAST_SHARE),
           score = tile_normal_quantile(share),
           density = fmax(exp(-score * score / 2) / sqrt(2 * M_PI), LEAST_DENSITY);
    size_t pairs = work->realisations->pairs;
    for (size_t i = 0; i < work->count; i++) {
        double part =
            (misses[i] - products / squares * error_of(work, target, i)) / tried / density;
        for (size_t pair = 0; !isnan(part) && pair < pairs; pair++)
            shifts[pair * KNOTS] += multipliers[i * pairs + pair] * part;
    }
    return fmin(fmax(score, -IPSM_LARGEST_SCORE), IPSM_LARGEST_SCORE);
}

bool ipsm_tables_fill(ipsm_left_out *work, int index)
{
    ipsm_realisations *realisations = work->realisations;
    ipsm_realised_target *target = &realisations->targets[index];
    size_t pairs = realisations->pairs;
    tile_arena arena = {0};
    sorted_values values;
    double *misses = TILE_NEW(&arena, double, work->count),
           *shifts = TILE_NEW(&arena, double, pairs *KNOTS), expected[KNOTS];
    float *multipliers = TILE_NEW(&arena, float, work->count *pairs);
    target->tables = TILE_NEW(&realisations->scores.arena, float, 2 * pairs * IPSM_TABLE_SIZE);
    bool done = find_histogram(&values, work->fit,
                               ipsm_measured(&work->fit->training.targets[target->index]),
                               work->fit->targets[target->index].zero, &arena) &&
                !arena.failed && target->tables;
    for (size_t i = 0; done && i < work->count * pairs; i++)
        multipliers[i] = (float)tile_next_normal(&work->seed);
    for (size_t k = 0; done && k < KNOTS; k++)
        expected[k] = find_knot(work, index, score_of_step(k * STEPS_PER_KNOT), multipliers, misses,
                                shifts + k);
    for (size_t r = 0; done && r < 2 * pairs; r++) {
        float *table = target->tables + r * IPSM_TABLE_SIZE;
        const double *shift = shifts + r % pairs * KNOTS;
        double sign = r < pairs ? 1 : -1, highest = -INFINITY;
        for (size_t step = 0; step + 1 < IPSM_TABLE_SIZE; step++) {
            size_t k = TILE_MIN(step / STEPS_PER_KNOT, KNOTS - 2);
            double part = (double)step / STEPS_PER_KNOT - (double)k;
            highest = fmax(highest, (1 - part) * (expected[k] + sign * shift[k]) +
                                        part * (expected[k + 1] + sign * shift[k + 1]));
            table[step] =
                (float)fmin(fmax(value_at(&values, highest), target->range[0]), target->range[1]);
        }
        table[IPSM_TABLE_SIZE - 1] = table[IPSM_TABLE_SIZE - 2];
    }
    tile_arena_clear(&arena);
    return done;
}
