// ipsm patches
#include "ipsm/patches/patches.h"
#include "cli/cli.h"
#include "ipsm/job/json.h"

enum {
    CLASSES_SHOWN = 40
};

static tile_status run(ipsm_job *job)
{
    TILE_TRY(ipsm_patches(job));
    if (!job->report || ipsm_job_flag(job, "quiet"))
        return TILE_OK;
    const json_t *classes = json_object_get(job->report, "classes");
    size_t count = json_array_size(classes);
    printf("%.0f patches; sizes are in cells\n", ipsm_json_get(job->report, "patches"));
    if (count > 0)
        printf("%12s %12s %12s %12s\n", "value", "patches", "largest", "mean");
    for (size_t i = 0; i < TILE_MIN(count, CLASSES_SHOWN); i++) {
        const json_t *total = json_array_get(classes, i);
        printf("%12.10g %12.0f %12.0f %12.2f\n", ipsm_json_get(total, "value"),
               ipsm_json_get(total, "patches"), ipsm_json_get(total, "largest"),
               ipsm_json_get(total, "mean"));
    }
    if (count > CLASSES_SHOWN)
        printf("and %zu more in classes.csv\n", count - CLASSES_SHOWN);
    return TILE_OK;
}

static const ipsm_option_group output = {
    "Output", (const ipsm_option[]){
                  {"out", IPSM_PATH, "DIR", "the folder for the labels and the tables"},
                  {"overwrite", IPSM_FLAG, NULL, "replace outputs that exist"},
                  {"co", IPSM_REPEATED, "KEY=VALUE", "a GeoTIFF creation option; may be repeated"},
                  {0},
              }};

const cli_command cli_patches = {
    .name = "patches",
    .order = 90,
    .summary = "label and measure the patches of a class map",
    .arguments = "RASTER --out DIR",
    .description =
        "Finds the connected patches of equal value. Writes labels.tif, patches.csv with each\n"
        "patch's size, perimeter, centre and mean squared radius, and classes.csv.",
    .example = "ipsm patches maps/soil_type.tif --out patches/",
    .options = (const ipsm_option_group *const[]){&ipsm_patch_options, &output,
                                                  &ipsm_resource_options, NULL},
    .explains = true,
    .run = run,
};
