// Puts the measured parts together into patches, in order of first cell.
#include "mapalg/global/patches/measurements.h"

#include <math.h>
#include <string.h>

tile_status ma_measurements_start(ma_measurements *measurements, tile_arena *arena)
{
    ma_sweep *sweep = measurements->labelling.sweep;
    int64_t count = tile_lattice_count(sweep->tiles);
    measurements->lattice = sweep->tiles;
    measurements->borders = TILE_NEW(arena, ma_border_sums, measurements->labelling.border_end);
    measurements->tiles = TILE_NEW(arena, ma_counted_tile, count);
    if (!measurements->borders || !measurements->tiles)
        return tile_no_memory(sweep->error);
    TILE_TRY(ma_cell_sizes_measure(&measurements->sizes, sweep->grid, arena, sweep->error));
    size_t rows = MA_RECORD_ROWS;
    for (int64_t i = 0; i < count; i++) {
        measurements->tiles[i].first_row = (int)rows;
        rows += tile_round_up(measurements->labelling.tiles[i].parts,
                              (size_t)MA_RECORDS_IN_ROW * MA_RECORD_ROWS) /
                MA_RECORDS_IN_ROW;
        if (rows > INT32_MAX)
            return tile_fail(sweep->error, "patches needs larger tiles; raise --tile or --memory");
    }
    tile_lattice pieces = {{MA_RECORD_ROW_WORDS, (int)rows}, {MA_RECORD_ROW_WORDS, MA_RECORD_ROWS}};
    measurements->records = tile_store_new(sweep->call->engine->cache, pieces, NULL);
    return measurements->records ? TILE_OK : tile_no_memory(sweep->error);
}

// Each tile took the edges along its rim for perimeter.
static void close_seam(void *context, ma_seam seam)
{
    ma_measurements *measurements = context;
    const uint32_t *rims = measurements->labelling.rims, *roots = measurements->labelling.roots;
    uint32_t root = roots[rims[seam.first]];
    if (root == 0 || root != roots[rims[seam.second]])
        return;
    if (seam.beside)
        measurements->borders[root].sums.sides -= 2 * (int64_t)measurements->sizes.sides[seam.row];
    else
        measurements->borders[root].sums.tops -= 2 * (int64_t)measurements->sizes.tops[seam.row];
}

void ma_measurements_join(ma_measurements *measurements)
{
    ma_rim_seams(measurements->lattice, false, close_seam, measurements);
    for (uint32_t i = 1, end = measurements->labelling.border_end; i < end; i++) {
        ma_border_sums *own = &measurements->borders[i];
        ma_border_sums *root = &measurements->borders[measurements->labelling.roots[i]];
        if (root == own)
            continue;
        root->sums.cells += own->sums.cells;
        root->sums.columns += own->sums.columns;
        root->sums.rows += own->sums.rows;
        root->sums.area += own->sums.area;
        root->sums.tops += own->sums.tops;
        root->sums.sides += own->sums.sides;
        own->next = root->next;
        root->next = i;
    }
}

void ma_measurements_free(ma_measurements *measurements)
{
    tile_store_free(measurements->records);
    for (int64_t i = 0; measurements->tiles && i < tile_lattice_count(measurements->lattice); i++)
        tile_arena_clear(&measurements->tiles[i].counts);
}

typedef struct {
    const ma_measurements *measurements;
    const tile_grid *grid;
    tile_worker *worker;
    ma_patch_visitor *visit;
    void *context;
    tile_error *error;
    int64_t shown;
    ma_part_record *records;
    uint32_t *next_borders;  // by column of tiles
    int64_t *columns, *rows; // of the raster; all 0 between patches
} showing;

static tile_status show(showing *list, float value, const ma_sums *sums, double pairs)
{
    const ma_cell_sizes *sizes = &list->measurements->sizes;
    const double *transform = list->grid->transform;
    double cells = (double)sums->cells;
    double column = (double)sums->columns / cells + 0.5, row = (double)sums->rows / cells + 0.5;
    // Where sizes change along a row, the outline is measured as at the patch's centre.
    double width = sizes->width * ma_cell_share(sizes, MA_GROUND_WIDTH, column - 0.5, row - 0.5);
    double height = sizes->height * ma_cell_share(sizes, MA_GROUND_HEIGHT, column - 0.5, row - 0.5);
    ma_patch patch = {
        .id = ++list->shown,
        .cells = sums->cells,
        .value = value + 0.0f, // one zero
        .area = (double)sums->area / MA_FULL_WEIGHT * sizes->area,
        .perimeter = ((double)sums->tops * width + (double)sums->sides * height) / MA_FULL_WEIGHT,
        .x = transform[0] + column * transform[1] + row * transform[2],
        .y = transform[3] + column * transform[4] + row * transform[5],
        .radius_squared = list->measurements->radii ? pairs / (cells * cells) : NAN,
    };
    return list->visit(list->context, &patch, list->error);
}

