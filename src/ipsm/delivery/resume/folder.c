// Keeps runs into one folder apart, by locks on the bytes of a hidden file.
#include "ipsm/delivery/resume/resume.h"
#include "tiling/output/draft.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    DOOR,   // held while a run decides what to do
    FOLDER, // held by one whole run, or shared by shards
    FIRST_PART
};

static const char LOCK_NAME[] = ".ipsm-lock";

// These locks belong to the descriptor, so they also keep the threads of a host program apart.
// A file system that has no locks cannot refuse one.
static bool set_lock(const ipsm_folder *folder, int command, short type, int byte)
{
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    errno = 0;
    return fcntl(folder->lock, command, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

static bool still_named(const ipsm_folder *folder, const char *path)
{
    struct stat held, named;
    return fstat(folder->lock, &held) == 0 && stat(path, &named) == 0 &&
           held.st_ino == named.st_ino;
}

const char *ipsm_folder_output(ipsm_folder *folder, const char *name)
{
    const char *path =
        tile_arena_format(&folder->arena, "%s", CPLFormFilename(folder->path, name, NULL));
    return path ? path : "";
}

const char *ipsm_folder_work(ipsm_folder *folder, const char *name)
{
    return ipsm_folder_output(folder, CPLSPrintf(IPSM_WORK_FOLDER "/%s", name));
}

tile_status ipsm_folder_enter(ipsm_folder *folder, const char *path, tile_observer *observer,
                              tile_error *error)
{
    folder->path = path;
    folder->work = ipsm_folder_output(folder, IPSM_WORK_FOLDER);
    const char *name = ipsm_folder_output(folder, LOCK_NAME);
    if (folder->arena.failed)
        return tile_no_memory(error);
    TILE_TRY(tile_make_folder(path, error));
    // The run that leaves last removes the file, perhaps while this one waits on it.
    while (!folder->open) {
        folder->lock = open(name, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (folder->lock < 0)
            return tile_fail(error, "cannot write into %s: %s", path, strerror(errno));
        set_lock(folder, F_OFD_SETLKW, F_WRLCK, DOOR);
        if (errno)
            tile_note(observer, "cannot lock %s (%s): start no other run into it", path,
                      strerror(errno));
        folder->open = still_named(folder, name);
        if (!folder->open)
            close(folder->lock);
    }
    return TILE_OK;
}

bool ipsm_folder_take(ipsm_folder *folder)
{
    return set_lock(folder, F_OFD_SETLK, F_WRLCK, FOLDER);
}

tile_status ipsm_folder_share(ipsm_folder *folder, tile_error *error)
{
    if (set_lock(folder, F_OFD_SETLK, F_RDLCK, FOLDER))
        return TILE_OK;
    return tile_fail(error, "another run is writing into %s", folder->path);
}

tile_status ipsm_folder_take_part(ipsm_folder *folder, int part, tile_error *error)
{
    if (set_lock(folder, F_OFD_SETLK, F_WRLCK, FIRST_PART + part))
        return TILE_OK;
    return tile_fail(error, "another run is writing part %d into %s", part, folder->path);
}

void ipsm_folder_settle(ipsm_folder *folder)
{
    set_lock(folder, F_OFD_SETLK, F_UNLCK, DOOR);
}

// Without its state, whatever a crash leaves of the rest counts for nothing.
void ipsm_folder_discard_work(ipsm_folder *folder)
{
    unlink(ipsm_folder_work(folder, "state.json"));
    VSIRmdirRecursive(folder->work);
}

void ipsm_folder_close(ipsm_folder *folder)
{
    if (folder->open) {
        const char *name = ipsm_folder_output(folder, LOCK_NAME);
        if (set_lock(folder, F_OFD_SETLK, F_WRLCK, DOOR) && ipsm_folder_take(folder) &&
            still_named(folder, name))
            unlink(name);
        close(folder->lock);
    }
    tile_arena_clear(&folder->arena);
    *folder = (ipsm_folder){0};
}
