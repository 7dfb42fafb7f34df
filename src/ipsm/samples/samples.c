// Turns the columns of a table into samples.
#include "ipsm/samples/samples.h"

#include "base/sort.h"
#include "ipsm/samples/depths/profiles.h"
#include "ipsm/samples/helpers.h"
#include "ipsm/samples/join.h"
#include "ipsm/samples/times/times.h"
#include "tiling/input/stack.h"

#include <cpl_string.h>
#include <math.h>
#include <stdlib.h>

// A few whole numbers under a name such as soil_type are codes, whose mean is nothing.
static bool looks_like_codes(const ipsm_target *target, size_t count)
{
    static const char *const words[] = {"class", "type", "code", "group", "wrb", "series",
                                        "order", "soil", "unit", "taxon", NULL};
    char **parts = CSLTokenizeString2(target->name, " _-.", 0);
    bool named =
        !target->unit && *parts && CSLFindString((char **)words, parts[CSLCount(parts) - 1]) >= 0;
    CSLDestroy(parts);
    double seen[TILE_FEW_VALUES];
    size_t distinct = 0, known = 0;
    for (size_t i = 0; i < count && named; i++) {
        double value = target->values[i];
        size_t at = 0;
        while (at < distinct && seen[at] != value)
            at++;
        named = isnan(value) || (value == floor(value) && at < TILE_FEW_VALUES);
        known += isnan(value) ? 0 : 1;
        if (named && !isnan(value) && at == distinct)
            seen[distinct++] = value;
    }
    return named && distinct > 2 && known >= 3 * distinct;
}

tile_status ipsm_target_read(ipsm_target *target, int index, const ipsm_table *table,
                             const ipsm_sample_settings *settings, const tile_context *context,
                             tile_arena *arena)
{
    char **names = settings->table.target;
    if (CSLFindString(names, names[index]) != index)
        return tile_misuse(context->error, "the target %s is given twice", names[index]);
    *target = (ipsm_target){.name = names[index]};
    tile_error *error = context->error;
    size_t column;
    TILE_TRY(ipsm_table_column(table, target->name, &column, error));
    for (size_t i = 0; i < table->part_count && !(table->derived && table->derived[column]); i++)
        if (table->parts[i].columns[column] == SIZE_MAX)
            tile_note(context->observer, "column_absent(file, column)", "%s has no column '%s'",
                      table->parts[i].table.path, target->name);
    if (!(target->values = TILE_NEW(arena, double, table->rows)))
        return tile_no_memory(error);
    if (settings->classes)
        return ipsm_target_read_classes(target, table, column, context, arena);
    for (size_t row = 0; row < table->rows; row++)
        if (ipsm_table_number(table, row, column, &target->values[row], error) != TILE_OK)
            return tile_message_is(error, "not_a_number")
                       ? tile_fail(error, "%s; for class labels, add --classes", error->message)
                       : TILE_FAILED;
    ipsm_table_note_values(table, column, context);
    TILE_TRY(ipsm_column_unit(table, &settings->table, column, true, &target->unit, arena, error));
    if (looks_like_codes(target, table->rows))
        return tile_fail_as(error, "target_may_be_classes(file, target, _)",
                            "%s: %s holds a few whole numbers, which may be codes. Add --classes "
                            "if they are, or --units %s=1 if they are a quantity",
                            table->path, target->name, target->name);
    TILE_TRY(ipsm_target_bound(target, &settings->constraints, error));
    return ipsm_target_screen(target, table, &settings->constraints, context, arena);
}

// Tukey's outer fences. Soil properties are skewed, so a positive one also has those of its
// logarithms, and the wider count.
bool ipsm_target_summarise(const ipsm_target *target, size_t count, ipsm_target_summary *summary)
{
    double *sorted = calloc(count + 1, sizeof *sorted);
    size_t known = 0;
    for (size_t i = 0; sorted && i < count; i++)
        if (!isnan(target->values[i]))
            sorted[known++] = target->values[i];
    *summary = (ipsm_target_summary){NAN, NAN, NAN, {NAN, NAN}};
    if (known > 0) {
        tile_sort_doubles(sorted, known);
        double low = sorted[known / 4], high = sorted[known * 3 / 4],
               reach = high > low ? 3 * (high - low) : INFINITY;
        *summary = (ipsm_target_summary){sorted[0],
                                         (sorted[(known - 1) / 2] + sorted[known / 2]) / 2,
                                         sorted[known - 1],
                                         {low - reach, high + reach}};
        if (low > 0)
            summary->fences[1] = fmax(high + reach, high * pow(high / low, 3));
    }
    bool done = sorted != NULL;
    free(sorted);
    return done;
}

