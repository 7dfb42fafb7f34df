// Expands the op table into descriptions and functions on scalars.
#include "mapalg/ir/ops.h"

#include <tgmath.h>

#define FOLD(code, name, arity, rule, cost, expression)                                            \
    static double fold_##code(double a, double b, double c)                                        \
    {                                                                                              \
        return MA_OP_VALUE(arity, rule, expression);                                               \
    }
MA_LOCAL_OPS(FOLD)

#define INFO(code, name, arity, rule, cost, expression)                                            \
    {name, arity, rule, cost, #expression, fold_##code},
const ma_op_info ma_ops[MA_OP_COUNT] = {MA_LOCAL_OPS(INFO)};
