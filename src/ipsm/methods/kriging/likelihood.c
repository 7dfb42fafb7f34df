// The log marginal likelihood L of n sites, and its gradient. Up to a constant, and as the mean
// over c columns:
//
//     L         = -y' K^-1 y / 2 - log|K| / 2
//     dL/dK     = (alpha alpha' - K^-1) / 2             alpha = K^-1 y
//     dL/dtheta = sum over i, j of dL/dK_ij dK_ij/dtheta
//
// Each theta is the logarithm of a hyperparameter. With several outputs, n counts their
// observations, and dL/dK also gives the derivatives by the entries of B and N.
//
//     scaled     n x quantities   the scaled features of covariance.c
//     products   n x n            their dot products, whose diagonal is `norms`
//     matrix     n x n            in turn K, its Cholesky factor, K^-1, dL/dK and dL/dproducts
//     values     c x n            in turn y and alpha
//
// Reference: Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, section 5.4.1.
#include "ipsm/methods/kriging/observations.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

typedef struct {
    const ipsm_covariance_model *model;
    ipsm_system_rows rows;
    double *products, *norms, *scaled;
    double *matrix;
    double *plain; // with several outputs: K before B is applied
} likelihood_work;

// Carries the derivatives by the products (in `matrix`) and by the norms on to the covariates'
// relevances and their common scale. False if there is no memory.
static bool add_relevance_gradient(const likelihood_work *work, const double *by_norms,
                                   double *gradient, tile_arena *arena)
{
    const ipsm_covariance_model *model = work->model;
    size_t count = work->rows.sites.count, quantities = (size_t)model->quantities,
           width = (size_t)model->covariates;
    double *by_features = TILE_NEW(arena, double, quantities *count),
           *codes = TILE_NEW(arena, double, count);
    if (!by_features || !codes)
        return false;
    memcpy(by_features, work->scaled, quantities * count * sizeof *by_features);
    if (quantities > 0)
        cblas_dtrmm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, (int)count,
                    (int)quantities, 1, work->matrix, (int)count, by_features, (int)quantities);
    for (size_t i = 0; i < count; i++) {
        const double *scaled = work->scaled + i * quantities,
                     *by_feature = by_features + i * quantities;
#pragma omp simd
        for (size_t k = 0; k < quantities; k++)
            gradient[IPSM_FIRST_RELEVANCE + k] +=
                scaled[k] * (by_feature[k] + by_norms[i] * scaled[k]);
    }
    for (size_t k = quantities; k < width; k++) {
        double sum = 0;
        for (size_t i = 0; i < count; i++) {
            const double *row = work->matrix + i * count;
            double code = work->rows.sites.features[i * width + k];
            codes[i] = code;
            sum += by_norms[i];
#pragma omp simd reduction(+ : sum)
            for (size_t j = 0; j <= i; j++)
                sum += codes[j] == code ? row[j] : 0;
        }
        gradient[IPSM_FIRST_RELEVANCE + k] = sum * model->rates[k];
    }
    for (size_t k = 0; k < width; k++)
        gradient[IPSM_SCALE] += gradient[IPSM_FIRST_RELEVANCE + k];
    return true;
}

// Builds the covariance of the rows. False if there is no memory.
static bool build_matrix(likelihood_work *work, const ipsm_gp *gp, const ipsm_missingness *pattern,
                         tile_arena *arena)
{
    const ipsm_covariance_model *model = work->model;
    const ipsm_sites *sites = &work->rows.sites;
    size_t count = sites->count;
    work->products = TILE_NEW(arena, double, count *count);
    work->norms = TILE_NEW(arena, double, count);
    work->matrix = TILE_NEW(arena, double, count *count);
    work->plain = TILE_NEW(arena, double, model->coregion ? count *count : 0);
    if (arena->failed ||
        !ipsm_products(model, sites, NULL, work->products, work->norms, &work->scaled, arena))
        return false;
    for (size_t i = 0; i < count; i++) {
        double *row = work->matrix + i * count;
        ipsm_pairs pairs =
            ipsm_pairs_of(model, sites, i, work->norms[i], sites, work->norms, i + 1);
        TILE_DISPATCH(ipsm_covariance_row)(&pairs, work->products + i * count, row);
        if (!model->coregion)
            continue;
        memcpy(work->plain + i * count, row, (i + 1) * sizeof *row);
        ipsm_coregion_apply(model->coregion, sites, i, sites, i + 1, row);
    }
    ipsm_noise_add(gp, model, pattern, &work->rows, work->matrix);
    return true;
}

