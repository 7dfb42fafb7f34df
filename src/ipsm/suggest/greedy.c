// Lazy greedy choice. A site's gain can only shrink as others are added, so its last known gain is
// a bound, and most candidates need no second look.
#include "ipsm/suggest/gain.h"
#include "ipsm/suggest/suggest.h"

#include <math.h>
#include <stdlib.h>

enum {
    BATCH = 8 // candidates in one task
};

typedef struct {
    double gain;
    size_t index;  // among the model's samples
    size_t group;  // of the model, and so its cohort
    size_t chosen; // the cohort's sites when `gain` was found
} candidate;

typedef struct {
    const ipsm_model *model;
    ipsm_cohort *cohorts;
    size_t *chosen;   // by cohort
    candidate *queue; // the greatest gain first
    size_t from, to;  // the part of the queue that is being looked at
    tile_arena arena;
} search;

static double gain_of(const search *own, const candidate *site, bool keep)
{
    int layers = own->model->continuous_count;
    ipsm_gain_kernel *kernel = TILE_DISPATCH(ipsm_gain);
    return kernel(&own->cohorts[site->group], own->model->terms + site->index * (size_t)layers,
                  layers, keep);
}

static void enrol(ipsm_cohort *cohort, const ipsm_model *model, const float *row)
{
    size_t layers = (size_t)model->continuous_count, within = cohort->count % IPSM_GAIN_BLOCK;
    float *cells = cohort->layers + (cohort->count - within) * layers + within;
    for (size_t k = 0; k < layers; k++)
        cells[k * IPSM_GAIN_BLOCK] = row[model->continuous[k]];
    cohort->covered[cohort->count++] = 1 - row[model->survey->count];
}

static bool form_cohorts(search *own, ipsm_subset subset)
{
    const ipsm_model *model = own->model;
    size_t stride = (size_t)model->survey->count + 1;
    int *groups = TILE_NEW(&own->arena, int, subset.count);
    float *classes = TILE_NEW(&own->arena, float, model->categorical_count);
    own->cohorts = TILE_NEW(&own->arena, ipsm_cohort, model->group_count);
    for (size_t i = 0; i < subset.count && !own->arena.failed; i++) {
        for (int k = 0; k < model->categorical_count; k++)
            classes[k] = subset.values[i * stride + (size_t)model->categorical[k]];
        groups[i] = ipsm_model_group(model, classes);
        if (groups[i] >= 0)
            own->cohorts[groups[i]].count++;
    }
    for (size_t g = 0; g < model->group_count && !own->arena.failed; g++) {
        size_t room = tile_round_up(own->cohorts[g].count, IPSM_GAIN_BLOCK);
        ipsm_cohort *cohort = &own->cohorts[g];
        *cohort = (ipsm_cohort){
            .layers = TILE_NEW(&own->arena, float, room *(size_t)model->continuous_count),
            .covered = TILE_NEW(&own->arena, float, room)};
        for (size_t i = 0; i < room && cohort->covered; i++)
            cohort->covered[i] = 1;
    }
    for (size_t i = 0; i < subset.count && !own->arena.failed; i++)
        if (groups[i] >= 0)
            enrol(&own->cohorts[groups[i]], model, subset.values + i * stride);
    return !own->arena.failed;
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
    const ipsm_survey *survey = own->model->survey;
    tile_pool *pool = &survey->engine->pool;
    size_t count = own->model->count, best = 0,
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

static tile_status choose(search *own, ipsm_subset subset, ipsm_site *sites, size_t *count)
{
    const ipsm_model *model = own->model;
    own->chosen = TILE_NEW(&own->arena, size_t, model->group_count);
    own->queue = TILE_NEW(&own->arena, candidate, model->count);
    if (!form_cohorts(own, subset))
        return tile_no_memory(&model->survey->job->error);
    for (size_t g = 0; g < model->group_count; g++)
        for (size_t i = model->group_starts[g]; i < model->group_starts[g + 1]; i++)
            own->queue[i] = (candidate){INFINITY, i, g, SIZE_MAX};

    size_t wanted = *count;
    for (*count = 0; *count < wanted; ++*count) {
        TILE_TRY(bring_best_forward(own, *count == 0 ? "candidates" : NULL));
        const candidate *best = own->queue;
        if (best->gain == 0)
            break;
        sites[*count] = (ipsm_site){model->samples[best->index],
                                    gain_of(own, best, true) / (double)subset.count};
        own->chosen[best->group]++;
    }
    return TILE_OK;
}

tile_status ipsm_choose_sites(const ipsm_model *candidates, ipsm_subset subset, ipsm_site *sites,
                              size_t *count)
{
    search own = {.model = candidates};
    tile_status status = choose(&own, subset, sites, count);
    tile_arena_clear(&own.arena);
    return status;
}
