// Lists the maps that the settings ask for, and builds the graph from covariates to them.
#include "ipsm/maps/maps.h"

#include "ipsm/maps/bounds.h"
#include "ipsm/maps/choice.h"
#include "ipsm/maps/gain.h"
#include "ipsm/maps/propagate.h"
#include "ipsm/maps/texture.h"

#include <cpl_port.h>
#include <math.h>
#include <string.h>

enum {
    LONGEST_LABEL = 64
};

static const double FAST_STEPS_PER_SECOND = 2.5e10; // each of a cell, a sample and a layer

static ipsm_map *add(ipsm_maps *maps, const ipsm_inputs *inputs, int source, size_t result,
                     const char *suffix, ipsm_map_kind kind)
{
    maps->items[maps->count] = (ipsm_map){.target = &inputs->samples.targets[source],
                                          .suffix = suffix,
                                          .kind = kind,
                                          .source = source,
                                          .result = result};
    return &maps->items[maps->count++];
}

// On any file system, so they must differ in more than their case.
static bool labels_suit_files(const ipsm_target *target)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-";
    for (size_t c = 0; c < target->category_count; c++) {
        const char *label = target->categories[c].name;
        if (label[strspn(label, plain)] || strlen(label) > LONGEST_LABEL)
            return false;
        for (size_t other = 0; other < c; other++)
            if (EQUAL(label, target->categories[other].name))
                return false;
    }
    return true;
}

static void add_probabilities(ipsm_maps *maps, ipsm_inputs *inputs, int source)
{
    const ipsm_target *target = &inputs->samples.targets[source];
    bool labelled = labels_suit_files(target);
    for (size_t c = 0; c < target->category_count; c++) {
        const tile_category *category = &target->categories[c];
        add(maps, inputs, source, IPSM_PROBABILITY + c,
            labelled ? tile_arena_format(&inputs->arena, "_probability_%s", category->name)
                     : tile_arena_format(&inputs->arena, "_probability_%.0f", category->code),
            IPSM_OTHER);
    }
}

// The classes of the limiting covariate's map are the covariates.
static void name_covariates(ipsm_map *map, ipsm_inputs *inputs)
{
    ipsm_target *of_layers = TILE_NEW(&inputs->arena, ipsm_target, 1);
    tile_category *layers = TILE_NEW(&inputs->arena, tile_category, inputs->count);
    if (!of_layers || !layers)
        return;
    for (int k = 0; k < inputs->count; k++)
        layers[k] = (tile_category){inputs->covariates[k].name, k + 1};
    *of_layers = (ipsm_target){map->target->name, NULL, layers, (size_t)inputs->count};
    map->target = of_layers;
}

static bool texture_parts(const ipsm_inputs *inputs, int source, int parts[3])
{
    return ipsm_texture_parts(&inputs->sampling.constraints, inputs->samples.targets,
                              inputs->samples.target_count, source, parts);
}

// It is named like a target at the same depth: texture_0-5cm.
static void add_texture(ipsm_maps *maps, ipsm_inputs *inputs, int source)
{
    const ipsm_target *part = &inputs->samples.targets[source];
    ipsm_target *texture = TILE_NEW(&inputs->arena, ipsm_target, 1);
    if (!texture)
        return;
    const char *depth = part->property ? part->name + strlen(part->property) : "";
    *texture = (ipsm_target){tile_arena_format(&inputs->arena, "texture%s", depth), NULL,
                             ipsm_texture_classes, IPSM_TEXTURE_CLASSES};
    ipsm_map *map = add(maps, inputs, source, IPSM_PREDICTION, "", IPSM_CLASSES);
    map->target = texture;
    map->texture = true;
}

static ipsm_map_kind kind_of(const ipsm_target *target, size_t result)
{
    if (result == IPSM_LIMITING || result == IPSM_SECOND ||
        (result == IPSM_PREDICTION && target->categories))
        return IPSM_CLASSES;
    return ipsm_result_blanked(result) && !target->categories ? IPSM_IN_UNITS : IPSM_OTHER;
}

