// A prediction's page while it is being written. A "map" is an entry of the report's maps.
#pragma once

#include "ipsm/report/report.h"
#include "ipsm/report/sections.h"

typedef struct {
    ipsm_page page;
    const json_t *report, *maps;
    json_t *predictions;         // those of the maps, one for each target
    const ipsm_samples *samples; // may be NULL
    int *numbers;                // of the targets among those of the samples, which a batch shares
    ipsm_previews previews;
    size_t most_points;
    bool gallery; // the targets are so many that all but the first have a prediction alone
    ipsm_trials check;
    json_t *scores; // of the check, by target; NULL without one
} ipsm_sheet;

const json_t *ipsm_sheet_map(const ipsm_sheet *work, size_t preview);
bool ipsm_same_target(const json_t *first, const json_t *second);
// The report's model for the map's target, if that was tuned or calibrated.
const json_t *ipsm_sheet_model(const ipsm_sheet *work, const json_t *map);
bool ipsm_sheet_logged(const ipsm_sheet *work, const json_t *map);

// In the gallery it bears its name and no notes. Without a target it has no samples.
void ipsm_sheet_show_map(ipsm_sheet *work, size_t preview, const ipsm_target *target,
                         bool in_gallery);
