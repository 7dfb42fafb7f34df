// Reads a table from a file or from memory, as a whole or in pieces.
#include "base/platform/files.h"
#include "ipsm/table/records.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <errno.h>
#include <iconv.h>

enum {
    READ_BYTES = 1 << 16,
    PIECE_BYTES = 4 << 20
};

static ipsm_table empty_table(const ipsm_table_settings *settings, const char *path)
{
    const char *decimal = settings->decimal;
    return (ipsm_table){.path = path,
                        .decimal = (char)(!decimal                  ? 0
                                          : EQUAL(decimal, "comma") ? ','
                                                                    : '.'),
                        .missing = settings->missing,
                        .below_detection = settings->below_detection};
}

tile_status ipsm_table_parse(ipsm_table *table, const ipsm_table_settings *settings,
                             const tile_context *context, const char *path, const char *bytes,
                             size_t size, const char *const *wanted, tile_arena *arena)
{
    *table = empty_table(settings, path);
    ipsm_records records = {settings, context, path, wanted};
    size_t header = 0;
    tile_status status = ipsm_read_delimited(&records, bytes, size, table, &header);
    if (status == TILE_OK)
        status = ipsm_table_lay_out(table, &records, header, arena);
    ipsm_records_clear(&records);
    return status;
}

static tile_status convert(const char *path, const char *encoding, tile_buffer *bytes, size_t *size,
                           tile_error *error)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return tile_misuse(error, "--encoding %s is unknown; `iconv -l` lists the names", encoding);
    tile_buffer text = {0};
    size_t room = 3 * *size + 4, left = *size;
    char *from = bytes->data, *to = tile_buffer_reserve(&text, room);
    tile_status status = to ? TILE_OK : tile_no_memory(error);
    if (to && iconv(converter, &from, &left, &to, &room) == (size_t)-1)
        status = tile_fail(error, "%s is not %s at byte %zu; name its encoding with --encoding",
                           path, encoding, *size - left);
    *size = 3 * *size + 4 - room;
    iconv_close(converter);
    tile_buffer_free(bytes);
    *bytes = text;
    return status;
}

// Splits the whole lines among the bytes, and moves the rest to the front.
static tile_status split_lines(ipsm_records *records, ipsm_table *table, char *bytes, size_t *size,
                               size_t *header)
{
    size_t end = *size;
    while (end > 0 && bytes[end - 1] != '\n')
        end--;
    if (end > 0)
        TILE_TRY(ipsm_read_delimited(records, bytes, end, table, header));
    memmove(bytes, bytes + end, *size -= end);
    return TILE_OK;
}

// The file may be a pipe or compressed, so its size is only a first guess.
static tile_status read_text(ipsm_records *records, VSILFILE *file, size_t expected,
                             tile_buffer *bytes, ipsm_table *table, size_t *header)
{
    const char *path = records->path, *encoding = records->settings->encoding;
    tile_error *error = records->context->error;
    bool pieces = records->pieces && !encoding;
    size_t size = 0, limit = PIECE_BYTES;
    for (size_t count = 1; count > 0; size += count) {
        if (TILE_MAX(expected, size) > IPSM_MAX_TABLE_BYTES)
            return tile_fail(error, "%s is larger than the limit of %zu GB for a table", path,
                             IPSM_MAX_TABLE_BYTES >> 30);
        if (pieces && size >= limit) {
            TILE_TRY(split_lines(records, table, bytes->data, &size, header));
            limit = 2 * size + PIECE_BYTES;
        }
        if (!tile_buffer_reserve(bytes, TILE_MAX(pieces ? 0 : expected, size) + READ_BYTES))
            return tile_no_memory(error);
        CPLErrorReset();
        count = VSIFReadL((char *)bytes->data + size, 1, READ_BYTES, file);
        if (CPLGetLastErrorType() >= CE_Failure)
            return tile_fail(error, "%s is cut short or damaged", path);
    }
    if (!VSIFEofL(file))
        return tile_fail(error, "cannot read %s: %s", path, strerror(errno));
    if (encoding)
        TILE_TRY(convert(path, encoding, bytes, &size, error));
    return ipsm_read_delimited(records, bytes->data, size, table, header);
}

static tile_status open_text(ipsm_records *records, const char *source, ipsm_table *table,
                             size_t *header)
{
    const char *path = records->path;
    VSIStatBufL info = {0};
    if (VSIStatL(tile_without_last_separator(path), &info) == 0 && VSI_ISDIR(info.st_mode))
        return tile_fail(records->context->error, "%s is a folder, not a table", path);
    VSILFILE *file = VSIFOpenL(source, "rb");
    if (!file)
        return tile_fail(records->context->error, "cannot open %s: %s", path,
                         source != path && info.st_size ? "it is damaged, or not compressed"
                                                        : strerror(errno));
    tile_buffer bytes = {0};
    tile_status status = read_text(records, file, (size_t)info.st_size, &bytes, table, header);
    tile_buffer_free(&bytes);
    VSIFCloseL(file);
    return status;
}

static tile_status read_file(ipsm_table *table, ipsm_records records, tile_arena *arena)
{
    ipsm_table_settings settings = *records.settings;
    records.settings = &settings;
    *table = empty_table(&settings, records.path);
    const char *source;
    TILE_TRY(ipsm_unpack(records.path, &settings.layer, &source, arena, records.context->error));
    size_t header = 0;
    tile_status status = ipsm_is_vector_name(source)
                             ? ipsm_read_vector(&records, source, table, &header, arena)
                             : open_text(&records, source, table, &header);
    if (status == TILE_OK)
        status = records.pieces ? ipsm_records_hand_over(&records)
                                : ipsm_table_lay_out(table, &records, header, arena);
    ipsm_records_clear(&records);
    return status;
}

tile_status ipsm_table_read(ipsm_table *table, const ipsm_table_settings *settings,
                            const tile_context *context, const char *path,
                            const char *const *wanted, tile_arena *arena)
{
    return read_file(table, (ipsm_records){settings, context, path, wanted}, arena);
}

tile_status ipsm_records_hand_over(ipsm_records *records)
{
    ipsm_pieces *pieces = records->pieces;
    if (pieces->count++ == 0 && !pieces->blank->has_points)
        pieces->header = ipsm_header_find(records).record;
    ipsm_table table = *pieces->blank;
    tile_arena arena = {0};
    tile_muted muted;
    ipsm_records piece = *records;
    piece.context =
        pieces->count > 1 ? tile_mute(&muted, records->context, TILE_MUTE_NOTES) : records->context;
    tile_status status = ipsm_table_lay_out(&table, &piece, pieces->header, &arena);
    if (status == TILE_OK && table.rows > 0) {
        status = pieces->visit(pieces->visitor, &table, piece.context);
        // The rows of the header stay for the next piece.
        const ipsm_record *list = records->list.data;
        for (records->count = pieces->header + 1; list[records->count].line < table.records->line;)
            records->count++;
        records->open.start = records->size = list[records->count].start;
    }
    tile_arena_clear(&arena);
    return status;
}

tile_status ipsm_table_read_pieces(const ipsm_table_settings *settings, const tile_context *context,
                                   const char *path, const char *const *wanted,
                                   ipsm_piece_visitor *visit, void *visitor)
{
    ipsm_table blank;
    tile_arena arena = {0};
    ipsm_pieces pieces = {visit, visitor, &blank};
    tile_status status =
        read_file(&blank, (ipsm_records){settings, context, path, wanted, &pieces}, &arena);
    tile_arena_clear(&arena);
    return status;
}
