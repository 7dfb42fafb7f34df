// Executes statements.
#include "mapalg/language/run/interpreter.h"

static tile_status conditional(ma_script *script, const ma_syntax *node)
{
    ma_answer answer;
    TILE_TRY(ma_decide(script, node->first, &answer));
    if (answer == MA_MAYBE)
        return ma_check_branches(script, node);
    return ma_execute(script, answer == MA_YES ? node->body : node->third);
}

// Sets *more unless the round ended the loop.
static tile_status run_round(ma_script *script, const ma_syntax *loop, bool *more)
{
    script->may_continue = false;
    TILE_TRY(ma_begin_round(script, loop));
    TILE_TRY(ma_execute(script, loop->body));
    *more = script->flow < MA_BREAKING;
    if (script->flow != MA_RETURNING)
        script->flow = MA_ONWARD;
    return script->may_continue ? ma_forget(script, loop->body) : TILE_OK;
}

static tile_status while_loop(ma_script *script, const ma_syntax *loop)
{
    int conditional = script->conditional;
    size_t guesses = script->guesses;
    bool more = true;
    for (int rounds = 0; more; rounds++) {
        ma_answer answer = MA_MAYBE;
        if (script->conditional == conditional)
            TILE_TRY(ma_decide(script, loop->first, &answer));
        if (answer != MA_YES)
            return answer == MA_MAYBE ? ma_check_loop(script, loop) : TILE_OK;
        if (rounds == MA_MAX_ROUNDS)
            return tile_fail(script->error, "this loop has not ended after %d rounds",
                             MA_MAX_ROUNDS);
        TILE_TRY(run_round(script, loop, &more));
        // A plan shows one round of a loop that the data ends.
        more = more && script->guesses == guesses;
    }
    return TILE_OK;
}

static tile_status for_loop(ma_script *script, const ma_syntax *loop)
{
    TILE_TRY(ma_evaluate(script, loop->second));
    ma_value source = *ma_top(script);
    if (source.type == MA_IS_UNKNOWN)
        return ma_check_loop(script, loop);
    if (source.type != MA_IS_LIST)
        return ma_locate(script, loop->second->place,
                         tile_fail(script->error, "`for` needs a list or a range, not %s",
                                   ma_type_name(source)));
    bool more = true;
    for (size_t i = 0; more && i < source.list->count; i++) {
        TILE_TRY(ma_assign(script, loop->first, ma_item(source.list, i)));
        TILE_TRY(run_round(script, loop, &more));
    }
    return TILE_OK;
}

// A break that the data decides makes what the loop assigns conditional, but not what comes
// after it.
static tile_status any_loop(ma_script *script, const ma_syntax *loop)
{
    int conditional = script->conditional;
    bool may_continue = script->may_continue;
    TILE_TRY(loop->kind == MA_SYNTAX_FOR ? for_loop(script, loop) : while_loop(script, loop));
    script->may_continue = may_continue;
    if (script->conditional == conditional)
        return TILE_OK;
    ma_syntax alone = *loop;
    alone.next = NULL;
    script->conditional = conditional + (script->activation && script->activation->has_result);
    // After a conditional break, a return is conditional too.
    script->flow = MA_ONWARD;
    return ma_forget(script, &alone);
}

static tile_status define(ma_script *script, const ma_syntax *node)
{
    size_t base = script->top;
    for (const ma_syntax *parameter = node->first; parameter; parameter = parameter->next)
        TILE_TRY(parameter->first ? ma_evaluate(script, parameter->first)
                                  : ma_push(script, (ma_value){MA_IS_NOTHING}));
    TILE_TRY(ma_gather(script, base));
    ma_value function = {MA_IS_FUNCTION, .definition = node, .list = ma_top(script)->list};
    return ma_scope_set(script, script->scope, node->symbol, function);
}

static tile_status assertion(ma_script *script, const ma_syntax *node)
{
    ma_answer answer;
    TILE_TRY(ma_decide(script, node->first, &answer));
    if (answer == MA_YES || (answer == MA_NO && script->conditional > 0))
        return TILE_OK;
    ma_value message = {MA_IS_TEXT, .text = "this does not hold"};
    if (node->second)
        TILE_TRY(ma_evaluate(script, node->second));
    if (answer == MA_MAYBE)
        return TILE_OK;
    if (node->second)
        TILE_TRY(ma_show(script, *ma_top(script), &message));
    return tile_fail(script->error, "%s", message.type == MA_IS_TEXT ? message.text : "failed");
}

// A built-in function that gives a value does nothing else.
static tile_status effect(ma_script *script, const ma_syntax *call)
{
    TILE_TRY(ma_evaluate(script, call));
    ma_type type = ma_top(script)->type;
    if (type == MA_IS_NOTHING || type == MA_IS_UNKNOWN ||
        (call->kind == MA_SYNTAX_CALL && !ma_builtin_called(script, call->first)))
        return TILE_OK;
    return tile_fail(script->error, "this value is not used; assign it, print it or write it");
}

static tile_status execute(ma_script *script, const ma_syntax *node)
{
    switch (node->kind) {
    case MA_SYNTAX_EFFECT:
        return effect(script, node->first);
    case MA_SYNTAX_ASSIGN:
        TILE_TRY(ma_evaluate(script, node->second));
        return ma_assign(script, node->first, *ma_top(script));
    case MA_SYNTAX_IF:
        return conditional(script, node);
    case MA_SYNTAX_WHILE:
    case MA_SYNTAX_FOR:
        return any_loop(script, node);
    case MA_SYNTAX_DEF:
        return define(script, node);
    case MA_SYNTAX_RETURN:
        TILE_TRY(node->first ? ma_evaluate(script, node->first)
                             : ma_push(script, (ma_value){MA_IS_NOTHING}));
        ma_return(script, *ma_top(script));
        return TILE_OK;
    case MA_SYNTAX_ASSERT:
        return assertion(script, node);
    case MA_SYNTAX_IMPORT:
        return ma_import(script, node);
    case MA_SYNTAX_BREAK:
    case MA_SYNTAX_CONTINUE:
        script->flow = node->kind == MA_SYNTAX_BREAK ? MA_BREAKING : MA_CONTINUING;
        return TILE_OK;
    default:
        return TILE_OK;
    }
}

tile_status ma_execute(ma_script *script, const ma_syntax *statements)
{
    size_t base = script->top;
    for (const ma_syntax *node = statements; node && script->flow == MA_ONWARD; node = node->next) {
        if (script->depth == 0)
            script->progress = node->place.offset;
        tile_status status = ma_enter(script);
        TILE_TRY(ma_leave(script, node->place, status == TILE_OK ? execute(script, node) : status));
        script->top = base;
    }
    return TILE_OK;
}
