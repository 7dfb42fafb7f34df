// Runs commands in the background, and compares the folders that they leave.
#include "tests/support/process.h"

#include <glob.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// It runs at a low priority, so that the test sees each step of it even on a busy machine.
pid_t test_start(const char *command)
{
    const char *line = test_format(
        "PATH=\"${IPSM%%/*}:$PATH\"; exec nice -n 3 %s >/dev/null 2>started.log", command);
    pid_t process = fork();
    if (process == 0) {
        execl("/bin/sh", "sh", "-c", line, (char *)NULL);
        _exit(127);
    }
    assert_true(process > 0);
    return process;
}

int64_t test_size(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 ? info.st_size : -1;
}

bool test_await(pid_t process, const char *path, int64_t size)
{
    for (siginfo_t ended = {0}; ended.si_pid == 0; usleep(200)) {
        if (test_size(path) >= size)
            return true;
        assert_int_equal(waitid(P_PID, (id_t)process, &ended, WEXITED | WNOHANG | WNOWAIT), 0);
    }
    return false;
}

int test_end(pid_t process)
{
    int status;
    assert_int_equal(waitpid(process, &status, 0), process);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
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
    glob_t maps;
    assert_int_equal(glob(test_format("%s/*.tif", first), 0, NULL, &maps), 0);
    int count = 0;
    for (char **map = maps.gl_pathv; *map; map++) {
        const char *other = test_format("%s%s", second, strrchr(*map, '/'));
        if (partly && !test_exists(other))
            continue;
        test_same_rasters(*map, other, 0);
        assert_string_equal(band_metadata(*map), band_metadata(other));
        count++;
    }
    globfree(&maps);
    return count;
}
