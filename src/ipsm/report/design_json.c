// A probability sample and its estimates in reports, as docs/outputs.md describes them.
#include "ipsm/report/sections_json.h"

#include <math.h>

json_t *ipsm_design_mean_json(const ipsm_design_mean *mean, double total_factor)
{
    if (isnan(mean->mean))
        return json_null();
    static const char *const names[][2] = {{"mean", "total"},
                                           {"standard_error", "total_standard_error"},
                                           {"mean_lower", "total_lower"},
                                           {"mean_upper", "total_upper"}};
    const double figures[] = {mean->mean, mean->standard_error, mean->lower, mean->upper};
    json_t *entry = json_pack("{s:I, s:o}", "sites", (json_int_t)mean->sites, "degrees_of_freedom",
                              tile_json_number(mean->freedom));
    for (int total = 0; total <= !isnan(total_factor); total++)
        for (size_t i = 0; i < TILE_COUNT(figures); i++)
            json_object_set_new(entry, names[i][total],
                                tile_json_number(figures[i] * (total ? total_factor : 1)));
    return entry;
}

static json_t *strata_json(const ipsm_design_estimates *estimates)
{
    const ipsm_design *design = estimates->weights.design;
    json_t *list = json_array();
    for (size_t m = 0; m < design->main_count; m++)
        json_array_append_new(
            list, json_pack("{s:o, s:o, s:o}", "stratum", tile_json_text(design->mains[m].name),
                            "area_ha", tile_json_number(estimates->by_stratum[m].hectares),
                            "stratified", ipsm_design_mean_json(&estimates->by_stratum[m], NAN)));
    return list;
}

// All that an auditor needs to repeat the sums.
static json_t *sites_json(const ipsm_design_estimates *estimates)
{
    const ipsm_design_weights *weights = &estimates->weights;
    const ipsm_design_variable *variable = &estimates->variable;
    const ipsm_design *design = weights->design;
    json_t *list = json_array();
    for (size_t s = 0; s < design->site_count; s++)
        if (weights->weights[s] > 0)
            json_array_append_new(
                list,
                json_pack("{s:I, s:o, s:o, s:o, s:o}", "line", (json_int_t)design->sites[s].line,
                          "stratum", tile_json_text(design->strata[weights->groups[s]].name),
                          "weight", tile_json_number(weights->weights[s]), "value",
                          tile_json_number(variable->values[s]), "residual",
                          tile_json_number(variable->residuals ? variable->residuals[s] : NAN)));
    return list;
}

json_t *ipsm_design_json(const ipsm_design_estimates *all, size_t count)
{
    json_t *list = json_array();
    for (const ipsm_design_estimates *own = all; own < all + count; own++) {
        const ipsm_design_variable *variable = &own->variable;
        json_t *entry = json_pack(
            "{s:o, s:o, s:o, s:f, s:o, s:o, s:o}", "map", tile_json_text(variable->name), "units",
            tile_json_text(variable->units), "total_units", tile_json_text(own->total_units),
            "level", own->stratified.level, "area_ha", tile_json_number(own->hectares), "mapped_ha",
            tile_json_number(variable->map_hectares), "map_mean",
            tile_json_number(variable->map_mean));
        json_object_update_new(entry,
                               json_pack("{s:o, s:o, s:o, s:o}", "stratified",
                                         ipsm_design_mean_json(&own->stratified, own->total_factor),
                                         "model_assisted",
                                         ipsm_design_mean_json(&own->assisted, own->total_factor),
                                         "strata", strata_json(own), "sites", sites_json(own)));
        if (own->earlier)
            json_object_set_new(entry, "earlier_sites", sites_json(own->earlier));
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *planned_strata_json(const ipsm_sampling_plan *plan)
{
    json_t *list = json_array();
    for (const ipsm_planned_stratum *own = plan->strata; own < plan->strata + plan->count; own++)
        json_array_append_new(
            list, json_pack("{s:o, s:f, s:I, s:I, s:o, s:o}", "stratum", tile_json_text(own->name),
                            "area_ha", own->hectares, "cells", (json_int_t)own->cells, "sites",
                            (json_int_t)own->sites, "mean", tile_json_number(own->mean), "sd",
                            tile_json_number(sqrt(own->variances[IPSM_STRATIFIED_MEAN]))));
    return list;
}

static json_t *drawn_sites_json(const ipsm_drawn_sample *sample)
{
    json_t *list = json_array();
    for (size_t i = 0; i < sample->count + sample->spare_count; i++) {
        const ipsm_drawn_site *site = &sample->sites[i];
        json_array_append_new(list, json_pack("{s:I, s:f, s:f, s:o, s:o, s:I, s:f, s:o}", "site",
                                              (json_int_t)i + 1, "x", site->x, "y", site->y,
                                              "stratum", tile_json_text(site->stratum), "weight",
                                              tile_json_number(site->weight), "spare",
                                              (json_int_t)site->spare, IPSM_STRATUM_AREA_COLUMN,
                                              site->stratum_hectares, IPSM_MAIN_COLUMN,
                                              tile_json_text(site->main_stratum->name)));
    }
    return list;
}

static json_t *by_aim_json(const double *figures)
{
    static const char *const names[IPSM_AIMS] = {"stratified", "model_assisted",
                                                 "change_at_new_sites", "change_at_same_sites"};
    json_t *object = json_object();
    for (int aim = 0; aim < IPSM_AIMS; aim++)
        json_object_set_new(object, names[aim], tile_json_number(figures[aim]));
    return object;
}

tile_document *ipsm_drawn_sample_report(const ipsm_run_facts *run, const ipsm_drawn_sample *sample)
{
    const ipsm_stratified_settings *settings = sample->plan.settings;
    json_t *report = ipsm_run_report(run, "stratified_sample");
    json_object_update_new(
        report, json_pack("{s:i, s:I, s:I, s:I, s:f, s:f, s:o, s:o}", "seed", sample->seed, "count",
                          (json_int_t)sample->count, "spares", (json_int_t)sample->spare_count,
                          "parts", (json_int_t)sample->part_count, "area_ha", sample->hectares,
                          "mapping_area_ha", sample->mapping_hectares, "strata",
                          planned_strata_json(&sample->plan), "sites", drawn_sites_json(sample)));
    if (sample->target)
        json_object_set_new(report, "expected",
                            json_pack("{s:o, s:o, s:f, s:f, s:o, s:o}", "target",
                                      tile_json_text(sample->target->name), "units",
                                      tile_json_text(sample->target->unit), "level",
                                      settings->level, "power", settings->power, "margins",
                                      by_aim_json(sample->margins), "sites_needed",
                                      by_aim_json(sample->needed)));
    return report;
}
