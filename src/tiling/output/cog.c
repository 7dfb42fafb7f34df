// Turns a finished map into a cloud-optimised one. Its blocks are copied as they are where the
// options allow, so that only the overviews have to be compressed.
#include "tiling/output/cog.h"

#include "base/platform/files.h"
#include "tiling/output/pyramid.h"

#include <cpl_string.h>
#include <errno.h>

enum {
    BLOCK_SIDE = 256,
    LAST_PARTS = 1024 // in which the last file is copied
};

static int carry_on(double share, const char *message, void *observer)
{
    (void)share, (void)message;
    return !tile_cancelled(observer);
}

static char **with_defaults(const tile_output *output, char **given, int threads)
{
    char **options = CSLSetNameValue(NULL, "BIGTIFF", "IF_SAFER");
    options = CSLSetNameValue(options, "RESAMPLING",
                              output->categories || output->nominal ? "NEAREST" : "AVERAGE");
    options = CSLSetNameValue(options, "NUM_THREADS", CPLSPrintf("%d", threads));
    if (EQUAL(CSLFetchNameValueDef(given, "COMPRESS", "DEFLATE"), "DEFLATE")) {
        options = CSLSetNameValue(options, "COMPRESS", "DEFLATE");
        options = CSLSetNameValue(options, "LEVEL", "1");
        options = CSLSetNameValue(options, "PREDICTOR", output->categories ? "NO" : "YES");
    }
    return CSLMerge(options, given);
}

static tile_status copy_with_gdal(const tile_output *output, const char *to, char **options,
                                  const tile_pool *pool, tile_error *error)
{
    tile_observer *observer = pool->observer;
    tile_error failure = {""};
    CPLPushErrorHandlerEx(tile_latch_failure, &failure);
    GDALDatasetH source = GDALOpen(output->part, GA_ReadOnly), copy = NULL;
    if (source) {
        options = with_defaults(output, options, pool->size);
        copy = GDALCreateCopy(GDALGetDriverByName("COG"), to, source, TRUE, options, carry_on,
                              observer);
        CSLDestroy(options);
        if (copy)
            GDALClose(copy);
        GDALClose(source);
    }
    CPLPopErrorHandler();
    if (!carry_on(1, NULL, observer))
        return tile_interrupted(error);
    if (!copy || failure.message[0])
        return tile_fail(error, "cannot write %s (%s)", output->path, failure.message);
    return TILE_OK;
}

// Rarer options, such as another resampling, are left to GDAL's driver, which is slower.
static bool needs_gdal(char **options)
{
    static const char *const own[] = {"COMPRESS",  "LEVEL",   "PREDICTOR",
                                      "BLOCKSIZE", "BIGTIFF", "NUM_THREADS"};
    int count = 0;
    for (size_t i = 0; i < TILE_COUNT(own); i++)
        count += CSLFetchNameValue(options, own[i]) != NULL;
    return count != CSLCount(options);
}

// The COG driver's options in the words of the GTiff driver.
static char **translate(char **given, GDALDataType type)
{
    const char *side = CSLFetchNameValueDef(given, "BLOCKSIZE", CPLSPrintf("%d", BLOCK_SIDE));
    char **options = CSLSetNameValue(CSLSetNameValue(NULL, "BLOCKXSIZE", side), "BLOCKYSIZE", side);
    const char *codec = CSLFetchNameValueDef(given, "COMPRESS", "DEFLATE");
    options = CSLSetNameValue(options, "COMPRESS", codec);
    options = CSLSetNameValue(options, "BIGTIFF", CSLFetchNameValue(given, "BIGTIFF"));
    options = CSLSetNameValue(options,
                              tile_contains(codec, "ZSTD") ? "ZSTD_LEVEL"
                              : EQUAL(codec, "LZMA")       ? "LZMA_PRESET"
                                                           : "ZLEVEL",
                              CSLFetchNameValue(given, "LEVEL"));
    const char *predictor = CSLFetchNameValue(given, "PREDICTOR");
    if (!predictor)
        return options;
    bool floats =
        EQUAL(predictor, "FLOATING_POINT") || EQUAL(predictor, "3") ||
        (!EQUAL(predictor, "STANDARD") && !EQUAL(predictor, "2") && GDALDataTypeIsFloating(type));
    return CSLSetNameValue(options, "PREDICTOR",
                           !CPLTestBool(predictor) ? "1"
                           : floats                ? "3"
                                                   : "2");
}

static tile_status choose_layout(tile_layout *layout, const tile_output *output, tile_shape raster,
                                 tile_error *error)
{
    TILE_TRY(tile_layout_choose(layout, output, raster, error));
    void *trial;
    size_t size;
    tile_status status = tile_layout_header(layout, NULL, NULL, &trial, &size, error);
    CPLFree(trial);
    return status;
}

