// Runs the CPU kernel at sites, whose covariates are known, in place of cells.
#include "ipsm/similarity/kernels.h"

#include <math.h>
#include <stdlib.h>

enum {
    AT_ONCE = 64
};

typedef struct {
    int group;
    size_t index;
} visit;

typedef struct {
    const ipsm_model *model;
    const ipsm_sample *sites;
    const visit *visits; // in order of group
    size_t count;
    float *out;
} tour;

static int compare_visits(const void *a, const void *b)
{
    const visit *first = a, *second = b;
    return (first->group > second->group) - (first->group < second->group);
}

// The visits are of one group, and at most AT_ONCE.
static bool visit_group(const tour *all, const visit *visits, size_t count, tile_worker *worker)
{
    const ipsm_model *model = all->model;
    size_t layers = (size_t)model->continuous_count, outputs = (size_t)ipsm_model_outputs(model);
    float *in = tile_buffer_reserve(&worker->scratch[TILE_SCRATCH_PACK],
                                    (layers + outputs) * AT_ONCE * sizeof(float));
    if (!in)
        return false;
    float *out = in + layers * AT_ONCE;
    for (size_t k = 0; k < layers; k++)
        for (size_t i = 0; i < AT_ONCE; i++)
            in[k * AT_ONCE + i] =
                all->sites[visits[TILE_MIN(i, count - 1)].index].covariates[model->continuous[k]];
    ipsm_span span = {(size_t)visits->group, 0, tile_round_up(count, MA_SLACK)};
    ipsm_packing packing = {.spans = &span, .span_count = 1, .stride = AT_ONCE};
    if (visits->group >= 0 && !TILE_DISPATCH(ipsm_tuned)(model, &packing, in, out,
                                                         &worker->scratch[TILE_SCRATCH_OPERATION]))
        return false;
    for (size_t k = 0; k < outputs; k++) {
        float unmatched = k < (size_t)model->target_count ? NAN : 1;
        for (size_t i = 0; i < count; i++)
            all->out[k * all->count + visits[i].index] =
                visits->group < 0 ? unmatched : out[k * AT_ONCE + i];
    }
    return true;
}

static tile_status visit_some(void *context, tile_worker *worker, int64_t task, tile_error *error)
{
    const tour *all = context;
    size_t end = TILE_MIN(all->count, ((size_t)task + 1) * AT_ONCE);
    for (size_t from = (size_t)task * AT_ONCE, to = from; from < end; from = to) {
        while (to < end && all->visits[to].group == all->visits[from].group)
            to++;
        if (!visit_group(all, all->visits + from, to - from, worker))
            return tile_no_memory(error);
    }
    return TILE_OK;
}

tile_status ipsm_model_at_sites(const ipsm_model *model, const ipsm_sample *sites, size_t count,
                                float *out)
{
    tile_error *error = &model->survey->job->error;
    tile_arena arena = {0};
    visit *visits = TILE_NEW(&arena, visit, count);
    float *classes = TILE_NEW(&arena, float, model->categorical_count);
    tile_status status = arena.failed ? tile_no_memory(error) : TILE_OK;
    if (status == TILE_OK) {
        for (size_t i = 0; i < count; i++) {
            for (int k = 0; k < model->categorical_count; k++)
                classes[k] = sites[i].covariates[model->categorical[k]];
            visits[i] = (visit){ipsm_model_group(model, classes), i};
        }
        qsort(visits, count, sizeof *visits, compare_visits);
        tour all = {.model = model, .sites = sites, .visits = visits, .count = count};
        all.out = out;
        status = tile_pool_run(&model->survey->engine->pool, NULL,
                               (int64_t)((count + AT_ONCE - 1) / AT_ONCE), visit_some, &all, error);
    }
    tile_arena_clear(&arena);
    return status;
}
