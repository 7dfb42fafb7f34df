// Where to sample next: what the purposive and the stratified design share.
#pragma once

#include "ipsm/commands/job.h"

typedef struct {
    ipsm_job *job;
    ipsm_inputs inputs;
    ipsm_method_settings method;
    ipsm_fit *fit;       // to the samples' values; NULL until a design needs it
    ma_node *access;     // null where no site may lie; NULL without --access
    ipsm_regions strata; // of --strata
    tile_draft out, report;
} ipsm_suggest_run;

// Fits the method to the one target.
tile_status ipsm_suggest_learn(ipsm_suggest_run *run);

// Each takes measured inputs, writes the sites into `out`, and gives the job its report.
tile_status ipsm_suggest_purposive(ipsm_suggest_run *run);
tile_status ipsm_suggest_stratified(ipsm_suggest_run *run);
