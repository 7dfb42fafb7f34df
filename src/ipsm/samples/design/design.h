// The design of a probability sample: the stratum of each site, and the area that it stands for.
#pragma once

#include "ipsm/samples/samples.h"

// `ipsm suggest` spreads sites by cutting a stratum into parts, each of which is a stratum of the
// draw. Its name is that of the main stratum, this text, and a number. Neighbours have near
// numbers.
#define IPSM_PART_MARK " part "
// The columns in which it writes the hectares of a site's stratum, its main stratum, and the
// hectares of that. With them, the areas stay right when rows are deleted.
#define IPSM_STRATUM_AREA_COLUMN "stratum_ha"
#define IPSM_MAIN_COLUMN "main_stratum"
#define IPSM_MAIN_AREA_COLUMN "main_stratum_ha"

// What the one stratum of a simple random sample is called.
#define IPSM_ONLY_STRATUM "all"

// Columns of the samples. Both are NULL for samples without a design.
typedef struct {
    const char *stratum, *weight;
} ipsm_design_columns;

// Samples at one place in one stratum are one site.
typedef struct {
    double weight; // in hectares; a spare site has the mean weight of its stratum
    int64_t line;  // of its first sample
    bool spare;    // the table gives it no weight
    bool outside;  // of the mapping area
    double x, y;
} ipsm_design_site;

typedef struct {
    const char *name;
    double hectares;
    size_t first_site, end_site;
} ipsm_stratum;

// One that was not cut into parts has a single stratum.
typedef struct {
    const char *name;
    size_t first_stratum, end_stratum;
} ipsm_main_stratum;

// Sites are in the order of their strata, and those in the order of their main strata.
typedef struct {
    const char *path; // of the samples; NULL if they have no design
    ipsm_design_site *sites;
    ipsm_stratum *strata;
    ipsm_main_stratum *mains;
    size_t site_count, stratum_count, main_count;
    size_t *site_of_row; // by row of the samples' table; SIZE_MAX for one that is not of the design
} ipsm_design;

// Reads the design of samples that have not been screened, since a site that gave no value still
// tells the area of its stratum. Without columns, it leaves the design zeroed.
tile_status ipsm_design_read(ipsm_design *design, const ipsm_design_columns *columns,
                             const ipsm_samples *samples, const tile_context *context,
                             tile_arena *arena);

// Once the samples are screened: marks the sites that lie outside the mapping area.
void ipsm_design_mark_outside(ipsm_design *design, const ipsm_samples *samples);

// Turns values by sample into their means by site. Both have NaN where there is none. NULL if there
// is no memory.
double *ipsm_design_site_values(const ipsm_design *design, const ipsm_samples *samples,
                                const double *values, tile_arena *arena);
