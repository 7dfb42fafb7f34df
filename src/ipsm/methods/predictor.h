// A predictor turns batches of cells into results, in three steps:
//
//     inputs --prepare--> inputs --compare--> sums --conclude--> results
//
// `compare` meets every cell with the samples, and so is the one step that may run on a device.
// A batch is rows of floats with a column for each cell, so that all steps vectorise across cells.
#pragma once

#include "ipsm/samples/sample.h"
#include "mapalg/ir/operation.h"

enum {
    IPSM_STRIP = MA_SLACK,                  // spans are whole strips of so many cells
    IPSM_PLACE_ROWS = IPSM_COORDINATES + 1, // the coordinates, and the site
    IPSM_NO_ROW = -1,
    IPSM_MAX_TABLES = 8,
    IPSM_LARGEST_BATCH = 4096, // cells
};

// Cells of one group, and the predictor's samples that they are compared with.
typedef struct {
    size_t group, first, count;
    size_t from, to;
} ipsm_span;

// The padding of a span holds any values, and its results are dropped.
typedef struct {
    float *inputs, *sums, *results;
    size_t stride, count;
    const ipsm_span *spans;
    size_t span_count;
    bool leaves_out; // a cell is not compared with the samples of its own site
} ipsm_batch;

typedef struct {
    const void *data;
    size_t size;
} ipsm_bytes;

// `compare` as an OpenCL kernel. Its arguments are the inputs, the sums, the stride and the count
// in work-items, the pass, the tables and the scalars. The inputs start with one more row, which
// holds an int4 {from, to, group} for each strip.
typedef struct {
    const char *source, *name;
    char options[512];
    size_t width; // cells of a work-item; it divides a strip
    size_t group; // work-items
    int passes;   // 0 means 1
    ipsm_bytes tables[IPSM_MAX_TABLES], scalars[IPSM_MAX_TABLES];
    size_t table_count, scalar_count;
} ipsm_device_program;

typedef struct ipsm_predictor ipsm_predictor;

typedef struct {

    void (*prepare)(const ipsm_predictor *, const ipsm_batch *); // may be NULL
    bool (*compare)(const ipsm_predictor *, const ipsm_batch *,
                    tile_buffer *scratch); // false without memory
    void (*conclude)(const ipsm_predictor *,
                     const ipsm_batch *); // NULL if the sums are the results
    // Without it, `compare` stays on the CPU.
    void (*program)(const ipsm_predictor *, bool gpu, ipsm_device_program *program);
    // Puts cells into groups by their places, which are a row for each coordinate. May be NULL.
    void (*locate)(const ipsm_predictor *, const float *places, size_t stride, size_t count,
                   float *groups);
} ipsm_steps;

typedef struct {
    size_t row;      // of the results
    float unmatched; // its value at a cell of no group
} ipsm_output;

struct ipsm_predictor {
    const ipsm_steps *steps;
    const void *state;

    // The inputs. The first `compared_rows` are all that `compare` reads.
    size_t input_rows, compared_rows, sum_rows, result_rows;
    const int *covariates; // which go into the rows from `covariate_row` on
    int covariate_count, covariate_row;
    int place_row; // or IPSM_NO_ROW
    bool gaps;     // it takes cells that lack some covariates, as NaN

    // Cells meet only the samples of their group. That goes by `locate`, or by the values of the
    // `classes` covariates, or there is one group.
    const int *classes;
    int class_count;
    const float *group_classes; // by group, in order
    size_t group_count;
    const size_t *group_starts;        // among its samples, by group and one more
    const ipsm_sample *const *samples; // in its own order
    size_t sample_count;

    double steps_per_cell; // of `compare`, each about one vector instruction for one lane
    double cpu_slowness;   // by which the CPU is slower where it uses no vectors; 0 means 1

    // Set by ipsm_fit_offer.
    ipsm_output *outputs;
    int output_count;
};

// The group with these values of the predictor's `classes`, or -1.
int ipsm_predictor_group(const ipsm_predictor *predictor, const float *classes);
