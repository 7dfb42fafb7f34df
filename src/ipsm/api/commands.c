// The list of commands.
#include "ipsm/commands/commands.h"

#include "ipsm/api/options.h"

#include <cpl_string.h>

static const ipsm_option_group *const no_options[] = {NULL};

static tile_status run_batch(ipsm_job *job)
{
    if (CSLCount(job->arguments) != 1)
        return tile_misuse(&job->error, "batch takes one job file");
    return ipsm_run_job_file(job, job->arguments[0], false);
}

// A change is a prediction with --change, so job files, shards and stored runs need nothing more.
static tile_status run_change(ipsm_job *job)
{
    TILE_TRY(ipsm_job_set_all(job, "change", (char *[]){"yes", NULL}));
    return ipsm_predict(job);
}

static tile_status refuse_to_run(ipsm_job *job)
{
    return tile_misuse(&job->error, "a job for `fit` goes to the functions of models");
}

static const ipsm_command commands[] = {
    {.name = "predict",
     .summary = "map soil properties or classes, with their uncertainty",
     .arguments = "COVARIATE... --samples FILE --target COL[,COL...] --out DIR",
     .description =
         "Writes DIR/TARGET.tif, DIR/TARGET_uncertainty.tif, DIR/report.json and DIR/report.html.\n"
         "A COVARIATE is a raster, of which every band is a layer, a folder of rasters, or a file "
         "of\n"
         "polygons or points. Without any raster, --cell makes the grid.",
     .example = "ipsm predict covariates/ --samples samples.csv --target zinc --out maps",
     .options = ipsm_predict_options,
     .run = ipsm_predict},
    {.name = "change",
     .summary = "map the change between two surveys, with its error",
     .arguments = "COVARIATE... --samples FILE --target COL[,COL...] --time COL --out DIR",
     .description =
         "Writes DIR/TARGET_change.tif, which is the later survey minus the earlier one, with its\n"
         "limits, its SD and the probability of a gain, and each region's change to regions.csv.\n"
         "Sites may be revisited, new, or both. Among more than two surveys, --from and --to "
         "choose.\n"
         "Stocks are compared on equivalent soil mass.",
     .example =
         "ipsm change covariates/ --samples samples.csv --target carbon --time year --out change",
     .options = ipsm_predict_options,
     .run = run_change},
    {.name = "check",
     .summary = "show what a prediction would make of the inputs, and what it would cost",
     .arguments = "COVARIATE... [--samples FILE --target COL[,COL...]]",
     .description =
         "Lists the layers, the dropped samples, what the samples do not cover, and the time,\n"
         "memory and disk to expect. A layer `removes` the cells that only it lacks. The exit\n"
         "status is 1 if the inputs cannot be mapped. Nothing is written.",
     .example = "ipsm check covariates/ --categorical geology --samples sites.csv --target clay",
     .options = ipsm_check_options,
     .run = ipsm_check},
    {.name = "extract",
     .summary = "write the table that a fit sees",
     .arguments = "COVARIATE... --samples FILE [--target COL[,COL...]] --out FILE.csv",
     .description =
         "Writes a row for each usable sample: its line, its place in the grid's CRS, its targets\n"
         "after any --derive and --depths, and the value of each covariate.",
     .example = "ipsm extract covariates/ --samples samples.csv --target zinc --out table.csv",
     .options = ipsm_extract_options,
     .run = ipsm_extract},
    {.name = "trace",
     .summary = "list the samples behind the prediction at one place",
     .arguments = "COVARIATE... --samples FILE --target COL[,COL...] --at X,Y",
     .description =
         "Lists the samples that weigh most, with their values, their distances and the covariate\n"
         "in which each differs most. Their contributions and the rest add up to the map's value.",
     .example = "ipsm trace covariates/ --samples samples.csv --target zinc --method kriging "
                "--at 179500,331200",
     .options = ipsm_trace_options,
     .run = ipsm_trace},
    {.name = "validate",
     .summary = "measure accuracy by cross-validation or on independent samples",
     .arguments = "COVARIATE... --samples FILE --target COL[,COL...] --out DIR",
     .description =
         "Predicts each sample without its own fold, and writes DIR/validation.csv,\n"
         "DIR/report.json and DIR/report.html. Rows of one site stay in one fold unless a fold\n"
         "column says otherwise. Tuning and calibration happen inside each training fold.",
     .example = "ipsm validate covariates/ --categorical soil --samples samples.csv --target zinc "
                "--folds spatial --out check",
     .options = ipsm_validate_options,
     .run = ipsm_validate},
    {.name = "tune",
     .summary = "tune the method to the samples, and rank the covariates",
     .arguments = "COVARIATE... --samples FILE --target COL[,COL...] --out FILE.json",
     .description =
         "Finds how much each covariate and the distance should count, by predicting each site\n"
         "from the others. `predict` takes the file with --model, for the same layers.",
     .example = "ipsm tune covariates/ --categorical soil --samples samples.csv --target zinc "
                "--transform log --out zinc.json",
     .options = ipsm_tune_options,
     .run = ipsm_tune},
    {.name = "stats",
     .summary = "save the covariates' statistics, so that later runs take one pass",
     .arguments = "COVARIATE... --out FILE.json",
     .description =
         "Computes each layer's mean and SD over the mapping area. Other commands take the file\n"
         "with --stats, for the same layers and mask only.",
     .example = "ipsm stats covariates/ --out covariates.json",
     .options = ipsm_stats_options,
     .run = ipsm_stats},
    {.name = "suggest",
     .summary = "find the sites to sample next",
     .arguments = "COVARIATE... [--samples FILE] --count N --out FILE.csv",
     .description =
         "Chooses sites one by one, each to lower the area's mean uncertainty most. It also names\n"
         "the largest poorly covered patches, and the rectangle where one campaign would gain "
         "most.\n"
         "With --target, the sites lower kriging's expected error most, and each has its gain.\n"
         "--design stratified draws a probability sample instead, with each site's stratum and "
         "weight.",
     .example = "ipsm suggest covariates/ --categorical soil --samples samples.csv --count 20 "
                "--out next.csv",
     .options = ipsm_suggest_options,
     .run = ipsm_suggest},
    {.name = "batch",
     .summary = "make many products from one job file, sharing the work",
     .arguments = "JOB.ini",
     .description =
         "The file has shared settings, then a [section] for each product or region. Its keys are\n"
         "`covariates` and the long options of `ipsm predict`, and its paths are relative to it.\n"
         "A section without an `out` of its own goes to a folder of its name in the shared one.\n"
         "Options given here replace those in the file. A product that fails does not stop the "
         "rest.",
     .example = "ipsm batch country.ini --memory 16G --resume",
     .options = ipsm_batch_options,
     .run = run_batch},
    {.name = "merge",
     .summary = "put the shards of a prediction together",
     .arguments = "DIR... | JOB.ini",
     .description = "Makes the maps and reports from what `ipsm predict --shard I/N --out DIR` or\n"
                    "`ipsm batch JOB.ini --shard I/N` computed. The inputs must still be in place.",
     .example = "ipsm merge maps",
     .options = ipsm_merge_options,
     .run = ipsm_merge},
    {.name = "totals",
     .summary = "sum maps up by region",
     .arguments = "RASTER... [--regions FILE] --out FILE.csv",
     .description =
         "Writes each region's area in hectares, its mean, SD, least and greatest value,\n"
         "and its total: the sum of value times hectares, so that t/ha gives t.",
     .example =
         "ipsm totals stock.tif --regions districts.gpkg --region-field name --out stock.csv",
     .options = ipsm_totals_options,
     .run = ipsm_totals},
    {.name = "run",
     .summary = "run a map-algebra script",
     .arguments = "SCRIPT.ma [NAME=VALUE...]",
     .description =
         "Compiles a script in a small language with Python's look, and runs it in as few passes\n"
         "over the rasters as it can. NAME=VALUE gives the script a number or a string. The "
         "script\n"
         "is checked before a cell is read, and its outputs appear only if all of it succeeds.",
     .example = "ipsm run examples/hillshade.ma dem=dem.tif out=shade.tif",
     .options = ipsm_run_options,
     .run = ipsm_run_script},
    {.name = "calc",
     .summary = "compute a raster, or a number, from one expression",
     .arguments = "'EXPRESSION' [NAME=RASTER...] --out FILE",
     .description =
         "Evaluates one expression of the script language. NAME=RASTER names a raster, and\n"
         "NAME=NUMBER a number. An expression that starts with a minus must come before any "
         "option.",
     .example = "ipsm calc '(nir - red) / (nir + red)' nir=b5.tif red=b4.tif --out ndvi.tif",
     .options = ipsm_calc_options,
     .run = ipsm_calculate},
    {.name = "patches",
     .summary = "label and measure the patches of a class map",
     .arguments = "RASTER --out DIR",
     .description =
         "Finds the connected patches of equal value. Writes labels.tif, patches.csv with each\n"
         "patch's size, perimeter, centre and mean squared radius, and classes.csv.",
     .example = "ipsm patches maps/soil_type.tif --out patches/",
     .options = ipsm_patches_options,
     .run = ipsm_patches},
    {.name = "devices",
     .summary = "list the back ends of this machine",
     .arguments = "",
     .description = "Lists the CPU and every OpenCL device, with the options that select each.",
     .example = "ipsm devices",
     .options = no_options,
     .run = ipsm_devices},
    {.name = "fit", .options = ipsm_fit_options, .run = refuse_to_run},
};

const ipsm_command *ipsm_command_named(const char *name)
{
    for (size_t i = 0; name && i < TILE_COUNT(commands); i++)
        if (strcmp(commands[i].name, name) == 0)
            return &commands[i];
    return NULL;
}

const ipsm_command *ipsm_command_at(size_t index)
{
    return index < TILE_COUNT(commands) ? &commands[index] : NULL;
}
