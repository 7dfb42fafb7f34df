// Writes and reads the samples that a model file holds.
#include "ipsm/covariates/stored_json.h"

#include <math.h>

enum {
    MOST_GROUPS = 1 << 24 // of copies; a higher number can only be damage
};

static json_t *values_json(const double *values, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, tile_json_number(values[i]));
    return list;
}

// NULL for none.
static json_t *classes_json(const tile_category *classes, size_t count)
{
    json_t *list = count > 0 ? json_array() : NULL;
    for (size_t c = 0; c < count; c++)
        json_array_append_new(list, json_pack("{s:f, s:o}", "code", classes[c].code, "label",
                                              tile_json_text(classes[c].name)));
    return list;
}

// The values that a target learns from beside its own.
static void add_outputs(json_t *entry, const ipsm_target *target, size_t count)
{
    json_t *helpers = json_array();
    for (const ipsm_helper *own = target->helpers;
         own && own < target->helpers + target->helper_count; own++)
        json_array_append_new(helpers, json_pack("{s:o, s:o}", "name", tile_json_text(own->name),
                                                 "values", values_json(own->values, count)));
    if (target->helper_count > 0)
        json_object_set(entry, "helpers", helpers);
    json_decref(helpers);
    if (target->errors)
        json_object_set_new(entry, "errors",
                            json_pack("{s:o}", "values", values_json(target->errors, count)));
    if (target->visits)
        json_object_set_new(entry, "visits",
                            json_pack("{s:o}", "values", values_json(target->visits, count)));
}

static json_t *target_json(const ipsm_target *target, size_t count)
{
    json_t *classes = classes_json(target->categories, target->category_count);
    json_t *entry = json_pack("{s:o, s:o*, s:o, s:o*, s:o}", "name", tile_json_text(target->name),
                              "unit", target->unit ? tile_json_text(target->unit) : NULL,
                              "property", tile_json_text(target->property), "classes", classes,
                              "values", values_json(target->values, count));
    add_outputs(entry, target, count);
    return entry;
}

// NULL without --time.
static json_t *times_json(const ipsm_stored_samples *samples)
{
    const ipsm_times *times = samples->times;
    if (!times)
        return NULL;
    json_t *labels = json_array(), *surveys = json_array();
    for (int s = 0; s < times->count; s++)
        json_array_append_new(labels, tile_json_text(times->labels[s]));
    for (size_t i = 0; i < samples->count; i++)
        json_array_append_new(surveys, json_integer(samples->items[i].survey));
    return json_pack("{s:o, s:o, s:b, s:i, s:i, s:o}", "column", tile_json_text(times->column),
                     "labels", labels, "change", times->change, "from", times->from, "to",
                     times->to, "values", surveys);
}

static json_t *covariate_json(const ipsm_stored_covariate *covariate, size_t count)
{
    return json_pack("{s:o, s:o*, s:b, s:b, s:o*, s:f, s:o}", "name",
                     tile_json_text(covariate->name), "unit",
                     covariate->unit ? tile_json_text(covariate->unit) : NULL, "categorical",
                     covariate->categorical, "labelled", covariate->labelled, "classes",
                     classes_json(covariate->classes, covariate->class_count), "origin",
                     covariate->origin, "values", values_json(covariate->values, count));
}

json_t *ipsm_stored_samples_json(const ipsm_stored_samples *samples)
{
    json_t *rows = json_array(), *covariates = json_array(), *targets = json_array();
    for (const ipsm_sample *s = samples->items; s < samples->items + samples->count; s++)
        json_array_append_new(
            rows, json_pack("[I, f, f, f]", (json_int_t)s->line, s->x, s->y, s->weight));
    for (int k = 0; k < samples->covariate_count; k++)
        json_array_append_new(covariates, covariate_json(&samples->covariates[k], samples->count));
    for (int t = 0; t < samples->target_count; t++)
        json_array_append_new(targets, target_json(&samples->targets[t], samples->count));
    json_t *copies = json_array();
    for (size_t i = 0; i < samples->count; i++)
        if (samples->items[i].group)
            json_array_append_new(
                copies, json_pack("[I, I]", (json_int_t)i, (json_int_t)samples->items[i].group));
    return json_pack("{s:b, s:o, s:o, s:o, s:o, s:o, s:o*}", "located", samples->located, "crs",
                     tile_json_text(samples->crs), "line_x_y_weight", rows, "index_group", copies,
                     "covariates", covariates, "targets", targets, "surveys", times_json(samples));
}

