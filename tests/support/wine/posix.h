// What the tests use of POSIX and MinGW lacks. Every test is compiled with this for Wine.
#pragma once

#define WIN32_LEAN_AND_MEAN
#define NOGDI
#include <winsock2.h>
#include <ws2tcpip.h>
#undef near
#undef far

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

// Signals are sent through Linux, and have its numbers.
#define SIGKILL 9
#define SIGCONT 18
#define SIGSTOP 19
int kill(pid_t process, int number);

static inline char *strsep(char **rest, const char *separators)
{
    char *word = *rest, *end = word ? strpbrk(word, separators) : NULL;
    *rest = end ? end + 1 : NULL;
    if (end)
        *end = '\0';
    return word;
}

static inline void *memmem(const void *bytes, size_t size, const void *part, size_t length)
{
    for (size_t i = 0; i + length <= size; i++)
        if (memcmp((const char *)bytes + i, part, length) == 0)
            return (char *)bytes + i;
    return NULL;
}
