// Gives the names in formulas their meaning: earlier formulas, targets, their depths, and
// covariates. A formula that names a property without its depth is made once for each depth.
#include "ipsm/methods/realisations/formulas.h"

#include "mapalg/language/formula.h"

#include <cpl_string.h>
#include <ctype.h>
#include <string.h>

typedef struct {
    ipsm_formulas *formulas;
    const ipsm_inputs *inputs;
    ipsm_target *targets; // those of the inputs, but changes have the names of what changes
    ma_node **operands;   // by target and then covariate; NULL until a formula names it
    ma_node **results;    // by formula
    ma_band *bands;       // by covariate

    // Of the formula at hand.
    const char *depth; // as in "_0-5cm"; NULL until it names a property that has depths
    int source;
    bool *names; // by target
} compilation;

static bool is_of_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

// The language has no name like clay_0-5cm, so _ stands for any sign.
static bool spells(const char *word, const char *name)
{
    const char *letter = word, *own = name;
    while (*letter && *own &&
           (is_of_name(*own) ? tolower((unsigned char)*letter) == tolower((unsigned char)*own)
                             : *letter == '_')) {
        letter++;
        own++;
    }
    return (!*letter && !*own) || ipsm_names_column(word, name);
}

static bool is_called(const char *name, const ipsm_target *target)
{
    return spells(name, target->name) || (target->property && spells(name, target->property));
}

// Where the targets are changes, carbon and carbon_change are one. The text lasts as that of
// CPLSPrintf.
static const char *without_change(const char *word, const ipsm_inputs *inputs)
{
    static const char ending[] = "_change";
    int stem = (int)strlen(word) - (int)strlen(ending);
    return ipsm_is_change(inputs->samples.targets) && stem > 0 && EQUAL(word + stem, ending)
               ? CPLSPrintf("%.*s", stem, word)
               : word;
}

static const char *depth_of(const ipsm_target *target)
{
    return target->property ? target->name + strlen(target->property) : NULL;
}

static bool stands_for(compilation *work, const char *word, const ipsm_target *target)
{
    if (spells(word, target->name))
        return true;
    if (!target->property || !spells(word, target->property))
        return false;
    work->depth = work->depth ? work->depth : depth_of(target);
    return strcmp(work->depth, depth_of(target)) == 0;
}

static ma_node *operand_node(compilation *work, int target, int covariate)
{
    ma_routine *routine = &work->formulas->routine;
    ma_node **node =
        &work->operands[target >= 0 ? target : work->inputs->samples.target_count + covariate];
    if (!*node) {
        work->formulas->operands[routine->input_count] = (ipsm_operand){target, covariate};
        *node = ma_routine_input(routine);
    }
    return *node;
}

static tile_status refuse_name(const compilation *work, const char *word, tile_error *error)
{
    const ipsm_samples *samples = &work->inputs->samples;
    for (int t = 0; t < samples->target_count && work->depth; t++)
        if (work->targets[t].property && spells(word, work->targets[t].property))
            return tile_fail(error, "%.80s has no depth %s", word, work->depth + 1);
    if (samples->table && ipsm_table_has_column(samples->table, word))
        return tile_fail(error, "%.80s is a column of the samples; add it to --target", word);
    return tile_fail(error,
                     "%.80s is no target, covariate or earlier formula; a target is named like %s",
                     word, samples->targets->name);
}

static tile_status read_name(void *context, const char *word, bool required, ma_value *value,
                             tile_error *error)
{
    compilation *work = context;
    const ipsm_inputs *inputs = work->inputs;
    ma_value found = {MA_IS_RASTER};
    for (size_t f = 0; f < work->formulas->count && !found.node; f++)
        if (stands_for(work, word, &work->formulas->items[f].target)) {
            work->source = work->formulas->items[f].source;
            for (int t = 0; t < inputs->samples.target_count; t++)
                work->names[t] |= work->formulas->items[f].names[t];
            found.node = work->results[f];
        }
    for (int t = 0; t < inputs->samples.target_count && !found.node; t++)
        if (stands_for(work, without_change(word, inputs), &work->targets[t])) {
            work->source = t;
            work->names[t] = true;
            found.node = operand_node(work, t, -1);
        }
    for (int k = 0; k < inputs->count && !found.node; k++)
        if (spells(word, inputs->covariates[k].name)) {
            work->bands[k].layer = inputs->covariates[k].layer;
            found.node = operand_node(work, -1, k);
            found.categorical = inputs->covariates[k].categorical;
            found.meaning.source = &work->bands[k];
        }
    if (found.node)
        *value = found;
    return found.node || !required ? TILE_OK : refuse_name(work, word, error);
}

