// Settles an output's type, blocks and compression, and has GDAL write its metadata.
#include "tiling/output/geotiff.h"

#include "tiling/output/options.h"

#include <cpl_string.h>
#include <float.h>
#include <math.h>

enum {
    BLOCK_SIDE = 256,
    LOWEST_BLOCK = 16,
    MOST_NAMED_CODES = 65535
};

typedef struct {
    GDALDataType type;
    double lowest, highest, nodata;
} type_range;

static const type_range ranges[] = {
    {GDT_Byte, 0, UINT8_MAX, UINT8_MAX},          {GDT_UInt16, 0, UINT16_MAX, UINT16_MAX},
    {GDT_Int16, INT16_MIN, INT16_MAX, INT16_MIN}, {GDT_Int32, INT32_MIN, INT32_MAX, INT32_MIN},
    {GDT_UInt32, 0, UINT32_MAX, UINT32_MAX},      {GDT_Float64, -DBL_MAX, DBL_MAX, -FLT_MAX},
    {GDT_Float32, -FLT_MAX, FLT_MAX, -FLT_MAX},
};

GDALDataType tile_category_type(const tile_category *categories, size_t count)
{
    const type_range *range = ranges;
    for (size_t i = 0; i < count && range->type != GDT_Float64;) {
        double code = categories[i++].code;
        if (code < range->lowest || code > range->highest || code == range->nodata) {
            range++;
            i = 0;
        }
    }
    return range->type;
}

// Paul Tol's muted scheme, safe for colour-blind readers; later rounds are paler or darker.
GDALColorEntry tile_category_colour(size_t index)
{
    static const unsigned muted[] = {0xCC6677, 0x332288, 0xDDCC77, 0x117733, 0x88CCEE,
                                     0x882255, 0x44AA99, 0x999933, 0xAA4499};
    size_t round = index / TILE_COUNT(muted);
    double mix = round ? 0.2 + fmod(0.25 + 0.31 * (double)(round - 1), 0.5) : 0;
    short channel[3];
    for (int i = 0; i < 3; i++) {
        unsigned base = muted[index % TILE_COUNT(muted)] >> (16 - 8 * i) & 255;
        channel[i] = (short)(base * (1 - mix) + (round % 2 ? 255 * mix : 0));
    }
    return (GDALColorEntry){channel[0], channel[1], channel[2], 255};
}

// GeoTIFF has no place for category names, so GDAL keeps them in a sidecar. They also go into the
// band's metadata, which stays with the file.
static void name_categories(GDALRasterBandH band, const tile_output *output)
{
    bool paletted = output->type == GDT_Byte || output->type == GDT_UInt16;
    char **names = CPLCalloc(MOST_NAMED_CODES + 2, sizeof *names);
    GDALColorTableH colours = GDALCreateColorTable(GPI_RGB);
    int named = 0;
    for (size_t i = 0; i < output->category_count; i++) {
        const tile_category *category = &output->categories[i];
        GDALSetMetadataItem(band, CPLSPrintf("CLASS_%.0f", category->code), category->name, NULL);
        if (!paletted)
            continue;
        int code = (int)category->code;
        for (; named <= code; named++)
            names[named] = "";
        names[code] = (char *)category->name;
        GDALColorEntry colour = tile_category_colour(i);
        GDALSetColorEntry(colours, code, &colour);
    }
    if (paletted) {
        GDALSetRasterCategoryNames(band, names);
        GDALSetRasterColorTable(band, colours);
    }
    GDALDestroyColorTable(colours);
    CPLFree(names);
}

static void set_default(tile_layout *layout, const char *key, const char *value)
{
    if (!CSLFetchNameValue(layout->options, key))
        layout->options = CSLSetNameValue(layout->options, key, value);
}

// Whether every option is one whose effect on a block the writer knows.
static bool plain_options(char **options)
{
    static const char *const known[] = {"COMPRESS", "ZLEVEL",     "PREDICTOR", "BIGTIFF",
                                        "TILED",    "BLOCKXSIZE", "BLOCKYSIZE"};
    int count = 0;
    for (size_t i = 0; i < TILE_COUNT(known); i++)
        count += CSLFetchNameValue(options, known[i]) != NULL;
    return count == CSLCount(options);
}

// Two rows of blocks can be partly filled at a time.
int tile_block_height(size_t row_bytes, size_t memory)
{
    int height = BLOCK_SIDE;
    while (memory && height > LOWEST_BLOCK && 2 * (size_t)height * row_bytes > memory)
        height /= 2;
    return height;
}

