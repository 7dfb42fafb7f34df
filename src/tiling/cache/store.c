// Reads and writes windows of a store, loading each piece once however many workers want it.
#include "tiling/cache/piece.h"
#include "tiling/cells.h"

#include <math.h>
#include <stdlib.h>

enum {
    UNCOUNTED = -1
};

tile_store *tile_store_new(tile_cache *cache, tile_lattice pieces, tile_layer *layer)
{
    int64_t count = tile_lattice_count(pieces);
    tile_store *store = calloc(1, sizeof *store + (size_t)count * sizeof(tile_piece));
    if (!store)
        return NULL;
    *store =
        (tile_store){cache, pieces, layer, (tile_piece *)(store + 1), true, -1, ++cache->stamps};
    for (int64_t i = 0; i < count; i++)
        store->pieces[i] = (tile_piece){.store = store, .readers = UNCOUNTED};
    store->unit = pieces.tile;
    if (layer) {
        tile_store **end = &cache->of_layers;
        while (*end)
            end = &(*end)->next;
        *end = store;
        layer->file->readers[layer->band - 1]++;
    }
    return store;
}

void tile_store_free(tile_store *store)
{
    if (!store)
        return;
    pthread_mutex_lock(&store->cache->lock);
    for (int64_t i = tile_lattice_count(store->lattice); i-- > 0;)
        tile_piece_discard(&store->pieces[i]);
    if (store->layer) {
        tile_store **link = &store->cache->of_layers;
        while (*link != store)
            link = &(*link)->next;
        *link = store->next;
        store->layer->file->readers[store->layer->band - 1]--;
        store->cache->layer_files -= store->spill_file >= 0;
    }
    tile_spill_retire(store);
    pthread_mutex_unlock(&store->cache->lock);
    free(store->recent);
    free(store);
}

tile_lattice tile_store_pieces(const tile_store *store)
{
    return store->lattice;
}

void tile_store_expect(tile_store *store, tile_lattice tiles, int margin, bool keep)
{
    store->keep = keep;
    for (int64_t i = tile_lattice_count(store->lattice); i-- > 0;) {
        tile_window reach = tile_grow(tile_lattice_window(store->lattice, i), margin);
        store->pieces[i].readers = (int)tile_cells(tile_lattice_span(tiles, reach));
    }
}

tile_status tile_store_keep_recent(tile_store *store, size_t pieces, tile_error *error)
{
    free(store->recent);
    store->recent = (tile_piece **)calloc(pieces, sizeof(tile_piece *));
    store->recent_size = pieces;
    return store->recent ? TILE_OK : tile_no_memory(error);
}

// Under the lock.
static void begin_loading(tile_piece *piece)
{
    tile_store *store = piece->store;
    piece->state = TILE_LOADING;
    if (!store->recent || store->keep)
        return;
    tile_piece **oldest = &store->recent[store->loads++ % store->recent_size];
    if (*oldest && (*oldest)->pins == 0 && (*oldest)->state == TILE_RESIDENT)
        tile_piece_drop(*oldest);
    *oldest = piece;
}

// Counts a reader off and unpins, under the lock.
static void release(tile_piece *piece)
{
    if (piece->readers > 0)
        piece->readers--;
    tile_piece_unpin(piece);
    if (piece->readers == 0 && piece->pins == 0 && !piece->store->keep)
        tile_piece_drop(piece);
}

void tile_piece_settle(tile_piece *piece, tile_status status)
{
    if (status == TILE_OK)
        piece->state = piece->pages ? TILE_RESIDENT : TILE_UNIFORM;
    else
        tile_piece_drop(piece);
    pthread_cond_broadcast(&piece->store->cache->loaded);
}

typedef struct {
    tile_store *store;
    tile_worker *worker;
    tile_window window;
    tile_plane *plane;
    bool uniform; // every piece so far was
} reading;

