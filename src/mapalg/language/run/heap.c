// Lists and texts, the stack, and the marking and sweeping that frees what a loop leaves behind.
#include "mapalg/language/run/interpreter.h"

#include <stdlib.h>
#include <string.h>

enum {
    STACK_VALUES = 2 * MA_MAX_ITEMS + 4096,
    SMALLEST_TIDY = 1 << 20
};

typedef struct ma_object {
    struct ma_object *next;
    size_t size;
    bool marked;
} ma_object;

const char *ma_type_name(ma_value value)
{
    static const char *const names[] = {
        [MA_IS_NOTHING] = "nothing",  [MA_IS_NUMBER] = "a number",
        [MA_IS_PENDING] = "a number", [MA_IS_RASTER] = "a raster",
        [MA_IS_TEXT] = "a string",    [MA_IS_LIST] = "a list",
        [MA_IS_SAMPLES] = "samples",  [MA_IS_FUNCTION] = "a function",
        [MA_IS_MODULE] = "a script",  [MA_IS_UNKNOWN] = "a value that depends on the data"};
    return names[value.type];
}

bool ma_has_decimal_comma(ma_value value)
{
    return value.type == MA_IS_TEXT && strchr(value.text, ',') &&
           !value.text[strspn(value.text, "+-0123456789,")];
}

static void *allocate(ma_script *script, size_t size)
{
    ma_object *object = malloc(sizeof *object + size);
    if (!object)
        return NULL;
    *object = (ma_object){script->heap, sizeof *object + size, false};
    script->heap = object;
    script->heap_bytes += object->size;
    return object + 1;
}

tile_status ma_make_text(ma_script *script, const char *text, ma_value *value)
{
    size_t length = strlen(text);
    if (length > MA_MAX_TEXT)
        return tile_fail(script->error, "a string may hold at most %d bytes", MA_MAX_TEXT);
    TILE_TRY(ma_spend(script, length / 8));
    char *copy = allocate(script, length + 1);
    if (!copy)
        return tile_no_memory(script->error);
    *value = (ma_value){MA_IS_TEXT, .transient = true, .text = memcpy(copy, text, length + 1)};
    return TILE_OK;
}

static tile_status new_list(ma_script *script, const ma_list *head, const ma_value *items,
                            ma_value *value)
{
    size_t size = items ? head->count * sizeof *items : 0;
    ma_list *list = allocate(script, sizeof *list + size);
    if (!list)
        return tile_no_memory(script->error);
    *list = *head;
    if (size > 0)
        memcpy(list->items, items, size);
    *value = (ma_value){MA_IS_LIST, .list = list};
    return TILE_OK;
}

tile_status ma_make_list(ma_script *script, const ma_value *items, size_t count, ma_value *list)
{
    TILE_TRY(ma_spend(script, count));
    ma_list head = {.count = count, .weight = count, .depth = 1};
    for (size_t i = 0; i < count; i++) {
        const ma_list *inner = ma_has_list(items[i]) ? items[i].list : &(ma_list){0};
        head.weight += inner->weight;
        head.depth = TILE_MAX(head.depth, inner->depth + 1);
        head.vague = head.vague || inner->vague || items[i].type == MA_IS_UNKNOWN;
        head.has_nodes = head.has_nodes || inner->has_nodes || ma_has_node(items[i]);
    }
    if (head.weight > MA_MAX_ITEMS)
        return tile_fail(script->error, "a list may hold at most %d items", MA_MAX_ITEMS);
    if (head.depth > MA_MAX_LIST_DEPTH)
        return tile_fail(script->error, "lists may be nested at most %d deep", MA_MAX_LIST_DEPTH);
    return new_list(script, &head, items, list);
}

tile_status ma_make_range(ma_script *script, double first, double step, size_t count,
                          ma_value *range)
{
    ma_list head = {.count = count, .weight = count, .depth = 1, .first = first, .step = step};
    return new_list(script, &head, NULL, range);
}

tile_status ma_push(ma_script *script, ma_value value)
{
    if (!script->stack && !(script->stack = calloc(STACK_VALUES, sizeof value)))
        return tile_no_memory(script->error);
    if (script->top == STACK_VALUES)
        return tile_fail(script->error, "a list may hold at most %d items", MA_MAX_ITEMS);
    script->stack[script->top++] = value;
    return TILE_OK;
}

tile_status ma_gather(ma_script *script, size_t base)
{
    ma_value list;
    size_t count = script->top - base;
    TILE_TRY(ma_make_list(script, count ? script->stack + base : NULL, count, &list));
    script->top = base;
    return ma_push(script, list);
}

void ma_visit_values(ma_script *script, ma_value_visitor *visit, void *context)
{
    for (size_t i = 0; i < script->top; i++)
        visit(script->stack[i], context);
    for (const ma_scope *scope = script->scopes; scope; scope = scope->earlier)
        for (size_t i = 0; i < scope->count; i++)
            visit(scope->variables[i].value, context);
    for (size_t i = 0; i < script->line_count; i++)
        visit(((ma_value *)script->lines.data)[i], context);
}

static void mark(ma_value value, void *context)
{
    if (!value.transient && !ma_has_list(value))
        return;
    ma_object *object = (ma_object *)(value.transient ? (void *)value.text : value.list) - 1;
    if (object->marked)
        return;
    object->marked = true;
    for (size_t i = 0; !value.transient && value.list->step == 0 && i < value.list->count; i++)
        mark(value.list->items[i], context);
}

static void sweep(ma_script *script)
{
    for (ma_object **link = &script->heap; *link;) {
        ma_object *object = *link;
        if (object->marked) {
            object->marked = false;
            link = &object->next;
        } else {
            *link = object->next;
            script->heap_bytes -= object->size;
            free(object);
        }
    }
}

void ma_heap_tidy(ma_script *script)
{
    if (script->heap_bytes < script->tidy_at)
        return;
    ma_visit_values(script, mark, NULL);
    sweep(script);
    script->tidy_at = 2 * script->heap_bytes + SMALLEST_TIDY;
}

void ma_heap_clear(ma_script *script)
{
    sweep(script);
    free(script->stack);
    script->stack = NULL;
    script->top = 0;
}
