// The process's peak memory, in kilobytes.
#pragma once

#include <psapi.h>

#define RUSAGE_SELF 0

struct rusage {
    long ru_maxrss;
};

static inline int getrusage(int who, struct rusage *usage)
{
    PROCESS_MEMORY_COUNTERS counters = {0};
    bool known = GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
    usage->ru_maxrss = (long)(counters.PeakWorkingSetSize / 1024);
    return known ? 0 : -1;
}
