// The options that set up the engine.
#include "ipsm/job/job.h"

const ipsm_option_group ipsm_resource_options = {
    "Resources",
    (const ipsm_option[]){
        {"backend", IPSM_CHOICE, "NAME", "where to compute", .choices = ma_backend_names},
        {"device", IPSM_INTEGER, "N", "which OpenCL device, as numbered by `ipsm devices`", 0,
         1024},
        {"threads", IPSM_INTEGER, "N", "workers (default: one for each core)", 1, TILE_MAX_THREADS},
        {"memory", IPSM_SIZE, "SIZE", "memory budget, as in 512M or 4G (default: half of RAM)",
         1 << 20, 1e18},
        {"tile", IPSM_SHAPE, "WxH", "tile size in cells (default: whole blocks of the inputs)"},
        {"chunk", IPSM_INTEGER, "CELLS", "cells in one launch on an OpenCL device", 1, 1 << 30},
        {0},
    }};

ma_settings ipsm_job_engine_settings(const ipsm_job *job)
{
    const ipsm_setting *tile = ipsm_job_find(job, "tile");
    return (ma_settings){
        .backend = (ma_backend)ipsm_job_number(job, "backend", MA_AUTO),
        .device = (int)ipsm_job_number(job, "device", 0),
        .threads = (int)ipsm_job_number(job, "threads", 0),
        .memory = (size_t)ipsm_job_number(job, "memory", 0),
        .tile = tile ? tile->shape : (tile_shape){0},
        .chunk = (size_t)ipsm_job_number(job, "chunk", 0),
        .explain = job->explain,
        .plan_form = (ma_plan_form)ipsm_job_number(job, "explain", MA_AS_TEXT),
    };
}
