// iPSM as a function of scripts: the survey and the maps of `predict`, over any nodes.
#include "ipsm/predict/maps.h"
#include "ipsm/script/script.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// One call of ipsm(), with a job of its own for the options that its arguments stand for.
typedef struct ipsm_mapping {
    ipsm_survey survey;
    ipsm_maps maps;
    struct ipsm_mapping *earlier;
} ipsm_mapping;

// By parameter of samples().
static const char *const sample_options[] = {"samples",     "x",       "y",
                                             "samples-crs", "weight",  "samples-layer",
                                             "missing",     "decimal", "encoding"};

static void free_latest(ipsm_script_host *host)
{
    ipsm_mapping *mapping = host->mappings;
    host->mappings = mapping->earlier;
    ipsm_job *job = mapping->survey.job;
    ipsm_maps_close(&mapping->maps);
    ipsm_survey_close(&mapping->survey);
    ipsm_job_free(job);
    free(mapping);
}

void ipsm_script_host_close(ipsm_script_host *host)
{
    while (host->mappings)
        free_latest(host);
}

static tile_status categorical(ma_invocation *call)
{
    TILE_TRY(ma_give(call, call->arguments[0].node));
    call->result.categorical = true;
    return TILE_OK;
}

static tile_status samples(ma_invocation *call)
{
    TILE_TRY(
        ma_make_list(call->script, call->arguments, TILE_COUNT(sample_options), &call->result));
    call->result.type = MA_IS_SAMPLES;
    return TILE_OK;
}

static tile_status set_number(ipsm_job *job, const char *option, double number)
{
    char text[32];
    snprintf(text, sizeof text, "%.17g", number);
    return (tile_status)ipsm_job_set(job, option, text);
}

static tile_status read_samples(const ma_value *given, ipsm_survey *survey)
{
    ipsm_job *job = survey->job;
    const ma_value *described = given[1].list->items;
    for (size_t i = 0; i < TILE_COUNT(sample_options); i++)
        if (described[i].type == MA_IS_TEXT)
            TILE_TRY((tile_status)ipsm_job_set(job, sample_options[i], described[i].text));
    // In quotes, a comma is part of the name.
    const char *target = given[2].text;
    if (strchr(target, ',') && !(target = tile_arena_format(&survey->arena, "\"%s\"", target)))
        return tile_no_memory(&job->error);
    TILE_TRY((tile_status)ipsm_job_set(job, "target", target));
    if (given[3].number != 0)
        TILE_TRY((tile_status)ipsm_job_set(job, "classes", NULL));
    if (given[4].number != 0)
        TILE_TRY(set_number(job, "min-similarity", given[4].number));
    if (given[5].number != 1)
        TILE_TRY(set_number(job, "max-uncertainty", given[5].number));
    return ipsm_samples_read(&survey->samples, job, ipsm_job_text(job, "samples"),
                             &survey->engine->stack.grid, &survey->arena);
}

static tile_status take_covariates(ma_invocation *call, ipsm_survey *survey)
{
    const ma_list *list = call->arguments[0].list;
    if (list->count == 0)
        return tile_fail(call->error, "ipsm: the list of covariates is empty");
    survey->covariates = TILE_NEW(&survey->arena, ipsm_covariate, list->count);
    for (size_t i = 0; survey->covariates && i < list->count; i++) {
        ma_value value = ma_item(list, i);
        if (value.type != MA_IS_RASTER)
            return tile_fail(call->error, "ipsm: covariate %zu is %s, not a raster", i + 1,
                             ma_type_name(value));
        ma_node *node = NULL;
        TILE_TRY(ma_need_node(call, value, "a covariate", &node));
        if (value.categorical)
            TILE_TRY(ma_as_classes(call, &node));
        survey->covariates[survey->count++] = (ipsm_covariate){
            .name = node->layer && node->layer->name
                        ? node->layer->name
                        : tile_arena_format(&survey->arena, "covariate %zu", i + 1),
            .categorical = value.categorical,
            .node = ma_solid(call->graph, node),
            .layer = node->kind == MA_READ && !call->checking ? node->layer : NULL};
    }
    return survey->arena.failed ? tile_no_memory(call->error) : TILE_OK;
}

