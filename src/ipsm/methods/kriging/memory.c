// Estimates the memory of a Gaussian process from its largest arrays. It has n sites, p covariates,
// c columns and m inducing sites.
#include "ipsm/methods/kriging/observations.h"
#include "ipsm/methods/kriging/rows.h"

#include <math.h>

enum {
    BYTES_OF_SITE = 600 // its place, tree, ground, lists and trials
};

tile_status ipsm_gp_claim_memory(const ipsm_gp *gp, ipsm_fit *fit)
{
    double n = (double)gp->sites.count, p = gp->covariate_count, c = gp->column_count,
           m = (double)ipsm_mesh_inducing_count(gp), squares = (double)ipsm_mesh_usual_squares(gp),
           workers = fit->pool->size, results = (double)ipsm_target_row(gp, gp->target_count, 0);
    // There are somewhat more nodes than squares, and each site is near four of them.
    double nodes = m > 0 ? 1.25 * squares : 1,
           rows = m > 0 ? nodes * (m + IPSM_CORNERS * n / squares) : n,
           near = (rows / nodes - m) * ipsm_rows_per_site(gp);
    // With several outputs, an inducing site has two values.
    m *= gp->joint ? 2 : 1;
    double lasting =
        n * (BYTES_OF_SITE + (sizeof(double) + sizeof(float)) * p + 2 * sizeof(double) * c) +
        rows * (sizeof(float) * c + sizeof(ipsm_entry)) + sizeof(double) * m * m;

    double block =
        m > 0 ? IPSM_SMALL_SEARCH_BLOCK : fmin((double)gp->observation_count, IPSM_SEARCH_BLOCK);
    double search =
               fmin(workers, ceil(n / block)) * sizeof(double) * block * (2 * block + 3 * p + c),
           solution = sizeof(double) * (IPSM_PARTIAL_SUMS * m * (m + c) +
                                        fmin(workers, nodes) * near * (near + m + c + 2 * p)),
           points =
               sizeof(float) * (results + p) * fmin(IPSM_USUAL_POINTS, fmax(2 * n, 256 * (p + 2))),
           map = sizeof(float) * workers * IPSM_LARGEST_BATCH *
                 (c > IPSM_MOST_DEPTHS ? results + c : 0);
    int targets_left = fit->training.target_count - gp->targets->index - gp->target_count;
    return ipsm_fit_claim_memory(fit, lasting, fmax(fmax(search, solution), fmax(points, map)),
                                 lasting * targets_left / gp->target_count);
}
