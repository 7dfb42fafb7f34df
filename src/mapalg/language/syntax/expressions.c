// Parses expressions, with Python's precedence.
#include "mapalg/language/syntax/parser.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

typedef enum {
    DISJUNCTION,
    CONJUNCTION,
    NEGATION,
    COMPARISON,
    SUM,
    PRODUCT,
    SIGNED,
    POWER,
} precedence;

static const struct {
    const char *sign, *update;
    precedence level;
    ma_op op;
} operators[] = {
    {"or", NULL, DISJUNCTION, MA_OR},
    {"and", NULL, CONJUNCTION, MA_AND},
    {"==", NULL, COMPARISON, MA_EQUAL},
    {"!=", NULL, COMPARISON, MA_UNEQUAL},
    {"<", NULL, COMPARISON, MA_LESS},
    {"<=", NULL, COMPARISON, MA_LESS_EQUAL},
    {">", NULL, COMPARISON, MA_GREATER},
    {">=", NULL, COMPARISON, MA_GREATER_EQUAL},
    {"+", "+=", SUM, MA_ADD},
    {"-", "-=", SUM, MA_SUBTRACT},
    {"*", "*=", PRODUCT, MA_MULTIPLY},
    {"/", "/=", PRODUCT, MA_DIVIDE},
    {"//", "//=", PRODUCT, MA_FLOOR_DIVIDE},
    {"%", "%=", PRODUCT, MA_MODULO},
    {"**", "**=", POWER, MA_POWER},
};

static ma_syntax *operand(ma_parser *parser, precedence level);

static void descend(ma_parser *parser)
{
    if (++parser->depth > MA_MAX_NESTING)
        ma_parser_fail(parser, ma_parser_place(parser), "this is nested more than %d deep",
                       MA_MAX_NESTING);
}

static ma_syntax *take_operator(ma_parser *parser, size_t index)
{
    ma_syntax *link = ma_parser_node(parser, MA_SYNTAX_LINK);
    link->op = operators[index].op;
    link->text = operators[index].sign;
    ma_parser_accept_kind(parser, MA_TOKEN_SIGN);
    return link;
}

// membership = "not"? "in"
static ma_syntax *membership(ma_parser *parser)
{
    ma_syntax *link = ma_parser_node(parser, MA_SYNTAX_MEMBERSHIP);
    link->op = ma_parser_accept(parser, "not") ? MA_UNEQUAL : MA_EQUAL;
    ma_parser_expect(parser, "in");
    return link;
}

static ma_syntax *next_link(ma_parser *parser, precedence level)
{
    if (level == COMPARISON && (ma_parser_sees(parser, "in") || ma_parser_sees(parser, "not")))
        return membership(parser);
    for (size_t i = 0; i < TILE_COUNT(operators); i++)
        if (operators[i].level == level && ma_parser_sees(parser, operators[i].sign))
            return take_operator(parser, i);
    return NULL;
}

ma_syntax *ma_parser_update(ma_parser *parser)
{
    for (size_t i = 0; i < TILE_COUNT(operators); i++)
        if (operators[i].update && ma_parser_sees(parser, operators[i].update))
            return take_operator(parser, i);
    return NULL;
}

// items = expression ("," expression)* ","?
static ma_syntax *items_after(ma_parser *parser, ma_syntax *first, const char *closing)
{
    for (ma_syntax *last = first;
         ma_parser_accept(parser, ",") && !(closing && ma_parser_sees(parser, closing));)
        last = last->next = ma_parser_expression(parser);
    return first;
}

static ma_syntax *list_after(ma_parser *parser, ma_syntax *first, const char *closing)
{
    if (!ma_parser_sees(parser, ","))
        return first;
    ma_syntax *list = ma_parser_node(parser, MA_SYNTAX_LIST);
    list->place = first->place;
    list->first = items_after(parser, first, closing);
    return list;
}

ma_syntax *ma_parser_expressions(ma_parser *parser)
{
    return list_after(parser, ma_parser_expression(parser), NULL);
}

