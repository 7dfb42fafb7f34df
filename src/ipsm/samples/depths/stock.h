// Stocks: how much of something a hectare of a profile holds between two depths.
#pragma once

#include "ipsm/samples/depths/profiles.h"
#include "ipsm/samples/depths/spline.h"

// What one cm of each horizon holds, by row.
typedef struct {
    ipsm_target column; // of the stock
    double *masses;     // of fine earth, in t/ha
    // By profile and limit of the intervals: the likely error of the stock above it. See
    // evenness.c.
    double *errors;
} ipsm_stock;

// If --stock does not define the name, this leaves the column's values NULL.
tile_status ipsm_stock_read(ipsm_stock *stock, const char *name, const ipsm_profiles *profiles,
                            const ipsm_sample_settings *settings, const tile_context *context,
                            tile_arena *arena);

// Each horizon counts with its own value, and a gap with a straight line between its neighbours'.
// What lies above the first horizon or below the last does not count.
double ipsm_stock_sum(const ipsm_horizon *horizons, size_t count, double top, double bottom);
