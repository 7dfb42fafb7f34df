// Claims a product's folder, and settles whether to start, carry on or skip. All of this comes
// before any cell is read, so that a run cannot fail late for want of its files.
#include "ipsm/job/json.h"
#include "ipsm/predict/product.h"

#include <cpl_conv.h>
#include <unistd.h>

enum {
    FORMAT = 1,
    // Many short bands let processes finish together; very short ones make poor blocks.
    BANDS_PER_PROCESS = 32,
    LOWEST_SHARED_BLOCK = 64
};

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static tile_status read_state(ipsm_run *run, ipsm_product *product)
{
    const char *path = ipsm_folder_work(&product->folder, "state.json");
    TILE_TRY(ipsm_json_read(path, "resume", FORMAT, &product->state, run->error));
    double height = ipsm_json_get(product->state, "block_height");
    if (!(height >= 16 && height <= 1 << 16))
        return tile_fail(run->error, "%s is damaged", path);
    return TILE_OK;
}

static tile_status write_state(ipsm_run *run, const ipsm_product *product)
{
    return ipsm_write_json(CPLFormFilename(product->folder.work, "state.json", NULL),
                           product->state, run->error);
}

static int choose_block_height(const ipsm_run *run)
{
    const tile_grid *grid = &run->engine->stack.grid;
    size_t maps = 0;
    for (size_t i = 0; i < run->count; i++)
        maps += run->products[i].count;
    int height = tile_block_height((size_t)grid->width * sizeof(float) * maps,
                                   ma_engine_output_share(run->engine));
    int processes = run->request->team ? run->request->team->size : run->shards;
    while (processes > 1 && height > LOWEST_SHARED_BLOCK &&
           grid->height / height < BANDS_PER_PROCESS * processes)
        height /= 2;
    return height;
}

static tile_status begin(ipsm_run *run, ipsm_product *product)
{
    TILE_TRY(ipsm_product_check_names(run, product));
    if (exists(ipsm_folder_work(&product->folder, "state.json")))
        tile_note(run->engine->pool.observer, "%s held an unfinished run, which this one replaces",
                  product->folder.path);
    ipsm_folder_discard_work(&product->folder);
    product->begun = true;
    json_decref(product->state);
    product->state =
        json_pack("{s:i, s:s, s:s, s:O, s:o, s:i}", "format", FORMAT, "kind", "resume", "version",
                  IPSM_VERSION, "identity", product->identity, "job",
                  ipsm_remember_job(product->job), "block_height", choose_block_height(run));
    return write_state(run, product);
}

// Merging computes nothing, so it need not have the shards' back end.
static tile_status match(ipsm_run *run, ipsm_product *product, const json_t *record)
{
    json_t *before = json_object_get(record, "identity");
    if (run->request->merging) {
        json_object_del(product->identity, "--backend");
        json_object_set(product->identity, "--backend", json_object_get(before, "--backend"));
    }
    return ipsm_identity_match(before, product->identity, product->folder.path, run->error);
}

// Sets `finished` if the folder has this job's report and all of its maps.
static tile_status look_for_result(ipsm_run *run, ipsm_product *product)
{
    const char *path = ipsm_folder_output(&product->folder, "report.json");
    json_t *report;
    if (!exists(path) || ipsm_json_read(path, "prediction", 1, &report, run->error) != TILE_OK)
        return TILE_OK;
    tile_status status = match(run, product, report);
    product->finished = status == TILE_OK;
    for (size_t i = 0; i < product->count; i++)
        product->finished = product->finished && exists(product->files[i].output.path);
    if (product->finished) {
        json_object_set_new(report, "skipped", ipsm_json_text(product->folder.path));
        product->job->report = json_incref(report);
    }
    json_decref(report);
    return ipsm_job_flag(product->job, "overwrite") ? TILE_OK : status;
}

static tile_status carry_on(ipsm_run *run, ipsm_product *product, bool alone)
{
    TILE_TRY(read_state(run, product));
    TILE_TRY(match(run, product, product->state));
    if (alone && exists(ipsm_folder_work(&product->folder, "whole"))) {
        TILE_TRY(ipsm_product_publish(run, product));
        return look_for_result(run, product);
    }
    return ipsm_product_check_names(run, product);
}

