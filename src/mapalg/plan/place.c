// Fits a stage to the memory budget: its tiles, its stores, and what is left for the cache.
#include "mapalg/opencl/device.h"
#include "mapalg/plan/stage.h"
#include "mapalg/ranks.h"
#include "tiling/shape.h"

enum {
    CPU_TILE_CELLS = 1 << 16, // a few planes of this size stay in a core's own cache
    GPU_TILE_CELLS = 1 << 20, // enough to hide the cost of a launch
    SMALLEST_TILE_CELLS = 1 << 12,
    TILES_PER_WORKER = 8,
    RECENT_PIECES = 48,
    RECENT_PIECES_PER_WORKER = 8,
    PROGRAM_BYTES = 48 << 20,       // the code and the libraries' own memory
    SPARE_PLANES = 4,               // the scratch of decoding, packing and encoding
    LARGEST_WORKER_BYTES = 1 << 27, // every OpenCL device can allocate this much at once
};

ma_frame ma_stage_frame(const ma_stage *stage, tile_window tile)
{
    tile_window largest = tile_grow(tile_whole(stage->tiles.tile), stage->halo);
    size_t pitch = tile_round_up((size_t)largest.width, MA_SLACK);
    // The odd number of cache lines keeps planes from competing for the same cache sets.
    size_t stride = tile_round_up(pitch * (size_t)largest.height, 1024) + (size_t)5 * MA_SLACK;
    tile_window window = tile_grow(tile, stage->halo);
    return (ma_frame){.window = window,
                      .raster = stage->tiles.raster,
                      .pitch = (ptrdiff_t)tile_round_up((size_t)window.width, MA_SLACK),
                      .stride = (ptrdiff_t)stride,
                      .guard = stage->halo ? (ptrdiff_t)pitch * (stage->halo + 1) : 0};
}

size_t ma_stage_plane_cells(const ma_stage *stage)
{
    ma_frame frame = ma_stage_frame(stage, tile_whole(stage->tiles.tile));
    return (size_t)(2 * frame.guard + frame.stride * stage->plane_count);
}

static bool is_selective(const ma_stage *stage)
{
    for (size_t i = 0; i < stage->count; i++) {
        const ma_node *node = stage->nodes[i];
        if (stage->marks[node->index].stored || (node->call && !node->call->operation->wants))
            return false;
    }
    return true;
}

static bool keeps(const ma_stage *stage, const ma_node *node)
{
    return stage->marks[node->index].later &&
           !(node->kind == MA_READ && (stage->graph->disabled & MA_CACHING));
}

// Planes have a twin for each device.
static size_t copies_of_planes(const ma_stage *stage, const ma_device *device)
{
    return 1 + (size_t)TILE_MAX(stage->sharers, device != NULL);
}

static tile_shape choose_tile(const ma_stage *stage, const ma_engine *engine)
{
    tile_needs needs = {
        .raster = tile_grid_shape(&engine->stack.grid), .block = {1, 1}, .halo = stage->halo};
    tile_shape asked = engine->settings.tile;
    if (asked.width > 0)
        return (tile_shape){TILE_MIN(asked.width, needs.raster.width),
                            TILE_MIN(asked.height, needs.raster.height)};

    bool any_kept = false, any_input = false;
    for (size_t i = 0; i < stage->count; i++) {
        const ma_node *node = stage->nodes[i];
        if (!ma_at_hand(node))
            continue;
        tile_shape block = node->store ? tile_store_pieces(node->store).tile : node->layer->block;
        needs.block = tile_shape_join(needs.block, block, needs.raster);
        any_kept = any_kept || keeps(stage, node);
        any_input = true;
    }
    if (!any_input)
        needs.block = (tile_shape){256, 256};
    size_t workers = (size_t)engine->pool.size;
    const ma_device *device = stage->device;
    for (size_t i = 0; engine->hybrid && i < stage->call_count; i++)
        if (stage->calls[i]->operation->attach)
            device = ma_hybrid_device(engine->hybrid);
    bool gpu = device && ma_device_describe(device)->gpu;
    size_t share = tile_cells(tile_whole(needs.raster)) / (size_t)ma_engine_ranks(engine) /
                   workers / (gpu ? 1 : TILES_PER_WORKER);
    needs.wanted_cells =
        TILE_MIN(TILE_MAX(share, SMALLEST_TILE_CELLS), gpu ? GPU_TILE_CELLS : CPU_TILE_CELLS);
    if (stage->selective && !any_kept)
        needs.wanted_cells = 1;
    size_t bytes = ma_engine_scratch_share(engine) / workers / copies_of_planes(stage, device);
    needs.most_cells = TILE_MIN(bytes, LARGEST_WORKER_BYTES) / sizeof(float) /
                       (size_t)(stage->plane_count + SPARE_PLANES);
    return tile_shape_choose(&needs);
}

