// The validation that comes with a prediction's page.
#include "ipsm/methods/validation/validation.h"

#include <math.h>

enum {
    FOLDS = 10,
    MOST_IN_FOLDS = 3000,
    HELD_OUT = 1000,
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

static tile_status adopt(ipsm_validation *validation, const int *targets,
                         const ipsm_estimate *left_out)
{
    const ipsm_samples *some = validation->held;
    tile_arena *arena = &validation->inputs->arena;
    validation->targets = TILE_NEW(arena, ipsm_held_out, some->target_count);
    for (int t = 0; t < some->target_count && validation->targets; t++) {
        const ipsm_estimate *made = left_out + (size_t)targets[t] * some->count;
        const ipsm_target *target = &some->targets[t];
        ipsm_outcome *outcomes = TILE_NEW(arena, ipsm_outcome, some->count);
        double baseline = ipsm_validation_baseline(some, target, arena);
        // Of a huge survey not every sample is tried.
        for (size_t i = 0; outcomes && i < some->count; i++, made++)
            outcomes[i] = (ipsm_outcome){isnan(made->uncertainty) ? NAN : target->values[i],
                                         made->predicted,
                                         made->lower,
                                         made->upper,
                                         made->uncertainty,
                                         baseline};
        validation->targets[t] = (ipsm_held_out){target, outcomes, some->count,
                                                 validation->inputs->job->settings.method.interval};
    }
    return arena->failed ? TILE_FAILED : TILE_OK;
}

static tile_status try_quickly(ipsm_validation *validation, const int *targets, int count,
                               const ipsm_estimate *left_out)
{
    ipsm_inputs *inputs = validation->inputs;
    ipsm_samples *some = TILE_NEW(&inputs->arena, ipsm_samples, 1);
    ipsm_target *chosen = TILE_NEW(&inputs->arena, ipsm_target, count);
    if (!some || !chosen || inputs->samples.count * (size_t)count > MOST_VALUES)
        return TILE_FAILED;
    for (int t = 0; t < count; t++)
        chosen[t] = inputs->samples.targets[targets[t]];
    *some = inputs->samples;
    some->targets = chosen;
    some->target_count = count;
    validation->training = validation->held = some;
    if (left_out)
        return adopt(validation, targets, left_out);
    // The paper's kernels would take longer over this than some maps do.
    if (some->count > MOST_SAMPLES || inputs->job->settings.method.kernel != IPSM_FAST_KERNEL)
        return TILE_FAILED;
    validation->folds.count = TILE_MAX(FOLDS, some->count / HELD_OUT);
    TILE_TRY(ipsm_folds_assign(&validation->folds, inputs->job, some, &inputs->engine->stack.grid,
                               &inputs->arena));
    bool many = some->count > MOST_IN_FOLDS;
    return many && !hold_one_fold(validation) ? TILE_FAILED : ipsm_validation_run(validation);
}

tile_status ipsm_validation_quick(ipsm_validation *validation, ipsm_inputs *inputs,
                                  const int *targets, int count, const ipsm_estimate *left_out)
{
    // Nobody asked for these folds, so their troubles are no warnings about the map.
    tile_observer *observer = &inputs->job->observer;
    void (*note)(void *, const char *) = observer->note;
    observer->note = NULL;
    *validation = (ipsm_validation){.inputs = inputs};
    tile_status status = try_quickly(validation, targets, count, left_out);
    observer->note = note;
    json_decref(validation->importance);
    validation->importance = NULL;
    if (status != TILE_OK)
        validation->targets = NULL;
    return status == TILE_CANCELLED ? status : TILE_OK;
}
