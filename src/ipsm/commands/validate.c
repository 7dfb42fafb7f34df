// Validates: one pass over the covariates, and then the folds in memory.
#include "ipsm/commands/commands.h"

#include "ipsm/data/json.h"
#include "ipsm/methods/fit.h"
#include "ipsm/methods/validation/validation.h"
#include "ipsm/report/report.h"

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
    ipsm_inputs inputs;
    const ipsm_method *method;
    ipsm_validation validation;
    tile_draft files[FILES];
} validation_run;

// Files are claimed before any cell is read, so that a run cannot fail late for want of them.
static tile_status open_files(validation_run *work, ipsm_job *job)
{
    static const char *const names[FILES] = {"validation.csv", "report.json", "report.html"};
    for (int i = 0; i < FILES; i++)
        TILE_TRY(tile_draft_open(&work->files[i],
                                 CPLFormFilename(job->settings.out, names[i], NULL),
                                 job->settings.overwrite, &job->error));
    return TILE_OK;
}

// Test samples are not weighed, so their file need not have the column.
static tile_status read_test(ipsm_inputs *inputs, const char *path)
{
    ipsm_job *job = inputs->job;
    const char *weight = job->settings.weight;
    job->settings.weight = NULL;
    tile_status status =
        ipsm_samples_read(&inputs->test, job, path, &inputs->engine->stack.grid, &inputs->arena);
    job->settings.weight = weight;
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
static tile_status share_classes(ipsm_inputs *inputs, ipsm_target *target, const ipsm_target *known)
{
    size_t count = known->category_count;
    tile_category *all = TILE_NEW(&inputs->arena, tile_category, count + target->category_count);
    size_t *numbers = TILE_NEW(&inputs->arena, size_t, target->category_count);
    if (inputs->arena.failed)
        return tile_no_memory(&inputs->job->error);
    memcpy(all, known->categories, count * sizeof *all);
    for (size_t i = 0; i < target->category_count; i++) {
        numbers[i] = find_class(all, count, target->categories[i].name);
        if (numbers[i] == count)
            all[count++] = target->categories[i];
    }
    for (size_t i = 0; i < inputs->test.count; i++)
        if (!isnan(target->values[i]))
            target->values[i] = (double)numbers[(size_t)target->values[i]];
    if (count > known->category_count)
        tile_note(&inputs->job->observer,
                  "%s: the training samples lack %zu of its classes of %s, such as %s",
                  inputs->test.path, count - known->category_count, target->name,
                  all[known->category_count].name);
    target->categories = all;
    target->category_count = count;
    return TILE_OK;
}

static tile_status screen_test(validation_run *work)
{
    ipsm_inputs *inputs = &work->inputs;
    ipsm_job *job = inputs->job;
    TILE_TRY(ipsm_inputs_screen(inputs, &inputs->test));
    if (inputs->test.target_count != inputs->samples.target_count)
        return tile_fail(&job->error, "%s and %s have different targets", inputs->samples.path,
                         inputs->test.path);
    for (int t = 0; t < inputs->test.target_count; t++)
        if (inputs->test.targets[t].categories)
            TILE_TRY(share_classes(inputs, &inputs->test.targets[t], &inputs->samples.targets[t]));
    size_t shared;
    if (!ipsm_shared_sites(&inputs->samples, &inputs->test, &shared, &inputs->arena))
        return tile_no_memory(&job->error);
    if (shared > 0)
        tile_note(&job->observer,
                  "%s: %zu of its %zu samples lie at a training site, which flatters the result",
                  inputs->test.path, shared, inputs->test.count);
    work->validation.held = &inputs->test;
    return TILE_OK;
}

static void note_caveats(const ipsm_validation *validation, const ipsm_method *method,
                         ipsm_job *job)
{
    if (validation->inputs->tabular && strcmp(method->name, "ipsm") == 0)
        tile_note(&job->observer,
                  "without rasters, the means and SDs of the covariates are those of the samples");
    if (job->settings.method.model && validation->folds.scheme != IPSM_TEST_FILE)
        tile_note(&job->observer, "a model that was tuned on these samples flatters the result; "
                                  "--tune tunes inside each fold");
    if (method->learns && !job->settings.method.model && validation->folds.count > MANY_TUNINGS)
        tile_note(&job->observer, "each of the %zu folds is tuned anew; --folds 10 is far quicker",
                  validation->folds.count);
}

static tile_status make_report(validation_run *work)
{
    ipsm_inputs *inputs = &work->inputs;
    ipsm_job *job = inputs->job;
    job->report = ipsm_job_report(job, inputs->engine, "validation");
    json_t *parts = json_pack(
        "{s:o, s:s, s:o, s:o, s:o, s:o*}", "folds", ipsm_folds_json(&work->validation.folds, job),
        "error_sign", "predicted - observed", "targets", ipsm_validation_json(&work->validation),
        "statistics", ipsm_inputs_statistics(inputs), "samples",
        ipsm_samples_json(&inputs->samples), "test_samples",
        inputs->test.path ? ipsm_samples_json(&inputs->test) : NULL);
    json_object_update_new(job->report, ipsm_method_json(work->method));
    return json_object_update_new(job->report, parts) == 0 ? TILE_OK : tile_no_memory(&job->error);
}

static tile_status publish(validation_run *work)
{
    ipsm_job *job = work->inputs.job;
    TILE_TRY(make_report(work));
    TILE_TRY(ipsm_validation_write(&work->validation, &work->files[TABLE]));
    TILE_TRY(ipsm_json_write(&work->files[REPORT], job->report, &job->error));
    TILE_TRY(ipsm_report_validation(&work->files[PAGE], &work->validation));
    for (int i = 0; i < FILES; i++)
        TILE_TRY(tile_draft_publish(&work->files[i], &job->error));
    return TILE_OK;
}

static tile_status validate(validation_run *work)
{
    ipsm_inputs *inputs = &work->inputs;
    ipsm_validation *validation = &work->validation;
    ipsm_job *job = inputs->job;
    const char *test = job->settings.test;
    *validation =
        (ipsm_validation){inputs, &inputs->samples, &inputs->samples, .label = "validating"};
    TILE_TRY(ipsm_inputs_open(inputs));
    TILE_TRY(ipsm_method_choose(inputs, &work->method));
    TILE_TRY(ipsm_folds_choose(&validation->folds, job, &inputs->samples));
    if (test)
        TILE_TRY(read_test(inputs, test));
    if (job->explain)
        return ipsm_inputs_measure(inputs, false);
    TILE_TRY(open_files(work, job));
    TILE_TRY(ipsm_inputs_measure(inputs, false));
    if (test)
        TILE_TRY(screen_test(work));
    TILE_TRY(ipsm_folds_assign(&validation->folds, job, validation->held,
                               &inputs->engine->stack.grid, &inputs->arena));
    note_caveats(validation, work->method, job);
    TILE_TRY(ipsm_validation_run(validation));
    return publish(work);
}

static tile_status run(ipsm_job *job, ma_engine *engine)
{
    validation_run work = {.inputs = {.job = job, .engine = engine}};
    tile_status status = validate(&work);
    for (int i = 0; i < FILES; i++)
        tile_draft_close(&work.files[i]);
    json_decref(work.validation.importance);

    ipsm_inputs_close(&work.inputs);
    return status;
}

tile_status ipsm_validate(ipsm_job *job)
{
    TILE_TRY(ipsm_require(job, job->settings.samples, "samples"));
    TILE_TRY(ipsm_require(job, job->settings.target, "target"));
    TILE_TRY(ipsm_require(job, job->settings.out, "out"));
    if (job->settings.methods)
        job->settings.method.name = job->settings.methods[0];
    TILE_TRY(ipsm_method_check(&job->settings, &job->error));
    return ipsm_job_work(job, run);
}
