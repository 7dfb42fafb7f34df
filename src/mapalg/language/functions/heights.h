// Brings the heights of a DEM into the units of length of its grid.
#pragma once

#include "mapalg/language/function.h"

// How many of the grid's units (metres, on a grid in degrees) make one unit of the heights. It is
// 1 unless they come straight from a file that declares others.
double ma_height_factor(const ma_invocation *call, const ma_node *heights);
// The heights times that.
ma_node *ma_heights(const ma_invocation *call, ma_node *heights);
