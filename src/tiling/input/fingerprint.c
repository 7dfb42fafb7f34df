// Checksums the files of a dataset.
#include "tiling/input/fingerprint.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <gdal.h>
#include <inttypes.h>
#include <zlib.h>

static bool add_contents(const char *path, uLong *checksum)
{
    VSILFILE *file = VSIFOpenL(path, "rb");
    if (!file)
        return false;
    unsigned char bytes[1 << 16];
    for (size_t count; (count = VSIFReadL(bytes, 1, sizeof bytes, file)) > 0;)
        *checksum = crc32_z(*checksum, bytes, count);
    bool whole = VSIFEofL(file);
    VSIFCloseL(file);
    return whole;
}

// The time of the last change of status cannot be set back, as the time of modification can.
static void add_status(const VSIStatBufL *info, uLong *checksum)
{
    const int64_t facts[] = {(int64_t)info->st_ino, info->st_mtim.tv_sec, info->st_mtim.tv_nsec,
                             info->st_ctim.tv_sec, info->st_ctim.tv_nsec};
    *checksum = crc32_z(*checksum, (const unsigned char *)facts, sizeof facts);
}

tile_status tile_fingerprint(const char *path, bool contents, char text[TILE_FINGERPRINT_SIZE],
                             tile_error *error)
{
    GDALDatasetH dataset = GDALOpenEx(path, GDAL_OF_RASTER | GDAL_OF_VECTOR, NULL, NULL, NULL);
    char **files = dataset ? GDALGetFileList(dataset) : NULL;
    if (dataset)
        GDALClose(dataset);
    if (!files)
        files = CSLAddString(NULL, path);
    uLong checksum = 0;
    uint64_t size = 0;
    tile_status status = TILE_OK;
    for (char **file = files; *file && status == TILE_OK; file++) {
        if (file != files && (strstr(*file, ".aux.xml") || EQUAL(CPLGetExtension(*file), "ovr")))
            continue;
        VSIStatBufL info = {0};
        bool known = VSIStatL(*file, &info) == 0;
        if (known && VSI_ISDIR(info.st_mode))
            continue;
        size += (uint64_t)info.st_size;
        if (!contents)
            add_status(&info, &checksum);
        if (!known || (contents && !add_contents(*file, &checksum)))
            status = tile_fail(error, "cannot read %s", *file);
    }
    CSLDestroy(files);
    snprintf(text, TILE_FINGERPRINT_SIZE, "%" PRIu64 "-%08lx", size, checksum);
    return status;
}
