// The steps of a fit, for the files of this folder.
#pragma once

#include "ipsm/evidence/evidence.h"

// Fills a started rule with the settings that predict left-out sites best.
tile_status ipsm_search(ipsm_evidence *evidence);

// Sizes intervals so that they hold this share of the left-out samples.
tile_status ipsm_calibrate(ipsm_evidence *evidence, double level);

// A target's entry in a model file, which takes over `score`, and the part that a report shows.
json_t *ipsm_rule_json(const ipsm_evidence *evidence, json_t *score);
json_t *ipsm_importance_json(const ipsm_evidence *evidence);

// The whole file, which takes over the array of entries.
json_t *ipsm_model_file(json_t *targets);
tile_status ipsm_model_file_read(const char *path, json_t **root, tile_error *error);
// Takes a target's rule from a file that was read, if it suits the survey.
tile_status ipsm_model_file_rule(const json_t *root, const ipsm_survey *survey,
                                 const ipsm_target *target, ipsm_rule *rule, tile_arena *arena);
