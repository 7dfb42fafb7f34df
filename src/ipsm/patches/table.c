// Writes the lines of patches.csv. A noisy map has millions, and printf would take several times
// as long over them as finding and measuring the patches does.
#include "ipsm/patches/patches.h"

#include <endian.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIELDS = 8,
    EIGHT_DIGITS = 100000000
};

// The eight digits of a number, one in each byte, with the first in the lowest. Each step halves
// all groups of digits at once, dividing by a multiplication and a shift.
static inline uint64_t spread_digits(uint64_t number)
{
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007F0000007F;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000F000F000F000F;
    return tens | (twos - 10 * tens) << 8;
}

static void put_eight(char *at, uint64_t digits)
{
    uint64_t text = htole64(digits | 0x3030303030303030);
    memcpy(at, &text, sizeof text);
}

// For up to eight digits. It may scribble past them.
static char *put_whole(char *at, uint64_t number)
{
    uint64_t digits = spread_digits(number);
    int zeros = __builtin_ctzll(digits | 1ULL << 56) / 8;
    put_eight(at, digits >> 8 * zeros);
    return at + 8 - zeros;
}

// To eight decimals without trailing zeros, and then a comma.
static char *put_number(char *at, double value)
{
    double size = fabs(value);
    if ((size >= EIGHT_DIGITS - 1) | ((size < 0.1) & (size > 0)))
        return at + snprintf(at, IPSM_PATCH_FIELD, "%.15g,", value);
    uint64_t units = (uint64_t)llrint(size * EIGHT_DIGITS);
    *at = '-';
    at = put_whole(at + (value < 0), units / EIGHT_DIGITS);
    if (units % EIGHT_DIGITS > 0) {
        uint64_t decimals = spread_digits(units % EIGHT_DIGITS);
        *at = '.';
        put_eight(at + 1, decimals);
        at += 9 - __builtin_clzll(decimals) / 8;
    }
    *at = ',';
    return at + 1;
}

void ipsm_patch_value_text(double value, char text[IPSM_PATCH_FIELD])
{
    bool single = value != floor(value) && value == (float)value;
    for (int digits = single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, IPSM_PATCH_FIELD, "%.*g", digits, value);
        if (single ? strtof(text, NULL) == value : strtod(text, NULL) == value)
            break;
    }
}

void ipsm_patch_table_start(FILE *out, bool radii)
{
    fprintf(out, "id,value,cells,area,perimeter,x,y%s\n", radii ? ",radius_squared" : "");
}

void ipsm_patch_table_add(FILE *out, const ma_patch *patch, const char *value)
{
    const double figures[] = {
        (double)patch->cells, patch->area, patch->perimeter, patch->x, patch->y,
        patch->radius_squared};
    char line[FIELDS * IPSM_PATCH_FIELD];
    char *at = stpcpy(put_number(line, (double)patch->id), value);
    *at++ = ',';
    for (size_t i = 0; i < TILE_COUNT(figures) && !isnan(figures[i]); i++)
        at = put_number(at, figures[i]);
    at[-1] = '\n';
    fwrite_unlocked(line, 1, (size_t)(at - line), out);
}
