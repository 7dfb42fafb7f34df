// Describes a dataset's grid, and its bands as layers.
#include "base/secrets.h"
#include "tiling/input/parts.h"

#include <cpl_conv.h>
#include <cpl_minixml.h>
#include <cpl_string.h>
#include <math.h>

bool tile_describe_grid(tile_grid *grid, GDALDatasetH dataset, tile_arena *arena)
{
    *grid = (tile_grid){.width = GDALGetRasterXSize(dataset),
                        .height = GDALGetRasterYSize(dataset),
                        .crs = tile_arena_format(arena, "%s", GDALGetProjectionRef(dataset))};
    double *t = grid->transform;
    if (GDALGetGeoTransform(dataset, t) != CE_None)
        memcpy(t, (double[]){0, 1, 0, grid->height, 0, -1}, sizeof grid->transform);
    if (!(t[5] > 0) || t[2] != 0 || t[4] != 0)
        return false;
    t[3] += t[5] * grid->height;
    t[5] = -t[5];
    return true;
}

// A password or a URL's query is no part of the name.
static const char *stem_of_path(const char *path, tile_arena *arena)
{
    const char *inner = STARTS_WITH(path, "/vsicurl?") ? strstr(path, "url=") : NULL;
    char *plain = inner ? CPLUnescapeString(inner, NULL, CPLES_URL) : CPLStrdup(path);
    if (inner)
        plain[strcspn(plain, "&")] = '\0';
    const char *stem = tile_arena_format(arena, "%s", CPLGetBasename(tile_drop_secrets(plain)));
    CPLFree(plain);
    return stem;
}

bool tile_has_driver(GDALDatasetH dataset, const char *name)
{
    return EQUAL(GDALGetDriverShortName(GDALGetDatasetDriver(dataset)), name);
}

void tile_describe_storage(tile_layer *layer, GDALDatasetH dataset)
{
    GDALRasterBandH band = GDALGetRasterBand(dataset, layer->band);
    layer->type = GDALGetRasterDataType(band);
    GDALGetBlockSize(band, &layer->stored.width, &layer->stored.height);
    const char *bits = GDALGetMetadataItem(band, "NBITS", "IMAGE_STRUCTURE");
    layer->half_floats =
        GDALDataTypeIsFloating(layer->type) &&
        ((bits && EQUAL(bits, "16")) || GDALGetDataTypeSizeBytes(layer->type) == 2);

    const char *interleave = GDALGetMetadataItem(dataset, "INTERLEAVE", "IMAGE_STRUCTURE");
    bool alone = GDALGetRasterCount(dataset) == 1 || (interleave && EQUAL(interleave, "BAND"));
    layer->by_block = alone && tile_has_driver(dataset, "GTiff");
    layer->block = layer->stored;
}

static void describe_band(tile_layer *layer, GDALDatasetH dataset, tile_arena *arena)
{
    GDALRasterBandH band = GDALGetRasterBand(dataset, layer->band);
    tile_describe_storage(layer, dataset);
    const char *pixel_type = GDALGetMetadataItem(band, "PIXELTYPE", "IMAGE_STRUCTURE");
    layer->signed_bytes = layer->type == GDT_Byte && pixel_type && EQUAL(pixel_type, "SIGNEDBYTE");
    int flags = GDALGetMaskFlags(band);
    layer->masked = !(flags & (GMF_ALL_VALID | GMF_ALPHA)) && flags != GMF_NODATA;

    int declared = 0;
    double nodata = GDALGetRasterNoDataValue(band, &declared);
    layer->nodata = declared ? nodata : NAN;
    layer->fill = NAN;
    layer->scale = GDALGetRasterScale(band, NULL);
    layer->offset = GDALGetRasterOffset(band, NULL);
    const char *units = GDALGetRasterUnitType(band);
    layer->units = *units ? tile_arena_format(arena, "%s", units) : NULL;
    tile_describe_classes(layer, band, arena);
    if (tile_has_driver(dataset, "SAGA"))
        tile_describe_saga(layer, dataset);
}

