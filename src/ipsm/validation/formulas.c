// Runs formulas on measured values and on a fold's realisations.
//
// Reference: Wilks (2019), Statistical Methods in the Atmospheric Sciences, chapter 9: the Brier
// score and the reliability diagram.
#include "ipsm/validation/formulas.h"

#include "ipsm/methods/realisations/realisations.h"
#include "ipsm/validation/validation.h"

#include <math.h>

static float operand_of(const ipsm_inputs *inputs, const ipsm_samples *samples,
                        ipsm_operand operand, size_t i)
{
    if (operand.target >= 0)
        return (float)samples->targets[operand.target].values[i];
    float cell = samples->items[i].covariates[operand.covariate];
    return isnan(cell) ? NAN
                       : (float)ipsm_covariate_value(&inputs->covariates[operand.covariate], cell);
}

// By formula, then sample. It is NaN where a sample lacks one of the formula's targets. NULL if
// there is no memory.
static double *observe(const ipsm_formulas *formulas, const ipsm_inputs *inputs,
                       const ipsm_samples *samples, tile_arena *arena)
{
    const ma_routine *routine = &formulas->routine;
    size_t width = routine->input_count + formulas->count;
    double *observed = TILE_NEW(arena, double, formulas->count * samples->count);
    float **rows = TILE_NEW(arena, float *, width),
          *scratch = TILE_NEW(arena, float, ma_routine_scratch(routine));
    for (size_t k = 0; rows && k < width; k++)
        rows[k] = TILE_NEW(arena, float, IPSM_STRIP);
    if (!observed || !rows || !scratch || arena->failed)
        return NULL;
    ma_routine_prepare(routine, scratch);
    float **results = rows + routine->input_count;
    for (size_t i = 0; i < samples->count; i++) {
        for (size_t k = 0; k < routine->input_count; k++)
            *rows[k] = operand_of(inputs, samples, formulas->operands[k], i);
        ma_routine_run(routine, (const float *const *)rows, results, IPSM_STRIP, scratch);
        for (size_t f = 0; f < formulas->count; f++) {
            bool known = isfinite(*results[f]);
            for (int t = 0; t < samples->target_count; t++)
                known =
                    known && !(formulas->items[f].names[t] && isnan(samples->targets[t].values[i]));
            observed[f * samples->count + i] = known ? *results[f] : NAN;
        }
    }
    return observed;
}

bool ipsm_formula_outcomes_start(ipsm_formula_outcomes *outcomes, ipsm_inputs *inputs,
                                 const ipsm_samples *held, double interval)
{
    size_t count = ipsm_formula_outcome_count(outcomes);
    if (count == 0)
        return true;
    double *observed = observe(outcomes->formulas, inputs, held, &inputs->arena);
    ipsm_target *targets = TILE_NEW(&inputs->arena, ipsm_target, count);
    ipsm_outcome *all = TILE_NEW(&inputs->arena, ipsm_outcome, count * held->count);
    outcomes->held_out = TILE_NEW(&inputs->arena, ipsm_held_out, count);
    outcomes->scores = TILE_NEW(&inputs->arena, ipsm_scores, count);
    if (inputs->arena.failed)
        return false;
    for (size_t i = 0; i < count * held->count; i++)
        all[i] = (ipsm_outcome){observed[i], NAN, NAN, NAN, 1, NAN};
    for (size_t f = 0; f < count; f++) {
        const ipsm_formula *formula = &outcomes->formulas->items[f];
        targets[f] = formula->target;
        targets[f].values = observed + f * held->count;
        outcomes->held_out[f] = (ipsm_held_out){&targets[f], all + f * held->count, held->count,
                                                formula->condition ? 0 : interval};
    }
    return true;
}

typedef struct {
    const ipsm_formula_outcomes *outcomes;
    const ipsm_realisations *realisations;
    const size_t *indices;
    size_t count;
    const ipsm_estimate *estimates;
} fold_sites;

