// The benchmark's files: FOLDER/90m/covariates/NAME.tif and FOLDER/90m/samples_282.csv.
#pragma once

#include "ipsm/bench/workload/landscape.h"
#include "ipsm/job/job.h"

enum {
    IPSM_USUAL_SAMPLES = 282,
    IPSM_MANY_SAMPLES = 5000
};

// Starts zeroed but for `job`, which takes the errors.
typedef struct {
    ipsm_job *job;
    const char *folder;  // --workload, or else `scratch`
    const char *scratch; // removed on closing
    ipsm_landscape landscape;
    tile_arena arena; // of these and of all paths
} ipsm_workloads;

tile_status ipsm_workloads_open(ipsm_workloads *workloads);
void ipsm_workloads_close(ipsm_workloads *workloads);

// Fails unless the disk has room for the covariates that are missing at these cell sizes, which
// may repeat, and for the maps made from them.
tile_status ipsm_workloads_check_room(ipsm_workloads *workloads, const int *cell_sizes,
                                      size_t count);

// Makes the files that are not there yet.
tile_status ipsm_workload_make(ipsm_workloads *workloads, int cell_size, int samples);

tile_status ipsm_workload_save(const char *path, const char *text, tile_error *error);

// NULL if there is no memory.
const char *ipsm_workload_layer(ipsm_workloads *workloads, int cell_size, int layer);
const char *ipsm_workload_samples(ipsm_workloads *workloads, int cell_size, int samples);
