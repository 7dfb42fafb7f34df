// Suggests sites: opens the inputs and the outputs, and leaves the rest to the design.
#include "ipsm/commands/suggest/suggest.h"

#include "ipsm/commands/commands.h"
#include "ipsm/commands/suggest/output.h"

#include <math.h>

static bool has_model(const ipsm_settings *settings)
{
    return settings->samples.table.target || settings->model;
}

static tile_status open_access(ipsm_suggest_run *run, const char *path)
{
    ma_engine *engine = run->job->engine;
    ma_graph *graph = &engine->graph;
    TILE_TRY(tile_stack_add_mask(&engine->stack, path, &run->job->error));
    run->access =
        ma_local(graph, MA_WHERE, ma_read(graph, engine->stack.layers[engine->stack.count - 1]),
                 ma_constant(graph, 1), ma_constant(graph, NAN));
    return run->access ? TILE_OK : tile_no_memory(&run->job->error);
}

static tile_status open_inputs(ipsm_suggest_run *run)
{
    ipsm_job *job = run->job;
    const ipsm_suggest_settings *settings = &job->settings.suggest;
    TILE_TRY(ipsm_job_read_model(job));
    bool needs_sd = settings->design == IPSM_STRATIFIED && has_model(&job->settings);
    if (needs_sd && (job->settings.samples.classes || (job->model && job->model->targets->classes)))
        return tile_misuse(&job->error, "--design stratified plans for the mean of a property. To "
                                        "sample by a map of classes, give that map as --strata");
    ipsm_method_request request = ipsm_job_method_request(job, job->settings.method_name);
    request.without_values = !job->settings.samples.table.target;
    request.settings.interval = needs_sd ? settings->stratified.level : 0;
    TILE_TRY(ipsm_method_choose(&request, &run->method, &job->run_arena, &job->error));
    run->inputs = ipsm_job_inputs(job, job);
    TILE_TRY(ipsm_inputs_open(&run->inputs));
    if (settings->access)
        TILE_TRY(open_access(run, settings->access));
    if (!settings->stratified.strata)
        return TILE_OK;
    run->strata.are_strata = true;
    job->engine->stack.nodata = NULL; // it is not meant for the strata
    return ipsm_regions_open(&run->strata, settings->stratified.strata, settings->stratified.field,
                             job->engine, &job->error);
}

tile_status ipsm_suggest_learn(ipsm_suggest_run *run)
{
    ipsm_inputs *inputs = &run->inputs;
    if (inputs->samples.target_count != 1)
        return tile_misuse(inputs->context->error, "--method %s needs samples and one --target",
                           run->method.method->name);
    return ipsm_fit_train(&run->fit, &run->method, inputs, &inputs->samples, inputs->context);
}

static tile_status suggest(ipsm_suggest_run *run)
{
    ipsm_job *job = run->job;
    ipsm_inputs *inputs = &run->inputs;
    const char *report = job->settings.suggest.report;
    bool overwrite = job->settings.output.overwrite;
    TILE_TRY(open_inputs(run));
    TILE_TRY(tile_draft_open(&run->out, job->settings.output.out, overwrite, &job->error));
    if (report)
        TILE_TRY(tile_draft_open(&run->report, report, overwrite, &job->error));
    inputs->duplicate_search = ipsm_search_for(run->method.method, IPSM_SEARCH_NEVER);
    TILE_TRY(ipsm_inputs_measure(inputs, true));
    if (inputs->samples.rows > 0 && inputs->samples.count == 0)
        return tile_fail(&job->error,
                         "none of the %zu rows of %s lies in the mapping area; to start without "
                         "samples, leave out --samples",
                         inputs->samples.rows, inputs->samples.path);
    ipsm_inputs_hold(inputs, true);
    if (job->model && !inputs->stored)
        ipsm_model_note_drift(job->model, inputs);
    TILE_TRY(job->settings.suggest.design == IPSM_STRATIFIED ? ipsm_suggest_stratified(run)
                                                             : ipsm_suggest_purposive(run));
    if (report)
        TILE_TRY(tile_document_write(&run->report, job->report, 0, &job->error));
    TILE_TRY(tile_draft_publish(&run->out, &job->error));
    return report ? tile_draft_publish(&run->report, &job->error) : TILE_OK;
}

static tile_status work(ipsm_job *job)
{
    ipsm_suggest_run run = {job};
    tile_status status = suggest(&run);
    ipsm_fit_free(run.fit);
    tile_draft_close(&run.out);
    tile_draft_close(&run.report);
    ipsm_regions_close(&run.strata);
    ipsm_inputs_close(&run.inputs);
    return status;
}

static tile_status check_purposive(ipsm_job *job)
{
    size_t first = offsetof(ipsm_settings, suggest.stratified);
    for (const ipsm_given *given = job->given; given < job->given + job->given_count; given++)
        if (given->option->field >= first &&
            given->option->field < first + sizeof(ipsm_stratified_settings) &&
            !ipsm_option_is_neutral(given->option, *given->texts))
            return tile_misuse(&job->error, "--%s needs --design stratified", given->option->name);
    return tile_require(&job->error, job->settings.count, "count");
}

static tile_status check_stratified(const ipsm_settings *settings, tile_error *error)
{
    const ipsm_stratified_settings *own = &settings->suggest.stratified;
    if (settings->suggest.spacing > 0)
        return tile_misuse(error, "--spacing would change the chances of a stratified sample, so "
                                  "it is only for purposive sites");
    if (settings->suggest.poor != IPSM_UNSET)
        return tile_misuse(error, "--poor is only for purposive sites");
    if (own->field && !own->strata)
        return tile_misuse(error, "--strata-field needs --strata");
    if (own->strata && own->strata_count)
        return tile_misuse(error, "--strata-count is for strata that ipsm makes, not for --strata");
    const char *by_model = own->precision > 0                    ? "--precision"
                           : own->change > 0                     ? "--detect"
                           : own->allocation == IPSM_BY_VARIANCE ? "--allocation variance"
                                                                 : NULL;
    if (by_model && !has_model(settings))
        return tile_misuse(error, "%s needs --samples with a --target, or a --model", by_model);
    return tile_require(error, settings->count || own->precision > 0 || own->change > 0, "count");
}

tile_status ipsm_suggest(ipsm_job *job)
{
    const ipsm_settings *settings = &job->settings;
    TILE_TRY(settings->suggest.design == IPSM_STRATIFIED ? check_stratified(settings, &job->error)
                                                         : check_purposive(job));
    TILE_TRY(tile_require(&job->error, settings->output.out, "out"));
    if (settings->samples.table.target && !settings->samples.files && !settings->model)
        return tile_misuse(&job->error, "--target needs --samples or --model");
    TILE_TRY(ipsm_sites_check_format(settings->output.out, &job->error));
    return ipsm_job_work(job, work);
}
