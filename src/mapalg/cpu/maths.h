// Elementary functions as short series without branches, which the compiler vectorises where it
// would leave libm's scalar. Each is within 4 units in the last place, and null stays null.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define MA_INLINE static inline __attribute__((always_inline))

// Adding one of these rounds a small number to a whole one, and leaves it in the last bits.
#define ROUNDER 0x1.8p23f
#define WIDE_ROUNDER 0x1.8p52

// Sines of larger angles, and remainders of larger quotients, are left to libm.
#define LARGEST_ANGLE 1e6f
#define LARGEST_QUOTIENT 1e8f

MA_INLINE uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

MA_INLINE float float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

MA_INLINE float vector_round(float x)
{
    return truncf(x + copysignf(0x1.fffffep-2f, x));
}

MA_INLINE float vector_fmod(float x, float y)
{
    float rest = copysignf((float)(x - trunc((double)x / y) * y), x);
    return fabsf(x) < fabsf(y) ? x : rest;
}

MA_INLINE float vector_hypot(float x, float y)
{
    float size = fabsf(x) + fabsf(y);
    float scale = size > 0x1p60f ? 0x1p-70f : size < 0x1p-60f ? 0x1p90f : 1;
    float back = size > 0x1p60f ? 0x1p70f : size < 0x1p-60f ? 0x1p-90f : 1;
    x *= scale;
    y *= scale;
    return sqrtf(x * x + y * y) * back;
}

MA_INLINE float vector_exp(float x)
{
    x = x < -105 ? -105 : x;
    x = x > 89 ? 89 : x;
    float shifted = x * (float)M_LOG2E + ROUNDER, k = shifted - ROUNDER;
    float r = x - k * 0x1.62ep-1f - k * (float)(M_LN2 - 0x1.62ep-1);
    float tail = 1.f / 24 + r * (1.f / 120 + r * (1.f / 720 + r * (1.f / 5040)));
    float series = 1 + (r + r * r * (0.5f + r * (1.f / 6 + r * tail)));
    // In two halves, the power of two reaches both overflow and the subnormal numbers.
    uint32_t exponents = bits_of(shifted) - bits_of(ROUNDER) + 254, half = exponents / 2;
    return series * float_of(half << 23) * float_of((exponents - half) << 23);
}

// x is the result, which lies within a factor of root 2 of 1, times 2 to the *exponent.
MA_INLINE float split(float x, float *exponent)
{
    bool tiny = x < 0x1p-126f;
    uint32_t root_half = bits_of((float)M_SQRT1_2);
    uint32_t bits = bits_of(x * (tiny ? 0x1p24f : 1)) + (bits_of(1) - root_half);
    *exponent = (float)(int32_t)(bits >> 23) - (tiny ? 151.f : 127.f);
    return float_of((bits & 0x7FFFFF) + root_half);
}

MA_INLINE float vector_log(float x)
{
    float exponent, f = split(x, &exponent) - 1, s = f / (f + 2), z = s * s;
    float rest = z * (2.f / 3 + z * (2.f / 5 + z * (2.f / 7 + z * (2.f / 9))));
    float small = f - s * (f - rest) + exponent * (float)(M_LN2 - 0x1.62ep-1);
    return x < INFINITY ? small + exponent * 0x1.62ep-1f : x;
}

// These two have digits to spare, so that whole powers and their logarithms come out whole.
MA_INLINE double wide_log2(float x)
{
    float exponent;
    double m = split(x, &exponent), s = (m - 1) / (m + 1), z = s * s;
    double tail = 1. / 9 + z * (1. / 11 + z * (1. / 13 + z * (1. / 15)));
    double series = 1 + z * (1. / 3 + z * (1. / 5 + z * (1. / 7 + z * tail)));
    exponent = x < INFINITY ? exponent : x;
    return (x == 0 ? -INFINITY : exponent) + 2 * M_LOG2E * s * series;
}

MA_INLINE double wide_exp2(double x)
{
    x = x < -200 ? -200 : x;
    x = x > 200 ? 200 : x;
    double shifted = x + WIDE_ROUNDER, r = (x - (shifted - WIDE_ROUNDER)) * M_LN2, scale;
    double tail = 1. / 720 + r * (1. / 5040 + r * (1. / 40320 + r * (1. / 362880)));
    double series =
        1 + r * (1 + r * (0.5 + r * (1. / 6 + r * (1. / 24 + r * (1. / 120 + r * tail)))));
    uint64_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 1023) << 52;
    memcpy(&scale, &bits, sizeof scale);
    return series * scale;
}

