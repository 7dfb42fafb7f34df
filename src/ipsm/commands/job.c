// Runs the work of a job on an engine, hands each step its settings, and passes notes on.
#include "ipsm/commands/job.h"
#include "ipsm/maps/choice.h"

#include <math.h>
#include <stdlib.h>

const ipsm_settings ipsm_default_settings = {
    .samples.lambda = IPSM_UNSET,
    .method = {.interval = IPSM_UNSET,
               .transform = IPSM_UNSET,
               .max_uncertainty = 1,
               .realisations = {.count = 200, .seed = 1}},
    .validation = {.blocks = IPSM_UNSET, .seed = 1},
    .suggest = {.subset = 32768, .poor = IPSM_UNSET, .stratified = {.level = 0.9, .power = 0.8}},
    .output = {.scale = 1, .exceedance = 2.0 / 3},
    .script.nodata = NAN,
    .explain = IPSM_UNSET,
};

static void tell_caller(ipsm_job *job, const tile_message *note)
{
    const ipsm_callbacks *callbacks = &job->callbacks;
    tile_note_again(job->relay, note);
    if (callbacks->note)
        callbacks->note(callbacks->of_observing, tile_name_in_file(note->message));
    if (!callbacks->coded_note)
        return;
    tile_document *coded = ipsm_message_report(note, "");
    char *json = tile_document_text(coded, false);
    if (json)
        callbacks->coded_note(callbacks->of_coded_notes, json);
    free(json);
    tile_document_free(coded);
}

static bool on_callers_thread(const ipsm_job *job)
{
    return pthread_equal(pthread_self(), job->notes.thread);
}

void ipsm_job_deliver_notes(ipsm_job *job)
{
    ipsm_note_queue *queue = &job->notes;
    while (on_callers_thread(job)) {
        tile_message note;
        pthread_mutex_lock(&queue->lock);
        bool waiting = queue->delivered < queue->count;
        if (waiting)
            note = ((const tile_message *)queue->items.data)[queue->delivered++];
        pthread_mutex_unlock(&queue->lock);
        if (!waiting)
            return;
        tell_caller(job, &note);
    }
}

static void keep_note(void *context, const tile_message *note)
{
    ipsm_job *job = context;
    ipsm_note_queue *queue = &job->notes;
    pthread_mutex_lock(&queue->lock);
    tile_message *items = tile_buffer_reserve(&queue->items, (queue->count + 1) * sizeof *note);
    if (items)
        items[queue->count++] = *note;
    pthread_mutex_unlock(&queue->lock);
    ipsm_job_deliver_notes(job);
}

static void pass_progress(void *context, const char *pass, double share)
{
    ipsm_job *job = context;
    if (!on_callers_thread(job))
        return;
    ipsm_job_deliver_notes(job);
    tile_progress(job->relay, pass, share);
    if (job->callbacks.progress)
        job->callbacks.progress(job->callbacks.of_observing, pass, share);
}

void ipsm_job_init(ipsm_job *job, const ipsm_command *command)
{
    job->definition = command;
    job->settings = ipsm_default_settings;
    job->observer = (tile_observer){keep_note, pass_progress, job};
    job->notes.thread = pthread_self();
    pthread_mutex_init(&job->notes.lock, NULL);
}

void ipsm_job_reset(ipsm_job *job)
{
    tile_document_free(job->report);
    job->report = NULL;
    job->model = NULL;
    tile_arena_clear(&job->run_arena);
    job->notes.count = job->notes.delivered = 0;
    job->notes.thread = pthread_self();
}

tile_status ipsm_job_start(ipsm_job *job, ma_engine *engine)
{
    const ipsm_resources *resources = &job->settings.resources;
    ma_settings settings = {.backend = (ma_backend)resources->backend,
                            .device = resources->device,
                            .threads = resources->threads,
                            .memory = (size_t)resources->memory,
                            .tile = resources->tile,
                            .chunk = (size_t)resources->chunk,
                            .explain = job->explain,
                            .plan_form = (ma_plan_form)TILE_MAX(job->settings.explain, 0)};
    tile_gdal_enter();
    job->notes.thread = pthread_self();
    job->notes.count = job->notes.delivered = 0;
    job->started = tile_clock();
    job->engine = engine;
    job->context = (tile_context){&job->error, &job->observer, &engine->pool};
    return ma_engine_start(engine, &settings, &job->observer, &job->error);
}

