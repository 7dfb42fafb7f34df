// The rows of a kriging system. With one output, each is a site that has a value. With several, a
// site has a row for each output that it has, and those follow each other.
#pragma once

#include "ipsm/methods/kriging/outputs/outputs.h"

typedef struct {
    size_t *indices; // by row: its site
    ipsm_sites sites;
} ipsm_system_rows;

static inline bool ipsm_site_informs(const ipsm_gp *gp, const ipsm_missingness *pattern,
                                     size_t site)
{
    return gp->joint || pattern->noise[site] > 0;
}

// How many rows a site has, as a mean.
static inline double ipsm_rows_per_site(const ipsm_gp *gp)
{
    return gp->joint ? (double)gp->observation_count / (double)gp->sites.count : 1;
}

// A row's coefficient in what is mapped, and so in what a trial tests.
static inline double ipsm_wanted_share(const ipsm_gp *gp, const ipsm_system_rows *rows, size_t row)
{
    return gp->joint ? gp->joint->outputs[rows->sites.outputs[row]].wanted : 1;
}

// The end of the rows of one site.
static inline size_t ipsm_site_end(const ipsm_system_rows *rows, size_t first)
{
    size_t end = first + 1;
    while (end < rows->sites.count && rows->indices[end] == rows->indices[first])
        end++;
    return end;
}

// Lists the rows of some sites, without their features and places. These two are false if there is
// no memory.
bool ipsm_observations_list(ipsm_system_rows *rows, const ipsm_gp *gp,
                            const ipsm_missingness *pattern, const size_t *sites, size_t count,
                            tile_arena *arena);
// The same with those.
bool ipsm_observations_pick(ipsm_system_rows *rows, const ipsm_gp *gp,
                            const ipsm_missingness *pattern, const size_t *sites, size_t count,
                            tile_arena *arena);
// A new copy of y, by column of the pattern and then row. NULL if there is no memory.
double *ipsm_observed_values(const ipsm_gp *gp, const ipsm_missingness *pattern,
                             const ipsm_system_rows *rows, tile_arena *arena);
// What a nugget of 1 adds to the covariance of two rows of one site, before N is applied.
double ipsm_shared_noise(const ipsm_gp *gp, const ipsm_missingness *pattern,
                         const ipsm_system_rows *rows, size_t a, size_t b);
// Adds the nugget of a model, and any known errors, to the lower triangle of the rows' covariance.
void ipsm_noise_add(const ipsm_gp *gp, const ipsm_covariance_model *model,
                    const ipsm_missingness *pattern, const ipsm_system_rows *rows, double *matrix);

// Leaves some rows out together. `precision` is their block of K^-1, and is overwritten. `vectors`
// has their shares in what is tested and then their dual weights for each column, and is too.
// Returns the variance of the test, or 0 if there is none, and gives its error for each column.
double ipsm_rows_leave_out(double *precision, size_t size, double *vectors, size_t columns,
                           double *errors);
