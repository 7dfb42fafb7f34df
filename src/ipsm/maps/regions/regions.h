// Regions: polygons that may overlap, or the zones of a raster.
#pragma once

#include "mapalg/engine.h"

#include "tiling/input/polygons.h"

// Starts zeroed.
typedef struct {
    bool are_strata;   // the caller sets this if they are, so that messages name the right options
    const char *path;  // NULL without --regions
    const char *field; // that names the polygons; NULL if they go by their numbers
    tile_layer *layer;
    // Polygons with one name are one region, and their value is its index plus 1.
    char **names;
    size_t count;
    tile_polygons polygons;
    double
        *areas;   // by region, in square metres, if its polygons reach beyond the grid; otherwise 0
    float *codes; // of a raster's regions, in order
    tile_arena arena;
} ipsm_regions;

// Reads the regions for the engine's aligned stack. `path` is NULL for none, and `field` for a
// guess.
tile_status ipsm_regions_open(ipsm_regions *regions, const char *path, const char *field,
                              ma_engine *engine, tile_error *error);
// Once the grid is settled: makes a raster of zones that is nowhere null, and lists a raster's
// regions.
tile_status ipsm_regions_burn(ipsm_regions *regions, ma_engine *engine, ma_node **zones,
                              tile_error *error);
size_t ipsm_regions_zone_count(const ipsm_regions *regions);
void ipsm_regions_close(ipsm_regions *regions);

// Goes through the regions that hold a zone. The last is the whole area, whose index is `count`.
//     for (ipsm_holder in = ipsm_first_holder(regions, zone); !in.done; ipsm_next_holder(regions,
//     &in))
typedef struct {
    size_t region;
    uint32_t rest;
    bool done;
} ipsm_holder;

ipsm_holder ipsm_first_holder(const ipsm_regions *regions, float zone);
void ipsm_next_holder(const ipsm_regions *regions, ipsm_holder *holder);
