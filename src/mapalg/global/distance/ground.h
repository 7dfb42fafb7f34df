// Distances along the ellipsoid, for grids on which cells differ in size.
#pragma once

#include "mapalg/global/base/sweep.h"

// Sets the call's output, in units of so many metres. If the sources' outlines do not fit the
// memory budget, it leaves the output NULL.
tile_status ma_distance_on_ground(ma_sweep *sweep, double unit);
