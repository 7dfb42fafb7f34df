// Realisations of the samples that the fit has left out. They show where the model differs from the
// samples, so that the realisations of the map can be corrected.
#pragma once

#include "ipsm/methods/realisations/realisations.h"

typedef struct {
    ipsm_realisations *realisations;
    const ipsm_fit *fit;            // of the values
    const ipsm_estimate *estimates; // of the scores, by target and then sample
    size_t *tried, count;           // the samples that have any
    size_t draws;                   // for each of those
    float *scores;                  // by target, tried sample and draw; NaN without an estimate
    uint64_t seed;
    tile_arena arena;
} ipsm_left_out;

static inline double ipsm_tried_score(const ipsm_left_out *work, int target, size_t i)
{
    return work->realisations->scores.training.targets[target].values[work->tried[i]];
}

static inline const ipsm_estimate *ipsm_tried_estimate(const ipsm_left_out *work, int target,
                                                       size_t i)
{
    return &work->estimates[(size_t)target * work->fit->training.count + work->tried[i]];
}

static inline float *ipsm_tried_draws(const ipsm_left_out *work, int target, size_t i)
{
    return work->scores + ((size_t)target * work->count + i) * work->draws;
}

// All of these are false if there is no memory.
// dependence.c: finds the mixing and the curves, and draws the scores.
bool ipsm_dependence_find(ipsm_left_out *work);

// scores.c: a sample counts if it has a value and a weight.
// Makes a copy of a target with scores in all its columns. A change is seldom measured, so it has
// no histogram, and its values serve as its scores.
bool ipsm_scores_find(const ipsm_fit *fit, int index, ipsm_target *scored, tile_arena *arena);
bool ipsm_tables_fill(ipsm_left_out *work, int index);