// targets = NAME ("," NAME)*
ma_syntax *ma_parser_targets(ma_parser *parser)
{
    ma_syntax *list = ma_parser_node(parser, MA_SYNTAX_LIST), **next = &list->first;
    do {
        *next = ma_parser_node(parser, MA_SYNTAX_NAME);
        (*next)->symbol = ma_parser_name(parser);
        next = &(*next)->next;
    } while (ma_parser_accept(parser, ","));
    return list->first->next ? list : list->first;
}

// list = "[" (items | expression "for" targets "in" disjunction ("if" disjunction)?)? "]"
static ma_syntax *list(ma_parser *parser, ma_syntax *node)
{
    node->kind = MA_SYNTAX_LIST;
    if (ma_parser_accept(parser, "]"))
        return node;
    ma_syntax *first = ma_parser_expression(parser);
    if (ma_parser_accept(parser, "for")) {
        node->kind = MA_SYNTAX_COMPREHENSION;
        node->body = first;
        node->first = ma_parser_targets(parser);
        ma_parser_expect(parser, "in");
        node->second = operand(parser, DISJUNCTION);
        if (ma_parser_accept(parser, "if"))
            node->third = operand(parser, DISJUNCTION);
    } else {
        node->first = items_after(parser, first, "]");
    }
    ma_parser_expect(parser, "]");
    return node;
}

static void note_read(const ma_parser *parser, ma_symbol *symbol, size_t offset)
{
    if (symbol)
        symbol->last_read = parser->in_function || parser->source->imported
                                ? SIZE_MAX
                                : TILE_MAX(symbol->last_read, offset);
}

// atom = NUMBER | STRING | NAME | "true" | "false" | "null" | "(" items ")" | list
static ma_syntax *atom(ma_parser *parser)
{
    if (ma_parser_accept(parser, "(")) {
        ma_syntax *inner = list_after(parser, ma_parser_expression(parser), ")");
        ma_parser_expect(parser, ")");
        return inner;
    }
    ma_syntax *node = ma_parser_node(parser, MA_SYNTAX_NUMBER);
    const ma_token *token = parser->token;
    if (ma_parser_accept(parser, "["))
        return list(parser, node);
    if (token->kind == MA_TOKEN_NAME) {
        node->kind = MA_SYNTAX_NAME;
        node->symbol = ma_parser_name(parser);
        note_read(parser, node->symbol, token->offset);
    } else if (ma_parser_accept_kind(parser, MA_TOKEN_TEXT)) {
        node->kind = MA_SYNTAX_TEXT;
        node->text = token->text;
    } else if (ma_parser_accept_kind(parser, MA_TOKEN_NUMBER)) {
        node->number = token->number;
    } else if (ma_parser_accept(parser, "true") || ma_parser_accept(parser, "True")) {
        node->number = 1;
    } else if (ma_parser_accept(parser, "null")) {
        node->number = NAN;
    } else if (!ma_parser_accept(parser, "false") && !ma_parser_accept(parser, "False")) {
        ma_parser_wants(parser, "a value");
    }
    return node;
}

// arguments = ((NAME "=")? expression ","?)* ")"
static ma_syntax *arguments(ma_parser *parser)
{
    ma_syntax *first = NULL, **next = &first;
    for (bool keywords = false; !ma_parser_sees(parser, ")"); next = &(*next)->next) {
        ma_syntax *argument = *next = ma_parser_node(parser, MA_SYNTAX_ARGUMENT);
        const ma_token *token = parser->token;
        if (token->kind == MA_TOKEN_NAME && token[1].kind == MA_TOKEN_SIGN &&
            strcmp(token[1].text, "=") == 0) {
            argument->symbol = ma_parser_name(parser);
            keywords = ma_parser_accept(parser, "=");
        } else if (keywords) {
            ma_parser_fail(parser, argument->place,
                           "an argument without a keyword cannot follow one with a keyword");
        }
        argument->first = ma_parser_expression(parser);
        if (!ma_parser_accept(parser, ","))
            break;
    }
    if (!ma_parser_accept(parser, ")"))
        ma_parser_wants(parser, "`,` or `)`");
    return first;
}