tile_status ipsm_maps_list(ipsm_maps *maps, const ipsm_method_settings *settings,
                           ipsm_inputs *inputs)
{
    const ipsm_samples *samples = &inputs->samples;
    maps->settings = *settings;
    if (!samples->path)
        return tile_misuse(inputs->context->error,
                           "--samples is required, as the model %s does not hold its own",
                           settings->model->path);
    TILE_TRY(ipsm_composition_check(&inputs->sampling.constraints, samples->targets,
                                    samples->target_count, inputs->context->error));
    TILE_TRY(ipsm_formulas_compile(&maps->formulas, settings, inputs));
    size_t room = ipsm_formula_map_count(maps) + (size_t)samples->target_count; // for texture
    for (int t = 0; t < samples->target_count; t++)
        room += ipsm_result_count(&samples->targets[t]);
    maps->items = TILE_NEW(&inputs->arena, ipsm_map, room);
    for (int t = 0; maps->items && t < samples->target_count; t++) {
        const ipsm_target *target = &samples->targets[t];
        for (size_t result = 0; result < IPSM_PROBABILITY; result++) {
            bool given = ipsm_result_wanted(settings->method, settings, target, result);
            // Without logarithms, the mean is the estimate.
            bool derived = !given && ipsm_kind_named(settings, result) &&
                           (target->categories ? result >= IPSM_SECOND : result == IPSM_MEAN);
            if (!given && !derived)
                continue;
            ipsm_map *map = add(
                maps, inputs, t, result,
                result ? tile_arena_format(&inputs->arena, "_%s", ipsm_result_names[result]) : "",
                kind_of(target, result));
            map->derived = derived;
            if (result == IPSM_LIMITING)
                name_covariates(map, inputs);
        }
        if (settings->probabilities)
            add_probabilities(maps, inputs, t);
        if (ipsm_is_change(target) && settings->interval > 0)
            add(maps, inputs, t, IPSM_PROBABILITY, "_probability_gain", IPSM_OTHER)->derived = true;
    }
    for (int t = 0, parts[3]; maps->items && t < samples->target_count; t++)
        if (texture_parts(inputs, t, parts))
            add_texture(maps, inputs, t);
    if (maps->items)
        ipsm_formula_maps_list(maps);
    return inputs->arena.failed ? tile_no_memory(inputs->context->error)
                                : ipsm_maps_choose(maps, inputs->context->error);
}

// The guess is low, since starting a GPU in vain costs more than starting it late: half of the grid
// is mapped, a categorical layer leaves an eighth of the pairs, and the cores are fast.
void ipsm_maps_estimate_cost(const ipsm_maps *maps, const ipsm_inputs *inputs)
{
    double grid = (double)tile_cells(tile_whole(tile_grid_shape(&inputs->engine->stack.grid)));
    const ipsm_method *method = maps->settings.method;
    double steps = method->guess_steps ? method->guess_steps(inputs->samples.count, inputs->count)
                                       : (double)inputs->samples.count * (inputs->count + 5);
    for (int k = 0; k < inputs->count && method->matches_classes; k++)
        steps /= inputs->covariates[k].categorical ? 8 : 1;
    ma_engine_expect_work(inputs->engine, (inputs->measured ? (double)inputs->cells : grid / 2) *
                                              steps / FAST_STEPS_PER_SECOND);
}

tile_status ipsm_maps_fit(ipsm_maps *maps, ipsm_inputs *inputs)
{
    if (maps->settings.model && !inputs->stored && !inputs->engine->settings.explain)
        ipsm_model_note_drift(maps->settings.model, inputs);
    TILE_TRY(
        ipsm_fit_train(&maps->fit, &maps->settings, inputs, &inputs->samples, inputs->context));
    // Screening has replaced the targets.
    for (ipsm_map *map = maps->items; map < maps->items + maps->count; map++)
        if (map->result != IPSM_LIMITING && !map->texture && !map->formula)
            map->target = &inputs->samples.targets[map->source];
    if (maps->formulas.count > 0 && !inputs->engine->settings.explain)
        TILE_TRY(ipsm_realisations_start(&maps->realisations, &maps->formulas, maps->fit));
    if (inputs->engine->settings.explain || !ipsm_fit_has_findings(maps->fit))
        return TILE_OK;
    size_t count = (size_t)inputs->samples.target_count * inputs->samples.count;
    ipsm_estimate *left_out = TILE_NEW(&inputs->arena, ipsm_estimate, count);
    maps->left_out = left_out;
    if (!left_out)
        return tile_no_memory(inputs->context->error);
    TILE_TRY(ipsm_fit_leave_out(maps->fit, left_out));
    ipsm_constrain_estimates(&inputs->sampling.constraints, inputs->samples.targets,
                             inputs->samples.target_count, left_out, inputs->samples.count);
    return TILE_OK;
}