static tile_status read_sites(ipsm_samples *samples, const ipsm_sample_settings *settings,
                              const tile_context *context, const tile_grid *grid, tile_arena *arena)
{
    const ipsm_table *table = samples->table;
    double *x = TILE_NEW(arena, double, table->rows), *y = TILE_NEW(arena, double, table->rows);
    if (arena->failed)
        return tile_no_memory(context->error);
    TILE_TRY(ipsm_table_sites(table, &settings->table, context, grid, x, y));
    for (size_t row = 0; row < table->rows; row++)
        samples->items[row] = (ipsm_sample){.line = ipsm_table_line(table, row),
                                            .row = row,
                                            .x = x[row],
                                            .y = y[row],
                                            .weight = 1,
                                            .cell = tile_grid_locate(grid, x[row], y[row])};
    return TILE_OK;
}

static tile_status read_weights(ipsm_samples *samples, const char *name, tile_error *error)
{
    size_t column;
    TILE_TRY(ipsm_table_column(samples->table, name, &column, error));
    for (ipsm_sample *sample = samples->items; sample < samples->items + samples->count; sample++) {
        TILE_TRY(ipsm_table_number(samples->table, sample->row, column, &sample->weight, error));
        if (sample->weight < 0)
            return tile_fail(error, "%s, line %lld: the weight is negative", samples->path,
                             (long long)sample->line);
    }
    return TILE_OK;
}

tile_status ipsm_samples_read_names(ipsm_samples *samples, const ipsm_sample_settings *settings,
                                    const tile_context *context)
{
    const char *name = settings->id ? settings->id : settings->profile;
    if (!name)
        return TILE_OK;
    size_t column;
    TILE_TRY(ipsm_table_column(samples->table, name, &column, context->error));
    for (ipsm_sample *sample = samples->items; sample < samples->items + samples->count; sample++)
        sample->name = ipsm_table_text(samples->table, sample->row, column);
    return TILE_OK;
}

tile_status ipsm_samples_take_sites(ipsm_samples *samples, const ipsm_sample_settings *settings,
                                    const tile_context *context, const ipsm_table *table,
                                    const tile_grid *grid, tile_arena *arena)
{
    const char *weight = settings->table.weight;
    *samples = (ipsm_samples){.path = table->path,
                              .table = table,
                              .items = TILE_NEW(arena, ipsm_sample, table->rows),
                              .count = table->rows};
    TILE_TRY(read_sites(samples, settings, context, grid, arena));
    return weight ? read_weights(samples, weight, context->error) : TILE_OK;
}

static tile_status read_surveys(ipsm_samples *samples, const ipsm_sample_settings *settings,
                                const tile_context *context, const tile_grid *grid,
                                tile_arena *arena)
{
    ipsm_calendar calendar;
    TILE_TRY(ipsm_calendar_read(&calendar, samples->table,
                                ipsm_number_points(samples->items, samples->count, arena), settings,
                                context, arena));
    samples->times = calendar.times;
    for (size_t i = 0; i < samples->count; i++)
        samples->items[i].survey = calendar.of_rows[i];
    return ipsm_visits_join(samples, grid, context, arena);
}

static tile_status take_targets(ipsm_samples *samples, const ipsm_sample_settings *settings,
                                const tile_context *context, const tile_grid *grid,
                                tile_arena *arena)
{
    const ipsm_table *table = samples->table;
    TILE_TRY(ipsm_samples_read_names(samples, settings, context));
    TILE_TRY(ipsm_is_timed(settings) ? read_surveys(samples, settings, context, grid, arena)
                                     : ipsm_visits_review(samples, settings, context, arena));
    samples->target_count = CSLCount(settings->table.target);
    if (!(samples->targets = TILE_NEW(arena, ipsm_target, samples->target_count)))
        return tile_no_memory(context->error);
    for (int i = 0; i < samples->target_count; i++) {
        TILE_TRY(ipsm_target_read(&samples->targets[i], i, table, settings, context, arena));
        TILE_TRY(ipsm_surveys_compare_units(samples, &samples->targets[i], true, settings, arena,
                                            context->error));
    }
    samples->columns = samples->targets;
    samples->column_count = samples->target_count;
    TILE_TRY(ipsm_helpers_check(settings, context->error));
    TILE_TRY(ipsm_helpers_read(samples, settings, context, arena));
    if (samples->times && !ipsm_visits_name_targets(samples, arena))
        return tile_no_memory(context->error);
    return ipsm_samples_find_repeats(samples, context);
}

tile_status ipsm_samples_take(ipsm_samples *samples, const ipsm_sample_settings *settings,
                              const tile_context *context, const ipsm_table *table,
                              const tile_grid *grid, tile_arena *arena)
{
    TILE_TRY(ipsm_samples_take_sites(samples, settings, context, table, grid, arena));
    return take_targets(samples, settings, context, grid, arena);
}

