// Thins maps for the page: inside the pass that makes them, or else from their files.
#include "ipsm/job/json.h"
#include "ipsm/report/report.h"

#include <cpl_error.h>
#include <math.h>
#include <string.h>

enum {
    FEW = 6,
    LARGE = 720,
    SMALL = 400
};

// Where not all maps can be shown, the lower ranks are.
enum {
    PREDICTION,
    UNCERTAINTY,
    INTERVAL,
    DETAIL,
    NEVER
};

static int rank(const char *suffix)
{
    if (!*suffix)
        return PREDICTION;
    if (strcmp(suffix, "_uncertainty") == 0)
        return UNCERTAINTY;
    if (strcmp(suffix, "_lower") == 0 || strcmp(suffix, "_upper") == 0 ||
        strcmp(suffix, "_sd") == 0)
        return INTERVAL;
    return strcmp(suffix, "_nearest") == 0 ? NEVER : DETAIL;
}

static bool choose(ipsm_previews *previews, const int *ranks, size_t count, size_t pages,
                   tile_arena *arena)
{
    size_t of_rank[NEVER + 1] = {0};
    for (size_t i = 0; i < count; i++)
        of_rank[ranks[i]]++;
    int last = PREDICTION;
    for (size_t total = of_rank[last];
         last < DETAIL && total + of_rank[last + 1] <= IPSM_USUAL_PREVIEWS;)
        total += of_rank[++last];
    for (size_t i = 0, targets = 0; i < count; i++) {
        targets += ranks[i] == PREDICTION;
        if (targets <= IPSM_USUAL_PREVIEWS &&
            (ranks[i] <= last || (targets == 1 && ranks[i] <= INTERVAL)) &&
            previews->count < IPSM_MAX_PREVIEWS)
            previews->of[previews->count++] = i;
    }

    double width = previews->grid.width, height = previews->grid.height;
    double step = fmax(1, fmax(width, height) / (previews->count * pages <= FEW ? LARGE : SMALL));
    previews->shape = (tile_shape){(int)ceil(width / step), (int)ceil(height / step)};
    for (size_t i = 0; i < previews->count; i++)
        previews->cells[i] = TILE_NEW(arena, float, tile_cells(tile_whole(previews->shape)));
    return !arena->failed;
}

// The cell at the middle of a pixel.
static int cell_of(int pixel, int pixels, int cells)
{
    return (int)((2 * (int64_t)pixel + 1) * cells / (2 * (int64_t)pixels));
}

static int first_pixel_from(int cell, int pixels, int cells)
{
    int pixel = (int)((int64_t)cell * pixels / cells);
    return pixel + (cell_of(pixel, pixels, cells) < cell);
}

static tile_status thin(ma_call *call, ma_tile *tile, tile_error *error)
{
    (void)error;
    const ipsm_previews *previews = *(ipsm_previews **)call->parameters;
    tile_shape to = previews->shape, from = tile_grid_shape(&previews->grid);
    tile_window core = tile->core;
    int left = first_pixel_from(core.column, to.width, from.width);
    int right = first_pixel_from(core.column + core.width, to.width, from.width);
    int top = first_pixel_from(core.row, to.height, from.height);
    int bottom = first_pixel_from(core.row + core.height, to.height, from.height);
    int columns[LARGE + 1];
    for (int x = left; x < right; x++)
        columns[x] = cell_of(x, to.width, from.width) - tile->window.column;
    for (size_t i = 0; i < previews->count; i++)
        for (int y = top; y < bottom; y++) {
            const float *cells =
                tile_row(&tile->inputs[i], cell_of(y, to.height, from.height) - tile->window.row);
            for (int x = left; x < right; x++)
                previews->cells[i][y * to.width + x] = cells[columns[x]];
        }
    return TILE_OK;
}

static const ma_operation operation = {
    .name = "preview",
    .class = MA_OUTPUT,
    .parameter_size = sizeof(ipsm_previews *),
    .tile = thin,
};

ma_node *ipsm_previews_watch(ipsm_previews *previews, ipsm_survey *survey, const ipsm_maps *maps,
                             size_t pages)
{
    ma_graph *graph = &survey->engine->graph;
    *previews = (ipsm_previews){.maps = maps, .grid = survey->engine->stack.grid};
    int *ranks = TILE_NEW(&survey->arena, int, maps->count);
    for (size_t i = 0; ranks && i < maps->count; i++)
        ranks[i] = rank(maps->items[i].suffix);
    if (!ranks || !choose(previews, ranks, maps->count, pages, &survey->arena))
        return NULL;
    ma_node *rasters[IPSM_MAX_PREVIEWS];
    for (size_t i = 0; i < previews->count; i++)
        rasters[i] = ma_solid(graph, maps->items[previews->of[i]].node);
    return ma_apply(graph, &operation, (ma_signature){0}, &previews, rasters, (int)previews->count);
}

