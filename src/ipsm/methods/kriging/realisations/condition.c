// Turns fields of the prior into fields of errors, by conditioning on the sites. With f a field of
// waves.c:
//
//     error = f(cell) + nugget(cell) - k' K^-1 (f(sites) + nugget(sites))
//
// Each draw is one more column for solve.c, so it has the map's own approximation. A cell's nugget
// is hashed from its place.
//
// With several outputs, f is what is mapped, and all is divided by its SD in B. Each output is then
// a sum of f and further fields, by a Cholesky factor of B that begins with f.
//
//     values         columns x outputs x sites   -(f + nugget)
//     dual_weights   rows x columns
//
// References:
//     Journel and Huijbregts (1978), Mining Geostatistics: conditioning by kriging.
//     Wilson et al. (2020), Efficiently sampling functions from Gaussian process posteriors.
#include "ipsm/methods/kriging/realisations/fields.h"

#include "base/random.h"
#include "ipsm/covariates/inputs.h"
#include "ipsm/methods/kriging/outputs/outputs.h"

#include <math.h>

// A model without places is meant for another area, so its sites lie anywhere within so many cells.
static const double FAR_AWAY = 1e6;
// What is mapped is a sum of the outputs, so the last of them has no variance left but for
// rounding.
static const double NO_VARIANCE = 1e-10;

typedef struct {
    ipsm_fields *fields;
    const ipsm_predictor *predictor;
    ipsm_fit *fit;
    uint64_t *seed;
    const ipsm_sample **sites;
    size_t outputs;
    // Cholesky factors. Their first row is of what is mapped, and the outputs follow.
    ipsm_output_matrix signal, noise;
    double *values;
} conditioning;

static void factorise(const ipsm_output_matrix matrix, size_t outputs, ipsm_output_matrix factor)
{
    for (size_t a = 0; a <= outputs; a++)
        for (size_t b = 0; b <= a; b++) {
            double rest = matrix[a ? a - 1 : IPSM_WANTED][b ? b - 1 : IPSM_WANTED];
            for (size_t k = 0; k < b; k++)
                rest -= factor[a][k] * factor[b][k];
            if (a == b)
                factor[a][a] = rest > NO_VARIANCE || a == 0 ? sqrt(fmax(rest, NO_VARIANCE)) : 0;
            else
                factor[a][b] = factor[b][b] > 0 ? rest / factor[b][b] : 0;
        }
}

static bool list_sites(conditioning *work, tile_arena *arena)
{
    const ipsm_gp *gp = work->fields->gp;
    ipsm_sample *sites = TILE_NEW(arena, ipsm_sample, gp->sites.count);
    work->sites = TILE_NEW(arena, const ipsm_sample *, gp->sites.count);
    for (size_t i = 0; i < gp->sites.count && !arena->failed; i++) {
        sites[i] = *gp->samples[i];
        work->sites[i] = &sites[i];
        for (int axis = 0; axis < IPSM_AXES && work->fit->training.inputs->unlocated; axis++)
            sites[i].place[axis] = (float)(FAR_AWAY * tile_next_uniform(work->seed));
    }
    return !arena->failed;
}

// Field 0 is that of the cells.
static tile_status add_field(const conditioning *work, size_t field, tile_arena *arena)
{
    ipsm_fields fields = *work->fields;
    ipsm_predictor predictor = *work->predictor;
    predictor.state = &fields;
    if (field > 0 && !ipsm_waves_draw(&fields, work->seed, arena))
        return tile_no_memory(work->fit->error);
    size_t sites = fields.gp->sites.count;
    ipsm_site_results priors;
    TILE_TRY(ipsm_fit_at_samples(work->fit, &predictor, work->sites, sites, false, &priors, arena));
    for (size_t c = 0; c < fields.columns; c++)
        for (size_t a = 0; a < work->outputs; a++)
            for (size_t i = 0; i < sites; i++)
                work->values[(c * work->outputs + a) * sites + i] -=
                    work->signal[a + 1][field] / work->signal[0][0] *
                    priors.rows[c * priors.stride + i];
    return TILE_OK;
}

