// The page of a prediction: for each target its map, totals and accuracy, and where not to trust
// it.
#include "base/secrets.h"
#include "ipsm/report/figures.h"

#include <cpl_string.h>
#include <math.h>
#include <string.h>

enum {
    MOST_TARGETS_IN_FULL = 12,
    MOST_FILES_IN_VIEW = 24
};

// The maps that say how far to trust a prediction.
static const ipsm_result uncertainty_maps[] = {IPSM_APPLICABLE, IPSM_UNCERTAINTY, IPSM_SD,
                                               IPSM_LOWER, IPSM_UPPER};

static void heading(ipsm_map_page *work, const char *text)
{
    ipsm_page_put(&work->page, "<h%d>%s</h%d>\n", work->level, text, work->level);
}

// The index of the map's target in a validation, or -1.
static int scored_as(const ipsm_validation *validation, const ipsm_product_file *map)
{
    for (int t = 0; validation->scores && t < validation->held->target_count; t++)
        if (strcmp(validation->scores[t].target->name, map->map->target->name) == 0)
            return t;
    return -1;
}

static const char *check_note(ipsm_map_page *work)
{
    const ipsm_folds *folds = &work->results->among.folds;

    if (folds->count == 0 && work->results->product->maps->fit->method->save)
        return "Each site left out in turn. Tuning on all flatters this: see <code>ipsm "
               "validate</code>.";
    if (folds->count == 0)
        return "Each site left out in turn.";
    if (folds->count == 1)
        return "Sites held out at random. <code>ipsm validate</code> tries them all.";
    return ipsm_page_text(&work->page,
                          CPLSPrintf("Cross-validation in %d random folds.", (int)folds->count));
}

static void show_facts(ipsm_map_page *work)
{
    ipsm_page *page = &work->page;
    const ipsm_product *product = work->results->product;
    const ipsm_samples *samples = &product->inputs->samples;
    size_t warnings = work->results->run.notes.count;
    double least = INFINITY, area = (double)product->area_cells;
    for (size_t i = 0; i < work->count; i++)
        if (!work->predictions[i]->map->formula)
            least = fmin(least, work->predictions[i]->figures[MA_COUNT]);
    ipsm_page_put(page, "<div class=\"facts\">\n");
    ipsm_page_fact(page, ipsm_page_number(page, (double)samples->count),
                   CPLSPrintf("of %s samples used", ipsm_page_number(page, (double)samples->rows)));
    ipsm_page_fact(page, ipsm_page_number(page, product->inputs->count), "covariates");
    ipsm_page_fact(page, ipsm_page_number(page, area), "cells in the area");
    ipsm_page_fact(page, ipsm_page_percent(page, fmin(least / area, 1)), "of them predicted");
    if (warnings > 0)
        ipsm_page_fact(page, ipsm_page_number(page, (double)warnings),
                       CPLSPrintf("<a href=\"#warnings\">warning%s</a>", warnings == 1 ? "" : "s"));
    ipsm_page_put(page, "</div>\n");
}

static void show_doubts(ipsm_page *page, const ipsm_fitted_target *fitted)
{
    if (fitted->doubt_count == 0)
        return;
    ipsm_page_put(
        page,
        "<h3>Doubtful samples</h3>\n<p>These lie far from what the other samples predict. They "
        "count in the map, so check their values and coordinates.</p>\n");
    ipsm_page_table(page, "Line|Value|Predicted|Missed by (SDs)");
    for (const ipsm_doubt *doubt = fitted->doubts; doubt < fitted->doubts + fitted->doubt_count;
         doubt++)
        ipsm_page_put(page, "<tr><td>%lld<td>%s<td>%s<td>%s</tr>\n", (long long)doubt->line,
                      ipsm_page_number(page, doubt->value),
                      ipsm_page_number(page, doubt->predicted),
                      ipsm_page_fixed(page, doubt->sds, 1));
    ipsm_page_end_table(page);
}

