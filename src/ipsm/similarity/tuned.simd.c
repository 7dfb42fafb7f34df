// The tuned kernel on the CPU: vectorised across cells, with the samples streamed in blocks.
//
// A sample's cost is d * d plus its penalty. Weights are 2^(anchor - cost), where the anchor is
// the least cost so far, so the best sample weighs 1 however small its similarity is.
#include "ipsm/similarity/kernels.h"
#include "ipsm/similarity/vector.h"

#include <float.h>
#include <math.h>

enum {
    WIDE = 4,
    BLOCK = 48,
    ALL_PATTERNS = -1
}; // vectors and samples at a time

// One set of weights serves every target, unless a target's own best sample costs this much more.
static const float SHARED_RANGE = 40;

typedef vector batch[WIDE];

typedef struct {
    batch nearest; // the least d * d
    batch best;    // the least cost
    batch pick;    // the sample that has it, as an integer
} pattern_state;

typedef struct {
    const ipsm_model *model;
    const float *in;
    float *out;
    size_t stride, first, end; // the group's samples
    bool picks;                // some target is a class
    batch *distances, *costs, *sums;
    pattern_state *patterns;
} work;

// `n` is a constant in each of the two copies of all this code, so its loops unroll.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `u`
#define EACH(u) _Pragma("GCC unroll 4") for (int u = 0; u < n; u++)

INLINE void measure(const work *w, const int n, size_t first, size_t count)
{
    int layers = w->model->continuous_count;
    const ipsm_term *term = w->model->terms + first * (size_t)layers;
    for (size_t j = 0; j < count; j++) {
        batch d;
        EACH(u) d[u] = splat(0);
        const float *x = w->in;
        for (int k = 0; k < layers; k++, term++, x += w->stride)
            EACH(u)
        d[u] = most_magnitude(d[u], (load(x + u * LANES) - term->value) * term->steepness);
        EACH(u) w->distances[j][u] = d[u] * d[u];
    }
    for (size_t j = 0; j < count && w->costs != w->distances; j++)
        EACH(u)
    w->costs[j][u] = choose(w->distances[j][u] > w->model->limit, splat(INFINITY),
                            w->distances[j][u] + w->model->penalties[first + j]);
}

INLINE void rank(const work *w, const int n, size_t first, size_t count, int pattern)
{
    const float *present = w->model->columns + (size_t)pattern * w->model->count + first;
    pattern_state *state = &w->patterns[pattern];
    batch nearest;
    EACH(u) nearest[u] = state->nearest[u];
    for (size_t j = 0; j < count; j++)
        if (present[j] != 0)
            EACH(u) nearest[u] = least(nearest[u], w->distances[j][u]);
    EACH(u) state->nearest[u] = nearest[u];
    if (!w->picks && w->costs == w->distances) {
        EACH(u) state->best[u] = nearest[u];
        return;
    }
    for (size_t j = 0; j < count; j++) {
        if (present[j] == 0)
            continue;
        vector index = (vector)((vector_mask){0} + (int32_t)(first + j));
        EACH(u) state->pick[u] = choose(w->costs[j][u] < state->best[u], index, state->pick[u]);
        EACH(u) state->best[u] = least(state->best[u], w->costs[j][u]);
    }
}

// Sums `m` columns at once. A block is summed by itself first, which keeps a million samples exact
// enough.
INLINE void add_columns(const work *w, const int n, const int m, size_t first, size_t count,
                        int column, const batch rescale)
{
    const float *factors = w->model->columns + (size_t)column * w->model->count + first;
    batch sums[4] = {0};
    for (size_t j = 0; j < count; j++) {
#pragma GCC unroll 4
        for (int c = 0; c < m; c++)
            EACH(u)
        sums[c][u] = multiply_add(w->costs[j][u], splat(factors[(size_t)c * w->model->count + j]),
                                  sums[c][u]);
    }
#pragma GCC unroll 4
    for (int c = 0; c < m; c++)
        EACH(u)
    w->sums[column + c][u] = multiply_add(w->sums[column + c][u], rescale[u], sums[c][u]);
}