// Whole blocks, and the tile itself where that is whole blocks.
static tile_shape piece_shape(tile_lattice tiles, tile_shape block)
{
    size_t width = tile_round_up((size_t)tiles.tile.width, (size_t)block.width);
    size_t height = tile_round_up((size_t)tiles.tile.height, (size_t)block.height);
    tile_shape piece = {(int)TILE_MIN(width, (size_t)tiles.raster.width),
                        (int)TILE_MIN(height, (size_t)tiles.raster.height)};
    // Strips under narrow tiles come in thin pieces, so that several workers can decode them.
    while (piece.width > tiles.tile.width && piece.height % (2 * block.height) == 0 &&
           tile_cells(tile_whole(piece)) > 2 * (size_t)CPU_TILE_CELLS)
        piece.height /= 2;
    return piece;
}

// A block far higher than the tiles, as in a file of one strip, is cut into pieces. Those can wait
// in the cache or on the disk, so that the block is decoded once.
static tile_shape cut_block(tile_lattice tiles, tile_shape unit)
{
    tile_shape piece = unit;
    while (piece.height >= 2 * tiles.tile.height &&
           tile_cells(tile_whole(piece)) > 2 * (size_t)CPU_TILE_CELLS &&
           (piece.height % 2 == 0 || unit.height == tiles.raster.height))
        piece.height = (piece.height + 1) / 2;
    return piece;
}

static tile_store *new_store(tile_lattice tiles, tile_layer *layer, tile_cache *cache)
{
    if (!layer)
        return tile_store_new(cache, tiles, NULL);
    tile_shape unit = piece_shape(tiles, layer->block);
    tile_store *store =
        tile_store_new(cache, (tile_lattice){tiles.raster, cut_block(tiles, unit)}, layer);
    if (store)
        tile_store_decode_in(store, unit);
    return store;
}

// Returns what the workers hold of pixel-interleaved files: a block, and its bands apart.
//
// GDAL copies all bands of such a block into its cache if they fit. Large blocks would push each
// other out of it and be copied again for each band, so the cache is made too small for one.
static size_t allow_for_interleaving(const ma_stage *stage, const ma_engine *engine)
{
    size_t bytes = 0, workers = (size_t)engine->pool.size;
    for (size_t i = 0; i < stage->count; i++) {
        const tile_layer *layer = stage->nodes[i]->kind == MA_READ ? stage->nodes[i]->layer : NULL;
        if (!layer || !layer->file->interleaved)
            continue;
        size_t size = (size_t)GDALGetDataTypeSizeBytes(layer->type),
               cache = (size_t)GDALGetCacheMax64();
        size_t block = tile_cells(tile_whole(layer->stored)) * size,
               all = block * (size_t)layer->file->band_count;
        bytes += block + tile_cells(tile_whole(piece_shape(stage->tiles, layer->block))) * size;
        if (all < cache && 4 * all * workers > cache)
            GDALSetCacheMax64((GIntBig)all - 1);
    }
    return bytes * workers;
}

static tile_status make_stores(const ma_stage *stage, ma_engine *engine, tile_error *error)
{
    for (size_t i = 0; i < stage->count; i++) {
        ma_node *node = stage->nodes[i];
        bool written = stage->marks[node->index].stored && !stage->barrier;
        if (!node->store && (node->kind == MA_READ || written) &&
            !(node->store = new_store(stage->tiles, node->layer, engine->cache)))
            return tile_no_memory(error);
        // A barrier may read a piece any number of times.
        if (stage->barrier && node->store)
            tile_store_expect(node->store, stage->tiles, 0, true);
        if (stage->barrier && node == stage->calls[0]->node->arguments[0])
            stage->calls[0]->last_reader = !keeps(stage, node);
    }
    for (int i = 0; i < stage->step_count; i++) {
        const ma_step *step = &stage->steps[i];
        if (step->kind == MA_STEP_LOAD)
            tile_store_expect(step->node->store, stage->tiles, step->margin,
                              keeps(stage, step->node));
    }
    return TILE_OK;
}

