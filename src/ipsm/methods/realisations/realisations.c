// Prepares realisations: fits the method to normal scores, calibrates on the samples that it leaves
// out, and has it draw errors.
#include "ipsm/methods/realisations/left_out.h"

#include "base/random.h"

#include <math.h>
#include <string.h>

// The draws for each left-out sample are the fewer, the more of those there are.
enum {
    FEWEST_DRAWS = 32,
    MOST_DRAWS = 128,
    DRAWS_IN_ALL = 1 << 18
};

const ipsm_result ipsm_formula_results[IPSM_FORMULA_RESULTS] = {IPSM_PREDICTION, IPSM_LOWER,
                                                                IPSM_UPPER, IPSM_SD};

// A part of a composition brings the others with it.
static void choose_compositions(ipsm_realisations *realisations, bool *wanted)
{
    const ipsm_samples *samples = &realisations->inputs->samples;
    const ipsm_constraints *constraints = &realisations->inputs->sampling.constraints;
    for (char **list = constraints->composition; list && *list; list++)
        for (int t = 0; t < samples->target_count; t++) {
            ipsm_composition parts;
            bool named = false;
            if (!ipsm_composition_find(constraints, *list, samples->targets, samples->target_count,
                                       t, &parts))
                continue;
            for (int k = 0; k < parts.count; k++)
                named = named || wanted[parts.targets[k]];
            for (int k = 0; k < parts.count; k++)
                wanted[parts.targets[k]] = named;
            if (named)
                realisations->compositions[realisations->composition_count++] = parts;
        }
}

static bool choose_targets(ipsm_realisations *realisations, tile_arena *arena)
{
    const ipsm_formulas *formulas = realisations->formulas;
    const ipsm_inputs *inputs = realisations->inputs;
    int count = inputs->samples.target_count;
    bool *wanted = TILE_NEW(arena, bool, count);
    realisations->targets = TILE_NEW(arena, ipsm_realised_target, count);
    realisations->realised = TILE_NEW(arena, int, count);
    realisations->compositions = TILE_NEW(arena, ipsm_composition, count);
    if (arena->failed)
        return false;
    for (size_t i = 0; i < formulas->routine.input_count; i++)
        if (formulas->operands[i].target >= 0)
            wanted[formulas->operands[i].target] = true;
        else
            realisations->row_count++;
    choose_compositions(realisations, wanted);
    for (int t = 0; t < count; t++) {
        realisations->realised[t] = wanted[t] ? realisations->target_count : -1;
        if (!wanted[t])
            continue;
        ipsm_realised_target *target = &realisations->targets[realisations->target_count++];
        target->index = t;
        ipsm_target_range(&inputs->sampling.constraints, &inputs->samples.targets[t],
                          target->range);
    }
    for (ipsm_composition *parts = realisations->compositions;
         parts < realisations->compositions + realisations->composition_count; parts++)
        for (int k = 0; k < parts->count; k++)
            parts->targets[k] = realisations->realised[parts->targets[k]];
    return true;
}

// The second fit has the covariates, samples and places of the first, and any model's settings.
static tile_status fit_scores(ipsm_realisations *realisations, const ipsm_fit *fit)
{
    ipsm_fit *scores = &realisations->scores;
    int count = realisations->target_count;
    ipsm_target *targets = TILE_NEW(&scores->arena, ipsm_target, count);
    scores->targets = TILE_NEW(&scores->arena, ipsm_fitted_target, count);
    scores->predictors = TILE_NEW(&scores->arena, ipsm_predictor *, 2 * count + 1);
    for (int t = 0; t < count && !scores->arena.failed; t++) {
        int index = realisations->targets[t].index;

        scores->targets[t] = (ipsm_fitted_target){
            .saved = fit->targets[index].saved,
            .sources = TILE_NEW(&scores->arena, ipsm_source, IPSM_PROBABILITY)};
        if (!scores->arena.failed)
            ipsm_scores_find(fit, index, &targets[t], &scores->arena);
    }
    if (scores->arena.failed)
        return tile_no_memory(fit->error);
    scores->training.targets = targets;
    scores->training.target_count = count;
    scores->settings.interval = IPSM_SCORE_LEVEL;
    scores->settings.interval_unasked = true;
    scores->settings.transform = IPSM_NO_TRANSFORM;
    scores->settings.max_uncertainty = 1;
    scores->settings.diagnostics = false;
    scores->settings.maps = NULL;
    return scores->method->fit(scores);
}

