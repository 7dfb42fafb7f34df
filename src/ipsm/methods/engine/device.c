// Uploads a predictor's tables, and runs its kernel over batches.
#include "ipsm/methods/engine/device.h"

// Of one launch. A GPU that drives a display is reset after about two seconds in one.
static const double MOST_STEPS = 2e10;

enum {
    FIXED_ARGUMENTS = 5
};

tile_status ipsm_device_load(ipsm_loaded_program *loaded, const ipsm_predictor *predictor,
                             ma_device *device, tile_error *error)
{
    ipsm_device_program *program = &loaded->program;
    predictor->steps->program(predictor, ma_device_describe(device)->gpu, program);
    TILE_TRY(ma_device_kernel(device, program->source, program->options, program->name,
                              &loaded->kernel, error));
    for (size_t i = 0; i < program->table_count; i++)
        TILE_TRY(ma_table_upload(device, program->tables[i].data, program->tables[i].size,
                                 &loaded->tables[i], error));
    return TILE_OK;
}

void ipsm_device_unload(ipsm_loaded_program *loaded)
{
    for (size_t i = 0; i < IPSM_MAX_TABLES; i++)
        ma_table_free(loaded->tables[i]);
}

static tile_status find_buffers(const ipsm_predictor *predictor, const ipsm_batch *batch,
                                ma_lane *lane, ma_buffer **in, ma_buffer **out, tile_error *error)
{
    size_t row = batch->stride * sizeof(float);
    TILE_TRY(ma_lane_buffer(lane, MA_BUFFER_IN, row * (predictor->input_rows + 1), in, error));
    return ma_lane_buffer(lane, MA_BUFFER_OUT, row * predictor->sum_rows, out, error);
}

// The first row of the buffer is for the strips' spans, so that one transfer takes them too.
tile_status ipsm_device_reserve(const ipsm_predictor *predictor, ipsm_batch *batch, ma_lane *lane,
                                tile_error *error)
{
    ma_buffer *in, *out;
    TILE_TRY(find_buffers(predictor, batch, lane, &in, &out, error));
    batch->inputs = (float *)in->host + batch->stride;
    batch->sums = out->host;
    return TILE_OK;
}

static void list_strips(const ipsm_batch *batch, cl_int4 *strips)
{
    for (const ipsm_span *span = batch->spans; span < batch->spans + batch->span_count; span++)
        for (size_t i = 0; i < span->count; i += IPSM_STRIP)
            *strips++ = (cl_int4){{(cl_int)span->from, (cl_int)span->to, (cl_int)span->group}};
}

tile_status ipsm_device_compare(const ipsm_loaded_program *loaded, const ipsm_predictor *predictor,
                                const ipsm_batch *batch, ma_lane *lane, size_t chunk,
                                tile_error *error)
{
    const ipsm_device_program *program = &loaded->program;
    ma_buffer *in, *out;
    TILE_TRY(find_buffers(predictor, batch, lane, &in, &out, error));
    list_strips(batch, in->host);
    size_t row = batch->stride * sizeof(float), items = batch->count / program->width;
    TILE_TRY(ma_lane_upload(lane, in, 0, row * (predictor->compared_rows + 1), error));

    cl_int stride = (cl_int)(batch->stride / program->width), count = (cl_int)items, pass = 0;
    ma_argument arguments[FIXED_ARGUMENTS + 2 * IPSM_MAX_TABLES] = {
        MA_ARGUMENT(in->memory), MA_ARGUMENT(out->memory), MA_ARGUMENT(stride), MA_ARGUMENT(count),
        MA_ARGUMENT(pass)};
    size_t given = FIXED_ARGUMENTS;
    for (size_t i = 0; i < program->table_count; i++)
        arguments[given++] = MA_ARGUMENT(loaded->tables[i]);
    for (size_t i = 0; i < program->scalar_count; i++)
        arguments[given++] = (ma_argument){program->scalars[i].size, program->scalars[i].data};
    if (chunk == 0)
        chunk = (size_t)(MOST_STEPS / (predictor->steps_per_cell + 1)) + 1;
    chunk = tile_round_up(chunk, program->width * program->group) / program->width;
    for (; pass < TILE_MAX(program->passes, 1); pass++)
        for (size_t first = 0; first < items; first += chunk)
            TILE_TRY(ma_lane_launch(lane, &loaded->kernel, arguments, given, first,
                                    TILE_MIN(chunk, items - first), program->group, error));
    return ma_lane_download(lane, out, 0, row * predictor->sum_rows, error);
}
