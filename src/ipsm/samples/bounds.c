// The limits of a property, as --bounds and --composition give them.
#include "ipsm/samples/samples.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>

// Laboratories' parts commonly miss 100 by less than this.
static const double USUAL_MISS = 10;

char **ipsm_composition_parts(const char *text)
{
    return CSLTokenizeString2(text, ",",
                              CSLT_HONOURSTRINGS | CSLT_STRIPLEADSPACES | CSLT_STRIPENDSPACES);
}

static bool is_part(const char *name, char **compositions)
{
    bool found = false;
    for (; compositions && *compositions; compositions++) {
        char **parts = ipsm_composition_parts(*compositions);
        for (char **part = parts; part && *part; part++)
            found = found || ipsm_same_name(*part, name);
        CSLDestroy(parts);
    }
    return found;
}

// Leaves the limit as it is if the text has none, and returns what follows.
static const char *parse_limit(const char *text, double *limit)
{
    char *end;
    double value = CPLStrtod(text, &end);
    if (end != text)
        *limit = value;
    return end + strspn(end, " ");
}

static bool parse_range(const char *text, double *lowest, double *highest)
{
    *lowest = -INFINITY;
    *highest = INFINITY;
    text = parse_limit(text, lowest);
    return *text == ':' && !*parse_limit(text + 1, highest) && *lowest < *highest;
}

tile_status ipsm_target_bound(ipsm_target *target, const ipsm_constraints *constraints,
                              tile_error *error)
{
    const char *name = target->property ? target->property : target->name;
    bool named = false, part = is_part(name, constraints->composition);
    target->lowest = part ? 0 : -INFINITY;
    target->highest = part ? 100 : INFINITY;
    for (char **text = constraints->bounds; text && *text; text++) {
        const char *sign = strrchr(*text, '=');
        double lowest, highest;
        if (!parse_range(sign ? sign + 1 : *text, &lowest, &highest))
            return tile_misuse(error,
                               "--bounds takes [COL=]LOW:HIGH with LOW below HIGH, as in "
                               "clay=0:100 or 0:, not '%s'",
                               *text);
        // Bounds that name the column come before those for all columns.
        if (sign ? !ipsm_value_for(*text, name) : named)
            continue;
        named = sign != NULL;
        target->lowest = part ? fmax(lowest, 0) : lowest;
        target->highest = part ? fmin(highest, 100) : highest;
    }
    target->bounded = !target->categories && !ipsm_is_change(target) &&
                      (isfinite(target->lowest) || isfinite(target->highest));
    return TILE_OK;
}

// A map is held within its bounds, so values somewhat beyond them do no harm, and may be many. One
// that lies far beyond, or is nearly alone in doing so, is a mistake that would bend the map.
static tile_status screen_bounds(ipsm_target *target, const ipsm_table *table,
                                 const tile_context *context)
{
    double least = NAN, greatest = NAN, known = 0, beyond = 0;
    for (size_t row = 0; row < table->rows; row++) {
        double value = target->values[row];
        bool within = value >= target->lowest && value <= target->highest;
        known += !isnan(value);
        beyond += !isnan(value) && !within;
        least = within ? fmin(least, value) : least;
        greatest = within ? fmax(greatest, value) : greatest;
    }
    double width = isfinite(target->highest - target->lowest) ? target->highest - target->lowest
                                                              : fmax(greatest - least, 0);
    double slack = 10 * beyond > known ? width : width / 20;
    ipsm_lines kept = {0}, dropped = {0};
    for (size_t row = 0; row < table->rows; row++) {
        double excess =
            fmax(target->lowest - target->values[row], target->values[row] - target->highest);
        if (excess > 0)
            ipsm_lines_add(excess > slack ? &dropped : &kept, ipsm_table_line(table, row));
        target->values[row] = excess > slack ? NAN : target->values[row];
    }
    if (4 * (double)dropped.count > known && dropped.count > 2)
        return tile_fail_as(context->error,
                            "values_beyond_bounds(file, count, target, lowest, highest, lines)",
                            "%s: %zu values of %s lie far outside its bounds, %g to %g (%s); are "
                            "they in another unit?",
                            table->path, dropped.count, target->name, target->lowest,
                            target->highest, dropped.text);
    for (const ipsm_lines *lines = &kept; lines; lines = lines == &kept ? &dropped : NULL)
        if (lines->count > 0)
            tile_note(
                context->observer,
                "values_beyond_bounds(file, reason, count, _, target, lowest, highest, lines)",
                "%s: %s %zu value%s of %s outside its bounds, %g to %g (%s)", table->path,
                lines == &kept ? "kept" : "dropped", lines->count, lines->count == 1 ? "" : "s",
                target->name, target->lowest, target->highest, lines->text);
    return TILE_OK;
}

static tile_status add_parts(char **parts, const ipsm_table *table, double *sums, tile_error *error)
{
    for (; parts && *parts; parts++) {
        size_t column;
        TILE_TRY(ipsm_table_column(table, *parts, &column, error));
        for (size_t row = 0; row < table->rows; row++) {
            double value;
            TILE_TRY(ipsm_table_number(table, row, column, &value, error));
            sums[row] += value;
        }
    }
    return TILE_OK;
}

static tile_status screen_sums(ipsm_target *target, const char *text, const ipsm_table *table,
                               const double *sums, const tile_context *context)
{
    ipsm_lines far = {0};
    size_t whole = 0, unlike = 0;
    double worst = 100;
    for (size_t row = 0; row < table->rows; row++) {
        double miss = fabs(sums[row] - 100);
        whole += miss >= 0;
        unlike += miss > 50;
        worst = miss > fabs(worst - 100) ? sums[row] : worst;
        if (miss > USUAL_MISS) {
            ipsm_lines_add(&far, ipsm_table_line(table, row));
            target->values[row] = NAN;
        }
    }
    if (2 * unlike > whole || (2 * far.count > whole && far.count > 2))
        return tile_fail(context->error,
                         "%s: in most rows %s add up to nothing like 100, as to %g; the parts of a "
                         "--composition must be in percent, which --derive can make them",
                         table->path, text, worst);
    if (far.count > 0)
        tile_note(context->observer,
                  "parts_miss_whole(file, target, count, _, parts, tolerance, worst, lines)",
                  "%s: dropped %s in %zu row%s where %s add up to more than %g away from 100, at "
                  "worst to %g (%s)",
                  table->path, target->name, far.count, far.count == 1 ? "" : "s", text, USUAL_MISS,
                  worst, far.text);
    return TILE_OK;
}

tile_status ipsm_target_screen(ipsm_target *target, const ipsm_table *table,
                               const ipsm_constraints *constraints, const tile_context *context,
                               tile_arena *arena)
{
    for (char **text = constraints->composition; text && *text; text++) {
        if (!is_part(target->name, (char *[]){*text, NULL}))
            continue;
        char **parts = ipsm_composition_parts(*text);
        double *sums = TILE_NEW(arena, double, table->rows);
        tile_status status =
            CSLCount(parts) < 2
                ? tile_misuse(context->error, "--composition takes two or more targets, not '%s'",
                              *text)
            : sums ? add_parts(parts, table, sums, context->error)
                   : tile_no_memory(context->error);
        CSLDestroy(parts);
        TILE_TRY(status);
        TILE_TRY(screen_sums(target, *text, table, sums, context));
    }
    return target->bounded ? screen_bounds(target, table, context) : TILE_OK;
}
