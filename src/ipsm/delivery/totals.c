// The totals of a product, by region and for the whole area.
#include "ipsm/data/regions/totals.h"
#include "ipsm/delivery/product.h"

// They are of the finished files, so that anybody can get the same figures from those.
static tile_status describe_map(ipsm_delivery *run, const ipsm_product *product,
                                const ipsm_product_file *file, ipsm_totalled *map)
{
    const ipsm_fit *fit = product->prediction->maps.fit;
    bool prediction = file->map->result == IPSM_PREDICTION;
    *map = (ipsm_totalled){file->output.description, file->output.units, .reported = prediction,
                           .medians = prediction && fit && fit->targets[file->map->source].logged};
    return ipsm_product_open_map(run, file, &map->node);
}

tile_status ipsm_product_total(ipsm_delivery *run, ipsm_product *product)
{
    if (!product->regions.path && !(product->job->settings.method.interval > 0))
        return TILE_OK;
    ipsm_totalled *maps = TILE_NEW(&run->arena, ipsm_totalled, product->count);
    if (!maps)
        return tile_no_memory(run->error);
    ipsm_totals_request request = {&product->regions, run->engine, &product->prediction->inputs,
                                   maps, .overwrite = true};
    for (const ipsm_product_file *file = product->files; file < product->files + product->count;
         file++)
        if (file->map->kind != IPSM_CLASSES && file->map->result != IPSM_NEAREST)
            TILE_TRY(describe_map(run, product, file, &maps[request.count++]));
    request.path = ipsm_folder_work(&product->folder, "regions.csv");
    return ipsm_regions_total(&request, &product->totals, run->error);
}
