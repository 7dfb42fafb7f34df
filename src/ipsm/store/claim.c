// Claims a product's folder, and settles whether to start, carry on or skip. All of this comes
// before any cell is read, so that a run cannot fail late for want of its files.
#include "base/platform/files.h"
#include "ipsm/store/product.h"
#include <cpl_string.h>

enum {

    // Many short bands let processes finish together; very short ones make poor blocks.
    BANDS_PER_PROCESS = 32,
    LOWEST_SHARED_BLOCK = 64
};

// What a folder holds: work of this job, or of another.
typedef enum {
    EMPTY,
    UNFINISHED,
    UNFINISHED_OTHER,
    FINISHED,
    FINISHED_OTHER,
    STATES
} folder_state;

typedef enum {
    PLAIN,
    OVERWRITING,
    RESUMING,
    RESUMING_OR_OVERWRITING,
    SHARD,
    SHARD_OVERWRITING,
    MERGING,
    INTENTS
} intent;

typedef enum {
    BEGIN, // discards unfinished work, but fails on finished files without --overwrite
    CARRY_ON,
    REMIND, // carries on and says so: a forgotten flag must not cost days of work
    SKIP,
    REFUSE, // and says what differs
    NO_SHARDS
} folder_action;

// clang-format off
static const folder_action actions[INTENTS][STATES] = {
    //                           EMPTY      UNFINISHED  ..._OTHER  FINISHED  ..._OTHER
    [PLAIN]                   = {BEGIN,     REMIND,     REFUSE,    BEGIN,    BEGIN},
    [OVERWRITING]             = {BEGIN,     BEGIN,      BEGIN,     BEGIN,    BEGIN},
    [RESUMING]                = {BEGIN,     CARRY_ON,   REFUSE,    SKIP,     REFUSE},
    [RESUMING_OR_OVERWRITING] = {BEGIN,     CARRY_ON,   REFUSE,    SKIP,     BEGIN},
    [SHARD]                   = {BEGIN,     CARRY_ON,   REFUSE,    BEGIN,    BEGIN},
    [SHARD_OVERWRITING]       = {BEGIN,     CARRY_ON,   BEGIN,     BEGIN,    BEGIN},
    [MERGING]                 = {NO_SHARDS, CARRY_ON,   REFUSE,    SKIP,     REFUSE},
};
// clang-format on

static int choose_block_height(const ipsm_store *store)
{
    const tile_grid *grid = &store->engine->stack.grid;

    int height = tile_block_height((size_t)grid->width * sizeof(float) * store->map_count,
                                   ma_engine_output_share(store->engine));
    int processes = store->team ? store->team->size : store->shards;
    while (processes > 1 && height > LOWEST_SHARED_BLOCK &&
           grid->height / height < BANDS_PER_PROCESS * processes)
        height /= 2;
    return height;
}

static tile_status start_anew(ipsm_store *store, ipsm_product *product)
{
    ipsm_folder_discard_work(&product->folder);
    product->begun = true;
    product->block_height = choose_block_height(store);
    return ipsm_state_begin(store, product);
}

static tile_status begin(ipsm_store *store, ipsm_product *product)
{
    TILE_TRY(ipsm_product_check_names(store, product));
    if (tile_exists(ipsm_folder_work(&product->folder, "state.json")))
        tile_note(product->inputs->context->observer, "unfinished_run_replaced(folder)",
                  "%s held an unfinished run, which this one replaces", product->folder.path);
    return start_anew(store, product);
}

static folder_state look_for_result(ipsm_store *store, ipsm_product *product,
                                    tile_document **report)
{
    bool same;
    *report = ipsm_product_earlier_report(store, product, &same);
    if (!*report)
        return EMPTY;
    if (!same)
        return FINISHED_OTHER;
    for (size_t i = 0; i < product->count; i++)
        if (product->files[i].map->asked && !tile_exists(product->files[i].output.path))
            return EMPTY;
    return FINISHED;
}

