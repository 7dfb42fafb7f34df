// The options of every command.
#include "ipsm/api/options.h"

#include "ipsm/maps/choice.h"
#include "ipsm/methods/registry.h"
#include "mapalg/language/script.h"

// clang-format off
#define FLAG(member) IPSM_FIELD(IPSM_FLAG, ipsm_settings, member), NULL
#define TEXT(member) IPSM_FIELD(IPSM_TEXT, ipsm_settings, member)
#define PATH(member) IPSM_FIELD(IPSM_PATH, ipsm_settings, member)
#define LIST(member) IPSM_FIELD(IPSM_LIST, ipsm_settings, member)
#define REPEATED(member) IPSM_FIELD(IPSM_REPEATED, ipsm_settings, member)
#define NUMBER(member) IPSM_FIELD(IPSM_NUMBER, ipsm_settings, member)
#define INTEGER(member) IPSM_FIELD(IPSM_INTEGER, ipsm_settings, member)
#define CHOICE(member) IPSM_FIELD(IPSM_CHOICE, ipsm_settings, member)
#define CHOICES(...) .choices = (const char *const[]){__VA_ARGS__, NULL}
#define GROUP(name, title, scope, ...) \
    static const ipsm_option_group name = {title, scope, (const ipsm_option[]){__VA_ARGS__ {0}}}

// Options that several groups have.
#define OUT(value, help) {"out", PATH(output.out), value, help, .incidental = true, .is_output = true}
#define OVERWRITE {"overwrite", FLAG(output.overwrite), "replace outputs that exist", .incidental = true, .for_merging = true}
#define RESUME {"resume", FLAG(output.resume), "carry on with unfinished work; skip what is finished", .incidental = true}
#define SHARD {"shard", TEXT(shard), "I/N", "compute only the I-th of N shares, for `ipsm merge`", .incidental = true}
#define CREATION {"co", REPEATED(output.co), "KEY=VALUE", "a creation option of the format; may be repeated"}
#define GRID {"grid", PATH(covariates.grid), "RASTER", "warp the layers onto this raster's grid"}
#define FIELD {"field", LIST(covariates.fields), "LAYER=FIELD", "the field to take from a file of polygons or points"}
#define NODATA {"nodata", LIST(covariates.nodata), "NAME=VALUE", "one more value that is nodata in a layer; `none` takes every value as real"}
#define UNITS {"units", REPEATED(samples.table.units), "[COL=]UNITS", "the units of a column or map, as in carbon=g/kg; may be repeated"}
#define RESAMPLING {"resampling", TEXT(covariates.resampling), "NAME", "how --grid resamples continuous layers", CHOICES("auto", "nearest", "bilinear", "cubic", "average"), .neutral = "auto"}
#define SELECT {"select", INTEGER(method.select), "N", "keep only the N covariates that matter most", 1, TILE_MAX_LAYERS}
#define CATEGORICAL {"categorical", LIST(covariates.categorical), "NAME[,NAME...]", "the layers that are classes"}
#define CLASSES {"classes", FLAG(samples.classes), "the targets are classes: codes or text labels"}
#define SAMPLES_CRS {"samples-crs", TEXT(samples.table.crs), "CRS", "the CRS of the coordinates, as in EPSG:4326"}
#define REGIONS {"regions", PATH(output.regions), "FILE", "polygons or a raster of zones, for means and totals"}, \
    {"region-field", TEXT(output.region_field), "NAME", "the polygons' names (default: the first text field that varies)"}
#define METHOD(help) {"method", TEXT(method_name), "NAME", help, .choices = ipsm_method_names}
#define MODEL(help) {"model", PATH(model), "FILE.json", help}
#define TRANSFORM {"transform", CHOICE(method.transform), "NAME", "work on logarithms, for a skewed property", CHOICES("none", "log"), .neutral = "none"}
#define BOUNDS {"bounds", REPEATED(samples.constraints.bounds), "[COL=]LOW:HIGH", "the limits of a property; may be repeated"}, \
    {"composition", REPEATED(samples.constraints.composition), "A,B,C", "targets that add up to 100; may be repeated"}
