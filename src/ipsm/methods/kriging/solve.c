// Solves the kriging system for the dual weights, the left-out errors and the kriging weights.
//
// The field is split into what its whitened values u at m inducing sites explain, and a residual.
// All sites inform u, with the residuals of different blocks b taken to be independent. Each node
// of the mesh then kriges the residuals of the sites near it. For the n sites of a block or a node:
//
//     Lu Lu' = K_uu        V = K_nu Lu'^-1        R = K_nn - V V' + nugget
//
//     P     = I + sum of V_b' R_b^-1 V_b = Lp Lp'       the posterior precision of u
//     u     = P^-1 sum of V_b' R_b^-1 y_b               its posterior mean
//     alpha = R^-1 (y - V u)                            a node's dual weights of its near sites
//     beta  = Lu'^-1 (u - V' alpha)                     and of the inducing sites
//
//     prediction = k_n' alpha + k_u' beta               k is the covariance with a cell
//
// With m = 0 and one node that has all sites, this is exact simple kriging: alpha = K^-1 y.
//
//     Lu      inducing.cholesky             m x m    m is `width`
//     V       residuals.loadings            n x m    n is `count`
//     R       residuals.cholesky            n x n    kept as its Cholesky factor
//     Lp      pattern->precision_cholesky   m x m
//     u       means[0]                      c x m    c is `columns`
//     y       values                        c x n
//     alpha   alpha                         c x n
//     beta    beta                          c x m
//
// With several outputs, n counts their observations. An inducing site then has two values: that of
// what is mapped, and that of one more output. A site's dual weight is the sum over its rows of
// B[wanted, output] times theirs.
//
// The approximation resembles PIC, in which a cell uses the residuals of its one block. Here the
// nodes' neighbourhoods overlap and a cell blends four of them, so that the map has no seams.
//
// Reference: Snelson and Ghahramani (2007), Local and global sparse Gaussian process
// approximations.
#include "ipsm/methods/kriging/solve.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum {
    LARGEST_BLOCK = 400
};

// The inducing sites have no nugget, so this share is added to their variances to keep K_uu
// positive definite.
static const double INDUCING_JITTER = 1e-5;
// The values of what is mapped come first. The other outputs take turns, but for one that is just
// what is mapped. False if there is no memory.
static bool pick_inducing(ipsm_inducing *inducing, tile_arena *arena)
{
    const ipsm_gp *gp = inducing->gp;
    int others[IPSM_MOST_OUTPUTS];
    size_t sites = gp->mesh.inducing_count, turns = 0;
    for (int a = 0; gp->joint && a < gp->joint->count; a++)
        if (gp->joint->change || gp->joint->outputs[a].wanted == 0)
            others[turns++] = a;
    size_t count = turns ? 2 * sites : sites, *indices = TILE_NEW(arena, size_t, count);
    int *outputs = TILE_NEW(arena, int, count);
    for (size_t i = 0; i < count && !arena->failed; i++) {
        indices[i] = gp->mesh.inducing[i < sites ? i : i - sites];
        outputs[i] = i < sites ? IPSM_WANTED : others[i % turns];
    }
    if (arena->failed || !ipsm_sites_pick(&inducing->sites, &gp->sites, gp->covariance.covariates,
                                          indices, count, arena))
        return false;
    inducing->sites.outputs = outputs;
    return true;
}

tile_status ipsm_inducing_start(ipsm_inducing *inducing, const ipsm_gp *gp, tile_arena *arena,
                                tile_error *error)
{
    *inducing = (ipsm_inducing){.gp = gp};
    if (!pick_inducing(inducing, arena))
        return tile_no_memory(error);
    size_t count = inducing->sites.count;
    inducing->cholesky = ipsm_covariance_matrix(&gp->covariance, &inducing->sites, NULL, arena);
    if (!inducing->cholesky)
        return tile_no_memory(error);
    for (size_t i = 0; i < count; i++)
        inducing->cholesky[i * count + i] *= 1 + INDUCING_JITTER;
    return ipsm_cholesky(inducing->cholesky, count)
               ? TILE_OK
               : tile_fail(error, "the covariance of the samples cannot be factored");
}

double *ipsm_inducing_loadings(const ipsm_inducing *inducing, const ipsm_sites *sites,
                               tile_arena *arena)
{
    double *loadings =
        ipsm_covariance_matrix(&inducing->gp->covariance, sites, &inducing->sites, arena);
    if (loadings)
        ipsm_solve_lower(inducing->cholesky, inducing->sites.count, loadings, sites->count);
    return loadings;
}

