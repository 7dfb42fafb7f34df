// The functions that make and measure lists.
#include "mapalg/language/run/interpreter.h"

#include <math.h>

static tile_status range(ma_invocation *call)
{
    const ma_value *given = call->arguments;
    bool both = given[1].type != MA_IS_NOTHING;
    double first = both ? given[0].number : 0, step = given[2].number;
    if (step == 0)
        return tile_fail(call->error, "range: step must not be 0");
    double count = fmax(0, ceil((given[both].number - first) / step));
    if (count > MA_MAX_ROUNDS)
        return tile_fail(call->error,
                         "range: %.0f rounds are more than the %d that a loop may have", count,
                         MA_MAX_ROUNDS);
    return ma_make_range(call->script, first, step, (size_t)count, &call->result);
}

static tile_status length(ma_invocation *call)
{
    call->result = ma_number((double)call->arguments[0].list->count);
    return TILE_OK;
}

// Lists of the first items, of the second items, and so on.
static tile_status transpose(ma_invocation *call, const ma_value *lists, size_t count)
{
    ma_script *script = call->script;
    size_t base = script->top;
    for (size_t i = 0; count > 0 && i < lists[0].list->count; i++) {
        for (size_t k = 0; k < count; k++)
            TILE_TRY(ma_push(script, ma_item(lists[k].list, i)));
        TILE_TRY(ma_gather(script, script->top - count));
    }
    TILE_TRY(ma_gather(script, base));
    call->result = *ma_top(script);
    return TILE_OK;
}

static tile_status enumerate(ma_invocation *call)
{
    ma_value lists[2] = {[1] = call->arguments[0]};
    TILE_TRY(
        ma_make_range(call->script, call->arguments[1].number, 1, lists[1].list->count, lists));
    return transpose(call, lists, 2);
}

static tile_status zip(ma_invocation *call)
{
    const ma_list *given = call->arguments[0].list;
    for (size_t k = 0; k < given->count; k++) {
        ma_value list = given->items[k];
        if (list.type == MA_IS_UNKNOWN) {
            call->result = list;
            return TILE_OK;
        }
        if (list.type != MA_IS_LIST)
            return tile_fail(call->error, "zip takes lists, not %s", ma_type_name(list));
        if (list.list->count != given->items[0].list->count)
            return tile_fail(call->error, "zip: the lists have %zu and %zu items",
                             given->items[0].list->count, list.list->count);
    }
    return transpose(call, given->items, given->count);
}

const ma_function ma_list_functions[] = {
    {"range",
     {{"start", MA_TAKES_INTEGER},
      {"stop", MA_TAKES_INTEGER, "none"},
      {"step", MA_TAKES_INTEGER, "1"}},
     "The whole numbers from `start` up to but without `stop`. `range(n)` starts at 0.",
     range},
    {"len", {{"items", MA_TAKES_LIST}}, "The number of items in a list.", length},
    {"enumerate",
     {{"items", MA_TAKES_LIST}, {"start", MA_TAKES_INTEGER, "0"}},
     "A list of `[number, item]`, counting from `start`.",
     enumerate},
    {"zip",
     {{"lists", MA_TAKES_REST}},
     "Pairs up lists of one length, as in `for layer, weight in zip(layers, weights)`.",
     zip},
    {0},
};
