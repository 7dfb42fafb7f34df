// The table of Local operations. One entry gives the CPU loop, the OpenCL text and the folding of
// scalars, so an expression must be valid both as C with <tgmath.h> and as OpenCL C.
#pragma once

#include <stdbool.h>

typedef enum {
    MA_NULL_FLOWS,  // NaN passes through the arithmetic by itself
    MA_NULL_STRICT, // null if any argument is
    MA_NULL_OWN,    // the expression decides
} ma_null_rule;

// X(code, name, arity, null rule, cost in additions, expression over a, b and c)
// clang-format off
#define MA_LOCAL_OPS(X)                                                                   \
    X(COPY,     "copy",     1, MA_NULL_FLOWS,  1, a)                                      \
    X(ADD,      "add",      2, MA_NULL_FLOWS,  1, a + b)                                  \
    X(SUBTRACT, "subtract", 2, MA_NULL_FLOWS,  1, a - b)                                  \
    X(MULTIPLY, "multiply", 2, MA_NULL_FLOWS,  1, a * b)                                  \
    X(DIVIDE,   "divide",   2, MA_NULL_FLOWS,  2, b != 0 ? a / b : NAN)                   \
    X(GREATER,  "greater",  2, MA_NULL_STRICT, 1, a > b ? 1.0f : 0.0f)                    \
    X(UNEQUAL,  "unequal",  2, MA_NULL_STRICT, 1, a != b ? 1.0f : 0.0f)                   \
    X(WHERE,    "where",    3, MA_NULL_OWN,    1, isnan(a) ? NAN : a != 0 ? b : c)        \
    X(MASK,     "mask",     2, MA_NULL_STRICT, 1, a)
// clang-format on

#define MA_OP_CODE(code, name, arity, rule, cost, expression) MA_##code,
typedef enum {
    MA_LOCAL_OPS(MA_OP_CODE) MA_OP_COUNT
} ma_op;

enum {
    MA_MAX_ARITY = 3
};

// An entry's value with its null rule applied.
#define MA_OP_VALUE(arity, rule, expression)                                                       \
    (((rule) == MA_NULL_STRICT) &                                                                  \
             ((isnan(a) != 0) | ((arity) > 1 && isnan(b)) | ((arity) > 2 && isnan(c)))             \
         ? NAN                                                                                     \
         : (expression))

typedef struct {
    const char *name;
    int arity;
    ma_null_rule rule;
    int cost;
    const char *text;
    double (*fold)(double a, double b, double c);
} ma_op_info;

extern const ma_op_info ma_ops[MA_OP_COUNT];
