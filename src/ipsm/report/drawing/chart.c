// Draws plots as SVG, and bars as HTML so that long labels can wrap.
#include "ipsm/report/drawing/chart.h"

#include <cpl_string.h>
#include <math.h>

enum {
    LEFT = 56,
    TOP = 6,
    SIDE = 274,
    WIDTH = 340,
    HEIGHT = 320,
    MOST_TICKS = 6
};

double ipsm_round_step(double least)
{
    double power = pow(10, floor(log10(least))), lead = least / power;
    return power * (lead <= 1 ? 1 : lead <= 2 ? 2 : lead <= 5 ? 5 : 10);
}

int ipsm_tick_decimals(double step)
{
    return (int)fmax(0, ceil(-log10(step) - 1e-9));
}

const char *ipsm_tick_label(ipsm_page *page, double value, double step)
{
    return ipsm_page_fixed(page, value, ipsm_tick_decimals(step));
}

static double along(const ipsm_axis *axis, double value)
{
    return axis->logarithmic ? log10(value) : value;
}

// From here on `low` and `high` are the ends of the drawn axis, as logarithms if it has them.
static ipsm_axis with_margin(ipsm_axis axis)
{
    double low = along(&axis, axis.low), high = along(&axis, axis.high);
    if (!isfinite(high - low))
        low = high = 0;
    double margin = high > low ? 0.04 * (high - low) : fmax(0.1 * fabs(low), 0.5);
    axis.low = low - margin;
    axis.high = high + margin;
    return axis;
}

static double share(const ipsm_axis *axis, double value)
{
    return (along(axis, value) - axis->low) / (axis->high - axis->low);
}

static double across(const ipsm_chart *chart, double x)
{
    return LEFT + SIDE * share(&chart->x, x);
}

static double down(const ipsm_chart *chart, double y)
{
    return TOP + SIDE * (1 - share(&chart->y, y));
}

static void draw_tick(const ipsm_chart *chart, const ipsm_axis *axis, double value, double step)
{
    ipsm_page *page = chart->page;
    if (!(share(axis, value) >= 0 && share(axis, value) <= 1))
        return;
    const char *label = ipsm_tick_label(page, value, step);
    if (axis == &chart->x)
        ipsm_page_put(page,
                      "<path d=\"M%.1f %dv%d\" stroke=\"#eeeae1\"/>"
                      "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%s</text>\n",
                      across(chart, value), TOP, SIDE, across(chart, value), TOP + SIDE + 15,
                      label);
    else
        ipsm_page_put(page,
                      "<path d=\"M%d %.1fh%d\" stroke=\"#eeeae1\"/>"
                      "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%s</text>\n",
                      LEFT, down(chart, value), SIDE, LEFT - 5, down(chart, value) + 4, label);
}

static void draw_ticks(const ipsm_chart *chart, const ipsm_axis *axis)
{
    double span = axis->high - axis->low;
    if (axis->logarithmic && span > 1) {
        int stride = (int)ceil(span / MOST_TICKS);
        for (int exponent = (int)floor(axis->low); exponent <= axis->high; exponent += stride) {
            double power = pow(10, exponent);
            draw_tick(chart, axis, power, power);
            if (span < 2) {
                draw_tick(chart, axis, 2 * power, power);
                draw_tick(chart, axis, 5 * power, power);
            } else if (span < 3) {
                draw_tick(chart, axis, 3 * power, power);
            }
        }
        return;
    }
    double low = axis->logarithmic ? pow(10, axis->low) : axis->low;
    double high = axis->logarithmic ? pow(10, axis->high) : axis->high;
    double step = ipsm_round_step((high - low) / MOST_TICKS);
    for (int i = 0; i <= MOST_TICKS; i++)
        draw_tick(chart, axis, (ceil(low / step) + i) * step, step);
}

ipsm_chart ipsm_chart_open(ipsm_page *page, ipsm_axis x, ipsm_axis y)
{
    ipsm_chart chart = {page, with_margin(x), with_margin(y)};
    const char *x_label = ipsm_page_text(page, x.label), *y_label = ipsm_page_text(page, y.label);
    ipsm_page_put(page, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s against %s\">\n",
                  WIDTH, HEIGHT, y_label, x_label);
    draw_ticks(&chart, &chart.x);
    draw_ticks(&chart, &chart.y);
    ipsm_page_put(page,
                  "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"none\" "
                  "stroke=\"#b9b2a4\"/>\n<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%s</text>\n"
                  "<text transform=\"translate(11 %d) rotate(-90)\" text-anchor=\"middle\">%s"
                  "</text>\n",
                  LEFT, TOP, SIDE, SIDE, LEFT + SIDE / 2, HEIGHT - 6, x_label, TOP + SIDE / 2,
                  y_label);
    return chart;
}

void ipsm_chart_dot(const ipsm_chart *chart, double x, double y, double radius, unsigned colour)
{
    if (isfinite(across(chart, x) + down(chart, y)))
        ipsm_page_put(
            chart->page,
            "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.2g\" fill=\"#%06x\" opacity=\".6\"/>\n",
            across(chart, x), down(chart, y), radius, colour);
}

void ipsm_chart_line(const ipsm_chart *chart, const double *x, const double *y, size_t count,
                     unsigned colour, bool dashed)
{
    ipsm_page_put(chart->page, "<polyline fill=\"none\" stroke=\"#%06x\" %s points=\"", colour,
                  dashed ? "stroke-dasharray=\"5 4\"" : "stroke-width=\"2\"");
    for (size_t i = 0; i < count; i++)
        if (isfinite(across(chart, x[i]) + down(chart, y[i])))
            ipsm_page_put(chart->page, "%.1f,%.1f ", across(chart, x[i]), down(chart, y[i]));
    ipsm_page_put(chart->page, "\"/>\n");
}

void ipsm_chart_close(const ipsm_chart *chart)
{
    ipsm_page_put(chart->page, "</svg>\n");
}

void ipsm_chart_key(ipsm_page *page, unsigned colour, const char *label)
{
    ipsm_page_put(page, "<span><i style=\"background:#%06x\"></i>%s</span>\n", colour,
                  ipsm_page_text(page, label));
}

void ipsm_chart_bars(ipsm_page *page, const ipsm_bar *bars, size_t count)
{
    double least = 0, greatest = 0;
    for (size_t i = 0; i < count; i++) {
        least = fmin(least, fmin(bars[i].value, bars[i].lower));
        greatest = fmax(greatest, fmax(fmax(bars[i].value, bars[i].upper), bars[i].full));
    }
    double scale = greatest > least ? 100 / (greatest - least) : 0;
    ipsm_page_put(page, "<div class=\"bars\">\n");
    for (const ipsm_bar *bar = bars; bar < bars + count; bar++) {
        double start = scale * (fmin(bar->value, 0) - least);
        ipsm_page_put(page, "<span>%s</span><div><i style=\"width:%.1f%%;background:#%06x%s\"></i>",
                      ipsm_page_text(page, bar->label), scale * fmax(fabs(bar->value), 0),
                      bar->colour, start > 0 ? CPLSPrintf(";margin-left:%.1f%%", start) : "");
        if (bar->upper > bar->lower)
            ipsm_page_put(page, "<em style=\"left:%.1f%%;width:%.1f%%\"></em>",
                          scale * (bar->lower - least), scale * (bar->upper - bar->lower));
        ipsm_page_put(page, "</div><b>%s</b>\n",
                      bar->shown ? ipsm_page_text(page, bar->shown)
                                 : ipsm_page_number(page, bar->value));
    }
    ipsm_page_put(page, "</div>\n");
}
