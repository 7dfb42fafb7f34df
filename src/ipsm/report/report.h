// report.html: a run's maps and figures as one page.
#pragma once

#include "ipsm/predict/maps.h"
#include "ipsm/validation/trials.h"

enum {
    IPSM_USUAL_PREVIEWS = 24,
    // However many targets there are, the first has its uncertainty and its interval.
    IPSM_MAX_PREVIEWS = IPSM_USUAL_PREVIEWS + 4
};

// Thinned copies of the maps that the page shows. Starts zeroed.
typedef struct {
    const ipsm_maps *maps; // NULL unless they were watched
    tile_grid grid;
    tile_shape shape;
    size_t count;
    size_t of[IPSM_MAX_PREVIEWS]; // the numbers of the maps
    float *cells[IPSM_MAX_PREVIEWS];
} ipsm_previews;

// One more root for a pass over the whole grid, which fills the previews on its way. They are
// smaller if the pass serves many `pages`.
ma_node *ipsm_previews_watch(ipsm_previews *previews, ipsm_survey *survey, const ipsm_maps *maps,
                             size_t pages);

// Writes the page of the job's report. Without a survey it has no samples. `left_out` is that of
// the survey's maps. Previews that are NULL or were not watched are read from the finished maps:
// from `files`, which has a path for each of the report's maps, or if that is NULL from the paths
// in the report.
tile_status ipsm_report_prediction(tile_draft *draft, ipsm_job *job, ipsm_survey *survey,
                                   const ipsm_estimate *left_out, const ipsm_previews *previews,
                                   const char *const *files);

tile_status ipsm_report_validation(tile_draft *draft, const ipsm_trials *trials);

// For the files of this folder.
tile_status ipsm_previews_read(ipsm_previews *previews, const json_t *maps,
                               const char *const *files, tile_arena *arena, tile_error *error);
// What follows the target's name in the name of one of the report's maps.
const char *ipsm_report_suffix(const json_t *map);
