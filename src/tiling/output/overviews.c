// Makes overviews on all workers. A block is the four below it, halved, so a worker goes depth
// first through a square of the map and holds one block of each level.
#include "tiling/output/pyramid.h"

#include <string.h>

enum {
    TASKS_PER_WORKER = 8,
    BATCH = 256
};

typedef struct {
    tile_pyramid *pyramid;
    const tile_cog_file *earlier;
    const tile_observer *observer;
    int side;         // of a block
    size_t bytes;     // of a block
    int split, level; // the first tasks are the blocks of level `split`; the present ones, `level`
    char *blank;      // a block of nodata
    // Up to `split` a block for each worker, and above it all blocks of the level.
    char *blocks[TILE_MAX_LEVELS];
    tile_buffer plain_blank; // a plain block of nodata, encoded
    size_t plain_blank_size;
} overview_work;

static void average(const double *upper, const double *lower, int count, double nodata,
                    double *halved)
{
#pragma omp simd
    for (size_t i = 0; i < (size_t)count; i++) {
        double a = upper[2 * i], b = upper[2 * i + 1], c = lower[2 * i], d = lower[2 * i + 1];
        double sum = (a != nodata ? a : 0) + (b != nodata ? b : 0) + (c != nodata ? c : 0) +
                     (d != nodata ? d : 0);
        double valid = (a != nodata ? 1.0 : 0) + (b != nodata ? 1.0 : 0) + (c != nodata ? 1.0 : 0) +
                       (d != nodata ? 1.0 : 0);
        halved[i] = valid > 0 ? sum / valid : nodata;
    }
}

static void pick(const double *upper, const double *lower, int count, double nodata, double *halved)
{
    for (int i = 0; i < count; i++, upper += 2, lower += 2)
        halved[i] = upper[0] != nodata   ? upper[0]
                    : upper[1] != nodata ? upper[1]
                    : lower[0] != nodata ? lower[0]
                                         : lower[1];
}

void tile_layout_halve(const tile_layout *layout, const char *block, char *half, size_t half_pitch)
{
    const tile_output *output = &layout->output;
    int side = layout->blocks.tile.width, size = (int)layout->cell_size;
    size_t pitch = (size_t)side * layout->cell_size;
    double upper[BATCH], lower[BATCH], halved[BATCH / 2];
    for (int row = 0; row < side; row += 2, block += 2 * pitch, half += half_pitch)
        for (int start = 0; start < side; start += BATCH) {
            int count = TILE_MIN(BATCH, side - start);
            size_t at = (size_t)start * layout->cell_size;
            GDALCopyWords(block + at, output->type, size, upper, GDT_Float64, sizeof *upper, count);
            GDALCopyWords(block + pitch + at, output->type, size, lower, GDT_Float64, sizeof *lower,
                          count);
            (output->categories || output->nominal ? pick : average)(upper, lower, count / 2,
                                                                     layout->nodata, halved);
            GDALCopyWords(halved, GDT_Float64, sizeof *halved, half + at / 2, output->type, size,
                          count / 2);
        }
}

// Copies what a plain block has of `window`. Sets *found unless that is blank.
static tile_status take_plain(const overview_work *work, tile_worker *worker, int64_t index,
                              tile_window window, char *block, bool *found, tile_error *error)
{
    const tile_layout *layout = work->pyramid->plain_layout;
    const tile_block_file *file = &work->pyramid->plain;
    tile_buffer *encoded = &worker->scratch[TILE_SCRATCH_BLOCK];
    size_t size = file->extents[index].size, cell = layout->cell_size;
    TILE_TRY(tile_block_file_read(file, index, encoded, error));
    if (size == work->plain_blank_size && memcmp(encoded->data, work->plain_blank.data, size) == 0)
        return TILE_OK;
    *found = true;
    const char *raw;
    TILE_TRY(tile_layout_decode(layout, worker, encoded->data, size, &raw, error));
    tile_window own = tile_lattice_window(layout->blocks, index), part = tile_overlap(own, window);
    for (int row = part.row; row < part.row + part.height; row++) {
        size_t to =
            (size_t)(row - window.row) * (size_t)work->side + (size_t)(part.column - window.column);
        size_t from = (size_t)(row - own.row) * (size_t)layout->blocks.tile.width +
                      (size_t)(part.column - own.column);
        memcpy(block + to * cell, raw + from * cell, (size_t)part.width * cell);
    }
    return TILE_OK;
}

static char *block_of(const overview_work *work, const tile_worker *worker, int level,
                      int64_t index)
{
    return work->blocks[level] +
           (size_t)(level > work->split ? index : worker->index) * work->bytes;
}

// The place of a block's cells in the level above.
static char *quarter_of(const overview_work *work, const tile_worker *worker, int level,
                        int64_t index)
{
    const tile_level *own = &work->pyramid->levels[level];
    int64_t across = tile_lattice_across(own->layout.blocks), column = index % across,
            row = index / across, half = work->side / 2;
    int64_t above = row / 2 * tile_lattice_across(own[1].layout.blocks) + column / 2;
    return block_of(work, worker, level + 1, above) +
           (size_t)(row % 2 * half * work->side + column % 2 * half) * own->layout.cell_size;
}

