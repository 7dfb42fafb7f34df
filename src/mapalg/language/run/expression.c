// Evaluates expressions onto the stack.
#include "mapalg/language/run/interpreter.h"

#include <math.h>
#include <string.h>

enum {
    DEEPEST = 2000 // calls, blocks and operators inside one another, which the C stack must hold
};

tile_status ma_spend(ma_script *script, size_t steps)
{
    long most = script->settings->steps ? script->settings->steps : MA_MAX_STEPS;
    script->steps += (long)steps;
    if (script->steps > most)
        return tile_fail(script->error, "the script unrolls to more than %ld steps", most);
    if (script->engine->pool.observer && script->engine->pool.observer->cancelled) {
        script->located = true;
        return tile_interrupted(script->error);
    }
    return TILE_OK;
}

tile_status ma_locate(ma_script *script, ma_location place, tile_status status)
{
    if (status != TILE_OK && status != TILE_CANCELLED && !script->located) {
        ma_place_error(place, script->error);
        script->located = true;
    }
    return status;
}

tile_status ma_enter(ma_script *script)
{
    if (++script->depth > DEEPEST)
        return tile_fail(script->error, "calls, blocks and operators are nested more than %d deep",
                         DEEPEST);
    return ma_spend(script, 1);
}

tile_status ma_leave(ma_script *script, ma_location place, tile_status status)
{
    script->depth--;
    return ma_locate(script, place, status);
}

// Takes the condition off the stack.
static tile_status judge(ma_script *script, ma_answer *answer)
{
    ma_value value = *ma_top(script);
    double number = NAN;
    *answer = MA_MAYBE;
    if (value.type == MA_IS_RASTER)
        return tile_fail(script->error, "a condition must be one number, not a raster; use where() "
                                        "to choose by cell, or zonal_max() to ask about any cell");
    if (!ma_is_numeric(value) && value.type != MA_IS_UNKNOWN)
        return tile_fail(script->error, "a condition must be a number, not %s",
                         ma_type_name(value));
    if (!script->checking || value.type == MA_IS_NUMBER) {
        TILE_TRY(ma_force(script, value, &number));
        bool guessed = isnan(number) && script->guesses > 0;
        if (isnan(number) && !guessed)
            return tile_fail(script->error, "the condition is null; cover() can give it a value");
        script->guesses += guessed;
        *answer = number != 0 ? MA_YES : MA_NO;
    }
    script->top--;
    return TILE_OK;
}

tile_status ma_decide(ma_script *script, const ma_syntax *condition, ma_answer *answer)
{
    TILE_TRY(ma_evaluate(script, condition));
    return ma_locate(script, condition->place, judge(script, answer));
}

static tile_status evaluate_all(ma_script *script, const ma_syntax *nodes)
{
    for (; nodes; nodes = nodes->next)
        TILE_TRY(ma_evaluate(script, nodes));
    return TILE_OK;
}

static tile_status chain(ma_script *script, const ma_syntax *node)
{
    TILE_TRY(ma_evaluate(script, node->first));
    for (const ma_syntax *link = node->second; link; link = link->next) {
        TILE_TRY(ma_evaluate(script, link->first));
        TILE_TRY(ma_locate(script, link->place, ma_operate(script, link->op, link->text)));
    }
    return TILE_OK;
}

static bool is_null_literal(const ma_syntax *node)
{
    return node->kind == MA_SYNTAX_NUMBER && isnan(node->number);
}

// The stack holds the latest operand, and above it the outcome so far.
static tile_status comparison(ma_script *script, const ma_syntax *node)
{
    TILE_TRY(ma_evaluate(script, node->first));
    ma_value *latest = ma_top(script);
    for (const ma_syntax *link = node->second; link; link = link->next) {
        if (link->kind != MA_SYNTAX_MEMBERSHIP &&
            (link->op == MA_EQUAL || link->op == MA_UNEQUAL) &&
            (is_null_literal(node->first) || is_null_literal(link->first)))
            return ma_locate(script, link->place, ma_refuse_null_comparison(script));
        TILE_TRY(ma_push(script, *latest));
        TILE_TRY(ma_evaluate(script, link->first));
        *latest = *ma_top(script);
        TILE_TRY(ma_locate(script, link->place,
                           link->kind == MA_SYNTAX_MEMBERSHIP
                               ? ma_look_among(script, link->op)
                               : ma_operate(script, link->op, link->text)));
        if (link != node->second)
            TILE_TRY(ma_operate(script, MA_AND, "and"));
    }
    *latest = script->stack[--script->top];
    return TILE_OK;
}

static tile_status choice(ma_script *script, const ma_syntax *node)
{
    TILE_TRY(ma_evaluate(script, node->first));
    ma_type type = ma_top(script)->type;
    // A row is like a cell: where the condition is null, so is the result.
    if (script->formula && type == MA_IS_NUMBER && isnan(ma_top(script)->number))
        return TILE_OK;
    ma_answer answer = MA_MAYBE;
    if (type != MA_IS_RASTER)
        TILE_TRY(judge(script, &answer));
    if (answer != MA_MAYBE)
        return ma_evaluate(script, answer == MA_YES ? node->second : node->third);
    script->conditional += type != MA_IS_RASTER;
    TILE_TRY(ma_evaluate(script, node->second));
    TILE_TRY(ma_evaluate(script, node->third));
    if (type == MA_IS_RASTER)
        return ma_operate(script, MA_WHERE, "if");
    script->conditional--;
    ma_value other = script->stack[--script->top], *value = ma_top(script);
    *value = type == MA_IS_UNKNOWN && value->type != MA_IS_RASTER ? (ma_value){MA_IS_UNKNOWN}
                                                                  : ma_either(*value, other);
    return TILE_OK;
}

