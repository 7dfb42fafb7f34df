// Builds the covariance matrices of terms.h. The environmental distances of all pairs of sites come
// from one matrix product, of the features scaled by the roots of their covariates' rates:
//
//     f = sqrt(rate) * feature        r^2 = f . f + f' . f' - 2 f . f'
//
// A categorical covariate stands for a column of 0 or 1 for each class. Those columns are never
// formed: the covariate adds its rate to f . f' where two sites have the same class.
//
//     features   sites x covariates   see sites.c
//     scaled     sites x quantities   f
//     products   a x b                f . f'
//     norms      a + b                f . f
#include "ipsm/methods/kriging/covariance.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

bool ipsm_sites_pick(ipsm_sites *some, const ipsm_sites *all, int covariates, const size_t *indices,
                     size_t count, tile_arena *arena)
{
    size_t width = (size_t)covariates;
    *some = (ipsm_sites){.count = count,
                         .features = TILE_NEW(arena, double, width *count),
                         .places = TILE_NEW(arena, double, IPSM_COORDINATES *count)};
    for (size_t i = 0; i < count && !arena->failed; i++) {
        memcpy(some->features + i * width, all->features + indices[i] * width,
               width * sizeof(double));
        for (size_t axis = 0; axis < IPSM_COORDINATES; axis++)
            some->places[axis * count + i] = all->places[axis * all->count + indices[i]];
    }
    return !arena->failed;
}

// Returns the scaled quantities of the sites, and fills their norms.
static double *scale_features(const ipsm_covariance_model *model, const ipsm_sites *sites,
                              double *norms, tile_arena *arena)
{
    size_t width = (size_t)model->covariates, quantities = (size_t)model->quantities;
    double *scaled = TILE_NEW(arena, double, quantities * sites->count),
           *roots = TILE_NEW(arena, double, width), classes = model->idle / 2;
    if (!scaled || !roots)
        return NULL;
    for (size_t k = 0; k < width; k++) {
        roots[k] = sqrt(model->rates[k]);
        classes += k < quantities ? 0 : model->rates[k];
    }
    for (size_t i = 0; i < sites->count; i++) {
        double *row = scaled + i * quantities;
        for (size_t k = 0; k < quantities; k++)
            row[k] = sites->features[i * width + k] * roots[k];
        norms[i] = classes + cblas_ddot((int)quantities, row, 1, row, 1);
    }
    return scaled;
}

bool ipsm_products(const ipsm_covariance_model *model, const ipsm_sites *a, const ipsm_sites *b,
                   double *products, double *norms, double **scaled, tile_arena *arena)
{
    const ipsm_sites *other = b ? b : a;
    double *first = scale_features(model, a, norms, arena),
           *second = b ? scale_features(model, b, norms + a->count, arena) : first;
    double *codes = TILE_NEW(arena, double, other->count);
    if (!first || !second || !codes)
        return false;
    int rows = (int)a->count, columns = (int)other->count, depth = model->quantities,
        pitch = TILE_MAX(depth, 1);
    if (rows > 0 && columns > 0 && b)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, rows, columns, depth, 1, first, pitch,
                    second, pitch, 0, products, columns);
    else if (rows > 0 && !b)
        cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, rows, depth, 1, first, pitch, 0,
                    products, columns);
    size_t width = (size_t)model->covariates;
    for (size_t k = (size_t)depth; k < width; k++) {
        for (size_t j = 0; j < other->count; j++)
            codes[j] = other->features[j * width + k];
        for (size_t i = 0; i < a->count; i++) {
            double code = a->features[i * width + k], rate = model->rates[k],
                   *row = products + i * other->count;
            size_t count = b ? b->count : i + 1;
#pragma omp simd
            for (size_t j = 0; j < count; j++)
                row[j] += codes[j] == code ? rate : 0;
        }
    }
    if (scaled)
        *scaled = first;
    return true;
}

void ipsm_coregion_apply(const ipsm_coregion *coregion, const ipsm_sites *a, size_t site,
                         const ipsm_sites *b, size_t count, double *row)
{
    int own = a->outputs ? a->outputs[site] : IPSM_WANTED;
    for (size_t j = 0; j < count; j++) {
        int other = b->outputs ? b->outputs[j] : IPSM_WANTED;
        row[j] = row[j] * coregion->signal[own][other] + coregion->offsets[own][other];
    }
}

double *ipsm_covariance_matrix(const ipsm_covariance_model *model, const ipsm_sites *a,
                               const ipsm_sites *b, tile_arena *arena)
{
    const ipsm_sites *other = b ? b : a;
    tile_arena scratch = {0};
    double *matrix = TILE_NEW(arena, double, a->count * other->count),
           *norms = TILE_NEW(&scratch, double, a->count + other->count);
    bool done = matrix && norms && ipsm_products(model, a, b, matrix, norms, NULL, &scratch);
    for (size_t i = 0; done && i < a->count; i++) {
        ipsm_pairs pairs = ipsm_pairs_of(model, a, i, norms[i], other, b ? norms + a->count : norms,
                                         b ? b->count : i + 1);
        TILE_DISPATCH(ipsm_covariance_row)
        (&pairs, matrix + i * other->count, matrix + i * other->count);
        if (model->coregion)
            ipsm_coregion_apply(model->coregion, a, i, other, pairs.count,
                                matrix + i * other->count);
    }
    tile_arena_clear(&scratch);
    return done ? matrix : NULL;
}
