// The one Global operation of the engine that carries a method's predictor over rasters.
#include "ipsm/methods/engine/device.h"
#include "ipsm/methods/engine/packing.h"
#include "ipsm/methods/fit.h"

#include <math.h>

// On the CPU a batch is to stay in a core's L2 cache. A device wants many cells at once.
enum {
    FEWEST_CELLS = 512,
    BATCH_BYTES = 384 << 10,
    FEWEST_DEVICE_CELLS = 1 << 16,
    DEVICE_BATCH_BYTES = 16 << 20
};

// Of one core, by tier.
static const double STEPS_PER_SECOND[TILE_TIERS] = {5e9, 1.5e10, 2.5e10};

typedef struct {
    _Alignas(64) ipsm_packing packing;
    tile_buffer rows;
} worker_batch;

typedef struct {
    worker_batch *workers;
    ipsm_loaded_program *loaded[MA_MAX_DEVICES];
} applied_state;

static const ipsm_predictor *predictor_of(const ma_call *call)
{
    return ((const ipsm_application *)call->parameters)->predictor;
}

static tile_status start(ma_call *call, tile_error *error)
{
    applied_state *own = call->state;
    own->workers = TILE_NEW(&call->arena, worker_batch, call->engine->pool.size);
    return own->workers ? TILE_OK : tile_no_memory(error);
}

static tile_status attach(ma_call *call, ma_device *device, tile_error *error)
{
    if (!predictor_of(call)->steps->program)
        return TILE_OK;
    ipsm_loaded_program *loaded = TILE_NEW(&call->arena, ipsm_loaded_program, 1);
    ((applied_state *)call->state)->loaded[ma_device_number(device)] = loaded;
    return loaded ? ipsm_device_load(loaded, predictor_of(call), device, error)
                  : tile_no_memory(error);
}

static size_t batch_cells(const ipsm_predictor *predictor, bool on_device)
{
    size_t bytes = (predictor->input_rows + predictor->sum_rows +
                    (predictor->steps->conclude ? predictor->result_rows : 0)) *
                   sizeof(float);
    if (on_device)
        return TILE_MAX(DEVICE_BATCH_BYTES / bytes, FEWEST_DEVICE_CELLS);
    if (predictor->steps->locate)
        return IPSM_LARGEST_BATCH; // so that each group has many
    return TILE_MIN(TILE_MAX(BATCH_BYTES / bytes, FEWEST_CELLS), IPSM_LARGEST_BATCH);
}

static tile_status compute_batch(const ma_call *call, ma_tile *tile, worker_batch *own,
                                 const ipsm_loaded_program *loaded, tile_error *error)
{
    const ipsm_predictor *predictor = predictor_of(call);
    const ipsm_steps *steps = predictor->steps;
    const ipsm_packer *packer = TILE_DISPATCH(ipsm_packer_loops);
    const ipsm_packing *packing = &own->packing;
    size_t stride = packing->stride, results = steps->conclude ? predictor->result_rows : 0;
    size_t rows = results + (loaded ? 0 : predictor->input_rows + predictor->sum_rows);
    float *memory = tile_buffer_reserve(&own->rows, (rows * stride + 1) * sizeof(float));
    if (!memory)
        return tile_no_memory(error);
    ipsm_batch batch = {.stride = stride,
                        .count = packing->cells,
                        .spans = packing->spans,
                        .span_count = packing->span_count};
    if (loaded) {
        TILE_TRY(ipsm_device_reserve(predictor, &batch, tile->lane, error));
    } else {
        batch.inputs = memory + results * stride;
        batch.sums = batch.inputs + predictor->input_rows * stride;
    }
    batch.results = steps->conclude ? memory : batch.sums;
    if (batch.count > 0) {
        packer->gather(packing, call->parameters, tile, batch.inputs);
        if (steps->prepare)
            steps->prepare(predictor, &batch);
        if (loaded)
            TILE_TRY(ipsm_device_compare(loaded, predictor, &batch, tile->lane,
                                         call->engine->settings.chunk, error));
        else if (!steps->compare(predictor, &batch, &tile->worker->scratch[TILE_SCRATCH_OPERATION]))
            return tile_no_memory(error);
        if (steps->conclude)
            steps->conclude(predictor, &batch);
    }
    packer->scatter(packing, predictor, tile, batch.results);
    return TILE_OK;
}

