// Loads together the pieces that one decoding yields: those of the bands of a pixel-interleaved
// file, and those into which a very large block is cut.
#include "tiling/cache/piece.h"

void tile_store_decode_in(tile_store *store, tile_shape unit)
{
    store->unit = unit;
}

static bool same_shape(tile_shape a, tile_shape b)
{
    return a.width == b.width && a.height == b.height;
}

bool tile_store_loads_together(const tile_store *store)
{
    return store->layer &&
           (store->layer->file->interleaved || !same_shape(store->unit, store->lattice.tile));
}

static tile_window window_of(const tile_piece *piece)
{
    return tile_lattice_window(piece->store->lattice, piece - piece->store->pieces);
}

static tile_window unit_of(const tile_piece *piece)
{
    tile_lattice units = {piece->store->lattice.raster, piece->store->unit};
    return tile_lattice_window(
        units, tile_lattice_nth(units, tile_lattice_span(units, window_of(piece)), 0));
}

static bool decodes_with(const tile_store *store, const tile_store *other)
{
    const tile_file *file = store->layer->file;
    return other == store || (file->interleaved && other->layer->file == file &&
                              same_shape(other->unit, store->unit));
}

tile_piece *tile_piece_claim(tile_piece *first)
{
    tile_window unit = unit_of(first);
    tile_piece *list = NULL, **end = &list;
    for (tile_store *store = first->store->cache->of_layers; store; store = store->next) {
        if (!decodes_with(first->store, store))
            continue;
        tile_window span = tile_lattice_span(store->lattice, unit);
        for (size_t n = 0; n < tile_cells(span); n++) {
            tile_piece *piece = &store->pieces[tile_lattice_nth(store->lattice, span, n)];
            bool wanted = piece->state == TILE_ABSENT && !piece->spilled &&
                          (piece->readers != 0 || store->keep);
            if (!wanted && piece != first)
                continue;
            tile_piece_pin(piece);
            piece->state = TILE_LOADING;
            *end = piece;
            end = &piece->claimed;
        }
    }
    *end = NULL;
    return list;
}

tile_status tile_pieces_load(tile_piece *list, const tile_piece *own, tile_worker *worker,
                             tile_error *error)
{
    tile_cache *cache = own->store->cache;
    tile_window unit = unit_of(own);
    tile_plane plane = {
        tile_buffer_reserve(&worker->scratch[TILE_SCRATCH_PIECE], tile_cells(unit) * sizeof(float)),
        unit.width};
    tile_status status = plane.cells ? TILE_OK : tile_no_memory(error);
    const tile_store *decoded = NULL;
    for (tile_piece *piece; (piece = list);) {
        list = piece->claimed;
        if (status == TILE_OK && (!decoded || piece->store != decoded))
            status = tile_layer_read(piece->store->layer, worker, unit, &plane, error);
        decoded = piece->store;
        if (status == TILE_OK) {
            tile_plane part = tile_plane_part(plane, unit, window_of(piece));
            status = tile_piece_pack(piece, worker, window_of(piece), &part, error);
        }
        pthread_mutex_lock(&cache->lock);
        if (piece != own)
            tile_piece_settle(piece, status);
        tile_piece_unpin(piece);
        pthread_mutex_unlock(&cache->lock);
    }
    return status;
}
