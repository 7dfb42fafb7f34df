// Thins maps for the page, inside a pass over them.
#include "ipsm/maps/previews.h"

#include <math.h>
#include <stdlib.h>

enum {
    FEW = 12,
    USUAL = 24,
    // Pixels a side: of a few, of the usual number, and of more.
    LARGE = 720,
    SMALL = 400,
    TINY = 280
};

// Where not all maps can be shown, the lower ranks are.
enum {
    PREDICTION,
    UNCERTAINTY,
    INTERVAL,
    DETAIL,
    NEVER
};

static int rank(const ipsm_map *map)
{
    if (ipsm_map_is_band(map))
        return NEVER;
    switch (map->result) {
    case IPSM_PREDICTION:
        return PREDICTION;
    case IPSM_UNCERTAINTY:
    case IPSM_APPLICABLE:
        return UNCERTAINTY;
    case IPSM_LOWER:
    case IPSM_UPPER:
    case IPSM_SD:
        return INTERVAL;
    case IPSM_NEAREST:
        return NEVER;
    default:
        return DETAIL;
    }
}

static bool choose(ipsm_previews *previews, const int *ranks, size_t count, size_t pages,
                   tile_arena *arena)
{
    size_t of_rank[NEVER + 1] = {0};
    for (size_t i = 0; i < count; i++)
        of_rank[ranks[i]]++;
    int last = PREDICTION;
    for (size_t total = of_rank[last]; last < DETAIL && total + of_rank[last + 1] <= USUAL;)
        total += of_rank[++last];
    for (size_t i = 0, targets = 0; i < count; i++) {
        targets += ranks[i] == PREDICTION;
        if (targets <= IPSM_MOST_PREVIEWED_TARGETS &&
            (ranks[i] <= last || (targets == 1 && ranks[i] <= INTERVAL)) &&
            previews->count < IPSM_MAX_PREVIEWS)
            previews->of[previews->count++] = i;
    }

    double width = previews->grid.width, height = previews->grid.height;
    int side = previews->count * pages <= FEW         ? LARGE
               : previews->count <= 2 * (size_t)USUAL ? SMALL
                                                      : TINY;
    double step = fmax(1, fmax(width, height) / side);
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
    int columns[IPSM_WIDEST_PREVIEW + 1];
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

bool ipsm_previews_choose(ipsm_previews *previews, ipsm_inputs *inputs, const ipsm_map *const *maps,
                          size_t count, size_t pages)
{
    *previews = (ipsm_previews){.grid = inputs->engine->stack.grid};
    int *ranks = TILE_NEW(&inputs->arena, int, count);
    for (size_t i = 0; ranks && i < count; i++)
        ranks[i] = rank(maps[i]);
    return ranks && choose(previews, ranks, count, pages, &inputs->arena);
}

ma_node *ipsm_previews_watch(ipsm_previews *previews, ma_graph *graph, ma_node **rasters)
{
    for (size_t i = 0; i < previews->count; i++)
        rasters[i] = ma_solid(graph, rasters[i]);
    return ma_apply(graph, &operation, (ma_signature){0}, &previews, rasters, (int)previews->count);
}

static int compare_codes(const void *code, const void *category)
{
    double first = *(const double *)code, second = ((const tile_category *)category)->code;
    return (first > second) - (first < second);
}

void ipsm_previews_index_classes(ipsm_previews *previews, size_t preview, const tile_layer *layer,
                                 const tile_output *output)
{
    float *cells = previews->cells[preview];
    size_t count = tile_cells(tile_whole(previews->shape));
    for (size_t i = 0; i < count && output->categories; i++) {
        double code = tile_layer_value(layer, cells[i]);
        const tile_category *found =
            isnan(code) ? NULL
                        : bsearch(&code, output->categories, output->category_count, sizeof *found,
                                  compare_codes);
        cells[i] = found ? (float)(found - output->categories) : NAN;
    }
}
