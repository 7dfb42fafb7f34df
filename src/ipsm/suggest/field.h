// How sites lower the uncertainty: that of plain iPSM, or that of a tuned model.
#pragma once

#include "ipsm/evidence/evidence.h"
#include "ipsm/suggest/subset.h"

// All memory here comes from the survey's arena.
typedef struct {
    ipsm_survey *survey;
    ipsm_rule rule; // tuned with --model
    ipsm_ground ground;
} ipsm_yardstick;

// The survey must be open.
tile_status ipsm_yardstick_open(ipsm_yardstick *yardstick, ipsm_survey *survey);
// The uncertainty with these sites alone, of which there may be none.
tile_status ipsm_yardstick_map(const ipsm_yardstick *yardstick, ipsm_sample *sites, size_t count,
                               ma_node **uncertainty);

// Candidates, and the cells that they are judged on. Those of different groups share no cell.
typedef struct ipsm_field {
    const ipsm_survey *survey;
    size_t count, cells;
    const ipsm_sample **samples;
    size_t group_count, *group_starts;
    // The sum of the rises in the cells' best similarity. With `keep` they are also made.
    double (*gain)(const struct ipsm_field *field, size_t group, size_t candidate, bool keep);
    const void *method, *layout;
} ipsm_field;

// A row of the subset holds the covariates and then the uncertainty.
tile_status ipsm_field_open(ipsm_field *field, const ipsm_yardstick *yardstick,
                            ipsm_sample *candidates, size_t count, ipsm_subset subset);
