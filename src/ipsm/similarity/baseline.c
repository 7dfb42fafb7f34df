// The paper's kernels on the CPU, and the tables that they need on every back end.
#include "ipsm/similarity/kernels.h"

#include <string.h>
#include <tgmath.h>

// One text serves both back ends.
#define global
#include "kernels/paper.cl" // NOLINT(bugprone-suspicious-include)

// A device must hold a similarity for each sample in private memory.
enum {
    MOST_PAPER_SAMPLES = 20000,
    MOST_NAIVE_GRID_CELLS = 1 << 22
};

// Squared differences; about a quarter of an hour on two cores.
static const double MOST_NAIVE_STEPS = 2e12;

static tile_status collect_area(ipsm_model *model, ipsm_survey *survey)
{
    ma_engine *engine = survey->engine;
    tile_error *error = &survey->job->error;
    size_t cells = tile_cells(tile_whole(tile_grid_shape(&engine->stack.grid))),
           layers = (size_t)survey->count;
    double steps =
        (double)survey->cells * (double)survey->cells * (double)model->count * survey->count;
    if (steps > MOST_NAIVE_STEPS || cells > MOST_NAIVE_GRID_CELLS)
        return tile_fail(
            error,
            "--kernel naive would take hours for %lld cells and %zu samples: it takes at most %.0e "
            "steps (cells x cells x samples x layers) on a grid of at most %d cells",
            (long long)survey->cells, model->count, MOST_NAIVE_STEPS, MOST_NAIVE_GRID_CELLS);
    int64_t *all = TILE_NEW(&survey->arena, int64_t, cells);
    ma_node **rasters = TILE_NEW(&survey->arena, ma_node *, layers + 1);
    model->area = TILE_NEW(&survey->arena, float, cells *(layers + 1));
    if (survey->arena.failed)
        return tile_no_memory(error);
    for (size_t i = 0; i < cells; i++)
        all[i] = (int64_t)i;
    for (size_t k = 0; k < layers; k++)
        rasters[k] = survey->covariates[k].node;
    rasters[layers] = survey->area;
    ma_node *probe = ma_probe(&engine->graph, rasters, survey->count + 1, all, cells, model->area);
    TILE_TRY(ma_run(engine, &probe, 1, error));
    for (const float *row = model->area; row < model->area + cells * (layers + 1);
         row += layers + 1)
        if (!isnan(row[layers]))
            memmove(model->area + model->area_cells++ * layers, row, layers * sizeof *row);
    return TILE_OK;
}

tile_status ipsm_model_prepare_baseline(ipsm_model *model, ipsm_survey *survey)
{
    size_t layers = (size_t)survey->count;
    if (model->count > MOST_PAPER_SAMPLES)
        return tile_fail(&survey->job->error, "the paper's kernels take at most %d samples",
                         MOST_PAPER_SAMPLES);
    model->rows = TILE_NEW(&survey->arena, float, model->count *layers);
    model->weights = TILE_NEW(&survey->arena, float, model->count);
    model->layers = TILE_NEW(&survey->arena, float, 3 * layers);
    if (survey->arena.failed)
        return tile_no_memory(&survey->job->error);
    for (size_t i = 0; i < model->count; i++) {
        memcpy(model->rows + i * layers, model->samples[i]->covariates, layers * sizeof(float));
        model->weights[i] = (float)model->samples[i]->weight;
    }
    for (size_t k = 0; k < layers; k++) {
        model->layers[3 * k] = (float)survey->covariates[k].mean;
        model->layers[3 * k + 1] = (float)survey->covariates[k].sd;
        model->layers[3 * k + 2] = survey->covariates[k].categorical;
    }
    return model->kernel == IPSM_NAIVE ? collect_area(model, survey) : TILE_OK;
}

void ipsm_baseline_transpose(const ipsm_model *model, const ipsm_packing *packing, const float *in,
                             float *rows)
{
    for (size_t i = 0; i < packing->cells; i++)
        for (size_t k = 0; k < (size_t)model->continuous_count; k++)
            *rows++ = in[k * packing->stride + i];
}

bool ipsm_baseline(const ipsm_model *model, const ipsm_packing *packing, const float *in,
                   float *out, tile_buffer *scratch)
{
    size_t layers = (size_t)model->continuous_count;
    float *similarities =
        tile_buffer_reserve(scratch, (model->count + packing->cells * layers) * sizeof(float));
    if (!similarities)
        return false;
    float *rows = similarities + model->count;
    ipsm_baseline_transpose(model, packing, in, rows);
    for (size_t i = 0; i < packing->cells; i++) {
        compare(rows + i * layers, model->rows, (int)model->count, model->layers, (int)layers,
                model->area, (int)model->area_cells, similarities);
        conclude(similarities, (int)model->count, model->weights, model->min_similarity,
                 model->values, &model->targets->lowest, model->target_count, out + i,
                 (long)packing->stride);
    }
    return true;
}
