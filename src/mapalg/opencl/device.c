// Finds and starts devices, and builds their kernels.
#include "mapalg/opencl/context.h"

#include <stdio.h>
#include <string.h>

// A program, or with `name` one of its kernels.
typedef struct ma_built {
    struct ma_built *next;
    const char *source, *options, *name;
    cl_program program;
    ma_kernel kernel;
} ma_built;

tile_status ma_device_check(const ma_device *device, cl_int code, const char *action,
                            tile_error *error)
{
    if (code == CL_SUCCESS)
        return TILE_OK;
    return tile_fail(error, "%s failed to %s (OpenCL error %d)", device->info.name, action, code);
}

static ma_device_info describe(cl_platform_id platform, cl_device_id id)
{
    ma_device_info info = {.id = id};
    cl_device_type type = 0;
    cl_ulong memory = 0, largest = 0;
    ma_cl.GetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof info.platform - 1, info.platform,
                          NULL);
    ma_cl.GetDeviceInfo(id, CL_DEVICE_NAME, sizeof info.name - 1, info.name, NULL);
    ma_cl.GetDeviceInfo(id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    ma_cl.GetDeviceInfo(id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof info.units, &info.units, NULL);
    ma_cl.GetDeviceInfo(id, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, NULL);
    ma_cl.GetDeviceInfo(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof largest, &largest, NULL);
    info.gpu = type & CL_DEVICE_TYPE_GPU;
    info.memory = (size_t)memory;
    info.largest_buffer = (size_t)largest;
    return info;
}

int ma_device_list(ma_device_info devices[MA_MAX_DEVICES])
{
    cl_platform_id platforms[16];
    cl_uint platform_count = 0;
    if (!ma_opencl_load() ||
        ma_cl.GetPlatformIDs(TILE_COUNT(platforms), platforms, &platform_count) != CL_SUCCESS)
        return 0;
    int count = 0;
    for (size_t p = 0; p < TILE_MIN(platform_count, TILE_COUNT(platforms)); p++) {
        cl_device_id ids[MA_MAX_DEVICES];
        cl_uint found = 0;
        if (ma_cl.GetDeviceIDs(platforms[p], CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU,
                               MA_MAX_DEVICES, ids, &found) != CL_SUCCESS)
            continue;
        for (cl_uint i = 0; i < found && count < MA_MAX_DEVICES; i++)
            devices[count++] = describe(platforms[p], ids[i]);
    }
    return count;
}

tile_status ma_device_find(bool gpu, int index, ma_device_info *info, tile_error *error)
{
    ma_device_info devices[MA_MAX_DEVICES];
    int count = ma_device_list(devices), of_kind = 0;
    for (int i = 0; i < count; i++)
        if (devices[i].gpu == gpu && of_kind++ == index) {
            *info = devices[i];
            return TILE_OK;
        }
    const char *kind = gpu ? "GPU" : "CPU";
    if (of_kind == 0)
        return tile_fail(error,
                         "there is no OpenCL %s device%s; `ipsm devices` lists the back ends", kind,
                         count ? "" : ", and no OpenCL driver");
    return tile_fail(error, "there is no OpenCL %s device %d; `ipsm devices` lists 0 to %d", kind,
                     index, of_kind - 1);
}

static tile_status start(ma_device *device, tile_error *error)
{
    TILE_TRY(ma_device_find(device->gpu, device->index, &device->info, error));
    cl_int code;
    device->context = ma_cl.CreateContext(NULL, 1, &device->info.id, NULL, NULL, &code);
    if (device->context)
        device->kernels = ma_cl.CreateCommandQueue(device->context, device->info.id,
                                                   CL_QUEUE_PROFILING_ENABLE, &code);
    TILE_TRY(ma_device_check(device, code, "start", error));
    return device->on_trial ? ma_device_try(device, error) : TILE_OK;
}

static void *start_apart(void *argument)
{
    ma_device *device = argument;
    device->start_status = start(device, &device->start_error);
    return NULL;
}

tile_status ma_device_open(ma_device **device, bool gpu, int index, int workers, bool trial,
                           tile_error *error)
{
    tile_arena arena = {0};
    ma_device *fresh = TILE_NEW(&arena, ma_device, 1);
    ma_lane *lanes = TILE_NEW(&arena, ma_lane, workers);
    if (arena.failed) {
        tile_arena_clear(&arena);
        return tile_no_memory(error);
    }
    *fresh = (ma_device){.gpu = gpu,
                         .on_trial = trial,
                         .index = index,
                         .lanes = lanes,
                         .lane_count = workers,
                         .arena = arena};
    pthread_mutex_init(&fresh->launching, NULL);
    // A GPU's context takes most of a second, which the first pass over the inputs hides.
    fresh->starting = pthread_create(&fresh->starter, NULL, start_apart, fresh) == 0;
    if (!fresh->starting)
        start_apart(fresh);
    *device = fresh;
    return TILE_OK;
}

tile_status ma_device_ready(ma_device *device, tile_error *error)
{
    if (device->starting)
        pthread_join(device->starter, NULL);
    device->starting = false;
    if (device->start_status != TILE_OK)
        *error = device->start_error;
    return device->start_status;
}

