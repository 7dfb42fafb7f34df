// Opens rasters and folders of them, and keeps their layers.
#include "base/platform/files.h"
#include "base/platform/system.h"
#include "tiling/input/parts.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <string.h>

GDALDatasetH tile_open_raster(const char *source)
{
    CPLErrorReset();
    return GDALOpenEx(source, GDAL_OF_RASTER | GDAL_OF_VERBOSE_ERROR, NULL, NULL, NULL);
}

const char *tile_stack_scratch(tile_stack *stack)
{
    static atomic_uint serial;
    const char *folder = tile_arena_format(&stack->arena, "/vsimem/ipsm_stack_%u", serial++);
    if (folder) {
        VSIMkdir(folder, 0700);
        stack->scratch_folders = CSLAddString(stack->scratch_folders, folder);
    }
    return folder;
}

bool tile_warned_of_damage(void)
{
    static const char *const signs[] = {"IO error", "Premature end", "Corrupt JPEG", "Discarding"};
    for (size_t i = 0; i < TILE_COUNT(signs) && CPLGetLastErrorType() == CE_Warning; i++)
        if (strstr(CPLGetLastErrorMsg(), signs[i]))
            return true;
    return false;
}

void tile_file_relay_warning(tile_file *file)
{
    // Every stack from Earth Engine gets the one about its colours, which do not matter here.
    // Nor does a request that was made again.
    if (CPLGetLastErrorType() == CE_Warning && !strstr(CPLGetLastErrorMsg(), "ExtraSamples") &&
        !strstr(CPLGetLastErrorMsg(), "Retrying again") && !atomic_exchange(&file->warned, true))
        tile_note(file->observer, "gdal_warning(file, cause)", "GDAL warns of %s: %s", file->path,
                  CPLGetLastErrorMsg());
}

// Half of the process's file handles are left for outputs, spills and GDAL itself.
static bool handles_to_spare(const tile_stack *stack)
{
    return (size_t)(stack->file_count + 1) * (size_t)stack->pool->size <=
           tile_open_file_limit() / 2;
}

static tile_file *new_file(tile_stack *stack, const char *path, const char *source, int bands)
{
    tile_arena *arena = &stack->arena;
    tile_file *file = TILE_NEW(arena, tile_file, 1);
    if (!file)
        return NULL;
    *file = (tile_file){.earlier = stack->last_file,
                        .path = tile_arena_format(arena, "%s", path),
                        .source = tile_arena_format(arena, "%s", source),
                        .handles = TILE_NEW(arena, GDALDatasetH, stack->pool->size),
                        .band_count = bands,
                        .readers = TILE_NEW(arena, int, bands),
                        .stays_open = handles_to_spare(stack),
                        .observer = stack->pool->observer};
    if (arena->failed)
        return NULL;
    stack->file_count++;
    return stack->last_file = file;
}

static tile_status unstack(tile_stack *stack, GDALDatasetH dataset, tile_layer *layers, int count,
                           tile_error *error)
{
    const char **paths = tile_vrt_unstack(dataset, layers, count, &stack->arena);
    for (int i = 0; i < count && paths; i++) {
        tile_file *file = new_file(stack, paths[i], paths[i], 1);
        if (!file)
            return tile_no_memory(error);
        file->grid = layers[i].file->grid;
        file->flipped = layers[i].file->flipped;
        tile_file_watch_path(file);
        layers[i].file = file;
    }
    return TILE_OK;
}

static bool shares_blocks(GDALDatasetH dataset, const tile_file *file)
{
    const char *interleave = GDALGetMetadataItem(dataset, "INTERLEAVE", "IMAGE_STRUCTURE");
    bool shares =
        file->band_count > 1 && (file->mosaic || (interleave && EQUAL(interleave, "PIXEL")));
    for (int band = 1; band < file->band_count && shares; band++)
        shares = GDALGetRasterDataType(GDALGetRasterBand(dataset, band)) ==
                 GDALGetRasterDataType(GDALGetRasterBand(dataset, band + 1));
    return shares;
}

// Finds the quickest way to the cells.
static tile_status choose_access(tile_stack *stack, GDALDatasetH dataset, tile_layer *layers,
                                 int count, tile_error *error)
{
    tile_file *file = layers->file;
    TILE_TRY(unstack(stack, dataset, layers, count, error));
    if (layers->file != file)
        return TILE_OK;
    // Any window of an array is as quick as another, so it suits the blocks of any file.
    if ((file->memory = tile_vrt_memory(dataset)))
        layers->block = layers->stored =
            (tile_shape){TILE_MIN(256, file->grid.width), TILE_MIN(16, file->grid.height)};
    tile_mosaic_find(stack, dataset, layers, count);
    if (!file->mosaic && !file->memory)
        TILE_TRY(tile_gaps_find(stack, file, dataset, error));
    if (shares_blocks(dataset, file) && !(file->interleaved = tile_bands_new(stack->pool->size)))
        return tile_no_memory(error);
    return TILE_OK;
}

