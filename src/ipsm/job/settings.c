// Checks the values of options, and looks them up.
#include "ipsm/job/job.h"
#include "ipsm/job/json.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <ctype.h>
#include <math.h>

static bool parse_size(const char *text, double *bytes)
{
    static const char units[] = "KMGT";
    char *end;
    *bytes = CPLStrtod(text, &end);
    end += *end == ' ';
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        *bytes = floor(ldexp(*bytes, 10 * (int)(unit - units + 1)));
        end++;
    }
    return !*end || EQUAL(end, "B") || EQUAL(end, "iB");
}

static bool parse_shape(const char *text, tile_shape *shape)
{
    char *end;
    long width = strtol(text, &end, 10), height = width;
    if (*end == 'x' || *end == 'X')
        height = strtol(end + 1, &end, 10);
    *shape = (tile_shape){(int)width, (int)height};
    return !*end && width > 0 && height > 0 && width <= INT32_MAX && height <= INT32_MAX;
}

static tile_status parse_choice(ipsm_setting *setting, const char *value, tile_error *error)
{
    const ipsm_option *option = setting->option;
    setting->number = CSLFindString((char **)option->choices, value);
    if (setting->number >= 0)
        return TILE_OK;
    tile_error_set(error, "--%s cannot be '%s'; it takes %s", option->name, value,
                   option->choices[0]);
    for (const char *const *choice = option->choices + 1; *choice; choice++)
        tile_error_set(error, "%s%s%s", error->message, choice[1] ? ", " : " or ", *choice);
    return TILE_MISUSED;
}

static tile_status parse(ipsm_setting *setting, const char *value, tile_error *error)
{
    static const char *const answers[] = {"no", "yes", "false", "true", "off",
                                          "on", "0",   "1",     NULL};
    const ipsm_option *option = setting->option;
    char *end, lowest[32];
    switch (option->kind) {
    case IPSM_FLAG:
        setting->number = CSLFindString((char **)answers, value) % 2;
        if (setting->number < 0)
            return tile_misuse(error, "--%s takes yes or no, not '%s'", option->name, value);
        return TILE_OK;
    case IPSM_NUMBER:
    case IPSM_INTEGER:
        setting->number = CPLStrtod(value, &end);
        if (*end || !(setting->number >= option->lowest && setting->number <= option->highest) ||
            (option->kind == IPSM_INTEGER && setting->number != floor(setting->number)))
            return tile_misuse(error, "--%s takes a %snumber from %.12g to %.12g, not '%s'",
                               option->name, option->kind == IPSM_INTEGER ? "whole " : "",
                               option->lowest, option->highest, value);
        return TILE_OK;
    case IPSM_SIZE:
        if (!parse_size(value, &setting->number) ||
            !(setting->number >= option->lowest && setting->number <= option->highest))
            return tile_misuse(error, "--%s takes a size such as 512M or 4G, at least %s, not '%s'",
                               option->name, tile_format_bytes(option->lowest, lowest), value);
        return TILE_OK;
    case IPSM_SHAPE:
        if (!parse_shape(value, &setting->shape))
            return tile_misuse(error, "--%s takes a size in cells such as 512x256, not '%s'",
                               option->name, value);
        return TILE_OK;
    case IPSM_CHOICE:
        return parse_choice(setting, value, error);
    default:
        return TILE_OK;
    }
}

tile_status ipsm_job_set_option(ipsm_job *job, const ipsm_option *option, const char *value)
{
    if (!value && option->kind == IPSM_FLAG)
        value = "yes";
    if (!value || !value[0])
        return tile_misuse(&job->error, "--%s needs a value", option->name);
    ipsm_setting fresh = {.option = option};
    TILE_TRY(parse(&fresh, value, &job->error));

    ipsm_setting *setting = (ipsm_setting *)ipsm_job_find(job, option->name);
    if (!setting && job->setting_count == IPSM_MAX_SETTINGS)
        return tile_misuse(&job->error, "more than %d options", IPSM_MAX_SETTINGS);
    if (!setting)
        setting = &job->settings[job->setting_count++];
    if (option->kind == IPSM_LIST || option->kind == IPSM_REPEATED)
        fresh.values = setting->values;
    else
        CSLDestroy(setting->values);
    if (option->kind == IPSM_LIST) {
        char **items = CSLTokenizeString2(
            value, ",", CSLT_HONOURSTRINGS | CSLT_STRIPLEADSPACES | CSLT_STRIPENDSPACES);
        fresh.values = CSLInsertStrings(fresh.values, -1, items);
        CSLDestroy(items);
    }
    if (option->kind != IPSM_LIST || !fresh.values)
        fresh.values = CSLAddString(fresh.values, value);
    *setting = fresh;
    return TILE_OK;
}

const ipsm_setting *ipsm_job_find(const ipsm_job *job, const char *name)
{
    for (int i = 0; i < job->setting_count; i++)
        if (strcmp(job->settings[i].option->name, name) == 0)
            return &job->settings[i];
    return NULL;
}

char **ipsm_job_list(const ipsm_job *job, const char *name)
{
    const ipsm_setting *setting = ipsm_job_find(job, name);
    return setting ? setting->values : NULL;
}

const char *ipsm_job_text(const ipsm_job *job, const char *name)
{
    char **values = ipsm_job_list(job, name);
    return values ? values[0] : NULL;
}

double ipsm_job_number(const ipsm_job *job, const char *name, double otherwise)
{
    const ipsm_setting *setting = ipsm_job_find(job, name);
    return setting ? setting->number : otherwise;
}

bool ipsm_job_flag(const ipsm_job *job, const char *name)
{
    return ipsm_job_number(job, name, 0) != 0;
}

tile_status ipsm_job_require(ipsm_job *job, const char *name)
{
    return ipsm_job_find(job, name) ? TILE_OK : tile_misuse(&job->error, "--%s is required", name);
}

static json_t *list_json(char **values)
{
    json_t *list = json_array();
    for (; values && *values; values++)
        json_array_append_new(list, ipsm_json_text(*values));
    return list;
}

static json_t *setting_json(const ipsm_setting *setting)
{
    switch (setting->option->kind) {
    case IPSM_FLAG:
        return json_boolean(setting->number != 0);
    case IPSM_LIST:
    case IPSM_REPEATED:
        return list_json(setting->values);
    case IPSM_NUMBER:
        return ipsm_json_number(setting->number);
    case IPSM_INTEGER:
        return json_integer((json_int_t)setting->number);
    default:
        return ipsm_json_text(setting->values[0]);
    }
}

json_t *ipsm_job_settings(const ipsm_job *job)
{
    json_t *settings = json_pack("{s:o}", "covariates", list_json(job->inputs));
    for (int i = 0; i < job->setting_count; i++)
        json_object_set_new(settings, job->settings[i].option->name,
                            setting_json(&job->settings[i]));
    return settings;
}
