// Sorts the records below a header into rows, remarks and mistakes.
#include "ipsm/table/records.h"

#include <cpl_string.h>
#include <stdlib.h>

static const char *first_field(const ipsm_table *table, const ipsm_record *record)
{
    return table->text + record->start;
}

// The number of fields up to the last that is not empty.
static size_t extent(const ipsm_table *table, const ipsm_record *record)
{
    size_t last = 0;
    const char *field = first_field(table, record);
    for (size_t i = 1; i <= record->fields; i++, field = ipsm_next_field(field))
        last = field[0] ? i : last;
    return last;
}

static bool repeats_header(const ipsm_table *table, const ipsm_record *record)
{
    const char *field = first_field(table, record);
    for (size_t i = 0; i < table->columns && i < record->fields; i++) {
        if (!ipsm_same_name(field, table->names[i]))
            return false;
        field = ipsm_next_field(field);
    }
    return record->fields == table->columns;
}

static bool is_footnote(const ipsm_table *table, const ipsm_record *record)
{
    return table->columns > 1 && !ipsm_record_has_number(table, record) &&
           (extent(table, record) == 1 || record->fields < table->columns);
}

// Whether a row starts with one of the words, and no row above has that in the same column.
static bool is_headed(const ipsm_table *table, size_t row, const char *const *words)
{
    const char *label = first_field(table, &table->records[row]);
    size_t column = 0;
    for (; !label[0] && column + 1 < table->records[row].fields; column++)
        label = ipsm_next_field(label);
    char word[16];
    size_t length = strlen(label);
    snprintf(word, sizeof word, "%.*s", (int)(length - (length && label[length - 1] == ':')),
             label);
    bool headed = CSLFindString((char **)words, word) >= 0;
    for (size_t above = 0; above < row && headed; above++)
        headed = !EQUAL(ipsm_table_field(table, above, column), label);
    return headed;
}

// Where the footnotes and summaries below the data start. A row of means would lie on the grid.
static size_t end_of_data(const ipsm_table *table)
{
    static const char *const sure[] = {"total", "totals",  "grand total", "sum",
                                       "mean",  "average", "median",      NULL};
    // Alone, these could be the names of sites.
    static const char *const likely[] = {"min",   "max", "minimum", "maximum", "sd", "std",
                                         "stdev", "cv",  "count",   "n",       NULL};
    size_t end = table->rows;
    bool summarised = false;
    for (size_t row = end; row-- > 0;) {
        bool footnote = is_footnote(table, &table->records[row]);
        if (!footnote && is_headed(table, row, sure))
            summarised = true;
        else if (!footnote && !is_headed(table, row, likely))
            break;
        if (summarised || (footnote && end == row + 1))
            end = row;
    }
    return end;
}

static void leave_out_remarks(ipsm_table *table, size_t headings, const tile_context *context)
{
    size_t end = end_of_data(table), kept = 0;
    ipsm_lines skipped = {0};
    for (size_t row = 0; row < table->rows; row++) {
        const ipsm_record *record = &table->records[row];
        bool comment = first_field(table, record)[0] == '#' &&
                       (record->fields != table->columns || !ipsm_record_has_number(table, record));
        if (row >= end || row < headings || comment || repeats_header(table, record))
            ipsm_lines_add(&skipped, record->line);
        else
            table->records[kept++] = *record;
    }
    table->rows = kept;
    if (skipped.count > 0)
        tile_note(context->observer, "rows_passed_over(file, lines)",
                  "%s: passed over %s, taken for units, remarks, totals or headers", table->path,
                  skipped.text);
}

// R's write.table puts row numbers before each row, and no name above them. Among commas they
// must be quoted, or a decimal comma in every row would look the same.
static void drop_row_numbers(ipsm_table *table)
{
    for (size_t row = 0; row < table->rows; row++) {
        const ipsm_record *record = &table->records[row];
        const char *first = first_field(table, record);
        if (record->fields != table->columns + 1 || extent(table, record) != record->fields ||
            !first[0] || first[strspn(first, "0123456789")] ||
            !(record->quoted || (table->separator != ',' && strtoull(first, NULL, 10) == row + 1)))
            return;
    }
    for (ipsm_record *record = table->records; record < table->records + table->rows; record++) {
        record->start += strlen(first_field(table, record)) + 1;
        record->fields--;
    }
}

// Two stray quotes make valid CSV of the rows between them.
static bool swallows_rows(const ipsm_table *table, const ipsm_record *record)
{
    const char *field = first_field(table, record);
    for (size_t i = 0; i < record->fields; i++, field = ipsm_next_field(field)) {
        size_t separators = 0;
        for (const char *c = record->spans ? field : ""; *c; c++)
            separators += *c == table->separator;
        if (separators > 0 && separators + 2 >= table->columns && table->separator != ' ')
            return true;
    }
    return false;
}

