// Sums cells exactly at vector speed.
//
// A double holds the sum of 512 floats without rounding if their exponents lie within 18 of each
// other, and two doubles hold the sum of their squares. Cells are added in such bands, from the
// largest down; there is seldom more than one.
#include "mapalg/operations/moments.h"

#include <math.h>
#include <string.h>

enum {
    RUN = 512,
    LANES = 16,
    BAND = 18,
    INFINITE = 0x7F800000,
    MAGNITUDE = 0x7FFFFFFF
};

static inline int32_t bits_of(float value)
{
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of(int32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Maps floats to integers of the same order, and back.
static inline int32_t ordered(int32_t bits)
{
    return bits < 0 ? bits ^ MAGNITUDE : bits;
}

// Adds the band that ends at `largest`, and returns the largest magnitude below it.
static int32_t add_band(ma_moments *moments, const float *cells, size_t count, int32_t largest)
{
    int top = largest >> 23;
    int32_t least = top > BAND ? (top - BAND) << 23 : 1, next = 0;
    // Adding and taking away this much rounds a square to the upper double's last place.
    double unit = float_of((top ? top : 1) << 23), splitter = unit * unit * 0x1.8p11;
    double sum = 0, upper = 0, lower = 0;
#pragma omp simd reduction(+ : sum, upper, lower) reduction(max : next) simdlen(LANES)
    for (size_t i = 0; i < count; i++) {
        int32_t bits = bits_of(cells[i]), magnitude = bits & MAGNITUDE;
        double value = float_of(((magnitude >= least) & (magnitude <= largest)) ? bits : 0);
        double square = value * value, high = (square + splitter) - splitter;
        sum += value;
        upper += high;
        lower += square - high;
        int32_t below = magnitude < least ? magnitude : 0;
        next = below > next ? below : next;
    }
    ma_exact_add(&moments->sum, sum);
    ma_exact_add(&moments->squares, upper);
    ma_exact_add(&moments->squares, lower);
    return next;
}

static void add_run(ma_moments *moments, const float *cells, const float *mask, size_t count)
{
    _Alignas(64) float kept[RUN];
    int32_t valid = 0, largest = 0, min = INT32_MAX, max = INT32_MIN;
#pragma omp simd reduction(+ : valid) reduction(max : largest, max) reduction(min : min)
    for (size_t i = 0; i < count; i++) {
        int32_t bits = bits_of(cells[i]), magnitude = bits & MAGNITUDE;
        int32_t keep = -((magnitude <= INFINITE) & ((bits_of(mask[i]) & MAGNITUDE) <= INFINITE));
        int32_t low = (ordered(bits) & keep) | (INT32_MAX & ~keep);
        int32_t high = (ordered(bits) & keep) | (INT32_MIN & ~keep);
        int32_t finite = magnitude & keep & -(magnitude < INFINITE);
        kept[i] = float_of(bits & keep);
        valid -= keep;
        min = low < min ? low : min;
        max = high > max ? high : max;
        largest = finite > largest ? finite : largest;
    }
    if (valid == 0)
        return;
    float least = float_of(ordered(min)), most = float_of(ordered(max));
    moments->min = moments->count && moments->min < least ? moments->min : least;
    moments->max = moments->count && moments->max > most ? moments->max : most;
    moments->count += valid;
    while (largest > 0)
        largest = add_band(moments, kept, count, largest);
}

void TILE_TIERED(ma_moments_add)(ma_moments *moments, const float *cells, const float *mask,
                                 size_t count)
{
    for (size_t done = 0; done < count; done += RUN)
        add_run(moments, cells + done, (mask ? mask : cells) + done,
                count - done < RUN ? count - done : RUN);
}
