// Commands that run beside a test, to be stopped at a chosen point of their work.
#pragma once

#include "tests/support/support.h"

#include <signal.h>
#include <sys/types.h>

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
