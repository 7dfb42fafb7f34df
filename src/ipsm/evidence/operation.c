// Weighing the evidence as a Global operation of the engine. Cells go into batches in strips of
// MA_SLACK along a row, and strips without a cell to predict are skipped.
#include "ipsm/evidence/batch.h"
#include "ipsm/similarity/model.h"
#include "mapalg/opencl/device.h"

#include <math.h>
#include <string.h>

enum {
    STRIP = MA_SLACK,
    CELLS_ON_CPU = 1024,
    MOST_STRIPS = 8192,
    MOST_BATCH_BYTES = 16 << 20
};

// Cell-sample-layer steps that one core does in a second, by tier.
static const double STEPS_PER_SECOND[TILE_TIERS] = {5e9, 1.5e10, 2.5e10};

typedef struct {
    ipsm_device_evidence *loaded[MA_MAX_DEVICES];
} state;

typedef struct {
    int column, row;
} strip;

static const ipsm_panel *panel_of(const ma_call *call)
{
    return call->parameters;
}

static const ipsm_evidence *evidence_of(const ma_call *call)
{
    return &panel_of(call)->weighed;
}

static tile_status attach(ma_call *call, ma_device *device, tile_error *error)
{
    return ipsm_device_evidence_load(&((state *)call->state)->loaded[ma_device_number(device)],
                                     evidence_of(call), device, &call->arena, error);
}

static size_t batch_cells(const ipsm_evidence *evidence, bool on_device)
{
    size_t strips = MOST_BATCH_BYTES / (ipsm_batch_rows(evidence) * STRIP * sizeof(float)) + 1;
    return TILE_MIN(strips, on_device ? MOST_STRIPS : CELLS_ON_CPU / STRIP) * STRIP;
}

// False if the strip has no cell to predict.
static bool find_present(const ipsm_evidence *evidence, const ma_tile *tile, strip at, int length,
                         float *present)
{
    int layers = evidence->survey->count, counts[STRIP] = {0};
    for (int k = 0; k < layers; k++) {
        const float *cells = tile_row(&tile->inputs[k], at.row) + at.column;
        for (int i = 0; i < STRIP; i++)
            counts[i] += !isnan(cells[i]);
    }
    const float *mask =
        evidence->survey->mask ? tile_row(&tile->inputs[layers], at.row) + at.column : NULL;
    int needed = evidence->fill_gaps ? 1 : layers;
    bool found = false;
    for (int i = 0; i < STRIP; i++) {
        bool wanted = i < length && counts[i] >= needed && !(mask && isnan(mask[i]));
        present[i] = wanted ? (float)counts[i] / (float)layers : NAN;
        found = found || wanted;
    }
    return found;
}

static bool take_strip(const ipsm_evidence *evidence, const ma_tile *tile, strip at, float *cells,
                       size_t stride)
{
    int length = TILE_MIN(tile->window.width - at.column, STRIP);
    if (!find_present(evidence, tile, at, length, cells + IPSM_CELL_PRESENT * stride))
        return false;
    for (int k = 0; k < evidence->survey->count; k++)
        memcpy(cells + (size_t)(IPSM_CELL_LAYERS + k) * stride,
               tile_row(&tile->inputs[evidence->layers[k]], at.row) + at.column,
               STRIP * sizeof(float));
    int64_t first = (int64_t)(tile->window.row + at.row) * evidence->ground->grid->width +
                    tile->window.column + at.column;
    if (evidence->rule.tuned)
        ipsm_ground_place(evidence->ground, first, length, cells + IPSM_CELL_PLACE * stride,
                          stride);
    return true;
}

// Fills the batch from *next on, and moves that past what it took.
static void gather(const ipsm_evidence *evidence, const ma_tile *tile, strip *next,
                   ipsm_batch *batch, strip *strips)
{
    size_t count = 0;
    while (next->row < tile->window.height && count * STRIP < batch->results.count) {
        if (take_strip(evidence, tile, *next, batch->cells + count * STRIP, batch->results.stride))
            strips[count++] = *next;
        next->column += STRIP;
        if (next->column >= tile->window.width)
            *next = (strip){0, next->row + 1};
    }
    batch->results.count = count * STRIP;
}

