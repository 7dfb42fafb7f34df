// Similarity kriging: a Gaussian process whose covariance is built on environmental similarity.
// docs/kriging.md has the equations. Values are standardised throughout.
#pragma once

#include "base/kdtree.h"
#include "ipsm/methods/kriging/covariance.h"
#include "ipsm/methods/method.h"

enum {
    IPSM_KNOTS = 17,
    IPSM_MOST_DEPTHS = 8, // that share a Gaussian process
    IPSM_CORNERS = 4,
    IPSM_VARIANCE_TERMS = 9,
    IPSM_MOST_COMPONENTS = 64,
    IPSM_LARGEST_Z = 20,           // where a z-score is cut off for the components
    IPSM_MOST_SCALED_CLASSES = 24, // that have a scale of errors of their own
    IPSM_SEARCH_BLOCK = 900,       // the most sites in a block of the search
    IPSM_SMALL_SEARCH_BLOCK = 320, // many sites teach as much in these, which cost far less
    IPSM_MOST_EXACT = 2500,        // sites, unless --exact asks for more
    IPSM_USUAL_POINTS = 16000,     // that the calibration or the importance predicts at once
    IPSM_PARTIAL_SUMS = 8, // over the blocks; fixed, so that threads do not change the order
};

// Turns a quantity into its feature: half its rank among the sites, and half its z-score.
typedef struct {
    float knots[IPSM_KNOTS], ranks[IPSM_KNOTS]; // the ranks also centre the feature
    int count;
    float mean, sd;
} ipsm_scaling;

// The principal components that stand in for the quantities; see components.c.
typedef struct {
    int count;       // 0 where the quantities serve as they are
    float *loadings; // by quantity, then component
} ipsm_components;

// What becomes of the values that extremes.c finds.
typedef enum {
    IPSM_ASK,
    IPSM_KEEP,
    IPSM_DROP
} ipsm_extremes;

// One site, predicted without its repeat visits and the sites in a disc around it; see trials.c.
typedef struct {
    size_t site;
    double radius, weight;
    double errors[IPSM_MOST_DEPTHS],
        variances[IPSM_MOST_DEPTHS]; // by target; 0 where it has no value
} ipsm_trial;

// A missing-data pattern, or `pattern` for short: the targets that have values at the same sites,
// with the same sample weights. They share one covariance matrix. A `column` is one vector of
// values to be kriged: a quantity has one, and a categorical target an indicator for each class.
typedef struct {
    double *noise; // by site: how many nuggets its value has; 0 where it has none
    size_t count;  // of the sites with a value of any output
    size_t tested; // of those whose `noise` is above 0
    int *columns, column_count;
    double *variances;          // by site: the kriging variance when it is left out
    double *precision_cholesky; // Lp of solve.c; NULL for an exact solution
} ipsm_missingness;

// What shows the size of an error; see spread.c.
enum {
    IPSM_SIGN_LEVEL,
    IPSM_SIGN_EXCESS,
    IPSM_SIGN_VARIANCE,
    IPSM_SIGN_LOCAL_SCALE,
    IPSM_SIGN_DISTANCE,
    IPSM_SIGNS
};

typedef struct {
    float lowest, highest, slope;
} ipsm_sign;

typedef struct {
    int covariate; // in the order of the Gaussian process
    float code, slope;
} ipsm_scaled_class;

// A logistic distribution of this scale is close to the standard normal one.
#define IPSM_LOGISTIC 0.6
// On logarithms, a limit below this many times the stand-in for 0 is nearer to that than to the
// least value above 0.
#define IPSM_ZERO_BELOW 1.41

// How the error at a cell follows from the similarities there. spread.c defines a cell's spread.
typedef struct {
    float terms[IPSM_VARIANCE_TERMS]; // the coefficients of the regression for the variance
    ipsm_sign signs[IPSM_SIGNS];
    ipsm_scaled_class classes[IPSM_MOST_SCALED_CLASSES];
    int class_count;
    float intercept, mean_level, least_distance;
    float sd;           // turns a spread into the SD
    float below, above; // turn a spread into the distances to the limits
    float past_range;   // the share of those distances that may lie beyond the samples' range
    float lowest;       // bounds the lower limit
    float overfit, usual_overfit; // widen the largest spreads further; see calibrate.c
    float retransform; // times the variance, it turns the logarithm of a median into that of a mean
    float zero_threshold; // the logarithm at which a value is as likely to be 0 as not
    float zero_widening; // the ratio of the relative errors with true zeros to those with stand-ins
    float optimism;      // the usual ratio of new errors to those of the trials
} ipsm_spread;

