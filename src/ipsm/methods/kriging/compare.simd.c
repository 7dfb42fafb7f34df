// Sums the covariances of cells with sites on the CPU. The products of features are a matrix
// product, blocked for the registers: some vectors of cells against some sites.
#include "ipsm/methods/kriging/rows.h"
#include "tiling/platform/vector.h"

#include <math.h>

enum {
    WIDE = LANES == 16 ? 4 : 2, // vectors at a time
    SITES = IPSM_ENTRIES_AT_ONCE,
    BLOCK = 6 * SITES,
    SUBSETS = 1 << IPSM_CORNERS
};

typedef vector wide[WIDE];

typedef struct {
    const ipsm_process *process;
    const float *constants;
    wide *inputs, *sums; // by row
    wide covariances[BLOCK], environments[BLOCK], similarities[BLOCK];
    wide coverage[SUBSETS]; // the shares of each subset of the corners
    bool leaves_out;
} kriged_cells;

// `n` is a constant in each copy of all this code, so its loops unroll.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `u`
#define EACH(u) _Pragma("GCC unroll 4") for (int u = 0; u < n; u++)
#define EACH_SITE _Pragma("GCC unroll 6") for (int j = 0; j < SITES; j++)

INLINE const float *record_of(const ipsm_process *process, const ipsm_entry *entry)
{
    return process->records + (size_t)entry->site * ipsm_record_size(process);
}

INLINE void multiply(const kriged_cells *w, const int n, const ipsm_entry *entries, wide *products)
{
    const ipsm_kernel *kernel = &w->process->kernel;
    const float *features[SITES];
    wide sums[SITES];
    EACH_SITE
    {
        features[j] = record_of(w->process, &entries[j]) + IPSM_SITE_FEATURES;
        EACH (u)
            sums[j][u] = splat(0);
    }
    const wide *cells = (const wide *)w->inputs + IPSM_IN_FEATURES;
    for (int k = 0; k < kernel->quantities; k++) {
        EACH_SITE
        {
            EACH (u)
                sums[j][u] = multiply_add(cells[k][u], splat(features[j][k]), sums[j][u]);
        }
    }
    EACH_SITE
    {
        EACH (u)
            products[j][u] = sums[j][u];
    }
    for (int k = kernel->quantities; k < kernel->covariates; k++) {
        vector rate = splat(w->constants[IPSM_CLASS_RATES + k - kernel->quantities]);
        EACH_SITE
        {
            EACH (u)
                products[j][u] += (vector)((cells[k][u] == features[j][k]) & (vector_mask)rate);
        }
    }
}

// Turns the products of a block into covariances. Each step has a short loop of its own, since the
// processor cannot overlap many long chains.
INLINE void find_covariances(kriged_cells *w, const int n, const ipsm_entry *entries, size_t count)
{
    const float *constants = w->constants, rounding = (float)IPSM_ROUNDING;
    for (size_t j = 0; j < count; j++) {
        const float *record = record_of(w->process, &entries[j]);
        EACH (u) {
            vector square = multiply_add(w->covariances[j][u], splat(-2),
                                         w->inputs[IPSM_IN_NORM][u] +
                                             (record[IPSM_SITE_NORM] + rounding * rounding));
            vector r = quick_root(most(square, splat(rounding * rounding)));
            w->environments[j][u] =
                multiply_add(r, splat((float)-M_LOG2E), splat(rounding * (float)M_LOG2E));
            vector x = w->inputs[IPSM_IN_PLACE][u] - record[0],
                   y = w->inputs[IPSM_IN_PLACE + 1][u] - record[1],
                   z = w->inputs[IPSM_IN_PLACE + 2][u] - record[2];
            w->similarities[j][u] = quick_root(
                multiply_add(x, x, multiply_add(y, y, multiply_add(z, z, splat(1e-20f)))));
        }
    }
    for (size_t j = 0; j < count; j++)
        EACH (u) {
            vector d = w->similarities[j][u], environment = power_of_two(w->environments[j][u]);
            vector sill = multiply_add(
                power_of_two(most(d * constants[IPSM_BOTH_DECAY], splat(-40))),
                splat(constants[IPSM_FOR_BOTH]), splat(constants[IPSM_FOR_ENVIRONMENT]));
            vector similarity = multiply_add(environment, sill,
                                             power_of_two(d * constants[IPSM_SPACE_DECAY]) *
                                                 constants[IPSM_FOR_SPACE]);
            w->environments[j][u] = environment;
            w->similarities[j][u] = similarity;
            w->covariances[j][u] =
                multiply_add(w->covariances[j][u], splat(constants[IPSM_FOR_PRODUCT]),
                             similarity + (float)IPSM_CONSTANT_TERM);
        }
}

