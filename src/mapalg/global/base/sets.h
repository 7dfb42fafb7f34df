// Disjoint sets, as an array of parents in which a root is its own.
#pragma once

#include <stdint.h>

static inline uint32_t ma_set_root(uint32_t *parents, uint32_t item)
{
    while (parents[item] != item)
        item = parents[item] = parents[parents[item]];
    return item;
}

// The lower root becomes the root of both.
static inline void ma_set_join(uint32_t *parents, uint32_t a, uint32_t b)
{
    a = ma_set_root(parents, a);
    b = ma_set_root(parents, b);
    parents[a > b ? a : b] = a > b ? b : a;
}
