// ipsm stats
#include "cli/cli.h"
#include "ipsm/job/json.h"

static tile_status run(ipsm_job *job)
{
    TILE_TRY((tile_status)ipsm_stats(job));
    if (!job->report || ipsm_job_flag(job, "quiet"))
        return TILE_OK;
    const json_t *layers = json_object_get(job->report, "layers");
    printf("%.0f cells in the mapping area\n%12s %12s %12s %12s  layer\n",
           ipsm_json_get(job->report, "cells"), "mean", "sd", "min", "max");
    for (size_t i = 0; i < json_array_size(layers); i++) {
        const json_t *layer = json_array_get(layers, i);
        printf("%12.6g %12.6g %12.6g %12.6g  ", ipsm_json_get(layer, "mean"),
               ipsm_json_get(layer, "sd"), ipsm_json_get(layer, "min"),
               ipsm_json_get(layer, "max"));
        cli_put_text(stdout, json_string_value(json_object_get(layer, "name")));
        putchar('\n');
    }
    return TILE_OK;
}

static const ipsm_option_group output = {
    "Output", (const ipsm_option[]){
                  {"out", IPSM_PATH, "FILE.json", "where to save the statistics"},
                  {"overwrite", IPSM_FLAG, NULL, "replace the file if it exists"},
                  {0},
              }};

const cli_command cli_stats = {
    .name = "stats",
    .order = 40,
    .summary = "save the covariates' statistics, so that later runs take one pass",
    .arguments = "COVARIATE... --out FILE.json",
    .description =
        "Computes each layer's mean and SD over the mapping area. Other commands take the file\n"
        "with --stats, for the same layers and mask only.",
    .example = "ipsm stats covariates/ --out covariates.json",
    .options = (const ipsm_option_group *const[]){&ipsm_covariate_options, &output,
                                                  &ipsm_resource_options, NULL},
    .explains = true,
    .run = run,
};