// Users write a depth as its map is named. Both spellings have one length, so errors point right.
static void spell_depths(char *text, const ipsm_target *targets, int count)
{
    for (const ipsm_target *target = targets; target < targets + count; target++)
        for (char *at = text; target->property && (at = strstr(at, depth_of(target)));)
            for (const char *end = at + strlen(depth_of(target)); at < end; at++)
                *at = (char)(is_of_name(*at) ? *at : '_');
}

static bool is_condition(const ma_node *node)
{
    if (node->kind != MA_LOCAL)
        return node->kind == MA_CONSTANT &&
               (node->value == 0 || node->value == 1 || node->value != node->value);
    if (node->op == MA_WHERE)
        return is_condition(node->arguments[1]) && is_condition(node->arguments[2]) &&
               (node->arguments[1]->raster || node->arguments[2]->raster);
    return (node->op >= MA_LESS && node->op <= MA_NOT) || node->op == MA_ISNULL ||
           node->op == MA_ISVALID;
}

static const char *unit_of_name(const void *context, const char *word)
{
    const compilation *work = context;
    const ipsm_inputs *inputs = work->inputs;
    for (size_t f = 0; f < work->formulas->count; f++)
        if (is_called(word, &work->formulas->items[f].target))
            return work->formulas->items[f].target.unit;
    for (int t = 0; t < inputs->samples.target_count; t++)
        if (is_called(without_change(word, inputs), &work->targets[t]))
            return work->targets[t].unit;
    for (int k = 0; k < inputs->count; k++)
        if (spells(word, inputs->covariates[k].name))
            return inputs->covariates[k].unit;
    return NULL;
}

static tile_status build(compilation *work, const char *name, const char *text, ma_value *value)
{
    const tile_context *context = work->inputs->context;
    tile_arena *arena = &work->formulas->routine.arena;
    const char *title = tile_arena_format(arena, "--propagate %s", name);
    char *spelt = tile_arena_format(arena, "%s", text);
    work->names = TILE_NEW(arena, bool, work->inputs->samples.target_count);
    if (arena->failed)
        return tile_no_memory(context->error);
    spell_depths(spelt, work->targets, work->inputs->samples.target_count);
    const char *converted = spelt;
    TILE_TRY(ipsm_convert_arguments(&converted, unit_of_name, work, arena, context->error));
    work->source = -1;
    ma_formula *formula;
    tile_status status = ma_formula_open(&formula,
                                         &(ma_formula_settings){title, converted, "pedotransfer.ma",
                                                                read_name, work, context->observer},
                                         context->error);
    if (status == TILE_OK)
        status = ma_formula_build(formula, &work->formulas->routine, value);
    ma_formula_close(formula);
    if (status == TILE_OK && (work->source < 0 || value->type != MA_IS_RASTER))
        return tile_misuse(context->error,
                           "%s depends on no target, so it has no error; `ipsm calc` computes that",
                           title);
    return status == TILE_FAILED ? TILE_MISUSED : status;
}

static tile_status add_formula(compilation *work, const char *name, const char *unit,
                               const char *text)
{
    ipsm_formulas *formulas = work->formulas;
    ma_value value = {0};
    TILE_TRY(build(work, name, text, &value));
    const char *full =
        tile_arena_format(&formulas->routine.arena, "%s%s", name, work->depth ? work->depth : "");
    if (!full)
        return tile_no_memory(work->inputs->context->error);
    // A formula that is only a name has the unit of that.
    unit = unit ? unit : unit_of_name(work, text);
    bool condition = is_condition(value.node);
    work->results[formulas->count] = value.node;
    formulas->items[formulas->count++] = (ipsm_formula){
        {full, .property = work->depth ? name : NULL, .unit = condition ? NULL : unit},
        text,
        work->source,
        condition,
        .names = work->names};
    return TILE_OK;
}

