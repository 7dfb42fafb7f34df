// The page of a prediction.
#include "ipsm/job/json.h"
#include "ipsm/report/report.h"
#include "ipsm/report/sections.h"
#include "ipsm/similarity/model.h"

#include <cpl_string.h>
#include <math.h>
#include <string.h>

enum {
    MOST_TARGETS_CHECKED = IPSM_MAX_PREVIEWS / 2
};

typedef struct {
    ipsm_page page;
    const json_t *report, *maps;
    const ipsm_samples *samples; // may be NULL
    ipsm_previews previews;
    size_t most_points;
    bool gallery; // the targets are so many that each has its prediction alone
    ipsm_trials check;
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

static const ipsm_target *target_of(const sheet *work, int number)
{
    return work->samples && number < work->samples->target_count ? &work->samples->targets[number]
                                                                 : NULL;
}

static const char *caption(sheet *work, const json_t *map, const ipsm_target *target)
{
    static const char *const known[][2] = {
        {"", "Prediction"},
        {"_uncertainty", "Uncertainty"},
        {"_lower", "Lower end of the interval"},
        {"_upper", "Upper end of the interval"},
        {"_sd", "Standard deviation of the error"},
        {"_limiting", "Limiting covariate"},
        {"_effective", "Effective number of samples"},
    };
    const char *suffix = ipsm_report_suffix(map);
    for (size_t i = 0; i < TILE_COUNT(known) && !work->gallery; i++)
        if (strcmp(suffix, known[i][0]) == 0)
            return known[i][1];
    for (size_t i = 0; target && i < target->category_count; i++)
        if (strcmp(suffix, CPLSPrintf("_probability_%.0f", target->categories[i].code)) == 0)
            return ipsm_page_text(&work->page,
                                  CPLSPrintf("Probability of %.200s", target->categories[i].name));
    return ipsm_show_text(&work->page, map, "name");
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
    ipsm_page_put(page, "<figure><figcaption>%s</figcaption>\n", caption(work, map, target));
    ipsm_page_map(page, &view);
    if (view.points && !*suffix && (!work->gallery || preview == 0)) {
        ipsm_page_put(page, "<p class=\"note\">Dots are the samples, in the colour of what was "
                            "observed.</p>\n");
        ipsm_show_thinning(page, TILE_MIN(work->samples->count, work->most_points),
                           work->samples->count);
    }
    if (doubt)
        ipsm_page_put(page, "<p class=\"note\">1 minus the similarity of the most similar sample: "
                            "high where no sample stands for the place.</p>\n");
    ipsm_page_put(page, "</figure>\n");
    json_decref(labels);
}

static const char *check_note(sheet *work)
{
    const ipsm_folds *folds = &work->check.folds;
    if (folds->count == 0)
        return "Each sample was predicted from the others, by a model that was tuned on all: "
               "expect a little less from new samples. <code>ipsm validate --tune</code> measures "
               "that.";
    if (folds->count == 1)
        return "Sites held out at random. <code>ipsm validate</code> tries them all, and spatial "
               "blocks too.";
    return ipsm_page_text(&work->page,
                          CPLSPrintf("Cross-validation in %zu random folds. Far from the samples, "
                                     "errors may be larger.",
                                     folds->count));
}

static void show_target(sheet *work, const json_t *map, int number)
{
    ipsm_page *page = &work->page;
    ipsm_page_put(page, "<div class=\"figures\">\n");
    for (size_t i = 0; i < work->previews.count; i++)
        if (same_target(map_of(work, i), map))
            show_map(work, i, target_of(work, number));
    json_t *scores = NULL;
    if (work->check.trials && number < MOST_TARGETS_CHECKED && target_of(work, number)) {
        scores = ipsm_trial_metrics(&work->check.trials[number]);
        ipsm_show_agreement(page, &work->check.trials[number], scores, work->most_points,
                            check_note(work));
    }
    const json_t *models = json_object_get(work->report, "model");
    for (size_t i = 0; i < json_array_size(models); i++)
        if (same_target(json_array_get(models, i), map))
            ipsm_show_importance(page, json_object_get(json_array_get(models, i), "importance"));
    ipsm_page_put(page, "</div>\n");
    if (scores)
        ipsm_show_scores(page, scores);
    json_decref(scores);
}

static void show_targets(sheet *work, size_t count)
{
    int number = 0;
    for (size_t i = 0; i < work->previews.count; i++) {
        const json_t *map = map_of(work, i);
        if (*ipsm_report_suffix(map))
            continue;
        if (count > 1)
            ipsm_page_put(&work->page, "<h2 id=\"target%d\">%s</h2>\n", number + 1,
                          ipsm_show_text(&work->page, map, "target"));
        show_target(work, map, number++);
    }
}

static void show_gallery(sheet *work, size_t count)
{
    ipsm_page_put(&work->page, "<div class=\"figures\">\n");
    for (size_t i = 0; i < work->previews.count; i++)
        show_map(work, i, target_of(work, (int)i));
    ipsm_page_put(&work->page, "</div>\n");
    if (work->previews.count < count)
        ipsm_page_put(&work->page, "<p class=\"note\">The first %zu of %zu targets.</p>\n",
                      work->previews.count, count);
}

static void show_facts(sheet *work)
{
    ipsm_page *page = &work->page;
    const json_t *statistics = json_object_get(work->report, "statistics");
    const json_t *samples = json_object_get(work->report, "samples");
    double least = INFINITY;
    for (size_t i = 0; i < json_array_size(work->maps); i++)
        if (!*ipsm_report_suffix(json_array_get(work->maps, i)))
            least = fmin(least, ipsm_json_get(json_array_get(work->maps, i), "cells"));
    ipsm_page_put(page, "<div class=\"facts\">\n");
    ipsm_page_fact(page, ipsm_show_number(page, samples, "used"),
                   CPLSPrintf("of %s samples used", ipsm_show_number(page, samples, "rows")));
    ipsm_page_fact(
        page,
        ipsm_page_number(page, (double)json_array_size(json_object_get(statistics, "layers"))),
        "covariates");
    ipsm_page_fact(page, ipsm_show_number(page, statistics, "cells"), "cells in the mapping area");
    ipsm_page_fact(page,
                   ipsm_page_percent(page, fmin(least / ipsm_json_get(statistics, "cells"), 1)),
                   "of them predicted");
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

static tile_status check(sheet *work, ipsm_survey *survey)
{
    ipsm_job *job = survey->job;
    // Tuning in every fold would take far longer than the map, and so would the paper's kernels.
    if (ipsm_job_flag(job, "tune") || ipsm_job_find(job, "model") ||
        ipsm_job_number(job, "kernel", IPSM_TUNED) != IPSM_TUNED)
        return TILE_OK;
    return ipsm_trials_quick(&work->check, survey, MOST_TARGETS_CHECKED);
}

static tile_status write_page(sheet *work, tile_draft *draft, ipsm_job *job, ipsm_survey *survey,
                              const json_t *predictions)
{
    size_t count = json_array_size(predictions);
    if (survey && !work->gallery)
        TILE_TRY(check(work, survey));
    work->most_points = ipsm_points_allowed(work->previews.count + (work->gallery ? 0 : count));
    const char *samples =
        json_string_value(json_object_get(json_object_get(work->report, "settings"), "samples"));
    bool tuned = json_array_size(
        json_object_get(json_array_get(json_object_get(work->report, "model"), 0), "importance"));
    TILE_TRY(
        ipsm_show_title(&work->page, count > 1 ? "Soil maps" : "Soil map", predictions,
                        CPLSPrintf("Predicted by %s iPSM from %.500s", tuned ? "tuned" : "plain",
                                   samples ? CPLGetFilename(samples) : "soil samples"),
                        &job->error));
    show_facts(work);
    ipsm_show_warnings(&work->page, json_object_get(work->report, "warnings"));
    (work->gallery ? show_gallery : show_targets)(work, count);
    show_files(work);
    ipsm_show_provenance(&work->page, work->report, &work->previews.grid);
    return ipsm_page_close(&work->page, draft, &job->error);
}

tile_status ipsm_report_prediction(tile_draft *draft, ipsm_job *job, ipsm_survey *survey,
                                   const ipsm_previews *previews, const char *const *files)
{
    sheet work = {.report = job->report,
                  .maps = json_object_get(job->report, "maps"),
                  .samples = survey ? &survey->samples : NULL};
    tile_arena arena = {0};
    tile_status status = TILE_OK;
    if (previews && previews->maps)
        work.previews = *previews;
    else
        status = ipsm_previews_read(&work.previews, work.maps, files, &arena, &job->error);
    json_t *predictions = json_array();
    for (size_t i = 0; i < json_array_size(work.maps); i++)
        if (!*ipsm_report_suffix(json_array_get(work.maps, i)))
            json_array_append(predictions, json_array_get(work.maps, i));
    work.gallery = json_array_size(predictions) > MOST_TARGETS_CHECKED;
    if (status == TILE_OK)
        status = write_page(&work, draft, job, survey, predictions);
    json_decref(predictions);
    tile_arena_clear(&arena);
    return status;
}
