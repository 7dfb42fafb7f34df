// Turns the scores and errors of the predictors into the maps of formulas, in tiles or at sites.
#include "ipsm/maps/propagate.h"

#include <math.h>
#include <string.h>

enum {
    SITES_IN_TASK = 2048
};

size_t ipsm_formula_map_count(const ipsm_maps *maps)
{
    return maps->formulas.count *
           (size_t)TILE_MAX(maps->settings.realisations.saved, IPSM_FORMULA_RESULTS);
}

void ipsm_formula_maps_list(ipsm_maps *maps)
{
    static const char *const suffixes[IPSM_FORMULA_RESULTS] = {"", "_lower", "_upper", "_sd"};
    const ipsm_formulas *formulas = &maps->formulas;
    for (const ipsm_formula *formula = formulas->items; formula < formulas->items + formulas->count;
         formula++) {
        int count = formula->saved ? maps->settings.realisations.saved
                    : formula->condition || !(maps->settings.interval > 0) ? 1
                                                                           : IPSM_FORMULA_RESULTS;
        for (int k = 0; k < count; k++)
            maps->items[maps->count++] =
                (ipsm_map){&formula->target,
                           formula->saved ? "_realisations" : suffixes[k],
                           IPSM_OTHER,
                           .source = formula->source,
                           .result = formula->saved ? IPSM_PROBABILITY : ipsm_formula_results[k],
                           .formula = formula,
                           .row = k};
    }
}

// The maps of formulas come last.
static const ipsm_map *first_map(const ipsm_maps *maps)
{
    const ipsm_map *map = maps->items + maps->count;
    while (map > maps->items && map[-1].formula)
        map--;
    return map;
}

// A map's cells, from realised values. The maps must come in order, with the same `results`.
static const float *cells_of(const ipsm_maps *maps, const ipsm_map *map, const float *values,
                             size_t cells, float results[][IPSM_REALISED_CELLS])
{
    size_t formula = (size_t)(map->formula - maps->formulas.items);
    if (map->formula->saved)
        return ipsm_realised_row(&maps->realisations, values, formula, (size_t)map->row);
    if (map->row == 0)
        TILE_DISPATCH(ipsm_realiser_loops)
            ->summarise(&maps->realisations, formula, values, tile_round_up(cells, IPSM_STRIP),
                        results);
    return results[map->row];
}

static const ipsm_maps *maps_of(const ma_call *call)
{
    return *(const ipsm_maps *const *)call->parameters;
}

// Takes the cells of a row from `x` on.
static bool propagate_run(const ipsm_maps *maps, ma_tile *tile, int y, size_t x, size_t cells,
                          const float **rows)
{
    for (size_t row = 0; row < maps->realisations.row_count; row++)
        rows[row] = tile_row(&tile->inputs[row], y) + x;
    const float *values = TILE_DISPATCH(ipsm_realiser_loops)
                              ->realise(&maps->realisations, rows, tile_round_up(cells, IPSM_STRIP),
                                        &tile->worker->scratch[TILE_SCRATCH_OPERATION]);
    float results[IPSM_FORMULA_RESULTS][IPSM_REALISED_CELLS];
    const tile_plane *output = tile->outputs;
    for (const ipsm_map *map = first_map(maps); values && map < maps->items + maps->count; map++)
        memcpy(tile_row(output++, y) + x, cells_of(maps, map, values, cells, results),
               cells * sizeof(float));
    return values;
}

static tile_status propagate_tile(ma_call *call, ma_tile *tile, tile_error *error)
{
    const ipsm_maps *maps = maps_of(call);
    for (int k = 0; k < call->signature.rasters; k++) {
        tile_plane_fill(&tile->outputs[k], tile->window, NAN);
        tile->outputs[k].uniform = false;
    }
    const float **rows = tile_buffer_reserve(&tile->worker->scratch[TILE_SCRATCH_PACK],
                                             maps->realisations.row_count * sizeof *rows);
    bool done = rows;
    size_t width = (size_t)tile->window.width;
    for (int y = 0; y < tile->window.height && done; y++) {
        const float *scores = tile_row(&tile->inputs[IPSM_SCORE_ROW], y);
        for (size_t x = 0; x < width && done;) {
            size_t cells = TILE_MIN(width - x, IPSM_REALISED_CELLS);
            if (isnan(scores[x])) {
                x++;
                continue;
            }
            while (isnan(scores[x + cells - 1]))
                cells--;
            done = propagate_run(maps, tile, y, x, cells, rows);
            x += cells;
        }
    }
    return done ? TILE_OK : tile_no_memory(error);
}