static void show_accuracy(ipsm_map_page *work, const ipsm_product_file *map)
{
    ipsm_page *page = &work->page;
    const ipsm_results *results = work->results;
    int index = scored_as(&results->among, map), away_index = scored_as(&results->away, map);
    // A change has scores only if sites were revisited.
    const ipsm_change_result *change = ipsm_change_of(work, map);
    if (change && change->surveys.revisited == 0)
        index = away_index = -1;
    const ipsm_scores *among = index < 0 ? NULL : &results->among.scores[index];
    const ipsm_scores *away = away_index < 0 ? NULL : &results->away.scores[away_index];
    heading(work, among || away ? "How accurate it is" : "The samples");
    ipsm_say_accuracy(page, "Among the samples",
                      "a sample is left out and predicted from the others", among,
                      ipsm_units_of(map));
    ipsm_say_accuracy(page, "Away from the samples",
                      "all samples in a block of land are left out together", away,
                      ipsm_units_of(map));
    const ipsm_fitted_target *fitted = &results->product->maps->fit->targets[map->map->source];
    const char *units = ipsm_units_of(map);
    if (among && fitted->map_rmse > 0)
        ipsm_page_put(page,
                      "<p><b>Over this map:</b> when a sample is predicted from as far away as "
                      "the cells are, the typical error is <b>%s%s%s</b>.</p>\n",
                      ipsm_page_number(page, fitted->map_rmse), *units ? " " : "",
                      ipsm_page_text(page, units));
    if (fitted->helpers)
        ipsm_page_put(page, "<p>The map also learns from <b>%s</b>.</p>\n",
                      ipsm_page_text(page, fitted->helpers));
    if (among && !away)
        ipsm_page_put(
            page, "<p>Away from the samples it was not tested, and errors may be larger.</p>\n");
    ipsm_page_put(page, "<div class=\"figures\">\n");
    ipsm_show_samples(work, map);
    if (among)
        ipsm_show_agreement(page, &results->among.targets[index], among, work->most_points,
                            ipsm_results_logged(results, map), check_note(work));
    ipsm_importance importance =
        ipsm_fit_importance(results->product->maps->fit, map->map->source, &page->arena);
    ipsm_show_importance(page, &importance);
    ipsm_page_put(page, "</div>\n");
    if (among) {
        ipsm_show_scores(page, among, "Among the samples", away);
        ipsm_show_confusion(page, among);
        show_doubts(page, fitted);
    }
}

static double cells_at_bounds(const ipsm_product_file *map)
{
    return map->bounded ? map->cells_at_bounds[0] + map->cells_at_bounds[1] : NAN;
}

static void show_uncertainty(ipsm_map_page *work, const ipsm_product_file *map)
{
    ipsm_page *page = &work->page;
    const ipsm_product_file *applicable = ipsm_results_sibling(work->results, map, IPSM_APPLICABLE);
    double outside = applicable ? 1 - applicable->figures[MA_MEAN] : NAN,
           cells = map->figures[MA_COUNT];
    double blank = 1 - cells / (double)work->results->product->area_cells;
    heading(work, "Where the map should not be trusted");
    if (outside > 0)
        ipsm_page_put(page,
                      "<p>Do not rely on the map in <b>%s</b> of its cells: the land there is too "
                      "unlike the sampled land, and the accuracy above does not hold for it.",
                      ipsm_page_percent(page, outside));
    else
        ipsm_page_put(
            page,
            "<p>%sTrust the map least where its uncertainty is high: no sample was taken in "
            "land like that.",
            outside == 0 ? "The model applies in every cell. " : "");
    if (blank > 0)
        ipsm_page_put(page, " There is no prediction for <b>%s</b> of the area.",
                      ipsm_page_percent(page, blank));
    if (cells_at_bounds(map) > 0)
        ipsm_page_put(page, " In %s of the cells the prediction is held at a bound.",
                      ipsm_page_percent(page, cells_at_bounds(map) / cells));
    ipsm_page_put(page, "</p>\n<div class=\"figures\">\n");
    for (size_t i = 0; i < TILE_COUNT(uncertainty_maps); i++)
        ipsm_show_map(work, ipsm_results_sibling(work->results, map, uncertainty_maps[i]),
                      IPSM_BESIDE);
    ipsm_page_put(page, "</div>\n");
}

