// Seeded random maps, each with an engine in awkward settings, to hold against brute force.
#pragma once

#include "mapalg/global/global.h"
#include "tests/support/support.h"

typedef enum {
    TEST_CLASSES, // a few values, in noise, blobs or winding bands
    TEST_HEIGHTS  // with pits, terraces and wide flats
} test_map_kind;

typedef struct {
    int width, height, count;
    double *cells; // each is a float, and NaN for null
    double transform[6];
    bool degrees;
    uint64_t seed;
    ma_engine engine;
    ma_graph *graph;
    ma_node *node;    // the cells
    const char *name; // says how to make it again
} test_map;

// Shows maps from 1 x 1 to about 50 x 50, on every back end.
void test_each_map(test_map_kind kind, void (*check)(test_map *map));

// For a map of the caller's, which needs its size, cells and transform.
void test_map_open(test_map *map, ma_settings settings);
void test_map_run(test_map *map, ma_node *node);
double *test_map_cells(test_map *map, ma_node *raster);
void test_map_expect(test_map *map, ma_node *raster, const double *expected, double tolerance);

// The neighbour's index, or -1 if it is null or off the map. Ways go clockwise from the east.
int test_map_beside(const test_map *map, int cell, int way);

// The sizes of a cell that has its centre so many rows from the top edge; in metres on WGS 84 for
// a map in degrees.
double test_map_cell_width(const test_map *map, double rows);
double test_map_cell_height(const test_map *map, double rows);
