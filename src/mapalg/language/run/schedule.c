// Decides when the graph runs: as late as it can, so that all that is waiting shares its passes.
#include "base/platform/files.h"
#include "mapalg/language/run/interpreter.h"
#include "mapalg/plan/loop.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_LINES = 1024,        // waiting to be printed
    NODES_PER_ROUND = 1 << 12 // calls that build this many without a loop count as a round
};

typedef struct {
    void (*visit)(ma_node *node, void *context);
    void *context;
} node_visitor;

static void visit_nodes(ma_value value, void *context)
{
    const node_visitor *visitor = context;
    if (ma_has_node(value))
        visitor->visit(value.node, visitor->context);
    for (size_t i = 0; ma_has_list(value) && value.list->has_nodes && i < value.list->count; i++)
        visit_nodes(value.list->items[i], context);
}

static void visit_wanted(ma_script *script, void (*visit)(ma_node *, void *), void *context)
{
    ma_visit_values(script, visit_nodes, &(node_visitor){visit, context});
    const ma_output *outputs = script->outputs.data;
    for (size_t i = script->outputs_done; i < script->output_count; i++)
        visit(outputs[i].node, context);
}

static void hold_node(ma_node *node, void *hold)
{
    (*(bool *)hold ? ma_hold : ma_let_go)(node);
}

// A variable that the rest of the script never reads would have its cells kept for nothing.
void ma_script_hold(ma_script *script, bool hold)
{
    ma_scope *globals = &script->modules[0].scope;
    for (size_t i = 0; hold && i < globals->count; i++)
        if (globals->variables[i].symbol->last_read < script->progress)
            globals->variables[i].value = (ma_value){MA_IS_NOTHING};
    visit_wanted(script, hold_node, &hold);
}

static void show_number(FILE *out, double number)
{
    if (isnan(number))
        fputs("null", out);
    else
        fprintf(out, fabs(number) < 1e15 && number == floor(number) ? "%.0f" : "%.12g", number + 0);
}

static void show_items(FILE *out, const ma_list *list, const char *separator)
{
    for (size_t i = 0; i < list->count && ftell(out) <= MA_MAX_TEXT; i++) {
        ma_value item = ma_item(list, i);
        fputs(i ? separator : "", out);
        if (item.type == MA_IS_LIST) {
            fputc('[', out);
            show_items(out, item.list, ", ");
            fputc(']', out);
        } else if (item.type == MA_IS_TEXT) {
            fputs(item.text, out);
        } else {
            show_number(out, item.type == MA_IS_PENDING ? item.node->value : item.number);
        }
    }
}

static tile_status show_line(ma_script *script, const ma_list *line, ma_value *value)
{
    tile_text_stream stream;
    FILE *out = tile_text_open(&stream);
    if (!out)
        return tile_no_memory(script->error);
    show_items(out, line, " ");
    char *text = tile_text_close(&stream);
    tile_status status = text ? ma_make_text(script, text, value) : tile_no_memory(script->error);
    free(text);
    return status;
}

static void note_pending(ma_node *node, void *pending)
{
    *(bool *)pending = *(bool *)pending || !node->done;
}

static bool is_pending(ma_value value)
{
    bool pending = false;
    visit_nodes(value, &(node_visitor){note_pending, &pending});
    return pending;
}

static tile_status catch_up(ma_script *script)
{
    ma_value *lines = script->lines.data, text;
    size_t shown = 0;
    for (; shown < script->line_count && !is_pending(lines[shown]); shown++) {
        TILE_TRY(show_line(script, lines[shown].list, &text));
        if (script->settings->print && !script->engine->settings.explain &&
            ma_engine_rank(script->engine) == 0)
            script->settings->print(script->settings->context, text.text);
    }
    if (shown > 0)
        memmove(lines, lines + shown, (script->line_count -= shown) * sizeof *lines);
    return ma_finish_outputs(script);
}

// What goes wrong in a pass does not belong to the line that happened to start it.
static tile_status after_run(ma_script *script, tile_status status)
{
    ma_script_hold(script, false);
    if (status == TILE_OK)
        status = catch_up(script);
    if (status != TILE_OK) {
        script->located = true;
        script->traced = MA_MAX_CALLS;
    }
    return status;
}

typedef struct {
    tile_buffer buffer;
    size_t count;
    bool failed;
} root_list;

static void add_root(ma_node *node, void *context)
{
    root_list *roots = context;
    if (!node || node->raster || node->done)
        return;
    ma_node **nodes = tile_buffer_reserve(&roots->buffer, (roots->count + 1) * sizeof node);
    if (nodes)
        nodes[roots->count++] = node;
    roots->failed = roots->failed || !nodes;
}

