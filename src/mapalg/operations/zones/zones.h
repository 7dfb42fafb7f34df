// Statistics by zone. A zone is the cells that share a value of the zone raster; null is no zone.
// Sums are exact, so no figure depends on tiles, threads or back end.
#pragma once

#include "mapalg/ir/graph.h"
#include "mapalg/operations/moments.h"

// With `zones` NULL, a scalar for the whole raster. Otherwise a raster that gives each cell the
// figure of its zone.
ma_node *ma_zonal(ma_graph *graph, ma_statistic statistic, ma_node *raster, ma_node *zones);

// All but `zone` are over the zone's cells that have a value.
typedef struct {
    float zone;
    double figures[MA_STATISTICS];
    double area;  // in square metres, on the ground
    double total; // of value times area
} ma_zone;

// A call that makes the table, without areas if `grid` is NULL. Zones past what half of the memory
// budget holds are an error.
ma_node *ma_zone_table(ma_graph *graph, const tile_grid *grid, ma_node *raster, ma_node *zones);
// The memory that such a table needs for each zone.
size_t ma_zone_bytes(ma_graph *graph, const tile_grid *grid);
// Once it has run: the zones in order. They last as long as the node.
const ma_zone *ma_zone_entries(const ma_node *table, size_t *count);
