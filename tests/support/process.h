// Commands that run beside a test, to be stopped at a chosen point of their work.
#pragma once

#include "tests/support/support.h"

#include <signal.h>
#include <sys/types.h>

// Shared memory and the loopback interface only. Open MPI itself leaks.
#define MPIRUN_PATIENT                                                                             \
    "env ASAN_OPTIONS=exitcode=99:detect_leaks=0 mpirun --allow-run-as-root --oversubscribe "      \
    "--bind-to none --timeout 200 --mca plm isolated --mca pml ob1 --mca btl self,vader "          \
    "--mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 "
// This one gives the other ranks no time to clean up after a failure, which saves seconds.
#define MPIRUN MPIRUN_PATIENT "--mca odls_base_sigkill_timeout 0 "

// Skips the test where there is no MPI.
void test_need_mpi(void);

// Runs a shell command to its end, and gives its status as test_end does.
int test_system(const char *command);
// Starts one command, with its stderr in the file `started.log`.
pid_t test_start(const char *command);
// -1 if there is no such file.
int64_t test_size(const char *path);
// Waits until the file has `size` bytes or more. False if the process ends first.
bool test_await(pid_t process, const char *path, int64_t size);
bool test_has_ended(pid_t process);
// The exit status, or 128 plus the signal.
int test_end(pid_t process);

// The paths of its files with that ending, in order, and then NULL. There must be one.
char **test_files_in(const char *folder, const char *ending);
// Fails unless each map in `first` is also in `second` with the same cells and statistics.
// With `partly`, `second` may lack some. Returns how many it has.
int test_same_maps(const char *first, const char *second, bool partly);