tile_status ma_settle(ma_script *script, ma_node *scalar)
{
    root_list roots = {0};
    ma_script_hold(script, true);
    add_root(scalar, &roots);
    visit_wanted(script, add_root, &roots);
    tile_status status = roots.failed ? tile_no_memory(script->error) : TILE_OK;
    if (status == TILE_OK && roots.count > 0)
        status = ma_run(script->engine, roots.buffer.data, roots.count, script->error);
    tile_buffer_free(&roots.buffer);
    return after_run(script, status);
}

tile_status ma_force(ma_script *script, ma_value value, double *number)
{
    *number = value.number;
    if (value.type == MA_IS_NUMBER)
        return TILE_OK;
    if (script->checking) {
        script->undecided = true;
        return TILE_FAILED;
    }
    int stages = script->engine->stages;
    if (!value.node->done)
        TILE_TRY(ma_settle(script, value.node));
    *number = value.node->value;
    if (script->engine->stages > stages)
        script->steps = 0;
    script->guesses += script->engine->settings.explain && isnan(*number);
    return TILE_OK;
}

static void stamp_reads(const ma_syntax *node, size_t stamp)
{
    for (; node; node = node->next) {
        if (node->kind == MA_SYNTAX_NAME)
            node->symbol->stamp = stamp;
        const ma_syntax *const parts[] = {node->first, node->second, node->third, node->body};
        for (size_t i = 0; i < TILE_COUNT(parts); i++)
            stamp_reads(parts[i], stamp);
    }
}

static void drop_unread(ma_script *script, const ma_syntax *target)
{
    for (const ma_syntax *part = target->first; part; part = part->next)
        drop_unread(script, part);
    ma_variable *variable = ma_scope_find(script->scope, target->symbol);
    if (variable && target->symbol->stamp != script->stamp &&
        (script->activation || target->symbol->last_read != SIZE_MAX))
        variable->value = (ma_value){MA_IS_NOTHING};
}

// Drops the variables that the round assigns before it reads them: its intermediate results.
static void drop_overwritten(ma_script *script, const ma_syntax *body)
{
    script->stamp++;
    for (; body && (body->kind == MA_SYNTAX_ASSIGN || body->kind == MA_SYNTAX_EFFECT);
         body = body->next) {
        stamp_reads(body->kind == MA_SYNTAX_ASSIGN ? body->second : body->first, script->stamp);
        if (body->kind == MA_SYNTAX_ASSIGN)
            drop_unread(script, body->first);
    }
}

tile_status ma_begin_round(ma_script *script, const ma_syntax *loop)
{
    ma_heap_tidy(script);
    if (script->checking || script->formula ||
        (!loop && script->graph->made < script->round_made + NODES_PER_ROUND))
        return TILE_OK;
    script->round_made = script->graph->made;
    if (loop)
        drop_overwritten(script, loop->body);
    ma_script_hold(script, true);
    return after_run(script, ma_end_round(script->engine, script->error));
}

// Also finds out whether the data decides any of it.
static tile_status check_showable(ma_script *script, ma_value value, bool *known)
{
    TILE_TRY(ma_spend(script, 1));
    if (value.type == MA_IS_LIST) {
        for (size_t i = 0; i < value.list->count; i++)
            TILE_TRY(check_showable(script, ma_item(value.list, i), known));
    } else if (value.type == MA_IS_PENDING || value.type == MA_IS_UNKNOWN) {
        *known = false;
    } else if (value.type != MA_IS_NUMBER && value.type != MA_IS_TEXT) {
        return tile_fail(script->error, "%s cannot be shown as text%s", ma_type_name(value),
                         value.type == MA_IS_RASTER ? "; write() it, or take its zonal_mean()"
                                                    : "");
    }
    return TILE_OK;
}

tile_status ma_print(ma_script *script, ma_value line)
{
    bool known = true;
    TILE_TRY(check_showable(script, line, &known));
    if (script->checking)
        return TILE_OK;
    ma_value *lines = tile_buffer_reserve(&script->lines, (script->line_count + 1) * sizeof line);
    if (!lines)
        return tile_no_memory(script->error);
    lines[script->line_count++] = line;
    return script->line_count < MOST_LINES ? catch_up(script) : ma_settle(script, NULL);
}

tile_status ma_show(ma_script *script, ma_value value, ma_value *text)
{
    bool known = true;
    TILE_TRY(check_showable(script, value, &known));
    *text = (ma_value){MA_IS_UNKNOWN};
    if (!known && script->checking)
        return TILE_OK;
    if (!known && is_pending(value))
        TILE_TRY(ma_settle(script, NULL));
    script->guesses += !known && script->engine->settings.explain;
    TILE_TRY(ma_make_list(script, &value, 1, text));
    return show_line(script, text->list, text);
}
