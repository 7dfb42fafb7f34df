// Parses statements and blocks.
#include "mapalg/language/syntax/parser.h"

enum {
    MAX_PARAMETERS = 255
};

static ma_syntax **statement(ma_parser *parser, ma_syntax **next);

static void check_target(ma_parser *parser, const ma_syntax *target)
{
    if (target->kind == MA_SYNTAX_LIST)
        for (const ma_syntax *item = target->first; item && !parser->failed; item = item->next)
            check_target(parser, item);
    else if (target->kind != MA_SYNTAX_NAME)
        ma_parser_fail(parser, target->place, "only names can be assigned to%s",
                       target->kind == MA_SYNTAX_INDEX
                           ? "; use where() to change cells, and + to make a longer list"
                           : "");
}

// a = b = c becomes b = c; a = b.
static void more_targets(ma_parser *parser, ma_syntax *node)
{
    while (ma_parser_accept(parser, "=")) {
        check_target(parser, node->second);
        ma_syntax *later = ma_parser_node(parser, MA_SYNTAX_ASSIGN);
        *later = *node;
        node->next = later;
        node->first = node->second;
        node->second = ma_parser_expressions(parser);
    }
}

// assignment = (items "=")+ items | NAME ("+=" | "-=" | ...) expression | call | STRING
static void assignment(ma_parser *parser, ma_syntax *node)
{
    node->first = ma_parser_expressions(parser);
    node->kind = MA_SYNTAX_ASSIGN;
    ma_syntax *link = node->first->kind == MA_SYNTAX_LIST ? NULL : ma_parser_update(parser);
    if (link) {
        check_target(parser, node->first);
        link->first = ma_parser_expression(parser);
        node->second = ma_parser_node(parser, MA_SYNTAX_CHAIN);
        *node->second = (ma_syntax){MA_SYNTAX_CHAIN, .place = link->place, .first = node->first,
                                    .second = link};
    } else if (ma_parser_accept(parser, "=")) {
        check_target(parser, node->first);
        node->second = ma_parser_expressions(parser);
        more_targets(parser, node);
    } else {
        node->kind = node->first->kind == MA_SYNTAX_TEXT ? MA_SYNTAX_PASS : MA_SYNTAX_EFFECT;
        if (node->first->kind != MA_SYNTAX_TEXT && node->first->kind != MA_SYNTAX_CALL &&
            parser->token->kind == MA_TOKEN_NEWLINE)
            ma_parser_fail(parser, node->first->place,
                           "this value is not used; assign it, print it or write it");
    }
}

// import = "import" script ("as" NAME)? | "from" script "import" ("*" | targets)
// script = NAME | STRING
static void import(ma_parser *parser, ma_syntax *node, bool from)
{
    node->kind = MA_SYNTAX_IMPORT;
    node->text = parser->token->text;
    if (parser->blocks > 0)
        ma_parser_fail(parser, node->place, "import cannot be inside a block");
    if (!ma_parser_accept_kind(parser, MA_TOKEN_TEXT)) {
        ma_symbol *name = ma_parser_name(parser);
        node->text = name ? tile_arena_format(&parser->forest->arena, "%s.ma", name->name) : NULL;
        node->symbol = from ? NULL : name;
    }
    if (!from) {
        if (ma_parser_accept(parser, "as"))
            node->symbol = ma_parser_name(parser);
        return;
    }
    ma_parser_expect(parser, "import");
    if (!ma_parser_accept(parser, "*")) {
        ma_syntax *names = ma_parser_targets(parser);
        node->first = names->kind == MA_SYNTAX_LIST ? names->first : names;
    }
}

