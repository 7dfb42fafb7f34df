// The one interface for methods. A method is fitted to plain arrays under typed settings, and
// leaves predictors, which turn batches of cells into results. Maps, points, validation, resuming
// and devices then come with it. docs/developers/architecture.md shows how to add one.
#pragma once

#include "ipsm/methods/option.h"
#include "ipsm/methods/predictor.h"
#include "ipsm/samples/sample.h"

// What a method can say of a target at a cell.
typedef enum {
    IPSM_PREDICTION, // a class is an index into the categories
    IPSM_UNCERTAINTY,
    IPSM_APPLICABLE,
    IPSM_LOWER,
    IPSM_UPPER,
    IPSM_SD,
    IPSM_MEAN,     // of a logged target, whose prediction is a median
    IPSM_NEAREST,  // the line of the heaviest sample
    IPSM_LIMITING, // the covariate in which that differs most
    IPSM_EFFECTIVE,
    // These two follow from the probabilities, and no method gives them.
    IPSM_SECOND,      // the likeliest class beside the predicted one
    IPSM_CONFUSION,   // 1 minus the lead of the likeliest class
    IPSM_PROBABILITY, // of the first class; the others follow
} ipsm_result;

// The names of those before the probabilities.
extern const char *const ipsm_result_names[IPSM_PROBABILITY];

// Whether --max-uncertainty blanks a result. The others stay, since they say why a cell is blank.
static inline bool ipsm_result_blanked(size_t result)
{
    return result == IPSM_PREDICTION || (result >= IPSM_LOWER && result <= IPSM_MEAN) ||
           result >= IPSM_SECOND;
}

typedef enum {
    IPSM_NO_TRANSFORM,
    IPSM_LOG_TRANSFORM,
} ipsm_transform;

typedef struct ipsm_method ipsm_method;

// What is to be made of realisations; see realisations/realisations.h.
typedef struct {
    char **formulas; // each is NAME = EXPRESSION; NULL for none
    int count, seed;
    int saved; // so many of each target's become a file
} ipsm_realisation_settings;

// All that a fit is told beside its samples. ipsm_method_choose settles it.
typedef struct {
    const ipsm_method *method;
    const void *options;                  // the struct of the method's own options
    const struct ipsm_saved_model *model; // what has been learnt already; NULL to learn anew
    double interval;                      // 0 for none
    bool interval_unasked;                // it is only the method's default
    int transform; // an ipsm_transform; or IPSM_UNSET, which leaves it to the model
    double max_uncertainty;
    bool probabilities, diagnostics, fill_gaps;
    char **maps;     // the kinds that --maps names; NULL for the usual ones
    int select;      // 0 for all covariates
    bool leaves_out; // the method's `leave_out` must give estimates, even if that slows the rest
    // Places like those that will be predicted, with IPSM_COORDINATES floats for each. If this is
    // NULL, a fit draws them from the mapping area.
    const float *places;
    size_t place_count;
    ipsm_realisation_settings realisations;
} ipsm_method_settings;

typedef struct {
    const char *name;
    bool categorical;
    double mean, sd; // over the mapping area
    double origin;   // that its values count from
    bool twin;       // it is an earlier covariate again, taken as classes
} ipsm_variable;

typedef struct {
    const ipsm_variable *covariates;
    int covariate_count;
    const ipsm_sample *samples; // a method uses their covariates, places, sites, weights and lines
    size_t count;
    const ipsm_target *targets;
    int target_count;
    double unit; // of places, in metres
    // The mapping area, and the grid that it lies on.
    int64_t area_cells, grid_cells;
    struct ipsm_inputs *inputs; // for ipsm_training_read_area alone
} ipsm_training;

// NaN where there is none: limits need an interval.
typedef struct {
    double predicted, lower, upper, uncertainty;
} ipsm_estimate;

// Where a result comes from: an output of one of the fit's predictors.
typedef struct {
    const ipsm_predictor *predictor;
    int output;
} ipsm_source;

// A sample that lies far from what the others predict for it.
typedef struct {
    int64_t line;
    double value, predicted;
    double sds; // by which it is missed
} ipsm_doubt;

enum {
    IPSM_MOST_DOUBTS = 10,
    IPSM_DRAWS_AT_ONCE = 10
};

typedef struct {
    bool logged;                           // it is fitted to the logarithms of the values
    double zero;                           // what stands in for a 0 among those; 0 if there is none
    const struct ipsm_saved_target *saved; // from the model, or NULL to learn anew
    ipsm_source *sources;                  // by result
    // Set by a method that ranks the covariates, unless the model has them.
    const float *importance; // shares, by covariate of the training
    bool ranks_distance;     // the distance has one more share among those
    double distance_share;   // otherwise, its share of the whole model
    const char *helpers;     // the names of those that it has learnt from; may be NULL
                             // Set by a method that calibrates for places.
    double map_rmse; // of samples that are as far from the others as those places are; 0 if unknown
    ipsm_doubt doubts[IPSM_MOST_DOUBTS]; // the worst first
    int doubt_count;
} ipsm_fitted_target;

// What one sample has to do with a prediction.
typedef struct {
    double weight; // of its value, after any transform
    int limiting;  // the inputs' covariate in which it differs most, or -1
} ipsm_influence;

// A part of the map, with some of its cells drawn at random.
typedef struct {
    const ipsm_sample *const *cells; // their weights are their areas
    const double *values;            // predicted at them
    size_t count;
    int64_t cell_count; // of the whole region
    double mean;        // of the map over it
    double share;       // of the mapped area
    const bool *holds;  // by a sample's `site`: it lies in the region; may be NULL
} ipsm_region;

