// How each map of a prediction is shown, on the page and beside it: its caption, ramp and legend.
// A "map" is an entry of the report's maps.
#pragma once

#include "ipsm/report/drawing/view.h"
#include "ipsm/report/report.h"

// What follows the target's name in the name of a map.
const char *ipsm_report_suffix(const json_t *map);
bool ipsm_same_target(const json_t *first, const json_t *second);
// Another map of the same target, or NULL.
const json_t *ipsm_results_sibling(const ipsm_results *results, const json_t *map,
                                   const char *suffix);
// NULL if the map has no preview.
const float *ipsm_results_cells(const ipsm_results *results, const json_t *map);
// The map's target among those of the samples. NULL for texture, which nobody observed.
const ipsm_target *ipsm_results_target(const ipsm_results *results, const json_t *map);
// The report's model for the map's target, if that was tuned or calibrated.
const json_t *ipsm_results_model(const ipsm_results *results, const json_t *map);
bool ipsm_results_logged(const ipsm_results *results, const json_t *map);

// Plain text, which lasts as long as that of CPLSPrintf.
const char *ipsm_results_caption(const ipsm_results *results, const json_t *map);
// With the cells of its preview, if it has one. Its classes come from the arena.
ipsm_map_view ipsm_results_view(const ipsm_results *results, const json_t *map, tile_arena *arena);
