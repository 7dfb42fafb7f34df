// The true size of cells.
#pragma once

#include "tiling/grid.h"

typedef struct {
    bool angular;
    double unit;                  // of the grid: in radians if angular, otherwise in metres
    double radius, eccentricity2; // of the ellipsoid
    double top, width, height;    // in the grid's units; the height is negative if north is up
    // The projection changes these by more than about 0.5% somewhere on the grid. True sizes then
    // come from distortion.h.
    bool distorts_lengths, distorts_areas;
} ma_geodesy;

// A grid without a CRS is taken to be in metres.
ma_geodesy ma_geodesy_of(const tile_grid *grid);

// In metres and square metres, for the cells of a row, where no projection distorts them.
double ma_true_width(const ma_geodesy *earth, int row);
double ma_true_height(const ma_geodesy *earth, int row);
double ma_true_area(const ma_geodesy *earth, int row);
