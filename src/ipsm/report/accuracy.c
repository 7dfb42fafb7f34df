// The figures and tables of a report's page that say how good the predictions are.
#include "ipsm/data/json.h"
#include "ipsm/report/sections.h"

#include <math.h>
#include <string.h>

enum {
    MOST_BARS = 20,
    MOST_CLASSES = 30
};

static bool of_classes(const json_t *scores)
{
    return json_is_true(json_object_get(scores, "classes"));
}

static const char *fixed(ipsm_page *page, const json_t *object, const char *key)
{
    return ipsm_page_fixed(page, ipsm_json_get(object, key), 3);
}

static const char *percent(ipsm_page *page, const json_t *object, const char *key)
{
    return ipsm_page_percent(page, ipsm_json_get(object, key));
}

// To the digits of the RMSE, beside which a smaller bias means nothing.
static const char *bias(ipsm_page *page, const json_t *scores)
{
    double rmse = ipsm_json_get(scores, "rmse");
    return ipsm_page_fixed(page, ipsm_json_get(scores, "me"),
                           rmse > 0 ? (int)fmax(0, 2 - floor(log10(rmse))) : 0);
}

static void show_scatter(ipsm_page *page, const ipsm_held_out *held_out, size_t most_points,
                         bool logged)
{
    ipsm_outcome *pairs =
        TILE_NEW(&page->arena, ipsm_outcome, TILE_MIN(most_points, held_out->count));
    size_t count = 0, shown = 0;
    for (size_t i = 0; i < held_out->count; i++)
        count += isnan(held_out->outcomes[i].observed + held_out->outcomes[i].predicted) ? 0 : 1;
    size_t wanted = pairs ? TILE_MIN(most_points, count) : 0;
    double ends[] = {INFINITY, -INFINITY};
    for (size_t i = 0, seen = 0; i < held_out->count && shown < wanted; i++) {
        ipsm_outcome pair = held_out->outcomes[i];
        if (isnan(pair.observed + pair.predicted) || seen++ != ipsm_nth_shown(shown, wanted, count))
            continue;
        pairs[shown++] = pair;
        ends[0] = fmin(ends[0], fmin(pair.observed, pair.predicted));
        ends[1] = fmax(ends[1], fmax(pair.observed, pair.predicted));
    }
    logged = logged && ends[0] > 0;
    ipsm_chart chart = ipsm_chart_open(
        page, (ipsm_axis){logged ? "Predicted (log scale)" : "Predicted", ends[0], ends[1], logged},
        (ipsm_axis){logged ? "Observed (log scale)" : "Observed", ends[0], ends[1], logged});
    ipsm_chart_line(&chart, ends, ends, 2, 0x645F55, true);
    bool missed = false;
    for (const ipsm_outcome *pair = pairs; pair < pairs + shown; pair++) {
        bool outside = pair->observed < pair->lower || pair->observed > pair->upper;
        missed = missed || outside;
        ipsm_chart_dot(&chart, pair->predicted, pair->observed, shown > 500 ? 1.6 : 2.8,
                       outside ? IPSM_ORANGE : IPSM_BLUE);
    }
    ipsm_chart_close(&chart);
    if (missed) {
        ipsm_page_put(page, "<div class=\"keys\">\n");
        ipsm_chart_key(page, IPSM_BLUE, "inside its interval");
        ipsm_chart_key(page, IPSM_ORANGE, "outside");
        ipsm_page_put(page, "</div>\n");
    }
    ipsm_show_thinning(page, shown, count);
}

static double count_at(const json_t *counts, size_t index)
{
    return json_number_value(json_array_get(counts, index));
}

static double row_total(const json_t *confusion, size_t index)
{
    const json_t *row = json_array_get(json_object_get(confusion, "matrix"), index);
    double total = count_at(json_object_get(confusion, "unpredicted"), index);
    for (size_t k = 0; k < json_array_size(row); k++)
        total += count_at(row, k);
    return total;
}

static void show_recall(ipsm_page *page, const json_t *confusion)
{
    const json_t *labels = json_object_get(confusion, "labels");
    ipsm_bar bars[MOST_CLASSES];
    size_t count = 0, i = 0;
    for (; i < json_array_size(labels) && count < MOST_CLASSES; i++) {
        double right = count_at(json_array_get(json_object_get(confusion, "matrix"), i), i);
        double total = row_total(confusion, i);
        if (total > 0)
            bars[count++] = (ipsm_bar){
                json_string_value(json_array_get(labels, i)), right / total, ipsm_class_colour(i),
                tile_arena_format(&page->arena, "%.0f of %.0f", right, total), 1};
    }
    ipsm_chart_bars(page, bars, count);
    if (i < json_array_size(labels))
        ipsm_page_put(page, "<p class=\"note\">And %zu more.</p>\n", json_array_size(labels) - i);
}

