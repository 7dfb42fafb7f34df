// The fast kernel of the paper's method. A work-item takes WIDTH cells of one group through that
// group's samples, for up to TARGETS targets. LAYERS counts the continuous layers; COSTS is set if
// there are weights or a threshold, and CLASSES if any target is a class.
//
// Each target's sums are relative to its best sample so far, so nothing underflows.

#define BLOCK 1024 // samples that are summed by themselves, to keep a million exact enough
#define IN_REGISTERS (LAYERS > 0 && LAYERS <= 32)
#define EACH_TARGET _Pragma("unroll") for (int t = 0; t < TARGETS; t++)

// The arguments start as src/ipsm/methods/predictor.h says.
kernel void fast(global const cells *restrict in, global cells *restrict out, int stride, int count,
                 int pass, global const float4 *restrict targets,
                 global const float *restrict values, global const float2 *restrict terms,
                 global const float *restrict penalties, ulong sample_count, float limit,
                 int target_count)
{
    long item = get_global_id(0);
    if (item >= count)
        return;
    int4 range = ((global const int4 *)in)[item * WIDTH / 16];
    in += stride;
#if IN_REGISTERS
    cells x[LAYERS];
#pragma unroll
    for (long k = 0; k < LAYERS; k++)
        x[k] = in[k * stride + item];
#endif
    int target[TARGETS];
    cells nearest[TARGETS], best[TARGETS], sum[TARGETS], total[TARGETS], pick[TARGETS];
    EACH_TARGET
    {
        target[t] = min(pass * TARGETS + t, target_count - 1);
        nearest[t] = INFINITY;
        best[t] = FLT_MAX;
        sum[t] = total[t] = pick[t] = 0;
    }

    for (int first = range.x; first < range.y; first += BLOCK) {
        cells before[TARGETS], block_sum[TARGETS], block_total[TARGETS];
        EACH_TARGET
        {
            before[t] = best[t];
            block_sum[t] = block_total[t] = 0;
        }
        for (int j = first, end = min(first + BLOCK, range.y); j < end; j++) {
            global const float2 *term = terms + (long)j * LAYERS;
            cells d = 0;
#if IN_REGISTERS
#pragma unroll
            for (int k = 0; k < LAYERS; k++)
                d = fmax(d, fabs((x[k] - term[k].x) * term[k].y));
#else
            for (long k = 0; k < LAYERS; k++)
                d = fmax(d, fabs((in[k * stride + item] - term[k].x) * term[k].y));
#endif
            d *= d;
            cells cost = COSTS ? select(d + penalties[j], (cells)INFINITY, d > limit) : d;
            EACH_TARGET
            {
                float value = values[(long)target[t] * sample_count + j];
                if (isnan(value))
                    continue;
                mask better = cost < best[t];
                cells ratio = exp2(-fabs(cost - best[t]));
                cells kept = select((cells)1, ratio, better),
                      weight = select(ratio, (cells)1, better);
                block_sum[t] = block_sum[t] * kept + weight * value;
                block_total[t] = block_total[t] * kept + weight;
                best[t] = fmin(best[t], cost);
                if (COSTS)
                    nearest[t] = fmin(nearest[t], d);
                if (CLASSES)
                    pick[t] = select(pick[t], (cells)value, better);
            }
        }
        EACH_TARGET
        {
            cells kept = exp2(best[t] - before[t]);
            sum[t] = sum[t] * kept + block_sum[t];
            total[t] = total[t] * kept + block_total[t];
        }
    }

    EACH_TARGET
    {
        float4 info = targets[target[t]]; // lowest, highest, class flag, pattern
        cells value = fmin(info.x + (info.z != 0 ? pick[t] : sum[t] / total[t]), info.y);
        out[(long)target[t] * stride + item] = select((cells)NAN, value, best[t] < FLT_MAX);
        out[(target_count + (long)info.w) * stride + item] =
            1 - exp2(-(COSTS ? nearest[t] : best[t]));
    }
}
