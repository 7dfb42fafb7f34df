// Where to sample next.
#pragma once

#include "ipsm/suggest/field.h"
#include "tiling/output/draft.h"

extern const ipsm_option_group ipsm_suggest_options;

// Writes the sites to `out`, and leaves all findings in job->report.
tile_status ipsm_suggest(ipsm_job *job);

// The rest is for the files of this folder.

typedef struct {
    const ipsm_sample *candidate;
    double fall; // in the mean uncertainty of the subset
} ipsm_site;

// Chooses up to *count candidates, each time the one that lowers the subset's uncertainty most,
// and stops early once none does.
tile_status ipsm_choose_sites(const ipsm_field *field, ipsm_site *sites, size_t *count);

// Adds the largest patches above the threshold, and the campaign's rectangle, to `findings`.
// `reachable` is the uncertainty where sites may lie.
tile_status ipsm_find_gaps(ipsm_survey *survey, ma_node *uncertainty, ma_node *reachable,
                           double threshold, json_t *findings);

// Fails unless `path` ends in the name of a format that sites are written in.
tile_status ipsm_sites_check_format(const char *path, tile_error *error);
// Writes the sites of `findings`. A GeoPackage also gets its patches and its campaign.
tile_status ipsm_sites_write(const ipsm_survey *survey, const json_t *findings, tile_draft *draft);
