// Judges the changes that a product maps.
#include "ipsm/commands/predict/run.h"

#include <math.h>

static ipsm_verdict judge_by_design(const ipsm_results *results, const char *name,
                                    double probability)
{
    for (const ipsm_design_estimates *own = results->design;
         own && own < results->design + results->design_count; own++)
        if (strcmp(own->variable.name, name) == 0)
            return ipsm_change_judge(
                (ipsm_figure){own->stratified.mean, own->stratified.lower, own->stratified.upper},
                own->stratified.level, probability);
    return ipsm_change_judge((ipsm_figure){NAN, NAN, NAN}, 0, probability);
}

tile_status ipsm_product_judge_changes(ipsm_store *store, ipsm_results *results)
{
    const ipsm_product *product = results->product;
    double level = product->maps->settings.interval, probability = product->settings.exceedance;
    for (const ipsm_product_file *file = product->files; file < product->files + product->count;
         file++) {
        if (file->map->result != IPSM_PREDICTION || !ipsm_is_change(file->map->target))
            continue;
        const ipsm_map_totals *totals = NULL;
        for (size_t i = 0; i < product->totals.count; i++)
            if (strcmp(product->totals.maps[i].map, file->output.description) == 0)
                totals = &product->totals.maps[i];
        if (!results->changes)
            results->changes = TILE_NEW(&store->arena, ipsm_change_result, product->count);
        ipsm_verdict *regions =
            TILE_NEW(&store->arena, ipsm_verdict, totals ? totals->row_count : 0);
        if (store->arena.failed)
            return tile_no_memory(store->error);
        for (size_t i = 0; totals && i < totals->row_count; i++)
            regions[i] = ipsm_change_judge(totals->rows[i].mean, level, probability);
        results->changes[results->change_count++] = (ipsm_change_result){
            file,
            ipsm_surveys_compare(&product->inputs->samples, file->map->target),
            totals,
            ipsm_change_judge(totals ? totals->whole.mean : (ipsm_figure){NAN, NAN, NAN}, level,
                              probability),
            regions,
            judge_by_design(results, file->output.description, probability)};
    }
    return TILE_OK;
}
