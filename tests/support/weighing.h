// The equations of docs/similarity.md, in double, applied to every map that a run wrote.
#pragma once

#include "tests/support/equations.h"

typedef struct {
    const char *model; // the file that holds the tuned rules; NULL for the paper's rule
    bool logged, fill_gaps;
    // In metres, between the centres of two cells. NULL for the default grid.
    double (*distance)(const test_problem *problem, int cell, int other);
} test_method;

// The run had --diagnostics, and --interval or --probabilities. Returns the predicted cells.
int test_check_weighing(const test_problem *problem, const test_method *method, int target,
                        const char *folder);
