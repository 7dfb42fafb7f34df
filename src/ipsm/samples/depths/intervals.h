// Turns the horizons of each profile into values for depth intervals.
#pragma once

#include "ipsm/samples/depths/stock.h"

enum {
    IPSM_MOST_INTERVALS = 200
};

typedef struct {
    const ipsm_sample_settings *settings;
    const tile_context *context;
    ipsm_profiles profiles;
    double depths[IPSM_MOST_INTERVALS + 1];
    int intervals;
    ipsm_horizon *horizons; // of the profile at hand
    ipsm_target *auxiliary; // by column, then interval
    int auxiliary_count;
    tile_arena *arena;
} ipsm_harmonising;

// Fills one target for each interval, from a column of the horizons. That of a stock is summed.
tile_status ipsm_harmonise(const ipsm_harmonising *work, const ipsm_target *column, bool stock,
                           ipsm_target *targets);
