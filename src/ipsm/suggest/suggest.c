// Suggests sites: maps the uncertainty, draws cells, chooses among them, and maps it again.
#include "ipsm/suggest/suggest.h"

#include "ipsm/job/json.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

enum {
    USUAL_SUBSET = 32768,
    CELLS_PER_CANDIDATE = 4
};

// A cell with less uncertainty than this has been sampled, rounding aside.
static const float SAMPLED = 1e-6f;

const ipsm_option_group ipsm_suggest_options = {
    "Sites",
    (const ipsm_option[]){
        {"count", IPSM_INTEGER, "N", "how many sites to suggest", 1, 5000},
        {"access", IPSM_PATH, "FILE", "suggest only inside these polygons, or non-zero cells"},
        {"model", IPSM_PATH, "FILE.json", "lower the uncertainty of a model from `ipsm tune`"},
        {"poor", IPSM_NUMBER, "U", "cover is poor above this uncertainty", 0, 1},
        {"subset", IPSM_INTEGER, "CELLS", "cells that sites are judged on (default: 32768)", 100,
         1000000},
        {"seed", IPSM_INTEGER, "N", "draws another subset (default: 0)", 0, 1e9},
        {"out", IPSM_PATH, "FILE", "the sites, as .csv or .gpkg"},
        {"report", IPSM_PATH, "FILE.json", "also save all findings here"},
        {"overwrite", IPSM_FLAG, NULL, "replace outputs that exist"},
        {0},
    }};

typedef struct {
    ipsm_survey survey;
    ipsm_yardstick yardstick;
    ma_node *access;             // null where no site may lie; NULL without --access
    ma_node *before, *reachable; // the uncertainty now, and the same where sites may lie
    const double *figures;       // of `before`, by ma_statistic
    ipsm_subset subset, candidates;
    ipsm_site *sites;
    size_t count;
    double after; // the mean uncertainty with the sites
    tile_draft out, report;
} suggestion;

static tile_status open_inputs(suggestion *work)
{
    ipsm_job *job = work->survey.job;
    ma_engine *engine = work->survey.engine;
    const char *access = ipsm_job_text(job, "access");
    TILE_TRY(ipsm_survey_open(&work->survey));
    TILE_TRY(ipsm_yardstick_open(&work->yardstick, &work->survey));
    if (!access)
        return TILE_OK;
    ma_graph *graph = &engine->graph;
    TILE_TRY(tile_stack_add_mask(&engine->stack, access, &job->error));
    work->access =
        ma_local(graph, MA_WHERE, ma_read(graph, engine->stack.layers[engine->stack.count - 1]),
                 ma_constant(graph, 1), ma_constant(graph, NAN));
    return work->access ? TILE_OK : tile_no_memory(&job->error);
}

// One pass gives the uncertainty, the cells that judge the sites, and the candidates.
static tile_status draw_cells(suggestion *work)
{
    ipsm_survey *survey = &work->survey;
    ipsm_job *job = survey->job;
    ma_graph *graph = &survey->engine->graph;
    ma_node **rasters = TILE_NEW(&survey->arena, ma_node *, survey->count + 1);
    if (!rasters)
        return tile_no_memory(&job->error);
    TILE_TRY(ipsm_yardstick_map(&work->yardstick, survey->samples.items, survey->samples.count,
                                &work->before));
    work->reachable =
        work->access ? ma_local(graph, MA_MASK, work->before, work->access, NULL) : work->before;
    ma_hold(work->before);
    ma_hold(work->reachable);

    size_t cells = (size_t)ipsm_job_number(job, "subset", USUAL_SUBSET);
    size_t candidates = TILE_MAX(cells / CELLS_PER_CANDIDATE, 2 * work->count);
    uint64_t seed = 2 * (uint64_t)ipsm_job_number(job, "seed", 0);
    for (int i = 0; i < survey->count; i++)
        rasters[i] = survey->covariates[i].node;
    rasters[survey->count] = work->before;
    ma_node *roots[3] = {ma_summary(graph, work->before, NULL),
                         ipsm_subset_draw(graph, rasters, survey->count + 1, cells, seed)};
    ma_node *open = ma_local(graph, MA_GREATER, work->reachable, ma_constant(graph, SAMPLED), NULL);
    rasters[survey->count] =
        ma_local(graph, MA_WHERE, open, work->reachable, ma_constant(graph, NAN));
    roots[2] = ipsm_subset_draw(graph, rasters, survey->count + 1, candidates, seed + 1);
    survey->engine->label = "uncertainty before";
    TILE_TRY(ma_run(survey->engine, roots, TILE_COUNT(roots), &job->error));
    work->figures = roots[0]->call->results;
    work->subset = ipsm_subset_of(roots[1]);
    work->candidates = ipsm_subset_of(roots[2]);
    if (work->candidates.count > 0)
        return TILE_OK;
    if (work->access && work->figures[MA_MAX] > SAMPLED)
        return tile_fail(&job->error, "%s allows no cell of the mapping area that needs a sample",
                         ipsm_job_text(job, "access"));
    return tile_fail(&job->error, "no site can be suggested: every cell is just like a sample");
}

