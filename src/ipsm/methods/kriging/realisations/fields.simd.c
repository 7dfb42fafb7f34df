// Sums the draws of condition.c on the CPU, as one matrix product for each patch:
//
//     sums = nugget + amplitudes' waves + blended dual weights' covariances
//
// The waves and the covariances are the basis. A block of it stays in the L1 cache with its
// weights, while strips of cells pass by.
//
//     inputs, sums   rows x cells
//     basis          BLOCK x strip
//     weights        BLOCK x columns
#include "ipsm/methods/kriging/realisations/fields.h"

#include "base/platform/vector.h"

#include <math.h>

_Static_assert(IPSM_AXES == 3, "the vector code writes out x, y and z");

enum {
    VECTORS = IPSM_STRIP / LANES,
    AT_ONCE = IPSM_DRAWS_AT_ONCE / VECTORS, // rows of a product, in the registers
    BLOCK = 4 * IPSM_DRAWS_AT_ONCE,
    CACHED_CELLS = 512 // whose sums stay in the L2 cache
};

typedef vector strip[VECTORS];
typedef uint32_t bits __attribute__((vector_size(4 * LANES)));

#define EACH_VECTOR _Pragma("GCC unroll 4") for (size_t u = 0; u < VECTORS; u++)
#define EACH_ROW _Pragma("GCC unroll 10") for (size_t j = 0; j < AT_ONCE; j++)
#define IN(row) load(inputs + (size_t)(row)*stride + u * LANES)

// The hash `lowbias32` of Wellons (2018), Prospecting for hash functions.
INLINE bits hash(bits x)
{
    x = (x ^ x >> 16) * 0x7feb352dU;
    x = (x ^ x >> 15) * 0x846ca68bU;
    return x ^ x >> 16;
}

// Between -1 and 1.
INLINE vector uniform(bits x)
{
    return (__builtin_convertvector((vector_mask)x >> 16, vector) + 0.5f) * 0x1p-15f;
}

// The normal quantile as a polynomial in the logarithm, after Giles (2010), Approximating the
// erfinv function.
INLINE vector normal(bits x)
{
    vector even = uniform(x), w = logarithm(1 / ((1 - even) * (1 + even)));
    vector p = multiply_add(splat(5.011294e-5f), w, splat(-1.350185e-3f));
    p = multiply_add(p, w, splat(8.02672e-3f));
    p = multiply_add(p, w, splat(0.2274799f));
    return multiply_add(p, w, splat(1.253298f)) * even;
}

// To 1e-4.
INLINE vector cosine_of_turns(vector turns)
{
    vector part = turns - ((turns + 0x1.8p23f) - 0x1.8p23f),
           square = least(part * part, splat(0.25f));
    vector p = multiply_add(splat(46.28639f), square, splat(-82.69144f));
    p = multiply_add(p, square, splat(64.71315f));
    p = multiply_add(p, square, splat(-19.73275f));
    return multiply_add(p, square, splat(0.9999708f));
}

static void start_with_nuggets(const ipsm_fields *fields, const float *inputs, size_t stride,
                               float *sums)
{
    EACH_VECTOR
    {
        bits key = {0};
        for (int axis = 0; axis < IPSM_AXES; axis++)
            key = hash(key +
                       (bits) __builtin_convertvector(IN(IPSM_IN_PLACE + axis) * 16, vector_mask));
        for (size_t c = 0; c < fields->columns; c++)
            store(sums + c * stride + u * LANES,
                  normal(hash(key + fields->keys[c])) * fields->noise);
    }
}

// The dot products of the cells' quantities with those of AT_ONCE records.
INLINE void find_products(const float *inputs, size_t stride, int quantities,
                          const float *const *features, strip *products)
{
    strip sums[AT_ONCE];
    EACH_ROW
    EACH_VECTOR sums[j][u] = splat(0);
    for (int k = 0; k < quantities; k++)
        EACH_ROW
    EACH_VECTOR sums[j][u] =
        multiply_add(IN(IPSM_IN_FEATURES + k), splat(features[j][k]), sums[j][u]);
    EACH_ROW
    EACH_VECTOR products[j][u] = sums[j][u];
}

