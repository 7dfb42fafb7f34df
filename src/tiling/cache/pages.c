// Gives pieces their memory, and takes it back by dropping or spilling them.
//
// Equal pages from large slabs cannot fragment, so resident memory follows the limit, and huge
// pages spare most of the faults of filling gigabytes.
#include "base/platform/files.h"
#include "base/platform/system.h"
#include "tiling/cache/piece.h"

#include <stdlib.h>

enum {
    SMALLEST_SLAB = 2 << 20,
    SLAB_DOUBLINGS = 6,
    SMALLEST_PAGE = 256,
    LARGEST_PAGE = 16 << 10,
    MOST_LAYER_FILES = 128 // since a process may open only so many
};

// Slabs grow, so that gigabytes take few calls to the system. Unused pages are not resident.
static size_t slab_size(size_t number)
{
    return (size_t)SMALLEST_SLAB << TILE_MIN(number, SLAB_DOUBLINGS);
}

tile_cache *tile_cache_new(size_t piece_cells)
{
    tile_cache *cache = calloc(1, sizeof *cache);
    if (!cache)
        return NULL;
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->loaded, NULL);
    for (tile_piece *queue = cache->queues; queue < cache->queues + TILE_QUEUES; queue++)
        queue->older = queue->newer = queue;
    cache->page_size = SMALLEST_PAGE;
    while (cache->page_size < LARGEST_PAGE && cache->page_size < piece_cells / 4)
        cache->page_size *= 2;
    return cache;
}

void tile_cache_free(tile_cache *cache)
{
    if (!cache)
        return;
    for (size_t i = 0; i < cache->slab_count; i++)
        tile_aligned_free(((char **)cache->slabs.data)[i]);
    while (cache->spare_file_count > 0)
        tile_close(cache->spare_files[--cache->spare_file_count]);
    tile_buffer_free(&cache->slabs);
    tile_buffer_free(&cache->free_pages);
    pthread_mutex_destroy(&cache->lock);
    pthread_cond_destroy(&cache->loaded);
    free(cache);
}

tile_cache_usage tile_cache_used(const tile_cache *cache)
{
    return cache->usage;
}

static size_t pages_for(const tile_cache *cache, size_t size)
{
    return (size + cache->page_size - 1) / cache->page_size;
}

static bool add_slab(tile_cache *cache)
{
    size_t size = slab_size(cache->slab_count), pages = size / cache->page_size;
    size_t slabs = cache->slab_count + 1;
    char **list = tile_buffer_reserve(&cache->slabs, slabs * sizeof *list);
    char **spare =
        tile_buffer_reserve(&cache->free_pages, (cache->page_count + pages) * sizeof *spare);
    char *slab = list && spare ? tile_large_block(size) : NULL;
    if (!slab)
        return false;
    list[cache->slab_count++] = slab;
    cache->page_count += pages;
    while (pages-- > 0)
        spare[cache->free_count++] = slab + pages * cache->page_size;
    return true;
}

static void leave_queue(tile_piece *piece)
{
    if (!piece->newer)
        return;
    piece->older->newer = piece->newer;
    piece->newer->older = piece->older;
    piece->older = piece->newer = NULL;
}

void tile_piece_pin(tile_piece *piece)
{
    piece->pins++;
    leave_queue(piece);
}

static bool can_be_read_again(const tile_piece *piece)
{
    return piece->store->layer || piece->spilled;
}

// A piece that this pass is done with goes first, since the next pass wants it last. Dropping
// the least recently used would instead lose every piece just before its turn.
void tile_piece_unpin(tile_piece *piece)
{
    if (--piece->pins > 0 || piece->state != TILE_RESIDENT)
        return;
    tile_queue which = piece->readers != 0        ? TILE_QUEUE_NEEDED
                       : can_be_read_again(piece) ? TILE_QUEUE_FREE
                                                  : TILE_QUEUE_DONE;
    tile_piece *queue = &piece->store->cache->queues[which];
    piece->older = which == TILE_QUEUE_NEEDED ? queue->older : queue;
    piece->newer = piece->older->newer;
    piece->older->newer = piece->newer->older = piece;
}

void tile_piece_drop(tile_piece *piece)
{
    tile_cache *cache = piece->store->cache;
    leave_queue(piece);
    if (piece->pages && --*piece->owners > 0)
        piece->pages = NULL;
    for (size_t i = piece->pages ? pages_for(cache, piece->size) : 0; i-- > 0;) {
        ((char **)cache->free_pages.data)[cache->free_count++] = piece->pages[i];
        cache->used -= cache->page_size;
    }
    free(piece->pages);
    piece->pages = NULL;
    piece->state = TILE_ABSENT;
}

