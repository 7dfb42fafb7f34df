// The insides of the cache: packed pieces in pages of memory.
#pragma once

#include "tiling/cache/store.h"

#include <pthread.h>

typedef enum {
    TILE_ABSENT,
    TILE_LOADING,
    TILE_UNIFORM,
    TILE_RESIDENT
} tile_piece_state;

// Packed, a piece is a table of each row's span without the nulls at its ends, then the cells
// of those spans as floats or bytes.
typedef struct tile_piece {
    tile_store *store;
    struct tile_piece *older, *newer; // in one of the cache's queues, while resident and not pinned
    struct tile_piece *claimed;       // the next that is being loaded with it
    char **pages;
    int *owners; // of the pages, which the pieces of several stores may share
    uint64_t stamp;
    size_t size;
    size_t squeezed; // its size in the file, if it was spilled without its zeros; else 0
    tile_piece_state state;
    float value; // of a uniform piece
    int pins;
    int readers; // still to come in this pass
    bool narrow;
    bool spilling, spilled;
} tile_piece;

struct tile_store {
    tile_cache *cache;
    tile_lattice lattice;
    tile_layer *layer;
    tile_piece *pieces;
    bool keep;
    int spill_file; // -1 until needed
    uint64_t identity;
    tile_piece **recent; // a ring of the pieces loaded last, if only those are kept
    size_t recent_size, loads;
    tile_shape unit;  // whole pieces, which are decoded at once
    tile_store *next; // in the cache's list
};

// The order in which pieces make room.
typedef enum {
    TILE_QUEUE_FREE, // the pass is done with it, and it can be read again
    TILE_QUEUE_DONE, // the pass is done with it, but it would have to be spilled
    TILE_QUEUE_NEEDED,
    TILE_QUEUES
} tile_queue;

enum {
    TILE_SPARE_FILES = 2
};

struct tile_cache {
    pthread_mutex_t lock;
    pthread_cond_t loaded;
    tile_piece queues[TILE_QUEUES]; // rings, in which `newer` goes first
    int spare_files[TILE_SPARE_FILES], spare_file_count;
    size_t page_size, limit, used;
    tile_buffer free_pages, slabs;
    size_t free_count, slab_count, page_count;
    _Atomic uint64_t stamps; // handed out so far
    tile_store *of_layers;   // a list, the oldest first
    int layer_files;         // the spill files of those stores
    tile_cache_usage usage;
};

// The cache's lock must be held for these. The first two may let go of it meanwhile.
tile_status tile_piece_allocate(tile_piece *piece, size_t size, tile_error *error);
void tile_piece_discard(tile_piece *piece); // waits for a spill to end, then drops it
void tile_piece_drop(tile_piece *piece);
void tile_piece_pin(tile_piece *piece);
void tile_piece_unpin(tile_piece *piece);
void tile_piece_settle(tile_piece *piece, tile_status status); // ends a load or a write

bool tile_store_loads_together(const tile_store *store);
// Under the lock: pins and lists the piece, and all others still wanted that its decoding yields.
tile_piece *tile_piece_claim(tile_piece *first);
// Without the lock: loads that list. The caller settles its `own` piece.
tile_status tile_pieces_load(tile_piece *list, const tile_piece *own, tile_worker *worker,
                             tile_error *error);

// Leaves the store's file to the next store that spills. Under the lock too.
void tile_spill_retire(tile_store *store);
// Gives the piece's store a file, under the lock.
tile_status tile_spill_open(tile_store *store, tile_error *error);
// Copy a pinned piece's pages, without the lock.
tile_status tile_spill_write(tile_piece *piece, tile_error *error);
tile_status tile_spill_read(const tile_piece *piece, tile_error *error);

// These work on a pinned piece without the lock. The first two give it pages.
tile_status tile_piece_pack(tile_piece *piece, tile_worker *worker, tile_window window,
                            const tile_plane *plane, tile_error *error);
tile_status tile_piece_restore(tile_piece *piece, tile_error *error);
// `part` counts from the piece's corner.
void tile_piece_unpack(const tile_piece *piece, tile_window part, const tile_plane *plane);

// The most bytes that a packed piece of this shape takes.
size_t tile_piece_capacity(tile_shape shape);