// The blocks wait in a file without a name, which no crash can leave behind.
static tile_status open_level(tile_level *level, const char *beside, tile_error *error)
{
    level->file = (tile_block_file){.name = level->layout.output.path,
                                    .count = (size_t)tile_lattice_count(level->layout.blocks)};
    return tile_block_file_open(&level->file, tile_open_temporary(CPLGetDirname(beside)), error);
}

static tile_status add_levels(tile_pyramid *pyramid, char **options, const char *to,
                              tile_error *error)
{
    const tile_layout *plain = pyramid->plain_layout;
    tile_output output = plain->output;
    output.options = options;
    for (tile_shape raster = plain->blocks.raster;;) {
        tile_level *level = &pyramid->levels[pyramid->count++];
        TILE_TRY(choose_layout(&level->layout, &output, raster, error));
        tile_shape block = level->layout.blocks.tile;
        if (pyramid->count == 1)
            pyramid->reuses_plain =
                level->layout.codec == plain->codec && !CSLFetchNameValue(options, "ZLEVEL") &&
                tile_same_window(tile_whole(block), tile_whole(plain->blocks.tile));
        if (pyramid->count > 1 || !pyramid->reuses_plain)
            TILE_TRY(open_level(level, to, error));
        if (raster.width <= block.width && raster.height <= block.height)
            return TILE_OK;
        raster = (tile_shape){(raster.width + 1) / 2, (raster.height + 1) / 2};
        output.metadata = NULL;
    }
}

typedef struct {
    tile_pyramid pyramid;
    char **options;
    tile_cog_file *file;
} conversion;

// Makes the overviews and the directories, and meanwhile the rest of an earlier file.
static tile_status begin(conversion *own, tile_cog cog, char **given, tile_cog_file *earlier,
                         tile_pool *pool, tile_error *error)
{
    const tile_block_file *file = tile_writer_file(cog.plain);
    tile_pyramid *pyramid = &own->pyramid;
    *pyramid = (tile_pyramid){tile_writer_layout(cog.plain),
                              {.name = file->name, .extents = file->extents, .count = file->count}};
    const tile_output *output = &pyramid->plain_layout->output;
    pyramid->plain.descriptor = tile_open(output->part, TILE_TO_READ);
    if (pyramid->plain.descriptor < 0)
        return tile_fail(error, "cannot read %s: %s", output->part, strerror(errno));
    pyramid->halves = pyramid->plain;
    pyramid->halves.extents = tile_writer_halves(cog.plain);
    own->options = translate(given, output->type);
    TILE_TRY(add_levels(pyramid, own->options, cog.to, error));
    TILE_TRY(tile_pyramid_fill(pyramid, earlier, pool, error));
    if (earlier)
        TILE_TRY(tile_cog_file_seal(earlier, error));
    return tile_cog_file_open(&own->file, pyramid, tile_writer_grid(cog.plain), cog.to, error);
}

static void release(conversion *own)
{
    tile_pyramid *pyramid = &own->pyramid;
    tile_cog_file_close(own->file);
    for (int i = 0; i < pyramid->count; i++) {
        tile_block_file_close(&pyramid->levels[i].file);
        CSLDestroy(pyramid->levels[i].layout.options);
    }
    CSLDestroy(own->options);
    if (pyramid->plain_layout && pyramid->plain.descriptor >= 0)
        tile_close(pyramid->plain.descriptor);
    *own = (conversion){0};
}

static tile_status copy_part(void *file, tile_worker *worker, int64_t part, tile_error *error)
{
    double since = tile_clock();
    tile_status status = tile_cog_file_copy(file, worker, part, LAST_PARTS, error);
    tile_charge(worker, TILE_WRITE, &since);
    return status;
}

static tile_status copy_blocks(const tile_cog *cogs, size_t count, char **given, conversion both[2],
                               tile_pool *pool, tile_error *error)
{
    tile_cog_file *latest = NULL;
    for (size_t i = 0; i < count; i++) {
        release(&both[i % 2]);
        TILE_TRY(begin(&both[i % 2], cogs[i], given, latest, pool, error));
        latest = both[i % 2].file;
    }
    if (!latest)
        return TILE_OK;
    TILE_TRY(tile_pool_run(pool, "finishing", LAST_PARTS, copy_part, latest, error));
    return tile_cog_file_seal(latest, error);
}

tile_status tile_cogs_write(const tile_cog *cogs, size_t count, char **options, tile_pool *pool,
                            tile_error *error)
{
    // Of a key that is repeated, the last value counts.
    char **given = NULL;
    for (char **option = options; option && *option; option++)
        given = CSLMerge(given, (char *[]){*option, NULL});
    conversion both[2] = {0};
    tile_status status =
        needs_gdal(given) ? TILE_OK : copy_blocks(cogs, count, given, both, pool, error);
    for (size_t i = 0; i < count && needs_gdal(given) && status == TILE_OK; i++)
        status = copy_with_gdal(&tile_writer_layout(cogs[i].plain)->output, cogs[i].to, given, pool,
                                error);
    release(&both[0]);
    release(&both[1]);
    CSLDestroy(given);
    return status;
}
