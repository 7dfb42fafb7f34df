// The page of a prediction.
#include "ipsm/job/json.h"
#include "ipsm/report/report.h"
#include "ipsm/report/sections.h"

#include <cpl_string.h>
#include <math.h>
#include <string.h>

enum {
    MOST_TARGETS_IN_FULL = IPSM_MAX_PREVIEWS / 2,
    FEW_BARS = 5
};

typedef struct {
    ipsm_page page;
    const json_t *report, *maps;
    json_t *predictions;         // those of the maps, one for each target
    const ipsm_samples *samples; // may be NULL
    int *numbers;                // of the targets among those of the samples, which a batch shares
    ipsm_previews previews;
    size_t most_points;
    bool gallery; // the targets are so many that each has its prediction alone
    ipsm_trials check;
    json_t *scores; // of the check, by target; NULL without one
} sheet;

static const json_t *map_of(const sheet *work, size_t preview)
{
    return json_array_get(work->maps, work->previews.of[preview]);
}

static bool same_target(const json_t *first, const json_t *second)
{
    return json_equal(json_object_get(first, "target"), json_object_get(second, "target"));
}

// The preview of another map of the same target, or NULL.
static const float *sibling(const sheet *work, const json_t *map, const char *suffix)
{
    for (size_t i = 0; i < work->previews.count; i++)
        if (same_target(map_of(work, i), map) &&
            strcmp(ipsm_report_suffix(map_of(work, i)), suffix) == 0)
            return work->previews.cells[i];
    return NULL;
}

static const ipsm_target *target_of(const sheet *work, size_t index)
{
    return work->samples ? &work->samples->targets[work->numbers[index]] : NULL;
}

// The entry for the map's target, if that was tuned or calibrated.
static const json_t *model_of(const sheet *work, const json_t *map)
{
    const json_t *models = json_object_get(work->report, "model");
    for (size_t i = 0; i < json_array_size(models); i++)
        if (same_target(json_array_get(models, i), map))
            return json_array_get(models, i);
    return NULL;
}

static bool is_logged(const sheet *work, const json_t *map)
{
    const json_t *model = model_of(work, map);
    const char *transform = json_string_value(
        json_object_get(model ? model : json_object_get(work->report, "settings"), "transform"));
    return transform && EQUAL(transform, "log");
}

