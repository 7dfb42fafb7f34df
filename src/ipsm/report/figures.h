// A prediction's page while it is being written. A "map" is an entry of the report's maps.
#pragma once

#include "ipsm/report/report.h"
#include "ipsm/report/sections.h"

typedef struct {
    ipsm_page page;
    const json_t *report, *maps;
    json_t *predictions; // those of the maps, one for each target
    const ipsm_samples *samples;
    const int *numbers; // of the targets among those of the samples, which a batch shares
    ipsm_previews previews;
    size_t most_points;
    bool gallery; // the targets are so many that all but the first have a prediction alone
    ipsm_validation check;
    json_t *scores; // of the check, by target; NULL without one
} ipsm_map_page;

// What follows the target's name in the name of a map.
const char *ipsm_report_suffix(const json_t *map);
const json_t *ipsm_map_page_map(const ipsm_map_page *work, size_t preview);
bool ipsm_same_target(const json_t *first, const json_t *second);
// The report's model for the map's target, if that was tuned or calibrated.
const json_t *ipsm_map_page_model(const ipsm_map_page *work, const json_t *map);
bool ipsm_map_page_logged(const ipsm_map_page *work, const json_t *map);

// In the gallery it bears its name and no notes. Without a target it has no samples.
void ipsm_map_page_show_map(ipsm_map_page *work, size_t preview, const ipsm_target *target,
                            bool in_gallery);