void ipsm_job_stop(ipsm_job *job)
{
    ma_engine_stop(job->engine);
    job->engine = NULL;
    job->context = (tile_context){0};
    ipsm_job_deliver_notes(job);
    tile_gdal_leave();
}

tile_status ipsm_job_work(ipsm_job *job, tile_status (*work)(ipsm_job *job))
{
    ma_engine engine;
    tile_status status = ipsm_job_start(job, &engine);
    if (status == TILE_OK)
        status = work(job);
    ipsm_job_stop(job);
    return status;
}

tile_status ipsm_job_read_model(ipsm_job *job)
{
    if (!job->settings.model || job->model)
        return TILE_OK;
    return ipsm_model_read(job->settings.model, &job->model, &job->run_arena, &job->error);
}

ipsm_method_request ipsm_job_method_request(const ipsm_job *job, const char *name)
{
    const ipsm_settings *settings = &job->settings;

    ipsm_method_request request = {.name = name,
                                   .rivals = settings->methods,
                                   .settings = settings->method,
                                   .given = job->given,
                                   .given_count = job->given_count,
                                   .classes = settings->samples.classes,
                                   .classes_unknown = job->model && !settings->samples.files};
    const ipsm_sample_settings *samples = &settings->samples;
    request.change = samples->change || samples->from;
    request.joining = request.change       ? "change"
                      : samples->auxiliary ? "auxiliary"
                      : samples->errors    ? "error"
                                           : NULL;
    request.settings.model = job->model;
    ipsm_maps_imply(&request.settings, request.classes || request.classes_unknown);
    return request;
}

tile_status ipsm_job_choose_method(ipsm_job *job, const char *name, ipsm_method_settings *method)
{
    TILE_TRY(ipsm_job_read_model(job));
    ipsm_method_request request = ipsm_job_method_request(job, name);
    return ipsm_method_choose(&request, method, &job->run_arena, &job->error);
}

ipsm_inputs ipsm_job_inputs(const ipsm_job *job, const ipsm_job *host)
{
    const ipsm_settings *settings = &job->settings;
    ipsm_inputs inputs = {settings->covariates, settings->samples, &host->context, host->engine,
                          job->model ? job->model->samples : NULL};
    inputs.settings.paths = job->arguments;
    inputs.settings.out = settings->output.out;
    // `check` has no output, and tells of the cells outside the mask too.
    inputs.settings.only_inside_mask =
        settings->output.out && !settings->at && !settings->validation.test;
    inputs.sampling.table.without_rasters = settings->covariates.columns;
    if (job->model)
        ipsm_model_lend_constraints(job->model, &inputs.sampling);
    return inputs;
}

void ipsm_job_follow(ipsm_job *job, tile_observer *observer)
{
    job->relay = observer;
    job->observer.parent = observer;
}

void ipsm_job_announce(const ipsm_job *job, const tile_document *report)
{
    char *text = job->callbacks.product ? tile_document_text(report, false) : NULL;
    if (text)
        job->callbacks.product(job->callbacks.of_listening, text);
    free(text);
}

ipsm_call ipsm_job_call(const ipsm_job *job)
{
    return (ipsm_call){job->command, job->arguments, job->definition->options, job->given,
                       job->given_count};
}

ipsm_run_facts ipsm_job_facts(const ipsm_job *job, const ipsm_job *host)
{
    return (ipsm_run_facts){.call = ipsm_job_call(job),
                            .title = job->settings.title,
                            .author = job->settings.author,
                            .engine = host->engine,
                            .seconds = tile_clock() - host->started,
                            .notes = {host->notes.items.data, host->notes.count}};
}

tile_status ipsm_job_set_report(ipsm_job *job, tile_document *report)
{
    tile_document_free(job->report);
    job->report = report;
    return report ? TILE_OK : tile_no_memory(&job->error);
}
