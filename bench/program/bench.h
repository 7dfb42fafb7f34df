// The benchmark: it times this machine on a workload of its own making.
#pragma once

#include "bench/program/settings.h"

enum {
    BENCH_FORMAT = 1
};

// Called with the result so far: first without rows, and then whenever one is added.
typedef void bench_listener(const json_t *result);

// Runs a suite, leaves the result in job->report, and saves it to `out` if that is given.
tile_status bench_run(ipsm_job *job, bench_listener *listener);

// The hardware and the versions of the software.
json_t *bench_machine(void);
// A result's hardware in one line. Never NULL.
const char *bench_hardware(const json_t *result, tile_arena *arena);

// A figure of a row: `phase` is "total", "read", ... and `figure` "median", "min" or "max".
double bench_seconds(const json_t *row, const char *phase, const char *figure);
// A member that is text, or "".
const char *bench_text(const json_t *object, const char *key);
