// The covariance of sites, in double precision. covariance.c has the notation.
#pragma once

#include "base/memory.h"
#include "base/platform/tier.h"
#include "ipsm/methods/kriging/algebra.h"
#include "ipsm/methods/kriging/terms.h"
#include "ipsm/samples/place.h"

enum {
    IPSM_MOST_OUTPUTS = 8,
    IPSM_WANTED = IPSM_MOST_OUTPUTS // the sum of outputs that is mapped
};

typedef double ipsm_output_matrix[IPSM_WANTED + 1][IPSM_WANTED + 1];

// How several outputs vary together: B, N as a multiple of the nugget, and C of outputs/outputs.h.
typedef struct {
    ipsm_output_matrix signal, noise, offsets;
} ipsm_coregion;

typedef struct {
    // The quantities come first, and the rest are categorical. Components may stand in for the
    // quantities of the inputs.
    int covariates, quantities;
    double sills[IPSM_TERMS], linear, nugget;
    double decays[IPSM_TERMS]; // 1 / range, in the unit of places
    double *rates;             // by covariate: what a squared difference of 1 adds to r^2
    double idle; // what the idle covariates add to r^2 between any two sites; see idle.c
    const ipsm_coregion *coregion; // NULL for one output
} ipsm_covariance_model;

// That of what is mapped.
static inline double ipsm_wanted_nugget(const ipsm_covariance_model *model)
{
    return model->nugget * (model->coregion ? model->coregion->noise[IPSM_WANTED][IPSM_WANTED] : 1);
}

static inline double ipsm_total_sill(const ipsm_covariance_model *model)
{
    double total = 0;
    for (int t = 0; t < IPSM_TERMS; t++)
        total += model->sills[t];
    return total;
}

typedef struct {
    size_t count;
    double *features; // by site, then covariate; that of a class is its code
    double *places;   // by axis, then site
    int *outputs;     // by site; NULL if all are of what is mapped
} ipsm_sites;

// Copies the sites with these indices. This and the next two are false or NULL without memory.
bool ipsm_sites_pick(ipsm_sites *some, const ipsm_sites *all, int covariates, const size_t *indices,
                     size_t count, tile_arena *arena);
// The dot products of the scaled features of two lists of sites, or with `b` NULL the lower
// triangle for one list. `norms` gets each site's product with itself, those of `a` first. Unless
// `scaled` is NULL, it gets the scaled quantities of `a`.
bool ipsm_products(const ipsm_covariance_model *model, const ipsm_sites *a, const ipsm_sites *b,
                   double *products, double *norms, double **scaled, tile_arena *arena);
// A new covariance matrix, a x b and without the nugget. With `b` NULL it is the lower triangle of
// a x a.
double *ipsm_covariance_matrix(const ipsm_covariance_model *model, const ipsm_sites *a,
                               const ipsm_sites *b, tile_arena *arena);

// Turns the first `count` covariances K of one of `a` with the sites `b` into those of their
// outputs.
void ipsm_coregion_apply(const ipsm_coregion *coregion, const ipsm_sites *a, size_t site,
                         const ipsm_sites *b, size_t count, double *row);

// The pairs of one site with a run of others: one row of a covariance matrix.
typedef struct {
    const ipsm_covariance_model *model;
    double norm, place[IPSM_COORDINATES];
    const double *norms, *places[IPSM_COORDINATES];
    size_t count;
} ipsm_pairs;

// Turns the dot products of a row into covariances.
typedef void ipsm_covariance_loop(const ipsm_pairs *pairs, const double *products,
                                  double *covariances);
TILE_DECLARE_TIERS(ipsm_covariance_loop, ipsm_covariance_row);

// `dL_dK` holds the derivatives of the log likelihood by a row's covariances, and is overwritten
// with those by its dot products. Adds to the gradient of the sills and ranges, and to the
// derivatives by the other sites' norms. Returns the derivative by the norm of the row's site.
typedef double ipsm_gradient_loop(const ipsm_pairs *pairs, const double *products, double *dL_dK,
                                  double *by_norms, double *gradient);
TILE_DECLARE_TIERS(ipsm_gradient_loop, ipsm_gradient_row);

static inline ipsm_pairs ipsm_pairs_of(const ipsm_covariance_model *model, const ipsm_sites *a,
                                       size_t site, double norm, const ipsm_sites *b,
                                       const double *norms, size_t count)
{
    ipsm_pairs pairs = {.model = model, .norm = norm, .norms = norms, .count = count};
    for (size_t axis = 0; axis < IPSM_COORDINATES; axis++) {
        pairs.place[axis] = a->places[axis * a->count + site];
        pairs.places[axis] = b->places + axis * b->count;
    }
    return pairs;
}
