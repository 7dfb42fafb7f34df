// Means and totals of maps by region.
#pragma once

#include "ipsm/data/job.h"

#include "tiling/input/polygons.h"

// Starts zeroed.
typedef struct {
    const char *path; // NULL without --regions
    tile_layer *layer;
    // Of polygons: those with one name are one region, whose zone is its index plus 1.
    char **names;
    size_t name_count;
    tile_polygons polygons;
    tile_arena arena;
} ipsm_regions;

// Reads the job's regions, if it has any, for the engine's aligned stack.
tile_status ipsm_regions_open(ipsm_regions *regions, const ipsm_job *job, ma_engine *engine,
                              tile_error *error);
// Sets the layer of zones, once the grid is settled.
tile_status ipsm_regions_burn(ipsm_regions *regions, tile_stack *stack, tile_error *error);
void ipsm_regions_close(ipsm_regions *regions);

typedef struct {
    const char *name;
    const char *units; // may be NULL
    ma_node *node;
} ipsm_totalled;

// Writes a CSV file with a row for each map and region.
tile_status ipsm_regions_total(ipsm_regions *regions, ma_engine *engine, const ipsm_totalled *maps,
                               size_t count, const char *path, bool overwrite, tile_error *error);
