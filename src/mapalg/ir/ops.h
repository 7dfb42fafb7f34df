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
// A domain error gives null. The remainder has the sign of the divisor, and halves round away
// from zero. The _valid operations skip null arguments.
// clang-format off
#define MA_LOCAL_OPS(X)                                                                            \
    X(COPY,          "copy",          1, MA_NULL_FLOWS,   1, a)                                    \
    X(NEGATE,        "negate",        1, MA_NULL_FLOWS,   1, -a)                                   \
    X(ADD,           "add",           2, MA_NULL_FLOWS,   1, a + b)                                \
    X(SUBTRACT,      "subtract",      2, MA_NULL_FLOWS,   1, a - b)                                \
    X(MULTIPLY,      "multiply",      2, MA_NULL_FLOWS,   1, a * b)                                \
    X(MULTIPLY_ADD,  "multiply_add",  3, MA_NULL_FLOWS,   1, a * b + c)                            \
    X(DIVIDE,        "divide",        2, MA_NULL_FLOWS,   2, b != 0 ? a / b : NAN)                 \
    X(FLOOR_DIVIDE,  "floor_divide",  2, MA_NULL_FLOWS,   2, b != 0 ? floor(a / b) : NAN)          \
    X(MODULO,        "modulo",        2, MA_NULL_FLOWS,   8,                                       \
      fmod(a, b) + (fmod(a, b) * (b < 0 ? -1 : 1) < 0 ? b : 0))                                    \
    X(POWER,         "power",         2, MA_NULL_STRICT, 16, a == 0 && b < 0 ? NAN : pow(a, b))    \
    X(ABS,           "abs",           1, MA_NULL_FLOWS,   1, fabs(a))                              \
    X(SIGN,          "sign",          1, MA_NULL_STRICT,  1, a > 0 ? 1.0f : a < 0 ? -1.0f : 0.0f)  \
    X(FLOOR,         "floor",         1, MA_NULL_FLOWS,   1, floor(a))                             \
    X(CEIL,          "ceil",          1, MA_NULL_FLOWS,   1, ceil(a))                              \
    X(ROUND,         "round",         1, MA_NULL_FLOWS,   1, round(a))                             \
    X(TRUNC,         "trunc",         1, MA_NULL_FLOWS,   1, trunc(a))                             \
    X(SQRT,          "sqrt",          1, MA_NULL_FLOWS,   2, sqrt(a))                              \
    X(HYPOT,         "hypot",         2, MA_NULL_STRICT,  6, hypot(a, b))                          \
    X(EXP,           "exp",           1, MA_NULL_FLOWS,   6, exp(a))                               \
    X(LOG,           "log",           1, MA_NULL_FLOWS,   8, a > 0 ? log(a) : NAN)                 \
    X(LOG2,          "log2",          1, MA_NULL_FLOWS,   8, a > 0 ? log2(a) : NAN)                \
    X(LOG10,         "log10",         1, MA_NULL_FLOWS,   8, a > 0 ? log10(a) : NAN)               \
    X(SIN,           "sin",           1, MA_NULL_FLOWS,   8, sin(a))                               \
    X(COS,           "cos",           1, MA_NULL_FLOWS,   8, cos(a))                               \
    X(TAN,           "tan",           1, MA_NULL_FLOWS,   8, tan(a))                               \
    X(ASIN,          "asin",          1, MA_NULL_FLOWS,   8, asin(a))                              \
    X(ACOS,          "acos",          1, MA_NULL_FLOWS,   8, acos(a))                              \
    X(ATAN,          "atan",          1, MA_NULL_FLOWS,   8, atan(a))                              \
    X(ATAN2,         "atan2",         2, MA_NULL_STRICT,  8, atan2(a, b))                          \
    X(SINH,          "sinh",          1, MA_NULL_FLOWS,  12, sinh(a))                              \
    X(COSH,          "cosh",          1, MA_NULL_FLOWS,  12, cosh(a))                              \
    X(TANH,          "tanh",          1, MA_NULL_FLOWS,  12, tanh(a))                              \
    X(LESS,          "less",          2, MA_NULL_STRICT,  1, a < b ? 1.0f : 0.0f)                  \
    X(LESS_EQUAL,    "less_equal",    2, MA_NULL_STRICT,  1, a <= b ? 1.0f : 0.0f)                 \
    X(GREATER,       "greater",       2, MA_NULL_STRICT,  1, a > b ? 1.0f : 0.0f)                  \
    X(GREATER_EQUAL, "greater_equal", 2, MA_NULL_STRICT,  1, a >= b ? 1.0f : 0.0f)                 \
    X(EQUAL,         "equal",         2, MA_NULL_STRICT,  1, a == b ? 1.0f : 0.0f)                 \
    X(UNEQUAL,       "unequal",       2, MA_NULL_STRICT,  1, a != b ? 1.0f : 0.0f)                 \
    X(AND,           "and",           2, MA_NULL_STRICT,  1, ((a != 0) & (b != 0)) ? 1.0f : 0.0f)  \
    X(OR,            "or",            2, MA_NULL_STRICT,  1, ((a != 0) | (b != 0)) ? 1.0f : 0.0f)  \
    X(NOT,           "not",           1, MA_NULL_STRICT,  1, a == 0 ? 1.0f : 0.0f)                 \
    X(MINIMUM,       "minimum",       2, MA_NULL_STRICT,  1, a < b ? a : b)                        \
    X(MAXIMUM,       "maximum",       2, MA_NULL_STRICT,  1, a > b ? a : b)                        \
    X(CLAMP,         "clamp",         3, MA_NULL_STRICT,  1,                                       \
      b > c ? NAN : a < b ? b : a > c ? c : a)                                                     \
    X(WHERE,         "where",         3, MA_NULL_OWN,     1, isnan(a) ? NAN : a != 0 ? b : c)      \
    X(MASK,          "mask",          2, MA_NULL_STRICT,  1, a)                                    \
    X(ISNULL,        "isnull",        1, MA_NULL_OWN,     1, isnan(a) ? 1.0f : 0.0f)               \
    X(ISVALID,       "isvalid",       1, MA_NULL_OWN,     1, isnan(a) ? 0.0f : 1.0f)               \
    X(COVER,         "cover",         2, MA_NULL_OWN,     1, isnan(a) ? b : a)                     \
    X(ADD_VALID,     "add_valid",     2, MA_NULL_OWN,     1, isnan(a) ? b : isnan(b) ? a : a + b)  \
    X(MIN_VALID,     "min_valid",     2, MA_NULL_OWN,     1, isnan(a) ? b : b < a ? b : a)         \
    X(MAX_VALID,     "max_valid",     2, MA_NULL_OWN,     1, isnan(a) ? b : b > a ? b : a)         \
    X(COUNT_VALID,   "count_valid",   2, MA_NULL_OWN,     1, isnan(b) ? a : a + 1)
// clang-format on

#define MA_OP_CODE(code, name, arity, rule, cost, expression) MA_##code,
typedef enum {
    MA_LOCAL_OPS(MA_OP_CODE) MA_OP_COUNT
} ma_op;

enum {
    MA_MAX_ARITY = 3,
    MA_EXACT_COST = 2 // operations that cost no more give the same bits on every back end
};

// An entry's value with its null rule applied.
#define MA_OP_VALUE(arity, rule, expression)                                                       \
    ((((rule) == MA_NULL_STRICT) &                                                                 \
      ((isnan(a) != 0) | ((arity) > 1 && isnan(b)) | ((arity) > 2 && isnan(c))))                   \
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
