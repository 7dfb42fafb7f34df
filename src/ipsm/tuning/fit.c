// Fits the method to samples: reads or tunes a rule for each target, and calibrates it.
#include "ipsm/tuning/fit.h"

#include "ipsm/job/json.h"
#include "ipsm/tuning/tuning.h"

#include <math.h>
#include <stdlib.h>

static bool is_on(const ipsm_job *job, const char *option)
{
    const ipsm_setting *setting = ipsm_job_find(job, option);
    return setting && (setting->option->kind == IPSM_PATH || setting->number != 0);
}

// The first option that plain iPSM cannot serve, or NULL.
static const char *find_extra(const ipsm_job *job)
{
    static const char *const extras[] = {"tune",          "model",       "interval", "transform",
                                         "probabilities", "diagnostics", "fill-gaps"};
    for (size_t i = 0; i < TILE_COUNT(extras); i++)
        if (is_on(job, extras[i]))
            return extras[i];
    return NULL;
}

tile_status ipsm_fit_check_options(ipsm_job *job)
{
    tile_error *error = &job->error;
    if (is_on(job, "tune") && is_on(job, "model"))
        return tile_misuse(error, "give --tune or --model, not both: a model is tuned already");
    if (is_on(job, "classes") && is_on(job, "interval"))
        return tile_misuse(error,
                           "classes have no --interval; predict has --probabilities for them");
    if (is_on(job, "classes") && is_on(job, "transform"))
        return tile_misuse(error, "--transform is for properties, not for --classes");
    if (!is_on(job, "classes") && is_on(job, "probabilities"))
        return tile_misuse(error, "--probabilities needs --classes; a property has --interval");
    if (is_on(job, "kernel") && find_extra(job))
        return tile_misuse(error, "the paper's baseline kernels cannot do --%s", find_extra(job));
    return TILE_OK;
}

static tile_status fit_target(ipsm_fit *fit, int target, const json_t *model)
{
    ipsm_job *job = fit->survey->job;
    ipsm_evidence *evidence = &fit->evidence[target];
    *evidence = (ipsm_evidence){
        .survey = fit->survey,
        .ground = &fit->ground,
        .rule = {.tuned = model || is_on(job, "tune"), .logged = is_on(job, "transform")},
        .diagnose = is_on(job, "diagnostics"),
        .fill_gaps = is_on(job, "fill-gaps")};
    if (model)
        TILE_TRY(ipsm_model_file_rule(model, fit->survey, &fit->training->targets[target],
                                      &evidence->rule, &fit->arena));
    // A plan reads no cell, so its samples are not screened and have nothing to fit to.
    TILE_TRY(ipsm_cases_collect(&evidence->cases, fit->training, target,
                                evidence->rule.logged && !job->explain, &fit->arena, &job->error));
    if (!model && !ipsm_rule_start(&evidence->rule, fit->survey, &evidence->cases, &fit->arena))
        return tile_no_memory(&job->error);
    if (is_on(job, "tune") && !job->explain)
        TILE_TRY(ipsm_search(evidence));
    if (!ipsm_evidence_lay_out(evidence, &fit->arena))
        return tile_no_memory(&job->error);
    if (is_on(job, "interval") && !job->explain)
        return ipsm_calibrate(evidence, ipsm_job_number(job, "interval", 0));
    return TILE_OK;
}

static tile_status fit_targets(ipsm_fit *fit)
{
    ipsm_job *job = fit->survey->job;
    fit->evidence = TILE_NEW(&fit->arena, ipsm_evidence, fit->training->target_count);
    if (!fit->evidence ||
        !ipsm_ground_start(&fit->ground, &fit->survey->engine->stack.grid, &fit->arena))
        return tile_no_memory(&job->error);
    json_t *model = NULL;
    if (is_on(job, "model"))
        TILE_TRY(ipsm_model_file_read(ipsm_job_text(job, "model"), &model, &job->error));
    tile_status status = TILE_OK;
    for (int t = 0; t < fit->training->target_count && status == TILE_OK; t++)
        status = fit_target(fit, t, model);
    json_decref(model);
    return status;
}

tile_status ipsm_fit_train(ipsm_fit **fit, ipsm_survey *survey, const ipsm_samples *training)
{
    ipsm_fit *own = *fit = calloc(1, sizeof *own);
    if (!own)
        return tile_no_memory(&survey->job->error);
    *own = (ipsm_fit){.survey = survey, .training = training};
    if (find_extra(survey->job))
        return fit_targets(own);
    return ipsm_model_build_in(&own->plain, survey, training, &own->arena);
}

void ipsm_fit_free(ipsm_fit *fit)
{
    if (fit)
        tile_arena_clear(&fit->arena);
    free(fit);
}