typedef struct {
    int index; // among the fit's targets
    int pattern, first_column, class_count;
    ipsm_extremes extremes;
    bool capped; // its lone values count as no more than these, after the transform
    double caps[2];
    double
        excess; // what they lose, as a mean over the sites; on logarithms, as a share of the mean
    double mean, sd;
    float lowest, highest;  // of the samples, after the transform
    float *shares;          // of the classes
    float least_similarity; // the model applies at this similarity and above
    ipsm_spread spread;
    bool too_few;      // its sites cannot show how large errors are, so it has no limits
    double *surprises; // by site: its squared errors in the trials, over their variances
    double mean_surprise, mean_squared_surprise; // weighted by ground
    float *importance;                           // of each covariate, and then of the distance
} ipsm_kriged_target;

// Beyond IPSM_MOST_EXACT sites, the plane is cut into a mesh. Each node has a solution over the
// inducing sites and the sites near it, and a cell blends the solutions at its square's corners.
typedef struct {
    int squares[2];           // along each axis; 0 for an exact solution, which is one node
    float axes[2][IPSM_AXES]; // unit vectors that span the plane
    float *lines[2];          // squares + 1 along each axis
    size_t node_count;
    size_t *inducing, inducing_count;
    size_t *near, *near_starts; // by node: the sites near it
    size_t *homes;              // by site: the nearest node
    int32_t *slots;             // by site: its index among the inducing sites, or -1
} ipsm_mesh;

// A site in a square's list, and its row of dual weights at each corner. Row 0 is all zeros.
typedef struct {
    int32_t site, rows[IPSM_CORNERS];
} ipsm_entry;

// One Gaussian process: a target, or the depths of one property.
typedef struct ipsm_gp {
    const ipsm_fit *fit;
    int covariate_count, quantity_count; // without the idle ones; see idle.c

    int *order;             // the covariates, with the quantities first
    ipsm_scaling *scalings; // by quantity, in that order
    ipsm_components components;
    ipsm_covariance_model covariance;
    // Where that ignores distance, a rival that does not, for the errors of regions; otherwise
    // NULL.
    const struct ipsm_gp *with_distance;
    double *log_hyperparameters; // by ipsm_hyperparameter

    // Samples with one place and the same covariates are one site, and so are their copies. Repeat
    // visits with other covariates are sites that follow each other.
    ipsm_sites sites;
    const ipsm_sample **samples; // by site: its first sample
    size_t *site_of;             // by sample; SIZE_MAX for one that does not count
    double *weights;             // by sample; copies share one weight
    double spread;               // of the places: their RMS distance from their centre

    ipsm_kriged_target targets[IPSM_MOST_DEPTHS];
    ipsm_missingness patterns[IPSM_MOST_DEPTHS];
    int target_count, pattern_count, column_count;
    double *values, *errors; // by column, then site; the errors are left-out ones

    struct ipsm_joint *joint; // NULL for one output; otherwise there is one target
    size_t observation_count; // of all outputs at all sites

    bool exact; // no approximation is allowed, however many sites there are

    // See ground.c and trials.c.
    tile_kdtree tree; // of the sites
    double *ground, *distances;
    size_t distance_count;
    ipsm_trial *trials;
    size_t trial_count, plain_count; // the plain trials come first, in the order of their sites

    ipsm_mesh mesh;
    float *dual_weights; // K^-1 y, by row and then column; see ipsm_node_row
    double *offsets;     // by column: what the unknown means of several outputs add at every cell

    // What the mapping code reads, on the CPU and on OpenCL.
    float *records, *masks_and_residuals; // by site: see rows.h
    ipsm_entry *entries;
    size_t *entry_starts; // by square
    bool full;            // intervals, means or diagnostics are wanted too
} ipsm_gp;

// A search for hyperparameters.
typedef struct {
    const size_t *sites; // that it sees
    size_t count;
    const double *variances; // of the components, if there are any
    bool keeps_coregion;

} ipsm_search;

static inline bool ipsm_gp_approximates(const ipsm_gp *gp)
{
    return !gp->exact && gp->observation_count > IPSM_MOST_EXACT;
}

static inline bool ipsm_same_place(const ipsm_gp *gp, size_t a, size_t b)
{
    return gp->samples[a]->site == gp->samples[b]->site;
}

