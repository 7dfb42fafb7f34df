// Runs predictors at sites in place of cells.
#include "ipsm/methods/engine/sites.h"

#include "ipsm/methods/fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int ipsm_predictor_group(const ipsm_predictor *predictor, const float *classes)
{
    size_t width = (size_t)predictor->class_count;
    for (size_t low = 0, high = predictor->group_count; low < high;) {
        size_t middle = (low + high) / 2, k = 0;
        while (k < width && classes[k] == predictor->group_classes[middle * width + k])
            k++;
        if (k == width)
            return (int)middle;
        if (classes[k] > predictor->group_classes[middle * width + k])
            low = middle + 1;
        else
            high = middle;
    }
    return -1;
}

static float covariate_of(const ipsm_site_blocks *all, size_t site, int covariate)
{
    return all->sites[site]->covariates[all->columns ? all->columns[covariate] : covariate];
}

static int group_of(const ipsm_site_blocks *all, size_t site, float *classes)
{
    const ipsm_predictor *predictor = all->predictor;
    if (predictor->steps->locate) {
        predictor->steps->locate(predictor, all->sites[site]->place, 1, 1, classes);
        return (int)*classes;
    }
    for (int k = 0; k < predictor->class_count; k++)
        classes[k] = covariate_of(all, site, predictor->classes[k]);
    return ipsm_predictor_group(predictor, classes);
}

// A counting sort by group.
bool ipsm_sites_divide(ipsm_site_blocks *all, size_t count, tile_arena *arena)
{
    size_t groups = all->predictor->group_count + 1;
    size_t *ends = TILE_NEW(arena, size_t, groups + 1), *order = TILE_NEW(arena, size_t, count);
    size_t *of = TILE_NEW(arena, size_t, count);
    float *classes = TILE_NEW(arena, float, all->predictor->class_count + 1);
    all->blocks = TILE_NEW(arena, ipsm_site_block, count / IPSM_SITES_AT_ONCE + groups);
    if (arena->failed)
        return false;
    for (size_t i = 0; i < count; i++) {
        int group = group_of(all, i, classes);
        of[i] = group < 0 ? 0 : (size_t)group + 1;
        ends[of[i] + 1]++;
    }
    all->block_count = 0;
    for (size_t g = 0; g < groups; g++) {
        ends[g + 1] += ends[g];
        for (size_t first = ends[g]; first < ends[g + 1]; first += IPSM_SITES_AT_ONCE)
            all->blocks[all->block_count++] = (ipsm_site_block){
                (int)g - 1, order + first, TILE_MIN(ends[g + 1] - first, IPSM_SITES_AT_ONCE)};
    }
    for (size_t i = 0; i < count; i++)
        order[ends[of[i]]++] = i;
    return true;
}

ipsm_span ipsm_sites_span(const ipsm_predictor *predictor, const ipsm_site_block *block)
{
    size_t group = (size_t)block->group;
    return (ipsm_span){group, 0, tile_round_up(block->count, IPSM_STRIP),
                       predictor->group_starts[group], predictor->group_starts[group + 1]};
}

void ipsm_sites_prepare(const ipsm_site_blocks *all, const ipsm_site_block *block, float *inputs)
{
    const ipsm_predictor *predictor = all->predictor;
    ipsm_span span = ipsm_sites_span(predictor, block);
    for (size_t i = 0; i < span.count; i++) {
        size_t site = block->indices[TILE_MIN(i, block->count - 1)];
        for (int k = 0; k < predictor->covariate_count; k++)
            inputs[(size_t)(predictor->covariate_row + k) * IPSM_SITE_STRIDE + i] =
                covariate_of(all, site, predictor->covariates[k]);
        for (int k = 0; predictor->place_row != IPSM_NO_ROW && k < IPSM_PLACE_ROWS; k++)
            inputs[(size_t)(predictor->place_row + k) * IPSM_SITE_STRIDE + i] =
                k < IPSM_COORDINATES ? all->sites[site]->place[k] : (float)all->sites[site]->site;
    }
    if (predictor->steps->prepare)
        predictor->steps->prepare(
            predictor, &(ipsm_batch){inputs, NULL, NULL, IPSM_SITE_STRIDE, span.count, &span, 1});
}

