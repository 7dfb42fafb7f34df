// The totals of a product, by region.
#include "ipsm/delivery/product.h"

// They are of the finished files, so that anybody can get the same figures from those.
tile_status ipsm_product_total(ipsm_delivery *run, ipsm_product *product)
{
    if (!product->regions.path)
        return TILE_OK;
    ipsm_totalled *maps = TILE_NEW(&run->arena, ipsm_totalled, product->count);
    if (!maps)
        return tile_no_memory(run->error);
    size_t count = 0;
    for (const ipsm_product_file *file = product->files; file < product->files + product->count;
         file++) {
        if (file->map->kind == IPSM_CLASSES || file->map->result == IPSM_NEAREST)
            continue;
        maps[count] = (ipsm_totalled){file->output.description, file->output.units};
        TILE_TRY(ipsm_product_open_map(run, file, &maps[count++].node));
    }
    return ipsm_regions_total(&product->regions, run->engine, maps, count,
                              ipsm_folder_work(&product->folder, "regions.csv"), true, run->error);
}
