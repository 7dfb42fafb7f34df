// The page of a validation.
#include "ipsm/report/report.h"
#include "ipsm/report/sections.h"

#include <cpl_string.h>
#include <ctype.h>
#include <math.h>

enum {
    MOST_TARGETS_IN_FULL = 12,
    MOST_FOLDS_MAPPED = 27
};

static void show_facts(ipsm_page *page, const ipsm_scores *scores)
{
    const ipsm_interval_scores *interval = &scores->interval;
    ipsm_page_put(page, "<div class=\"facts\">\n");
    ipsm_page_fact(page, ipsm_page_number(page, (double)scores->count), "samples held out");
    ipsm_show_headline(page, scores);
    if (interval->level > 0) {
        ipsm_page_fact(page, ipsm_page_percent(page, interval->coverage),
                       CPLSPrintf("inside the %g%% interval", 100 * interval->level));
        ipsm_page_fact(page, ipsm_page_number(page, interval->width), "its mean width");
    }
    ipsm_page_fact(page, ipsm_page_percent(page, scores->unpredicted_share), "left unpredicted");
    ipsm_page_put(page, "</div>\n");
}

static void show_errors(ipsm_page *page, const ipsm_validation *validation,
                        const ipsm_held_out *held_out, size_t most_points)
{
    size_t shown = TILE_MIN(most_points, held_out->count), count = 0;
    ipsm_point *points = TILE_NEW(&page->arena, ipsm_point, shown);
    float *errors = TILE_NEW(&page->arena, float, shown);
    if (!points || !errors)
        return;
    bool classes = held_out->target->categories != NULL;
    for (size_t n = 0; n < shown; n++) {
        size_t i = ipsm_nth_shown(n, shown, held_out->count);
        double error = held_out->outcomes[i].predicted - held_out->outcomes[i].observed;
        if (isnan(held_out->outcomes[i].observed))
            continue;
        errors[count] = (float)error;
        points[count++] = (ipsm_point){validation->held->items[i].x, validation->held->items[i].y,
                                       classes && !isnan(error) ? error == 0 : error};
    }
    static const ipsm_map_class found[] = {{"wrong", IPSM_ORANGE}, {"right", IPSM_BLUE}};
    ipsm_map_view view = {.grid = &validation->inputs->engine->stack.grid,
                          .points = points,
                          .point_count = count,
                          .ramp = IPSM_ERROR_RAMP,
                          .classes = classes ? found : NULL,
                          .class_count = classes ? TILE_COUNT(found) : 0};
    ipsm_map_stretch(&view, errors, count);
    view.high = fmax(view.high, -view.low);
    view.low = -view.high;
    ipsm_page_put(page, "<figure><figcaption>%s</figcaption>\n",
                  classes ? "Where the class was found" : "Errors: predicted minus observed");
    ipsm_page_map(page, &view);
    ipsm_show_thinning(page, shown, held_out->count);
    ipsm_page_put(page, "</figure>\n");
}

static void show_folds(ipsm_page *page, const ipsm_validation *validation, size_t most_points)
{
    const ipsm_samples *held = validation->held;
    size_t shown = TILE_MIN(most_points, held->count);
    ipsm_point *points = TILE_NEW(&page->arena, ipsm_point, shown);
    ipsm_map_class *folds = TILE_NEW(&page->arena, ipsm_map_class, validation->folds.count);
    if (!points || !folds)
        return;
    for (size_t n = 0; n < shown; n++) {
        size_t i = ipsm_nth_shown(n, shown, held->count);
        points[n] =
            (ipsm_point){held->items[i].x, held->items[i].y, (double)validation->folds.of[i]};
    }
    for (size_t i = 0; i < validation->folds.count; i++)
        folds[i] = (ipsm_map_class){validation->folds.names[i], ipsm_class_colour(i)};
    ipsm_page_put(page, "<figure><figcaption>Folds</figcaption>\n");
    ipsm_page_map(page, &(ipsm_map_view){.grid = &validation->inputs->engine->stack.grid,
                                         .points = points,
                                         .point_count = shown,
                                         .classes = folds,
                                         .class_count = validation->folds.count});
    ipsm_show_thinning(page, shown, held->count);
    ipsm_page_put(page, "</figure>\n");
}