const float *ipsm_sites_run(const ipsm_predictor *predictor, float *inputs, ipsm_span span,
                            bool leaves_out, tile_worker *worker)
{
    size_t rows = predictor->sum_rows + predictor->result_rows;
    float *sums = tile_buffer_reserve(&worker->scratch[TILE_SCRATCH_PIECE],
                                      rows * IPSM_SITE_STRIDE * sizeof(float));
    if (!sums)
        return NULL;
    ipsm_batch batch = {.sums = sums,
                        .results = sums,
                        .stride = IPSM_SITE_STRIDE,
                        .count = span.count,
                        .spans = &span,
                        .span_count = 1,
                        .leaves_out = leaves_out};
    batch.inputs = inputs;
    if (!predictor->steps->compare(predictor, &batch, &worker->scratch[TILE_SCRATCH_OPERATION]))
        return NULL;
    if (predictor->steps->conclude) {
        batch.results += predictor->sum_rows * IPSM_SITE_STRIDE;
        predictor->steps->conclude(predictor, &batch);
    }
    return batch.results;
}

typedef struct {
    ipsm_site_blocks all;
    bool leaves_out;
    ipsm_site_results *results;
} site_pass;

static tile_status run_block(void *context, tile_worker *worker, int64_t index, tile_error *error)
{
    const site_pass *pass = context;
    const ipsm_predictor *predictor = pass->all.predictor;
    const ipsm_site_block *block = &pass->all.blocks[index];
    float *rows = pass->results->rows;
    size_t stride = pass->results->stride;
    if (block->group < 0) {
        for (int k = 0; k < predictor->output_count; k++)
            for (size_t i = 0; i < block->count; i++)
                rows[predictor->outputs[k].row * stride + block->indices[i]] =
                    predictor->outputs[k].unmatched;
        return TILE_OK;
    }
    float *inputs =
        tile_buffer_reserve(&worker->scratch[TILE_SCRATCH_PACK],
                            (predictor->input_rows + 1) * IPSM_SITE_STRIDE * sizeof(float));
    if (!inputs)
        return tile_no_memory(error);
    ipsm_sites_prepare(&pass->all, block, inputs);
    const float *results = ipsm_sites_run(predictor, inputs, ipsm_sites_span(predictor, block),
                                          pass->leaves_out, worker);
    if (!results)
        return tile_no_memory(error);
    for (size_t row = 0; row < predictor->result_rows; row++)
        for (size_t i = 0; i < block->count; i++)
            rows[row * stride + block->indices[i]] = results[row * IPSM_SITE_STRIDE + i];
    return TILE_OK;
}

static bool start_pass(site_pass *pass, size_t count, tile_arena *arena)
{
    size_t stride = tile_round_up(count, IPSM_STRIP);
    *pass->results = (ipsm_site_results){
        TILE_NEW(arena, float, pass->all.predictor->result_rows *stride), stride};
    return pass->results->rows && ipsm_sites_divide(&pass->all, count, arena);
}

static tile_status run_pass(site_pass *pass, size_t count, tile_pool *pool, tile_arena *arena,
                            tile_error *error)
{
    return start_pass(pass, count, arena)
               ? tile_pool_run(pool, NULL, (int64_t)pass->all.block_count, run_block, pass, error)
               : tile_no_memory(error);
}

static const ipsm_sample **list_sites(const ipsm_sample *sites, size_t count, tile_arena *arena)
{
    const ipsm_sample **listed = TILE_NEW(arena, const ipsm_sample *, count);
    for (size_t i = 0; listed && i < count; i++)
        listed[i] = &sites[i];
    return listed;
}

