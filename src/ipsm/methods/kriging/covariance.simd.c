// The covariance of a site with a run of others, and its derivatives, as loops that vectorise. For
// a term T of terms.h, with s = sqrt(r^2 + ROUNDING^2):
//
//     dT / d log(sill)  = T
//     dT / d log(range) = T d / range
//     dT / d r^2        = -T / (2 s)       if the term is environmental
//
// Every array has one value for each of the other sites. `by_x` is the derivative of the log
// likelihood by x.
#include "ipsm/methods/kriging/covariance.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

enum {
    RUN = 16
};

INLINE double total(const double parts[RUN])
{
    double sum = 0;
    for (int i = 0; i < RUN; i++)
        sum += parts[i];
    return sum;
}

// exp(-x) for x >= 0, to 1e-11. It stops falling at exp(-80), so that no product is a slow
// denormal number.
INLINE double exp_neg(double x)
{
    x = x < 80 ? -x : -80;
    double shifted = x * M_LOG2E + 0x1.8p52, t = x - (shifted - 0x1.8p52) * M_LN2;
    double p =
        1 +
        t * (1 +
             t * (1 / 2.0 +
                  t * (1 / 6.0 +
                       t * (1 / 24.0 +
                            t * (1 / 120.0 +
                                 t * (1 / 720.0 + t * (1 / 5040.0 + t * (1 / 40320.0 +
                                                                         t * (1 / 362880.0)))))))));
    union {
        double real;
        uint64_t bits;
    } power = {shifted};
    power.bits = (power.bits + 1023) << 52;
    return p * power.real;
}

INLINE double rounded_distance(const ipsm_pairs *pairs, size_t j, double product)
{
    double square = pairs->norm + pairs->norms[j] - 2 * product;
    return sqrt((square > 0 ? square : 0) + IPSM_ROUNDING * IPSM_ROUNDING);
}

INLINE double distance(const ipsm_pairs *pairs, size_t j)
{
    double square = 0;
    _Pragma("GCC unroll 4") for (int axis = 0; axis < IPSM_AXES; axis++)
    {
        double difference = pairs->place[axis] - pairs->places[axis][j];
        square += difference * difference;
    }
    return sqrt(square);
}

// The value of a term at the distance d, before it is multiplied by exp(-r).
INLINE double term_at(const ipsm_covariance_model *model, int term, double d)
{
    return model->sills[term] * (ipsm_term_is_spatial(term) ? exp_neg(d * model->decays[term]) : 1);
}

void TILE_TIERED(ipsm_covariance_row)(const ipsm_pairs *given, const double *products,
                                      double *covariances)
{
    const ipsm_pairs pairs = *given;
    const ipsm_covariance_model model = *given->model;
#pragma omp simd
    for (size_t j = 0; j < pairs.count; j++) {
        double similarity = exp_neg(rounded_distance(&pairs, j, products[j]) - IPSM_ROUNDING),
               d = distance(&pairs, j);
        double environmental = 0, others = 0;
        IPSM_EACH_TERM (t) {
            if (ipsm_terms[t].environmental)
                environmental += term_at(&model, t, d);
            else
                others += term_at(&model, t, d);
        }
        covariances[j] =
            similarity * environmental + others + model.linear * products[j] + IPSM_CONSTANT_TERM;
    }
}

double TILE_TIERED(ipsm_gradient_row)(const ipsm_pairs *given, const double *products,
                                      double *dL_dK, double *by_norms, double *gradient)
{
    const ipsm_pairs pairs = *given;
    const ipsm_covariance_model model = *given->model;
    // Each sum has a part for every place in a run, so the loop vectorises without a change of
    // order.
    double by_sill[IPSM_TERMS][RUN] = {0}, by_range[IPSM_TERMS][RUN] = {0}, by_linear[RUN] = {0},
           by_norm[RUN] = {0};
    for (size_t first = 0; first < pairs.count; first += RUN) {
        size_t count = TILE_MIN(pairs.count - first, RUN);
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            size_t j = first + i;
            double r = rounded_distance(&pairs, j, products[j]), d = distance(&pairs, j);
            double similarity = exp_neg(r - IPSM_ROUNDING), environmental = 0;
            IPSM_EACH_TERM (t) {
                // A term is its own derivative by the logarithm of its sill.
                double slope = dL_dK[j] * term_at(&model, t, d);
                if (ipsm_terms[t].environmental) {
                    slope *= similarity;
                    environmental += slope;
                }
                by_sill[t][i] += slope;
                if (ipsm_term_is_spatial(t))
                    by_range[t][i] += slope * d;
            }
            double by_square = -environmental / (2 * r);
            by_linear[i] += dL_dK[j] * products[j];
            by_norm[i] += by_square;
            by_norms[j] += by_square;
            dL_dK[j] = dL_dK[j] * model.linear - 2 * by_square;
        }
    }
    IPSM_EACH_TERM (t) {
        gradient[ipsm_terms[t].sill] += total(by_sill[t]);
        if (ipsm_term_is_spatial(t))
            gradient[ipsm_terms[t].range] += total(by_range[t]) * model.decays[t];
    }
    gradient[IPSM_LINEAR_SILL] += total(by_linear) * model.linear;
    return total(by_norm);
}
