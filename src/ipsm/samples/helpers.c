// Reads the columns of --auxiliary and --error.
#include "ipsm/samples/helpers.h"

#include "ipsm/table/units.h"

#include <cpl_string.h>
#include <math.h>

enum {
    MOST_AUXILIARY = 100
};

tile_status ipsm_helpers_check(const ipsm_sample_settings *settings, tile_error *error)
{
    if (settings->classes && (settings->auxiliary || settings->errors))
        return tile_misuse(error, "--%s is for properties, not for --classes",
                           settings->auxiliary ? "auxiliary" : "error");
    if (CSLCount(settings->auxiliary) > MOST_AUXILIARY)
        return tile_misuse(error, "--auxiliary takes at most %d columns", MOST_AUXILIARY);
    for (char **entry = settings->errors; entry && *entry; entry++) {
        bool meant = !strchr(*entry, '=') && CSLCount(settings->table.target) == 1;
        for (char **target = settings->table.target; target && *target; target++)
            meant = meant || (strchr(*entry, '=') && ipsm_value_for(*entry, *target));
        if (!meant)
            return tile_misuse(error, "--error %s must name its target, as in --error clay=clay_sd",
                               *entry);
    }
    return TILE_OK;
}

tile_status ipsm_helper_read(ipsm_target *helper, const char *name, const ipsm_table *table,
                             const tile_context *context, tile_arena *arena)
{
    size_t column;
    TILE_TRY(ipsm_table_column(table, name, &column, context->error));
    *helper = (ipsm_target){.name = name, .values = TILE_NEW(arena, double, table->rows)};
    if (!helper->values)
        return tile_no_memory(context->error);
    for (size_t row = 0; row < table->rows; row++)
        TILE_TRY(ipsm_table_number(table, row, column, &helper->values[row], context->error));
    ipsm_table_note_values(table, column, context);
    return TILE_OK;
}

tile_status ipsm_errors_read(ipsm_target *errors, const ipsm_target *target,
                             const ipsm_table *table, const ipsm_sample_settings *settings,
                             const tile_context *context, tile_arena *arena)
{
    const char *name = NULL, *unit;
    *errors = (ipsm_target){0};
    for (char **entry = settings->errors; entry && *entry; entry++)
        if (ipsm_value_for(*entry, target->name))
            name = ipsm_value_for(*entry, target->name);
    if (!name)
        return TILE_OK;
    size_t column;
    TILE_TRY(ipsm_helper_read(errors, name, table, context, arena));
    TILE_TRY(ipsm_table_column(table, name, &column, context->error));
    TILE_TRY(
        ipsm_column_unit(table, &settings->table, column, false, &unit, arena, context->error));
    double factor = unit && target->unit && !ipsm_same_unit(unit, target->unit)
                        ? ipsm_unit_factor(unit, target->unit)
                        : 1;
    if (isnan(factor))
        return tile_fail(context->error, "%s: %s is in %s, so it is no error of %s, which is in %s",
                         table->path, name, unit, target->name, target->unit);
    for (size_t row = 0; row < table->rows; row++) {
        double *error = &errors->values[row];
        if (*error < 0)
            return tile_fail(context->error, "%s, line %lld: %s is an SD, and cannot be negative",
                             table->path, (long long)ipsm_table_line(table, row), name);
        // A value from the laboratory has no entry.
        *error = isnan(target->values[row]) ? NAN : isnan(*error) ? 0 : *error * factor;
    }
    return TILE_OK;
}

bool ipsm_target_add_helper(ipsm_target *target, const ipsm_target *helper, tile_arena *arena)
{
    if (ipsm_names_column(helper->name, target->name) ||
        ipsm_names_column(target->name, helper->name))
        return true;
    ipsm_helper *helpers = TILE_NEW(arena, ipsm_helper, target->helper_count + 1);
    for (int h = 0; helpers && h < target->helper_count; h++)
        helpers[h] = target->helpers[h];
    if (helpers)
        helpers[target->helper_count++] = (ipsm_helper){helper->name, helper->values};
    target->helpers = helpers;
    return helpers;
}

tile_status ipsm_helpers_read(ipsm_samples *samples, const ipsm_sample_settings *settings,
                              const tile_context *context, tile_arena *arena)
{
    ipsm_target column, *end = samples->targets + samples->target_count;
    for (ipsm_target *target = samples->targets; target < end; target++) {
        TILE_TRY(ipsm_errors_read(&column, target, samples->table, settings, context, arena));
        target->errors = column.values;
    }
    for (char **name = ipsm_join_names(settings->auxiliary, samples->table, arena); name && *name;
         name++) {
        TILE_TRY(ipsm_helper_read(&column, *name, samples->table, context, arena));
        for (ipsm_target *target = samples->targets; target < end && !arena->failed; target++)
            ipsm_target_add_helper(target, &column, arena);
    }
    return arena->failed ? tile_no_memory(context->error) : TILE_OK;
}
