// Sorts numbers in ascending order. None may be NaN.
#pragma once

#include <stddef.h>

void tile_sort_floats(float *values, size_t count);
void tile_sort_doubles(double *values, size_t count);
// The comparison of two floats, for bsearch.
int tile_compare_floats(const void *a, const void *b);
