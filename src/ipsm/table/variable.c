// What a column means: its unit, its missing values and its labels.
#include "base/sort.h"
#include "ipsm/table/records.h"
#include "ipsm/table/units.h"

#include <cpl_string.h>
#include <math.h>

enum {
    FEWEST_COMPARED = 5 // values of a file
};

// Units differ tenfold at least. Two surveys of one property seldom differ this much in the median.
static const double LOOKS_LIKE_OTHER_UNIT = 6;

const char *ipsm_stated_unit(const ipsm_table *table, size_t column)
{
    if (table->derived && table->derived[column])
        return NULL;
    for (size_t i = 0; i < table->part_count; i++) {
        const ipsm_table_part *part = &table->parts[i];
        const char *unit = part->columns[column] == SIZE_MAX
                               ? NULL
                               : ipsm_stated_unit(&part->table, part->columns[column]);
        if (unit)
            return unit;
    }
    const char *unit = ipsm_unit_in_name(table->names[column], &(size_t){0});
    if (!unit && table->units)
        unit = table->units[column];
    return unit ? unit : ipsm_has_percent_signs(table, column) ? "%" : NULL;
}

const char *ipsm_given_unit(char **units, const char *name, bool mapped)
{
    const char *found = NULL;
    for (; units && *units; units++) {
        const char *unit = ipsm_value_for(*units, name);
        if (unit && unit != *units)
            return unit;
        found = unit && mapped && !found ? unit : found;
    }
    return found;
}

// The quartiles of a file's values in the unit of the whole; NaN if it has few.
static void find_quartiles(const ipsm_table *table, const ipsm_table_part *part, size_t column,
                           double *values, double quartiles[3])
{
    size_t count = 0;
    for (size_t row = part->first_row; row < part->first_row + part->table.rows; row++)
        count +=
            ipsm_table_number(table, row, column, &values[count], &(tile_error){0}) == TILE_OK &&
            values[count] > 0;
    tile_sort_doubles(values, count);
    for (size_t i = 0; i < 3; i++)
        quartiles[i] = count >= FEWEST_COMPARED ? values[count * (i + 1) / 4] : NAN;
}

bool ipsm_looks_like_other_unit(const double high[3], const double low[3])
{
    return high[1] > LOOKS_LIKE_OTHER_UNIT * low[1] && high[0] > low[2];
}

static bool states_unit(const ipsm_table_part *part, size_t column)
{
    return part->columns[column] != SIZE_MAX &&
           ipsm_stated_unit(&part->table, part->columns[column]);
}

static tile_status compare_files(const ipsm_table *table, size_t column, tile_arena *arena,
                                 tile_error *error)
{
    double *values = TILE_NEW(arena, double, table->rows + 1);
    double(*quartiles)[3] = tile_arena_take(arena, table->part_count, sizeof *quartiles);
    if (!values || !quartiles)
        return tile_no_memory(error);
    for (size_t i = 0; i < table->part_count; i++)
        find_quartiles(table, &table->parts[i], column, values, quartiles[i]);
    for (size_t low = 0; low < table->part_count; low++)
        for (size_t high = 0; high < table->part_count; high++)
            if (ipsm_looks_like_other_unit(quartiles[high], quartiles[low]) &&
                !(states_unit(&table->parts[low], column) &&
                  states_unit(&table->parts[high], column)))
                return tile_fail_as(
                    error, "files_differ_in_unit(column, file, times, other_file)",
                    "%s is in %s %.0f times as high as in %s, so the files may have different "
                    "units. Put the unit into "
                    "each header, as in 'carbon (g/kg)', or give --units if they have the same",
                    table->names[column], table->parts[high].table.path,
                    quartiles[high][1] / quartiles[low][1], table->parts[low].table.path);
    return TILE_OK;
}

tile_status ipsm_column_unit(const ipsm_table *table, const ipsm_table_settings *settings,
                             size_t column, bool mapped, const char **unit, tile_arena *arena,
                             tile_error *error)
{
    const char *name = table->names[column],
               *given = ipsm_given_unit(settings->units, name, mapped);
    const char *stated = ipsm_stated_unit(table, column);
    *unit = given ? given : stated ? tile_arena_format(arena, "%s", stated) : NULL;
    if (ipsm_has_percent_signs(table, column) && !table->parts && !ipsm_same_unit(stated, "%"))
        return tile_fail(
            error, "%s: %s has values that are shown as percent, under a header with another unit",
            table->path, name);
    if (given && stated && !isnan(ipsm_unit_factor(given, given)) && !ipsm_same_unit(given, stated))
        return tile_fail_as(error, "units_disagree(file, column, unit, other_unit)",
                            "%s has %s in %s, but --units says %s; correct one of them, or convert "
                            "the column with --derive",
                            table->path, name, ipsm_stated_unit(table, column), given);
    return table->parts && !given ? compare_files(table, column, arena, error) : TILE_OK;
}

void ipsm_table_note_values(const ipsm_table *table, size_t column, const tile_context *context)
{
    ipsm_lines fills = {0};
    const char *first = NULL;
    for (size_t row = 0; row < table->rows; row++) {
        const char *text = ipsm_table_text(table, row, column);
        double value;
        if (text && ipsm_is_number(text) &&
            ipsm_table_number(table, row, column, &value, &(tile_error){0}) == TILE_OK &&
            isnan(value)) {
            ipsm_lines_add(&fills, ipsm_table_line(table, row));
            first = first ? first : text;
        }
    }
    if (first)
        tile_note(context->observer, "fill_taken_as_missing(file, value, column, lines)",
                  "%s: took %s in %s as no value, since it lies far from all others (%s)",
                  table->path, first, table->names[column], fills.text);
    ipsm_table_note_detection(table, column, context);
}