// Each wave has two odd multipliers, which turn the key of a class into a triangular number.
static void add_classes(const ipsm_fields *fields, const float *inputs, size_t stride, size_t first,
                        size_t count, strip *basis)
{
    const ipsm_covariance_model *model = &fields->gp->covariance;
    size_t size = ipsm_wave_size(fields->gp);
    for (int k = model->quantities; k < model->covariates; k++) {
        bits keys[VECTORS];
        EACH_VECTOR keys[u] =
            hash(hash((bits)(IN(IPSM_IN_FEATURES + k) + 0)) + fields->keys[0] + (uint32_t)k);
        for (size_t j = 0; j < count; j++) {
            uint32_t one = fields->keys[fields->columns + 2 * (first + j)],
                     two = fields->keys[fields->columns + 2 * (first + j) + 1];
            vector scale =
                splat(fields->waves[(first + j) * size + IPSM_WAVE_FEATURES + (size_t)k] *
                      0x1p-31f * 1.2247449f);
            EACH_VECTOR basis[j][u] =
                multiply_add(__builtin_convertvector((vector_mask)(keys[u] * one), vector) +
                                 __builtin_convertvector((vector_mask)(keys[u] * two), vector),
                             scale, basis[j][u]);
        }
    }
}

static void find_waves(const ipsm_fields *fields, const float *inputs, size_t stride, size_t first,
                       size_t count, strip *basis)
{
    size_t size = ipsm_wave_size(fields->gp);
    const float *waves = fields->waves + first * size;
    for (size_t row = 0; row < count; row += AT_ONCE) {
        const float *features[AT_ONCE];
        EACH_ROW features[j] = waves + (row + j) * size + IPSM_WAVE_FEATURES;
        find_products(inputs, stride, fields->gp->covariance.quantities, features, basis + row);
    }
    add_classes(fields, inputs, stride, first, count, basis);
    for (size_t j = 0; j < count; j++, waves += size)
        EACH_VECTOR
        {
            vector phase = basis[j][u] + waves[IPSM_WAVE_PHASE];
            for (int axis = 0; axis < IPSM_AXES; axis++)
                phase = multiply_add(IN(IPSM_IN_PLACE + axis), splat(waves[IPSM_WAVE_PLACE + axis]),
                                     phase);
            basis[j][u] = first + j < fields->straight_count ? phase : cosine_of_turns(phase);
        }
}

// `records` is padded to a whole block.
static void find_covariances(const ipsm_fields *fields, const float *inputs, size_t stride,
                             const float *const *records, size_t count, strip *basis)
{
    const ipsm_covariance_model *model = &fields->gp->covariance;
    const float *constants = fields->constants, rounding = (float)IPSM_ROUNDING;
    strip exponents[BLOCK], distances[BLOCK];
    for (size_t row = 0; row < count; row += AT_ONCE) {
        const float *features[AT_ONCE];
        EACH_ROW features[j] = records[row + j] + IPSM_SITE_FEATURES;
        find_products(inputs, stride, model->quantities, features, basis + row);
    }
    for (int k = model->quantities; k < model->covariates; k++)
        for (size_t j = 0; j < count; j++)
            EACH_VECTOR basis[j][u] +=
                choose(IN(IPSM_IN_FEATURES + k) == records[j][IPSM_SITE_FEATURES + k],
                       splat(constants[IPSM_CLASS_RATES + k - model->quantities]), splat(0));
    for (size_t j = 0; j < count; j++)
        EACH_VECTOR
        {
            const float *record = records[j];
            vector square =
                multiply_add(basis[j][u], splat(-2),
                             IN(IPSM_IN_NORM) + (record[IPSM_SITE_NORM] + rounding * rounding));
            vector x = IN(IPSM_IN_PLACE) - record[0], y = IN(IPSM_IN_PLACE + 1) - record[1],
                   z = IN(IPSM_IN_PLACE + 2) - record[2];
            exponents[j][u] =
                (rounding - quick_root(most(square, splat(rounding * rounding)))) * (float)M_LOG2E;
            distances[j][u] = quick_root(
                multiply_add(x, x, multiply_add(y, y, multiply_add(z, z, splat(1e-20f)))));
        }
    for (size_t j = 0; j < count; j++)
        EACH_VECTOR
        {
            vector covariance = multiply_add(basis[j][u], splat(constants[IPSM_LINEAR_COEFFICIENT]),
                                             splat((float)IPSM_CONSTANT_TERM));
            IPSM_EACH_TERM (t) {
                vector exponent = ipsm_terms[t].environmental ? exponents[j][u] : splat(0);
                if (ipsm_term_is_spatial(t))
                    exponent =
                        multiply_add(distances[j][u], splat(constants[IPSM_DECAYS + t]), exponent);
                covariance = multiply_add(power_of_two(exponent), splat(constants[IPSM_SILLS + t]),
                                          covariance);
            }
            basis[j][u] = covariance;
        }
}

