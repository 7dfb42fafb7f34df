// The estimates of a probability sample on a prediction's page.
#include "ipsm/report/figures.h"

#include <cpl_string.h>
#include <math.h>

enum {
    MOST_STRATA = 100
};

static ipsm_figure figure_of(const ipsm_design_mean *mean, double factor)
{
    return (ipsm_figure){mean->mean * factor, mean->lower * factor, mean->upper * factor};
}

static void put_figure(ipsm_page *page, ipsm_figure figure)
{
    ipsm_page_put(page, "<td>%s<td>%s", ipsm_rounded(page, figure.value, figure),
                  ipsm_interval_text(page, figure));
}

static void put_mean(ipsm_page *page, const char *label, double hectares, ipsm_figure mean,
                     double standard_error)
{
    ipsm_page_put(page, "<tr><td>%s<td>%s", ipsm_page_text(page, label),
                  ipsm_page_number(page, hectares));
    put_figure(page, mean);
    ipsm_page_put(page, "<td>%s", ipsm_rounded(page, standard_error, mean));
}

static void put_estimate(ipsm_page *page, const char *label, const ipsm_design_estimates *estimates,
                         const ipsm_design_mean *mean)
{
    if (isnan(mean->mean))
        return;
    put_mean(page, label, estimates->hectares, figure_of(mean, 1), mean->standard_error);
    if (estimates->total_units)
        put_figure(page, figure_of(mean, estimates->total_factor));
    ipsm_page_put(page, "</tr>\n");
}

static void start_table(ipsm_page *page, const char *first, const ipsm_design_estimates *estimates)
{
    const ipsm_design_variable *variable = &estimates->variable;
    ipsm_page_put(page,
                  "<div class=\"table\"><table>\n<thead><tr><th>%s<th>Area <small>ha</small>"
                  "<th>Mean <small>%s</small><th>%g%% interval<th>Standard error",
                  first, ipsm_page_text(page, variable->units ? variable->units : ""),
                  100 * estimates->stratified.level);
}

static void show_strata(ipsm_page *page, const ipsm_design_estimates *estimates)
{
    const ipsm_design *design = estimates->weights.design;
    ipsm_page_put(page, "<details><summary>By stratum</summary>\n");
    start_table(page, "Stratum", estimates);
    ipsm_page_put(page, "<th>Sites</tr></thead>\n");
    for (size_t m = 0; m < TILE_MIN(design->main_count, MOST_STRATA); m++) {
        const ipsm_design_mean *mean = &estimates->by_stratum[m];
        put_mean(page, design->mains[m].name, mean->hectares, figure_of(mean, 1),
                 mean->standard_error);
        ipsm_page_put(page, "<td>%zu</tr>\n", mean->sites);
    }
    ipsm_page_end_table(page);
    if (design->main_count > MOST_STRATA)
        ipsm_page_put(page, "<p class=\"note\">The first %d of %zu. All are in report.json.</p>\n",
                      MOST_STRATA, design->main_count);
    ipsm_page_put(page, "</details>\n");
}

static void show_estimates(ipsm_map_page *work, const ipsm_design_estimates *estimates)
{
    ipsm_page *page = &work->page;
    const ipsm_design_variable *variable = &estimates->variable;
    ipsm_page_put(page, "<h3>%s, from %zu sites</h3>\n", ipsm_page_text(page, variable->name),
                  estimates->stratified.sites);
    start_table(page, "Estimate", estimates);
    if (estimates->total_units)
        ipsm_page_put(page, "<th>Total <small>%s</small><th>%g%% interval",
                      ipsm_page_text(page, estimates->total_units),
                      100 * estimates->stratified.level);
    ipsm_page_put(page, "</tr></thead>\n");
    put_estimate(page, "Stratified", estimates, &estimates->stratified);
    put_estimate(page, "Model-assisted", estimates, &estimates->assisted);
    const ipsm_totals_summary *totals = &work->results->product->totals;
    for (const ipsm_map_totals *map = totals->maps; map < totals->maps + totals->count; map++) {
        if (strcmp(map->map, variable->name) != 0)
            continue;
        put_mean(page, "The map alone", map->whole.hectares, map->whole.mean, NAN);
        if (estimates->total_units)
            put_figure(page, map->whole.total);
        ipsm_page_put(page, "</tr>\n");
    }
    ipsm_page_end_table(page);
    if (estimates->hectares < variable->map_hectares)
        ipsm_page_put(page, "<p>The sites stand for only <b>%s</b> of the mapped area.</p>\n",
                      ipsm_page_percent(page, estimates->hectares / variable->map_hectares));
    if (estimates->weights.design->main_count > 1)
        show_strata(page, estimates);
}

void ipsm_show_design(ipsm_map_page *work)
{
    const ipsm_results *results = work->results;
    if (!results->design)
        return;
    ipsm_page_put(&work->page,
                  "<h2>Estimates from the sampling design</h2>\n<p>The stratified mean uses the "
                  "samples and their weights alone. The model-assisted mean is that of the map, "
                  "corrected by its errors at sites that were left out in turn. The intervals of "
                  "both rest on the random draw of the sites, and do not need the model to be "
                  "right.</p>\n");
    for (size_t i = 0; i < results->design_count; i++)
        show_estimates(work, &results->design[i]);
}
