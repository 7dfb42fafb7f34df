// Works out the stocks of horizons, and adds them up over a depth interval.
#include "ipsm/samples/depths/stock.h"
#include "base/sort.h"
#include "ipsm/samples/times/times.h"
#include "ipsm/table/units.h"

#include <cpl_string.h>
#include <math.h>

enum {
    CONTENT,
    DENSITY,
    COARSE,
    FACTORS
};

static const struct {
    const char *meaning, *unit, *example; // stocks are worked out in this unit
    double highest;
} KINDS[FACTORS] = {{"a content", "g/kg", "%", 1000},
                    {"a bulk density", "g/cm3", "kg/m3", 3},
                    {"a share of coarse fragments", "%", "fraction", 100}};

// With more carbon than this, in g/kg, a soil is organic.
static const double ORGANIC = 120;
// Hardly any soil holds more than 0.1 g of carbon in a cm3. A content in percent times a density in
// g/cm3 therefore stays below this.
static const double MOST_IF_PERCENT = 10;

typedef struct {
    const ipsm_profiles *profiles;
    const ipsm_sample_settings *settings;
    const tile_context *context;
    char **names;
    int count;
    double *values[FACTORS]; // by row
    double *scratch;
    tile_arena *arena;
} stock_reader;

// A quantile of a factor's values, each times another's if that is given. NaN if there are none.
static double quantile_of(const stock_reader *read, int factor, const double *times, double share)
{
    size_t count = 0;
    for (size_t row = 0; row < read->profiles->horizons->rows; row++) {
        read->scratch[count] = read->values[factor][row] * (times ? times[row] : 1);
        count += isnan(read->scratch[count]) ? 0 : 1;
    }
    tile_sort_doubles(read->scratch, count);
    return count ? read->scratch[(size_t)round(share * (double)(count - 1))] : NAN;
}

// The one unit that the values fit, or NULL if they fit two. The density has been settled first.
static const char *only_reading(const stock_reader *read, int factor)
{
    if (factor == COARSE) {
        double greatest = quantile_of(read, COARSE, NULL, 1);
        return greatest > 0 && greatest <= 1 ? NULL : "%";
    }
    if (factor == CONTENT)
        return quantile_of(read, CONTENT, read->values[DENSITY], 0.9) <= MOST_IF_PERCENT &&
                       quantile_of(read, CONTENT, NULL, 1) <= 100
                   ? NULL
                   : "g/kg";
    double median = quantile_of(read, DENSITY, NULL, 0.5);
    return median > 300 ? "kg/m3" : median > KINDS[DENSITY].highest ? NULL : "g/cm3";
}

// Adds to `doubts` if the unit is open, so that one refusal can name all such columns.
static tile_status read_factor(stock_reader *read, int factor, tile_error *doubts)
{
    const ipsm_table *table = read->profiles->horizons;
    tile_error *error = read->context->error;
    const char *name = read->names[factor], *unit;
    double *values = read->values[factor];
    size_t column;
    TILE_TRY(ipsm_table_column(table, name, &column, error));
    for (size_t row = 0; row < table->rows; row++)
        TILE_TRY(ipsm_table_number(table, row, column, &values[row], error));
    ipsm_table_note_values(table, column, read->context);
    TILE_TRY(
        ipsm_column_unit(table, &read->settings->table, column, false, &unit, read->arena, error));
    bool stated = unit != NULL;
    if (!stated && !(unit = only_reading(read, factor))) {
        tile_error_set(doubts, "%s%s may be in %s or %s: add --units '%s=%s' or --units '%s=%s'. ",
                       doubts->message, name, factor == COARSE ? "percent" : KINDS[factor].unit,
                       factor == COARSE ? "fractions" : KINDS[factor].example, name,
                       KINDS[factor].unit, name, KINDS[factor].example);
        return TILE_OK;
    }
    if (!stated && !(table->derived && table->derived[column]))
        tile_note(read->context->observer, "unit_taken(file, column, unit)",
                  "%s: took %s to be in %s, as its values suggest; --units names another unit",
                  table->path, name, unit);
    double size = ipsm_unit_factor(unit, KINDS[factor].unit);
    if (isnan(size))
        return tile_fail(error, "%s: %s is in %s, which is no unit for %s, such as %s", table->path,
                         name, unit, KINDS[factor].meaning, KINDS[factor].unit);
    for (size_t row = 0; row < table->rows; row++) {
        double value = values[row] * size;
        if (value < 0 || value > KINDS[factor].highest || (factor == DENSITY && value == 0))
            return tile_fail(error,
                             "%s, line %lld: %g in column %s cannot be %s in %s; --units can name "
                             "another unit, and --missing can pass over a value",
                             table->path, (long long)ipsm_table_line(table, row), values[row], name,
                             KINDS[factor].meaning, unit);
        values[row] = value;
    }
    const ipsm_profiles *profiles = read->profiles;
    ipsm_samples samples = {
        .count = profiles->count, .times = profiles->times, .profiles = profiles};
    return ipsm_surveys_compare_units(&samples, &(ipsm_target){name, values}, false, read->settings,
                                      read->arena, error);
}