void tile_piece_discard(tile_piece *piece)
{
    tile_cache *cache = piece->store->cache;
    while (piece->spilling)
        pthread_cond_wait(&cache->loaded, &cache->lock);
    tile_piece_drop(piece);
}

// Other workers go on meanwhile, and may read the piece.
static tile_status spill(tile_piece *piece, tile_error *error)
{
    tile_cache *cache = piece->store->cache;
    bool first = piece->store->spill_file < 0;
    TILE_TRY(tile_spill_open(piece->store, error));
    cache->layer_files += first && piece->store->layer;
    tile_piece_pin(piece);
    piece->spilling = true;
    pthread_mutex_unlock(&cache->lock);
    tile_status status = tile_spill_write(piece, error);
    pthread_mutex_lock(&cache->lock);
    piece->spilling = false;
    piece->spilled = status == TILE_OK;
    cache->usage.spilled_bytes += piece->size;
    tile_piece_unpin(piece);
    pthread_cond_broadcast(&cache->loaded);
    return status;
}

// Whether a layer's piece costs more to read again than to spill.
static bool is_costly(const tile_piece *piece)
{
    const tile_store *store = piece->store;
    bool remote = store->layer->file->remote;
    return !piece->spilled &&
           (store->spill_file >= 0 || store->cache->layer_files < MOST_LAYER_FILES) &&
           (piece->readers > 0 ? remote || tile_store_loads_together(store)
                               : remote && store->keep);
}

static tile_piece *next_victim(tile_cache *cache)
{
    for (tile_piece *queue = cache->queues; queue < cache->queues + TILE_QUEUES; queue++)
        if (queue->newer != queue)
            return queue->newer;
    return NULL;
}

static tile_status make_room(tile_cache *cache, size_t size, tile_error *error)
{
    for (tile_piece *victim; cache->used + size > cache->limit && (victim = next_victim(cache));) {
        if (!can_be_read_again(victim))
            TILE_TRY(spill(victim, error));
        else if (victim->store->layer && is_costly(victim))
            (void)spill(victim, error); // without room on the disk, it is decoded again
        if (victim->pins == 0)
            tile_piece_drop(victim);
    }
    return TILE_OK;
}

tile_status tile_cache_set_limit(tile_cache *cache, size_t bytes, tile_error *error)
{
    pthread_mutex_lock(&cache->lock);
    bool lower = bytes < cache->limit;
    cache->limit = bytes;
    tile_status status = make_room(cache, 0, error);
    // Free pages are reused from the end of the list, so those at its start go back to the system.
    size_t usable = (bytes - TILE_MIN(bytes, cache->used)) / cache->page_size;
    for (size_t i = 0; lower && i + usable < cache->free_count; i++)
        tile_discard_pages(((char **)cache->free_pages.data)[i], cache->page_size);
    pthread_mutex_unlock(&cache->lock);
    return status;
}

tile_status tile_piece_allocate(tile_piece *piece, size_t size, tile_error *error)
{
    tile_cache *cache = piece->store->cache;
    size_t count = pages_for(cache, size);
    TILE_TRY(make_room(cache, count * cache->page_size, error));
    while (cache->free_count < count)
        if (!add_slab(cache))
            return tile_no_memory(error);
    piece->pages = malloc(count * sizeof *piece->pages + sizeof *piece->owners);
    if (!piece->pages)
        return tile_no_memory(error);
    piece->owners = (int *)(piece->pages + count);
    *piece->owners = 1;
    for (size_t i = 0; i < count; i++)
        piece->pages[i] = ((char **)cache->free_pages.data)[--cache->free_count];
    piece->size = size;
    cache->used += count * cache->page_size;
    cache->usage.peak_bytes = TILE_MAX(cache->usage.peak_bytes, cache->used);
    return TILE_OK;
}

tile_status tile_piece_restore(tile_piece *piece, tile_error *error)
{
    pthread_mutex_t *lock = &piece->store->cache->lock;
    pthread_mutex_lock(lock);
    tile_status status = tile_piece_allocate(piece, piece->size, error);
    pthread_mutex_unlock(lock);
    return status == TILE_OK ? tile_spill_read(piece, error) : status;
}
