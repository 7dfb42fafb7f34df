// Runs the kernels on an OpenCL device. The host packs a tile straight into pinned memory.
#include "mapalg/opencl/device.h"
#include "ipsm/similarity/kernels.h"

extern const char kernel_tuned[], kernel_paper[];

enum {
    TARGETS_AT_ONCE = 4,
    GROUP = 128,
    PRIVATE_BYTES = 256 << 10
};

// Of one launch. A GPU that drives a display is reset after about two seconds in one.
static const double MOST_STEPS = 2e10;

typedef enum {
    TARGETS,
    VALUES,
    SAMPLES,
    WEIGHTS,
    LAYERS,
    AREA,
    TABLES
} table;

struct ipsm_device_model {
    const ipsm_model *model;
    ma_kernel kernel;
    cl_mem tables[TABLES];
    size_t width; // cells of a work-item
    size_t group;
    size_t chunk;
};

static tile_status upload(ipsm_device_model *loaded, ma_device *device, tile_error *error)
{
    const ipsm_model *model = loaded->model;
    size_t count = model->count, layers = (size_t)model->continuous_count,
           targets = (size_t)model->target_count;
    bool tuned = model->kernel == IPSM_TUNED;
    const struct {
        const void *data;
        size_t floats;
    } tables[TABLES] = {
        [TARGETS] = {model->targets, 4 * targets},
        [VALUES] = {model->values, targets * count},
        [SAMPLES] = {tuned ? (const void *)model->terms : model->rows,
                     count * layers * (tuned ? 2 : 1)},
        [WEIGHTS] = {tuned ? model->penalties : model->weights, count},
        [LAYERS] = {model->layers, tuned ? 0 : 3 * layers},
        [AREA] = {model->area, model->area_cells * layers},
    };
    for (int i = 0; i < TABLES; i++)
        TILE_TRY(ma_table_upload(device, tables[i].data, tables[i].floats * sizeof(float),
                                 &loaded->tables[i], error));
    return TILE_OK;
}

static tile_status build_tuned(ipsm_device_model *loaded, ma_device *device, tile_error *error)
{
    const ipsm_model *model = loaded->model;
    bool classes = false, gpu = ma_device_describe(device)->gpu;
    for (int t = 0; t < model->target_count; t++)
        classes = classes || model->targets[t].classes != 0;
    loaded->width = gpu ? 4 : 16;
    loaded->group = gpu ? GROUP : 16;
    char options[128];
    snprintf(options, sizeof options,
             "-cl-denorms-are-zero -DWIDTH=%zu -DLAYERS=%d -DTARGETS=%d -DCOSTS=%d -DCLASSES=%d",
             loaded->width, model->continuous_count, TILE_MIN(model->target_count, TARGETS_AT_ONCE),
             model->weighted || model->min_similarity > 0, classes);
    return ma_device_kernel(device, kernel_tuned, options, "tuned", &loaded->kernel, error);
}

static tile_status build_paper(ipsm_device_model *loaded, ma_device *device, tile_error *error)
{
    // On a CPU, the private arrays of a whole work-group share one thread's stack.
    size_t length = tile_round_up(loaded->model->count, 64);
    loaded->width = 1;
    loaded->group = GROUP;
    while (!ma_device_describe(device)->gpu &&
           loaded->group * length * sizeof(float) > PRIVATE_BYTES)
        loaded->group /= 2;
    char options[32];
    snprintf(options, sizeof options, "-DSAMPLES=%zu", length);
    return ma_device_kernel(device, kernel_paper, options, "paper", &loaded->kernel, error);
}

tile_status ipsm_device_model_load(ipsm_device_model **loaded, const ipsm_model *model,
                                   ma_device *device, tile_arena *arena, tile_error *error)
{
    *loaded = TILE_NEW(arena, ipsm_device_model, 1);
    if (!*loaded)
        return tile_no_memory(error);
    double steps =
        (double)model->count * (model->continuous_count + 1) * (double)(model->area_cells + 1);
    **loaded = (ipsm_device_model){.model = model, .chunk = (size_t)(MOST_STEPS / steps) + 1};
    TILE_TRY((model->kernel == IPSM_TUNED ? build_tuned : build_paper)(*loaded, device, error));
    return upload(*loaded, device, error);
}

void ipsm_device_model_free(ipsm_device_model *loaded)
{
    for (int i = 0; loaded && i < TABLES; i++)
        ma_table_free(loaded->tables[i]);
}

// Returns the bytes to upload.
static size_t pack_tuned(const ipsm_device_model *loaded, const ipsm_packing *packing,
                         const ma_tile *tile, float *in)
{
    const ipsm_model *model = loaded->model;
    TILE_DISPATCH(ipsm_packer_loops)->gather(packing, model, tile, in);
    cl_int *range = (cl_int *)(in + (size_t)model->continuous_count * packing->stride);
    for (const ipsm_span *span = packing->spans; span < packing->spans + packing->span_count;
         span++)
        for (size_t i = 0; i < span->count; i += loaded->width) {
            *range++ = (cl_int)model->group_starts[span->group];
            *range++ = (cl_int)model->group_starts[span->group + 1];
        }
    return (size_t)((char *)range - (char *)in);
}

