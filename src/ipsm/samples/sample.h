// A soil sample, and what is known of the soil at many.
#pragma once

#include "ipsm/samples/place.h"
#include "tiling/output/writer.h"

// The value of a choice or number that has no default of its own.
#define IPSM_UNSET (-1)

// The surveys that the column of --time tells apart, in their order.
typedef struct {
    const char *column, **labels;
    int count;
    bool change;  // is wanted, from one survey to another
    int from, to; // without a change, `to` is the wanted survey, or -1 for all as they are
} ipsm_times;

static inline bool ipsm_survey_is_wanted(const ipsm_times *times, int survey)
{
    return survey == times->to || (times->change && survey == times->from);
}

// A column that a target may learn from: an auxiliary one, or a shallower layer.
typedef struct {
    const char *name;
    double *values; // by sample; NaN if missing
} ipsm_helper;

// How much soil a stock is that of.
typedef enum {
    IPSM_NO_STOCK,
    IPSM_FIXED_DEPTH,
    IPSM_MASS_OF_SITE, // each site's own in the earlier survey
    IPSM_MEAN_MASS,    // of the earlier survey
    IPSM_GIVEN_MASS,
} ipsm_stock_basis;

// What lies behind one stock on equivalent soil mass.
typedef struct {
    double by_depth;        // the stock by fixed depth
    double mass, reference; // of the interval's fine earth, in t/ha
} ipsm_soil_mass;

typedef struct {
    const char *name;
    double *values; // by sample; NaN if missing. A class is an index into `categories`.
    const tile_category *categories; // in order of code; NULL for a property
    size_t category_count;
    const char *property;   // of which it is one depth, or NULL
    double lowest, highest; // if it is `bounded`; an open side is infinite
    bool bounded;
    const char *unit; // NULL if it is not known

    // These arrays are by sample too, and may be NULL.
    double *errors; // the known SD of each value
    ipsm_helper *helpers;
    int helper_count;
    // Under --time, `visits` has the column's values in all surveys. `values` has those of the
    // wanted survey, or the change on one sample of each revisited site.
    const ipsm_times *times;
    double *visits;
    ipsm_stock_basis basis;
    ipsm_soil_mass *masses;
} ipsm_target;

static inline bool ipsm_is_change(const ipsm_target *target)
{
    return target->times && target->times->change;
}

// The values that were measured, whichever survey they are of.
static inline double *ipsm_measured(const ipsm_target *target)
{
    return target->visits ? target->visits : target->values;
}

typedef struct {
    int64_t line; // in its file
    size_t row;   // of its table
    double x, y;  // in the grid's CRS; NaN if missing
    double weight;
    int64_t cell;                // row * width + column; -1 off the grid
    int64_t same_site, same_row; // the line of an earlier sample that it repeats, or 0
    const char *name;            // from --id or --profile; may be NULL
    size_t group;                // of duplicates, counted from 1; 0 if it has none
    bool trains;                 // it is a test sample that is also among the training samples
    int survey;                  // under --time, its index among the surveys, or -1 without a date

    // Set once the inputs are measured.
    const float *covariates;
    float place[IPSM_COORDINATES];
    size_t site; // samples of one site share it; sites are numbered from west to east
} ipsm_sample;
