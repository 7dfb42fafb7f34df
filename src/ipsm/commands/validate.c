// Validates: one pass over the covariates, and then the folds in memory.
#include "ipsm/commands/commands.h"

#include "base/platform/files.h"
#include "base/sort.h"
#include "ipsm/methods/constraints.h"

#include <cpl_string.h>
#include <math.h>
#include <string.h>

enum {
    TABLE,
    REPORT,
    PAGE,
    FILES
};

enum {
    MANY_TUNINGS = 200,
    DRAWN_CELLS = 2000
};

typedef struct {
    ipsm_job *job;
    ipsm_inputs inputs;
    ipsm_validation *validations; // one for each method, with the same folds
    size_t count;
    tile_draft files[FILES];
    ipsm_design design; // of the samples that are held out
    ipsm_formulas formulas;
} validation_run;

// Files are claimed before any cell is read, so that a run cannot fail late for want of them.
static tile_status open_files(validation_run *work, ipsm_job *job)
{
    static const char *const names[FILES] = {"validation.csv", "report.json", "report.html"};
    for (int i = 0; i < FILES; i++)
        TILE_TRY(tile_draft_open(&work->files[i], tile_path_in(job->settings.output.out, names[i]),
                                 job->settings.output.overwrite, &job->error));
    return TILE_OK;
}

// Test samples train nothing, so their file need not have the column of --weight.
static tile_status read_test(ipsm_inputs *inputs, const char *path)
{
    ipsm_sample_settings settings = inputs->sampling;
    settings.files = (char *[]){(char *)path, NULL};
    settings.table.weight = NULL;
    settings.auxiliary = settings.errors = NULL;
    // The test samples must be of the same surveys, whichever others their file has.
    const ipsm_times *times = inputs->samples.times;
    settings.from = times && times->change ? times->labels[times->from] : NULL;
    settings.to = times ? times->labels[times->to] : NULL;
    return ipsm_samples_read(&inputs->test, &settings, inputs->context, &inputs->engine->stack.grid,
                             &inputs->arena);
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
        return tile_no_memory(inputs->context->error);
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
        tile_note(inputs->context->observer, "test_classes_unseen(file, count, target, label)",
                  "%s: the training samples lack %zu of its classes of %s, such as %s",
                  inputs->test.path, count - known->category_count, target->name,
                  all[known->category_count].name);
    target->categories = all;
    target->category_count = count;
    return TILE_OK;
}

static int compare_rows(const void *a, const void *b)
{
    const double *first = a, *second = b;
    int order = 0;
    for (int i = 0; i < 3 && order == 0; i++)
        order = (first[i] > second[i]) - (first[i] < second[i]);
    return order;
}

// A sample's place, and the value of its first target.
static void describe_row(const ipsm_samples *samples, size_t index, double row[3])
{
    const ipsm_sample *sample = &samples->items[index];
    double value = samples->targets->values[index];
    row[0] = sample->x;
    row[1] = sample->y;
    row[2] = isnan(value + row[0] + row[1]) ? INFINITY : value;
}

// The search for copies has marked those that it is sure of. This adds the plainest ones.
static tile_status mark_training_rows(ipsm_inputs *inputs)
{
    double(*rows)[3] = tile_arena_take(&inputs->arena, inputs->samples.count, sizeof *rows), own[3];
    if (!rows)
        return tile_no_memory(inputs->context->error);
    for (size_t i = 0; i < inputs->samples.count; i++)
        describe_row(&inputs->samples, i, rows[i]);
    tile_sort(rows, inputs->samples.count, sizeof *rows, compare_rows);
    size_t fresh = 0;
    for (size_t i = 0; i < inputs->test.count; i++) {
        describe_row(&inputs->test, i, own);
        inputs->test.items[i].trains |=
            isfinite(own[2]) &&
            bsearch(own, rows, inputs->samples.count, sizeof *rows, compare_rows);
        fresh += !inputs->test.items[i].trains;
    }
    return fresh ? TILE_OK
                 : tile_fail(
                       inputs->context->error,
                       "every sample of %s is among the training samples, so none can test the map",
                       inputs->test.path);
}

