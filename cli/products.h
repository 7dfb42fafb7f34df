// The commands that make products, which ipsm-mpi runs in a team of processes.
#pragma once

#include "cli/cli.h"
#include "ipsm/predict/predict.h"

extern const cli_command cli_predict, cli_batch;

// `team` is NULL for a process on its own.
tile_status cli_run_predict(ipsm_job *job, const tile_team *team);
tile_status cli_run_batch(ipsm_job *job, const tile_team *team);

// Makes, or merges, the products of a job file.
tile_status cli_run_job_file(ipsm_job *job, const char *path, const tile_team *team, bool merging);
