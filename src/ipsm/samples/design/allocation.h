// How many sites a stratified sample needs, and how many of them each stratum gets.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    IPSM_MOST_DRAWN_SITES = 5000
};

typedef enum {
    IPSM_BY_AREA,
    IPSM_BY_VARIANCE,
} ipsm_allocation;

// Texts are NULL, and amounts 0, where nothing was asked for.
typedef struct {
    const char *strata, *field; // a file, and the field that names its polygons
    int strata_count;           // to make, without a file
    int allocation;             // an ipsm_allocation
    bool no_spread;
    int spares;
    double precision, change; // in the target's units
    double level, power;
} ipsm_stratified_settings;

// What a sample can be planned for. Each has a variance of its own among the sites of a stratum.
typedef enum {
    IPSM_STRATIFIED_MEAN,
    IPSM_ASSISTED_MEAN,
    IPSM_CHANGE_AT_NEW_SITES,
    IPSM_CHANGE_AT_SAME_SITES,
    IPSM_AIMS
} ipsm_aim;

typedef struct {
    const char *name;
    double hectares;
    int64_t cells;
    double mean, variances[IPSM_AIMS]; // as a model expects them; NaN without one
    size_t sites;
} ipsm_planned_stratum;

typedef struct {
    const ipsm_stratified_settings *settings;
    ipsm_planned_stratum *strata;
    size_t count;
} ipsm_sampling_plan;

// Into how many parts a stratum with these sites is cut. Each has two sites, and the last may have
// three.
static inline size_t ipsm_part_count(const ipsm_stratified_settings *settings, size_t sites)
{
    return settings->no_spread || sites < 2 ? 1 : sites / 2;
}

// Gives the strata their sites, and returns how many those are. That is more than wanted if the
// strata cannot otherwise have two each, and fewer if they run out of cells.
size_t ipsm_allocate(const ipsm_sampling_plan *plan, size_t wanted);

// With the sites as allocated: half the width of a mean's interval, or the change that can be
// detected.
double ipsm_expected_margin(const ipsm_sampling_plan *plan, ipsm_aim aim);

// The fewest sites that reach this margin, or NaN without a model. It changes the allocation.
double ipsm_sites_needed(const ipsm_sampling_plan *plan, ipsm_aim aim, double margin);
