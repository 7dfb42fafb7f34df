// Loads libipsm.dll from a path, as Python's ctypes does, and makes the demo's maps with it.
// usage: client DLL COVARIATES SAMPLES OUT
#include "ipsm/ipsm.h"

#include <stdio.h>
#include <windows.h>

#define CALL(name) ((__typeof__(&name))(void *)GetProcAddress(library, #name))

int main(int argc, char **argv)
{
    HMODULE library =
        argc != 5
            ? NULL
            : LoadLibraryExA(argv[1], NULL,
                             LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR);
    if (!library) {
        fprintf(stderr, "cannot load the library: error %lu\n", GetLastError());
        return 1;
    }
    const char *const options[][2] = {
        {"samples", argv[3]}, {"out", argv[4]}, {"target", "zinc"}, {"transform", "log"}};
    ipsm_job *job = CALL(ipsm_job_for)("predict");
    ipsm_status status = CALL(ipsm_job_add_covariate)(job, argv[2]);
    for (size_t i = 0; i < sizeof options / sizeof *options && status == IPSM_OK; i++)
        status = CALL(ipsm_job_set)(job, options[i][0], options[i][1]);
    if (status == IPSM_OK)
        status = CALL(ipsm_job_run)(job);
    fputs(CALL(ipsm_job_error)(job), stderr);
    CALL(ipsm_job_free)(job);
    return status != IPSM_OK;
}