#define INTERVAL {"interval", NUMBER(method.interval), "LEVEL", "the level of the prediction intervals, or 0 for none (default: 0.9 under kriging)", 0, 0.9999, .neutral = "0"}
#define PROBABILITIES {"probabilities", FLAG(method.probabilities), "give the probability of each class"}
#define HEADING {"title", TEXT(title), "TEXT", "the title of the report", .incidental = true, .for_merging = true}, \
    {"author", TEXT(author), "TEXT", "who made it, for the report", .incidental = true, .for_merging = true}
#define PROPAGATE {"propagate", REPEATED(method.realisations.formulas), "'NAME = EXPR'", "a formula of the targets with its error, or the probability of a condition; may be repeated"}, \
    {"realisations", INTEGER(method.realisations.count), "N", "how many realisations a formula is run on (default: 200)", 40, 2000, .neutral = "200"}
#define THREADS {"threads", INTEGER(resources.threads), "N", "workers (default: one for each core)", 1, TILE_MAX_THREADS}

GROUP(samples, "Samples", IPSM_OF_FIT,
    {"samples", IPSM_FIELD(IPSM_PATHS, ipsm_settings, samples.files), "FILE", "the samples: delimited text, XLSX or a layer of points; may be repeated"},
    {"target", LIST(samples.table.target), "COL[,COL...]", "the columns to map"},
    CLASSES,
    UNITS,
    {"weight", TEXT(samples.table.weight), "COL", "a column of sample weights"},
    {"error", REPEATED(samples.errors), "[TARGET=]COL", "a column with the known SD of each value, as of those from spectra"},
    {"auxiliary", LIST(samples.auxiliary), "COL[,COL...]", "columns that help the targets, and are not mapped"},
    {"time", TEXT(samples.time), "COL", "the years, dates or labels of several surveys; `none` treats them as one"},
    {"to", TEXT(samples.to), "SURVEY", "the survey to map, or the one at which a change ends (default: the latest)"},
    {"x", TEXT(samples.table.x), "COL", "the column of eastings or longitudes"},
    {"y", TEXT(samples.table.y), "COL", "the column of northings or latitudes"},
    SAMPLES_CRS,
    {"samples-layer", TEXT(samples.table.layer), "NAME", "the layer or sheet, in a file with several"},
    {"missing", LIST(samples.table.missing), "[COL=]TEXT,...", "more ways to write no value, such as -1"},
    {"below-detection", LIST(samples.table.below_detection), "[COL=]RULE", "what to take for <0.1 or <LOD: half, limit, zero or a number"},
    {"derive", REPEATED(samples.derive), "'NAME = EXPR'", "a new column, in the script language; may be repeated"},
    {"groups", PATH(samples.groups), "FILE", "a table that gives each label of a column its group"},
    {"id", TEXT(samples.id), "COL", "the column that names the samples (default: that of --profile)"},
    {"merge-duplicates", FLAG(samples.merge_duplicates), "keep one sample of each group of copies that `ipsm check` lists"},
    {"decimal", TEXT(samples.table.decimal), "MARK", "the decimal mark, where 1,234 could be either", CHOICES("point", "comma")},
    {"encoding", TEXT(samples.table.encoding), "NAME", "the table's encoding, as in CP1252 (default: UTF-8)"},
    {"depths", TEXT(samples.depths), "CM,CM,...", "rows are horizons: map these intervals, or globalsoilmap's"},
    {"profile", TEXT(samples.profile), "COL[,COL...]", "with --depths or --sites, the columns that name the profile"},
    {"top", TEXT(samples.top), "COL", "the column of upper depths, or of ranges such as 0-20 (default: top)", .neutral = "top"},
    {"bottom", TEXT(samples.bottom), "COL", "the column of lower depths (default: bottom)", .neutral = "bottom"},
    {"sample-depth", TEXT(samples.sample_depth), "CM-CM", "the depth of the rows of a file without depths, such as one of topsoil"},
    {"depth-unit", TEXT(samples.depth_unit), "UNIT", "the unit of these two columns, if it is not cm", CHOICES("cm", "mm", "m", "in")},
    {"stock", REPEATED(samples.stock), "'NAME = COLS'", "a target in t/ha, from columns of content, bulk density and any coarse fragments"},
    {"to-rock", FLAG(samples.to_rock), "for stocks: there is no soil below a profile's last horizon"},
    {"drop-shallow", FLAG(samples.drop_shallow), "for stocks: leave out the profiles that were not sampled deep enough"},
    {"sites", PATH(samples.sites), "FILE", "a table of coordinates to join by profile"},
    {"sites-layer", TEXT(samples.sites_layer), "NAME", "the layer or sheet of the sites, in a file with several"},
    {"sites-key", TEXT(samples.sites_key), "COL[,COL...]", "the columns that name the profile in that table (default: found by their values)"},
    {"lambda", NUMBER(samples.lambda), "L", "the smoothing of the depth spline (default: 0.1)", 0, 1e6, .neutral = "0.1"},
);

