// Opens the inputs of a request, and settles which products share a fit.
#include "ipsm/commands/predict/run.h"

#include <cpl_string.h>

#include <string.h>

static void add_targets(ipsm_shared_fit *fit, const ipsm_job *job)
{
    for (char **name = job->settings.samples.table.target; *name; name++)
        if (CSLFindString(fit->targets, *name) < 0)
            fit->targets = CSLAddString(fit->targets, *name);
}

static tile_status share_fits(ipsm_predict_run *run)
{
    const ipsm_request *request = run->request;
    tile_arena *arena = &run->store.arena;
    run->products = TILE_NEW(arena, ipsm_requested_product, request->count);
    run->pending = TILE_NEW(arena, ipsm_requested_product *, request->count);
    run->fits = TILE_NEW(arena, ipsm_shared_fit, request->count);
    if (arena->failed)
        return tile_no_memory(run->store.error);
    for (; run->count < request->count; run->count++) {
        ipsm_requested_product *product = &run->products[run->count], *like = run->products;
        product->job = request->jobs[run->count];
        while (like < product && !ipsm_share_fit(like->job, product->job))
            like++;
        if (like < product) {
            product->fit = like->fit;
            add_targets(product->fit, like->job);
            add_targets(product->fit, product->job);
        } else {
            product->fit = &run->fits[run->fit_count++];
            product->fit->job = product->job;
        }
    }
    return TILE_OK;
}

static tile_status open_fit(ipsm_predict_run *run, ipsm_shared_fit *fit)
{
    ipsm_method_settings method;
    tile_status status = ipsm_job_choose_method(fit->job, fit->job->settings.method_name, &method);
    if (status != TILE_OK) {
        *run->store.error = fit->job->error;
        return status;
    }
    ipsm_inputs *inputs = &fit->inputs;
    *inputs = ipsm_job_inputs(fit->job, run->host);
    inputs->context = ipsm_fit_context(run, fit);
    if (fit->targets)
        inputs->sampling.table.target = fit->targets;
    // Every method needs a search, for the folds behind the report's scores.
    inputs->duplicate_search = ipsm_search_for(method.method, IPSM_SEARCH_IF_QUICK);
    // One with the same mask also lends that, and with it the statistics.
    for (const ipsm_shared_fit *other = run->fits; other < fit; other++)
        if (!inputs->beside ||
            ipsm_same_masks(inputs->settings.masks, other->inputs.settings.masks))
            inputs->beside = &other->inputs;
    TILE_TRY(ipsm_inputs_open(inputs));
    return ipsm_maps_list(&fit->maps, &method, inputs);
}

static tile_status describe(ipsm_predict_run *run, ipsm_requested_product *requested)
{
    ipsm_store *store = &run->store;
    ipsm_shared_fit *fit = requested->fit;
    const ipsm_settings *settings = &requested->job->settings;
    ipsm_product *product = &requested->product;
    *product =
        (ipsm_product){settings->output, ipsm_job_call(requested->job), &fit->inputs, &fit->maps};
    if (fit->targets)
        product->targets = ipsm_join_names(settings->samples.table.target,
                                           fit->inputs.samples.table, &store->arena);
    if (store->arena.failed)
        return tile_no_memory(store->error);
    if (store->leads && !store->engine->settings.explain && !run->request->checking)
        TILE_TRY(ipsm_product_identify(store, product));
    TILE_TRY(ipsm_product_describe(store, product));
    TILE_TRY(ipsm_product_read_design(requested));
    return ipsm_regions_open(&product->regions, settings->output.regions,
                             settings->output.region_field, store->engine, store->error);
}

tile_status ipsm_run_open(ipsm_predict_run *run)
{
    TILE_TRY(share_fits(run));
    for (size_t i = 0; i < run->fit_count; i++)
        TILE_TRY(open_fit(run, &run->fits[i]));
    run->store.engine->stack.nodata = NULL; // it is not meant for regions and finished maps
    for (size_t i = 0; i < run->count; i++)
        TILE_TRY(describe(run, &run->products[i]));
    return TILE_OK;
}

void ipsm_run_close(ipsm_predict_run *run)
{
    for (ipsm_requested_product *requested = run->products; requested < run->products + run->count;
         requested++) {
        requested->job->report = requested->product.report;
        requested->product.report = NULL;
        ipsm_product_close(&run->store, &requested->product);
    }
    for (ipsm_shared_fit *fit = run->fits; fit < run->fits + run->fit_count; fit++) {
        ipsm_maps_close(&fit->maps);
        ipsm_inputs_close(&fit->inputs);
        CSLDestroy(fit->targets);
    }
    tile_buffer_free(&run->note_owners);
    tile_buffer_free(&run->own_notes);
    tile_arena_clear(&run->store.arena);
}
