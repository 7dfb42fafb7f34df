// Each rank compresses its own blocks and sends them to rank 0. Of a block that lies across a
// border between ranks, each sends its rows as they are, and rank 0 compresses it.
#include "tiling/output/gather.h"

#include "tiling/output/geotiff.h"

#include <string.h>

enum {
    BATCH_BYTES = 1 << 22 // blocks travel together, since a message costs more than a small block
};

// Goes before the bytes of each block in a batch.
typedef struct {
    int64_t index;
    uint64_t size;
    tile_window part; // of a block that is not compressed; otherwise it has no cells
} block_header;

typedef struct {
    tile_writer *writer;
    const tile_team *team;
    tile_buffer batch, block;
    uint64_t size; // of the batch
    tile_error *error;
} block_transfer;

// An empty batch is a rank's last.
static tile_status send_batch(block_transfer *run)
{
    size_t size = (size_t)run->size;
    TILE_TRY(tile_team_send(run->team, 0, &run->size, sizeof run->size, run->error));
    run->size = 0;
    return tile_team_send(run->team, 0, run->batch.data, size, run->error);
}

static tile_status add_block(block_transfer *run, int64_t index, tile_window rows)
{
    const tile_block_file *file = tile_writer_file(run->writer);
    block_header header = {index, file->extents[index].size};
    const void *bytes;
    if (header.size > 0) {
        TILE_TRY(tile_block_file_read(file, index, &run->block, run->error));
        bytes = run->block.data;
    } else {
        header.part =
            tile_overlap(tile_lattice_window(tile_writer_blocks(run->writer), index), rows);
        bytes = tile_writer_raw_rows(run->writer, index, header.part, &header.size);
    }
    size_t at = (size_t)run->size;
    run->size += sizeof header + header.size;
    char *batch = tile_buffer_reserve(&run->batch, (size_t)run->size);
    if (!batch)
        return tile_no_memory(run->error);
    memcpy(batch + at, &header, sizeof header);
    memcpy(batch + at + sizeof header, bytes, (size_t)header.size);
    return TILE_OK;
}

static tile_status send_blocks(block_transfer *run, tile_window rows)
{
    tile_lattice blocks = tile_writer_blocks(run->writer);
    tile_window span = tile_lattice_span(blocks, rows);
    for (size_t n = 0; n < tile_cells(span); n++) {
        TILE_TRY(add_block(run, tile_lattice_nth(blocks, span, n), rows));
        if (run->size >= BATCH_BYTES || n + 1 == tile_cells(span))
            TILE_TRY(send_batch(run));
    }
    TILE_TRY(send_batch(run));
    return tile_block_file_seal(tile_writer_file(run->writer), run->error);
}

static tile_status take_batch(block_transfer *run, tile_worker *worker)
{
    block_header header;
    for (const char *at = run->batch.data, *end = at + run->size; at < end; at += header.size) {
        memcpy(&header, at, sizeof header);
        at += sizeof header;
        TILE_TRY(header.part.height > 0
                     ? tile_writer_put_raw_rows(run->writer, worker, header.index, header.part, at,
                                                run->error)
                     : tile_block_file_append(tile_writer_file(run->writer), header.index, at,
                                              (size_t)header.size, 0, run->error));
    }
    return TILE_OK;
}

static tile_status receive_blocks(block_transfer *run, int rank, tile_worker *worker)
{
    for (;;) {
        TILE_TRY(tile_team_receive(run->team, rank, &run->size, sizeof run->size, run->error));
        if (run->size == 0)
            return TILE_OK;
        if (!tile_buffer_reserve(&run->batch, (size_t)run->size))
            return tile_no_memory(run->error);
        TILE_TRY(
            tile_team_receive(run->team, rank, run->batch.data, (size_t)run->size, run->error));
        TILE_TRY(take_batch(run, worker));
    }
}

tile_status tile_writer_gather(tile_writer *writer, const tile_team *team, tile_window rows,
                               tile_worker *worker, tile_error *error)
{
    block_transfer run = {writer, team, .error = error};
    tile_status status = team->rank == 0 ? TILE_OK : send_blocks(&run, rows);
    for (int rank = 1; team->rank == 0 && rank < team->size && status == TILE_OK; rank++)
        status = receive_blocks(&run, rank, worker);
    tile_buffer_free(&run.batch);
    tile_buffer_free(&run.block);
    return status;
}
