// Trials: the jobs that a suite times.
#pragma once

#include "bench/program/workload/workload.h"

typedef struct bench_script bench_script;

typedef struct {
    const char *experiment;
    const char *variant; // what sets it apart beside the figures below; may be NULL
    int cell_size, samples, covariates;
    ma_backend backend;
    int threads;
    const char *kernel, *tile, *chunk, *min_similarity; // options of `ipsm predict`; may be NULL
    bool kriging;               // with intervals, into cloud-optimised files
    const bench_script *script; // in place of a prediction
    const char *disabled;       // the optimisation that the script runs without
    bool with_floor;
} bench_trial;

enum {
    BENCH_MAX_TRIALS = 1024
};

typedef struct {
    const char *suite;
    bench_trial items[BENCH_MAX_TRIALS];
    size_t count;
} bench_trials;

// The trials that the job's options ask for. Those that must give the same maps are neighbours.
tile_status bench_trials_list(bench_trials *trials, ipsm_job *job, tile_arena *arena);

// Makes the files that a trial reads, unless they are there.
tile_status bench_trial_prepare(const bench_trial *trial, bench_workloads *workloads);

// Runs a trial once, with its maps going into `folder`, and gives the job's report.
tile_status bench_trial_run(const bench_trial *trial, bench_workloads *workloads,
                            const char *folder, json_t **report);

// The seconds that the trial's threads take to decode its covariates, and to do nothing else.
tile_status bench_trial_floor(const bench_trial *trial, bench_workloads *workloads,
                              double *seconds);

// The largest difference between the maps in two folders, as a share of a map's largest value.
// It is infinite if they have nodata in different cells.
tile_status bench_maps_difference(ipsm_job *job, const char *first, const char *second,
                                  double *difference);
