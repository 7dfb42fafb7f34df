// Lays a pyramid out as GDAL's COG driver does: a note on the layout, all directories, the tables
// of blocks, and the blocks. GDAL makes each directory, as that of an empty file.
#include "base/platform/files.h"
#include "tiling/output/pyramid.h"
#include "tiling/output/tiff.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <stdlib.h>

// With a block's size before it and its last bytes again after it, a reader needs only offsets.
static const char LAYOUT[] = "LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\n"
                             "BLOCK_LEADER=SIZE_AS_UINT4\nBLOCK_TRAILER=LAST_4_BYTES_REPEATED\n"
                             "KNOWN_INCOMPATIBLE_EDITION=NO\n ";

enum {
    LEADER = 4,
    TRAILER = 4,
    HEADER_ROOM = 64 << 20 // more than any metadata take
};

struct tile_cog_file {
    tile_pyramid *pyramid;
    size_t word;
    tile_buffer header;
    size_t size; // of the header so far
    bool failed; // for want of memory
    size_t link; // where the offset of the next directory goes
    struct {
        size_t offsets, sizes; // where these entries are, and later where their tables are
    } places[TILE_MAX_LEVELS];
    tile_block_file file;
};

static char *at(const tile_cog_file *cog, size_t offset)
{
    return (char *)cog->header.data + offset;
}

// Returns the offset. Without `data` the bytes are zero.
static size_t append(tile_cog_file *cog, const void *data, size_t size, size_t alignment)
{
    size_t offset = tile_round_up(cog->size, alignment);
    cog->size = offset + size;
    cog->failed = cog->failed || !tile_buffer_reserve(&cog->header, cog->size);
    if (data && !cog->failed)
        memcpy(at(cog, offset), data, size);
    return offset;
}

