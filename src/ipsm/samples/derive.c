// Computes the columns of --derive, row by row.
#include "base/names.h"
#include "ipsm/samples/samples.h"
#include "ipsm/table/units.h"
#include "mapalg/language/formula.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <float.h>
#include <math.h>

enum {
    NUMBER_SIZE = 32
};

typedef struct {
    const ipsm_table *table;
    const ipsm_sample_settings *settings;
    const tile_context *context;
    size_t row;
    tile_arena *arena;
    struct {
        bool read, holds_labels;
    } * columns;
    tile_names names;  // those in the expression, which are looked up only once
    tile_buffer named; // by name: its column plus 1, or 0 if it has none
} derivation;

static const char *write_number(double value, char text[NUMBER_SIZE])
{
    if (!(fabs(value) <= FLT_MAX / 4))
        return "";
    CPLsnprintf(text, NUMBER_SIZE, "%.15g", value);
    return text;
}

const char *ipsm_definition_name(const char *text, const char **rest, tile_arena *arena)
{
    text += strspn(text, " \t");
    size_t length = strcspn(text, "=");
    if (!text[length] || text[length + 1] == '=')
        return NULL;
    *rest = text + length + 1 + strspn(text + length + 1, " \t");
    while (length > 0 && strchr(" \t", text[length - 1]))
        length--;
    return length > 0 ? tile_arena_format(arena, "%.*s", (int)length, text) : NULL;
}

// A few words among numbers are mistakes, and are reported as such.
static bool holds_labels(const ipsm_table *table, size_t column)
{
    size_t labels = 0, numbers = 0;
    for (size_t row = 0; row < table->rows; row++) {
        const char *text = ipsm_table_text(table, row, column);
        double value;
        if (text && (ipsm_is_number(text) || ipsm_is_below_detection(text)))
            numbers++;
        else if (text)
            labels += ipsm_table_number(table, row, column, &value, &(tile_error){0}) != TILE_OK;
    }
    return labels > numbers;
}

static tile_status read_cell(void *context, const char *name, bool required, ma_value *value,
                             tile_error *error)
{
    derivation *work = context;
    size_t number = tile_name_number(&work->names, name, work->arena);
    if (number == SIZE_MAX ||
        !tile_buffer_reserve(&work->named, work->names.count * sizeof(size_t)))
        return tile_no_memory(error);
    size_t *known = (size_t *)work->named.data + number, column = *known - 1;
    if (!*known) {
        if (ipsm_table_column(work->table, name, &column, error) != TILE_OK)
            return required ? TILE_FAILED : TILE_OK;
        *known = column + 1;
        work->columns[column].read = true;
        work->columns[column].holds_labels = holds_labels(work->table, column);
    }
    const char *text = ipsm_table_text(work->table, work->row, column);
    *value = (ma_value){work->columns[column].holds_labels ? MA_IS_TEXT : MA_IS_NUMBER,
                        .text = text ? text : ""};
    return value->type == MA_IS_TEXT
               ? TILE_OK
               : ipsm_table_number(work->table, work->row, column, &value->number, error);
}

static tile_status fill_rows(derivation *work, ma_formula *formula, const char **texts,
                             tile_arena *arena)
{
    const ipsm_table *table = work->table;
    tile_error *error = work->context->error;
    char *numbers = TILE_NEW(arena, char, NUMBER_SIZE * table->rows);
    for (; work->row < table->rows && !arena->failed; work->row++) {
        ma_value value;
        tile_status status = ma_formula_evaluate(formula, &value);
        if (status == TILE_FAILED)
            return tile_fail(error, "%s\n  for line %lld of %s", error->message,
                             (long long)ipsm_table_line(table, work->row), table->path);
        TILE_TRY(status);
        texts[work->row] = value.type == MA_IS_TEXT
                               ? tile_arena_format(arena, "%s", value.text)
                               : write_number(value.number, numbers + work->row * NUMBER_SIZE);
    }
    for (size_t column = 0; column < table->columns; column++)
        if (work->columns[column].read && !work->columns[column].holds_labels)
            ipsm_table_note_values(table, column, work->context);
    return arena->failed ? tile_no_memory(error) : TILE_OK;
}

static const char *unit_of_column(const void *context, const char *name)
{
    const derivation *work = context;
    const char *unit = NULL;
    size_t column;
    tile_error other;
    if (ipsm_table_column(work->table, name, &column, &other) == TILE_OK)
        (void)ipsm_column_unit(work->table, &work->settings->table, column, false, &unit,
                               work->arena, &other);
    return unit;
}

tile_status ipsm_table_derive(ipsm_table *table, const char *definition,
                              const ipsm_sample_settings *settings, const tile_context *context,
                              tile_arena *arena)
{
    const char *expression = "", *name = ipsm_definition_name(definition, &expression, arena);
    if (!name || !*expression)
        return tile_misuse(context->error, "--derive takes NAME = EXPRESSION, not '%s'",
                           definition);
    derivation work = {table, settings, context, .arena = arena};
    TILE_TRY(ipsm_convert_arguments(&expression, unit_of_column, &work, arena, context->error));
    const char *title = tile_arena_format(arena, "--derive %s", name);
    const char **texts = TILE_NEW(arena, const char *, table->rows);
    if (arena->failed)
        return tile_no_memory(context->error);

    work.columns = tile_arena_take(arena, table->columns, sizeof *work.columns);
    if (!work.columns)
        return tile_no_memory(context->error);
    ma_formula *formula;
    tile_status status =
        ma_formula_open(&formula,
                        &(ma_formula_settings){title, expression, "pedotransfer.ma", read_cell,
                                               &work, context->observer},
                        context->error);
    if (status == TILE_OK)
        status = fill_rows(&work, formula, texts, arena);
    else if (status == TILE_FAILED)
        status = TILE_MISUSED;
    ma_formula_close(formula);
    tile_buffer_free(&work.named);
    TILE_TRY(status);
    return ipsm_table_set_column(table, name, texts, arena) ? TILE_OK
                                                            : tile_no_memory(context->error);
}
