// Draws the sites. Each stratum is cut into compact parts of about equal area, and each part gets a
// simple random sample of its cells. With n sites among the N cells of a part,
//
//     a cell's chance of being a site = n / N        a site's weight = its cell's area N / n
//
// These are exact, since N is counted over all cells. Two sites in a part spread the sample, and
// still give an unbiased estimate of its variance, which one site would not.
//
// Brus, Spatjens and de Gruijter (1999), Geoderma 89, 129-148.
#include "base/sort.h"
#include "ipsm/commands/suggest/stratified/stratified.h"
#include "mapalg/operations/position/position.h"
#include "mapalg/operations/zones/zones.h"

#include <math.h>
#include <string.h>

enum {
    // The cuts are placed among a draw of cells: so many for each site, or in all if that is more.
    CUTTING_CELLS_FOR_SITE = 100,
    CUTTING_CELLS = 65536
};

// The cells that come before `position` lie on the first side.
typedef struct {
    bool by_columns;
    int64_t position;
} straight_cut;

typedef struct {
    size_t stratum; // of the plan
    size_t sites;
    straight_cut cut; // between this part and the one before it
} stratum_part;

// The parts from `first` to `end` are halved again and again.
typedef struct {
    size_t first, end;
} part_range;

typedef struct {
    const tile_grid *grid;
    double cell_width, cell_height; // on the ground
    stratum_part *parts;
    size_t count;
    part_range *ranges; // by number in the raster of the strata
} stratum_parts;

// No two cells have the same position, so a cut can part any number of them from the rest.
static int64_t position_of(const tile_grid *grid, bool by_columns, int64_t cell)
{
    return by_columns ? cell % grid->width * grid->height + cell / grid->width : cell;
}

static float part_of_cell(const void *context, const float *stratum, int64_t cell)
{
    const stratum_parts *all = context;
    part_range range = all->ranges[(size_t)*stratum];
    while (range.end - range.first > 1) {
        size_t middle = (range.first + range.end) / 2;
        straight_cut cut = all->parts[middle].cut;
        *(position_of(all->grid, cut.by_columns, cell) < cut.position ? &range.end : &range.first) =
            middle;
    }
    return (float)range.first;
}

static bool is_wider_than_high(const stratum_parts *all, const int64_t *cells, size_t count)
{
    double means[2] = {0}, squares[2] = {0};
    for (size_t i = 0; i < count; i++) {
        int64_t column = cells[i] % all->grid->width, row = cells[i] / all->grid->width;
        const double at[2] = {(double)column * all->cell_width, (double)row * all->cell_height};
        for (int axis = 0; axis < 2; axis++) {
            double step = at[axis] - means[axis];
            means[axis] += step / (double)(i + 1);
            squares[axis] += step * (at[axis] - means[axis]);
        }
    }
    return squares[0] > squares[1];
}

typedef struct {
    const tile_grid *grid;
    bool by_columns;
} cell_order;

static int compare_cells(const void *a, const void *b, void *context)
{
    const cell_order *order = context;
    int64_t first = position_of(order->grid, order->by_columns, *(const int64_t *)a),
            second = position_of(order->grid, order->by_columns, *(const int64_t *)b);
    return (first > second) - (first < second);
}

// Each side gets cells in proportion to its sites, and so never fewer cells than sites.
static void cut_parts(const stratum_parts *all, part_range range, int64_t *cells, size_t count)
{
    if (range.end - range.first < 2)
        return;
    size_t middle = (range.first + range.end) / 2, sites = 0, sites_before = 0;
    for (size_t p = range.first; p < range.end; p++) {
        sites += all->parts[p].sites;
        sites_before += p < middle ? all->parts[p].sites : 0;
    }
    cell_order order = {all->grid, is_wider_than_high(all, cells, count)};
    tile_sort_with(cells, count, sizeof *cells, compare_cells, &order);
    size_t before = count * sites_before / TILE_MAX(sites, 1);
    all->parts[middle].cut =
        (straight_cut){order.by_columns, position_of(all->grid, order.by_columns, cells[before])};
    cut_parts(all, (part_range){range.first, middle}, cells, before);
    cut_parts(all, (part_range){middle, range.end}, cells + before, count - before);
}

static size_t group_of_value(const void *context, float value, uint32_t *groups)
{
    (void)context;
    *groups = (uint32_t)value;
    return 1;
}

static void list_parts(stratum_parts *all, const ipsm_sampling_plan *plan, const size_t *numbers)
{
    for (size_t h = 0; h < plan->count; h++) {
        size_t sites = plan->strata[h].sites, parts = ipsm_part_count(plan->settings, sites);
        all->ranges[numbers[h]] = (part_range){all->count, all->count + parts};
        for (size_t p = 1; p <= parts; p++)
            all->parts[all->count++] = (stratum_part){h, p < parts ? 2 : sites - 2 * (parts - 1)};
    }
}

