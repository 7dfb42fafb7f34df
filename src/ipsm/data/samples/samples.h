// Soil samples: where they are, and their value for each target.
#pragma once

#include "ipsm/data/samples/sample.h"
#include "ipsm/data/table/table.h"

typedef struct {
    int64_t line;
    const char *reason;
    const char *layer; // the first in which it lies on nodata, or NULL
} ipsm_dropped;

typedef struct {
    const char *path;
    const ipsm_table *table;
    ipsm_sample *items; // in the file's order
    size_t count;
    ipsm_target *targets;
    int target_count;

    // Set when they are screened.
    size_t rows; // before any were dropped
    ipsm_dropped *dropped;
    size_t dropped_count;
} ipsm_samples;

// Reads every row of `path` as the job's sample options say, into memory of the arena.
tile_status ipsm_samples_read(ipsm_samples *samples, ipsm_job *job, const char *path,
                              const tile_grid *grid, tile_arena *arena);
// The same from a table that has been read, and must outlast the samples.
tile_status ipsm_samples_take(ipsm_samples *samples, ipsm_job *job, const ipsm_table *table,
                              const tile_grid *grid, tile_arena *arena);

// Its two halves: the sites and weights without targets, and the job's target number `index`.
tile_status ipsm_samples_take_sites(ipsm_samples *samples, ipsm_job *job, const ipsm_table *table,
                                    const tile_grid *grid, tile_arena *arena);
tile_status ipsm_target_read(ipsm_target *target, int index, const ipsm_table *table, ipsm_job *job,
                             tile_arena *arena);

// Sets the bounds of a property from --bounds and --composition. A depth has those of its property.
tile_status ipsm_target_bound(ipsm_target *target, const ipsm_settings *settings,
                              tile_error *error);
// The names in one value of --composition. The caller frees them with CSLDestroy.
char **ipsm_composition_parts(const char *text);

// A copy with the samples for which `chosen` is set. False if there is no memory.
bool ipsm_samples_select(ipsm_samples *copy, const ipsm_samples *samples, const bool *chosen,
                         tile_arena *arena);

// For the files of this folder.
tile_status ipsm_target_read_classes(ipsm_target *target, const ipsm_table *table, size_t column,
                                     ipsm_job *job, tile_arena *arena);
tile_status ipsm_samples_find_repeats(ipsm_samples *samples, ipsm_job *job);