bool ipsm_sites_predict(const ipsm_fit *fit, const ipsm_predictor *predictor,
                        const ipsm_sample *sites, size_t count, ipsm_site_results *results,
                        tile_arena *arena)
{
    site_pass pass = {{predictor, list_sites(sites, count, arena), fit->columns}, false, results};
    tile_worker worker = {0};
    tile_error no_memory;
    bool done = pass.all.sites && start_pass(&pass, count, arena);
    for (size_t block = 0; done && block < pass.all.block_count; block++)
        done = run_block(&pass, &worker, (int64_t)block, &no_memory) == TILE_OK;
    for (size_t i = 0; i < TILE_SCRATCH_COUNT; i++)
        tile_buffer_free(&worker.scratch[i]);
    return done;
}

tile_status ipsm_fit_at_samples(const ipsm_fit *fit, const ipsm_predictor *predictor,
                                const ipsm_sample *const *samples, size_t count, bool leave_out,
                                ipsm_site_results *results, tile_arena *arena)
{
    return run_pass(&(site_pass){{predictor, samples}, leave_out, results}, count, fit->pool, arena,
                    fit->error);
}

static void take_results(const ipsm_fit *fit, int target, const ipsm_site_results *results,
                         size_t count, double *const *values)
{
    const ipsm_source *sources = fit->targets[target].sources;
    const ipsm_output *outputs = sources->predictor->outputs;
    const float *uncertainty =
        results->rows + outputs[sources[IPSM_UNCERTAINTY].output].row * results->stride;
    for (size_t r = 0; r < ipsm_result_count(&fit->training.targets[target]); r++) {
        if (!values[r] || !sources[r].predictor)
            continue;
        const float *row = results->rows + outputs[sources[r].output].row * results->stride;
        for (size_t i = 0; i < count; i++)
            values[r][i] =
                ipsm_result_blanked(r) && uncertainty[i] > (float)fit->settings.max_uncertainty
                    ? NAN
                    : row[i];
    }
}

tile_status ipsm_fit_results(const ipsm_fit *fit, tile_pool *pool, const ipsm_sample *sites,
                             size_t count, double **const *values, tile_error *error)
{
    tile_status status = TILE_OK;
    for (int p = 0; p < fit->predictor_count && status == TILE_OK; p++) {
        tile_arena arena = {0};
        const ipsm_sample **listed = list_sites(sites, count, &arena);
        ipsm_site_results results;
        status =
            listed ? run_pass(
                         &(site_pass){{fit->predictors[p], listed, fit->columns}, false, &results},
                         count, pool, &arena, error)
                   : tile_no_memory(error);
        for (int t = 0; t < fit->training.target_count && status == TILE_OK; t++)
            if (fit->targets[t].sources->predictor == fit->predictors[p])
                take_results(fit, t, &results, count, values[t]);
        tile_arena_clear(&arena);
    }
    return status;
}

tile_status ipsm_fit_predict(const ipsm_fit *fit, const ipsm_sample *sites, size_t count,
                             ipsm_estimate *estimates)
{
    tile_arena arena = {0};
    int targets = fit->training.target_count;
    double ***values = TILE_NEW(&arena, double **, targets);
    for (int t = 0; t < targets && !arena.failed; t++) {
        values[t] = TILE_NEW(&arena, double *, ipsm_result_count(&fit->training.targets[t]));
        for (size_t r = 0; values[t] && r <= IPSM_UPPER; r++)
            values[t][r] = TILE_NEW(&arena, double, count);
    }
    tile_status status = !values || arena.failed
                             ? tile_no_memory(fit->error)
                             : ipsm_fit_results(fit, fit->pool, sites, count, values, fit->error);
    for (int t = 0; t < targets && status == TILE_OK; t++) {
        bool limits = fit->targets[t].sources[IPSM_LOWER].predictor;
        for (size_t i = 0; i < count; i++)
            *estimates++ = (ipsm_estimate){
                values[t][IPSM_PREDICTION][i], limits ? values[t][IPSM_LOWER][i] : NAN,
                limits ? values[t][IPSM_UPPER][i] : NAN, values[t][IPSM_UNCERTAINTY][i]};
    }
    tile_arena_clear(&arena);
    return status;
}
