// The columns that go with a target without being mapped: those of --auxiliary and --error.
#pragma once

#include "ipsm/samples/samples.h"

// Reads a column of numbers, with a value for each row.
tile_status ipsm_helper_read(ipsm_target *helper, const char *name, const ipsm_table *table,
                             const tile_context *context, tile_arena *arena);
// Reads the known errors of a target's rows, in its own unit. Without any, `errors` has no values.
tile_status ipsm_errors_read(ipsm_target *errors, const ipsm_target *target,
                             const ipsm_table *table, const ipsm_sample_settings *settings,
                             const tile_context *context, tile_arena *arena);
// Adds a helper, unless it is the target's own column. False if there is no memory.
bool ipsm_target_add_helper(ipsm_target *target, const ipsm_target *helper, tile_arena *arena);
// Gives both kinds of column to the targets of a table that has a row for each sample.
tile_status ipsm_helpers_read(ipsm_samples *samples, const ipsm_sample_settings *settings,
                              const tile_context *context, tile_arena *arena);
// Refuses settings of these two options that cannot be met.
tile_status ipsm_helpers_check(const ipsm_sample_settings *settings, tile_error *error);
