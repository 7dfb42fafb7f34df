// The example scripts, run on the benchmark's workload.
#pragma once

#include "ipsm/bench/trial.h"

struct ipsm_bench_script {
    const char *name, *text;
    const char *arguments; // their names, separated by spaces
    int coarsening;        // of the cell size, for a script whose time grows faster than the cells
};

// Ends with one without a name.
extern const ipsm_bench_script ipsm_bench_scripts[];

// Makes the rasters that the scripts read beside the covariates, unless they are there.
tile_status ipsm_bench_script_inputs(ipsm_job *job, const ipsm_trial *trial,
                                     ipsm_workloads *workloads);
// Runs the trial's script, with its map going into `folder`, and sets the job's report.
tile_status ipsm_bench_script_run(ipsm_job *job, const ipsm_trial *trial, ipsm_workloads *workloads,
                                  const char *folder);
