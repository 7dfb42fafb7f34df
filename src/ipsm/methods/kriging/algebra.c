// Calls LAPACK and BLAS, and sets OpenBLAS up for that.
#include "ipsm/methods/kriging/algebra.h"

#include "tiling/platform/system.h"
#include "tiling/platform/tier.h"

#include <cblas.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// LAPACK has matrices column by column, so our lower triangle is its upper one. The last arguments
// are the lengths of the texts.
void dpotrf_(const char *, const int *, double *, const int *, int *, size_t);
void dlauum_(const char *, const int *, double *, const int *, int *, size_t);
void dtrtri_(const char *, const char *, const int *, double *, const int *, int *, size_t, size_t);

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
    ipsm_invert_factor(factor, size);
    if (n > 0)
        dlauum_("U", &n, factor, &n, &info, 1);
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

// Only builds of OpenBLAS for many processors have these.
__attribute__((weak)) void gotoblas_dynamic_quit(void);
__attribute__((weak)) void gotoblas_dynamic_init(void);

// On a processor newer than itself, OpenBLAS takes its oldest kernels, which are four times as
// slow. It reads another choice only from the environment.
__attribute__((constructor)) static void choose_kernels(void)
{
    static const char variable[] = "OPENBLAS_CORETYPE";
    // A trimmed build has the same kernels under an even older name.
    const char *core = openblas_get_corename();
    bool oldest = strcmp(core, "Prescott") == 0 || strcmp(core, "Katmai") == 0;
    if (!gotoblas_dynamic_quit || !gotoblas_dynamic_init || getenv(variable) || !oldest ||
        tile_tier_current() == TILE_PORTABLE)
        return;
    tile_set_variable(variable, tile_tier_current() == TILE_AVX512 ? "SkylakeX" : "Haswell");
    gotoblas_dynamic_quit();
    gotoblas_dynamic_init();
    tile_set_variable(variable, NULL);
}
