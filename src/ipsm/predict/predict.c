// Predicts: surveys the inputs, then computes and writes every map in one pass.
#include "ipsm/job/json.h"
#include "ipsm/predict/product.h"
#include "mapalg/operations/write.h"

#include <cpl_conv.h>
#include <ctype.h>
#include <string.h>

const ipsm_option_group ipsm_output_options = {
    "Output", (const ipsm_option[]){
                  {"out", IPSM_PATH, "DIR", "the folder for the maps and the report"},
                  {"overwrite", IPSM_FLAG, NULL, "replace outputs that exist"},
                  {"co", IPSM_REPEATED, "KEY=VALUE", "a GeoTIFF creation option; may be repeated"},
                  {0},
              }};

// A column such as "Ca/Mg" must not lead out of the folder.
static const char *map_path(ipsm_survey *survey, const ipsm_map *map)
{
    char *name = tile_arena_format(&survey->arena, "%s%s.tif", map->target->name, map->suffix);
    if (!name)
        return NULL;
    for (char *c = name; *c; c++)
        if (*c == '/' || *c == '\\' || iscntrl((unsigned char)*c) || (c == name && *c == '.'))
            *c = '_';
    return tile_arena_format(&survey->arena, "%s",
                             CPLFormFilename(ipsm_job_text(survey->job, "out"), name, NULL));
}

static tile_status describe_file(ipsm_product *product, size_t index)
{
    ipsm_survey *survey = &product->survey;
    ipsm_job *job = survey->job;
    const ipsm_map *map = &product->maps.items[index];
    tile_output *output = &product->files[index].output;
    *output = (tile_output){
        .path = map_path(survey, map),
        .description = tile_arena_format(&survey->arena, "%s%s", map->target->name, map->suffix),
        .options = ipsm_job_list(job, "co"),
        .memory = ma_engine_output_share(survey->engine) / product->maps.count,
        .overwrite = ipsm_job_flag(job, "overwrite"),
    };
    if (survey->arena.failed)
        return tile_no_memory(&job->error);
    if (map->kind == IPSM_CLASSES) {
        output->categories = map->target->categories;
        output->category_count = map->target->category_count;
        output->type = tile_category_type(output->categories, output->category_count);
    }
    for (size_t i = 0; i < index; i++)
        if (EQUAL(product->files[i].output.path, output->path))
            return tile_fail(&job->error, "the targets %s and %s would both write %s",
                             product->maps.items[i].target->name, map->target->name, output->path);
    return TILE_OK;
}

// Files are opened before any cell is read, so that a run cannot fail late for want of them.
static tile_status open_files(ipsm_product *product)
{
    ipsm_survey *survey = &product->survey;
    ipsm_job *job = survey->job;
    product->files = TILE_NEW(&survey->arena, ipsm_product_file, product->maps.count);
    if (!product->files)
        return tile_no_memory(&job->error);
    for (size_t i = 0; i < product->maps.count; i++) {
        ipsm_product_file *file = &product->files[i];
        TILE_TRY(describe_file(product, i));
        if (!job->explain)
            TILE_TRY(tile_writer_open(&file->writer, &file->output, &survey->engine->stack.grid,
                                      &job->error));
    }
    if (job->explain)
        return TILE_OK;
    const char *report =
        tile_arena_format(&survey->arena, "%s/report.json", ipsm_job_text(job, "out"));
    if (!report)
        return tile_no_memory(&job->error);
    return tile_draft_open(&product->report, report, ipsm_job_flag(job, "overwrite"), &job->error);
}

static tile_status compute(ipsm_product *product)
{
    ipsm_survey *survey = &product->survey;
    ma_graph *graph = &survey->engine->graph;
    ma_node **roots =
        TILE_NEW(&survey->arena, ma_node *, 2 * product->maps.count + (size_t)survey->count);
    if (!roots)
        return tile_no_memory(&survey->job->error);
    size_t count = 0;
    for (size_t i = 0; i < product->maps.count; i++) {
        ipsm_product_file *file = &product->files[i];
        roots[count++] =
            ma_write(graph, product->maps.items[i].node, file->writer, file->output.path);
        roots[count++] = file->summary = ma_summary(graph, product->maps.items[i].node, NULL);
    }
    for (int i = 0; i < survey->count; i++)
        if (survey->covariates[i].categorical)
            roots[count++] = survey->covariates[i].tally;
    ipsm_survey_hold(survey, false);
    survey->engine->label = "predicting";
    return ma_run(survey->engine, roots, count, &survey->job->error);
}

// Nothing gets its name until everything is whole.
static tile_status publish(ipsm_product *product)
{
    ipsm_job *job = product->survey.job;
    for (size_t i = 0; i < product->maps.count; i++)
        TILE_TRY(tile_writer_finish(product->files[i].writer, &job->error));
    TILE_TRY(ipsm_product_report(product));
    TILE_TRY(ipsm_json_write(&product->report, job->report, &job->error));
    for (size_t i = 0; i < product->maps.count; i++)
        TILE_TRY(tile_writer_publish(product->files[i].writer, &job->error));
    return tile_draft_publish(&product->report, &job->error);
}

static tile_status make(ipsm_product *product)
{
    ipsm_survey *survey = &product->survey;
    TILE_TRY(ipsm_survey_open(survey));
    TILE_TRY(ipsm_maps_list(&product->maps, survey));
    TILE_TRY(open_files(product));
    TILE_TRY(ipsm_survey_measure(survey, true));
    TILE_TRY(ipsm_maps_build(&product->maps, survey));
    TILE_TRY(compute(product));
    return survey->job->explain ? TILE_OK : publish(product);
}

static tile_status run(ipsm_job *job, ma_engine *engine)
{
    ipsm_product product = {.survey = {.job = job, .engine = engine}};
    tile_status status = make(&product);
    for (size_t i = 0; product.files && i < product.maps.count; i++)
        tile_writer_close(product.files[i].writer);
    tile_draft_close(&product.report);
    ipsm_survey_close(&product.survey);
    return status;
}

ipsm_status ipsm_predict(ipsm_job *job)
{
    static const char *const required[] = {"samples", "target", "out"};
    for (size_t i = 0; i < TILE_COUNT(required); i++)
        if (ipsm_job_require(job, required[i]) != TILE_OK)
            return IPSM_MISUSED;
    return (ipsm_status)ipsm_job_run(job, run);
}