// An entry's "values", with NaN for any that is no number. NULL unless there are `count`.
static double *read_values(const json_t *entry, size_t count, tile_arena *arena)
{
    const json_t *list = json_object_get(entry, "values");
    double *values = json_array_size(list) == count ? TILE_NEW(arena, double, count) : NULL;
    for (size_t i = 0; values && i < count; i++) {
        const json_t *value = json_array_get(list, i);
        values[i] = json_is_number(value) ? json_number_value(value) : NAN;
    }
    return values;
}

static const char *read_unit(const json_t *entry, tile_arena *arena)
{
    return json_is_string(json_object_get(entry, "unit")) ? tile_json_copy(entry, "unit", arena)
                                                          : NULL;
}

// An entry's "classes". NULL if it has none.
static tile_category *read_classes(const json_t *entry, size_t *count, tile_arena *arena)
{
    const json_t *list = json_object_get(entry, "classes");
    *count = json_array_size(list);
    tile_category *classes = *count ? TILE_NEW(arena, tile_category, *count) : NULL;
    for (size_t c = 0; classes && c < *count; c++)
        classes[c] = (tile_category){tile_json_copy(json_array_get(list, c), "label", arena),
                                     tile_json_get(json_array_get(list, c), "code")};
    return classes;
}

// False if the entry is damaged or the arena has failed, as for the next functions.
static bool read_outputs(const json_t *entry, const ipsm_stored_samples *samples,
                         ipsm_target *target, tile_arena *arena)
{
    const json_t *helpers = json_object_get(entry, "helpers"),
                 *errors = json_object_get(entry, "errors");
    target->times = samples->times;
    target->errors = read_values(errors, samples->count, arena);
    target->visits = samples->times
                         ? read_values(json_object_get(entry, "visits"), samples->count, arena)
                         : NULL;
    target->helpers = TILE_NEW(arena, ipsm_helper, json_array_size(helpers));
    bool sound = target->helpers && !errors == !target->errors && !target->times == !target->visits;
    for (size_t h = 0; sound && h < json_array_size(helpers); h++) {
        const json_t *helper = json_array_get(helpers, h);
        target->helpers[target->helper_count++] = (ipsm_helper){
            tile_json_copy(helper, "name", arena), read_values(helper, samples->count, arena)};
        sound = target->helpers[h].values;
    }
    return sound;
}

static bool read_times(const json_t *entry, ipsm_stored_samples *samples, tile_arena *arena)
{
    const json_t *labels = json_object_get(entry, "labels");
    ipsm_times *times = TILE_NEW(arena, ipsm_times, 1);
    const double *surveys = read_values(entry, samples->count, arena);
    double count = (double)json_array_size(labels), from = tile_json_get(entry, "from"),
           to = tile_json_get(entry, "to");
    if (!times || !surveys || !(from >= 0 && from < count && to >= 0 && to < count))
        return false;
    *times = (ipsm_times){tile_json_copy(entry, "column", arena),
                          TILE_NEW(arena, const char *, json_array_size(labels)),
                          (int)count,
                          json_is_true(json_object_get(entry, "change")),
                          (int)from,
                          (int)to};
    samples->times = times;
    bool sound = !times->change || times->from != times->to;
    for (size_t s = 0; times->labels && sound && s < json_array_size(labels); s++) {
        const char *label = json_string_value(json_array_get(labels, s));
        sound = label && (times->labels[s] = tile_arena_format(arena, "%s", label));
    }
    for (size_t i = 0; sound && i < samples->count; i++)
        if ((sound = surveys[i] >= 0 && surveys[i] < count))
            samples->items[i].survey = (int)surveys[i];
    return sound && !arena->failed;
}

static bool read_target(const json_t *entry, const ipsm_stored_samples *samples,
                        ipsm_target *target, tile_arena *arena)
{
    size_t class_count, known = 0;
    tile_category *categories = read_classes(entry, &class_count, arena);
    *target = (ipsm_target){.name = tile_json_copy(entry, "name", arena),
                            .values = read_values(entry, samples->count, arena),
                            .categories = categories,
                            .category_count = class_count,
                            .unit = read_unit(entry, arena)};
    if (json_is_string(json_object_get(entry, "property")))
        target->property = tile_json_copy(entry, "property", arena);
    if (arena->failed || !target->values || !read_outputs(entry, samples, target, arena))
        return false;
    for (size_t c = 0; categories && c < class_count; c++)
        if (!(fabs(categories[c].code) < INT32_MAX))
            return false;
    for (size_t i = 0; i < samples->count; i++) {
        if (class_count && (target->values[i] < 0 || target->values[i] >= (double)class_count))
            return false;
        known += !isnan(ipsm_measured(target)[i]) && samples->items[i].weight > 0;
    }
    return known > 0;
}