static size_t memory(const ma_call *call, tile_shape tile)
{
    (void)tile;
    const ipsm_realisations *realisations = &maps_of(call)->realisations;
    return realisations->formulas ? ipsm_realising_bytes(realisations) *
                                        (size_t)realisations->inputs->engine->pool.size
                                  : 0;
}

// A plan has no realisations, so the prediction stands in for their rows.
static ma_node *apply(const ipsm_maps *maps, ipsm_inputs *inputs, int rasters, tile_arena *arena)
{
    static const ma_operation operation = {.name = "propagate",
                                           .class = MA_PER_CELL,
                                           .parameter_size = sizeof(ipsm_maps *),
                                           .tile = propagate_tile,
                                           .memory = memory};
    const ipsm_realisations *realisations = &maps->realisations;
    ma_node **rows = TILE_NEW(arena, ma_node *, realisations->row_count + 1);
    if (!rows)
        return NULL;
    size_t count = 0;
    for (; count < realisations->source_count; count++)
        rows[count] =
            ipsm_source_raster(&realisations->scores, inputs, realisations->sources[count]);
    for (const ipsm_operand *operand = maps->formulas.operands; count < realisations->row_count;
         operand++)
        if (operand->covariate >= 0)
            rows[count++] = inputs->covariates[operand->covariate].node;
    if (count == 0)
        rows[count++] = ipsm_fit_raster(maps->fit, inputs, 0, IPSM_PREDICTION);
    return ma_apply(&inputs->engine->graph, &operation, (ma_signature){.rasters = rasters}, &maps,
                    rows, (int)count);
}

bool ipsm_formula_maps_build(ipsm_maps *maps, ipsm_inputs *inputs)
{
    size_t first = (size_t)(first_map(maps) - maps->items);
    if (first == maps->count)
        return true;
    tile_arena arena = {0};
    ma_node *call = apply(maps, inputs, (int)(maps->count - first), &arena);
    tile_arena_clear(&arena);
    for (size_t i = first; i < maps->count; i++)
        maps->items[i].node = ma_result(&inputs->engine->graph, call, (int)(i - first));
    return call;
}

typedef struct {
    const ipsm_maps *maps;
    const ipsm_sample *sites;
    size_t count;
    double *const *values;
    size_t first; // of a task's sites
} formula_pass;

static void take_values(void *context, const float *values, size_t first, size_t count)
{
    const formula_pass *pass = context;
    const ipsm_maps *maps = pass->maps;
    float results[IPSM_FORMULA_RESULTS][IPSM_REALISED_CELLS];
    for (const ipsm_map *map = first_map(maps); map < maps->items + maps->count; map++) {
        const float *cells = cells_of(maps, map, values, count, results);
        for (size_t i = 0; i < count; i++)
            pass->values[map - maps->items][pass->first + first + i] = cells[i];
    }
}

static tile_status realise_some(void *context, tile_worker *worker, int64_t index,
                                tile_error *error)
{
    (void)worker;
    formula_pass pass = *(const formula_pass *)context;
    pass.first = (size_t)index * SITES_IN_TASK;
    return ipsm_realise_sites(&pass.maps->realisations, pass.sites + pass.first,
                              TILE_MIN(pass.count - pass.first, SITES_IN_TASK), take_values, &pass,
                              error);
}

tile_status ipsm_formula_maps_at(const ipsm_maps *maps, const ipsm_sample *sites, size_t count,
                                 double *const *values, const tile_context *context)
{
    size_t tasks = maps->formulas.count ? (count + SITES_IN_TASK - 1) / SITES_IN_TASK : 0;
    return tile_pool_run(context->pool, NULL, (int64_t)tasks, realise_some,
                         &(formula_pass){maps, sites, count, values}, context->error);
}
