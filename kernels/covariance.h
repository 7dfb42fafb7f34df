// What the kernels of a Gaussian process share. Rows, records and constants are those of
// src/ipsm/methods/kriging/rows.h. The terms of the covariance are those of terms.h there:
// ENVIRONMENTAL and SPATIAL have a bit for each.

enum {
    SITE_NORM = COORDINATES + 1,
    SITE_FEATURES,
    RECORD = SITE_FEATURES + COVARIATES
};
enum {
    IN_NORM = COORDINATES + 1,
    IN_CORNERS,
    IN_FEATURES = IN_CORNERS + 4
};
enum {
    SILLS,
    DECAYS = SILLS + TERMS,
    LINEAR_COEFFICIENT = DECAYS + TERMS,
    PER_TOTAL_SILL,
    CLASS_RATES
};

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define IN(row) in[(long)(row)*stride + item]

// A few features fit in the registers.
#if COVARIATES <= 32
#define FEATURE(k) features[k]
#define UNROLL _Pragma("unroll")
#else
#define FEATURE(k) IN(IN_FEATURES + (k))
#define UNROLL _Pragma("unroll 4")
#endif
