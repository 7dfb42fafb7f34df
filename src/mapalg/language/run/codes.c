// Keeps codes apart where a script only compares them, even those too large for a cell.
#include "mapalg/language/run/interpreter.h"
#include "mapalg/operations/digits.h"
#include "mapalg/operations/zonal.h"

#include <math.h>

// The first opening may still serve as numbers, which stand-ins for large codes would spoil.
static tile_status open_as_classes(ma_script *script, const ma_input *plain, ma_input *twin)
{
    const ma_input *inputs = script->inputs.data;
    for (size_t i = 0; i < script->input_count; i++)
        if (inputs[i].classes && inputs[i].path == plain->path) {
            *twin = inputs[i];
            return TILE_OK;
        }
    tile_stack *stack = &script->engine->stack;
    *twin = (ma_input){plain->path, stack->count, plain->count, true};
    TILE_TRY(tile_stack_add(stack, plain->path, script->error));
    if (stack->count != twin->first + twin->count)
        return tile_fail(script->error, "%s has changed while the script ran", plain->path);
    for (int i = 0; i < twin->count; i++) {
        stack->layers[twin->first + i]->kind = TILE_CLASSES;
        stack->layers[twin->first + i]->alias = stack->layers[plain->first + i]->alias;
    }
    // The first opening has said all that there is to say about the grid.
    tile_observer *observer = stack->pool->observer, silent = {0};
    stack->pool->observer = &silent;
    tile_status status = tile_stack_align(stack, script->error);
    stack->pool->observer = observer;
    return status == TILE_OK ? ma_remember_input(script, twin) : status;
}

// A rank meets only the large codes of its own rows, and could give one the stand-in that another
// rank gives to a different code. The ranks therefore read the layer once beforehand.
static tile_status unite_codes(ma_script *script, ma_node *classes)
{
    ma_engine *engine = script->engine;
    if (!engine->team || !classes->layer->codes || classes->layer->codes_united)
        return TILE_OK;
    ma_node *reading = ma_summary(script->graph, classes, NULL);
    ma_script_hold(script, true);
    tile_status status = ma_run(engine, &reading, 1, script->error);
    ma_script_hold(script, false);
    if (status != TILE_OK || engine->settings.explain)
        return status;
    return tile_layer_unite_codes(classes->layer, engine->team, script->error);
}

static tile_status read_as_classes(ma_script *script, ma_node **raster)
{
    const tile_stack *stack = &script->engine->stack;
    for (size_t i = 0; i < script->input_count; i++) {
        ma_input plain = ((const ma_input *)script->inputs.data)[i], twin;
        for (int band = 0; band < plain.count; band++) {
            if (stack->layers[plain.first + band] != (*raster)->layer)
                continue;
            TILE_TRY(open_as_classes(script, &plain, &twin));
            *raster = ma_read(script->graph, stack->layers[twin.first + band]);
            return *raster ? unite_codes(script, *raster) : tile_no_memory(script->error);
        }
    }
    return TILE_OK;
}

static bool has_wide_type(const tile_layer *layer)
{
    return layer->type != GDT_Float32 && GDALGetDataTypeSizeBytes(layer->type) >= 4;
}

static bool is_condition(const ma_node *node)
{
    return node->kind == MA_LOCAL && node->op >= MA_LESS && node->op <= MA_NOT;
}

tile_status ma_as_classes(ma_invocation *call, ma_node **raster)
{
    if (call->checking || call->script->formula || !*raster || is_condition(*raster))
        return TILE_OK;
    if ((*raster)->kind == MA_READ)
        return has_wide_type((*raster)->layer) ? read_as_classes(call->script, raster) : TILE_OK;
    ma_node *labels = ma_patch_labels(*raster);
    *raster = labels ? labels : ma_check_digits(call->graph, *raster, MA_AS_CODES, 1);
    return *raster ? TILE_OK : tile_no_memory(call->error);
}

static bool holds_wide_codes(const ma_node *node)
{
    const tile_layer *layer = node->kind == MA_READ ? node->layer : NULL;
    return layer && !layer->blends && GDALDataTypeIsInteger(layer->type) && has_wide_type(layer) &&
           layer->scale == 1 && layer->offset == 0;
}

tile_status ma_compare_codes(ma_script *script, ma_op op, ma_node *a, ma_node *b, ma_node **result)
{
    if (!a || !b)
        return tile_no_memory(script->error);
    ma_node *raster = a->raster ? a : b, *other = a->raster ? b : a;
    double code = !other->raster && other->done ? other->value : NAN;
    bool whole = code == floor(code) && fabs(code) < 0x1p53;
    if (raster->raster && holds_wide_codes(raster) && (whole || a == b)) {
        TILE_TRY(read_as_classes(script, &raster));
        other = whole ? ma_constant(script->graph, tile_layer_cell(raster->layer, code)) : raster;
    } else if (raster->raster && whole && fabs(code) >= 0x1p24 &&
               !(raster->kind == MA_READ && raster->layer->type == GDT_Float32)) {
        raster = ma_check_digits(script->graph, raster, MA_AS_CODES, 1);
    }
    *result = ma_binary(script->graph, op, raster, other);
    return TILE_OK;
}
