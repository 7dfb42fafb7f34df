// The life of a job.
#include "ipsm/job/job.h"

#include "ipsm/job/json.h"

#include <cpl_string.h>
#include <locale.h>
#include <stdlib.h>

_Static_assert((int)IPSM_FAILED == (int)TILE_FAILED && (int)IPSM_MISUSED == (int)TILE_MISUSED &&
                   (int)IPSM_CANCELLED == (int)TILE_CANCELLED,
               "the public statuses are the engine's");

const ipsm_option_group *const ipsm_predict_options[] = {&ipsm_sample_options,
                                                         &ipsm_covariate_options,
                                                         &ipsm_method_options,
                                                         &ipsm_map_options,
                                                         &ipsm_output_options,
                                                         &ipsm_resource_options,
                                                         NULL};

const char *ipsm_version(void)
{
    return IPSM_VERSION;
}

ipsm_job *ipsm_job_new(void)
{
    return calloc(1, sizeof(ipsm_job));
}

void ipsm_job_free(ipsm_job *job)
{
    if (!job)
        return;
    for (int i = 0; i < job->setting_count; i++)
        CSLDestroy(job->settings[i].values);
    CSLDestroy(job->inputs);
    json_decref(job->report);
    json_decref(job->notes);
    free(job);
}

ipsm_status ipsm_job_add_covariate(ipsm_job *job, const char *path)
{
    if (!path)
        return (ipsm_status)tile_misuse(&job->error, "a covariate needs a path");
    job->inputs = CSLAddString(job->inputs, path);
    return IPSM_OK;
}

ipsm_status ipsm_job_set(ipsm_job *job, const char *option, const char *value)
{
    for (const ipsm_option_group *const *group = ipsm_predict_options; *group; group++)
        for (const ipsm_option *known = (*group)->options; known->name; known++)
            if (strcmp(known->name, option) == 0)
                return (ipsm_status)ipsm_job_set_option(job, known, value);
    return (ipsm_status)tile_misuse(&job->error, "unknown option --%s", option);
}

void ipsm_job_observe(ipsm_job *job, void (*note)(void *context, const char *text),
                      void (*progress)(void *context, const char *pass, double share),
                      void *context)
{
    job->observer.note = note;
    job->observer.progress = progress;
    job->observer.context = context;
}

void ipsm_job_cancel(ipsm_job *job)
{
    job->observer.cancelled = true;
}

const char *ipsm_job_error(const ipsm_job *job)
{
    return job->error.message;
}

typedef struct {
    ipsm_job *job;
    void (*note)(void *context, const char *text);
    void (*progress)(void *context, const char *pass, double share);
    void *context;
} relay;

static void keep_note(void *context, const char *text)
{
    const relay *caller = context;
    json_array_append_new(caller->job->notes, ipsm_json_text(text));
    if (caller->note)
        caller->note(caller->context, text);
}

static void pass_progress(void *context, const char *pass, double share)
{
    const relay *caller = context;
    if (caller->progress)
        caller->progress(caller->context, pass, share);
}

tile_status ipsm_job_run(ipsm_job *job, ipsm_work *work)
{
    // The host program's locale must not put decimal commas into files and kernels.
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), before = uselocale(plain);
    json_decref(job->report);
    job->report = NULL;
    json_decref(job->notes);
    job->notes = json_array();
    relay caller = {job, job->observer.note, job->observer.progress, job->observer.context};
    ipsm_job_observe(job, keep_note, pass_progress, &caller);
    job->started = tile_clock();
    ma_settings settings = ipsm_job_engine_settings(job);
    ma_engine engine;
    tile_gdal_enter();
    tile_status status = ma_engine_start(&engine, &settings, &job->observer, &job->error);
    if (status == TILE_OK)
        status = work(job, &engine);
    ma_engine_stop(&engine);
    tile_gdal_leave();
    ipsm_job_observe(job, caller.note, caller.progress, caller.context);
    uselocale(before);
    if (plain)
        freelocale(plain);
    return status;
}