GROUP(change, "Change", IPSM_OF_FIT,
    {"change", FLAG(samples.change), "the targets are changes between two surveys, as in `ipsm change`"},
    {"from", TEXT(samples.from), "SURVEY", "the survey at which the change begins"},
    {"fixed-depth", FLAG(samples.fixed_depth), "compare stocks by depth, and not on equivalent soil mass"},
    {"reference-mass", LIST(samples.reference_mass), "T/HA,...", "the fine earth above each of the --depths (default: that of the earlier survey)"},
);

GROUP(covariates, "Covariates", IPSM_OF_COVARIATES,
    CATEGORICAL,
    {"continuous", LIST(covariates.continuous), "NAME[,NAME...]", "the layers that are quantities, whatever their files or names suggest; or `all`"},
    {"mask", IPSM_FIELD(IPSM_PATHS, ipsm_settings, covariates.masks), "FILE", "map only inside these polygons, or a raster's non-zero cells; several intersect"},
    GRID,
    {"cell", NUMBER(covariates.cell), "METRES", "without rasters: make a grid of such cells over the mask, or else the samples", 1e-3, 1e7},
    FIELD,
    RESAMPLING,
    NODATA,
    {"exclude", LIST(covariates.exclude), "NAME[,NAME...]", "leave out these layers"},
    {"circular", LIST(covariates.circular), "NAME[,NAME...]", "the layers that are directions, such as aspect"},
    {"stats", PATH(covariates.stats), "FILE", "use statistics from `ipsm stats`, and save a pass"},
);

GROUP(columns, "Without rasters", IPSM_OF_COVARIATES,
    {"columns", LIST(covariates.columns), "NAME[,NAME...]", "the covariates are these columns of the samples"},
);

GROUP(limits, "Bounds", IPSM_OF_FIT, BOUNDS,);

GROUP(one_method, "Method", IPSM_OF_FIT, METHOD("how to predict (default: kriging)"),);
GROUP(methods, "Method", IPSM_OF_FIT,
    {"method", LIST(methods), "NAME[,NAME...]", "the methods to set side by side (default: kriging)", .choices = ipsm_method_names},
);
GROUP(method, "Method", IPSM_OF_FIT,
    MODEL("use a model from `ipsm tune`"),
    INTERVAL,
    TRANSFORM,
    BOUNDS,
    SELECT,
    {"max-uncertainty", NUMBER(method.max_uncertainty), "U", "blank the prediction where uncertainty is higher", 0, 1, .neutral = "1"},
);

// The options that the methods declare.
static const ipsm_option_group of_mapping = {"Method", IPSM_OF_FIT, .of_methods = IPSM_IN_MAPPING};
static const ipsm_option_group of_sites = {"Method", IPSM_OF_FIT, .of_methods = IPSM_AT_SITES};
static const ipsm_option_group of_tuning = {"Method", IPSM_OF_FIT, .of_methods = IPSM_IN_TUNING};

GROUP(maps, "Maps", IPSM_OF_FIT,
    {"maps", LIST(method.maps), "KIND[,KIND...]", "write only these kinds of map", .choices = ipsm_map_kinds},
    PROBABILITIES,
    {"diagnostics", FLAG(method.diagnostics), "map the most similar sample, the limiting covariate and the effective samples"},
    {"fill-gaps", FLAG(method.fill_gaps), "predict cells that lack some covariates from the rest"},
    {"texture-classes", FLAG(samples.constraints.texture_classes), "map USDA texture classes from a --composition of sand, silt and clay"},
);

