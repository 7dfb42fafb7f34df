// The reports that hold scores or describe a model, as docs/outputs.md describes them.
#include "ipsm/report/sections_json.h"

#include "ipsm/covariates/statistics_json.h"
#include "ipsm/methods/model_json.h"

static json_t *metrics_json(const ipsm_metrics *metrics, bool classes)
{
    if (classes)
        return json_pack("{s:I, s:o, s:o}", "n", (json_int_t)metrics->count, "accuracy",
                         tile_json_number(metrics->accuracy), "kappa",
                         tile_json_number(metrics->kappa));
    return json_pack("{s:I, s:o, s:o, s:o, s:o, s:o}", "n", (json_int_t)metrics->count, "me",
                     tile_json_number(metrics->me), "mae", tile_json_number(metrics->mae), "rmse",
                     tile_json_number(metrics->rmse), "r2", tile_json_number(metrics->r2),
                     "concordance", tile_json_number(metrics->concordance));
}

static json_t *interval_json(const ipsm_interval_scores *interval)
{
    return json_pack("{s:f, s:I, s:o, s:o, s:o, s:o}", "level", interval->level, "n",
                     (json_int_t)interval->count, "coverage", tile_json_number(interval->coverage),
                     "below", tile_json_number(interval->below), "above",
                     tile_json_number(interval->above), "width", tile_json_number(interval->width));
}

static json_t *confusion_json(const ipsm_scores *scores)
{
    if (!scores->confusion)
        return json_null();
    size_t classes = scores->target->category_count;
    json_t *labels = json_array(), *matrix = json_array(), *unpredicted = json_array();
    for (size_t i = 0; i < classes; i++) {
        json_t *row = json_array();
        for (size_t k = 0; k <= classes; k++)
            json_array_append_new(
                k < classes ? row : unpredicted,
                json_integer((json_int_t)scores->confusion[i * (classes + 1) + k]));
        json_array_append_new(matrix, row);
        json_array_append_new(labels, tile_json_text(scores->target->categories[i].name));
    }
    return json_pack("{s:o, s:o, s:o}", "labels", labels, "matrix", matrix, "unpredicted",
                     unpredicted);
}