// For the states of another job, the error says how that differs.
static folder_state look(ipsm_store *store, ipsm_product *product, tile_document **report)
{
    if (!tile_exists(ipsm_folder_work(&product->folder, "state.json")))
        return look_for_result(store, product, report);
    bool same =
        ipsm_state_read(store, product) == TILE_OK && ipsm_state_match(store, product) == TILE_OK;
    return same ? UNFINISHED : UNFINISHED_OTHER;
}

static intent intent_of(const ipsm_store *store, const ipsm_output_settings *settings, bool alone)
{
    if (store->merging)
        return MERGING;
    if (settings->resume)
        return settings->overwrite ? RESUMING_OR_OVERWRITING : RESUMING;
    if (store->shards)
        return settings->overwrite && alone ? SHARD_OVERWRITING : SHARD;
    return settings->overwrite ? OVERWRITING : PLAIN;
}

static void skip(ipsm_product *product, tile_document **report)
{
    product->report = *report;
    *report = NULL;
    product->finished = true;
}

// A run that was cut off while it was renaming its files has only that left to do.
static tile_status carry_on(ipsm_store *store, ipsm_product *product, bool alone,
                            tile_document **report)
{
    if (!alone || !tile_exists(ipsm_folder_work(&product->folder, "whole")))
        return ipsm_product_check_names(store, product);
    TILE_TRY(ipsm_product_rename_files(store, product));
    if (look_for_result(store, product, report) != FINISHED)
        return tile_fail(store->error, "%s lacks some of its finished files; give --overwrite",
                         product->folder.path);
    skip(product, report);
    return TILE_OK;
}

static tile_status decide(ipsm_store *store, ipsm_product *product, tile_document **report)
{
    ipsm_folder *folder = &product->folder;
    bool alone = ipsm_folder_take(folder);
    if (!alone && !store->shards)
        return tile_fail(store->error, "another run is writing into %s", folder->path);
    if (store->shards)
        TILE_TRY(ipsm_folder_share(folder, store->error));
    switch (actions[intent_of(store, &product->settings, alone)][look(store, product, report)]) {
    case BEGIN:
        return begin(store, product);
    case REMIND:
        TILE_TRY(carry_on(store, product, alone, report));
        tile_note(product->inputs->context->observer, "unfinished_run_continued(folder)",
                  "carrying on with the same job, left unfinished in %s; --overwrite starts anew",
                  folder->path);
        return TILE_OK;
    case CARRY_ON:
        return carry_on(store, product, alone, report);
    case SKIP:
        skip(product, report);
        if (alone)
            ipsm_folder_discard_work(folder);
        return TILE_OK;
    case NO_SHARDS:
        return tile_fail(store->error, "%s holds no shards", folder->path);
    default:
        return TILE_FAILED;
    }
}

static tile_status open_part(ipsm_store *store, ipsm_product *product)
{
    ipsm_journal *journal = &product->journal;
    journal->folder = product->folder.work;
    journal->part = store->team ? store->team->rank : store->shard;
    TILE_TRY(ipsm_folder_take_part(&product->folder, journal->part, store->error));
    for (size_t i = 0; i < product->count; i++) {
        tile_output *output = &product->files[i].output;
        output->block_height = product->block_height;
        output->part = tile_arena_format(&store->arena, "%s",
                                         ipsm_part_path(journal->folder, journal->part, i));
        output->interim =
            product->settings.format == IPSM_COG && !ipsm_map_is_band(product->files[i].map);
        // With options, the blocks may have to be decoded anyway.
        output->keeps_halves = output->interim && !product->settings.co;
        if (!output->part)
            return tile_no_memory(store->error);
        TILE_TRY(tile_writer_open(&journal->maps[i].writer, output, &store->engine->stack.grid,
                                  store->error));
    }
    TILE_TRY(ipsm_journal_open(journal, store->error));
    if (!store->leads)
        return TILE_OK;
    TILE_TRY(ipsm_journal_load_own(journal, &store->engine->pool, store->error));
    if (!store->shards)
        TILE_TRY(ipsm_journal_load_others(journal, &store->engine->pool, true, store->error));
    product->resumed = journal->finished;
    product->loaded = true;
    return TILE_OK;
}

