// Lazy greedy choice. A site's gain can only shrink as others are added, so its last known gain is
// a bound, and most candidates need no second look.
#include "base/sort.h"
#include "ipsm/commands/suggest/purposive.h"

#include <math.h>
#include <stdlib.h>

enum {
    BATCH = 8 // candidates in one task
};

typedef struct {
    double gain;
    size_t index; // among the predictor's samples
    size_t group;
    size_t chosen; // the group's sites when `gain` was found
} candidate;

typedef struct {
    const ipsm_gains *gains;
    size_t *chosen;   // by group
    candidate *queue; // the greatest gain first
    size_t from, to;  // the part of the queue that is being looked at
    tile_arena arena;
} search;

static double gain_of(const search *own, const candidate *site, bool keep, tile_worker *worker)
{
    return ipsm_gain(own->gains, site->group, site->index, keep, worker);
}

static int compare_candidates(const void *a, const void *b)
{
    const candidate *first = a, *second = b;
    if (first->gain != second->gain)
        return first->gain > second->gain ? -1 : 1;
    return (first->index > second->index) - (first->index < second->index);
}

static tile_status refresh(void *context, tile_worker *worker, int64_t index, tile_error *error)
{

    const search *own = context;
    double since = tile_clock();
    size_t first = own->from + (size_t)index * BATCH;
    for (size_t i = first; i < TILE_MIN(first + BATCH, own->to); i++) {
        candidate *site = &own->queue[i];
        if (site->gain > 0 && site->chosen != own->chosen[site->group])
            site->gain = gain_of(own, site, false, worker);
        if (isnan(site->gain))
            return tile_no_memory(error);
        site->chosen = own->chosen[site->group];
    }
    tile_charge(worker, TILE_COMPUTE, &since);
    return TILE_OK;
}

// Looks at ever longer stretches of the queue, until no bound behind them can beat the best.
static tile_status bring_best_forward(search *own, const char *label)
{
    const ipsm_inputs *inputs = own->gains->inputs;
    tile_pool *pool = &inputs->engine->pool;
    size_t count = own->gains->predictor->sample_count, best = 0,
           stretch = label ? count : BATCH * (size_t)pool->size;
    for (own->from = 0; own->from < count; own->from = own->to, stretch += stretch / 2) {
        if (own->from > 0 && compare_candidates(&own->queue[best], &own->queue[own->from]) < 0)
            break;
        own->to = TILE_MIN(own->from + stretch, count);
        TILE_TRY(tile_pool_run(pool, label, (int64_t)((own->to - own->from + BATCH - 1) / BATCH),
                               refresh, own, inputs->context->error));
        for (size_t i = own->from; i < own->to; i++)
            if (compare_candidates(&own->queue[i], &own->queue[best]) < 0)
                best = i;
    }
    tile_sort(own->queue, count, sizeof *own->queue, compare_candidates);
    return TILE_OK;
}

// A gain of 0 is final.
static void close_surroundings(search *own, const ipsm_site_choice *choice, const ipsm_sample *site)
{
    const ipsm_predictor *predictor = own->gains->predictor;
    for (candidate *other = own->queue; other < own->queue + predictor->sample_count; other++)
        if (ipsm_too_near(choice, predictor->samples[other->index], site))
            other->gain = 0;
    tile_sort(own->queue, predictor->sample_count, sizeof *own->queue, compare_candidates);
}

static tile_status choose(search *own, ipsm_site_choice *choice)
{
    const ipsm_gains *gains = own->gains;
    const ipsm_predictor *predictor = gains->predictor;
    own->chosen = TILE_NEW(&own->arena, size_t, predictor->group_count);
    own->queue = TILE_NEW(&own->arena, candidate, predictor->sample_count);
    if (own->arena.failed)
        return tile_no_memory(gains->inputs->context->error);
    for (size_t g = 0; g < predictor->group_count; g++)
        for (size_t i = predictor->group_starts[g]; i < predictor->group_starts[g + 1]; i++)
            own->queue[i] = (candidate){INFINITY, i, g, SIZE_MAX};

    size_t wanted = choice->count;
    for (choice->count = 0; choice->count < wanted; choice->count++) {
        TILE_TRY(bring_best_forward(own, choice->count == 0 ? "candidates" : NULL));
        const candidate *best = own->queue;
        if (best->gain == 0)
            break;
        choice->sites[choice->count] =
            (ipsm_suggested_site){predictor->samples[best->index],
                                  gain_of(own, best, true, gains->inputs->engine->pool.workers) /
                                      (double)gains->cell_count};
        own->chosen[best->group]++;
        if (choice->spacing > 0)
            close_surroundings(own, choice, predictor->samples[best->index]);
    }
    return TILE_OK;
}

tile_status ipsm_choose_sites(const ipsm_gains *gains, ipsm_site_choice *choice)
{
    search own = {.gains = gains};
    tile_status status = choose(&own, choice);
    tile_arena_clear(&own.arena);
    return status;
}
