// Calls the script's own functions and the built-in ones.
#include "mapalg/language/run/interpreter.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    CALLS_TRACED = 5,
    SCRATCH_NODES = 4096,
    NODES_PER_STEP = 4 // building a node takes about so many steps' time
};

static tile_status bind_own(ma_script *script, ma_scope *scope, ma_value function,
                            const ma_syntax *arguments, const ma_value *values)
{
    const ma_syntax *definition = function.definition, *next = definition->first;
    const char *name = definition->symbol->name;
    for (const ma_syntax *argument = arguments; argument; argument = argument->next) {
        const ma_syntax *parameter = argument->symbol ? definition->first : next;
        while (argument->symbol && parameter && parameter->symbol != argument->symbol)
            parameter = parameter->next;
        tile_status status;
        if (!parameter && argument->symbol)
            status =
                tile_fail(script->error, "%s has no parameter %s", name, argument->symbol->name);
        else if (!parameter)
            status = tile_fail(script->error, "too many arguments: %s takes %zu", name,
                               function.list->count);
        else if (ma_scope_find(scope, parameter->symbol))
            status = tile_fail(script->error, "%s is given twice", parameter->symbol->name);
        else
            status = ma_scope_set(script, scope, parameter->symbol, *values++);
        TILE_TRY(ma_locate(script, argument->place, status));
        next = next ? next->next : NULL;
    }
    const ma_value *otherwise = function.list->items;
    for (next = definition->first; next; next = next->next, otherwise++) {
        if (ma_scope_find(scope, next->symbol))
            continue;
        if (!next->first)
            return tile_fail(script->error, "%s needs its argument %s", name, next->symbol->name);
        TILE_TRY(ma_scope_set(script, scope, next->symbol, *otherwise));
    }
    return TILE_OK;
}

// Where the data ends a recursion, the check cannot follow it down.
static bool recurs_conditionally(const ma_script *script, const ma_syntax *definition)
{
    for (const ma_activation *active = script->activation; script->conditional > 0 && active;
         active = active->caller)
        if (active->definition == definition)
            return true;
    return false;
}

// The function's place on the stack gets its result.
static tile_status run_body(ma_script *script, const ma_syntax *node, ma_scope *scope,
                            ma_value *slot)
{
    ma_activation active = {slot->definition, slot, .caller = script->activation,
                            .depth = script->activation ? script->activation->depth + 1 : 1};
    *slot = (ma_value){MA_IS_UNKNOWN};
    if (active.depth > MA_MAX_CALLS)
        return tile_fail(script->error, "functions call each other more than %d deep",
                         MA_MAX_CALLS);
    if (recurs_conditionally(script, active.definition))
        return TILE_OK;
    TILE_TRY(ma_begin_round(script, NULL));

    ma_scope *outer = script->scope;
    int conditional = script->conditional;
    script->scope = scope;
    script->activation = &active;
    tile_status status = ma_execute(script, active.definition->body);
    if (script->flow != MA_RETURNING)
        ma_return(script, (ma_value){MA_IS_NOTHING});
    script->flow = MA_ONWARD;
    script->conditional = conditional;
    script->activation = active.caller;
    script->scope = outer;
    if (status == TILE_FAILED && script->traced++ < CALLS_TRACED)
        tile_error_set(script->error, "%s\n  in %s, called from %s:%d", script->error->message,
                       active.definition->symbol->name, node->place.source->name,
                       ma_place_line(node->place));
    return status;
}

static tile_status call_own(ma_script *script, const ma_syntax *node, size_t base)
{
    ma_value *slot = &script->stack[base];
    ma_scope scope;
    ma_scope_open(script, &scope, &((ma_module *)slot->definition->place.source)->scope);
    tile_status status = bind_own(script, &scope, *slot, node->second, slot + 1);
    script->top = base + 1;
    if (status == TILE_OK)
        status = run_body(script, node, &scope, slot);
    ma_scope_close(script, &scope);
    return status;
}

tile_status ma_give(ma_invocation *call, ma_node *node)
{
    return ma_value_of(call->script, node, &call->result);
}

tile_status ma_give_as(ma_invocation *call, ma_node *node, ma_meaning meaning)
{
    TILE_TRY(ma_give(call, node));
    if (call->result.type == MA_IS_RASTER)
        call->result.meaning = meaning;
    return TILE_OK;
}

tile_status ma_give_several(ma_invocation *call, ma_node *const *nodes, size_t count)
{
    ma_script *script = call->script;
    size_t base = script->top;
    for (size_t i = 0; i < count; i++) {
        TILE_TRY(ma_give(call, nodes[i]));
        TILE_TRY(ma_push(script, call->result));
    }
    TILE_TRY(ma_gather(script, base));
    call->result = *ma_top(script);
    return TILE_OK;
}

static tile_status give_up(ma_script *script)
{
    script->undecided = true;
    return TILE_FAILED;
}

