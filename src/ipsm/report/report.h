// What is read of a run: its report as JSON and as a page, and the styles and pictures of maps.
// These show results, and compute none.
#pragma once

#include "ipsm/maps/previews.h"
#include "ipsm/report/results.h"

tile_status ipsm_report_prediction(tile_draft *draft, const ipsm_results *results,
                                   tile_error *error);
// A QGIS style for one of the report's maps, in the colours that the page gives it.
tile_status ipsm_report_style(const char *path, const ipsm_results *results, size_t map,
                              tile_error *error);
// Whether a file is such a style, and has not been saved by QGIS since.
bool ipsm_report_made_style(const char *path);
// A PNG of the one map of which `full` is a preview, with its title and legend.
tile_status ipsm_report_picture(const char *path, const ipsm_results *results,
                                const ipsm_previews *full, tile_error *error);

// There is one validation for each method, with the same folds.
tile_status ipsm_report_validation(tile_draft *draft, const ipsm_run_facts *run,
                                   const ipsm_validation *validations, size_t count,
                                   tile_error *error);

// The JSON reports. Each is NULL if there is no memory.
// `value` is the number that an expression gave, or NULL.
tile_document *ipsm_script_report(const ipsm_run_facts *run, const double *value);
tile_document *ipsm_prediction_report(const ipsm_results *results);
tile_document *ipsm_shard_report(const ipsm_run_facts *run, const ipsm_store *store,
                                 const ipsm_product *product);
tile_document *ipsm_points_report(const ipsm_run_facts *run, const ipsm_inputs *inputs,
                                  const ipsm_method *method, size_t points, size_t predicted);
tile_document *ipsm_validation_report(const ipsm_run_facts *run, const ipsm_validation *validations,
                                      size_t count);
tile_document *ipsm_extract_report(const ipsm_run_facts *run, const ipsm_samples *samples);
tile_document *ipsm_check_report(const ipsm_run_facts *run, const ipsm_findings *findings);
tile_document *ipsm_trace_report(const ipsm_run_facts *run, const ipsm_trace_result *trace);
tile_document *ipsm_suggestion_report(const ipsm_run_facts *run, const ipsm_suggestion *suggestion);
tile_document *ipsm_drawn_sample_report(const ipsm_run_facts *run, const ipsm_drawn_sample *sample);
tile_document *ipsm_patches_report(double patches, const ipsm_patch_class *classes, size_t count);
tile_document *ipsm_devices_report(const ma_engine *engine);
// A model file with each target's left-out scores.
tile_document *ipsm_tuning_report(const ipsm_fit *fit, const ipsm_inputs *inputs,
                                  const ipsm_scores *left_out);
// What ipsm_model_describe gives.
tile_document *ipsm_model_report(const ipsm_fit *fit, const ipsm_inputs *inputs);
// Adds a product's report to that of a batch, which may be NULL. `section` may be NULL too.
void ipsm_batch_report_add(tile_document **batch, const char *section, tile_document *product);
// A note or an error. `code` serves if it has none of its own.
tile_document *ipsm_message_report(const tile_message *message, const char *code);
// The arguments and options of a call, as text for free().
char *ipsm_settings_text(const ipsm_call *call);
