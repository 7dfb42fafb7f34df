// Tells whether a dataset is the one that was seen before.
#pragma once

#include "tiling/input/stack.h"

typedef enum {
    // What the file system knows: a match means unchanged, and a mismatch proves nothing.
    TILE_BY_STATUS,
    TILE_BY_CONTENTS,       // copies match; remote files go by status
    TILE_BY_SMALL_CONTENTS, // large files go by status, since reading them takes long
    TILE_BY_LAST_WRITE,     // as by status, but a new owner, mode or link is no change
} tile_fingerprint_kind;

// Covers every file of a raster or vector dataset but its statistics and overviews, or a plain
// file. It needs only the file's path and tiles.
tile_status tile_fingerprint(const tile_file *file, tile_fingerprint_kind kind,
                             char text[TILE_FINGERPRINT_SIZE], tile_error *error);

// Files deep behind a VRT are a second part of the text, which a stored fingerprint may lack.
bool tile_fingerprint_matches(const char *stored, const char *now);

// With those behind a VRT, however deep. For CSLDestroy.
char **tile_dataset_files(GDALDatasetH dataset);
// The file on disk behind a name of GDAL's, such as /vsizip/a.zip/b.tif or NETCDF:"a.nc":rain.
// For CPLFree.
char *tile_file_behind(const char *name);

// Whether the path starts with http://, https:// or ftp://.
bool tile_is_url(const char *path);
