// Presents a finished product to people: its page, and a style and a picture of each map.
#include "ipsm/commands/predict/run.h"

#include "base/platform/files.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>

tile_status ipsm_product_write_page(ipsm_store *store, ipsm_product *product,
                                    const ipsm_results *results)
{
    tile_draft page;
    tile_status status = tile_draft_open(&page, ipsm_folder_work(&product->folder, "report.html"),
                                         true, store->error);
    if (status == TILE_OK)
        status = ipsm_report_prediction(&page, results, store->error);
    if (status == TILE_OK)
        status = tile_draft_publish(&page, store->error);
    tile_draft_close(&page);
    return status;
}

// In the work folder, under the map's name with another ending.
static const char *path_beside(ipsm_product *product, size_t map, const char *ending)
{
    return ipsm_folder_work(
        &product->folder,
        CPLSPrintf("extra/%s.%s", CPLGetBasename(product->files[map].output.path), ending));
}

// A picture has far more cells than the page's preview, so it is read from the finished file.
static tile_status write_picture(ipsm_store *store, ipsm_product *product,
                                 const ipsm_results *results, size_t map, tile_arena *arena)
{
    ipsm_previews *full = TILE_NEW(&store->arena, ipsm_previews, 1);
    if (!full)
        return tile_no_memory(store->error);
    const tile_grid *grid = &product->previews.grid;
    double step = fmax(1, TILE_MAX(grid->width, grid->height) / (double)IPSM_WIDEST_PREVIEW);
    *full = (ipsm_previews){*grid,
                            {(int)ceil(grid->width / step), (int)ceil(grid->height / step)},
                            .count = 1,
                            .of = {map}};
    if (!(full->cells[0] = TILE_NEW(arena, float, tile_cells(tile_whole(full->shape)))))
        return tile_no_memory(store->error);
    ma_node *raster;
    TILE_TRY(ipsm_product_open_map(store, &product->files[map], &raster));
    ma_node *watch = ipsm_previews_watch(full, &store->engine->graph, &raster);
    TILE_TRY(ma_run(store->engine, &watch, 1, store->error));
    ipsm_previews_index_classes(full, 0, raster->layer, &product->files[map].output);
    return ipsm_report_picture(path_beside(product, map, "png"), results, full, store->error);
}

static const char *published(const ipsm_product *product, size_t map, const char *ending)
{
    return CPLResetExtension(product->files[map].output.path, ending);
}

// A style that the user made is kept.
static tile_status write_style(ipsm_store *store, ipsm_product *product,
                               const ipsm_results *results, size_t map)
{
    if (ipsm_report_made_style(published(product, map, "qml")))
        tile_remove(published(product, map, "qml"));
    if (tile_exists(published(product, map, "qml")))
        return TILE_OK;
    return ipsm_report_style(path_beside(product, map, "qml"), results, map, store->error);
}

tile_status ipsm_product_write_extras(ipsm_store *store, ipsm_product *product,
                                      const ipsm_results *results)
{
    TILE_TRY(tile_make_folder(ipsm_folder_work(&product->folder, "extra"), store->error));
    for (size_t i = 0; i < product->count; i++) {
        if (!product->files[i].map->asked || ipsm_map_is_band(product->files[i].map))
            continue;
        TILE_TRY(write_style(store, product, results, i));
        if (!product->settings.png)
            continue;
        tile_arena arena = {0};
        tile_status status = write_picture(store, product, results, i, &arena);
        tile_arena_clear(&arena);
        TILE_TRY(status);
    }
    return TILE_OK;
}
