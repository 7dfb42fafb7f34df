// A small landscape that is surveyed twice, for the tests of this folder.
#pragma once

#include "tests/support/support.h"

enum {
    WIDTH = 48,
    HEIGHT = 30
};

static inline double slope_at(int column, int row)
{
    return sin(column / 6.0) * cos(row / 5.0);
}

static inline double level_at(int column, int row)
{
    return 50 + 8 * slope_at(column, row) + 5 * sin(row / 3.0 + column / 9.0);
}

// Its mean is 2.
static inline double change_at(int column)
{
    return 2 + 6 * ((column + 0.5) / WIDTH - 0.5);
}

// With an SD of 1.
static inline double noise(uint64_t *seed)
{
    return (test_random(seed) - 0.5) * sqrt(12);
}

// The cell of a site. The first WIDTH x HEIGHT sites all differ.
static inline void place_site(int site, int *column, int *row)
{
    int cell = site * 457 % (WIDTH * HEIGHT);
    *column = cell % WIDTH;
    *row = cell / WIDTH;
}

// slope.tif, a constant in flat.tif, and the western and eastern half in halves.tif.
static inline int write_landscape(void **state)
{
    static double slope[WIDTH * HEIGHT], flat[WIDTH * HEIGHT], halves[WIDTH * HEIGHT];
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        slope[i] = slope_at(i % WIDTH, i / WIDTH);
        flat[i] = 1;
        halves[i] = i % WIDTH < WIDTH / 2 ? 1 : 2;
    }
    test_write_raster("slope.tif", (test_raster){WIDTH, HEIGHT, .cells = slope});
    test_write_raster("flat.tif", (test_raster){WIDTH, HEIGHT, .cells = flat});
    test_write_raster("halves.tif",
                      (test_raster){WIDTH, HEIGHT, .type = GDT_Byte, .cells = halves});
    return 0;
}

// Writes s.csv. Each survey has `sites`, and the later one `fresh` that the earlier has not.
static inline void write_surveys(int sites, int fresh, double of_change)
{
    FILE *out = fopen("s.csv", "w");
    uint64_t seed = 1;
    fprintf(out, "x,y,year,weight,v\n");
    for (int i = 0; i < 2 * sites; i++) {
        int later = i >= sites, column, row;
        place_site(later ? i - sites + fresh : i, &column, &row);
        fprintf(out, "%.0f,%.0f,%d,%.9g,%.4f\n", test_x(column), test_y(row), 2010 + 10 * later,
                WIDTH * HEIGHT / 100.0 / sites,
                level_at(column, row) + later * of_change * change_at(column) + 0.5 * noise(&seed));
    }
    fclose(out);
}

// A field of a CSV file without quotes. Both count from 1.
static inline double field_of(const char *path, int line, int column)
{
    return strtod(test_succeeds("sed -n %dp %s | cut -d, -f%d", line, path, column).out, NULL);
}