static bool is_whole_blocks(tile_lattice tiles, tile_shape block)
{
    return (tiles.tile.width % block.width == 0 || tiles.tile.width == tiles.raster.width) &&
           tiles.tile.height % block.height == 0;
}

// Along a Z curve, the neighbours that a halo reads were mostly read a moment ago. Strips, whether
// read or written, are better served row by row.
static bool suits_z_order(const ma_stage *stage, const ma_engine *engine)
{
    if (stage->halo == 0 || engine->pool.partition || (stage->graph->disabled & MA_ORDERING))
        return false;
    for (size_t i = 0; i < stage->count; i++) {
        const ma_node *node = stage->nodes[i];
        const ma_operation *operation = node->call ? node->call->operation : NULL;
        if (node->store && tile_store_pieces(node->store).tile.width > 2 * stage->tiles.tile.width)
            return false;
        if (operation && operation->class == MA_OUTPUT &&
            !(operation->block && is_whole_blocks(stage->tiles, operation->block(node->call))))
            return false;
    }
    return stage->tiles.tile.width < stage->tiles.raster.width;
}

// The pieces that wait for a neighbouring tile grow in number with the raster's side. Where they
// are uncompressed, reading a few of them twice keeps the memory the same for any raster.
static tile_status limit_frontier(const ma_stage *stage, const ma_engine *engine, tile_error *error)
{
    size_t pieces = RECENT_PIECES + (size_t)RECENT_PIECES_PER_WORKER * (size_t)engine->pool.size;
    for (size_t i = 0; i < stage->count; i++) {
        const ma_node *node = stage->nodes[i];
        if (node->kind == MA_READ && node->layer->by_block && !node->layer->file->warp &&
            stage->halo <= TILE_MIN(stage->tiles.tile.width, stage->tiles.tile.height) &&
            tile_store_pieces(node->store).tile.height >= stage->tiles.tile.height)
            TILE_TRY(tile_store_keep_recent(node->store, pieces, error));
    }
    return TILE_OK;
}

tile_status ma_stage_place(ma_stage *stage, ma_engine *engine, tile_error *error)
{
    stage->number = engine->stages + 1;
    stage->selective = is_selective(stage);
    stage->tiles = (tile_lattice){tile_grid_shape(&engine->stack.grid), choose_tile(stage, engine)};
    TILE_TRY(ma_ranks_divide(stage, engine, error));
    size_t tile = tile_cells(tile_whole(stage->tiles.tile));
    if (tile_cells(tile_grow(tile_whole(stage->tiles.tile), stage->halo)) > INT32_MAX / 4)
        return tile_misuse(error, "a tile of %d x %d cells with a halo of %d is too large",
                           stage->tiles.tile.width, stage->tiles.tile.height, stage->halo);

    size_t worker = (ma_stage_plane_cells(stage) + SPARE_PLANES * tile) * sizeof(float) *
                    copies_of_planes(stage, stage->device);
    stage->working_bytes = allow_for_interleaving(stage, engine);
    stage->working_bytes += worker * (size_t)engine->pool.size + (size_t)GDALGetCacheMax64();
    for (size_t i = 0; i < stage->call_count; i++) {
        const ma_call *call = stage->calls[i];
        if (call->operation->memory)
            stage->working_bytes += call->operation->memory(call, stage->tiles.tile);
        else if (stage->barrier)
            stage->working_bytes += ma_engine_scratch_share(engine);
    }
    size_t budget = engine->settings.memory;
    size_t program = TILE_MIN((size_t)PROGRAM_BYTES, budget / 4);
    stage->cache_bytes =
        budget - TILE_MIN(stage->working_bytes + program + engine->held_bytes, budget / 8 * 7);

    if (!engine->cache && !(engine->cache = tile_cache_new(tile)))
        return tile_no_memory(error);
    TILE_TRY(tile_cache_set_limit(engine->cache, stage->cache_bytes, error));
    TILE_TRY(make_stores(stage, engine, error));
    stage->z_order = suits_z_order(stage, engine);
    return stage->z_order ? limit_frontier(stage, engine, error) : TILE_OK;
}