static tile_status mismatch(ma_invocation *call, const char *what, const char *wanted,
                            ma_value value)
{
    if (value.type == MA_IS_UNKNOWN)
        return give_up(call->script);
    if (ma_has_decimal_comma(value))
        return tile_fail(call->error, "%s: %s must be %s, not %.40s; numbers take a decimal point",
                         call->function->name, what, wanted, value.text);
    return tile_fail(call->error, "%s: %s must be %s, not %s%s", call->function->name, what, wanted,
                     ma_type_name(value),
                     value.type == MA_IS_TEXT && strstr(wanted, "raster") ? "; read() opens a path"
                                                                          : "");
}

tile_status ma_need_node(ma_invocation *call, ma_value value, const char *what, ma_node **node)
{
    if (!ma_is_numeric(value))
        return mismatch(call, what, "a raster or a number", value);
    *node = ma_node_of(call->script, value);
    return *node ? TILE_OK : tile_no_memory(call->error);
}

tile_status ma_need_number(ma_invocation *call, ma_value value, const char *what, double *number)
{
    if (value.type != MA_IS_NUMBER && value.type != MA_IS_PENDING)
        return mismatch(call, what, "a number", value);
    return ma_force(call->script, value, number);
}

static tile_status take_number(ma_invocation *call, const ma_parameter *parameter, ma_value *value)
{
    double number = NAN;
    TILE_TRY(ma_need_number(call, *value, parameter->name, &number));
    *value = ma_number(number);
    if (!isfinite(number))
        return tile_fail(call->error, "%s: %s is %s", call->function->name, parameter->name,
                         isnan(number) ? "null" : "infinite");
    if (parameter->takes == MA_TAKES_INTEGER && (number != floor(number) || fabs(number) > INT_MAX))
        return tile_fail(call->error, "%s: %s must be a whole number%s, not %.12g",
                         call->function->name, parameter->name,
                         number == floor(number) ? " below 2^31" : "", number);
    return TILE_OK;
}

static tile_status take(ma_invocation *call, const ma_parameter *parameter, ma_value *value)
{
    bool unknown = value->type == MA_IS_UNKNOWN;
    switch (parameter->takes) {
    case MA_TAKES_RASTER:
        if (value->type != MA_IS_RASTER && !unknown)
            return mismatch(call, parameter->name, "a raster", *value);
        value->type = MA_IS_RASTER;
        return ma_need_node(call, *value, parameter->name, &value->node);
    case MA_TAKES_VALUE:
        return ma_need_node(call, *value, parameter->name, &value->node);
    case MA_TAKES_NUMBER:
    case MA_TAKES_INTEGER:
        return take_number(call, parameter, value);
    case MA_TAKES_INPUT:
    case MA_TAKES_TEXT:
        if (unknown && parameter->takes == MA_TAKES_INPUT)
            return tile_fail(call->error,
                             "%s: %s must not depend on the data; choose after reading",
                             call->function->name, parameter->name);
        if (value->type != MA_IS_TEXT && !(value->type == MA_IS_NUMBER && value->text))
            return mismatch(call, parameter->name, "a string", *value);
        value->type = MA_IS_TEXT;
        return TILE_OK;
    case MA_TAKES_LIST:
        if (value->type != MA_IS_LIST)
            return mismatch(call, parameter->name, "a list", *value);
        return value->list->vague ? give_up(call->script)
                                  : ma_spend(call->script, value->list->weight);
    default:
        return TILE_OK;
    }
}

static tile_status take_default(ma_invocation *call, const ma_parameter *parameter, ma_value *value)
{
    const char *spelt = parameter->otherwise;
    if (!spelt)
        return tile_fail(call->error, "%s needs its argument %s", call->function->name,
                         parameter->name);
    if (strcmp(spelt, "none") == 0)
        return TILE_OK;
    if (spelt[0] == '"') {
        TILE_TRY(ma_make_text(call->script, spelt + 1, value));
        ((char *)value->text)[strlen(value->text) - 1] = '\0';
    } else {
        *value = ma_number(strcmp(spelt, "null") == 0   ? NAN
                           : strcmp(spelt, "true") == 0 ? 1
                                                        : strtod(spelt, NULL));
    }
    return take(call, parameter, value);
}

static size_t parameter_count(const ma_function *function)
{
    size_t count = 0;
    while (count < MA_MAX_PARAMETERS && function->parameters[count].name)
        count++;
    return count;
}

static tile_status refuse_argument(ma_invocation *call, const ma_syntax *argument)
{
    const ma_function *function = call->function;
    if (argument->symbol)
        tile_error_set(call->error, "there is no parameter %s in", argument->symbol->name);
    else
        tile_error_set(call->error, "too many arguments for");
    tile_error_set(call->error, "%s %s(", call->error->message, function->name);
    for (size_t i = 0; i < parameter_count(function); i++)
        tile_error_set(call->error, "%s%s%s%s", call->error->message, i ? ", " : "",
                       function->parameters[i].name,
                       function->parameters[i].takes == MA_TAKES_REST ? "..." : "");
    return tile_fail(call->error, "%s)", call->error->message);
}

