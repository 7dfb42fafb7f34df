// Tells whether a job is the one that was begun in a folder, and brings that job back.
#include "ipsm/job/json.h"
#include "ipsm/predict/predict.h"
#include "ipsm/predict/resume/resume.h"
#include "tiling/input/fingerprint.h"

#include <cpl_conv.h>
#include <cpl_string.h>

// Reading larger files through would cost a good share of a run, so they go by size and times.
static const double LARGEST_READ = 4 << 20;

static bool is_resource(const ipsm_option *option)
{
    for (const ipsm_option *known = ipsm_resource_options.options; known->name; known++)
        if (known == option)
            return true;
    return false;
}

// Back ends differ in the last digits; no other resource changes a value.
static bool decides_output(const ipsm_setting *setting)
{
    static const char *const aside[] = {"out", "overwrite", "resume", "shard", NULL};
    const ipsm_option *option = setting->option;
    if (option->kind == IPSM_FLAG && setting->number == 0)
        return false;
    if (is_resource(option))
        return EQUAL(option->name, "backend") && setting->number != MA_AUTO;
    return ipsm_predict_option(option->name) && CSLFindString((char **)aside, option->name) < 0;
}

static void add_fingerprint(json_t *identity, const char *key, const char *path)
{
    tile_error unread;
    char print[TILE_FINGERPRINT_SIZE];
    json_t *name = ipsm_json_text(key);
    tile_status status = tile_fingerprint(path, false, print, &unread);
    if (status == TILE_OK && CPLAtof(print) <= LARGEST_READ)
        status = tile_fingerprint(path, true, print, &unread);
    // What is no file, such as a database, is known only by its name.
    json_object_set_new(identity, json_string_value(name),
                        ipsm_json_text(status == TILE_OK ? print : path));
    json_decref(name);
}

tile_status ipsm_identity(const ipsm_job *job, const ipsm_survey *survey, json_t **identity,
                          tile_error *error)
{
    json_t *settings = ipsm_job_settings(job), *layers = json_array();
    *identity = json_pack("{s:o}", "the list of layers", layers);
    if (!*identity) {
        json_decref(settings);
        return tile_no_memory(error);
    }
    for (const ipsm_setting *s = job->settings; s < job->settings + job->setting_count; s++) {
        const char *key = CPLSPrintf("--%s", s->option->name);
        if (decides_output(s) && s->option->kind == IPSM_PATH)
            add_fingerprint(*identity, key, s->values[0]);
        else if (decides_output(s))
            json_object_set(*identity, key, json_object_get(settings, s->option->name));
    }
    json_decref(settings);
    // A sidecar, which fingerprints leave out, can move a raster.
    const tile_grid *grid = &survey->engine->stack.grid;
    const double *at = grid->transform;
    json_object_set_new(
        *identity, "the grid",
        json_pack("[i, i, f, f, f, f]", grid->width, grid->height, at[0], at[1], at[3], at[5]));
    for (int i = 0; i < survey->count; i++) {
        const tile_layer *layer = survey->covariates[i].layer;
        json_array_append_new(layers, json_pack("[o, o, o, o]", ipsm_json_text(layer->name),
                                                ipsm_json_number(layer->nodata),
                                                ipsm_json_number(layer->scale),
                                                ipsm_json_number(layer->offset)));
        if (i == 0 || layer->file != survey->covariates[i - 1].layer->file)
            add_fingerprint(*identity, CPLSPrintf("the covariate %s", layer->name),
                            layer->file->path);
    }
    return TILE_OK;
}

static const char *first_difference(json_t *one, json_t *other)
{
    for (void *at = json_object_iter(one); at; at = json_object_iter_next(one, at))
        if (!json_equal(json_object_iter_value(at),
                        json_object_get(other, json_object_iter_key(at))))
            return json_object_iter_key(at);
    return NULL;
}

tile_status ipsm_identity_match(json_t *before, json_t *now, const char *folder, tile_error *error)
{
    const char *changed = first_difference(now, before);
    if (!changed && !(changed = first_difference(before, now)))
        return TILE_OK;
    return tile_fail(error,
                     "%s has changed since the run in %s began; to start anew, give --overwrite "
                     "without --resume",
                     changed, folder);
}

static json_t *texts_json(char **texts)
{
    json_t *list = json_array();
    for (; texts && *texts; texts++)
        json_array_append_new(list, ipsm_json_text(*texts));
    return list;
}

json_t *ipsm_remember_job(const ipsm_job *job)
{
    json_t *options = json_object();
    for (const ipsm_setting *s = job->settings; s < job->settings + job->setting_count; s++)
        if ((decides_output(s) && !is_resource(s->option)) || EQUAL(s->option->name, "overwrite"))
            json_object_set_new(options, s->option->name, texts_json(s->values));
    char *here = CPLGetCurrentDir();
    json_t *memory =
        json_pack("{s:o, s:o, s:o, s:o}", "command", ipsm_json_text(job->command), "directory",
                  ipsm_json_text(here), "covariates", texts_json(job->inputs), "options", options);
    CPLFree(here);
    return memory;
}

static char **recall_texts(const json_t *list, const char *directory)
{
    char **texts = NULL;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *text = json_string_value(json_array_get(list, i));
        if (text)
            texts = CSLAddString(texts, directory ? ipsm_path_from(directory, text) : text);
    }
    return texts;
}

static tile_status recall(ipsm_job *job, const json_t *memory)
{
    const char *directory = json_string_value(json_object_get(memory, "directory"));
    json_t *options = json_object_get(memory, "options");
    job->inputs = recall_texts(json_object_get(memory, "covariates"), directory);
    tile_status status = TILE_OK;
    for (void *at = json_object_iter(options); at && status == TILE_OK;
         at = json_object_iter_next(options, at)) {
        const ipsm_option *option = ipsm_predict_option(json_object_iter_key(at));
        if (!option)
            return tile_fail(&job->error, "the shards were run with --%s, which needs a newer ipsm",
                             json_object_iter_key(at));
        ipsm_setting setting = {option, recall_texts(json_object_iter_value(at),
                                                     option->kind == IPSM_PATH ? directory : NULL)};
        status = ipsm_copy_setting(job, &setting);
        CSLDestroy(setting.values);
    }
    return status;
}

tile_status ipsm_recall_job(ipsm_job *job, const char *folder)
{
    const char *path = CPLFormFilename(folder, IPSM_WORK_FOLDER "/state.json", NULL);
    VSIStatBufL info;
    if (VSIStatL(path, &info) != 0)
        return tile_fail(&job->error, "%s holds no shards%s", folder,
                         VSIStatL(CPLFormFilename(folder, "report.json", NULL), &info) == 0
                             ? ": its maps are finished"
                             : "");
    json_t *state;
    TILE_TRY(ipsm_json_read(path, "resume", 1, &state, &job->error));
    tile_status status = recall(job, json_object_get(state, "job"));
    json_decref(state);
    return status == TILE_OK ? (tile_status)ipsm_job_set(job, "out", folder) : status;
}