static bool is_empty(const ipsm_application *applied, const ma_tile *tile)
{
    int absent = 0;
    for (int i = 0; i < applied->covariate_count + applied->mask_count; i++) {
        bool null = tile->inputs[i].uniform && isnan(*tile->inputs[i].cells);
        if (null && (!applied->predictor->gaps || i == applied->covariate_count))
            return true;
        absent += null;
    }
    return absent > 0 && absent == applied->covariate_count;
}

static tile_status compute(ma_call *call, ma_tile *tile, tile_error *error)
{
    if (is_empty(call->parameters, tile)) {
        for (int k = 0; k < call->signature.rasters; k++)
            tile_plane_fill(&tile->outputs[k], tile->window, NAN);
        return TILE_OK;
    }
    const applied_state *state = call->state;
    worker_batch *own = &state->workers[tile->worker->index];
    const ipsm_loaded_program *loaded =
        tile->lane ? state->loaded[ma_lane_number(tile->lane)] : NULL;
    size_t cells = batch_cells(predictor_of(call), loaded);
    for (int row = 0; row < tile->window.height;) {
        if (!TILE_DISPATCH(ipsm_packer_loops)
                 ->plan(&own->packing, call->parameters, tile, &row, cells))
            return tile_no_memory(error);
        TILE_TRY(compute_batch(call, tile, own, loaded, error));
    }
    return TILE_OK;
}

static void release(ma_call *call)
{
    const applied_state *state = call->state;
    for (int i = 0; state->workers && i < call->engine->pool.size; i++) {
        ipsm_packing *packing = &state->workers[i].packing;
        tile_buffer *buffers[] = {&packing->run_memory,  &packing->sorted_memory,
                                  &packing->span_memory, &packing->group_memory,
                                  &packing->row_memory,  &state->workers[i].rows};
        for (size_t k = 0; k < TILE_COUNT(buffers); k++)
            tile_buffer_free(buffers[k]);
    }
    for (int i = 0; i < MA_MAX_DEVICES; i++)
        if (state->loaded[i])
            ipsm_device_unload(state->loaded[i]);
}

static double seconds_of(const ipsm_predictor *predictor, double cells)
{
    return cells * predictor->steps_per_cell * fmax(predictor->cpu_slowness, 1) /
           STEPS_PER_SECOND[tile_tier_current()];
}

static double core_seconds(const ma_call *call)
{
    const ipsm_application *applied = call->parameters;
    return applied->predictor->steps->program
               ? seconds_of(applied->predictor, (double)applied->cells)
               : 0;
}

double ipsm_fit_seconds(const ipsm_fit *fit, double cells)
{
    double seconds = 0;
    for (int i = 0; i < fit->predictor_count; i++)
        seconds += seconds_of(fit->predictors[i], cells);
    return seconds;
}

static const ma_operation operation = {
    .name = "ipsm",
    .class = MA_GLOBAL,
    .parameter_size = sizeof(ipsm_application),
    .state_size = sizeof(applied_state),
    .start = start,
    .attach = attach,
    .tile = compute,
    .release = release,
    .core_seconds = core_seconds,
};

// The graph takes calls with equal parameters for one, so all results of a predictor share it.
ma_node *ipsm_source_raster(const ipsm_fit *fit, const ipsm_inputs *inputs, ipsm_source source)
{
    ma_graph *graph = &inputs->engine->graph;

    ipsm_application applied = {source.predictor, &inputs->places, fit->training.covariate_count,
                                inputs->mask != NULL, inputs->cells};
    tile_arena arena = {0};
    ma_node **arguments = TILE_NEW(&arena, ma_node *, applied.covariate_count + 1), *call = NULL;
    if (arguments) {
        for (int k = 0; k < applied.covariate_count; k++)
            arguments[k] = inputs->covariates[fit->columns[k]].node;
        arguments[applied.covariate_count] = inputs->mask;
        call =
            ma_apply(graph, &operation, (ma_signature){.rasters = source.predictor->output_count},
                     &applied, arguments, applied.covariate_count + applied.mask_count);
    }
    tile_arena_clear(&arena);
    return ma_result(graph, call, source.output);
}

ma_node *ipsm_fit_raster(const ipsm_fit *fit, const ipsm_inputs *inputs, int target, size_t result)
{
    return ipsm_source_raster(fit, inputs, fit->targets[target].sources[result]);
}
