// The parts that the pages of a prediction and of a validation share.
#pragma once

#include "ipsm/report/drawing/map.h"
#include "ipsm/report/results.h"

// Starts the page with the user's title, or one such as "Validation of sand, silt and clay".
tile_status ipsm_show_title(ipsm_page *page, const ipsm_run_facts *run, const char *kind,
                            const char *const *names, size_t count, const char *subtitle,
                            tile_error *error);
void ipsm_show_warnings(ipsm_page *page, const ipsm_notes *notes);
// The covariates, the samples and the command.
void ipsm_show_provenance(ipsm_page *page, const ipsm_run_facts *run, const ipsm_inputs *inputs);

// How many samples each figure can show, if a page has so many figures.
size_t ipsm_points_allowed(size_t figures);
// The index of the n-th of `shown` samples that stand for `count`.
size_t ipsm_nth_shown(size_t n, size_t shown, size_t count);
// Says so below a figure, if it leaves samples out.
void ipsm_show_thinning(ipsm_page *page, size_t shown, size_t count);

// Figures.
// Observed against predicted; for classes, how often each is found.
void ipsm_show_agreement(ipsm_page *page, const ipsm_held_out *held_out, const ipsm_scores *scores,
                         size_t most_points, bool logged, const char *note);
void ipsm_show_recall(ipsm_page *page, const ipsm_scores *scores);

void ipsm_show_importance(ipsm_page *page, const ipsm_importance *importance);

// A paragraph in plain words, unless `scores` is NULL. `how` says which samples were left out.
void ipsm_say_accuracy(ipsm_page *page, const char *where, const char *how,
                       const ipsm_scores *scores, const char *units);
// The two main scores, as facts.
void ipsm_show_headline(ipsm_page *page, const ipsm_scores *scores);

// Tables.
// A row for each target's scores. The first few link to #target1, #target2 and so on.
// `away` holds the same away from the samples, or is NULL.
void ipsm_show_overview(ipsm_page *page, const ipsm_scores *targets, const ipsm_scores *away,
                        size_t count, size_t linked);
void ipsm_show_scores(ipsm_page *page, const ipsm_scores *scores, const char *label,
                      const ipsm_scores *away);
// A row for each target and each method, if there are several.
void ipsm_show_methods(ipsm_page *page, const ipsm_validation *validations, size_t count);
void ipsm_show_uncertainty_classes(ipsm_page *page, const ipsm_scores *scores);
void ipsm_show_confusion(ipsm_page *page, const ipsm_scores *scores);

// formulas.c: a section for each formula of a validation.
void ipsm_show_formulas(ipsm_page *page, const ipsm_formula_outcomes *outcomes);
