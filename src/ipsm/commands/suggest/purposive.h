// Sites that are chosen one by one, each to help the map most.
#pragma once

#include "ipsm/commands/suggest/gains.h"
#include "ipsm/report/results.h"

typedef struct {
    const ipsm_sample *candidate;
    double fall; // in the mean uncertainty of the subset, or in its expected RMSE
} ipsm_suggested_site;

typedef struct {
    ipsm_suggested_site *sites;
    size_t count;  // that are wanted, and then that were found
    float spacing; // the least distance between two of them, in the unit of places
} ipsm_site_choice;

static inline bool ipsm_too_near(const ipsm_site_choice *choice, const ipsm_sample *a,
                                 const ipsm_sample *b)
{
    return ipsm_squared_distance(a->place, b->place) < choice->spacing * choice->spacing;
}

// Chooses candidates, each time the one that lowers the subset's uncertainty most, and stops early
// once none does.
tile_status ipsm_choose_sites(const ipsm_gains *gains, ipsm_site_choice *choice);

// The same for the expected RMSE, which is `before` without the sites. The fit has one target, and
// its method has an error_covariance.
tile_status ipsm_choose_by_error(ipsm_inputs *inputs, const ipsm_fit *fit, ipsm_subset candidates,
                                 ipsm_subset cells, ipsm_site_choice *choice, double *before);

// Finds the largest patches above the threshold, and the campaign's rectangle.
// `reachable` is the uncertainty where sites may lie.
tile_status ipsm_find_gaps(ipsm_inputs *inputs, ma_node *uncertainty, ma_node *reachable,
                           double threshold, ipsm_gaps *gaps);