tile_status tile_stack_check_room(const tile_stack *stack, int more, const char *path,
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
    TILE_TRY(tile_stack_check_room(stack, count, path, error));
    tile_arena *arena = &stack->arena;
    tile_file *file = new_file(stack, path, source, count);
    tile_layer *layers = TILE_NEW(arena, tile_layer, count);
    size_t size = (size_t)(stack->count + count) * sizeof *stack->layers;
    if (!file || !layers || !tile_buffer_reserve(&stack->list, size))
        return tile_no_memory(error);
    stack->layers = stack->list.data;
    tile_file_relay_warning(file);
    file->flipped = tile_describe_grid(&file->grid, dataset, arena);
    tile_file_relay_warning(file);
    if (arena->failed)
        return tile_no_memory(error);
    TILE_TRY(tile_describe_layers(stack, file, dataset, layers, &count, error));
    file->metadata = CSLDuplicate(GDALGetMetadata(dataset, NULL));
    tile_file_watch(file, dataset);
    TILE_TRY(tile_check_length(dataset, error));
    TILE_TRY(choose_access(stack, dataset, layers, count, error));
    for (int i = 0; i < count; i++)
        stack->layers[stack->count++] = &layers[i];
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

static GDALDatasetH open_whole(const char *source)
{
    GDALDatasetH dataset = tile_open_raster(source);
    if (!dataset || !tile_warned_of_damage())
        return dataset;
    GDALClose(dataset);
    return NULL;
}

static tile_status open_source(const tile_stack *stack, const char *path, const char *source,
                               GDALDatasetH *dataset, tile_error *error)
{
    tile_retry retry = {tile_clock()};
    while (!(*dataset = open_whole(source))) {
        tile_error_set(error, "cannot open the raster %s (%s)", path, CPLGetLastErrorMsg());
        // A server that gives the file now may have broken off before.
        if (!tile_is_remote(source) || tile_check_server(source, error) != TILE_OK ||
            retry.count > 0 || !tile_retry_pause(&retry, stack->pool->observer))
            return TILE_FAILED;
        tile_forget_remote_files();
    }
    return TILE_OK;
}

static tile_status add_source(tile_stack *stack, const char *path, const char *source,
                              char ***parts, tile_error *error)
{
    GDALDatasetH dataset;
    TILE_TRY(open_source(stack, path, source, &dataset, error));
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
    if (tile_url_in(source))
        TILE_TRY(tile_url_source(stack, tile_url_in(source), &source, error));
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

tile_status tile_stack_add(tile_stack *stack, const char *path, tile_error *error)
{
    if (tile_is_url(path))
        return tile_stack_add_file(stack, path, path, error);
    if (!(path = tile_arena_format(&stack->arena, "%s", tile_without_last_separator(path))))
        return tile_no_memory(error);
    bool polygons;
    TILE_TRY(tile_stack_add_polygon_layers(stack, path, &polygons, error));
    if (polygons)
        return TILE_OK;
    VSIStatBufL info;
    if (VSIStatL(path, &info) == 0 && VSI_ISDIR(info.st_mode) &&
        !GDALIdentifyDriverEx(path, GDAL_OF_RASTER, NULL, NULL))
        return tile_stack_add_folder(stack, path, error);
    // SAGA names a grid by its header, and GDAL by its cells.
    if (EQUAL(CPLGetExtension(path), "sgrd"))
        path = tile_arena_format(&stack->arena, "%s", CPLResetExtension(path, "sdat"));
    return path ? tile_stack_add_file(stack, path, path, error) : tile_no_memory(error);
}

void tile_stack_release(tile_stack *stack, const char *folder)
{
    for (tile_file *file = stack->last_file; file; file = file->earlier)
        for (int worker = 0; worker < stack->pool->size; worker++)
            if (STARTS_WITH(file->path, folder))
                tile_file_close_handle(file, worker);
}

void tile_stack_close(tile_stack *stack)
{
    tile_stack_release(stack, "");
    for (int i = 0; i < stack->count; i++)
        tile_codes_free(stack->layers[i]->codes);
    for (tile_file *file = stack->last_file; file; file = file->earlier) {
        tile_warp_free(file->warp);
        tile_bands_free(file->interleaved);
        CSLDestroy(file->metadata);
        CSLDestroy(file->tiles);
        CSLDestroy(file->watched);
        if (file->temporary)
            VSIUnlink(file->source);
    }
    for (char **folder = stack->scratch_folders; folder && *folder; folder++)
        VSIRmdirRecursive(*folder);
    CSLDestroy(stack->scratch_folders);
    tile_buffer_free(&stack->list);
    tile_arena_clear(&stack->arena);
    *stack = (tile_stack){0};
}
