// Quotes fields for CSV files.
#include "tiling/base/csv.h"

#include <stdlib.h>
#include <string.h>

static bool is_formula(const char *text)
{
    const char *start = text + strspn(text, " \t\r\n");
    if (!*start || !strchr("=+-@", *start))
        return false;
    char *end;
    (void)strtod(start, &end);
    return *end || start[strspn(start, "0123456789+-.eE")];
}

const char *tile_csv_field(tile_arena *arena, const char *text)
{
    if (!text || !text[0])
        return "";
    size_t length = strlen(text);
    bool formula = is_formula(text);
    bool quoted =
        formula || strpbrk(text, ",;\"\t\r\n") || text[0] == ' ' || text[length - 1] == ' ';
    char *field = TILE_NEW(arena, char, 2 * length + 4), *next = field;
    if (!field)
        return "";
    if (quoted)
        *next++ = '"';
    if (formula)
        *next++ = '\'';
    for (; *text; text++) {
        if (*text == '"')
            *next++ = '"';
        *next++ = *text;
    }
    if (quoted)
        *next = '"';
    return field;
}