static tile_status choose(suggestion *work)
{
    ipsm_survey *survey = &work->survey;
    ipsm_subset drawn = work->candidates;
    ipsm_sample *candidates = TILE_NEW(&survey->arena, ipsm_sample, drawn.count);
    work->sites = TILE_NEW(&survey->arena, ipsm_site, work->count);
    if (survey->arena.failed)
        return tile_no_memory(&survey->job->error);
    for (size_t i = 0; i < drawn.count; i++)
        candidates[i] = (ipsm_sample){.cell = drawn.cells[i],
                                      .covariates = drawn.values + i * ((size_t)survey->count + 1)};
    ipsm_field field;
    TILE_TRY(ipsm_field_open(&field, &work->yardstick, candidates, drawn.count, work->subset));
    size_t wanted = work->count;
    TILE_TRY(ipsm_choose_sites(&field, work->sites, &work->count));
    if (work->count < wanted)
        tile_note(&survey->job->observer,
                  "only %zu of %zu sites were found: no other candidate lowers the uncertainty%s",
                  work->count, wanted,
                  (int64_t)work->subset.count < survey->cells ? " of the --subset" : "");
    return TILE_OK;
}

static tile_status measure_outcome(suggestion *work)
{
    ipsm_survey *survey = &work->survey;
    ma_graph *graph = &survey->engine->graph;
    ipsm_sample *sites = TILE_NEW(&survey->arena, ipsm_sample, work->count);
    if (!sites)
        return tile_no_memory(&survey->job->error);
    for (size_t i = 0; i < work->count; i++)
        sites[i] = *work->sites[i].candidate;
    ma_node *alone;
    TILE_TRY(ipsm_yardstick_map(&work->yardstick, sites, work->count, &alone));
    ma_node *summary =
        ma_summary(graph, ma_local(graph, MA_MINIMUM, work->before, alone, NULL), NULL);
    ipsm_survey_hold(survey, false);
    survey->engine->label = "uncertainty after";
    TILE_TRY(ma_run(survey->engine, &summary, 1, &survey->job->error));
    work->after = summary->call->results[MA_MEAN];
    return TILE_OK;
}

// The falls of the subset are scaled to add up to that of the whole area.
static json_t *sites_json(const suggestion *work)
{
    const ipsm_survey *survey = &work->survey;
    const tile_grid *grid = &survey->engine->stack.grid;
    double mean = work->figures[MA_MEAN], sum = 0;
    for (size_t i = 0; i < work->count; i++)
        sum += work->sites[i].fall;
    json_t *list = json_array();
    for (size_t i = 0; i < work->count; i++) {
        const ipsm_sample *site = work->sites[i].candidate;
        int64_t column = site->cell % grid->width, row = site->cell / grid->width;
        double x, y, fall = work->sites[i].fall / sum * (work->figures[MA_MEAN] - work->after);
        GDALApplyGeoTransform((double *)grid->transform, (double)column + 0.5, (double)row + 0.5,
                              &x, &y);
        mean = fmax(0, mean - fall);
        json_array_append_new(list,
                              json_pack("{s:i, s:f, s:f, s:f, s:f, s:f}", "rank", (int)i + 1, "x",
                                        x, "y", y, "uncertainty", site->covariates[survey->count],
                                        "fall", fall, "mean_uncertainty", mean));
    }
    return list;
}