static tile_status screen_test(validation_run *work)
{
    ipsm_inputs *inputs = &work->inputs;
    ipsm_job *job = work->job;
    if (inputs->test.target_count != inputs->samples.target_count)
        return tile_fail(&job->error, "%s and %s have different targets", inputs->samples.path,
                         inputs->test.path);
    for (int t = 0; t < inputs->test.target_count; t++)
        if (inputs->test.targets[t].categories)
            TILE_TRY(share_classes(inputs, &inputs->test.targets[t], &inputs->samples.targets[t]));
    TILE_TRY(mark_training_rows(inputs));
    TILE_TRY(ipsm_inputs_screen(inputs, &inputs->test));
    size_t shared;
    if (!ipsm_shared_sites(&inputs->samples, &inputs->test, &shared, &inputs->arena))
        return tile_no_memory(&job->error);
    if (shared > 0)
        tile_note(&job->observer, "test_samples_at_training_sites(file, count, samples)",
                  "%s: %zu of its %zu samples lie at a training site but are no copies, so "
                  "they count as new measurements there",
                  inputs->test.path, shared, inputs->test.count);
    work->validations->held = &inputs->test;
    return TILE_OK;
}

static tile_status check_revisits(const ipsm_samples *held, tile_error *error)
{
    bool observed = !ipsm_is_change(held->targets);
    for (int t = 0; t < held->target_count; t++)
        for (size_t i = 0; i < held->count; i++)
            observed = observed || !isnan(held->targets[t].values[i]);
    return observed ? TILE_OK
                    : tile_fail_as(error, "no_site_revisited(file)",
                                   "%s has no site with both surveys, so no change was observed "
                                   "that could test the map. "
                                   "Validate each survey with --time and --to",
                                   held->path);
}

static void note_caveats(const ipsm_validation *validation, ipsm_job *job)
{
    const ipsm_method *method = validation->method.method;
    if (validation->inputs->tabular && method->uses_area_statistics)
        tile_note(&job->observer, "statistics_of_samples",
                  "without rasters, the means and SDs of the covariates are those of the samples");
    if (method->save && !job->settings.model && validation->folds.count > MANY_TUNINGS)
        tile_note(&job->observer, "many_folds(count)",
                  "each of the %zu folds is tuned anew; --folds 10 is far quicker",
                  validation->folds.count);
}

static tile_status publish(validation_run *work)
{
    ipsm_job *job = work->job;
    ipsm_run_facts facts = ipsm_job_facts(job, job);
    TILE_TRY(
        ipsm_job_set_report(job, ipsm_validation_report(&facts, work->validations, work->count)));
    TILE_TRY(ipsm_validation_write(work->validations, work->count, &work->files[TABLE]));
    TILE_TRY(tile_document_write(&work->files[REPORT], job->report, 0, &job->error));
    TILE_TRY(ipsm_report_validation(&work->files[PAGE], &facts, work->validations, work->count,
                                    &job->error));
    for (int i = 0; i < FILES; i++)
        TILE_TRY(tile_draft_publish(&work->files[i], &job->error));
    return TILE_OK;
}

// Cells of the map, for folds that are to be as far from the samples as those are.
static tile_status draw_cells(ipsm_folds *folds, ipsm_inputs *inputs)
{
    ma_node *draw = ipsm_subset_draw(&inputs->engine->graph, &inputs->area, 1, DRAWN_CELLS, 1);
    TILE_TRY(ma_run(inputs->engine, &draw, 1, inputs->context->error));
    ipsm_subset drawn = ipsm_subset_of(draw);
    folds->cell_count = drawn.count;
    folds->unit = inputs->places.unit;
    folds->cells = ipsm_subset_sites(inputs, drawn, 1);
    return folds->cells ? TILE_OK : tile_no_memory(inputs->context->error);
}

