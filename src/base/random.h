// SplitMix64. A seed must give the same numbers on every machine and in every release.
#pragma once

#include <math.h>
#include <stdint.h>

#define TILE_GOLDEN_STEP UINT64_C(0x9E3779B97F4A7C15)

// One to one, so no two inputs tie.
static inline uint64_t tile_mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

// The n-th number of the sequence that starts from 0.
static inline uint64_t tile_nth_random(uint64_t n)
{
    return tile_mix(n * TILE_GOLDEN_STEP);
}

static inline uint64_t tile_next_random(uint64_t *state)
{
    return tile_mix(*state += TILE_GOLDEN_STEP);
}

// Uniform, and strictly between 0 and 1.
static inline double tile_next_uniform(uint64_t *state)
{
    return ((double)(tile_next_random(state) >> 12) + 0.5) * 0x1p-52;
}

// Standard normal, after Box and Muller.
static inline double tile_next_normal(uint64_t *state)
{
    double radius = sqrt(-2 * log(tile_next_uniform(state)));
    return radius * cos(2 * M_PI * tile_next_uniform(state));
}

static inline uint64_t tile_text_seed(const char *text)
{
    uint64_t seed = 0;
    for (; *text; text++)
        seed = tile_mix(seed + (unsigned char)*text);
    return seed;
}
