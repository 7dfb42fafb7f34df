// The eight ways that water can take. Way n has the code 2^n, clockwise from the east.
#pragma once

#include "mapalg/global/base/rim.h"

enum {
    MA_WAYS = 8
};

typedef struct {
    int to[MA_WAYS];
} ma_steps;

// How far each neighbour lies in rows of `pitch` cells.
static inline ma_steps ma_steps_for(int pitch)
{
    return (ma_steps){{1, pitch + 1, pitch, pitch - 1, -1, -pitch - 1, -pitch, -pitch + 1}};
}
