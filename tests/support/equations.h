// The iPSM equations as the papers write them, in double, and random problems to try them on.
#pragma once

#include "tests/support/support.h"

enum {
    TEST_MAX_LAYERS = 64,
    TEST_MAX_TARGETS = 16
};

typedef struct {
    int width, height, layer_count, sample_count, target_count;
    const double *layers[TEST_MAX_LAYERS];
    bool categorical[TEST_MAX_LAYERS];
    const int *sites;                       // the cell of each sample
    const double *values[TEST_MAX_TARGETS]; // NaN if missing
    const double *weights;                  // may be NULL
    bool classes;
    double min_similarity;
} test_problem;

// Rough and smooth layers with nulls, of which the first `categorical` are classes.
// Every target but the first lacks some values.
test_problem test_make_problem(uint64_t seed, int width, int height, int layers, int categorical,
                               int samples, int targets, bool classes);

// Writes FOLDER/layerN.tif and FOLDER.csv with the columns x, y, w and tN. Returns the arguments
// of `ipsm predict` for all of it but --out.
const char *test_write_problem(const test_problem *problem, const char *folder);

// Fails unless the two maps of a target follow the equations: the prediction to 1e-4 of the
// target's range, the uncertainty to 1e-5. Returns the number of cells with a prediction.
int test_check_maps(const test_problem *problem, int target, const char *folder, const char *name);
