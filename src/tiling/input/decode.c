// Decodes windows of a layer into float cells.
#include "tiling/cells.h"
#include "tiling/input/stack.h"

#include <float.h>
#include <math.h>

enum {
    BATCH = 1024
};

// A tag typed with few digits, such as -3.4e38, stands for the end of the float range.
static float float_tolerance(double nodata)
{
    return fabs(nodata) >= 3.39e38 ? 0.02e38f : 2 * FLT_EPSILON * fabsf((float)nodata);
}

static void convert_row(const tile_layer *layer, const char *raw, float *cells, int count)
{
    double nodata = layer->nodata;
    if (layer->type == GDT_Float32 && !isnan(nodata))
        nodata = (float)fmax(-FLT_MAX, fmin(nodata, FLT_MAX));
    double tolerance = layer->type == GDT_Float32 ? float_tolerance(nodata) : 0;
    int size = GDALGetDataTypeSizeBytes(layer->type);

    bool float_holds_it = layer->type == GDT_Float32 || size <= 2;
    if (float_holds_it && layer->scale == 1 && layer->offset == 0 && !layer->signed_bytes) {
        const float *floats = (const float *)raw;
        if (layer->type != GDT_Float32) {
            GDALCopyWords(raw, layer->type, size, cells, GDT_Float32, sizeof *cells, count);
            floats = cells;
        }
        TILE_DISPATCH(tile_loops)
            ->import(cells, floats, (size_t)count, (float)nodata, (float)tolerance);
        return;
    }
    for (int start = 0; start < count; start += BATCH) {
        double values[BATCH];
        int n = TILE_MIN(BATCH, count - start);
        GDALCopyWords(raw + (ptrdiff_t)start * size, layer->type, size, values, GDT_Float64,
                      sizeof *values, n);
        for (int i = 0; i < n; i++) {
            double stored = layer->signed_bytes && values[i] > 127 ? values[i] - 256 : values[i];
            double value = stored * layer->scale + layer->offset;
            bool null = fabs(stored - nodata) <= tolerance || !(fabs(value) <= FLT_MAX);
            cells[start + i] = null ? NAN : (float)value;
        }
    }
}

// Converts the cells of `raw`, which holds the window `stored`, that fall in the plane's window.
static void convert(const tile_layer *layer, const char *raw, tile_window stored,
                    const tile_plane *plane, tile_window window)
{
    tile_window part = tile_overlap(stored, window);
    tile_plane target = tile_plane_part(*plane, window, part);
    ptrdiff_t size = GDALGetDataTypeSizeBytes(layer->type);
    ptrdiff_t first =
        (ptrdiff_t)(part.row - stored.row) * stored.width + part.column - stored.column;
    for (int row = 0; row < part.height; row++)
        convert_row(layer, raw + (first + (ptrdiff_t)row * stored.width) * size,
                    tile_row(&target, row), part.width);
}

static bool read_blocks(tile_layer *layer, GDALRasterBandH band, char *raw, tile_window window,
                        const tile_plane *plane)
{
    tile_lattice blocks = {tile_grid_shape(&layer->file->grid), layer->block};
    tile_window span = tile_lattice_span(blocks, window);
    for (int down = span.row; down < span.row + span.height; down++)
        for (int across = span.column; across < span.column + span.width; across++) {
            if (GDALReadBlock(band, across, down, raw) != CE_None)
                return false;
            tile_window block = {across * layer->block.width, down * layer->block.height,
                                 layer->block.width, layer->block.height};
            convert(layer, raw, block, plane, window);
            layer->decoded_cells +=
                (int64_t)tile_cells(tile_overlap(block, tile_whole(blocks.raster)));
        }
    return true;
}

static bool read_raw(GDALRasterBandH band, tile_window window, GDALDataType type, void *raw)
{
    return GDALRasterIO(band, GF_Read, window.column, window.row, window.width, window.height, raw,
                        window.width, window.height, type, 0, 0) == CE_None;
}

static bool read_window(tile_layer *layer, GDALRasterBandH band, char *raw, tile_window window,
                        const tile_plane *plane)
{
    if (!read_raw(band, window, layer->type, raw))
        return false;
    convert(layer, raw, window, plane, window);
    layer->decoded_cells += (int64_t)tile_cells(window);
    return true;
}

static bool apply_mask(GDALRasterBandH band, char *raw, tile_window window, const tile_plane *plane)
{
    if (!read_raw(GDALGetMaskBand(band), window, GDT_Byte, raw))
        return false;
    for (int row = 0; row < window.height; row++, raw += window.width) {
        float *cells = tile_row(plane, row);
        for (int i = 0; i < window.width; i++)
            cells[i] = raw[i] ? cells[i] : NAN;
    }
    return true;
}

tile_status tile_layer_read(tile_layer *layer, tile_worker *worker, tile_window window,
                            tile_plane *plane, tile_error *error)
{
    size_t size = (size_t)GDALGetDataTypeSizeBytes(layer->type);
    size_t bytes = size * tile_cells(layer->by_block ? tile_whole(layer->block) : window);
    if (layer->masked)
        bytes = TILE_MAX(bytes, tile_cells(window));
    char *raw = tile_buffer_reserve(&worker->scratch[TILE_SCRATCH_BLOCK], bytes);
    if (!raw)
        return tile_no_memory(error);

    tile_file *file = layer->file;
    GDALDatasetH *handle = &file->handles[worker->index];
    CPLErrorReset();
    if (!*handle)
        *handle =
            GDALOpenEx(file->source, GDAL_OF_RASTER | GDAL_OF_VERBOSE_ERROR, NULL, NULL, NULL);
    GDALRasterBandH band = *handle ? GDALGetRasterBand(*handle, layer->band) : NULL;
    bool read = band &&
                (layer->by_block ? read_blocks : read_window)(layer, band, raw, window, plane) &&
                (!layer->masked || apply_mask(band, raw, window, plane));
    tile_status status = TILE_OK;
    if (!read)
        status = tile_fail(error, "cannot read %s near row %d (%s)", file->path, window.row,
                           CPLGetLastErrorMsg());
    if (*handle && !file->stays_open) {
        GDALClose(*handle);
        *handle = NULL;
    }
    plane->uniform = false;
    return status;
}
