// Files on Windows. A descriptor is a handle, of which only 32 bits count.
#include "base/platform/files.h"

#include "base/platform/windows/wide.h"

#include <cpl_conv.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <winioctl.h>

enum {
    SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
    LONGEST_NAME = 255,
    MOST_AT_ONCE = 1 << 30,
    // Virus scanners and the search index hold a new file for a moment.
    TRIES = 20,
    PAUSE_MILLISECONDS = 50,
    TICKS_PER_SECOND = 10000000
};

const char TILE_SEPARATORS[] = "/\\";
const char TILE_NOT_IN_NAMES[] = "/\\<>:\"|?*";

bool tile_is_device_name(const char *name)
{
    size_t length = strcspn(name, ".");
    while (length > 0 && name[length - 1] == ' ')
        length--;
    if (length == 4 && isdigit((unsigned char)name[3]))
        return STARTS_WITH_CI(name, "com") || STARTS_WITH_CI(name, "lpt");
    return length == 3 && (STARTS_WITH_CI(name, "con") || STARTS_WITH_CI(name, "prn") ||
                           STARTS_WITH_CI(name, "aux") || STARTS_WITH_CI(name, "nul"));
}

static int last_errno(void)
{
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
        return ENOENT;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT:
        return EACCES;
    case ERROR_SHARING_VIOLATION:
        return EBUSY;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_FILENAME_EXCED_RANGE:
        return ENAMETOOLONG;
    case ERROR_INVALID_NAME:
        return EINVAL;
    default:
        return EIO;
    }
}

static bool checked(BOOL done)
{
    if (!done)
        errno = last_errno();
    return done;
}

// For free(). A path past the old limit of 260 characters must be absolute, and marked as such.
static wchar_t *system_path(const char *path)
{
    wchar_t *given = tile_to_wide(path), *full = given ? _wfullpath(NULL, given, 0) : NULL;
    if (!full || wcslen(full) < MAX_PATH - 12 || wcsncmp(full, L"\\\\?\\", 4) == 0) {
        free(full);
        return given;
    }
    bool on_server = full[1] == L'\\';
    wchar_t *marked = calloc(wcslen(full) + 8, sizeof *marked);
    if (marked)
        wcscat(wcscpy(marked, on_server ? L"\\\\?\\UNC" : L"\\\\?\\"), full + on_server);
    free(full);
    free(given);
    return marked;
}

static HANDLE handle_of(int file)
{
    return LongToHandle(file);
}

static int create(const char *path, DWORD access, DWORD sharing, DWORD disposition, DWORD flags)
{
    wchar_t *wide = system_path(path);
    if (!wide)
        return -1;
    HANDLE file = CreateFileW(wide, access, sharing, NULL, disposition, flags, NULL);
    const wchar_t *name = wcsrchr(wide, L'\\');
    if (!checked(file != INVALID_HANDLE_VALUE) && wcslen(name ? name + 1 : wide) > LONGEST_NAME)
        errno = ENAMETOOLONG;
    free(wide);
    return HandleToLong(file);
}

// Enough to ask about a file or a folder, whoever else has it open.
static int open_to_ask(const char *path, DWORD flags)
{
    return create(path, FILE_READ_ATTRIBUTES, SHARE_ALL, OPEN_EXISTING,
                  FILE_FLAG_BACKUP_SEMANTICS | flags);
}

static bool describe(const char *path, DWORD flags, BY_HANDLE_FILE_INFORMATION *info)
{
    int file = open_to_ask(path, flags);
    if (file < 0)
        return false;
    if (GetFileType(handle_of(file)) != FILE_TYPE_DISK ||
        !GetFileInformationByHandle(handle_of(file), info))
        *info = (BY_HANDLE_FILE_INFORMATION){.dwFileAttributes = FILE_ATTRIBUTE_DEVICE};
    return tile_close(file);
}

static int64_t identity(const BY_HANDLE_FILE_INFORMATION *info)
{
    return (int64_t)((uint64_t)info->nFileIndexHigh << 32 | info->nFileIndexLow);
}

