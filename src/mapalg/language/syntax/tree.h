// The syntax tree of a script.
#pragma once

#include "mapalg/ir/ops.h"
#include "mapalg/language/syntax/source.h"

#include <cpl_hash_set.h>

// There is one for each spelling, so names are compared by address.
typedef struct {
    const char *name;
    // Where the main script last reads it; SIZE_MAX if a function or an imported script does.
    size_t last_read;
    const struct ma_function *function; // the built-in one of this name, once looked up
    size_t stamp;                       // for walks over the tree
} ma_symbol;

// The comments name the members in use. A plural is a chain through `next`.
typedef enum {
    MA_SYNTAX_NUMBER,
    MA_SYNTAX_TEXT,
    MA_SYNTAX_NAME,          // symbol
    MA_SYNTAX_LIST,          // first: items
    MA_SYNTAX_COMPREHENSION, // first: target, second: list, body: item, third: condition
    MA_SYNTAX_UNARY,         // op, text, first
    MA_SYNTAX_CHAIN,         // first, second: links, from left to right
    MA_SYNTAX_COMPARISON,    // the same, as in a < b < c
    MA_SYNTAX_LINK,          // op, text, first
    MA_SYNTAX_MEMBERSHIP,    // a link for `in`, with MA_EQUAL, or `not in`, with MA_UNEQUAL
    MA_SYNTAX_CHOICE,        // second if first else third
    MA_SYNTAX_CALL,          // first, second: arguments
    MA_SYNTAX_ARGUMENT,      // symbol: keyword or parameter, first: value or default
    MA_SYNTAX_INDEX,         // first, second: indices
    MA_SYNTAX_SLICE,         // first[second:third]; either end may be NULL
    MA_SYNTAX_MEMBER,        // first, symbol

    MA_SYNTAX_EFFECT, // first: a call
    MA_SYNTAX_ASSIGN, // first: target, second
    MA_SYNTAX_IF,     // first, body, third: statements otherwise
    MA_SYNTAX_WHILE,  // first, body
    MA_SYNTAX_FOR,    // first: target, second: list, body
    MA_SYNTAX_DEF,    // symbol, first: parameters, body
    MA_SYNTAX_RETURN, // first
    MA_SYNTAX_ASSERT, // first, second: message
    MA_SYNTAX_IMPORT, // text: path, and symbol: module, or first: names, or neither for all
    MA_SYNTAX_BREAK,
    MA_SYNTAX_CONTINUE,
    MA_SYNTAX_PASS,
} ma_syntax_kind;

typedef struct ma_syntax {
    ma_syntax_kind kind;
    ma_op op;
    ma_location place;
    double number;
    const char *text;
    ma_symbol *symbol;
    struct ma_syntax *first, *second, *third, *body, *next;
} ma_syntax;

// What the trees of a script and its imports share. Starts zeroed.
typedef struct {
    tile_arena arena;
    CPLHashSet *symbols;
} ma_forest;

void ma_forest_clear(ma_forest *forest);
// The name must last as long as the forest. NULL if there is no memory.
ma_symbol *ma_forest_symbol(ma_forest *forest, const char *name);

// Gives a chain of statements, which is NULL for an empty script.
tile_status ma_parse_script(ma_forest *forest, const ma_source *source, ma_syntax **tree,
                            tile_error *error);
tile_status ma_parse_expression(ma_forest *forest, const ma_source *source, ma_syntax **tree,
                                tile_error *error);
