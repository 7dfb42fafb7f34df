// Takes the samples out of inputs for a model, and brings a model's samples onto other inputs.
#include "ipsm/covariates/inputs.h"

#include "ipsm/table/units.h"
#include "tiling/crs.h"

#include <cpl_string.h>

#include <float.h>
#include <math.h>
#include <string.h>

ipsm_stored_samples *ipsm_inputs_store(const ipsm_inputs *inputs, const int *columns, int count,
                                       bool with_places, tile_arena *arena)
{
    const ipsm_samples *samples = &inputs->samples;
    const tile_grid *grid = &inputs->places.grid;
    ipsm_stored_samples *stored = TILE_NEW(arena, ipsm_stored_samples, 1);
    ipsm_sample *items = TILE_NEW(arena, ipsm_sample, samples->count);
    ipsm_stored_covariate *covariates = TILE_NEW(arena, ipsm_stored_covariate, count);
    double *values = TILE_NEW(arena, double, (size_t)count * samples->count);
    if (arena->failed)
        return NULL;
    for (size_t i = 0; i < samples->count; i++) {
        items[i] = samples->items[i];
        // A sample on a raster is where its cell is.
        if (!inputs->tabular && items[i].cell >= 0)
            tile_cell_centre(grid, items[i].cell, &items[i].x, &items[i].y);
        if (!with_places)
            items[i].x = items[i].y = 0;
    }
    for (int k = 0; k < count; k++, values += samples->count) {
        const ipsm_covariate *covariate = &inputs->covariates[columns[k]];
        covariates[k] =
            (ipsm_stored_covariate){.name = covariate->name,
                                    .categorical = covariate->categorical,
                                    .unit = covariate->unit,
                                    .labelled = covariate->layer ? covariate->layer->labels != NULL
                                                                 : covariate->legend.labelled,
                                    .origin = covariate->layer ? covariate->layer->origin : 0,
                                    .values = values};
        for (size_t i = 0; i < samples->count; i++)
            values[i] = ipsm_covariate_value(covariate, items[i].covariates[columns[k]]);
        if (!ipsm_covariate_store_labels(covariate, &covariates[k], samples->count, arena))
            return NULL;
    }
    *stored = (ipsm_stored_samples){.located = !inputs->unlocated && with_places,
                                    .crs = with_places ? grid->crs : "",
                                    .items = items,
                                    .count = samples->count,
                                    .covariates = covariates,
                                    .covariate_count = count,
                                    .targets = samples->targets,
                                    .target_count = samples->target_count,
                                    .times = samples->times};
    return stored;
}

static bool is_named(const ipsm_target *target, const char *name)
{
    name = tile_name_in_file(name);
    return EQUAL(target->name, name) || (target->property && EQUAL(target->property, name));
}

// --target picks some of them, by their own names or by that of their property.
static tile_status restore_targets(ipsm_inputs *inputs)
{
    const ipsm_stored_samples *stored = inputs->model_samples;
    ipsm_samples *samples = &inputs->samples;
    char **wanted = inputs->sampling.table.target;
    bool *chosen = TILE_NEW(&inputs->arena, bool, stored->target_count);
    samples->targets = TILE_NEW(&inputs->arena, ipsm_target, stored->target_count);
    if (inputs->arena.failed)
        return tile_no_memory(inputs->context->error);
    for (char **name = wanted; name && *name; name++) {
        bool found = false;
        for (int t = 0; t < stored->target_count; t++)
            if (is_named(&stored->targets[t], *name))
                found = chosen[t] = true;
        if (!found)
            return tile_fail(inputs->context->error, "%s has no model for the target %s",
                             stored->path, *name);
    }
    for (int t = 0; t < stored->target_count; t++) {
        if (wanted && !chosen[t])
            continue;
        ipsm_target *target = &samples->targets[samples->target_count++];
        *target = stored->targets[t];
        TILE_TRY(ipsm_target_bound(target, &inputs->sampling.constraints, inputs->context->error));
        const char *unit = ipsm_given_unit(
            inputs->sampling.table.units, target->property ? target->property : target->name, true);
        if (unit && target->unit && !ipsm_same_unit(unit, target->unit))
            return tile_fail(inputs->context->error, "%s has %s in %s, but --units says %s",
                             stored->path, target->name, target->unit, unit);
        target->unit = unit ? unit : target->unit;
    }
    return TILE_OK;
}

static tile_status restore_covariate(ipsm_inputs *inputs, size_t column, float *cells)
{
    const ipsm_stored_samples *stored = inputs->model_samples;
    ipsm_covariate *covariate = &inputs->covariates[column];
    const ipsm_stored_covariate *entry = NULL;
    for (int k = 0; k < stored->covariate_count && !entry; k++)
        if (strcmp(stored->covariates[k].name, tile_name_in_file(covariate->name)) == 0)
            entry = &stored->covariates[k];
    bool sound = entry;
    for (size_t i = 0; i < stored->count && sound; i++)
        sound = fabs(entry->values[i]) <= FLT_MAX;
    if (!sound)
        return tile_fail(inputs->context->error, "%s is damaged at %s", stored->path,
                         covariate->name);
    size_t stride = (size_t)inputs->count;
    if (entry->categorical)
        return ipsm_inputs_match_classes(inputs, covariate, entry, cells + column, stride);
    for (size_t i = 0; i < stored->count; i++)
        cells[i * stride + column] = covariate->layer
                                         ? tile_layer_cell(covariate->layer, entry->values[i])
                                         : (float)entry->values[i];
    return TILE_OK;
}

