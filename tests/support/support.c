// Memory, random numbers, commands and assertions for tests.
#include "tests/support/process.h"

#include "mapalg/opencl/device.h"

#include <stdio.h>
#include <stdlib.h>

static struct kept {
    struct kept *previous;
    max_align_t data[];
} * kept;

void *test_memory(size_t count, size_t size)
{
    struct kept *block = calloc(1, sizeof *block + count * size);
    if (!block)
        abort();
    block->previous = kept;
    kept = block;
    return block->data;
}

static char *format_list(const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = test_memory(size, 1);
    vsnprintf(text, size, format, arguments);
    return text;
}

#define FORMAT_INTO(text, format)                                                                  \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    (text) = format_list(format, arguments);                                                       \
    va_end(arguments)

char *test_format(const char *format, ...)
{
    char *text;
    FORMAT_INTO(text, format);
    return text;
}

double test_random(uint64_t *state)
{
    uint64_t bits = *state += 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

int test_below(uint64_t *state, int limit)
{
    return (int)(test_random(state) * limit);
}

static test_result run(const char *command)
{
    int status =
        test_system(test_format("PATH=\"${IPSM%%/*}:$PATH\"; { %s\n} >.stdout 2>.stderr", command));
    return (test_result){status, test_read_text(".stdout"), test_read_text(".stderr")};
}

test_result test_shell(const char *format, ...)
{
    char *command;
    FORMAT_INTO(command, format);
    return run(command);
}

test_result test_succeeds(const char *format, ...)
{
    char *command;
    FORMAT_INTO(command, format);
    test_result result = run(command);
    if (result.status != 0)
        fail_msg("exit %d from %s\n%s", result.status, command, result.err);
    return result;
}

void test_refuses(int status, const char *cause, const char *format, ...)
{
    char *command;
    FORMAT_INTO(command, format);
    test_result result = run(command);
    if (result.status != status || !strstr(result.err, cause))
        fail_msg("expected exit %d and '%s' from %s\ngot exit %d and: %s", status, cause, command,
                 result.status, result.err);
}

const char *test_source(const char *path)
{
    const char *root = getenv("IPSM_SOURCE");
    return test_format("%s/%s", root ? root : ".", path);
}

void test_skip(const char *reason)
{
    print_message("skip  %s\n", reason);
    skip();
}

const char *test_data(const char *path)
{
    const char *root = getenv("IPSM_TEST_DATA");
    if (!root || !root[0])
        test_skip("IPSM_TEST_DATA names no folder of surveys");
    return test_format("%s/%s", root ? root : "", path);
}

void test_need_mpi(void)
{
    if (test_shell("command -v mpirun && test -x \"$IPSM-mpi\"").status != 0)
        test_skip("there is no ipsm-mpi");
}

const char *const *test_backends(void)
{
    static const char *names[4] = {"openmp"};
    ma_device_info devices[MA_MAX_DEVICES];
    bool have[2] = {false};
    for (int i = ma_device_list(devices); i-- > 0;)
        have[devices[i].gpu] = true;
    int count = 1;
    if (have[0])
        names[count++] = "opencl-cpu";
    if (have[1])
        names[count] = "opencl-gpu";
    return names;
}

void test_near(double actual, double expected, double tolerance, const char *file, int line)
{
    if (actual == expected || fabs(actual - expected) <= tolerance ||
        (isnan(actual) && isnan(expected)))
        return;
    print_error("%.12g is not within %g of %.12g\n", actual, tolerance, expected);
    _fail(file, line);
}

void test_contains(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("'%s' is not in: %s\n", part, text ? text : "(nothing)");
    _fail(file, line);
}

void test_ok(tile_status status, const tile_error *error, const char *file, int line)
{
    if (status == TILE_OK)
        return;
    print_error("%s\n", error->message);
    _fail(file, line);
}
