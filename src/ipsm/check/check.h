// What a prediction would make of its inputs, before it is run.
#pragma once

#include "ipsm/job/job.h"

// Leaves its findings in job->report. It does so too when the inputs can be read but not mapped,
// which is an error.
tile_status ipsm_check(ipsm_job *job);
