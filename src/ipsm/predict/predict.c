// Predicts: surveys the inputs, then computes and writes the maps of all products in one pass.
#include "ipsm/predict/product.h"
#include "mapalg/operations/write.h"
#include "tiling/shape.h"

#include <cpl_string.h>

enum {
    HIGHEST_INPUT_BLOCK = 1024 // that is worth keeping whole for one process
};

static tile_status add_targets(ipsm_job *job, const ipsm_job *from)
{
    const ipsm_setting *targets = ipsm_job_find(from, "target");
    for (char **name = targets->values; *name; name++)
        if (CSLFindString(ipsm_job_list(job, "target"), *name) < 0)
            TILE_TRY(
                ipsm_copy_setting(job, &(ipsm_setting){targets->option, (char *[]){*name, NULL}}));
    return TILE_OK;
}

// Gives the study a job of its own, so that it can take on more targets.
static tile_status widen(ipsm_study *study, const ipsm_job *other)
{
    if (!study->owns_job) {
        const ipsm_job *first = study->job;
        ipsm_job *job = ipsm_job_new();
        if (!job)
            return tile_no_memory(&study->job->error);
        study->job = job;
        study->owns_job = true;
        job->inputs = CSLDuplicate(first->inputs);
        job->explain = first->explain;
        for (int i = 0; i < first->setting_count; i++)
            TILE_TRY(ipsm_copy_setting(job, &first->settings[i]));
    }
    return add_targets(study->job, other);
}

static tile_status form_studies(ipsm_run *run)
{
    const ipsm_request *request = run->request;
    run->products = TILE_NEW(&run->arena, ipsm_product, request->count);
    run->studies = TILE_NEW(&run->arena, ipsm_study, request->count);
    if (run->arena.failed)
        return tile_no_memory(run->error);
    for (; run->count < request->count; run->count++) {
        ipsm_job *job = request->jobs[run->count];
        ipsm_study *study = run->studies, *end = run->studies + run->study_count;
        while (study < end && !ipsm_share_study(study->job, job))
            study++;
        if (study == end)
            run->studies[run->study_count++].job = job;
        else
            TILE_TRY(ipsm_relay(run, study, widen(study, job)));
        run->products[run->count] = (ipsm_product){.job = job, .study = study};
    }
    return TILE_OK;
}

static tile_status open_study(ipsm_run *run, ipsm_study *study)
{
    tile_observer *observer = run->engine->pool.observer;
    study->survey = (ipsm_survey){.job = study->job, .engine = run->engine};
    if (&study->job->observer != observer)
        ipsm_job_follow(study->job, observer);
    // One with the same mask also lends that, and with it the statistics.
    const char *mask = ipsm_job_text(study->job, "mask");
    for (const ipsm_study *other = run->studies; other < study; other++) {
        const char *its = ipsm_job_text(other->job, "mask");
        if (!study->survey.beside || (mask && its && strcmp(mask, its) == 0))
            study->survey.beside = &other->survey;
    }
    TILE_TRY(ipsm_survey_open(&study->survey));
    return ipsm_maps_list(&study->maps, &study->survey);
}

static tile_status open_all(ipsm_run *run)
{
    TILE_TRY(form_studies(run));
    for (ipsm_study *study = run->studies; study < run->studies + run->study_count; study++)
        TILE_TRY(ipsm_relay(run, study, open_study(run, study)));
    run->engine->stack.nodata = NULL; // it is not meant for regions and finished maps
    bool writing = !run->engine->settings.explain && !run->request->checking;
    for (ipsm_product *product = run->products; product < run->products + run->count; product++) {
        if (run->leads && writing)
            TILE_TRY(ipsm_identity(product->job, &product->study->survey, &product->identity,
                                   run->error));
        TILE_TRY(ipsm_product_describe(run, product));
        TILE_TRY(ipsm_regions_open(&product->regions, product->job, run->engine, run->error));
    }
    for (ipsm_product *product = run->products; product < run->products + run->count; product++) {
        if (writing)
            TILE_TRY(ipsm_product_claim(run, product));
        if (product->finished)
            continue;
        product->study->needed = true;
        run->pending[run->pending_count++] = product;
        ipsm_product_recall_statistics(product);
    }
    return TILE_OK;
}

