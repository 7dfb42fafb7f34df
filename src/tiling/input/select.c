// Changes which layers a stack has, before it is aligned.
#include "tiling/input/parts.h"

#include <cpl_string.h>
#include <string.h>

static bool is_named(const char *entry, const char *name)
{
    const char *sign = strrchr(entry, '=');
    return name && sign && (size_t)(sign - entry) == strlen(name) &&
           EQUALN(entry, name, strlen(name));
}

// A nodata value for a layer that has been dropped is no mistake.
static tile_status forget_nodata(tile_stack *stack, const char *name, tile_error *error)
{
    for (int i = 0; i < stack->count && name; i++)
        if (stack->layers[i]->alias && EQUAL(stack->layers[i]->alias, name))
            return TILE_OK;
    char **entries = stack->nodata;
    if (!(stack->nodata = TILE_NEW(&stack->arena, char *, CSLCount(entries) + 1)))
        return tile_no_memory(error);
    for (char **kept = stack->nodata; entries && *entries; entries++)
        if (!is_named(*entries, name))
            *kept++ = *entries;
    return TILE_OK;
}

tile_status tile_stack_drop(tile_stack *stack, int index, tile_error *error)
{
    const tile_layer *layer = stack->layers[index];
    stack->count--;
    for (int i = index; i < stack->count; i++)
        stack->layers[i] = stack->layers[i + 1];
    TILE_TRY(forget_nodata(stack, layer->name, error));
    return forget_nodata(stack, layer->alias, error);
}

tile_status tile_stack_split_direction(tile_stack *stack, int index, tile_error *error)
{
    tile_layer *sine = stack->layers[index], *cosine = TILE_NEW(&stack->arena, tile_layer, 1);
    TILE_TRY(tile_stack_check_room(stack, 1, sine->name, error));
    size_t size = (size_t)(stack->count + 1) * sizeof *stack->layers;
    if (!cosine || !tile_buffer_reserve(&stack->list, size))
        return tile_no_memory(error);
    stack->layers = stack->list.data;
    for (int i = stack->count++; i > index + 1; i--)
        stack->layers[i] = stack->layers[i - 1];
    stack->layers[index + 1] = cosine;
    sine->alias = sine->name;
    *cosine = *sine;
    sine->component = TILE_SINE;
    cosine->component = TILE_COSINE;
    sine->name = tile_arena_format(&stack->arena, "%s_sin", sine->alias);
    cosine->name = tile_arena_format(&stack->arena, "%s_cos", sine->alias);
    return stack->arena.failed ? tile_no_memory(error) : TILE_OK;
}
