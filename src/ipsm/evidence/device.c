// Weighs the evidence on an OpenCL device.
#include "mapalg/opencl/device.h"
#include "ipsm/evidence/batch.h"

extern const char kernel_evidence[];

// Of one launch. A GPU that drives a display is reset after about two seconds in one.
static const double MOST_STEPS = 1e10;

struct ipsm_device_evidence {
    const ipsm_evidence *evidence;
    ma_kernel kernel;
    cl_mem records;
    size_t width; // cells of a work-item
    size_t group;
};

tile_status ipsm_device_evidence_load(ipsm_device_evidence **loaded, const ipsm_evidence *evidence,
                                      ma_device *device, tile_arena *arena, tile_error *error)
{
    ipsm_device_evidence *own = *loaded = TILE_NEW(arena, ipsm_device_evidence, 1);
    if (!own)
        return tile_no_memory(error);
    bool gpu = ma_device_describe(device)->gpu;
    *own = (ipsm_device_evidence){evidence, .width = gpu ? 2 : 16, .group = gpu ? 128 : 16};
    char options[128];
    snprintf(options, sizeof options,
             "-cl-denorms-are-zero -DWIDTH=%zu -DLAYERS=%d -DCONTINUOUS=%d -DTUNED=%d -DVALUED=%zu",
             own->width, evidence->survey->count, evidence->continuous_count, evidence->rule.tuned,
             evidence->partner_count + 1);
    TILE_TRY(ma_device_kernel(device, kernel_evidence, options, "weigh", &own->kernel, error));
    return ma_table_upload(device, evidence->records,
                           evidence->cases.count * evidence->record_size * sizeof(float),
                           &own->records, error);
}

void ipsm_device_evidence_free(ipsm_device_evidence *loaded)
{
    if (loaded)
        ma_table_free(loaded->records);
}

static tile_status find_buffers(const ipsm_evidence *evidence, const ipsm_batch *batch,
                                ma_lane *lane, ma_buffer **in, ma_buffer **out, tile_error *error)
{
    size_t row = batch->results.stride * sizeof(float);
    TILE_TRY(ma_lane_buffer(lane, MA_BUFFER_IN, row * ipsm_cell_rows(evidence), in, error));
    return ma_lane_buffer(lane, MA_BUFFER_OUT, row * ipsm_sum_rows(evidence), out, error);
}

tile_status ipsm_device_evidence_pin(const ipsm_device_evidence *loaded, ipsm_batch *batch,
                                     ma_lane *lane, tile_error *error)
{
    ma_buffer *in, *out;
    TILE_TRY(find_buffers(loaded->evidence, batch, lane, &in, &out, error));
    batch->cells = in->host;
    batch->sums = out->host;
    return TILE_OK;
}

tile_status ipsm_device_evidence_weigh(const ipsm_device_evidence *loaded, const ipsm_batch *batch,
                                       ma_lane *lane, size_t chunk, tile_error *error)
{
    const ipsm_evidence *evidence = loaded->evidence;
    ma_buffer *in, *out;
    TILE_TRY(find_buffers(evidence, batch, lane, &in, &out, error));
    size_t row = batch->results.stride * sizeof(float),
           items = batch->results.count / loaded->width;
    cl_int stride = (cl_int)(batch->results.stride / loaded->width), count = (cl_int)items;
    cl_int samples = (cl_int)evidence->cases.count, classes = (cl_int)evidence->class_count;
    const ma_argument arguments[] = {
        MA_ARGUMENT(in->memory),
        MA_ARGUMENT(out->memory),
        MA_ARGUMENT(stride),
        MA_ARGUMENT(count),
        MA_ARGUMENT(loaded->records),
        MA_ARGUMENT(samples),
        MA_ARGUMENT(classes),
        MA_ARGUMENT(evidence->limit),
        MA_ARGUMENT(evidence->closeness),
        MA_ARGUMENT(evidence->decay),
    };
    if (chunk == 0)
        chunk = (size_t)(MOST_STEPS / (samples + 1.0) / (evidence->survey->count + 10)) + 1;
    chunk = tile_round_up(chunk, loaded->width * loaded->group) / loaded->width;
    TILE_TRY(ma_lane_upload(lane, in, 0, row * ipsm_cell_rows(evidence), error));
    for (size_t first = 0; first < items; first += chunk)
        TILE_TRY(ma_lane_launch(lane, &loaded->kernel, arguments, TILE_COUNT(arguments), first,
                                TILE_MIN(chunk, items - first), loaded->group, error));
    return ma_lane_download(lane, out, 0, row * ipsm_sum_rows(evidence), error);
}
