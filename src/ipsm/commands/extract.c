// Writes the samples as a fit sees them.
#include "base/csv.h"
#include "ipsm/commands/commands.h"
#include "ipsm/covariates/inputs.h"

#include <cpl_string.h>
#include <math.h>

enum {
    DOUBLE_DIGITS = 15,
    FLOAT_DIGITS = 9 // enough to give the same float back
};

// Whether a target's helper is no target itself, and no helper of an earlier one.
static bool is_new_helper(const ipsm_samples *samples, const ipsm_target *target, int helper)
{
    const char *name = target->helpers[helper].name;
    for (const ipsm_target *t = samples->targets; t < samples->targets + samples->target_count;
         t++) {
        if (strcmp(t->name, name) == 0)
            return false;
        for (int h = 0; t < target && h < t->helper_count; h++)
            if (strcmp(t->helpers[h].name, name) == 0)
                return false;
    }
    return true;
}

static void write_header(tile_csv *csv, const ipsm_inputs *inputs, const char *id)
{
    tile_csv_text(csv, "line");
    if (id)
        tile_csv_text(csv, id);
    tile_csv_text(csv, "x");
    tile_csv_text(csv, "y");
    const ipsm_samples *samples = &inputs->samples;
    if (samples->times)
        tile_csv_text(csv, samples->times->column);
    if (inputs->sampling.table.weight)
        tile_csv_text(csv, inputs->sampling.table.weight);
    for (const ipsm_target *t = samples->targets; t < samples->targets + samples->target_count;
         t++) {
        static const char *const of_mass[] = {"fixed_depth", "soil_mass", "reference_mass"};
        tile_csv_text(csv, t->name);
        for (size_t i = 0; t->masses && !ipsm_is_change(t) && i < TILE_COUNT(of_mass); i++)
            tile_csv_text(csv, CPLSPrintf("%s_%s", t->name, of_mass[i]));
        if (t->errors)
            tile_csv_text(csv, CPLSPrintf("%s_error", t->name));
        for (int h = 0; h < t->helper_count; h++)
            if (is_new_helper(samples, t, h))
                tile_csv_text(csv, t->helpers[h].name);
    }
    for (int k = 0; k < inputs->count; k++)
        tile_csv_text(csv, inputs->covariates[k].name);
    tile_csv_end_row(csv);
}

static void write_values(tile_csv *csv, const ipsm_samples *samples, const ipsm_target *target,
                         size_t index)
{
    if (target->categories && !isnan(target->values[index]))
        tile_csv_text(csv, target->categories[(size_t)target->values[index]].name);
    else
        tile_csv_number(csv, target->values[index], DOUBLE_DIGITS);
    if (target->masses && !ipsm_is_change(target)) {
        tile_csv_number(csv, target->masses[index].by_depth, DOUBLE_DIGITS);
        tile_csv_number(csv, target->masses[index].mass, DOUBLE_DIGITS);
        tile_csv_number(csv, target->masses[index].reference, DOUBLE_DIGITS);
    }
    if (target->errors)
        tile_csv_number(csv, target->errors[index], DOUBLE_DIGITS);
    for (int h = 0; h < target->helper_count; h++)
        if (is_new_helper(samples, target, h))
            tile_csv_number(csv, target->helpers[h].values[index], DOUBLE_DIGITS);
}

static void write_sample(tile_csv *csv, const ipsm_inputs *inputs, size_t index, bool named)
{
    const ipsm_samples *samples = &inputs->samples;
    const ipsm_sample *sample = &samples->items[index];
    tile_csv_fixed(csv, (double)sample->line, 0);
    if (named)
        tile_csv_text(csv, sample->name);
    tile_csv_number(csv, sample->x, DOUBLE_DIGITS);
    tile_csv_number(csv, sample->y, DOUBLE_DIGITS);
    if (samples->times)
        tile_csv_text(csv, samples->times->labels[sample->survey]);
    if (inputs->sampling.table.weight)
        tile_csv_number(csv, sample->weight, DOUBLE_DIGITS);
    for (const ipsm_target *t = samples->targets; t < samples->targets + samples->target_count; t++)
        write_values(csv, samples, t, index);
    for (int k = 0; k < inputs->count; k++) {
        double value = ipsm_covariate_value(&inputs->covariates[k], sample->covariates[k]);
        tile_csv_number(csv, value,
                        value == sample->covariates[k] ? FLOAT_DIGITS : DOUBLE_DIGITS + 2);
    }
    tile_csv_end_row(csv);
}

static tile_status extract(ipsm_job *job, ipsm_inputs *inputs, tile_draft *draft)
{

    const char *id =
        job->settings.samples.id ? job->settings.samples.id : job->settings.samples.profile;
    TILE_TRY(ipsm_inputs_open(inputs));
    TILE_TRY(tile_draft_open(draft, job->settings.output.out, job->settings.output.overwrite,
                             &job->error));
    TILE_TRY(ipsm_inputs_measure(inputs, false));
    tile_csv csv;
    TILE_TRY(tile_csv_open(&csv, draft, NULL, &job->error));
    write_header(&csv, inputs, id);
    for (size_t i = 0; i < inputs->samples.count; i++)
        write_sample(&csv, inputs, i, id != NULL);
    TILE_TRY(tile_csv_close(&csv, &job->error));
    TILE_TRY(tile_draft_publish(draft, &job->error));
    ipsm_run_facts facts = ipsm_job_facts(job, job);
    return ipsm_job_set_report(job, ipsm_extract_report(&facts, &inputs->samples));
}

static tile_status run(ipsm_job *job)
{
    ipsm_inputs inputs = ipsm_job_inputs(job, job);
    inputs.sampling.every_visit = true;
    tile_draft draft = {0};
    tile_status status = extract(job, &inputs, &draft);
    tile_draft_close(&draft);
    ipsm_inputs_close(&inputs);
    return status;
}

tile_status ipsm_extract(ipsm_job *job)
{
    TILE_TRY(tile_require(&job->error, job->settings.samples.files, "samples"));
    TILE_TRY(tile_require(&job->error, job->settings.output.out, "out"));
    return ipsm_job_work(job, run);
}
