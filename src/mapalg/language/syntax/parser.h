// What the two halves of the parser share.
//
// After the first error the parser sees only the end of the script, so every rule soon returns.
// Rules never return NULL for a node; what they return after an error is thrown away.
#pragma once

#include "mapalg/language/syntax/lexer.h"
#include "mapalg/language/syntax/tree.h"

typedef struct {
    ma_forest *forest;
    const ma_source *source;
    const ma_token *token;
    int depth, blocks, loops;
    bool in_function, failed;
    ma_syntax spare; // stands in where memory runs out
    tile_error *error;
} ma_parser;

void ma_parser_fail(ma_parser *parser, ma_location place, const char *format, ...)
    TILE_PRINTF(3, 4);
void ma_parser_wants(ma_parser *parser, const char *what);
ma_location ma_parser_place(const ma_parser *parser);
// A node at the next token.
ma_syntax *ma_parser_node(ma_parser *parser, ma_syntax_kind kind);

bool ma_parser_sees(const ma_parser *parser, const char *sign);
bool ma_parser_accept(ma_parser *parser, const char *sign);
void ma_parser_expect(ma_parser *parser, const char *sign);
bool ma_parser_accept_kind(ma_parser *parser, ma_token_kind kind);
ma_symbol *ma_parser_name(ma_parser *parser);

ma_syntax *ma_parser_expression(ma_parser *parser);
// One expression, or several separated by commas as a list.
ma_syntax *ma_parser_expressions(ma_parser *parser);
// What `for` assigns to.
ma_syntax *ma_parser_targets(ma_parser *parser);
// The operator of `+=` and the like, as a link without its operand; NULL if there is none.
ma_syntax *ma_parser_update(ma_parser *parser);
