// Three examples, to be run on several ranks or devices and held against one process on the CPU.
// test_examples.c holds that process against answers from elsewhere.
#pragma once

#include "tests/support/process.h"

#include <cpl_string.h>

enum {
    WIDTH = 70,
    HEIGHT = 53,
    CELLS = WIDTH * HEIGHT
};

// Four ranks then have fewer rows each than the widest halo.
#define SMALL_TILES "32x4"

typedef struct {
    const char *script, *arguments[4], *out;
    double tolerance; // on a device
} example;

static const example examples[] = {
    {"life", {"start=cells.tif", "steps=36"}, "life/out.tif", 0},
    {"shallow_water",
     {"bed=dem.tif", "level=125", "drop=2", "steps=8"},
     "shallow_water/out.tif",
     1e-4},
    {"covariates", {"dem=dem.tif"}, "covariates", 1e-4},
};

static const char *script_of(const example *chosen)
{
    return test_source(test_format("examples/%s.ma", chosen->script));
}

// What follows `run`, for outputs in the folder `folder`.
static const char *words_of(const example *chosen, const char *folder)
{
    const char *text = test_format("'%s' out=%s/%s", script_of(chosen), folder, chosen->out);
    for (size_t i = 0; i < TILE_COUNT(chosen->arguments) && chosen->arguments[i]; i++)
        text = test_format("%s %s", text, chosen->arguments[i]);
    return text;
}

static const char *printed_alone[TILE_COUNT(examples)];

static void write_sites(void)
{
    const char *text = "x,y,clay\n";
    for (int i = 0; i < 26; i++)
        text = test_format("%s%.1f,%.1f,%d\n", text, test_x(3 + 2 * i), test_y(2 * i + 1),
                           5 + i * i % 41);
    test_write_text("sites.csv", text);
}

static int make_references(void **state)
{
    static double cells[CELLS], heights[CELLS];
    uint64_t seed = 3;
    for (int i = 0; i < CELLS; i++) {
        int row = i / WIDTH, column = i % WIDTH;
        cells[i] = test_below(&seed, 3) == 0;
        heights[i] =
            i % 401 == 7 ? NAN : 100 + 30 * sin(row / 5.0) * cos(column / 7.0) + test_random(&seed);
    }
    test_write_raster("cells.tif", (test_raster){WIDTH, HEIGHT, .cells = cells});
    test_write_raster("dem.tif", (test_raster){WIDTH, HEIGHT, .cells = heights, .nodata = -9999});
    write_sites();
    for (size_t i = 0; i < TILE_COUNT(examples); i++)
        printed_alone[i] =
            test_succeeds("ipsm run %s --backend openmp", words_of(&examples[i], "one")).out;
    return 0;
}

static void check_example(const example *chosen, const char *folder, double tolerance)
{
    char **files = VSIReadDir(test_format("one/%s", chosen->script));
    int compared = 0;
    for (char **file = files; *file; file++) {
        if (**file == '.')
            continue;
        test_same_rasters(test_format("one/%s/%s", chosen->script, *file),
                          test_format("%s/%s/%s", folder, chosen->script, *file), tolerance);
        compared++;
    }
    CSLDestroy(files);
    assert_true(compared > 0);
}
