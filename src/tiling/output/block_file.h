// A file of encoded blocks in any order, which becomes a TIFF once it is given a header.
#pragma once

#include "base/memory.h"

#include <stdint.h>

typedef struct {
    uint64_t offset, size;
    uint64_t checksum; // CRC-32, in a file that is `checked`
} tile_extent;

typedef struct {
    int descriptor;
    const char *name; // for messages
    bool checked;
    bool lasts;     // it will be published, and so has to reach the disk
    uint64_t start; // what lies before is left for the header
    _Atomic uint64_t end;
    tile_extent *extents; // one for each block; size 0 until it is written
    size_t count;
} tile_block_file;

// Takes `name`, `checked`, `start` and `count` from *file. Blocks go after what the file holds.
// The descriptor is taken over; -1 stands for an opening that has just failed.
tile_status tile_block_file_open(tile_block_file *file, int descriptor, tile_error *error);
// Cuts off what follows the last block that has an extent.
tile_status tile_block_file_trim(tile_block_file *file, tile_error *error);
tile_status tile_block_file_append(tile_block_file *file, int64_t block, const void *data,
                                   size_t size, uint64_t checksum, tile_error *error);
tile_status tile_block_file_read(const tile_block_file *file, int64_t block, tile_buffer *buffer,
                                 tile_error *error);
// For a caller that lays the file out itself, and then seals it.
tile_status tile_block_file_put(const tile_block_file *file, uint64_t offset, const void *data,
                                size_t size, tile_error *error);
// Closes the descriptor, which is when a network file system reports a failed write.
tile_status tile_block_file_seal(tile_block_file *file, tile_error *error);
// Writes a TIFF header without blocks at the start, and enters the blocks in its directory.
tile_status tile_block_file_finish(tile_block_file *file, const void *header, size_t size,
                                   tile_error *error);
void tile_block_file_close(tile_block_file *file);

uint64_t tile_checksum(const void *data, size_t size);
// Reads a block of a checked file. NULL unless it is all there and has its checksum.
const void *tile_block_read(int descriptor, tile_extent extent, tile_buffer *buffer);