// Goes through the group's samples, and leaves the anchor that the sums are relative to.
INLINE void accumulate(const work *w, const int n, int anchored, batch anchor)
{
    const ipsm_model *model = w->model;
    int columns = ipsm_model_outputs(model);
    for (int p = 0; p < model->pattern_count; p++)
        EACH(u) w->patterns[p].nearest[u] = w->patterns[p].best[u] = splat(INFINITY);
    for (int c = 0; c < columns; c++)
        EACH(u) w->sums[c][u] = splat(0);
    EACH(u) anchor[u] = splat(FLT_MAX);

    for (size_t first = w->first; first < w->end; first += BLOCK) {
        size_t count = TILE_MIN(w->end - first, BLOCK);
        measure(w, n, first, count);
        batch rescale;
        EACH(u) rescale[u] = anchor[u];
        for (int p = 0; p < model->pattern_count; p++) {
            rank(w, n, first, count, p);
            if (anchored == ALL_PATTERNS || anchored == p)
                EACH(u) anchor[u] = least(anchor[u], w->patterns[p].best[u]);
        }
        EACH(u) rescale[u] = power_of_two(anchor[u] - rescale[u]);
        // Samples that the anchoring pattern lacks may cost less than the anchor.
        for (size_t j = 0; j < count && anchored != ALL_PATTERNS; j++)
            EACH(u) w->costs[j][u] = most(w->costs[j][u], anchor[u]);
        for (size_t j = 0; j < count; j++)
            EACH(u) w->costs[j][u] = power_of_two(anchor[u] - w->costs[j][u]);
        int c = 0;
        for (; LANES == 16 && c + 4 <= columns; c += 4)
            add_columns(w, n, 4, first, count, c, rescale);
        for (; c + 2 <= columns; c += 2)
            add_columns(w, n, 2, first, count, c, rescale);
        if (c < columns)
            add_columns(w, n, 1, first, count, c, rescale);
    }
}

INLINE vector prediction(const work *w, int target, int u)
{
    const ipsm_model *model = w->model;
    const ipsm_target_info *info = &model->targets[target];
    const pattern_state *state = &w->patterns[(int)info->pattern];
    vector_mask usable = state->best[u] < INFINITY, pick = (vector_mask)state->pick[u] & usable;
    vector value = w->sums[model->pattern_count + target][u] / w->sums[(int)info->pattern][u];
    for (int i = 0; info->classes != 0 && i < LANES; i++)
        value[i] = model->values[(size_t)target * model->count + (size_t)pick[i]];
    return choose(usable, least(value + info->lowest, splat(info->highest)), splat(NAN));
}

// Does a pattern again with weights of its own, for the cells that need it and no others, so
// that a cell's value never depends on its neighbours.
static __attribute__((noinline)) void redo(const work *w, int u, int pattern, vector_mask needed)
{
    work one = *w;
    one.in += u * LANES;
    batch anchor;
    accumulate(&one, 1, pattern, anchor);
    for (int t = 0; t < w->model->target_count; t++) {
        float *cells = w->out + (size_t)t * w->stride + u * LANES;
        if ((int)w->model->targets[t].pattern == pattern)
            store(cells, choose(needed, prediction(w, t, 0), load(cells)));
    }
}

INLINE void predict(const work *w, const int n, batch *gaps)
{
    const ipsm_model *model = w->model;
    batch anchor;
    accumulate(w, n, ALL_PATTERNS, anchor);
    for (int t = 0; t < model->target_count; t++)
        EACH(u) store(w->out + (size_t)t * w->stride + u * LANES, prediction(w, t, u));
    for (int p = 0; p < model->pattern_count; p++) {
        float *cells = w->out + (size_t)(model->target_count + p) * w->stride;
        EACH(u) store(cells + u * LANES, 1 - power_of_two(-w->patterns[p].nearest[u]));
        EACH(u) gaps[p][u] = w->patterns[p].best[u] - anchor[u];
    }
    for (int p = 0; p < model->pattern_count && model->pattern_count > 1; p++)
        for (int u = 0; u < n; u++) {
            vector_mask needed = (gaps[p][u] > SHARED_RANGE) & (gaps[p][u] < INFINITY);
            if (any(needed))
                redo(w, u, p, needed);
        }
}

bool TILE_TIERED(ipsm_tuned)(const ipsm_model *model, const ipsm_packing *packing, const float *in,
                             float *out, tile_buffer *scratch)
{
    size_t patterns = (size_t)model->pattern_count, columns = (size_t)ipsm_model_outputs(model);
    batch *memory =
        tile_buffer_reserve(scratch, ((size_t)2 * BLOCK + columns + patterns) * sizeof(batch) +
                                         patterns * sizeof(pattern_state));
    if (!memory)
        return false;
    work w = {
        .model = model, .stride = packing->stride, .distances = memory, .sums = memory + 2 * BLOCK};
    w.costs = model->weighted || isfinite(model->limit) ? memory + BLOCK : memory;
    batch *gaps = w.sums + columns;
    w.patterns = (pattern_state *)(gaps + patterns);
    for (int t = 0; t < model->target_count; t++)
        w.picks = w.picks || model->targets[t].classes != 0;

    for (const ipsm_span *span = packing->spans; span < packing->spans + packing->span_count;
         span++) {
        w.first = model->group_starts[span->group];
        w.end = model->group_starts[span->group + 1];
        for (size_t at = span->first, end = at + span->count; at < end;) {
            w.in = in + at;
            w.out = out + at;
            if (end - at >= (size_t)WIDE * LANES) {
                predict(&w, WIDE, gaps);
                at += (size_t)WIDE * LANES;
            } else {
                predict(&w, 1, gaps);
                at += LANES;
            }
        }
    }
    return true;
}