static int64_t narrow(ma_wide_word word)
{
    return (int64_t)word.high << 30 | word.low;
}

static tile_status show_inner(showing *list, const ma_part_record *record, tile_window tile)
{
    int64_t cells = record->cells;
    ma_sums sums = {cells,
                    record->columns + cells * tile.column,
                    record->rows + cells * tile.row,
                    narrow(record->area),
                    narrow(record->tops),
                    narrow(record->sides)};
    return show(list, record->value, &sums, (double)narrow(record->pairs));
}

static double pairs_across_tiles(const showing *list, uint32_t root)
{
    const ma_border_sums *borders = list->measurements->borders;
    int left = INT32_MAX, right = 0, top = borders[root].box.row, bottom = 0;
    for (uint32_t i = root; i; i = borders[i].next) {
        tile_window box = borders[i].box;
        for (int x = 0; x < box.width; x++)
            list->columns[box.column + x] += borders[i].counts[x];
        for (int y = 0; y < box.height; y++)
            list->rows[box.row + y] += borders[i].counts[box.width + y];
        left = TILE_MIN(left, box.column);
        right = TILE_MAX(right, box.column + box.width);
        bottom = TILE_MAX(bottom, box.row + box.height);
    }
    int64_t cells = borders[root].sums.cells;
    double pairs = (double)(ma_patch_pairs(list->columns + left, right - left, cells) +
                            ma_patch_pairs(list->rows + top, bottom - top, cells));
    memset(list->columns + left, 0, (size_t)(right - left) * sizeof *list->columns);
    memset(list->rows + top, 0, (size_t)(bottom - top) * sizeof *list->rows);
    return pairs;
}

// The patches that begin in one row of one tile.
static tile_status show_stretch(showing *list, int row, int64_t tile_column)
{
    const ma_measurements *measurements = list->measurements;
    const ma_labelling *labelling = &measurements->labelling;
    int64_t across = tile_lattice_across(measurements->lattice);
    int64_t index = row / measurements->lattice.tile.height * across + tile_column;
    tile_window tile = tile_lattice_window(measurements->lattice, index);
    const uint32_t *seen = &labelling->seen[row * across + tile_column];
    int first = row == tile.row ? 0 : (int)seen[-across], end = (int)*seen;
    if (row == tile.row)
        list->next_borders[tile_column] = labelling->tiles[index].first_border;
    if (first == end)
        return TILE_OK;

    int skipped = first / MA_RECORDS_IN_ROW;
    tile_window window = {0, measurements->tiles[index].first_row + skipped, MA_RECORD_ROW_WORDS,
                          (end - 1) / MA_RECORDS_IN_ROW + 1 - skipped};
    tile_plane plane = {(float *)list->records, MA_RECORD_ROW_WORDS};
    TILE_TRY(tile_store_read(measurements->records, list->worker, window, &plane, list->error));
    for (int i = first; i < end; i++) {
        const ma_part_record *record = &list->records[i - skipped * MA_RECORDS_IN_ROW];
        if (record->cells > 0) {
            TILE_TRY(show_inner(list, record, tile));
            continue;
        }
        uint32_t border = list->next_borders[tile_column]++;
        if (labelling->roots[border] == border)
            TILE_TRY(show(list, record->value, &measurements->borders[border].sums,
                          measurements->radii ? pairs_across_tiles(list, border) : 0));
    }
    return TILE_OK;
}

tile_status ma_measurements_show(const ma_measurements *measurements, ma_engine *engine,
                                 ma_patch_visitor *visit, void *context, tile_error *error)
{
    const tile_grid *grid = &engine->stack.grid;
    const tile_observer *observer = engine->pool.observer;
    int64_t across = tile_lattice_across(measurements->lattice);
    tile_arena arena = {0};
    showing list = {measurements, grid, engine->pool.workers, visit, context, error};
    list.records = TILE_NEW(&arena, ma_part_record, MA_LARGEST_SIDE + 2 * MA_RECORDS_IN_ROW);
    list.next_borders = TILE_NEW(&arena, uint32_t, across);
    list.columns = TILE_NEW(&arena, int64_t, grid->width);
    list.rows = TILE_NEW(&arena, int64_t, grid->height);
    tile_status status = arena.failed ? tile_no_memory(error) : TILE_OK;
    for (int64_t i = 0; i < grid->height * across && status == TILE_OK; i++) {
        status = show_stretch(&list, (int)(i / across), i % across);
        if (observer && observer->cancelled)
            status = tile_interrupted(error);
    }
    tile_arena_clear(&arena);
    return status;
}
