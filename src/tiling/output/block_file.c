// Appends encoded blocks to a TIFF in native byte order, and enters them in its directory.
#include "tiling/output/block_file.h"

#include "base/platform/files.h"
#include "tiling/output/tiff.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum {
    STRETCH = 4 << 20 // bytes that are sent to the disk together
};

static tile_status write_failed(const tile_block_file *file, tile_error *error)
{
    return tile_fail(error, "cannot write %s: %s", file->name, strerror(errno));
}

static bool write_at(const tile_block_file *file, uint64_t offset, const void *data, size_t size)
{
    return tile_write_at(file->descriptor, data, size, offset);
}

// 0 if it cannot be read, which leaves the directory's tables unfound.
static uint64_t read_number(const tile_block_file *file, uint64_t offset, size_t size)
{
    char bytes[8];
    return tile_read_at(file->descriptor, bytes, size, offset) ? tiff_load(bytes, size) : 0;
}

static bool read_extent(int descriptor, tile_extent extent, tile_buffer *buffer)
{
    return extent.size <= INT32_MAX && tile_buffer_reserve(buffer, extent.size) &&
           tile_read_at(descriptor, buffer->data, extent.size, extent.offset);
}

uint64_t tile_checksum(const void *data, size_t size)
{
    return crc32_z(0, data, size);
}

const void *tile_block_read(int descriptor, tile_extent extent, tile_buffer *buffer)
{
    bool intact = read_extent(descriptor, extent, buffer) &&
                  tile_checksum(buffer->data, extent.size) == extent.checksum;
    return intact ? buffer->data : NULL;
}

tile_status tile_block_file_open(tile_block_file *file, int descriptor, tile_error *error)
{
    file->descriptor = descriptor;
    if (descriptor < 0)
        return write_failed(file, error);
    file->extents = calloc(file->count, sizeof *file->extents);
    if (!file->extents) {
        tile_close(descriptor);
        return tile_no_memory(error);
    }
    int64_t end = tile_file_size(descriptor);
    if (end < 0)
        return write_failed(file, error);
    // Uncompressed blocks then fill whole pages of the file, which is cheaper.
    file->start = tile_round_up(file->start, 4096);
    file->end = TILE_MAX(file->start, (uint64_t)end);
    return TILE_OK;
}

tile_status tile_block_file_trim(tile_block_file *file, tile_error *error)
{
    uint64_t end = 0;
    for (size_t i = 0; i < file->count; i++)
        end = TILE_MAX(end, file->extents[i].offset + file->extents[i].size);
    if (file->end > file->start && !tile_truncate(file->descriptor, end))
        return write_failed(file, error);
    file->end = TILE_MAX(end, file->start);
    return TILE_OK;
}

tile_status tile_block_file_read(const tile_block_file *file, int64_t block, tile_buffer *buffer,
                                 tile_error *error)
{
    if (read_extent(file->descriptor, file->extents[block], buffer))
        return TILE_OK;
    return tile_fail(error, "cannot read back a block of %s", file->name);
}

tile_status tile_block_file_put(const tile_block_file *file, uint64_t offset, const void *data,
                                size_t size, tile_error *error)
{
    if (!write_at(file, offset, data, size))
        return write_failed(file, error);
    // Other workers may still be writing the latest stretch, so the one before it goes.
    uint64_t first = TILE_MAX(offset / STRETCH, 1), last = (offset + size) / STRETCH;
    if (file->lasts && last > first)
        tile_sync_early(file->descriptor, (first - 1) * STRETCH, (last - first) * STRETCH);
    return TILE_OK;
}

tile_status tile_block_file_append(tile_block_file *file, int64_t block, const void *data,
                                   size_t size, uint64_t checksum, tile_error *error)
{
    uint64_t offset = atomic_fetch_add(&file->end, size);
    TILE_TRY(tile_block_file_put(file, offset, data, size, error));
    file->extents[block] = (tile_extent){offset, size, checksum};
    return TILE_OK;
}

// The table is written anew, since the empty one may have too narrow a type.
static tile_status write_table(tile_block_file *file, uint64_t entry, size_t word, bool sizes,
                               tile_error *error)
{
    size_t bytes = file->count * word;
    char *table = malloc(TILE_MAX(bytes, 1)), fields[20];
    if (!table)
        return tile_no_memory(error);
    for (size_t i = 0; i < file->count; i++)
        tiff_store(table + i * word, sizes ? file->extents[i].size : file->extents[i].offset, word);
    uint64_t offset = tile_round_up(file->end, 8);
    tiff_set_entry(fields, word == 8 ? TIFF_LONG8 : TIFF_LONG, file->count, offset, word);
    bool written = true;
    if (file->count == 1) {
        memcpy(fields + 4 + word, table, word);
    } else {
        written = write_at(file, offset, table, bytes);
        file->end = offset + bytes;
    }
    tile_status status = written && write_at(file, entry + 2, fields + 2, 2 + 2 * word)
                             ? TILE_OK
                             : write_failed(file, error);
    free(table);
    return status;
}

// A header may turn out larger than the room that was left for it.
static tile_status make_room(tile_block_file *file, size_t size, tile_error *error)
{
    file->end = TILE_MAX(file->end, size);
    tile_buffer buffer = {0};
    tile_status status = TILE_OK;
    for (size_t i = 0; i < file->count && status == TILE_OK; i++) {
        tile_extent extent = file->extents[i];
        if (extent.offset < size)
            status = read_extent(file->descriptor, extent, &buffer)
                         ? tile_block_file_append(file, (int64_t)i, buffer.data, extent.size,
                                                  extent.checksum, error)
                         : write_failed(file, error);
    }
    tile_buffer_free(&buffer);
    return status;
}

tile_status tile_block_file_finish(tile_block_file *file, const void *header, size_t size,
                                   tile_error *error)
{
    for (size_t i = 0; i < file->count; i++)
        if (file->extents[i].size == 0)
            return tile_fail(error, "block %zu of %s was never computed", i, file->name);
    TILE_TRY(make_room(file, size, error));
    if (!write_at(file, 0, header, size))
        return write_failed(file, error);
    size_t word = read_number(file, 2, 2) == TIFF_BIG ? 8 : 4, count_size = tiff_count_size(word);
    uint64_t directory = read_number(file, word, word);
    uint64_t entries = read_number(file, directory, count_size);
    int tables = 0;
    for (uint64_t i = 0; i < entries; i++) {
        uint64_t entry = directory + count_size + i * (4 + 2 * word);
        uint64_t tag = read_number(file, entry, 2);
        bool sizes = tag == TIFF_STRIP_SIZES || tag == TIFF_TILE_SIZES;
        if (sizes || tag == TIFF_STRIP_OFFSETS || tag == TIFF_TILE_OFFSETS) {
            TILE_TRY(write_table(file, entry, word, sizes, error));
            tables++;
        }
    }
    if (tables != 2)
        return tile_fail(error, "cannot write %s: its header is damaged", file->name);
    if (word == 4 && file->end > UINT32_MAX)
        return tile_fail(error, "%s is larger than 4 GB; it needs --co BIGTIFF=YES", file->name);
    return tile_block_file_seal(file, error);
}

tile_status tile_block_file_seal(tile_block_file *file, tile_error *error)
{
    bool closed = tile_close(file->descriptor);
    file->descriptor = -1;
    return closed ? TILE_OK : write_failed(file, error);
}

void tile_block_file_close(tile_block_file *file)
{
    if (file->extents && file->descriptor >= 0)
        tile_close(file->descriptor);
    free(file->extents);
    *file = (tile_block_file){0};
}
