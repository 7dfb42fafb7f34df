// Lays out a solved process for its kernels.
#include "ipsm/methods/kriging/rows.h"

#include <math.h>
#include <stdio.h>

extern const char kernel_kriging[];

enum {
    COLUMNS_AT_ONCE = 16, // on a device
    STEPS_BESIDE_FEATURES = 60
};

static const ipsm_process *process_of(const ipsm_predictor *predictor)
{
    return ((const ipsm_kriging_kernel *)predictor->state)->process;
}

static void prepare(const ipsm_predictor *predictor, const ipsm_batch *batch)
{
    TILE_DISPATCH(ipsm_kriging_prepare)(process_of(predictor), batch);
}

static bool compare(const ipsm_predictor *predictor, const ipsm_batch *batch, tile_buffer *scratch)
{
    return TILE_DISPATCH(ipsm_kriging_compare)(predictor->state, batch, scratch);
}

static void conclude(const ipsm_predictor *predictor, const ipsm_batch *batch)
{
    TILE_DISPATCH(ipsm_kriging_conclude)(process_of(predictor), batch);
}

static void locate(const ipsm_predictor *predictor, const float *places, size_t stride,
                   size_t count, float *groups)
{
    TILE_DISPATCH(ipsm_kriging_locate)
    (&process_of(predictor)->lattice, places, stride, count, groups);
}

static void describe_program(const ipsm_predictor *predictor, bool gpu,
                             ipsm_device_program *program)
{
    const ipsm_kriging_kernel *kernel = predictor->state;
    const ipsm_process *own = kernel->process;
    size_t sites = own->sites.count + 1,
           rows = ipsm_node_row(&own->lattice, own->lattice.node_count);
    int classes = own->kernel.covariates - own->kernel.quantities;
    *program = (ipsm_device_program){
        kernel_kriging,
        "krige",
        .width = gpu ? 2 : 16,
        .group = gpu ? 64 : 16,
        .passes = (own->column_count + COLUMNS_AT_ONCE - 1) / COLUMNS_AT_ONCE,
        .tables = {{own->entries, own->entry_starts[predictor->group_count] * sizeof(ipsm_entry)},
                   {own->records, sites * ipsm_record_size(own) * sizeof(float)},
                   {own->marks, sites * ipsm_mark_count(own) * sizeof(float)},
                   {own->weights, rows * (size_t)own->column_count * sizeof(float)},
                   {kernel->constants, (size_t)(IPSM_CLASS_RATES + classes) * sizeof(float)}},
        .table_count = 5};
    snprintf(program->options, sizeof program->options,
             "-cl-denorms-are-zero -DWIDTH=%zu -DCOVARIATES=%d -DQUANTITIES=%d -DCOLUMNS=%d "
             "-DAT_ONCE=%d -DTARGETS=%d -DPATTERNS=%d -DCORNERS=%d -DFULL=%d -DDIAGNOSTICS=%d",
             program->width, own->kernel.covariates, own->kernel.quantities, own->column_count,
             TILE_MIN(own->column_count, COLUMNS_AT_ONCE), own->target_count, own->pattern_count,
             own->lattice.squares[0] ? IPSM_CORNERS : 1, own->full, own->fit->settings.diagnostics);
}

static void lay_out_sites(ipsm_process *process)
{
    const ipsm_kernel *kernel = &process->kernel;
    const double *feature = process->sites.features;
    for (size_t i = 0; i < process->sites.count; i++) {
        float *record = process->records + i * ipsm_record_size(process);
        double norm = 0;
        for (int axis = 0; axis < 3; axis++)
            record[IPSM_SITE_PLACE + axis] = process->samples[i]->place[axis];
        record[IPSM_SITE_NUMBER] = (float)process->samples[i]->site;
        for (int k = 0; k < kernel->covariates; k++, feature++) {
            record[IPSM_SITE_FEATURES + k] =
                (float)(k < kernel->quantities ? *feature * sqrt(kernel->rates[k]) : *feature);
            norm += kernel->rates[k] * (k < kernel->quantities ? *feature * *feature : 1);
        }
        record[IPSM_SITE_NORM] = (float)norm;
        for (int p = 0; p < process->pattern_count; p++)
            process->marks[i * ipsm_mark_count(process) + (size_t)p] =
                (float)(process->patterns[p].noise[i] > 0);
    }
}

