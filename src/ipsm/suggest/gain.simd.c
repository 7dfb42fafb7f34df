// The gain of a candidate, across vectors of cells.
#include "ipsm/suggest/gain.h"

#include "ipsm/similarity/vector.h"

enum {
    VECTORS = 4 // side by side, to hide the latency of the running maximum
};

INLINE vector rise(vector cost, float *covered, bool keep)
{
    vector before = load(covered), after = most(before, power_of_two(-least(cost, splat(100))));
    if (keep)
        store(covered, after);
    return after - before;
}

INLINE double total_of(vector sum)
{
    double total = 0;
    for (int i = 0; i < LANES; i++)
        total += sum[i];
    return total;
}

double TILE_TIERED(ipsm_gain)(const ipsm_cohort *cohort, const ipsm_term *terms, int layers,
                              bool keep)
{
    vector sum = splat(0);
    for (size_t first = 0; first < cohort->count; first += (size_t)VECTORS * LANES) {
        size_t within = first % IPSM_GAIN_BLOCK;
        const float *cells = cohort->layers + (first - within) * (size_t)layers + within;
        vector distance[VECTORS] = {0};
        for (int k = 0; k < layers; k++, cells += IPSM_GAIN_BLOCK)
            for (size_t v = 0; v < VECTORS; v++)
                distance[v] = most_magnitude(
                    distance[v], (load(cells + v * LANES) - terms[k].value) * terms[k].steepness);
        for (size_t v = 0; v < VECTORS; v++)
            sum += rise(distance[v] * distance[v], cohort->covered + first + v * LANES, keep);
    }
    return total_of(sum);
}

double TILE_TIERED(ipsm_rise)(const float *costs, float *covered, bool keep)
{
    vector sum = splat(0);
    for (size_t i = 0; i < IPSM_GAIN_BLOCK; i += LANES)
        sum += rise(load(costs + i), covered + i, keep);
    return total_of(sum);
}
