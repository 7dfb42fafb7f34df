// Means and totals on a prediction's page. Only those of estimates are shown: a sum of limits or of
// SDs is no result.
#include "ipsm/report/figures.h"

#include <cpl_string.h>
#include <math.h>

enum {
    MOST_ROWS = 100,
    MOST_BARS = 25
};

const ipsm_map_totals *ipsm_totals_of(const ipsm_map_page *work, const ipsm_product_file *map)
{
    const ipsm_totals_summary *all = &work->results->product->totals;
    for (size_t i = 0; i < all->count; i++)
        if (strcmp(all->maps[i].map, map->output.description) == 0)
            return &all->maps[i];
    return NULL;
}

static const char *mean_units(const ipsm_map_totals *totals)
{
    return totals->units ? totals->units : "";
}

// A condition's mean is the share of the land that meets it, and its total the area of that.
static const char *name_of(const ipsm_map_totals *totals, bool total, bool capital)
{
    static const char *const names[2][2][2] = {{{"mean", "Mean"}, {"total", "Total"}},
                                               {{"share that meets it", "Share that meets it"},
                                                {"area that meets it", "Area that meets it"}}};
    return names[totals->condition][total][capital];
}

static ipsm_figure figure_of(const ipsm_region_total *row, bool total)
{
    return total ? row->total : row->mean;
}

const char *ipsm_rounded(ipsm_page *page, double value, ipsm_figure figure)
{
    double error = (figure.upper - figure.lower) / 2;
    if (!(error > 0))
        return ipsm_page_number(page, value);
    int decimals = 1 - (int)floor(log10(error));
    double step = pow(10, -decimals);
    return ipsm_page_fixed(page, round(value / step) * step, TILE_MAX(decimals, 0));
}

const char *ipsm_interval_text(ipsm_page *page, ipsm_figure figure)
{
    double lower = figure.lower, upper = figure.upper;
    const char *text =
        tile_arena_format(&page->arena, "%s to %s", ipsm_rounded(page, lower, figure),
                          ipsm_rounded(page, upper, figure));
    return text && !isnan(lower + upper) ? text : "";
}

static bool has_interval(const ipsm_map_totals *totals)
{
    return !isnan(totals->whole.mean.lower);
}

static const char *interval_name(double level)
{
    return CPLSPrintf("%g%% interval", 100 * level);
}

static void say_figure(ipsm_page *page, const char *name, ipsm_figure figure, const char *units,
                       double level)
{
    ipsm_page_put(page, "the %s is <b>%s%s%s</b>", name, ipsm_rounded(page, figure.value, figure),
                  *units ? " " : "", ipsm_page_text(page, units));
    if (*ipsm_interval_text(page, figure))
        ipsm_page_put(page, " (%s: %s)", interval_name(level), ipsm_interval_text(page, figure));
}

static void put_figures(ipsm_page *page, const ipsm_region_total *row, bool total, bool limits)
{
    ipsm_page_put(page, "<td>%s<td>%s", ipsm_page_number(page, row->hectares),
                  ipsm_page_percent(page, row->share));
    for (int i = 0; i <= total; i++) {
        ipsm_page_put(page, "<td>%s",
                      ipsm_rounded(page, figure_of(row, i).value, figure_of(row, i)));
        if (limits)
            ipsm_page_put(page, "<td>%s", ipsm_interval_text(page, figure_of(row, i)));
    }
    ipsm_page_put(page, "</tr>\n");
}

static void show_table(ipsm_page *page, const ipsm_map_totals *totals, const char *units,
                       double level)
{

    bool limits = has_interval(totals);
    ipsm_page_put(page, "<div class=\"table\"><table>\n<thead><tr><th>Region<th>Mapped "
                        "<small>ha</small><th>Share that is mapped");
    for (int i = 0; i <= (units != NULL); i++)
        ipsm_page_put(page, "<th>%s <small>%s</small>%s%s", name_of(totals, i, true),
                      ipsm_page_text(page, i ? units : mean_units(totals)), limits ? "<th>" : "",
                      limits ? interval_name(level) : "");
    ipsm_page_put(page, "</tr></thead>\n<tr class=\"whole\"><td>The whole area");
    put_figures(page, &totals->whole, units, limits);
    for (size_t i = 0; i < totals->row_count && i < MOST_ROWS; i++) {
        ipsm_page_put(page, "<tr><td>%s", ipsm_page_text(page, totals->rows[i].region));
        put_figures(page, &totals->rows[i], units, limits);
    }
    ipsm_page_end_table(page);
}

