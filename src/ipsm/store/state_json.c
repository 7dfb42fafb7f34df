// The files in which a folder remembers its run: state.json and model.json while it is unfinished,
// the reports of its shards, and in the end report.json.
#include "ipsm/store/state_json.h"

#include "base/platform/files.h"
#include "ipsm/covariates/statistics_json.h"
#include "ipsm/ipsm.h"
#include "ipsm/methods/registry.h"

#include <cpl_string.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FORMAT = 1,
    PROBES = 16 // samples at which two models are compared
};

// Processors differ in the last digits. Two models are one if they differ by less than this share
// of the range of the values.
static const double SAME_MODEL = 1e-3;

static tile_status write_state(ipsm_store *store, const ipsm_product *product)
{
    return tile_document_save(tile_path_in(product->folder.work, "state.json"), product->state,
                              store->error);
}

tile_status ipsm_state_read(ipsm_store *store, ipsm_product *product)
{
    const char *path = ipsm_folder_work(&product->folder, "state.json");
    TILE_TRY(tile_json_read(path, "resume", FORMAT, &product->state, store->error));
    double height = tile_json_get(product->state, "block_height");
    if (!(height >= 16 && height <= 1 << 16))
        return tile_fail(store->error, "%s is damaged", path);
    product->block_height = (int)height;
    product->first_call =
        json_string_value(json_object_get(json_object_get(product->state, "job"), "command"));
    return TILE_OK;
}

tile_status ipsm_state_match(ipsm_store *store, ipsm_product *product)
{
    return ipsm_identity_match(store, product, product->state);
}

tile_status ipsm_state_begin(ipsm_store *store, ipsm_product *product)
{
    json_decref(product->state);
    product->first_call = NULL;
    product->state =
        json_pack("{s:i, s:s, s:s, s:i, s:O, s:o, s:i}", "format", FORMAT, "kind", "resume",
                  "version", IPSM_VERSION, "revision", product->maps->settings.method->revision,
                  "identity", product->identity, "job", ipsm_stored_call_json(&product->call),
                  "block_height", product->block_height);
    return write_state(store, product);
}

void ipsm_product_recall_statistics(const ipsm_product *product)
{
    ipsm_inputs *inputs = product->inputs;
    const json_t *saved = json_object_get(product->state, "statistics");
    const json_t *layers = json_object_get(saved, "layers");
    if (inputs->measured || json_array_size(layers) != (size_t)inputs->count)
        return;
    inputs->cells = json_integer_value(json_object_get(saved, "cells"));
    inputs->measured = inputs->cells > 0;
    for (int i = 0; i < inputs->count && inputs->measured; i++)
        inputs->measured =
            ipsm_covariate_restore(&inputs->covariates[i], json_array_get(layers, (size_t)i));
    inputs->measured = inputs->measured && !ipsm_statistics_hold_fills(inputs);
}

tile_status ipsm_product_save_statistics(ipsm_store *store, const ipsm_product *product)
{
    if (!store->leads || !product->state || json_object_get(product->state, "statistics"))
        return TILE_OK;
    json_object_set_new(product->state, "statistics", ipsm_inputs_statistics(product->inputs));
    return write_state(store, product);
}

// What the fit gives at a few samples tells it from any other. Each sample takes the place of
// another, since at its own a fit would only repeat its value. The result is by target's name.
static tile_status probe_model(ipsm_store *store, const ipsm_product *product, json_t *probes)
{
    const ipsm_samples *samples = &product->inputs->samples;
    size_t count = TILE_MIN(samples->count, PROBES);
    ipsm_sample sites[PROBES];
    for (size_t i = 0; i < count; i++) {
        sites[i] = samples->items[i * samples->count / count];
        sites[i].covariates =
            samples->items[(i + count / 2) % count * samples->count / count].covariates;
    }
    ipsm_estimate *estimates =
        TILE_NEW(&store->arena, ipsm_estimate, (size_t)samples->target_count * count);
    if (!estimates)
        return tile_no_memory(store->error);
    TILE_TRY(ipsm_fit_predict(product->maps->fit, sites, count, estimates));
    for (int t = 0; t < samples->target_count; t++) {
        json_t *values = json_array();
        for (size_t i = 0; i < count; i++, estimates++) {
            json_array_append_new(values, tile_json_number(estimates->predicted));
            json_array_append_new(values, tile_json_number(estimates->lower));
            json_array_append_new(values, tile_json_number(estimates->upper));
        }
        json_object_set_new(probes, tile_name_in_file(samples->targets[t].name), values);
    }
    return TILE_OK;
}

