// What can be said of a change: of its samples, and of its mean over an area.
#pragma once

#include "ipsm/maps/regions/totals.h"

// The probability with which a survey should find a change that is called detectable.
#define IPSM_POWER 0.8

// All is NaN or false for a mean without an interval.
typedef struct {
    ipsm_figure mean;
    bool distinguishable; // its interval does not hold 0
    double detectable;    // the least true change of which that would probably have been so
    double exceeded;      // by the true change, with the chosen probability
    double gain;          // the probability that the true change is above 0
} ipsm_verdict;

// `level` is that of the mean's interval.
ipsm_verdict ipsm_change_judge(ipsm_figure mean, double level, double probability);

// The probability that a true value is above 0, by its estimate and limits. `z` is the normal
// quantile of the upper limit.
double ipsm_gain_probability(ipsm_figure figure, double z);

// Plain counts and means of a target's samples, for the earlier survey and then the later one.
typedef struct {
    size_t counts[2], revisited;
    double means[2];
    double paired_change;  // at the revisited sites; NaN without any
    double reference_mass; // in t/ha; NaN unless it is a stock on equivalent soil mass
} ipsm_survey_figures;

ipsm_survey_figures ipsm_surveys_compare(const ipsm_samples *samples, const ipsm_target *target);
