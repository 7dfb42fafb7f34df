// Builds the report of a prediction, of a shard of one, of points, and of a batch.
#include "ipsm/report/sections_json.h"

#include "ipsm/covariates/statistics_json.h"
#include "ipsm/methods/model_json.h"
#include "ipsm/store/state_json.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>

static json_t *class_json(const tile_category *class)
{
    return json_pack("{s:I, s:o}", "code", (json_int_t) class->code, "label",
                     tile_json_text(class->name));
}

static json_t *classes_json(const tile_output *output)
{
    json_t *classes = json_array();
    for (size_t i = 0; i < output->category_count; i++)
        json_array_append_new(classes, class_json(&output->categories[i]));
    return classes;
}

static json_t *map_json(const ipsm_product_file *file)
{
    static const char *const names[] = {
        [MA_MEAN] = "mean", [MA_SD] = "sd", [MA_MIN] = "min", [MA_MAX] = "max"};

    const tile_output *output = &file->output;
    const double *figures = file->figures;
    json_t *entry = json_pack("{s:o, s:o, s:o, s:I}", "name", tile_json_text(output->description),
                              "target", tile_json_text(file->map->target->name), "path",
                              tile_json_text(output->path), "cells", (json_int_t)figures[MA_COUNT]);
    const ipsm_formula *formula = file->map->formula;
    if (formula)
        json_object_update_new(entry,
                               json_pack("{s:o, s:b}", "formula", tile_json_text(formula->text),
                                         "condition", formula->condition));
    if (output->categories)
        json_object_set_new(entry, "classes", classes_json(output));
    if (file->class.name)
        json_object_set_new(entry, "class", class_json(&file->class));
    for (int i = MA_MEAN; i <= MA_MAX && !output->categories; i++)
        json_object_set_new(entry, names[i], tile_json_number(figures[i]));
    if (output->units)
        json_object_set_new(entry, "units", tile_json_text(output->units));
    if (file->bounded)
        json_object_set_new(entry, "bounds",
                            json_pack("{s:o, s:o, s:I, s:I}", "lowest",
                                      tile_json_number(file->bounds[0]), "highest",
                                      tile_json_number(file->bounds[1]), "cells_at_lowest",
                                      (json_int_t)file->cells_at_bounds[0], "cells_at_highest",
                                      (json_int_t)file->cells_at_bounds[1]));
    return entry;
}

static json_t *realisations_json(const ipsm_product *product)
{
    json_t *files = json_array();
    for (const ipsm_product_file *file = product->files; file < product->files + product->count;
         file++)
        if (ipsm_map_is_band(file->map) && file->map->asked)
            json_array_append_new(files, json_pack("{s:o, s:o, s:i}", "target",
                                                   tile_json_text(file->map->target->name), "path",
                                                   tile_json_text(file->output.path), "bands",
                                                   product->maps->settings.realisations.saved));
    return json_pack("{s:I, s:o}", "count",
                     (json_int_t)ipsm_realisation_count(&product->maps->realisations), "files",
                     files);
}

static json_t *region_json(const ipsm_region_total *row)
{
    json_t *entry =
        json_pack("{s:o, s:o, s:o, s:o, s:o}", "region", tile_json_text(row->region), "share",
                  tile_json_number(row->share), "area_ha", tile_json_number(row->hectares), "mean",
                  tile_json_number(row->mean.value), "total", tile_json_number(row->total.value));
    if (!isnan(row->mean.lower))
        json_object_update_new(entry, json_pack("{s:o, s:o, s:o, s:o}", "mean_lower",
                                                tile_json_number(row->mean.lower), "total_lower",
                                                tile_json_number(row->total.lower), "mean_upper",
                                                tile_json_number(row->mean.upper), "total_upper",
                                                tile_json_number(row->total.upper)));
    return entry;
}

static json_t *totals_json(const ipsm_totals_summary *totals, const ipsm_regions *regions)
{
    json_t *maps = json_array();
    for (const ipsm_map_totals *map = totals->maps; map < totals->maps + totals->count; map++) {
        json_t *rows = json_array();
        for (size_t i = 0; i < map->row_count; i++)
            json_array_append_new(rows, region_json(&map->rows[i]));
        json_array_append_new(maps, json_pack("{s:o, s:o, s:o, s:o, s:o}", "map",
                                              tile_json_text(map->map), "total_units",
                                              tile_json_text(map->total_units), "units",
                                              tile_json_text(map->units), "whole",
                                              region_json(&map->whole), "rows", rows));
    }
    return json_pack("{s:o, s:o, s:I, s:o}", "regions", tile_json_text(regions->path), "field",
                     tile_json_text(regions->field), "region_count", (json_int_t)regions->count,
                     "maps", maps);
}

