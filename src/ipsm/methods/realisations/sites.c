// Realisations at sites in place of cells.
#include "ipsm/methods/engine/sites.h"
#include "ipsm/methods/realisations/realisations.h"

#include <math.h>

enum {
    BATCH = 16 * IPSM_REALISED_CELLS // sites, so that a predictor's groups have several
};

// Runs the predictors, and finds the start of each row. False if there is no memory.
static bool find_rows(const ipsm_realisations *realisations, const ipsm_sample *sites, size_t count,
                      const float **rows, tile_arena *arena)
{
    const ipsm_source *sources = realisations->sources;
    for (size_t first = 0; first < realisations->source_count; first++) {
        const ipsm_predictor *predictor = sources[first].predictor;
        ipsm_site_results results;
        if (rows[first])
            continue;
        if (!ipsm_sites_predict(&realisations->scores, predictor, sites, count, &results, arena))
            return false;
        for (size_t row = first; row < realisations->source_count; row++)
            if (sources[row].predictor == predictor)
                rows[row] =
                    results.rows + predictor->outputs[sources[row].output].row * results.stride;
    }
    rows += realisations->source_count;
    for (size_t k = 0; k < realisations->formulas->routine.input_count; k++) {
        int covariate = realisations->formulas->operands[k].covariate;
        if (covariate < 0)
            continue;
        float *values = TILE_NEW(arena, float, count + IPSM_STRIP);
        for (size_t i = 0; values && i < count; i++)
            values[i] = sites[i].covariates[covariate];
        *rows++ = values;
    }
    return !arena->failed;
}

tile_status ipsm_realise_sites(const ipsm_realisations *realisations, const ipsm_sample *sites,
                               size_t count, ipsm_realised_visitor *visit, void *context,
                               tile_error *error)
{
    tile_buffer scratch = {0};
    bool done = true;
    for (size_t first = 0; first < count && done; first += BATCH) {
        tile_arena arena = {0};
        size_t end = TILE_MIN(first + BATCH, count);
        const float **rows = TILE_NEW(&arena, const float *, realisations->row_count);
        done = rows && find_rows(realisations, sites + first, end - first, rows, &arena);
        for (size_t at = first; at < end && done; at += IPSM_REALISED_CELLS) {
            size_t some = TILE_MIN(end - at, IPSM_REALISED_CELLS);
            for (size_t row = 0; row < realisations->row_count && at > first; row++)
                rows[row] += IPSM_REALISED_CELLS;
            const float *values =
                TILE_DISPATCH(ipsm_realiser_loops)
                    ->realise(realisations, rows, tile_round_up(some, IPSM_STRIP), &scratch);
            done = values;
            if (done)
                visit(context, values, at, some);
        }
        tile_arena_clear(&arena);
    }
    tile_buffer_free(&scratch);
    return done ? TILE_OK : tile_no_memory(error);
}