// All that can be refused without reading a cell.
static tile_status start(validation_run *work)
{
    ipsm_inputs *inputs = &work->inputs;
    ipsm_job *job = work->job;
    char **names = job->settings.methods;
    size_t count = (size_t)TILE_MAX(CSLCount(names), 1);
    if (!(work->validations = TILE_NEW(&job->run_arena, ipsm_validation, count)))
        return tile_no_memory(&job->error);
    for (; work->count < count; work->count++) {
        ipsm_validation *validation = &work->validations[work->count];
        *validation =
            (ipsm_validation){inputs, &inputs->samples, &inputs->samples, .label = "validating"};
        TILE_TRY(
            ipsm_job_choose_method(job, names ? names[work->count] : NULL, &validation->method));
    }
    *inputs = ipsm_job_inputs(job, job);
    inputs->duplicate_search = IPSM_SEARCH_ALWAYS;
    TILE_TRY(ipsm_inputs_open(inputs));
    TILE_TRY(ipsm_composition_check(&inputs->sampling.constraints, inputs->samples.targets,
                                    inputs->samples.target_count, &job->error));
    TILE_TRY(ipsm_formulas_compile(&work->formulas, &work->validations->method, inputs));
    for (ipsm_validation *own = work->validations; own < work->validations + count; own++)
        own->formulas.formulas = own->method.method->draw_errors ? &work->formulas : NULL;
    TILE_TRY(ipsm_folds_choose(&work->validations->folds, &job->settings.validation, inputs));
    const char *test = job->settings.validation.test;
    if (test)
        TILE_TRY(read_test(inputs, test));
    return ipsm_design_read(&work->design, &job->settings.design,
                            test ? &inputs->test : &inputs->samples, &job->context, &inputs->arena);
}

static tile_status validate(validation_run *work)
{
    ipsm_inputs *inputs = &work->inputs;
    ipsm_job *job = work->job;
    TILE_TRY(start(work));
    if (job->explain)
        return ipsm_inputs_measure(inputs, false);
    ipsm_validation *first = work->validations;
    bool matched = first->folds.scheme == IPSM_MATCHED_FOLDS;
    TILE_TRY(open_files(work, job));
    TILE_TRY(ipsm_inputs_measure(inputs, matched));
    if (job->model && !job->settings.validation.test && ipsm_model_has_seen(job->model, inputs))
        return tile_fail_as(
            &job->error, "model_saw_samples(model)",
            "%s was tuned on these samples, so its scores on them would be too good. Give --method "
            "in place of --model, which tunes each fold anew, or give other samples with --test",
            job->model->path);
    if (job->model)
        ipsm_model_note_drift(job->model, inputs);
    if (job->settings.validation.test)
        TILE_TRY(screen_test(work));
    TILE_TRY(check_revisits(first->held, &job->error));
    if (work->design.path)
        ipsm_design_mark_outside(&work->design, first->held);
    if (matched)
        TILE_TRY(draw_cells(&first->folds, inputs));
    TILE_TRY(ipsm_folds_assign(&first->folds, &job->context, first->held,
                               &inputs->engine->stack.grid, &inputs->arena));
    for (ipsm_validation *validation = first; validation < first + work->count; validation++) {
        validation->held = first->held;
        validation->folds = first->folds;

        note_caveats(validation, job);
        TILE_TRY(ipsm_validation_run(validation, &job->context));
        // All methods have the same sites, so what is noted of those is noted once.
        tile_muted muted;
        if (work->design.path)
            TILE_TRY(ipsm_validation_weigh(
                validation, &work->design,
                validation == first ? &job->context
                                    : tile_mute(&muted, &job->context, TILE_MUTE_NOTES)));
    }
    return publish(work);
}

static tile_status run(ipsm_job *job)
{
    validation_run work = {job};
    tile_status status = validate(&work);
    for (int i = 0; i < FILES; i++)
        tile_draft_close(&work.files[i]);

    ipsm_formulas_clear(&work.formulas);
    ipsm_inputs_close(&work.inputs);
    return status;
}

tile_status ipsm_validate(ipsm_job *job)
{
    TILE_TRY(tile_require(&job->error, job->settings.samples.files, "samples"));
    TILE_TRY(tile_require(&job->error, job->settings.samples.table.target, "target"));
    TILE_TRY(tile_require(&job->error, job->settings.output.out, "out"));

    return ipsm_job_work(job, run);
}
