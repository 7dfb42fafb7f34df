// The temporary files of stores that outgrow the cache. Each piece has a slot in a sparse file.
#include "tiling/cache/piece.h"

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

// Whole pages, so that the system need not read what they replace.
static bool move_pages(const tile_piece *piece, bool out)
{
    const tile_store *store = piece->store;
    size_t page_size = store->cache->page_size, size = tile_round_up(piece->size, page_size);
    size_t slot = (size_t)(piece - store->pieces) *
                  tile_round_up(tile_piece_capacity(store->lattice.tile), page_size);
    for (size_t done = 0; done < size;) {
        struct iovec parts[PAGES_AT_ONCE];
        int count = 0;
        for (size_t at = done; at < size && count < PAGES_AT_ONCE; at += parts[count++].iov_len)
            parts[count] = (struct iovec){piece->pages[at / page_size] + at % page_size,
                                          page_size - at % page_size};
        ssize_t moved =
            (out ? pwritev : preadv)(store->spill_file, parts, count, (off_t)(slot + done));
        if (moved <= 0)
            return false;
        done += (size_t)moved;
    }
    return true;
}

tile_status tile_spill_write(const tile_piece *piece, tile_error *error)
{
    return move_pages(piece, true) ? TILE_OK : cannot_write(error);
}

tile_status tile_spill_read(const tile_piece *piece, tile_error *error)
{
    if (move_pages(piece, false))
        return TILE_OK;
    return tile_fail(error, "cannot read temporary data back: %s", strerror(errno));
}
