// Predictions that share one pass over the covariates, in one process or in a team of them.
#pragma once

#include "ipsm/job/job.h"
#include "tiling/base/deal.h"

typedef struct {
    // One for each product. The first also sets up the engine, and gets the notes and any error.
    ipsm_job *const *jobs;
    size_t count;
    const tile_team *team; // NULL for a process on its own
    bool merging;          // only put together what shards have computed
    bool checking;         // only open the inputs, to see whether that fails
} ipsm_request;

// Whether the jobs may be in one request.
bool ipsm_share_pass(const ipsm_job *a, const ipsm_job *b);
// Whether their maps then come from one computation of the similarities.
bool ipsm_share_study(const ipsm_job *a, const ipsm_job *b);

// Each job gets its report, but on the ranks after the first. A product that was found finished
// has "skipped" in it, and the report of a shard is of the kind "shard".
tile_status ipsm_predict_together(const ipsm_request *request);

// Gives an empty job the settings with which the shards in `folder` were run.
tile_status ipsm_recall_job(ipsm_job *job, const char *folder);

// NULL unless `ipsm predict` has the option.
const ipsm_option *ipsm_predict_option(const char *name);
// Adds the setting's values to the job's.
tile_status ipsm_copy_setting(ipsm_job *job, const ipsm_setting *setting);
// A path that is relative to `folder`, as seen from here. It lasts for a few more calls.
const char *ipsm_path_from(const char *folder, const char *path);
// Sends the job's notes and progress to another's observer, and cancels it with that one.
void ipsm_job_follow(ipsm_job *job, const tile_observer *observer);
