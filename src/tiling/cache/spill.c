// The temporary files of stores that outgrow the cache. Each piece has a slot in a sparse file.
#include "tiling/cache/piece.h"
#include "tiling/cells.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    PAGES_AT_ONCE = 64
};

static const char *folder(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && chosen[0] ? chosen : "/var/tmp"; // /tmp is often memory
}

static tile_status cannot_write(tile_error *error)
{
    return tile_fail(error, "cannot write temporary data in %s: %s; set TMPDIR or raise --memory",
                     folder(), strerror(errno));
}

tile_status tile_spill_open(tile_store *store, tile_error *error)
{
    tile_cache *cache = store->cache;
    if (store->spill_file < 0 && cache->spare_file_count > 0)
        store->spill_file = cache->spare_files[--cache->spare_file_count];
    if (store->spill_file >= 0)
        return TILE_OK;
    // Without a name from the start, the file goes however the process ends.
    char path[4096];
    snprintf(path, sizeof path, "%s/ipsm-XXXXXX", folder());
    store->spill_file = mkostemp(path, O_CLOEXEC);
    if (store->spill_file < 0)
        return cannot_write(error);
    unlink(path);
    return TILE_OK;
}

// A loop's next round then overwrites pages that the system already holds, which costs far less
// than new ones.
void tile_spill_retire(tile_store *store)
{
    tile_cache *cache = store->cache;
    if (store->spill_file >= 0 && cache->spare_file_count < TILE_SPARE_FILES)
        cache->spare_files[cache->spare_file_count++] = store->spill_file;
    else if (store->spill_file >= 0)
        close(store->spill_file);
    store->spill_file = -1;
}

static size_t count_pages(const tile_piece *piece)
{
    size_t page_size = piece->store->cache->page_size;
    return (piece->size + page_size - 1) / page_size;
}

// Whole pages, so that the system need not read what they replace.
static bool move_pages(const tile_piece *piece, char *const *pages, size_t page_size, size_t size,
                       bool out)
{
    const tile_store *store = piece->store;
    size_t slot = (size_t)(piece - store->pieces) *
                  tile_round_up(tile_piece_capacity(store->lattice.tile), store->cache->page_size);
    for (size_t done = 0; done < size;) {
        struct iovec parts[PAGES_AT_ONCE];
        int count = 0;
        for (size_t at = done; at < size && count < PAGES_AT_ONCE; at += parts[count++].iov_len)
            parts[count] =
                (struct iovec){pages[at / page_size] + at % page_size, page_size - at % page_size};
        ssize_t moved =
            (out ? pwritev : preadv)(store->spill_file, parts, count, (off_t)(slot + done));
        if (moved <= 0)
            return false;
        done += (size_t)moved;
    }
    return true;
}

static bool move_plain(const tile_piece *piece, bool out)
{
    size_t page_size = piece->store->cache->page_size;
    return move_pages(piece, piece->pages, page_size, count_pages(piece) * page_size, out);
}

// Gives up, and returns 0, as soon as the pages so far take more than half of their size.
static size_t squeeze(const tile_piece *piece, uint32_t *squeezed)
{
    size_t page_size = piece->store->cache->page_size, words = page_size / sizeof *squeezed,
           size = 0;
    for (size_t i = 0; i < count_pages(piece); i++) {
        size +=
            TILE_DISPATCH(tile_loops)->squeeze(squeezed + size, (uint32_t *)piece->pages[i], words);
        if (size > (i + 1) * words / 2)
            return 0;
    }
    size_t whole = tile_round_up(size, words);
    memset(squeezed + size, 0, (whole - size) * sizeof *squeezed);
    return whole * sizeof *squeezed;
}

// The fields of a spreading model are mostly zeros, which cost less to leave out than to write.
tile_status tile_spill_write(tile_piece *piece, tile_error *error)
{
    char *squeezed = malloc((count_pages(piece) + 1) * piece->store->cache->page_size);
    if (!squeezed)
        return tile_no_memory(error);
    size_t size = piece->squeezed = squeeze(piece, (uint32_t *)squeezed);
    bool moved = size ? move_pages(piece, &squeezed, size, size, true) : move_plain(piece, true);
    tile_status status = moved ? TILE_OK : cannot_write(error);
    free(squeezed);
    return status;
}

static tile_status cannot_read(tile_error *error)
{
    return tile_fail(error, "cannot read temporary data back: %s", strerror(errno));
}

tile_status tile_spill_read(const tile_piece *piece, tile_error *error)
{
    if (!piece->squeezed)
        return move_plain(piece, false) ? TILE_OK : cannot_read(error);
    char *squeezed = malloc(piece->squeezed);
    if (!squeezed)
        return tile_no_memory(error);
    bool moved = move_pages(piece, &squeezed, piece->squeezed, piece->squeezed, false);
    tile_status status = moved ? TILE_OK : cannot_read(error);
    const uint32_t *next = (uint32_t *)squeezed;
    for (size_t i = 0; moved && i < count_pages(piece); i++)
        next += TILE_DISPATCH(tile_loops)
                    ->expand((uint32_t *)piece->pages[i], next,
                             piece->store->cache->page_size / sizeof *next);
    free(squeezed);
    return status;
}