// subscript = (items | expression? ":" expression?) "]"
static void subscript(ma_parser *parser, ma_syntax *node)
{
    node->kind = MA_SYNTAX_INDEX;
    if (!ma_parser_sees(parser, ":"))
        node->second = items_after(parser, ma_parser_expression(parser), "]");
    if (!(node->second && node->second->next) && ma_parser_accept(parser, ":")) {
        node->kind = MA_SYNTAX_SLICE;
        node->third = ma_parser_sees(parser, "]") ? NULL : ma_parser_expression(parser);
    }
    ma_parser_expect(parser, "]");
}

// postfix = atom ("(" arguments | "[" subscript | "." NAME)*
static ma_syntax *postfix(ma_parser *parser)
{
    ma_syntax *node = atom(parser);
    int depth = parser->depth;
    while (ma_parser_sees(parser, "(") || ma_parser_sees(parser, "[") ||
           ma_parser_sees(parser, ".")) {
        ma_syntax *outer = ma_parser_node(parser, MA_SYNTAX_MEMBER);
        outer->first = node;
        if (node->first)
            descend(parser);
        if (ma_parser_accept(parser, "(")) {
            outer->kind = MA_SYNTAX_CALL;
            outer->place = node->place;
            outer->second = arguments(parser);
        } else if (ma_parser_accept(parser, "[")) {
            subscript(parser, outer);
        } else {
            ma_parser_expect(parser, ".");
            outer->symbol = ma_parser_name(parser);
        }
        node = outer;
    }
    parser->depth = depth;
    return node;
}

// negation = "not" negation | comparison
// signed   = ("-" | "+") signed | power
static ma_syntax *prefixed(ma_parser *parser, precedence level)
{
    bool negation = level == NEGATION, minus = ma_parser_sees(parser, "-");
    if (negation ? !ma_parser_sees(parser, "not") : !minus && !ma_parser_sees(parser, "+"))
        return operand(parser, level + 1);
    ma_syntax *node = ma_parser_node(parser, MA_SYNTAX_UNARY);
    node->op = negation ? MA_NOT : minus ? MA_NEGATE : MA_COPY;
    node->text = parser->token->text;
    ma_parser_accept_kind(parser, MA_TOKEN_SIGN);
    descend(parser);
    node->first = operand(parser, level);
    parser->depth--;
    return node;
}

// disjunction = conjunction ("or" conjunction)*, and so on down to
// power       = postfix ("**" signed)?
// A run of operators is one flat node, so that a long sum is not a deep tree.
static ma_syntax *operand(ma_parser *parser, precedence level)
{
    if (level == NEGATION || level == SIGNED)
        return prefixed(parser, level);
    ma_syntax *first = level == POWER ? postfix(parser) : operand(parser, level + 1);
    ma_syntax *link = next_link(parser, level);
    if (!link)
        return first;
    ma_syntax *chain =
        ma_parser_node(parser, level == COMPARISON ? MA_SYNTAX_COMPARISON : MA_SYNTAX_CHAIN);
    chain->place = link->place;
    chain->first = first;
    chain->second = link;
    if (level == POWER) {
        descend(parser);
        link->first = operand(parser, SIGNED);
        parser->depth--;
        return chain;
    }
    for (; link; link = link->next = next_link(parser, level))
        link->first = operand(parser, level + 1);
    return chain;
}

// expression = disjunction ("if" disjunction "else" expression)?
ma_syntax *ma_parser_expression(ma_parser *parser)
{
    descend(parser);
    ma_syntax *node = operand(parser, DISJUNCTION);
    if (ma_parser_sees(parser, "if")) {
        ma_syntax *choice = ma_parser_node(parser, MA_SYNTAX_CHOICE);
        ma_parser_expect(parser, "if");
        choice->second = node;
        choice->first = operand(parser, DISJUNCTION);
        ma_parser_expect(parser, "else");
        choice->third = ma_parser_expression(parser);
        node = choice;
    }
    parser->depth--;
    return node;
}
