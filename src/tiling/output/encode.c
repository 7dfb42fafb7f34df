// Converts cells to an output's type and compresses its blocks.
#include "tiling/cells.h"
#include "tiling/labels.h"
#include "tiling/output/geotiff.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>

enum {
    BATCH = 256
};

// Returns how many cells fit: `count` if all do.
static int convert_batch(const tile_layout *layout, const float *cells, int count, char *raw)
{
    const tile_output *output = &layout->output;
    bool whole = !GDALDataTypeIsFloating(output->type);
    double stored[BATCH];
    for (int i = 0; i < count; i++) {
        stored[i] = layout->nodata;
        if (isnan(cells[i]))
            continue;
        double value = (output->labels ? tile_cell_label(cells[i]) : cells[i]) / output->scale;
        if (output->categories) {
            if (!(value >= 0 && value < (double)output->category_count))
                return i;
            value = output->categories[(size_t)value].code;
        }
        stored[i] = whole ? round(value) : value;
        if (stored[i] < layout->lowest || stored[i] > layout->highest ||
            stored[i] == layout->nodata)
            return i;
    }
    GDALCopyWords(stored, GDT_Float64, sizeof *stored, raw, output->type, (int)layout->cell_size,
                  count);
    return count;
}

static bool convert_quickly(const tile_layout *layout, const float *cells, size_t count, char *raw)
{
    const tile_output *output = &layout->output;
    const tile_cell_loops *loops = TILE_DISPATCH(tile_loops);
    if (output->own_nodata)
        return false;
    if (output->labels && output->scale == 1 && output->type == GDT_UInt32)
        return tile_labels_export((uint32_t *)raw, cells, count);
    if (output->scale != 1 || output->categories || output->labels)
        return false;
    if (output->type == GDT_Float32)
        return loops->export((float *)raw, cells, count, (float)layout->nodata);
    return output->type == GDT_Byte && loops->narrow((uint8_t *)raw, cells, count);
}

tile_status tile_layout_convert(const tile_layout *layout, tile_window window,
                                const tile_plane *plane, char *raw, tile_error *error)
{
    size_t row_size = (size_t)layout->blocks.tile.width * layout->cell_size;
    for (int row = 0; row < window.height; row++, raw += row_size) {
        const float *cells = tile_row(plane, row);
        if (convert_quickly(layout, cells, (size_t)window.width, raw))
            continue;
        for (int start = 0; start < window.width; start += BATCH) {
            int count = TILE_MIN(BATCH, window.width - start);
            int fit = convert_batch(layout, cells + start, count,
                                    raw + (size_t)start * layout->cell_size);
            if (fit < count)
                return tile_fail(error,
                                 "%s: the value %.9g at row %d, column %d does not fit %s with "
                                 "scale %g and nodata %.9g%s",
                                 layout->output.path, cells[start + fit], window.row + row,
                                 window.column + start + fit,
                                 GDALGetDataTypeName(layout->output.type), layout->output.scale,
                                 layout->nodata,
                                 round(cells[start + fit] / layout->output.scale) == layout->nodata
                                     ? "; choose another nodata value, or a wider type"
                                     : "");
        }
    }
    return TILE_OK;
}

static bool deflate_block(const tile_layout *layout, tile_worker *worker, const char *raw, int rows,
                          size_t *size)
{
    size_t width = (size_t)layout->blocks.tile.width, row_size = width * layout->cell_size;
    size_t bytes = row_size * (size_t)rows, room = 2 * bytes + 1024;
    char *encoded = tile_buffer_reserve(&worker->scratch[TILE_SCRATCH_ENCODED], room + bytes);
    if (!encoded)
        return false;
    if (layout->output.type == GDT_Float32) {
        const tile_cell_loops *loops = TILE_DISPATCH(tile_loops);
        for (size_t at = 0; at < bytes; at += row_size)
            loops->difference((uint8_t *)encoded + room + at, (const float *)(raw + at), width);
        raw = encoded + room;
    }
    // What packs very well tends to have repeats, which the library finds, and quickly.
    if (layout->codec == TILE_QUICK_DEFLATE &&
        (*size = tile_deflate_floats((uint8_t *)encoded, (const uint8_t *)raw, bytes)) > bytes / 8)
        return true;
    int level = (int)CPLAtof(CSLFetchNameValue(layout->options, "ZLEVEL"));
    return CPLZLibDeflate(raw, bytes, level, encoded, room, size);
}

