// A change often follows the borders of regions, as where one field is treated and the next is not.
// Kriging blurs such a step, and its variance knows nothing of that. Let z be what a step of 1 in
// the region adds to the values y, and w their kriging weights in its mean. Then
//
//     step = z' K^-1 y / z' K^-1 z            with the variance 1 / z' K^-1 z
//     bias = (1 - w' z) step                  the part of it that the region's mean lacks
//
//     z, y, w   rows of the system
//
// Reference: Cressie (1993), Statistics for Spatial Data, section 3.4. The bias is what universal
// kriging, with the region as its trend, would add to the mean.
#include "ipsm/methods/kriging/solve.h"

#include <cblas.h>

bool ipsm_step_bias_find(const ipsm_gp *gp, const bool *holds, const ipsm_residuals *near,
                         const double *kriging_weights, ipsm_step_bias *found, tile_arena *arena)
{
    const ipsm_system_rows *rows = &near->rows;
    size_t count = rows->sites.count;
    double *values = ipsm_observed_values(gp, gp->patterns, rows, arena),
           *step = TILE_NEW(arena, double, count);
    if (!values || !step)
        return false;
    // Each survey takes half of the step, so that a step in their level does not pass for one.
    for (size_t i = 0; i < count; i++)
        if (holds[gp->samples[rows->indices[i]]->site])
            step[i] = ipsm_wanted_share(gp, rows, i) / 2;
    double lost = 1 - cblas_ddot((int)count, kriging_weights, 1, step, 1);
    ipsm_solve_lower(near->cholesky, count, step, 1);
    ipsm_solve_lower(near->cholesky, count, values, 1);
    double precision = cblas_ddot((int)count, step, 1, step, 1);
    if (precision > 0)
        *found = (ipsm_step_bias){lost * cblas_ddot((int)count, step, 1, values, 1) / precision,
                                  lost * lost / precision};
    return true;
}
