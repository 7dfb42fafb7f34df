// The limits of a property, as --bounds and --composition give them.
#include "ipsm/data/samples/samples.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>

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

tile_status ipsm_target_bound(ipsm_target *target, const ipsm_settings *settings, tile_error *error)
{
    const char *name = target->property ? target->property : target->name;
    bool named = false, part = is_part(name, settings->composition);
    target->lowest = part ? 0 : -INFINITY;
    target->highest = part ? 100 : INFINITY;
    for (char **text = settings->bounds; text && *text; text++) {
        const char *sign = strrchr(*text, '=');
        double lowest, highest;
        if (!parse_range(sign ? sign + 1 : *text, &lowest, &highest))
            return tile_misuse(error,
                               "--bounds takes [COL=]LOW:HIGH with LOW below HIGH, as in "
                               "clay=0:100 or 0:, not '%s'",
                               *text);
        // Bounds that name the column come before those for all columns.
        if (sign ? !ipsm_same_name(CPLSPrintf("%.*s", (int)TILE_MIN(sign - *text, 4000), *text),
                                   name)
                 : named)
            continue;
        named = sign != NULL;
        target->lowest = part ? fmax(lowest, 0) : lowest;
        target->highest = part ? fmin(highest, 100) : highest;
    }
    target->bounded =
        !target->categories && (isfinite(target->lowest) || isfinite(target->highest));
    return TILE_OK;
}
