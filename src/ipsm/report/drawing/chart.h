// Charts on a page. Put each in a <figure>, after its <figcaption>. All text here is plain.
#pragma once

#include "ipsm/report/drawing/colour.h"
#include "ipsm/report/drawing/page.h"

// `low` and `high` are those of the data; the chart adds a margin.
typedef struct {
    const char *label;
    double low, high;
    bool logarithmic;
} ipsm_axis;

typedef struct {
    ipsm_page *page;
    ipsm_axis x, y;
} ipsm_chart;

// Draws the axes of a square plot.
ipsm_chart ipsm_chart_open(ipsm_page *page, ipsm_axis x, ipsm_axis y);
void ipsm_chart_dot(const ipsm_chart *chart, double x, double y, double radius, unsigned colour);
void ipsm_chart_line(const ipsm_chart *chart, const double *x, const double *y, size_t count,
                     unsigned colour, bool dashed);
void ipsm_chart_close(const ipsm_chart *chart);

// An entry of a legend. Put them in <div class="keys">.
void ipsm_chart_key(ipsm_page *page, unsigned colour, const char *label);

typedef struct {
    const char *label;
    double value;
    unsigned colour;
    const char *shown;   // beside the bar; NULL for the value
    double full;         // the value that fills the row; 0 for that of the longest bar
    double lower, upper; // an interval, which is drawn as a line if it has a length
} ipsm_bar;

// Level bars from zero, one below the other.
void ipsm_chart_bars(ipsm_page *page, const ipsm_bar *bars, size_t count);

// 1, 2 or 5 times a power of ten: the least such step that is at least `least`.
double ipsm_round_step(double least);
// The decimals that tell ticks apart which are `step` apart.
int ipsm_tick_decimals(double step);
// The label of a tick among others that are `step` apart, as markup.
const char *ipsm_tick_label(ipsm_page *page, double value, double step);