static const char *caption(sheet *work, const json_t *map, const ipsm_target *target)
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
    for (size_t i = 0; i < TILE_COUNT(known) && !work->gallery; i++)
        if (strcmp(suffix, known[i][0]) == 0)
            return known[i][1];
    if (strcmp(suffix, "_lower") == 0 || strcmp(suffix, "_upper") == 0) {
        double level = ipsm_json_get(json_object_get(model_of(work, map), "interval"), "level");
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

static void add_points(sheet *work, ipsm_map_view *view, const ipsm_target *target, bool coloured)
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

static void stretch(const sheet *work, const json_t *map, ipsm_map_view *view)
{
    const char *suffix = ipsm_report_suffix(map);
    size_t cells = tile_cells(tile_whole(view->shape));
    if (STARTS_WITH(suffix, "_probability")) {
        view->low = 0;
        view->high = 1;
    }
    ipsm_map_stretch(view, view->cells, cells);
    if (strcmp(suffix, "_uncertainty") == 0) {
        view->low = 0;
        view->high = view->high > 0.7 || view->high <= 0 ? 1 : view->high;
    }
    // The two ends of an interval are read against each other.
    const float *other = strcmp(suffix, "_lower") == 0   ? sibling(work, map, "_upper")
                         : strcmp(suffix, "_upper") == 0 ? sibling(work, map, "_lower")
                                                         : NULL;
    if (other)
        ipsm_map_stretch(view, other, cells);
    bool in_units = other || !*suffix || strcmp(suffix, "_sd") == 0;
    view->logarithmic = in_units && is_logged(work, map) && view->low > 0;
}

static void show_map(sheet *work, size_t preview, const ipsm_target *target)
{
    ipsm_page *page = &work->page;
    const json_t *map = map_of(work, preview), *classes = json_object_get(map, "classes");
    const char *suffix = ipsm_report_suffix(map);
    bool doubt = strcmp(suffix, "_uncertainty") == 0, spread = strcmp(suffix, "_sd") == 0;
    json_t *labels = classes ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(classes); i++)
        json_array_append(labels, json_object_get(json_array_get(classes, i), "label"));
    ipsm_map_view view = {.grid = &work->previews.grid,
                          .cells = work->previews.cells[preview],
                          .area = sibling(work, map, "_uncertainty"),
                          .shape = work->previews.shape,
                          .ramp = doubt || spread ? IPSM_DOUBT_RAMP : IPSM_VALUE_RAMP,
                          .low = INFINITY,
                          .high = -INFINITY,
                          .labels = labels};
    stretch(work, map, &view);
    if (target && (!*suffix || doubt || spread))
        add_points(work, &view, target, !*suffix);
    ipsm_page_put(page, "<figure><figcaption>%s <small>%s</small></figcaption>\n",
                  ipsm_page_text(page, caption(work, map, target)),
                  ipsm_show_text(page, map, "units"));
    ipsm_page_map(page, &view);
    if (view.points && !*suffix && (!work->gallery || preview == 0)) {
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

static bool is_tuned(const sheet *work)
{
    return json_object_get(model_of(work, json_array_get(work->predictions, 0)), "importance");
}

static const char *check_note(sheet *work)
{
    const ipsm_folds *folds = &work->check.folds;
    if (folds->count == 0 && is_tuned(work))
        return "Each site is predicted from the others. Tuning saw them all, which flatters this; "
               "<code>ipsm validate --tune</code> does not.";
    if (folds->count == 0)
        return "Each site is predicted from the others. Far from them, errors may be larger.";
    if (folds->count == 1)
        return "Sites held out at random. <code>ipsm validate</code> tries them all, and spatial "
               "blocks too.";
    return ipsm_page_text(&work->page,
                          CPLSPrintf("Cross-validation in %zu random folds. Far from the samples, "
                                     "errors may be larger.",
                                     folds->count));
}

static void show_accuracy(sheet *work, size_t index)
{
    ipsm_page *page = &work->page;
    const json_t *map = json_array_get(work->predictions, index);
    const json_t *importance = json_object_get(model_of(work, map), "importance");
    // A few bars fit under the plot, beside the maps.
    bool stacked = importance && json_array_size(importance) <= FEW_BARS;
    ipsm_page_put(page, "%s", stacked ? "<div class=\"stack\">\n" : "");
    if (work->scores)
        ipsm_show_agreement(page, &work->check.trials[index], json_array_get(work->scores, index),
                            work->most_points, is_logged(work, map), check_note(work));
    ipsm_show_importance(page, importance);
    ipsm_page_put(page, "%s", stacked ? "</div>\n" : "");
}

// The prediction, its uncertainty and its accuracy make the first row.
static void show_target(sheet *work, size_t index)
{
    ipsm_page *page = &work->page;
    const json_t *map = json_array_get(work->predictions, index);
    if (json_array_size(work->predictions) > 1)
        ipsm_page_put(page, "<h2 id=\"target%zu\">%s</h2>\n", index + 1,
                      ipsm_show_text(page, map, "target"));
    ipsm_page_put(page, "<div class=\"figures\">\n");
    for (size_t i = 0; i < work->previews.count; i++) {
        if (!same_target(map_of(work, i), map))
            continue;
        show_map(work, i, target_of(work, index));
        if (strcmp(ipsm_report_suffix(map_of(work, i)), "_uncertainty") == 0)
            show_accuracy(work, index);
    }
    ipsm_page_put(page, "</div>\n");
    if (work->scores)
        ipsm_show_scores(page, json_array_get(work->scores, index));
}

static void show_gallery(sheet *work)
{
    ipsm_page *page = &work->page;
    size_t count = json_array_size(work->predictions);
    ipsm_page_put(page, "<div class=\"figures four\">\n");
    for (size_t i = 0; i < work->previews.count; i++)
        show_map(work, i, target_of(work, i));
    ipsm_page_put(page, "</div>\n<p class=\"note\">");
    if (work->previews.count < count)
        ipsm_page_put(page, "The first %zu of %zu targets. ", work->previews.count, count);
    ipsm_page_put(page, "Each map has a scale of colours of its own.</p>\n");
}

static void show_overview(sheet *work)
{
    if (json_array_size(work->scores) < 2)
        return;
    if (work->gallery)
        ipsm_page_put(&work->page, "<h2>Accuracy</h2>\n");
    ipsm_show_overview(&work->page, work->scores, work->gallery ? 0 : MOST_TARGETS_IN_FULL);
    ipsm_page_put(&work->page, "<p class=\"note\">%s</p>\n", check_note(work));
}

static void show_facts(sheet *work)
{
    ipsm_page *page = &work->page;
    const json_t *statistics = json_object_get(work->report, "statistics");
    const json_t *samples = json_object_get(work->report, "samples");
    double least = INFINITY;
    for (size_t i = 0; i < json_array_size(work->predictions); i++)
        least = fmin(least, ipsm_json_get(json_array_get(work->predictions, i), "cells"));
    ipsm_page_put(page, "<div class=\"facts\">\n");
    ipsm_page_fact(page, ipsm_show_number(page, samples, "used"),
                   CPLSPrintf("of %s samples used", ipsm_show_number(page, samples, "rows")));
    ipsm_page_fact(
        page,
        ipsm_page_number(page, (double)json_array_size(json_object_get(statistics, "layers"))),
        "covariates");
    ipsm_page_fact(page, ipsm_show_number(page, statistics, "cells"), "cells in the area");
    ipsm_page_fact(page,
                   ipsm_page_percent(page, fmin(least / ipsm_json_get(statistics, "cells"), 1)),
                   "of them predicted");
    if (json_array_size(work->scores) == 1)
        ipsm_show_headline(page, json_array_get(work->scores, 0));
    ipsm_page_put(page, "</div>\n");
}

static void show_files(sheet *work)
{
    ipsm_page *page = &work->page;
    ipsm_page_put(page, "<h2>Files</h2>\n");
    ipsm_page_table(page, "Map|Cells|Mean|SD|Least|Greatest");
    for (size_t i = 0; i < json_array_size(work->maps); i++) {
        const json_t *map = json_array_get(work->maps, i);
        const char *path = json_string_value(json_object_get(map, "path"));
        ipsm_page_put(page, "<tr><td>%s<td>%s<td>%s<td>%s<td>%s<td>%s</tr>\n",
                      ipsm_page_text(page, CPLGetFilename(path ? path : "")),
                      ipsm_show_number(page, map, "cells"), ipsm_show_number(page, map, "mean"),
                      ipsm_show_number(page, map, "sd"), ipsm_show_number(page, map, "min"),
                      ipsm_show_number(page, map, "max"));
    }
    ipsm_page_end_table(page);
}

// False unless the samples have every target of the page.
static bool find_targets(sheet *work, const ipsm_samples *samples)
{
    size_t found = 0;
    for (int t = 0; t < samples->target_count; t++) {
        json_t *name = ipsm_json_text(samples->targets[t].name);
        for (size_t i = 0; i < json_array_size(work->predictions); i++)
            if (json_equal(json_object_get(json_array_get(work->predictions, i), "target"), name)) {
                work->numbers[i] = t;
                found++;
            }
        json_decref(name);
    }
    return found == json_array_size(work->predictions);
}

static tile_status check(sheet *work, ipsm_survey *survey, const ipsm_estimate *left_out)
{
    size_t count = json_array_size(work->predictions);
    work->numbers = TILE_NEW(&survey->arena, int, count);
    if (!work->numbers || !find_targets(work, &survey->samples))
        return TILE_OK;
    work->samples = &survey->samples;
    TILE_TRY(ipsm_trials_quick(&work->check, survey, work->numbers, (int)count, left_out));
    work->scores = work->check.trials ? ipsm_trials_json(&work->check) : NULL;
    return TILE_OK;
}

static tile_status write_page(sheet *work, tile_draft *draft, tile_error *error)
{
    size_t count = json_array_size(work->predictions);
    work->gallery = count > MOST_TARGETS_IN_FULL;
    work->most_points = ipsm_points_allowed(work->previews.count + (work->gallery ? 0 : count));
    const char *samples =
        json_string_value(json_object_get(json_object_get(work->report, "settings"), "samples"));
    TILE_TRY(ipsm_show_title(&work->page, count > 1 ? "Soil maps" : "Soil map", work->predictions,
                             CPLSPrintf("Predicted by %s iPSM from %.500s",
                                        is_tuned(work) ? "tuned" : "plain",
                                        samples ? CPLGetFilename(samples) : "soil samples"),
                             error));
    show_facts(work);
    ipsm_show_warnings(&work->page, json_object_get(work->report, "warnings"));
    if (work->gallery)
        show_gallery(work);
    show_overview(work);
    for (size_t i = 0; i < count && !work->gallery; i++)
        show_target(work, i);
    show_files(work);
    ipsm_show_provenance(&work->page, work->report, &work->previews.grid);
    return ipsm_page_close(&work->page, draft, error);
}

tile_status ipsm_report_prediction(tile_draft *draft, ipsm_job *job, ipsm_survey *survey,
                                   const ipsm_estimate *left_out, const ipsm_previews *previews,
                                   const char *const *files)
{
    sheet work = {.report = job->report,
                  .maps = json_object_get(job->report, "maps"),
                  .predictions = json_array()};
    for (size_t i = 0; i < json_array_size(work.maps); i++)
        if (!*ipsm_report_suffix(json_array_get(work.maps, i)))
            json_array_append(work.predictions, json_array_get(work.maps, i));
    tile_arena arena = {0};
    tile_status status = TILE_OK;
    if (previews && previews->maps)
        work.previews = *previews;
    else
        status = ipsm_previews_read(&work.previews, work.maps, files, &arena, &job->error);
    if (status == TILE_OK && survey && (status = check(&work, survey, left_out)) != TILE_OK)
        job->error = survey->job->error;
    if (status == TILE_OK)
        status = write_page(&work, draft, &job->error);
    json_decref(work.predictions);
    json_decref(work.scores);
    tile_arena_clear(&arena);
    return status;
}
