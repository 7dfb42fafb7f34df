// Lays out sites and cells for the kernels of either method.
#include "ipsm/suggest/field.h"

#include "ipsm/evidence/batch.h"
#include "ipsm/suggest/gain.h"
#include "ipsm/tuning/tuning.h"

#include <cpl_string.h>

// Each target of a model has an uncertainty of its own.
static tile_status choose_target(const ipsm_survey *survey, const json_t *model,
                                 ipsm_target *target)
{
    ipsm_job *job = survey->job;
    const json_t *entries = json_object_get(model, "targets");
    char **named = ipsm_job_list(job, "target");
    const char *name = NULL;
    if (survey->samples.target_count == 1)
        name = survey->samples.targets->name;
    else if (survey->samples.target_count == 0 && CSLCount(named) == 1)
        name = *named;
    else if (!CSLCount(named) && json_array_size(entries) == 1)
        name = json_string_value(json_object_get(json_array_get(entries, 0), "target"));
    if (!name)
        return tile_misuse(&job->error, "with %s, choose one --target%s",
                           ipsm_job_text(job, "model"),
                           ipsm_job_find(job, "depths") ? " and one interval of --depths" : "");
    // No value is predicted, so it need not be said whether they are classes.
    static const tile_category any_class;
    *target = (ipsm_target){.name = name};
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *its = json_string_value(json_object_get(entry, "target"));
        if (its && strcmp(its, name) == 0 && json_is_true(json_object_get(entry, "classes")))
            target->categories = &any_class;
    }
    return TILE_OK;
}

tile_status ipsm_yardstick_open(ipsm_yardstick *yardstick, ipsm_survey *survey)
{
    ipsm_job *job = survey->job;
    const char *path = ipsm_job_text(job, "model");
    *yardstick = (ipsm_yardstick){survey, .rule.tuned = path != NULL};
    if (!path)
        return TILE_OK;
    if (!ipsm_ground_start(&yardstick->ground, &survey->engine->stack.grid, &survey->arena))
        return tile_no_memory(&job->error);
    json_t *model = NULL;
    ipsm_target target;
    TILE_TRY(ipsm_model_file_read(path, &model, &job->error));
    tile_status status = choose_target(survey, model, &target);
    if (status == TILE_OK)
        status = ipsm_model_file_rule(model, survey, &target, &yardstick->rule, &survey->arena);
    json_decref(model);
    return status;
}

// Uncertainty depends only on where samples are, so they get one target that none of them lacks.
static ipsm_samples *as_samples(ipsm_sample *sites, size_t count, tile_arena *arena)
{
    ipsm_target *target = TILE_NEW(arena, ipsm_target, 1);
    double *values = TILE_NEW(arena, double, count);
    ipsm_samples *samples = TILE_NEW(arena, ipsm_samples, 1);
    if (!target || !values || !samples)
        return NULL;
    for (size_t i = 0; i < count; i++)
        sites[i].weight = 1;
    *target = (ipsm_target){.name = "sites", .values = values};
    *samples = (ipsm_samples){.items = sites, .count = count, .targets = target, .target_count = 1};
    return samples;
}

static tile_status plain_model(ipsm_survey *survey, ipsm_sample *sites, size_t count,
                               ipsm_model **model)
{
    const ipsm_samples *samples = as_samples(sites, count, &survey->arena);
    *model = TILE_NEW(&survey->arena, ipsm_model, 1);
    return samples && *model ? ipsm_model_build(*model, survey, samples)
                             : tile_no_memory(&survey->job->error);
}

static tile_status tuned_model(const ipsm_yardstick *yardstick, ipsm_sample *sites, size_t count,
                               ipsm_evidence **evidence)
{
    ipsm_survey *survey = yardstick->survey;
    tile_error *error = &survey->job->error;
    const ipsm_samples *samples = as_samples(sites, count, &survey->arena);
    *evidence = TILE_NEW(&survey->arena, ipsm_evidence, 1);
    if (!samples || !*evidence)
        return tile_no_memory(error);
    **evidence =
        (ipsm_evidence){.survey = survey, .ground = &yardstick->ground, .rule = yardstick->rule};
    TILE_TRY(ipsm_cases_collect(&(*evidence)->cases, samples, 0, false, &survey->arena, error));
    return ipsm_evidence_lay_out(*evidence, &survey->arena) ? TILE_OK : tile_no_memory(error);
}

