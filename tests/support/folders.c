// Watches and compares the folders that commands leave.
#include "tests/support/process.h"

#include <cpl_string.h>
#include <sys/stat.h>
#include <unistd.h>

int64_t test_size(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 ? info.st_size : -1;
}

bool test_await(pid_t process, const char *path, int64_t size)
{
    for (; test_size(path) < size; usleep(200))
        if (test_has_ended(process))
            return false;
    return true;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

char **test_files_in(const char *folder, const char *ending)
{
    char **names = VSIReadDir(folder),
         **paths = test_memory((size_t)CSLCount(names) + 1, sizeof *paths);
    size_t count = 0;
    for (char **name = names; name && *name; name++)
        if (**name != '.' && strlen(*name) >= strlen(ending) &&
            strcmp(*name + strlen(*name) - strlen(ending), ending) == 0)
            paths[count++] = test_format("%s/%s", folder, *name);
    CSLDestroy(names);
    assert_true(count > 0);
    qsort(paths, count, sizeof *paths, compare_paths);
    return paths;
}

static const char *band_metadata(const char *path)
{
    GDALDatasetH dataset = GDALOpen(path, GA_ReadOnly);
    const char *text = "";
    for (char **item = GDALGetMetadata(GDALGetRasterBand(dataset, 1), NULL); item && *item; item++)
        text = test_format("%s %s", text, *item);
    GDALClose(dataset);
    return text;
}

int test_same_maps(const char *first, const char *second, bool partly)
{
    int count = 0;
    for (char **map = test_files_in(first, ".tif"); *map; map++) {
        const char *other = test_format("%s%s", second, strrchr(*map, '/'));
        if (partly && !test_exists(other))
            continue;
        test_same_rasters(*map, other, 0);
        assert_string_equal(band_metadata(*map), band_metadata(other));
        count++;
    }
    return count;
}