void ma_device_close(ma_device *device)
{
    if (!device)
        return;
    tile_error ignored;
    ma_device_ready(device, &ignored);
    if (device->kernels)
        ma_cl.Finish(device->kernels);
    for (int i = 0; i < device->lane_count; i++)
        ma_lane_close(&device->lanes[i]);
    for (ma_built *built = device->built; built; built = built->next) {
        if (built->name)
            ma_cl.ReleaseKernel(built->kernel.handle);
        else
            ma_cl.ReleaseProgram(built->program);
    }
    if (device->kernels)
        ma_cl.ReleaseCommandQueue(device->kernels);
    if (device->context)
        ma_cl.ReleaseContext(device->context);
    pthread_mutex_destroy(&device->launching);
    tile_arena_clear(&device->arena);
}

const ma_device_info *ma_device_describe(const ma_device *device)
{
    return &device->info;
}

int ma_device_number(const ma_device *device)
{
    return device->gpu ? device->index : MA_MAX_DEVICES - 1 - device->index;
}

double ma_device_seconds(const ma_device *device, tile_phase phase)
{
    double seconds = 0;
    bool busy = device && !device->starting && phase == TILE_COMPUTE;
    for (int i = 0; busy && i < device->lane_count; i++)
        seconds += device->lanes[i].kernel_seconds;
    return seconds;
}

static tile_status compile(ma_device *device, ma_built *built, tile_error *error)
{
    cl_int code;
    built->program = ma_cl.CreateProgramWithSource(device->context, 1, &built->source, NULL, &code);
    TILE_TRY(ma_device_check(device, code, "take a program", error));
    char options[1024];
    snprintf(options, sizeof options, "-cl-std=CL1.2 -w %s", built->options);
    if (ma_cl.BuildProgram(built->program, 1, &device->info.id, options, NULL, NULL) == CL_SUCCESS)
        return TILE_OK;
    size_t size = 0;
    ma_cl.GetProgramBuildInfo(built->program, device->info.id, CL_PROGRAM_BUILD_LOG, 0, NULL,
                              &size);
    char *log = TILE_NEW(&device->arena, char, size + 1);
    if (log)
        ma_cl.GetProgramBuildInfo(built->program, device->info.id, CL_PROGRAM_BUILD_LOG, size, log,
                                  NULL);
    ma_cl.ReleaseProgram(built->program);
    return tile_fail(error, "%s failed to build a kernel: %s", device->info.name, log ? log : "");
}

static tile_status find_program(ma_device *device, const char *source, const char *options,
                                ma_built **program, tile_error *error)
{
    for (*program = device->built; *program; *program = (*program)->next)
        if (!(*program)->name && strcmp((*program)->options, options) == 0 &&
            strcmp((*program)->source, source) == 0)
            return TILE_OK;
    ma_built *built = TILE_NEW(&device->arena, ma_built, 1);
    if (!built)
        return tile_no_memory(error);
    *built = (ma_built){.next = device->built,
                        .source = tile_arena_format(&device->arena, "%s", source),
                        .options = tile_arena_format(&device->arena, "%s", options)};
    if (device->arena.failed)
        return tile_no_memory(error);
    TILE_TRY(compile(device, built, error));
    *program = device->built = built;
    return TILE_OK;
}

tile_status ma_device_kernel(ma_device *device, const char *source, const char *options,
                             const char *name, ma_kernel *kernel, tile_error *error)
{
    ma_built *program;
    TILE_TRY(find_program(device, source, options, &program, error));
    for (const ma_built *built = device->built; built; built = built->next)
        if (built->name && built->program == program->program && strcmp(built->name, name) == 0) {
            *kernel = built->kernel;
            return TILE_OK;
        }
    ma_built *built = TILE_NEW(&device->arena, ma_built, 1);
    const char *own_name = tile_arena_format(&device->arena, "%s", name);
    if (device->arena.failed)
        return tile_no_memory(error);
    cl_int code;
    *kernel = (ma_kernel){ma_cl.CreateKernel(program->program, name, &code), 1};
    TILE_TRY(ma_device_check(device, code, "make a kernel", error));
    ma_cl.GetKernelWorkGroupInfo(kernel->handle, device->info.id, CL_KERNEL_WORK_GROUP_SIZE,
                                 sizeof kernel->group, &kernel->group, NULL);
    *built = (ma_built){
        .next = device->built, .name = own_name, .program = program->program, .kernel = *kernel};
    device->built = built;
    return TILE_OK;
}

tile_status ma_table_upload(ma_device *device, const void *data, size_t size, cl_mem *table,
                            tile_error *error)
{
    // OpenCL has no empty buffers.
    cl_int code;
    cl_mem_flags flags = CL_MEM_READ_ONLY | (size ? CL_MEM_COPY_HOST_PTR : 0);
    *table = ma_cl.CreateBuffer(device->context, flags, TILE_MAX(size, 4),
                                size ? (void *)data : NULL, &code);
    return ma_device_check(device, code, "store a table", error);
}

void ma_table_free(cl_mem table)
{
    if (table)
        ma_cl.ReleaseMemObject(table);
}
