// One pass over a survey's covariates that counts what each adds and takes away.
#pragma once

#include "ipsm/survey/survey.h"

enum {
    IPSM_FEW_VALUES = 64
};

typedef struct {
    _Alignas(64) int64_t valid;
    int64_t removes; // cells that are null in this layer alone
    int64_t beyond;  // cells of the mapping area outside the samples' range
    float min, max;  // NaN without a valid cell
    float low, high; // of the samples; NaN without any
    bool fractional;
    int distinct; // counted only until it passes IPSM_FEW_VALUES
    float values[IPSM_FEW_VALUES + 1];
} ipsm_census;

// By covariate, and then for the mask, in the survey's arena.
tile_status ipsm_census_take(ipsm_survey *survey, ipsm_census **layers);
