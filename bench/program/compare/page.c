// The comparison as an HTML page.
#include "bench/program/bench.h"
#include "bench/program/compare/compare.h"
#include "ipsm/report/drawing/chart.h"

#include <math.h>
#include <string.h>

enum {
    CURVE_POINTS = 25
};

static void put_machines(ipsm_page *page, const bench_comparison *comparison)
{
    ipsm_page_put(page, "<h2>Machines</h2>\n");
    ipsm_page_table(page, "Name|Hardware|ipsm|GDAL|Date");
    for (size_t m = 0; m < comparison->machine_count; m++) {
        const json_t *result = comparison->machines[m].result;
        const char *const cells[] = {
            comparison->machines[m].name, bench_hardware(result, &page->arena),
            bench_text(result, "version"), bench_text(json_object_get(result, "machine"), "gdal"),
            bench_text(result, "date")};
        ipsm_page_put(page, "<tr>");
        for (size_t i = 0; i < TILE_COUNT(cells); i++)
            ipsm_page_put(page, "<td>%s</td>", ipsm_page_text(page, cells[i]));
        ipsm_page_put(page, "</tr>\n");
    }
    ipsm_page_end_table(page);
}

// The estimate against the number of cells, from a thousandth of the job to ten times it.
static void put_curves(ipsm_page *page, const bench_comparison *comparison)
{
    double cells[CURVE_POINTS], seconds[BENCH_MAX_COMPARED][CURVE_POINTS], low = NAN, high = NAN;
    for (int i = 0; i < CURVE_POINTS; i++) {
        bench_job_size size = comparison->size;
        size.cells *= pow(10, 4.0 * i / (CURVE_POINTS - 1) - 3);
        cells[i] = size.cells / 1e6;
        for (size_t m = 0; m < comparison->machine_count; m++) {
            const char *backend;
            seconds[m][i] = bench_estimate(comparison->machines[m].result, size, &backend);
            low = fmin(low, seconds[m][i]);
            high = fmax(high, seconds[m][i]);
        }
    }
    if (!(low > 0))
        return;
    ipsm_page_put(page, "<div class=\"figures\"><figure><figcaption>Estimated time by size of job"
                        "</figcaption>\n");
    ipsm_chart chart =
        ipsm_chart_open(page, (ipsm_axis){"million cells", cells[0], cells[CURVE_POINTS - 1], true},
                        (ipsm_axis){"seconds", low, high, true});
    for (size_t m = 0; m < comparison->machine_count; m++)
        if (comparison->machines[m].backend) {
            ipsm_chart_line(&chart, cells, seconds[m], CURVE_POINTS, ipsm_class_colour(m), false);
            ipsm_chart_dot(&chart, comparison->size.cells / 1e6, comparison->machines[m].estimate,
                           4, ipsm_class_colour(m));
        }
    ipsm_chart_close(&chart);
    ipsm_page_put(page, "<div class=\"keys\">");
    for (size_t m = 0; m < comparison->machine_count; m++)
        if (comparison->machines[m].backend)
            ipsm_chart_key(page, ipsm_class_colour(m), comparison->machines[m].name);
    ipsm_page_put(page, "</div></figure></div>\n");
}

static void put_estimates(ipsm_page *page, const bench_comparison *comparison)
{
    ipsm_page_put(
        page,
        "<h2>Estimate</h2>\n<p class=\"note\">For %s cells, %s samples and %s covariates, "
        "from each machine's largest job of the default suite.</p>\n<div class=\"facts\">",
        ipsm_page_number(page, comparison->size.cells),
        ipsm_page_fixed(page, comparison->size.samples, 0),
        ipsm_page_fixed(page, comparison->size.covariates, 0));
    for (size_t m = 0; m < comparison->machine_count; m++) {
        const bench_compared_machine *machine = &comparison->machines[m];
        const char *label = machine->backend ? tile_arena_format(&page->arena, "%s, on %s",
                                                                 machine->name, machine->backend)
                                             : machine->name;
        ipsm_page_fact(
            page, machine->backend ? bench_duration(machine->estimate, &page->arena) : "unknown",
            ipsm_page_text(page, label ? label : ""));
    }
    ipsm_page_put(page, "</div>\n");
    put_curves(page, comparison);
}

static void put_table(ipsm_page *page, const bench_comparison *comparison,
                      const bench_compared_job *first, const bench_compared_job *end)
{
    // The names are users' text, which may hold the separator of ipsm_page_table.
    const char *headings = "Median seconds (least to most)";
    for (size_t m = 0; headings && m < comparison->machine_count; m++) {
        char *name = tile_arena_format(&page->arena, "%s", comparison->machines[m].name);
        for (char *bar; name && (bar = strchr(name, '|'));)
            *bar = '/';
        headings = tile_arena_format(&page->arena, "%s|%s", headings,
                                     ipsm_page_text(page, name ? name : ""));
    }
    ipsm_page_table(page, headings ? headings : "");
    for (const bench_compared_job *job = first; job < end; job++) {
        ipsm_page_put(page, "<tr><td>%s</td>", ipsm_page_text(page, job->label));
        for (size_t m = 0; m < comparison->machine_count; m++)
            if (job->rows[m])
                ipsm_page_put(
                    page, "<td><b>%s</b> (%s to %s)</td>",
                    ipsm_page_number(page, bench_seconds(job->rows[m], "total", "median")),
                    ipsm_page_number(page, bench_seconds(job->rows[m], "total", "min")),
                    ipsm_page_number(page, bench_seconds(job->rows[m], "total", "max")));
            else
                ipsm_page_put(page, "<td>%s</td>", ipsm_page_number(page, NAN));
        ipsm_page_put(page, "</tr>\n");
    }
    ipsm_page_end_table(page);
}

static void put_bars(ipsm_page *page, const bench_comparison *comparison,
                     const bench_compared_job *job)
{
    ipsm_bar bars[BENCH_MAX_COMPARED];
    size_t count = 0;
    for (size_t m = 0; m < comparison->machine_count; m++)
        if (job->rows[m]) {
            double seconds = bench_seconds(job->rows[m], "total", "median");
            bars[count++] = (ipsm_bar){comparison->machines[m].name, seconds, ipsm_class_colour(m),
                                       bench_duration(seconds, &page->arena)};
        }
    if (count < 2)
        return;
    ipsm_page_put(page, "<figure><figcaption>%s</figcaption>\n", ipsm_page_text(page, job->label));
    ipsm_chart_bars(page, bars, count);
    ipsm_page_put(page, "</figure>\n");
}

tile_status bench_comparison_page(const bench_comparison *comparison, tile_draft *draft,
                                  tile_error *error)
{
    ipsm_page page;
    TILE_TRY(ipsm_page_open(&page, "Machines compared", "Results of ipsm bench", error));
    put_machines(&page, comparison);
    put_estimates(&page, comparison);
    const bench_compared_job *last = comparison->jobs + comparison->job_count;
    for (const bench_compared_job *first = comparison->jobs, *end = first; first < last;
         first = end) {
        while (end < last && strcmp(end->experiment, first->experiment) == 0)
            end++;
        ipsm_page_put(&page, "<h2>Experiment: %s</h2>\n", ipsm_page_text(&page, first->experiment));
        put_table(&page, comparison, first, end);
        ipsm_page_put(&page, "<div class=\"figures\">\n");
        for (const bench_compared_job *job = first; job < end; job++)
            put_bars(&page, comparison, job);
        ipsm_page_put(&page, "</div>\n");
    }
    return ipsm_page_close(&page, draft, error);
}
