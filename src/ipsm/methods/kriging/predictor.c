// Lays out a solved Gaussian process as the tables of rows.h, for mapping on the CPU or on OpenCL.
#include "ipsm/methods/kriging/rows.h"

#include <cpl_string.h>
#include <math.h>
#include <stdio.h>

extern const char kernel_kriging[];

enum {
    COLUMNS_AT_ONCE = 16,      // in one pass on an OpenCL device
    USUAL_ENTRIES = 650,       // of a square under the approximation
    STEPS_BESIDE_FEATURES = 60 // the estimated cost of a covariance, apart from its dot product
};

static const ipsm_gp *gp_of(const ipsm_predictor *predictor)
{
    return ((const ipsm_kriging_state *)predictor->state)->gp;
}

static void prepare(const ipsm_predictor *predictor, const ipsm_batch *batch)
{
    TILE_DISPATCH(ipsm_kriging_prepare)(gp_of(predictor), batch);
}

static bool compare(const ipsm_predictor *predictor, const ipsm_batch *batch, tile_buffer *scratch)
{
    return TILE_DISPATCH(ipsm_kriging_compare)(predictor->state, batch, scratch);
}

static void conclude(const ipsm_predictor *predictor, const ipsm_batch *batch)
{
    TILE_DISPATCH(ipsm_kriging_conclude)(gp_of(predictor), batch);
}

static void locate(const ipsm_predictor *predictor, const float *places, size_t stride,
                   size_t count, float *groups)
{
    TILE_DISPATCH(ipsm_kriging_locate)
    (&gp_of(predictor)->mesh, places, stride, count, groups);
}

void ipsm_gp_describe_program(const ipsm_gp *gp, bool gpu, const char *options,
                              ipsm_device_program *program)
{
    program->width = gpu ? 2 : 16;
    program->group = gpu ? 64 : 16;
    snprintf(
        program->options, sizeof program->options,
        "-cl-denorms-are-zero -DWIDTH=%zu -DCOVARIATES=%d -DQUANTITIES=%d -DTERMS=%d "
        "-DENVIRONMENTAL=%u -DSPATIAL=%u -DROUNDING=%af -DCONSTANT_TERM=%af -DCOORDINATES=%d %s",
        program->width, gp->covariance.covariates, gp->covariance.quantities, IPSM_TERMS,
        ipsm_terms_mask(false), ipsm_terms_mask(true), (double)(float)IPSM_ROUNDING,
        (double)(float)IPSM_CONSTANT_TERM, IPSM_COORDINATES, options);
}

static void describe_program(const ipsm_predictor *predictor, bool gpu,
                             ipsm_device_program *program)
{
    const ipsm_kriging_state *state = predictor->state;
    const ipsm_gp *gp = state->gp;
    size_t sites = gp->sites.count + 1, rows = ipsm_node_row(&gp->mesh, gp->mesh.node_count);
    int classes = gp->covariance.covariates - gp->covariance.quantities;
    *program = (ipsm_device_program){
        .source = kernel_kriging,
        .name = "krige",
        .passes = (gp->column_count + COLUMNS_AT_ONCE - 1) / COLUMNS_AT_ONCE,
        .tables = {{gp->entries, gp->entry_starts[predictor->group_count] * sizeof(ipsm_entry)},
                   {gp->records, sites * ipsm_record_size(gp) * sizeof(float)},
                   {gp->masks_and_residuals,
                    sites * ipsm_mask_and_residual_count(gp) * sizeof(float)},
                   {gp->dual_weights, rows * (size_t)gp->column_count * sizeof(float)},
                   {state->constants, (size_t)(IPSM_CLASS_RATES + classes) * sizeof(float)}},
        .table_count = 5};
    ipsm_gp_describe_program(
        gp, gpu,
        CPLSPrintf("-DCOLUMNS=%d -DAT_ONCE=%d -DTARGETS=%d -DPATTERNS=%d -DCORNERS=%d -DFULL=%d "
                   "-DDIAGNOSTICS=%d -DNO_DISTANCE=%.8ef",
                   gp->column_count, TILE_MIN(gp->column_count, COLUMNS_AT_ONCE), gp->target_count,
                   gp->pattern_count, gp->mesh.squares[0] ? IPSM_CORNERS : 1, gp->full,
                   gp->fit->settings.diagnostics, (double)IPSM_NO_DISTANCE),
        program);
}