// A piece that lies inside the window is decoded straight into it, which sets *delivered, and
// is packed only if somebody else will want it.
static tile_status load(reading *read, tile_piece *piece, bool shared, bool *delivered,
                        tile_error *error)
{
    tile_store *store = read->store;
    if (piece->spilled)
        return tile_piece_restore(piece, error);
    piece->value = NAN;
    if (!store->layer)
        return TILE_OK;

    tile_window window = tile_lattice_window(store->lattice, piece - store->pieces);
    tile_plane plane = {.pitch = window.width};
    *delivered = tile_same_window(tile_overlap(window, read->window), window);
    if (*delivered)
        plane = tile_plane_part(*read->plane, read->window, window);
    else
        plane.cells = tile_buffer_reserve(&read->worker->scratch[TILE_SCRATCH_PIECE],
                                          tile_cells(window) * sizeof(float));
    if (!plane.cells)
        return tile_no_memory(error);
    TILE_TRY(tile_layer_read(store->layer, read->worker, window, &plane, error));
    if (shared || !*delivered)
        return tile_piece_pack(piece, read->worker, window, &plane, error);
    return TILE_OK;
}

static void deliver(const reading *read, const tile_piece *piece)
{
    tile_window whole = tile_lattice_window(read->store->lattice, piece - read->store->pieces);
    tile_window part = tile_overlap(whole, read->window);
    tile_plane target = tile_plane_part(*read->plane, read->window, part);
    part.column -= whole.column;
    part.row -= whole.row;
    if (piece->pages)
        tile_piece_unpack(piece, part, &target);
    else
        tile_plane_fill(&target, part, piece->value);
}

// Copies the piece's share of the window. While another worker loads the piece, it either waits
// or leaves *done false.
static tile_status read_piece(reading *read, tile_piece *piece, bool wait, bool *done,
                              tile_error *error)
{
    tile_cache *cache = read->store->cache;
    pthread_mutex_lock(&cache->lock);
    while (wait && piece->state == TILE_LOADING)
        pthread_cond_wait(&cache->loaded, &cache->lock);
    *done = piece->state != TILE_LOADING;
    bool absent = piece->state == TILE_ABSENT, shared = read->store->keep || piece->readers != 1;
    if (*done)
        tile_piece_pin(piece);
    if (absent)
        begin_loading(piece);
    bool together = absent && !piece->spilled && tile_store_loads_together(read->store);
    tile_piece *claimed = together ? tile_piece_claim(piece) : NULL;
    pthread_mutex_unlock(&cache->lock);
    if (!*done)
        return TILE_OK;

    tile_status status = TILE_OK;
    bool delivered = false;
    if (absent) {
        status = together ? tile_pieces_load(claimed, piece, read->worker, error)
                          : load(read, piece, shared, &delivered, error);
        pthread_mutex_lock(&cache->lock);
        tile_piece_settle(piece, status);
        if (delivered && !shared)
            tile_piece_drop(piece);
        pthread_mutex_unlock(&cache->lock);
    }
    if (status == TILE_OK && !delivered)
        deliver(read, piece);
    read->uniform = read->uniform && !(status == TILE_OK && piece->pages);

    pthread_mutex_lock(&cache->lock);
    release(piece);
    pthread_mutex_unlock(&cache->lock);
    return status;
}

tile_status tile_store_read(tile_store *store, tile_worker *worker, tile_window window,
                            tile_plane *plane, tile_error *error)
{
    // An array of the caller's needs no second copy.
    if (store->layer && store->layer->file->memory && !store->layer->file->warp) {
        TILE_TRY(tile_layer_read(store->layer, worker, window, plane, error));
        plane->uniform = tile_plane_is_uniform(plane, window);
        tile_plane_clip(plane, window, store->lattice.raster);
        return TILE_OK;
    }
    reading read = {store, worker, window, plane, true};
    tile_window span = tile_lattice_span(store->lattice, window);
    // Pieces that others are loading come last, so that workers share the decoding.
    tile_piece *later[64];
    size_t postponed = 0;
    bool done;
    for (size_t n = 0; n < tile_cells(span); n++) {
        tile_piece *piece = &store->pieces[tile_lattice_nth(store->lattice, span, n)];
        TILE_TRY(read_piece(&read, piece, postponed == TILE_COUNT(later), &done, error));
        if (!done)
            later[postponed++] = piece;
    }
    for (size_t n = 0; n < postponed; n++)
        TILE_TRY(read_piece(&read, later[n], true, &done, error));

    tile_window inside = tile_overlap(window, tile_whole(store->lattice.raster));
    tile_plane cells = tile_plane_part(*plane, window, inside);
    cells.uniform = false;
    plane->uniform = read.uniform && inside.width > 0 && tile_plane_is_uniform(&cells, inside);
    tile_plane_clip(plane, window, store->lattice.raster);
    return TILE_OK;
}

