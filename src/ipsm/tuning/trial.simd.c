// Predicts one sample from the others and differentiates the loss, vectorised across the others.
#include "ipsm/tuning/trial.h"

#include "ipsm/similarity/vector.h"

#include <math.h>

// Keeps products with a weight from being slow denormal numbers.
static const float NEGLIGIBLE = 0x1p-60f;

// Ranks never differ by more than 1, and classes never by less.
INLINE vector difference(const ipsm_trial *trial, size_t layer, size_t sample, size_t j)
{
    const float *column = trial->layers + layer * trial->stride;
    return least(magnitude(load(column + j) - column[sample]), splat(1));
}

// (distance / reach)^2
INLINE vector remoteness(const ipsm_trial *trial, size_t sample, size_t j)
{
    vector square = {0};
    for (size_t axis = 0; axis < 3; axis++) {
        const float *column = trial->places + axis * trial->stride;
        vector d = load(column + j) - column[sample];
        square = multiply_add(d, d, square);
    }
    return square * trial->closeness;
}

// For classes, the value is whether another sample has this one's class.
INLINE vector values_for(const ipsm_trial *trial, size_t sample, size_t j)
{
    vector values = load(trial->values + j);
    return trial->shares ? choose(values == trial->values[sample], splat(1), splat(0)) : values;
}

// Leaves the weights and the logarithms of the distances in the scratch.
static double predict(const ipsm_trial *trial, size_t sample, float *scratch, double *total)
{
    vector weights = {0}, sum = {0};
    for (size_t j = 0; j < trial->stride; j += LANES) {
        vector far = logarithm(1 + remoteness(trial, sample, j)), cost = far * trial->decay;
        for (size_t k = 0; k < trial->layer_count; k++)
            cost = multiply_add(difference(trial, k, sample, j), splat(trial->rates[k]), cost);
        vector weight = power_of_two(-cost) * load(trial->weights + j);
        vector_mask counts =
            (load(trial->sites + j) != trial->sites[sample]) & (weight > NEGLIGIBLE);
        weight = choose(counts, weight, splat(0));
        store(scratch + j, weight);
        store(scratch + trial->stride + j, far);
        weights += weight;
        sum = multiply_add(weight, values_for(trial, sample, j), sum);
    }
    *total = sum_of_lanes(weights) + trial->prior;
    double expected = trial->shares ? trial->shares[(size_t)trial->values[sample]] : 0;
    return (sum_of_lanes(sum) + trial->prior * expected) / *total;
}

// `lever` is the derivative of the loss by the prediction, over the total weight.
static void differentiate(const ipsm_trial *trial, size_t sample, float *scratch, float prediction,
                          float lever, double *gradient, float *pulls)
{
    float *by_layer = scratch + 2 * trial->stride;
    memset(by_layer, 0, trial->layer_count * sizeof(vector));
    vector by_decay = {0}, by_reach = {0};
    for (size_t j = 0; j < trial->stride; j += LANES) {
        vector pull = load(scratch + j) * lever, remote = remoteness(trial, sample, j);
        vector by_cost = pull * (prediction - values_for(trial, sample, j));
        store(pulls + j, load(pulls + j) + pull);
        by_decay = multiply_add(by_cost, load(scratch + trial->stride + j), by_decay);
        by_reach = multiply_add(by_cost, remote / (1 + remote), by_reach);
        for (size_t k = 0; k < trial->layer_count; k++) {
            float *sum = by_layer + k * LANES;
            store(sum, multiply_add(by_cost, difference(trial, k, sample, j), load(sum)));
        }
    }
    gradient[IPSM_TRY_REACH] -= 2 * trial->decay * sum_of_lanes(by_reach);
    gradient[IPSM_TRY_DECAY] += M_LN2 * trial->decay * sum_of_lanes(by_decay);
    for (size_t k = 0; k < trial->layer_count; k++)
        gradient[IPSM_TRY_WEIGHTS + k] +=
            M_LN2 * trial->rates[k] * sum_of_lanes(load(by_layer + k * LANES));
}

double TILE_TIERED(ipsm_try_sample)(const ipsm_trial *trial, size_t sample, float *scratch,
                                    double *gradient, float *pulls)
{
    double total, prediction = predict(trial, sample, scratch, &total);
    double slope = trial->shares ? -1 / prediction : prediction - trial->values[sample];
    if (gradient) {
        double expected = trial->shares ? trial->shares[(size_t)trial->values[sample]] : 0;
        differentiate(trial, sample, scratch, (float)prediction, (float)(slope / total), gradient,
                      pulls);
        gradient[IPSM_TRY_PRIOR] += slope / total * trial->prior * (expected - prediction);
        pulls[sample] -= (float)slope;
    }
    return trial->shares ? -log(prediction) : slope * slope / 2;
}