// Returns the bytes to upload, or 0 if there is no memory.
static size_t pack_paper(const ipsm_model *model, const ipsm_packing *packing, const ma_tile *tile,
                         float *in)
{
    size_t row = (size_t)model->continuous_count * sizeof(float);
    float *columns =
        tile_buffer_reserve(&tile->worker->scratch[TILE_SCRATCH_OPERATION], row * packing->stride);
    if (!columns)
        return 0;
    TILE_DISPATCH(ipsm_packer_loops)->gather(packing, model, tile, columns);
    ipsm_baseline_transpose(model, packing, columns, in);
    return row * packing->cells;
}

static tile_status launch(const ipsm_device_model *loaded, const ipsm_packing *packing,
                          ma_lane *lane, cl_mem in, cl_mem out, size_t chunk, tile_error *error)
{
    const ipsm_model *model = loaded->model;
    const cl_mem *tables = loaded->tables;
    size_t items = packing->cells / loaded->width;
    cl_int stride = (cl_int)(packing->stride / loaded->width), count = (cl_int)items, target = 0;
    cl_int samples = (cl_int)model->count, area_cells = (cl_int)model->area_cells;
    const ma_argument tuned[] = {MA_ARGUMENT(in),
                                 MA_ARGUMENT(out),
                                 MA_ARGUMENT(stride),
                                 MA_ARGUMENT(count),
                                 MA_ARGUMENT(tables[TARGETS]),
                                 MA_ARGUMENT(tables[VALUES]),
                                 MA_ARGUMENT(samples),
                                 MA_ARGUMENT(tables[SAMPLES]),
                                 MA_ARGUMENT(tables[WEIGHTS]),
                                 MA_ARGUMENT(model->limit),
                                 MA_ARGUMENT(target),
                                 MA_ARGUMENT(model->target_count)};
    const ma_argument paper[] = {tuned[0],
                                 tuned[1],
                                 tuned[2],
                                 tuned[3],
                                 tuned[4],
                                 tuned[5],
                                 tuned[6],
                                 tuned[7],
                                 tuned[8],
                                 MA_ARGUMENT(model->min_similarity),
                                 MA_ARGUMENT(tables[LAYERS]),
                                 MA_ARGUMENT(model->continuous_count),
                                 MA_ARGUMENT(model->target_count),
                                 MA_ARGUMENT(tables[AREA]),
                                 MA_ARGUMENT(area_cells)};
    bool is_tuned = model->kernel == IPSM_TUNED;
    chunk =
        tile_round_up(chunk ? chunk : loaded->chunk, loaded->width * loaded->group) / loaded->width;
    for (; target < (is_tuned ? model->target_count : 1); target += TARGETS_AT_ONCE)
        for (size_t first = 0; first < items; first += chunk)
            TILE_TRY(ma_lane_launch(lane, &loaded->kernel, is_tuned ? tuned : paper,
                                    is_tuned ? TILE_COUNT(tuned) : TILE_COUNT(paper), first,
                                    TILE_MIN(chunk, items - first), loaded->group, error));
    return TILE_OK;
}

tile_status ipsm_device_model_run(const ipsm_device_model *loaded, ipsm_packing *packing,
                                  const ma_tile *tile, size_t chunk, tile_error *error)
{
    const ipsm_model *model = loaded->model;
    const ipsm_packer *packer = TILE_DISPATCH(ipsm_packer_loops);
    int row = 0;
    if (!packer->plan(packing, model, tile, &row, SIZE_MAX, loaded->width))
        return tile_no_memory(error);
    size_t bytes = packing->stride * sizeof(float), outputs = (size_t)ipsm_model_outputs(model);
    ma_buffer *in, *out;
    TILE_TRY(ma_lane_buffer(tile->lane, MA_BUFFER_IN, bytes * (size_t)(model->continuous_count + 1),
                            &in, error));
    TILE_TRY(ma_lane_buffer(tile->lane, MA_BUFFER_OUT, bytes * outputs, &out, error));
    if (packing->cells > 0) {
        size_t size = model->kernel == IPSM_TUNED ? pack_tuned(loaded, packing, tile, in->host)
                                                  : pack_paper(model, packing, tile, in->host);
        if (size == 0)
            return tile_no_memory(error);
        TILE_TRY(ma_lane_upload(tile->lane, in, 0, size, error));
        TILE_TRY(launch(loaded, packing, tile->lane, in->memory, out->memory, chunk, error));
        TILE_TRY(ma_lane_download(tile->lane, out, 0, bytes * outputs, error));
    }
    packer->scatter(packing, model, tile, out->host);
    return TILE_OK;
}
