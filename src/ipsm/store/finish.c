// Makes whole maps of a product's parts, and counts their cells.
#include "ipsm/store/product.h"
#include "tiling/output/cog.h"

#include <math.h>
#include <stdlib.h>

static tile_status finish_map(void *context, tile_worker *worker, int64_t index, tile_error *error)
{
    const ipsm_product *product = context;
    double since = tile_clock();
    TILE_TRY(ipsm_journal_gather(&product->journal, (size_t)index, worker, error));
    TILE_TRY(tile_writer_finish(product->journal.maps[index].writer, error));
    tile_charge(worker, TILE_WRITE, &since);
    return TILE_OK;
}

tile_status ipsm_product_open_map(ipsm_store *store, const ipsm_product_file *file, ma_node **node)
{
    tile_stack *stack = &store->engine->stack;
    TILE_TRY(tile_stack_add_file(stack, file->output.part, file->output.part, store->error));
    stack->layers[stack->count - 1]->kind = file->output.categories ? TILE_CLASSES : TILE_QUANTITY;
    TILE_TRY(tile_stack_align(stack, store->error));
    *node = ma_read(&store->engine->graph, stack->layers[stack->count - 1]);
    return TILE_OK;
}

// A pass that was not whole could not count the classes. A finished map gives the mapping area
// for that more cheaply than all the covariates do.
static tile_status count_classes(ipsm_store *store, const ipsm_product *product)
{
    ipsm_inputs *inputs = product->inputs;
    ma_node **roots = TILE_NEW(&store->arena, ma_node *, inputs->count), *area = NULL;
    if (!roots)
        return tile_no_memory(store->error);
    size_t count = 0;
    for (ipsm_covariate *c = inputs->covariates; c < inputs->covariates + inputs->count; c++) {
        // A process can name only those large codes that it has read itself.
        bool unnamed = store->team && ipsm_covariate_value(c, c->max) > 0x1p24;
        if (!c->categorical || (c->tally->done && !unnamed))
            continue;
        for (size_t i = 0; i < product->count && !area; i++)
            if (product->files[i].map->result == IPSM_UNCERTAINTY &&
                product->journal.maps[i].moments.count == inputs->cells)
                TILE_TRY(ipsm_product_open_map(store, &product->files[i], &area));
        if (area)
            c->tally = ma_tally(&store->engine->graph, c->node, area, c->name);
        roots[count++] = c->tally;
    }
    return ma_run(store->engine, roots, count, store->error);
}

bool ipsm_product_choose_previews(ipsm_store *store, ipsm_product *product, size_t products)
{
    const ipsm_map **maps = TILE_NEW(&store->arena, const ipsm_map *, product->count);
    for (size_t i = 0; maps && i < product->count; i++)
        maps[i] = product->files[i].map;
    return maps && ipsm_previews_choose(&product->previews, product->inputs, maps, product->count,
                                        products);
}

// For maps that no one pass has made whole.
static tile_status preview_files(ipsm_store *store, ipsm_product *product)
{
    ipsm_previews *previews = &product->previews;
    if (!ipsm_product_choose_previews(store, product, 1))
        return tile_no_memory(store->error);
    ma_node *rasters[IPSM_MAX_PREVIEWS];
    for (size_t i = 0; i < previews->count; i++)
        TILE_TRY(ipsm_product_open_map(store, &product->files[previews->of[i]], &rasters[i]));
    ma_node *watch = ipsm_previews_watch(previews, &store->engine->graph, rasters);
    TILE_TRY(ma_run(store->engine, &watch, 1, store->error));
    for (size_t i = 0; i < previews->count; i++)
        ipsm_previews_index_classes(previews, i, rasters[i]->layer,
                                    &product->files[previews->of[i]].output);
    return TILE_OK;
}

// The mapping area leaves out the cells that lack a covariate, but a mask says that they are
// wanted.
static tile_status count_area(ipsm_store *store, ipsm_product *product)
{
    const ipsm_inputs *inputs = product->inputs;
    product->area_cells = ipsm_product_mapped_cells(product);
    if (!inputs->mask || product->count == 0)
        return TILE_OK;
    ma_node *inside = ma_summary(&store->engine->graph, inputs->mask, inputs->mask);
    TILE_TRY(ma_run(store->engine, &inside, 1, store->error));
    product->area_cells = (int64_t)inside->call->results[MA_COUNT];
    return TILE_OK;
}

tile_status ipsm_product_count(ipsm_store *store, ipsm_product *product)
{
    TILE_TRY(count_classes(store, product));
    TILE_TRY(count_area(store, product));
    return product->previews.count == 0 ? preview_files(store, product) : TILE_OK;
}

static tile_status check_complete(ipsm_store *store, const ipsm_product *product)
{
    const ipsm_journal *journal = &product->journal;
    int64_t count = tile_lattice_count(journal->bands);
    if (journal->finished == count)
        return TILE_OK;
    tile_error_set(store->error, "%s lacks %lld of its %lld bands of rows", product->folder.path,
                   (long long)(count - journal->finished), (long long)count);
    return ipsm_name_missing_shards(product, store->error);
}

tile_status ipsm_product_finish(ipsm_store *store, ipsm_product *product)
{
    tile_pool *pool = &store->engine->pool;
    // A broken run can have left records without their blocks.
    if (store->team)
        TILE_TRY(ipsm_journal_load_others(&product->journal, pool, !product->begun, store->error));
    TILE_TRY(check_complete(store, product));
    for (size_t i = 0; i < product->count; i++)
        TILE_TRY(ipsm_product_annotate(store, product, i));
    TILE_TRY(tile_pool_run(pool, "finishing", (int64_t)product->count, finish_map, product,
                           store->error));
    TILE_TRY(ipsm_product_stack_bands(store, product));
    if (product->settings.format != IPSM_COG)
        return TILE_OK;
    tile_cog *cogs = TILE_NEW(&store->arena, tile_cog, product->count);
    if (!cogs)
        return tile_no_memory(store->error);
    size_t count = 0;
    for (size_t i = 0; i < product->count; i++)
        if (!ipsm_map_is_band(product->files[i].map))
            cogs[count++] = (tile_cog){product->journal.maps[i].writer, product->files[i].draft};
    return tile_cogs_write(cogs, count, product->settings.co, pool, store->error);
}