tile_status tile_store_write(tile_store *store, tile_worker *worker, tile_window window,
                             const tile_plane *plane, tile_error *error)
{
    pthread_mutex_t *lock = &store->cache->lock;
    tile_window span = tile_lattice_span(store->lattice, window);
    tile_status status = TILE_OK;
    for (size_t n = 0; n < tile_cells(span) && status == TILE_OK; n++) {
        int64_t index = tile_lattice_nth(store->lattice, span, n);
        tile_piece *piece = &store->pieces[index];
        tile_window part = tile_lattice_window(store->lattice, index);
        tile_plane cells = tile_plane_part(*plane, window, part);
        pthread_mutex_lock(lock);
        tile_piece_discard(piece);
        tile_piece_pin(piece);
        piece->spilled = false;
        piece->stamp = ++store->cache->stamps;
        piece->readers = 0;
        pthread_mutex_unlock(lock);

        status = tile_piece_pack(piece, worker, part, &cells, error);

        pthread_mutex_lock(lock);
        tile_piece_settle(piece, status);
        tile_piece_unpin(piece);
        piece->readers = UNCOUNTED;
        pthread_mutex_unlock(lock);
    }
    return status;
}

uint64_t tile_store_identity(const tile_store *store)
{
    return store->identity;
}

uint64_t tile_store_stamp(const tile_store *store, int64_t piece)
{
    return store->pieces[piece].stamp;
}

void tile_store_keep(tile_store *store)
{
    store->keep = true;
}

// For a store without a layer, whose reading leaves this scratch alone.
static tile_status read_aside(tile_store *store, tile_worker *worker, tile_window window,
                              tile_plane *plane, tile_error *error)
{
    size_t size = tile_cells(window) * sizeof(float);
    *plane =
        (tile_plane){tile_buffer_reserve(&worker->scratch[TILE_SCRATCH_PIECE], size), window.width};
    return plane->cells ? tile_store_read(store, worker, window, plane, error)
                        : tile_no_memory(error);
}

tile_status tile_store_compare(tile_store *store, tile_worker *worker, tile_window window,
                               const tile_plane *plane, bool *same, tile_error *error)
{
    // Most planes that differ do so in any one row.
    const tile_window parts[] = {{window.column, window.row + window.height / 2, window.width, 1},
                                 window};
    const tile_cell_loops *loops = TILE_DISPATCH(tile_loops);
    *same = true;
    for (size_t i = 0; i < TILE_COUNT(parts) && *same; i++) {
        tile_plane stored, given = tile_plane_part(*plane, window, parts[i]);
        TILE_TRY(read_aside(store, worker, parts[i], &stored, error));
        for (int row = 0; row < parts[i].height && *same; row++)
            *same =
                loops->same(tile_row(&stored, row), tile_row(&given, row), (size_t)window.width);
    }
    return TILE_OK;
}

tile_status tile_store_share(tile_store *store, tile_store *source, tile_worker *worker,
                             int64_t index, tile_error *error)
{
    tile_piece *piece = &store->pieces[index];
    const tile_piece *model = &source->pieces[index];
    pthread_mutex_lock(&store->cache->lock);
    bool present = model->state == TILE_UNIFORM || model->state == TILE_RESIDENT;
    if (present) {
        *piece = *model;
        piece->store = store;
        piece->older = piece->newer = NULL;
        piece->spilling = piece->spilled = false;
        piece->readers = UNCOUNTED;
        piece->pins = 1;
        if (piece->pages)
            ++*piece->owners;
        tile_piece_unpin(piece);
    }
    pthread_mutex_unlock(&store->cache->lock);
    if (present)
        return TILE_OK;
    tile_window window = tile_lattice_window(store->lattice, index);
    tile_plane plane;
    TILE_TRY(read_aside(source, worker, window, &plane, error));
    TILE_TRY(tile_store_write(store, worker, window, &plane, error));
    piece->stamp = model->stamp;
    return TILE_OK;
}