static tile_status add_definition(compilation *work, const char *definition)
{
    const ipsm_samples *samples = &work->inputs->samples;
    tile_error *error = work->inputs->context->error;
    tile_arena *arena = &work->formulas->routine.arena;
    const char *text = "", *name = ipsm_definition_name(definition, &text, arena);
    if (!name || !*text || strpbrk(name, "<>!"))
        return tile_misuse(error,
                           "--propagate takes NAME = EXPRESSION, as in 'acid = ph < 5.5', not '%s'",
                           definition);
    // The unit stands after the name, as in a header: lime (t/ha).
    size_t stem = strcspn(name, "([");
    const char *unit =
        stem > 0 && name[stem]
            ? tile_arena_format(arena, "%.*s", (int)strcspn(name + stem + 1, ")]"), name + stem + 1)
            : NULL;
    while (stem > 0 && name[stem - 1] == ' ')
        stem--;
    name = unit ? tile_arena_format(arena, "%.*s", (int)stem, name) : name;
    if (arena->failed)
        return tile_no_memory(error);
    bool taken = false;
    for (int t = 0; t < samples->target_count; t++)
        taken = taken || is_called(without_change(name, work->inputs), &work->targets[t]);
    for (size_t f = 0; f < work->formulas->count; f++)
        taken = taken || is_called(name, &work->formulas->items[f].target);
    if (taken)
        return tile_misuse(
            error, "--propagate %s: a target or another formula has that name; choose another",
            name);
    work->depth = NULL;
    TILE_TRY(add_formula(work, name, unit, text));
    const char *first = work->depth, *property = NULL;
    for (const ipsm_target *target = work->targets;
         first && target < work->targets + samples->target_count; target++) {
        if (target->property && !property && strcmp(depth_of(target), first) == 0) {
            property = target->property;
        } else if (target->property && property && strcmp(target->property, property) == 0) {
            work->depth = depth_of(target);
            TILE_TRY(add_formula(work, name, unit, text));
        }
    }
    return TILE_OK;
}

tile_status ipsm_formulas_compile(ipsm_formulas *formulas, const ipsm_method_settings *settings,
                                  const ipsm_inputs *inputs)
{
    const ipsm_samples *samples = &inputs->samples;
    tile_error *error = inputs->context->error;
    const char *option = settings->realisations.formulas ? "propagate" : "save-realisations";
    if (!ipsm_wants_realisations(settings))
        return TILE_OK;
    if (!settings->method->draw_errors)
        return tile_misuse_as(error, "option_not_of_method(method, option)",
                              "--method %s cannot do --%s", settings->method->name, option);
    if (samples->targets->categories)
        return tile_misuse(error, "--%s is for properties; classes have --probabilities", option);
    tile_arena *arena = &formulas->routine.arena;
    size_t room =
        (size_t)(CSLCount(settings->realisations.formulas) + 1) * (size_t)samples->target_count;
    int operands = samples->target_count + inputs->count;
    formulas->items = TILE_NEW(arena, ipsm_formula, room);
    formulas->operands = TILE_NEW(arena, ipsm_operand, operands);
    compilation work = {formulas,
                        inputs,
                        TILE_NEW(arena, ipsm_target, samples->target_count),
                        TILE_NEW(arena, ma_node *, operands),
                        TILE_NEW(arena, ma_node *, room),
                        TILE_NEW(arena, ma_band, inputs->count)};
    for (int t = 0; t < samples->target_count && !arena->failed; t++) {
        ipsm_target *target = &work.targets[t];
        *target = samples->targets[t];
        target->name = tile_arena_format(arena, "%s", without_change(target->name, inputs));
        if (target->name && target->property && strcmp(target->name, target->property) == 0)
            target->property = NULL;
    }
    if (arena->failed)
        return tile_no_memory(error);
    for (char **definition = settings->realisations.formulas; definition && *definition;
         definition++)
        TILE_TRY(add_definition(&work, *definition));
    for (int t = 0; t < samples->target_count && settings->realisations.saved > 0; t++) {
        const ipsm_target *target = &samples->targets[t];
        work.results[formulas->count] = operand_node(&work, t, -1);
        formulas->items[formulas->count++] =
            (ipsm_formula){{target->name, .property = target->property, .unit = target->unit},
                           target->name,
                           t,
                           .saved = true};
    }
    return ma_routine_compile(&formulas->routine, work.results, formulas->count, error);
}

void ipsm_formulas_clear(ipsm_formulas *formulas)
{
    ma_routine_clear(&formulas->routine);
}
