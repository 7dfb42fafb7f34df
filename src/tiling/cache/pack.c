// Packs cells into pieces and back. Half of a country's box is null and classes are small whole
// numbers, so trimming rows and storing bytes lets far larger areas stay in memory.
#include "tiling/cache/piece.h"
#include "tiling/cells.h"

#include <math.h>
#include <string.h>

// Its size divides a page, so no entry of the table straddles two.
typedef struct {
    int first, count;
    size_t start; // cells of the rows above
} row_span;

size_t tile_piece_capacity(tile_shape shape)
{
    return (size_t)shape.height * (sizeof(row_span) + (size_t)shape.width * sizeof(float));
}

// The byte at `offset`, with *size cut to what follows it in the same page.
static char *locate(const tile_piece *piece, size_t offset, size_t *size)
{
    size_t page_size = piece->store->cache->page_size, within = offset & (page_size - 1);
    *size = TILE_MIN(*size, page_size - within);
    return piece->pages[offset >> __builtin_ctzll(page_size)] + within;
}

static void put(const tile_piece *piece, size_t offset, const void *data, size_t size)
{
    for (size_t done = 0, n; done < size; done += n) {
        n = size - done;
        char *at = locate(piece, offset + done, &n);
        memcpy(at, (const char *)data + done, n);
    }
}

tile_status tile_piece_pack(tile_piece *piece, tile_worker *worker, tile_window window,
                            const tile_plane *plane, tile_error *error)
{
    piece->value = plane->cells[0];
    if (tile_plane_is_uniform(plane, window))
        return TILE_OK;
    const tile_cell_loops *loops = TILE_DISPATCH(tile_loops);
    size_t width = (size_t)window.width, table = (size_t)window.height * sizeof(row_span);
    row_span *spans =
        tile_buffer_reserve(&worker->scratch[TILE_SCRATCH_PACK], table + tile_cells(window));
    if (!spans)
        return tile_no_memory(error);
    uint8_t *bytes = (uint8_t *)spans + table;
    size_t total = 0;
    bool narrow = true;
    for (int row = 0; row < window.height; row++) {
        const float *cells = tile_row(plane, row);
        size_t first = loops->leading(cells, width, NAN);
        size_t count = width - first - loops->trailing(cells + first, width - first, NAN);
        spans[row] = (row_span){(int)first, (int)count, total};
        narrow = narrow && loops->narrow(bytes + total, cells + first, count);
        total += count;
    }

    pthread_mutex_t *lock = &piece->store->cache->lock;
    pthread_mutex_lock(lock);
    tile_status status =
        tile_piece_allocate(piece, table + total * (narrow ? 1 : sizeof(float)), error);
    pthread_mutex_unlock(lock);
    TILE_TRY(status);

    piece->narrow = narrow;
    put(piece, 0, spans, table + (narrow ? total : 0));
    for (int row = 0; row < window.height && !narrow; row++)
        put(piece, table + spans[row].start * sizeof(float),
            tile_row(plane, row) + spans[row].first, (size_t)spans[row].count * sizeof(float));
    return TILE_OK;
}

void tile_piece_unpack(const tile_piece *piece, tile_window part, const tile_plane *plane)
{
    const tile_cell_loops *loops = TILE_DISPATCH(tile_loops);
    const tile_store *store = piece->store;
    size_t rows = (size_t)tile_lattice_window(store->lattice, piece - store->pieces).height;
    size_t cell_size = piece->narrow ? 1 : sizeof(float);
    int end = part.column + part.width;
    for (int row = 0; row < part.height; row++) {
        size_t n = sizeof(row_span);
        row_span span = *(const row_span *)locate(piece, (size_t)(part.row + row) * n, &n);
        int from = TILE_MIN(TILE_MAX(span.first, part.column), end);
        int to = TILE_MAX(TILE_MIN(span.first + span.count, end), from);
        float *cells = tile_row(plane, row);
        if (from > part.column)
            loops->fill(cells, (size_t)(from - part.column), NAN);
        if (to < end)
            loops->fill(cells + (to - part.column), (size_t)(end - to), NAN);

        cells += from - part.column;
        size_t offset = rows * sizeof span + (span.start + (size_t)(from - span.first)) * cell_size;
        for (size_t left = (size_t)(to - from) * cell_size; left > 0; left -= n, offset += n) {
            n = left;
            const char *data = locate(piece, offset, &n);
            if (piece->narrow)
                loops->widen(cells, (const uint8_t *)data, n);
            else
                memcpy(cells, data, n);
            cells += piece->narrow ? n : n / sizeof(float);
        }
    }
}
