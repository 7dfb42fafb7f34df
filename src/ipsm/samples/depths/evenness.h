// The error of taking a horizon for even, where it is cut or extended.
#pragma once

#include "ipsm/samples/depths/intervals.h"

// In proportion, for a content that falls with depth as is usual.
double ipsm_usual_stock_below(double depth);

// The errors of a stock by fixed depth, for its `errors`. NULL if there is no memory.
double *ipsm_evenness_errors(const ipsm_harmonising *work, const ipsm_stock *stock);

// Refuses a change of which these errors could make up a part that matters. There is a target for
// each interval.
tile_status ipsm_evenness_check(const ipsm_harmonising *work, const ipsm_samples *samples,
                                const ipsm_stock *stock, const ipsm_target *targets);