// Several outputs also have unknown means, of which the cells get their part.
static void add_noise(const conditioning *work, size_t column, const double *nuggets)
{
    const ipsm_gp *gp = work->fields->gp;
    const ipsm_covariance_model *prior = ipsm_fields_prior(gp);
    size_t sites = gp->sites.count;
    double offsets[IPSM_MOST_OUTPUTS] = {0}, normals[IPSM_MOST_OUTPUTS + 1],
           scale = 1 / work->signal[0][0];
    for (size_t a = 0; gp->joint && a < work->outputs; a++) {
        offsets[a] = sqrt(prior->coregion->offsets[a][a]) * tile_next_normal(work->seed);
        work->fields->amplitudes[column] +=
            (float)(gp->joint->outputs[a].wanted * offsets[a] * scale);
    }
    for (size_t i = 0; i < sites; i++) {
        normals[0] = tile_next_normal(work->seed);
        for (size_t a = 0; a < work->outputs; a++) {
            double noise = 0, known = gp->joint ? gp->joint->known[a * sites + i] : 0;
            normals[a + 1] = work->noise[a + 1][a + 1] > 0 ? tile_next_normal(work->seed) : 0;
            for (size_t k = 0; k <= a + 1; k++)
                noise += work->noise[a + 1][k] * normals[k];
            noise = noise * sqrt(prior->nugget * nuggets[a * sites + i]) +
                    sqrt(IPSM_LEAST_NUGGET + known) * tile_next_normal(work->seed);
            work->values[(column * work->outputs + a) * sites + i] -= (offsets[a] + noise) * scale;
        }
    }
}

// Solves a copy of the Gaussian process, whose columns are the draws.
static tile_status solve(const conditioning *work, tile_arena *arena)
{
    ipsm_fields *fields = work->fields;
    const ipsm_gp *gp = fields->gp;
    ipsm_gp copy = *gp;
    ipsm_joint joint = gp->joint ? *gp->joint : (ipsm_joint){0};
    copy.joint = gp->joint ? &joint : NULL;
    copy.values = joint.values = work->values;
    copy.errors = NULL;
    copy.column_count = (int)fields->columns;
    for (int p = 0; p < gp->pattern_count; p++) {
        copy.patterns[p].columns = TILE_NEW(arena, int, fields->columns);
        copy.patterns[p].column_count = 0;
    }
    if (arena->failed)
        return tile_no_memory(work->fit->error);
    for (size_t c = 0; c < fields->columns; c++) {
        ipsm_missingness *pattern =
            &copy.patterns[gp->targets[c * (size_t)gp->target_count / fields->columns].pattern];
        pattern->columns[pattern->column_count++] = (int)c;
        add_noise(work, c, gp->joint ? joint.noise : pattern->noise);
    }
    TILE_TRY(ipsm_gp_solve(&copy, work->fit));
    for (size_t c = 0; c < fields->columns; c++)
        fields->amplitudes[c] += (float)copy.offsets[c];
    fields->dual_weights = copy.dual_weights;
    fields->noise = (float)(sqrt(ipsm_wanted_nugget(ipsm_fields_prior(gp)) + IPSM_LEAST_NUGGET) /
                            work->signal[0][0]);
    return TILE_OK;
}

tile_status ipsm_fields_condition(ipsm_fields *fields, const ipsm_predictor *predictor,
                                  ipsm_fit *fit, uint64_t *seed, tile_arena *arena)
{
    const ipsm_gp *gp = fields->gp;
    const ipsm_coregion *coregion = ipsm_fields_prior(gp)->coregion;
    conditioning work = {fields,
                         predictor,
                         fit,
                         seed,
                         .outputs = gp->joint ? (size_t)gp->joint->count : 1,
                         .signal = {{1}, {1}},
                         .noise = {{1}, {1}}};
    if (gp->joint) {
        factorise(coregion->signal, work.outputs, work.signal);
        factorise(coregion->noise, work.outputs, work.noise);
    }
    size_t count = fields->columns * work.outputs * gp->sites.count,
           exact_rows = gp->mesh.inducing_count ? 0 : gp->observation_count,
           lasting = sizeof(float) * fields->columns *
                     (ipsm_node_row(&gp->mesh, gp->mesh.node_count) + fields->wave_count),
           passing = (sizeof(float) + sizeof(double)) * count +
                     sizeof(double) * exact_rows * (exact_rows + fields->columns);
    TILE_TRY(ipsm_fit_claim_memory(fit, (double)lasting, (double)passing, 0));
    work.values = TILE_NEW(arena, double, count);
    if (!list_sites(&work, arena))
        return tile_no_memory(fit->error);
    for (size_t field = 0; field <= work.outputs; field++)
        if (work.signal[field][field] > 0)
            TILE_TRY(add_field(&work, field, arena));
    return solve(&work, arena);
}
