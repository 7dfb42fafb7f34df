// Map-algebra scripts as jobs, with iPSM among their functions.
#pragma once

#include "ipsm/job/job.h"
#include "mapalg/language/script.h"

extern const ipsm_option_group ipsm_script_options;

// The job's first input is the script's path, or with `expression` its text, and the others are
// NAME=VALUE. What the script prints goes to `out`. Call it from the work of ipsm_job_run.
tile_status ipsm_script(ipsm_job *job, ma_engine *engine, bool expression, FILE *out);

// For the files of this folder: the host of ipsm_script_functions. Starts zeroed but for `job` and
// `engine`, and must last until the graph has run.
typedef struct {
    ipsm_job *job;
    ma_engine *engine;
    struct ipsm_mapping *mappings;
} ipsm_script_host;

extern const ma_function ipsm_script_functions[];
void ipsm_script_host_close(ipsm_script_host *host);
