// The sections of reports that say what became of the samples.
#include "ipsm/report/sections_json.h"

#include "ipsm/samples/duplicates/entities.h"

#include <math.h>

static json_t *reasons_json(unsigned reasons)
{
    static const struct {
        unsigned reason;
        const char *text;
    } wording[] = {
        {IPSM_SAME_PLACE, "same place"},
        {IPSM_SAME_NAME, "same name"},
        {IPSM_SAME_DEPTHS, "same depths"},
        {IPSM_OTHER_DEPTH_UNIT, "same depths in another unit"},
        {IPSM_SAME_VALUES, "same values"},
        {IPSM_ROUNDED_VALUES, "same values but for rounding or gaps"},
        {IPSM_RARE_VALUES, "rare among the samples"},
        {IPSM_CLOSE_LIKE_OTHERS, "as close as many other copies"},
        {IPSM_ROUNDED_LIKE_OTHERS, "coordinates rounded like many other copies"},
        {IPSM_SHIFTED_LIKE_OTHERS, "shifted like many other copies"},
    };
    json_t *list = json_array();
    for (size_t i = 0; i < TILE_COUNT(wording); i++)
        if (reasons & wording[i].reason)
            json_array_append_new(list, json_string(wording[i].text));
    return list;
}

static json_t *member_json(const ipsm_sample *sample)
{
    return json_pack("{s:I, s:o*}", "line", (json_int_t)sample->line, "name",
                     sample->name ? tile_json_text(sample->name) : NULL);
}

static json_t *duplicates_json(const ipsm_samples *samples)
{
    json_t *groups = json_array();
    for (size_t i = 0; i < samples->copy_count; i++) {
        const struct ipsm_copy *copy = &samples->copies[i];
        // Groups are numbered in the order of their first copies.
        if (copy->sample.group > json_array_size(groups)) {
            json_t *group = member_json(&copy->original);
            json_object_set_new(group, "copies", json_array());
            json_array_append_new(groups, group);
        }
        json_t *member = member_json(&copy->sample);
        json_object_update_new(member,
                               json_pack("{s:I, s:f, s:o}", "of", (json_int_t)copy->original.line,
                                         "distance", round(copy->distance * 10.0) / 10, "reasons",
                                         reasons_json(copy->reasons)));
        json_array_append_new(
            json_object_get(json_array_get(groups, copy->sample.group - 1), "copies"), member);
    }
    return groups;
}

static void add_figures(json_t *entry, const ipsm_samples *samples, const ipsm_target *target)
{
    ipsm_target_summary summary;
    if (target->categories || !ipsm_target_summarise(target, samples->count, &summary))
        return;
    json_t *suspects = json_array();
    for (size_t i = 0; i < samples->count; i++)
        if (target->values[i] < summary.fences[0] || target->values[i] > summary.fences[1])
            json_array_append_new(suspects, json_pack("{s:I, s:f}", "line",
                                                      (json_int_t)samples->items[i].line, "value",
                                                      target->values[i]));
    json_object_update_new(entry, json_pack("{s:o, s:o, s:o, s:o, s:o}", "min",
                                            tile_json_number(summary.least), "median",
                                            tile_json_number(summary.median), "max",
                                            tile_json_number(summary.greatest), "unit",
                                            tile_json_text(target->unit), "suspects", suspects));
}

json_t *ipsm_samples_json(const ipsm_samples *samples)
{
    json_t *dropped = json_array(), *targets = json_array(), *repeats = json_array();
    for (size_t i = 0; i < samples->dropped_count; i++) {
        const ipsm_dropped *d = &samples->dropped[i];
        json_array_append_new(dropped, json_pack("{s:I, s:s, s:o*}", "line", (json_int_t)d->line,
                                                 "reason", d->reason, "layer",
                                                 d->layer ? tile_json_text(d->layer) : NULL));
    }
    for (int t = 0; t < samples->target_count; t++) {
        json_t *missing = json_array();
        for (size_t i = 0; i < samples->count; i++)
            if (isnan(ipsm_measured(&samples->targets[t])[i]))
                json_array_append_new(missing, json_integer(samples->items[i].line));
        json_int_t used = (json_int_t)(samples->count - json_array_size(missing));
        json_array_append_new(targets, json_pack("{s:o, s:I, s:o}", "name",
                                                 tile_json_text(samples->targets[t].name), "used",
                                                 used, "lines_without_value", missing));
        add_figures(json_array_get(targets, (size_t)t), samples, &samples->targets[t]);
    }
    for (const ipsm_sample *s = samples->items; s < samples->items + samples->count; s++)
        if (s->same_site)
            json_array_append_new(
                repeats, json_pack("{s:I, s:I, s:b}", "line", (json_int_t)s->line, "repeats",
                                   (json_int_t)(s->same_row ? s->same_row : s->same_site),
                                   "exactly", s->same_row != 0));
    return json_pack("{s:I, s:I, s:o, s:o, s:o, s:o}", "rows", (json_int_t)samples->rows, "used",
                     (json_int_t)samples->count, "dropped", dropped, "targets", targets, "repeats",
                     repeats, "duplicates", duplicates_json(samples));
}

json_t *ipsm_uncovered_json(const ipsm_uncovered *uncovered)
{
    json_t *list = json_array();
    for (const ipsm_uncovered_class *class = uncovered->items;
         class < uncovered->items + uncovered->count; class ++)
        json_array_append_new(list, json_pack("{s:o, s:f, s:I, s:f, s:f}", "layer",
                                              tile_json_text(class->layer), "class", class->code,
                                              "cells", (json_int_t) class->cells, "area",
                                              class->area, "share", class->share));
    return list;
}

tile_document *ipsm_extract_report(const ipsm_run_facts *run, const ipsm_samples *samples)
{
    json_t *report = ipsm_run_report(run, "extract");
    json_object_set_new(report, "samples", ipsm_samples_json(samples));
    return report;
}
