// Makes one file of a target's realisations. Until then each is a map of its own, so that it is
// shared out and resumed like any other.
#include "ipsm/store/product.h"

#include <cpl_string.h>
#include <gdal_utils.h>

// One dataset with a band for each file. NULL if GDAL fails.
static GDALDatasetH list_bands(const ipsm_product_file *files, int count)
{
    char **paths = NULL;
    for (int i = 0; i < count; i++)
        paths = CSLAddString(paths, files[i].output.part);
    GDALBuildVRTOptions *options = GDALBuildVRTOptionsNew((char *[]){"-separate", NULL}, NULL);
    GDALDatasetH bands = GDALBuildVRT("", count, NULL, (const char *const *)paths, options, NULL);
    GDALBuildVRTOptionsFree(options);
    CSLDestroy(paths);
    if (bands && GDALGetRasterCount(bands) != count) {
        GDALClose(bands);
        return NULL;
    }
    for (int i = 0; bands && i < count; i++) {
        GDALRasterBandH band = GDALGetRasterBand(bands, i + 1);
        GDALSetDescription(band, CPLSPrintf("%s %d", files->output.description, i + 1));
        GDALSetRasterUnitType(band, files->output.units ? files->output.units : "");
    }
    if (bands)
        GDALSetMetadata(bands, files->output.metadata, NULL);
    return bands;
}

static tile_status stack_target(void *context, tile_worker *worker, int64_t index,
                                tile_error *error)
{
    (void)worker;
    const ipsm_product *product = context;
    const ipsm_product_file *first = &product->files[index];
    if (!ipsm_map_is_band(first->map) || !first->map->asked)
        return TILE_OK;
    bool cog = product->settings.format == IPSM_COG;
    char **options = CSLTokenizeString(
        cog ? "COMPRESS=DEFLATE PREDICTOR=YES BIGTIFF=IF_SAFER"
            : "COMPRESS=DEFLATE PREDICTOR=3 ZLEVEL=1 BIGTIFF=IF_SAFER TILED=YES INTERLEAVE=BAND");
    options = CSLMerge(options, product->settings.co);
    CPLErrorReset();
    GDALDatasetH bands = list_bands(first, product->maps->settings.realisations.saved),
                 copy = bands ? GDALCreateCopy(GDALGetDriverByName(cog ? "COG" : "GTiff"),
                                               first->draft, bands, FALSE, options, NULL, NULL)
                              : NULL;
    CSLDestroy(options);
    // A failed write may show only as the file is closed.
    if (copy)
        GDALClose(copy);
    tile_status status =
        copy && CPLGetLastErrorType() < CE_Failure
            ? TILE_OK
            : tile_fail(error, "cannot write %s: %s", first->output.path, CPLGetLastErrorMsg());
    if (bands)
        GDALClose(bands);
    return status;
}

tile_status ipsm_product_stack_bands(ipsm_store *store, ipsm_product *product)
{
    size_t count = product->maps->settings.realisations.saved > 0 ? product->count : 0;
    return tile_pool_run(&store->engine->pool, NULL, (int64_t)count, stack_target, product,
                         store->error);
}
