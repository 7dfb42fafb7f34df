// Gives a product's files their names, once all of them are whole.
#include "base/platform/files.h"
#include "ipsm/store/product.h"

#include <cpl_conv.h>
#include <cpl_string.h>

// The report goes last: a folder that has it is finished.
static const char *const companions[] = {"regions.csv", "report.html", "report.json"};

static bool writes(const ipsm_product *product, size_t companion)
{
    return companion > 0 || product->settings.regions || ipsm_product_has_limits(product);
}

static tile_status check_name(ipsm_store *store, ipsm_product *product, const char *path)
{
    TILE_TRY(ipsm_protect_inputs(&product->protection, path, store->error));
    return tile_check_output(path, product->settings.overwrite, store->error);
}

static tile_status check_map_names(ipsm_store *store, ipsm_product *product, const tile_output *map)
{
    const char *picture =
                   tile_arena_format(&store->arena, "%s", CPLResetExtension(map->path, "png")),
               *sidecar = tile_arena_format(&store->arena, "%s.aux.xml", map->path);
    if (store->arena.failed)
        return tile_no_memory(store->error);
    TILE_TRY(check_name(store, product, map->path));
    if (product->settings.png)
        TILE_TRY(check_name(store, product, picture));
    return map->categories ? tile_check_output(sidecar, true, store->error) : TILE_OK;
}

tile_status ipsm_product_check_names(ipsm_store *store, ipsm_product *product)
{
    ipsm_folder *folder = &product->folder;
    for (size_t i = 0; i < product->count; i++)
        if (product->files[i].map->asked)
            TILE_TRY(check_map_names(store, product, &product->files[i].output));

    for (size_t i = 0; i < TILE_COUNT(companions); i++)
        if (writes(product, i))
            TILE_TRY(check_name(store, product, ipsm_folder_output(folder, companions[i])));
    return TILE_OK;
}

static tile_status publish_file(ipsm_store *store, const ipsm_product *product, const char *from,
                                const char *to)
{
    if (!tile_exists(from))
        return TILE_OK;
    return tile_publish(from, to, product->settings.overwrite, store->error);
}

// Styles, pictures and tables wait there under their final names.
static tile_status publish_extras(ipsm_store *store, ipsm_product *product)
{
    ipsm_folder *folder = &product->folder;
    const char *extra = ipsm_folder_work(folder, "extra");
    char **names = VSIReadDir(extra);
    tile_status status = TILE_OK;
    for (char **name = names; name && *name && status == TILE_OK; name++) {
        const char *from = ipsm_folder_work(folder, tile_path_in("extra", *name)),
                   *to = ipsm_folder_output(folder, *name);
        // Nobody asked for a style, so one that is there already is no reason to fail.
        bool kept =
            EQUAL(CPLGetExtension(*name), "qml") && !product->settings.overwrite && tile_exists(to);
        if (**name != '.' && !kept)
            status = publish_file(store, product, from, to);
    }
    CSLDestroy(names);
    return status;
}

// Freeing a large file takes time, so the workers share that.
static tile_status remove_part(void *product, tile_worker *worker, int64_t index, tile_error *error)
{
    (void)worker, (void)error;
    const tile_output *output = &((const ipsm_product *)product)->files[index].output;
    if (output->interim)
        tile_remove(output->part);
    return TILE_OK;
}

tile_status ipsm_product_rename_files(ipsm_store *store, ipsm_product *product)
{
    ipsm_folder *folder = &product->folder;
    tile_stack_release(&store->engine->stack, folder->work);
    // An earlier report must not vouch for a mixture of its maps and these.
    if (product->settings.overwrite && tile_exists(ipsm_folder_work(folder, "report.json")))
        tile_remove(ipsm_folder_output(folder, "report.json"));
    for (size_t i = 0; i < product->count; i++)
        if (product->files[i].map->asked)
            TILE_TRY(publish_file(store, product, product->files[i].draft,
                                  product->files[i].output.path));
    TILE_TRY(publish_extras(store, product));
    // The maps must have their names on the disk before the report vouches for them.
    TILE_TRY(tile_sync_output(folder->path, folder->path, store->error));
    for (size_t i = 0; i < TILE_COUNT(companions); i++)
        TILE_TRY(publish_file(store, product, ipsm_folder_work(folder, companions[i]),
                              ipsm_folder_output(folder, companions[i])));
    ipsm_journal_close(&product->journal);
    tile_error ignored;
    (void)tile_pool_run(&store->engine->pool, NULL, (int64_t)product->count, remove_part, product,
                        &ignored);
    ipsm_folder_discard_work(folder);
    product->finished = true;
    return TILE_OK;
}

tile_status ipsm_product_publish(ipsm_store *store, ipsm_product *product)
{
    TILE_TRY(tile_document_save(ipsm_folder_work(&product->folder, "report.json"), product->report,
                                store->error));
    for (size_t i = 0; i < product->count; i++)
        TILE_TRY(
            tile_sync_output(product->files[i].draft, product->files[i].output.path, store->error));
    // With this mark, a run that is cut off has only the renaming left to do.
    TILE_TRY(tile_make_folder(ipsm_folder_work(&product->folder, "whole"), store->error));
    return ipsm_product_rename_files(store, product);
}
