// Saved benchmark results, side by side.
#pragma once

#include "ipsm/job/job.h"
#include "tiling/output/draft.h"

extern const ipsm_option_group ipsm_compare_options;

enum {
    IPSM_MAX_COMPARED = 16
};

typedef struct {
    double cells, samples, covariates;
} ipsm_job_size;

typedef struct {
    json_t *result;
    const char *name;
    double estimate;     // in seconds
    const char *backend; // that the estimate is for; NULL without one
} ipsm_compared_machine;

typedef struct {
    const char *experiment, *label;
    const json_t *rows[IPSM_MAX_COMPARED]; // by machine; NULL where it did not run the job
} ipsm_compared_job;

// Starts zeroed.
typedef struct {
    ipsm_compared_machine machines[IPSM_MAX_COMPARED];
    size_t machine_count;
    ipsm_compared_job *jobs; // those of an experiment are neighbours
    size_t job_count;
    ipsm_job_size size; // of the job that is estimated
    tile_arena arena;
} ipsm_comparison;

// Reads the job's inputs, and writes the page to `out` if that is given. Free it even on failure.
tile_status ipsm_bench_compare(ipsm_job *job, ipsm_comparison *comparison);
void ipsm_comparison_free(ipsm_comparison *comparison);

// The seconds that a job would take on the machine's best back end for it; NaN if unknown.
double ipsm_bench_estimate(const json_t *result, ipsm_job_size size, const char **backend);
// "4.2 s", "12 min" and the like. Never NULL.
const char *ipsm_bench_duration(double seconds, tile_arena *arena);

tile_status ipsm_comparison_page(const ipsm_comparison *comparison, tile_draft *draft,
                                 tile_error *error);
