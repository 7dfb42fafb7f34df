// What the commands find, as typed values. The pages and the JSON reports are made from these.
#pragma once

#include "ipsm/covariates/counts.h"
#include "ipsm/maps/regions/change.h"
#include "ipsm/samples/design/allocation.h"
#include "ipsm/samples/design/estimator.h"
#include "ipsm/store/product.h"
#include "ipsm/validation/validation.h"
#include "mapalg/global/global.h"

typedef struct {
    const tile_message *items;
    size_t count;
} ipsm_notes;

// What every report says of its run.
typedef struct {
    ipsm_call call;
    const char *title, *author; // may be NULL
    const ma_engine *engine;
    double seconds;
    ipsm_notes notes;
} ipsm_run_facts;

// What is said of one target's change.
typedef struct {
    const ipsm_product_file *file;
    ipsm_survey_figures surveys;
    const ipsm_map_totals *totals; // NULL without any
    ipsm_verdict whole, *regions;  // by the map; the regions are the rows of the totals
    ipsm_verdict by_design;        // of the stratified mean; NaN without a design
} ipsm_change_result;

// Of a finished prediction.
typedef struct {
    ipsm_run_facts run;
    const ipsm_store *store;
    const ipsm_product *product;
    ipsm_uncovered uncovered;
    // Validations among the samples and away from them. Either may have found no scores.
    ipsm_validation among, away;
    // One for each property, if the samples have a design.
    ipsm_design_estimates *design;
    size_t design_count;
    // One for each target, if those are changes.
    ipsm_change_result *changes;
    size_t change_count;
} ipsm_results;

// What a prediction is expected to cost.
typedef struct {
    double seconds; // 0 if there is no estimate
    double memory, output_bytes;
    const char *method;
} ipsm_cost;

// Of `ipsm check`.
typedef struct {
    const ipsm_inputs *inputs;
    const ipsm_layer_counts *counts; // by covariate, and then for the mask
    bool covers;                     // the samples could be held against the covariates
    ipsm_uncovered uncovered;
    ipsm_cost cost;
    const tile_error *error; // NULL if the inputs can be mapped
} ipsm_findings;

// A sample behind the prediction at one place.
typedef struct {
    size_t sample;  // among the inputs'
    const char *id; // may be NULL
    ipsm_influence influence;
    double contribution, distance;
} ipsm_traced_sample;

typedef struct {
    const ipsm_target *target;
    bool logged;
    double predicted, uncertainty;
    ipsm_traced_sample *samples; // the heaviest first
    size_t count;
    size_t rest; // the samples that are not listed
    double rest_weight, rest_contribution;
    double total, adjustment; // the contributions and the adjustment add up to the total
} ipsm_traced_target;

typedef struct {
    const ipsm_inputs *inputs;
    const ipsm_method *method;
    double x, y;
    bool named;                  // the samples have ids
    ipsm_traced_target *targets; // one for each of the inputs'
} ipsm_trace_result;

typedef struct {
    double x, y, uncertainty;
    double gain;  // the fall of the measure below
    double after; // the mean uncertainty, or the expected RMSE, with this site and those before it
} ipsm_proposed_site;

enum {
    IPSM_PATCHES_NAMED = 5
};

// Where the samples cover the area worst.
typedef struct {
    double threshold;           // of the uncertainty
    int64_t cells, patch_count; // above it
    ma_patch largest[IPSM_PATCHES_NAMED];
    // The rectangle in which one campaign would gain most, if its `excess` is above 0.
    double west, south, east, north, excess;
    int step;
} ipsm_gaps;

// Of `ipsm suggest`.
typedef struct {
    const ipsm_inputs *inputs;
    size_t subset, candidates;
    double uncertainty_before, uncertainty_after;
    bool by_error; // the sites lower the expected RMSE, and not the mean uncertainty
    double rmse_before;
    ipsm_proposed_site *sites;
    size_t count;
    const ipsm_gaps *gaps; // NULL without samples
} ipsm_suggestion;

typedef struct {
    double x, y;
    const char *stratum; // a part of the main stratum, or all of it
    const ipsm_planned_stratum *main_stratum;
    double weight, stratum_hectares; // a spare site has NaN for its weight
    size_t spare; // its place among the spare sites of its stratum, from 1; otherwise 0
} ipsm_drawn_site;

// Of `ipsm suggest --design stratified`.
typedef struct {
    ipsm_sampling_plan plan;
    int seed;
    double hectares, mapping_hectares; // that it stands for, and of the mapping area
    const ipsm_target *target;         // of the model; NULL without one
    // By aim, or NaN: the sites that the wanted margin needs, and the margin to expect of this
    // sample.
    double needed[IPSM_AIMS], margins[IPSM_AIMS];
    ipsm_drawn_site *sites; // the spare ones follow the others
    size_t count, spare_count, part_count;
} ipsm_drawn_sample;

// The patches of one value of a class map.
typedef struct {
    double value;
    int64_t patches, cells, largest;
    char text[32]; // the value as the tables spell it
} ipsm_patch_class;
