// Maps on a page: cells, boundaries, sample points, coordinates, a scale bar and a legend.
#pragma once

#include "ipsm/report/drawing/chart.h"
#include "ipsm/report/drawing/view.h"

// Put it in a <figure>, after the <figcaption>.
void ipsm_page_map(ipsm_page *page, const ipsm_map_view *view);
