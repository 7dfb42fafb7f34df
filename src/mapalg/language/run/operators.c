// Operators, on values that are on the stack.
#include "mapalg/language/run/interpreter.h"
#include "mapalg/operations/position/position.h"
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

static bool is_scalar(ma_value value)
{
    return value.type == MA_IS_NUMBER || value.type == MA_IS_PENDING || value.type == MA_IS_UNKNOWN;
}

// A float holds a northing to a quarter of a metre, so the distance from a number is counted in
// cells. `sign` is -1 for the number minus the coordinate.
static ma_node *coordinate_from(ma_script *script, ma_axis axis, ma_value origin, double sign)
{
    ma_graph *graph = script->graph;
    const double *transform = ma_script_grid(script)->transform;
    double step = transform[axis == MA_X_AXIS ? 1 : 5];
    ma_node *first = ma_constant(graph, transform[axis == MA_X_AXIS ? 0 : 3] + step / 2);
    ma_node *place = ma_binary(graph, MA_DIVIDE,
                               ma_binary(graph, MA_SUBTRACT, ma_node_of(script, origin), first),
                               ma_constant(graph, step));
    ma_node *whole = ma_local(graph, MA_ROUND, place, NULL, NULL);
    ma_node *cells = axis == MA_X_AXIS ? ma_column(graph) : ma_row(graph);
    cells = ma_binary(graph, MA_SUBTRACT, ma_binary(graph, MA_SUBTRACT, cells, whole),
                      ma_binary(graph, MA_SUBTRACT, place, whole));
    return ma_binary(graph, MA_MULTIPLY, cells, ma_constant(graph, sign * step));
}

tile_status ma_refuse_null_comparison(ma_script *script)
{
    return tile_fail(script->error, "nothing equals null; use isnull() or isvalid()");
}

static bool is_null(ma_value value)
{
    return value.type == MA_IS_NUMBER && isnan(value.number);
}

static tile_status compute(ma_script *script, ma_op op, ma_value *operands)
{
    ma_type type = MA_IS_NUMBER;
    double numbers[MA_MAX_ARITY] = {0};
    for (int i = 0; i < ma_ops[op].arity; i++) {
        numbers[i] = operands[i].number;
        type = type == MA_IS_RASTER || operands[i].type == MA_IS_RASTER
                   ? MA_IS_RASTER
                   : TILE_MAX(type, operands[i].type);
    }
    bool compares_cells = type == MA_IS_RASTER && (op == MA_EQUAL || op == MA_UNEQUAL);
    if (compares_cells && script->checking && (is_null(operands[0]) || is_null(operands[1])))
        return ma_refuse_null_comparison(script);
    if (type == MA_IS_NUMBER && !(script->graph->disabled & MA_FOLDING)) {
        operands[0] = ma_number(ma_ops[op].fold(numbers[0], numbers[1], numbers[2]));
    } else if (script->checking) {
        operands[0] = (ma_value){type};
    } else if (op == MA_SUBTRACT && operands[0].axis && is_scalar(operands[1])) {
        return ma_value_of(script, coordinate_from(script, operands[0].axis, operands[1], 1),
                           operands);
    } else if (op == MA_SUBTRACT && operands[1].axis && is_scalar(operands[0])) {
        return ma_value_of(script, coordinate_from(script, operands[1].axis, operands[0], -1),
                           operands);
    } else {
        ma_node *nodes[MA_MAX_ARITY] = {0};
        for (int i = 0; i < ma_ops[op].arity; i++)
            nodes[i] = ma_node_of(script, operands[i]);
        ma_node *result = NULL;
        if (compares_cells)
            TILE_TRY(ma_compare_codes(script, op, nodes[0], nodes[1], &result));
        else
            result = ma_local(script->graph, op, nodes[0], nodes[1], nodes[2]);
        return ma_value_of(script, result, operands);
    }
    return TILE_OK;
}

static tile_status arithmetic(ma_script *script, ma_op op, ma_value *operands)
{
    ma_meaning meaning = ma_meaning_of_op(op, operands);
    TILE_TRY(compute(script, op, operands));
    if (operands->type == MA_IS_RASTER)
        operands->meaning = meaning;
    return TILE_OK;
}

static tile_status join_texts(ma_script *script, ma_value *operands)
{
    tile_arena arena = {0};
    const char *text = tile_arena_format(&arena, "%s%s", operands[0].text, operands[1].text);
    tile_status status =
        text ? ma_make_text(script, text, operands) : tile_no_memory(script->error);
    tile_arena_clear(&arena);
    return status;
}

// A number from the command line also serves as the text that was typed: year=2020.
static bool is_text(ma_value value)
{
    return value.type == MA_IS_TEXT || (value.type == MA_IS_NUMBER && value.text);
}

// As in geology == "loess", for a layer whose classes have names. Several codes may have the name,
// so the raster becomes the number of them that a cell equals, and the text becomes 1.
static tile_status name_class(ma_script *script, ma_value *raster, ma_value *text)
{
    const tile_layer *layer =
        raster->type == MA_IS_RASTER && raster->categorical && raster->meaning.source
            ? raster->meaning.source->layer
            : NULL;
    if (text->type != MA_IS_TEXT || !(layer || (raster->type == MA_IS_RASTER &&
                                                script->settings->detached && !script->formula)))
        return TILE_OK;
    ma_value sum[2] = {layer ? ma_number(0) : *raster};
    for (size_t i = 0; layer && i < layer->class_count; i++) {
        if (!tile_class_is_named(&layer->classes[i], text->text))
            continue;
        ma_value pair[] = {*raster, ma_number(layer->classes[i].code)};
        TILE_TRY(arithmetic(script, MA_EQUAL, pair));
        sum[1] = pair[0];
        TILE_TRY(arithmetic(script, MA_ADD, sum));
    }
    if (layer && sum->type != MA_IS_RASTER)
        return tile_fail(script->error, "%s has no class named \"%.80s\"", layer->name, text->text);
    *raster = *sum;
    *text = ma_number(1);
    return TILE_OK;
}

static tile_status operate(ma_script *script, ma_op op, const char *sign, ma_value *operands)
{
    bool numeric = true, unknown = false, any_text = false;
    int arity = ma_ops[op].arity;
    bool compared = op == MA_EQUAL || op == MA_UNEQUAL;
    for (int i = 0; i < 2 && compared; i++)
        TILE_TRY(name_class(script, &operands[i], &operands[!i]));
    for (int i = 0; i < arity; i++) {
        unknown = unknown || operands[i].type == MA_IS_UNKNOWN;
        any_text = any_text || operands[i].type == MA_IS_TEXT;
        numeric = numeric && (ma_is_numeric(operands[i]) || operands[i].type == MA_IS_UNKNOWN);
    }
    if (numeric)
        return arithmetic(script, op, operands);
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
        return ma_join_lists(script, operands);
    if (op == MA_MULTIPLY && ((operands[0].type == MA_IS_LIST && is_scalar(operands[1])) ||
                              (operands[1].type == MA_IS_LIST && is_scalar(operands[0]))))
        return ma_repeat_list(script, operands);
    for (int i = 0; i < arity; i++)
        if (ma_has_decimal_comma(operands[i]))
            return tile_fail(script->error, "%.40s is not a number; write a decimal point",
                             operands[i].text);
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