static void say_weighting(ipsm_page *page, const ipsm_scores *scores)
{
    bool classes = scores->target->categories;
    const ipsm_design_mean *first = classes ? &scores->right : &scores->error,
                           *squares = &scores->squared_error;
    ipsm_page_put(page,
                  "<p>Each site counts for the area that it stands for in the sampling design, so "
                  "these scores are estimates for %s ha.",
                  ipsm_page_number(page, first->hectares));
    if (!isnan(first->lower))
        ipsm_page_put(page, " The %g%% interval of the %s is <b>%s to %s</b>.", 100 * first->level,
                      classes ? "accuracy" : "ME",
                      ipsm_page_number(page, classes ? fmax(first->lower, 0) : first->lower),
                      ipsm_page_number(page, classes ? fmin(first->upper, 1) : first->upper));
    if (!classes && !isnan(squares->lower))
        ipsm_page_put(page, " That of the RMSE is <b>%s to %s</b>.",
                      ipsm_page_number(page, sqrt(fmax(squares->lower, 0))),
                      ipsm_page_number(page, sqrt(squares->upper)));
    ipsm_page_put(page, "</p>\n");
}

static void show_target(ipsm_page *page, const ipsm_validation *validation, size_t index)
{
    size_t count = TILE_MIN((size_t)validation->held->target_count, MOST_TARGETS_IN_FULL);
    size_t most_points = ipsm_points_allowed(2 * count + 1);
    const ipsm_scores *scores = &validation->scores[index];
    if (count > 1)
        ipsm_page_put(page, "<h2 id=\"target%zu\">%s</h2>\n", index + 1,
                      ipsm_page_text(page, scores->target->name));
    show_facts(page, scores);
    ipsm_say_accuracy(page, "In short", "each sample is predicted without its own value", scores,
                      "");
    bool with_folds =
        index == 0 && validation->folds.count > 1 && validation->folds.count <= MOST_FOLDS_MAPPED;
    ipsm_page_put(page, "<div class=\"figures%s\">\n",
                  with_folds && validation->importance[index].count > 0 ? " four" : "");
    ipsm_show_agreement(page, &validation->targets[index], scores, most_points,
                        validation->method.transform == IPSM_LOG_TRANSFORM,
                        "No sample took part in its own prediction.");
    show_errors(page, validation, &validation->targets[index], most_points);
    ipsm_show_importance(page, &validation->importance[index]);
    if (with_folds)
        show_folds(page, validation, most_points);
    ipsm_page_put(page, "</div>\n");
    ipsm_show_scores(page, scores, "The method", NULL);
    if (scores->weighted)
        say_weighting(page, scores);
    ipsm_show_uncertainty_classes(page, scores);
    ipsm_show_confusion(page, scores);
}

// Apart from one table, the page is about the first method.
tile_status ipsm_report_validation(tile_draft *draft, const ipsm_run_facts *run,
                                   const ipsm_validation *validations, size_t count,
                                   tile_error *error)
{
    size_t targets = (size_t)validations->held->target_count;
    const char **names = TILE_NEW(&validations->inputs->arena, const char *, targets);
    if (!names)
        return tile_no_memory(error);
    for (size_t t = 0; t < targets; t++)
        names[t] = validations->held->targets[t].name;
    const char *method = validations->method.method->title;
    ipsm_page page;
    TILE_TRY(ipsm_show_title(&page, run, "Validation", names, targets,
                             CPLSPrintf("%c%s, validated by %s", toupper(*method), method + 1,
                                        ipsm_folds_describe(&validations->folds)),
                             error));
    ipsm_show_methods(&page, validations, count);
    if (targets > 1)
        ipsm_show_overview(&page, validations->scores, NULL, targets, MOST_TARGETS_IN_FULL);
    for (size_t t = 0; t < targets && t < MOST_TARGETS_IN_FULL; t++)
        show_target(&page, validations, t);
    ipsm_show_formulas(&page, &validations->formulas);
    ipsm_show_warnings(&page, &run->notes);
    ipsm_show_provenance(&page, run, validations->inputs);
    return ipsm_page_close(&page, draft, error);
}