// A formula is as uncertain as the least sure of its targets, and blank where one of them is.
static void take_values(void *context, const float *values, size_t first, size_t count)
{
    const fold_sites *fold = context;
    const ipsm_formulas *formulas = fold->outcomes->formulas;
    float results[IPSM_FORMULA_RESULTS][IPSM_REALISED_CELLS];
    for (size_t f = 0; f < formulas->count; f++) {
        TILE_DISPATCH(ipsm_realiser_loops)
            ->summarise(fold->realisations, f, values, tile_round_up(count, IPSM_STRIP), results);
        const ipsm_held_out *held_out = &fold->outcomes->held_out[f];
        for (size_t i = 0; i < count; i++) {
            ipsm_outcome *outcome = &held_out->outcomes[fold->indices[first + i]];
            outcome->predicted = results[0][i];
            outcome->uncertainty = 0;
            for (int t = 0; t < fold->realisations->inputs->samples.target_count; t++) {
                const ipsm_estimate *estimate =
                    &fold->estimates[(size_t)t * fold->count + first + i];
                if (!formulas->items[f].names[t])
                    continue;
                outcome->uncertainty = fmax(outcome->uncertainty, estimate->uncertainty);
                outcome->predicted = isnan(estimate->predicted) ? NAN : outcome->predicted;
            }
            bool limits = held_out->interval > 0 && !isnan(outcome->predicted);
            outcome->lower = limits ? results[1][i] : NAN;
            outcome->upper = limits ? results[2][i] : NAN;
        }
    }
}

static bool find_baselines(const ipsm_formula_outcomes *outcomes, const ipsm_inputs *inputs,
                           const ipsm_samples *training, const size_t *indices, size_t count)
{
    tile_arena arena = {0};
    double *observed = observe(outcomes->formulas, inputs, training, &arena);
    bool done = observed;
    for (size_t f = 0; done && f < outcomes->formulas->count; f++) {
        double mean = ipsm_validation_baseline(
            training, &(ipsm_target){.values = observed + f * training->count}, &arena);
        for (size_t i = 0; i < count; i++)
            outcomes->held_out[f].outcomes[indices[i]].baseline = mean;
    }
    tile_arena_clear(&arena);
    return done;
}

tile_status ipsm_formula_outcomes_predict(const ipsm_formula_outcomes *outcomes,
                                          const ipsm_fit *fit, const ipsm_samples *training,
                                          const ipsm_sample *sites, const size_t *indices,
                                          size_t count, const ipsm_estimate *estimates)
{
    const ipsm_inputs *inputs = fit->training.inputs;
    // A fold whose training lacks a whole target stays without a prediction.
    if (ipsm_formula_outcome_count(outcomes) == 0 ||
        training->target_count < inputs->samples.target_count)
        return TILE_OK;
    if (!find_baselines(outcomes, inputs, training, indices, count))
        return tile_no_memory(fit->error);
    ipsm_realisations realisations;
    tile_status status = ipsm_realisations_start(&realisations, outcomes->formulas, fit);
    if (status == TILE_OK)
        status = ipsm_realise_sites(
            &realisations, sites, count, take_values,
            &(fold_sites){outcomes, &realisations, indices, count, estimates}, fit->error);
    ipsm_realisations_clear(&realisations);
    return status;
}

void ipsm_reliability_find(const ipsm_held_out *held_out,
                           ipsm_reliability classes[IPSM_RELIABILITY_CLASSES])
{
    double weights[IPSM_RELIABILITY_CLASSES] = {0};
    for (size_t k = 0; k < IPSM_RELIABILITY_CLASSES; k++)
        classes[k] = (ipsm_reliability){0};
    for (const ipsm_outcome *outcome = held_out->outcomes;
         outcome < held_out->outcomes + held_out->count; outcome++) {
        double weight = held_out->weighted ? outcome->weight : 1;
        if (isnan(outcome->predicted + outcome->observed) || !(weight > 0))
            continue;
        // A probability such as 0.7 is a float just below that.
        size_t k = TILE_MIN((size_t)((outcome->predicted + 1e-6) * IPSM_RELIABILITY_CLASSES),
                            IPSM_RELIABILITY_CLASSES - 1);
        classes[k].count++;
        classes[k].predicted += weight * outcome->predicted;
        classes[k].observed += weight * outcome->observed;
        weights[k] += weight;
    }
    for (size_t k = 0; k < IPSM_RELIABILITY_CLASSES; k++) {
        classes[k].predicted = weights[k] > 0 ? classes[k].predicted / weights[k] : NAN;
        classes[k].observed = weights[k] > 0 ? classes[k].observed / weights[k] : NAN;
    }
}