GROUP(design, "Probability sample", IPSM_OF_FILES,
    {"stratum", TEXT(design.stratum), "COL", "the column of the strata in which the sites were drawn"},
    {"design-weight", TEXT(design.weight), "COL", "the column of the hectares that each site stands for"},
);

GROUP(realisations, "Realisations", IPSM_OF_FIT,
    PROPAGATE,
    {"save-realisations", INTEGER(method.realisations.saved), "N", "write N realisations of each target, as the bands of one file", 1, 500},
    {"seed", INTEGER(method.realisations.seed), "N", "another draw of the realisations (default: 1)", 0, 1e9, .neutral = "1"},
);

GROUP(products, "Output", IPSM_OF_FILES,
    OUT("DIR", "the folder for the maps and the report"),
    OVERWRITE,
    {"names", TEXT(output.names), "PATTERN", "the names of the maps, as in ARG_{target}_{kind}"},
    {"format", CHOICE(output.format), "NAME", "plain GeoTIFF, or cloud-optimised with overviews", CHOICES("gtiff", "cog"), .neutral = "gtiff"},
    {"type", CHOICE(output.type), "NAME", "the type of the cells", CHOICES("float32", "int16", "uint16", "int32", "byte"), .neutral = "float32"},
    {"scale", NUMBER(output.scale), "STEP", "store each value as a number of such steps", 1e-12, 1e12, .neutral = "1"},
    CREATION,
    REGIONS,
    {"exceedance", NUMBER(output.exceedance), "P", "report the change that is exceeded with this probability (default: 2/3)", 0.01, 0.999},
    {"at", PATH(at), "POINTS", "predict at these points, into points.csv, and make no map"},
    HEADING,
    {"png", FLAG(output.png), "also write each map as a picture with its legend", .incidental = true, .for_merging = true},
    RESUME,
    SHARD,
);

GROUP(resources, "Resources", IPSM_OF_RESOURCES,
    {"backend", CHOICE(resources.backend), "NAME", "where to compute", .choices = ma_backend_names, .neutral = "auto"},
    {"device", INTEGER(resources.device), "N", "which OpenCL device, as numbered by `ipsm devices`", 0, 1024},
    THREADS,
    {"memory", IPSM_FIELD(IPSM_SIZE, ipsm_settings, resources.memory), "SIZE", "memory budget, as in 512M or 4G (default: half of RAM)", 1 << 20, 1e18},
    {"tile", IPSM_FIELD(IPSM_SHAPE, ipsm_settings, resources.tile), "WxH", "tile size in cells (default: whole blocks of the inputs)"},
    {"chunk", INTEGER(resources.chunk), "CELLS", "cells in one launch on an OpenCL device", 1, 1 << 30},
);

GROUP(plan, "Plan", IPSM_OF_RUN,
    {"explain", CHOICE(explain), NULL, "print the plan and stop", .choices = ma_plan_form_names},
);

const ipsm_option_group *const ipsm_predict_options[] = {&samples, &change, &covariates, &one_method, &method, &of_mapping, &maps, &realisations, &design, &products, &resources, &plan, NULL};
const ipsm_option_group *const ipsm_check_options[] = {&samples, &change, &covariates, &one_method, &method, &of_mapping, &maps, &realisations, &resources, NULL};

