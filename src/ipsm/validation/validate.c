// Validates: one pass over the covariates, and then the folds in memory.
#include "ipsm/validation/validate.h"

#include "ipsm/job/json.h"
#include "ipsm/report/report.h"
#include "ipsm/tuning/fit.h"
#include "ipsm/validation/trials.h"

#include <cpl_conv.h>
#include <math.h>
#include <string.h>

enum {
    TABLE,
    REPORT,
    PAGE,
    FILES
};

enum {
    MANY_TUNINGS = 200
};

typedef struct {
    ipsm_survey survey;
    ipsm_survey test; // the same covariates, with the samples of --test
    ipsm_trials trials;
    tile_draft files[FILES];
} validation;

// Files are claimed before any cell is read, so that a run cannot fail late for want of them.
static tile_status open_files(validation *work, ipsm_job *job)
{
    static const char *const names[FILES] = {"validation.csv", "report.json", "report.html"};
    for (int i = 0; i < FILES; i++)
        TILE_TRY(tile_draft_open(&work->files[i],
                                 CPLFormFilename(ipsm_job_text(job, "out"), names[i], NULL),
                                 ipsm_job_flag(job, "overwrite"), &job->error));
    return TILE_OK;
}

// Test samples are not weighed, so their file need not have the column.
static tile_status read_test(ipsm_survey *survey, const char *path)
{
    ipsm_job *job = survey->job, unweighted = *job;
    const ipsm_setting *weight = ipsm_job_find(job, "weight");
    if (weight)
        unweighted.settings[weight - job->settings] = job->settings[--unweighted.setting_count];
    tile_status status = ipsm_samples_read(&survey->test, &unweighted, path,
                                           &survey->engine->stack.grid, &survey->arena);
    job->error = unweighted.error;
    return status;
}

static size_t find_class(const tile_category *categories, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(categories[i].name, name) == 0)
            return i;
    size_t index = 0;
    while (index < count && !EQUAL(categories[index].name, name))
        index++;
    return index;
}

// Each file numbers its own classes. The test's become the training's, followed by any others.
static tile_status share_classes(ipsm_survey *test, ipsm_target *target, const ipsm_target *known)
{
    size_t count = known->category_count;
    tile_category *all = TILE_NEW(&test->arena, tile_category, count + target->category_count);
    size_t *numbers = TILE_NEW(&test->arena, size_t, target->category_count);
    if (test->arena.failed)
        return tile_no_memory(&test->job->error);
    memcpy(all, known->categories, count * sizeof *all);
    for (size_t i = 0; i < target->category_count; i++) {
        numbers[i] = find_class(all, count, target->categories[i].name);
        if (numbers[i] == count)
            all[count++] = target->categories[i];
    }
    for (size_t i = 0; i < test->samples.count; i++)
        if (!isnan(target->values[i]))
            target->values[i] = (double)numbers[(size_t)target->values[i]];
    if (count > known->category_count)
        tile_note(&test->job->observer,
                  "%s: the training samples lack %zu of its classes of %s, such as %s",
                  test->samples.path, count - known->category_count, target->name,
                  all[known->category_count].name);
    target->categories = all;
    target->category_count = count;
    return TILE_OK;
}

static tile_status screen_test(validation *work)
{
    const ipsm_survey *survey = &work->survey;
    ipsm_survey *test = &work->test;
    ipsm_job *job = survey->job;
    *test = *survey;
    test->arena = (tile_arena){0};
    test->samples = survey->test;
    test->dropped_count = 0;
    TILE_TRY(ipsm_survey_screen(test, test->samples.count ? test->samples.items->covariates : NULL,
                                (size_t)survey->count + (survey->mask != NULL)));
    if (test->samples.target_count != survey->samples.target_count)
        return tile_fail(&job->error, "%s and %s have different targets", survey->samples.path,
                         test->samples.path);
    for (int t = 0; t < test->samples.target_count; t++)
        if (test->samples.targets[t].categories)
            TILE_TRY(share_classes(test, &test->samples.targets[t], &survey->samples.targets[t]));
    size_t shared;
    if (!ipsm_shared_sites(&survey->samples, &test->samples, &shared, &test->arena))
        return tile_no_memory(&job->error);
    if (shared > 0)
        tile_note(&job->observer,
                  "%s: %zu of its %zu samples lie at a training site, which flatters the result",
                  test->samples.path, shared, test->samples.count);
    work->trials.held = &test->samples;
    return TILE_OK;
}

