// The options of a prediction's output, and what jobs must agree in to share their work.
#include "ipsm/predict/product.h"

#include <cpl_conv.h>
#include <cpl_string.h>

const ipsm_option_group ipsm_output_options = {
    "Output",
    (const ipsm_option[]){
        {"out", IPSM_PATH, "DIR", "the folder for the maps and the report"},
        {"overwrite", IPSM_FLAG, NULL, "replace outputs that exist"},
        {"format", IPSM_CHOICE, "NAME", "plain GeoTIFF, or cloud-optimised with overviews",
         .choices = (const char *const[]){"gtiff", "cog", NULL}},
        {"type", IPSM_CHOICE, "NAME", "the type of the cells",
         .choices = (const char *const[]){"float32", "int16", "uint16", "int32", "byte", NULL}},
        {"scale", IPSM_NUMBER, "STEP", "store each value as a number of such steps", 1e-12, 1e12},
        {"units", IPSM_REPEATED, "[COL=]UNITS", "for the maps' metadata; may be repeated"},
        {"co", IPSM_REPEATED, "KEY=VALUE", "a creation option of the format; may be repeated"},
        IPSM_REGION_OPTIONS,
        {"resume", IPSM_FLAG, NULL, "carry on from an unfinished run; skip a finished one"},
        {"shard", IPSM_TEXT, "I/N", "compute only the I-th of N shares, for `ipsm merge`"},
        {0},
    }};

const ipsm_option *ipsm_predict_option(const char *name)
{
    for (const ipsm_option_group *const *group = ipsm_predict_options; *group; group++)
        for (const ipsm_option *option = (*group)->options; option->name; option++)
            if (strcmp(option->name, name) == 0)
                return option;
    return NULL;
}

tile_status ipsm_copy_setting(ipsm_job *job, const ipsm_setting *setting)
{
    tile_status status = TILE_OK;
    for (char **value = setting->values; value && *value && status == TILE_OK; value++) {
        // An item of a list must not be split again.
        bool item = setting->option->kind == IPSM_LIST;
        char *escaped = CPLEscapeString(*value, -1, CPLES_BackslashQuotable);
        status = ipsm_job_set_option(job, setting->option,
                                     item ? CPLSPrintf("\"%s\"", escaped) : *value);
        CPLFree(escaped);
    }
    return status;
}

// A name with a colon that is no file there is a URL or one of GDAL's connection strings.
const char *ipsm_path_from(const char *folder, const char *path)
{
    if (path[0] == '/' || !folder[0] || strcmp(folder, ".") == 0)
        return path;
    const char *joined = CPLSPrintf("%s%s%s", folder, strcmp(folder, "/") == 0 ? "" : "/", path);
    struct stat info;
    return strchr(path, ':') && stat(joined, &info) != 0 ? path : joined;
}

static bool same_texts(char **a, char **b)
{
    for (; a && b && *a && *b; a++, b++)
        if (strcmp(*a, *b) != 0)
            return false;
    return CSLCount(a) == CSLCount(b);
}

static bool same_setting(const ipsm_job *a, const ipsm_job *b, const char *name)
{
    return same_texts(ipsm_job_list(a, name), ipsm_job_list(b, name));
}

static bool same_group(const ipsm_job *a, const ipsm_job *b, const ipsm_option_group *group,
                       const char *exception)
{
    for (const ipsm_option *option = group->options; option->name; option++)
        if (strcmp(option->name, exception) != 0 && !same_setting(a, b, option->name))
            return false;
    return true;
}

// Saved statistics hold for one mask only.
bool ipsm_share_pass(const ipsm_job *a, const ipsm_job *b)
{
    return same_texts(a->inputs, b->inputs) && same_setting(a, b, "shard") &&
           same_group(a, b, &ipsm_resource_options, "") &&
           same_group(a, b, &ipsm_covariate_options, ipsm_job_find(a, "stats") ? "" : "mask");
}

bool ipsm_share_study(const ipsm_job *a, const ipsm_job *b)
{
    for (const ipsm_option_group *const *group = ipsm_predict_options; *group; group++)
        if (*group != &ipsm_output_options && !same_group(a, b, *group, "target"))
            return false;
    return true;
}

// Job arrays count from 0 or from 1, so shard 0 is shard N.
tile_status ipsm_read_shard(const ipsm_job *job, int *shard, int *shards, tile_error *error)
{
    const char *text = ipsm_job_text(job, "shard");
    if (!text)
        return TILE_OK;
    char *slash, *end = NULL;
    long index = strtol(text, &slash, 10), count = *slash == '/' ? strtol(slash + 1, &end, 10) : 0;
    if (slash == text || count < 1 || count > IPSM_MOST_SHARDS || *end || index < 0 ||
        index > count)
        return tile_misuse(error, "--shard takes I/N with I from 1 to N, as in 3/8, not '%s'",
                           text);
    *shards = (int)count;
    *shard = (int)(index ? index : count);
    return TILE_OK;
}

bool ipsm_names_target(const ipsm_job *job, const char *name, const ipsm_target *target)
{
    size_t length = strlen(name);
    if (!EQUALN(name, target->name, length))
        return false;
    const char *rest = target->name + length;
    size_t depths = *rest == '_' ? strspn(rest + 1, "0123456789.-") : 0;
    return !*rest ||
           (ipsm_job_find(job, "depths") && depths >= 3 && strcmp(rest + 1 + depths, "cm") == 0);
}

void ipsm_job_follow(ipsm_job *job, const tile_observer *observer)
{
    ipsm_job_observe(job, observer->note, observer->progress, observer->context);
    job->observer.parent = observer;
}
