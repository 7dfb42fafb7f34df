// Soil samples: where they are, and their value for each target.
#pragma once

#include "ipsm/job/job.h"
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
    int64_t cell;            // row * width + column; -1 off the grid
    const float *covariates; // set by the survey
} ipsm_sample;

typedef struct {
    const char *path;
    ipsm_sample *items; // in the file's order
    size_t count;
    ipsm_target *targets;
    int target_count;
} ipsm_samples;

// Reads every row of `path` as the job's sample options say, into memory of the arena.
tile_status ipsm_samples_read(ipsm_samples *samples, ipsm_job *job, const char *path,
                              const tile_grid *grid, tile_arena *arena);

// A copy with the samples for which `chosen` is set. False if there is no memory.
bool ipsm_samples_select(ipsm_samples *copy, const ipsm_samples *samples, const bool *chosen,
                         tile_arena *arena);
