// Lists the rows of a kriging system, and gives their values and their noise. For rows B that are
// left out together, with Q = K^-1 and alpha = Q y, a sum of them with the shares c has
//
//     error = c' Q_BB^-1 alpha_B          variance = c' Q_BB^-1 c
//
// Reference: Dubrule (1983), Cross validation of kriging in a unique neighborhood.
#include "ipsm/methods/kriging/observations.h"

#include <cblas.h>
#include <math.h>

static size_t joint_index(const ipsm_gp *gp, const ipsm_system_rows *rows, size_t row)
{
    return (size_t)rows->sites.outputs[row] * gp->sites.count + rows->indices[row];
}

bool ipsm_observations_list(ipsm_system_rows *rows, const ipsm_gp *gp,
                            const ipsm_missingness *pattern, const size_t *sites, size_t count,
                            tile_arena *arena)
{
    const ipsm_joint *joint = gp->joint;
    size_t outputs = joint ? (size_t)joint->count : 1;
    *rows = (ipsm_system_rows){TILE_NEW(arena, size_t, outputs * count),
                               {.outputs = joint ? TILE_NEW(arena, int, outputs *count) : NULL}};
    for (size_t i = 0; i < count && !arena->failed; i++)
        for (size_t a = 0; a < outputs; a++) {
            if (!((joint ? joint->noise + a * gp->sites.count : pattern->noise)[sites[i]] > 0))
                continue;
            if (joint)
                rows->sites.outputs[rows->sites.count] = (int)a;
            rows->indices[rows->sites.count++] = sites[i];
        }
    return !arena->failed;
}

bool ipsm_observations_pick(ipsm_system_rows *rows, const ipsm_gp *gp,
                            const ipsm_missingness *pattern, const size_t *sites, size_t count,
                            tile_arena *arena)
{
    if (!ipsm_observations_list(rows, gp, pattern, sites, count, arena))
        return false;
    int *outputs = rows->sites.outputs;
    bool done = ipsm_sites_pick(&rows->sites, &gp->sites, gp->covariance.covariates, rows->indices,
                                rows->sites.count, arena);
    rows->sites.outputs = outputs;
    return done;
}

double *ipsm_observed_values(const ipsm_gp *gp, const ipsm_missingness *pattern,
                             const ipsm_system_rows *rows, tile_arena *arena)
{
    size_t count = rows->sites.count, columns = (size_t)pattern->column_count;
    double *values = TILE_NEW(arena, double, columns *count);
    for (size_t c = 0; values && c < columns; c++) {
        size_t first = (size_t)pattern->columns[c] * gp->sites.count;
        for (size_t i = 0; i < count; i++)
            values[c * count + i] =
                gp->joint
                    ? gp->joint->values[first * (size_t)gp->joint->count + joint_index(gp, rows, i)]
                    : gp->values[first + rows->indices[i]];
    }
    return values;
}

double ipsm_shared_noise(const ipsm_gp *gp, const ipsm_missingness *pattern,
                         const ipsm_system_rows *rows, size_t a, size_t b)
{
    return gp->joint ? sqrt(gp->joint->noise[joint_index(gp, rows, a)] *
                            gp->joint->noise[joint_index(gp, rows, b)])
                     : pattern->noise[rows->indices[a]];
}

void ipsm_noise_add(const ipsm_gp *gp, const ipsm_covariance_model *model,
                    const ipsm_missingness *pattern, const ipsm_system_rows *rows, double *matrix)
{
    const int *outputs = rows->sites.outputs;
    size_t count = rows->sites.count;
    for (size_t i = 0; i < count; i++) {
        double own =
            IPSM_LEAST_NUGGET + (gp->joint ? gp->joint->known[joint_index(gp, rows, i)] : 0);
        for (size_t j = i + 1; j-- > 0 && rows->indices[j] == rows->indices[i];)
            matrix[i * count + j] +=
                model->nugget * ipsm_shared_noise(gp, pattern, rows, i, j) *
                    (gp->joint ? model->coregion->noise[outputs[i]][outputs[j]] : 1) +
                (j == i ? own : 0);
    }
}

double ipsm_rows_leave_out(double *precision, size_t size, double *vectors, size_t columns,
                           double *errors)
{
    if (!ipsm_cholesky(precision, size))
        return 0;
    ipsm_solve_lower(precision, size, vectors, columns + 1);
    for (size_t c = 0; c < columns; c++)
        errors[c] = cblas_ddot((int)size, vectors, 1, vectors + (c + 1) * size, 1);
    return cblas_ddot((int)size, vectors, 1, vectors, 1);
}
