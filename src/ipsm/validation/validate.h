// `ipsm validate`: how well the method predicts samples that it has not seen.
#pragma once

#include "ipsm/job/job.h"

// Writes validation.csv, report.json and report.html into --out, and sets the job's report.
tile_status ipsm_validate(ipsm_job *job);