tile_status ipsm_yardstick_map(const ipsm_yardstick *yardstick, ipsm_sample *sites, size_t count,
                               ma_node **uncertainty)
{
    ipsm_survey *survey = yardstick->survey;
    ma_graph *graph = &survey->engine->graph;
    if (count == 0) {
        *uncertainty = ma_local(graph, MA_MASK, ma_constant(graph, 1), survey->area, NULL);
    } else if (yardstick->rule.tuned) {
        static const size_t wanted[] = {IPSM_UNCERTAINTY};
        ipsm_evidence *evidence;
        TILE_TRY(tuned_model(yardstick, sites, count, &evidence));
        *uncertainty = ma_result(graph, ipsm_evidence_apply(evidence, wanted, 1), 0);
    } else {
        ipsm_model *model;
        TILE_TRY(plain_model(survey, sites, count, &model));
        *uncertainty = ma_result(graph, ipsm_model_apply(model), model->target_count);
    }
    return TILE_OK;
}

static float *new_cover(size_t room, tile_arena *arena)
{
    float *covered = TILE_NEW(arena, float, room);
    for (size_t i = 0; covered && i < room; i++)
        covered[i] = 1;
    return covered;
}

static double plain_gain(const ipsm_field *field, size_t group, size_t candidate, bool keep)
{
    const ipsm_model *model = field->method;
    const ipsm_cohort *cohorts = field->layout;
    int layers = model->continuous_count;
    ipsm_gain_kernel *kernel = TILE_DISPATCH(ipsm_gain);
    return kernel(&cohorts[group], model->terms + candidate * (size_t)layers, layers, keep);
}

static void enrol(ipsm_cohort *cohort, const ipsm_model *model, const float *row)
{
    size_t layers = (size_t)model->continuous_count, within = cohort->count % IPSM_GAIN_BLOCK;
    float *cells = cohort->layers + (cohort->count - within) * layers + within;
    for (size_t k = 0; k < layers; k++)
        cells[k * IPSM_GAIN_BLOCK] = row[model->continuous[k]];
    cohort->covered[cohort->count++] = 1 - row[model->survey->count];
}

static ipsm_cohort *form_cohorts(const ipsm_model *model, ipsm_subset subset, tile_arena *arena)
{
    size_t stride = (size_t)model->survey->count + 1, layers = (size_t)model->continuous_count;
    int *groups = TILE_NEW(arena, int, subset.count);
    float *classes = TILE_NEW(arena, float, model->categorical_count);
    ipsm_cohort *cohorts = TILE_NEW(arena, ipsm_cohort, model->group_count);
    for (size_t i = 0; i < subset.count && !arena->failed; i++) {
        for (int k = 0; k < model->categorical_count; k++)
            classes[k] = subset.values[i * stride + (size_t)model->categorical[k]];
        groups[i] = ipsm_model_group(model, classes);
        if (groups[i] >= 0)
            cohorts[groups[i]].count++;
    }
    for (size_t g = 0; g < model->group_count && !arena->failed; g++) {
        size_t room = tile_round_up(cohorts[g].count, IPSM_GAIN_BLOCK), values = room * layers;
        cohorts[g] = (ipsm_cohort){.layers = TILE_NEW(arena, float, values),
                                   .covered = new_cover(room, arena)};
    }
    for (size_t i = 0; i < subset.count && !arena->failed; i++)
        if (groups[i] >= 0)
            enrol(&cohorts[groups[i]], model, subset.values + i * stride);
    return cohorts;
}