static void set_constants(const ipsm_kernel *kernel, float *constants)
{
    constants[IPSM_FOR_ENVIRONMENT] = (float)kernel->environmental;
    constants[IPSM_FOR_SPACE] = (float)kernel->spatial;
    constants[IPSM_FOR_BOTH] = (float)kernel->joint;
    constants[IPSM_FOR_PRODUCT] = (float)kernel->linear;
    constants[IPSM_SPACE_DECAY] = (float)(-M_LOG2E * kernel->spatial_decay);
    constants[IPSM_BOTH_DECAY] = (float)(-M_LOG2E * kernel->joint_decay);
    constants[IPSM_PER_SILL] =
        (float)(1 / (kernel->environmental + kernel->spatial + kernel->joint));
    for (int k = kernel->quantities; k < kernel->covariates; k++)
        constants[IPSM_CLASS_RATES + k - kernel->quantities] = (float)kernel->rates[k];
}

ipsm_predictor *ipsm_process_predictor(ipsm_process *process, ipsm_fit *fit)
{
    static const ipsm_steps everywhere = {prepare, compare, conclude, describe_program},
                            by_square = {prepare, compare, conclude, describe_program, locate};
    const ipsm_lattice *lattice = &process->lattice;
    int covariates = process->kernel.covariates;
    size_t sites = process->sites.count + 1,
           squares = TILE_MAX((size_t)lattice->squares[0] * (size_t)lattice->squares[1], 1);
    ipsm_kriging_kernel *kernel = TILE_NEW(&fit->arena, ipsm_kriging_kernel, 1);
    float *constants = TILE_NEW(&fit->arena, float, IPSM_CLASS_RATES + covariates);
    process->records = TILE_NEW(&fit->arena, float, sites *ipsm_record_size(process));
    process->marks = TILE_NEW(&fit->arena, float, sites *ipsm_mark_count(process));
    if (!kernel || !constants || !ipsm_lattice_list(process, &fit->arena))
        return NULL;
    lay_out_sites(process);
    set_constants(&process->kernel, constants);
    *kernel = (ipsm_kriging_kernel){process, constants};
    ipsm_predictor *predictor = ipsm_fit_add(
        fit,
        (ipsm_predictor){lattice->squares[0] ? &by_square : &everywhere, kernel,
                         .input_rows = ipsm_host_row(process, IPSM_HOST_ROWS + (size_t)covariates),
                         .compared_rows = ipsm_host_row(process, 0),
                         .sum_rows = ipsm_pattern_row(process, process->pattern_count, 0),
                         .result_rows = ipsm_target_row(process, process->target_count, 0),
                         .covariates = process->order, .covariate_count = covariates,
                         .covariate_row = (int)ipsm_host_row(process, IPSM_HOST_ROWS),
                         .place_row = IPSM_IN_PLACE, .gaps = fit->settings.fill_gaps,
                         .group_count = squares, .group_starts = process->entry_starts,
                         .steps_per_cell =
                             (double)process->entry_starts[squares] / (double)squares *
                             (covariates + STEPS_BESIDE_FEATURES + 4 * process->column_count) / 2});
    for (int t = 0; predictor && t < process->target_count; t++) {
        int target = process->targets[t].index;
        for (size_t result = 0; result < ipsm_result_count(&fit->training.targets[target]);
             result++)
            ipsm_fit_offer(fit, predictor, target, result,
                           ipsm_target_row(process, t, IPSM_FIRST_RESULT + result));
    }
    return predictor;
}