static tile_status check_widths(const ipsm_table *table, const tile_context *context)
{
    bool alike = true;
    for (size_t row = 1; row < table->rows; row++)
        alike = alike && table->records[row].fields == table->records[0].fields;
    ipsm_lines cut = {0};
    for (size_t row = 0; row < table->rows; row++) {
        const ipsm_record *record = &table->records[row];
        // An empty field too many may have been pushed out by a decimal comma.
        bool over = record->fields > table->columns &&
                    (extent(table, record) > table->columns || (!alike && table->separator == ','));
        bool under = record->fields < table->columns;
        if (over || (under && table->separator == ' '))
            return tile_fail(context->error, "%s, line %lld: %zu fields under a header of %zu; %s",
                             table->path, (long long)record->line, record->fields, table->columns,
                             over ? "put quotes around a value that holds the separator, such as a "
                                    "number with a decimal comma"
                                  : "write NA for a missing value, and quote names with spaces");
        if (under && row + 1 == table->rows && table->unended && cut.count == 0)
            return tile_fail_as(context->error, "file_cut_short(file, line)",
                                "%s seems to be cut short: line %lld has too few fields and no "
                                "end. Complete that line, or remove it",
                                table->path, (long long)record->line);
        if (swallows_rows(table, record))
            return tile_fail_as(context->error, "quote_spans_rows(file, line)",
                                "%s, line %lld: a quote takes in the rows after it. If it stands "
                                "for inches or for 'ditto', remove it",
                                table->path, (long long)record->line);
        if (under)
            ipsm_lines_add(&cut, record->line);
    }
    if (cut.count > 0)
        tile_note(context->observer, "rows_short(file, lines)",
                  "%s: fewer fields than in the header on %s; the last are taken as missing",
                  table->path, cut.text);
    return TILE_OK;
}

// Notes the decimal marks, and the landmarks.
static void survey_fields(ipsm_table *table)
{
    for (size_t row = 0; row < table->rows; row++) {
        const ipsm_record *record = &table->records[row];
        const char *field = first_field(table, record);
        for (size_t i = 0; i < record->fields && i < table->columns; i++) {
            if (i > 0 && i % IPSM_LANDMARK == 0)
                table->landmarks[row * table->landmarks_in_row + i / IPSM_LANDMARK - 1] = field;
            table->marks[i] |= ipsm_number_marks(field);
            table->marks[table->columns] |= table->marks[i];
            field = ipsm_next_field(field);
        }
    }
}

tile_status ipsm_table_lay_out(ipsm_table *table, const ipsm_records *records, size_t header,
                               tile_arena *arena)
{
    const ipsm_table_settings *settings = records->settings;
    const tile_context *context = records->context;
    if (records->count == 0)
        return tile_fail(context->error, "%s is empty", table->path);
    const ipsm_record *names = (const ipsm_record *)records->list.data + header;
    table->columns = names->fields;
    table->rows = records->count - header - 1;
    char *text = TILE_NEW(arena, char, records->size + 1);
    table->text = text;
    table->records = TILE_NEW(arena, ipsm_record, table->rows);
    table->names = TILE_NEW(arena, const char *, table->columns);
    table->marks = TILE_NEW(arena, unsigned, table->columns + 1);
    table->ranges = TILE_NEW(arena, ipsm_column_range, table->columns);
    if (arena->failed)
        return tile_no_memory(context->error);
    if (records->size > 0)
        memcpy(text, records->text.data, records->size);
    memcpy(table->records, names + 1, table->rows * sizeof *names);
    for (size_t i = 0; i < table->columns; i++)
        table->names[i] = i ? ipsm_next_field(table->names[i - 1]) : text + names->start;
    if (!table->has_points)
        leave_out_remarks(table,
                          ipsm_table_read_headings(table, names, header ? names - 1 : NULL, arena),
                          context);
    if (arena->failed)
        return tile_no_memory(context->error);
    if (table->rows > IPSM_MAX_ROWS)
        return tile_fail(context->error, "%s has more rows than the limit of %d", table->path,
                         IPSM_MAX_ROWS);
    if (table->separator) {
        drop_row_numbers(table);
        TILE_TRY(check_widths(table, context));
    }
    table->landmarks_in_row = (TILE_MAX(table->columns, 1) - 1) / IPSM_LANDMARK;
    table->landmarks = TILE_NEW(arena, const char *, table->rows * table->landmarks_in_row);
    if (!table->landmarks)
        return tile_no_memory(context->error);
    survey_fields(table);
    TILE_TRY(ipsm_table_find_points(table, settings, context, arena));
    return ipsm_table_recognise_degrees(table, settings, context, arena);
}