// Where the map's node belongs among the rasters that go with `estimate`, or NULL.
static ma_node **place_of(ipsm_estimate_rasters *rasters, const ipsm_map *map, size_t estimate)
{
    ipsm_estimate_rasters *own = &rasters[map->source];
    if (map->texture || map->derived || map->formula)
        return NULL;
    if (map->result == estimate)
        return &own->predicted;
    if (estimate != IPSM_PREDICTION)
        return NULL;
    return map->result == IPSM_LOWER ? &own->lower : map->result == IPSM_UPPER ? &own->upper : NULL;
}

// Applies bounds and compositions to one kind of estimate. The limits go with the prediction.
static tile_status constrain(ipsm_maps *maps, ipsm_inputs *inputs, size_t estimate)
{
    const ipsm_samples *samples = &inputs->samples;
    ma_graph *graph = &inputs->engine->graph;
    ipsm_estimate_rasters *rasters =
        TILE_NEW(&inputs->arena, ipsm_estimate_rasters, samples->target_count);
    if (!rasters)
        return tile_no_memory(inputs->context->error);
    for (ipsm_map *map = maps->items; map < maps->items + maps->count; map++)
        if (place_of(rasters, map, estimate))
            *place_of(rasters, map, estimate) = map->node;
    ipsm_constrain_rasters(&inputs->sampling.constraints, samples->targets, samples->target_count,
                           graph, rasters);
    int parts[3];
    for (ipsm_map *map = maps->items; map < maps->items + maps->count; map++)
        if (place_of(rasters, map, estimate))
            map->node = *place_of(rasters, map, estimate);
        else if (map->texture && estimate == IPSM_PREDICTION &&
                 texture_parts(inputs, map->source, parts))
            map->node = ipsm_texture_raster(graph, (ma_node *[]){rasters[parts[0]].predicted,
                                                                 rasters[parts[1]].predicted,
                                                                 rasters[parts[2]].predicted});
    return TILE_OK;
}

// A prediction or a mean, and not a measure of its error.
static bool is_estimate(size_t result)
{
    return result == IPSM_PREDICTION || result == IPSM_MEAN;
}

static ma_node *blank_uncertain(const ipsm_maps *maps, ipsm_inputs *inputs, int target,
                                ma_node *node)
{
    ma_graph *graph = &inputs->engine->graph;
    ma_node *uncertain =
        ma_binary(graph, MA_GREATER, ipsm_fit_raster(maps->fit, inputs, target, IPSM_UNCERTAINTY),
                  ma_constant(graph, maps->settings.max_uncertainty));
    return ma_local(graph, MA_WHERE, uncertain, ma_constant(graph, NAN), node);
}

tile_status ipsm_maps_build(ipsm_maps *maps, ipsm_inputs *inputs)
{
    ma_graph *graph = &inputs->engine->graph;

    if (!ipsm_formula_maps_build(maps, inputs))
        return tile_no_memory(inputs->context->error);
    for (ipsm_map *map = maps->items; map < maps->items + maps->count; map++) {
        if (map->texture || map->derived)
            continue;
        if (!map->formula)
            map->node = ipsm_fit_raster(maps->fit, inputs, map->source, map->result);
        for (int t = 0; t < inputs->samples.target_count && maps->settings.max_uncertainty < 1; t++)
            if (ipsm_result_blanked(map->result) && ipsm_map_rests_on(map, t))
                map->node = blank_uncertain(maps, inputs, t, map->node);
    }
    for (size_t result = 0; result < IPSM_PROBABILITY; result++)
        if (is_estimate(result))
            TILE_TRY(constrain(maps, inputs, result));
    const ipsm_map *prediction = maps->items;
    for (ipsm_map *map = maps->items; map < maps->items + maps->count; map++) {
        prediction = map->result == IPSM_PREDICTION ? map : prediction;
        if (map->derived)
            map->node = map->result == IPSM_MEAN          ? prediction->node
                        : map->result == IPSM_PROBABILITY ? ipsm_gain_raster(maps, map, graph)
                                                          : ipsm_ranking_raster(maps, map, graph);
    }
    return TILE_OK;
}

void ipsm_maps_close(ipsm_maps *maps)
{
    ipsm_realisations_clear(&maps->realisations);
    ipsm_formulas_clear(&maps->formulas);
    ipsm_fit_free(maps->fit);
    maps->fit = NULL;
}
