// Checks the parts of a script that the data steers: it takes every way, and keeps of each
// variable only what all the ways agree on.
#include "mapalg/language/run/interpreter.h"

#include <string.h>

ma_value ma_either(ma_value a, ma_value b)
{
    bool scalars =
        ma_is_numeric(a) && ma_is_numeric(b) && a.type != MA_IS_RASTER && b.type != MA_IS_RASTER;
    if (scalars)
        return a.type == b.type && a.number == b.number ? a : (ma_value){MA_IS_PENDING};
    bool same =
        a.type == b.type && (a.type == MA_IS_TEXT     ? strcmp(a.text, b.text) == 0
                             : a.type == MA_IS_MODULE ? a.module == b.module
                                                      : !ma_has_list(a) || a.list == b.list);
    return same ? a : (ma_value){MA_IS_UNKNOWN};
}

void ma_return(ma_script *script, ma_value value)
{
    ma_activation *active = script->activation;
    *active->result = active->has_result ? ma_either(*active->result, value) : value;
    active->has_result = true;
    script->flow = MA_RETURNING;
}

static void swap_variables(ma_scope *a, ma_scope *b)
{
    ma_scope first = *a;
    *a = (ma_scope){b->buffer, b->variables, b->count, a->outer, a->earlier};
    *b = (ma_scope){first.buffer, first.variables, first.count, b->outer, b->earlier};
}

static tile_status merge(ma_script *script, ma_scope *into, const ma_scope *other)
{
    TILE_TRY(ma_spend(script, other->count * (1 + other->count / 32)));
    for (size_t i = 0; i < other->count; i++) {
        const ma_variable *theirs = &other->variables[i],
                          *ours = ma_scope_find(into, theirs->symbol);
        TILE_TRY(ma_scope_set(script, into, theirs->symbol,
                              ours ? ma_either(ours->value, theirs->value) : theirs->value));
    }
    return TILE_OK;
}

// A name that one branch assigns may, after the other, still mean what it does further out.
static void blur_hidden(const ma_script *script, ma_scope *scope, const ma_scope *other)
{
    for (size_t i = 0; i < scope->count; i++) {
        ma_variable *variable = &scope->variables[i];
        const ma_variable *hidden = NULL;
        for (const ma_scope *outer = script->scope->outer; outer && !hidden; outer = outer->outer)
            hidden = ma_scope_find(outer, variable->symbol);
        if (hidden && !ma_scope_find(other, variable->symbol))
            variable->value = ma_either(variable->value, hidden->value);
    }
}

static tile_status take_both(ma_script *script, const ma_syntax *node, ma_scope *other)
{
    TILE_TRY(merge(script, other, script->scope));
    script->conditional++;
    TILE_TRY(ma_execute(script, node->body));
    ma_flow first = script->flow;
    script->flow = MA_ONWARD;
    swap_variables(script->scope, other);
    TILE_TRY(ma_execute(script, node->third));
    ma_flow second = script->flow;
    if (first == second) {
        script->conditional--;
        blur_hidden(script, script->scope, other);
        blur_hidden(script, other, script->scope);
        return merge(script, script->scope, other);
    }
    // The check follows the branch that stays, and stays conditional up to where the other one
    // lands.
    if (first < second)
        swap_variables(script->scope, other);
    script->flow = TILE_MIN(first, second);
    script->may_continue = script->may_continue || TILE_MAX(first, second) == MA_CONTINUING;
    return TILE_OK;
}

tile_status ma_check_branches(ma_script *script, const ma_syntax *node)
{
    ma_scope other;
    ma_scope_open(script, &other, NULL);
    tile_status status = take_both(script, node, &other);
    ma_scope_close(script, &other);
    return status;
}

// A loop may turn a number into anything, but a raster is taken to stay one.
static tile_status forget_target(ma_script *script, const ma_syntax *target)
{
    if (target->kind == MA_SYNTAX_LIST) {
        for (const ma_syntax *part = target->first; part; part = part->next)
            TILE_TRY(forget_target(script, part));
        return TILE_OK;
    }
    const ma_variable *variable = ma_scope_find(script->scope, target->symbol);
    if (variable && variable->value.type == MA_IS_RASTER)
        return TILE_OK;
    ma_lookup(script, target->symbol); // a binding that it hides still counts as used
    return ma_scope_set(script, script->scope, target->symbol, (ma_value){MA_IS_UNKNOWN});
}

tile_status ma_forget(ma_script *script, const ma_syntax *statements)
{
    for (const ma_syntax *node = statements; node; node = node->next) {
        TILE_TRY(ma_spend(script, 1));
        if (node->kind == MA_SYNTAX_ASSIGN || node->kind == MA_SYNTAX_FOR)
            TILE_TRY(forget_target(script, node->first));
        TILE_TRY(ma_forget(script, node->body));
        TILE_TRY(ma_forget(script, node->third));
    }
    return TILE_OK;
}

// One round, with nothing known that a round may change, stands for them all.
tile_status ma_check_loop(ma_script *script, const ma_syntax *loop)
{
    ma_answer answer;
    script->conditional++;
    TILE_TRY(ma_forget(script, loop->body));
    TILE_TRY(loop->kind == MA_SYNTAX_FOR ? ma_assign(script, loop->first, (ma_value){MA_IS_UNKNOWN})
                                         : ma_decide(script, loop->first, &answer));
    return ma_execute(script, loop->body);
}
