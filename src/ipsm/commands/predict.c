// Predicts. `predict` below is the whole sequence, for one product or for many that share a pass.
#include "ipsm/commands/predict/run.h"

// Lists the products that are not finished yet. A plan takes all, and touches no folder.
static tile_status claim(ipsm_predict_run *run)
{
    for (ipsm_requested_product *requested = run->products; requested < run->products + run->count;
         requested++) {
        if (!run->host->explain)
            TILE_TRY(ipsm_product_claim(&run->store, &requested->product));
        if (requested->product.finished)
            continue;
        requested->fit->needed = true;
        run->pending[run->pending_count++] = requested;
        ipsm_product_recall_statistics(&requested->product);
    }
    return TILE_OK;
}

// The first pass: the covariates' statistics, and their values at the samples.
static tile_status measure(ipsm_predict_run *run)
{
    ipsm_store *store = &run->store;
    const tile_row_partition *partition;
    TILE_TRY(ipsm_run_share_rows(run, &partition));
    for (ipsm_shared_fit *fit = run->fits; fit < run->fits + run->fit_count; fit++) {
        if (!fit->needed)
            continue;
        if (!store->merging && !store->shards && !run->host->explain)
            ipsm_maps_estimate_cost(&fit->maps, &fit->inputs);
        store->engine->pool.partition = partition;
        tile_status status = ipsm_inputs_measure(&fit->inputs, !store->merging);
        store->engine->pool.partition = NULL;
        TILE_TRY(status);
    }
    for (size_t p = 0; p < run->pending_count; p++) {
        TILE_TRY(ipsm_product_save_statistics(store, &run->pending[p]->product));
        ipsm_product_review_types(&run->pending[p]->product);
    }
    return TILE_OK;
}

static tile_status fit(ipsm_predict_run *run)
{
    for (ipsm_shared_fit *shared = run->fits; shared < run->fits + run->fit_count; shared++)
        if (shared->needed)
            TILE_TRY(ipsm_maps_fit(&shared->maps, &shared->inputs));
    for (size_t p = 0; p < run->pending_count && !run->host->explain; p++)
        TILE_TRY(ipsm_product_confirm_model(&run->store, &run->pending[p]->product));
    return TILE_OK;
}

// The second pass. In a team, the first rank then takes over the others' parts.
static tile_status map(ipsm_predict_run *run)
{
    for (ipsm_shared_fit *shared = run->fits; shared < run->fits + run->fit_count; shared++)
        if (shared->needed)
            TILE_TRY(ipsm_maps_build(&shared->maps, &shared->inputs));
    if (run->store.merging)
        return TILE_OK;
    TILE_TRY(ipsm_run_compute(run));
    if (run->host->explain)
        return TILE_OK;
    for (size_t p = 0; p < run->pending_count && !run->store.leads; p++)
        ipsm_product_release_part(&run->pending[p]->product);
    tile_team_wait(run->store.team);
    return TILE_OK;
}

// Makes whole files of the parts, and counts and sums up their cells.
static tile_status total(ipsm_store *store, ipsm_requested_product *requested)
{
    ipsm_product *product = &requested->product;
    ipsm_shared_fit *shared = requested->fit;
    TILE_TRY(ipsm_product_finish(store, product));
    store->engine->label = "summing up";
    store->engine->statistics_only = true; // as are all passes that follow
    TILE_TRY(ipsm_product_count(store, product));
    TILE_TRY(ipsm_product_total(store, product));
    if (!shared->uncovered.items)
        TILE_TRY(ipsm_inputs_coverage(&shared->inputs, &shared->uncovered));
    return ipsm_product_count_at_bounds(store, product);
}

// Two quick validations, for the page.
static tile_status score(ipsm_store *store, const ipsm_product *product, ipsm_results *results)
{
    int *targets = TILE_NEW(&store->arena, int, product->count), count = 0;
    if (!targets)
        return tile_no_memory(store->error);
    for (const ipsm_product_file *file = product->files; file < product->files + product->count;
         file++)
        if (file->map->result == IPSM_PREDICTION && !file->map->texture && !file->map->formula)
            targets[count++] = file->map->source;
    const ipsm_maps *maps = product->maps;
    TILE_TRY(ipsm_validation_quick(&results->among, product->inputs, targets, count, maps->fit,
                                   maps->left_out));
    return ipsm_validation_distant(&results->away, product->inputs, targets, count, maps->fit);
}

// report.json comes last, since it lists the other files and what they replace.
static tile_status report(ipsm_predict_run *run, ipsm_requested_product *requested,
                          ipsm_results *results)
{
    ipsm_store *store = &run->store;
    ipsm_product *product = &requested->product;
    results->run = ipsm_product_facts(run, requested);
    TILE_TRY(ipsm_product_write_extras(store, product, results));
    results->run = ipsm_product_facts(run, requested);
    TILE_TRY(ipsm_product_write_page(store, product, results));
    TILE_TRY(ipsm_product_remove_stale(store, product));
    results->run = ipsm_product_facts(run, requested);
    results->uncovered = requested->fit->uncovered;
    product->report = ipsm_prediction_report(results);
    return TILE_OK;
}

