// Builds covariance matrices, and calls BLAS and LAPACK on them.
#include "ipsm/methods/kriging/covariance.h"

#include <cblas.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

// LAPACK has matrices column by column, so our lower triangle is its upper one. The last arguments
// are the lengths of the texts.
void dpotrf_(const char *, const int *, double *, const int *, int *, size_t);
void dpotri_(const char *, const int *, double *, const int *, int *, size_t);
void dtrtri_(const char *, const char *, const int *, double *, const int *, int *, size_t, size_t);

bool ipsm_sites_pick(ipsm_sites *some, const ipsm_sites *all, int covariates, const size_t *indices,
                     size_t count, tile_arena *arena)
{
    size_t width = (size_t)covariates;
    *some = (ipsm_sites){count, TILE_NEW(arena, double, width *count),
                         TILE_NEW(arena, double, 3 * count)};
    for (size_t i = 0; i < count && !arena->failed; i++) {
        memcpy(some->features + i * width, all->features + indices[i] * width,
               width * sizeof(double));
        for (size_t axis = 0; axis < 3; axis++)
            some->places[axis * count + i] = all->places[axis * all->count + indices[i]];
    }
    return !arena->failed;
}

// A class is a column of 0 or 1 for each of its values, so it adds its rate to a site's own
// product.
static double *weigh(const ipsm_kernel *kernel, const ipsm_sites *sites, double *norms,
                     tile_arena *arena)
{
    size_t width = (size_t)kernel->covariates, quantities = (size_t)kernel->quantities;
    double *weighted = TILE_NEW(arena, double, quantities * sites->count),
           *roots = TILE_NEW(arena, double, width), classes = 0;
    if (!weighted || !roots)
        return NULL;
    for (size_t k = 0; k < width; k++) {
        roots[k] = sqrt(kernel->rates[k]);
        classes += k < quantities ? 0 : kernel->rates[k];
    }
    for (size_t i = 0; i < sites->count; i++) {
        norms[i] = classes;
        for (size_t k = 0; k < quantities; k++) {
            double value = weighted[i * quantities + k] = sites->features[i * width + k] * roots[k];
            norms[i] += value * value;
        }
    }
    return weighted;
}

bool ipsm_products(const ipsm_kernel *kernel, const ipsm_sites *a, const ipsm_sites *b,
                   double *products, double *norms, double **weighted, tile_arena *arena)
{
    const ipsm_sites *other = b ? b : a;
    double *first = weigh(kernel, a, norms, arena),
           *second = b ? weigh(kernel, b, norms + a->count, arena) : first;
    double *codes = TILE_NEW(arena, double, other->count);
    if (!first || !second || !codes)
        return false;
    int rows = (int)a->count, columns = (int)other->count, depth = kernel->quantities,
        pitch = TILE_MAX(depth, 1);
    if (rows > 0 && columns > 0 && b)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, rows, columns, depth, 1, first, pitch,
                    second, pitch, 0, products, columns);
    else if (rows > 0 && !b)
        cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, rows, depth, 1, first, pitch, 0,
                    products, columns);
    size_t width = (size_t)kernel->covariates;
    for (size_t k = (size_t)depth; k < width; k++) {
        for (size_t j = 0; j < other->count; j++)
            codes[j] = other->features[j * width + k];
        for (size_t i = 0; i < a->count; i++) {
            double code = a->features[i * width + k], rate = kernel->rates[k],
                   *row = products + i * other->count;
            size_t count = b ? b->count : i + 1;
#pragma omp simd
            for (size_t j = 0; j < count; j++)
                row[j] += codes[j] == code ? rate : 0;
        }
    }
    if (weighted)
        *weighted = first;
    return true;
}

double *ipsm_covariance(const ipsm_kernel *kernel, const ipsm_sites *a, const ipsm_sites *b,
                        tile_arena *arena)
{
    const ipsm_sites *other = b ? b : a;
    tile_arena scratch = {0};
    double *matrix = TILE_NEW(arena, double, a->count * other->count),
           *norms = TILE_NEW(&scratch, double, a->count + other->count);
    bool done = matrix && norms && ipsm_products(kernel, a, b, matrix, norms, NULL, &scratch);
    for (size_t i = 0; done && i < a->count; i++) {
        ipsm_pairs pairs = ipsm_pairs_of(kernel, a, i, norms[i], other,
                                         b ? norms + a->count : norms, b ? b->count : i + 1);
        TILE_DISPATCH(ipsm_covariance_row)
        (&pairs, matrix + i * other->count, matrix + i * other->count);
    }
    tile_arena_clear(&scratch);
    return done ? matrix : NULL;
}

bool ipsm_factor(double *matrix, size_t size)
{
    int n = (int)size, info = 0;
    if (n > 0)
        dpotrf_("U", &n, matrix, &n, &info, 1);
    return info == 0;
}

static void substitute(const double *factor, size_t size, double *rows, size_t count,
                       enum CBLAS_TRANSPOSE way)
{
    if (size > 0 && count > 0)
        cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, way, CblasNonUnit, (int)count, (int)size,
                    1, factor, (int)size, rows, (int)size);
}

void ipsm_forward(const double *factor, size_t size, double *rows, size_t count)
{
    substitute(factor, size, rows, count, CblasTrans);
}

void ipsm_backward(const double *factor, size_t size, double *rows, size_t count)
{
    substitute(factor, size, rows, count, CblasNoTrans);
}

// A factor has a positive diagonal, so these cannot fail.
void ipsm_invert_factor(double *factor, size_t size)
{
    int n = (int)size, info;
    if (n > 0)
        dtrtri_("U", "N", &n, factor, &n, &info, 1, 1);
}

void ipsm_invert(double *factor, size_t size)
{
    int n = (int)size, info;
    if (n > 0)
        dpotri_("U", &n, factor, &n, &info, 1);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int users, host_threads;

void ipsm_algebra_enter(void)
{
    pthread_mutex_lock(&lock);
    if (users++ == 0 && (host_threads = openblas_get_num_threads()) > 1)
        openblas_set_num_threads(1);
    pthread_mutex_unlock(&lock);
}

void ipsm_algebra_leave(void)
{
    pthread_mutex_lock(&lock);
    if (--users == 0 && host_threads > 1)
        openblas_set_num_threads(host_threads);
    pthread_mutex_unlock(&lock);
}
