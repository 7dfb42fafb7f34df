// Writes the lines of patches.csv. A noisy map has millions, and printf would take several times
// as long over them as finding and measuring the patches does.
#include "ipsm/patches/patches.h"

#include <math.h>

enum {
    FIELD = 32,
    FIELDS = 8
};

// Writes units of 10^-decimals, without trailing zeros, and then a comma.
static char *put_digits(char *at, int64_t units, int decimals)
{
    char digits[FIELD];
    int count = 0, dropped = 0;
    if (units < 0)
        *at++ = '-';
    for (uint64_t rest = (uint64_t)(units < 0 ? -units : units); rest || count <= decimals;
         rest /= 10)
        digits[count++] = (char)('0' + rest % 10);
    while (dropped < decimals && digits[dropped] == '0')
        dropped++;
    while (count > dropped) {
        if (count-- == decimals)
            *at++ = '.';
        *at++ = digits[count];
    }
    *at++ = ',';
    return at;
}

static char *put_number(char *at, double value)
{
    if (fabs(value) < 1e15 && value == (double)(int64_t)value)
        return put_digits(at, (int64_t)value, 0);
    if (fabs(value) >= 0.1 && fabs(value) < 1e7)
        return put_digits(at, llrint(value * 1e8), 8);
    return at + snprintf(at, FIELD, "%.15g,", value);
}

void ipsm_patch_table_start(FILE *out, bool radii)
{
    fprintf(out, "id,value,cells,area,perimeter,x,y%s\n", radii ? ",radius_squared" : "");
}

void ipsm_patch_table_add(FILE *out, const ma_patch *patch, const tile_layer *layer)
{
    const double fields[FIELDS] = {(double)patch->id,
                                   tile_layer_value(layer, patch->value),
                                   (double)patch->cells,
                                   patch->area,
                                   patch->perimeter,
                                   patch->x,
                                   patch->y,
                                   patch->radius_squared};
    char line[FIELDS * FIELD], *at = line;
    for (int i = 0; i < (isnan(patch->radius_squared) ? FIELDS - 1 : FIELDS); i++)
        at = put_number(at, fields[i]);
    at[-1] = '\n';
    fwrite(line, 1, (size_t)(at - line), out);
}
