// The totals of a product, by region and for the whole area.

#include "ipsm/methods/constraints.h"
#include "ipsm/store/product.h"

#include <math.h>

typedef struct {
    const ipsm_fit *fit;
    int target;
    int64_t all_cells;
    double range[2];
} limited_map;

static tile_status find_limits(const void *context, const ipsm_sample *cells, const double *values,
                               size_t count, int64_t region_cells, const bool *holds, double mean,
                               double limits[2], tile_error *error)
{
    const limited_map *map = context;
    tile_arena arena = {0};
    const ipsm_sample *narrowed = ipsm_fit_narrow(map->fit, cells, count, &arena),
                      **listed = TILE_NEW(&arena, const ipsm_sample *, count);
    for (size_t i = 0; narrowed && listed && i < count; i++)
        listed[i] = &narrowed[i];
    ipsm_region region = {listed, values,
                          count,  region_cells,
                          mean,   fmin((double)region_cells / (double)map->all_cells, 1),
                          holds};
    tile_status status = arena.failed ? tile_no_memory(error)
                                      : map->fit->method->region_limits(map->fit, map->target,
                                                                        &region, limits, error);
    for (int side = 0; side < 2; side++)
        if (!isnan(limits[side]))
            limits[side] = fmin(fmax(limits[side], map->range[0]), map->range[1]);
    tile_arena_clear(&arena);
    return status;
}

bool ipsm_product_has_limits(const ipsm_product *product)
{

    return product->maps->settings.interval > 0 && product->maps->settings.method->region_limits &&
           !product->inputs->samples.targets->categories;
}

// A logged target's cells are medians. Its map of means stands in for them, where it has one.
static const ipsm_product_file *file_to_sum(const ipsm_product *product,
                                            const ipsm_product_file *file)
{
    for (const ipsm_product_file *other = product->files; other < product->files + product->count;
         other++)
        if (file->map->result == IPSM_PREDICTION && other->map->result == IPSM_MEAN &&
            !other->map->derived && other->map->source == file->map->source)
            return other;
    return file;
}

// They are of the cells as the files hold them, so that anybody can get the same figures from
// those.
static tile_status describe_map(ipsm_store *store, const ipsm_product *product,
                                const ipsm_product_file *file, ipsm_totalled *map)
{
    const ipsm_fit *fit = product->maps->fit;
    const ipsm_formula *formula = file->map->formula;
    const ipsm_product_file *summed = formula ? file : file_to_sum(product, file);
    *map = (ipsm_totalled){file->output.description, file->output.units, .reported = true,
                           .medians =
                               summed == file && !formula && fit->targets[file->map->source].logged,
                           .formula = formula};
    if (ipsm_product_has_limits(product) && formula) {
        map->realisations = &product->maps->realisations;
    } else if (ipsm_product_has_limits(product)) {
        limited_map *limited = TILE_NEW(&store->arena, limited_map, 1);
        if (!limited)
            return tile_no_memory(store->error);
        *limited = (limited_map){fit, file->map->source, product->inputs->cells};
        ipsm_target_range(&product->inputs->sampling.constraints, file->map->target,
                          limited->range);
        map->limits = find_limits;
        map->context = limited;
    }
    map->node = summed->map->node;
    return product->summed_in_pass ? TILE_OK : ipsm_product_open_map(store, summed, &map->node);
}

// Without regions, only the estimates are summed.
static tile_status describe_classes(ipsm_store *store, const ipsm_product_file *file,
                                    ipsm_totalled *maps, size_t *count)
{
    ma_node *node;
    TILE_TRY(ipsm_product_open_map(store, file, &node));
    for (const tile_category *class = file->output.categories;
         class < file->output.categories + file->output.category_count; class ++)
        maps[(*count)++] =
            ipsm_class_totalled(&store->engine->graph, file->output.description, node,
                                tile_layer_cell(node->layer, class->code), class->name);
    return TILE_OK;
}

// Only the predictions have rows, since limits and uncertainties do not add up. Classes have theirs
// only by region.
static tile_status describe_totals(ipsm_store *store, ipsm_product *product,
                                   ipsm_totals_request *request)
{
    size_t room = product->count;
    for (size_t i = 0; i < product->count; i++)
        room += product->files[i].output.category_count;
    ipsm_totalled *maps = TILE_NEW(&store->arena, ipsm_totalled, room);
    if (!maps)
        return tile_no_memory(store->error);
    *request = (ipsm_totals_request){&product->regions, store->engine, product->inputs, maps,
                                     .overwrite = true};
    for (const ipsm_product_file *file = product->files; file < product->files + product->count;
         file++) {
        if (file->map->result != IPSM_PREDICTION)
            continue;
        if (file->map->kind != IPSM_CLASSES)
            TILE_TRY(describe_map(store, product, file, &maps[request->count++]));
        else if (product->regions.path)
            TILE_TRY(describe_classes(store, file, maps, &request->count));
    }
    return TILE_OK;
}

// Files of floats hold just what the pass computes.
tile_status ipsm_product_sum_in_pass(ipsm_store *store, ipsm_product *product, ma_node **roots,
                                     size_t *count)
{
    const ipsm_output_settings *settings = &product->settings;
    product->summed_in_pass = !product->regions.path && ipsm_product_has_limits(product) &&
                              !store->team && settings->type == IPSM_FLOAT32 &&
                              settings->scale == 1;
    if (!product->summed_in_pass)
        return TILE_OK;
    ipsm_totals_request request;
    TILE_TRY(describe_totals(store, product, &request));
    ipsm_whole_area_calls(&request, roots + *count);
    *count += request.count + 1;
    return TILE_OK;
}

tile_status ipsm_product_total(ipsm_store *store, ipsm_product *product)
{
    if (!product->regions.path && !ipsm_product_has_limits(product))
        return TILE_OK;
    ipsm_totals_request request;
    TILE_TRY(describe_totals(store, product, &request));
    request.path = ipsm_folder_work(&product->folder, "regions.csv");
    return ipsm_regions_total(&request, &product->totals, store->error);
}
