// What every soil command starts from: the covariates with their statistics over the mapping
// area, and the usable samples with their covariate values.
#pragma once

#include "ipsm/samples/samples.h"
#include "mapalg/operations/zonal.h"

typedef struct {
    const char *name;
    bool categorical;
    ma_node *node;
    tile_layer *layer;         // NULL for one that a script derives
    double mean, sd, min, max; // of its cells; see ipsm_covariate_value
    // Counts the classes of a categorical layer. With saved statistics it has not run yet, and
    // is meant to join the caller's own pass.
    ma_node *tally;
} ipsm_covariate;

typedef struct {
    int64_t line;
    const char *reason;
    const char *layer; // the first in which it lies on nodata, or NULL
} ipsm_dropped;

// Starts zeroed but for `job` and `engine`. Errors go to the job.
typedef struct ipsm_survey {
    ipsm_job *job;
    ma_engine *engine;
    // May be an open survey of the same engine, covariates and statistics, whose layers it shares.
    const struct ipsm_survey *beside;
    ipsm_covariate *covariates;
    int count;
    tile_layer *mask_layer;
    ma_node *mask; // null outside --mask; NULL without one

    ma_node *area; // null outside the mapping area
    int64_t cells; // in it
    bool measured; // the statistics are known
    bool held;
    bool passed; // its pass has run, so the engine is sound whatever failed since

    ipsm_samples samples;
    ipsm_samples test; // more samples to look up, but not to screen; set before measuring
    size_t rows;       // before any were dropped
    ipsm_dropped *dropped;
    size_t dropped_count;
    tile_arena arena;
} ipsm_survey;

// --grid and --nodata, for commands that take none of the other covariate options.
extern const ipsm_option_group ipsm_grid_options;
// Passes those two to a stack, before it is aligned.
void ipsm_stack_prepare(tile_stack *stack, const ipsm_job *job);

// The value to show for a cell. Cells are floats, so large class codes have stand-ins, and large
// values that lie close together count from an origin.
static inline double ipsm_covariate_value(const ipsm_covariate *covariate, double cell)
{
    return covariate->layer ? tile_layer_value(covariate->layer, cell) : cell;
}

// Opens the job's covariates and mask, and its samples and saved statistics if it has them.
// It makes no pass over the cells.
tile_status ipsm_survey_open(ipsm_survey *survey);

// Gathers the statistics and the samples' values in one pass, and drops the unusable samples.
// With `hold`, the covariates stay cached for a later pass as far as memory allows.
tile_status ipsm_survey_measure(ipsm_survey *survey, bool hold);

// Letting go before the last pass frees each cached block as soon as that has read it.
void ipsm_survey_hold(ipsm_survey *survey, bool hold);

// Frees the survey, but not its engine.
void ipsm_survey_close(ipsm_survey *survey);

// Notes the classes that no sample covers, once the tallies have run, and lists them.
tile_status ipsm_survey_coverage(ipsm_survey *survey, json_t **uncovered);

// Sections of reports.
json_t *ipsm_survey_statistics(const ipsm_survey *survey);
json_t *ipsm_survey_samples(const ipsm_survey *survey);
// Takes the statistics back from a layer's entry in the first of these. False if it is damaged.
bool ipsm_covariate_restore(ipsm_covariate *covariate, const json_t *entry);

// For the files of this folder.
tile_status ipsm_survey_review(ipsm_survey *survey);
tile_status ipsm_survey_check_codes(const ipsm_survey *survey, const ipsm_covariate *covariate);
tile_status ipsm_survey_load_statistics(ipsm_survey *survey, const char *path);
tile_status ipsm_survey_screen(ipsm_survey *survey, const float *values, size_t stride);
