// Builds the report of a prediction.
#include "ipsm/job/json.h"
#include "ipsm/predict/product.h"

static json_t *map_json(const ipsm_map *map, const ipsm_product_file *file)
{
    const double *figures = file->summary->call->results;
    json_t *entry =
        json_pack("{s:o, s:o, s:o, s:I}", "name", ipsm_json_text(file->output.description),
                  "target", ipsm_json_text(map->target->name), "path",
                  ipsm_json_text(file->output.path), "cells", (json_int_t)figures[MA_COUNT]);
    if (map->kind != IPSM_CLASSES) {
        json_object_update_new(entry, json_pack("{s:o, s:o, s:o, s:o}", "mean",
                                                ipsm_json_number(figures[MA_MEAN]), "sd",
                                                ipsm_json_number(figures[MA_SD]), "min",
                                                ipsm_json_number(figures[MA_MIN]), "max",
                                                ipsm_json_number(figures[MA_MAX])));
        return entry;
    }
    json_t *classes = json_array();
    for (size_t i = 0; i < map->target->category_count; i++) {
        const tile_category *category = &map->target->categories[i];
        json_array_append_new(classes, json_pack("{s:I, s:o}", "code", (json_int_t)category->code,
                                                 "label", ipsm_json_text(category->name)));
    }
    json_object_set_new(entry, "classes", classes);
    return entry;
}

tile_status ipsm_product_report(ipsm_product *product)
{
    ipsm_survey *survey = &product->survey;
    json_t *uncovered;
    TILE_TRY(ipsm_survey_coverage(survey, &uncovered));
    json_t *maps = json_array();
    for (size_t i = 0; i < product->maps.count; i++)
        json_array_append_new(maps, map_json(&product->maps.items[i], &product->files[i]));
    json_t *report = survey->job->report =
        ipsm_job_report(survey->job, survey->engine, "prediction");
    json_object_update_new(report, json_pack("{s:o, s:o, s:o, s:o}", "maps", maps, "statistics",
                                             ipsm_survey_statistics(survey), "uncovered_classes",
                                             uncovered, "samples", ipsm_survey_samples(survey)));
    return report ? TILE_OK : tile_no_memory(&survey->job->error);
}