MA_INLINE float vector_pow(float x, float y)
{
    float size = (float)wide_exp2(y * wide_log2(fabsf(x)));
    size = ((y == 0) | (fabsf(x) == 1)) ? 1 : size;
    bool whole = truncf(y) == y, odd = whole & (truncf(y / 2) != y / 2);
    size = odd ? copysignf(size, x) : size;
    return ((x < 0) & (x > -INFINITY) & !whole) ? NAN : size;
}

MA_INLINE float vector_sinh(float x)
{
    double e = wide_exp2(x * M_LOG2E);
    float value = (float)((e - 1 / e) / 2);
    return fabsf(x) < 1e-4f ? x : value;
}

MA_INLINE float vector_cosh(float x)
{
    double e = wide_exp2(x * M_LOG2E);
    return (float)((e + 1 / e) / 2);
}

MA_INLINE float vector_tanh(float x)
{
    double e = wide_exp2(x * (2 * M_LOG2E));
    float value = (float)((e - 1) / (e + 1));
    return fabsf(x) < 1e-4f ? x : value;
}

// The sine of x plus some right angles.
MA_INLINE float turned_sine(float x, uint32_t right_angles)
{
    float shifted = x * (float)M_2_PI + ROUNDER, k = shifted - ROUNDER;
    // The first part of pi / 2 is short enough for its product to be exact.
    float r = (float)(x - k * 0x1.921fb544p0 - k * 6.077100506506192e-11), z = r * r;
    float sine = r + r * z * (-1.f / 6 + z * (1.f / 120 + z * (-1.f / 5040 + z * (1.f / 362880))));
    float tail = -1.f / 720 + z * (1.f / 40320 + z * (-1.f / 3628800));
    float cosine = 1 + z * (-0.5f + z * (1.f / 24 + z * tail));
    uint32_t quadrant = bits_of(shifted) + right_angles;
    return float_of(bits_of(quadrant & 1 ? cosine : sine) ^ (quadrant & 2) << 30);
}

// For a tangent of at most a quarter of a right angle.
MA_INLINE float small_atan(float t)
{
    float z = t * t, tail = -1.f / 11 + z * (1.f / 13 + z * (-1.f / 15 + z * (1.f / 17)));
    return t + t * z * (-1.f / 3 + z * (1.f / 5 + z * (-1.f / 7 + z * (1.f / 9 + z * tail))));
}

// Given a choice between constants, gcc splits the loop into paths and no longer vectorises it.
MA_INLINE float blend(bool first, float a, float b)
{
    uint32_t mask = 0 - (uint32_t)first;
    return float_of((bits_of(a) & mask) | (bits_of(b) & ~mask));
}

MA_INLINE float vector_atan(float x)
{
    float size = fabsf(x);
    bool steep = size > 2.41421356f, diagonal = size > 0.41421356f;
    float t = blend(steep, -1, blend(diagonal, size - 1, size)) /
              blend(steep, size, blend(diagonal, size + 1, 1));
    float from = blend(steep, (float)M_PI_2, blend(diagonal, (float)M_PI_4, 0));
    return copysignf(from + small_atan(t), x);
}

MA_INLINE float vector_atan2(float y, float x)
{
    bool steep = fabsf(y) > fabsf(x);
    float low = fabsf(steep ? x : y), high = fabsf(steep ? y : x);
    // Past an eighth of a right angle either side, measure from the diagonal.
    bool diagonal = (low > 0.41421356f * high) | (low == INFINITY);
    float scale = high > 1 ? 0.5f : 1;
    float t =
        (diagonal ? (low - high) * scale : low) / (diagonal ? low * scale + high * scale : high);
    float angle = small_atan(low == high ? 0 : t);
    angle += diagonal ? (float)M_PI_4 : 0;
    angle = steep ? (float)M_PI_2 - angle : angle;
    return copysignf(bits_of(x) >> 31 ? (float)M_PI - angle : angle, y);
}

// The other side of a right triangle whose hypotenuse is 1.
MA_INLINE float other_side(float x)
{
    return sqrtf((1 - x) * (1 + x));
}