static tile_status enter(ipsm_store *store, ipsm_product *product)
{
    TILE_TRY(ipsm_folder_enter(&product->folder, product->folder.path,
                               product->inputs->context->observer, store->error));
    tile_document *report = NULL;
    tile_status status =
        store->leads ? decide(store, product, &report) : ipsm_state_read(store, product);
    tile_document_free(report);
    ipsm_folder_settle(&product->folder);
    if (status != TILE_OK && !store->leads)
        return tile_fail(store->error, "%s; every rank must see the same folder %s",
                         store->error->message, product->folder.path);
    return status;
}

tile_status ipsm_product_claim(ipsm_store *store, ipsm_product *product)
{
    product->protection =
        (ipsm_protection){&product->call, product->settings.out, &store->engine->stack};
    if (store->leads)
        TILE_TRY(enter(store, product));
    if (store->leads && !product->finished)
        TILE_TRY(open_part(store, product));
    tile_team_unite(store->team, &product->finished, sizeof product->finished);
    if (store->leads || product->finished)
        return TILE_OK;
    TILE_TRY(enter(store, product));
    return open_part(store, product);
}

// The writers are opened again, since their files go with the rest of the work.
static tile_status restart(ipsm_store *store, ipsm_product *product)
{
    ipsm_journal *journal = &product->journal;
    ipsm_journal_map *maps = journal->maps;
    ipsm_journal_close(journal);
    *journal = (ipsm_journal){.maps = maps, .count = product->count};
    for (size_t i = 0; i < product->count; i++)
        maps[i] = (ipsm_journal_map){.output = &product->files[i].output};
    TILE_TRY(start_anew(store, product));
    TILE_TRY(ipsm_product_save_statistics(store, product));
    bool same;
    TILE_TRY(ipsm_state_compare_model(store, product, &same));
    return open_part(store, product);
}

// Merging computes no row, so the rows that it finds are all of one model.
tile_status ipsm_product_confirm_model(ipsm_store *store, ipsm_product *product)
{
    bool same;
    TILE_TRY(ipsm_state_compare_ranks(store, product, &same));
    if (!same)
        return tile_fail_as(store->error, "ranks_differ(rank)",
                            "rank %d finds another model than the first rank; give all ranks the "
                            "same inputs, or run `ipsm tune` once and give --model",
                            store->team->rank);
    if (store->leads && !store->merging)
        TILE_TRY(ipsm_state_compare_model(store, product, &same));
    if (same)
        return TILE_OK;
    const char *folder = product->folder.path;
    if (store->shards || store->team)
        return tile_fail_as(store->error, "model_differs(folder)",
                            "the rows in %s were computed with another model than this ipsm finds "
                            "on this machine; to start anew, give --overwrite without --resume",
                            folder);
    tile_note(product->inputs->context->observer, "rows_computed_again(folder)",
              "the rows in %s were computed with another model than this ipsm finds on this "
              "machine, so all are computed again",
              folder);
    return restart(store, product);
}

// On a network file system, only closing a file shows its contents to other machines.
void ipsm_product_release_part(ipsm_product *product)
{
    ipsm_journal_close(&product->journal);
    ipsm_folder_close(&product->folder);
}

void ipsm_product_close(const ipsm_store *store, ipsm_product *product)
{
    // A run that failed before its first band leaves nothing to carry on from.
    bool empty = product->loaded ? product->journal.finished == 0 : product->begun;
    ipsm_journal_close(&product->journal);
    if (empty && !product->finished && !store->team && !store->shards && !store->merging)
        ipsm_folder_discard_work(&product->folder);
    ipsm_regions_close(&product->regions);
    ipsm_folder_close(&product->folder);
    ipsm_protection_close(&product->protection);
    tile_document_free(product->identity);
    tile_document_free(product->state);
    tile_document_free(product->report);
    CSLDestroy(product->removed);
}
