// The maps on a prediction's page, with their captions, ramps and samples.
#include "ipsm/report/figures.h"

#include "ipsm/data/json.h"

#include <cpl_string.h>
#include <math.h>
#include <string.h>

const json_t *ipsm_map_page_map(const ipsm_map_page *work, size_t preview)
{
    return json_array_get(work->maps, work->previews.of[preview]);
}

bool ipsm_same_target(const json_t *first, const json_t *second)
{
    return json_equal(json_object_get(first, "target"), json_object_get(second, "target"));
}

// The preview of another map of the same target, or NULL.
static const float *sibling(const ipsm_map_page *work, const json_t *map, const char *suffix)
{
    for (size_t i = 0; i < work->previews.count; i++)
        if (ipsm_same_target(ipsm_map_page_map(work, i), map) &&
            strcmp(ipsm_report_suffix(ipsm_map_page_map(work, i)), suffix) == 0)
            return work->previews.cells[i];
    return NULL;
}

const json_t *ipsm_map_page_model(const ipsm_map_page *work, const json_t *map)
{
    const json_t *models = json_object_get(work->report, "model");
    for (size_t i = 0; i < json_array_size(models); i++)
        if (ipsm_same_target(json_array_get(models, i), map))
            return json_array_get(models, i);
    return NULL;
}

bool ipsm_map_page_logged(const ipsm_map_page *work, const json_t *map)
{
    const json_t *model = ipsm_map_page_model(work, map);
    const char *transform = json_string_value(
        json_object_get(model ? model : json_object_get(work->report, "settings"), "transform"));
    return transform && EQUAL(transform, "log");
}

static bool is_bound(const char *suffix)
{
    return strcmp(suffix, "_lower") == 0 || strcmp(suffix, "_upper") == 0;
}

static const char *caption(ipsm_map_page *work, const json_t *map, const ipsm_target *target)
{
    static const char *const known[][2] = {
        {"", "Prediction"},
        {"_uncertainty", "Uncertainty"},
        {"_sd", "SD of the error"},
        {"_limiting", "Limiting covariate"},
        {"_effective", "Effective number of samples"},
    };
    static const char probability[] = "_probability_";
    const char *suffix = ipsm_report_suffix(map);
    for (size_t i = 0; i < TILE_COUNT(known); i++)
        if (strcmp(suffix, known[i][0]) == 0)
            return known[i][1];
    if (is_bound(suffix)) {
        double level =
            ipsm_json_get(json_object_get(ipsm_map_page_model(work, map), "interval"), "level");
        return CPLSPrintf("%g%% interval: %s end", 100 * level, suffix + 1);
    }
    if (!STARTS_WITH(suffix, probability))
        return json_string_value(json_object_get(map, "name"));
    // Files bear the codes of classes whose labels do not suit them.
    const char *label = suffix + strlen(probability), *coded = NULL;
    bool named = false;
    for (size_t i = 0; target && i < target->category_count; i++) {
        named = named || strcmp(label, target->categories[i].name) == 0;
        if (strcmp(label, CPLSPrintf("%.0f", target->categories[i].code)) == 0)
            coded = target->categories[i].name;
    }
    return CPLSPrintf("Probability of %.200s", coded && !named ? coded : label);
}

static const char *explanation(const char *suffix)
{
    static const char *const notes[][2] = {
        {"_uncertainty", "1 minus the similarity of the most similar sample: high where no sample "
                         "stands for the place."},
        {"_limiting", "The covariate in which a cell differs most from its most similar sample."},
        {"_effective", "How many samples of equal weight a prediction rests on."},
    };
    for (size_t i = 0; i < TILE_COUNT(notes); i++)
        if (strcmp(suffix, notes[i][0]) == 0)
            return notes[i][1];
    return NULL;
}

static void add_points(ipsm_map_page *work, ipsm_map_view *view, const ipsm_target *target,
                       bool coloured)
{
    size_t count = work->samples->count, shown = TILE_MIN(count, work->most_points);
    ipsm_point *points = TILE_NEW(&work->page.arena, ipsm_point, shown);
    for (size_t n = 0; points && n < shown; n++) {
        size_t i = ipsm_nth_shown(n, shown, count);
        if (!isnan(target->values[i]))
            points[view->point_count++] =
                (ipsm_point){work->samples->items[i].x, work->samples->items[i].y,
                             coloured ? target->values[i] : NAN};
    }
    view->points = points;
}

