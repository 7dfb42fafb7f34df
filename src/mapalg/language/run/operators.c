// Operators and indices, on values that are on the stack.
#include "mapalg/language/run/interpreter.h"
#include "mapalg/operations/focal/focal.h"
#include "mapalg/operations/zonal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

ma_node *ma_node_of(ma_script *script, ma_value value)
{
    if (value.type == MA_IS_NUMBER)
        return ma_constant(script->graph, value.number);
    if (!script->checking)
        return value.node;
    ma_node *raster = ma_read(script->graph, &script->stand_in);
    return value.type == MA_IS_PENDING
               ? ma_result(script->graph, ma_summary(script->graph, raster, NULL), 0)
               : raster;
}

tile_status ma_value_of(ma_script *script, ma_node *node, ma_value *value)
{
    if (!node)
        return tile_no_memory(script->error);
    if (!node->raster && node->done)
        *value = ma_number(node->value);
    else
        *value = (ma_value){node->raster ? MA_IS_RASTER : MA_IS_PENDING,
                            .node = script->checking ? NULL : node};
    return TILE_OK;
}

static tile_status arithmetic(ma_script *script, ma_op op, ma_value *operands)
{
    ma_type type = MA_IS_NUMBER;
    double numbers[MA_MAX_ARITY] = {0};
    for (int i = 0; i < ma_ops[op].arity; i++) {
        numbers[i] = operands[i].number;
        type = type == MA_IS_RASTER || operands[i].type == MA_IS_RASTER
                   ? MA_IS_RASTER
                   : TILE_MAX(type, operands[i].type);
    }
    if (type == MA_IS_NUMBER && !(script->graph->disabled & MA_FOLDING)) {
        operands[0] = ma_number(ma_ops[op].fold(numbers[0], numbers[1], numbers[2]));
    } else if (script->checking) {
        operands[0] = (ma_value){type};
    } else {
        ma_node *nodes[MA_MAX_ARITY] = {0};
        for (int i = 0; i < ma_ops[op].arity; i++)
            nodes[i] = ma_node_of(script, operands[i]);
        return ma_value_of(script, ma_local(script->graph, op, nodes[0], nodes[1], nodes[2]),
                           operands);
    }
    return TILE_OK;
}

static tile_status join_texts(ma_script *script, ma_value *operands)
{
    char *text;
    if (asprintf(&text, "%s%s", operands[0].text, operands[1].text) < 0)
        return tile_no_memory(script->error);
    tile_status status = ma_make_text(script, text, operands);
    free(text);
    return status;
}

static tile_status join_lists(ma_script *script, ma_value *operands)
{
    size_t base = script->top;
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < operands[side].list->count; i++)
            TILE_TRY(ma_push(script, ma_item(operands[side].list, i)));
    TILE_TRY(ma_gather(script, base));
    operands[0] = script->stack[base];
    return TILE_OK;
}

// A number from the command line also serves as the text that was typed: year=2020.
static bool is_text(ma_value value)
{
    return value.type == MA_IS_TEXT || (value.type == MA_IS_NUMBER && value.text);
}

static tile_status operate(ma_script *script, ma_op op, const char *sign, ma_value *operands)
{
    bool numeric = true, unknown = false, any_text = false;
    int arity = ma_ops[op].arity;
    for (int i = 0; i < arity; i++) {
        unknown = unknown || operands[i].type == MA_IS_UNKNOWN;
        any_text = any_text || operands[i].type == MA_IS_TEXT;
        numeric = numeric && (ma_is_numeric(operands[i]) || operands[i].type == MA_IS_UNKNOWN);
    }
    if (numeric)
        return arithmetic(script, op, operands);
    bool compared = op == MA_EQUAL || op == MA_UNEQUAL;
    if (unknown && (op == MA_ADD || compared)) {
        operands[0] = (ma_value){MA_IS_UNKNOWN};
        return TILE_OK;
    }
    bool texts = arity == 2 && is_text(operands[0]) && is_text(operands[1]);
    if (texts && compared) {
        operands[0] =
            ma_number((strcmp(operands[0].text, operands[1].text) == 0) == (op == MA_EQUAL));
        return TILE_OK;
    }
    if (texts && op == MA_ADD)
        return join_texts(script, operands);
    if (op == MA_ADD && operands[0].type == MA_IS_LIST && operands[1].type == MA_IS_LIST)
        return join_lists(script, operands);
    return tile_fail(script->error, "`%s` cannot take %s%s%s%s", sign, ma_type_name(operands[0]),
                     arity > 1 ? " and " : "", arity > 1 ? ma_type_name(operands[arity - 1]) : "",
                     !any_text      ? ""
                     : op == MA_ADD ? "; read() opens a path, and str() spells a number"
                                    : "; read() opens a path");
}

tile_status ma_operate(ma_script *script, ma_op op, const char *sign)
{
    size_t base = script->top - (size_t)ma_ops[op].arity;
    TILE_TRY(operate(script, op, sign, script->stack + base));
    script->top = base + 1;
    return TILE_OK;
}

static tile_status whole_index(ma_script *script, ma_value value, double *index)
{
    if (value.type != MA_IS_NUMBER && value.type != MA_IS_PENDING && value.type != MA_IS_UNKNOWN)
        return tile_fail(script->error, "an index must be a number, not %s%s", ma_type_name(value),
                         value.type == MA_IS_RASTER ? "; see pick(), sample() and where()" : "");
    TILE_TRY(ma_force(script, value, index));
    if (*index != floor(*index))
        return tile_fail(script->error, "an index must be a whole number, not %g", *index);
    return TILE_OK;
}

static tile_status offset(ma_script *script, ma_value *values, size_t count)
{
    if (count != 2)
        return tile_fail(script->error, "a raster takes two offsets, as in x[-1, 0] for the north");
    double rows, columns;
    TILE_TRY(whole_index(script, values[1], &rows));
    TILE_TRY(whole_index(script, values[2], &columns));
    if (fmax(fabs(rows), fabs(columns)) > MA_MAX_REACH)
        return tile_fail(script->error, "an offset may reach at most %d cells", MA_MAX_REACH);
    if (script->checking)
        return TILE_OK;
    values->node = ma_offset(script->graph, values->node, (int)rows, (int)columns);
    return values->node ? TILE_OK : tile_no_memory(script->error);
}

static tile_status element(ma_script *script, ma_value *values, size_t count)
{
    if (count != 1)
        return tile_fail(script->error, "a list takes one index, as in rows[0][2]");
    double index, size = (double)values->list->count;
    TILE_TRY(whole_index(script, values[1], &index));
    if (index < -size || index >= size)
        return tile_fail(script->error, "there is no item %g in a list of %g; the first is 0",
                         index, size);
    *values = ma_item(values->list, (size_t)(index < 0 ? index + size : index));
    return TILE_OK;
}

tile_status ma_index(ma_script *script, size_t base)
{
    ma_value *values = script->stack + base;
    size_t count = script->top - base - 1;
    tile_status status = TILE_OK;
    if (values->type == MA_IS_RASTER)
        status = offset(script, values, count);
    else if (values->type == MA_IS_LIST)
        status = element(script, values, count);
    else if (values->type != MA_IS_UNKNOWN)
        status = tile_fail(script->error, "%s cannot be indexed", ma_type_name(*values));
    script->top = base + 1;
    if (!script->undecided)
        return status;
    script->undecided = false;
    if (values->type != MA_IS_RASTER)
        *values = (ma_value){MA_IS_UNKNOWN};
    return TILE_OK;
}