const ma_parameter *ma_parameter_called(const ma_function *function, const char *keyword)
{
    for (size_t i = 0; i < parameter_count(function); i++) {
        const ma_parameter *parameter = &function->parameters[i];
        if (parameter->takes != MA_TAKES_REST &&
            (strcmp(parameter->name, keyword) == 0 ||
             (parameter->alias && strcmp(parameter->alias, keyword) == 0)))
            return parameter;
    }
    return NULL;
}

// Sets given[i] to the argument for parameter i, and gathers the rest into a list.
static tile_status bind_builtin(ma_invocation *call, const ma_syntax *arguments, size_t base,
                                const ma_syntax **given)
{
    ma_script *script = call->script;
    const ma_parameter *parameters = call->function->parameters;
    size_t count = parameter_count(call->function), rest = 0, rest_count = 0, position = 0;
    while (rest < count && parameters[rest].takes != MA_TAKES_REST)
        rest++;
    for (const ma_syntax *argument = arguments; argument; argument = argument->next, position++) {
        size_t i = TILE_MIN(position, rest);
        if (argument->symbol) {
            const ma_parameter *named = ma_parameter_called(call->function, argument->symbol->name);
            i = named ? (size_t)(named - parameters) : count;
        }
        if (i == count)
            return ma_locate(script, argument->place, refuse_argument(call, argument));
        if (i != rest && given[i])
            return ma_locate(script, argument->place,
                             tile_fail(call->error, "%s is given twice", parameters[i].name));
        rest_count += i == rest;
        given[i] = argument;
        call->arguments[i] = script->stack[base + position];
    }
    if (rest == count)
        return TILE_OK;
    return ma_make_list(script, script->stack + base + rest, rest_count, &call->arguments[rest]);
}

static tile_status invoke(ma_invocation *call, const ma_syntax *node, size_t base)
{
    ma_script *script = call->script;
    const ma_syntax *given[MA_MAX_PARAMETERS] = {0};
    TILE_TRY(bind_builtin(call, node->second, base, given));
    // One argument that is unknown does not excuse the others.
    bool undecided = false;
    for (size_t i = 0; i < parameter_count(call->function); i++) {
        const ma_parameter *parameter = &call->function->parameters[i];
        tile_status status = given[i] || parameter->takes == MA_TAKES_REST
                                 ? take(call, parameter, &call->arguments[i])
                                 : take_default(call, parameter, &call->arguments[i]);
        if (!script->undecided)
            TILE_TRY(ma_locate(script, given[i] ? given[i]->place : node->place, status));
        undecided = undecided || script->undecided;
        script->undecided = false;
    }
    script->place = node->place;
    return undecided ? give_up(script) : call->function->call(call);
}

static tile_status call_builtin(ma_script *script, const ma_function *function,
                                const ma_syntax *node, size_t base)
{
    if (script->formula && !ma_formula_allows(script, function))
        return tile_fail(script->error,
                         "a formula sees only the values of one cell, so it cannot call %s(); make "
                         "that a covariate first",
                         function->name);
    if (script->scratch.count > SCRATCH_NODES)
        ma_graph_clear(&script->scratch);
    ma_invocation call = {function,
                          .graph = script->graph,
                          .grid = ma_script_grid(script),
                          .checking = script->checking,
                          .error = script->error,
                          .script = script,
                          .host = script->settings->host};
    size_t made = script->graph->made + script->graph->shared;
    tile_status status = invoke(&call, node, base + 1);
    if (status != TILE_OK && !script->undecided)
        return status;
    script->stack[base] = script->undecided ? (ma_value){MA_IS_UNKNOWN} : call.result;
    script->undecided = false;
    script->top = base + 1;
    return ma_spend(script, (script->graph->made + script->graph->shared - made) / NODES_PER_STEP);
}

// A variable hides a built-in function only if it is a function itself: slope = slope(z).
const ma_function *ma_builtin_called(const ma_script *script, const ma_syntax *callee)
{
    if (callee->kind != MA_SYNTAX_NAME)
        return NULL;
    const ma_variable *variable = ma_lookup(script, callee->symbol);
    return variable && variable->value.type == MA_IS_FUNCTION ? NULL
                                                              : ma_builtin(script, callee->symbol);
}

tile_status ma_evaluate_call(ma_script *script, const ma_syntax *node)
{
    size_t base = script->top;
    const ma_function *builtin = ma_builtin_called(script, node->first);
    if (!builtin && node->first->kind == MA_SYNTAX_NAME && !ma_lookup(script, node->first->symbol))
        return ma_undefined(script, node->first->symbol, true);
    TILE_TRY(builtin ? ma_push(script, (ma_value){MA_IS_NOTHING})
                     : ma_evaluate(script, node->first));
    for (const ma_syntax *argument = node->second; argument; argument = argument->next)
        TILE_TRY(ma_evaluate(script, argument->first));
    if (builtin)
        return call_builtin(script, builtin, node, base);
    ma_value callee = script->stack[base];
    if (callee.type == MA_IS_FUNCTION)
        return call_own(script, node, base);
    script->top = base + 1;
    return callee.type == MA_IS_UNKNOWN
               ? TILE_OK
               : tile_fail(script->error, "%s cannot be called", ma_type_name(callee));
}
