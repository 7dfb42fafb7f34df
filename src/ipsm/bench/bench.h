// The benchmark: it times this machine on a workload of its own making.
#pragma once

#include "ipsm/job/job.h"

extern const ipsm_option_group ipsm_bench_options;

enum {
    IPSM_BENCH_FORMAT = 1
};

// Called with the result so far: first without rows, and then whenever one is added.
typedef void ipsm_bench_listener(const json_t *result);

// Runs a suite, leaves the result in job->report, and saves it to `out` if that is given.
tile_status ipsm_bench(ipsm_job *job, ipsm_bench_listener *listener);

// The hardware and the versions of the software.
json_t *ipsm_bench_machine(void);
// A result's hardware in one line. Never NULL.
const char *ipsm_bench_hardware(const json_t *result, tile_arena *arena);

// A figure of a row: `phase` is "total", "read", ... and `figure` "median", "min" or "max".
double ipsm_bench_seconds(const json_t *row, const char *phase, const char *figure);
// A member that is text, or "".
const char *ipsm_bench_text(const json_t *object, const char *key);
