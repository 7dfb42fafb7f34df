// The terms of the covariance, and their hyperparameters. They are listed here alone: the fit, its
// gradient, the map on the CPU and on OpenCL, and model files all go through these two tables.
//
// With f the scaled features of a site, r = |f - f'| the environmental distance and d the
// distance on the ground, the covariance of two sites is
//
//     k = sum over the terms of  sill * exp(-r) * exp(-d / range)   (a term may lack one factor)
//         + linear * f . f' + IPSM_CONSTANT_TERM
//
// The variance of a site's value also has the nugget.
#pragma once

#include <stdbool.h>

// The environmental distance is sqrt(r^2 + ROUNDING^2) - ROUNDING. That rounds off its cusp at 0,
// where single precision could not follow it.
#define IPSM_ROUNDING 0.01
// The variance of the unknown mean.
#define IPSM_CONSTANT_TERM 0.3
// Every site has this much noise, which keeps the covariance matrix well conditioned.
#define IPSM_LEAST_NUGGET 0.001

typedef enum {
    IPSM_NO_RANGE = -1,
    IPSM_ENVIRONMENTAL_SILL,
    IPSM_SPATIAL_SILL,
    IPSM_JOINT_SILL,
    IPSM_LINEAR_SILL,
    IPSM_SPATIAL_RANGE,
    IPSM_JOINT_RANGE,
    IPSM_SCALE, // of the environmental distance
    IPSM_NUGGET,
    IPSM_FIRST_RELEVANCE // each covariate has one: its weight in the environmental distance
} ipsm_hyperparameter;

// The logarithm of each hyperparameter has a normal prior. Sills are shares of the values'
// variance, and ranges are multiples of the sites' spread. The last row serves every relevance.
static const struct {
    const char *name; // in model files
    double prior_median, prior_sd;
} ipsm_hyperparameters[IPSM_FIRST_RELEVANCE + 1] = {
    [IPSM_ENVIRONMENTAL_SILL] = {"environmental", 0.2, 1.5},
    [IPSM_SPATIAL_SILL] = {"spatial", 0.1, 1.5},
    [IPSM_JOINT_SILL] = {"joint", 0.2, 1.5},
    [IPSM_LINEAR_SILL] = {"linear", 0.1, 1.5},
    [IPSM_SPATIAL_RANGE] = {"spatial_range", 0.1, 1.5},
    [IPSM_JOINT_RANGE] = {"joint_range", 0.3, 1.5},
    [IPSM_SCALE] = {"scale", 0.3, 1},
    [IPSM_NUGGET] = {"nugget", 0.3, 1.5},
    [IPSM_FIRST_RELEVANCE] = {"weight", 1, 1},
};

static const struct {
    ipsm_hyperparameter sill, range;
    bool environmental; // the term has the factor exp(-r)
} ipsm_terms[] = {
    {IPSM_ENVIRONMENTAL_SILL, IPSM_NO_RANGE, true},
    {IPSM_SPATIAL_SILL, IPSM_SPATIAL_RANGE, false},
    {IPSM_JOINT_SILL, IPSM_JOINT_RANGE, true},
};

enum {
    IPSM_TERMS = sizeof ipsm_terms / sizeof *ipsm_terms
};

// The tables are constant, so an unrolled loop over them costs no more than the written-out sum.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `t`
#define IPSM_EACH_TERM(t) _Pragma("GCC unroll 16") for (int t = 0; t < IPSM_TERMS; t++)

static inline bool ipsm_term_is_spatial(int term)
{
    return ipsm_terms[term].range != IPSM_NO_RANGE;
}

// An OpenCL kernel gets the table as two masks, with a bit for each term that has such a factor.
static inline unsigned ipsm_terms_mask(bool spatial)
{
    unsigned mask = 0;
    for (int t = 0; t < IPSM_TERMS; t++)
        mask |= (unsigned)(spatial ? ipsm_term_is_spatial(t) : ipsm_terms[t].environmental) << t;
    return mask;
}

static inline bool ipsm_is_range(int hyperparameter)
{
    for (int t = 0; t < IPSM_TERMS; t++)
        if (ipsm_terms[t].range == hyperparameter)
            return true;
    return false;
}
