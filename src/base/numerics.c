// Small numerical tools. With I the regularised incomplete beta function and v degrees of freedom,
// Student's distribution is
//
//     P(T > t) = I(v / (v + t^2); v / 2, 1 / 2) / 2        for t >= 0
//
// References:
//     Abramowitz and Stegun (1964), Handbook of Mathematical Functions, 26.5 and 26.7: I and t.
//     Hyndman and Fan (1996), Sample quantiles in statistical packages: definition 6.
//     Riedmiller and Braun (1993): Rprop. The variant here is iRprop- of Igel and Huesken (2000).
#include "base/numerics.h"

#include "base/memory.h"

#include <math.h>

enum {
    MOST_FRACTION_TERMS = 10000,
    POWER_ITERATIONS = 100,
    LEAST_SQUARES_SWEEPS = 2000
};

double tile_bisect(double (*function)(double x, const void *context), const void *context,
                   double target, double low, double high, double tolerance)
{
    while (high - low > tolerance) {
        double middle = (low + high) / 2;
        if (function(middle, context) < target)
            low = middle;
        else
            high = middle;
    }
    return low;
}

double tile_normal_share(double z)
{
    return erfc(-z / M_SQRT2) / 2;
}

static double normal_distribution(double z, const void *context)
{
    (void)context;
    return tile_normal_share(z);
}

double tile_normal_quantile(double probability)
{
    return tile_bisect(normal_distribution, NULL, probability, -10, 10, 1e-12);
}

// 1 / B(a, 1/2). Before the gamma function overflows, its asymptotic series is exact to rounding.
// lgamma is avoided because it writes a global variable.
static double inverse_beta_of_half(double a)
{
    if (a < 150)
        return tgamma(a + 0.5) / tgamma(a) / sqrt(M_PI);
    return sqrt(a / M_PI) * exp(-1 / (8 * a) + 1 / (192 * pow(a, 3)) - 1 / (640 * pow(a, 5)));
}

// The continued fraction F in I(x; a, b) = x^a (1 - x)^b / (a B(a, b) F), by Lentz's method. It
// converges quickly for x < (a + 1) / (a + b + 2).
static double beta_fraction(double x, double a, double b)
{
    double fraction = 1, numerator_ratio = 1, denominator_ratio = 0;
    for (int term = 1; term <= MOST_FRACTION_TERMS; term++) {
        double m = floor(term / 2.0), product = term % 2 ? -(a + m) * (a + b + m) : m * (b - m);
        double coefficient = product * x / ((a + term - 1) * (a + term));
        numerator_ratio = 1 + coefficient / numerator_ratio;
        denominator_ratio = 1 / (1 + coefficient * denominator_ratio);
        fraction *= numerator_ratio * denominator_ratio;
        if (term % 2 && fabs(numerator_ratio * denominator_ratio - 1) < 1e-15)
            break;
    }
    return fraction;
}

// -P(T > t) for t >= 0, which increases with t and keeps its digits far out in the tail.
static double negated_student_tail(double t, const void *context)
{
    double freedom = *(const double *)context, a = freedom / 2;
    double x = freedom / (freedom + t * t), complement = t * t / (freedom + t * t);
    double front = exp(-a * log1p(t * t / freedom)) * sqrt(complement) * inverse_beta_of_half(a);
    if (x < (a + 1) / (a + 2.5))
        return -front / (2 * a * beta_fraction(x, a, 0.5));
    return front / beta_fraction(complement, 0.5, a) - 0.5;
}

double tile_student_quantile(double probability, double freedom)
{
    if (!(freedom > 0 && probability > 0 && probability < 1))
        return NAN;
    double target = -fmin(probability, 1 - probability), high = 1;
    while (negated_student_tail(high, &freedom) < target)
        high *= 2;
    double t = tile_bisect(negated_student_tail, &freedom, target, 0, high, high * 1e-14);
    return probability < 0.5 ? -t : t;
}

double tile_empirical_quantile(const double *sorted, size_t count, double probability)
{
    double at = fmin(fmax(probability * (double)(count + 1) - 1, 0), (double)count - 1);
    size_t low = (size_t)at, high = TILE_MIN(low + 1, count - 1);
    return sorted[low] + (at - (double)low) * (sorted[high] - sorted[low]);
}

double tile_power_iteration(double matrix[3][3], double vector[3])
{
    double eigenvalue = 0;
    for (int round = 0; round < POWER_ITERATIONS; round++) {
        double next[3] = {0};
        for (int i = 0; i < 3; i++)
            for (int j = 0; j < 3; j++)
                next[i] += matrix[i][j] * vector[j];
        eigenvalue = sqrt(next[0] * next[0] + next[1] * next[1] + next[2] * next[2]);
        for (int i = 0; i < 3 && eigenvalue > 0; i++)
            vector[i] = next[i] / eigenvalue;
    }
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            matrix[i][j] -= eigenvalue * vector[i] * vector[j];
    return eigenvalue;
}

// Coordinate descent: each x in turn takes its best value while the others are held.
void tile_nonnegative_least_squares(const double *gram, const double *moments,
                                    const double *lower_bounds, size_t size, double *x)
{
    for (size_t i = 0; i < size; i++)
        x[i] = 0;
    for (int sweep = 0; sweep < LEAST_SQUARES_SWEEPS; sweep++)
        for (size_t i = 0; i < size; i++) {
            const double *row = gram + i * size;
            double residual = moments[i];
            for (size_t j = 0; j < size; j++)
                residual -= row[j] * x[j];
            if (row[i] > 0)
                x[i] = fmax(x[i] + residual / row[i], lower_bounds[i]);
        }
}

double tile_rprop_move(tile_rprop *rprop, double derivative)
{
    double agreement = derivative * rprop->previous_derivative;
    if (agreement > 0) {
        rprop->step = fmin(rprop->step * rprop->growth, rprop->largest_step);
    } else if (agreement < 0) {
        rprop->step /= 2;
        derivative = 0;
    }
    rprop->previous_derivative = derivative;
    return rprop->step * ((derivative > 0) - (derivative < 0));
}