static inline bool ipsm_is_revisited(const ipsm_gp *gp, size_t site)
{
    return (site > 0 && ipsm_same_place(gp, site - 1, site)) ||
           (site + 1 < gp->sites.count && ipsm_same_place(gp, site, site + 1));
}

static inline double ipsm_site_squared_distance(const ipsm_gp *gp, size_t a, size_t b)
{
    return ipsm_squared_distance(gp->samples[a]->place, gp->samples[b]->place);
}

// extremes.c
// Refuses a target's extreme values, or drops them from the fit's training.
tile_status ipsm_extremes_screen(ipsm_fit *fit, int target, ipsm_extremes choice);
// Whether a solved target has values to cap. `scratch` has a double for each sample.
bool ipsm_has_lone_values(const ipsm_gp *gp, const ipsm_kriged_target *target, double *scratch);
// Sets the target's caps, before its sites are collected.
tile_status ipsm_extremes_cap(ipsm_fit *fit, ipsm_kriged_target *target);

// sites.c
// Finds the sites, and counts the columns. The caller has set `gp->fit` and each target's `index`.
tile_status ipsm_gp_collect(ipsm_gp *gp, ipsm_fit *fit);
// Finds their values and patterns.
tile_status ipsm_gp_fill(ipsm_gp *gp, ipsm_fit *fit);
// How many nuggets the value of a site has, by the weight of its samples.
double ipsm_nuggets_of(double weight, double mean_weight);
// Learns a quantity's scaling from the sites. `scratch` has a float for each site.
void ipsm_scaling_find(ipsm_gp *gp, int quantity, float *scratch);
// Finds the features and places of any samples. False if there is no memory.
bool ipsm_sites_of(ipsm_sites *sites, const ipsm_gp *gp, const ipsm_sample *const *samples,
                   size_t count, tile_arena *arena);
// What a covariate's difference between two values adds to r^2, on its own.
double ipsm_squared_difference(const ipsm_gp *gp, int covariate, float a, float b);
// Orders indices of sites into compact blocks. Block b starts at b * count / blocks.
void ipsm_sites_split(const ipsm_sites *sites, size_t *indices, size_t count, size_t blocks);
// The indices of the sites where a pattern has values. NULL if there is no memory.
size_t *ipsm_observed_sites(const ipsm_gp *gp, const ipsm_missingness *pattern, tile_arena *arena);

// ground.c: false if there is no memory.
bool ipsm_gp_weigh_ground(ipsm_gp *gp, tile_arena *arena);
// The number of places of equal ground that would say as much as those of the pattern.
double ipsm_effective_sites(const ipsm_gp *gp, const ipsm_missingness *pattern);

// components.c
double ipsm_z_score(const ipsm_scaling *scaling, float x);
// Finds the components of some sites, and their variances up to a factor. False without memory.
bool ipsm_components_find(ipsm_components *components, double *variances, const ipsm_gp *gp,
                          const size_t *indices, size_t count, tile_arena *arena);
// Builds the covariance on them. The sites must then be found anew.
void ipsm_components_use(ipsm_gp *gp, ipsm_components components);
// What a squared difference of 1 in one covariate's feature or z-score adds to r^2.
double ipsm_covariate_rate(const ipsm_gp *gp, int covariate);

// learn.c
// Finds the scalings, any components, the sites' features and the hyperparameters.
tile_status ipsm_gp_learn(ipsm_gp *gp, ipsm_fit *fit);
// Makes `with_distance`, for sites with this spread and with the same relevances so far. NULL if
// there is no memory.
ipsm_gp *ipsm_gp_add_distance(ipsm_gp *gp, double spread, tile_arena *arena);
// Makes it, and searches for its hyperparameters.
tile_status ipsm_gp_learn_distance(ipsm_gp *gp, double spread, ipsm_fit *fit);

// memory.c
// Claims what the fit and the map will take, once the sites and columns are counted.
tile_status ipsm_gp_claim_memory(const ipsm_gp *gp, ipsm_fit *fit);

// idle.c
// Leaves only the covariates with a relevance above 0. The relevances are in the present order, and
// the sites must then be found anew. False if there is no memory.
bool ipsm_covariates_keep(ipsm_gp *gp, const double *relevances, tile_arena *arena);
// Leaves out the covariates that a finished search has found to be idle.
tile_status ipsm_gp_drop_idle(ipsm_gp *gp, const ipsm_search *search, ipsm_fit *fit);

