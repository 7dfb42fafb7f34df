// Rasters held in pieces within a memory limit. A piece that does not fit is decoded again if it
// came from a layer, and spilled to a temporary file if it was computed or is costly to
// decode.
#pragma once

#include "tiling/input/stack.h"

typedef struct tile_cache tile_cache;
typedef struct tile_store tile_store;

typedef struct {
    size_t peak_bytes, spilled_bytes;
} tile_cache_usage;

// `piece_cells` is the usual size of a piece. NULL if there is no memory.
tile_cache *tile_cache_new(size_t piece_cells);
void tile_cache_free(tile_cache *cache);
// Pieces in use may go past the limit; nothing else does.
tile_status tile_cache_set_limit(tile_cache *cache, size_t bytes, tile_error *error);
tile_cache_usage tile_cache_used(const tile_cache *cache);

// A store of a layer, or with `layer` NULL one to write to. NULL if there is no memory.
tile_store *tile_store_new(tile_cache *cache, tile_lattice pieces, tile_layer *layer);
void tile_store_free(tile_store *store);
// For a layer whose blocks are cut into several pieces: the shape that is decoded at a time.
void tile_store_decode_in(tile_store *store, tile_shape unit);
tile_lattice tile_store_pieces(const tile_store *store);

// Announces a pass that reads each of `tiles` once, grown by `margin`. The cache then knows
// which pieces are still wanted, and unless `keep` drops each after its last reader.
// Without an announcement every piece is kept.
void tile_store_expect(tile_store *store, tile_lattice tiles, int margin, bool keep);
// For a store of a layer that is cheap to read again: in a pass that does not keep it, a piece
// goes once so many others have been loaded, even if it has readers to come.
tile_status tile_store_keep_recent(tile_store *store, size_t pieces, tile_error *error);

// Any window. Cells off the raster, or in pieces never written, are null.
tile_status tile_store_read(tile_store *store, tile_worker *worker, tile_window window,
                            tile_plane *plane, tile_error *error);

// A window of whole pieces, which nobody is reading. They replace what was there. Cells come
// back bit for bit, except that all NaNs are one.
tile_status tile_store_write(tile_store *store, tile_worker *worker, tile_window window,
                             const tile_plane *plane, tile_error *error);

// The rest lets a loop find and reuse the pieces that no longer change.

// No other store of the cache ever has the same.
uint64_t tile_store_identity(const tile_store *store);
// Written pieces with the same stamp hold the same cells. Those of a layer all have 0.
uint64_t tile_store_stamp(const tile_store *store, int64_t piece);
// Keeps every piece, whatever was announced.
void tile_store_keep(tile_store *store);
// Whether a window of a written store holds the plane's cells.
tile_status tile_store_compare(tile_store *store, tile_worker *worker, tile_window window,
                               const tile_plane *plane, bool *same, tile_error *error);
// Gives a piece not yet written the memory and the stamp of its like in another written store.
tile_status tile_store_share(tile_store *store, tile_store *source, tile_worker *worker,
                             int64_t index, tile_error *error);
