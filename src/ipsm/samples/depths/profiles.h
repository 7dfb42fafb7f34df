// Soil profiles: a table of horizons becomes one sample for each profile, with a target for each
// property and depth interval.
#pragma once

#include "ipsm/samples/samples.h"

typedef struct {
    const char *profile;
    size_t row;
    double top, bottom;
    int survey; // as in ipsm_sample
} ipsm_layer_row;

typedef struct {
    const ipsm_layer_row *rows; // with some thickness, in order of depth
    size_t count;
    ipsm_sample site;
} ipsm_profile;

typedef struct ipsm_profiles {
    ipsm_table *horizons, *sites; // one table without --sites
    ipsm_profile *items;          // in the order of their sites
    size_t count;
    bool *unit_stated;       // by row of the horizons
    const ipsm_times *times; // NULL without --time
} ipsm_profiles;

// Groups the horizons and finds each profile's site. It warns of every row that it leaves out.
// Without --depths, the rows have no depths, and stay in the order of the file.
tile_status ipsm_profiles_read(ipsm_profiles *profiles, ipsm_sample_settings *settings,
                               const tile_context *context, const tile_grid *grid,
                               tile_arena *arena);

// horizons.c: fills one item for each row of the horizons, with its depths in cm but no profile.
tile_status ipsm_horizons_read(ipsm_layer_row *rows, const ipsm_profiles *profiles,
                               const ipsm_sample_settings *settings, const tile_context *context);

// What ipsm_samples_read does under --depths.
tile_status ipsm_depths_read(ipsm_samples *samples, ipsm_sample_settings *settings,
                             const tile_context *context, const tile_grid *grid, tile_arena *arena);

// Warns that so many rows of a table are `what`, unless there are none.
void ipsm_profiles_note(const tile_context *context, const ipsm_table *table,
                        const ipsm_lines *lines, const char *what);
