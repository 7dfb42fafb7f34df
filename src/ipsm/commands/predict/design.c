// Sets the estimates of a probability sample beside a product's maps.
#include "ipsm/commands/predict/run.h"

#include "ipsm/samples/times/times.h"
#include "mapalg/operations/zones/zones.h"

#include <math.h>

// Two surveys have one draw if this share of the later samples revisit a site.
static const double LEAST_REVISITED = 0.9;

// Where some of the later samples have a design weight, the others have no say.
static bool share_a_draw(const ipsm_samples *samples, const char *weight, tile_arena *arena)
{
    const size_t *points = ipsm_number_points(samples->items, samples->count, arena);
    bool *visited = TILE_NEW(arena, bool, samples->count);
    size_t column;
    // Reading the design then says what is wrong.
    if (arena->failed || !weight || !samples->table ||
        ipsm_table_column(samples->table, weight, &column, &(tile_error){0}) != TILE_OK)
        return true;
    double later[2] = {0}, revisits[2] = {0}; // without a weight, and with one
    for (size_t i = 0; i < samples->count; i++)
        visited[points[i]] |= samples->items[i].survey == samples->times->from;
    for (size_t i = 0; i < samples->count; i++)
        if (samples->items[i].survey == samples->times->to) {
            bool weighted = ipsm_table_text(samples->table, samples->items[i].row, column);
            later[weighted]++;
            revisits[weighted] += visited[points[i]];
        }
    // Without weights, the later survey is no draw of its own, however many spare sites it has.
    return later[1] > 0 ? revisits[1] >= LEAST_REVISITED * later[1] : revisits[0] > 0;
}

static tile_status read_survey(ipsm_design *design, const ipsm_requested_product *requested,
                               int survey)
{
    ipsm_inputs *inputs = requested->product.inputs;
    ipsm_samples samples = inputs->samples;
    samples.times = &(ipsm_times){.to = survey};
    return ipsm_design_read(design, &requested->job->settings.design, &samples, inputs->context,
                            &inputs->arena);
}

tile_status ipsm_product_read_design(ipsm_requested_product *requested)
{
    ipsm_inputs *inputs = requested->product.inputs;
    const ipsm_times *times = inputs->samples.times;
    if (times && times->change &&
        !share_a_draw(&inputs->samples, requested->job->settings.design.weight, &inputs->arena)) {
        TILE_TRY(read_survey(&requested->earlier_design, requested, times->from));
        return read_survey(&requested->design, requested, times->to);
    }
    TILE_TRY(ipsm_design_read(&requested->design, &requested->job->settings.design,
                              &inputs->samples, inputs->context, &inputs->arena));
    if (requested->design.path && inputs->sampling.classes)
        return tile_misuse(inputs->context->error,
                           "--design-weight gives the means of properties, and classes have none");
    return TILE_OK;
}

// The map of estimates is that of which the residuals are. For a logged target it holds medians,
// and the mean residual makes up for that.
static tile_status measure_map(ipsm_store *store, const ipsm_product *product,
                               const ipsm_product_file *file, ipsm_design_variable *variable)
{
    ma_engine *engine = store->engine;
    ma_graph *graph = &engine->graph;
    ma_node *map;
    TILE_TRY(ipsm_product_open_map(store, file, &map));
    ma_node *table =
        ma_zone_table(graph, &engine->stack.grid, map, ma_solid(graph, ma_constant(graph, 0)));
    TILE_TRY(ma_run(engine, &table, 1, store->error));
    const ma_zone *whole = ma_zone_entries(table, &(size_t){0});
    double share = fmin(whole->figures[MA_COUNT] / (double)product->inputs->cells, 1);
    variable->map_mean = share == 1 ? whole->total / whole->area : NAN;
    variable->map_hectares = whole->area / share / 1e4;
    return TILE_OK;
}