// The greatest first.
static void show_chart(ipsm_page *page, const ipsm_map_totals *totals, bool total,
                       const char *units, double level)
{
    ipsm_bar bars[MOST_BARS + 1];
    size_t count = 0;
    bool limits = false;
    for (size_t i = 0; i < totals->row_count; i++) {
        ipsm_figure figure = figure_of(&totals->rows[i], total);
        ipsm_bar bar = {totals->rows[i].region, figure.value, IPSM_PALE_BLUE, .lower = figure.lower,
                        .upper = figure.upper};
        if (isnan(bar.value))
            continue;
        limits = limits || bar.upper > bar.lower;
        size_t at = count;
        for (; at > 0 && bars[at - 1].value < bar.value; at--)
            bars[at] = bars[at - 1];
        bars[at] = bar;
        count = TILE_MIN(count + 1, MOST_BARS);
    }
    if (count == 0)
        return;
    ipsm_page_put(page, "<figure><figcaption>The %s, by region <small>%s</small></figcaption>\n",
                  name_of(totals, total, false), ipsm_page_text(page, units));
    ipsm_chart_bars(page, bars, count);
    if (limits)
        ipsm_page_put(page, "<p class=\"note\">Each line spans the %s.</p>\n",
                      interval_name(level));
    if (totals->row_count > MOST_BARS)
        ipsm_page_put(page,
                      "<p class=\"note\">The %zu greatest among the %zu largest regions.</p>\n",
                      count, totals->row_count);
    ipsm_page_put(page, "</figure>\n");
}

void ipsm_show_totals(ipsm_page *page, const ipsm_map_totals *totals, double level, size_t regions)
{

    const char *of_mean = mean_units(totals), *units = totals->total_units;
    bool amount = units && !isnan(totals->whole.total.value);
    ipsm_page_put(page, "<p>Over the %s ha that have a prediction, ",
                  ipsm_page_number(page, totals->whole.hectares));
    say_figure(page, name_of(totals, false, false), totals->whole.mean, of_mean, level);
    if (amount) {
        ipsm_page_put(page, " and ");
        say_figure(page, name_of(totals, true, false), totals->whole.total, units, level);
    }
    ipsm_page_put(page, ".%s</p>\n",
                  has_interval(totals)
                      ? ""
                      : " The error of this is not known: that takes kriging with an interval.");
    if (totals->row_count == 0)
        return;
    show_table(page, totals, units, level);
    if (units)
        ipsm_page_put(page, "<p class=\"note\">A region has a total only if at least 98%% of it is "
                            "mapped. The totals of the mapped parts are in regions.csv.</p>\n");
    size_t listed = TILE_MIN(totals->row_count, MOST_ROWS);
    if (listed < regions)
        ipsm_page_put(
            page, "<p class=\"note\">The %zu largest of %s regions. All are in regions.csv.</p>\n",
            listed, ipsm_page_number(page, (double)regions));
    ipsm_page_put(page, "<div class=\"figures halves\">\n");
    show_chart(page, totals, false, of_mean, level);
    if (amount)
        show_chart(page, totals, true, units, level);
    ipsm_page_put(page, "</div>\n");
}

void ipsm_show_all_totals(ipsm_map_page *work)
{
    ipsm_page *page = &work->page;
    bool any = false, amounts = false, limits = false;
    for (size_t i = 0; i < work->count; i++) {
        const ipsm_map_totals *totals = ipsm_totals_of(work, work->predictions[i]);
        if (!totals)
            continue;
        any = true;
        amounts = amounts || totals->total_units;
        limits = limits || has_interval(totals);
    }
    if (!any)
        return;
    const char *name = interval_name(work->results->product->maps->settings.interval);
    const char *more = limits ? CPLSPrintf("|%s", name) : "";
    ipsm_page_put(page, "<h2>The whole area</h2>\n");
    ipsm_page_table(
        page, CPLSPrintf("Target|Mean%s%s%s", more, amounts ? "|Total" : "", amounts ? more : ""));
    for (size_t i = 0; i < work->count; i++) {
        const ipsm_product_file *map = work->predictions[i];
        const ipsm_map_totals *totals = ipsm_totals_of(work, map);
        if (!totals)
            continue;
        const char *of_mean = mean_units(totals);
        const char *of_total = totals->total_units;
        ipsm_page_put(page, "<tr><td>%s", ipsm_page_text(page, map->output.description));
        for (int total = 0; total <= amounts; total++) {
            const char *units = total ? of_total : of_mean;
            ipsm_figure figure =
                units ? figure_of(&totals->whole, total) : (ipsm_figure){NAN, NAN, NAN};
            ipsm_page_put(page, "<td>%s %s%s%s", ipsm_rounded(page, figure.value, figure),
                          ipsm_page_text(page, units), limits ? "<td>" : "",
                          ipsm_interval_text(page, figure));
        }
        ipsm_page_put(page, "</tr>\n");
    }
    ipsm_page_end_table(page);
}