tile_status ipsm_residuals_start(ipsm_residuals *residuals, const ipsm_inducing *inducing,
                                 const ipsm_missingness *pattern, const size_t *indices,
                                 size_t count, tile_arena *arena, tile_error *error)
{
    const ipsm_gp *gp = inducing->gp;
    if (!ipsm_observations_pick(&residuals->rows, gp, pattern, indices, count, arena))
        return tile_no_memory(error);
    size_t known = residuals->rows.sites.count, width = inducing->sites.count;
    residuals->cholesky =
        ipsm_covariance_matrix(&gp->covariance, &residuals->rows.sites, NULL, arena);
    residuals->loadings = ipsm_inducing_loadings(inducing, &residuals->rows.sites, arena);
    if (!residuals->cholesky || !residuals->loadings)
        return tile_no_memory(error);
    if (width > 0 && known > 0)
        cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)known, (int)width, -1,
                    residuals->loadings, (int)width, 1, residuals->cholesky, (int)known);
    ipsm_noise_add(gp, &gp->covariance, pattern, &residuals->rows, residuals->cholesky);
    return ipsm_cholesky(residuals->cholesky, known)
               ? TILE_OK
               : tile_fail(error, "the covariance of the samples cannot be factored");
}

// c = scale a b + keep c, where `transpose_b` takes the transpose of b. Any size may be 0.
static void multiply(size_t rows, size_t columns, size_t depth, double scale, const double *a,
                     const double *b, bool transpose_b, double keep, double *c)
{
    if (rows > 0 && columns > 0 && depth > 0)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, transpose_b ? CblasTrans : CblasNoTrans, (int)rows,
                    (int)columns, (int)depth, scale, a, (int)depth, b,
                    (int)(transpose_b ? depth : columns), keep, c, (int)columns);
}

typedef struct {
    ipsm_gp *gp;
    ipsm_missingness *pattern;
    ipsm_inducing inducing;
    size_t *order, block_count; // the pattern's sites, block after block
    // The first of these partial sums become Lp and u.
    double *precisions[IPSM_PARTIAL_SUMS], *means[IPSM_PARTIAL_SUMS];
    double *offsets; // with several outputs: by node, then column
} solution;

static tile_status start_block(const solution *solver, size_t block, ipsm_residuals *residuals,
                               tile_arena *arena, tile_error *error)
{
    size_t first = block * solver->pattern->count / solver->block_count,
           end = (block + 1) * solver->pattern->count / solver->block_count;
    return ipsm_residuals_start(residuals, &solver->inducing, solver->pattern,
                                solver->order + first, end - first, arena, error);
}

// Adds a block's V' R^-1 V and V' R^-1 y to the partial sums.
static tile_status add_block(const solution *solver, size_t block, tile_arena *arena,
                             tile_error *error)
{
    ipsm_residuals residuals;
    TILE_TRY(start_block(solver, block, &residuals, arena, error));
    size_t count = residuals.rows.sites.count, width = solver->inducing.sites.count,
           columns = (size_t)solver->pattern->column_count;
    double *values = ipsm_observed_values(solver->gp, solver->pattern, &residuals.rows, arena);
    if (!values)
        return tile_no_memory(error);
    ipsm_solve_lower(residuals.cholesky, count, values, columns);
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, (int)count,
                (int)width, 1, residuals.cholesky, (int)count, residuals.loadings, (int)width);
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, (int)width, (int)count, 1,
                residuals.loadings, (int)width, 1, solver->precisions[block % IPSM_PARTIAL_SUMS],
                (int)width);
    multiply(columns, width, count, 1, values, residuals.loadings, false, 1,
             solver->means[block % IPSM_PARTIAL_SUMS]);
    return TILE_OK;
}

typedef struct {
    const solution *solver;
    size_t first; // of the blocks or nodes
    tile_status (*step)(const solution *, size_t, tile_arena *, tile_error *);
} solution_pass;

static tile_status run_step(void *context, tile_worker *worker, int64_t index, tile_error *error)
{
    (void)worker;
    const solution_pass *pass = context;
    tile_arena arena = {0};
    tile_status status = pass->step(pass->solver, pass->first + (size_t)index, &arena, error);
    tile_arena_clear(&arena);
    return status;
}

static bool split_into_blocks(solution *solver, tile_arena *arena)
{
    solver->order = ipsm_observed_sites(solver->gp, solver->pattern, arena);
    solver->block_count =
        ((solver->gp->joint ? solver->gp->observation_count : solver->pattern->count) +
         LARGEST_BLOCK - 1) /
        LARGEST_BLOCK;
    if (solver->order)
        ipsm_sites_split(&solver->gp->sites, solver->order, solver->pattern->count,
                         solver->block_count);
    return solver->order;
}