// A block is summed by itself first, which keeps the rounding small.
INLINE void add_column(const kriged_cells *w, const int n, const int corners,
                       const ipsm_entry *entries, size_t count, int column)
{
    const float *weights = w->process->weights + column;
    size_t stride = (size_t)w->process->column_count;
    wide sums[IPSM_CORNERS] = {0};
    for (size_t j = 0; j < count; j++) {
#pragma GCC unroll 4
        for (int c = 0; c < corners; c++)
            EACH (u)
                sums[c][u] =
                    multiply_add(w->covariances[j][u],
                                 splat(weights[(size_t)entries[j].rows[c] * stride]), sums[c][u]);
    }
#pragma GCC unroll 4
    for (int c = 0; c < corners; c++)
        EACH (u)
            w->sums[column][u] =
                multiply_add(sums[c][u], w->inputs[IPSM_IN_CORNERS + c][u], w->sums[column][u]);
}

// A site fades out with the corners that have it, so that no result jumps between squares.
INLINE void fade(kriged_cells *w, const int n, const ipsm_entry *entries, size_t count)
{
    for (size_t j = 0; j < count; j++) {
        const int32_t *rows = entries[j].rows;
        int subset =
            (rows[0] != 0) | (rows[1] != 0) << 1 | (rows[2] != 0) << 2 | (rows[3] != 0) << 3;
        EACH (u) {
            vector share = w->coverage[subset][u];
            if (w->leaves_out)
                share = choose(w->inputs[IPSM_IN_SITE][u] ==
                                   record_of(w->process, &entries[j])[IPSM_SITE_NUMBER],
                               splat(0), share);
            w->environments[j][u] *= share;
            // The floor keeps the fourth power from being a slow denormal number.
            w->similarities[j][u] =
                most(w->similarities[j][u] * share * w->constants[IPSM_PER_SILL], splat(0x1p-24f));
        }
    }
}

INLINE void add_pattern(const kriged_cells *w, const int n, const ipsm_entry *entries, size_t count,
                        int pattern)
{
    const ipsm_process *process = w->process;
    const float *marks = process->marks + pattern;
    size_t stride = ipsm_mark_count(process);
    wide *rows = w->sums + ipsm_pattern_row(process, pattern, 0), environment, best, squares = {0},
         fourths = {0};
    EACH (u)
        environment[u] = rows[IPSM_BEST_ENVIRONMENT][u];
    EACH (u)
        best[u] = rows[IPSM_BEST_SIMILARITY][u];
    for (size_t j = 0; j < count; j++) {
        if (marks[(size_t)entries[j].site * stride] == 0)
            continue;
        EACH (u)
            environment[u] = most(environment[u], w->environments[j][u]);
        if (process->fit->settings.diagnostics)
            EACH (u) {
                rows[IPSM_BEST_SITE][u] =
                    choose(w->similarities[j][u] > best[u], splat((float)entries[j].site),
                           rows[IPSM_BEST_SITE][u]);
                rows[IPSM_SIMILARITIES][u] += w->similarities[j][u];
            }
        if (process->full)
            EACH (u) {
                vector square = w->similarities[j][u] * w->similarities[j][u];
                best[u] = most(best[u], w->similarities[j][u]);
                squares[u] += square;
                fourths[u] = multiply_add(square, square, fourths[u]);
            }
    }
    EACH (u) {
        rows[IPSM_BEST_ENVIRONMENT][u] = environment[u];
        rows[IPSM_BEST_SIMILARITY][u] = best[u];
        rows[IPSM_SQUARED_SIMILARITIES][u] += squares[u];
        rows[IPSM_FOURTH_POWERS][u] += fourths[u];
    }
}

