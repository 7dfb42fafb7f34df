// The validations that come with a prediction's page.

#include "ipsm/validation/validation.h"

#include "base/random.h"
#include "ipsm/methods/registry.h"

#include <math.h>

enum {
    FOLDS = 10,
    MOST_IN_FOLDS = 3000,
    HELD_OUT = 1000,
    MOST_IN_BLOCKS = 1000,
    MOST_IN_TEN_BLOCKS = 500, // more get five, which take half the time

    MOST_SAMPLES = 100000,
    MOST_VALUES = 12 * MOST_SAMPLES
};

// Keeps the first fold as test samples.
static bool hold_one_fold(ipsm_validation *validation)
{
    const ipsm_samples *all = validation->training;
    tile_arena *arena = &validation->inputs->arena;
    ipsm_samples *parts = TILE_NEW(arena, ipsm_samples, 2);
    bool *chosen = TILE_NEW(arena, bool, all->count);
    for (int held = 0; held < 2 && !arena->failed; held++) {
        for (size_t i = 0; i < all->count; i++)
            chosen[i] = (validation->folds.of[i] == 0) == held;
        ipsm_samples_select(&parts[held], all, chosen, arena);
    }
    if (arena->failed)
        return false;
    validation->training = &parts[0];
    validation->held = &parts[1];
    validation->folds.count = 1;
    validation->folds.of = TILE_NEW(arena, size_t, validation->held->count);
    return validation->folds.of != NULL;
}

bool ipsm_left_out_outcomes(ipsm_held_out *held_out, const ipsm_samples *samples,
                            const ipsm_target *target, const ipsm_estimate *estimates,
                            tile_arena *arena)
{
    *held_out =
        (ipsm_held_out){target, TILE_NEW(arena, ipsm_outcome, samples->count), samples->count};
    double baseline = ipsm_validation_baseline(samples, target, arena);
    for (size_t i = 0; held_out->outcomes && i < samples->count; i++) {
        const ipsm_estimate *made = &estimates[i];
        // Of a huge survey not every sample is tried.
        double observed = isnan(made->uncertainty) ? NAN : target->values[i];
        held_out->outcomes[i] = (ipsm_outcome){observed,    made->predicted,   made->lower,
                                               made->upper, made->uncertainty, baseline};
    }
    return !arena->failed;
}

static tile_status adopt(ipsm_validation *validation, const int *targets,
                         const ipsm_estimate *left_out)
{
    const ipsm_samples *some = validation->held;
    tile_arena *arena = &validation->inputs->arena;
    validation->targets = TILE_NEW(arena, ipsm_held_out, some->target_count);
    for (int t = 0; t < some->target_count && !arena->failed; t++) {
        ipsm_left_out_outcomes(&validation->targets[t], some, &some->targets[t],
                               left_out + (size_t)targets[t] * some->count, arena);
        validation->targets[t].interval = validation->method.interval;
    }
    return !arena->failed && ipsm_validation_score(validation) ? TILE_OK : TILE_FAILED;
}

// The inputs' samples with some of their targets. NULL if they are too many.
static ipsm_samples *choose_targets(ipsm_validation *validation, const int *targets, int count)
{
    ipsm_inputs *inputs = validation->inputs;
    ipsm_samples *some = TILE_NEW(&inputs->arena, ipsm_samples, 1);
    ipsm_target *chosen = TILE_NEW(&inputs->arena, ipsm_target, count);
    if (!some || !chosen || inputs->samples.count * (size_t)count > MOST_VALUES)
        return NULL;
    for (int t = 0; t < count; t++)
        chosen[t] = inputs->samples.targets[targets[t]];
    *some = inputs->samples;
    some->targets = chosen;
    some->target_count = count;
    validation->training = validation->held = some;
    return some;
}

// Nobody asked for these folds, so their troubles are no warnings about the map.
static tile_status run_quietly(ipsm_validation *validation)
{
    ipsm_inputs *inputs = validation->inputs;
    // A baseline kernel would take longer over this than some maps do.
    if (validation->held->count > MOST_SAMPLES || ipsm_method_is_baseline(&validation->method))
        return TILE_FAILED;
    validation->quick = true;
    tile_muted muted;
    const tile_context *context = tile_mute(&muted, inputs->context, TILE_MUTE_NOTES);
    tile_status status = ipsm_folds_assign(&validation->folds, context, validation->held,
                                           &inputs->engine->stack.grid, &inputs->arena);
    if (status == TILE_OK && validation->held->count > MOST_IN_FOLDS && !hold_one_fold(validation))
        status = TILE_FAILED;
    if (status == TILE_OK)
        status = ipsm_validation_run(validation, context);
    return status;
}

// A validation that fails has no scores, and that is all.
static tile_status unless_cancelled(tile_status status)
{
    return status == TILE_CANCELLED ? status : TILE_OK;
}

tile_status ipsm_validation_quick(ipsm_validation *validation, ipsm_inputs *inputs,
                                  const int *targets, int count, const ipsm_fit *fit,
                                  const ipsm_estimate *left_out)
{
    *validation =
        (ipsm_validation){.inputs = inputs, .folds.settings.seed = 1, .method = fit->settings};
    if (!choose_targets(validation, targets, count))
        return TILE_OK;
    if (left_out)
        return unless_cancelled(adopt(validation, targets, left_out));
    validation->folds.count = TILE_MAX(FOLDS, inputs->samples.count / HELD_OUT);
    return unless_cancelled(run_quietly(validation));
}

// Whole sites are drawn, so that the order of the file has no part in it.
static bool thin(ipsm_samples *some, ipsm_inputs *inputs)
{
    bool *chosen = TILE_NEW(&inputs->arena, bool, some->count);
    for (size_t i = 0; chosen && i < some->count; i++)
        chosen[i] = tile_nth_random(some->items[i].site + 1) % some->count < MOST_IN_BLOCKS;
    return chosen && ipsm_samples_select(some, some, chosen, &inputs->arena) &&
           ipsm_inputs_number_sites(inputs, some) == TILE_OK;
}

tile_status ipsm_validation_distant(ipsm_validation *validation, ipsm_inputs *inputs,
                                    const int *targets, int count, const ipsm_fit *fit)
{
    *validation =
        (ipsm_validation){.inputs = inputs,
                          .folds = {IPSM_SPATIAL_BLOCKS,
                                    inputs->samples.count > MOST_IN_TEN_BLOCKS ? FOLDS / 2 : FOLDS},
                          .label = "validating",
                          .method = fit->settings};
    ipsm_samples *some = choose_targets(validation, targets, count);
    if (!some || inputs->unlocated || !thin(some, inputs) || some->count < 2 * FOLDS)
        return TILE_OK;
    if (!fit->settings.model && fit->method->save) {
        validation->method.model = ipsm_fit_model(fit, inputs->count, &inputs->arena);
        if (!validation->method.model)
            return TILE_OK;
    }
    return unless_cancelled(run_quietly(validation));
}
