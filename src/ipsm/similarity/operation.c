// iPSM as a Global operation of the engine.
#include "ipsm/similarity/kernels.h"
#include "mapalg/opencl/device.h"

#include <math.h>

// Packed cells are to stay in a core's L2 cache.
enum {
    MOST_CELLS = 4096,
    FEWEST_CELLS = 512,
    PACKED_BYTES = 384 << 10
};

// Cell-sample-layer steps that one core does in a second, by tier.
static const double STEPS_PER_SECOND[TILE_TIERS] = {5e9, 1.5e10, 2.5e10};
static const double BASELINE_STEPS_PER_SECOND = 2e8;

typedef struct {
    _Alignas(64) ipsm_packing packing;
    tile_buffer rows;
} workspace;

typedef struct {
    workspace *spaces; // by worker
    ipsm_device_model *loaded[MA_MAX_DEVICES];
} state;

static const ipsm_model *model_of(const ma_call *call)
{
    return *(const ipsm_model **)call->parameters;
}

static tile_status start(ma_call *call, tile_error *error)
{
    state *own = call->state;
    own->spaces = TILE_NEW(&call->arena, workspace, call->engine->pool.size);
    return own->spaces ? TILE_OK : tile_no_memory(error);
}

static tile_status attach(ma_call *call, ma_device *device, tile_error *error)
{
    return ipsm_device_model_load(&((state *)call->state)->loaded[ma_device_number(device)],
                                  model_of(call), device, &call->arena, error);
}

static bool compute_on_cpu(const ipsm_model *model, workspace *space, const ma_tile *tile)
{
    const ipsm_packer *packer = TILE_DISPATCH(ipsm_packer_loops);
    bool tuned = model->kernel == IPSM_TUNED;
    ipsm_cpu_kernel *kernel = tuned ? TILE_DISPATCH(ipsm_tuned) : ipsm_baseline;
    ipsm_packing *packing = &space->packing;
    size_t rows = (size_t)model->continuous_count + (size_t)ipsm_model_outputs(model);
    size_t cells =
        TILE_MIN(TILE_MAX(PACKED_BYTES / sizeof(float) / rows, FEWEST_CELLS), MOST_CELLS);
    for (int row = 0; row < tile->window.height;) {
        if (!packer->plan(packing, model, tile, &row, cells, tuned ? MA_SLACK : 1))
            return false;
        float *in = tile_buffer_reserve(&space->rows, rows * packing->stride * sizeof(float));
        if (!in)
            return false;
        float *out = in + (size_t)model->continuous_count * packing->stride;
        packer->gather(packing, model, tile, in);
        if (!kernel(model, packing, in, out, &tile->worker->scratch[TILE_SCRATCH_OPERATION]))
            return false;
        packer->scatter(packing, model, tile, out);
    }
    return true;
}

static tile_status compute(ma_call *call, ma_tile *tile, tile_error *error)
{
    const state *own = call->state;
    workspace *space = &own->spaces[tile->worker->index];
    for (int i = 0; i < call->node->count; i++)
        if (tile->inputs[i].uniform && isnan(*tile->inputs[i].cells)) {
            for (int k = 0; k < call->signature.rasters; k++)
                tile_plane_fill(&tile->outputs[k], tile->window, NAN);
            return TILE_OK;
        }
    if (tile->lane)
        return ipsm_device_model_run(own->loaded[ma_lane_number(tile->lane)], &space->packing, tile,
                                     call->engine->settings.chunk, error);
    return compute_on_cpu(model_of(call), space, tile) ? TILE_OK : tile_no_memory(error);
}

static void release(ma_call *call)
{
    const state *own = call->state;
    for (int i = 0; own->spaces && i < call->engine->pool.size; i++) {
        ipsm_packing_free(&own->spaces[i].packing);
        tile_buffer_free(&own->spaces[i].rows);
    }
    for (int i = 0; i < MA_MAX_DEVICES; i++)
        ipsm_device_model_free(own->loaded[i]);
}

// Cells are taken to fall into groups as the samples do.
static double core_seconds(const ma_call *call)
{
    const ipsm_model *model = model_of(call);
    double partners = 0;
    for (size_t g = 0; g < model->group_count; g++) {
        double size = (double)(model->group_starts[g + 1] - model->group_starts[g]);
        partners += size * size / (double)model->count;
    }
    double steps = (double)model->survey->cells * partners *
                   (model->continuous_count + 4 + ipsm_model_outputs(model) / 3.0);
    if (model->kernel == IPSM_TUNED)
        return steps / STEPS_PER_SECOND[tile_tier_current()];
    return steps * (1 + (double)model->area_cells / 10) / BASELINE_STEPS_PER_SECOND;
}

static const ma_operation operation = {
    .name = "ipsm",
    .class = MA_GLOBAL,
    .parameter_size = sizeof(const ipsm_model *),
    .state_size = sizeof(state),
    .start = start,
    .attach = attach,
    .tile = compute,
    .release = release,
    .core_seconds = core_seconds,
};

ma_node *ipsm_apply_to_covariates(const ipsm_survey *survey, const ma_operation *applied,
                                  int results, const void *parameters)
{
    tile_arena arena = {0};
    ma_node **arguments = TILE_NEW(&arena, ma_node *, survey->count + 1), *call = NULL;
    if (arguments) {
        for (int i = 0; i < survey->count; i++)
            arguments[i] = survey->covariates[i].node;
        arguments[survey->count] = survey->mask;
        call = ma_apply(&survey->engine->graph, applied, (ma_signature){.rasters = results},
                        parameters, arguments, survey->count + (survey->mask != NULL));
    }
    tile_arena_clear(&arena);
    return call;
}

ma_node *ipsm_model_apply(const ipsm_model *model)
{
    return ipsm_apply_to_covariates(model->survey, &operation, ipsm_model_outputs(model), &model);
}
