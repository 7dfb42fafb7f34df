// Finds the error and the variance of each site when it is left out, from the solution of its
// nearest node. In the notation of solve.c, the inverse of the covariance is there
//
//     Q = R^-1 - R^-1 V P^-1 V' R^-1
//
// A site with the one row i has the variance 1 / Q_ii and the error alpha_i / Q_ii. A site with
// several outputs leaves with all its rows, as in observations.c.
//
//     inverse_rows       home rows x n
//     through_inducing   home rows x m
//
// Reference: Dubrule (1983), Cross validation of kriging in a unique neighborhood.
#include "ipsm/methods/kriging/solve.h"

#include <cblas.h>
#include <math.h>

// Blocks and nodes group the sites differently, so Q_ii can come out near 0 or below. A left-out
// variance is therefore capped, at this multiple of the sills plus the values' variance of 1.
static const double VARIANCE_CAP = 100;

// What a node knows of Q, for the rows of the sites whose nearest node it is.
typedef struct {
    const ipsm_residuals *near;
    size_t *rows, count, width;
    double *inverse_rows, *through_inducing; // their rows of R^-1, and of R^-1 V Lp'^-1
    double *diagonal;                        // of an exact solution, whose `cholesky` holds L^-1
} home_rows;

// An exact solution overwrites the Cholesky factor of R. False if there is no memory.
static bool find_home_rows(home_rows *home, const ipsm_inducing *inducing,
                           const ipsm_missingness *pattern, size_t node, tile_arena *arena)
{
    const ipsm_residuals *near = home->near;
    size_t count = near->rows.sites.count, width = home->width = inducing->sites.count;
    home->rows = TILE_NEW(arena, size_t, count);
    for (size_t i = 0; home->rows && i < count; i++)
        if (inducing->gp->mesh.homes[near->rows.indices[i]] == node)
            home->rows[home->count++] = i;
    home->inverse_rows = TILE_NEW(arena, double, width ? home->count *count : 0);
    home->through_inducing = TILE_NEW(arena, double, home->count *width);
    home->diagonal = TILE_NEW(arena, double, count);
    if (arena->failed)
        return false;
    if (width == 0) {
        ipsm_invert_lower(near->cholesky, count);
        for (size_t i = 0; i < count; i++)
            for (size_t j = 0; j <= i; j++)
                home->diagonal[j] += near->cholesky[i * count + j] * near->cholesky[i * count + j];
        return true;
    }
    for (size_t k = 0; k < home->count; k++)
        home->inverse_rows[k * count + home->rows[k]] = 1;
    ipsm_solve_lower(near->cholesky, count, home->inverse_rows, home->count);
    ipsm_solve_upper(near->cholesky, count, home->inverse_rows, home->count);
    if (home->count > 0)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)home->count, (int)width,
                    (int)count, 1, home->inverse_rows, (int)count, near->loadings, (int)width, 0,
                    home->through_inducing, (int)width);
    ipsm_solve_lower(pattern->precision_cholesky, width, home->through_inducing, home->count);
    return true;
}

// The entry of Q for two home rows, of which `a` is not the earlier.
static double precision_at(const home_rows *home, size_t a, size_t b)
{
    size_t count = home->near->rows.sites.count, width = home->width;
    if (width > 0)
        return home->inverse_rows[a * count + home->rows[b]] -
               cblas_ddot((int)width, home->through_inducing + a * width, 1,
                          home->through_inducing + b * width, 1);
    const double *row = home->near->cholesky + a * count;
    return a == b ? home->diagonal[a]
                  : cblas_ddot((int)(count - a), row + a, (int)count, row + b, (int)count);
}

bool ipsm_node_leave_out(const ipsm_inducing *inducing, const ipsm_missingness *pattern,
                         size_t node, const ipsm_residuals *near, const double *alpha,
                         tile_arena *arena)
{
    const ipsm_gp *gp = inducing->gp;
    const ipsm_covariance_model *model = &gp->covariance;
    const ipsm_system_rows *rows = &near->rows;
    size_t columns = (size_t)pattern->column_count;
    home_rows home = {near};
    double *vectors = TILE_NEW(arena, double, (columns + 1) * IPSM_MOST_OUTPUTS),
           *errors = TILE_NEW(arena, double, columns);
    if (!find_home_rows(&home, inducing, pattern, node, arena))
        return false;
    for (size_t k = 0, size; k < home.count; k += size) {
        size_t first = home.rows[k], site = rows->indices[first];
        double block[IPSM_MOST_OUTPUTS * IPSM_MOST_OUTPUTS] = {0}, variance;
        double most = VARIANCE_CAP * (ipsm_total_sill(model) + model->linear + 1) +
                      model->nugget * pattern->noise[site] + ipsm_known_variance(gp, site);
        size = ipsm_site_end(rows, first) - first;
        for (size_t i = 0; i < size; i++) {
            for (size_t j = 0; j <= i; j++)
                block[i * size + j] = precision_at(&home, k + i, k + j);
            block[i * size + i] = fmax(block[i * size + i], 1 / most);
            vectors[i] = ipsm_wanted_share(gp, rows, first + i);
            for (size_t c = 0; c < columns; c++)
                vectors[(c + 1) * size + i] = alpha[c * rows->sites.count + first + i];
        }
        variance =
            gp->joint ? ipsm_rows_leave_out(block, size, vectors, columns, errors) : 1 / block[0];
        pattern->variances[site] = variance;
        for (size_t c = 0; c < columns && variance > 0; c++)
            gp->errors[(size_t)pattern->columns[c] * gp->sites.count + site] =
                gp->joint ? errors[c] : vectors[c + 1] * variance;
    }
    return true;
}