static tile_status restore_rows(ipsm_inputs *inputs, const float *cells)
{
    const ipsm_stored_samples *stored = inputs->model_samples;
    const char *from = stored->crs, *to = inputs->engine->stack.grid.crs;
    bool moves = *from && *to && stored->located && !tile_same_crs(from, to);
    OGRCoordinateTransformationH transformation = moves ? tile_transformation(from, to) : NULL;
    bool placed = !moves || transformation;
    for (size_t i = 0; i < stored->count; i++) {
        ipsm_sample *sample = &inputs->samples.items[i];
        *sample = stored->items[i];
        sample->cell = -1;
        inputs->samples.group_count = TILE_MAX(inputs->samples.group_count, sample->group);
        sample->covariates = cells + i * (size_t)inputs->count;
        if (transformation && !OCTTransform(transformation, 1, &sample->x, &sample->y, NULL))
            placed = false;
    }
    if (transformation)
        OCTDestroyCoordinateTransformation(transformation);
    if (!placed)
        return tile_fail(inputs->context->error,
                         "the samples of %s cannot be brought into the grid's CRS", stored->path);
    return TILE_OK;
}

tile_status ipsm_inputs_restore(ipsm_inputs *inputs)
{
    const ipsm_stored_samples *stored = inputs->model_samples;
    const ipsm_sample_settings *asked = &inputs->sampling;
    if (asked->time || asked->from || asked->to || asked->auxiliary || asked->errors)
        return tile_misuse(inputs->context->error,
                           "%s holds its own surveys and columns; give --samples to choose others",
                           stored->path);
    if (asked->change && !(stored->times && stored->times->change))
        return tile_fail(inputs->context->error,
                         "%s is no model of a change; tune one with --change", stored->path);
    inputs->stored = true;
    inputs->unlocated = !stored->located;
    inputs->samples = (ipsm_samples){.path = stored->path,
                                     .items = TILE_NEW(&inputs->arena, ipsm_sample, stored->count),
                                     .count = stored->count,
                                     .times = stored->times,
                                     .rows = stored->count};
    float *cells = TILE_NEW(&inputs->arena, float, stored->count *(size_t)inputs->count);
    if (inputs->arena.failed)
        return tile_no_memory(inputs->context->error);
    TILE_TRY(restore_rows(inputs, cells));
    for (int k = 0; k < inputs->count; k++)
        TILE_TRY(restore_covariate(inputs, (size_t)k, cells));
    return restore_targets(inputs);
}

// Another year or climate shifts a layer by a part of its size. Another unit multiplies it, or
// shifts it by more than that, as from Celsius to kelvin.
static bool is_in_other_units(const ipsm_inputs *inputs, const ipsm_samples *here, int k)
{
    const ipsm_covariate *covariate = &inputs->covariates[k];
    double low = INFINITY, high = -INFINITY, mean = 0, count = 0, sums[2] = {0}, squares[2] = {0},
           product = 0;
    for (size_t i = 0; i < here->count; i++) {
        double pair[] = {inputs->samples.items[i].covariates[k], here->items[i].covariates[k]};
        low = fmin(low, pair[0]);
        high = fmax(high, pair[0]);
        mean += pair[0] / (double)here->count;
        for (int side = 0; side < 2 && !isnan(pair[1]); side++) {
            sums[side] += pair[side];
            squares[side] += pair[side] * pair[side];
        }
        product += isnan(pair[1]) ? 0 : pair[0] * pair[1];
        count += !isnan(pair[1]);
    }
    double then = ipsm_covariate_value(covariate, mean),
           now = ipsm_covariate_value(covariate, covariate->mean);
    if (high > low && fmax(low - covariate->max, covariate->min - high) > (high - low) / 2 &&
        fabs(now - then) > fmax(fabs(now), fabs(then)) / 2)
        return true;
    double before = squares[0] - sums[0] * sums[0] / count,
           after = squares[1] - sums[1] * sums[1] / count;
    double correlation = (product - sums[0] * sums[1] / count) / sqrt(before * after);
    return count >= 5 && correlation > 0.98 && fabs(log(after / before)) / 2 > log(1.6);
}

tile_status ipsm_inputs_check_units(const ipsm_inputs *inputs, const ipsm_samples *here)
{
    tile_error names = {""};
    for (int k = 0; k < inputs->count; k++)
        if (!inputs->covariates[k].categorical && is_in_other_units(inputs, here, k))
            tile_error_set(&names, "%s%s%s", names.message, names.message[0] ? ", " : "",
                           inputs->covariates[k].name);
    if (!names.message[0])
        return TILE_OK;
    return tile_fail_as(inputs->context->error, "layer_in_other_units(layer, model)",
                        "the values of %.500s seem to be in other units than those that %s was "
                        "tuned on; convert the layer, or tune again",
                        names.message, inputs->samples.path);
}