static tile_status calibrate(ipsm_left_out *work)
{
    ipsm_realisations *realisations = work->realisations;
    ipsm_fit *scores = &realisations->scores;
    size_t samples = scores->training.count, targets = (size_t)realisations->target_count;
    ipsm_estimate *estimates = TILE_NEW(&work->arena, ipsm_estimate, targets * samples);
    size_t *counts = TILE_NEW(&work->arena, size_t, targets);
    work->estimates = estimates;
    work->tried = TILE_NEW(&work->arena, size_t, samples);
    if (work->arena.failed)
        return tile_no_memory(scores->error);
    TILE_TRY(ipsm_fit_leave_out(scores, estimates));
    for (size_t i = 0; i < samples; i++) {
        bool tried = false;
        for (size_t t = 0; t < targets; t++) {
            counts[t] += isnan(estimates[t * samples + i].lower) ? 0 : 1;
            tried = tried || !isnan(estimates[t * samples + i].lower);
        }
        if (tried)
            work->tried[work->count++] = i;
    }
    bool changes = ipsm_is_change(scores->training.targets);
    for (size_t t = 0; t < targets && !changes; t++)
        if (counts[t] == 0)
            return tile_fail_as(scores->error, "too_few_for_realisations(target)",
                                "%s has too few sites to show how large its errors are, so it has "
                                "no realisations; add sites",
                                scores->training.targets[t].name);
    work->draws =
        TILE_MAX(TILE_MIN(DRAWS_IN_ALL / TILE_MAX(work->count, 1), MOST_DRAWS), FEWEST_DRAWS);
    TILE_TRY(ipsm_fit_claim_memory(
        scores, (double)(targets * 2 * realisations->pairs * IPSM_TABLE_SIZE * sizeof(float)),
        (double)(work->count * (targets * work->draws + realisations->pairs) * sizeof(float)), 0));
    bool done = ipsm_dependence_find(work);
    for (int t = 0; t < realisations->target_count && done && !changes; t++)
        done = ipsm_tables_fill(work, t);
    return done ? TILE_OK : tile_no_memory(scores->error);
}

static tile_status list_sources(ipsm_realisations *realisations, uint64_t seed)
{
    ipsm_fit *scores = &realisations->scores;
    realisations->source_count =
        (size_t)realisations->target_count * (IPSM_FIRST_DRAW_ROW + realisations->pairs);
    realisations->row_count += realisations->source_count;
    ipsm_source *firsts = TILE_NEW(&scores->arena, ipsm_source, realisations->target_count),
                *next = realisations->sources =
                    TILE_NEW(&scores->arena, ipsm_source, realisations->source_count);
    if (scores->arena.failed)
        return tile_no_memory(scores->error);
    TILE_TRY(scores->method->draw_errors(scores, realisations->pairs, seed, firsts));
    for (int t = 0; t < realisations->target_count; t++) {
        for (size_t row = 0; row < IPSM_FIRST_DRAW_ROW; row++)
            *next++ = scores->targets[t].sources[ipsm_formula_results[row]];
        for (int draw = 0; draw < (int)realisations->pairs; draw++)
            *next++ = (ipsm_source){firsts[t].predictor, firsts[t].output + draw};
    }
    return TILE_OK;
}

tile_status ipsm_realisations_start(ipsm_realisations *realisations, const ipsm_formulas *formulas,
                                    const ipsm_fit *fit)
{
    const ipsm_realisation_settings *settings = &fit->settings.realisations;
    // Those that are saved are all of the first half, and so independent.
    size_t pairs = (size_t)TILE_MAX((settings->count + 1) / 2, settings->saved);
    *realisations = (ipsm_realisations){
        formulas,
        fit->training.inputs,
        fit->settings.interval,
        tile_round_up(pairs, IPSM_DRAWS_AT_ONCE),
        {fit->method, fit->settings, fit->training, .columns = fit->columns, .pool = fit->pool,
         .error = fit->error, .again = true, .claimed_bytes = fit->claimed_bytes}};
    if (!choose_targets(realisations, &realisations->scores.arena))
        return tile_no_memory(fit->error);
    TILE_TRY(fit_scores(realisations, fit));
    uint64_t seed = (uint64_t)settings->seed;
    ipsm_left_out work = {realisations, fit, .seed = tile_nth_random(2 * seed + 1)};
    tile_status status = calibrate(&work);
    tile_arena_clear(&work.arena);
    TILE_TRY(status);
    TILE_TRY(list_sources(realisations, tile_nth_random(2 * seed + 2)));
    // Those of a map stay while the engine runs.
    if (!fit->again)
        fit->training.inputs->engine->held_bytes += (size_t)realisations->scores.claimed_bytes;
    return TILE_OK;
}

void ipsm_realisations_clear(ipsm_realisations *realisations)
{
    tile_arena_clear(&realisations->scores.arena);
}

size_t ipsm_realising_bytes(const ipsm_realisations *realisations)
{
    const ipsm_formulas *formulas = realisations->formulas;
    size_t rows = formulas->count * ipsm_realisation_count(realisations) +
                  (size_t)realisations->target_count * (realisations->pairs + 4) +
                  formulas->routine.input_count;
    return (rows * IPSM_REALISED_CELLS + ma_routine_scratch(&formulas->routine)) * sizeof(float) +
           (formulas->routine.input_count + formulas->count) * sizeof(float *);
}