// Whole bands of every product and, where processes share them out, whole blocks of the inputs.
static tile_lattice common_bands(const ipsm_run *run)
{
    const ipsm_survey *survey = &run->studies[0].survey;
    tile_lattice bands = run->pending[0]->journal.bands;
    for (size_t i = 1; i < run->pending_count; i++)
        bands.tile = tile_shape_join(bands.tile, run->pending[i]->journal.bands.tile, bands.raster);
    int block = 1;
    for (int i = 0; i < survey->count && (run->shards || run->request->team); i++)
        if (survey->covariates[i].layer->block.height <= HIGHEST_INPUT_BLOCK)
            block = TILE_MAX(block, survey->covariates[i].layer->block.height);
    bands.tile.height = (int)tile_round_up((size_t)block, (size_t)bands.tile.height);
    return bands;
}

static bool is_wanted(const ipsm_run *run, tile_lattice bands, int64_t band)
{
    if (run->request->merging || (run->shards && band % run->shards != run->shard - 1))
        return false;
    for (size_t i = 0; i < run->pending_count; i++) {
        const ipsm_journal *journal = &run->pending[i]->journal;
        tile_window span = tile_lattice_span(journal->bands, tile_lattice_window(bands, band));
        for (int row = span.row; row < span.row + span.height; row++)
            if (journal->sources[row] < 0)
                return true;
    }
    return false;
}

// Sets the deals of the survey's pass and of the maps'.
static tile_status deal_bands(ipsm_run *run, tile_deal *all, tile_deal *left, bool *whole)
{
    tile_lattice bands = common_bands(run);
    size_t count = (size_t)tile_lattice_count(bands);
    bool *every = TILE_NEW(&run->arena, bool, count), *wanted = TILE_NEW(&run->arena, bool, count);
    if (run->arena.failed)
        return tile_no_memory(run->error);
    bool partial = false;
    for (size_t band = 0; band < count; band++) {
        every[band] = true;
        wanted[band] = is_wanted(run, bands, (int64_t)band);
        partial = partial || !wanted[band];
    }
    tile_team_unite(run->request->team, &partial, sizeof partial);
    *all = (tile_deal){bands, every, run->request->team};
    *left = (tile_deal){bands, wanted, run->request->team};
    *whole = !partial;
    return TILE_OK;
}

static tile_status measure(ipsm_run *run, ipsm_study *study, const tile_deal *deal)
{
    if (!run->request->merging && !run->shards && !run->engine->settings.explain)
        ipsm_maps_foresee(&study->survey);
    run->engine->pool.deal = deal;
    tile_status status = ipsm_survey_measure(&study->survey, !run->request->merging);
    run->engine->pool.deal = NULL;
    TILE_TRY(ipsm_relay(run, study, status));
    for (size_t i = 0; i < run->pending_count; i++)
        if (run->pending[i]->study == study) {
            TILE_TRY(ipsm_product_save_statistics(run, run->pending[i]));
            ipsm_product_review_types(run, run->pending[i]);
        }
    return ipsm_relay(run, study, ipsm_maps_build(&study->maps, &study->survey));
}

// Targets with the same samples have the same uncertainty, which is then encoded once.
static bool follows_another(const ipsm_run *run, const ipsm_journal_map *map)
{
    for (size_t p = 0; map->writer; p++)
        for (size_t i = 0; i < run->pending[p]->count; i++) {
            const ipsm_journal_map *other = &run->pending[p]->journal.maps[i];
            if (other == map)
                return false;
            if (other->node == map->node && tile_writer_follow(map->writer, other->writer))
                return true;
        }
    return false;
}

static ma_node *watch(ipsm_run *run, ipsm_product *product)
{
    product->shown = (ipsm_maps){TILE_NEW(&run->arena, ipsm_map, product->count), product->count};
    if (!product->shown.items)
        return NULL;
    for (size_t i = 0; i < product->count; i++)
        product->shown.items[i] = *product->files[i].map;
    return ipsm_previews_watch(&product->previews, &product->study->survey, &product->shown,
                               run->pending_count);
}

// Each pixel of a preview is set by one process and zero in the others.
static void unite_previews(const ipsm_run *run)
{
    for (size_t p = 0; p < run->pending_count; p++) {
        const ipsm_previews *previews = &run->pending[p]->previews;
        for (size_t i = 0; i < previews->count; i++)
            tile_team_unite(run->request->team, previews->cells[i],
                            tile_cells(tile_whole(previews->shape)) * sizeof(float));
    }
}

