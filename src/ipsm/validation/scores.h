// Predictions at held-out samples, and how good they are.
#pragma once

#include "ipsm/samples/design/estimator.h"

// A class is an index into the target's categories. What was not predicted is NaN.
typedef struct {
    double observed, predicted, lower, upper, uncertainty;
    double baseline; // the mean of the training samples, or their commonest class
    double weight;   // the hectares that the sample stands for, if it is of a design
} ipsm_outcome;

// Outcomes without an observed value count for nothing.
typedef struct {
    const ipsm_target *target;
    ipsm_outcome *outcomes;
    size_t count;
    double interval; // the share that lower and upper should cover; 0 without them
    bool weighted;   // the outcomes count by their weights, and not once each
} ipsm_held_out;

// Those that do not apply, or have nothing to divide by, are NaN.
typedef struct {
    size_t count;
    double me, mae, rmse, r2, concordance; // of a property; an error is predicted minus observed
    double accuracy, kappa;                // of classes
} ipsm_metrics;

typedef struct {
    double level; // 0 if there are no intervals
    size_t count;
    double coverage, below, above; // shares of the observed values
    double width;
} ipsm_interval_scores;

// The outcomes within a range of uncertainty.
typedef struct {
    double from, to;
    ipsm_metrics metrics;
    ipsm_interval_scores interval;
} ipsm_uncertainty_class;

enum {
    IPSM_UNCERTAINTY_CLASSES = 5
};

// docs/validation.md describes these.
typedef struct {
    const ipsm_target *target;
    size_t count, unpredicted;
    double unpredicted_share;
    ipsm_metrics metrics, baseline;
    ipsm_metrics with_fallback; // the baseline stands in where nothing was predicted
    double observed_mean, observed_sd;
    ipsm_interval_scores interval;
    // A row for each observed class, with a column for each predicted class and one for none. NULL
    // for a property, or for too many classes.
    size_t *confusion;
    ipsm_uncertainty_class by_uncertainty[IPSM_UNCERTAINTY_CLASSES];
    int uncertainty_class_count;
    // Under a design, the means of the error and of its square, or for classes that of being right.
    bool weighted;
    ipsm_design_mean error, squared_error, right;
} ipsm_scores;

// False if there is no memory.
bool ipsm_score(const ipsm_held_out *held_out, ipsm_scores *scores, tile_arena *arena);
