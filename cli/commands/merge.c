// ipsm merge
#include "cli/products.h"

#include <sys/stat.h>

static tile_status merge_into(ipsm_job *job, const ipsm_job *command, const char *folder)
{
    TILE_TRY(ipsm_recall_job(job, folder));
    for (int i = 0; i < command->setting_count; i++)
        TILE_TRY(ipsm_copy_setting(job, &command->settings[i]));
    TILE_TRY(ipsm_predict_together(&(ipsm_request){&job, 1, .merging = true}));
    if (!ipsm_job_flag(job, "quiet"))
        cli_show_prediction(job->report);
    return TILE_OK;
}

static tile_status merge_folder(ipsm_job *command, const char *folder)
{
    ipsm_job *job = ipsm_job_new();
    if (!job)
        return tile_no_memory(&command->error);
    ipsm_job_follow(job, &command->observer);
    job->command = command->command;
    tile_status status = merge_into(job, command, folder);
    command->error = job->error;
    ipsm_job_free(job);
    return status;
}

static tile_status run(ipsm_job *job)
{
    if (!job->inputs)
        return tile_misuse(&job->error, "merge takes the shards' folder, or their job file");
    for (char **path = job->inputs; *path; path++) {
        struct stat info;
        bool file = stat(*path, &info) == 0 && !S_ISDIR(info.st_mode);
        TILE_TRY(file ? cli_run_job_file(job, *path, NULL, true) : merge_folder(job, *path));
    }
    return TILE_OK;
}

static const ipsm_option_group options = {
    "Output", (const ipsm_option[]){
                  {"overwrite", IPSM_FLAG, NULL, "replace outputs that exist"},
                  {0},
              }};

const cli_command cli_merge = {
    .name = "merge",
    .order = 51,
    .summary = "put the shards of a prediction together",
    .arguments = "DIR... | JOB.ini",
    .description = "Makes the maps and reports from what `ipsm predict --shard I/N --out DIR` or\n"
                   "`ipsm batch JOB.ini --shard I/N` computed. The inputs must still be in place.",
    .example = "ipsm merge maps",
    .options = (const ipsm_option_group *const[]){&options, &ipsm_resource_options, NULL},
    .run = run,
};