// Finds Lp and u.
static tile_status find_inducing_posterior(solution *solver, ipsm_fit *fit, tile_arena *arena)
{
    size_t width = solver->inducing.sites.count, columns = (size_t)solver->pattern->column_count;
    for (size_t part = 0; part < IPSM_PARTIAL_SUMS; part++) {
        solver->precisions[part] = TILE_NEW(part ? arena : &fit->arena, double, width *width);
        solver->means[part] = TILE_NEW(arena, double, columns *width);
    }
    if (!split_into_blocks(solver, arena) || arena->failed || fit->arena.failed)
        return tile_no_memory(fit->error);
    for (size_t first = 0; first < solver->block_count; first += IPSM_PARTIAL_SUMS)
        TILE_TRY(tile_pool_run(fit->pool, NULL,
                               (int64_t)TILE_MIN(solver->block_count - first, IPSM_PARTIAL_SUMS),
                               run_step, &(solution_pass){solver, first, add_block}, fit->error));
    double *precision = solver->precisions[0];
    solver->pattern->precision_cholesky = precision;
    for (size_t part = 1; part < IPSM_PARTIAL_SUMS; part++) {
        cblas_daxpy((int)(width * width), 1, solver->precisions[part], 1, precision, 1);
        cblas_daxpy((int)(columns * width), 1, solver->means[part], 1, solver->means[0], 1);
    }
    for (size_t i = 0; i < width; i++)
        precision[i * width + i] += 1;
    if (!ipsm_cholesky(precision, width))
        return tile_fail(fit->error, "the covariance of the samples cannot be factored");
    ipsm_solve_lower(precision, width, solver->means[0], columns);
    ipsm_solve_upper(precision, width, solver->means[0], columns);
    return TILE_OK;
}

// Turns the dual weights of rows into their parts in that of what is mapped. Returns what they add
// to its offset.
static double aim_at_wanted(const ipsm_coregion *coregion, const ipsm_sites *rows, double *weights)
{
    double offset = 0;
    for (size_t i = 0; i < rows->count; i++) {
        offset += coregion->offsets[IPSM_WANTED][rows->outputs[i]] * weights[i];
        weights[i] *= coregion->signal[IPSM_WANTED][rows->outputs[i]];
    }
    return offset;
}

// Writes a node's rows of dual weights. A near site that is also an inducing site has one row,
// which gets the sum of its alpha and its beta. `scratch` has a double for each near row.
static void store_dual_weights(const solution *solver, size_t node, const ipsm_residuals *near,
                               const double *alpha, double *beta, double *scratch)
{
    const ipsm_gp *gp = solver->gp;
    const ipsm_mesh *mesh = &gp->mesh;
    size_t count = near->rows.sites.count, width = solver->inducing.sites.count,
           inducing = mesh->inducing_count, stride = (size_t)gp->column_count;
    const size_t *listed = mesh->near + mesh->near_starts[node];
    for (size_t c = 0; c < (size_t)solver->pattern->column_count;
         c++, alpha += count, beta += width) {
        size_t column = (size_t)solver->pattern->columns[c];
        float *rows = gp->dual_weights + ipsm_node_row(mesh, node) * stride + column;
        memcpy(scratch, alpha, count * sizeof *scratch);
        if (gp->joint)
            solver->offsets[node * stride + column] =
                aim_at_wanted(gp->covariance.coregion, &near->rows.sites, scratch) +
                aim_at_wanted(gp->covariance.coregion, &solver->inducing.sites, beta);
        for (size_t i = 0, at = 0; i < count;) {
            while (listed[at] != near->rows.indices[i])
                at++;
            double weight = 0;
            for (size_t end = ipsm_site_end(&near->rows, i); i < end; i++)
                weight += scratch[i];
            if (mesh->slots[listed[at]] >= 0)
                beta[mesh->slots[listed[at]]] += weight;
            else
                rows[(inducing + at) * stride] = (float)weight;
        }
        for (size_t i = 0; i < inducing; i++)
            rows[i * stride] = (float)(beta[i] + (width > inducing ? beta[inducing + i] : 0));
    }
}

static tile_status start_node(const solution *solver, size_t node, ipsm_residuals *near,
                              tile_arena *arena, tile_error *error)
{
    const ipsm_mesh *mesh = &solver->gp->mesh;
    return ipsm_residuals_start(
        near, &solver->inducing, solver->pattern, mesh->near + mesh->near_starts[node],
        mesh->near_starts[node + 1] - mesh->near_starts[node], arena, error);
}

