// Files on disk, alike on every system. Paths are UTF-8, and a failure sets errno.
#pragma once

#include <cpl_conv.h>
#include <cpl_vsi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

// What parts the folders of a path. Every system takes the first.
extern const char TILE_SEPARATORS[];
// What a file's name cannot hold, besides control characters.
extern const char TILE_NOT_IN_NAMES[];
// Whether the name stands for a device in every folder, as con.tif does on Windows.
bool tile_is_device_name(const char *name);

typedef enum {
    TILE_NO_FILE,
    TILE_PLAIN_FILE,
    TILE_FOLDER,
    TILE_SPECIAL_FILE
} tile_file_kind;

// These follow links.
tile_file_kind tile_kind_of(const char *path);
bool tile_same_file(const char *path, const char *other);

static inline bool tile_exists(const char *path)
{
    return tile_kind_of(path) != TILE_NO_FILE;
}

// Whether the system takes two paths for one name, whether or not a file has it.
bool tile_same_name(const char *path, const char *other);
bool tile_is_link(const char *path);
// The absolute path without links, for free(). NULL if nothing has that name.
char *tile_real_path(const char *path);
// How many characters at the start of a path name its root, such as / or C:\. 0 if it is relative.
size_t tile_root_length(const char *path);

// A name in a folder, joined with the separator that the folder is written with. The text lasts
// as that of CPLFormFilename does.
const char *tile_path_in(const char *folder, const char *name);

// How many characters at the start of a path name its folder, with the separator.
static inline size_t tile_folder_length(const char *path)
{
    size_t length = strlen(path);
    while (length > 0 && !strchr(TILE_SEPARATORS, path[length - 1]))
        length--;
    return length;
}

// On Windows, GDAL finds no folder whose path ends with a separator. The text lasts as that of
// CPLFormFilename does.
static inline const char *tile_without_last_separator(const char *path)
{
    size_t length = strlen(path);
    return length > tile_root_length(path) && tile_folder_length(path) == length
               ? CPLCleanTrailingSlash(path)
               : path;
}

// What tells a file from an earlier one of the same name. `info` is GDAL's account of the path.
typedef struct {
    int64_t identity, written[2], changed[2]; // seconds and nanoseconds
} tile_file_stamp;
tile_file_stamp tile_stamp_of(const char *path, const VSIStatBufL *info);

// Whether another program keeps the file from being replaced, as only happens on Windows.
bool tile_is_in_use(const char *path);
// Waits until a file, or the names in a folder, are on the disk, where its file system can tell.
bool tile_sync(const char *path);
// Starts to write a part of a file to the disk, where the system can, so that tile_sync has less to
// wait for.
void tile_sync_early(int descriptor, uint64_t offset, uint64_t size);
// Replaces `to`, in one step.
bool tile_rename(const char *from, const char *to);
bool tile_remove(const char *path);
// Its parent must exist. It may exist itself.
bool tile_mkdir(const char *path);

// TMPDIR, or else the system's folder for large temporary files.
const char *tile_temporary_folder(void);
// Fills in the XXXXXX at the end of the path, and makes a new folder of that name.
bool tile_mkdir_unique(char *path);

typedef enum {
    TILE_TO_READ,
    TILE_TO_UPDATE, // reads and writes; a missing file is made
    TILE_TO_CREATE, // fails with EEXIST if the file is there
    TILE_TO_LOCK,   // as TILE_TO_UPDATE, for tile_lock and tile_close_and_remove
} tile_open_mode;

// These give a descriptor, or -1. No program that the process starts inherits it.
int tile_open(const char *path, tile_open_mode mode);
// A new sparse file in the folder, which goes however the process ends.
int tile_open_temporary(const char *folder);
bool tile_close(int file);
// As fopen, with "r" or "w". Bytes pass unchanged.
FILE *tile_fopen(const char *path, const char *mode);

// Any thread may call these at any time. They fail unless all the bytes are moved.
bool tile_read_at(int file, void *data, size_t size, uint64_t offset);
bool tile_write_at(int file, const void *data, size_t size, uint64_t offset);
// The same for `count` pages that lie apart in memory and in a row in the file.
bool tile_move_pages(int file, char *const *pages, size_t count, size_t page_size, uint64_t offset,
                     bool write);
// -1 on failure.
int64_t tile_file_size(int file);
bool tile_truncate(int file, uint64_t size);

typedef enum {
    TILE_UNLOCK,
    TILE_TRY_SHARED,
    TILE_TRY_ALONE,
    TILE_WAIT_ALONE
} tile_lock_kind;

// Sets the lock on one byte, which belongs to the descriptor and so keeps threads apart too.
// False if another descriptor is in the way. A file system without locks cannot refuse one: the
// result is then true, and errno is not 0.
bool tile_lock(int file, int byte, tile_lock_kind kind);
// Whether the path still leads to the open file.
bool tile_has_name(int file, const char *path);
// Whoever else has the file open keeps it, perhaps without its name.
void tile_close_and_remove(int file, const char *path);

// Gathers in memory what is printed to `out`. It must stay where it is while open.
typedef struct {
    FILE *out;
    char *text;
    size_t size;
} tile_text_stream;

// Returns `out`, or NULL.
FILE *tile_text_open(tile_text_stream *stream);
// The text, for free(), or NULL if some of it was lost. `size` then has its length.
char *tile_text_close(tile_text_stream *stream);
