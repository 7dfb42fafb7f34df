// Opens the inputs of a job.
#include "ipsm/survey/survey.h"

#include <cpl_string.h>
#include <math.h>

#define GRID_OPTION                                                                                \
    {                                                                                              \
        "grid", IPSM_PATH, "RASTER", "warp the layers onto this raster's grid"                     \
    }
#define NODATA_OPTION                                                                              \
    {                                                                                              \
        "nodata", IPSM_LIST, "NAME=VALUE", "one more value that is nodata in a layer"              \
    }

const ipsm_option_group ipsm_covariate_options = {
    "Covariates",
    (const ipsm_option[]){
        {"categorical", IPSM_LIST, "NAME[,NAME...]", "the layers that are classes"},
        {"mask", IPSM_PATH, "FILE", "map only inside these polygons, or a raster's non-zero cells"},
        GRID_OPTION,
        NODATA_OPTION,
        {"stats", IPSM_PATH, "FILE", "use statistics from `ipsm stats`, and save a pass"},
        {0},
    }};

const ipsm_option_group ipsm_grid_options = {
    "Rasters", (const ipsm_option[]){GRID_OPTION, NODATA_OPTION, {0}}};

void ipsm_stack_prepare(tile_stack *stack, const ipsm_job *job)
{
    stack->grid_path = ipsm_job_text(job, "grid");
    stack->nodata = ipsm_job_list(job, "nodata");
}

static tile_status mark_categorical(ipsm_survey *survey, const char *name)
{
    for (int i = 0; i < survey->count; i++)
        if (EQUAL(survey->covariates[i].name, name)) {
            survey->covariates[i].categorical = true;
            survey->covariates[i].layer->kind = TILE_CLASSES;
            return TILE_OK;
        }
    tile_error *error = &survey->job->error;
    tile_error_set(error, "--categorical %s matches no layer; there are", name);
    for (int i = 0; i < survey->count; i++)
        tile_error_set(error, "%s%s %s", error->message, i ? "," : "", survey->covariates[i].name);
    return TILE_FAILED;
}

static tile_status centre_layer(void *stack, tile_worker *worker, int64_t index, tile_error *error)
{
    return tile_layer_centre(((tile_stack *)stack)->layers[index], worker, error);
}

static tile_status open_covariates(ipsm_survey *survey)
{
    ipsm_job *job = survey->job;
    tile_stack *stack = &survey->engine->stack;
    if (!job->inputs)
        return tile_misuse(&job->error, "no covariates were given");
    ipsm_stack_prepare(stack, job);
    for (char **path = job->inputs; *path; path++)
        TILE_TRY(tile_stack_add(stack, *path, &job->error));
    survey->covariates = TILE_NEW(&survey->arena, ipsm_covariate, stack->count);
    if (!survey->covariates)
        return tile_no_memory(&job->error);
    for (; survey->count < stack->count; survey->count++) {
        tile_layer *layer = stack->layers[survey->count];
        for (int i = 0; i < survey->count; i++)
            if (EQUAL(stack->layers[i]->name, layer->name))
                return tile_fail(&job->error, "two layers are named %s: in %s and in %s",
                                 layer->name, stack->layers[i]->file->path, layer->file->path);
        layer->kind = TILE_QUANTITY;
        survey->covariates[survey->count] = (ipsm_covariate){
            .name = layer->name, .node = ma_read(&survey->engine->graph, layer), .layer = layer};
    }
    for (char **name = ipsm_job_list(job, "categorical"); name && *name; name++)
        TILE_TRY(mark_categorical(survey, *name));
    TILE_TRY(tile_stack_align(stack, &job->error));
    return tile_pool_run(stack->pool, NULL, stack->count, centre_layer, stack, &job->error);
}

static tile_status share_covariates(ipsm_survey *survey)
{
    const ipsm_survey *other = survey->beside;
    survey->covariates = TILE_NEW(&survey->arena, ipsm_covariate, other->count);
    if (!survey->covariates)
        return tile_no_memory(&survey->job->error);
    for (; survey->count < other->count; survey->count++) {
        survey->covariates[survey->count] = other->covariates[survey->count];
        survey->covariates[survey->count].tally = NULL;
    }
    if (ipsm_job_find(survey->job, "stats")) {
        survey->measured = other->measured;
        survey->cells = other->cells;
    }
    const char *mask = ipsm_job_text(survey->job, "mask");
    if (mask && other->mask_layer && strcmp(mask, other->mask_layer->file->path) == 0) {
        survey->mask = other->mask;
        survey->mask_layer = other->mask_layer;
    }
    return TILE_OK;
}

static tile_status open_mask(ipsm_survey *survey, const char *path)
{
    tile_stack *stack = &survey->engine->stack;
    ma_graph *graph = &survey->engine->graph;
    TILE_TRY(tile_stack_add_mask(stack, path, &survey->job->error));
    survey->mask_layer = stack->layers[stack->count - 1];
    survey->mask = ma_local(graph, MA_WHERE, ma_read(graph, survey->mask_layer),
                            ma_constant(graph, 1), ma_constant(graph, NAN));
    return survey->mask ? TILE_OK : tile_no_memory(&survey->job->error);
}

tile_status ipsm_survey_open(ipsm_survey *survey)
{
    ipsm_job *job = survey->job;
    const char *mask = ipsm_job_text(job, "mask"), *samples = ipsm_job_text(job, "samples");
    const char *statistics = ipsm_job_text(job, "stats");
    TILE_TRY(survey->beside ? share_covariates(survey) : open_covariates(survey));
    if (mask && !survey->mask)
        TILE_TRY(open_mask(survey, mask));
    TILE_TRY(tile_stack_check_nodata(&survey->engine->stack, &job->error));
    if (samples)
        TILE_TRY(ipsm_samples_read(&survey->samples, job, samples, &survey->engine->stack.grid,
                                   &survey->arena));
    return statistics && !survey->beside ? ipsm_survey_load_statistics(survey, statistics)
                                         : TILE_OK;
}

void ipsm_survey_close(ipsm_survey *survey)
{
    tile_arena_clear(&survey->arena);
}