// Leaves the list that it goes through on the stack, and above it the result.
static tile_status comprehend(ma_script *script, const ma_syntax *node, ma_value source)
{
    bool known = source.type == MA_IS_LIST, certain = known;
    if (!known && source.type != MA_IS_UNKNOWN)
        return tile_fail(script->error, "`for` needs a list or a range, not %s",
                         ma_type_name(source));
    size_t base = script->top;
    for (size_t i = 0; i < (known ? source.list->count : 1); i++) {
        ma_answer wanted = MA_YES;
        ma_heap_tidy(script);
        TILE_TRY(ma_assign(script, node->first, known ? ma_item(source.list, i) : source));
        if (node->third)
            TILE_TRY(ma_decide(script, node->third, &wanted));
        certain = certain && wanted != MA_MAYBE;
        script->conditional += !certain;
        if (wanted != MA_NO)
            TILE_TRY(ma_evaluate(script, node->body));
        script->conditional -= !certain;
    }
    TILE_TRY(ma_gather(script, base));
    if (!certain)
        *ma_top(script) = (ma_value){MA_IS_UNKNOWN};
    return TILE_OK;
}

static tile_status comprehension(ma_script *script, const ma_syntax *node)
{
    TILE_TRY(ma_evaluate(script, node->second));
    ma_value *source = ma_top(script);
    ma_scope scope;
    ma_scope_open(script, &scope, script->scope);
    script->scope = &scope;
    tile_status status = comprehend(script, node, *source);
    script->scope = scope.outer;
    ma_scope_close(script, &scope);
    if (status == TILE_OK)
        *source = script->stack[--script->top];
    return status;
}

static tile_status member(ma_script *script, const ma_syntax *node)
{
    TILE_TRY(ma_evaluate(script, node->first));
    ma_value *value = ma_top(script);
    if (value->type != MA_IS_MODULE)
        return tile_fail(script->error, "%s has no .%s; %s", ma_type_name(*value),
                         node->symbol->name,
                         value->type == MA_IS_LIST ? "write `items += [item]` to lengthen a list"
                                                   : "only an imported script has members");
    const ma_variable *variable = ma_scope_find(value->module, node->symbol);
    if (!variable)
        return tile_fail(script->error, "that script does not define %s", node->symbol->name);
    *value = variable->value;
    return TILE_OK;
}

static tile_status evaluate(ma_script *script, const ma_syntax *node)
{
    size_t base = script->top;
    const ma_variable *variable;
    switch (node->kind) {
    case MA_SYNTAX_TEXT:
        return ma_push(script, (ma_value){MA_IS_TEXT, .text = node->text});
    case MA_SYNTAX_NAME:
        variable = ma_lookup(script, node->symbol);
        if (!variable && strcmp(node->symbol->name, "__name__") == 0) {
            const ma_source *source = node->place.source;
            return ma_push(script, (ma_value){MA_IS_TEXT, .text = source->imported ? source->name
                                                                                   : "__main__"});
        }
        if (!variable && script->formula)
            return ma_formula_name(script, node->symbol);
        if (!variable && strcmp(node->symbol->name, "pi") == 0)
            return ma_push(script, ma_number(M_PI));
        return variable ? ma_push(script, variable->value)
                        : ma_undefined(script, node->symbol, false);
    case MA_SYNTAX_LIST:
        TILE_TRY(evaluate_all(script, node->first));
        return ma_gather(script, base);
    case MA_SYNTAX_COMPREHENSION:
        return comprehension(script, node);
    case MA_SYNTAX_UNARY:
        TILE_TRY(ma_evaluate(script, node->first));
        return ma_operate(script, node->op, node->text);
    case MA_SYNTAX_CHAIN:
        return chain(script, node);
    case MA_SYNTAX_COMPARISON:
        return comparison(script, node);
    case MA_SYNTAX_CHOICE:
        return choice(script, node);
    case MA_SYNTAX_CALL:
        return ma_evaluate_call(script, node);
    case MA_SYNTAX_INDEX:
        TILE_TRY(ma_evaluate(script, node->first));
        TILE_TRY(evaluate_all(script, node->second));
        return ma_index(script, base);
    case MA_SYNTAX_SLICE:
        TILE_TRY(ma_evaluate(script, node->first));
        TILE_TRY(node->second ? ma_evaluate(script, node->second) : ma_push(script, ma_number(0)));
        TILE_TRY(node->third ? ma_evaluate(script, node->third)
                             : ma_push(script, ma_number(MA_MAX_ROUNDS)));
        return ma_slice(script);
    case MA_SYNTAX_MEMBER:
        return member(script, node);
    default:
        return ma_push(script, ma_number(node->number));
    }
}

tile_status ma_evaluate(ma_script *script, const ma_syntax *node)
{
    tile_status status = ma_enter(script);
    return ma_leave(script, node->place, status == TILE_OK ? evaluate(script, node) : status);
}