static tile_status place_cuts(const stratum_parts *all, const ipsm_drawn_sample *sample,
                              const ipsm_strata *strata, const size_t *numbers, ipsm_inputs *inputs)
{
    size_t *sizes = TILE_NEW(&inputs->arena, size_t, strata->count),
           for_site = TILE_MAX(CUTTING_CELLS_FOR_SITE, CUTTING_CELLS / sample->count);
    ipsm_subset_groups *groups = TILE_NEW(&inputs->arena, ipsm_subset_groups, 1);
    int64_t *cells = TILE_NEW(&inputs->arena, int64_t, for_site * sample->count);
    if (inputs->arena.failed)
        return tile_no_memory(inputs->context->error);
    for (size_t number = 0; number < strata->count; number++)
        sizes[number] = 1;
    for (size_t h = 0; h < sample->plan.count; h++)
        sizes[numbers[h]] =
            TILE_MIN(for_site * sample->plan.strata[h].sites, (size_t)sample->plan.strata[h].cells);
    *groups = (ipsm_subset_groups){strata->count, sizes, group_of_value};
    ma_node *draw = ipsm_subset_draw_groups(&inputs->engine->graph, &strata->raster, 1, groups,
                                            IPSM_SHAPING_SEED + 1);
    TILE_TRY(ma_run(inputs->engine, &draw, 1, inputs->context->error));
    for (size_t h = 0; h < sample->plan.count; h++) {
        ipsm_subset subset = ipsm_subset_of_group(draw, numbers[h]);
        memcpy(cells, subset.cells, subset.count * sizeof *cells);
        cut_parts(all, all->ranges[numbers[h]], cells, subset.count);
    }
    return TILE_OK;
}

// The cells of a draw come in a random order, so its first are the sites and the next are their
// spares. A row of it has the cell's area, and its part.
static void list_sites(ipsm_drawn_sample *sample, const stratum_parts *all, const size_t *numbers,
                       const ma_node *draw, const ma_zone *zones, tile_arena *arena)
{
    ipsm_drawn_site *site = sample->sites, *spare = sample->sites + sample->count;
    for (size_t p = 0; p < all->count; p++) {
        const stratum_part *part = &all->parts[p];
        part_range range = all->ranges[numbers[part->stratum]];
        const char *whole = sample->plan.strata[part->stratum].name;
        ipsm_drawn_site drawn = {.stratum =
                                     range.end - range.first == 1
                                         ? whole
                                         : tile_arena_format(arena, "%s" IPSM_PART_MARK "%zu",
                                                             whole, p - range.first + 1),
                                 .main_stratum = &sample->plan.strata[part->stratum],
                                 .stratum_hectares = zones[p].area / 1e4};
        ipsm_subset subset = ipsm_subset_of_group(draw, p);
        for (size_t i = 0; i < subset.count; i++) {
            tile_cell_centre(all->grid, subset.cells[i], &drawn.x, &drawn.y);
            drawn.spare = i < part->sites ? 0 : i - part->sites + 1;
            drawn.weight = drawn.spare ? NAN
                                       : subset.values[2 * i] / 1e4 * zones[p].figures[MA_COUNT] /
                                             (double)part->sites;
            *(drawn.spare ? spare++ : site++) = drawn;
        }
    }
    sample->spare_count = (size_t)(spare - site);
    sample->part_count = all->count;
}

tile_status ipsm_draw_sites(ipsm_drawn_sample *sample, const ipsm_strata *strata,
                            const size_t *numbers, ipsm_inputs *inputs)
{
    ma_engine *engine = inputs->engine;
    ma_graph *graph = &engine->graph;
    const tile_grid *grid = &engine->stack.grid;
    tile_arena *arena = &inputs->arena;
    size_t spares = (size_t)sample->plan.settings->spares;
    stratum_parts *all = TILE_NEW(arena, stratum_parts, 1);
    ipsm_subset_groups *groups = TILE_NEW(arena, ipsm_subset_groups, 1);
    size_t *sizes = TILE_NEW(arena, size_t, sample->count);
    if (arena->failed)
        return tile_no_memory(inputs->context->error);
    *all = (stratum_parts){grid, ma_true_width(&inputs->places.earth, grid->height / 2),
                           ma_true_height(&inputs->places.earth, grid->height / 2),
                           TILE_NEW(arena, stratum_part, sample->count),
                           .ranges = TILE_NEW(arena, part_range, strata->count)};
    sample->sites = TILE_NEW(arena, ipsm_drawn_site, sample->count * (1 + spares));
    if (arena->failed)
        return tile_no_memory(inputs->context->error);
    list_parts(all, &sample->plan, numbers);
    if (all->count > sample->plan.count)
        TILE_TRY(place_cuts(all, sample, strata, numbers, inputs));

    for (size_t p = 0; p < all->count; p++)
        sizes[p] = all->parts[p].sites + spares;
    *groups = (ipsm_subset_groups){all->count, sizes, group_of_value};
    ma_node *parts = ipsm_label_cells(graph, &strata->raster, 1, part_of_cell, all),
            *rasters[] = {ma_solid(graph, ma_cell_area(graph, grid)), parts},
            *roots[] = {ipsm_subset_draw_groups(graph, rasters, 2, groups, (uint64_t)sample->seed),
                        ma_zone_table(graph, grid, parts, parts)};
    TILE_TRY(ma_run(engine, roots, TILE_COUNT(roots), inputs->context->error));
    list_sites(sample, all, numbers, roots[0], ma_zone_entries(roots[1], &(size_t){0}), arena);
    return arena->failed ? tile_no_memory(inputs->context->error) : TILE_OK;
}
