// Chooses which layers are covariates, by --exclude, --circular and the model.
#include "base/platform/files.h"
#include "ipsm/covariates/inputs.h"
#include "ipsm/table/units.h"
#include "tiling/input/patterns.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <string.h>

// The model's covariate of this name, or NULL. There may be no model.
static const ipsm_stored_covariate *find_stored(const ipsm_stored_samples *model, const char *name)
{
    for (int k = 0; model && k < model->covariate_count; k++)
        if (EQUAL(model->covariates[k].name, tile_name_in_file(name)))
            return &model->covariates[k];
    return NULL;
}

static bool has_layer(const tile_stack *stack, const char *name)
{
    for (int i = 0; i < stack->count; i++)
        if (EQUAL(stack->layers[i]->name, name))
            return true;
    return false;
}

// Ends the error's message with the names of the layers.
static tile_status list_layers(const tile_stack *stack, tile_error *error)
{
    for (int i = 0; i < stack->count; i++)
        tile_error_set(error, "%s%s %s", error->message, i ? "," : "; there are",
                       stack->layers[i]->name);
    return TILE_FAILED;
}

static tile_status check_names(const tile_stack *stack, const char *option, char **names,
                               tile_error *error)
{
    for (; names && *names; names++)
        if (!has_layer(stack, *names) && !(EQUAL(option, "continuous") && EQUAL(*names, "all"))) {
            tile_error_set(error, "--%s %s matches no layer", option, *names);
            return list_layers(stack, error);
        }
    return TILE_OK;
}

// Whether the model has a sine or cosine of the layer that no raster supplies.
static bool wants_component(const tile_stack *stack, const ipsm_stored_samples *model,
                            const char *layer, const char *ending)
{
    const char *name = CPLSPrintf("%s_%s", layer, ending);
    return find_stored(model, name) && !has_layer(stack, name);
}

static tile_status split_directions(tile_stack *stack, const ipsm_covariate_settings *settings,
                                    const ipsm_stored_samples *model, tile_error *error)
{
    for (int i = stack->count; i-- > 0;) {
        tile_layer *layer = stack->layers[i];
        bool asked = CSLFindString(settings->circular, layer->name) >= 0;
        if (asked && layer->kind == TILE_CLASSES)
            return tile_misuse(error, "%s cannot be both --categorical and --circular",
                               layer->name);
        tile_glimpse seen;
        if (!asked && !model && layer->kind != TILE_CLASSES && tile_names_direction(layer->name)) {
            TILE_TRY(tile_layer_glimpse(layer, stack->pool->workers, &seen, error));
            asked = ipsm_seems_direction(layer->name, &seen, settings);
        }
        layer->nominal = layer->nominal && !asked;
        if (asked || wants_component(stack, model, layer->name, "sin") ||
            wants_component(stack, model, layer->name, "cos"))
            TILE_TRY(tile_stack_split_direction(stack, i, error));
    }
    return TILE_OK;
}

static tile_status follow_model(tile_stack *stack, const ipsm_stored_samples *model,
                                char **categorical, tile_error *error)
{
    for (int k = 0; k < model->covariate_count; k++) {
        bool present = false;
        for (int i = 0; i < stack->count && !present; i++)
            present = EQUAL(model->covariates[k].name, tile_name_in_file(stack->layers[i]->name));
        if (!present) {
            tile_error_set(error, "%s was tuned with the layer %s, which this run lacks",
                           model->path, model->covariates[k].name);
            return list_layers(stack, error);
        }
    }
    for (int i = stack->count; i-- > 0;) {
        tile_layer *layer = stack->layers[i];
        const ipsm_stored_covariate *entry = find_stored(model, layer->name);
        if (!entry) {
            TILE_TRY(tile_stack_drop(stack, i, error));
            continue;
        }
        // The model's spelling, since a file's name may have changed its case on the way.
        layer->name = tile_arena_format(&stack->arena, "%s", entry->name);
        if (!layer->name)
            return tile_no_memory(error);
        if (entry->categorical || CSLFindString(categorical, layer->name) < 0)
            layer->kind = entry->categorical ? TILE_CLASSES : TILE_QUANTITY;
        if (entry->unit && layer->units && !EQUAL(entry->unit, layer->units) &&
            !ipsm_same_unit(entry->unit, layer->units))
            return tile_fail_as(error, "layer_in_other_units(layer, unit, model, other_unit)",
                                "the layer %s is in %s, but %s was tuned on it in %s; convert the "
                                "layer, or tune again",
                                layer->name, layer->units, model->path, entry->unit);
    }
    return TILE_OK;
}

static bool lies_in(const char *path, const char *folder)
{
    return tile_same_file(CPLGetDirname(path), folder);
}

// A map of a target would predict that target from itself, and a second run into the covariates'
// folder must give what the first did.
static tile_status drop_own_maps(tile_stack *stack, char **targets, const char *out,
                                 tile_error *error)
{
    tile_error names = {""};
    for (int i = stack->count; i-- > 0;) {
        const tile_file *file = stack->layers[i]->file;
        const char *target = CSLFetchNameValue(file->metadata, "IPSM_TARGET");
        bool of_target = target && CSLFindString(targets, target) >= 0;
        if (of_target && !file->in_folder)
            tile_note(stack->pool->observer, "covariate_is_earlier_map(file, target)",
                      "the covariate %s is an earlier map of %s; if it was made from these "
                      "samples, scores and intervals will be too good",
                      file->path, target);
        if (!target || !file->in_folder || !(of_target || lies_in(file->path, out)))
            continue;
        tile_error_set(&names, "%s%s%s", file->path, names.message[0] ? ", " : "", names.message);
        TILE_TRY(tile_stack_drop(stack, i, error));
    }
    if (names.message[0])
        tile_note(stack->pool->observer, "earlier_maps_passed_over(files)",
                  "passed over the maps of an earlier run (%.500s); to use one as a covariate, "
                  "name it too",
                  names.message);
    return TILE_OK;
}

tile_status ipsm_inputs_choose_layers(ipsm_inputs *inputs)
{
    const ipsm_covariate_settings *settings = &inputs->settings;
    tile_stack *stack = &inputs->engine->stack;
    tile_error *error = inputs->context->error;
    const ipsm_stored_samples *model = inputs->model_samples;
    TILE_TRY(check_names(stack, "exclude", settings->exclude, error));
    TILE_TRY(check_names(stack, "categorical", settings->categorical, error));
    TILE_TRY(check_names(stack, "continuous", settings->continuous, error));
    TILE_TRY(check_names(stack, "circular", settings->circular, error));
    for (int i = stack->count; i-- > 0;) {
        tile_layer *layer = stack->layers[i];
        TILE_TRY(CSLFindString(settings->exclude, layer->name) >= 0
                     ? tile_stack_drop(stack, i, error)
                     : ipsm_layer_settle_kind(layer, settings, stack->pool, error));
    }
    TILE_TRY(drop_own_maps(stack, inputs->sampling.table.target, settings->out, error));
    if (stack->count == 0 && settings->paths)
        return tile_fail(error, "%s leaves no layer",
                         settings->exclude ? "--exclude" : "passing over earlier maps");
    TILE_TRY(split_directions(stack, settings, model, error));
    if (model)
        TILE_TRY(follow_model(stack, model, settings->categorical, error));
    for (int i = 0; i < stack->count; i++)
        if (stack->layers[i]->kind == TILE_CLASSES)
            tile_layer_unite_classes(stack->layers[i]);
    return TILE_OK;
}
