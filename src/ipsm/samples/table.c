// Reads comma-separated tables through libcsv.
#include "ipsm/samples/table.h"

#include <cpl_conv.h>
#include <csv.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <string.h>

typedef struct {
    ipsm_table *table;
    size_t text_size, fields, in_row, records;
    int64_t line;
    tile_status status;
    tile_error *error;
} parsing;

static void add_field(void *data, size_t size, void *context)
{
    parsing *parse = context;
    char *text = tile_buffer_reserve(&parse->table->text, parse->text_size + size + 1);
    size_t *starts =
        tile_buffer_reserve(&parse->table->starts, (parse->fields + 1) * sizeof *starts);
    if (!text || !starts) {
        parse->status = tile_no_memory(parse->error);
        return;
    }
    if (size > 0)
        memcpy(text + parse->text_size, data, size);
    starts[parse->fields++] = parse->text_size;
    parse->text_size += size + 1;
    parse->in_row++;
}

static void end_row(int terminator, void *context)
{
    (void)terminator;
    parsing *parse = context;
    ipsm_table *table = parse->table;
    int64_t *lines = tile_buffer_reserve(&table->lines, (parse->records + 1) * sizeof *lines);
    if (parse->records == 0)
        table->columns = parse->in_row;
    if (!lines)
        parse->status = tile_no_memory(parse->error);
    else if (parse->in_row != table->columns)
        parse->status =
            tile_fail(parse->error, "%s, line %lld: %zu fields under a header of %zu", table->path,
                      (long long)parse->line, parse->in_row, table->columns);
    else
        lines[parse->records++] = parse->line;
    parse->in_row = 0;
}

tile_status ipsm_table_read(ipsm_table *table, const char *path, tile_error *error)
{
    *table = (ipsm_table){.path = path};
    FILE *file = fopen(path, "rb");
    if (!file)
        return tile_fail(error, "cannot open %s: %s", path, strerror(errno));
    parsing parse = {.table = table, .error = error};
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT_FINI | CSV_STRICT);
    char *line = NULL;
    size_t capacity = 0;
    bool sound = true;
    // Fed by the line, since libcsv does not count them.
    for (ssize_t size;
         sound && parse.status == TILE_OK && (size = getline(&line, &capacity, file)) > 0;) {
        size_t mark = parse.line++ == 0 && strncmp(line, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
        sound = csv_parse(&parser, line + mark, (size_t)size - mark, add_field, end_row, &parse) ==
                (size_t)size - mark;
    }
    if (parse.status == TILE_OK && (!sound || csv_fini(&parser, add_field, end_row, &parse) != 0))
        parse.status = tile_fail(error, "%s, line %lld: a quote is misplaced or not closed", path,
                                 (long long)parse.line);
    if (parse.status == TILE_OK && parse.records == 0)
        parse.status = tile_fail(error, "%s is empty", path);
    table->rows = parse.records ? parse.records - 1 : 0;
    csv_free(&parser);
    free(line);
    fclose(file);
    return parse.status;
}

void ipsm_table_free(ipsm_table *table)
{
    tile_buffer_free(&table->text);
    tile_buffer_free(&table->starts);
    tile_buffer_free(&table->lines);
}

static const char *field(const ipsm_table *table, size_t index)
{
    return (const char *)table->text.data + ((const size_t *)table->starts.data)[index];
}

tile_status ipsm_table_column(const ipsm_table *table, const char *name, size_t *column,
                              tile_error *error)
{
    for (*column = 0; *column < table->columns; ++*column)
        if (EQUAL(field(table, *column), name))
            return TILE_OK;
    tile_error_set(error, "%s has no column '%s'; it has", table->path, name);
    for (size_t i = 0; i < table->columns; i++)
        tile_error_set(error, "%s%s %s", error->message, i ? "," : "", field(table, i));
    return TILE_FAILED;
}

int64_t ipsm_table_line(const ipsm_table *table, size_t row)
{
    return ((const int64_t *)table->lines.data)[row + 1];
}

const char *ipsm_table_text(const ipsm_table *table, size_t row, size_t column)
{
    const char *text = field(table, (row + 1) * table->columns + column);
    return !text[0] || strcmp(text, "NA") == 0 ? NULL : text;
}

tile_status ipsm_table_number(const ipsm_table *table, size_t row, size_t column, double *value,
                              tile_error *error)
{
    const char *text = ipsm_table_text(table, row, column);
    char *end = NULL;
    *value = text ? CPLStrtod(text, &end) : NAN;
    if (text && (*end || !(fabs(*value) <= FLT_MAX / 4)))
        return tile_fail(error, "%s, line %lld: '%s' in column %s is not a number", table->path,
                         (long long)ipsm_table_line(table, row), text, field(table, column));
    return TILE_OK;
}
