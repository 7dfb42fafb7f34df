// The patches of a class map, as a raster of labels and a table.
#pragma once

#include "ipsm/job/job.h"
#include "mapalg/global/global.h"

extern const ipsm_option_group ipsm_patch_options;

// Leaves the number of patches and the summary by class in job->report.
tile_status ipsm_patches(ipsm_job *job);

enum {
    IPSM_PATCH_FIELD = 32
};

// A class as both tables spell it: the shortest text that reads back as the cell.
void ipsm_patch_value_text(double value, char text[IPSM_PATCH_FIELD]);
void ipsm_patch_table_start(FILE *out, bool radii);
void ipsm_patch_table_add(FILE *out, const ma_patch *patch, const char *value);
