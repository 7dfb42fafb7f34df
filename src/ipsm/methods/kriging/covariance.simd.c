// The covariance of a site with a run of others, and its derivatives, as loops that vectorise.
#include "ipsm/methods/kriging/covariance.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

// exp(-x) for x >= 0, to 1e-11. It stops falling at exp(-80), so that no product is a slow
// denormal number.
INLINE double fall(double x)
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
    double x = pairs->place[0] - pairs->places[0][j], y = pairs->place[1] - pairs->places[1][j],
           z = pairs->place[2] - pairs->places[2][j];
    return sqrt(x * x + y * y + z * z);
}

void TILE_TIERED(ipsm_covariance_row)(const ipsm_pairs *given, const double *products,
                                      double *covariances)
{
    const ipsm_pairs pairs = *given;
    const ipsm_kernel kernel = *given->kernel;
#pragma omp simd
    for (size_t j = 0; j < pairs.count; j++) {
        double similarity = fall(rounded_distance(&pairs, j, products[j]) - IPSM_ROUNDING),
               d = distance(&pairs, j);
        covariances[j] =
            similarity * (kernel.environmental + kernel.joint * fall(d * kernel.joint_decay)) +
            kernel.spatial * fall(d * kernel.spatial_decay) + kernel.linear * products[j] +
            IPSM_CONSTANT_TERM;
    }
}

double TILE_TIERED(ipsm_gradient_row)(const ipsm_pairs *given, const double *products,
                                      double *pulls, double *by_norms, double *gradient)
{
    const ipsm_pairs pairs = *given;
    const ipsm_kernel kernel = *given->kernel;
    double a = 0, b = 0, c = 0, e = 0, spatial_range = 0, joint_range = 0, by_norm = 0;
#pragma omp simd reduction(+ : a, b, c, e, spatial_range, joint_range, by_norm)
    for (size_t j = 0; j < pairs.count; j++) {
        double r = rounded_distance(&pairs, j, products[j]), d = distance(&pairs, j);
        double similar = pulls[j] * fall(r - IPSM_ROUNDING),
               environmental = similar * kernel.environmental;
        double spatial = pulls[j] * kernel.spatial * fall(d * kernel.spatial_decay),
               joint = similar * kernel.joint * fall(d * kernel.joint_decay);
        double by_square = -(environmental + joint) / (2 * r);
        a += environmental;
        b += spatial;
        c += joint;
        e += pulls[j] * products[j];
        spatial_range += spatial * d;
        joint_range += joint * d;
        by_norm += by_square;
        by_norms[j] += by_square;
        pulls[j] = pulls[j] * kernel.linear - 2 * by_square;
    }
    gradient[IPSM_ENVIRONMENTAL] += a;
    gradient[IPSM_SPATIAL] += b;
    gradient[IPSM_JOINT] += c;
    gradient[IPSM_LINEAR] += e * kernel.linear;
    gradient[IPSM_SPATIAL_RANGE] += spatial_range * kernel.spatial_decay;
    gradient[IPSM_JOINT_RANGE] += joint_range * kernel.joint_decay;
    return by_norm;
}