static tile_status take_half(const overview_work *work, tile_worker *worker, int64_t index,
                             tile_error *error)
{
    tile_buffer *half = &worker->scratch[TILE_SCRATCH_BLOCK];
    TILE_TRY(tile_block_file_read(&work->pyramid->halves, index, half, error));
    size_t pitch = work->bytes / (size_t)work->side;
    char *quarter = quarter_of(work, worker, 0, index);
    for (size_t row = 0; row < (size_t)work->side / 2; row++)
        memcpy(quarter + row * pitch, (char *)half->data + row * pitch / 2, pitch / 2);
    return TILE_OK;
}

static tile_status make_block(const overview_work *work, tile_worker *worker, int level,
                              int64_t index, tile_error *error)
{
    tile_pyramid *pyramid = work->pyramid;
    if (level == 0 && pyramid->reuses_plain && pyramid->count > 1 && pyramid->halves.extents &&
        pyramid->halves.extents[index].size > 0)
        return take_half(work, worker, index, error);
    tile_level *own = &pyramid->levels[level];
    tile_window window = tile_lattice_window(own->layout.blocks, index);
    char *block = block_of(work, worker, level, index);
    bool found = level > 0;
    if (level <= work->split) {
        memcpy(block, work->blank, work->bytes);
        tile_lattice below = level ? own[-1].layout.blocks : pyramid->plain_layout->blocks;
        if (level > 0)
            window = tile_overlap((tile_window){2 * window.column, 2 * window.row, 2 * window.width,
                                                2 * window.height},
                                  tile_whole(below.raster));
        tile_window span = tile_lattice_span(below, window);
        for (size_t n = 0; n < tile_cells(span); n++) {
            int64_t source = tile_lattice_nth(below, span, n);
            TILE_TRY(level ? make_block(work, worker, level - 1, source, error)
                           : take_plain(work, worker, source, window, block, &found, error));
        }
    }
    if (tile_cancelled(work->observer))
        return tile_interrupted(error);
    if (found && level + 1 < pyramid->count)
        tile_layout_halve(&own->layout, block, quarter_of(work, worker, level, index),
                          work->bytes / (size_t)work->side);
    if (level == 0 && pyramid->reuses_plain)
        return TILE_OK;
    const void *data;
    size_t size;
    TILE_TRY(tile_layout_encode(&own->layout, worker, block, work->side, &data, &size, error));
    return tile_block_file_append(&own->file, index, data, size, 0, error);
}

static tile_status run_task(void *context, tile_worker *worker, int64_t index, tile_error *error)
{
    const overview_work *work = context;
    double since = tile_clock();
    tile_status status = make_block(work, worker, work->level, index, error);
    if (status == TILE_OK && work->earlier && work->level == work->split)
        status = tile_cog_file_copy(
            work->earlier, worker, index,
            tile_lattice_count(work->pyramid->levels[work->level].layout.blocks), error);
    tile_charge(worker, TILE_WRITE, &since);
    return status;
}

static char *blank_cells(const tile_layout *layout, size_t count, tile_arena *arena)
{
    char *cells = tile_arena_take(arena, count, layout->cell_size);
    if (cells)
        GDALCopyWords64(&layout->nodata, GDT_Float64, 0, cells, layout->output.type,
                        (int)layout->cell_size, (GPtrDiff_t)count);
    return cells;
}

static int64_t count_blocks(const tile_pyramid *pyramid, int level)
{
    return tile_lattice_count(pyramid->levels[level].layout.blocks);
}

static tile_status prepare(overview_work *work, tile_pool *pool, tile_arena *arena,
                           tile_error *error)
{
    const tile_pyramid *pyramid = work->pyramid;
    const tile_layout *plain = pyramid->plain_layout;
    size_t cells = (size_t)work->side * (size_t)work->side;
    work->bytes = cells * plain->cell_size;
    while (work->split + 1 < pyramid->count &&
           count_blocks(pyramid, work->split + 1) >= (int64_t)TASKS_PER_WORKER * pool->size)
        work->split++;
    for (int level = 0; level < pyramid->count; level++)
        work->blocks[level] =
            level > work->split
                ? blank_cells(plain, cells * (size_t)count_blocks(pyramid, level), arena)
                : tile_arena_take(arena, (size_t)pool->size, work->bytes);
    work->blank = blank_cells(plain, cells, arena);
    const char *raw = blank_cells(plain, tile_cells(tile_whole(plain->blocks.tile)), arena);
    if (arena->failed)
        return tile_no_memory(error);
    tile_worker spare = {0};
    const void *encoded;
    tile_status status = tile_layout_encode(plain, &spare, raw, plain->blocks.tile.height, &encoded,
                                            &work->plain_blank_size, error);
    work->plain_blank = spare.scratch[TILE_SCRATCH_ENCODED];
    return status;
}

tile_status tile_pyramid_fill(tile_pyramid *pyramid, const tile_cog_file *earlier, tile_pool *pool,
                              tile_error *error)
{
    overview_work work = {pyramid, earlier, pool->observer,
                          pyramid->levels[0].layout.blocks.tile.width};
    tile_arena arena = {0};
    tile_status status = prepare(&work, pool, &arena, error);
    for (work.level = work.split; work.level < pyramid->count && status == TILE_OK; work.level++)
        status = tile_pool_run(pool, work.level == work.split ? "overviews" : NULL,
                               count_blocks(pyramid, work.level), run_task, &work, error);
    tile_buffer_free(&work.plain_blank);
    tile_arena_clear(&arena);
    return status;
}