static tile_status make_maps(ma_invocation *call, ipsm_mapping *mapping)
{
    ipsm_survey *survey = &mapping->survey;
    TILE_TRY(ipsm_maps_list(&mapping->maps, survey));
    ma_script_hold(call->script, true);
    tile_status status = ipsm_survey_measure(survey, true);
    ipsm_survey_hold(survey, false);
    ma_script_hold(call->script, false);
    TILE_TRY(status);
    if (!survey->engine->settings.explain) {
        json_t *uncovered;
        TILE_TRY(ipsm_survey_coverage(survey, &uncovered));
        json_decref(uncovered);
    }
    return ipsm_maps_build(&mapping->maps, survey);
}

// The method gives a class as its place among the categories; a script wants its code.
static ma_node *class_codes(ma_graph *graph, const ipsm_map *map)
{
    ma_node *codes = map->kind == IPSM_CLASSES ? ma_constant(graph, NAN) : map->node;
    for (size_t i = 0; map->kind == IPSM_CLASSES && i < map->target->category_count; i++) {
        ma_node *chosen = ma_binary(graph, MA_EQUAL, map->node, ma_constant(graph, (double)i));
        codes = ma_local(graph, MA_WHERE, chosen,
                         ma_constant(graph, map->target->categories[i].code), codes);
    }
    return codes;
}

static tile_status map_soil(ma_invocation *call, ipsm_mapping *mapping)
{
    ipsm_survey *survey = &mapping->survey;
    ipsm_job *job = survey->job;
    TILE_TRY(take_covariates(call, survey));
    ma_node *maps[] = {survey->covariates[0].node, survey->covariates[0].node};
    if (call->arguments[1].type == MA_IS_UNKNOWN)
        return ma_give_several(call, maps, 2);
    if (call->arguments[1].type != MA_IS_SAMPLES)
        return tile_fail(call->error, "ipsm: samples must come from samples(path), not be %s",
                         ma_type_name(call->arguments[1]));

    tile_status status = read_samples(call->arguments, survey);
    if (status == TILE_OK && !call->checking)
        status = make_maps(call, mapping);
    if (status != TILE_OK) {
        tile_error_set(call->error, "%s%s", job->error.message,
                       strstr(job->error.message, " --")
                           ? " (in a script, options are keywords of samples() and ipsm())"
                           : "");
        return status == TILE_MISUSED ? TILE_FAILED : status;
    }
    if (!call->checking) {
        maps[0] = class_codes(call->graph, &mapping->maps.items[0]);
        maps[1] = mapping->maps.items[1].node;
    }
    return ma_give_several(call, maps, 2);
}

static tile_status ipsm(ma_invocation *call)
{
    ipsm_script_host *host = call->host;
    ipsm_mapping *mapping = malloc(sizeof *mapping);
    ipsm_job *job = mapping ? ipsm_job_new() : NULL;
    if (!job) {
        free(mapping);
        return tile_no_memory(call->error);
    }
    *mapping = (ipsm_mapping){{job, host->engine}, .earlier = host->mappings};
    host->mappings = mapping;
    job->explain = host->job->explain;
    // The samples are read twice, but are worth a warning only once.
    if (!call->checking)
        ipsm_job_observe(job, host->job->observer.note, NULL, host->job->observer.context);
    tile_status status = map_soil(call, mapping);
    if (call->checking)
        free_latest(host);
    return status;
}

const ma_function ipsm_script_functions[] = {
    {"ipsm",
     {{"covariates", MA_TAKES_LIST},
      {"samples", MA_TAKES_ANY},
      {"target", MA_TAKES_TEXT},
      {"classes", MA_TAKES_NUMBER, "false"},
      {"min_similarity", MA_TAKES_NUMBER, "0"},
      {"max_uncertainty", MA_TAKES_NUMBER, "1"}},
     "Two rasters, as `ipsm predict` makes them: the map of a column, and its uncertainty.",
     ipsm},
    {"samples",
     {{"path", MA_TAKES_TEXT},
      {"x", MA_TAKES_TEXT, "none"},
      {"y", MA_TAKES_TEXT, "none"},
      {"crs", MA_TAKES_TEXT, "none"},
      {"weight", MA_TAKES_TEXT, "none"},
      {"layer", MA_TAKES_TEXT, "none"},
      {"missing", MA_TAKES_TEXT, "none"},
      {"decimal", MA_TAKES_TEXT, "none"},
      {"encoding", MA_TAKES_TEXT, "none"}},
     "Soil samples for `ipsm`. The keywords are strings, as for the options of `ipsm predict`.",
     samples},
    {"categorical", {{"x", MA_TAKES_RASTER}}, "Marks a covariate as classes.", categorical},
    {0},
};