INLINE void add_errors(kriged_cells *w, const int n, const ipsm_entry *entries, size_t count)
{
    const ipsm_process *process = w->process;
    for (size_t j = 0; j < count; j++)
        EACH (u) {
            vector square = w->similarities[j][u] * w->similarities[j][u];
            w->similarities[j][u] = square * square;
        }
    for (int t = 0; t < process->target_count; t++) {
        const float *sizes = process->marks + process->pattern_count + t;
        wide sum = {0};
        for (size_t j = 0; j < count; j++)
            EACH (u)
                sum[u] = multiply_add(
                    w->similarities[j][u],
                    splat(sizes[(size_t)entries[j].site * ipsm_mark_count(process)]), sum[u]);
        EACH (u)
            w->sums[process->column_count + t][u] += sum[u];
    }
}

INLINE void compare(kriged_cells *w, const int n, const ipsm_batch *batch, const ipsm_span *span,
                    size_t at)
{
    const ipsm_process *process = w->process;
    size_t sum_rows = ipsm_pattern_row(process, process->pattern_count, 0);
    for (size_t row = 0; row < ipsm_host_row(process, 0); row++)
        EACH (u)
            w->inputs[row][u] = load(batch->inputs + row * batch->stride + at + (size_t)u * LANES);
    for (size_t row = 0; row < sum_rows; row++)
        EACH (u)
            w->sums[row][u] = splat(0);
    EACH (u)
        w->coverage[0][u] = splat(0);
    for (int subset = 1; subset < SUBSETS; subset++)
        EACH (u)
            w->coverage[subset][u] =
                w->coverage[subset & (subset - 1)][u] +
                w->inputs[IPSM_IN_CORNERS + __builtin_ctz((unsigned)subset)][u];

    for (size_t first = span->from; first < span->to; first += BLOCK) {
        const ipsm_entry *entries = process->entries + first;
        size_t count = TILE_MIN(span->to - first, BLOCK);
        for (size_t j = 0; j < count; j += SITES)
            multiply(w, n, entries + j, w->covariances + j);
        find_covariances(w, n, entries, count);
        for (int column = 0; column < process->column_count; column++)
            if (process->lattice.squares[0])
                add_column(w, n, IPSM_CORNERS, entries, count, column);
            else
                add_column(w, n, 1, entries, count, column);
        fade(w, n, entries, count);
        for (int pattern = 0; pattern < process->pattern_count; pattern++)
            add_pattern(w, n, entries, count, pattern);
        if (process->full)
            add_errors(w, n, entries, count);
    }
    for (size_t row = 0; row < sum_rows; row++)
        EACH (u)
            store(batch->sums + row * batch->stride + at + (size_t)u * LANES, w->sums[row][u]);
}

bool TILE_TIERED(ipsm_kriging_compare)(const ipsm_kriging_kernel *kernel, const ipsm_batch *batch,
                                       tile_buffer *scratch)
{
    const ipsm_process *process = kernel->process;
    size_t input_rows = ipsm_host_row(process, 0);
    wide *memory = tile_buffer_reserve(
        scratch,
        (input_rows + ipsm_pattern_row(process, process->pattern_count, 0)) * sizeof(wide));
    if (!memory)
        return false;
    kriged_cells w = {process, kernel->constants, memory, memory + input_rows,
                      .leaves_out = batch->leaves_out};
    for (const ipsm_span *span = batch->spans; span < batch->spans + batch->span_count; span++) {
        size_t at = span->first, end = at + span->count;
        for (; at + (size_t)WIDE * LANES <= end; at += (size_t)WIDE * LANES)
            compare(&w, WIDE, batch, span, at);
        for (; LANES == 16 && at < end; at += LANES)
            compare(&w, 1, batch, span, at);
    }
    return true;
}
