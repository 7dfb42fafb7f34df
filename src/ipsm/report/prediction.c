// The page of a prediction.
#include "ipsm/data/json.h"
#include "ipsm/report/figures.h"

#include <cpl_string.h>
#include <math.h>
#include <string.h>

enum {
    MOST_TARGETS_IN_FULL = IPSM_USUAL_PREVIEWS / 2,
    FEW_BARS = 5
};

static const ipsm_target *target_of(const ipsm_map_page *work, size_t index)
{
    return &work->samples->targets[work->numbers[index]];
}

static bool is_tuned(const ipsm_map_page *work)
{
    return json_object_get(ipsm_map_page_model(work, json_array_get(work->predictions, 0)),
                           "importance");
}

static const char *check_note(ipsm_map_page *work)
{
    const ipsm_folds *folds = &work->check.folds;
    if (folds->count == 0 && is_tuned(work))
        return "Each site left out in turn. Tuning on all flatters this: see <code>ipsm "
               "validate</code>.";
    if (folds->count == 0)
        return "Each site left out in turn. Far from the samples, errors may be larger.";
    if (folds->count == 1)
        return "Sites held out at random. <code>ipsm validate</code> tries them all, and spatial "
               "blocks too.";
    return ipsm_page_text(&work->page,
                          CPLSPrintf("Cross-validation in %zu random folds. Far from the samples, "
                                     "errors may be larger.",
                                     folds->count));
}

static void show_accuracy(ipsm_map_page *work, size_t index)
{
    ipsm_page *page = &work->page;
    const json_t *map = json_array_get(work->predictions, index);
    const json_t *importance = json_object_get(ipsm_map_page_model(work, map), "importance");
    // A few bars fit under the plot, beside the maps.
    bool stacked = importance && json_array_size(importance) <= FEW_BARS;
    ipsm_page_put(page, "%s", stacked ? "<div class=\"stack\">\n" : "");
    if (work->scores)
        ipsm_show_agreement(page, &work->check.targets[index], json_array_get(work->scores, index),
                            work->most_points, ipsm_map_page_logged(work, map), check_note(work));
    ipsm_show_importance(page, importance);
    ipsm_page_put(page, "%s", stacked ? "</div>\n" : "");
}

// The prediction, its uncertainty and its accuracy make the first row.
static void show_target(ipsm_map_page *work, size_t index)
{
    ipsm_page *page = &work->page;
    const json_t *map = json_array_get(work->predictions, index);
    if (json_array_size(work->predictions) > 1)
        ipsm_page_put(page, "<h2 id=\"target%zu\">%s</h2>\n", index + 1,
                      ipsm_show_text(page, map, "target"));
    ipsm_page_put(page, "<div class=\"figures\">\n");
    for (size_t i = 0; i < work->previews.count; i++) {
        if (!ipsm_same_target(ipsm_map_page_map(work, i), map))
            continue;
        ipsm_map_page_show_map(work, i, target_of(work, index), false);
        if (strcmp(ipsm_report_suffix(ipsm_map_page_map(work, i)), "_uncertainty") == 0)
            show_accuracy(work, index);
    }
    ipsm_page_put(page, "</div>\n");
    if (work->scores) {
        ipsm_show_scores(page, json_array_get(work->scores, index));
        ipsm_show_confusion(page, json_array_get(work->scores, index));
    }
}

static void show_gallery(ipsm_map_page *work)
{
    ipsm_page *page = &work->page;
    size_t count = json_array_size(work->predictions), shown = 0;
    ipsm_page_put(page, "<h2>All targets</h2>\n<div class=\"figures four\">\n");
    for (size_t i = 0; i < work->previews.count; i++)
        if (!*ipsm_report_suffix(ipsm_map_page_map(work, i))) {
            ipsm_map_page_show_map(work, i, NULL, true);
            shown++;
        }
    ipsm_page_put(page, "</div>\n");
    if (shown < count)
        ipsm_page_put(page, "<p class=\"note\">The first %zu of %zu targets.</p>\n", shown, count);
}

static void show_overview(ipsm_map_page *work)
{
    if (json_array_size(work->scores) < 2)
        return;
    ipsm_show_overview(&work->page, work->scores, work->gallery ? 1 : MOST_TARGETS_IN_FULL);
    ipsm_page_put(&work->page, "<p class=\"note\">%s</p>\n", check_note(work));
}

static void show_facts(ipsm_map_page *work)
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

static void show_files(ipsm_map_page *work)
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

static tile_status write_page(ipsm_map_page *work, tile_draft *draft, tile_error *error)
{
    size_t count = json_array_size(work->predictions);
    work->gallery = count > MOST_TARGETS_IN_FULL;
    // A target in full has dots on up to three maps and a plot.
    work->most_points = ipsm_points_allowed(4 * (work->gallery ? 1 : count));
    const char *samples =
        json_string_value(json_object_get(json_object_get(work->report, "settings"), "samples"));
    TILE_TRY(ipsm_show_title(&work->page, count > 1 ? "Soil maps" : "Soil map", work->predictions,
                             CPLSPrintf("Predicted by %s from %.500s",
                                        ipsm_json_string(work->report, "method_title"),
                                        samples ? CPLGetFilename(samples) : "soil samples"),
                             error));
    show_facts(work);
    ipsm_show_warnings(&work->page, json_object_get(work->report, "warnings"));
    if (work->gallery) {
        show_target(work, 0);
        show_gallery(work);
    }
    show_overview(work);
    for (size_t i = 0; i < count && !work->gallery; i++)
        show_target(work, i);
    show_files(work);
    ipsm_show_provenance(&work->page, work->report, &work->previews.grid);
    return ipsm_page_close(&work->page, draft, error);
}

tile_status ipsm_report_prediction(tile_draft *draft, const json_t *report,
                                   const ipsm_previews *previews, const ipsm_samples *samples,
                                   const int *targets, const ipsm_validation *check,
                                   tile_error *error)
{
    ipsm_map_page work = {.report = report,
                          .maps = json_object_get(report, "maps"),
                          .predictions = json_array(),
                          .samples = samples,
                          .numbers = targets,
                          .previews = *previews,
                          .check = *check,
                          .scores = check->targets ? ipsm_validation_json(check) : NULL};
    for (size_t i = 0; i < json_array_size(work.maps); i++)
        if (!*ipsm_report_suffix(json_array_get(work.maps, i)))
            json_array_append(work.predictions, json_array_get(work.maps, i));
    tile_status status = write_page(&work, draft, error);
    json_decref(work.predictions);
    json_decref(work.scores);
    return status;
}
