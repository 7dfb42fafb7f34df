// The benchmark's files: FOLDER/90m/covariates/NAME.tif and FOLDER/90m/samples_282.csv. Any further
// layers are in FOLDER/90m/mixtures.

#pragma once

#include "bench/program/settings.h"
#include "bench/program/workload/landscape.h"

enum {
    BENCH_USUAL_SAMPLES = 282,
    BENCH_MANY_SAMPLES = 5000
};

// Starts zeroed but for `job`, which takes the errors.
typedef struct {
    ipsm_job *job;
    const char *folder;  // --workload, or else `scratch`
    const char *scratch; // removed on closing
    bench_landscape landscape;
    tile_arena arena; // of these and of all paths
} bench_workloads;

tile_status bench_workloads_open(bench_workloads *workloads);
void bench_workloads_close(bench_workloads *workloads);

// Fails unless the disk has room for the covariates that are missing at these cell sizes, which
// may repeat, and for the maps made from them.
tile_status bench_workloads_check_room(bench_workloads *workloads, const int *cell_sizes,
                                       size_t count, int layers);

// Makes the files that are not there yet.
tile_status bench_workload_make(bench_workloads *workloads, int cell_size, int samples, int layers);
tile_status bench_workload_save(const char *path, const char *text, tile_error *error);

// NULL if there is no memory.
const char *bench_workload_layer(bench_workloads *workloads, int cell_size, int layer);
const char *bench_workload_samples(bench_workloads *workloads, int cell_size, int samples);
