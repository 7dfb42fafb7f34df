// Means and totals of maps, by region and for the whole area.
#pragma once

#include "ipsm/covariates/inputs.h"
#include "ipsm/maps/regions/regions.h"
#include "ipsm/methods/realisations/realisations.h"

#define IPSM_WHOLE_AREA "(whole area)"

// Sets the limits of a region's mean, or leaves them NaN. `cells` are a random subset of its
// `region_cells` mapped cells, with their covariates and places, and with their areas in square
// metres as weights. `values` are the map's there. `holds` is that of ipsm_region. Many workers
// call it at once.
typedef tile_status ipsm_mean_limits(const void *context, const ipsm_sample *cells,
                                     const double *values, size_t count, int64_t region_cells,
                                     const bool *holds, double mean, double limits[2],
                                     tile_error *error);

typedef struct {
    const char *name;
    const char *units; // may be NULL; only an amount per area has a total
    ma_node *node;
    const char
        *class; // if set, the node is null but where the map has this class, whose area is wanted
    bool reported;            // it goes into the summary
    bool medians;             // its cells are medians, whose mean and sum are too low
    bool without_total;       // its cells are limits or the like, which do not add up
    ipsm_mean_limits *limits; // NULL for no interval
    const void *context;
    // The mean of a formula that is a condition is a share, and its total an area.
    const ipsm_formula *formula;
    const ipsm_realisations *realisations; // give the formula its limits; NULL for none
} ipsm_totalled;

static inline bool ipsm_has_limits(const ipsm_totalled *map)
{
    return map->limits || map->realisations;
}

typedef struct {
    ipsm_regions *regions;
    ma_engine *engine;
    const ipsm_inputs *inputs; // measured; needed only for limits
    const ipsm_totalled *maps;
    size_t count;
    const char *path;
    bool overwrite;
    bool must_meet; // regions that miss every map are an error
} ipsm_totals_request;

// A figure with its interval, whose ends are NaN if it has none.
typedef struct {
    double value, lower, upper;
} ipsm_figure;

typedef struct {
    const char *region;
    double hectares;         // that have a value
    double share;            // of the region's area that these are
    ipsm_figure mean, total; // the total is NaN unless nearly all of the region has a value
} ipsm_region_total;

typedef struct {
    const char *map, *units, *total_units; // the units may be NULL
    ipsm_region_total whole, *rows;        // those of the largest regions, the largest first
    size_t row_count;
    bool condition;
} ipsm_map_totals;

// The totals of the maps that are `reported`. They last as long as the regions do.
typedef struct {
    ipsm_map_totals *maps;
    size_t count;
} ipsm_totals_summary;

// Writes a CSV file with a row for each map and region, and then those for the whole area.
// `summary` may be NULL.
tile_status ipsm_regions_total(const ipsm_totals_request *request, ipsm_totals_summary *summary,
                               tile_error *error);

// Without regions, all that the table needs of the rasters is in `count` + 1 calls, which this puts
// into `roots`. If they run with the pass that makes the rasters, the table takes no pass of its
// own.
void ipsm_whole_area_calls(const ipsm_totals_request *request, ma_node **roots);

// Lists a map of classes once for each class. `cell` is what the node has for that.
ipsm_totalled ipsm_class_totalled(ma_graph *graph, const char *name, ma_node *node, float cell,
                                  const char *label);

// For the files of this folder. All is over the cells of a region that have a value.
typedef struct {
    double cells, area, total; // in square metres
    double mean, squares;      // of the cells, unweighted; the squares are about that mean
    double min, max;
    double limits[2]; // of the mean
} ipsm_region_sums;

// Weighed by area, which matters where cells differ in size. NaN without cells.
double ipsm_region_mean(const ipsm_region_sums *sums);

// limits.c: fills in the limits of `count` maps from `first` on. The sums are by map, then region.
tile_status ipsm_regions_find_limits(const ipsm_totals_request *request, ma_node *zones,
                                     size_t first, size_t count, ipsm_region_sums *sums,
                                     tile_error *error);
// The draw for the whole area, where there are no regions. NULL if there is no memory.
ma_node *ipsm_whole_area_draw(const ipsm_totals_request *request, ma_node *zones);