// Under a tuned rule a candidate bears on every cell. It is weighed as the only sample.
static double tuned_gain(const ipsm_field *field, size_t group, size_t candidate, bool keep)
{
    (void)group;
    const ipsm_cohort *all = field->layout;
    ipsm_evidence one = *(const ipsm_evidence *)field->method;
    one.records += candidate * one.record_size;
    one.cases.count = 1;
    float sums[IPSM_SUM_VOTES][IPSM_GAIN_BLOCK];
    ipsm_batch batch = {.sums = *sums, .results = {NULL, IPSM_GAIN_BLOCK, IPSM_GAIN_BLOCK}};
    ipsm_batch_step *weigh = TILE_DISPATCH(ipsm_batch_weigh);
    ipsm_rise_kernel *rise = TILE_DISPATCH(ipsm_rise);
    double gain = 0;
    for (size_t first = 0; first < all->count; first += IPSM_GAIN_BLOCK) {
        batch.cells = all->layers + first * ipsm_cell_rows(&one);
        weigh(&one, &batch);
        gain += rise(sums[IPSM_SUM_NEAREST], all->covered + first, keep);
    }
    return gain;
}

// Each block of cells is a prepared batch.
static ipsm_cohort *form_batches(const ipsm_evidence *evidence, ipsm_subset subset,
                                 tile_arena *arena)
{
    size_t layers = (size_t)evidence->survey->count, rows = ipsm_cell_rows(evidence);
    size_t room = tile_round_up(subset.count, IPSM_GAIN_BLOCK), values = room * rows;
    ipsm_cohort *all = TILE_NEW(arena, ipsm_cohort, 1);
    float *cells = TILE_NEW(arena, float, values), *covered = new_cover(room, arena);
    if (!all || !cells || !covered)
        return NULL;
    for (size_t i = 0; i < subset.count; i++) {
        const float *row = subset.values + i * (layers + 1);
        float *cell = cells + (i - i % IPSM_GAIN_BLOCK) * rows + i % IPSM_GAIN_BLOCK;
        ipsm_ground_place(evidence->ground, subset.cells[i], 1,
                          cell + (size_t)IPSM_CELL_PLACE * IPSM_GAIN_BLOCK, IPSM_GAIN_BLOCK);
        for (size_t k = 0; k < layers; k++)
            cell[(IPSM_CELL_LAYERS + k) * IPSM_GAIN_BLOCK] = row[evidence->layers[k]];
        covered[i] = 1 - row[layers];
    }
    ipsm_batch batch = {.results = {NULL, IPSM_GAIN_BLOCK, IPSM_GAIN_BLOCK}};
    for (batch.cells = cells; batch.cells < cells + values; batch.cells += rows * IPSM_GAIN_BLOCK)
        TILE_DISPATCH(ipsm_batch_prepare)(evidence, &batch);
    *all = (ipsm_cohort){subset.count, cells, covered};
    return all;
}

tile_status ipsm_field_open(ipsm_field *field, const ipsm_yardstick *yardstick,
                            ipsm_sample *candidates, size_t count, ipsm_subset subset)
{
    ipsm_survey *survey = yardstick->survey;
    tile_arena *arena = &survey->arena;
    if (yardstick->rule.tuned) {
        ipsm_evidence *evidence;
        TILE_TRY(tuned_model(yardstick, candidates, count, &evidence));
        size_t *ends = TILE_NEW(arena, size_t, 2);
        if (ends)
            ends[1] = count;
        *field = (ipsm_field){.samples = evidence->cases.samples,
                              .group_count = 1,
                              .group_starts = ends,
                              .gain = tuned_gain,
                              .method = evidence,
                              .layout = form_batches(evidence, subset, arena)};
    } else {
        ipsm_model *model;
        TILE_TRY(plain_model(survey, candidates, count, &model));
        *field = (ipsm_field){.samples = model->samples,
                              .group_count = model->group_count,
                              .group_starts = model->group_starts,
                              .gain = plain_gain,
                              .method = model,
                              .layout = form_cohorts(model, subset, arena)};
    }
    field->survey = survey;
    field->count = count;
    field->cells = subset.count;
    return arena->failed ? tile_no_memory(&survey->job->error) : TILE_OK;
}
