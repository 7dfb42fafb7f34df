// The sections that several JSON reports have.
#pragma once

#include "base/json.h"
#include "ipsm/report/report.h"

// The start of a report: settings, back end, time and notes.
json_t *ipsm_run_report(const ipsm_run_facts *run, const char *kind);
json_t *ipsm_samples_json(const ipsm_samples *samples);
json_t *ipsm_uncovered_json(const ipsm_uncovered *uncovered);
// Its "method" and "method_title".
json_t *ipsm_method_json(const ipsm_method *method);
json_t *ipsm_scores_json(const ipsm_scores *scores);

// design_json.c: null for a mean that could not be had. With a factor that is not NaN, it has
// totals.
json_t *ipsm_design_mean_json(const ipsm_design_mean *mean, double total_factor);
json_t *ipsm_design_json(const ipsm_design_estimates *all, size_t count);

// change_json.c
json_t *ipsm_changes_json(const ipsm_results *results);
