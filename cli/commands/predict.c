// ipsm predict
#include "cli/products.h"
#include "ipsm/job/json.h"

#include <cpl_conv.h>

static void show_map(const json_t *map, double area)
{
    fputs("  ", stdout);
    cli_put_text(stdout, json_string_value(json_object_get(map, "path")));
    const json_t *classes = json_object_get(map, "classes");
    double blank = area - ipsm_json_get(map, "cells");
    if (classes)
        printf(": %zu classes", json_array_size(classes));
    else if (blank < area)
        printf(": mean %.4g, from %.4g to %.4g", ipsm_json_get(map, "mean"),
               ipsm_json_get(map, "min"), ipsm_json_get(map, "max"));
    if (blank > 0)
        printf("; %.0f cells (%.3g%%) without a prediction", blank, 100 * blank / area);
    putchar('\n');
}

static void show_file(const char *before, const char *folder, const char *name, const char *after)
{
    fputs(before, stdout);
    cli_put_text(stdout, name ? CPLFormFilename(folder, name, NULL) : folder);
    puts(after);
}

static void show_shard(const json_t *report, const char *folder)
{
    printf("Shard %.0f/%.0f has %.0f of the %.0f bands of rows. ", ipsm_json_get(report, "shard"),
           ipsm_json_get(report, "shards"), ipsm_json_get(report, "bands"),
           ipsm_json_get(report, "all_bands"));
    show_file("When all shards are done: ipsm merge ", folder, NULL, "");
}

void cli_show_prediction(const json_t *report)
{
    const json_t *settings = json_object_get(report, "settings");
    const char *folder = json_string_value(json_object_get(settings, "out"));
    const char *skipped = json_string_value(json_object_get(report, "skipped"));
    if (skipped) {
        show_file("Skipped ", skipped, NULL, ": it is finished.");
        return;
    }
    if (json_object_get(report, "shard")) {
        show_shard(report, folder);
        return;
    }
    const json_t *samples = json_object_get(report, "samples"),
                 *maps = json_object_get(report, "maps");
    const json_t *statistics = json_object_get(report, "statistics");
    double area = ipsm_json_get(statistics, "cells");
    printf("Mapped %.0f cells from %zu covariates and %.0f of %.0f samples in %.2f s on %s.\n",
           area, json_array_size(json_object_get(statistics, "layers")),
           ipsm_json_get(samples, "used"), ipsm_json_get(samples, "rows"),
           ipsm_json_get(json_object_get(report, "seconds"), "total"),
           json_string_value(json_object_get(report, "backend")));
    for (size_t i = 0; i < json_array_size(maps); i++)
        show_map(json_array_get(maps, i), area);
    if (json_object_get(settings, "regions"))
        show_file("  ", folder, "regions.csv", ": means and totals by region");
    show_file("Open ", folder, "report.html", " to see the maps.");
}

tile_status cli_run_predict(ipsm_job *job, const tile_team *team)
{
    TILE_TRY(ipsm_predict_together(&(ipsm_request){&job, 1, team}));
    if (job->report && !ipsm_job_flag(job, "quiet"))
        cli_show_prediction(job->report);
    return TILE_OK;
}

static tile_status run(ipsm_job *job)
{
    return cli_run_predict(job, NULL);
}

const cli_command cli_predict = {
    .name = "predict",
    .order = 10,
    .summary = "map soil properties or classes, with their uncertainty",
    .arguments = "COVARIATE... --samples FILE --target COL[,COL...] --out DIR",
    .description =
        "Writes DIR/TARGET.tif, DIR/TARGET_uncertainty.tif, DIR/report.json and DIR/report.html.\n"
        "A COVARIATE is a raster, of which every band is a layer, or a folder of rasters.",
    .example = "ipsm predict covariates/ --categorical soil --samples samples.csv --target zinc "
               "--out maps",
    .options = ipsm_predict_options,
    .explains = true,
    .run = run,
};
