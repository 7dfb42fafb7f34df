// The example scripts, run on the benchmark's workload.
#pragma once

#include "bench/program/trial.h"

struct bench_script {
    const char *name, *text;
    const char *arguments; // their names, separated by spaces
    int coarsening;        // of the cell size, for a script whose time grows faster than the cells
};

// Ends with one without a name.
extern const bench_script bench_scripts[];

// Makes the rasters that the scripts read beside the covariates, unless they are there.
tile_status bench_script_inputs(ipsm_job *job, const bench_trial *trial,
                                bench_workloads *workloads);
// Runs the trial's script, with its map going into `folder`, and sets the job's report.
tile_status bench_script_run(ipsm_job *job, const bench_trial *trial, bench_workloads *workloads,
                             const char *folder);