static void add_block(strip *basis, size_t count, const float *weights, size_t columns, float *sums,
                      size_t stride)
{
    for (size_t first = 0; first < columns; first += AT_ONCE) {
        strip parts[AT_ONCE];
        EACH_ROW
        EACH_VECTOR parts[j][u] = splat(0);
        const float *factors = weights + first;
        for (size_t row = 0; row < count; row++, factors += columns)
            EACH_ROW
        EACH_VECTOR parts[j][u] = multiply_add(basis[row][u], splat(factors[j]), parts[j][u]);
        EACH_ROW
        EACH_VECTOR
        {
            float *sum = sums + (first + j) * stride + u * LANES;
            store(sum, load(sum) + parts[j][u]);
        }
    }
}

static void blend(const ipsm_fields *fields, const ipsm_entry *entry,
                  const float shares[IPSM_CORNERS], float *restrict weights)
{
    const float *rows[IPSM_CORNERS];
    for (int c = 0; c < IPSM_CORNERS; c++)
        rows[c] = fields->dual_weights + (size_t)entry->rows[c] * fields->columns;
    for (size_t i = 0; i < fields->columns; i++)
        weights[i] = (rows[0][i] * shares[0] + rows[1][i] * shares[1]) +
                     (rows[2][i] * shares[2] + rows[3][i] * shares[3]);
}

static void draw(const ipsm_fields *fields, const ipsm_batch *batch, size_t patch, size_t from,
                 size_t to, float *weights)
{
    const ipsm_gp *gp = fields->gp;
    size_t stride = batch->stride, columns = fields->columns;
    strip basis[BLOCK];
    for (size_t at = from; at < to; at += IPSM_STRIP)
        start_with_nuggets(fields, batch->inputs + at, stride, batch->sums + at);
    for (size_t first = 0; first < fields->wave_count; first += BLOCK)
        for (size_t at = from; at < to; at += IPSM_STRIP) {
            size_t count = TILE_MIN(fields->wave_count - first, BLOCK);
            find_waves(fields, batch->inputs + at, stride, first, count, basis);
            add_block(basis, count, fields->amplitudes + first * columns, columns, batch->sums + at,
                      stride);
        }
    float shares[IPSM_CORNERS];
    const size_t *starts = gp->entry_starts + ipsm_patch_square(&gp->mesh, patch, shares);
    for (size_t first = starts[0]; fields->dual_weights && first < starts[1]; first += BLOCK) {
        size_t count = TILE_MIN(starts[1] - first, BLOCK);
        const float *records[BLOCK];
        for (size_t j = 0; j < BLOCK; j++)
            records[j] = gp->records + (size_t)gp->entries[first + TILE_MIN(j, count - 1)].site *
                                           ipsm_record_size(gp);
        for (size_t j = 0; j < count; j++)
            blend(fields, &gp->entries[first + j], shares, weights + j * columns);
        for (size_t at = from; at < to; at += IPSM_STRIP) {
            find_covariances(fields, batch->inputs + at, stride, records, count, basis);
            add_block(basis, count, weights, columns, batch->sums + at, stride);
        }
    }
}

bool TILE_TIERED(ipsm_fields_compare)(const ipsm_fields *fields, const ipsm_batch *batch,
                                      tile_buffer *scratch)
{
    float *weights = tile_buffer_reserve(scratch, BLOCK * fields->columns * sizeof(float));
    for (const ipsm_span *span = batch->spans; weights && span < batch->spans + batch->span_count;
         span++)
        for (size_t first = span->first, end = first + span->count; first < end;
             first += CACHED_CELLS)
            draw(fields, batch, span->group, first, TILE_MIN(first + CACHED_CELLS, end), weights);
    return weights;
}
