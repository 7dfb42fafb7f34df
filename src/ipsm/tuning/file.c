// Writes tuned rules as a model file, and reads them back.
#include "ipsm/job/json.h"
#include "ipsm/tuning/tuning.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    FORMAT = 1
};

static const char KIND[] = "model", DISTANCE[] = "(distance)";
static const double LARGEST_SETTING = 1e12;

json_t *ipsm_importance_json(const ipsm_evidence *evidence)
{
    const ipsm_survey *survey = evidence->survey;
    json_t *list = json_array();
    for (int k = 0; k <= survey->count; k++) {
        double share = evidence->rule.importance[k];
        size_t at = 0;
        while (at < json_array_size(list) &&
               ipsm_json_get(json_array_get(list, at), "share") >= share)
            at++;
        const char *name = k < survey->count ? survey->covariates[k].name : DISTANCE;
        json_array_insert_new(
            list, at, json_pack("{s:o, s:f}", "name", ipsm_json_text(name), "share", share));
    }
    return list;
}

static json_t *numbers_json(const float *numbers, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, ipsm_json_number(numbers[i]));
    return list;
}

static json_t *layer_json(const ipsm_covariate *covariate, const ipsm_layer_rule *layer)
{
    bool classes = covariate->categorical;
    json_t *entry = json_pack("{s:o, s:b, s:f}", "name", ipsm_json_text(covariate->name),
                              "categorical", classes, "weight", (double)layer->weight);
    if (!classes)
        json_object_set_new(entry, "slope", ipsm_json_number(layer->slope));
    json_object_set_new(entry, classes ? "classes" : "knots",
                        numbers_json(layer->values, layer->count));
    json_object_set_new(entry, classes ? "effects" : "ranks",
                        numbers_json(layer->scores, layer->count));
    return entry;
}

json_t *ipsm_rule_json(const ipsm_evidence *evidence, json_t *score)
{
    const ipsm_rule *rule = &evidence->rule;
    const ipsm_target *target = evidence->cases.target;
    json_t *layers = json_array();
    for (int k = 0; k < evidence->survey->count; k++)
        json_array_append_new(layers,
                              layer_json(&evidence->survey->covariates[k], &rule->layers[k]));
    return json_pack("{s:o, s:b, s:s, s:I, s:o, s:o, s:f, s:f, s:f, s:o}", "target",
                     ipsm_json_text(target->name), "classes", target->categories != NULL,
                     "transform", rule->logged ? "log" : "none", "samples",
                     (json_int_t)evidence->cases.count, "left_out", score, "importance",
                     ipsm_importance_json(evidence), "reach", (double)rule->reach, "decay",
                     (double)rule->decay, "prior", (double)rule->prior, "covariates", layers);
}

json_t *ipsm_model_file(json_t *targets)
{
    return json_pack("{s:i, s:s, s:o}", "format", FORMAT, "kind", KIND, "targets", targets);
}

tile_status ipsm_model_file_read(const char *path, json_t **root, tile_error *error)
{
    return ipsm_json_read(path, KIND, FORMAT, root, error);
}

static const json_t *find_entry(const json_t *list, const char *key, const char *name)
{
    json_t *wanted = ipsm_json_text(name);
    const json_t *found = NULL;
    for (size_t i = 0; i < json_array_size(list) && !found; i++)
        if (json_equal(json_object_get(json_array_get(list, i), key), wanted))
            found = json_array_get(list, i);
    json_decref(wanted);
    return found;
}

// False unless it is a number within the limits.
static bool read_number(const json_t *value, double lowest, double highest, float *number)
{
    double found = json_number_value(value);
    bool good = json_is_number(value) && found >= lowest && found <= highest;
    *number = good ? (float)found : 0;
    return good;
}

// False if the entry is damaged or there is no memory.
static bool read_layer(const json_t *entry, bool classes, ipsm_layer_rule *layer, tile_arena *arena)
{
    const json_t *values = json_object_get(entry, classes ? "classes" : "knots"),
                 *scores = json_object_get(entry, classes ? "effects" : "ranks");
    size_t count = json_array_size(values);
    *layer = (ipsm_layer_rule){.values = TILE_NEW(arena, float, count),
                               .scores = TILE_NEW(arena, float, count),
                               .count = count};
    bool good = !arena->failed && count > 0 && count == json_array_size(scores) &&
                read_number(json_object_get(entry, "weight"), 0, LARGEST_SETTING, &layer->weight);
    if (!classes)
        good = good && count <= IPSM_MAX_KNOTS &&
               read_number(json_object_get(entry, "slope"), -FLT_MAX, FLT_MAX, &layer->slope);
    for (size_t i = 0; good && i < count; i++)
        good = read_number(json_array_get(values, i), -INFINITY, INFINITY, &layer->values[i]) &&
               isfinite(layer->values[i]) && (i == 0 || layer->values[i] > layer->values[i - 1]) &&
               read_number(json_array_get(scores, i), classes ? -FLT_MAX : 0, classes ? FLT_MAX : 1,
                           &layer->scores[i]);
    return good;
}

