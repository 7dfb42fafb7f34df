// Sorts numbers.
#include "tiling/base/sort.h"

#include <stdlib.h>

int tile_compare_floats(const void *a, const void *b)
{
    float first = *(const float *)a, second = *(const float *)b;
    return (first > second) - (first < second);
}

static int compare_doubles(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

void tile_sort_floats(float *values, size_t count)
{
    qsort(values, count, sizeof *values, tile_compare_floats);
}

void tile_sort_doubles(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
}
