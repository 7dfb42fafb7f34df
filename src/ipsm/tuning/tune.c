// Tunes a rule for each target, and saves them as a model file.
#include "ipsm/job/json.h"
#include "ipsm/tuning/fit.h"
#include "ipsm/tuning/tuning.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static json_t *score_json(const ipsm_target *target, const ipsm_estimate *estimates, size_t count)
{
    double n = 0, mean = 0, spread = 0, squares = 0, hits = 0;
    for (size_t i = 0; i < count; i++) {
        double value = target->values[i], error = estimates[i].predicted - value;
        if (isnan(error))
            continue;
        double shift = value - mean;
        mean += shift / ++n;
        spread += shift * (value - mean);
        squares += error * error;
        hits += error == 0;
    }
    if (target->categories)
        return json_pack("{s:o}", "accuracy", ipsm_json_number(hits / n));
    return json_pack("{s:o, s:o}", "rmse", ipsm_json_number(sqrt(squares / n)), "r2",
                     ipsm_json_number(1 - squares / spread));
}

static tile_status describe(ipsm_fit *fit)
{
    const ipsm_samples *samples = fit->training;
    ipsm_job *job = fit->survey->job;
    ipsm_estimate *estimates =
        TILE_NEW(&fit->arena, ipsm_estimate, (size_t)samples->target_count * samples->count);
    if (!estimates)
        return tile_no_memory(&job->error);
    TILE_TRY(ipsm_fit_leave_out(fit, estimates));
    json_t *targets = json_array();
    for (int t = 0; t < samples->target_count; t++, estimates += samples->count) {
        json_t *score = score_json(&samples->targets[t], estimates, samples->count);
        json_array_append_new(targets, ipsm_rule_json(&fit->evidence[t], score));
    }
    job->report = ipsm_model_file(targets);
    return job->report ? TILE_OK : tile_no_memory(&job->error);
}

// Every setting is a float, which nine digits give back exactly.
static tile_status save(ipsm_job *job, tile_draft *draft)
{
    char *text = json_dumps(job->report, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    if (!text)
        return tile_no_memory(&job->error);
    size_t length = strlen(text);
    text[length] = '\n';
    tile_status status = tile_draft_write(draft, text, length + 1, &job->error);
    free(text);
    return status == TILE_OK ? tile_draft_publish(draft, &job->error) : status;
}

static tile_status tune(ipsm_survey *survey, tile_draft *draft, ipsm_fit **fit)
{
    ipsm_job *job = survey->job;
    TILE_TRY(ipsm_survey_open(survey));
    if (job->explain)
        return ipsm_survey_measure(survey, false);
    TILE_TRY(tile_draft_open(draft, ipsm_job_text(job, "out"), ipsm_job_flag(job, "overwrite"),
                             &job->error));
    TILE_TRY(ipsm_survey_measure(survey, false));
    TILE_TRY(ipsm_fit_train(fit, survey, &survey->samples));
    TILE_TRY(describe(*fit));
    return save(job, draft);
}

static tile_status run(ipsm_job *job, ma_engine *engine)
{
    ipsm_survey survey = {.job = job, .engine = engine};
    tile_draft draft = {0};
    ipsm_fit *fit = NULL;
    tile_status status = tune(&survey, &draft, &fit);
    ipsm_fit_free(fit);
    tile_draft_close(&draft);
    ipsm_survey_close(&survey);
    return status;
}

tile_status ipsm_tune(ipsm_job *job)
{
    static const char *const required[] = {"samples", "target", "out"};
    for (size_t i = 0; i < TILE_COUNT(required); i++)
        TILE_TRY(ipsm_job_require(job, required[i]));
    TILE_TRY((tile_status)ipsm_job_set(job, "tune", NULL));
    TILE_TRY(ipsm_fit_check_options(job));
    return ipsm_job_run(job, run);
}
