// Sums rasters up, by region or over their whole area.
#include "ipsm/maps/regions/totals.h"
#include "ipsm/commands/commands.h"
#include "ipsm/table/units.h"

#include <cpl_string.h>
#include <math.h>

enum {
    MOST_CLASSES = 1000
};

typedef struct {
    ipsm_job *job;
    ipsm_regions *regions;
    tile_buffer maps; // of ipsm_totalled
    size_t count;
} map_list;

static tile_status append(map_list *list, ipsm_totalled map)
{
    ipsm_totalled *maps = tile_buffer_reserve(&list->maps, (list->count + 1) * sizeof map);
    if (!maps)
        return tile_no_memory(&list->job->error);
    maps[list->count++] = map;
    return TILE_OK;
}

static const char *metadata(const tile_layer *layer, const char *key)
{
    return CSLFetchNameValueDef(layer->file->metadata, key, "");
}

// A map that does not say which result it holds has that at the end of its name.
static bool holds_errors(const tile_layer *layer)
{
    const char *result = metadata(layer, "IPSM_RESULT"), *ending = strrchr(layer->name, '_');
    result = *result || !ending ? result : ending + 1;
    return EQUAL(result, ipsm_result_names[IPSM_LOWER]) ||
           EQUAL(result, ipsm_result_names[IPSM_UPPER]) ||
           EQUAL(result, ipsm_result_names[IPSM_SD]);
}

static tile_status add_quantity(map_list *list, tile_layer *layer)
{
    ipsm_job *job = list->job;
    const char *given = ipsm_given_unit(job->settings.samples.table.units, layer->name, true);
    if (given && layer->units && !isnan(ipsm_unit_factor(layer->units, layer->units)) &&
        !ipsm_same_unit(given, layer->units))
        return tile_fail(&job->error, "%s is in %s, but --units says %s", layer->name, layer->units,
                         given);
    double fill = NAN;
    if (!*metadata(layer, "IPSM_TARGET"))
        TILE_TRY(tile_layer_suspect_fill(layer, job->engine->pool.workers, layer->offset,
                                         255 * layer->scale + layer->offset, &fill, &job->error));
    if (!isnan(fill))
        return tile_fail_as(&job->error, "suspected_fill(layer, value, _, _, _)",
                            "%s has many cells of %.10g that may be a fill. If they are, add "
                            "--nodata %s=%.10g; if they are real, --nodata %s=none",
                            layer->name, fill, layer->name, fill, layer->name);
    return append(list,
                  (ipsm_totalled){layer->name, given ? given : layer->units,
                                  ma_read(&job->engine->graph, layer),
                                  .medians = EQUAL(metadata(layer, "IPSM_ESTIMATE"), "median"),
                                  .without_total = holds_errors(layer)});
}

static tile_status add_classes(map_list *list, tile_layer *layer)
{
    ma_engine *engine = list->job->engine;
    tile_arena *arena = &list->regions->arena;
    ma_node *node = ma_read(&engine->graph, layer),
            *tally = ma_tally(&engine->graph, node, NULL, layer->name);
    TILE_TRY(ma_run(engine, &tally, 1, &list->job->error));
    size_t count;
    const ma_tally_entry *entries = ma_tally_entries(tally, &count);
    if (count > MOST_CLASSES)
        return tile_fail(&list->job->error, "%s has %zu classes; totals takes at most %d",
                         layer->name, count, MOST_CLASSES);
    for (size_t i = 0; i < count; i++) {
        double code = tile_layer_value(layer, entries[i].value);
        const tile_named_class *named = tile_layer_class(layer, code);
        TILE_TRY(append(list, ipsm_class_totalled(
                                  &engine->graph, layer->name, node, entries[i].value,
                                  named ? named->label : tile_arena_format(arena, "%.15g", code))));
    }
    return arena->failed ? tile_no_memory(&list->job->error) : TILE_OK;
}

static tile_status total_rasters(map_list *list)
{
    ipsm_job *job = list->job;
    const ipsm_output_settings *output = &job->settings.output;
    ma_engine *engine = job->engine;
    tile_stack *stack = &engine->stack;
    ipsm_stack_prepare(stack, &job->settings.covariates);
    TILE_TRY(tile_stack_add_all(stack, job->arguments, &job->error));
    int count = stack->count;
    for (int i = 0; i < count; i++)
        TILE_TRY(ipsm_layer_settle_kind(stack->layers[i], &job->settings.covariates, &engine->pool,
                                        &job->error));
    TILE_TRY(tile_stack_align(stack, &job->error));
    TILE_TRY(tile_stack_check_nodata(stack, &job->error));
    stack->nodata = NULL; // it is not meant for the regions
    TILE_TRY(ipsm_regions_open(list->regions, output->regions, output->region_field, engine,
                               &job->error));
    engine->label = "summing up";
    engine->statistics_only = true;
    for (int i = 0; i < count; i++)
        TILE_TRY((stack->layers[i]->kind == TILE_CLASSES ? add_classes
                                                         : add_quantity)(list, stack->layers[i]));
    ipsm_totals_request request = {list->regions,     engine,           NULL,
                                   list->maps.data,   list->count,      output->out,
                                   output->overwrite, .must_meet = true};
    return ipsm_regions_total(&request, NULL, &job->error);
}

static tile_status run(ipsm_job *job)
{
    ipsm_regions regions = {0};
    map_list list = {job, &regions};
    tile_status status = total_rasters(&list);
    tile_buffer_free(&list.maps);
    ipsm_regions_close(&regions);
    return status;
}

tile_status ipsm_totals(ipsm_job *job)
{
    if (!job->arguments)
        return tile_misuse(&job->error, "no rasters were given");
    TILE_TRY(tile_require(&job->error, job->settings.output.out, "out"));
    return ipsm_job_work(job, run);
}
