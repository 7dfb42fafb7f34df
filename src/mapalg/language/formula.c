// Evaluates a formula. The interpreter's check works out all that needs no raster, so it does the
// whole job for a row. For a routine, the interpreter builds on its graph. No engine runs.
#include "mapalg/language/formula.h"

#include "mapalg/language/run/interpreter.h"

#include <stdlib.h>
#include <string.h>

struct ma_formula {
    ma_script script;
    ma_script_settings script_settings;
    ma_engine idle;
    ma_formula_settings settings;
};

static tile_status column(ma_invocation *call)
{
    const ma_formula_settings *settings = call->host;
    return settings->read(settings->context, call->arguments[0].text, true, &call->result,
                          call->error);
}

static const ma_function functions[] = {
    {"column", {{"name", MA_TAKES_TEXT}}, "The value in a column of any name.", column}, {0}};

tile_status ma_formula_name(ma_script *script, const ma_symbol *symbol)
{
    const ma_formula_settings *settings = script->settings->host;
    bool constant = strcmp(symbol->name, "pi") == 0;
    ma_value value = {MA_IS_NOTHING};
    TILE_TRY(settings->read(settings->context, symbol->name, !constant, &value, script->error));
    return ma_push(script, value.type == MA_IS_NOTHING ? ma_number(M_PI) : value);
}

tile_status ma_formula_open(ma_formula **formula, const ma_formula_settings *settings,
                            tile_error *error)
{
    ma_formula *own = *formula = calloc(1, sizeof *own);
    if (!own)
        return tile_no_memory(error);
    own->settings = *settings;
    own->idle.pool.observer = settings->observer;
    own->script_settings =
        (ma_script_settings){.functions = functions, .host = &own->settings, .detached = true};
    ma_script *script = &own->script;
    *script =
        (ma_script){&own->script_settings,     &own->idle,        error,          .checking = true,
                    .graph = &script->scratch, .module_count = 1, .formula = true};
    ma_module *first = &script->modules[0];
    first->identity = "";
    ma_scope_open(script, &first->scope, NULL);
    script->scope = &first->scope;
    TILE_TRY(ma_source_set(&first->source, settings->name, settings->text, strlen(settings->text),
                           &script->forest.arena, error));
    TILE_TRY(ma_parse_expression(&script->forest, &first->source, &first->tree, error));
    if (settings->library)
        TILE_TRY(
            ma_import(script, &(ma_syntax){.place = {&first->source}, .text = settings->library}));
    return ma_check_unreached(script);
}

bool ma_formula_allows(const ma_script *script, const ma_function *function)
{
    extern const ma_function ma_local_functions[], ma_list_functions[];
    const ma_function *const tables[] = {functions, ma_local_functions, ma_list_functions};
    for (size_t i = 0; i < TILE_COUNT(tables) && !script->checking; i++)
        for (const ma_function *allowed = tables[i]; allowed->name; allowed++)
            if (allowed == function)
                return true;
    return script->checking;
}

static tile_status evaluate(ma_script *script, ma_value *value)
{
    script->top = 0;
    script->steps = 0;
    script->scope = &script->modules[0].scope;
    ma_heap_tidy(script);
    TILE_TRY(ma_evaluate(script, script->modules[0].tree));
    *value = *ma_top(script);
    return TILE_OK;
}

tile_status ma_formula_evaluate(ma_formula *formula, ma_value *value)
{
    ma_script *script = &formula->script;
    TILE_TRY(evaluate(script, value));
    if (value->type == MA_IS_NUMBER || value->type == MA_IS_TEXT)
        return TILE_OK;
    return ma_fail_at(script->modules[0].tree->place, script->error,
                      "the result must be a number or a string from the row's own values, not %s",
                      value->type == MA_IS_PENDING ? "one from a raster" : ma_type_name(*value));
}

tile_status ma_formula_build(ma_formula *formula, ma_routine *routine, ma_value *value)
{
    ma_script *script = &formula->script;
    ma_location place = script->modules[0].tree->place;
    script->checking = false;
    script->graph = &routine->graph;
    TILE_TRY(evaluate(script, value));
    if (!ma_routine_is_local(routine))
        return ma_fail_at(place, script->error,
                          "a formula sees only the cell itself, and no code above 16777215");
    return ma_is_numeric(*value) ? TILE_OK
                                 : ma_fail_at(place, script->error,
                                              "the result must be a number or a condition, not %s",
                                              ma_type_name(*value));
}

void ma_formula_close(ma_formula *formula)
{
    if (!formula)
        return;
    ma_script *script = &formula->script;
    while (script->scopes)
        ma_scope_close(script, script->scopes);
    ma_graph_clear(&script->scratch);
    ma_close_files(script);
    ma_heap_clear(script);
    ma_forest_clear(&script->forest);
    free(formula);
}
