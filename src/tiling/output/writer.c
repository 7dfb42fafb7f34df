// Gathers tiles into whole blocks, and shares the compression of those among the workers.
#include "base/draft.h"
#include "base/platform/files.h"
#include "tiling/output/geotiff.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    HEADER_SLACK = 2048
};

typedef struct pending_block {
    struct pending_block *next; // among the full or the spare blocks
    int64_t index;
    size_t missing; // cells
    bool blank;     // all null so far
    char *raw;
} pending_block;

struct tile_writer {
    tile_layout layout;
    tile_grid grid;
    tile_draft draft;
    tile_block_file file;
    pthread_mutex_t lock; // over the arena and the three sets of blocks
    tile_arena arena;
    pending_block **filling; // by index
    pending_block *full, *spare;
    _Atomic int64_t *written; // by row of blocks
    tile_writer *follower;
    tile_extent *halves;
    // A block of nulls is compressed once.
    char *blank_raw;
    void *blank;
    size_t blank_size;
};

static size_t block_bytes(const tile_layout *layout)
{
    return tile_cells(tile_whole(layout->blocks.tile)) * layout->cell_size;
}

static tile_status prepare_blank(tile_writer *writer, tile_error *error)
{
    const tile_layout *layout = &writer->layout;
    writer->blank_raw = TILE_NEW(&writer->arena, char, block_bytes(layout));
    if (!writer->blank_raw)
        return tile_no_memory(error);
    GDALCopyWords64(&layout->nodata, GDT_Float64, 0, writer->blank_raw, layout->output.type,
                    (int)layout->cell_size,
                    (GPtrDiff_t)tile_cells(tile_whole(layout->blocks.tile)));
    tile_worker worker = {0};
    const void *data;
    tile_status status =
        tile_layout_encode(layout, &worker, writer->blank_raw, layout->blocks.tile.height, &data,
                           &writer->blank_size, error);
    if (status == TILE_OK && (writer->blank = TILE_NEW(&writer->arena, char, writer->blank_size)))
        memcpy(writer->blank, data, writer->blank_size);
    tile_buffer_free(&worker.scratch[TILE_SCRATCH_ENCODED]);
    return writer->arena.failed ? tile_no_memory(error) : status;
}

static const char *file_of(const tile_writer *writer)
{
    return writer->layout.output.part ? writer->layout.output.part : writer->draft.temporary;
}

static tile_status start(tile_writer *writer, const tile_output *output, const tile_grid *grid,
                         tile_error *error)
{
    tile_layout *layout = &writer->layout;
    writer->grid = *grid;
    writer->grid.crs = tile_arena_format(&writer->arena, "%s", grid->crs);
    if (!output->part)
        TILE_TRY(tile_draft_open(&writer->draft, output->path, output->overwrite, error));
    TILE_TRY(tile_layout_choose(layout, output, tile_grid_shape(grid), error));
    void *trial;
    size_t size;
    tile_status status = tile_layout_header(layout, NULL, NULL, &trial, &size, error);
    CPLFree(trial);
    TILE_TRY(status);

    writer->file = (tile_block_file){.name = tile_arena_format(&writer->arena, "%s", output->path),
                                     .checked = output->part != NULL,
                                     .lasts = !output->interim && !output->nameless,
                                     .start = size + HEADER_SLACK,
                                     .count = (size_t)tile_lattice_count(layout->blocks)};
    writer->filling = TILE_NEW(&writer->arena, pending_block *, writer->file.count);
    writer->written =
        TILE_NEW(&writer->arena, _Atomic int64_t, grid->height / layout->blocks.tile.height + 1);
    if (output->keeps_halves && layout->tiled &&
        layout->blocks.tile.width == layout->blocks.tile.height)
        writer->halves = TILE_NEW(&writer->arena, tile_extent, writer->file.count);
    TILE_TRY(prepare_blank(writer, error));
    TILE_TRY(
        tile_block_file_open(&writer->file, tile_open(file_of(writer), TILE_TO_UPDATE), error));
    if (output->nameless)
        tile_draft_close(&writer->draft);
    return TILE_OK;
}

tile_status tile_writer_open(tile_writer **writer, const tile_output *output, const tile_grid *grid,
                             tile_error *error)
{
    *writer = calloc(1, sizeof **writer);
    if (!*writer)
        return tile_no_memory(error);
    pthread_mutex_init(&(*writer)->lock, NULL);
    tile_status status = start(*writer, output, grid, error);
    if (status != TILE_OK) {
        tile_writer_close(*writer);
        *writer = NULL;
    }
    return status;
}

