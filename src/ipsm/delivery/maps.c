// Lists the maps that a job asks for, and builds the graph from covariates to them.
#include "ipsm/delivery/maps.h"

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
    ipsm_target *namesake = TILE_NEW(&inputs->arena, ipsm_target, 1);
    tile_category *layers = TILE_NEW(&inputs->arena, tile_category, inputs->count);
    if (!namesake || !layers)
        return;
    for (int k = 0; k < inputs->count; k++)
        layers[k] = (tile_category){inputs->covariates[k].name, k + 1};
    *namesake = (ipsm_target){map->target->name, NULL, layers, (size_t)inputs->count};
    map->target = namesake;
}

static ipsm_map_kind kind_of(const ipsm_target *target, size_t result)
{
    if (result == IPSM_LIMITING || (result == IPSM_PREDICTION && target->categories))
        return IPSM_CLASSES;
    return ipsm_result_blanked(result) ? IPSM_IN_UNITS : IPSM_OTHER;
}

tile_status ipsm_maps_list(ipsm_maps *maps, ipsm_inputs *inputs)
{
    const ipsm_samples *samples = &inputs->samples;
    ipsm_job *job = inputs->job;
    TILE_TRY(ipsm_method_check(&job->settings, &job->error));
    TILE_TRY(ipsm_method_choose(inputs, &maps->method));
    if (!samples->path)
        return tile_misuse(&job->error,
                           "--samples is required, as the model %s does not hold its own",
                           job->settings.method.model);
    size_t room = 0;
    for (int t = 0; t < samples->target_count; t++)
        room += ipsm_result_count(&samples->targets[t]);
    maps->items = TILE_NEW(&inputs->arena, ipsm_map, room);
    for (int t = 0; maps->items && t < samples->target_count; t++) {
        const ipsm_target *target = &samples->targets[t];
        for (size_t result = 0; result < IPSM_PROBABILITY; result++) {
            if (!ipsm_result_wanted(maps->method, &job->settings.method, target, result))
                continue;
            ipsm_map *map = add(
                maps, inputs, t, result,
                result ? tile_arena_format(&inputs->arena, "_%s", ipsm_result_names[result]) : "",
                kind_of(target, result));
            if (result == IPSM_LIMITING)
                name_covariates(map, inputs);
        }
        if (job->settings.method.probabilities)
            add_probabilities(maps, inputs, t);
    }
    return inputs->arena.failed ? tile_no_memory(&job->error) : TILE_OK;
}

// The guess is low, since starting a GPU in vain costs more than starting it late: half of the grid
// is mapped, a categorical layer leaves an eighth of the pairs, and the cores are fast.
void ipsm_maps_foresee(const ipsm_maps *maps, const ipsm_inputs *inputs)
{
    double grid = (double)tile_cells(tile_whole(tile_grid_shape(&inputs->engine->stack.grid)));
    double pairs =
        (inputs->measured ? (double)inputs->cells : grid / 2) * (double)inputs->samples.count;

    for (int k = 0; k < inputs->count && !maps->method->learns; k++)
        pairs /= inputs->covariates[k].categorical ? 8 : 1;
    ma_engine_foresee(inputs->engine, pairs * (inputs->count + 5) / FAST_STEPS_PER_SECOND);
}

static tile_status describe(ipsm_maps *maps, ipsm_inputs *inputs)
{
    if (inputs->job->explain || !(maps->model = ipsm_fit_describe(maps->fit)))
        return TILE_OK;
    size_t count = (size_t)inputs->samples.target_count * inputs->samples.count;
    ipsm_estimate *left_out = TILE_NEW(&inputs->arena, ipsm_estimate, count);
    maps->left_out = left_out;
    return left_out ? ipsm_fit_leave_out(maps->fit, left_out) : tile_no_memory(&inputs->job->error);
}

tile_status ipsm_maps_build(ipsm_maps *maps, ipsm_inputs *inputs)
{
    ma_graph *graph = &inputs->engine->graph;
    TILE_TRY(ipsm_fit_train(&maps->fit, inputs, &inputs->samples));
    double ceiling = inputs->job->settings.method.max_uncertainty;
    for (ipsm_map *map = maps->items; map < maps->items + maps->count; map++) {
        map->node = ipsm_fit_raster(maps->fit, inputs, map->source, map->result);
        if (ceiling < 1 && ipsm_result_blanked(map->result)) {
            ma_node *uncertainty =
                ipsm_fit_raster(maps->fit, inputs, map->source, IPSM_UNCERTAINTY);
            map->node =
                ma_local(graph, MA_WHERE,
                         ma_binary(graph, MA_GREATER, uncertainty, ma_constant(graph, ceiling)),
                         ma_constant(graph, NAN), map->node);
        }
    }
    // Screening has replaced the targets.
    for (ipsm_map *map = maps->items; map < maps->items + maps->count; map++)
        if (map->result != IPSM_LIMITING)
            map->target = &inputs->samples.targets[map->source];
    return describe(maps, inputs);
}

void ipsm_maps_close(ipsm_maps *maps)
{
    json_decref(maps->model);
    ipsm_fit_free(maps->fit);
    maps->model = NULL;
    maps->fit = NULL;
}
