// Writes under a temporary name and renames.
#include "tiling/output/draft.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *with_ending(const char *path, const char *ending)
{
    return CPLSPrintf("%s%s", path, ending);
}

static _Thread_local tile_guard current_guard;

tile_guard tile_guard_outputs(tile_guard guard)
{
    tile_guard previous = current_guard;
    current_guard = guard;
    return previous;
}

tile_status tile_check_output(const char *path, bool overwrite, tile_error *error)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return errno == ENAMETOOLONG
                   ? tile_fail(error, "cannot write %s: the name is too long", path)
                   : TILE_OK;
    if (!S_ISREG(info.st_mode))
        return tile_fail(error, "cannot write %s: it exists and is not a plain file", path);
    if (current_guard.check)
        TILE_TRY(current_guard.check(current_guard.context, path, error));
    return overwrite ? TILE_OK : tile_fail(error, "%s exists; --overwrite replaces it", path);
}

// VSIMkdirRecursive fails on relative paths.
static tile_status make_folders(char *path, tile_error *error)
{
    tile_status status = TILE_OK;
    for (char *slash = strchr(path + 1, '/'); slash && status == TILE_OK;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            status = tile_fail(error, "cannot make the folder %s: %s", path, strerror(errno));
        *slash = '/';
    }
    return status;
}

tile_status tile_make_folder(const char *path, tile_error *error)
{
    char *inside = CPLStrdup(with_ending(path, "/"));
    tile_status status = make_folders(inside, error);
    CPLFree(inside);
    return status;
}

tile_status tile_draft_open(tile_draft *draft, const char *path, bool overwrite, tile_error *error)
{
    static atomic_uint serial;
    *draft = (tile_draft){.path = CPLStrdup(path), .overwrite = overwrite};
    TILE_TRY(make_folders(draft->path, error));
    TILE_TRY(tile_check_output(draft->path, overwrite, error));
    const char *folder = CPLGetDirname(draft->path);
    for (;;) {
        const char *name = CPLSPrintf("%s/.%.200s.%d-%u.part", folder, CPLGetFilename(draft->path),
                                      getpid(), serial++);
        int file = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (file >= 0) {
            close(file);
            draft->temporary = CPLStrdup(name);
            return TILE_OK;
        }
        if (errno != EEXIST)
            return tile_fail(error, "cannot write %s: %s", path, strerror(errno));
    }
}

tile_status tile_draft_write(tile_draft *draft, const void *data, size_t size, tile_error *error)
{
    FILE *file = fopen(draft->temporary, "wb");
    bool written = file && fwrite(data, 1, size, file) == size;
    if (!file || fclose(file) != 0 || !written)
        return tile_fail(error, "cannot write %s: %s", draft->path, strerror(errno));
    return TILE_OK;
}

static const char *const sidecars[] = {".aux.xml", ".ovr", ".msk"};

void tile_remove_sidecars(const char *path)
{
    for (size_t i = 0; i < TILE_COUNT(sidecars); i++)
        unlink(with_ending(path, sidecars[i]));
}

tile_status tile_publish(const char *from, const char *to, bool overwrite, tile_error *error)
{
    TILE_TRY(tile_check_output(to, overwrite, error));
    tile_remove_sidecars(to);
    // The sidecar is copied, so that it is still there for a second try.
    bool has_sidecar = access(with_ending(from, sidecars[0]), F_OK) == 0;
    if ((has_sidecar &&
         CPLCopyFile(with_ending(to, sidecars[0]), with_ending(from, sidecars[0])) != 0) ||
        rename(from, to) != 0)
        return tile_fail(error, "cannot write %s: %s", to, strerror(errno));
    unlink(with_ending(from, sidecars[0]));
    return TILE_OK;
}

tile_status tile_draft_publish(tile_draft *draft, tile_error *error)
{
    TILE_TRY(tile_publish(draft->temporary, draft->path, draft->overwrite, error));
    CPLFree(draft->temporary);
    draft->temporary = NULL;
    return TILE_OK;
}

void tile_draft_close(tile_draft *draft)
{
    if (draft->temporary) {
        unlink(draft->temporary);
        unlink(with_ending(draft->temporary, ".aux.xml"));
    }
    CPLFree(draft->temporary);
    CPLFree(draft->path);
    *draft = (tile_draft){0};
}