// A method, fitted to some samples.
typedef struct {
    const ipsm_method *method;
    ipsm_method_settings settings;
    ipsm_training training;
    ipsm_fitted_target *targets;
    int *columns;    // by covariate of the training: its number among those of the inputs
    tile_pool *pool; // these two serve while it is being fitted
    tile_error *error;
    bool ignores_places; // set by a method whose results do not depend on where the samples lie
    bool again;          // its samples have been fitted before, and warned of

    ipsm_predictor **predictors;
    int predictor_count;
    void *state;          // the method's own
    double claimed_bytes; // if it is fitted `again`; otherwise the engine counts them
    tile_arena arena;
} ipsm_fit;

struct ipsm_method {
    const char *name;
    const char *title; // for reports
    // Raise it with any change that gives other maps, so that no unfinished run is continued with
    // them.
    int revision;

    // Its own options. Their fields lie in a struct, which starts as a copy of `default_options`.
    const ipsm_option *options; // ends with one without a name; may be NULL
    const void *default_options;
    size_t options_size;

    // What it can give and do.
    unsigned results;         // a bit for each ipsm_result
    double usual_interval;    // its level unless another is asked for
    bool takes_both_kinds;    // a covariate may come twice: as a quantity, and as classes
    bool needs_no_covariates; // the places of the samples are enough
    bool ranks_covariates;
    bool joins_outputs; // it uses the helpers, errors and visits of a target
    bool maps_likeliest_class;
    bool calibrates_for_places; // it needs the `places` of its settings
    bool matches_classes;       // a cell meets only the samples that have its classes
    bool uses_area_statistics;  // the covariates' means and SDs over the mapping area

    // Makes the predictors with ipsm_fit_add, and gives each result its source with ipsm_fit_offer.
    // Memory comes from the fit's arena.
    tile_status (*fit)(ipsm_fit *fit);

    // The rest may be NULL.
    // Refuses settings that do not go together.
    tile_status (*check)(const ipsm_method_settings *settings, tile_error *error);
    // A low guess at `steps_per_cell` before the fit, if a cell does not meet every sample.
    double (*guess_steps)(size_t samples, int covariates);
    // Whether the settings ask for a kernel that is slow on purpose, and so is not run unasked.
    bool (*is_baseline)(const ipsm_method_settings *settings);
    // Predicts each sample without its own site, where that is cheap. Estimates start as NaN.
    tile_status (*leave_out)(ipsm_fit *fit, int target, ipsm_estimate *estimates);
    // Fills in what it has learnt of a target. A method with this is one that learns. False if
    // there is
    // no memory.
    bool (*save)(const ipsm_fit *fit, int target, struct ipsm_saved_target *saved,
                 tile_arena *arena);
    // Its part of model files and reports; see model_json.h.
    const struct ipsm_method_format *format;
    // Fills in each training sample's influence at a site. They start with no weight and no
    // covariate.
    tile_status (*weigh_samples)(const ipsm_fit *fit, int target, const ipsm_sample *site,
                                 ipsm_influence *influences, tile_error *error);
    // The interval of a region's true mean. Several workers may call it at once.
    tile_status (*region_limits)(const ipsm_fit *fit, int target, const ipsm_region *region,
                                 double limits[2], tile_error *error);
    // The covariance of the errors at sites, after any transform, and what a sample's own noise
    // adds.
    tile_status (*error_covariance)(const ipsm_fit *fit, int target,
                                    const ipsm_sample *const *sites, size_t count,
                                    double *covariance, double *noise, tile_error *error);
    // Makes predictors whose outputs are `count` independent draws of each target's field of
    // errors, up to a factor that may differ from cell to cell. `count` is a multiple of
    // IPSM_DRAWS_AT_ONCE. Each target gets the source of its first draw, which the others follow.
    tile_status (*draw_errors)(ipsm_fit *fit, size_t count, uint64_t seed, ipsm_source *firsts);
};

// Whether the settings ask for a result of a target.
bool ipsm_result_wanted(const ipsm_method *method, const ipsm_method_settings *settings,
                        const ipsm_target *target, size_t result);

static inline size_t ipsm_result_count(const ipsm_target *target)
{
    return IPSM_PROBABILITY + target->category_count;
}

// Claims memory from the budget, before it is taken: `lasting` bytes for the life of the fit, and
// `passing` more until the next claim. Refuses if the budget is too small for these and for `later`
// lasting bytes that are yet to be claimed.
tile_status ipsm_fit_claim_memory(ipsm_fit *fit, double lasting, double passing, double later);
// Takes a copy of the predictor, with defaults for what it leaves out. NULL if there is no memory.
ipsm_predictor *ipsm_fit_add(ipsm_fit *fit, ipsm_predictor predictor);
// All results of a target come from one predictor.
// Says which row of a predictor's results holds a result. One that is not wanted is passed over.
void ipsm_fit_offer(ipsm_fit *fit, ipsm_predictor *predictor, int target, size_t result,
                    size_t row);

// Rows of a predictor's results at some sites.
typedef struct {
    float *rows;
    size_t stride; // the number of sites, rounded up to whole strips
} ipsm_site_results;

// Runs a predictor at samples of the training. With `leave_out`, each goes without its own site.
tile_status ipsm_fit_at_samples(const ipsm_fit *fit, const ipsm_predictor *predictor,
                                const ipsm_sample *const *samples, size_t count, bool leave_out,
                                ipsm_site_results *results, tile_arena *arena);

// The covariates of every cell of the mapping area, as rows. Only for small grids.
tile_status ipsm_training_read_area(const ipsm_training *training, const float **rows,
                                    size_t *count);