static tile_status choose_options(tile_layout *layout, tile_error *error)
{
    const tile_output *output = &layout->output;
    TILE_TRY(tile_check_options("GTiff", output->options, output->path, error));
    for (char **option = output->options; option && *option; option++) {
        char *key = NULL;
        const char *value = CPLParseNameValue(*option, &key);
        if (key)
            layout->options = CSLSetNameValue(layout->options, key, value);
        CPLFree(key);
    }
    set_default(layout, "COMPRESS", "DEFLATE");
    const char *codec = CSLFetchNameValue(layout->options, "COMPRESS");
    bool raw = EQUAL(codec, "NONE"), deflate = EQUAL(codec, "DEFLATE");
    if (deflate)
        set_default(layout, "ZLEVEL", "1");
    if (deflate && output->type == GDT_Float32)
        set_default(layout, "PREDICTOR", "3");
    set_default(layout, "BIGTIFF", "IF_SAFER");
    set_default(layout, "TILED", "YES");
    layout->tiled = CPLFetchBool(layout->options, "TILED", true);
    if (layout->tiled) {
        size_t row = (size_t)layout->blocks.raster.width * layout->cell_size;
        int height =
            output->block_height ? output->block_height : tile_block_height(row, output->memory);
        set_default(layout, "BLOCKXSIZE", CPLSPrintf("%d", BLOCK_SIDE));
        set_default(layout, "BLOCKYSIZE", CPLSPrintf("%d", height));
    }

    const char *predictor = CSLFetchNameValueDef(layout->options, "PREDICTOR", "1");
    bool ours = plain_options(layout->options) &&
                EQUAL(predictor, deflate && output->type == GDT_Float32 ? "3" : "1");
    layout->codec = ours && raw ? TILE_RAW : ours && deflate ? TILE_DEFLATE : TILE_GDAL_CODEC;
    if (layout->codec == TILE_DEFLATE && output->type == GDT_Float32 &&
        !CSLFetchNameValue(output->options, "ZLEVEL"))
        layout->codec = TILE_QUICK_DEFLATE;
    layout->options = CSLSetNameValue(layout->options, "ENDIANNESS", "NATIVE");
    layout->options = CSLSetNameValue(layout->options, "SPARSE_OK", "YES");
    return TILE_OK;
}

static void describe(GDALDatasetH dataset, const tile_layout *layout, const tile_grid *grid)
{
    const tile_output *output = &layout->output;
    GDALRasterBandH band = GDALGetRasterBand(dataset, 1);
    if (grid)
        GDALSetGeoTransform(dataset, (double *)grid->transform);
    if (grid && grid->crs[0])
        GDALSetProjection(dataset, grid->crs);
    if (output->metadata)
        GDALSetMetadata(dataset, output->metadata, NULL);
    GDALSetRasterNoDataValue(band, layout->nodata);
    if (output->description)
        GDALSetDescription(band, output->description);
    if (output->units)
        GDALSetRasterUnitType(band, output->units);
    for (char **item = output->band_metadata; item && *item; item++) {
        char *key = NULL;
        const char *value = CPLParseNameValue(*item, &key);
        GDALSetMetadataItem(band, key, value, NULL);
        CPLFree(key);
    }
    if (output->scale != 1)
        GDALSetRasterScale(band, output->scale);
    if (output->categories)
        name_categories(band, output);
}

// A failed write may show only inside GDALClose, which returns nothing before GDAL 3.7.
void tile_latch_failure(CPLErr level, CPLErrorNum number, const char *message)
{
    (void)number;
    tile_error *first = CPLGetErrorHandlerUserData();
    if (level >= CE_Failure && !first->message[0])
        tile_error_set(first, "%s", message);
}

tile_status tile_layout_choose(tile_layout *layout, const tile_output *output, tile_shape raster,
                               tile_error *error)
{
    *layout = (tile_layout){.output = *output, .blocks.raster = raster};
    GDALDataType type = layout->output.type = output->type ? output->type : GDT_Float32;
    layout->output.scale = output->scale != 0 ? output->scale : 1;
    for (size_t i = 0; i < TILE_COUNT(ranges); i++)
        if (ranges[i].type == type) {
            layout->cell_size = (size_t)GDALGetDataTypeSizeBytes(type);
            layout->lowest = ranges[i].lowest;
            layout->highest = ranges[i].highest;
            layout->nodata = ranges[i].nodata;
        }
    if (layout->cell_size == 0)
        return tile_misuse(error, "cannot write cells of type %s", GDALGetDataTypeName(type));
    if (output->own_nodata) {
        layout->nodata = GDALAdjustValueToDataType(type, output->nodata, NULL, NULL);
        if (!(fabs(layout->nodata - output->nodata) <=
              (type == GDT_Float32 ? FLT_EPSILON * fabs(output->nodata) : 0)))
            return tile_fail(error, "the nodata value %.12g does not fit %s", output->nodata,
                             GDALGetDataTypeName(type));
    }
    return choose_options(layout, error);
}

static bool move_sidecar(const char *from, const char *file)
{
    char *source = CPLStrdup(CPLSPrintf("%s.aux.xml", from));
    bool moved = !file || !VSIGetMemFileBuffer(source, NULL, FALSE) ||
                 CPLCopyFile(CPLSPrintf("%s.aux.xml", file), source) == 0;
    VSIUnlink(source);
    CPLFree(source);
    return moved;
}

tile_status tile_layout_header(tile_layout *layout, const tile_grid *grid, const char *file,
                               void **header, size_t *size, tile_error *error)
{
    char name[64];
    snprintf(name, sizeof name, "/vsimem/ipsm_header_%p.tif", (void *)layout);
    tile_error failure = {""};
    CPLPushErrorHandlerEx(tile_latch_failure, &failure);
    GDALDatasetH dataset =
        GDALCreate(GDALGetDriverByName("GTiff"), name, layout->blocks.raster.width,
                   layout->blocks.raster.height, 1, layout->output.type, layout->options);
    if (dataset) {
        describe(dataset, layout, grid);
        GDALGetBlockSize(GDALGetRasterBand(dataset, 1), &layout->blocks.tile.width,
                         &layout->blocks.tile.height);
        GDALClose(dataset);
    }
    bool moved = move_sidecar(name, grid ? file : NULL);
    CPLPopErrorHandler();
    vsi_l_offset length = 0;
    *header = VSIGetMemFileBuffer(name, &length, TRUE);
    *size = (size_t)length;
    if (!dataset || !moved || failure.message[0])
        return tile_fail(error, "cannot write %s (%s)", layout->output.path, failure.message);
    return TILE_OK;
}
