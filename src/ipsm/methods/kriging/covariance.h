// The covariance of sites, in double.
#pragma once

#include "ipsm/methods/kriging/algebra.h"
#include "tiling/base/memory.h"
#include "tiling/platform/tier.h"

// The environmental distance is sqrt(r^2 + ROUNDING^2) - ROUNDING. That rounds off its cusp at 0,
// where single precision could not follow it.
#define IPSM_ROUNDING 0.01
#define IPSM_CONSTANT_TERM 0.3
#define IPSM_LEAST_NUGGET 0.001

typedef enum {
    IPSM_ENVIRONMENTAL, // the sills of the four terms
    IPSM_SPATIAL,
    IPSM_JOINT,
    IPSM_LINEAR,
    IPSM_SPATIAL_RANGE,
    IPSM_JOINT_RANGE,
    IPSM_SCALE,
    IPSM_NUGGET,
    IPSM_WEIGHTS // one for each covariate
} ipsm_kernel_setting;

typedef struct {
    int covariates, quantities;
    double environmental, spatial, joint, linear, nugget;
    double spatial_decay, joint_decay; // by unit of places
    double *rates;                     // by covariate: what a squared difference of 1 adds to r^2
} ipsm_kernel;

typedef struct {
    size_t count;
    double *features; // by site, then covariate; that of a class is its code
    double *places;   // by axis, then site
} ipsm_sites;

// Each of these is false or NULL if there is no memory.
bool ipsm_sites_pick(ipsm_sites *some, const ipsm_sites *all, int covariates, const size_t *indices,
                     size_t count, tile_arena *arena);
// The products of the weighted features of two lists of sites, or with `b` NULL the lower triangle
// for one. `norms` gets each site's product with itself, those of `a` first. `weighted` may be
// NULL; it gets the weighted quantities of `a`.
bool ipsm_products(const ipsm_kernel *kernel, const ipsm_sites *a, const ipsm_sites *b,
                   double *products, double *norms, double **weighted, tile_arena *arena);
// A new matrix with a row for each of `a`, without the nugget; `b` may be NULL as above.
double *ipsm_covariance(const ipsm_kernel *kernel, const ipsm_sites *a, const ipsm_sites *b,
                        tile_arena *arena);

// One site against a run of others.
typedef struct {
    const ipsm_kernel *kernel;
    double norm, place[3];
    const double *norms, *places[3];
    size_t count;
} ipsm_pairs;

// Turns the products into covariances.
typedef void ipsm_covariance_loop(const ipsm_pairs *pairs, const double *products,
                                  double *covariances);
TILE_DECLARE_TIERS(ipsm_covariance_loop, ipsm_covariance_row);

// `pulls` are the derivatives of the likelihood by the covariances, and become those by the
// products. Adds to the gradient of the sills and ranges, and to the derivatives by the others'
// norms. Returns the derivative by the site's own norm.
typedef double ipsm_gradient_loop(const ipsm_pairs *pairs, const double *products, double *pulls,
                                  double *by_norms, double *gradient);
TILE_DECLARE_TIERS(ipsm_gradient_loop, ipsm_gradient_row);

static inline ipsm_pairs ipsm_pairs_of(const ipsm_kernel *kernel, const ipsm_sites *a, size_t site,
                                       double norm, const ipsm_sites *b, const double *norms,
                                       size_t count)
{
    return (ipsm_pairs){
        kernel,
        norm,
        {a->places[site], a->places[a->count + site], a->places[2 * a->count + site]},
        norms,
        {b->places, b->places + b->count, b->places + 2 * b->count},
        count};
}
