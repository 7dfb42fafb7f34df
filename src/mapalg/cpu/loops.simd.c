// Expands the op table into loops.
#include "mapalg/cpu/loops.h"

#include <tgmath.h>

// `count` is a multiple of MA_SLACK, so no loop has a scalar tail that could round differently.
#define LOOP(code, name, arity, rule, cost, expression)                                            \
    static void loop_##code(float *restrict result, const float *restrict as,                      \
                            const float *restrict bs, const float *restrict cs, size_t count)      \
    {                                                                                              \
        _Pragma("omp simd") for (size_t i = 0; i < count / MA_SLACK * MA_SLACK; i++)               \
        {                                                                                          \
            float a = as[i], b = (arity) > 1 ? bs[i] : 0, c = (arity) > 2 ? cs[i] : 0;             \
            result[i] = MA_OP_VALUE(arity, rule, expression);                                      \
        }                                                                                          \
    }
MA_LOCAL_OPS(LOOP)

#define ENTRY(code, name, arity, rule, cost, expression) loop_##code,
const ma_loop_table TILE_TIERED(ma_loops) = {{MA_LOCAL_OPS(ENTRY)}};
