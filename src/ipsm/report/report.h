// report.html: a run's maps and figures as one page. It shows results, and computes none.
#pragma once

#include "ipsm/delivery/previews.h"
#include "ipsm/methods/validation/validation.h"

// `targets` are the numbers of the report's among those of the samples. `check` is a validation of
// them, which may have found no scores.
tile_status ipsm_report_prediction(tile_draft *draft, const json_t *report,
                                   const ipsm_previews *previews, const ipsm_samples *samples,
                                   const int *targets, const ipsm_validation *check,
                                   tile_error *error);

tile_status ipsm_report_validation(tile_draft *draft, const ipsm_validation *validation);
