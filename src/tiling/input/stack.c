// Opens rasters and folders of them, and describes each band as a layer.
#include "tiling/input/stack.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>
#include <string.h>
#include <sys/resource.h>

static void describe_band(tile_layer *layer, GDALDatasetH dataset)
{
    GDALRasterBandH band = GDALGetRasterBand(dataset, layer->band);
    layer->type = GDALGetRasterDataType(band);
    GDALGetBlockSize(band, &layer->block.width, &layer->block.height);

    const char *interleave = GDALGetMetadataItem(dataset, "INTERLEAVE", "IMAGE_STRUCTURE");
    bool alone = GDALGetRasterCount(dataset) == 1 || (interleave && EQUAL(interleave, "BAND"));
    layer->by_block =
        alone && EQUAL(GDALGetDriverShortName(GDALGetDatasetDriver(dataset)), "GTiff");

    const char *pixel_type = GDALGetMetadataItem(band, "PIXELTYPE", "IMAGE_STRUCTURE");
    layer->signed_bytes = layer->type == GDT_Byte && pixel_type && EQUAL(pixel_type, "SIGNEDBYTE");
    layer->masked = GDALGetMaskFlags(band) & GMF_PER_DATASET;

    int declared = 0;
    double nodata = GDALGetRasterNoDataValue(band, &declared);
    layer->nodata = declared ? nodata : NAN;
    layer->scale = GDALGetRasterScale(band, NULL);
    layer->offset = GDALGetRasterOffset(band, NULL);
}

static const char *layer_name(tile_arena *arena, const char *path, GDALDatasetH dataset, int band)
{
    if (GDALGetRasterCount(dataset) == 1)
        return tile_arena_format(arena, "%s", CPLGetBasename(path));
    const char *description = GDALGetDescription(GDALGetRasterBand(dataset, band));
    if (description[0])
        return tile_arena_format(arena, "%s", description);
    return tile_arena_format(arena, "%s_%d", CPLGetBasename(path), band);
}

// Half of the process's file handles are left for outputs, spills and GDAL itself.
static bool handles_to_spare(const tile_stack *stack)
{
    struct rlimit limit;
    rlim_t wanted = (rlim_t)(stack->file_count + 1) * (rlim_t)stack->pool->size;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && wanted <= limit.rlim_cur / 2;
}

static tile_status add_bands(tile_stack *stack, const char *path, const char *source,
                             GDALDatasetH dataset, tile_error *error)
{
    int bands = GDALGetRasterCount(dataset);
    if (bands == 0)
        return tile_fail(error, "%s has no raster bands", path);
    tile_arena *arena = &stack->arena;
    tile_file *file = TILE_NEW(arena, tile_file, 1);
    tile_layer *layers = TILE_NEW(arena, tile_layer, bands);
    size_t size = (size_t)(stack->count + bands) * sizeof *stack->layers;
    if (arena->failed || !tile_buffer_reserve(&stack->list, size))
        return tile_no_memory(error);
    stack->layers = stack->list.data;
    *file = (tile_file){
        .path = tile_arena_format(arena, "%s", path),
        .source = tile_arena_format(arena, "%s", source),
        .grid = {.width = GDALGetRasterXSize(dataset),
                 .height = GDALGetRasterYSize(dataset),
                 .crs = tile_arena_format(arena, "%s", GDALGetProjectionRef(dataset))},
        .handles = TILE_NEW(arena, GDALDatasetH, stack->pool->size),
        .stays_open = handles_to_spare(stack),
    };
    if (GDALGetGeoTransform(dataset, file->grid.transform) != CE_None)
        memcpy(file->grid.transform, (double[]){0, 1, 0, file->grid.height, 0, -1},
               sizeof file->grid.transform);
    for (int i = 0; i < bands; i++) {
        layers[i].name = layer_name(arena, path, dataset, i + 1);
        layers[i].file = file;
        layers[i].band = i + 1;
        describe_band(&layers[i], dataset);
        if (GDALDataTypeIsComplex(layers[i].type))
            return tile_fail(error, "%s holds complex numbers", path);
    }
    if (arena->failed)
        return tile_no_memory(error);
    for (int i = 0; i < bands; i++)
        stack->layers[stack->count++] = &layers[i];
    stack->file_count++;
    return TILE_OK;
}

tile_status tile_stack_add_file(tile_stack *stack, const char *path, const char *source,
                                tile_error *error)
{
    CPLErrorReset();
    GDALDatasetH dataset =
        GDALOpenEx(source, GDAL_OF_RASTER | GDAL_OF_VERBOSE_ERROR, NULL, NULL, NULL);
    if (!dataset)
        return tile_fail(error, "cannot open the raster %s (%s)", path, CPLGetLastErrorMsg());
    tile_status status = add_bands(stack, path, source, dataset, error);
    GDALClose(dataset);
    return status;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

// Goes by the ending, so that a damaged raster is an error rather than passed over.
static bool is_raster_name(const char *name)
{
    static const char *const endings[] = {"tif", "tiff", "vrt", "nc",  "asc", "img", "sdat",
                                          "grd", "rst",  "bil", "bsq", "jp2", "flt", NULL};
    return name[0] != '.' && CSLFindString((char **)endings, CPLGetExtension(name)) >= 0;
}

static tile_status add_folder(tile_stack *stack, const char *folder, tile_error *error)
{
    char **names = VSIReadDir(folder);
    int count = CSLCount(names), before = stack->count;
    if (count > 0)
        qsort(names, (size_t)count, sizeof *names, compare_names);
    tile_status status = TILE_OK;
    for (int i = 0; i < count && status == TILE_OK; i++) {
        if (!is_raster_name(names[i]))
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
        if (i > 0 && file == stack->layers[i - 1]->file)
            continue;
        for (int worker = 0; worker < stack->pool->size; worker++)
            if (file->handles[worker])
                GDALClose(file->handles[worker]);
        if (strcmp(file->source, file->path) != 0)
            VSIUnlink(file->source);
    }
    tile_buffer_free(&stack->list);
    tile_arena_clear(&stack->arena);
    *stack = (tile_stack){0};
}
