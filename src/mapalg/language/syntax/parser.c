// Steps through tokens, and keeps the names.
#include "mapalg/language/syntax/parser.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static unsigned long hash_symbol(const void *symbol)
{
    return CPLHashSetHashStr(((const ma_symbol *)symbol)->name);
}

static int same_symbol(const void *a, const void *b)
{
    return strcmp(((const ma_symbol *)a)->name, ((const ma_symbol *)b)->name) == 0;
}

ma_symbol *ma_forest_symbol(ma_forest *forest, const char *name)
{
    if (!forest->symbols)
        forest->symbols = CPLHashSetNew(hash_symbol, same_symbol, NULL);
    ma_symbol *symbol = CPLHashSetLookup(forest->symbols, &(ma_symbol){name});
    if (!symbol && (symbol = TILE_NEW(&forest->arena, ma_symbol, 1))) {
        symbol->name = name;
        CPLHashSetInsert(forest->symbols, symbol);
    }
    return symbol;
}

void ma_forest_clear(ma_forest *forest)
{
    if (forest->symbols)
        CPLHashSetDestroy(forest->symbols);
    tile_arena_clear(&forest->arena);
    forest->symbols = NULL;
}

void ma_parser_fail(ma_parser *parser, ma_location place, const char *format, ...)
{
    static const ma_token end = {MA_TOKEN_END};
    if (parser->failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(parser->error->message, sizeof parser->error->message, format, arguments);
    va_end(arguments);
    ma_place_error(place, parser->error);
    parser->failed = true;
    parser->token = &end;
}

void ma_parser_wants(ma_parser *parser, const char *what)
{
    static const char *const kinds[] = {
        [MA_TOKEN_END] = "the end of the script", [MA_TOKEN_NEWLINE] = "the end of the line",
        [MA_TOKEN_INDENT] = "an indented line",   [MA_TOKEN_DEDENT] = "the end of the block",
        [MA_TOKEN_NUMBER] = "a number",           [MA_TOKEN_TEXT] = "a string"};
    const char *kind = kinds[parser->token->kind], *quote = kind ? "" : "`";
    ma_parser_fail(parser, ma_parser_place(parser), "expected %s, not %s%.60s%s", what, quote,
                   kind ? kind : parser->token->text, quote);
}

ma_location ma_parser_place(const ma_parser *parser)
{
    return (ma_location){parser->source, parser->token->offset};
}

ma_syntax *ma_parser_node(ma_parser *parser, ma_syntax_kind kind)
{
    ma_syntax *node = TILE_NEW(&parser->forest->arena, ma_syntax, 1);
    if (!node) {
        ma_parser_fail(parser, ma_parser_place(parser), "out of memory");
        node = &parser->spare;
    }
    *node = (ma_syntax){.kind = kind, .place = ma_parser_place(parser)};
    return node;
}

bool ma_parser_sees(const ma_parser *parser, const char *sign)
{
    return parser->token->kind == MA_TOKEN_SIGN && strcmp(parser->token->text, sign) == 0;
}

bool ma_parser_accept(ma_parser *parser, const char *sign)
{
    return ma_parser_sees(parser, sign) && ma_parser_accept_kind(parser, MA_TOKEN_SIGN);
}

void ma_parser_expect(ma_parser *parser, const char *sign)
{
    if (ma_parser_accept(parser, sign))
        return;
    char what[48];
    snprintf(what, sizeof what, "`%s`%s", sign,
             ma_parser_sees(parser, "=") ? " (or == to compare)" : "");
    ma_parser_wants(parser, what);
}

bool ma_parser_accept_kind(ma_parser *parser, ma_token_kind kind)
{
    if (parser->token->kind != kind)
        return false;
    parser->token++;
    return true;
}

ma_symbol *ma_parser_name(ma_parser *parser)
{
    const char *name = parser->token->text;
    if (!ma_parser_accept_kind(parser, MA_TOKEN_NAME)) {
        ma_parser_wants(parser, "a name");
        return NULL;
    }
    ma_symbol *symbol = ma_forest_symbol(parser->forest, name);
    if (!symbol)
        ma_parser_fail(parser, ma_parser_place(parser), "out of memory");
    return symbol;
}