// What needs every cell joins the pass only if that is `whole`.
static tile_status compute(ipsm_run *run, const tile_deal *deal, bool whole)
{
    ma_engine *engine = run->engine;
    size_t room = run->study_count * (size_t)run->studies[0].survey.count, count = 0;
    for (size_t p = 0; p < run->pending_count; p++)
        room += run->pending[p]->count + 2;
    ma_node **roots = TILE_NEW(&run->arena, ma_node *, room);
    if (!roots)
        return tile_no_memory(run->error);
    for (size_t p = 0; p < run->pending_count; p++)
        for (size_t i = 0; i < run->pending[p]->count; i++) {
            ipsm_journal_map *map = &run->pending[p]->journal.maps[i];
            map->node = run->pending[p]->files[i].map->node;
            if (!follows_another(run, map))
                roots[count++] =
                    ma_write(&engine->graph, map->node, map->writer, map->output->path);
        }
    for (size_t p = 0; p < run->pending_count; p++) {
        roots[count++] = ipsm_journal_keep(&run->pending[p]->journal, &engine->graph);
        if (whole && !run->shards && !engine->settings.explain)
            roots[count++] = watch(run, run->pending[p]);
    }
    for (ipsm_study *study = run->studies; study < run->studies + run->study_count; study++) {
        ipsm_survey *survey = &study->survey;
        for (int i = 0; i < survey->count && study->needed && whole; i++)
            if (survey->covariates[i].categorical)
                roots[count++] = survey->covariates[i].tally;
        ipsm_survey_hold(survey, false);
    }
    engine->label = "predicting";
    engine->pool.deal = deal;
    tile_status status = ma_run(engine, roots, count, run->error);
    engine->pool.deal = NULL;
    return status;
}

static tile_status make(ipsm_run *run)
{
    const tile_team *team = run->request->team;
    if (!(run->pending = TILE_NEW(&run->arena, ipsm_product *, run->request->count)))
        return tile_no_memory(run->error);
    TILE_TRY(open_all(run));
    if (run->pending_count == 0 || run->request->checking)
        return TILE_OK;
    bool explaining = run->engine->settings.explain, whole = true;
    tile_deal all, left;
    if (!explaining)
        TILE_TRY(deal_bands(run, &all, &left, &whole));
    bool shared = team && !explaining;
    for (ipsm_study *study = run->studies; study < run->studies + run->study_count; study++)
        if (study->needed)
            TILE_TRY(measure(run, study, shared ? &all : NULL));
    if (!run->request->merging)
        TILE_TRY(compute(run, shared || !whole ? &left : NULL, whole));
    unite_previews(run);
    for (size_t p = 0; p < run->pending_count && !run->leads; p++)
        ipsm_product_hand_in(run->pending[p]);
    tile_team_wait(team);
    for (size_t p = 0; p < run->pending_count && run->leads && !explaining; p++)
        TILE_TRY((run->shards ? ipsm_shard_report : ipsm_product_finish)(run, run->pending[p]));
    return TILE_OK;
}

static bool has_progress(const ipsm_run *run)
{
    for (size_t p = 0; p < run->pending_count; p++)
        if (!run->pending[p]->finished && run->pending[p]->journal.finished > 0)
            return !run->request->merging;
    return false;
}

static tile_status work(ipsm_job *job, ma_engine *engine)
{
    ipsm_run *run = job->context;
    run->engine = engine;
    tile_status status = make(run);
    if (status != TILE_OK && has_progress(run))
        tile_error_set(run->error, "%s; the finished rows are kept for --resume",
                       run->error->message);
    for (size_t i = 0; i < run->count; i++)
        ipsm_product_close(run, &run->products[i]);
    for (ipsm_study *study = run->studies; study < run->studies + run->study_count; study++) {
        json_decref(study->uncovered);
        ipsm_maps_close(&study->maps);
        ipsm_survey_close(&study->survey);
        if (study->owns_job)
            ipsm_job_free(study->job);
    }
    return status;
}

tile_status ipsm_predict_together(const ipsm_request *request)
{
    static const char *const required[] = {"samples", "target", "out"};
    ipsm_job *first = request->jobs[0];
    ipsm_run run = {.request = request,
                    .error = &first->error,
                    .leads = !request->team || request->team->rank == 0};
    for (size_t j = 0; j < request->count; j++) {
        for (size_t i = 0; i < TILE_COUNT(required); i++)
            if (!ipsm_job_find(request->jobs[j], required[i]))
                return tile_misuse(run.error, "--%s is required", required[i]);
        json_decref(request->jobs[j]->report);
        request->jobs[j]->report = NULL;
    }
    if (!request->merging)
        TILE_TRY(ipsm_read_shard(first, &run.shard, &run.shards, run.error));
    if (run.shards && request->team)
        return tile_misuse(run.error, "--shard is for runs without MPI");
    first->context = &run;
    tile_status status = ipsm_job_run(first, work);
    first->context = NULL;
    tile_arena_clear(&run.arena);
    return status;
}

ipsm_status ipsm_predict(ipsm_job *job)
{
    return (ipsm_status)ipsm_predict_together(&(ipsm_request){&job, 1});
}