static size_t value_bytes(const char *entry, size_t word)
{
    static const uint8_t by_type[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
    uint64_t type = tiff_load(entry + 2, 2);
    return type < TILE_COUNT(by_type) ? by_type[type] * tiff_load(entry + 4, word) : 0;
}

// An overview has no metadata or place of its own.
static bool is_kept(const char *entry, int level)
{
    uint64_t tag = tiff_load(entry, 2);
    return level == 0 || tag < TIFF_FIRST_PRIVATE_TAG || tag == TIFF_NODATA ||
           tag == TIFF_LERC_PARAMETERS;
}

static void copy_entry(tile_cog_file *cog, int level, const char *empty, const char *entry,
                       size_t to)
{
    size_t word = cog->word, bytes = value_bytes(entry, word);
    uint64_t tag = tiff_load(entry, 2);
    memcpy(at(cog, to), entry, 4 + 2 * word);
    if (tag == TIFF_TILE_OFFSETS) {
        cog->places[level].offsets = to;
    } else if (tag == TIFF_TILE_SIZES) {
        cog->places[level].sizes = to;
    } else if (bytes > word) {
        size_t values = append(cog, empty + tiff_load(entry + 4 + word, word), bytes, 2);
        tiff_store(at(cog, to + 4 + word), values, word);
    }
}

static void copy_directory(tile_cog_file *cog, int level, const char *empty)
{
    size_t word = cog->word, count_size = tiff_count_size(word), step = 4 + 2 * word;
    if (level == 0) {
        append(cog, empty, 2 * word, 1);
        const char *note =
            CPLSPrintf("GDAL_STRUCTURAL_METADATA_SIZE=%06d bytes\n%s", (int)strlen(LAYOUT), LAYOUT);
        append(cog, note, strlen(note), 1);
        cog->link = word;
    }
    const char *directory = empty + tiff_load(empty + word, word), *first = directory + count_size,
               *end = first + tiff_load(directory, count_size) * step;
    size_t count = level > 0;
    for (const char *entry = first; entry < end; entry += step)
        count += is_kept(entry, level);
    size_t to = append(cog, NULL, count_size + count * step + word, 2);
    if (cog->failed)
        return;
    tiff_store(at(cog, cog->link), to, word);
    tiff_store(at(cog, to), count, count_size);
    to += count_size;
    if (level > 0) {
        tiff_store(at(cog, to), TIFF_SUBFILE_TYPE, 2);
        tiff_set_entry(at(cog, to), TIFF_LONG, 1, 0, word);
        tiff_store(at(cog, to + 4 + word), 1, 4); // a reduced image
        to += step;
    }
    for (const char *entry = first; entry < end; entry += step)
        if (is_kept(entry, level)) {
            copy_entry(cog, level, empty, entry, to);
            to += step;
        }
    cog->link = to;
}

// Returns where the table is. That of a single block lies in the entry itself.
static size_t add_table(tile_cog_file *cog, size_t entry, size_t count)
{
    size_t word = cog->word,
           table = count == 1 ? entry + 4 + word : append(cog, NULL, count * word, word);
    tiff_set_entry(at(cog, entry), word == 8 ? TIFF_LONG8 : TIFF_LONG, count, table, word);
    return table;
}

static tile_status make_header(tile_cog_file *cog, const tile_grid *grid, const char *to,
                               tile_error *error)
{
    tile_pyramid *pyramid = cog->pyramid;
    for (int level = 0; level < pyramid->count && !cog->failed; level++) {
        tile_layout *layout = &pyramid->levels[level].layout;
        layout->options =
            CSLSetNameValue(layout->options, "BIGTIFF", cog->word == 8 ? "YES" : "NO");
        void *empty;
        size_t size;
        tile_status status =
            tile_layout_header(layout, level ? NULL : grid, to, &empty, &size, error);
        if (status == TILE_OK)
            copy_directory(cog, level, empty);
        CPLFree(empty);
        TILE_TRY(status);
    }
    for (int level = 0; level < pyramid->count && !cog->failed; level++) {
        size_t count = tile_pyramid_file(pyramid, level)->count;
        cog->places[level].offsets = add_table(cog, cog->places[level].offsets, count);
        cog->places[level].sizes = add_table(cog, cog->places[level].sizes, count);
    }
    if (cog->failed)
        return tile_no_memory(error);
    uint64_t end = cog->size;
    for (int level = pyramid->count - 1; level >= 0; level--) {
        const tile_block_file *file = tile_pyramid_file(pyramid, level);
        for (size_t i = 0, word = cog->word; i < file->count; i++) {
            tiff_store(at(cog, cog->places[level].offsets + i * word), end + LEADER, word);
            tiff_store(at(cog, cog->places[level].sizes + i * word), file->extents[i].size, word);
            end += LEADER + file->extents[i].size + TRAILER;
        }
    }
    return TILE_OK;
}

static tile_status copy_block(const tile_cog_file *cog, tile_worker *worker, int level,
                              int64_t index, tile_error *error)
{
    const tile_block_file *from = tile_pyramid_file(cog->pyramid, level);
    tile_buffer *block = &worker->scratch[TILE_SCRATCH_BLOCK];
    TILE_TRY(tile_block_file_read(from, index, block, error));
    size_t size = from->extents[index].size;
    char *framed =
        tile_buffer_reserve(&worker->scratch[TILE_SCRATCH_ENCODED], LEADER + size + TRAILER);
    if (!framed)
        return tile_no_memory(error);
    tiff_store(framed, CPL_LSBWORD32((uint32_t)size), LEADER);
    memcpy(framed + LEADER, block->data, size);
    memcpy(framed + LEADER + size, framed + LEADER + size - TRAILER, TRAILER);
    uint64_t offset =
        tiff_load(at(cog, cog->places[level].offsets + (size_t)index * cog->word), cog->word);
    return tile_block_file_put(&cog->file, offset - LEADER, framed, LEADER + size + TRAILER, error);
}

tile_status tile_cog_file_copy(const tile_cog_file *cog, tile_worker *worker, int64_t part,
                               int64_t parts, tile_error *error)
{
    int64_t total = 0;
    for (int level = 0; level < cog->pyramid->count; level++)
        total += (int64_t)tile_pyramid_file(cog->pyramid, level)->count;
    int64_t first = part * total / parts, end = (part + 1) * total / parts;
    for (int level = cog->pyramid->count - 1; level >= 0; level--) {
        int64_t count = (int64_t)tile_pyramid_file(cog->pyramid, level)->count;
        for (int64_t index = TILE_MAX(first, 0); index < TILE_MIN(end, count); index++)
            TILE_TRY(copy_block(cog, worker, level, index, error));
        first -= count;
        end -= count;
    }
    return TILE_OK;
}

static tile_status choose_word(tile_cog_file *cog, tile_error *error)
{
    uint64_t size = HEADER_ROOM;
    for (int level = 0; level < cog->pyramid->count; level++) {
        const tile_block_file *file = tile_pyramid_file(cog->pyramid, level);
        for (size_t i = 0; i < file->count; i++)
            size += 2 * sizeof(uint32_t) + LEADER + file->extents[i].size + TRAILER;
    }
    const char *big = CSLFetchNameValue(cog->pyramid->levels[0].layout.options, "BIGTIFF");
    if (size > UINT32_MAX && EQUAL(big, "NO"))
        return tile_fail(error, "%s is larger than 4 GB; it needs --co BIGTIFF=YES",
                         cog->file.name);
    cog->word = size > UINT32_MAX || EQUAL(big, "YES") ? 8 : 4;
    return TILE_OK;
}

tile_status tile_cog_file_open(tile_cog_file **file, tile_pyramid *pyramid, const tile_grid *grid,
                               const char *to, tile_error *error)
{
    tile_cog_file *cog = *file = malloc(sizeof *cog);
    if (!cog)
        return tile_no_memory(error);
    *cog =
        (tile_cog_file){pyramid, .file = {.name = pyramid->plain.name, .lasts = true, .count = 1}};
    TILE_TRY(choose_word(cog, error));
    TILE_TRY(make_header(cog, grid, to, error));
    tile_remove(to);
    TILE_TRY(tile_block_file_open(&cog->file, tile_open(to, TILE_TO_UPDATE), error));
    return tile_block_file_put(&cog->file, 0, cog->header.data, cog->size, error);
}

tile_status tile_cog_file_seal(tile_cog_file *cog, tile_error *error)
{
    return tile_block_file_seal(&cog->file, error);
}

void tile_cog_file_close(tile_cog_file *cog)
{
    if (!cog)
        return;
    tile_block_file_close(&cog->file);
    tile_buffer_free(&cog->header);
    free(cog);
}
