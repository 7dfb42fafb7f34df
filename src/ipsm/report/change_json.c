// The section of a report that says what has changed.
#include "ipsm/report/sections_json.h"

#include <math.h>

static json_t *verdict_json(const ipsm_verdict *verdict)
{
    if (isnan(verdict->mean.value))
        return json_null();
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "mean", tile_json_number(verdict->mean.value),
        "mean_lower", tile_json_number(verdict->mean.lower), "mean_upper",
        tile_json_number(verdict->mean.upper), "distinguishable",
        isnan(verdict->detectable) ? json_null() : json_boolean(verdict->distinguishable),
        "detectable", tile_json_number(verdict->detectable), "exceeded",
        tile_json_number(verdict->exceeded), "probability_gain", tile_json_number(verdict->gain));
}

static json_t *survey_json(const ipsm_change_result *change, int later)
{
    const ipsm_times *times = change->file->map->target->times;
    return json_pack("{s:o, s:I, s:o}", "survey",
                     tile_json_text(times->labels[later ? times->to : times->from]), "samples",
                     (json_int_t)change->surveys.counts[later], "mean",
                     tile_json_number(change->surveys.means[later]));
}

static json_t *change_json(const ipsm_change_result *change, const ipsm_product *product)
{
    static const char *const bases[] = {[IPSM_FIXED_DEPTH] = "fixed_depth",
                                        [IPSM_MASS_OF_SITE] = "mass_of_site",
                                        [IPSM_MEAN_MASS] = "mean_mass",
                                        [IPSM_GIVEN_MASS] = "given_mass"};
    json_t *regions = json_array();
    for (size_t i = 0; change->totals && i < change->totals->row_count; i++) {
        json_t *region = verdict_json(&change->regions[i]);
        if (!json_is_object(region))
            continue;
        json_object_set_new(region, "region", tile_json_text(change->totals->rows[i].region));
        json_array_append_new(regions, region);
    }
    json_t *entry =
        json_pack("{s:o, s:o, s:o, s:o, s:I, s:o, s:s?, s:o}", "map",
                  tile_json_text(change->file->output.description), "units",
                  tile_json_text(change->file->output.units), "from", survey_json(change, 0), "to",
                  survey_json(change, 1), "revisited", (json_int_t)change->surveys.revisited,
                  "revisited_mean", tile_json_number(change->surveys.paired_change), "stock_basis",
                  bases[change->file->map->target->basis], "reference_mass",
                  tile_json_number(change->surveys.reference_mass));
    json_object_update_new(entry, json_pack("{s:f, s:f, s:f, s:o, s:o, s:o}", "level",
                                            product->maps->settings.interval, "power", IPSM_POWER,
                                            "exceedance", product->settings.exceedance, "whole",
                                            verdict_json(&change->whole), "by_design",
                                            verdict_json(&change->by_design), "regions", regions));
    return entry;
}

json_t *ipsm_changes_json(const ipsm_results *results)
{
    json_t *list = json_array();
    for (size_t i = 0; i < results->change_count; i++)
        json_array_append_new(list, change_json(&results->changes[i], results->product));
    return list;
}
