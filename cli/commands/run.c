// ipsm run
#include "cli/cli.h"
#include "ipsm/script/script.h"
#include "ipsm/survey/survey.h"

static tile_status work(ipsm_job *job, ma_engine *engine)
{
    return ipsm_script(job, engine, false, stdout);
}

static tile_status run(ipsm_job *job)
{
    return ipsm_job_run(job, work);
}

static const ipsm_option_group output = {
    "Output", (const ipsm_option[]){
                  {"overwrite", IPSM_FLAG, NULL, "replace outputs that exist"},
                  {"co", IPSM_REPEATED, "KEY=VALUE", "a GeoTIFF creation option; may be repeated"},
                  {0},
              }};

const cli_command cli_run = {
    .name = "run",
    .order = 60,
    .summary = "run a map-algebra script",
    .arguments = "SCRIPT.ma [NAME=VALUE...]",
    .description =
        "Compiles a script in a small language with Python's look, and runs it in as few passes\n"
        "over the rasters as it can. NAME=VALUE gives the script a number or a string. The script\n"
        "is checked before a cell is read, and its outputs appear only if all of it succeeds.",
    .example = "ipsm run examples/hillshade.ma dem=dem.tif out=shade.tif",
    .options = (const ipsm_option_group *const[]){&output, &ipsm_grid_options, &ipsm_script_options,
                                                  &ipsm_resource_options, NULL},
    .explains = true,
    .run = run,
};
