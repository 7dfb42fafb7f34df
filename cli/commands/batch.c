// ipsm batch
#include "ipsm/batch/batch.h"
#include "cli/products.h"

#include <cpl_string.h>

static void show_product(const ipsm_section *section)
{
    putchar('[');
    cli_put_text(stdout, section->name);
    fputs("] ", stdout);
    cli_show_prediction(section->job->report);
    fflush(stdout);
}

tile_status cli_run_job_file(ipsm_job *job, const char *path, const tile_team *team, bool merging)
{
    ipsm_batch batch = {.command = job,
                        .team = team,
                        .merging = merging,
                        .made = ipsm_job_flag(job, "quiet") ? NULL : show_product};
    tile_status status = ipsm_batch_read(&batch, path);
    if (status == TILE_OK)
        status = ipsm_batch_run(&batch);
    ipsm_batch_close(&batch);
    return status;
}

tile_status cli_run_batch(ipsm_job *job, const tile_team *team)
{
    if (CSLCount(job->inputs) != 1)
        return tile_misuse(&job->error, "batch takes one job file");
    return cli_run_job_file(job, job->inputs[0], team, false);
}

static tile_status run(ipsm_job *job)
{
    return cli_run_batch(job, NULL);
}

static const ipsm_option_group options = {
    "All products",
    (const ipsm_option[]){
        {"overwrite", IPSM_FLAG, NULL, "replace outputs that exist"},
        {"resume", IPSM_FLAG, NULL, "carry on with unfinished products; skip finished ones"},
        {"shard", IPSM_TEXT, "I/N", "compute only the I-th of N shares, for `ipsm merge`"},
        {0},
    }};

const cli_command cli_batch = {
    .name = "batch",
    .order = 50,
    .summary = "make many products from one job file, sharing the work",
    .arguments = "JOB.ini",
    .description =
        "The file has shared settings, then a [section] for each product or region. Its keys are\n"
        "`covariates` and the long options of `ipsm predict`, and its paths are relative to it.\n"
        "A section without an `out` of its own goes to a folder of its name in the shared one.\n"
        "Options given here replace those in the file.",
    .example = "ipsm batch country.ini --memory 16G --resume",
    .options = (const ipsm_option_group *const[]){&options, &ipsm_resource_options, NULL},
    .explains = true,
    .run = run,
};