// Each row is a sample, at the place of its site.
static tile_status read_joined(ipsm_samples *samples, ipsm_sample_settings *settings,
                               const tile_context *context, const tile_grid *grid,
                               tile_arena *arena)
{
    ipsm_profiles joined;
    TILE_TRY(ipsm_profiles_read(&joined, settings, context, grid, arena));
    ipsm_table *table = joined.horizons;
    *samples =
        (ipsm_samples){table->path, table, TILE_NEW(arena, ipsm_sample, table->rows), table->rows};
    size_t *site_rows = TILE_NEW(arena, size_t, table->rows);
    if (arena->failed)
        return tile_no_memory(context->error);
    for (size_t row = 0; row < table->rows; row++) {
        samples->items[row] = (ipsm_sample){ipsm_table_line(table, row), row, NAN, NAN, 1, -1};
        site_rows[row] = SIZE_MAX;
    }
    for (const ipsm_profile *own = joined.items; own < joined.items + joined.count; own++)
        for (size_t i = 0; i < own->count; i++) {
            size_t row = own->rows[i].row;
            samples->items[row] = (ipsm_sample){
                ipsm_table_line(table, row), row, own->site.x, own->site.y, 1, own->site.cell};
            site_rows[row] = own->site.row;
        }
    if (!ipsm_join_columns(table, joined.sites, site_rows, arena))
        return tile_no_memory(context->error);
    if (settings->table.weight)
        TILE_TRY(read_weights(samples, settings->table.weight, context->error));
    return take_targets(samples, settings, context, grid, arena);
}

tile_status ipsm_samples_read(ipsm_samples *samples, const ipsm_sample_settings *settings,
                              const tile_context *context, const tile_grid *grid, tile_arena *arena)
{
    TILE_TRY(ipsm_times_check(settings, context->error));
    // Reading the table settles the names of the targets.
    ipsm_sample_settings settled = *settings;
    bool joined = settings->sites || settings->sites_layer;
    if (settings->depths || (settings->profile && !joined) || settings->top || settings->bottom ||
        settings->sample_depth || settings->stock || settings->depth_unit ||
        settings->lambda != IPSM_UNSET)
        return ipsm_depths_read(samples, &settled, context, grid, arena);
    if (joined)
        return read_joined(samples, &settled, context, grid, arena);
    ipsm_table *table = TILE_NEW(arena, ipsm_table, 1);
    if (!table)
        return tile_no_memory(context->error);
    TILE_TRY(ipsm_samples_read_table(table, &settled, context, NULL, arena));
    return ipsm_samples_take(samples, &settled, context, table, grid, arena);
}

bool ipsm_sample_informs(const ipsm_target *target, size_t sample)
{
    bool known = !isnan(ipsm_measured(target)[sample]);
    for (int h = 0; h < target->helper_count; h++)
        known = known || !isnan(target->helpers[h].values[sample]);
    return known;
}

// The chosen items of an array by sample, which may be NULL.
static void *select_items(const void *items, size_t size, const bool *chosen, size_t count,
                          tile_arena *arena)
{
    char *copy = items ? tile_arena_take(arena, count, size) : NULL;
    for (size_t i = 0, kept = 0; copy && i < count; i++)
        if (chosen[i])
            memcpy(copy + kept++ * size, (const char *)items + i * size, size);
    return copy;
}

static ipsm_target select_values(const ipsm_target *target, const bool *chosen, size_t count,
                                 tile_arena *arena)
{
    ipsm_target copy = *target;
    copy.values = select_items(target->values, sizeof(double), chosen, count, arena);
    copy.errors = select_items(target->errors, sizeof(double), chosen, count, arena);
    copy.visits = select_items(target->visits, sizeof(double), chosen, count, arena);
    copy.masses = select_items(target->masses, sizeof *copy.masses, chosen, count, arena);
    copy.helpers = TILE_NEW(arena, ipsm_helper, target->helper_count);
    for (int h = 0; copy.helpers && h < target->helper_count; h++)
        copy.helpers[h] = (ipsm_helper){
            target->helpers[h].name,
            select_items(target->helpers[h].values, sizeof(double), chosen, count, arena)};
    return copy;
}

bool ipsm_samples_select(ipsm_samples *copy, const ipsm_samples *samples, const bool *chosen,
                         tile_arena *arena)
{
    ipsm_samples fresh = *samples;
    fresh.items = select_items(samples->items, sizeof *fresh.items, chosen, samples->count, arena);
    fresh.targets = TILE_NEW(arena, ipsm_target, samples->target_count);
    for (int t = 0; t < samples->target_count && !arena->failed; t++)
        fresh.targets[t] = select_values(&samples->targets[t], chosen, samples->count, arena);
    if (arena->failed)
        return false;
    fresh.count = 0;
    for (size_t i = 0; i < samples->count; i++)
        fresh.count += chosen[i];
    *copy = fresh;
    return true;
}