// A VRT's band that is one whole file is best read in that file's blocks. Returns the file's
// stem, or NULL for any other band.
static const char *look_through(tile_layer *layer, GDALRasterBandH band, tile_arena *arena)
{
    char **sources = GDALGetMetadata(band, "vrt_sources");
    const char *text = CSLCount(sources) == 1 ? strchr(sources[0], '<') : NULL;
    CPLXMLNode *source = text ? CPLParseXMLString(text) : NULL;
    if (!source)
        return NULL;
    long width = strtol(CPLGetXMLValue(source, "SourceProperties.BlockXSize", "0"), NULL, 10);
    long height = strtol(CPLGetXMLValue(source, "SourceProperties.BlockYSize", "0"), NULL, 10);
    const tile_grid *grid = &layer->file->grid;
    if (width > 0 && height > 0)
        layer->stored =
            (tile_shape){(int)TILE_MIN(width, grid->width), (int)TILE_MIN(height, grid->height)};
    const char *path = CPLGetXMLValue(source, "SourceFilename", NULL);
    const char *stem = path ? stem_of_path(path, arena) : NULL;
    CPLDestroyXMLNode(source);
    return stem;
}

// A part of a file, such as NETCDF:"climate.nc":rain, goes by the part's name.
static const char *stem_of(const tile_file *file, tile_arena *arena)
{
    VSIStatBufL info;
    const char *source = tile_drop_secrets(tile_arena_format(arena, "%s", file->source));
    const char *part = source ? strrchr(source, ':') : NULL;
    if (part && VSIStatL(file->source, &info) != 0)
        return tile_arena_format(arena, "%s", CPLGetBasename(part + 1));
    return stem_of_path(file->path, arena);
}

static void name_layers(tile_layer *layers, int count, GDALDatasetH dataset, tile_arena *arena)
{
    const char *stem = stem_of(layers->file, arena);
    const char **sources = TILE_NEW(arena, const char *, count);
    for (int i = 0; i < count && sources && tile_is_stored_vrt(dataset); i++)
        sources[i] = look_through(&layers[i], GDALGetRasterBand(dataset, i + 1), arena);
    for (int i = 0; i < count && !arena->failed; i++) {
        const char *name = GDALGetDescription(GDALGetRasterBand(dataset, i + 1));
        int sharing = 0;
        for (int k = 0; k < count && sources[i] && sharing < 2; k++)
            sharing += sources[k] && EQUAL(sources[i], sources[k]);
        if (count == 1)
            layers[i].name = stem;
        else if (name[0] || sharing == 1)
            layers[i].name = tile_arena_format(arena, "%s", name[0] ? name : sources[i]);
        else
            layers[i].name = tile_arena_format(arena, "%s_%d", stem, i + 1);
    }
}

tile_status tile_describe_layers(tile_stack *stack, tile_file *file, GDALDatasetH dataset,
                                 tile_layer *layers, int *count, tile_error *error)
{
    // A damaged header or VRT may open all the same, without some of its parts.
    if (CPLGetLastErrorType() >= CE_Failure && tile_has_driver(dataset, "VRT"))
        return tile_fail(error, "cannot open the raster %s (%s)", file->path, CPLGetLastErrorMsg());
    int alpha;
    TILE_TRY(tile_find_alpha(file, dataset, &alpha, error));
    *count = GDALGetRasterCount(dataset) - (alpha > 0);
    for (int i = 0; i < *count; i++) {
        layers[i].file = file;
        layers[i].band = i + 1;
        layers[i].alpha = alpha;
        describe_band(&layers[i], dataset, &stack->arena);
        if (GDALDataTypeIsComplex(layers[i].type))
            return tile_fail(error, "%s holds complex numbers", file->path);
    }
    name_layers(layers, *count, dataset, &stack->arena);
    for (int i = 0; i < *count; i++)
        layers[i].block = layers[i].stored;
    TILE_TRY(tile_visit_sources(dataset, tile_check_hidden_saga, layers, error));
    return stack->arena.failed ? tile_no_memory(error) : TILE_OK;
}