// The maps of a target share a ramp with their namesakes at other depths.
static bool same_property(const ipsm_map_page *work, const json_t *first, const json_t *second)
{
    if (!json_object_get(json_object_get(work->report, "settings"), "depths"))
        return ipsm_same_target(first, second);
    const char *one = json_string_value(json_object_get(first, "target"));
    const char *other = json_string_value(json_object_get(second, "target"));
    const char *depth = strrchr(one, '_');
    return depth && strncmp(one, other, (size_t)(depth - one)) == 0 &&
           strrchr(other, '_') == other + (depth - one);
}

static void stretch(const ipsm_map_page *work, const json_t *map, ipsm_map_view *view)
{
    const char *suffix = ipsm_report_suffix(map);
    size_t cells = tile_cells(tile_whole(view->shape));
    if (STARTS_WITH(suffix, "_probability")) {
        view->low = 0;
        view->high = 1;
    }
    for (size_t i = 0; i < work->previews.count; i++) {
        // The two ends of an interval are read against each other.
        const char *its = ipsm_report_suffix(ipsm_map_page_map(work, i));
        if (same_property(work, map, ipsm_map_page_map(work, i)) &&
            (strcmp(suffix, its) == 0 || (is_bound(suffix) && is_bound(its))))
            ipsm_map_stretch(view, work->previews.cells[i], cells);
    }
    if (strcmp(suffix, "_uncertainty") == 0) {
        view->low = 0;
        view->high = view->high > 0.7 || view->high <= 0 ? 1 : view->high;
    }
    bool in_units = is_bound(suffix) || !*suffix || strcmp(suffix, "_sd") == 0;
    view->logarithmic = in_units && ipsm_map_page_logged(work, map) && view->low > 0;
}

void ipsm_map_page_show_map(ipsm_map_page *work, size_t preview, const ipsm_target *target,
                            bool in_gallery)
{
    ipsm_page *page = &work->page;
    const json_t *map = ipsm_map_page_map(work, preview),
                 *classes = json_object_get(map, "classes");
    const char *suffix = ipsm_report_suffix(map);
    bool uncertainty = strcmp(suffix, "_uncertainty") == 0, spread = strcmp(suffix, "_sd") == 0;
    json_t *labels = classes ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(classes); i++)
        json_array_append(labels, json_object_get(json_array_get(classes, i), "label"));
    ipsm_map_view view = {.grid = &work->previews.grid,
                          .cells = work->previews.cells[preview],
                          .area = sibling(work, map, "_uncertainty"),
                          .shape = work->previews.shape,
                          .ramp = uncertainty || spread ? IPSM_DOUBT_RAMP : IPSM_VALUE_RAMP,
                          .low = INFINITY,
                          .high = -INFINITY,
                          .labels = labels};
    if (!labels)
        stretch(work, map, &view);
    if (target && (!*suffix || uncertainty || spread))
        add_points(work, &view, target, !*suffix);
    ipsm_page_put(page, "<figure><figcaption>%s <small>%s</small></figcaption>\n",
                  in_gallery ? ipsm_show_text(page, map, "name")
                             : ipsm_page_text(page, caption(work, map, target)),
                  ipsm_show_text(page, map, "units"));
    ipsm_page_map(page, &view);
    if (view.points && !*suffix && !in_gallery) {
        ipsm_page_put(page, "<p class=\"note\">Dots are the samples, in the colour of what was "
                            "observed.</p>\n");
        ipsm_show_thinning(page, TILE_MIN(work->samples->count, work->most_points),
                           work->samples->count);
    }
    if (explanation(suffix))
        ipsm_page_put(page, "<p class=\"note\">%s</p>\n", explanation(suffix));
    ipsm_page_put(page, "</figure>\n");
    json_decref(labels);
}

const char *ipsm_report_suffix(const json_t *map)
{
    const json_t *name = json_object_get(map, "name");
    size_t stem = json_string_length(json_object_get(map, "target"));
    return stem < json_string_length(name) ? json_string_value(name) + stem : "";
}