// Finds a node's alpha and beta, which start as y and u. `inverse` gets what left_out.c has left of
// R.
static tile_status find_dual_weights(const solution *solver, size_t node, double **inverse,
                                     double **dual_weights, tile_arena *arena, tile_error *error)
{
    ipsm_residuals near;
    TILE_TRY(start_node(solver, node, &near, arena, error));
    size_t count = near.rows.sites.count, width = solver->inducing.sites.count,
           columns = (size_t)solver->pattern->column_count;
    double *alpha = ipsm_observed_values(solver->gp, solver->pattern, &near.rows, arena),
           *beta = TILE_NEW(arena, double, columns *width),
           *scratch = TILE_NEW(arena, double, count);
    if (!alpha || !beta || !scratch)
        return tile_no_memory(error);
    if (width > 0)
        memcpy(beta, solver->means[0], columns * width * sizeof(double));
    multiply(columns, count, width, -1, beta, near.loadings, true, 1, alpha);
    ipsm_solve_lower(near.cholesky, count, alpha, columns);
    ipsm_solve_upper(near.cholesky, count, alpha, columns);
    multiply(columns, width, count, -1, alpha, near.loadings, false, 1, beta);
    ipsm_solve_upper(solver->inducing.cholesky, width, beta, columns);
    store_dual_weights(solver, node, &near, alpha, beta, scratch);
    *inverse = near.cholesky;
    *dual_weights = alpha;
    return !solver->gp->errors || ipsm_node_leave_out(&solver->inducing, solver->pattern, node,
                                                      &near, alpha, arena)
               ? TILE_OK
               : tile_no_memory(error);
}

static tile_status solve_node(const solution *solver, size_t node, tile_arena *arena,
                              tile_error *error)
{
    double *inverse, *alpha;
    return find_dual_weights(solver, node, &inverse, &alpha, arena, error);
}

static tile_status solve_pattern(solution *solver, ipsm_fit *fit, tile_arena *arena)
{
    size_t nodes = solver->gp->mesh.node_count;
    double *precision = NULL, *alpha = NULL;
    if (solver->inducing.sites.count > 0) {
        TILE_TRY(find_inducing_posterior(solver, fit, arena));
        TILE_TRY(tile_pool_run(fit->pool, nodes > 1 ? "solving" : NULL, (int64_t)nodes, run_step,
                               &(solution_pass){solver, 0, solve_node}, fit->error));
    } else {
        TILE_TRY(find_dual_weights(solver, 0, &precision, &alpha, arena, fit->error));
        if (solver->gp->errors && ipsm_trials_need_precision(solver->gp))
            ipsm_square_inverse(precision, solver->gp->joint ? solver->gp->observation_count
                                                             : solver->pattern->count);
        else
            precision = NULL;
    }
    return solver->gp->errors
               ? ipsm_trials_run(solver->gp, solver->pattern, precision, alpha, fit, arena)
               : TILE_OK;
}

tile_status ipsm_gp_solve(ipsm_gp *gp, ipsm_fit *fit)
{
    size_t rows = ipsm_node_row(&gp->mesh, gp->mesh.node_count);
    gp->dual_weights = TILE_NEW(&fit->arena, float, rows *(size_t)gp->column_count);
    gp->offsets = TILE_NEW(&fit->arena, double, gp->column_count);
    if (!gp->dual_weights || !gp->offsets)
        return tile_no_memory(fit->error);
    tile_arena shared = {0};
    size_t columns = (size_t)gp->column_count,
           offsets = gp->joint ? gp->mesh.node_count * columns : 0;
    solution solver = {.gp = gp, .offsets = TILE_NEW(&shared, double, offsets)};
    tile_status status = solver.offsets
                             ? ipsm_inducing_start(&solver.inducing, gp, &shared, fit->error)
                             : tile_no_memory(fit->error);
    for (int p = 0; p < gp->pattern_count && status == TILE_OK; p++) {
        tile_arena arena = {0};
        solver.pattern = &gp->patterns[p];
        status = solve_pattern(&solver, fit, &arena);
        tile_arena_clear(&arena);
    }
    // The nodes nearly agree on the offset, since the inducing values carry it.
    for (size_t i = 0; i < offsets && status == TILE_OK; i++)
        gp->offsets[i % columns] += solver.offsets[i] / (double)gp->mesh.node_count;
    tile_arena_clear(&shared);
    return status;
}

