// Fixed-point sums, and the statistics that follow from them.
#include "mapalg/operations/moments.h"

#include <math.h>
#include <string.h>

enum {
    LOWEST_EXPONENT = -384,
    CARRY_EVERY = 1 << 28
};

static const int64_t BASE = (int64_t)1 << 32;

// Brings digits within half the base of zero, a form that is unique and loses nothing to signs.
static void carry(ma_exact *sum)
{
    for (int i = 0; i + 1 < MA_DIGITS; i++) {
        int64_t rest = (int32_t)(uint32_t)sum->digits[i];
        sum->digits[i + 1] += (sum->digits[i] - rest) / BASE;
        sum->digits[i] = rest;
    }
    sum->additions = 0;
}

void ma_exact_add(ma_exact *sum, double value)
{
    if (value == 0)
        return;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t mantissa = (bits & ((1ull << 52) - 1)) | 1ull << 52;
    int position = (int)(bits >> 52 & 2047) - 1075 - LOWEST_EXPONENT, shift = position % 32;
    int64_t sign = value < 0 ? -1 : 1, *digit = &sum->digits[position / 32];
    uint64_t upper = mantissa >> (32 - shift);
    digit[0] += sign * (int64_t)(uint32_t)(mantissa << shift);
    digit[1] += sign * (int64_t)(uint32_t)upper;
    digit[2] += sign * (int64_t)(upper >> 32);
    if (++sum->additions == CARRY_EVERY)
        carry(sum);
}

static double digit_value(const ma_exact *sum, int i)
{
    return ldexp((double)sum->digits[i], 32 * i + LOWEST_EXPONENT);
}

static double rounded(ma_exact sum)
{
    carry(&sum);
    double value = 0;
    for (int i = 0; i < MA_DIGITS; i++)
        value += digit_value(&sum, i);
    return value;
}

static void add_product(ma_exact *sum, double a, double b)
{
    ma_exact_add(sum, a * b);
    ma_exact_add(sum, fma(a, b, -(a * b)));
}

void ma_moments_merge(ma_moments *into, const ma_moments *other)
{
    if (other->count == 0)
        return;
    into->min = into->count ? fminf(into->min, other->min) : other->min;
    into->max = into->count ? fmaxf(into->max, other->max) : other->max;
    into->count += other->count;
    for (int i = 0; i < MA_DIGITS; i++) {
        into->sum.digits[i] += other->sum.digits[i];
        into->squares.digits[i] += other->squares.digits[i];
    }
    carry(&into->sum);
    carry(&into->squares);
}

// The squares are moved to a centre near the mean before anything is rounded, so a layer such
// as northing keeps all of its digits.
static double variance(ma_exact sum, ma_exact squares, double count, double centre)
{
    carry(&sum);
    for (int i = 0; i < MA_DIGITS; i++)
        add_product(&squares, -2 * centre, digit_value(&sum, i));
    add_product(&squares, centre * centre, count);
    add_product(&sum, -centre, count);
    double drift = rounded(sum) / count;
    return fmax(0, rounded(squares) / count - drift * drift);
}

void ma_moments_figures(const ma_moments *moments, double figures[MA_STATISTICS])
{
    double count = (double)moments->count;
    figures[MA_COUNT] = count;
    // Adding zero settles the sign of a zero, which would depend on the order.
    figures[MA_MIN] = count ? moments->min + 0.0 : NAN;
    figures[MA_MAX] = count ? moments->max + 0.0 : NAN;
    bool finite = !isinf(figures[MA_MIN]) && !isinf(figures[MA_MAX]);
    figures[MA_SUM] = finite ? rounded(moments->sum) : figures[MA_MIN] + figures[MA_MAX];
    figures[MA_MEAN] = count ? figures[MA_SUM] / count : NAN;
    figures[MA_SD] =
        count && finite
            ? sqrt(variance(moments->sum, moments->squares, count, (float)figures[MA_MEAN]))
            : NAN;
}