const char *ipsm_report_suffix(const json_t *map)
{
    const json_t *name = json_object_get(map, "name");
    size_t stem = json_string_length(json_object_get(map, "target"));
    return stem < json_string_length(name) ? json_string_value(name) + stem : "";
}

// The classes are in order of code.
static float class_index(const json_t *classes, double code)
{
    for (size_t low = 0, high = json_array_size(classes); low < high;) {
        size_t middle = (low + high) / 2;
        double found = ipsm_json_get(json_array_get(classes, middle), "code");
        if (found == code)
            return (float)middle;
        if (found < code)
            low = middle + 1;
        else
            high = middle;
    }
    return NAN;
}

static bool read_band(GDALRasterBandH band, const ipsm_previews *previews, const json_t *classes,
                      float *cells)
{
    tile_shape to = previews->shape, from = tile_grid_shape(&previews->grid);
    int has_nodata, block_width, block_height;
    double nodata = GDALGetRasterNoDataValue(band, &has_nodata), values[LARGE + 1];
    double scale = GDALGetRasterScale(band, NULL), offset = GDALGetRasterOffset(band, NULL);
    GDALGetBlockSize(band, &block_width, &block_height);
    for (int y = 0, blocks = 0; y < to.height; y++) {
        int row = cell_of(y, to.height, from.height);
        // Blocks above this row are done with, and would only fill GDAL's cache.
        if (row / block_height != blocks)
            GDALFlushRasterCache(band);
        blocks = row / block_height;
        if (GDALRasterIO(band, GF_Read, 0, row, from.width, 1, values, to.width, 1, GDT_Float64, 0,
                         0) != CE_None)
            return false;
        for (int x = 0; x < to.width; x++)
            *cells++ = has_nodata && values[x] == nodata ? NAN
                       : classes                         ? class_index(classes, values[x])
                                                         : (float)(values[x] * scale + offset);
    }
    return true;
}

static const char *file_of(const json_t *maps, const char *const *files, size_t index)
{
    return files ? files[index]
                 : json_string_value(json_object_get(json_array_get(maps, index), "path"));
}

static tile_status read_grid(tile_grid *grid, const char *path, tile_arena *arena,
                             tile_error *error)
{
    GDALDatasetH file = GDALOpen(path, GA_ReadOnly);
    if (!file)
        return tile_fail(error, "cannot read %s for the report: %s", path, CPLGetLastErrorMsg());
    *grid = (tile_grid){GDALGetRasterXSize(file), GDALGetRasterYSize(file),
                        .crs = tile_arena_format(arena, "%s", GDALGetProjectionRef(file))};
    GDALGetGeoTransform(file, grid->transform);
    GDALClose(file);
    return TILE_OK;
}

tile_status ipsm_previews_read(ipsm_previews *previews, const json_t *maps,
                               const char *const *files, tile_arena *arena, tile_error *error)
{
    size_t count = json_array_size(maps);
    *previews = (ipsm_previews){0};
    TILE_TRY(read_grid(&previews->grid, file_of(maps, files, 0), arena, error));
    int *ranks = TILE_NEW(arena, int, count);
    for (size_t i = 0; ranks && i < count; i++)
        ranks[i] = rank(ipsm_report_suffix(json_array_get(maps, i)));
    if (!ranks || !choose(previews, ranks, count, 1, arena))
        return tile_no_memory(error);
    for (size_t i = 0; i < previews->count; i++) {
        const char *path = file_of(maps, files, previews->of[i]);
        const json_t *classes = json_object_get(json_array_get(maps, previews->of[i]), "classes");
        GDALDatasetH file = GDALOpen(path, GA_ReadOnly);
        bool read =
            file && read_band(GDALGetRasterBand(file, 1), previews, classes, previews->cells[i]);
        if (!read)
            tile_error_set(error, "cannot read %s for the report: %s", path, CPLGetLastErrorMsg());
        GDALClose(file);
        if (!read)
            return TILE_FAILED;
    }
    return TILE_OK;
}