void ipsm_show_agreement(ipsm_page *page, const ipsm_held_out *held_out, const json_t *scores,
                         size_t most_points, bool logged, const char *note)
{
    const json_t *metrics = json_object_get(scores, "metrics");
    if (of_classes(scores)) {
        ipsm_page_put(page, "<figure><figcaption>Samples whose class was found</figcaption>\n");
        show_recall(page, json_object_get(scores, "confusion"));
        ipsm_page_put(page, "<p class=\"scores\">Accuracy <b>%s</b> &ensp; Kappa <b>%s</b></p>\n",
                      percent(page, metrics, "accuracy"), fixed(page, metrics, "kappa"));
    } else {
        ipsm_page_put(page, "<figure><figcaption>Observed against predicted</figcaption>\n");
        show_scatter(page, held_out, most_points, logged);
        ipsm_page_put(
            page,
            "<p class=\"scores\">R² <b>%s</b> &ensp; RMSE <b>%s</b> &ensp; ME <b>%s</b></p>\n",
            fixed(page, metrics, "r2"), ipsm_show_number(page, metrics, "rmse"),
            bias(page, metrics));
    }
    const char *key = of_classes(scores) ? "accuracy" : "r2";
    if (ipsm_json_get(json_object_get(scores, "with_fallback"), key) <=
        fmax(0, ipsm_json_get(json_object_get(scores, "baseline"), key)))
        ipsm_page_put(
            page,
            "<div class=\"warnings\">This is no better than predicting the %s everywhere.</div>\n",
            of_classes(scores) ? "commonest class" : "mean");
    ipsm_page_put(page, "<p class=\"note\">%s</p></figure>\n", note);
}

void ipsm_show_importance(ipsm_page *page, const json_t *importance)
{
    ipsm_bar bars[MOST_BARS];
    size_t total = json_array_size(importance), count = TILE_MIN(total, MOST_BARS);
    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        const json_t *entry = json_array_get(importance, i);
        double share = ipsm_json_get(entry, "share");
        const char *name = json_string_value(json_object_get(entry, "name"));
        bool places = name && strcmp(name, "(distance)") == 0;
        bars[i] =
            (ipsm_bar){places ? "distance to samples" : name, share, places ? IPSM_GREY : IPSM_BLUE,
                       tile_arena_format(&page->arena, "%.0f%%", 100 * share)};
    }
    ipsm_page_put(page, "<figure><figcaption>Importance in the tuned model</figcaption>\n");
    ipsm_chart_bars(page, bars, count);
    if (count < total)
        ipsm_page_put(page, "<p class=\"note\">And %zu lesser ones.</p>\n", total - count);
    ipsm_page_put(page, "</figure>\n");
}

void ipsm_show_headline(ipsm_page *page, const json_t *scores)
{
    const json_t *metrics = json_object_get(scores, "metrics");
    if (of_classes(scores)) {
        ipsm_page_fact(page, percent(page, metrics, "accuracy"), "accuracy");
        ipsm_page_fact(page, fixed(page, metrics, "kappa"), "kappa");
    } else {
        ipsm_page_fact(page, fixed(page, metrics, "r2"), "R²");
        ipsm_page_fact(page, ipsm_show_number(page, metrics, "rmse"), "RMSE");
    }
}

void ipsm_show_overview(ipsm_page *page, const json_t *targets, size_t linked)
{
    const json_t *first = json_array_get(targets, 0);
    bool classes = of_classes(first);
    ipsm_page_table(page, classes ? "Target|Samples|Unpredicted|Accuracy|Kappa"
                          : json_object_get(first, "interval")
                              ? "Target|Samples|Unpredicted|RMSE|R²|Interval covers"
                              : "Target|Samples|Unpredicted|RMSE|R²");
    for (size_t t = 0; t < json_array_size(targets); t++) {
        const json_t *scores = json_array_get(targets, t);
        const json_t *metrics = json_object_get(scores, "metrics");
        const json_t *interval = json_object_get(scores, "interval");
        const char *name = ipsm_show_text(page, scores, "name");
        if (t < linked)
            ipsm_page_put(page, "<tr><td><a href=\"#target%zu\">%s</a>", t + 1, name);
        else
            ipsm_page_put(page, "<tr><td>%s", name);
        ipsm_page_put(page, "<td>%s<td>%s<td>%s<td>%s", ipsm_show_number(page, scores, "n"),
                      ipsm_show_number(page, scores, "unpredicted"),
                      classes ? ipsm_page_percent(page, ipsm_json_get(metrics, "accuracy"))
                              : ipsm_show_number(page, metrics, "rmse"),
                      ipsm_page_fixed(page, ipsm_json_get(metrics, classes ? "kappa" : "r2"), 3));
        if (interval)
            ipsm_page_put(page, "<td>%s",
                          ipsm_page_percent(page, ipsm_json_get(interval, "coverage")));
        ipsm_page_put(page, "</tr>\n");
    }
    ipsm_page_end_table(page);
}

