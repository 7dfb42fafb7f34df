// A prediction's page while it is being written, and its figures.
#pragma once

#include "ipsm/report/sections.h"
#include "ipsm/report/views.h"

typedef struct {
    ipsm_page page;
    const ipsm_results *results;
    const ipsm_product_file **predictions; // the maps that are those, one for each target
    size_t count;
    size_t most_points;
    bool gallery; // the targets are so many that all but the first have a prediction alone
    int level;    // of the headings within a target: 2 for <h2>
} ipsm_map_page;

typedef enum {
    IPSM_LEADING, // large, and with the regions
    IPSM_BESIDE,  // among the other maps of its target
    IPSM_IN_GALLERY,
} ipsm_map_place;

// Shows nothing of a map that is NULL or has no preview.
void ipsm_show_map(ipsm_map_page *work, const ipsm_product_file *map, ipsm_map_place place);
// The samples of a prediction's target, over the mapping area.
void ipsm_show_samples(ipsm_map_page *work, const ipsm_product_file *map);

// totals.c
// As markup. A figure with an interval has as many digits as give its error two.
const char *ipsm_rounded(ipsm_page *page, double value, ipsm_figure figure);
// As markup; empty for a figure without an interval.
const char *ipsm_interval_text(ipsm_page *page, ipsm_figure figure);
// The totals for a prediction's target, or NULL.
const ipsm_map_totals *ipsm_totals_of(const ipsm_map_page *work, const ipsm_product_file *map);
// A sentence on the whole area, and a table and a chart of the regions.
void ipsm_show_totals(ipsm_page *page, const ipsm_map_totals *totals, double level, size_t regions);
// A row for the whole area of each target.
void ipsm_show_all_totals(ipsm_map_page *work);

// design.c: the estimates of a probability sample, for all targets, beside those of the maps.
void ipsm_show_design(ipsm_map_page *work);

// change.c
// NULL unless the map is that of a change.
const ipsm_change_result *ipsm_change_of(const ipsm_map_page *work, const ipsm_product_file *map);
// Whether it differs from none, and what could have been detected.
void ipsm_show_verdict(ipsm_map_page *work, const ipsm_change_result *change);
// The two surveys, and the soil mass of their stocks.
void ipsm_show_surveys(ipsm_map_page *work, const ipsm_change_result *change);
