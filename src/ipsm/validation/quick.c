// The validation that comes with a prediction's page.
#include "ipsm/validation/trials.h"

enum {
    FOLDS = 10,
    MOST_IN_FOLDS = 3000,
    HELD_OUT = 1000,
    MOST_SAMPLES = 100000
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

static tile_status try_quickly(ipsm_trials *trials, int targets)
{
    ipsm_survey *survey = trials->survey;
    ipsm_samples *some = TILE_NEW(&survey->arena, ipsm_samples, 1);
    if (!some || survey->samples.count > MOST_SAMPLES)
        return TILE_FAILED;
    *some = survey->samples;
    some->target_count = TILE_MIN(targets, some->target_count);
    bool many = some->count > MOST_IN_FOLDS;
    trials->training = trials->held = some;
    trials->folds.count = TILE_MAX(FOLDS, some->count / HELD_OUT);
    TILE_TRY(ipsm_folds_assign(&trials->folds, survey->job, some, &survey->engine->stack.grid,
                               &survey->arena));
    return many && !hold_one_fold(trials) ? TILE_FAILED : ipsm_trials_run(trials);
}

tile_status ipsm_trials_quick(ipsm_trials *trials, ipsm_survey *survey, int targets)
{
    // Nobody asked for these folds, so their troubles are no warnings about the map.
    tile_observer *observer = &survey->job->observer;
    void (*note)(void *, const char *) = observer->note;
    observer->note = NULL;
    *trials = (ipsm_trials){.survey = survey};
    tile_status status = try_quickly(trials, targets);
    observer->note = note;
    json_decref(trials->importance);
    trials->importance = NULL;
    if (status != TILE_OK)
        trials->trials = NULL;
    return status == TILE_CANCELLED ? status : TILE_OK;
}