// They are NaN if the target was not validated. NULL if there is no memory.
static const double *find_residuals(const ipsm_design *design, const ipsm_validation *among,
                                    int target, tile_arena *arena)
{
    const ipsm_samples *held = among->scores ? among->held : &(ipsm_samples){0};
    double *residuals = TILE_NEW(arena, double, held->count);
    for (size_t i = 0; residuals && i < held->count; i++)
        residuals[i] = among->targets[target].outcomes[i].observed -
                       among->targets[target].outcomes[i].predicted;
    return residuals ? ipsm_design_site_values(design, held, residuals, arena) : NULL;
}

// The difference of the two surveys' stratified means. No site has a residual of the change.
static tile_status estimate_apart(ipsm_design_estimates *estimates,
                                  ipsm_requested_product *requested, const ipsm_target *target,
                                  ipsm_design_variable variable, tile_arena *arena)
{
    const ipsm_inputs *inputs = requested->product.inputs;
    ipsm_design *designs[] = {&requested->earlier_design, &requested->design};
    const ipsm_samples *samples = &inputs->samples;
    ipsm_design_estimates *earlier = TILE_NEW(arena, ipsm_design_estimates, 1);
    double *values = TILE_NEW(arena, double, samples->count);
    if (!earlier || !values)
        return tile_no_memory(inputs->context->error);
    const char *name = variable.name;
    variable.residuals = NULL;
    for (int later = 0; later < 2; later++) {
        // The visits to a site may share its row in a table of sites.
        int survey = later ? samples->times->to : samples->times->from;
        for (size_t i = 0; i < samples->count; i++)
            values[i] = samples->items[i].survey == survey ? target->visits[i] : NAN;
        ipsm_design_mark_outside(designs[later], samples);
        variable.values = ipsm_design_site_values(designs[later], samples, values, arena);
        variable.name = tile_arena_format(arena, "%s in %s", name, samples->times->labels[survey]);
        if (arena->failed)
            return tile_no_memory(inputs->context->error);
        TILE_TRY(ipsm_design_estimate_all(later ? estimates : earlier, designs[later], &variable,
                                          inputs->context, arena));
    }
    estimates->variable.name = name;
    if (!ipsm_design_subtract(estimates, earlier, arena))
        return tile_no_memory(inputs->context->error);
    if (isnan(estimates->stratified.mean))
        tile_note(inputs->context->observer,
                  "surveys_of_different_land(target, earlier_hectares, later_hectares)",
                  "%s has no estimate by the design, since the earlier sites stand for %.6g ha and "
                  "the later ones for %.6g ha",
                  name, earlier->stratified.hectares, estimates->stratified.hectares);
    return TILE_OK;
}

tile_status ipsm_product_estimate_by_design(ipsm_store *store, ipsm_requested_product *requested,
                                            ipsm_results *results)
{
    const ipsm_product *product = &requested->product;
    const ipsm_samples *samples = &product->inputs->samples;
    ipsm_design *design = &requested->design;
    tile_arena *arena = &store->arena;
    if (!design->path)
        return TILE_OK;
    ipsm_design_mark_outside(design, samples);
    if (!(results->design = TILE_NEW(arena, ipsm_design_estimates, product->count)))
        return tile_no_memory(store->error);

    for (const ipsm_product_file *file = product->files; file < product->files + product->count;
         file++) {
        if (file->map->result != IPSM_PREDICTION || file->map->texture || file->map->formula)
            continue;
        // The validation has the same targets in the same order.
        ipsm_design_variable variable = {
            file->output.description, file->output.units,
            ipsm_design_site_values(design, samples, file->map->target->values, arena),
            find_residuals(design, &results->among, (int)results->design_count, arena),
            .level = product->maps->settings.interval};
        if (arena->failed)
            return tile_no_memory(store->error);
        TILE_TRY(measure_map(store, product, file, &variable));
        ipsm_design_estimates *estimates = &results->design[results->design_count++];
        TILE_TRY(requested->earlier_design.path
                     ? estimate_apart(estimates, requested, file->map->target, variable, arena)
                     : ipsm_design_estimate_all(estimates, design, &variable,
                                                product->inputs->context, arena));
    }
    return TILE_OK;
}