static json_t *by_uncertainty_json(const ipsm_scores *scores)
{
    json_t *list = json_array();
    for (int i = 0; i < scores->uncertainty_class_count; i++) {
        const ipsm_uncertainty_class *part = &scores->by_uncertainty[i];
        json_t *entry = json_pack("{s:o, s:o}", "from", tile_json_number(part->from), "to",
                                  tile_json_number(part->to));
        json_object_update_new(entry, metrics_json(&part->metrics, scores->target->categories));
        if (part->interval.level > 0)
            json_object_set_new(entry, "interval", interval_json(&part->interval));
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *design_json(const ipsm_scores *scores)
{
    const ipsm_design_mean *first = scores->target->categories ? &scores->right : &scores->error;
    return json_pack(
        "{s:f, s:o, s:o, s:o*}", "level", first->level, "area_ha",
        tile_json_number(first->hectares), scores->target->categories ? "accuracy" : "error",
        ipsm_design_mean_json(first, NAN), "squared_error",
        scores->target->categories ? NULL : ipsm_design_mean_json(&scores->squared_error, NAN));
}

json_t *ipsm_scores_json(const ipsm_scores *scores)
{
    bool classes = scores->target->categories;
    json_t *section =
        json_pack("{s:o, s:b, s:I, s:I, s:o, s:o, s:o, s:o}", "name",
                  tile_json_text(scores->target->name), "classes", classes, "n",
                  (json_int_t)scores->count, "unpredicted", (json_int_t)scores->unpredicted,
                  "unpredicted_share", tile_json_number(scores->unpredicted_share), "metrics",
                  metrics_json(&scores->metrics, classes), "with_fallback",
                  metrics_json(&scores->with_fallback, classes), "baseline",
                  metrics_json(&scores->baseline, classes));
    if (classes)
        json_object_set_new(section, "confusion", confusion_json(scores));
    else
        json_object_update_new(section,
                               json_pack("{s:o, s:o}", "observed_mean",
                                         tile_json_number(scores->observed_mean), "observed_sd",
                                         tile_json_number(scores->observed_sd)));
    if (scores->interval.level > 0) {
        json_t *interval = interval_json(&scores->interval);
        json_object_set_new(interval, "width_in_sd",
                            tile_json_number(scores->interval.width / scores->observed_sd));
        json_object_set_new(section, "interval", interval);
    }
    if (scores->weighted)
        json_object_set_new(section, "design", design_json(scores));
    json_object_set_new(section, "by_uncertainty", by_uncertainty_json(scores));
    return section;
}

static json_t *condition_json(const ipsm_held_out *held_out, const ipsm_scores *scores)
{
    ipsm_reliability classes[IPSM_RELIABILITY_CLASSES];
    ipsm_reliability_find(held_out, classes);
    json_t *reliability = json_array();
    for (const ipsm_reliability *own = classes; own < classes + IPSM_RELIABILITY_CLASSES; own++)
        if (own->count > 0)
            json_array_append_new(
                reliability, json_pack("{s:I, s:f, s:f}", "n", (json_int_t)own->count, "predicted",
                                       own->predicted, "observed", own->observed));
    return json_pack(
        "{s:o, s:I, s:I, s:o, s:o, s:o, s:o}", "name", tile_json_text(scores->target->name), "n",
        (json_int_t)scores->count, "unpredicted", (json_int_t)scores->unpredicted, "observed_share",
        tile_json_number(scores->observed_mean), "brier",
        tile_json_number(scores->metrics.rmse * scores->metrics.rmse), "baseline_brier",
        tile_json_number(scores->baseline.rmse * scores->baseline.rmse), "reliability",
        reliability);
}

static void add_formulas(json_t *entry, const ipsm_formula_outcomes *outcomes)
{
    json_t *conditions = json_array(), *quantities = json_array();
    for (size_t f = 0; f < outcomes->formulas->count; f++) {
        const ipsm_formula *formula = &outcomes->formulas->items[f];
        json_t *section = formula->condition
                              ? condition_json(&outcomes->held_out[f], &outcomes->scores[f])
                              : ipsm_scores_json(&outcomes->scores[f]);
        json_object_set_new(section, "formula", tile_json_text(formula->text));
        json_array_append_new(formula->condition ? conditions : quantities, section);
    }
    json_object_update_new(
        entry, json_pack("{s:o, s:o}", "conditions", conditions, "formulas", quantities));
}

// A method with its "targets".
static json_t *validation_json(const ipsm_validation *validation)
{
    json_t *entry = ipsm_method_json(validation->method.method), *targets = json_array();
    for (int t = 0; t < validation->held->target_count; t++) {
        json_t *section = ipsm_scores_json(&validation->scores[t]);
        if (validation->importance[t].count > 0)
            json_object_set_new(section, "importance",
                                ipsm_importance_json(&validation->importance[t]));
        json_array_append_new(targets, section);
    }
    json_object_set_new(entry, "targets", targets);
    if (ipsm_formula_outcome_count(&validation->formulas) > 0)
        add_formulas(entry, &validation->formulas);
    return entry;
}

static json_t *folds_json(const ipsm_folds *folds)
{
    static const char *const schemes[] = {
        [IPSM_RANDOM_FOLDS] = "random",    [IPSM_LEAVE_ONE_OUT] = "loo",
        [IPSM_SPATIAL_BLOCKS] = "spatial", [IPSM_FOLD_COLUMN] = "column",
        [IPSM_TEST_FILE] = "test",         [IPSM_MATCHED_FOLDS] = "knndm"};
    json_t *section = json_pack("{s:s, s:o, s:I, s:I}", "scheme", schemes[folds->scheme],
                                "description", tile_json_text(ipsm_folds_describe(folds)), "count",
                                (json_int_t)folds->count, "sites", (json_int_t)folds->sites);
    if (folds->scheme == IPSM_RANDOM_FOLDS)
        json_object_set_new(section, "seed", json_integer(folds->settings.seed));
    if (folds->scheme == IPSM_MATCHED_FOLDS)
        json_object_set_new(
            section, "median_distance",
            json_pack("{s:f, s:f}", "map", folds->map_median, "folds", folds->fold_median));
    return section;
}

// The first method stands at the top of the report. Several are also listed under "methods".
tile_document *ipsm_validation_report(const ipsm_run_facts *run, const ipsm_validation *validations,
                                      size_t count)
{
    const ipsm_inputs *inputs = validations->inputs;
    json_t *report = ipsm_run_report(run, "validation"), *methods = count > 1 ? json_array() : NULL;
    for (size_t m = 0; methods && m < count; m++)
        json_array_append_new(methods, validation_json(&validations[m]));
    json_object_update_new(report, validation_json(validations));
    json_object_update_new(
        report,
        json_pack("{s:o, s:s, s:o, s:o, s:o*, s:o*}", "folds", folds_json(&validations->folds),
                  "error_sign", "predicted - observed", "statistics",
                  ipsm_inputs_statistics(inputs), "samples", ipsm_samples_json(&inputs->samples),
                  "test_samples", inputs->test.path ? ipsm_samples_json(&inputs->test) : NULL,
                  "methods", methods));
    return report;
}

tile_document *ipsm_tuning_report(const ipsm_fit *fit, const ipsm_inputs *inputs,
                                  const ipsm_scores *left_out)
{
    json_t *file = ipsm_model_file(fit, inputs);
    for (int t = 0; t < fit->training.target_count; t++) {
        const ipsm_metrics *metrics = &left_out[t].metrics;
        json_object_set_new(
            json_array_get(json_object_get(file, "targets"), (size_t)t), "left_out",
            left_out[t].target->categories
                ? json_pack("{s:o}", "accuracy", tile_json_number(metrics->accuracy))
                : json_pack("{s:o, s:o}", "rmse", tile_json_number(metrics->rmse), "r2",
                            tile_json_number(metrics->r2)));
    }
    return file;
}

tile_document *ipsm_model_report(const ipsm_fit *fit, const ipsm_inputs *inputs)
{
    const ipsm_target *target = fit->training.targets;
    json_t *results = json_array(), *covariates = json_array(), *classes = json_array();
    for (size_t r = 0; r < ipsm_result_count(target); r++)
        if (fit->targets->sources[r].predictor)
            json_array_append_new(
                results, r < IPSM_PROBABILITY
                             ? json_string(ipsm_result_names[r])
                             : json_sprintf("probability_%s",
                                            target->categories[r - IPSM_PROBABILITY].name));
    for (int k = 0; k < inputs->count; k++)
        json_array_append_new(covariates, tile_json_text(inputs->covariates[k].name));
    for (size_t c = 0; c < target->category_count; c++)
        json_array_append_new(classes, json_real(target->categories[c].code));
    json_t *entry =
        json_pack("{s:s, s:I, s:b, s:o, s:o, s:o}", "method", fit->method->name, "samples",
                  (json_int_t)fit->training.count, "located", !inputs->unlocated, "covariates",
                  covariates, "classes", classes, "results", results);
    json_t *learnt = ipsm_fit_json(fit);
    if (json_array_size(learnt) > 0)
        json_object_update(entry, json_array_get(learnt, 0));
    json_decref(learnt);
    return entry;
}