static size_t block_figure(GDALRasterBandH band, const char *name)
{
    const char *text = GDALGetMetadataItem(band, name, "TIFF");
    return text ? (size_t)CPLAtoGIntBig(text) : 0;
}

// For any other codec, GDAL writes a file of this one block in memory and the block is cut out.
static bool encode_with_gdal(const tile_layout *layout, tile_worker *worker, const char *raw,
                             int rows, size_t *size)
{
    char name[64];
    snprintf(name, sizeof name, "/vsimem/ipsm_block_%p.tif", (void *)worker);
    char **options = CSLSetNameValue(CSLDuplicate(layout->options), "SPARSE_OK", NULL);
    options = CSLSetNameValue(options, "BLOCKYSIZE", CPLSPrintf("%d", rows));
    options = CSLSetNameValue(options, "NUM_THREADS", NULL);
    GDALDatasetH dataset = GDALCreate(GDALGetDriverByName("GTiff"), name, layout->blocks.tile.width,
                                      rows, 1, layout->output.type, options);
    CSLDestroy(options);
    if (!dataset)
        return false;
    GDALRasterBandH band = GDALGetRasterBand(dataset, 1);
    bool written = GDALWriteBlock(band, 0, 0, (void *)raw) == CE_None;
    size_t offset = written ? block_figure(band, "BLOCK_OFFSET_0_0") : 0;
    *size = written ? block_figure(band, "BLOCK_SIZE_0_0") : 0;
    GDALClose(dataset);
    void *encoded =
        *size ? tile_buffer_reserve(&worker->scratch[TILE_SCRATCH_ENCODED], *size) : NULL;
    if (encoded)
        memcpy(encoded, VSIGetMemFileBuffer(name, NULL, FALSE) + offset, *size);
    VSIUnlink(name);
    return encoded;
}

tile_status tile_layout_encode(const tile_layout *layout, tile_worker *worker, const char *raw,
                               int rows, const void **data, size_t *size, tile_error *error)
{
    *data = raw;
    *size = (size_t)layout->blocks.tile.width * (size_t)rows * layout->cell_size;
    if (layout->codec == TILE_RAW)
        return TILE_OK;
    CPLErrorReset();
    if (!(layout->codec == TILE_GDAL_CODEC ? encode_with_gdal : deflate_block)(layout, worker, raw,
                                                                               rows, size))
        return tile_fail(error, "cannot compress %s (%s)", layout->output.path,
                         CPLGetLastErrorMsg());
    *data = worker->scratch[TILE_SCRATCH_ENCODED].data;
    return TILE_OK;
}

// TIFF's predictor for floats sorts a row's bytes by significance, and stores their differences.
static void undo_differences(uint32_t *cells, uint8_t *bytes, size_t count)
{
    uint8_t sum = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < 4 * count; i++)
        bytes[i] = sum = (uint8_t)(sum + bytes[i]);
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        cells[i] = (uint32_t)bytes[i] << 24 | (uint32_t)bytes[count + i] << 16 |
                   (uint32_t)bytes[2 * count + i] << 8 | bytes[3 * count + i];
}

tile_status tile_layout_decode(const tile_layout *layout, tile_worker *worker, const void *data,
                               size_t size, const char **raw, tile_error *error)
{
    size_t width = (size_t)layout->blocks.tile.width, row_size = width * layout->cell_size;
    size_t bytes = row_size * (size_t)layout->blocks.tile.height, found = 0;
    char *cells = tile_buffer_reserve(&worker->scratch[TILE_SCRATCH_ENCODED], 2 * bytes);
    if (!cells)
        return tile_no_memory(error);
    bool floats = layout->output.type == GDT_Float32;
    if (!CPLZLibInflate(data, size, floats ? cells + bytes : cells, bytes, &found) ||
        found != bytes)
        return tile_fail(error, "a block of %s is damaged", layout->output.path);
    for (size_t at = 0; floats && at < bytes; at += row_size)
        undo_differences((uint32_t *)(cells + at), (uint8_t *)cells + bytes + at, width);
    *raw = cells;
    return TILE_OK;
}
