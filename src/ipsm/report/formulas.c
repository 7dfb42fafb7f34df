// What the page of a validation says of its formulas.
#include "ipsm/report/drawing/chart.h"
#include "ipsm/report/sections.h"

#include <math.h>

enum {
    MOST_SHOWN = 24,
    LARGEST_DOT = 10
};

static void show_reliability(ipsm_page *page, const ipsm_held_out *held_out)
{
    ipsm_reliability classes[IPSM_RELIABILITY_CLASSES];
    ipsm_reliability_find(held_out, classes);
    double predicted[IPSM_RELIABILITY_CLASSES], observed[IPSM_RELIABILITY_CLASSES], most = 1;
    for (size_t k = 0; k < IPSM_RELIABILITY_CLASSES; k++) {
        predicted[k] = classes[k].predicted;
        observed[k] = classes[k].observed;
        most = fmax(most, (double)classes[k].count);
    }
    ipsm_page_put(page, "<figure><figcaption>Reliability</figcaption>\n");
    ipsm_chart chart = ipsm_chart_open(page, (ipsm_axis){"Predicted probability", 0, 1},
                                       (ipsm_axis){"Share of samples that met it", 0, 1});
    ipsm_chart_line(&chart, (double[]){0, 1}, (double[]){0, 1}, 2, IPSM_GREY, true);
    ipsm_chart_line(&chart, predicted, observed, IPSM_RELIABILITY_CLASSES, IPSM_PALE_BLUE, false);
    for (size_t k = 0; k < IPSM_RELIABILITY_CLASSES; k++)
        ipsm_chart_dot(&chart, predicted[k], observed[k],
                       fmax(LARGEST_DOT * sqrt((double)classes[k].count / most), 2), IPSM_BLUE);
    ipsm_chart_close(&chart);
    ipsm_page_put(page, "<p class=\"note\">Probabilities can be taken at their word if the dots "
                        "lie near the dashed line. "
                        "A small dot has few samples, and may stray by chance.</p></figure>\n");
}

static void show_condition(ipsm_page *page, const ipsm_held_out *held_out,
                           const ipsm_scores *scores)
{
    ipsm_page_put(page, "<div class=\"facts\">\n");
    ipsm_page_fact(page, ipsm_page_number(page, (double)scores->count), "samples held out");
    ipsm_page_fact(page, ipsm_page_percent(page, scores->observed_mean), "of them meet it");
    ipsm_page_fact(page, ipsm_page_fixed(page, pow(scores->metrics.rmse, 2), 3),
                   "Brier score; 0 is perfect");
    ipsm_page_fact(page, ipsm_page_fixed(page, pow(scores->baseline.rmse, 2), 3),
                   "that of one probability for all");
    ipsm_page_put(page, "</div>\n<div class=\"figures\">\n");
    show_reliability(page, held_out);
    ipsm_page_put(page, "</div>\n");
}

void ipsm_show_formulas(ipsm_page *page, const ipsm_formula_outcomes *outcomes)
{
    size_t count = ipsm_formula_outcome_count(outcomes), shown = TILE_MIN(count, MOST_SHOWN);
    for (size_t f = 0; f < shown; f++) {
        const ipsm_formula *formula = &outcomes->formulas->items[f];
        ipsm_page_put(
            page,
            "<h2>%s</h2>\n<p>The %s <code>%s</code>, against what the held-out samples show.</p>\n",
            ipsm_page_text(page, formula->target.name),
            formula->condition ? "probability that" : "expected value of",
            ipsm_page_text(page, formula->text));
        if (formula->condition) {
            show_condition(page, &outcomes->held_out[f], &outcomes->scores[f]);
            continue;
        }
        ipsm_page_put(page, "<div class=\"figures\">\n");
        ipsm_show_agreement(page, &outcomes->held_out[f], &outcomes->scores[f],
                            ipsm_points_allowed(4 * shown), false,
                            "No sample took part in its own prediction.");
        ipsm_page_put(page, "</div>\n");
        ipsm_show_scores(page, &outcomes->scores[f], "The method", NULL);
    }
    if (shown < count)
        ipsm_page_put(
            page, "<p class=\"note\">The first %zu of %zu formulas. All are in report.json.</p>\n",
            shown, count);
}
