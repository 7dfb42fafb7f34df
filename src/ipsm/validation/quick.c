// The validation that comes with a prediction's page.
#include "ipsm/validation/trials.h"

#include <math.h>

enum {
    FOLDS = 10,
    MOST_IN_FOLDS = 3000,
    HELD_OUT = 1000,
    MOST_SAMPLES = 100000,
    MOST_VALUES = 12 * MOST_SAMPLES
};

// Keeps the first fold as test samples.
static bool hold_one_fold(ipsm_trials *trials)
{
    const ipsm_samples *all = trials->training;
    tile_arena *arena = &trials->survey->arena;
    ipsm_samples *parts = TILE_NEW(arena, ipsm_samples, 2);
    bool *chosen = TILE_NEW(arena, bool, all->count);
    for (int held = 0; held < 2 && !arena->failed; held++) {
        for (size_t i = 0; i < all->count; i++)
            chosen[i] = (trials->folds.of[i] == 0) == held;
        ipsm_samples_select(&parts[held], all, chosen, arena);
    }
    if (arena->failed)
        return false;
    trials->training = &parts[0];
    trials->held = &parts[1];
    trials->folds.count = 1;
    trials->folds.of = TILE_NEW(arena, size_t, trials->held->count);
    return trials->folds.of != NULL;
}

static tile_status adopt(ipsm_trials *trials, const int *targets, const ipsm_estimate *left_out)
{
    const ipsm_samples *some = trials->held;
    tile_arena *arena = &trials->survey->arena;
    trials->trials = TILE_NEW(arena, ipsm_trial, some->target_count);
    for (int t = 0; t < some->target_count && trials->trials; t++) {
        const ipsm_estimate *made = left_out + (size_t)targets[t] * some->count;
        const ipsm_target *target = &some->targets[t];
        ipsm_outcome *outcomes = TILE_NEW(arena, ipsm_outcome, some->count);
        double baseline = ipsm_trials_baseline(some, target, arena);
        // Of a huge survey not every sample is tried.
        for (size_t i = 0; outcomes && i < some->count; i++, made++)
            outcomes[i] = (ipsm_outcome){isnan(made->uncertainty) ? NAN : target->values[i],
                                         made->predicted,
                                         made->lower,
                                         made->upper,
                                         made->uncertainty,
                                         baseline};
        trials->trials[t] = (ipsm_trial){target, outcomes, some->count,
                                         ipsm_job_number(trials->survey->job, "interval", 0)};
    }
    return arena->failed ? TILE_FAILED : TILE_OK;
}

static tile_status try_quickly(ipsm_trials *trials, const int *targets, int count,
                               const ipsm_estimate *left_out)
{
    ipsm_survey *survey = trials->survey;
    ipsm_samples *some = TILE_NEW(&survey->arena, ipsm_samples, 1);
    ipsm_target *chosen = TILE_NEW(&survey->arena, ipsm_target, count);
    if (!some || !chosen || survey->samples.count * (size_t)count > MOST_VALUES)
        return TILE_FAILED;
    for (int t = 0; t < count; t++)
        chosen[t] = survey->samples.targets[targets[t]];
    *some = survey->samples;
    some->targets = chosen;
    some->target_count = count;
    trials->training = trials->held = some;
    if (left_out)
        return adopt(trials, targets, left_out);
    // The paper's kernels would take longer over this than some maps do.
    if (some->count > MOST_SAMPLES || ipsm_job_number(survey->job, "kernel", 0) != IPSM_TUNED)
        return TILE_FAILED;
    trials->folds.count = TILE_MAX(FOLDS, some->count / HELD_OUT);
    TILE_TRY(ipsm_folds_assign(&trials->folds, survey->job, some, &survey->engine->stack.grid,
                               &survey->arena));
    bool many = some->count > MOST_IN_FOLDS;
    return many && !hold_one_fold(trials) ? TILE_FAILED : ipsm_trials_run(trials);
}

tile_status ipsm_trials_quick(ipsm_trials *trials, ipsm_survey *survey, const int *targets,
                              int count, const ipsm_estimate *left_out)
{
    // Nobody asked for these folds, so their troubles are no warnings about the map.
    tile_observer *observer = &survey->job->observer;
    void (*note)(void *, const char *) = observer->note;
    observer->note = NULL;
    *trials = (ipsm_trials){.survey = survey};
    tile_status status = try_quickly(trials, targets, count, left_out);
    observer->note = note;
    json_decref(trials->importance);
    trials->importance = NULL;
    if (status != TILE_OK)
        trials->trials = NULL;
    return status == TILE_CANCELLED ? status : TILE_OK;
}