// The block being filled at `index`, under the lock. NULL if there is no memory.
static pending_block *find_block(tile_writer *writer, int64_t index)
{
    const tile_layout *layout = &writer->layout;
    if (writer->filling[index])
        return writer->filling[index];
    pending_block *fresh = writer->spare;
    if (fresh)
        writer->spare = fresh->next;
    else if ((fresh = TILE_NEW(&writer->arena, pending_block, 1)))
        fresh->raw = TILE_NEW(&writer->arena, char, block_bytes(layout));
    if (!fresh || !fresh->raw)
        return NULL;
    size_t cells = tile_cells(tile_lattice_window(layout->blocks, index));
    if (cells * layout->cell_size < block_bytes(layout))
        memcpy(fresh->raw, writer->blank_raw, block_bytes(layout));
    *fresh = (pending_block){.index = index, .missing = cells, .blank = true, .raw = fresh->raw};
    return writer->filling[index] = fresh;
}

// Under the lock.
static void count_filled(tile_writer *writer, pending_block *target, tile_window part, bool blank)
{
    target->blank = target->blank && blank;
    target->missing -= tile_cells(part);
    if (target->missing == 0) {
        writer->filling[target->index] = NULL;
        target->next = writer->full;
        writer->full = target;
    }
}

static tile_status fill_block(tile_writer *writer, int64_t index, tile_window window,
                              const tile_plane *plane, tile_error *error)
{
    const tile_layout *layout = &writer->layout;
    tile_window whole = tile_lattice_window(layout->blocks, index);
    tile_window part = tile_overlap(whole, window);
    tile_plane cells = tile_plane_part(*plane, window, part);
    bool blank = isnan(cells.cells[0]) && tile_plane_is_uniform(&cells, part);

    pthread_mutex_lock(&writer->lock);
    pending_block *target = find_block(writer, index);
    pthread_mutex_unlock(&writer->lock);
    if (!target)
        return tile_no_memory(error);
    size_t first = (size_t)(part.row - whole.row) * (size_t)layout->blocks.tile.width +
                   (size_t)(part.column - whole.column);
    if (!blank || !layout->tiled || !tile_same_window(part, whole))
        TILE_TRY(tile_layout_convert(layout, part, &cells, target->raw + first * layout->cell_size,
                                     error));

    pthread_mutex_lock(&writer->lock);
    count_filled(writer, target, part, blank);
    pthread_mutex_unlock(&writer->lock);
    return TILE_OK;
}

// Overviews made from these halves need not inflate the whole map again.
static tile_status write_half(tile_writer *writer, tile_worker *worker, const pending_block *full,
                              tile_error *error)
{
    const tile_layout *layout = &writer->layout;
    size_t size = block_bytes(layout) / 4;
    char *half = tile_buffer_reserve(&worker->scratch[TILE_SCRATCH_ENCODED], size);
    if (!half)
        return tile_no_memory(error);
    tile_layout_halve(layout, full->raw, half,
                      (size_t)layout->blocks.tile.width / 2 * layout->cell_size);
    uint64_t offset = atomic_fetch_add(&writer->file.end, size);
    writer->halves[full->index] = (tile_extent){offset, size};
    return tile_block_file_put(&writer->file, offset, half, size, error);
}

static tile_status write_block(tile_writer *writer, tile_worker *worker, const pending_block *full,
                               tile_error *error)
{
    const tile_layout *layout = &writer->layout;
    if (writer->halves && !full->blank)
        TILE_TRY(write_half(writer, worker, full, error));
    // A tile is padded to its full size; the last strip is not.
    int rows = layout->tiled ? layout->blocks.tile.height
                             : tile_lattice_window(layout->blocks, full->index).height;
    const void *data = writer->blank;
    size_t size = writer->blank_size;
    if (!full->blank || !layout->tiled)
        TILE_TRY(tile_layout_encode(layout, worker, full->raw, rows, &data, &size, error));
    uint64_t checksum = writer->file.checked ? tile_checksum(data, size) : 0;
    for (; writer; writer = writer->follower) {
        TILE_TRY(tile_block_file_append(&writer->file, full->index, data, size, checksum, error));
        writer->written[full->index / tile_lattice_across(layout->blocks)]++;
    }
    return TILE_OK;
}

// One strip of input can complete a whole row of blocks, so whoever comes by helps.
static tile_status write_full_blocks(tile_writer *writer, tile_worker *worker, tile_error *error)
{
    tile_status status = TILE_OK;
    pthread_mutex_lock(&writer->lock);
    while (writer->full && status == TILE_OK) {
        pending_block *full = writer->full;
        writer->full = full->next;
        pthread_mutex_unlock(&writer->lock);
        status = write_block(writer, worker, full, error);
        pthread_mutex_lock(&writer->lock);
        full->next = writer->spare;
        writer->spare = full;
    }
    pthread_mutex_unlock(&writer->lock);
    return status;
}