static tile_status report_shard(ipsm_predict_run *run, ipsm_requested_product *requested)
{
    ipsm_product *product = &requested->product;
    ipsm_run_facts facts = ipsm_product_facts(run, requested);
    product->report = ipsm_shard_report(&facts, &run->store, product);
    return tile_document_save(ipsm_shard_path(product, run->store.shard), product->report,
                              run->store.error);
}

static tile_status predict(ipsm_predict_run *run)
{
    ipsm_store *store = &run->store;
    TILE_TRY(ipsm_run_open(run));
    if (run->request->checking)
        return TILE_OK;
    TILE_TRY(claim(run));
    if (run->pending_count == 0)
        return TILE_OK;
    TILE_TRY(measure(run));
    TILE_TRY(fit(run));
    TILE_TRY(map(run));
    for (size_t p = 0; p < run->pending_count && store->leads && !run->host->explain; p++) {
        ipsm_requested_product *requested = run->pending[p];
        if (store->shards) {
            TILE_TRY(report_shard(run, requested));
            continue;
        }
        ipsm_results results = {.store = store, .product = &requested->product};
        TILE_TRY(total(store, requested));
        TILE_TRY(score(store, &requested->product, &results));
        TILE_TRY(ipsm_product_estimate_by_design(store, requested, &results));
        TILE_TRY(ipsm_product_judge_changes(store, &results));
        TILE_TRY(report(run, requested, &results));
        TILE_TRY(ipsm_product_publish(store, &requested->product));
    }
    return TILE_OK;
}

static bool has_progress(const ipsm_predict_run *run)
{
    for (size_t p = 0; p < run->pending_count; p++)
        if (!run->pending[p]->product.finished && run->pending[p]->product.journal.finished > 0)
            return !run->store.merging;
    return false;
}

// A model may hold its samples.
static tile_status check_usage(const ipsm_settings *settings, tile_error *error)
{
    const ipsm_sample_settings *samples = &settings->samples;
    TILE_TRY(tile_require(error, samples->files || settings->model, "samples"));
    TILE_TRY(tile_require(error, samples->table.target || !samples->files, "target"));
    return tile_require(error, settings->output.out, "out");
}

tile_status ipsm_predict_together(const ipsm_request *request)
{
    ipsm_job *host = request->jobs[0];
    ma_engine engine;
    ipsm_predict_run run = {request,
                            host,
                            {&engine, &host->error, request->team,
                             .leads = !request->team || request->team->rank == 0,
                             .merging = request->merging}};
    for (size_t j = 0; j < request->count; j++) {
        TILE_TRY(check_usage(&request->jobs[j]->settings, &host->error));
        if (request->jobs[j]->settings.at)
            return tile_misuse(&host->error,
                               "--at is for `ipsm predict` alone, without a job file or MPI");
        tile_document_free(request->jobs[j]->report);
        request->jobs[j]->report = NULL;
    }
    if (!request->merging)
        TILE_TRY(ipsm_read_shard(host->settings.shard, &run.store.shard, &run.store.shards,
                                 &host->error));
    if (run.store.shards && request->team)
        return tile_misuse(&host->error, "--shard is for runs without MPI");
    tile_status status = ipsm_job_start(host, &engine);
    if (status == TILE_OK)
        status = predict(&run);
    if (status != TILE_OK && has_progress(&run))
        tile_error_set(&host->error, "%s; the finished rows are kept for --resume",
                       host->error.message);
    ipsm_run_close(&run);
    ipsm_job_stop(host);
    return status;
}

static tile_status predict_at_points(ipsm_job *job)
{
    const ipsm_settings *settings = &job->settings;
    TILE_TRY(check_usage(settings, &job->error));
    const char *for_maps = settings->output.regions   ? "regions"
                           : settings->shard          ? "shard"
                           : settings->output.png     ? "png"
                           : settings->design.weight  ? "design-weight"
                           : settings->design.stratum ? "stratum"
                                                      : NULL;
    if (for_maps)
        return tile_misuse(&job->error, "--at makes no map, so it has no --%s", for_maps);
    return ipsm_job_work(job, ipsm_predict_points);
}

tile_status ipsm_predict(ipsm_job *job)
{
    TILE_TRY(job->settings.at && !job->team
                 ? predict_at_points(job)
                 : ipsm_predict_together(&(ipsm_request){&job, 1, job->team}));
    if (job->report)
        ipsm_job_announce(job, job->report);
    return TILE_OK;
}