GROUP(folds, "Validation", IPSM_OF_FIT,
    {"folds", TEXT(validation.folds), "N|loo|spatial|knndm", "random folds, one site at a time, blocks, or folds as far apart as the map is from the samples (default: knndm, or 10 without rasters)"},
    {"buffer", NUMBER(validation.buffer), "METRES", "train on no sample this close to one that is held out", 0, 1e8},
    {"blocks", INTEGER(validation.blocks), "N", "the number of spatial blocks or knndm folds (default: 10)", 2, 1e9},
    {"seed", INTEGER(validation.seed), "N", "another draw of the random folds (default: 1)", 0, 1e9},
    {"fold-column", TEXT(validation.column), "COL", "take each sample's fold from this column"},
    {"test", PATH(validation.test), "FILE", "predict these independent samples instead"},
);
GROUP(formulas, "Realisations", IPSM_OF_FIT, PROPAGATE,);
GROUP(validation_files, "Output", IPSM_OF_FILES,
    OUT("DIR", "the folder for validation.csv and the report"),
    OVERWRITE,
    HEADING,
);
const ipsm_option_group *const ipsm_validate_options[] = {&samples, &change, &covariates, &columns, &folds, &design, &methods, &method, &of_sites, &formulas, &validation_files, &resources, &plan, NULL};

GROUP(tuning, "Method", IPSM_OF_FIT,
    METHOD("what to fit (default: kriging)"),
    TRANSFORM,
    SELECT,
);
GROUP(model_file, "Output", IPSM_OF_FILES,
    OUT("FILE.json", "where to save the model"),
    OVERWRITE,
);
const ipsm_option_group *const ipsm_tune_options[] = {&samples, &change, &limits, &covariates, &columns, &tuning, &of_tuning, &model_file, &resources, &plan, NULL};

GROUP(arrays, "Arrays", IPSM_OF_FIT,
    {"columns", LIST(covariates.columns), "NAME[,NAME...]", "the names of the covariates (default: x1, x2, ...)"},
    CATEGORICAL,
    {"target", LIST(samples.table.target), "NAME", "the name of what is predicted (default: value)"},
    CLASSES,
    SAMPLES_CRS,
    INTERVAL,
    PROBABILITIES,
    THREADS,
);
const ipsm_option_group *const ipsm_fit_options[] = {&arrays, &tuning, &of_tuning, NULL};

GROUP(statistics_file, "Output", IPSM_OF_FILES,
    OUT("FILE.json", "where to save the statistics"),
    OVERWRITE,
);
const ipsm_option_group *const ipsm_stats_options[] = {&covariates, &statistics_file, &resources, &plan, NULL};

GROUP(sites, "Sites", IPSM_OF_FIT,
    {"count", INTEGER(count), "N", "how many sites to suggest", 1, 5000},
    {"design", CHOICE(suggest.design), "NAME", "the sites that help the map most, or a stratified random sample", CHOICES("purposive", "stratified"), .neutral = "purposive"},
    {"spacing", NUMBER(suggest.spacing), "METRES", "keep purposive sites this far from each other and from the samples", 0, 1e8, .neutral = "0"},
    {"access", PATH(suggest.access), "FILE", "suggest only inside these polygons, or non-zero cells"},
    METHOD("whose uncertainty to lower (default: kriging, or ipsm without a target)"),
    TRANSFORM,
    MODEL("lower the uncertainty of a model from `ipsm tune`"),
    {"poor", NUMBER(suggest.poor), "U", "cover is poor above this uncertainty", 0, 1},
    {"subset", INTEGER(suggest.subset), "CELLS", "cells that sites are judged on (default: 32768)", 100, 1000000},
    {"seed", INTEGER(suggest.seed), "N", "draws another subset, or another stratified sample (default: 0)", 0, 1e9},
    OUT("FILE", "the sites, as .csv or .gpkg"),
    {"report", PATH(suggest.report), "FILE.json", "also save all findings here", .is_output = true},
    OVERWRITE,
);
GROUP(stratified, "Stratified sample", IPSM_OF_FIT,
    {"strata", PATH(suggest.stratified.strata), "FILE", "polygons or a raster of strata (default: made from the target's map, or else the covariates)"},
    {"strata-field", TEXT(suggest.stratified.field), "NAME", "the polygons' names (default: the first text field that varies)"},
    {"strata-count", INTEGER(suggest.stratified.strata_count), "N", "how many strata to make (default: up to 6)", 1, 100},
    {"allocation", CHOICE(suggest.stratified.allocation), "NAME", "share the sites by area, or by the variance that the model expects", CHOICES("area", "variance"), .neutral = "area"},
    {"no-spread", FLAG(suggest.stratified.no_spread), "draw anywhere in a stratum, and not two sites in each part of it"},
    {"spares", INTEGER(suggest.stratified.spares), "N", "also list N spare sites for each stratum or part, in order", 0, 100, .neutral = "0"},
    {"precision", NUMBER(suggest.stratified.precision), "AMOUNT", "find how many sites give the mean to within this amount", 1e-12, 1e12},
    {"detect", NUMBER(suggest.stratified.change), "AMOUNT", "find how many sites detect this change of the mean", 1e-12, 1e12},
    {"interval", NUMBER(suggest.stratified.level), "LEVEL", "the level of confidence for these two (default: 0.9)", 0.5, 0.9999, .neutral = "0.9"},
    {"power", NUMBER(suggest.stratified.power), "P", "the chance of detecting that change (default: 0.8)", 0.5, 0.9999, .neutral = "0.8"},
);
const ipsm_option_group *const ipsm_suggest_options[] = {&sites, &stratified, &samples, &covariates, &resources, NULL};

