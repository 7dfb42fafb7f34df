// Lazy greedy choice. A site's gain can only shrink as others are added, so its last known gain is
// a bound, and most candidates need no second look.
#include "ipsm/suggest/suggest.h"

#include <math.h>
#include <stdlib.h>

enum {
    BATCH = 8 // candidates in one task
};

typedef struct {
    double gain;
    size_t index; // among the field's candidates
    size_t group;
    size_t chosen; // the group's sites when `gain` was found
} candidate;

typedef struct {
    const ipsm_field *field;
    size_t *chosen;   // by group
    candidate *queue; // the greatest gain first
    size_t from, to;  // the part of the queue that is being looked at
    tile_arena arena;
} search;

static double gain_of(const search *own, const candidate *site, bool keep)
{
    return own->field->gain(own->field, site->group, site->index, keep);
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
    (void)error;
    const search *own = context;
    double since = tile_clock();
    size_t first = own->from + (size_t)index * BATCH;
    for (size_t i = first; i < TILE_MIN(first + BATCH, own->to); i++) {
        candidate *site = &own->queue[i];
        if (site->chosen != own->chosen[site->group])
            site->gain = gain_of(own, site, false);
        site->chosen = own->chosen[site->group];
    }
    tile_charge(worker, TILE_COMPUTE, &since);
    return TILE_OK;
}

// Looks at ever longer stretches of the queue, until no bound behind them can beat the best.
static tile_status bring_best_forward(search *own, const char *label)
{
    const ipsm_survey *survey = own->field->survey;
    tile_pool *pool = &survey->engine->pool;
    size_t count = own->field->count, best = 0,
           stretch = label ? count : BATCH * (size_t)pool->size;
    for (own->from = 0; own->from < count; own->from = own->to, stretch += stretch / 2) {
        if (own->from > 0 && compare_candidates(&own->queue[best], &own->queue[own->from]) < 0)
            break;
        own->to = TILE_MIN(own->from + stretch, count);
        TILE_TRY(tile_pool_run(pool, label, (int64_t)((own->to - own->from + BATCH - 1) / BATCH),
                               refresh, own, &survey->job->error));
        for (size_t i = own->from; i < own->to; i++)
            if (compare_candidates(&own->queue[i], &own->queue[best]) < 0)
                best = i;
    }
    qsort(own->queue, count, sizeof *own->queue, compare_candidates);
    return TILE_OK;
}

static tile_status choose(search *own, ipsm_site *sites, size_t *count)
{
    const ipsm_field *field = own->field;
    own->chosen = TILE_NEW(&own->arena, size_t, field->group_count);
    own->queue = TILE_NEW(&own->arena, candidate, field->count);
    if (own->arena.failed)
        return tile_no_memory(&field->survey->job->error);
    for (size_t g = 0; g < field->group_count; g++)
        for (size_t i = field->group_starts[g]; i < field->group_starts[g + 1]; i++)
            own->queue[i] = (candidate){INFINITY, i, g, SIZE_MAX};

    size_t wanted = *count;
    for (*count = 0; *count < wanted; ++*count) {
        TILE_TRY(bring_best_forward(own, *count == 0 ? "candidates" : NULL));
        const candidate *best = own->queue;
        if (best->gain == 0)
            break;
        sites[*count] = (ipsm_site){field->samples[best->index],
                                    gain_of(own, best, true) / (double)field->cells};
        own->chosen[best->group]++;
    }
    return TILE_OK;
}

tile_status ipsm_choose_sites(const ipsm_field *field, ipsm_site *sites, size_t *count)
{
    search own = {.field = field};
    tile_status status = choose(&own, sites, count);
    tile_arena_clear(&own.arena);
    return status;
}