static void lay_out_sites(ipsm_gp *gp)
{
    const ipsm_covariance_model *model = &gp->covariance;
    const double *feature = gp->sites.features;
    double ground = 0, squares = 0;
    for (size_t i = 0; i < gp->sites.count; i++) {
        ground += gp->ground[i];
        squares += gp->ground[i] * gp->ground[i];
    }
    for (size_t i = 0; i < gp->sites.count; i++) {
        float *record = gp->records + i * ipsm_record_size(gp);
        double norm = model->idle / 2;
        for (int axis = 0; axis < IPSM_COORDINATES; axis++)
            record[IPSM_SITE_PLACE + axis] = gp->samples[i]->place[axis];
        record[IPSM_SITE_NUMBER] = (float)gp->samples[i]->site;
        for (int k = 0; k < model->covariates; k++, feature++) {
            record[IPSM_SITE_FEATURES + k] =
                (float)(k < model->quantities ? *feature * sqrt(model->rates[k]) : *feature);
            norm += model->rates[k] * (k < model->quantities ? *feature * *feature : 1);
        }
        record[IPSM_SITE_NORM] = (float)norm;
        float *masks = gp->masks_and_residuals + i * ipsm_mask_and_residual_count(gp);
        for (int p = 0; p < gp->pattern_count; p++)
            masks[p] = gp->patterns[p].noise[i] > 0 ? (float)(gp->ground[i] * ground / squares) : 0;
        // Until the calibration knows better, every residual has the mean size.
        for (int t = 0; t < gp->target_count; t++)
            masks[gp->pattern_count + t] = masks[gp->targets[t].pattern];
    }
}

static void set_constants(const ipsm_covariance_model *model, float *constants)
{
    for (int t = 0; t < IPSM_TERMS; t++) {
        constants[IPSM_SILLS + t] = (float)model->sills[t];
        constants[IPSM_DECAYS + t] = (float)(-M_LOG2E * model->decays[t]);
    }
    constants[IPSM_LINEAR_COEFFICIENT] = (float)model->linear;
    constants[IPSM_PER_TOTAL_SILL] = (float)(1 / ipsm_total_sill(model));
    for (int k = model->quantities; k < model->covariates; k++)
        constants[IPSM_CLASS_RATES + k - model->quantities] = (float)model->rates[k];
}

// In a large survey, most covariates may turn out to be idle.
double ipsm_gp_guess_steps(size_t samples, int covariates)
{
    return samples > IPSM_MOST_EXACT ? USUAL_ENTRIES * STEPS_BESIDE_FEATURES / 2.0
                                     : (double)samples * (covariates + STEPS_BESIDE_FEATURES) / 2;
}

ipsm_predictor *ipsm_gp_predictor(ipsm_gp *gp, ipsm_fit *fit)
{
    static const ipsm_steps everywhere = {
        .prepare = prepare, .compare = compare, .conclude = conclude, .program = describe_program};
    static const ipsm_steps by_square = {.prepare = prepare,
                                         .compare = compare,
                                         .conclude = conclude,
                                         .program = describe_program,
                                         .locate = locate};
    const ipsm_mesh *mesh = &gp->mesh;
    int covariates = gp->covariance.covariates;
    size_t sites = gp->sites.count + 1,
           squares = TILE_MAX((size_t)mesh->squares[0] * (size_t)mesh->squares[1], 1);
    ipsm_kriging_state *state = TILE_NEW(&fit->arena, ipsm_kriging_state, 1);
    float *constants = TILE_NEW(&fit->arena, float, IPSM_CLASS_RATES + covariates);
    gp->records = TILE_NEW(&fit->arena, float, sites *ipsm_record_size(gp));
    gp->masks_and_residuals = TILE_NEW(&fit->arena, float, sites *ipsm_mask_and_residual_count(gp));
    if (!state || !constants || !ipsm_mesh_list(gp, &fit->arena))
        return NULL;
    lay_out_sites(gp);
    set_constants(&gp->covariance, constants);
    *state = (ipsm_kriging_state){gp, constants};
    ipsm_predictor *predictor = ipsm_fit_add(
        fit,
        (ipsm_predictor){
            .steps = mesh->squares[0] ? &by_square : &everywhere,
            .state = state,
            .input_rows = ipsm_host_row(gp, IPSM_HOST_ROWS + (size_t)gp->covariate_count),
            .compared_rows = ipsm_host_row(gp, 0),
            .sum_rows = ipsm_pattern_row(gp, gp->pattern_count, 0),
            .result_rows = ipsm_target_row(gp, gp->target_count, 0),
            .covariates = gp->order,
            .covariate_count = gp->covariate_count,
            .covariate_row = (int)ipsm_host_row(gp, IPSM_HOST_ROWS),
            .place_row = IPSM_IN_PLACE,
            .gaps = fit->settings.fill_gaps,
            .group_count = squares,
            .group_starts = gp->entry_starts,
            .steps_per_cell = (double)gp->entry_starts[squares] / (double)squares *
                              (covariates + STEPS_BESIDE_FEATURES + 4 * gp->column_count) / 2});
    for (int t = 0; predictor && t < gp->target_count; t++) {
        int target = gp->targets[t].index;
        for (size_t result = 0; result < ipsm_result_count(&fit->training.targets[target]);
             result++)
            ipsm_fit_offer(fit, predictor, target, result,
                           ipsm_target_row(gp, t, IPSM_FIRST_RESULT + result));
    }
    return predictor;
}