static bool same_values(const json_t *before, const json_t *now)
{
    double least = INFINITY, greatest = -INFINITY, worst = 0;
    for (size_t i = 0; i < json_array_size(now); i++) {
        const json_t *earlier = json_array_get(before, i), *value = json_array_get(now, i);
        if (json_is_number(earlier) != json_is_number(value))
            return false;
        if (!json_is_number(value))
            continue;
        least = fmin(least, json_number_value(value));
        greatest = fmax(greatest, json_number_value(value));
        worst = fmax(worst, fabs(json_number_value(value) - json_number_value(earlier)));
    }
    return worst == 0 || worst <= SAME_MODEL * fmax(greatest - least, SAME_MODEL * fabs(greatest));
}

// Products that share a fit may have other targets beside their own, which do not count.
static bool same_probes(const ipsm_product *product, const json_t *before, const json_t *now)
{
    for (size_t i = 0; i < product->count; i++) {
        const char *name =
            tile_name_in_file(product->inputs->samples.targets[product->files[i].map->source].name);
        if (!same_values(json_object_get(before, name), json_object_get(now, name)))
            return false;
    }
    return true;
}

// Of shards that start together, the first to have its fit leaves its probes for the others.
static tile_status compare_probes(ipsm_store *store, ipsm_product *product, const json_t *file,
                                  bool *same)
{
    const char *path = ipsm_folder_work(&product->folder, "model.json");
    tile_draft draft = {0};
    bool first = !tile_exists(path) &&
                 tile_draft_open(&draft, path, false, store->error) == TILE_OK &&
                 tile_document_write(&draft, file, 0, store->error) == TILE_OK &&
                 tile_draft_publish(&draft, store->error) == TILE_OK;
    tile_draft_close(&draft);
    if (first)
        return TILE_OK;
    if (!tile_exists(path))
        return TILE_FAILED;
    json_t *before;
    *same =
        tile_json_read(path, "probes", FORMAT, &before, store->error) == TILE_OK &&
        same_probes(product, json_object_get(before, "targets"), json_object_get(file, "targets"));
    json_decref(before);
    return TILE_OK;
}

// A run of a release that left no probes is known by the method's revision alone.
tile_status ipsm_state_compare_model(ipsm_store *store, ipsm_product *product, bool *same)
{
    const ipsm_method_settings *method = &product->maps->settings;
    *same =
        json_integer_value(json_object_get(product->state, "revision")) == method->method->revision;
    // A release that gave its states no revision also mapped the cells that hold fills.
    for (int k = 0; k < product->inputs->count && !json_object_get(product->state, "revision"); k++)
        *same = *same && !product->inputs->covariates[k].layer->has_fills;
    if (!*same || ipsm_method_is_baseline(method))
        return TILE_OK;
    json_t *file = json_pack("{s:i, s:s, s:{}}", "format", FORMAT, "kind", "probes", "targets");
    tile_status status = probe_model(store, product, json_object_get(file, "targets"));
    if (status == TILE_OK)
        status = compare_probes(store, product, file, same);
    json_decref(file);
    return status;
}

static tile_status compare_with_first_rank(ipsm_store *store, ipsm_product *product, json_t *probes,
                                           bool *same)
{
    TILE_TRY(probe_model(store, product, probes));
    size_t size = json_dumpb(probes, NULL, 0, 0);
    TILE_TRY(tile_team_broadcast(store->team, &size, sizeof size, store->error));
    char *text = TILE_NEW(&store->arena, char, size);
    if (!text)
        return tile_no_memory(store->error);
    json_dumpb(probes, text, size, 0);
    TILE_TRY(tile_team_broadcast(store->team, text, size, store->error));
    json_t *first = json_loadb(text, size, 0, NULL);
    *same = same_probes(product, first, probes);
    json_decref(first);
    return TILE_OK;
}