// simple = "pass" | "break" | "continue" | "return" items? | "assert" expression ("," expression)?
//        | import | assignment
static ma_syntax *simple(ma_parser *parser)
{
    ma_syntax *node = ma_parser_node(parser, MA_SYNTAX_PASS);
    bool leaves = ma_parser_accept(parser, "break");
    if (leaves || ma_parser_accept(parser, "continue")) {
        node->kind = leaves ? MA_SYNTAX_BREAK : MA_SYNTAX_CONTINUE;
        if (parser->loops == 0)
            ma_parser_fail(parser, node->place, "this is not inside a loop");
    } else if (ma_parser_accept(parser, "return")) {
        node->kind = MA_SYNTAX_RETURN;
        if (!parser->in_function)
            ma_parser_fail(parser, node->place, "this is not inside a function");
        if (parser->token->kind != MA_TOKEN_NEWLINE)
            node->first = ma_parser_expressions(parser);
    } else if (ma_parser_accept(parser, "assert")) {
        node->kind = MA_SYNTAX_ASSERT;
        node->first = ma_parser_expression(parser);
        if (ma_parser_accept(parser, ","))
            node->second = ma_parser_expression(parser);
    } else if (ma_parser_accept(parser, "import")) {
        import(parser, node, false);
    } else if (ma_parser_accept(parser, "from")) {
        import(parser, node, true);
    } else if (!ma_parser_accept(parser, "pass")) {
        assignment(parser, node);
    }
    return node;
}

// line = simple (";" simple)* ";"? NEWLINE
static ma_syntax **line(ma_parser *parser, ma_syntax **next)
{
    do {
        *next = simple(parser);
        while (*next && !parser->failed)
            next = &(*next)->next;
    } while (ma_parser_accept(parser, ";") && parser->token->kind != MA_TOKEN_NEWLINE);
    if (!ma_parser_accept_kind(parser, MA_TOKEN_NEWLINE))
        ma_parser_wants(parser, "the end of the line");
    return next;
}

// block = ":" (line | NEWLINE INDENT statement+ DEDENT)
static ma_syntax *block(ma_parser *parser)
{
    ma_syntax *first = NULL, **next = &first;
    ma_parser_expect(parser, ":");
    parser->blocks++;
    if (!ma_parser_accept_kind(parser, MA_TOKEN_NEWLINE))
        line(parser, next);
    else if (!ma_parser_accept_kind(parser, MA_TOKEN_INDENT))
        ma_parser_wants(parser, "an indented block");
    else
        while (!parser->failed && !ma_parser_accept_kind(parser, MA_TOKEN_DEDENT))
            next = statement(parser, next);
    parser->blocks--;
    return first;
}

// if = "if" expression block ("elif" expression block)* ("else" block)?
static void conditional(ma_parser *parser, ma_syntax *node)
{
    for (int branches = 1;; branches++) {
        node->first = ma_parser_expression(parser);
        node->body = block(parser);
        if (!ma_parser_sees(parser, "elif"))
            break;
        node = node->third = ma_parser_node(parser, MA_SYNTAX_IF);
        if (branches > MA_MAX_NESTING)
            ma_parser_fail(parser, node->place, "more than %d elif in a row; see reclassify()",
                           MA_MAX_NESTING);
        ma_parser_expect(parser, "elif");
    }
    if (ma_parser_accept(parser, "else"))
        node->third = block(parser);
}

// loop = ("while" expression | "for" targets "in" items) block
static void loop(ma_parser *parser, ma_syntax *node)
{
    if (node->kind == MA_SYNTAX_WHILE) {
        node->first = ma_parser_expression(parser);
    } else {
        node->first = ma_parser_targets(parser);
        ma_parser_expect(parser, "in");
        node->second = ma_parser_expressions(parser);
    }
    parser->loops++;
    node->body = block(parser);
    parser->loops--;
}

