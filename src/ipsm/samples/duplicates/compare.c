// Compares the depths and values of two entities.
#include "ipsm/samples/duplicates/entities.h"

#include <math.h>

enum {
    LEAST_ROUNDED = 6 // different numbers, for values that are not the same but only fit
};

// Of a profile's whole depth. It allows for depths in whole inches.
static const double DEPTH_TOLERANCE = 0.03;

// The ratios between mm, cm, inches, feet and m.
static bool is_change_of_unit(double ratio)
{
    static const double factors[] = {10, 100, 1000, 2.54, 25.4, 39.37, 30.48, 304.8, 12, 3.281};
    ratio = fmax(ratio, 1 / ratio);
    for (size_t i = 0; i < TILE_COUNT(factors); i++)
        if (fabs(ratio / factors[i] - 1) <= DEPTH_TOLERANCE)
            return true;
    return false;
}

static unsigned compare_depths(const ipsm_layer_row *a, const ipsm_layer_row *b, size_t count)
{
    double depth = a[count - 1].bottom, ratio = depth / b[count - 1].bottom;
    bool converted = is_change_of_unit(ratio);
    double scale = converted ? ratio : 1, tolerance = DEPTH_TOLERANCE * fabs(depth);
    for (size_t i = 0; i < count; i++)
        if (fabs(a[i].top - scale * b[i].top) > tolerance ||
            fabs(a[i].bottom - scale * b[i].bottom) > tolerance)
            return 0;
    return converted ? IPSM_OTHER_DEPTH_UNIT : IPSM_SAME_DEPTHS;
}

// Whether one is the other with fewer decimals.
static bool differ_by_rounding(double a, double b)
{
    for (int scale = 1; scale <= 1000 && fabs(a - b) * scale <= 0.500001; scale *= 10)
        if (fabs(a * scale - rint(a * scale)) < 1e-6 || fabs(b * scale - rint(b * scale)) < 1e-6)
            return true;
    return false;
}

// How many values both have, or 0 if any two of them conflict.
static size_t count_fitting(const double *a, const double *b, size_t count)
{
    size_t fitting = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(a[i]) || isnan(b[i]))
            continue;
        if (a[i] != b[i] && !differ_by_rounding(a[i], b[i]))
            return 0;
        fitting++;
    }
    return fitting;
}

unsigned ipsm_entities_compare(const ipsm_entities *entities, const ipsm_entity *a,
                               const ipsm_entity *b)
{
    bool same = ipsm_share_key(a, b, IPSM_KEY_VALUES), named = ipsm_share_key(a, b, IPSM_KEY_NAME);
    // A site's visits may well agree. Each file numbers its own surveys.
    if ((a->samples == b->samples && a->sample->survey != b->sample->survey) ||
        a->value_count != b->value_count ||
        (!same && !named && TILE_MIN(a->numbers, b->numbers) < LEAST_ROUNDED) ||
        (!same &&
         count_fitting(a->values, b->values, a->value_count) < (named ? 1 : LEAST_ROUNDED)))
        return 0;
    unsigned reasons = 0;
    if (a->profile) {
        reasons = compare_depths(a->profile->rows, b->profile->rows, a->profile->count);
        if (!reasons)
            return 0;
    }
    if (a->numbers > 0)
        reasons |= same ? IPSM_SAME_VALUES : IPSM_ROUNDED_VALUES;
    else if (!ipsm_share_key(a, b, IPSM_KEY_DEPTHS))
        return 0;
    if (named)
        reasons |= IPSM_SAME_NAME;
    if (a->keys[IPSM_KEY_RARE_VALUES] && b->keys[IPSM_KEY_RARE_VALUES])
        reasons |= IPSM_RARE_VALUES;
    if (ipsm_squared_distance(a->place, b->place) <= entities->same_place * entities->same_place)
        reasons |= IPSM_SAME_PLACE;
    return reasons;
}
