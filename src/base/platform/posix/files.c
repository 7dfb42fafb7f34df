// Files on Linux and other POSIX systems.
#include "base/platform/files.h"

#include <cpl_conv.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

// Where a lock cannot belong to a descriptor, it belongs to the process.
#ifndef F_OFD_SETLK
#define F_OFD_SETLK F_SETLK
#define F_OFD_SETLKW F_SETLKW
#endif

enum {
    PAGES_AT_ONCE = 64
};

const char TILE_SEPARATORS[] = "/";
const char TILE_NOT_IN_NAMES[] = "/\\";

bool tile_is_device_name(const char *name)
{
    (void)name;
    return false;
}

tile_file_kind tile_kind_of(const char *path)
{
    struct stat info;
    return stat(path, &info) != 0  ? TILE_NO_FILE
           : S_ISREG(info.st_mode) ? TILE_PLAIN_FILE
           : S_ISDIR(info.st_mode) ? TILE_FOLDER
                                   : TILE_SPECIAL_FILE;
}

bool tile_same_file(const char *path, const char *other)
{
    struct stat first, second;
    return path && other && stat(path, &first) == 0 && stat(other, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool tile_same_name(const char *path, const char *other)
{
    return strcmp(path, other) == 0;
}

bool tile_is_link(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 && S_ISLNK(info.st_mode);
}

char *tile_real_path(const char *path)
{
    return realpath(path, NULL);
}

const char *tile_path_in(const char *folder, const char *name)
{
    return CPLFormFilename(folder, name, NULL);
}

size_t tile_root_length(const char *path)
{
    return path[0] == '/';
}

tile_file_stamp tile_stamp_of(const char *path, const VSIStatBufL *info)
{
    (void)path;
    return (tile_file_stamp){(int64_t)info->st_ino,
                             {info->st_mtim.tv_sec, info->st_mtim.tv_nsec},
                             {info->st_ctim.tv_sec, info->st_ctim.tv_nsec}};
}

bool tile_is_in_use(const char *path)
{
    (void)path;
    return false;
}

void tile_sync_early(int descriptor, uint64_t offset, uint64_t size)
{
#ifdef SYNC_FILE_RANGE_WRITE
    sync_file_range(descriptor, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
#else
    (void)descriptor, (void)offset, (void)size;
#endif
}

bool tile_sync(const char *path)
{
    int file = tile_open(path, TILE_TO_READ);
    if (file < 0)
        return errno == EACCES; // one may write where one may not read
    bool synced = fsync(file) == 0 || errno == EINVAL || errno == ENOTSUP || errno == ENOSYS;
    return tile_close(file) && synced;
}

bool tile_rename(const char *from, const char *to)
{
    return rename(from, to) == 0;
}

bool tile_remove(const char *path)
{
    return unlink(path) == 0;
}

bool tile_mkdir(const char *path)
{
    return mkdir(path, 0777) == 0 || errno == EEXIST;
}

const char *tile_temporary_folder(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && chosen[0] ? chosen : "/var/tmp"; // /tmp is often memory
}

bool tile_mkdir_unique(char *path)
{
    return mkdtemp(path);
}

int tile_open(const char *path, tile_open_mode mode)
{
    int flags = mode == TILE_TO_READ     ? O_RDONLY
                : mode == TILE_TO_CREATE ? O_WRONLY | O_CREAT | O_EXCL
                                         : O_RDWR | O_CREAT;
    return open(path, flags | O_CLOEXEC, 0666);
}

int tile_open_temporary(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/ipsm-XXXXXX", folder);
    int file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    return file;
}

bool tile_close(int file)
{
    return close(file) == 0;
}

FILE *tile_fopen(const char *path, const char *mode)
{
    return fopen(path, mode[0] == 'w' ? "we" : "re");
}

bool tile_read_at(int file, void *data, size_t size, uint64_t offset)
{
    return tile_move_pages(file, &(char *){data}, 1, size, offset, false);
}

bool tile_write_at(int file, const void *data, size_t size, uint64_t offset)
{
    return tile_move_pages(file, &(char *){(char *)data}, 1, size, offset, true);
}

bool tile_move_pages(int file, char *const *pages, size_t count, size_t page_size, uint64_t offset,
                     bool write)
{
    for (size_t done = 0, size = count * page_size; done < size;) {
        struct iovec parts[PAGES_AT_ONCE];
        int used = 0;
        for (size_t at = done; at < size && used < PAGES_AT_ONCE; at += parts[used++].iov_len)
            parts[used] =
                (struct iovec){pages[at / page_size] + at % page_size, page_size - at % page_size};
        ssize_t moved = (write ? pwritev : preadv)(file, parts, used, (off_t)(offset + done));
        if (moved <= 0)
            return false;
        done += (size_t)moved;
    }
    return true;
}

int64_t tile_file_size(int file)
{
    return lseek(file, 0, SEEK_END);
}

bool tile_truncate(int file, uint64_t size)
{
    return ftruncate(file, (off_t)size) == 0;
}

bool tile_lock(int file, int byte, tile_lock_kind kind)
{
    static const short types[] = {F_UNLCK, F_RDLCK, F_WRLCK, F_WRLCK};
    struct flock range = {.l_type = types[kind], .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    errno = 0;
    return fcntl(file, kind == TILE_WAIT_ALONE ? F_OFD_SETLKW : F_OFD_SETLK, &range) == 0 ||
           (errno != EAGAIN && errno != EACCES);
}

bool tile_has_name(int file, const char *path)
{
    struct stat held, named;
    return fstat(file, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino;
}

void tile_close_and_remove(int file, const char *path)
{
    if (tile_has_name(file, path))
        unlink(path);
    close(file);
}

FILE *tile_text_open(tile_text_stream *stream)
{
    *stream = (tile_text_stream){0};
    return stream->out = open_memstream(&stream->text, &stream->size);
}

char *tile_text_close(tile_text_stream *stream)
{
    bool failed = ferror(stream->out);
    if (fclose(stream->out) == 0 && !failed)
        return stream->text;
    free(stream->text);
    return NULL;
}
