// Weighs the samples for one target: a work-item takes WIDTH cells through all samples. Of the
// LAYERS, the first CONTINUOUS are no classes. TUNED is set for a tuned rule. VALUED counts the
// target and its partners.
//
// Rows and records are those of src/ipsm/methods/similarity/weighing/rows.h and weighing.h. The
// sums are relative to the heaviest sample so far, so nothing underflows.

enum {
    CELL_LAYERS = COORDINATES + 3
};
enum {
    RECORD_PENALTY = 4,
    RECORD_VALUE,
    RECORD_LAYERS,
    RECORD = RECORD_LAYERS + 2 * LAYERS + VALUED - 1
};
enum {
    NEAREST,
    BEST,
    PICK,
    WEIGHTS,
    SQUARED_WEIGHTS,
    VALUES,
    SQUARED_VALUES,
    VOTES
};

#define BLOCK 1024 // samples that are summed by themselves, to keep a million exact enough
#define EACH_VALUE _Pragma("unroll") for (int t = 0; t < VALUED; t++)
#define IN(row) in[(long)(row)*stride + item]
#define OUT(row) out[(long)(row)*stride + item]

#if LAYERS <= 32
#define LAYER(k) x[k]
#define UNROLL _Pragma("unroll")
#else
#define LAYER(k) IN(CELL_LAYERS + (k))
#define UNROLL
#endif

kernel void weigh(global const cells *restrict in, global cells *restrict out, int stride,
                  int count, int pass, global const float *restrict records, int class_count,
                  float limit, float closeness, float decay)
{
    long item = get_global_id(0);
    if (item >= count)
        return;
    int sample_count = ((global const int4 *)in)->y;
    in += stride;
#if LAYERS <= 32
    cells x[LAYERS];
    UNROLL for (int k = 0; k < LAYERS; k++) x[k] = IN(CELL_LAYERS + k);
#endif
    cells east = IN(0), north = IN(1), up = IN(2);
    cells nearest = INFINITY, best = FLT_MAX, pick = 0;
    cells weights = 0, squared_weights = 0, values[VALUED], squared_values[VALUED];
    EACH_VALUE values[t] = squared_values[t] = 0;
    for (int c = 0; c < class_count; c++)
        OUT(VOTES + c) = 0;

    // Votes are too many to rescale, so they wait for a second round, when the best is known.
    for (int round = 0; round < (class_count ? 2 : 1); round++) {
        for (int first = 0; first < sample_count; first += BLOCK) {
            cells before = best, w = 0, ww = 0, wv[VALUED], wvv[VALUED];
            EACH_VALUE wv[t] = wvv[t] = 0;
            for (int j = first, end = min(first + BLOCK, sample_count); j < end; j++) {
                global const float *record = records + (long)j * RECORD;
                global const float *terms = record + RECORD_LAYERS;
                // A null layer costs nothing: fmax drops NaN, and comparisons with it fail.
                cells cost = 0;
                UNROLL for (int k = 0; k < CONTINUOUS; k++)
                {
                    cells d = fabs(LAYER(k) - terms[2 * k]);
                    cost = TUNED ? cost + fmax(d, 0.0f) : fmax(cost, d * terms[2 * k + 1]);
                }
                if (TUNED) {
                    cells a = east - record[0], b = north - record[1], c = up - record[2];
                    cost += decay * log2(1.0f + closeness * (a * a + b * b + c * c));
                } else {
                    cost *= cost;
                }
                UNROLL for (int k = CONTINUOUS; k < LAYERS; k++)
                {
                    mask differs = fabs(LAYER(k) - terms[2 * k]) > 0.0f;
                    cost += select((cells)0, (cells)terms[2 * k + 1], differs);
                }
                nearest = fmin(nearest, cost);
                cost = select((cells)INFINITY, cost + record[RECORD_PENALTY], cost <= limit);

                cells ratio = exp2(-fabs(cost - best));
                if (round == 1) {
                    OUT(VOTES + (int)record[RECORD_VALUE]) += ratio;
                    continue;
                }
                mask better = cost < best;
                cells kept = select((cells)1, ratio, better);
                cells weight = select(ratio, (cells)1, better);
                w = w * kept + weight;
                ww = ww * kept * kept + weight * weight;
                EACH_VALUE
                {
                    float value = record[t ? RECORD - VALUED + t : RECORD_VALUE];
                    wv[t] = wv[t] * kept + weight * value;
                    wvv[t] = wvv[t] * kept + weight * value * value;
                }
                pick = select(pick, (cells)((float)j), better);
                best = fmin(best, cost);
            }
            cells kept = exp2(best - before);
            weights = weights * kept + w;
            squared_weights = squared_weights * kept * kept + ww;
            EACH_VALUE values[t] = values[t] * kept + wv[t];
            EACH_VALUE squared_values[t] = squared_values[t] * kept + wvv[t];
        }
    }
    OUT(NEAREST) = nearest;
    OUT(BEST) = select((cells)INFINITY, best, best < FLT_MAX);
    OUT(PICK) = pick;
    OUT(WEIGHTS) = weights;
    OUT(SQUARED_WEIGHTS) = squared_weights;
    EACH_VALUE OUT(VALUES + 2 * t) = values[t];
    EACH_VALUE OUT(SQUARED_VALUES + 2 * t) = squared_values[t];
}