// Adds share * w to the kriging weights of a node's near sites, and subtracts share * V' w from g,
// which is `unexplained`. find_kriging_weights has the notation.
static tile_status add_node_weights(const solution *solver, size_t node, double share,
                                    const ipsm_sites *site, const double *loadings,
                                    double *unexplained, double *kriging_weights, tile_arena *arena,
                                    tile_error *error)
{
    ipsm_residuals near;
    TILE_TRY(start_node(solver, node, &near, arena, error));
    size_t count = near.rows.sites.count, width = solver->inducing.sites.count;
    double *row = ipsm_covariance_matrix(&solver->gp->covariance, site, &near.rows.sites, arena);
    if (!row)
        return tile_no_memory(error);
    multiply(1, count, width, -1, loadings, near.loadings, true, 1, row);
    ipsm_solve_lower(near.cholesky, count, row, 1);
    ipsm_solve_upper(near.cholesky, count, row, 1);
    multiply(1, width, count, -share, row, near.loadings, false, 1, unexplained);
    for (size_t i = 0; i < count; i++)
        kriging_weights[near.rows.indices[i]] +=
            share * row[i] * ipsm_wanted_share(solver->gp, &near.rows, i);
    return TILE_OK;
}

// Adds R^-1 V P^-1 g to the kriging weights of a block's sites. `unexplained` holds P^-1 g.
static tile_status add_block_weights(const solution *solver, size_t block,
                                     const double *unexplained, double *kriging_weights,
                                     tile_arena *arena, tile_error *error)
{
    ipsm_residuals residuals;
    TILE_TRY(start_block(solver, block, &residuals, arena, error));
    size_t count = residuals.rows.sites.count;
    double *row = TILE_NEW(arena, double, count);
    if (!row)
        return tile_no_memory(error);
    multiply(1, count, solver->inducing.sites.count, 1, unexplained, residuals.loadings, true, 0,
             row);
    ipsm_solve_lower(residuals.cholesky, count, row, 1);
    ipsm_solve_upper(residuals.cholesky, count, row, 1);
    for (size_t i = 0; i < count; i++)
        kriging_weights[residuals.rows.indices[i]] +=
            row[i] * ipsm_wanted_share(solver->gp, &residuals.rows, i);
    return TILE_OK;
}

// The prediction is linear in y, and the kriging weights are its coefficients. With v the loadings
// of the predicted site, and sums over the corners of its square:
//
//     w = R^-1 (k_n - V v)               kriges the residual at one corner
//     g = v - sum of share * V' w        multiplies u in the prediction
//     kriging weights = sum of share * w, plus R_b^-1 V_b P^-1 g in each block
static tile_status find_kriging_weights(solution *solver, const ipsm_sample *sample,
                                        double *kriging_weights, tile_arena *arena,
                                        tile_error *error)
{
    const ipsm_mesh *mesh = &solver->gp->mesh;
    TILE_TRY(ipsm_inducing_start(&solver->inducing, solver->gp, arena, error));
    size_t width = solver->inducing.sites.count;
    ipsm_sites site;
    double *loadings = ipsm_sites_of(&site, solver->gp, &sample, 1, arena)
                           ? ipsm_inducing_loadings(&solver->inducing, &site, arena)
                           : NULL;
    double *unexplained = TILE_NEW(arena, double, width);
    if (!loadings || !unexplained || !split_into_blocks(solver, arena))
        return tile_no_memory(error);
    memcpy(unexplained, loadings, width * sizeof *unexplained);
    float shares[IPSM_CORNERS];
    size_t square = ipsm_mesh_locate(mesh, sample->place, shares);
    for (int corner = 0; corner < IPSM_CORNERS; corner++)
        if (shares[corner] > 0)
            TILE_TRY(add_node_weights(solver, ipsm_mesh_corner(mesh, square, corner),
                                      shares[corner], &site, loadings, unexplained, kriging_weights,
                                      arena, error));
    ipsm_solve_lower(solver->pattern->precision_cholesky, width, unexplained, 1);
    ipsm_solve_upper(solver->pattern->precision_cholesky, width, unexplained, 1);
    tile_status status = TILE_OK;
    for (size_t block = 0; width > 0 && block < solver->block_count && status == TILE_OK; block++) {
        tile_arena scratch = {0};
        status = add_block_weights(solver, block, unexplained, kriging_weights, &scratch, error);
        tile_arena_clear(&scratch);
    }
    return status;
}

tile_status ipsm_gp_kriging_weights(const ipsm_gp *gp, const ipsm_missingness *pattern,
                                    const ipsm_sample *site, double *kriging_weights,
                                    tile_error *error)
{
    tile_arena arena = {0};
    solution solver = {.gp = (ipsm_gp *)gp, .pattern = (ipsm_missingness *)pattern};
    tile_status status = find_kriging_weights(&solver, site, kriging_weights, &arena, error);
    tile_arena_clear(&arena);
    return status;
}