static void show_other_maps(ipsm_map_page *work, const ipsm_product_file *map)
{
    size_t shown = 0;
    for (size_t i = 0; i < work->results->product->count; i++) {
        const ipsm_product_file *other = &work->results->product->files[i];
        bool wanted = other != map && !(other->map->derived && other->map->result == IPSM_MEAN) &&
                      ipsm_same_target(other, map) && ipsm_results_cells(work->results, other);
        for (size_t k = 0; k < TILE_COUNT(uncertainty_maps) && !map->map->formula; k++)
            wanted = wanted && other->map->result != uncertainty_maps[k];
        if (wanted && shown++ == 0) {
            heading(work, map->map->formula ? "Its error" : "More maps");
            ipsm_page_put(&work->page, "<div class=\"figures\">\n");
        }
        if (wanted)
            ipsm_show_map(work, other, IPSM_BESIDE);
    }
    ipsm_page_put(&work->page, "%s", shown ? "</div>\n" : "");
}

static void explain_formula(ipsm_map_page *work, const ipsm_formula *formula)
{
    ipsm_page *page = &work->page;
    ipsm_page_put(page,
                  "<p>The map shows the %s <code>%s</code>%s. It comes from %zu realisations: maps "
                  "of the soil that all fit the samples.</p>\n",
                  formula->condition ? "probability that" : "expected value of",
                  ipsm_page_text(page, formula->text), formula->condition ? ", from 0 to 1" : "",
                  ipsm_realisation_count(&work->results->product->maps->realisations));
}

static void show_target(ipsm_map_page *work, size_t index)
{
    ipsm_page *page = &work->page;
    const ipsm_product_file *map = work->predictions[index];
    const ipsm_map_totals *totals = ipsm_totals_of(work, map);
    ipsm_page_put(page, "<section id=\"target%zu\">\n", index + 1);
    if (index > 0)
        ipsm_page_put(page, "<h2>%s</h2>\n", ipsm_page_text(page, map->map->target->name));
    ipsm_show_map(work, map, IPSM_LEADING);
    if (index == 0)
        show_facts(work);
    const ipsm_change_result *change = ipsm_change_of(work, map);
    if (change)
        ipsm_show_verdict(work, change);
    const ipsm_formula *formula = map->map->formula;
    if (formula)
        explain_formula(work, formula);
    if (totals) {
        heading(work, totals->condition ? "Shares and areas" : "Means and totals");
        const ipsm_product *product = work->results->product;
        ipsm_show_totals(page, totals, product->maps->settings.interval, product->regions.count);
    }
    if (change)
        ipsm_show_surveys(work, change);
    if (formula) {
        show_other_maps(work, map);
    } else if (!map->map->texture) {
        show_accuracy(work, map);
        show_uncertainty(work, map);
        show_other_maps(work, map);
    } else {
        ipsm_page_put(page,
                      "<p>The USDA texture class of the predicted sand, silt and clay. It is as "
                      "sure as those are.</p>\n");
    }
    ipsm_page_put(page, "</section>\n");
}

static void show_gallery(ipsm_map_page *work)
{
    ipsm_page *page = &work->page;
    size_t count = work->count, shown = 0;
    ipsm_page_put(page, "<h2>All targets</h2>\n<div class=\"figures gallery\">\n");
    for (; shown < count && ipsm_results_cells(work->results, work->predictions[shown]); shown++)
        ipsm_show_map(work, work->predictions[shown], IPSM_IN_GALLERY);
    ipsm_page_put(page, "</div>\n");
    if (shown < count)
        ipsm_page_put(page, "<p class=\"note\">The first %zu of %zu targets.</p>\n", shown, count);
}

static void show_overview(ipsm_map_page *work)
{
    if (work->count > 1)
        ipsm_show_all_totals(work);
    const ipsm_validation *among = &work->results->among, *away = &work->results->away;
    if (!among->scores || among->held->target_count < 2)
        return;
    ipsm_page_put(&work->page, "<h2>The accuracy of all targets</h2>\n");
    ipsm_show_overview(&work->page, among->scores, away->scores, (size_t)among->held->target_count,
                       work->gallery ? 1 : MOST_TARGETS_IN_FULL);
    ipsm_page_put(&work->page, "<p class=\"note\">%s%s</p>\n", check_note(work),
                  away->scores ? " “Away” leaves out whole blocks of land." : "");
}