tile_file_kind tile_kind_of(const char *path)
{
    BY_HANDLE_FILE_INFORMATION info;
    return !describe(path, 0, &info)                          ? TILE_NO_FILE
           : info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? TILE_FOLDER
           : info.dwFileAttributes & FILE_ATTRIBUTE_DEVICE    ? TILE_SPECIAL_FILE
                                                              : TILE_PLAIN_FILE;
}

bool tile_same_file(const char *path, const char *other)
{
    BY_HANDLE_FILE_INFORMATION first, second;
    if (!path || !other || !describe(path, 0, &first) || !describe(other, 0, &second))
        return false;
    // Some network drives give no file a number.
    if (identity(&first) == 0)
        return tile_same_name(path, other);
    return first.dwVolumeSerialNumber == second.dwVolumeSerialNumber &&
           identity(&first) == identity(&second);
}

static wchar_t *full_path(const char *path)
{
    wchar_t *given = tile_to_wide(path), *full = given ? _wfullpath(NULL, given, 0) : NULL;
    free(given);
    return full;
}

bool tile_same_name(const char *path, const char *other)
{
    wchar_t *first = full_path(path), *second = full_path(other);
    bool same = first && second ? CompareStringOrdinal(first, -1, second, -1, TRUE) == CSTR_EQUAL
                                : strcmp(path, other) == 0;
    free(first);
    free(second);
    return same;
}

// GDAL follows no links on Windows, and the paths inside a VRT must mean what they mean to it.
bool tile_is_link(const char *path)
{
    (void)path;
    return false;
}

char *tile_real_path(const char *path)
{
    int file = open_to_ask(path, 0);
    if (file < 0)
        return NULL;
    DWORD count = GetFinalPathNameByHandleW(handle_of(file), NULL, 0, 0) + 1;
    wchar_t *wide = calloc(count, sizeof *wide);
    bool found = wide && GetFinalPathNameByHandleW(handle_of(file), wide, count, 0) > 0;
    char *real = found ? tile_from_wide(wide) : NULL;
    free(wide);
    tile_close(file);
    return real;
}

// GDAL would put a backslash into a path that has only slashes.
const char *tile_path_in(const char *folder, const char *name)
{
    char *path = (char *)CPLFormFilename(folder, name, NULL);
    size_t length = strlen(folder);
    if (!strchr(folder, '\\') && strlen(path) > length && path[length] == '\\')
        path[length] = '/';
    return path;
}

// The root of \\server\share\maps ends after the share, and that of \\?\C:\maps after the drive.
size_t tile_root_length(const char *path)
{
    if (isalpha((unsigned char)path[0]) && path[1] == ':')
        return 2 + (strspn(path + 2, TILE_SEPARATORS) > 0);
    size_t length = strspn(path, TILE_SEPARATORS);
    for (int parts = length == 2 ? 2 : 0; parts > 0; parts--) {
        length += strcspn(path + length, TILE_SEPARATORS);
        length += path[length] != '\0';
    }
    return length;
}

// GDAL tells only whole seconds here.
tile_file_stamp tile_stamp_of(const char *path, const VSIStatBufL *info)
{
    tile_file_stamp stamp = {.written = {info->st_mtime}};
    int file = strncmp(path, "/vsi", 4) == 0 ? -1 : open_to_ask(path, 0);
    if (file < 0)
        return stamp;
    BY_HANDLE_FILE_INFORMATION own;
    FILE_BASIC_INFO times;
    if (GetFileInformationByHandle(handle_of(file), &own) &&
        GetFileInformationByHandleEx(handle_of(file), FileBasicInfo, &times, sizeof times)) {
        int64_t written = times.LastWriteTime.QuadPart, changed = times.ChangeTime.QuadPart;
        stamp = (tile_file_stamp){identity(&own),
                                  {written / TICKS_PER_SECOND, written % TICKS_PER_SECOND * 100},
                                  {changed / TICKS_PER_SECOND, changed % TICKS_PER_SECOND * 100}};
    }
    tile_close(file);
    return stamp;
}

bool tile_is_in_use(const char *path)
{
    for (int i = 0; i < TRIES; i++, Sleep(PAUSE_MILLISECONDS)) {
        int file = create(path, DELETE, 0, OPEN_EXISTING, 0);
        if (file >= 0)
            return !tile_close(file);
        if (errno != EBUSY)
            return false;
    }
    return true;
}

