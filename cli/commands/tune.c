// ipsm tune
#include "cli/cli.h"
#include "ipsm/job/json.h"
#include "ipsm/tuning/fit.h"

#include <math.h>

static void show_target(const json_t *target)
{
    const json_t *score = json_object_get(target, "left_out"),
                 *importance = json_object_get(target, "importance");
    cli_put_text(stdout, json_string_value(json_object_get(target, "target")));
    printf(": tuned on %.0f samples", ipsm_json_get(target, "samples"));
    if (!isnan(ipsm_json_get(score, "r2")))
        printf("; leave-one-out R2 %.3f, RMSE %.4g", ipsm_json_get(score, "r2"),
               ipsm_json_get(score, "rmse"));
    if (!isnan(ipsm_json_get(score, "accuracy")))
        printf("; leave-one-out accuracy %.3f", ipsm_json_get(score, "accuracy"));
    printf("\n  importance  covariate\n");
    for (size_t i = 0; i < json_array_size(importance); i++) {
        const json_t *entry = json_array_get(importance, i);
        printf("  %9.1f%%  ", 100 * ipsm_json_get(entry, "share"));
        cli_put_text(stdout, json_string_value(json_object_get(entry, "name")));
        putchar('\n');
    }
}

static tile_status run(ipsm_job *job)
{
    TILE_TRY(ipsm_tune(job));
    if (!job->report || ipsm_job_flag(job, "quiet"))
        return TILE_OK;
    const json_t *targets = json_object_get(job->report, "targets");
    for (size_t i = 0; i < json_array_size(targets); i++)
        show_target(json_array_get(targets, i));
    printf("Tuning saw these samples; `ipsm validate --tune` gives scores that you can quote.\n");
    printf("Map with `ipsm predict --model ");
    cli_put_text(stdout, ipsm_job_text(job, "out"));
    printf("`.\n");
    return TILE_OK;
}

static const ipsm_option_group method = {"Method",
                                         (const ipsm_option[]){IPSM_TRANSFORM_OPTION, {0}}};

static const ipsm_option_group output = {
    "Output", (const ipsm_option[]){
                  {"out", IPSM_PATH, "FILE.json", "where to save the model"},
                  {"overwrite", IPSM_FLAG, NULL, "replace the file if it exists"},
                  {0},
              }};

const cli_command cli_tune = {
    .name = "tune",
    .order = 25,
    .summary = "tune the method to the samples, and rank the covariates",
    .arguments = "COVARIATE... --samples FILE --target COL[,COL...] --out FILE.json",
    .description =
        "Finds how much each covariate and the distance should count, by predicting each site\n"
        "from the others. `predict` takes the file with --model, for the same layers.",
    .example = "ipsm tune covariates/ --categorical soil --samples samples.csv --target zinc "
               "--transform log --out zinc.json",
    .options = (const ipsm_option_group *const[]){&ipsm_sample_options, &ipsm_covariate_options,
                                                  &method, &output, &ipsm_resource_options, NULL},
    .explains = true,
    .run = run,
};
