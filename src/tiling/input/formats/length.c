// Refuses ENVI and classic NetCDF files that are cut short, since what they lack reads as zeros.
#include "tiling/input/parts.h"

#include <cpl_string.h>
#include <math.h>

enum {
    MOST_DIMENSIONS = 1024
};

// Walks the header of a classic NetCDF file, whose numbers are big-endian.
typedef struct {
    VSILFILE *file;
    size_t count_bytes, offset_bytes;
    bool lost;
    double lengths[MOST_DIMENSIONS]; // 0 for the dimension of records
} header;

static uint64_t take(header *in, size_t size)
{
    unsigned char bytes[8] = {0};
    in->lost = in->lost || VSIFReadL(bytes, 1, size, in->file) != size;
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

static uint64_t take_type_size(header *in)
{
    static const uint64_t sizes[] = {0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    return sizes[take(in, 4) % TILE_COUNT(sizes)];
}

static uint64_t take_list_length(header *in)
{
    (void)take(in, 4);
    return take(in, in->count_bytes);
}

static void skip_array(header *in, uint64_t item_size)
{
    uint64_t size = (take(in, in->count_bytes) * item_size + 3) / 4 * 4;
    in->lost = in->lost || VSIFSeekL(in->file, VSIFTellL(in->file) + size, SEEK_SET) != 0;
}

static void skip_attributes(header *in)
{
    for (uint64_t left = take_list_length(in); left > 0 && !in->lost; left--) {
        skip_array(in, 1);
        skip_array(in, take_type_size(in));
    }
}

// Where the last value of the last variable ends.
static double netcdf_length(VSILFILE *file, int version)
{
    header in = {file, version == 5 ? 8 : 4, version == 1 ? 4 : 8};
    double records = (double)take(&in, in.count_bytes);
    for (uint64_t count = take_list_length(&in), i = 0; i < count && !in.lost; i++) {
        skip_array(&in, 1);
        in.lengths[i % MOST_DIMENSIONS] = (double)take(&in, in.count_bytes);
    }
    skip_attributes(&in);
    double end = 0, record_end = 0, record = 0, padded_record = 0;
    int record_variables = 0;
    for (uint64_t left = take_list_length(&in); left > 0 && !in.lost; left--) {
        skip_array(&in, 1);
        double size = 1;
        bool by_record = false;
        for (uint64_t rank = take(&in, in.count_bytes); rank > 0 && !in.lost; rank--) {
            double length = in.lengths[take(&in, in.count_bytes) % MOST_DIMENSIONS];
            by_record = by_record || length == 0;
            size *= fmax(length, 1);
        }
        skip_attributes(&in);
        size *= (double)take_type_size(&in);
        (void)take(&in, in.count_bytes);
        double *last = by_record ? &record_end : &end;
        *last = fmax(*last, (double)take(&in, in.offset_bytes) + size);
        record_variables += by_record;
        record += by_record ? size : 0;
        padded_record += by_record ? 4 * ceil(size / 4) : 0;
    }
    // A streamed file does not count its records.
    if (records > 0 && records < UINT32_MAX)
        end =
            fmax(end, record_end + (records - 1) * (record_variables > 1 ? padded_record : record));
    return in.lost ? 0 : end;
}

static double envi_length(GDALDatasetH dataset)
{
    const char *packed = GDALGetMetadataItem(dataset, "file_compression", "ENVI");
    const char *offset = GDALGetMetadataItem(dataset, "header_offset", "ENVI");
    if (packed && CPLAtof(packed) != 0)
        return 0;
    return (offset ? CPLAtof(offset) : 0) +
           (double)GDALGetRasterXSize(dataset) * GDALGetRasterYSize(dataset) *
               GDALGetRasterCount(dataset) *
               GDALGetDataTypeSizeBytes(GDALGetRasterDataType(GDALGetRasterBand(dataset, 1)));
}

tile_status tile_check_length(GDALDatasetH dataset, tile_error *error)
{
    const char *driver = GDALGetDriverShortName(GDALGetDatasetDriver(dataset));
    bool envi = EQUAL(driver, "ENVI");
    char **paths = envi || EQUAL(driver, "netCDF") ? GDALGetFileList(dataset) : NULL;
    VSILFILE *file = paths ? VSIFOpenL(paths[0], "rb") : NULL;
    tile_status status = TILE_OK;
    if (file) {
        char magic[4];
        double needed = envi ? envi_length(dataset) : 0;
        if (!envi && VSIFReadL(magic, 1, 4, file) == 4 && memcmp(magic, "CDF", 3) == 0)
            needed = netcdf_length(file, magic[3]);
        if (VSIFSeekL(file, 0, SEEK_END) == 0 && (double)VSIFTellL(file) < needed)
            status = tile_fail(error, "%s is cut short: it has %.0f of its %.0f bytes", paths[0],
                               (double)VSIFTellL(file), needed);
        VSIFCloseL(file);
    }
    CSLDestroy(paths);
    return status;
}
