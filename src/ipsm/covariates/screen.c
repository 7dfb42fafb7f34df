// Drops the samples that cannot be used, and says which and why.
#include "ipsm/covariates/inputs.h"
#include "ipsm/samples/times/times.h"

#include <math.h>
#include <string.h>

static const char *null_layer(const ipsm_inputs *inputs, const ipsm_sample *sample)
{
    for (int i = 0; i < inputs->count && sample->cell >= 0; i++)
        if (isnan(sample->covariates[i]))
            return inputs->covariates[i].name;
    return NULL;
}

static bool lies_outside(const ipsm_inputs *inputs, const ipsm_sample *sample)
{
    return !isnan(sample->x + sample->y) &&
           (sample->cell < 0 || (!inputs->tabular && null_layer(inputs, sample)) ||
            (inputs->mask && isnan(sample->covariates[inputs->count])));
}

// NULL if the sample is usable.
static const char *objection(const ipsm_inputs *inputs, const ipsm_samples *samples, size_t index)
{
    const ipsm_sample *sample = &samples->items[index];
    if (isnan(sample->x) || isnan(sample->y))
        return "without coordinates";
    if (sample->cell < 0)
        return "off the grid";
    if (null_layer(inputs, sample))
        return inputs->tabular ? "without a covariate" : "on nodata";
    if (inputs->mask && isnan(sample->covariates[inputs->count]))
        return "outside the mask";
    if (sample->trains)
        return "for being among the training samples";
    if (isnan(sample->weight))
        return "without a weight";
    if (sample->survey < 0)
        return "without a date";
    for (int t = 0; t < samples->target_count; t++)
        if (ipsm_sample_informs(&samples->targets[t], index))
            return NULL;
    return samples->target_count ? "without a value" : NULL;
}

static void note_lines(const ipsm_inputs *inputs, const ipsm_samples *samples,
                       const ipsm_lines *list, const char *reason, const char *target)
{
    const char *plural = list->count == 1 ? "" : "s";
    if (list->count > 0)
        tile_note(inputs->context->observer,
                  "samples_dropped(file, count, _, reason, target, lines)",
                  "%s: dropped %zu sample%s %s%s (%s)", samples->path, list->count, plural, reason,
                  target, list->text);
}

static void note_dropped(const ipsm_inputs *inputs, const ipsm_samples *samples)
{
    const char *told[12];
    size_t told_count = 0;
    for (size_t i = 0; i < samples->dropped_count && told_count < TILE_COUNT(told); i++) {
        const char *reason = samples->dropped[i].reason;
        bool fresh = true;
        for (size_t k = 0; k < told_count; k++)
            fresh = fresh && told[k] != reason;
        if (!fresh)
            continue;
        told[told_count++] = reason;
        ipsm_lines list = {.of_rows = !samples->table};
        for (size_t k = i; k < samples->dropped_count; k++)
            if (samples->dropped[k].reason == reason)
                ipsm_lines_add(&list, samples->dropped[k].line);
        note_lines(inputs, samples, &list, reason, "");
    }
}

static tile_status check_target(const ipsm_inputs *inputs, const ipsm_samples *samples,
                                const ipsm_target *target)
{
    ipsm_lines missing = {.of_rows = !samples->table};
    size_t known = 0;
    bool usable = false;
    for (size_t i = 0; i < samples->count; i++) {
        if (isnan(target->values[i]) &&
            !(inputs->sampling.auxiliary && ipsm_sample_informs(target, i)))
            ipsm_lines_add(&missing, samples->items[i].line);
        known += isnan(target->values[i]) ? 0 : 1;
        usable = usable || (!isnan(target->values[i]) && samples->items[i].weight > 0);
    }
    if (!usable)
        return tile_fail(inputs->context->error,
                         "%s has no usable sample for %s: none of its %zu rows has a value%s and "
                         "lies in the mapping area",
                         samples->path, target->name, samples->rows,
                         known > 0 ? ", a weight above 0" : "");
    note_lines(inputs, samples, &missing, "without a value for ", target->name);
    return TILE_OK;
}

tile_status ipsm_inputs_screen(ipsm_inputs *inputs, ipsm_samples *samples)
{
    samples->rows = samples->count;
    samples->dropped = TILE_NEW(&inputs->arena, ipsm_dropped, samples->count);
    bool *usable = TILE_NEW(&inputs->arena, bool, samples->count);
    if (inputs->arena.failed)
        return tile_no_memory(inputs->context->error);
    for (size_t i = 0; i < samples->count; i++)
        usable[i] = !objection(inputs, samples, i);
    if (inputs->sampling.merge_duplicates &&
        !ipsm_duplicates_merge(samples, usable, &inputs->arena))
        return tile_no_memory(inputs->context->error);
    for (size_t i = 0; i < samples->count; i++) {
        if (usable[i])
            continue;
        const ipsm_sample *sample = &samples->items[i];
        const char *reason = objection(inputs, samples, i);
        samples->dropped[samples->dropped_count++] =
            (ipsm_dropped){sample->line, reason ? reason : "in merging duplicates",
                           null_layer(inputs, sample), sample->row, lies_outside(inputs, sample)};
    }
    if (!ipsm_samples_select(samples, samples, usable, &inputs->arena))
        return tile_no_memory(inputs->context->error);
    note_dropped(inputs, samples);
    for (int t = 0; t < samples->target_count; t++)
        TILE_TRY(check_target(inputs, samples, &samples->targets[t]));
    TILE_TRY(ipsm_inputs_number_sites(inputs, samples));
    return samples->times ? ipsm_visits_settle(samples, &inputs->arena, inputs->context->error)
                          : TILE_OK;
}
