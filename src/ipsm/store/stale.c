// Removes what an earlier run left that would pass for a part of the new product, such as limits
// beside a new estimate. A map is known by its metadata, and any other file by the checksum in the
// earlier report, so nothing that a user made, copied or restyled is ever removed.
#include "base/platform/files.h"
#include "ipsm/store/product.h"

#include <cpl_conv.h>
#include <cpl_string.h>

static const char TOTALS[] = "regions.csv";

static bool read_checksum(const char *path, int64_t *checksum)
{
    GByte *bytes = NULL;
    vsi_l_offset size;
    bool read = VSIIngestFile(NULL, path, &bytes, &size, 1 << 30);
    if (read)
        *checksum = (int64_t)tile_checksum(bytes, (size_t)size);
    VSIFree(bytes);
    return read;
}

static bool has_map(const ipsm_product *product, const char *path)
{
    for (size_t i = 0; i < product->count; i++)
        if (product->files[i].map->asked && strcmp(product->files[i].output.path, path) == 0)
            return true;
    return false;
}

static const ipsm_target *find_target(const ipsm_product *product, const char *name)
{
    for (size_t i = 0; name && i < product->count; i++)
        if (strcmp(product->files[i].map->target->name, name) == 0)
            return product->files[i].map->target;
    return NULL;
}

// A map of one of the product's targets that is still under the name that ipsm gave it.
static bool is_earlier_map(ipsm_store *store, ipsm_product *product, const char *path)
{
    GDALDatasetH map =
        GDALOpenEx(path, GDAL_OF_RASTER, (const char *const[]){"GTiff", NULL}, NULL, NULL);
    if (!map)
        return false;
    const ipsm_target *target = find_target(product, GDALGetMetadataItem(map, "IPSM_TARGET", NULL));
    const char *description = GDALGetDescription(GDALGetRasterBand(map, 1));
    // The description of a band of realisations ends with its number.
    const char *suffix = target && STARTS_WITH(description, target->name)
                             ? description + strlen(target->name)
                             : NULL,
               *own = suffix ? ipsm_product_map_path(
                                   store, product, target,
                                   CPLSPrintf("%.*s", (int)strcspn(suffix, " "), suffix))
                             : NULL;
    GDALClose(map);
    return own && strcmp(own, path) == 0;
}

static void remove_file(ipsm_product *product, const char *name)
{
    const char *path = ipsm_folder_output(&product->folder, name);

    tile_error is_input;
    if (!product->settings.overwrite ||
        ipsm_protect_inputs(&product->protection, path, &is_input) != TILE_OK ||
        !tile_remove(path)) {
        tile_note(product->inputs->context->observer, "file_of_earlier_run(file)",
                  "%s is from an earlier run, not from this one", path);
        return;
    }
    tile_remove_sidecars(path);
    product->removed = CSLAddString(product->removed, name);
}

static void remove_maps(ipsm_store *store, ipsm_product *product)
{
    char **names = VSIReadDir(product->folder.path);
    for (char **name = names; name && *name; name++) {
        const char *path = ipsm_folder_output(&product->folder, *name);
        if (strcmp(CPLGetExtension(*name), "tif") == 0 && !has_map(product, path) &&
            is_earlier_map(store, product, path))
            remove_file(product, *name);
    }
    CSLDestroy(names);
}

// Adds the file if the work folder has it.
static void add_checksum(ipsm_product *product, const char *path)
{
    ipsm_checksum *next = &product->checksums[product->checksum_count];
    next->name = CPLGetFilename(path);
    if (*next->name != '.' &&
        read_checksum(ipsm_folder_work(&product->folder, path), &next->checksum))
        product->checksum_count++;
}

// It leaves room for so many more.
static bool list_checksums(ipsm_store *store, ipsm_product *product, size_t more)
{
    char **names = VSIReadDir(ipsm_folder_work(&product->folder, "extra"));
    product->checksums = TILE_NEW(&store->arena, ipsm_checksum, (size_t)CSLCount(names) + 1 + more);
    for (char **name = names; name && *name; name++) {
        const char *path = tile_arena_format(&store->arena, "extra/%s", *name);
        if (!store->arena.failed)
            add_checksum(product, path);
    }
    CSLDestroy(names);
    if (!store->arena.failed)
        add_checksum(product, TOTALS);
    return !store->arena.failed;
}

static bool writes(const ipsm_product *product, const char *name)
{
    for (size_t i = 0; i < product->checksum_count; i++)
        if (strcmp(tile_name_in_file(product->checksums[i].name), name) == 0)
            return true;
    return false;
}

// Totals go with the report, and a style or a picture with its map.
static bool is_outdated(ipsm_product *product, const char *name)
{
    if (EQUAL(CPLGetExtension(name), "csv"))
        return strcmp(name, TOTALS) == 0 && product->count > 0;
    const char *map = ipsm_folder_output(&product->folder, CPLResetExtension(name, "tif"));
    return has_map(product, map) || !tile_exists(map);
}

tile_status ipsm_product_remove_stale(ipsm_store *store, ipsm_product *product)
{
    remove_maps(store, product);
    size_t count;
    const ipsm_checksum *earlier = ipsm_product_earlier_checksums(store, product, &count);
    if (!list_checksums(store, product, count))
        return tile_no_memory(store->error);
    for (size_t i = 0; i < count; i++) {
        ipsm_checksum found = {earlier[i].name};
        if (writes(product, found.name) ||
            !read_checksum(ipsm_folder_output(&product->folder, found.name), &found.checksum) ||
            (earlier[i].checksum != found.checksum && earlier[i].checksum != -1))
            continue;
        if (is_outdated(product, found.name))
            remove_file(product, found.name);
        else
            product->checksums[product->checksum_count++] = found;
    }
    return TILE_OK;
}
