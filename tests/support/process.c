// Runs commands, in the background too. wine/process.c does the same for Windows.
#include "tests/support/process.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int exit_status(int status)
{
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int test_system(const char *command)
{
    return exit_status(system(command));
}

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

bool test_has_ended(pid_t process)
{
    siginfo_t ended = {0};
    assert_int_equal(waitid(P_PID, (id_t)process, &ended, WEXITED | WNOHANG | WNOWAIT), 0);
    return ended.si_pid != 0;
}

int test_end(pid_t process)
{
    int status;
    assert_int_equal(waitpid(process, &status, 0), process);
    return exit_status(status);
}
