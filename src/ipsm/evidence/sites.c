// Weighs the evidence at sites, whose covariates are known, in place of cells.
#include "ipsm/evidence/batch.h"

#include <string.h>

enum {
    AT_ONCE = 64
};

static const double MOST_PAIRS = 5e9, FEWEST_LEFT_OUT = 10000;

typedef struct {
    const ipsm_evidence *evidence;
    const ipsm_sample *sites; // NULL for the cases
    size_t count, step;
    ipsm_results *results;
} tour;

bool ipsm_batch_start(ipsm_batch *batch, const ipsm_evidence *evidence, size_t count,
                      tile_worker *worker)
{
    // An odd number of cache lines keeps the rows in different cache sets.
    size_t stride = count | MA_SLACK;
    float *cells = tile_buffer_reserve(&worker->scratch[TILE_SCRATCH_OPERATION],
                                       ipsm_batch_rows(evidence) * stride * sizeof(float));
    if (!cells)
        return false;
    float *sums = cells + ipsm_cell_rows(evidence) * stride;
    *batch = (ipsm_batch){cells, sums, {sums + ipsm_sum_rows(evidence) * stride, stride, count}};
    return true;
}

static void put_site(const tour *all, size_t index, float *cell, size_t stride)
{
    const ipsm_evidence *evidence = all->evidence;
    const ipsm_sample *site =
        all->sites ? &all->sites[index] : evidence->cases.samples[index * all->step];
    ipsm_ground_place(evidence->ground, site->cell, 1, cell + IPSM_CELL_PLACE * stride, stride);
    cell[IPSM_CELL_SITE * stride] = all->sites ? -1 : evidence->cases.sites[index * all->step];
    cell[IPSM_CELL_PRESENT * stride] = 1;
    for (int k = 0; k < evidence->survey->count; k++)
        cell[(size_t)(IPSM_CELL_LAYERS + k) * stride] = site->covariates[evidence->layers[k]];
}

static tile_status visit(void *context, tile_worker *worker, int64_t task, tile_error *error)
{
    const tour *all = context;
    const ipsm_evidence *evidence = all->evidence;
    size_t first = (size_t)task * AT_ONCE, count = TILE_MIN(all->results->count - first, AT_ONCE);
    ipsm_batch batch;
    if (!ipsm_batch_start(&batch, evidence, count, worker))
        return tile_no_memory(error);
    batch.leaves_out = !all->sites;
    for (size_t i = 0; i < count; i++)
        put_site(all, TILE_MIN(first + i, all->count - 1), batch.cells + i, batch.results.stride);
    TILE_DISPATCH(ipsm_batch_prepare)(evidence, &batch);
    TILE_DISPATCH(ipsm_batch_weigh)(evidence, &batch);
    TILE_DISPATCH(ipsm_batch_conclude)(evidence, &batch);
    for (size_t row = 0; row < ipsm_result_count(evidence); row++)
        memcpy(ipsm_result_row(all->results, row) + first, ipsm_result_row(&batch.results, row),
               count * sizeof(float));
    return TILE_OK;
}

static tile_status visit_all(tour *all, tile_arena *arena)
{
    const ipsm_survey *survey = all->evidence->survey;
    size_t padded = tile_round_up(all->count, MA_SLACK);
    *all->results = (ipsm_results){
        TILE_NEW(arena, float, ipsm_result_count(all->evidence) * padded), padded, padded};
    if (arena->failed)
        return tile_no_memory(&survey->job->error);
    return tile_pool_run(&survey->engine->pool, NULL, (int64_t)((padded + AT_ONCE - 1) / AT_ONCE),
                         visit, all, &survey->job->error);
}

tile_status ipsm_evidence_at_sites(const ipsm_evidence *evidence, const ipsm_sample *sites,
                                   size_t count, ipsm_results *results, tile_arena *arena)
{
    return visit_all(&(tour){evidence, sites, count, 1, results}, arena);
}

tile_status ipsm_evidence_leave_out(const ipsm_evidence *evidence, size_t *step,
                                    ipsm_results *results, tile_arena *arena)
{
    size_t count = evidence->cases.count;
    double wanted = TILE_MAX(MOST_PAIRS / (double)(count + 1), FEWEST_LEFT_OUT);
    *step = (size_t)((double)count / wanted) + 1;
    return visit_all(&(tour){evidence, NULL, (count + *step - 1) / *step, *step, results}, arena);
}
