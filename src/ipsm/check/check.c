// Surveys the inputs, takes a census of the layers, and estimates the run.
#include "ipsm/check/check.h"

#include "ipsm/check/census.h"
#include "ipsm/job/json.h"
#include "ipsm/similarity/model.h"

#include <math.h>
#include <string.h>

// Of one core and one map, with the default compression.
static const double WRITE_SECONDS_PER_CELL = 4e-8;
static const double FLOAT_BYTES_PER_CELL = 3, CLASS_BYTES_PER_CELL = 0.3;
// GDAL, and what a worker holds of a layer.
static const double PROGRAM_BYTES = 60e6, WORKER_LAYER_BYTES = 1 << 19;

static double grid_cells(const ipsm_survey *survey)
{
    return (double)survey->engine->stack.grid.width * survey->engine->stack.grid.height;
}

static json_t *grid_json(const tile_grid *grid)
{
    const double *t = grid->transform;
    const char *quote = strchr(grid->crs, '"');
    char crs[128] = "";
    if (quote)
        snprintf(crs, sizeof crs, "%.*s", (int)strcspn(quote + 1, "\""), quote + 1);
    return json_pack("{s:i, s:i, s:o, s:o, s:o, s:o, s:o}", "width", grid->width, "height",
                     grid->height, "cell_width", ipsm_json_number(t[1]), "cell_height",
                     ipsm_json_number(-t[5]), "west", ipsm_json_number(t[0]), "north",
                     ipsm_json_number(t[3]), "crs", ipsm_json_text(quote ? crs : NULL));
}

static const char *placement(const tile_layer *layer, const tile_grid *grid)
{
    const tile_file *file = layer->file;
    tile_window own = {file->column, file->row, file->grid.width, file->grid.height};
    if (file->warp)
        return layer->blends ? "warped" : "warped, nearest";
    return tile_same_window(own, tile_whole(tile_grid_shape(grid))) ? "same" : "other extent";
}

// Stand-ins have no order, so the range of a layer with them comes from its classes.
static void find_range(const ipsm_covariate *covariate, const ipsm_census *census, double range[2])
{
    range[0] = ipsm_covariate_value(covariate, census->min);
    range[1] = ipsm_covariate_value(covariate, census->max);
    size_t count = 0;
    const ma_tally_entry *entries =
        covariate->tally ? ma_tally_entries(covariate->tally, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        range[0] = fmin(range[0], ipsm_covariate_value(covariate, entries[i].value));
        range[1] = fmax(range[1], ipsm_covariate_value(covariate, entries[i].value));
    }
}

static json_t *layer_json(const ipsm_survey *survey, const ipsm_covariate *covariate,
                          const ipsm_census *census)
{
    const tile_layer *layer = covariate->layer;
    bool few = census->distinct > 1 && census->distinct <= IPSM_FEW_VALUES &&
               census->valid >= 2 * (int64_t)census->distinct;
    double range[2];
    find_range(covariate, census, range);
    return json_pack(
        "{s:o, s:o, s:s, s:o, s:s, s:I, s:f, s:I, s:o, s:o, s:b, s:b}", "name",
        ipsm_json_text(covariate->name), "path", ipsm_json_text(layer->file->path), "type",
        layer->signed_bytes ? "Int8" : GDALGetDataTypeName(layer->type), "grid",
        grid_json(&layer->file->grid), "placement", placement(layer, &survey->engine->stack.grid),
        "valid_cells", (json_int_t)census->valid, "valid_share",
        (double)census->valid / grid_cells(survey), "removes", (json_int_t)census->removes, "min",
        ipsm_json_number(range[0]), "max", ipsm_json_number(range[1]), "categorical",
        covariate->categorical, "looks_categorical", few && !census->fractional);
}

static json_t *ranges_json(const ipsm_survey *survey, const ipsm_census *census)
{
    json_t *ranges = json_array();
    for (const ipsm_covariate *c = survey->covariates; c < survey->covariates + survey->count;
         c++, census++)
        if (!c->categorical && census->beyond > 0)
            json_array_append_new(
                ranges, json_pack("{s:o, s:f, s:f, s:f, s:f, s:I, s:f}", "layer",
                                  ipsm_json_text(c->name), "min", ipsm_covariate_value(c, c->min),
                                  "max", ipsm_covariate_value(c, c->max), "sample_min",
                                  ipsm_covariate_value(c, census->low), "sample_max",
                                  ipsm_covariate_value(c, census->high), "cells",
                                  (json_int_t)census->beyond, "share",
                                  (double)census->beyond / (double)survey->cells));
    return ranges;
}

