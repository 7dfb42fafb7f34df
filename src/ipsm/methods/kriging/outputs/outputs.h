// Several outputs in one Gaussian process: the surveys of a target, and the columns that help it.
// An observation is one output at one site. With K the covariance of terms.h, two have
//
//     cov((s, a), (s', b)) = B[a, b] K(s, s') + C[a, b] + N[a, b] [s = s']
//
// C is the variance of the outputs' unknown means. What is mapped is a sum of outputs, such as the
// later survey minus the earlier one. It has one more row in B, C and N, and is never observed
// itself. So a site still has one dual weight, and a cell costs what it does for one output.
//
// Reference: Goovaerts (1997), Geostatistics for Natural Resources Evaluation, section 6.2:
// cokriging under the intrinsic model of coregionalisation.
#pragma once

#include "ipsm/methods/kriging/kriging.h"

enum {
    IPSM_MOST_OUTPUT_PARAMETERS = IPSM_MOST_OUTPUTS * (IPSM_MOST_OUTPUTS + 1)
};

typedef struct {
    const char *name;
    const double *values; // by sample; NULL for one that a model has and the samples lack
    int survey;           // the only one whose samples count, or -1
    double wanted;        // its coefficient in what is mapped
    bool logged;
} ipsm_joined_output;

typedef struct ipsm_joint {
    ipsm_joined_output outputs[IPSM_MOST_OUTPUTS];
    int count;
    int own_count;   // the first so many are the target's own column: one for each survey
    int *of_surveys; // by survey: its output; NULL without --time
    bool change;     // is what is mapped
    double mean, sd; // turn that into the target's units
    double *values;  // standardised; by column, then output, then site
    double *noise;   // by output, then site: how many nuggets a value has; 0 where there is none
    double *known;   // the same for the variance of --error
    double correlations[IPSM_MOST_OUTPUTS][IPSM_MOST_OUTPUTS]; // among the samples, and shrunk
} ipsm_joint;

// choose.c
// Whether a target has several outputs even without helpers.
bool ipsm_needs_outputs(const ipsm_fit *fit, int index);
// The names of the outputs that a model has for a target, or NULL. For samples of one survey, a
// model of several serves with its kernel alone.
const char *const *ipsm_saved_outputs(const ipsm_fit *fit, int index);
// The target's surveys, with the helpers that promise most if `helped`. A model's `names`, which
// end with NULL, settle those instead.
tile_status ipsm_joint_choose(ipsm_gp *gp, bool helped, const char *const *names, ipsm_fit *fit);
// An output's value in a sample, after any transform. NaN if it has none.
double ipsm_output_value(const ipsm_gp *gp, int output, size_t sample);

// values.c
// Finds the values at the sites, once those are collected. False if there is no memory.
bool ipsm_joint_collect(ipsm_gp *gp, tile_arena *arena);
// Gives the target and its pattern what the trials test: the wanted sum, as far as a site has it.
void ipsm_joint_fill(ipsm_gp *gp);
// Whether a site has every output of the wanted sum. It is true without several outputs too.
bool ipsm_site_is_complete(const ipsm_gp *gp, size_t site);
// What --error adds to the variance of a site's trial.
double ipsm_known_variance(const ipsm_gp *gp, size_t site);

// coregion.c
// The normal priors of the parameters of B and N. Returns how many there are.
int ipsm_coregion_priors(const ipsm_joint *joint, double *centres, double *sds);
void ipsm_coregion_set(ipsm_coregion *coregion, const ipsm_joint *joint, const double *parameters);
// Adds C, and the rows of the wanted sum, to the B and N of the outputs.
void ipsm_coregion_complete(ipsm_coregion *coregion, const ipsm_joint *joint);
// Turns the derivatives by the entries of B and N into those by the parameters.
void ipsm_coregion_gradient(const ipsm_joint *joint, const double *parameters,
                            const ipsm_coregion *by_entries, double *gradient);

// helped.c
// Whether the left-out errors of a Gaussian process with helpers beat those without.
bool ipsm_helpers_help(const ipsm_gp *helped, const ipsm_gp *alone,
                       const ipsm_kriged_target *target);

// Takes a target out of a solved Gaussian process, where its column then lies unused.
void ipsm_gp_remove_target(ipsm_gp *gp, int index);
