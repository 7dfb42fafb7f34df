// Opens rasters and folders of them, and keeps their layers.
#include "tiling/input/parts.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <string.h>
#include <sys/resource.h>

GDALDatasetH tile_open_raster(const char *source)
{
    // GDAL would leave an index beside a gzipped file.
    CPLSetThreadLocalConfigOption("CPL_VSIL_GZIP_WRITE_PROPERTIES", "NO");
    CPLErrorReset();
    return GDALOpenEx(source, GDAL_OF_RASTER | GDAL_OF_VERBOSE_ERROR, NULL, NULL, NULL);
}

// Half of the process's file handles are left for outputs, spills and GDAL itself.
static bool handles_to_spare(const tile_stack *stack)
{
    struct rlimit limit;
    rlim_t wanted = (rlim_t)(stack->file_count + 1) * (rlim_t)stack->pool->size;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && wanted <= limit.rlim_cur / 2;
}

static tile_status check_room(const tile_stack *stack, int more, const char *path,
                              tile_error *error)
{
    if (more > TILE_MAX_LAYERS - stack->count)
        return tile_fail(error, "with %s there are more layers than the limit of %d", path,
                         TILE_MAX_LAYERS);
    return TILE_OK;
}

static tile_status add_bands(tile_stack *stack, const char *path, const char *source,
                             GDALDatasetH dataset, tile_error *error)
{
    int count = GDALGetRasterCount(dataset);
    if (count == 0)
        return tile_fail(error, "%s has no raster bands", path);
    TILE_TRY(check_room(stack, count, path, error));
    tile_arena *arena = &stack->arena;
    tile_file *file = TILE_NEW(arena, tile_file, 1);
    tile_layer *layers = TILE_NEW(arena, tile_layer, count);
    size_t size = (size_t)(stack->count + count) * sizeof *stack->layers;
    if (arena->failed || !tile_buffer_reserve(&stack->list, size))
        return tile_no_memory(error);
    stack->layers = stack->list.data;
    *file = (tile_file){.path = tile_arena_format(arena, "%s", path),
                        .source = tile_arena_format(arena, "%s", source),
                        .handles = TILE_NEW(arena, GDALDatasetH, stack->pool->size),
                        .stays_open = handles_to_spare(stack),
                        .observer = stack->pool->observer};
    file->flipped = tile_describe_grid(&file->grid, dataset, arena);
    if (arena->failed)
        return tile_no_memory(error);
    TILE_TRY(tile_describe_layers(stack, file, dataset, layers, &count, error));
    TILE_TRY(tile_check_length(dataset, error));
    for (int i = 0; i < count; i++)
        stack->layers[stack->count++] = &layers[i];
    stack->file_count++;
    return TILE_OK;
}

// NetCDF files list the bounds and coordinates of their cells among their variables.
static bool is_about_axes(const char *source)
{
    static const char *const names[] = {":lat", ":lon", ":latitude", ":longitude", NULL};
    const char *name = strrchr(source, ':');
    return name && (CSLFindString((char **)names, name) >= 0 || strstr(name, "_bnds") ||
                    strstr(name, "_bounds"));
}

static tile_status add_source(tile_stack *stack, const char *path, const char *source,
                              char ***parts, tile_error *error)
{
    GDALDatasetH dataset = tile_open_raster(source);
    if (!dataset)
        return tile_fail(error, "cannot open the raster %s (%s)", path, CPLGetLastErrorMsg());
    tile_status status = TILE_OK;
    if (parts && GDALGetRasterCount(dataset) == 0)
        *parts = CSLDuplicate(GDALGetMetadata(dataset, "SUBDATASETS"));
    if (!parts || !*parts)
        status = add_bands(stack, path, source, dataset, error);
    GDALClose(dataset);
    return status;
}

tile_status tile_stack_add_file(tile_stack *stack, const char *path, const char *source,
                                tile_error *error)
{
    int before = stack->count;
    char **parts = NULL;
    tile_status status = add_source(stack, path, source, &parts, error);
    for (char **part = parts; part && *part && status == TILE_OK; part++) {
        const char *name = strstr(*part, "_NAME=");
        if (name && !is_about_axes(name))
            status = add_source(stack, path, name + strlen("_NAME="), NULL, error);
    }
    CSLDestroy(parts);
    TILE_TRY(status);
    if (stack->count == before)
        return tile_fail(error, "%s has no raster bands", path);
    return TILE_OK;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

// Goes by the ending, so that a damaged raster is an error rather than passed over.
static bool is_raster(const char *folder, const char *name)
{
    static const char *const endings[] = {"tif", "tiff", "vrt", "nc",  "asc", "img", "sdat", "grd",
                                          "rst", "bil",  "bsq", "jp2", "flt", "bip", "nc4",  NULL};
    if (name[0] == '.')
        return false;
    // An ArcInfo grid is a folder.
    VSIStatBufL info;
    return CSLFindString((char **)endings, CPLGetExtension(name)) >= 0 ||
           VSIStatL(CPLSPrintf("%s/%s/hdr.adf", folder, name), &info) == 0;
}

static tile_status add_folder(tile_stack *stack, const char *folder, tile_error *error)
{
    char **names = VSIReadDir(folder);
    int count = CSLCount(names), before = stack->count;
    if (count > 0)
        qsort(names, (size_t)count, sizeof *names, compare_names);
    int rasters = 0;
    for (int i = 0; i < count; i++)
        rasters += is_raster(folder, names[i]);
    tile_status status = check_room(stack, rasters, folder, error);
    for (int i = 0; i < count && status == TILE_OK; i++) {
        if (!is_raster(folder, names[i]))
            continue;
        char *path = CPLStrdup(CPLFormFilename(folder, names[i], NULL));
        status = tile_stack_add_file(stack, path, path, error);
        CPLFree(path);
    }
    CSLDestroy(names);
    if (status == TILE_OK && stack->count == before)
        return tile_fail(error, "the folder %s holds no rasters", folder);
    return status;
}

tile_status tile_stack_add(tile_stack *stack, const char *path, tile_error *error)
{
    VSIStatBufL info;
    if (VSIStatL(path, &info) == 0 && VSI_ISDIR(info.st_mode) &&
        !GDALIdentifyDriverEx(path, GDAL_OF_RASTER, NULL, NULL))
        return add_folder(stack, path, error);
    return tile_stack_add_file(stack, path, path, error);
}

void tile_stack_close(tile_stack *stack)
{
    for (int i = 0; i < stack->count; i++) {
        tile_file *file = stack->layers[i]->file;
        tile_codes_free(stack->layers[i]->codes);
        if (i > 0 && file == stack->layers[i - 1]->file)
            continue;
        for (int worker = 0; worker < stack->pool->size; worker++)
            if (file->handles[worker])
                GDALClose(file->handles[worker]);
        tile_warp_free(file->warp);
        if (file->temporary)
            VSIUnlink(file->source);
    }
    tile_buffer_free(&stack->list);
    tile_arena_clear(&stack->arena);
    *stack = (tile_stack){0};
}
