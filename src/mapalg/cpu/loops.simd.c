// Expands the op table into loops.
#include "mapalg/cpu/loops.h"
#include "mapalg/cpu/maths.h"

// The table's functions, for floats and in a form that vectorises.
#define fabs fabsf
#define floor floorf
#define ceil ceilf
#define trunc truncf
#define sqrt sqrtf
#define round vector_round
#define fmod vector_fmod
#define hypot vector_hypot
#define pow vector_pow
#define exp vector_exp
#define log vector_log
#define log2(x) ((float)wide_log2(x))
#define log10(x) ((float)(wide_log2(x) * (M_LN2 / M_LN10)))
#define sin(x) turned_sine(x, 0)
#define cos(x) turned_sine(x, 1)
#define tan(x) (sin(x) / cos(x))
#define asin(x) vector_atan2(x, other_side(x))
#define acos(x) vector_atan2(other_side(x), x)
#define atan vector_atan
#define atan2 vector_atan2
#define sinh vector_sinh
#define cosh vector_cosh
#define tanh vector_tanh

MA_INLINE bool is_out_of_range(ma_op op, float a, float b)
{
    if (op == MA_MODULO)
        return fabsf(a) > LARGEST_QUOTIENT * fabsf(b);
    return (op == MA_SIN || op == MA_COS || op == MA_TAN) && fabsf(a) > LARGEST_ANGLE;
}

static void redo_with_libm(ma_op op, float *result, const float *as, const float *bs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float b = ma_ops[op].arity > 1 ? bs[i] : 0;
        if (is_out_of_range(op, as[i], b))
            result[i] = (float)ma_ops[op].fold(as[i], b, 0);
    }
}

// `count` is a multiple of MA_SLACK, so no loop has a scalar tail.
#define LOOP(code, name, arity, rule, cost, expression)                                            \
    static void loop_##code(float *restrict result, const float *restrict as,                      \
                            const float *restrict bs, const float *restrict cs, size_t count)      \
    {                                                                                              \
        int redo = 0;                                                                              \
        for (size_t i = 0; i < count / MA_SLACK * MA_SLACK; i++) {                                 \
            float a = as[i], b = (arity) > 1 ? bs[i] : 0, c = (arity) > 2 ? cs[i] : 0;             \
            float value = (expression);                                                            \
            result[i] = MA_OP_VALUE(arity, rule, value);                                           \
            redo |= is_out_of_range(MA_##code, a, b);                                              \
        }                                                                                          \
        if (redo)                                                                                  \
            redo_with_libm(MA_##code, result, as, bs, count);                                      \
    }
MA_LOCAL_OPS(LOOP)

#define ENTRY(code, name, arity, rule, cost, expression) loop_##code,
const ma_loop_table TILE_TIERED(ma_loops) = {{MA_LOCAL_OPS(ENTRY)}};