tile_status tile_writer_put(tile_writer *writer, tile_worker *worker, tile_window window,
                            const tile_plane *plane, tile_error *error)
{
    tile_window span = tile_lattice_span(writer->layout.blocks, window);
    for (size_t n = 0; n < tile_cells(span); n++)
        TILE_TRY(fill_block(writer, tile_lattice_nth(writer->layout.blocks, span, n), window, plane,
                            error));
    return write_full_blocks(writer, worker, error);
}

char *tile_writer_raw_rows(const tile_writer *writer, int64_t index, tile_window part,
                           uint64_t *size)
{
    tile_shape block = writer->layout.blocks.tile;
    size_t row = (size_t)block.width * writer->layout.cell_size;
    *size = (size_t)part.height * row;
    return writer->filling[index]->raw + (size_t)(part.row % block.height) * row;
}

tile_status tile_writer_put_raw_rows(tile_writer *writer, tile_worker *worker, int64_t index,
                                     tile_window part, const char *raw, tile_error *error)
{
    pending_block *target = find_block(writer, index);
    if (!target)
        return tile_no_memory(error);
    uint64_t size;
    char *rows = tile_writer_raw_rows(writer, index, part, &size);
    memcpy(rows, raw, (size_t)size);
    count_filled(writer, target, part, false);
    return write_full_blocks(writer, worker, error);
}

tile_status tile_writer_finish(tile_writer *writer, tile_error *error)
{
    void *header;
    size_t size;
    tile_status status =
        tile_layout_header(&writer->layout, &writer->grid, file_of(writer), &header, &size, error);
    // The header may overwrite the first halves.
    for (size_t i = 0; status == TILE_OK && writer->halves && i < writer->file.count; i++)
        if (writer->halves[i].offset < size)
            writer->halves[i].size = 0;
    if (status == TILE_OK)
        status = tile_block_file_finish(&writer->file, header, size, error);
    CPLFree(header);
    return status;
}

tile_status tile_writer_publish(tile_writer *writer, tile_error *error)
{
    return tile_draft_publish(&writer->draft, error);
}

void tile_writer_close(tile_writer *writer)
{
    if (!writer)
        return;
    tile_block_file_close(&writer->file);
    tile_draft_close(&writer->draft);
    CSLDestroy(writer->layout.options);
    tile_arena_clear(&writer->arena);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}

size_t tile_writer_memory(const tile_writer *writer, tile_shape tile)
{
    tile_lattice blocks = writer->layout.blocks;
    size_t rows = (size_t)(tile.height / blocks.tile.height) + 2;
    size_t count =
        TILE_MIN(rows * (size_t)tile_lattice_across(blocks), (size_t)tile_lattice_count(blocks));
    return (count + 1) * block_bytes(&writer->layout);
}

const char *tile_writer_path(const tile_writer *writer)
{
    return writer->file.name;
}

void tile_writer_annotate(tile_writer *writer, char **band_metadata)
{
    writer->layout.output.band_metadata = band_metadata;
}

bool tile_writer_follow(tile_writer *follower, tile_writer *leader)
{
    const tile_output *own = &follower->layout.output, *other = &leader->layout.output;
    if (own->type != other->type || own->scale != other->scale ||
        follower->layout.nodata != leader->layout.nodata || own->categories != other->categories ||
        own->options != other->options || follower->file.checked != leader->file.checked ||
        follower->layout.blocks.tile.height != leader->layout.blocks.tile.height)
        return false;
    follower->follower = leader->follower;
    leader->follower = follower;
    return true;
}

const tile_layout *tile_writer_layout(const tile_writer *writer)
{
    return &writer->layout;
}

const tile_grid *tile_writer_grid(const tile_writer *writer)
{
    return &writer->grid;
}

tile_lattice tile_writer_blocks(const tile_writer *writer)
{
    return writer->layout.blocks;
}

tile_extent *tile_writer_halves(const tile_writer *writer)
{
    return writer->halves;
}

tile_block_file *tile_writer_file(tile_writer *writer)
{
    return &writer->file;
}

bool tile_writer_has_rows(const tile_writer *writer, tile_window rows)
{
    tile_window span = tile_lattice_span(writer->layout.blocks, rows);
    for (int row = span.row; row < span.row + span.height; row++)
        if (writer->written[row] < span.width)
            return false;
    return true;
}
