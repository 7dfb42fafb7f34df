// The error of taking a horizon for even, where it is cut or extended.
#pragma once

#include "ipsm/samples/depths/intervals.h"

// That of the stock from a horizon's top down to `reach` cm below it. `value` is the stock in a cm.
double ipsm_evenness_error(double value, double thickness, double reach);

// The errors of a stock by fixed depth, for its `errors`. NULL if there is no memory.
double *ipsm_evenness_errors(const ipsm_harmonising *work, const ipsm_stock *stock);

// Refuses a change of which these errors could make up a part that matters. There is a target for
// each interval.
tile_status ipsm_evenness_check(const ipsm_harmonising *work, const ipsm_samples *samples,
                                const ipsm_stock *stock, const ipsm_target *targets);
