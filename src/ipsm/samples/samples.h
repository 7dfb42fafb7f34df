// Soil samples: where they are, and their value for each target.
#pragma once

#include "ipsm/samples/table.h"
#include "tiling/output/writer.h"

typedef struct {
    const char *name;
    double *values; // by sample; NaN if missing. A class is an index into `categories`.
    const tile_category *categories; // in order of code; NULL for a property
    size_t category_count;
} ipsm_target;

typedef struct {
    int64_t line; // in its file
    size_t row;   // of its table
    double x, y;  // in the grid's CRS; NaN if missing
    double weight;
    int64_t cell;                // row * width + column; -1 off the grid
    const float *covariates;     // set by the survey
    int64_t same_site, same_row; // the line of an earlier sample that it repeats, or 0
} ipsm_sample;

typedef struct {
    const char *path;
    const ipsm_table *table;
    ipsm_sample *items; // in the file's order
    size_t count;
    ipsm_target *targets;
    int target_count;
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

// A copy with the samples for which `chosen` is set. False if there is no memory.
bool ipsm_samples_select(ipsm_samples *copy, const ipsm_samples *samples, const bool *chosen,
                         tile_arena *arena);

// For the files of this folder.
tile_status ipsm_target_read_classes(ipsm_target *target, const ipsm_table *table, size_t column,
                                     ipsm_job *job, tile_arena *arena);
tile_status ipsm_samples_find_repeats(ipsm_samples *samples, ipsm_job *job);