// optimise.c
void ipsm_hyperparameters_default(double *logarithms, int covariates);
// Sets the covariance from the hyperparameters.
void ipsm_covariance_set(ipsm_gp *gp);
// The log likelihood of the present hyperparameters in the blocks of a search, for each site in
// them.
tile_status ipsm_gp_evaluate(ipsm_gp *gp, const ipsm_search *search, ipsm_fit *fit, double *value);

// Gives the log posterior that a search has reached.
tile_status ipsm_gp_optimise(ipsm_gp *gp, const ipsm_search *search, ipsm_fit *fit,
                             double *reached);

// likelihood.c
// The log likelihood of some sites of a pattern, as the mean over its columns, and its gradient.
// With several outputs, `by_coregion` gets the derivatives by the entries of B and N.
tile_status ipsm_likelihood(const ipsm_gp *gp, const ipsm_missingness *pattern,
                            const size_t *indices, size_t count, double *value, double *gradient,
                            ipsm_coregion *by_coregion, tile_error *error);

// trials.c: false if there is no memory. The mesh must be laid.
bool ipsm_gp_plan_trials(ipsm_gp *gp, tile_arena *arena);
bool ipsm_trial_leaves_out(const ipsm_gp *gp, const ipsm_trial *trial, size_t site);

// mesh.c: false if there is no memory.
size_t ipsm_mesh_inducing_count(const ipsm_gp *gp);
size_t ipsm_mesh_usual_squares(const ipsm_gp *gp);
bool ipsm_mesh_lay(ipsm_gp *gp, tile_arena *arena);
bool ipsm_mesh_list(ipsm_gp *gp, tile_arena *arena);
// Returns the square of a place, and gives the bilinear share of each of its corners.
size_t ipsm_mesh_locate(const ipsm_mesh *mesh, const float place[IPSM_COORDINATES],
                        float shares[IPSM_CORNERS]);
size_t ipsm_mesh_corner(const ipsm_mesh *mesh, size_t square, int corner);
// The first row of a node's dual weights. Those of the inducing sites come first.
static inline size_t ipsm_node_row(const ipsm_mesh *mesh, size_t node)
{
    return 1 + node * mesh->inducing_count + mesh->near_starts[node];
}

// solve.c
// Finds the dual weights, and the errors and variances of the left-out sites and of the trials.
// Where `gp->errors` is NULL, it finds the dual weights alone.
tile_status ipsm_gp_solve(ipsm_gp *gp, ipsm_fit *fit);
// Adds up the kriging weight of each site in the prediction at `site`. The weights start as zeros.
tile_status ipsm_gp_kriging_weights(const ipsm_gp *gp, const ipsm_missingness *pattern,
                                    const ipsm_sample *site, double *kriging_weights,
                                    tile_error *error);

// near.c
// Lists a pattern's sites by their distance from a region's cells, as far as the nearest `most`, of
// which it must have more. NULL if there is no memory.
size_t *ipsm_sites_near(const ipsm_gp *gp, const ipsm_missingness *pattern, const ipsm_sites *cells,
                        size_t most, tile_arena *arena);

// posterior.c
tile_status ipsm_gp_region_limits(const ipsm_gp *gp, const ipsm_kriged_target *target,
                                  const ipsm_region *region, double limits[2], tile_error *error);
tile_status ipsm_gp_error_covariance(const ipsm_gp *gp, const ipsm_kriged_target *target,
                                     const ipsm_sample *const *sites, size_t count,
                                     double *covariance, double *noise, tile_error *error);

// predictor.c
// NULL if there is no memory.
ipsm_predictor *ipsm_gp_predictor(ipsm_gp *gp, ipsm_fit *fit);
double ipsm_gp_guess_steps(size_t samples, int covariates);
// Gives a program the shape and the constants that kernels/covariance.h needs, and its own options.
void ipsm_gp_describe_program(const ipsm_gp *gp, bool gpu, const char *options,
                              ipsm_device_program *program);

// calibrate.c
tile_status ipsm_gp_calibrate(ipsm_gp *gp, const ipsm_predictor *predictor, ipsm_fit *fit,
                              ipsm_estimate **left_out);

// importance.c
tile_status ipsm_gp_importance(ipsm_gp *gp, const ipsm_predictor *predictor, ipsm_fit *fit);
