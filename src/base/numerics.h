// Small numerical tools: roots, quantiles, an eigenvector, least squares and gradient steps.
#pragma once

#include <stddef.h>

// Finds by bisection where an increasing function reaches `target` between `low` and `high`. The
// result lies below that point by at most `tolerance`, which must exceed the spacing of doubles
// there. If the function does not reach the target, the result is at the nearer end.
double tile_bisect(double (*function)(double x, const void *context), const void *context,
                   double target, double low, double high, double tolerance);

// The share of the standard normal distribution that lies below z.
double tile_normal_share(double z);
// The quantile of the standard normal distribution.
double tile_normal_quantile(double probability);

// The quantile of Student's t distribution, whose degrees of freedom need not be whole. It is NaN
// unless they are positive and the probability lies strictly between 0 and 1.
double tile_student_quantile(double probability, double freedom);

// The empirical quantile of one or more sorted values. The i-th of n stands at the probability
// i / (n + 1), which is the chance that a new value falls below it.
double tile_empirical_quantile(const double *sorted, size_t count, double probability);

// Returns the largest eigenvalue of a covariance matrix, by power iteration. `vector` holds a first
// guess and gets the unit eigenvector. That component is then subtracted from the matrix, so that
// another call finds the next one.
double tile_power_iteration(double matrix[3][3], double vector[3]);

// Non-negative least squares: minimises |A x - b| subject to x >= lower_bounds, which are 0 or
// more. `gram` is A'A, size x size, and `moments` is A'b. A column of zeros gets an x of 0.
void tile_nonnegative_least_squares(const double *gram, const double *moments,
                                    const double *lower_bounds, size_t size, double *x);

// The state of resilient propagation (Rprop) for one parameter.
typedef struct {
    double step, largest_step;
    double growth; // multiplies the step while the derivative keeps its sign
    double previous_derivative;
} tile_rprop;

// Returns the move uphill, to be added for a maximum or subtracted for a minimum. Where the
// derivative has changed its sign, the step is halved and this move is 0.
double tile_rprop_move(tile_rprop *rprop, double derivative);
