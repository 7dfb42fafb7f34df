// Looks things up in tables.
#include "ipsm/table/records.h"

#include <cpl_conv.h>
#include <cpl_string.h>

enum {
    LINES_SHOWN = 10
};

static tile_status no_such_column(const ipsm_table *table, const char *name, tile_error *error)
{
    bool readable = true;
    for (size_t i = 0; i < table->columns; i++) {
        const char *own = table->names[i];
        readable = readable && CPLIsUTF8(own, -1);
        if (readable && STARTS_WITH_CI(own, name) && own[strlen(name)] == ',')
            return tile_fail(error,
                             "%s has no column '%s'; in a list, quote a name that holds a comma, "
                             "as in '\"%.200s\"'",
                             table->path, name, own);
    }
    tile_error_set(error, "%s has no column '%s'%s; it has", table->path, name,
                   readable ? "" : " (its header is not UTF-8; see --encoding)");
    for (size_t i = 0, listed = 0; i < table->columns; i++) {
        char *shown = readable ? NULL : CPLForceToASCII(table->names[i], -1, '?');
        if (table->names[i][0])
            tile_error_set(error, "%s%s %.80s", error->message, listed++ ? "," : "",
                           shown ? shown : table->names[i]);
        CPLFree(shown);
    }
    return TILE_FAILED;
}

static bool same_values(const ipsm_table *table, size_t first, size_t second)
{
    for (size_t row = 0; row < table->rows; row++)
        if (strcmp(ipsm_table_field(table, row, first), ipsm_table_field(table, row, second)) != 0)
            return false;
    return true;
}

// The exact spelling comes first, so that Co and CO can both be had.
tile_status ipsm_table_column(const ipsm_table *table, const char *name, size_t *column,
                              tile_error *error)
{
    *column = SIZE_MAX;
    for (int leeway = 0; leeway < 4 && *column == SIZE_MAX; leeway++)
        for (size_t i = 0; i < table->columns; i++) {
            const char *own = leeway < 3      ? table->names[i]
                              : table->titles ? table->titles[i]
                                              : NULL;
            if (!own ||
                (leeway == 0 ? strcmp(own, name) != 0
                             : !(leeway == 1 ? ipsm_same_name : ipsm_names_column)(name, own)))
                continue;
            if (*column != SIZE_MAX && !same_values(table, *column, i))
                return tile_fail(error, "%s: columns %zu and %zu are both named %s; rename one",
                                 table->path, *column + 1, i + 1, name);
            *column = i;
        }
    if (*column == SIZE_MAX)
        return no_such_column(table, name, error);
    if (ipsm_has_uncomputed(table, *column))
        return tile_fail_as(error, "formulas_uncomputed(file, column)",
                            "%s: %s has formulas whose results were not saved; open the workbook "
                            "in a spreadsheet, let it compute them, and save it",
                            table->path, name);
    return TILE_OK;
}

bool ipsm_table_has_column(const ipsm_table *table, const char *name)
{
    return name && ipsm_table_column(table, name, &(size_t){0}, &(tile_error){0}) == TILE_OK;
}

const ipsm_table_part *ipsm_table_part_of(const ipsm_table *table, size_t row)
{
    const ipsm_table_part *part = table->parts + table->part_count - 1;
    while (part->first_row > row)
        part--;
    return part;
}

const ipsm_table *ipsm_table_origin(const ipsm_table *table, size_t *row, size_t *column)
{
    if (!table->parts)
        return table;
    const ipsm_table_part *part = ipsm_table_part_of(table, *row);
    *row -= part->first_row;
    if (column)
        *column = table->derived && table->derived[*column] ? SIZE_MAX : part->columns[*column];
    return &part->table;
}

bool ipsm_table_set_column(ipsm_table *table, const char *name, const char **texts,
                           tile_arena *arena)
{
    const char **names = TILE_NEW(arena, const char *, table->columns + 1);
    const char ***derived = TILE_NEW(arena, const char **, table->columns + 1);
    unsigned *marks = TILE_NEW(arena, unsigned, table->columns + 2);
    const char **titles = TILE_NEW(arena, const char *, table->columns + 1);
    if (arena->failed)
        return false;
    size_t column = table->columns;
    for (size_t i = 0; i < table->columns; i++) {
        names[i] = table->names[i];
        titles[i] = table->titles ? table->titles[i] : NULL;
        derived[i] = table->derived ? table->derived[i] : NULL;
        column = strcmp(names[i], name) == 0 ? i : column;
    }
    names[column] = name;
    derived[column] = texts;
    if (column == table->columns && table->marks) {
        memcpy(marks, table->marks, column * sizeof *marks);
        marks[column + 1] = table->marks[column];
        table->marks = marks;
    }
    table->columns += column == table->columns;
    table->names = names;
    table->titles = titles;
    table->derived = derived;
    return true;
}

int64_t ipsm_table_line(const ipsm_table *table, size_t row)
{
    int64_t before = table->parts ? ipsm_table_part_of(table, row)->lines_before : 0;
    table = ipsm_table_origin(table, &row, NULL);
    return before + table->records[row].line;
}

const char *ipsm_table_field(const ipsm_table *table, size_t row, size_t column)
{
    if (table->derived && table->derived[column])
        return table->derived[column][row];
    table = ipsm_table_origin(table, &row, &column);
    const ipsm_record *record = &table->records[row];
    if (column >= record->fields)
        return "";
    size_t passed = TILE_MIN(column / IPSM_LANDMARK, table->landmarks_in_row);
    const char *field = passed ? table->landmarks[row * table->landmarks_in_row + passed - 1]
                               : table->text + record->start;
    for (column -= passed * IPSM_LANDMARK; column > 0; column--)
        field = ipsm_next_field(field);
    return field;
}

void ipsm_lines_add(ipsm_lines *lines, int64_t line)
{
    const char *word = lines->of_rows ? "row" : "line";
    char before[sizeof lines->text];
    memcpy(before, lines->text, sizeof before);
    if (lines->count == 0)
        snprintf(lines->text, sizeof lines->text, "%s %lld", word, (long long)line);
    else if (lines->count < LINES_SHOWN)
        snprintf(lines->text, sizeof lines->text, "%ss%.200s, %lld", word, strchr(before, ' '),
                 (long long)line);
    else if (lines->count == LINES_SHOWN)
        CPLStrlcat(lines->text, ", ...", sizeof lines->text);
    lines->count++;
}