// Takes the derivatives by the nugget, and by B and N, from a row of dL/dK. The row then holds the
// derivatives by the plain covariances.
static void add_noise_gradient(const likelihood_work *work, const ipsm_gp *gp,
                               const ipsm_missingness *pattern, size_t i, double *gradient,
                               ipsm_coregion *by_coregion)
{
    const ipsm_system_rows *rows = &work->rows;
    const ipsm_coregion *coregion = work->model->coregion;
    const int *outputs = rows->sites.outputs;
    double *row = work->matrix + i * rows->sites.count;
    for (size_t j = i + 1; j-- > 0 && rows->indices[j] == rows->indices[i];) {
        double slope = row[j] * work->model->nugget * ipsm_shared_noise(gp, pattern, rows, i, j);
        gradient[IPSM_NUGGET] += slope * (coregion ? coregion->noise[outputs[i]][outputs[j]] : 1);
        if (coregion)
            by_coregion->noise[outputs[i]][outputs[j]] += slope;
    }
    for (size_t j = 0; coregion && j <= i; j++) {
        by_coregion->signal[outputs[i]][outputs[j]] +=
            row[j] * work->plain[i * rows->sites.count + j];
        row[j] *= coregion->signal[outputs[i]][outputs[j]];
    }
}

static tile_status find_likelihood(const ipsm_gp *gp, const ipsm_missingness *pattern,
                                   const size_t *indices, size_t sites, double *value,
                                   double *gradient, ipsm_coregion *by_coregion, tile_arena *arena,
                                   tile_error *error)
{
    const ipsm_covariance_model *model = &gp->covariance;
    likelihood_work work = {.model = model};
    if (!ipsm_observations_pick(&work.rows, gp, pattern, indices, sites, arena) ||
        !build_matrix(&work, gp, pattern, arena))
        return tile_no_memory(error);
    size_t count = work.rows.sites.count, columns = (size_t)pattern->column_count;
    double *values = ipsm_observed_values(gp, pattern, &work.rows, arena),
           *by_norms = TILE_NEW(arena, double, count);
    if (!values || !by_norms)
        return tile_no_memory(error);
    if (model->coregion)
        *by_coregion = (ipsm_coregion){0};
    if (!ipsm_cholesky(work.matrix, count))
        return tile_fail(error, "the covariance of the samples cannot be factored");
    ipsm_solve_lower(work.matrix, count, values, columns);
    // The mean is over the columns that vary. A class that no site has, or a constant, is all
    // zeros.
    double varying = 0;
    for (size_t c = 0; c < columns; c++)
        varying += cblas_dasum((int)gp->sites.count,
                               gp->values + (size_t)pattern->columns[c] * gp->sites.count, 1) > 0;
    varying = fmax(varying, 1);
    *value = -cblas_ddot((int)(columns * count), values, 1, values, 1) / (2 * varying);
    for (size_t i = 0; i < count; i++)
        *value -= log(work.matrix[i * count + i]);

    ipsm_solve_upper(work.matrix, count, values, columns);
    ipsm_invert_from_cholesky(work.matrix, count);
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, (int)count, (int)columns, 1 / varying,
                values, (int)count, -1, work.matrix, (int)count);
    memset(gradient, 0, (size_t)(IPSM_FIRST_RELEVANCE + model->covariates) * sizeof *gradient);
    for (size_t i = 0; i < count; i++) {
        // The matrix holds 2 dL/dK, which suits an entry below the diagonal, as it stands for two.
        double *row = work.matrix + i * count;
        row[i] /= 2;
        add_noise_gradient(&work, gp, pattern, i, gradient, by_coregion);
        ipsm_pairs pairs = ipsm_pairs_of(model, &work.rows.sites, i, work.norms[i],
                                         &work.rows.sites, work.norms, i + 1);
        double by_norm = TILE_DISPATCH(ipsm_gradient_row)(&pairs, work.products + i * count, row,
                                                          by_norms, gradient);
        by_norms[i] += by_norm;
    }
    return add_relevance_gradient(&work, by_norms, gradient, arena) ? TILE_OK
                                                                    : tile_no_memory(error);
}

tile_status ipsm_likelihood(const ipsm_gp *gp, const ipsm_missingness *pattern,
                            const size_t *indices, size_t count, double *value, double *gradient,
                            ipsm_coregion *by_coregion, tile_error *error)
{
    tile_arena arena = {0};
    tile_status status =
        find_likelihood(gp, pattern, indices, count, value, gradient, by_coregion, &arena, error);
    tile_arena_clear(&arena);
    return status;
}
