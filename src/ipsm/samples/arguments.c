// Converts the arguments of pedotransfer functions to the units that those take.
#include "ipsm/samples/samples.h"
#include "ipsm/table/units.h"

#include <cpl_conv.h>
#include <ctype.h>
#include <math.h>
#include <string.h>

// The next call of a pedotransfer function, or NULL.
static const char *next_call(const char *text)
{
    const char *density = strstr(text, "bd_"), *water = strstr(text, "awc_");
    return density && (!water || density < water) ? density : water;
}

// Up to the comma or the bracket that ends it.
static size_t length_of_argument(const char *text)
{
    const char *at = text;
    for (int depth = 0; *at && (depth > 0 || !strchr(",)", *at)); at++) {
        const char *closing = strchr("\"'", *at) ? strchr(at + 1, *at) : NULL;
        depth += (strchr("([", *at) != NULL) - (strchr(")]", *at) != NULL);
        at = closing ? closing : at;
    }
    return (size_t)(at - text);
}

// What an argument is made of.
typedef struct {
    const char *foreign; // a name in it that has another unit than is needed, or NULL
    double factor;       // that converts it
    int parts;           // names, numbers and operators
    bool has_factor;     // one of its numbers converts it already
} call_argument;

static call_argument read_argument(const char *text, const char *end, const char *needed,
                                   ipsm_unit_lookup *unit_of, const void *context,
                                   tile_arena *arena)
{
    call_argument argument = {0};
    for (const char *at = text, *next; at < end; at = next) {
        const char *closing = strchr("\"'", *at) ? strchr(at + 1, *at) : NULL;
        for (next = at; isalnum((unsigned char)*next) || *next == '_' || *next == '.';)
            next++;
        const char *word = closing
                               ? tile_arena_format(arena, "%.*s", (int)(closing - at - 1), at + 1)
                               : tile_arena_format(arena, "%.*s", (int)(next - at), at);
        next = closing ? closing + 1 : TILE_MAX(next, at + 1);
        if (!word || strchr(" ()", *at) || (*next == '(' && strcmp(word, "column") == 0))
            continue;
        argument.parts++;
        double factor = *word && (closing || *next != '(')
                            ? ipsm_unit_factor(unit_of(context, word), needed)
                            : NAN;
        if (!isnan(factor) && factor != 1) {
            argument.foreign = word;
            argument.factor = factor;
        }
    }
    for (const char *at = text; argument.foreign && at < end; at++) {
        if (!isdigit((unsigned char)*at) ||
            (at > text && (isalnum((unsigned char)at[-1]) || strchr("_.", at[-1]))))
            continue;
        const char *sign = at;
        while (sign > text && *--sign == ' ')
            ;
        double number = *sign == '/' ? 1 / CPLAtof(at) : CPLAtof(at);
        bool multiplies = *sign == '/' || *sign == '*' || at[strspn(at, "0123456789. ")] == '*';
        argument.has_factor |= fabs(number / argument.factor - 1) < 1e-9 && multiplies;
    }
    return argument;
}

tile_status ipsm_convert_arguments(const char **expression, ipsm_unit_lookup *unit_of,
                                   const void *context, tile_arena *arena, tile_error *error)
{
    const char *converted = "", *done = *expression;
    for (const char *at = done; converted && (at = next_call(at));) {
        while (isalnum((unsigned char)*at) || *at == '_')
            at++;
        for (int index = 0; converted && *at == (index ? ',' : '('); index++) {
            const char *first = at + 1, *needed = index ? "%" : "g/kg";
            at = first + length_of_argument(first);
            call_argument argument = read_argument(first, at, needed, unit_of, context, arena);
            if (!argument.foreign || argument.has_factor)
                continue;
            if (argument.parts > 1)
                return tile_misuse_as(
                    error, "argument_in_other_unit(argument, needed, name, unit, _, _)",
                    "'%.80s' must be in %s, but %s is in %s, and ipsm cannot tell whether you have "
                    "converted it. Give the name alone, or write %s * %g",
                    tile_arena_format(arena, "%.*s", (int)(at - first), first), needed,
                    argument.foreign, unit_of(context, argument.foreign), argument.foreign,
                    argument.factor);
            converted = tile_arena_format(arena, "%s%.*s * %.15g", converted, (int)(at - done),
                                          done, argument.factor);
            done = at;
        }
    }
    *expression = converted ? tile_arena_format(arena, "%s%s", converted, done) : NULL;
    return arena->failed ? tile_no_memory(error) : TILE_OK;
}
