// The rasters that a script reads. The check opens them all.
#include "mapalg/language/run/interpreter.h"
#include "mapalg/operations/zonal.h"

#include <cpl_port.h>
#include <string.h>

const tile_grid *ma_script_grid(const ma_script *script)
{
    static const tile_grid none = {100, 100, {0, 1, 0, 100, 0, -1}, ""};
    const tile_stack *stack = &script->engine->stack;
    return stack->count == 0 ? &none : &stack->grid;
}

// The NAME of NAME=path on the command line, or NULL.
static const char *binding_of(ma_script *script, const char *path)
{
    for (char *const *binding = script->settings->bindings; binding && *binding; binding++) {
        const char *equals = strchr(*binding, '=');
        if (equals && strcmp(equals + 1, path) == 0)
            return tile_arena_format(&script->engine->stack.arena, "%.*s", (int)(equals - *binding),
                                     *binding);
    }
    return NULL;
}

static tile_status remember(ma_script *script, const ma_input *input)
{
    ma_input *inputs =
        tile_buffer_reserve(&script->inputs, (script->input_count + 1) * sizeof *input);
    if (!inputs || !input->path)
        return tile_no_memory(script->error);
    inputs[script->input_count++] = *input;
    return TILE_OK;
}

static tile_status add_input(ma_script *script, const char *path, ma_input *input)
{
    tile_stack *stack = &script->engine->stack;
    if (!script->checking)
        return tile_fail(script->error, "the path %s depends on the data, which it must not", path);
    *input = (ma_input){tile_arena_format(&script->forest.arena, "%s", path), stack->count};
    TILE_TRY(tile_stack_add(stack, path, script->error));
    input->count = stack->count - input->first;
    if (input->count == 1)
        stack->layers[input->first]->alias = binding_of(script, path);
    tile_grid before = stack->grid;
    TILE_TRY(tile_stack_align(stack, script->error));
    script->grid_changed =
        script->grid_changed || (input->first > 0 && (before.width != stack->grid.width ||
                                                      before.height != stack->grid.height));
    return remember(script, input);
}

tile_status ma_open_input(ma_script *script, const char *path, ma_input *input)
{
    *input = (ma_input){path, 0, 1};
    if (script->checking && script->output_count > 0) {
        TILE_TRY(ma_spend(script, 100 + script->output_count));
        if (ma_is_output(script, path))
            return tile_fail(script->error,
                             "%s is written only when the script ends; use the value itself", path);
    }
    const ma_input *inputs = script->inputs.data;
    for (size_t i = 0; i < script->input_count; i++)
        if (!inputs[i].classes && strcmp(inputs[i].path, path) == 0) {
            *input = inputs[i];
            return TILE_OK;
        }
    return script->settings->detached ? TILE_OK : add_input(script, path, input);
}

tile_status ma_read_band(ma_script *script, const char *path, ma_value band, ma_value *raster)
{
    ma_input input;
    TILE_TRY(ma_open_input(script, path, &input));
    *raster = (ma_value){MA_IS_RASTER};
    if (script->settings->detached || band.type == MA_IS_UNKNOWN)
        return TILE_OK;
    tile_layer **layers = script->engine->stack.layers + input.first;
    for (int i = 0; i < input.count; i++)
        if (band.type == MA_IS_NOTHING ? input.count == 1
            : band.type == MA_IS_TEXT  ? EQUAL(band.text, layers[i]->name)
                                       : band.number == i + 1)
            return ma_value_of(script, ma_read(script->graph, layers[i]), raster);
    tile_error_set(script->error, "%s has %d layer%s; choose with read(path, band=...) from", path,
                   input.count, input.count == 1 ? "" : "s");
    for (int i = 0; i < TILE_MIN(input.count, 20); i++)
        tile_error_set(script->error, "%s%s %d or \"%s\"", script->error->message, i ? "," : "",
                       i + 1, layers[i]->name);
    return TILE_FAILED;
}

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
    return status == TILE_OK ? remember(script, twin) : status;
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

tile_status ma_as_classes(ma_invocation *call, ma_node **raster)
{
    ma_script *script = call->script;
    const tile_layer *layer = *raster && (*raster)->kind == MA_READ ? (*raster)->layer : NULL;
    if (script->checking || !layer || layer->type == GDT_Float32 ||
        GDALGetDataTypeSizeBytes(layer->type) < 4)
        return TILE_OK;
    const tile_stack *stack = &script->engine->stack;
    for (size_t i = 0; i < script->input_count; i++) {
        ma_input plain = ((const ma_input *)script->inputs.data)[i], twin;
        for (int band = 0; band < plain.count; band++) {
            if (stack->layers[plain.first + band] != layer)
                continue;
            TILE_TRY(open_as_classes(script, &plain, &twin));
            *raster = ma_read(script->graph, stack->layers[twin.first + band]);
            return *raster ? unite_codes(script, *raster) : tile_no_memory(script->error);
        }
    }
    return TILE_OK;
}