// Windows writes its cache out within seconds by itself.
void tile_sync_early(int descriptor, uint64_t offset, uint64_t size)
{
    (void)descriptor, (void)offset, (void)size;
}

// A folder cannot be flushed, so tile_rename writes through.
bool tile_sync(const char *path)
{
    if (tile_kind_of(path) == TILE_FOLDER)
        return true;
    int file = create(path, GENERIC_WRITE, SHARE_ALL, OPEN_EXISTING, 0);
    if (file < 0)
        return false;
    bool synced = checked(FlushFileBuffers(handle_of(file))) ||
                  GetLastError() == ERROR_INVALID_FUNCTION || GetLastError() == ERROR_NOT_SUPPORTED;
    return tile_close(file) && synced;
}

bool tile_rename(const char *from, const char *to)
{
    wchar_t *source = system_path(from), *target = system_path(to);
    bool moved = false;
    for (int i = 0; source && target && i < TRIES; i++, Sleep(PAUSE_MILLISECONDS)) {
        moved = checked(
            MoveFileExW(source, target, MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH));
        if (moved || (errno != EBUSY && errno != EACCES))
            break;
    }
    free(source);
    free(target);
    return moved;
}

bool tile_remove(const char *path)
{
    wchar_t *wide = system_path(path);
    bool removed = wide && checked(DeleteFileW(wide));
    free(wide);
    return removed;
}

static bool make_new_folder(const char *path)
{
    wchar_t *wide = system_path(path);
    bool made = wide && checked(CreateDirectoryW(wide, NULL));
    free(wide);
    return made;
}

// Making a folder that exists may be refused, where its parent is not the user's.
bool tile_mkdir(const char *path)
{
    return tile_kind_of(path) == TILE_FOLDER || make_new_folder(path) || errno == EEXIST;
}

const char *tile_temporary_folder(void)
{
    static _Thread_local char folder[4 * MAX_PATH];
    wchar_t wide[MAX_PATH + 1] = L".";
    DWORD length = GetEnvironmentVariableW(L"TMPDIR", wide, MAX_PATH);
    if (length == 0 || length >= MAX_PATH)
        GetTempPathW(MAX_PATH + 1, wide);
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, folder, sizeof folder, NULL, NULL);
    return folder;
}

static void fill_in_name(char *path)
{
    static atomic_uint serial;
    unsigned number = (unsigned)GetCurrentProcessId() * 2654435761u + serial++;
    snprintf(path + strlen(path) - 6, 7, "%06x", number & 0xffffff);
}

bool tile_mkdir_unique(char *path)
{
    for (fill_in_name(path); !make_new_folder(path); fill_in_name(path))
        if (errno != EEXIST)
            return false;
    return true;
}

// A lock file cannot lose its name while anyone has it open.
int tile_open(const char *path, tile_open_mode mode)
{
    return create(path, GENERIC_READ | (mode == TILE_TO_READ ? 0 : GENERIC_WRITE),
                  mode == TILE_TO_LOCK ? FILE_SHARE_READ | FILE_SHARE_WRITE : SHARE_ALL,
                  mode == TILE_TO_READ     ? OPEN_EXISTING
                  : mode == TILE_TO_CREATE ? CREATE_NEW
                                           : OPEN_ALWAYS,
                  0);
}