static bool is_organic(const stock_reader *read, size_t row)
{
    const char *name = read->names[CONTENT];
    bool carbon = (tile_contains(name, "carbon") && !tile_contains(name, "carbonate")) ||
                  tile_contains(name, "org") || tile_contains(name, "soc") ||
                  tile_contains(name, "toc") || STARTS_WITH_CI(name, "oc") || EQUAL(name, "c");
    return carbon && read->values[CONTENT][row] > ORGANIC;
}

// The value of a factor between the nearest mineral horizons above and below that have one.
static double between_neighbours(const stock_reader *read, const ipsm_profile *profile,
                                 size_t index, int factor)
{
    const ipsm_layer_row *rows = profile->rows, *sides[2] = {NULL, NULL};
    for (size_t i = 0; i < profile->count && !sides[1]; i++)
        if (!isnan(read->values[factor][rows[i].row]) && !is_organic(read, rows[i].row))
            sides[i > index] = &rows[i];
    if (!sides[0] || !sides[1])
        return NAN;
    double above = read->values[factor][sides[0]->row], below = read->values[factor][sides[1]->row];
    double share = ((rows[index].top + rows[index].bottom) / 2 - sides[0]->bottom) /
                   (sides[1]->top - sides[0]->bottom);
    return above + fmin(fmax(share, 0), 1) * (below - above);
}

// A horizon keeps its measured content, whatever else it lacks. Peat takes its density from
// Hollis et al. (2012), since it has nothing in common with mineral neighbours.
static void fill_gaps(const stock_reader *read)
{
    const ipsm_profiles *profiles = read->profiles;
    ipsm_lines peat = {0}, bridged = {0};
    for (const ipsm_profile *profile = profiles->items; profile < profiles->items + profiles->count;
         profile++)
        for (size_t i = 0; i < profile->count; i++)
            for (int factor = DENSITY; factor < read->count; factor++) {
                size_t row = profile->rows[i].row;
                double *value = &read->values[factor][row], content = read->values[CONTENT][row];
                if (!isnan(*value) || isnan(content))
                    continue;
                bool organic = is_organic(read, row);
                *value = !organic            ? between_neighbours(read, profile, i, factor)
                         : factor == DENSITY ? fmax(1.4903 - 0.33293 * log(content / 10), 0.05)
                                             : 0;
                if (!isnan(*value) && (!organic || factor == DENSITY))
                    ipsm_lines_add(organic ? &peat : &bridged,
                                   ipsm_table_line(profiles->horizons, row));
            }
    ipsm_profiles_note(read->context, profiles->horizons, &peat,
                       "of peat without a density, which took that of Hollis et al. (2012)");
    ipsm_profiles_note(
        read->context, profiles->horizons, &bridged,
        "without a density or coarse fragments, which took those of the horizons around");
}

// Names the column that a wanted survey lacks, in some horizons or in all.
static tile_status check_surveys(const stock_reader *read, const char *stock)
{
    static const char *const ways[FACTORS] = {
        "",
        (". Fill it in, or estimate it in every survey alike, as in --derive 'bd = "
         "bd_manrique_jones(carbon)'"),
        ". Fill it in, with 0 where there are none, or leave it out of --stock"};
    const ipsm_profiles *profiles = read->profiles;
    const ipsm_times *times = profiles->times;
    for (int factor = 0; times && times->to >= 0 && factor < read->count; factor++) {
        bool known[IPSM_MOST_SURVEYS] = {0};
        ipsm_lines lacking = {0};
        for (const ipsm_profile *own = profiles->items; own < profiles->items + profiles->count;
             own++)
            for (size_t i = 0; i < own->count; i++) {
                size_t row = own->rows[i].row;
                known[own->site.survey] |= !isnan(read->values[factor][row]);
                if (isnan(read->values[factor][row]) && !isnan(read->values[CONTENT][row]) &&
                    read->values[COARSE][row] != 100)
                    ipsm_lines_add(&lacking, ipsm_table_line(profiles->horizons, row));
            }
        for (int survey = 0; survey < times->count; survey++)
            if (!known[survey] && ipsm_survey_is_wanted(times, survey))
                return tile_fail_as(
                    read->context->error, "survey_lacks_column(file, survey, column, target, _)",
                    "%s: the survey %s has no value of %s, which the stock %s needs%s",
                    profiles->horizons->path, times->labels[survey], read->names[factor], stock,
                    ways[factor]);
        ipsm_profiles_note(
            read->context, profiles->horizons, &lacking,
            CPLSPrintf("left out of the stock for want of %.100s", read->names[factor]));
    }
    return TILE_OK;
}