static tile_status match_layers(const json_t *layers, const ipsm_survey *survey, const char *path)
{
    tile_error *error = &survey->job->error;
    for (const ipsm_covariate *c = survey->covariates; c < survey->covariates + survey->count;
         c++) {
        const json_t *entry = find_entry(layers, "name", c->name);
        if (!entry)
            return tile_fail(error, "%s was tuned without the layer %s", path, c->name);
        if (json_is_true(json_object_get(entry, "categorical")) != c->categorical)
            return tile_fail(error, "%s was tuned %s --categorical %s, and this run is not", path,
                             c->categorical ? "without" : "with", c->name);
    }
    for (size_t i = 0; i < json_array_size(layers); i++) {
        const json_t *entry = json_array_get(layers, i);
        bool taken = false;
        for (int k = 0; k < survey->count && !taken; k++)
            taken = find_entry(layers, "name", survey->covariates[k].name) == entry;
        const char *name = json_string_value(json_object_get(entry, "name"));
        if (!taken)
            return tile_fail(error, "%s was tuned with the layer %s, which this run lacks", path,
                             name ? name : "?");
    }
    return TILE_OK;
}

static tile_status read_layers(const json_t *entry, const ipsm_survey *survey, const char *path,
                               ipsm_rule *rule, tile_arena *arena)
{
    const json_t *layers = json_object_get(entry, "covariates");
    TILE_TRY(match_layers(layers, survey, path));
    rule->layers = TILE_NEW(arena, ipsm_layer_rule, survey->count);
    rule->importance = TILE_NEW(arena, float, survey->count + 1);
    for (int k = 0; k <= survey->count && !arena->failed; k++) {
        const char *name = k < survey->count ? survey->covariates[k].name : DISTANCE;
        const json_t *share = find_entry(json_object_get(entry, "importance"), "name", name);
        read_number(json_object_get(share, "share"), 0, 1, &rule->importance[k]);
        if (k < survey->count &&
            !read_layer(find_entry(layers, "name", name), survey->covariates[k].categorical,
                        &rule->layers[k], arena) &&
            !arena->failed)
            return tile_fail(&survey->job->error, "%s is damaged at the layer %s", path, name);
    }
    return arena->failed ? tile_no_memory(&survey->job->error) : TILE_OK;
}

tile_status ipsm_model_file_rule(const json_t *root, const ipsm_survey *survey,
                                 const ipsm_target *target, ipsm_rule *rule, tile_arena *arena)
{
    tile_error *error = &survey->job->error;
    const char *path = ipsm_job_text(survey->job, "model");
    const json_t *entry = find_entry(json_object_get(root, "targets"), "target", target->name);
    if (!entry)
        return tile_fail(error, "%s has no model for the target %s", path, target->name);
    if (json_is_true(json_object_get(entry, "classes")) != (target->categories != NULL))
        return tile_fail(error, "%s was tuned %s --classes, and this run is not", path,
                         target->categories ? "without" : "with");
    const char *transform = json_string_value(json_object_get(entry, "transform"));
    bool logged = transform && strcmp(transform, "log") == 0 && !target->categories;
    if (!transform || (!logged && strcmp(transform, "none") != 0) ||
        !read_number(json_object_get(entry, "reach"), 1 / LARGEST_SETTING, LARGEST_SETTING,
                     &rule->reach) ||
        !read_number(json_object_get(entry, "decay"), 0, LARGEST_SETTING, &rule->decay) ||
        !read_number(json_object_get(entry, "prior"), 0, LARGEST_SETTING, &rule->prior))
        return tile_fail(error, "%s is damaged at the target %s", path, target->name);
    if (ipsm_job_find(survey->job, "transform") && logged != rule->logged)
        return tile_fail(error, "%s was tuned with --transform %s", path, transform);
    rule->logged = logged;
    return read_layers(entry, survey, path, rule, arena);
}