static tile_status describe(suggestion *work, json_t *findings)
{
    ipsm_survey *survey = &work->survey;
    ipsm_job *job = survey->job;
    json_t *facts = json_pack("{s:I, s:I, s:I, s:{s:f, s:f}, s:o, s:o}", "cells",
                              (json_int_t)survey->cells, "subset", (json_int_t)work->subset.count,
                              "candidates", (json_int_t)work->candidates.count, "mean_uncertainty",
                              "before", work->figures[MA_MEAN], "after", work->after, "sites",
                              sites_json(work), "samples", ipsm_survey_samples(survey));
    if (json_object_update_new(findings, facts) != 0)
        return tile_no_memory(&job->error);
    // Without samples every cell is as poorly covered as any other.
    if (survey->samples.count > 0) {
        double halfway = (work->figures[MA_MEAN] + work->figures[MA_MAX]) / 2;
        TILE_TRY(ipsm_find_gaps(survey, work->before, work->reachable,
                                ipsm_job_number(job, "poor", halfway), findings));
    }
    TILE_TRY(ipsm_sites_write(survey, findings, &work->out));
    job->report = ipsm_job_report(job, survey->engine, "suggestion");
    return json_object_update(job->report, findings) == 0 ? TILE_OK : tile_no_memory(&job->error);
}

static tile_status suggest(suggestion *work, json_t *findings)
{
    ipsm_job *job = work->survey.job;
    const char *report = ipsm_job_text(job, "report");
    bool overwrite = ipsm_job_flag(job, "overwrite");
    TILE_TRY(open_inputs(work));
    TILE_TRY(tile_draft_open(&work->out, ipsm_job_text(job, "out"), overwrite, &job->error));
    if (report)
        TILE_TRY(tile_draft_open(&work->report, report, overwrite, &job->error));
    TILE_TRY(ipsm_survey_measure(&work->survey, true));
    if (work->survey.rows > 0 && work->survey.samples.count == 0)
        return tile_fail(&job->error,
                         "none of the %zu rows of %s lies in the mapping area; to start without "
                         "samples, leave out --samples",
                         work->survey.rows, work->survey.samples.path);
    ipsm_survey_hold(&work->survey, true);
    TILE_TRY(draw_cells(work));
    TILE_TRY(choose(work));
    TILE_TRY(measure_outcome(work));
    TILE_TRY(describe(work, findings));
    if (report)
        TILE_TRY(ipsm_json_write(&work->report, job->report, &job->error));
    TILE_TRY(tile_draft_publish(&work->out, &job->error));
    return report ? tile_draft_publish(&work->report, &job->error) : TILE_OK;
}

static tile_status run(ipsm_job *job, ma_engine *engine)
{
    suggestion work = {.survey = {.job = job, .engine = engine},
                       .count = (size_t)ipsm_job_number(job, "count", 0)};
    json_t *findings = json_object();
    tile_status status = suggest(&work, findings);
    json_decref(findings);
    tile_draft_close(&work.out);
    tile_draft_close(&work.report);
    ipsm_survey_close(&work.survey);
    return status;
}

static bool same_file(const char *path, const char *other)
{
    struct stat first, second;
    return path && other &&
           (strcmp(path, other) == 0 ||
            (stat(path, &first) == 0 && stat(other, &second) == 0 &&
             first.st_dev == second.st_dev && first.st_ino == second.st_ino));
}

// Inputs and outputs are of the same kinds here, so one slip could cost the user a survey.
static tile_status protect_inputs(ipsm_job *job, const char *output)
{
    for (const ipsm_setting *other = job->settings; other < job->settings + job->setting_count;
         other++)
        if (other->option->kind == IPSM_PATH && strcmp(other->option->name, output) != 0 &&
            same_file(ipsm_job_text(job, output), other->values[0]))
            return tile_misuse(&job->error, "--%s would replace %s, the file of --%s", output,
                               other->values[0], other->option->name);
    return TILE_OK;
}

tile_status ipsm_suggest(ipsm_job *job)
{
    TILE_TRY(ipsm_job_require(job, "count"));
    TILE_TRY(ipsm_job_require(job, "out"));
    if (ipsm_job_find(job, "target") && !ipsm_job_find(job, "samples") &&
        !ipsm_job_find(job, "model"))
        return tile_misuse(&job->error, "--target needs --samples or --model");
    TILE_TRY(ipsm_sites_check_format(ipsm_job_text(job, "out"), &job->error));
    TILE_TRY(protect_inputs(job, "out"));
    TILE_TRY(protect_inputs(job, "report"));
    return ipsm_job_run(job, run);
}
