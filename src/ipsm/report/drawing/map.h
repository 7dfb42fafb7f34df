// Maps on a page: cells, sample points, coordinates, a scale bar and a legend.
#pragma once

#include "ipsm/report/drawing/chart.h"
#include "tiling/grid.h"

#include <jansson.h>

typedef struct {
    double x, y;
    double value; // coloured like a cell; NaN for a plain dot
} ipsm_point;

typedef struct {
    const tile_grid *grid;
    // The whole grid, thinned to `shape`. Without cells, the map shows where the points are.
    const float *cells;
    const float *area; // may be NULL; null cells are grey where this is not null
    tile_shape shape;
    const ipsm_point *points;
    size_t point_count;

    ipsm_ramp ramp;
    double low, high; // the ends of the ramp
    bool logarithmic; // needs `low` above 0
    // In place of a ramp: an array of labels, into which the values are indices.
    const json_t *labels;
} ipsm_map_view;

// Put it in a <figure>, after the <figcaption>.
void ipsm_page_map(ipsm_page *page, const ipsm_map_view *view);

// Widens the ramp to hold all but the outer 2% at each end. Start from low > high.
void ipsm_map_stretch(ipsm_map_view *view, const float *values, size_t count);