static void start_scores(ipsm_page *page, const char *first, bool classes, const char *more)
{
    const char *headings =
        tile_arena_format(&page->arena, "%s|Samples|%s%s", first,
                          classes ? "Accuracy|Kappa" : "ME|MAE|RMSE|R²|Concordance", more);
    ipsm_page_table(page, headings ? headings : "");
}

static void put_scores(ipsm_page *page, const json_t *row, bool classes)
{
    ipsm_page_put(page, "<td>%s", ipsm_show_number(page, row, "n"));
    if (classes)
        ipsm_page_put(page, "<td>%s<td>%s", percent(page, row, "accuracy"),
                      fixed(page, row, "kappa"));
    else
        ipsm_page_put(page, "<td>%s<td>%s<td>%s<td>%s<td>%s", bias(page, row),
                      ipsm_show_number(page, row, "mae"), ipsm_show_number(page, row, "rmse"),
                      fixed(page, row, "r2"), fixed(page, row, "concordance"));
}

static void put_row(ipsm_page *page, const char *label, const json_t *scores, const char *key)
{
    ipsm_page_put(page, "<tr><td>%s", label);
    put_scores(page, json_object_get(scores, key), of_classes(scores));
    ipsm_page_put(page, "</tr>\n");
}

void ipsm_show_scores(ipsm_page *page, const json_t *scores)
{
    bool classes = of_classes(scores);
    start_scores(page, "", classes, "");
    put_row(page, "iPSM", scores, "metrics");
    if (ipsm_json_get(scores, "unpredicted") > 0)
        put_row(page, "iPSM, with the baseline where it predicts nothing", scores, "with_fallback");
    put_row(page, classes ? "Baseline: the commonest class" : "Baseline: the mean", scores,
            "baseline");
    ipsm_page_end_table(page);
    if (!classes)
        ipsm_page_put(page, "<p class=\"note\">ME is predicted minus observed. R² is 1 minus the "
                            "squared errors over the squared deviations from the mean.</p>\n");
}

void ipsm_show_uncertainty_classes(ipsm_page *page, const json_t *scores)
{
    const json_t *parts = json_object_get(scores, "by_uncertainty");
    if (json_array_size(parts) < 2)
        return;
    ipsm_page_put(page, "<h3>By uncertainty</h3>\n");
    start_scores(page, "Uncertainty", of_classes(scores),
                 json_object_get(scores, "interval") ? "|Interval covers|Mean width" : "");
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i),
                     *interval = json_object_get(part, "interval");
        ipsm_page_put(page, "<tr><td>%.4f to %.4f", ipsm_json_get(part, "from"),
                      ipsm_json_get(part, "to"));
        put_scores(page, part, of_classes(scores));
        if (interval)
            ipsm_page_put(page, "<td>%s<td>%s", percent(page, interval, "coverage"),
                          ipsm_show_number(page, interval, "width"));
        ipsm_page_put(page, "</tr>\n");
    }
    ipsm_page_end_table(page);
}

void ipsm_show_confusion(ipsm_page *page, const json_t *scores)
{
    const json_t *confusion = json_object_get(scores, "confusion");
    const json_t *labels = json_object_get(confusion, "labels");
    size_t count = json_array_size(labels);
    if (count == 0 || count > MOST_CLASSES)
        return;
    ipsm_page_put(page, "<h3>Confusion matrix</h3>\n<div class=\"table\"><table>\n"
                        "<tr><th>Observed ↓ &ensp; Predicted →</th>");
    for (size_t k = 0; k < count; k++)
        ipsm_page_put(page, "<th class=\"upright\"><span>%s</span></th>",
                      ipsm_page_text(page, json_string_value(json_array_get(labels, k))));
    ipsm_page_put(page, "<th class=\"upright\"><span>no prediction</span></th></tr>\n");
    for (size_t i = 0; i < count; i++) {
        const json_t *row = json_array_get(json_object_get(confusion, "matrix"), i);
        double total = fmax(row_total(confusion, i), 1);
        ipsm_page_put(page, "<tr><td>%s",
                      ipsm_page_text(page, json_string_value(json_array_get(labels, i))));
        for (size_t k = 0; k <= count; k++) {
            double observations = k < count
                                      ? count_at(row, k)
                                      : count_at(json_object_get(confusion, "unpredicted"), i);
            ipsm_page_put(page, "<td style=\"background:#%06x%02x\">%s",
                          (unsigned)(k == i ? IPSM_BLUE : IPSM_ORANGE),
                          (unsigned)(160 * observations / total),
                          observations > 0 ? ipsm_page_number(page, observations) : "·");
        }
        ipsm_page_put(page, "</tr>\n");
    }
    ipsm_page_end_table(page);
}
