// Runs the tests' commands in Linux's shell from inside Wine, and skips what cannot apply there.
#include "tests/support/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int test_system(const char *command)
{
    int (*spawn)(const char *const *, int) =
        (void *)GetProcAddress(GetModuleHandleA("ntdll"), "__wine_unix_spawnvp");
    // The outer shell turns a signal into a status.
    return spawn((const char *[]){"/bin/sh", "-c", "sh -c \"$0\"; exit $?", command, NULL}, 1);
}

static int read_number(const char *path)
{
    while (test_size(path) < 1)
        usleep(1000);
    return (int)strtol(test_read_text(path), NULL, 10);
}

pid_t test_start(const char *command)
{
    unlink(".pid");
    test_system(test_format("PATH=\"${IPSM%%/*}:$PATH\"; { nice -n 3 %s 2>started.log & "
                            "echo $! >.pid; wait $!; echo $? >.status$!; } >/dev/null 2>&1 &",
                            command));
    return read_number(".pid");
}

bool test_has_ended(pid_t process)
{
    char path[32];
    snprintf(path, sizeof path, ".status%d", (int)process);
    return test_exists(path);
}

int test_end(pid_t process)
{
    return read_number(test_format(".status%d", (int)process));
}

int kill(pid_t process, int number)
{
    return test_system(test_format("kill -%d %d", number, (int)process));
}

static void skip_it(void **state)
{
    test_skip(*state);
}

int __real__cmocka_run_group_tests(const char *, const struct CMUnitTest *, size_t,
                                   CMFixtureFunction, CMFixtureFunction);

// The linker puts this before cmocka's own. A line of the list is a test's name, and a reason.
int __wrap__cmocka_run_group_tests(const char *group, const struct CMUnitTest *tests, size_t count,
                                   CMFixtureFunction setup, CMFixtureFunction teardown)
{
    _fmode = _O_BINARY;
    WSAStartup(MAKEWORD(2, 2), &(WSADATA){0});
    const char *list = test_read_text(test_source("tests/support/wine/skipped.txt"));
    struct CMUnitTest *chosen = test_memory(count, sizeof *chosen);
    for (size_t i = 0; i < count; i++) {
        const char *line = strstr(list, test_format("\n%s: ", tests[i].name));
        chosen[i] = tests[i];
        if (line) {
            const char *reason = strchr(line, ' ') + 1;
            chosen[i] = (struct CMUnitTest){
                tests[i].name, skip_it,
                .initial_state = (char *)test_format("%.*s", (int)strcspn(reason, "\n"), reason)};
        }
    }
    return __real__cmocka_run_group_tests(group, chosen, count, setup, teardown);
}