// parameters = "(" (NAME ("=" expression)? ","?)* ")"
static ma_syntax *parameters(ma_parser *parser)
{
    ma_syntax *first = NULL, **next = &first;
    ma_parser_expect(parser, "(");
    for (int count = 1; !ma_parser_sees(parser, ")"); next = &(*next)->next, count++) {
        ma_syntax *parameter = ma_parser_node(parser, MA_SYNTAX_ARGUMENT);
        parameter->symbol = ma_parser_name(parser);
        if (ma_parser_accept(parser, "="))
            parameter->first = ma_parser_expression(parser);
        if (count > MAX_PARAMETERS)
            ma_parser_fail(parser, parameter->place, "more than %d parameters", MAX_PARAMETERS);
        for (const ma_syntax *other = first; other && !parser->failed; other = other->next) {
            if (other->symbol == parameter->symbol)
                ma_parser_fail(parser, parameter->place, "two parameters have this name");
            if (other->first && !parameter->first)
                ma_parser_fail(parser, parameter->place,
                               "a parameter without a default cannot follow one with a default");
        }
        *next = parameter;
        if (!ma_parser_accept(parser, ","))
            break;
    }
    ma_parser_expect(parser, ")");
    return first;
}

// definition = "def" NAME parameters block
static void definition(ma_parser *parser, ma_syntax *node)
{
    if (parser->in_function || parser->loops > 0)
        ma_parser_fail(parser, node->place, "def cannot be inside a function or a loop");
    node->symbol = ma_parser_name(parser);
    node->first = parameters(parser);
    parser->in_function = true;
    node->body = block(parser);
    parser->in_function = false;
}

// statement = if | loop | definition | line
// Appends at `next`, and returns where the statement after it goes.
static ma_syntax **statement(ma_parser *parser, ma_syntax **next)
{
    static const struct {
        const char *keyword;
        ma_syntax_kind kind;
        void (*rule)(ma_parser *parser, ma_syntax *node);
    } compounds[] = {{"if", MA_SYNTAX_IF, conditional},
                     {"while", MA_SYNTAX_WHILE, loop},
                     {"for", MA_SYNTAX_FOR, loop},
                     {"def", MA_SYNTAX_DEF, definition}};
    for (size_t i = 0; i < TILE_COUNT(compounds); i++) {
        if (!ma_parser_sees(parser, compounds[i].keyword))
            continue;
        ma_syntax *node = *next = ma_parser_node(parser, compounds[i].kind);
        ma_parser_expect(parser, compounds[i].keyword);
        compounds[i].rule(parser, node);
        return &node->next;
    }
    if (parser->token->kind == MA_TOKEN_INDENT)
        ma_parser_fail(parser, ma_parser_place(parser), "this line is indented for no block");
    return line(parser, next);
}

// script = statement*
static ma_syntax *script(ma_parser *parser)
{
    ma_syntax *first = NULL;
    for (ma_syntax **next = &first; parser->token->kind != MA_TOKEN_END;)
        next = statement(parser, next);
    return first;
}

static ma_syntax *lone_expression(ma_parser *parser)
{
    bool indented = ma_parser_accept_kind(parser, MA_TOKEN_INDENT);
    ma_syntax *node = ma_parser_expression(parser);
    ma_parser_accept_kind(parser, MA_TOKEN_NEWLINE);
    if (indented)
        ma_parser_accept_kind(parser, MA_TOKEN_DEDENT);
    if (parser->token->kind != MA_TOKEN_END)
        ma_parser_wants(parser, "the end of the expression");
    return node;
}

static tile_status parse(ma_forest *forest, const ma_source *source,
                         ma_syntax *(*rule)(ma_parser *), ma_syntax **tree, tile_error *error)
{
    tile_buffer tokens = {0};
    tile_status status = ma_tokenise(source, &tokens, &forest->arena, error);
    if (status == TILE_OK) {
        ma_parser parser = {forest, source, tokens.data, .error = error};
        ma_syntax *result = rule(&parser);
        status = parser.failed          ? TILE_FAILED
                 : forest->arena.failed ? tile_no_memory(error)
                                        : TILE_OK;
        *tree = status == TILE_OK ? result : NULL;
    }
    tile_buffer_free(&tokens);
    return status;
}

tile_status ma_parse_script(ma_forest *forest, const ma_source *source, ma_syntax **tree,
                            tile_error *error)
{
    return parse(forest, source, script, tree, error);
}

tile_status ma_parse_expression(ma_forest *forest, const ma_source *source, ma_syntax **tree,
                                tile_error *error)
{
    return parse(forest, source, lone_expression, tree, error);
}
