// ipsm suggest
#include "ipsm/suggest/suggest.h"
#include "cli/cli.h"
#include "ipsm/job/json.h"

enum {
    SITES_SHOWN = 20
};

static void show_sites(const json_t *report, const char *path)
{
    const json_t *sites = json_object_get(report, "sites"),
                 *mean = json_object_get(report, "mean_uncertainty");
    size_t count = json_array_size(sites);
    printf("%zu site%s the mean uncertainty from %.4f to %.4f: ", count,
           count == 1 ? " lowers" : "s lower", ipsm_json_get(mean, "before"),
           ipsm_json_get(mean, "after"));
    cli_put_text(stdout, path);
    printf("\n%6s %14s %14s %12s %9s\n", "rank", "x", "y", "uncertainty", "fall");
    for (size_t i = 0; i < TILE_MIN(count, SITES_SHOWN); i++) {
        const json_t *site = json_array_get(sites, i);
        printf("%6zu %14.10g %14.10g %12.3f %9.5f\n", i + 1, ipsm_json_get(site, "x"),
               ipsm_json_get(site, "y"), ipsm_json_get(site, "uncertainty"),
               ipsm_json_get(site, "fall"));
    }
    if (count > SITES_SHOWN)
        printf("   and %zu more\n", count - SITES_SHOWN);
    if (ipsm_json_get(report, "subset") < ipsm_json_get(report, "cells"))
        printf("Each site's part in the fall is estimated from %.0f of %.0f cells.\n",
               ipsm_json_get(report, "subset"), ipsm_json_get(report, "cells"));
}

static void show_gaps(const json_t *report)
{
    const json_t *poor = json_object_get(report, "poor"),
                 *patches = json_object_get(report, "patches"),
                 *campaign = json_object_get(report, "campaign");
    if (!poor)
        return;
    printf("\nWithout them, %.3g%% of the area is poorly covered (uncertainty above %.3g).\n",
           100 * ipsm_json_get(poor, "cells") / ipsm_json_get(report, "cells"),
           ipsm_json_get(poor, "threshold"));
    if (json_array_size(patches) > 0)
        printf("%6s %14s %14s %12s %9s\n", "patch", "x", "y", "cells", "share");
    for (size_t i = 0; i < json_array_size(patches); i++) {
        const json_t *patch = json_array_get(patches, i);
        printf("%6zu %14.8g %14.8g %12.0f %8.2f%%\n", i + 1, ipsm_json_get(patch, "x"),
               ipsm_json_get(patch, "y"), ipsm_json_get(patch, "cells"),
               100 * ipsm_json_get(patch, "share"));
    }
    if (json_is_object(campaign))
        printf("One field campaign would gain most in x %.8g to %.8g, y %.8g to %.8g.\n",
               ipsm_json_get(campaign, "west"), ipsm_json_get(campaign, "east"),
               ipsm_json_get(campaign, "south"), ipsm_json_get(campaign, "north"));
}

static tile_status run(ipsm_job *job)
{
    TILE_TRY(ipsm_suggest(job));
    if (!ipsm_job_flag(job, "quiet")) {
        show_sites(job->report, ipsm_job_text(job, "out"));
        show_gaps(job->report);
    }
    return TILE_OK;
}

const cli_command cli_suggest = {
    .name = "suggest",
    .order = 45,
    .summary = "find the sites to sample next",
    .arguments = "COVARIATE... [--samples FILE] --count N --out FILE.csv",
    .description =
        "Chooses sites one by one, each to lower the area's mean uncertainty most. It also names\n"
        "the largest poorly covered patches, and the rectangle where one campaign would gain "
        "most.\n"
        "With --target, only the samples that have a value count.",
    .example = "ipsm suggest covariates/ --categorical soil --samples samples.csv --count 20 "
               "--out next.csv",
    .options =
        (const ipsm_option_group *const[]){&ipsm_suggest_options, &ipsm_sample_options,
                                           &ipsm_covariate_options, &ipsm_resource_options, NULL},
    .run = run,
};
