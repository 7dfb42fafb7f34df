// A batch: the products of a job file, made in as few passes as their covariates allow.
#pragma once

#include "ipsm/predict/predict.h"

enum {
    IPSM_MAX_SECTIONS = 1000
};

typedef struct {
    const char *name;
    int line;
    ipsm_job *job;
} ipsm_section;

// Starts zeroed but for the first four.
typedef struct {
    ipsm_job *command; // its options replace the file's; it gets the notes and any error
    const tile_team *team;
    bool merging;
    void (*made)(const ipsm_section *section); // once it has its report; may be NULL

    const char *path;
    ipsm_section *sections;
    size_t count;
    tile_arena arena;
} ipsm_batch;

tile_status ipsm_batch_read(ipsm_batch *batch, const char *path);
tile_status ipsm_batch_run(ipsm_batch *batch);
void ipsm_batch_close(ipsm_batch *batch);
