// Finds a map's relatives, and chooses its caption and colours.
#include "ipsm/report/views.h"

#include <cpl_string.h>

#include <math.h>
#include <string.h>

// A normal distribution has 2% of its values beyond so many SDs on each side.
static const double OUTER_SDS = 2.05;

bool ipsm_same_target(const ipsm_product_file *first, const ipsm_product_file *second)
{
    return first->map->source == second->map->source &&
           first->map->texture == second->map->texture &&
           first->map->formula == second->map->formula;
}

const ipsm_product_file *ipsm_results_sibling(const ipsm_results *results,
                                              const ipsm_product_file *map, size_t result)
{
    const ipsm_product *product = results->product;
    for (const ipsm_product_file *other = product->files; other < product->files + product->count;
         other++)
        if (ipsm_same_target(other, map) && other->map->result == result)
            return other;
    return NULL;
}

const float *ipsm_results_cells(const ipsm_results *results, const ipsm_product_file *map)
{
    const ipsm_previews *previews = &results->product->previews;
    for (size_t i = 0; i < previews->count; i++)
        if (&results->product->files[previews->of[i]] == map)
            return previews->cells[i];
    return NULL;
}

bool ipsm_results_logged(const ipsm_results *results, const ipsm_product_file *map)
{
    return !map->map->formula && results->product->maps->fit->targets[map->map->source].logged;
}

const char *ipsm_units_of(const ipsm_product_file *map)
{
    return map->output.units ? map->output.units : "";
}

static bool is_limit(size_t result)
{
    return result == IPSM_LOWER || result == IPSM_UPPER;
}

const char *ipsm_results_caption(const ipsm_results *results, const ipsm_product_file *map)
{
    static const char *const captions[IPSM_PROBABILITY] = {
        [IPSM_PREDICTION] = "Prediction",
        [IPSM_UNCERTAINTY] = "Uncertainty",
        [IPSM_APPLICABLE] = "Where the model applies",
        [IPSM_MEAN] = "Expected mean, for totals",
        [IPSM_NEAREST] = "Line of the most similar sample",
        [IPSM_SD] = "SD of the error",
        [IPSM_LIMITING] = "Limiting covariate",
        [IPSM_EFFECTIVE] = "Effective number of samples",
        [IPSM_SECOND] = "Second choice",
        [IPSM_CONFUSION] = "Confusion index",
    };
    size_t result = map->map->result;
    if (is_limit(result))
        return CPLSPrintf("%g%% interval: %s end", 100 * results->product->maps->settings.interval,
                          ipsm_result_names[result]);
    if (result == IPSM_PROBABILITY && ipsm_is_change(map->map->target))
        return "Probability of a gain";
    return result < IPSM_PROBABILITY ? captions[result]
                                     : CPLSPrintf("Probability of %.200s", map->class.name);
}

// The maps of a target share a ramp with those of the same property at other depths.
static bool same_property(const ipsm_product_file *first, const ipsm_product_file *second)
{
    const char *one = first->map->target->property, *other = second->map->target->property;
    return one && other ? strcmp(one, other) == 0 : ipsm_same_target(first, second);
}

// Without a preview, a map's own figures must say where most of its values lie.
static void widen(const ipsm_results *results, const ipsm_product_file *map, ipsm_map_view *view)
{
    const float *cells = ipsm_results_cells(results, map);
    if (cells) {
        ipsm_map_stretch(view, cells, tile_cells(tile_whole(view->shape)));
        return;
    }
    double mean = map->figures[MA_MEAN], reach = OUTER_SDS * map->figures[MA_SD];
    view->low = fmin(view->low, fmax(mean - reach, map->figures[MA_MIN]));
    view->high = fmax(view->high, fmin(mean + reach, map->figures[MA_MAX]));
}

static void stretch(const ipsm_results *results, const ipsm_product_file *map, ipsm_map_view *view)
{
    const ipsm_product *product = results->product;
    size_t result = map->map->result;
    if (result >= IPSM_CONFUSION || (map->map->formula && map->map->formula->condition)) {
        view->low = 0;
        view->high = 1;
        return;
    }
    // The two ends of an interval are read against each other.
    for (const ipsm_product_file *other = product->files; other < product->files + product->count;
         other++)
        if ((other->map->result == result || (is_limit(result) && is_limit(other->map->result))) &&
            same_property(map, other))
            widen(results, other, view);
    if (result == IPSM_UNCERTAINTY) {
        view->low = 0;
        view->high = view->high > 0.7 || view->high <= 0 ? 1 : view->high;
    }
    view->logarithmic =
        map->map->kind == IPSM_IN_UNITS && ipsm_results_logged(results, map) && view->low > 0;
}

// No change is white, and so is a gain that is as likely as a loss.
static void centre_on_none(size_t result, ipsm_map_view *view)
{
    view->ramp = IPSM_CHANGE_RAMP;
    if (result == IPSM_PROBABILITY || view->low > view->high)
        return;
    view->high = fmax(view->high, -view->low);
    view->low = -view->high;
}

static void name_classes(const tile_output *output, ipsm_map_view *view, tile_arena *arena)
{
    ipsm_map_class *classes = TILE_NEW(arena, ipsm_map_class, output->category_count);
    for (size_t i = 0; classes && i < output->category_count; i++)
        classes[view->class_count++] = (ipsm_map_class){
            tile_arena_format(arena, "%s", tile_name_in_file(output->categories[i].name)),
            ipsm_class_colour(i), output->categories[i].code};
    view->classes = classes;
}

ipsm_map_view ipsm_results_view(const ipsm_results *results, const ipsm_product_file *map,
                                tile_arena *arena)
{
    static const ipsm_map_class trust[] = {{"not to be trusted", IPSM_ORANGE, 0},
                                           {"the model applies", IPSM_PALE_BLUE, 1}};
    const ipsm_previews *previews = &results->product->previews;
    size_t result = map->map->result;
    ipsm_map_view view = {
        .grid = &previews->grid,
        .cells = ipsm_results_cells(results, map),
        .area = ipsm_results_cells(results, ipsm_results_sibling(results, map, IPSM_UNCERTAINTY)),
        .shape = previews->shape,
        .ramp = result == IPSM_UNCERTAINTY || result == IPSM_SD ? IPSM_UNCERTAINTY_RAMP
                                                                : IPSM_VALUE_RAMP,
        .low = INFINITY,
        .high = -INFINITY};
    if (map->output.categories) {
        name_classes(&map->output, &view, arena);
    } else if (result == IPSM_APPLICABLE) {
        view.classes = trust;
        view.class_count = TILE_COUNT(trust);
    } else {
        stretch(results, map, &view);
        if (ipsm_is_change(map->map->target) && view.ramp == IPSM_VALUE_RAMP &&
            (result == IPSM_PROBABILITY || map->map->kind == IPSM_IN_UNITS))
            centre_on_none(result, &view);
    }
    return view;
}