static void note_doubts(const ipsm_trials *trials, ipsm_job *job)
{
    if (ipsm_job_find(job, "model") && trials->folds.scheme != IPSM_TEST_FILE)
        tile_note(&job->observer, "a model that was tuned on these samples flatters the result; "
                                  "--tune tunes inside each fold");
    if (ipsm_job_flag(job, "tune") && trials->folds.count > MANY_TUNINGS)
        tile_note(&job->observer, "each of the %zu folds is tuned anew; --folds 10 is far quicker",
                  trials->folds.count);
}

static tile_status make_report(validation *work)
{
    ipsm_survey *survey = &work->survey;
    ipsm_job *job = survey->job;
    job->report = ipsm_job_report(job, survey->engine, "validation");
    json_t *parts = json_pack(
        "{s:o, s:s, s:o, s:o, s:o, s:o*}", "folds", ipsm_folds_json(&work->trials.folds, job),
        "error_sign", "predicted - observed", "targets", ipsm_trials_json(&work->trials),
        "statistics", ipsm_survey_statistics(survey), "samples", ipsm_survey_samples(survey),
        "test_samples", work->test.job ? ipsm_survey_samples(&work->test) : NULL);
    return json_object_update_new(job->report, parts) == 0 ? TILE_OK : tile_no_memory(&job->error);
}

static tile_status publish(validation *work)
{
    ipsm_job *job = work->survey.job;
    TILE_TRY(make_report(work));
    TILE_TRY(ipsm_trials_write(&work->trials, &work->files[TABLE]));
    TILE_TRY(ipsm_json_write(&work->files[REPORT], job->report, &job->error));
    TILE_TRY(ipsm_report_validation(&work->files[PAGE], &work->trials));
    for (int i = 0; i < FILES; i++)
        TILE_TRY(tile_draft_publish(&work->files[i], &job->error));
    return TILE_OK;
}

static tile_status validate(validation *work)
{
    ipsm_survey *survey = &work->survey;
    ipsm_trials *trials = &work->trials;
    ipsm_job *job = survey->job;
    const char *test = ipsm_job_text(job, "test");
    *trials = (ipsm_trials){survey, &survey->samples, &survey->samples, .label = "validating"};
    TILE_TRY(ipsm_survey_open(survey));
    TILE_TRY(ipsm_folds_choose(&trials->folds, job, &survey->samples));
    if (test)
        TILE_TRY(read_test(survey, test));
    if (job->explain)
        return ipsm_survey_measure(survey, false);
    TILE_TRY(open_files(work, job));
    TILE_TRY(ipsm_survey_measure(survey, false));
    if (test)
        TILE_TRY(screen_test(work));
    TILE_TRY(ipsm_folds_assign(&trials->folds, job, trials->held, &survey->engine->stack.grid,
                               &survey->arena));
    note_doubts(trials, job);
    TILE_TRY(ipsm_trials_run(trials));
    return publish(work);
}

static tile_status run(ipsm_job *job, ma_engine *engine)
{
    validation work = {.survey = {.job = job, .engine = engine}};
    tile_status status = validate(&work);
    for (int i = 0; i < FILES; i++)
        tile_draft_close(&work.files[i]);
    json_decref(work.trials.importance);
    tile_arena_clear(&work.test.arena);
    ipsm_survey_close(&work.survey);
    return status;
}

tile_status ipsm_validate(ipsm_job *job)
{
    TILE_TRY(ipsm_job_require(job, "samples"));
    TILE_TRY(ipsm_job_require(job, "target"));
    TILE_TRY(ipsm_job_require(job, "out"));
    TILE_TRY(ipsm_fit_check_options(job));
    return ipsm_job_run(job, run);
}
