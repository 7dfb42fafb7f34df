// Has GDAL lay a finished map out for the cloud, which it can do only as a copy.
#include "tiling/output/cog.h"

#include "tiling/output/geotiff.h"

#include <cpl_string.h>

tile_status tile_cog_check(char **options, const char *path, tile_error *error)
{
    CPLErrorReset();
    if (!GDALValidateCreationOptions(GDALGetDriverByName("COG"), options))
        return tile_misuse(error, "bad creation option: %s", CPLGetLastErrorMsg());
    static const char *const warping[] = {"TILING_SCHEME", "TARGET_SRS", "RES", "EXTENT"};
    for (size_t i = 0; i < TILE_COUNT(warping); i++)
        if (CSLFetchNameValue(options, warping[i]))
            return tile_misuse(error, "%s would move %s off the covariates' grid", warping[i],
                               path);
    return tile_check_lossless(options, path, error);
}

static int carry_on(double share, const char *message, void *observer)
{
    (void)share, (void)message;
    return !tile_cancelled(observer);
}

static char **with_defaults(const tile_output *output, char **given, int threads)
{
    char **options = CSLSetNameValue(NULL, "BIGTIFF", "IF_SAFER");
    options = CSLSetNameValue(options, "RESAMPLING", output->categories ? "NEAREST" : "AVERAGE");
    options = CSLSetNameValue(options, "NUM_THREADS", CPLSPrintf("%d", threads));
    if (EQUAL(CSLFetchNameValueDef(given, "COMPRESS", "DEFLATE"), "DEFLATE")) {
        options = CSLSetNameValue(options, "COMPRESS", "DEFLATE");
        options = CSLSetNameValue(options, "LEVEL", "1");
        options = CSLSetNameValue(options, "PREDICTOR", output->categories ? "NO" : "YES");
    }
    return CSLMerge(options, given);
}

tile_status tile_cog_copy(const tile_output *output, const char *from, const char *to,
                          char **options, int threads, tile_observer *observer, tile_error *error)
{
    tile_error failure = {""};
    CPLPushErrorHandlerEx(tile_latch_failure, &failure);
    GDALDatasetH source = GDALOpen(from, GA_ReadOnly), copy = NULL;
    if (source) {
        options = with_defaults(output, options, threads);
        copy = GDALCreateCopy(GDALGetDriverByName("COG"), to, source, TRUE, options, carry_on,
                              observer);
        CSLDestroy(options);
        if (copy)
            GDALClose(copy);
        GDALClose(source);
    }
    CPLPopErrorHandler();
    if (!carry_on(1, NULL, observer)) {
        tile_error_set(error, "interrupted");
        return TILE_CANCELLED;
    }
    if (!copy || failure.message[0])
        return tile_fail(error, "cannot write %s (%s)", output->path, failure.message);
    return TILE_OK;
}