static tile_status decide(ipsm_run *run, ipsm_product *product)
{
    ipsm_folder *folder = &product->folder;
    bool alone = ipsm_folder_take(folder);
    if (!alone && !run->shards)
        return tile_fail(run->error, "another run is writing into %s", folder->path);
    if (run->shards)
        TILE_TRY(ipsm_folder_share(folder, run->error));
    bool resuming = ipsm_job_flag(product->job, "resume") || run->request->merging;
    bool begun = exists(ipsm_folder_work(folder, "state.json"));
    bool overwrite = ipsm_job_flag(product->job, "overwrite");
    if (begun && (resuming || run->shards)) {
        tile_status status = carry_on(run, product, alone);
        if (status == TILE_OK || resuming || !alone || !overwrite)
            return status;
    } else if (begun && !overwrite && carry_on(run, product, alone) == TILE_OK) {
        // A forgotten flag must not cost days of work.
        tile_note(run->engine->pool.observer,
                  "carrying on with the same job, left unfinished in %s; --overwrite starts anew",
                  folder->path);
        return TILE_OK;
    } else if (resuming) {
        TILE_TRY(look_for_result(run, product));
        if (product->finished && alone)
            ipsm_folder_discard_work(folder);
    }
    if (!product->finished && run->request->merging)
        return tile_fail(run->error, "%s holds no shards", folder->path);
    return product->finished ? TILE_OK : begin(run, product);
}

static tile_status open_part(ipsm_run *run, ipsm_product *product)
{
    ipsm_journal *journal = &product->journal;
    journal->folder = product->folder.work;
    journal->part = run->request->team ? run->request->team->rank : run->shard;
    TILE_TRY(ipsm_folder_take_part(&product->folder, journal->part, run->error));
    for (size_t i = 0; i < product->count; i++) {
        tile_output *output = &product->files[i].output;
        output->block_height = (int)ipsm_json_get(product->state, "block_height");
        output->part =
            tile_arena_format(&run->arena, "%s", ipsm_part_path(journal->folder, journal->part, i));
        if (!output->part)
            return tile_no_memory(run->error);
        TILE_TRY(tile_writer_open(&journal->maps[i].writer, output, &run->engine->stack.grid,
                                  run->error));
    }
    TILE_TRY(ipsm_journal_open(journal, run->error));
    if (!run->leads)
        return TILE_OK;
    TILE_TRY(ipsm_journal_load_own(journal, &run->engine->pool, run->error));
    if (!run->shards)
        TILE_TRY(ipsm_journal_load_others(journal, &run->engine->pool, true, run->error));
    product->resumed = journal->finished;
    product->loaded = true;
    return TILE_OK;
}

static tile_status enter(ipsm_run *run, ipsm_product *product)
{
    TILE_TRY(ipsm_folder_enter(&product->folder, product->folder.path, run->engine->pool.observer,
                               run->error));
    tile_status status = run->leads ? decide(run, product) : read_state(run, product);
    ipsm_folder_settle(&product->folder);
    if (status != TILE_OK && !run->leads)
        return tile_fail(run->error, "%s; every rank must see the same folder %s",
                         run->error->message, product->folder.path);
    return status;
}

tile_status ipsm_product_claim(ipsm_run *run, ipsm_product *product)
{
    if (run->leads)
        TILE_TRY(enter(run, product));
    if (run->leads && !product->finished)
        TILE_TRY(open_part(run, product));
    tile_team_unite(run->request->team, &product->finished, sizeof product->finished);
    if (run->leads || product->finished)
        return TILE_OK;
    TILE_TRY(enter(run, product));
    return open_part(run, product);
}

void ipsm_product_recall_statistics(const ipsm_product *product)
{
    ipsm_survey *survey = &product->study->survey;
    const json_t *saved = json_object_get(product->state, "statistics");
    const json_t *layers = json_object_get(saved, "layers");
    if (survey->measured || json_array_size(layers) != (size_t)survey->count)
        return;
    survey->cells = json_integer_value(json_object_get(saved, "cells"));
    survey->measured = survey->cells > 0;
    for (int i = 0; i < survey->count && survey->measured; i++)
        survey->measured =
            ipsm_covariate_restore(&survey->covariates[i], json_array_get(layers, (size_t)i));
}

tile_status ipsm_product_save_statistics(ipsm_run *run, const ipsm_product *product)
{
    if (!run->leads || !product->state || json_object_get(product->state, "statistics"))
        return TILE_OK;
    json_object_set_new(product->state, "statistics",
                        ipsm_survey_statistics(&product->study->survey));
    return write_state(run, product);
}

// On a network file system, only closing a file shows its contents to other machines.
void ipsm_product_hand_in(ipsm_product *product)
{
    ipsm_journal_close(&product->journal);
    ipsm_folder_close(&product->folder);
}

void ipsm_product_close(ipsm_run *run, ipsm_product *product)
{
    // A run that failed before its first band leaves nothing to carry on from.
    bool empty = product->loaded ? product->journal.finished == 0 : product->begun;
    ipsm_journal_close(&product->journal);
    if (empty && !run->request->team && !run->shards && !run->request->merging)
        ipsm_folder_discard_work(&product->folder);
    ipsm_regions_close(&product->regions);
    ipsm_folder_close(&product->folder);
    json_decref(product->identity);
    json_decref(product->state);
}