static void show_files(ipsm_map_page *work)
{
    ipsm_page *page = &work->page;
    const ipsm_product_file *files = work->results->product->files;
    size_t count = work->results->product->count;
    bool bounded = false;
    size_t written = 0;
    for (size_t i = 0; i < count; i++) {
        bounded = bounded || files[i].bounded;
        written += files[i].map->asked;
    }
    ipsm_page_put(page,
                  "<h2>Files</h2>\n<p>The run made %zu maps, as GeoTIFF files.</p>\n"
                  "<details%s><summary>Their statistics</summary>\n",
                  written, written <= MOST_FILES_IN_VIEW ? " open" : "");
    ipsm_page_table(
        page, CPLSPrintf("Map|Cells|Mean|SD|Least|Greatest%s", bounded ? "|Cells at a bound" : ""));
    for (size_t i = 0; i < count; i++) {
        static const ma_statistic shown[] = {MA_COUNT, MA_MEAN, MA_SD, MA_MIN, MA_MAX};
        const ipsm_product_file *map = &files[i];
        if (!map->map->asked || ipsm_map_is_band(map->map))
            continue;
        ipsm_page_put(page, "<tr><td>%s", ipsm_page_text(page, CPLGetFilename(map->output.path)));
        for (size_t k = 0; k < TILE_COUNT(shown); k++)
            ipsm_page_put(page, "<td>%s",
                          ipsm_page_number(page, k > 0 && map->output.categories
                                                     ? NAN
                                                     : map->figures[shown[k]]));
        ipsm_page_put(page, "%s%s</tr>\n", bounded ? "<td>" : "",
                      bounded ? ipsm_page_number(page, cells_at_bounds(map)) : "");
    }
    ipsm_page_end_table(page);
    ipsm_page_put(page,
                  "<p class=\"note\">These describe each file's cells. The mean of a map of limits "
                  "is no limit of the area's mean.</p></details>\n");
}

static tile_status write_page(ipsm_map_page *work, const char *const *names, tile_draft *draft,
                              tile_arena *arena, tile_error *error)
{
    const ipsm_results *results = work->results;
    size_t count = work->count;
    work->gallery = count > MOST_TARGETS_IN_FULL;
    work->level = count > 1 ? 3 : 2;
    // A target in full has dots on a map and in a plot.
    work->most_points = ipsm_points_allowed(2 * (work->gallery ? 1 : count));
    char **files = results->product->inputs->sampling.files;
    const char *samples = files ? tile_drop_secrets(tile_arena_format(arena, "%s", *files)) : NULL;
    const ipsm_times *times = work->predictions[0]->map->target->times;
    const char *when = !times ? ""
                       : times->change
                           ? CPLSPrintf(", as %.80s minus %.80s", times->labels[times->to],
                                        times->labels[times->from])
                           : CPLSPrintf(", for %.80s", times->labels[times->to]);
    TILE_TRY(ipsm_show_title(
        &work->page, &results->run, count > 1 ? "Soil maps" : "Soil map", names, count,
        CPLSPrintf("Predicted by %s from %.500s%s", results->product->maps->fit->method->title,
                   samples ? CPLGetFilename(samples) : "soil samples", when),
        error));
    // Formulas are what a run was made for, so the first of them are shown in full in any case.
    for (size_t i = 0, formulas = 0; i < count; i++)
        if (i == 0 || !work->gallery ||
            (work->predictions[i]->map->formula && formulas++ < MOST_TARGETS_IN_FULL))
            show_target(work, i);
    if (work->gallery)
        show_gallery(work);
    show_overview(work);
    ipsm_show_design(work);
    ipsm_show_warnings(&work->page, &results->run.notes);
    show_files(work);
    ipsm_show_provenance(&work->page, &results->run, results->product->inputs);
    return ipsm_page_close(&work->page, draft, error);
}

tile_status ipsm_report_prediction(tile_draft *draft, const ipsm_results *results,
                                   tile_error *error)
{
    const ipsm_product *product = results->product;
    tile_arena arena = {0};
    ipsm_map_page work = {.results = results,
                          .predictions =
                              TILE_NEW(&arena, const ipsm_product_file *, product->count)};
    const char **names = TILE_NEW(&arena, const char *, product->count);
    for (size_t i = 0; i < product->count && !arena.failed; i++)
        if (product->files[i].map->result == IPSM_PREDICTION) {
            names[work.count] = product->files[i].output.description;
            work.predictions[work.count++] = &product->files[i];
        }
    tile_status status =
        arena.failed ? tile_no_memory(error) : write_page(&work, names, draft, &arena, error);
    tile_arena_clear(&arena);
    return status;
}
