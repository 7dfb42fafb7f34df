// Sums draws of a Gaussian process's errors:
//
//     draw = nugget + sum over waves of  amplitude * wave
//                   + sum over sites of  k * sum over corners of  share * dual weight
//
// A work-item keeps AT_ONCE of the COLUMNS for WIDTH cells in its registers. Neighbouring
// work-items mostly lie in one patch, so they read the same weights at the same time.
//
//     in, out        rows x cells
//     entries        entries x 5       a site, and its row at each corner
//     records        sites x RECORD
//     dual_weights   rows x COLUMNS
//     waves          WAVES x WAVE
//     amplitudes     WAVES x COLUMNS
//
// The tables are those of src/ipsm/methods/kriging/realisations/fields.h, and the hashes and the
// polynomial those of fields.simd.c there.

typedef JOIN(uint, WIDTH) bits;
#define AS_BITS JOIN(as_uint, WIDTH)
#define AS_NUMBERS(x) JOIN(convert_float, WIDTH)(JOIN(as_int, WIDTH)(x))

enum {
    WAVE_FEATURES = COORDINATES + 1,
    WAVE = WAVE_FEATURES + COVARIATES
};

// A row of weights is aligned to two floats, which a GPU reads as one.
#define ADD_ROW(row, basis)                                                                        \
    EACH (t, AT_ONCE / 2) {                                                                        \
        float2 pair = ((global const float2 *)(row))[t];                                           \
        sums[2 * t] += (basis)*pair.x;                                                             \
        sums[2 * t + 1] += (basis)*pair.y;                                                         \
    }

bits hash(bits x)
{
    x = (x ^ x >> 16) * 0x7feb352dU;
    x = (x ^ x >> 15) * 0x846ca68bU;
    return x ^ x >> 16;
}

cells normal(bits x)
{
    cells even = (AS_NUMBERS(x & 0xffff0000U) * 0x1p-16f + 0.5f) * 0x1p-15f,
          w = -log2((1 - even) * (1 + even));
    return ((((5.011294e-5f * w - 1.350185e-3f) * w + 8.02672e-3f) * w + 0.2274799f) * w +
            1.253298f) *
           even;
}

cells cosine_of_turns(cells turns)
{
    cells part = turns - rint(turns), square = part * part;
    return (((46.28639f * square - 82.69144f) * square + 64.71315f) * square - 19.73275f) * square +
           0.9999708f;
}

kernel void draw_errors(global const cells *restrict in, global cells *restrict out, int stride,
                        int count, int pass, global const int *restrict entries,
                        global const ulong *restrict entry_starts,
                        global const float *restrict records,
                        global const float *restrict dual_weights,
                        global const float *restrict constants, global const float *restrict waves,
                        global const float *restrict amplitudes, global const uint *restrict keys,
                        float noise, int across)
{
    long item = get_global_id(0);
    if (item >= count)
        return;
    int patch = ((global const int4 *)in)[item * WIDTH / 16].z, column = pass * AT_ONCE;
    in += stride;
#if COVARIATES <= 32
    cells features[COVARIATES + 1];
    EACH (k, COVARIATES)
        features[k] = IN(IN_FEATURES + k);
#endif
    cells place[3] = {IN(0), IN(1), IN(2)}, norm = IN(IN_NORM) + ROUNDING * ROUNDING, sums[AT_ONCE];
    bits key = 0, classes[COVARIATES - QUANTITIES + 1];
    EACH (axis, 3)
        key = hash(key + AS_BITS(JOIN(convert_int, WIDTH)(place[axis] * 16)));
    EACH (t, AT_ONCE)
        sums[t] = normal(hash(key + keys[column + t])) * noise;
    UNROLL for (int k = QUANTITIES; k < COVARIATES; k++) classes[k - QUANTITIES] =
        hash(hash(AS_BITS(FEATURE(k) + 0)) + keys[0] + (uint)k);

    for (int j = 0; j < WAVES; j++) {
        global const float *wave = waves + j * WAVE;
        uint one = keys[COLUMNS + 2 * j], two = keys[COLUMNS + 2 * j + 1];
        cells phase = 0;
        UNROLL for (int k = 0; k < QUANTITIES; k++) phase += FEATURE(k) * wave[WAVE_FEATURES + k];
        UNROLL for (int k = QUANTITIES; k < COVARIATES; k++) phase +=
            (AS_NUMBERS(classes[k - QUANTITIES] * one) +
             AS_NUMBERS(classes[k - QUANTITIES] * two)) *
            (wave[WAVE_FEATURES + k] * 0x1p-31f * 1.2247449f);
        phase += wave[COORDINATES];
        EACH (axis, 3)
            phase += place[axis] * wave[axis];
        cells basis = j < STRAIGHT ? phase : cosine_of_turns(phase);
        ADD_ROW(amplitudes + j * COLUMNS + column, basis);
    }

    int x = across ? patch % (across * PATCHES) : 0, y = across ? patch / (across * PATCHES) : 0,
        square = y / PATCHES * across + x / PATCHES;
    float east = across ? (x % PATCHES + 0.5f) / PATCHES : 0,
          north = across ? (y % PATCHES + 0.5f) / PATCHES : 0;
    for (ulong e = entry_starts[square]; e < entry_starts[square + 1]; e++) {
        global const int *entry = entries + 5 * e;
        global const float *record = records + (long)entry[0] * RECORD;
        cells product = 0, d = 0;
        UNROLL for (int k = 0; k < QUANTITIES; k++) product +=
            FEATURE(k) * record[SITE_FEATURES + k];
        UNROLL for (int k = QUANTITIES; k < COVARIATES; k++) product +=
            select((cells)0, (cells)constants[CLASS_RATES + k - QUANTITIES],
                   FEATURE(k) == record[SITE_FEATURES + k]);
        EACH (axis, 3)
            d += (place[axis] - record[axis]) * (place[axis] - record[axis]);
        d = sqrt(d);
        cells exponent = M_LOG2E_F * (ROUNDING - sqrt(fmax(norm + record[SITE_NORM] - 2 * product,
                                                           ROUNDING * ROUNDING))),
              covariance = constants[LINEAR_COEFFICIENT] * product + CONSTANT_TERM;
        EACH (t, TERMS)
            covariance += constants[t] * exp2((ENVIRONMENTAL >> t & 1) * exponent +
                                              (SPATIAL >> t & 1) * constants[DECAYS + t] * d);
        for (int c = 0; c < 4; c++) {
            if (entry[1 + c] == 0)
                continue;
            cells basis = covariance * ((c % 2 ? east : 1 - east) * (c / 2 ? north : 1 - north));
            ADD_ROW(dual_weights + (long)entry[1 + c] * COLUMNS + column, basis);
        }
    }
    EACH (t, AT_ONCE)
        out[(long)(column + t) * stride + item] = sums[t];
}