// `pass` is how long it took to read every layer once.
static tile_status estimate(ipsm_survey *survey, double pass, json_t *report)
{
    const ma_engine *engine = survey->engine;
    ipsm_model *model = TILE_NEW(&survey->arena, ipsm_model, 1);
    if (!model)
        return tile_no_memory(&survey->job->error);
    TILE_TRY(ipsm_model_build(model, survey, &survey->samples));
    const ma_node *node = ipsm_model_apply(model);
    if (!node)
        return tile_no_memory(&survey->job->error);
    double cells = (double)survey->cells, output = 0, layer_bytes = 0;
    for (int t = 0; t < survey->samples.target_count; t++)
        output += cells * (FLOAT_BYTES_PER_CELL + (survey->samples.targets[t].categories
                                                       ? CLASS_BYTES_PER_CELL
                                                       : FLOAT_BYTES_PER_CELL));
    for (int i = 0; i < survey->count; i++)
        layer_bytes += cells * (survey->covariates[i].categorical ? 1 : 4);
    bool saved = ipsm_job_find(survey->job, "stats");
    // A prediction starts with the same pass, and so caches as much.
    double cached = engine->cache ? (double)tile_cache_used(engine->cache).peak_bytes : 0;
    double passes = saved ? 1 : 2 - fmin(cached / layer_bytes, 1);
    double work = node->call->operation->core_seconds(node->call) +
                  2 * survey->samples.target_count * cells * WRITE_SECONDS_PER_CELL;
    double tiles =
        survey->count * fmin(engine->pool.size * WORKER_LAYER_BYTES, 4 * grid_cells(survey));
    double memory = fmin(cached + tiles, (double)engine->settings.memory);
    json_object_set_new(report, "estimate",
                        json_pack("{s:f, s:i, s:I, s:I}", "seconds",
                                  pass * passes + work / engine->pool.size, "threads",
                                  engine->pool.size, "memory", (json_int_t)(PROGRAM_BYTES + memory),
                                  "output_bytes", (json_int_t)output));
    return TILE_OK;
}

static tile_status add_samples(ipsm_survey *survey, const ipsm_census *census, double pass,
                               json_t *findings)
{
    json_t *uncovered;
    TILE_TRY(ipsm_survey_coverage(survey, &uncovered));
    json_object_set_new(findings, "uncovered_classes", uncovered);
    json_object_set_new(findings, "uncovered_ranges", ranges_json(survey, census));
    return survey->samples.target_count > 0 ? estimate(survey, pass, findings) : TILE_OK;
}

static json_t *findings_json(const ipsm_survey *survey, const ipsm_census *census)
{
    json_t *layers = json_array();
    for (int i = 0; i < survey->count; i++)
        json_array_append_new(layers, layer_json(survey, &survey->covariates[i], &census[i]));
    json_t *findings = json_pack("{s:o, s:I, s:o}", "grid", grid_json(&survey->engine->stack.grid),
                                 "cells", (json_int_t)survey->cells, "layers", layers);
    if (survey->mask)
        json_object_set_new(findings, "mask_removes", json_integer(census[survey->count].removes));
    if (survey->dropped)
        json_object_set_new(findings, "samples", ipsm_survey_samples(survey));
    return findings;
}

static tile_status check(ipsm_survey *survey)
{
    ipsm_job *job = survey->job;
    TILE_TRY(ipsm_survey_open(survey));
    bool saved = survey->measured;
    tile_status status = ipsm_survey_measure(survey, true);
    if (!survey->passed)
        return status;
    // What is wrong with the data is best understood with the table at hand.
    tile_error verdict = job->error;
    double pass = tile_clock() - job->started;
    ipsm_census *census;
    TILE_TRY(ipsm_census_take(survey, &census));
    if (saved)
        pass = tile_clock() - job->started;
    job->error = verdict;
    json_t *findings = findings_json(survey, census);
    if (status == TILE_OK && survey->samples.path)
        status = add_samples(survey, census, pass, findings);
    job->report = ipsm_job_report(job, survey->engine, "check");
    json_object_update_new(job->report, findings);
    json_object_set_new(job->report, "error",
                        ipsm_json_text(status == TILE_OK ? NULL : job->error.message));
    return job->report ? status : tile_no_memory(&job->error);
}

static tile_status run(ipsm_job *job, ma_engine *engine)
{
    ipsm_survey survey = {.job = job, .engine = engine};
    tile_status status = check(&survey);
    ipsm_survey_close(&survey);
    return status;
}

tile_status ipsm_check(ipsm_job *job)
{
    return ipsm_job_run(job, run);
}