tile_document *ipsm_shard_report(const ipsm_run_facts *run, const ipsm_store *store,
                                 const ipsm_product *product)
{
    json_t *report = ipsm_run_report(run, "shard");
    json_object_update_new(
        report, json_pack("{s:i, s:i, s:I, s:I}", "shard", store->shard, "shards", store->shards,
                          "bands", (json_int_t)product->journal.finished, "all_bands",
                          (json_int_t)tile_lattice_count(product->journal.bands)));
    return report;
}

static void add_history(const ipsm_store *store, const ipsm_product *product, json_t *report)
{
    json_object_set(report, "identity", product->identity);
    json_object_set_new(report, "bands",
                        json_pack("{s:I, s:I}", "count",
                                  (json_int_t)tile_lattice_count(product->journal.bands), "resumed",
                                  (json_int_t)product->resumed));
    json_t *checksums = json_object();
    for (size_t i = 0; i < product->checksum_count; i++)
        json_object_set_new(checksums, product->checksums[i].name,
                            json_integer(product->checksums[i].checksum));
    json_object_set_new(report, "checksums", checksums);
    if (product->removed)
        json_object_set_new(report, "removed", tile_json_texts(product->removed));
    if (store->team)
        json_object_set_new(report, "ranks", json_integer(store->team->size));
    if (!store->merging)
        return;
    json_t *shards = ipsm_shards_json(product);
    json_object_set(report, "backend", json_object_get(json_array_get(shards, 0), "backend"));
    json_object_set_new(report, "shards", shards);
}

tile_document *ipsm_prediction_report(const ipsm_results *results)
{
    const ipsm_product *product = results->product;
    const ipsm_fit *fit = product->maps->fit;
    json_t *maps = json_array();
    for (size_t i = 0; i < product->count; i++)
        if (product->files[i].map->asked && !ipsm_map_is_band(product->files[i].map))
            json_array_append_new(maps, map_json(&product->files[i]));
    json_t *report = ipsm_run_report(&results->run, "prediction");
    json_object_update_new(report,
                           json_pack("{s:o, s:o, s:o, s:o, s:o*}", "maps", maps, "statistics",
                                     ipsm_inputs_statistics(product->inputs), "uncovered_classes",
                                     ipsm_uncovered_json(&results->uncovered), "samples",
                                     ipsm_samples_json(&product->inputs->samples), "model",
                                     ipsm_fit_json(fit)));
    json_object_update_new(report, ipsm_method_json(fit->method));
    json_object_update_new(report,
                           json_pack("{s:i, s:I, s:I}", "predictors", fit->predictor_count,
                                     "mapped_cells", (json_int_t)ipsm_product_mapped_cells(product),
                                     "area_cells", (json_int_t)product->area_cells));
    if (product->maps->formulas.count > 0)
        json_object_set_new(report, "realisations", realisations_json(product));
    if (product->totals.count > 0)
        json_object_set_new(report, "totals", totals_json(&product->totals, &product->regions));
    if (results->design)
        json_object_set_new(report, "design",
                            ipsm_design_json(results->design, results->design_count));
    if (results->changes)
        json_object_set_new(report, "change", ipsm_changes_json(results));
    add_history(results->store, product, report);
    return tile_json_drop_secrets(report);
}

tile_document *ipsm_points_report(const ipsm_run_facts *run, const ipsm_inputs *inputs,
                                  const ipsm_method *method, size_t points, size_t predicted)
{
    json_t *report = ipsm_run_report(run, "points");
    json_object_update_new(report, ipsm_method_json(method));
    json_object_update_new(report, json_pack("{s:I, s:I, s:o}", "points", (json_int_t)points,
                                             "predicted", (json_int_t)predicted, "samples",
                                             ipsm_samples_json(&inputs->samples)));
    return report;
}

void ipsm_batch_report_add(tile_document **batch, const char *section, tile_document *product)
{
    if (!*batch)
        *batch = json_pack("{s:s, s:[]}", "kind", "batch", "products");
    if (section)
        json_object_set_new(product, "section", tile_json_text(section));
    json_array_append(json_object_get(*batch, "products"), product);
}