static void scatter(const float *results, size_t count, const strip *strips, int width,
                    tile_plane *output)
{
    for (size_t i = 0; i < count; i++, results += STRIP) {
        float *cells = tile_row(output, strips[i].row) + strips[i].column;
        if (width - strips[i].column >= STRIP)
            memcpy(cells, results, STRIP * sizeof(float));
        else
            memcpy(cells, results, (size_t)(width - strips[i].column) * sizeof(float));
    }
    output->uniform = false;
}

// Each partner in turn takes the place of the first member in the sums.
static void conclude(const ipsm_panel *panel, const ma_tile *tile, const ipsm_batch *batch,
                     const strip *strips)
{
    size_t stride = batch->results.stride;
    tile_plane *output = tile->outputs;
    for (size_t m = 0; m < panel->count; m++) {
        if (m > 0)
            memcpy(batch->sums + IPSM_SUM_VALUES * stride,
                   batch->sums + (IPSM_SUM_VALUES + 2 * m) * stride, 2 * stride * sizeof(float));
        TILE_DISPATCH(ipsm_batch_conclude)(panel->members[m], batch);
        for (size_t k = 0; k < panel->result_count; k++)
            scatter(ipsm_result_row(&batch->results, panel->results[k]),
                    batch->results.count / STRIP, strips, tile->window.width, output++);
    }
}

static tile_status compute(ma_call *call, ma_tile *tile, tile_error *error)
{
    const ipsm_evidence *evidence = evidence_of(call);
    const ipsm_device_evidence *loaded =
        tile->lane ? ((const state *)call->state)->loaded[ma_lane_number(tile->lane)] : NULL;
    for (int k = 0; k < call->signature.rasters; k++)
        tile_plane_fill(&tile->outputs[k], tile->window, NAN);
    strip strips[MOST_STRIPS];
    for (strip next = {0}; next.row < tile->window.height;) {
        ipsm_batch batch;
        if (!ipsm_batch_start(&batch, evidence, batch_cells(evidence, loaded), tile->worker))
            return tile_no_memory(error);
        if (loaded)
            TILE_TRY(ipsm_device_evidence_pin(loaded, &batch, tile->lane, error));
        gather(evidence, tile, &next, &batch, strips);
        if (batch.results.count == 0)
            break;
        TILE_DISPATCH(ipsm_batch_prepare)(evidence, &batch);
        if (loaded)
            TILE_TRY(ipsm_device_evidence_weigh(loaded, &batch, tile->lane,
                                                call->engine->settings.chunk, error));
        else
            TILE_DISPATCH(ipsm_batch_weigh)(evidence, &batch);
        conclude(panel_of(call), tile, &batch, strips);
    }
    return TILE_OK;
}

static void release(ma_call *call)
{
    for (int i = 0; i < MA_MAX_DEVICES; i++)
        ipsm_device_evidence_free(((state *)call->state)->loaded[i]);
}

static double core_seconds(const ma_call *call)
{
    const ipsm_evidence *evidence = evidence_of(call);
    return (double)evidence->survey->cells * (double)evidence->cases.count *
           (evidence->survey->count + 10) / STEPS_PER_SECOND[tile_tier_current()];
}

static const ma_operation operation = {
    .name = "evidence",
    .class = MA_GLOBAL,
    .parameter_size = sizeof(ipsm_panel),
    .state_size = sizeof(state),
    .attach = attach,
    .tile = compute,
    .release = release,
    .core_seconds = core_seconds,
};

ma_node *ipsm_panel_apply(const ipsm_panel *panel)
{
    return ipsm_apply_to_covariates(panel->weighed.survey, &operation,
                                    (int)(panel->count * panel->result_count), panel);
}

ma_node *ipsm_evidence_apply(const ipsm_evidence *evidence, const size_t *results, size_t count)
{
    return ipsm_panel_apply(&(ipsm_panel){{evidence}, 1, results, count, *evidence});
}
