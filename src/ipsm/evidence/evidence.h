// The evidence for one target: its samples laid out under a rule, and all that they say of a cell.
// It serves tuned rules, and the paper's where more than a prediction is asked for.
//
// Similarities are costs, S = 2^-cost. Values count from `centre` in units of `scale`.
#pragma once

#include "ipsm/evidence/ground.h"
#include "ipsm/evidence/rule.h"

typedef enum {
    IPSM_PREDICTION, // a class is an index into the categories
    IPSM_UNCERTAINTY,
    IPSM_LOWER,
    IPSM_UPPER,
    IPSM_SD,
    IPSM_NEAREST,  // the line of the heaviest sample
    IPSM_LIMITING, // the survey's layer in which that differs most
    IPSM_EFFECTIVE,
    // What intervals are made from, in the evidence's own units.
    IPSM_VARIANCE, // of the weighted values
    IPSM_PRIOR_SHARE,
    IPSM_GAP_SHARE,   // of the layers
    IPSM_PROBABILITY, // of the first class; the others follow
} ipsm_result;

enum {
    IPSM_SPREAD_TERMS = 4,
    IPSM_MOST_SHARING = 12 // targets in one weighing; a GPU keeps their sums in registers
};

// The variance of the error is the sum of the terms times 1, the weighted variance,
// 1 / effective samples and the uncertainty.
typedef struct {
    double level; // 0 until calibrated
    size_t count; // of the errors that it rests on
    float terms[IPSM_SPREAD_TERMS];
    float inflation, quantile; // turn the root of that into the SD, and the SD into half the width
    float lowest, highest;     // of any bound
} ipsm_calibration;

// A record holds these, then a value and a factor for each layer, and then each partner's value.
enum {
    IPSM_RECORD_PLACE,
    IPSM_RECORD_SITE = 3,
    IPSM_RECORD_PENALTY, // -log2 of the weight, relative to the largest
    IPSM_RECORD_VALUE,   // less the trend
    IPSM_RECORD_LAYERS
};

typedef struct {
    // Set by the caller.
    const ipsm_survey *survey;
    const ipsm_ground *ground;
    ipsm_cases cases;
    ipsm_rule rule;
    bool diagnose, fill_gaps;

    int *layers, continuous_count; // the survey's layers, with the continuous ones first
    float *records;
    size_t record_size;
    float limit;                   // the largest cost that counts
    float closeness, decay, prior; // closeness is 1 / reach^2 in the ground's units
    double centre, scale;
    float variance, full_variance; // of the values, less and with their trend
    float lowest, highest;         // of the samples, in the soil's units
    size_t class_count;
    float *class_shares;
    ipsm_calibration calibration;
    size_t partner_count; // other targets that are summed under the same weights
} ipsm_evidence;

// False if there is no memory.
bool ipsm_evidence_lay_out(ipsm_evidence *evidence, tile_arena *arena);

static inline size_t ipsm_result_count(const ipsm_evidence *evidence)
{
    return IPSM_PROBABILITY + evidence->class_count;
}

// Whether two properties give every sample the same weight, so that one weighing serves both.
bool ipsm_evidence_can_share(const ipsm_evidence *first, const ipsm_evidence *second);

// Targets that can share, and the results that are wanted of each.
typedef struct {
    const ipsm_evidence *members[IPSM_MOST_SHARING];
    size_t count;
    const size_t *results;
    size_t result_count;
    ipsm_evidence weighed; // the first, with the others as its partners
} ipsm_panel;

// Fills in `weighed`. False if there is no memory.
bool ipsm_panel_lay_out(ipsm_panel *panel, tile_arena *arena);
// The operation on the survey's covariates, with the results member by member. Their list must
// last.
ma_node *ipsm_panel_apply(const ipsm_panel *panel);
// The same for one target.
ma_node *ipsm_evidence_apply(const ipsm_evidence *evidence, const size_t *results, size_t count);

// Rows of results, with a column for each cell or site, padded to a multiple of MA_SLACK.
typedef struct {
    float *rows;
    size_t stride, count;
} ipsm_results;

static inline float *ipsm_result_row(const ipsm_results *results, size_t result)
{
    return results->rows + result * results->stride;
}

// Both run on the engine's workers.
tile_status ipsm_evidence_at_sites(const ipsm_evidence *evidence, const ipsm_sample *sites,
                                   size_t count, ipsm_results *results, tile_arena *arena);
// At every `*step`-th case, without the rows of its own site. The step is 1 but for huge surveys.
tile_status ipsm_evidence_leave_out(const ipsm_evidence *evidence, size_t *step,
                                    ipsm_results *results, tile_arena *arena);