static bool read_rows(const json_t *rows, ipsm_stored_samples *samples)
{
    for (size_t i = 0; i < samples->count; i++) {
        ipsm_sample *sample = &samples->items[i];
        json_int_t line = 0;
        if (json_unpack(json_array_get(rows, i), "[I, F, F, F]", &line, &sample->x, &sample->y,
                        &sample->weight) != 0 ||
            sample->weight < 0)
            return false;
        sample->line = line;
    }
    return samples->count > 0;
}

static bool read_groups(const json_t *copies, ipsm_stored_samples *samples)
{
    for (size_t i = 0; i < json_array_size(copies); i++) {
        json_int_t index = 0, group = 0;
        if (json_unpack(json_array_get(copies, i), "[I, I]", &index, &group) != 0 || index < 0 ||
            (size_t)index >= samples->count || group < 1 || group > MOST_GROUPS)
            return false;
        samples->items[index].group = (size_t)group;
    }
    return true;
}

// The name of the part that is damaged, or NULL.
static const char *read_parts(const json_t *section, ipsm_stored_samples *samples,
                              tile_arena *arena)
{
    if (!read_rows(json_object_get(section, "line_x_y_weight"), samples) ||
        !read_groups(json_object_get(section, "index_group"), samples))
        return "its samples";
    const json_t *times = json_object_get(section, "surveys");
    if (times && !read_times(times, samples, arena))
        return "its surveys";
    for (int k = 0; k < samples->covariate_count; k++) {
        const json_t *entry = json_array_get(json_object_get(section, "covariates"), (size_t)k);
        ipsm_stored_covariate *covariate = &samples->covariates[k];
        *covariate = (ipsm_stored_covariate){
            .name = tile_json_copy(entry, "name", arena),
            .categorical = json_is_true(json_object_get(entry, "categorical")),
            .unit = read_unit(entry, arena),
            .labelled = json_is_true(json_object_get(entry, "labelled")),
            .origin = json_number_value(json_object_get(entry, "origin")),
            .values = read_values(entry, samples->count, arena)};
        covariate->classes = read_classes(entry, &covariate->class_count, arena);
        if (!covariate->values)
            return covariate->name;
    }
    for (int t = 0; t < samples->target_count; t++)
        if (!read_target(json_array_get(json_object_get(section, "targets"), (size_t)t), samples,
                         &samples->targets[t], arena))
            return samples->targets[t].name;
    return !json_is_array(json_object_get(section, "covariates")) ? "its covariates"
           : samples->target_count == 0                           ? "its targets"
                                                                  : NULL;
}

tile_status ipsm_stored_samples_read(const json_t *section, const char *path,
                                     const ipsm_stored_samples **samples, tile_arena *arena,
                                     tile_error *error)
{
    size_t count = json_array_size(json_object_get(section, "line_x_y_weight"));
    size_t covariates = json_array_size(json_object_get(section, "covariates"));
    size_t targets = json_array_size(json_object_get(section, "targets"));
    ipsm_stored_samples *stored = TILE_NEW(arena, ipsm_stored_samples, 1);
    if (!stored)
        return tile_no_memory(error);
    *stored =
        (ipsm_stored_samples){.path = path,
                              .located = !json_is_false(json_object_get(section, "located")),
                              .crs = tile_json_copy(section, "crs", arena),
                              .items = TILE_NEW(arena, ipsm_sample, count),
                              .count = count,
                              .covariates = TILE_NEW(arena, ipsm_stored_covariate, covariates),
                              .covariate_count = (int)covariates,
                              .targets = TILE_NEW(arena, ipsm_target, targets),
                              .target_count = (int)targets};
    const char *damaged = arena->failed ? NULL : read_parts(section, stored, arena);
    if (arena->failed)
        return tile_no_memory(error);
    *samples = stored;
    return damaged ? tile_fail(error, "%s is damaged at %s", path, damaged) : TILE_OK;
}
