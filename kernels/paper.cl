// Algorithm 1 of Zhang et al. (2021) as published, for one cell. This is both OpenCL C and C.

// Equation 2 the naive way: the layer's spread about a sample's value, summed over every cell.
static float spread_over_area(global const float *layer, int stride, int cells, float value)
{
    float total = 0;
    for (int first = 0; first < cells; first += 256) {
        float sum = 0;
        for (int i = first; i < first + 256 && i < cells; i++) {
            float difference = layer[(long)i * stride] - value;
            sum += difference * difference;
        }
        total += sum;
    }
    return sqrt(total / (float)cells);
}

// Equations 1 to 4. `layers` holds each one's mean, SD and whether it is categorical.
// With `area_cells` 0, equation 9 gives the spread from the precomputed statistics.
static void compare(global const float *cell, global const float *samples, int sample_count,
                    global const float *layers, int layer_count, global const float *area,
                    int area_cells, float *similarities)
{
    for (int j = 0; j < sample_count; j++) {
        float least = 1;
        for (int k = 0; k < layer_count; k++) {
            float x = cell[k], v = samples[j * layer_count + k];
            float mean = layers[3 * k], sd = layers[3 * k + 1], similarity = 1;
            if (layers[3 * k + 2] != 0) {
                similarity = x == v ? 1.0f : 0.0f;
            } else if (sd > 0) {
                float spread = area_cells ? spread_over_area(area + k, layer_count, area_cells, v)
                                          : sqrt(sd * sd + (mean - v) * (mean - v));
                float z = (x - v) * spread / (sd * sd);
                similarity = exp(-0.5f * z * z);
            }
            least = similarity < least ? similarity : least;
        }
        similarities[j] = least;
    }
}

// Equations 5 to 7. `targets` holds each one's lowest and highest value, class flag and pattern.
static void conclude(const float *similarities, int sample_count, global const float *weights,
                     float threshold, global const float *values, global const float *targets,
                     int target_count, global float *out, long stride)
{
    for (int t = 0; t < target_count; t++, values += sample_count, targets += 4) {
        float highest = 0, best = 0, pick = 0, sum = 0, total = 0;
        for (int j = 0; j < sample_count; j++) {
            if (isnan(values[j]))
                continue;
            highest = similarities[j] > highest ? similarities[j] : highest;
            float weight = similarities[j] >= threshold ? similarities[j] * weights[j] : 0;
            pick = weight > best ? values[j] : pick;
            best = weight > best ? weight : best;
            sum += weight * values[j];
            total += weight;
        }
        out[t * stride] = total > 0 ? targets[0] + (targets[2] != 0 ? pick : sum / total) : NAN;
        out[(target_count + (int)targets[3]) * stride] = 1 - highest;
    }
}

#ifdef __OPENCL_VERSION__
// SAMPLES is the length of the private array.
kernel void paper(global const float *cells, global float *out, int stride, int count, int pass,
                  global const float *targets, global const float *values,
                  global const float *samples, global const float *weights,
                  global const float *layers, global const float *area, float threshold,
                  int layer_count, int target_count, int area_cells)
{
    long i = get_global_id(0);
    if (i >= count)
        return;
    int sample_count = ((global const int4 *)cells)->y;
    cells += stride;
    float similarities[SAMPLES];
    compare(cells + i * layer_count, samples, sample_count, layers, layer_count, area, area_cells,
            similarities);
    conclude(similarities, sample_count, weights, threshold, values, targets, target_count, out + i,
             stride);
}
#endif
