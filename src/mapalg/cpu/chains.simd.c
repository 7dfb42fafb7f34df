// Takes the cells of a small window in one loop, with the running value in a register.
#include "mapalg/cpu/loops.h"
#include "mapalg/cpu/maths.h"

// Only infinities of both signs set it apart from the op table: there they cancel to a null that
// the next term replaces.
MA_INLINE bool fold(ma_op op, float *result, const float *const *given, int length, size_t count)
{
    const float *terms[MA_LONG_CHAIN];
    memcpy(terms, given, (size_t)length * sizeof *terms);
    int cancelled = 0;
#pragma omp simd reduction(| : cancelled)
    for (size_t i = 0; i < count / MA_SLACK * MA_SLACK; i++) {
        float sum = -0.f, least = INFINITY, most = -INFINITY, valid = terms[0][i];
#pragma GCC unroll 8
        for (int k = 0; k < length; k++) {
            float term = terms[k][i];
            least = term < least ? term : least;
            most = term > most ? term : most;
            sum += isnan(term) ? -0.f : term;
            valid += ((k == 0) | isnan(term)) ? -0.f : 1;
        }
        if (op == MA_ADD_VALID) {
            result[i] = ((most == -INFINITY) & (sum == 0)) ? NAN : sum;
            cancelled |= isnan(sum);
        } else {
            float extreme = op == MA_MIN_VALID ? least : most;
            result[i] = op == MA_COUNT_VALID ? valid : least > most ? NAN : extreme;
        }
    }
    return !cancelled;
}

MA_INLINE bool fold_either(ma_op op, float *result, const float *const *terms, int length,
                           size_t count)
{
    return length == MA_LONG_CHAIN ? fold(op, result, terms, MA_LONG_CHAIN, count)
                                   : fold(op, result, terms, MA_SHORT_CHAIN, count);
}

bool TILE_TIERED(ma_chain)(ma_op op, float *result, const float *const *terms, int length,
                           size_t count)
{
    switch (op) {
    case MA_ADD_VALID:
        return fold_either(MA_ADD_VALID, result, terms, length, count);
    case MA_MIN_VALID:
        return fold_either(MA_MIN_VALID, result, terms, length, count);
    case MA_MAX_VALID:
        return fold_either(MA_MAX_VALID, result, terms, length, count);
    default:
        return fold_either(MA_COUNT_VALID, result, terms, length, count);
    }
}