GROUP(extracted_table, "Output", IPSM_OF_FILES,
    OUT("FILE.csv", "the table"),
    OVERWRITE,
);
const ipsm_option_group *const ipsm_extract_options[] = {&samples, &change, &limits, &covariates, &extracted_table, &resources, NULL};

GROUP(place, "Place", IPSM_OF_FIT,
    {"at", TEXT(at), "X,Y", "the place, in the grid's CRS or in that of --samples-crs"},
    {"count", INTEGER(count), "N", "how many samples to list (default: 10)", 1, 1e7},
);
const ipsm_option_group *const ipsm_trace_options[] = {&place, &samples, &covariates, &one_method, &method, &of_sites, &resources, NULL};

GROUP(all_products, "All products", IPSM_OF_FILES, OVERWRITE, RESUME, SHARD,);
const ipsm_option_group *const ipsm_batch_options[] = {&all_products, &resources, &plan, NULL};

GROUP(merged_files, "Output", IPSM_OF_FILES, OVERWRITE,);
const ipsm_option_group *const ipsm_merge_options[] = {&merged_files, &resources, NULL};

GROUP(totals, "Totals", IPSM_OF_FILES,
    REGIONS,
    UNITS,
    CATEGORICAL,
    NODATA,
    OUT("FILE", "the table, as CSV"),
    OVERWRITE,
);
const ipsm_option_group *const ipsm_totals_options[] = {&totals, &resources, NULL};

GROUP(rasters, "Rasters", IPSM_OF_COVARIATES, GRID, FIELD, RESAMPLING, NODATA,);
GROUP(compiler, "Compiler", IPSM_OF_RUN,
    {"disable", LIST(script.disable), "NAME[,NAME...]", "turn off optimisations, as named by --explain, or `all`"},
);
GROUP(script_files, "Output", IPSM_OF_FILES, OVERWRITE, CREATION,);
const ipsm_option_group *const ipsm_run_options[] = {&script_files, &rasters, &compiler, &resources, &plan, NULL};

GROUP(calculated_file, "Output", IPSM_OF_FILES,
    OUT("FILE", "the GeoTIFF to write; without it, a number is printed"),
    {"type", TEXT(script.cell_type), "NAME", "the type of its cells (default: float32)", .choices = ma_type_names},
    {"scale", NUMBER(output.scale), "S", "store each value divided by S (default: 1)", 1e-30, 1e30},
    {"out-nodata", NUMBER(script.nodata), "VALUE", "what it stores for null (default: an end of the type)", -1e308, 1e308},
    OVERWRITE,
    CREATION,
);
const ipsm_option_group *const ipsm_calc_options[] = {&calculated_file, &rasters, &compiler, &resources, &plan, NULL};

GROUP(patches, "Patches", IPSM_OF_FILES,
    {"neighbours", TEXT(neighbours), "N", "whether corners connect cells (8) or not", CHOICES("4", "8")},
    {"no-radius", FLAG(no_radius), "leave out radius_squared"},
    OUT("DIR", "the folder for the labels and the tables"),
    OVERWRITE,
    CREATION,
);
const ipsm_option_group *const ipsm_patches_options[] = {&patches, &resources, &plan, NULL};
// clang-format on