int tile_open_temporary(const char *folder)
{
    char *path = CPLStrdup(tile_path_in(folder, "ipsm-XXXXXX"));
    int file;
    do {
        fill_in_name(path);
        file = create(path, GENERIC_READ | GENERIC_WRITE, 0, CREATE_NEW,
                      FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
    } while (file < 0 && errno == EEXIST);
    CPLFree(path);
    if (file >= 0)
        DeviceIoControl(handle_of(file), FSCTL_SET_SPARSE, NULL, 0, NULL, 0, &(DWORD){0}, NULL);
    return file;
}

bool tile_close(int file)
{
    return checked(CloseHandle(handle_of(file)));
}

// The stream takes the descriptor over.
static FILE *stream_of(int file, const char *mode)
{
    int number = file < 0 ? -1 : _open_osfhandle(file, _O_BINARY);
    FILE *stream = number < 0 ? NULL : _fdopen(number, mode);
    if (!stream && file >= 0)
        (void)(number < 0 ? tile_close(file) : _close(number));
    return stream;
}

FILE *tile_fopen(const char *path, const char *mode)
{
    return mode[0] == 'w'
               ? stream_of(create(path, GENERIC_WRITE, SHARE_ALL, CREATE_ALWAYS, 0), "wb")
               : stream_of(tile_open(path, TILE_TO_READ), "rb");
}

static bool move_bytes(int file, char *data, size_t size, uint64_t offset, bool write)
{
    for (DWORD moved; size > 0; data += moved, offset += moved, size -= moved) {
        OVERLAPPED at = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
        DWORD part = size < MOST_AT_ONCE ? (DWORD)size : MOST_AT_ONCE;
        if (!checked(write ? WriteFile(handle_of(file), data, part, &moved, &at)
                           : ReadFile(handle_of(file), data, part, &moved, &at)) ||
            moved == 0)
            return false;
    }
    return true;
}

bool tile_read_at(int file, void *data, size_t size, uint64_t offset)
{
    return move_bytes(file, data, size, offset, false);
}

bool tile_write_at(int file, const void *data, size_t size, uint64_t offset)
{
    return move_bytes(file, (char *)data, size, offset, true);
}

bool tile_move_pages(int file, char *const *pages, size_t count, size_t page_size, uint64_t offset,
                     bool write)
{
    for (size_t i = 0; i < count; i++)
        if (!move_bytes(file, pages[i], page_size, offset + i * page_size, write))
            return false;
    return true;
}

int64_t tile_file_size(int file)
{
    LARGE_INTEGER size;
    return checked(GetFileSizeEx(handle_of(file), &size)) ? size.QuadPart : -1;
}

bool tile_truncate(int file, uint64_t size)
{
    FILE_END_OF_FILE_INFO end = {.EndOfFile.QuadPart = (int64_t)size};
    return checked(
        SetFileInformationByHandle(handle_of(file), FileEndOfFileInfo, &end, sizeof end));
}

static bool add_lock(int file, int byte, DWORD flags)
{
    return LockFileEx(handle_of(file), flags, 0, 1, 0, &(OVERLAPPED){.Offset = (DWORD)byte});
}

// Windows cannot change a lock, so the old one goes first. Only a shared one can then meet a
// refusal, and it is put back.
bool tile_lock(int file, int byte, tile_lock_kind kind)
{
    bool held = UnlockFileEx(handle_of(file), 0, 1, 0, &(OVERLAPPED){.Offset = (DWORD)byte});
    DWORD flags = (kind == TILE_TRY_SHARED ? 0 : LOCKFILE_EXCLUSIVE_LOCK) |
                  (kind == TILE_WAIT_ALONE ? 0 : LOCKFILE_FAIL_IMMEDIATELY);
    errno = 0;
    if (kind == TILE_UNLOCK || checked(add_lock(file, byte, flags)) ||
        GetLastError() != ERROR_LOCK_VIOLATION)
        return true;
    if (held)
        add_lock(file, byte, LOCKFILE_FAIL_IMMEDIATELY);
    return false;
}

bool tile_has_name(int file, const char *path)
{
    (void)file, (void)path;
    return true;
}

void tile_close_and_remove(int file, const char *path)
{
    tile_close(file);
    tile_remove(path);
}

// Windows has no streams in memory, but keeps a temporary file there while it can.
FILE *tile_text_open(tile_text_stream *stream)
{
    *stream = (tile_text_stream){stream_of(tile_open_temporary(tile_temporary_folder()), "w+b")};
    return stream->out;
}

char *tile_text_close(tile_text_stream *stream)
{
    long size = fflush(stream->out) != 0 || ferror(stream->out) ? -1 : ftell(stream->out);
    stream->size = size < 0 ? 0 : (size_t)size;
    stream->text = calloc(stream->size + 1, 1);
    rewind(stream->out);
    bool whole = size >= 0 && stream->text &&
                 fread(stream->text, 1, stream->size, stream->out) == stream->size;
    fclose(stream->out);
    if (whole)
        return stream->text;
    free(stream->text);
    return NULL;
}
