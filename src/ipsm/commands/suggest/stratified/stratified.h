// The steps of drawing a stratified random sample. The frame is the land from which it is drawn.
#pragma once

#include "ipsm/report/results.h"

// label.c: a raster that has a function's value for each cell, and is null where the last of the
// rasters is. Any worker may call the function. Its context must last until the graph has run.
typedef float ipsm_cell_labeller(const void *context, const float *values, int64_t cell);
ma_node *ipsm_label_cells(ma_graph *graph, ma_node *const *rasters, int count,
                          ipsm_cell_labeller *label, const void *context);

// Strata are numbered from 0. Some may have no cell.
typedef struct {
    ma_node *raster; // null outside the frame
    const char **names;
    size_t count;
} ipsm_strata;

// strata.c: the strata of a file, within the frame.
tile_status ipsm_strata_of_regions(ipsm_strata *strata, ipsm_regions *regions, ma_node *frame,
                                   ipsm_inputs *inputs);

// clusters.c: up to `most` strata of cells that are alike in some variables, learnt from a subset
// of so many cells. They are in the order of their first variable.
typedef struct {
    ma_node *node;
    bool categorical;
} ipsm_stratifying_variable;

tile_status ipsm_strata_of_clusters(ipsm_strata *strata, const ipsm_stratifying_variable *variables,
                                    int count, ma_node *frame, size_t most, size_t cells,
                                    ipsm_inputs *inputs);

// draw.c: draws the sites of a sample whose plan is allocated. `numbers` has each planned stratum's
// number in the raster of the strata.
tile_status ipsm_draw_sites(ipsm_drawn_sample *sample, const ipsm_strata *strata,
                            const size_t *numbers, ipsm_inputs *inputs);

// The draws that shape the strata and their parts. No --seed is as large, so the shapes are the
// same under every seed, and have no bearing on which cells become sites.
#define IPSM_SHAPING_SEED UINT64_C(0x5EED00000000)