static tile_status multiply(stock_reader *read, ipsm_stock *stock)
{
    ipsm_target *target = &stock->column;
    size_t rows = read->profiles->horizons->rows;
    tile_error *error = read->context->error, doubts = {""};
    for (int factor = 0; factor < FACTORS; factor++)
        read->values[factor] = TILE_NEW(read->arena, double, rows);
    read->scratch = TILE_NEW(read->arena, double, rows + 1);
    target->values = TILE_NEW(read->arena, double, rows);
    stock->masses = TILE_NEW(read->arena, double, rows);
    if (read->arena->failed)
        return tile_no_memory(error);
    TILE_TRY(read_factor(read, DENSITY, &doubts));
    TILE_TRY(read_factor(read, CONTENT, &doubts));
    if (read->count > COARSE)
        TILE_TRY(read_factor(read, COARSE, &doubts));
    if (doubts.message[0])
        return tile_fail_as(error, "unit_unknown(file, _)",
                            "%s: %sA header such as 'carbon (g/kg)' settles it too",
                            read->profiles->horizons->path, doubts.message);
    fill_gaps(read);
    TILE_TRY(check_surveys(read, target->name));
    const char *unit = ipsm_given_unit(read->settings->table.units, target->name, true);
    target->unit = unit ? unit : "t/ha";
    double size = ipsm_unit_factor("t/ha", target->unit);
    if (isnan(size))
        return tile_misuse(error, "the stock %s is a mass per area, so --units cannot be %s",
                           target->name, unit);
    for (size_t row = 0; row < rows; row++) {
        double coarse = read->values[COARSE][row];
        // Rock holds nothing, and is seldom analysed. A hectare 1 cm deep is 100 m3.
        target->values[row] = coarse == 100
                                  ? 0
                                  : read->values[CONTENT][row] * read->values[DENSITY][row] *
                                        (1 - coarse / 100) / 10 * size;
        stock->masses[row] = coarse == 100 ? 0 : read->values[DENSITY][row] * (100 - coarse);
    }
    return TILE_OK;
}

tile_status ipsm_stock_read(ipsm_stock *stock, const char *name, const ipsm_profiles *profiles,
                            const ipsm_sample_settings *settings, const tile_context *context,
                            tile_arena *arena)
{
    *stock = (ipsm_stock){.column.name = name};
    ipsm_target *target = &stock->column;
    for (char **text = settings->stock; text && *text; text++) {
        const char *rest = "", *own = ipsm_definition_name(*text, &rest, arena);
        char **names = CSLTokenizeString2(
            rest, ",", CSLT_HONOURSTRINGS | CSLT_STRIPLEADSPACES | CSLT_STRIPENDSPACES);
        tile_status status = TILE_OK;
        if (!own || CSLCount(names) < 2 || CSLCount(names) > 3)
            status =
                tile_misuse(context->error,
                            "--stock takes NAME = CONTENT, DENSITY[, COARSE] with three columns "
                            "or two, not '%s'",
                            *text);
        else if (ipsm_same_name(own, name) && settings->classes)
            status =
                tile_misuse(context->error, "the stock %s cannot be mapped with --classes", name);
        else if (ipsm_same_name(own, name))
            status = multiply(&(stock_reader){profiles, settings, context, names, CSLCount(names),
                                              .arena = arena},
                              stock);
        CSLDestroy(names);
        TILE_TRY(status);
    }
    if (!target->values)
        return TILE_OK;
    TILE_TRY(ipsm_target_bound(target, &settings->constraints, context->error));
    target->lowest = fmax(target->lowest, 0);
    target->bounded = true;
    target->basis = IPSM_FIXED_DEPTH;
    return TILE_OK;
}

double ipsm_stock_sum(const ipsm_horizon *horizons, size_t count, double top, double bottom)
{
    double sum = 0;
    for (const ipsm_horizon *h = horizons; h < horizons + count; h++) {
        sum += h->value * fmax(0, fmin(bottom, h->bottom) - fmax(top, h->top));
        if (h == horizons)
            continue;
        double from = fmax(top, h[-1].bottom), to = fmin(bottom, h->top);
        if (to > from) {
            double share = ((from + to) / 2 - h[-1].bottom) / (h->top - h[-1].bottom);
            sum += (h[-1].value + share * (h->value - h[-1].value)) * (to - from);
        }
    }
    return sum;
}
