// Files that appear under their names only once they are whole.
#pragma once

#include "tiling/base/memory.h"

typedef struct {
    char *path;
    char *temporary; // hidden, beside `path`; NULL once published
    bool overwrite;
} tile_draft;

// Fails if `path` exists, unless `overwrite`.
tile_status tile_check_output(const char *path, bool overwrite, tile_error *error);

// With its parents; it may exist.
tile_status tile_make_folder(const char *path, tile_error *error);

// Makes the folder of `path` if need be, and an empty temporary file in it.
tile_status tile_draft_open(tile_draft *draft, const char *path, bool overwrite, tile_error *error);
// Replaces what the temporary file holds.
tile_status tile_draft_write(tile_draft *draft, const void *data, size_t size, tile_error *error);
// Moves a whole file to its name, with GDAL's sidecar if it has one.
tile_status tile_publish(const char *from, const char *to, bool overwrite, tile_error *error);
tile_status tile_draft_publish(tile_draft *draft, tile_error *error);
// Removes the file unless it was published. Safe on a zeroed draft.
void tile_draft_close(tile_draft *draft);
