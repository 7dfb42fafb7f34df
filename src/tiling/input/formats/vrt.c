// Sees through a VRT that only stacks whole files or describes an array, which are quicker to read
// directly.
#include "tiling/input/parts.h"

#include <cpl_conv.h>
#include <cpl_minixml.h>
#include <cpl_string.h>
#include <math.h>

static bool has_only(const CPLXMLNode *node, const char *const *names)
{
    for (const CPLXMLNode *child = node->psChild; child; child = child->psNext)
        if (CSLFindString((char **)names, child->pszValue) < 0)
            return false;
    return true;
}

int tile_vrt_count_sources(const CPLXMLNode *band)
{
    static const char *const of_band[] = {
        "dataType",   "band",        "blockXSize",    "blockYSize",   "Description",
        "Metadata",   "NoDataValue", "Offset",        "Scale",        "UnitType",
        "Histograms", "ColorInterp", "CategoryNames", "SimpleSource", "ComplexSource",
        "ColorTable", NULL};
    int count = 0;
    for (const CPLXMLNode *child = band->psChild; child; child = child->psNext)
        count += strstr(child->pszValue, "Source") != NULL;
    return has_only(band, of_band) ? count : 0;
}

static const CPLXMLNode *only_source(const CPLXMLNode *band)
{
    const CPLXMLNode *source = tile_vrt_count_sources(band) == 1 ? band->psChild : NULL;
    while (source && !strstr(source->pszValue, "Source"))
        source = source->psNext;
    return source;
}

double tile_vrt_number(const CPLXMLNode *node, const char *path, double otherwise)
{
    const char *text = CPLGetXMLValue(node, path, NULL);
    return text ? CPLAtof(text) : otherwise;
}

static bool is_whole(const CPLXMLNode *window, const tile_grid *grid)
{
    return !window || (tile_vrt_number(window, "xOff", NAN) == 0 &&
                       tile_vrt_number(window, "yOff", NAN) == 0 &&
                       tile_vrt_number(window, "xSize", NAN) == grid->width &&
                       tile_vrt_number(window, "ySize", NAN) == grid->height);
}

bool tile_vrt_passes_values(const CPLXMLNode *source, const tile_layer *layer)
{
    static const char *const of_source[] = {
        "SourceFilename", "SourceBand", "SourceProperties", "SrcRect", "DstRect", "NODATA", NULL};
    double skipped = tile_vrt_number(source, "NODATA", layer->nodata);
    if (layer->type == GDT_Float32 && (float)skipped == (float)layer->nodata)
        skipped = layer->nodata;
    return has_only(source, of_source) && !layer->masked && !layer->alpha &&
           (skipped == layer->nodata || (isnan(skipped) && isnan(layer->nodata)));
}

static bool passes_cells_on(const CPLXMLNode *source, const tile_layer *layer)
{
    return tile_vrt_passes_values(source, layer) &&
           EQUAL(CPLGetXMLValue(source, "SourceBand", "1"), "1") &&
           is_whole(CPLGetXMLNode((CPLXMLNode *)source, "SrcRect"), &layer->file->grid) &&
           is_whole(CPLGetXMLNode((CPLXMLNode *)source, "DstRect"), &layer->file->grid);
}

// `files` are those that GDAL itself would read.
static const char *path_of(const CPLXMLNode *source, const tile_file *vrt, char **files)
{
    const char *path = CPLGetXMLValue(source, "SourceFilename", "");
    if (tile_vrt_number(source, "SourceFilename.relativeToVRT", 0) != 0)
        path = CPLProjectRelativeFilename(CPLGetPath(vrt->source), path);
    int index = CSLFindStringCaseSensitive(files, path);
    return index < 0 ? NULL : files[index];
}

static bool take_storage(tile_layer *layer, const char *path)
{
    GDALDatasetH dataset = tile_open_raster(path);
    if (!dataset)
        return false;
    GDALDataType type = layer->type;
    bool alike = GDALGetRasterCount(dataset) == 1 &&
                 GDALGetRasterXSize(dataset) == layer->file->grid.width &&
                 GDALGetRasterYSize(dataset) == layer->file->grid.height;
    layer->band = 1;
    if (alike)
        tile_describe_storage(layer, dataset);
    GDALClose(dataset);
    return alike && layer->by_block && layer->type == type;
}

const char **tile_vrt_unstack(GDALDatasetH dataset, tile_layer *layers, int count,
                              tile_arena *arena)
{
    CPLXMLNode *root = count > 1 ? tile_vrt_tree(dataset) : NULL;
    if (!root)
        return NULL;
    const char **paths = TILE_NEW(arena, const char *, count);
    tile_layer *direct = TILE_NEW(arena, tile_layer, count);
    char **files = GDALGetFileList(dataset);
    int found = 0;
    for (const CPLXMLNode *band = root->psChild; band && found < count && !arena->failed;
         band = band->psNext) {
        if (!EQUAL(band->pszValue, "VRTRasterBand"))
            continue;
        const CPLXMLNode *source = only_source(band);
        const char *path = source && passes_cells_on(source, &layers[found])
                               ? path_of(source, layers->file, files)
                               : NULL;
        direct[found] = layers[found];
        if (!path || !take_storage(&direct[found], path))
            break;
        paths[found++] = tile_arena_format(arena, "%s", path);
    }
    CSLDestroy(files);
    CPLDestroyXMLNode(root);
    if (found < count || arena->failed)
        return NULL;
    memcpy(layers, direct, (size_t)count * sizeof *layers);
    return paths;
}

const char *tile_vrt_memory(GDALDatasetH dataset)
{
    bool possible =
        STARTS_WITH(GDALGetDescription(dataset), "/vsimem/") && GDALGetRasterCount(dataset) == 1;
    CPLXMLNode *root = possible ? tile_vrt_tree(dataset) : NULL;
    const CPLXMLNode *band = root ? CPLGetXMLNode(root, "VRTRasterBand") : NULL;
    const char *cells = NULL;
    double size = GDALGetDataTypeSizeBytes(GDALGetRasterDataType(GDALGetRasterBand(dataset, 1))),
           line = size * GDALGetRasterXSize(dataset);
    if (band && EQUAL(CPLGetXMLValue(band, "subClass", ""), "VRTRawRasterBand") &&
        tile_vrt_number(band, "ImageOffset", 0) == 0 &&
        tile_vrt_number(band, "PixelOffset", 0) == size &&
        tile_vrt_number(band, "LineOffset", 0) == line &&
        EQUAL(CPLGetXMLValue(band, "ByteOrder", ""), CPL_IS_LSB ? "LSB" : "MSB")) {
        char *path = tile_vrt_path(dataset, CPLGetXMLNode((CPLXMLNode *)band, "SourceFilename"));
        vsi_l_offset length = 0;
        cells = (const char *)VSIGetMemFileBuffer(path, &length, FALSE);
        if ((double)length < line * GDALGetRasterYSize(dataset) || (uintptr_t)cells % (size_t)size)
            cells = NULL;
        CPLFree(path);
    }
    CPLDestroyXMLNode(root);
    return cells;
}
