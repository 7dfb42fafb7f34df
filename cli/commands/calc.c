// ipsm calc
#include "cli/cli.h"
#include "ipsm/script/script.h"
#include "ipsm/survey/survey.h"

static tile_status work(ipsm_job *job, ma_engine *engine)
{
    return ipsm_script(job, engine, true, stdout);
}

static tile_status run(ipsm_job *job)
{
    return ipsm_job_run(job, work);
}

static const ipsm_option_group output = {
    "Output",
    (const ipsm_option[]){
        {"out", IPSM_PATH, "FILE", "the GeoTIFF to write; without it, a number is printed"},
        {"type", IPSM_CHOICE, "NAME", "the type of its cells", .choices = ma_type_names},
        {"scale", IPSM_NUMBER, "S", "store each value divided by S (default: 1)", 1e-30, 1e30},
        {"out-nodata", IPSM_NUMBER, "VALUE",
         "what it stores for null (default: an end of the type)", -1e308, 1e308},
        {"overwrite", IPSM_FLAG, NULL, "replace the file if it exists"},
        {"co", IPSM_REPEATED, "KEY=VALUE", "a GeoTIFF creation option; may be repeated"},
        {0},
    }};

const cli_command cli_calc = {
    .name = "calc",
    .order = 61,
    .summary = "compute a raster, or a number, from one expression",
    .arguments = "'EXPRESSION' [NAME=RASTER...] --out FILE",
    .description =
        "Evaluates one expression of the script language. NAME=RASTER names a raster, and\n"
        "NAME=NUMBER a number. An expression that starts with a minus must come before any option.",
    .example = "ipsm calc '(nir - red) / (nir + red)' nir=b5.tif red=b4.tif --out ndvi.tif",
    .options = (const ipsm_option_group *const[]){&output, &ipsm_grid_options, &ipsm_script_options,
                                                  &ipsm_resource_options, NULL},
    .explains = true,
    .takes_expression = true,
    .run = run,
};