tile_status ipsm_state_compare_ranks(ipsm_store *store, ipsm_product *product, bool *same)
{
    *same = true;
    if (!store->team || ipsm_method_is_baseline(&product->maps->settings))
        return TILE_OK;
    json_t *probes = json_object();
    tile_status status = compare_with_first_rank(store, product, probes, same);
    json_decref(probes);
    return status;
}

// NULL if there is none.
static json_t *read_report(ipsm_product *product)
{
    json_t *report;
    tile_error none;
    tile_json_read(ipsm_folder_output(&product->folder, "report.json"), "prediction", FORMAT,
                   &report, &none);
    return report;
}

tile_document *ipsm_product_earlier_report(ipsm_store *store, ipsm_product *product, bool *same)
{
    json_t *report = read_report(product);
    *same = report && ipsm_identity_match(store, product, report) == TILE_OK;
    json_object_set_new(report, "skipped", tile_json_text(product->folder.path));
    return report;
}

ipsm_checksum *ipsm_product_earlier_checksums(ipsm_store *store, ipsm_product *product,
                                              size_t *count)
{
    json_t *report = read_report(product), *stored = json_object_get(report, "checksums"), *value;
    ipsm_checksum *checksums = TILE_NEW(&store->arena, ipsm_checksum, json_object_size(stored) + 1);
    const char *key;
    *count = 0;
    json_object_foreach (stored, key, value) {
        const char *name = tile_arena_format(&store->arena, "%s", CPLGetFilename(key));
        if (!store->arena.failed && json_is_integer(value))
            checksums[(*count)++] = (ipsm_checksum){name, json_integer_value(value)};
    }
    // A report of the first release has none, but says whether that run wrote totals.
    if (checksums && !stored && json_object_get(json_object_get(report, "settings"), "regions"))
        checksums[(*count)++] = (ipsm_checksum){"regions.csv", -1};
    json_decref(report);
    return checksums;
}

const char *ipsm_shard_path(const ipsm_product *product, int shard)
{
    return CPLSPrintf("%s/%d.json", product->folder.work, shard);
}

json_t *ipsm_shards_json(const ipsm_product *product)
{
    json_t *shards = json_array(), *report;
    char **names = VSIReadDir(product->folder.work), *ending;
    for (char **name = names; name && *name; name++) {
        int shard = (int)strtol(*name, &ending, 10);
        tile_error unread;
        if (shard < 1 || strcmp(ending, ".json") != 0 ||
            tile_json_read(ipsm_shard_path(product, shard), "shard", 1, &report, &unread) !=
                TILE_OK)
            continue;
        for (size_t i = json_array_size(shards);
             (double)i < fmin(tile_json_get(report, "shards"), IPSM_MOST_SHARDS); i++)
            json_array_append_new(shards, json_null());
        json_array_set_new(shards, (size_t)shard - 1,
                           json_pack("{s:O?, s:O?, s:O?}", "backend",
                                     json_object_get(report, "backend"), "engine",
                                     json_object_get(report, "engine"), "seconds",
                                     json_object_get(report, "seconds")));
        json_decref(report);
    }
    CSLDestroy(names);
    return shards;
}

tile_status ipsm_name_missing_shards(const ipsm_product *product, tile_error *error)
{
    json_t *shards = ipsm_shards_json(product);
    int named = 0;
    for (size_t i = 0; i < json_array_size(shards); i++)
        if (json_is_null(json_array_get(shards, i)) && named++ < 20)
            tile_error_set(error, "%s%s %zu/%zu", error->message,
                           named == 1 ? "; not finished: shard" : ",", i + 1,
                           json_array_size(shards));
    json_decref(shards);
    return tile_fail(error, "%s%s; `ipsm predict --resume` computes what is missing",
                     error->message, named > 20 ? " and more" : "");
}