static tile_status predict_plainly(const ipsm_fit *fit, const ipsm_sample *sites, size_t count,
                                   ipsm_estimate *estimates)
{
    const ipsm_model *model = &fit->plain;
    ipsm_job *job = fit->survey->job;
    size_t outputs = (size_t)ipsm_model_outputs(model);
    float *out = calloc(outputs * count + 1, sizeof *out);
    tile_status status =
        out ? ipsm_model_at_sites(model, sites, count, out) : tile_no_memory(&job->error);
    float ceiling = (float)ipsm_job_number(job, "max-uncertainty", 1);
    for (size_t t = 0; status == TILE_OK && t < (size_t)model->target_count; t++) {
        size_t row = (size_t)model->target_count + (size_t)model->targets[t].pattern;
        for (size_t i = 0; i < count; i++) {
            float doubt = out[row * count + i];
            estimates[t * count + i] =
                (ipsm_estimate){doubt > ceiling ? NAN : out[t * count + i], NAN, NAN, doubt};
        }
    }
    free(out);
    return status;
}

static ipsm_estimate estimate_of(const ipsm_evidence *evidence, const ipsm_results *results,
                                 size_t column)
{
    float doubt = ipsm_result_row(results, IPSM_UNCERTAINTY)[column];
    ipsm_estimate estimate = {NAN, NAN, NAN, doubt};
    if (doubt > (float)ipsm_job_number(evidence->survey->job, "max-uncertainty", 1))
        return estimate;
    estimate.predicted = ipsm_result_row(results, IPSM_PREDICTION)[column];
    if (evidence->calibration.level > 0) {
        estimate.lower = ipsm_result_row(results, IPSM_LOWER)[column];
        estimate.upper = ipsm_result_row(results, IPSM_UPPER)[column];
    }
    return estimate;
}

tile_status ipsm_fit_predict(ipsm_fit *fit, const ipsm_sample *sites, size_t count,
                             ipsm_estimate *estimates)
{
    if (!fit->evidence)
        return predict_plainly(fit, sites, count, estimates);
    tile_status status = TILE_OK;
    for (int t = 0; t < fit->training->target_count && status == TILE_OK; t++) {
        tile_arena arena = {0};
        ipsm_results results;
        status = ipsm_evidence_at_sites(&fit->evidence[t], sites, count, &results, &arena);
        for (size_t i = 0; i < count && status == TILE_OK; i++)
            *estimates++ = estimate_of(&fit->evidence[t], &results, i);
        tile_arena_clear(&arena);
    }
    return status;
}

tile_status ipsm_fit_leave_out(ipsm_fit *fit, ipsm_estimate *estimates)
{
    const ipsm_samples *training = fit->training;
    tile_status status = TILE_OK;
    for (int t = 0; t < training->target_count && status == TILE_OK; t++) {
        const ipsm_cases *cases = &fit->evidence[t].cases;
        for (size_t i = 0; i < training->count; i++)
            estimates[i] = (ipsm_estimate){NAN, NAN, NAN, NAN};
        tile_arena arena = {0};
        ipsm_results results;
        size_t step;
        status = ipsm_evidence_leave_out(&fit->evidence[t], &step, &results, &arena);
        for (size_t i = 0; i * step < cases->count && status == TILE_OK; i++)
            estimates[cases->samples[i * step] - training->items] =
                estimate_of(&fit->evidence[t], &results, i);
        tile_arena_clear(&arena);
        estimates += training->count;
    }
    return status;
}

// In the target's units, or those of its logarithm.
static json_t *describe_interval(const ipsm_evidence *evidence)
{
    const ipsm_calibration *own = &evidence->calibration;
    double square = evidence->scale * evidence->scale;
    return json_pack("{s:f, s:I, s:[f,f,f,f], s:f, s:f}", "level", own->level, "samples",
                     (json_int_t)own->count, "terms", own->terms[0] * square, (double)own->terms[1],
                     own->terms[2] * square, own->terms[3] * square, "inflation",
                     (double)own->inflation, "half_width_in_sds", (double)own->quantile);
}

static json_t *describe_target(const ipsm_evidence *evidence)
{
    const ipsm_rule *rule = &evidence->rule;
    json_t *entry = json_pack("{s:o, s:s}", "target", ipsm_json_text(evidence->cases.target->name),
                              "transform", rule->logged ? "log" : "none");
    if (rule->tuned)
        json_object_update_new(entry, json_pack("{s:o, s:f, s:f, s:f}", "importance",
                                                ipsm_importance_json(evidence), "reach",
                                                (double)rule->reach, "decay", (double)rule->decay,
                                                "prior", (double)rule->prior));
    if (evidence->calibration.level > 0)
        json_object_set_new(entry, "interval", describe_interval(evidence));
    return entry;
}

json_t *ipsm_fit_describe(const ipsm_fit *fit)
{
    if (!fit->evidence || !(fit->evidence->rule.tuned || fit->evidence->calibration.level > 0))
        return NULL;
    json_t *targets = json_array();
    for (int t = 0; t < fit->training->target_count; t++)
        json_array_append_new(targets, describe_target(&fit->evidence[t]));
    return targets;
}
