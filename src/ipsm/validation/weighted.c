// Scores a probability sample. Each site counts for the area that it stands for, so the scores are
// estimates for the whole map, and have intervals.
//
// Brus, Kempen and Heuvelink (2011), European Journal of Soil Science 62, 394-407.
#include "ipsm/validation/validation.h"

#include <math.h>

// The samples of one site share its weight.
static bool weigh_outcomes(ipsm_held_out *held_out, const ipsm_samples *held,
                           const ipsm_design_weights *weights, tile_arena *arena)
{
    const ipsm_design *design = weights->design;
    double *counts = TILE_NEW(arena, double, design->site_count);
    for (int sharing = 0; counts && sharing < 2; sharing++)
        for (size_t i = 0; i < held->count; i++) {
            size_t site = design->site_of_row[held->items[i].row];
            if (site == SIZE_MAX || isnan(held_out->outcomes[i].observed))
                continue;
            if (sharing)
                held_out->outcomes[i].weight = weights->weights[site] / counts[site];
            else
                counts[site]++;
        }
    held_out->weighted = true;
    return counts;
}

// The mean of a power of the error, or for classes that of being right. It is NaN if a site has no
// prediction.
static ipsm_design_mean estimate_score(const ipsm_held_out *held_out, const ipsm_samples *held,
                                       const ipsm_design_weights *weights, int power,
                                       tile_arena *arena)
{
    double *values = TILE_NEW(arena, double, held->count);
    for (size_t i = 0; values && i < held->count; i++) {
        double error = held_out->outcomes[i].predicted - held_out->outcomes[i].observed;
        values[i] = held_out->target->categories && !isnan(error) ? error == 0 : pow(error, power);
    }
    values = values ? ipsm_design_site_values(weights->design, held, values, arena) : NULL;
    return values ? ipsm_design_estimate(weights, values, NULL, held_out->interval)
                  : (ipsm_design_mean){0};
}

tile_status ipsm_validation_weigh(ipsm_validation *validation, const ipsm_design *design,
                                  const tile_context *context)
{
    const ipsm_samples *held = validation->held;
    tile_arena *arena = &validation->inputs->arena;
    const ipsm_formula_outcomes *formulas = &validation->formulas;
    size_t targets = (size_t)held->target_count;
    for (size_t t = 0; t < targets + ipsm_formula_outcome_count(formulas); t++) {
        ipsm_held_out *held_out =
            t < targets ? &validation->targets[t] : &formulas->held_out[t - targets];
        ipsm_scores *scores = t < targets ? &validation->scores[t] : &formulas->scores[t - targets];
        ipsm_design_weights weights;
        const double *values =
            ipsm_design_site_values(design, held, held_out->target->values, arena);
        if (!values || !ipsm_design_weigh(&weights, design, values, arena) ||
            !weigh_outcomes(held_out, held, &weights, arena) ||
            !ipsm_score(held_out, scores, arena))
            return tile_no_memory(context->error);
        ipsm_design_note_losses(&weights, held_out->target->name, context);
        scores->weighted = true;
        if (held_out->target->categories) {
            scores->right = estimate_score(held_out, held, &weights, 1, arena);
        } else {
            scores->error = estimate_score(held_out, held, &weights, 1, arena);
            scores->squared_error = estimate_score(held_out, held, &weights, 2, arena);
        }
    }
    return arena->failed ? tile_no_memory(context->error) : TILE_OK;
}
