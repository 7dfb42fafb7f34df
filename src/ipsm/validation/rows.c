// Writes validation.csv: for each target, a row for each sample with a value, in the file's order.
#include "ipsm/validation/trials.h"
#include "tiling/base/csv.h"

#include <errno.h>
#include <math.h>
#include <string.h>

static void put_value(FILE *out, double value, int digits, const ipsm_target *target,
                      tile_arena *arena)
{
    fputc(',', out);
    if (isnan(value))
        return;
    if (target && target->categories)
        fputs(tile_csv_field(arena, target->categories[(size_t)value].name), out);
    else
        fprintf(out, "%.*g", digits, value);
}

static bool put_row(FILE *out, const ipsm_trials *trials, const ipsm_trial *trial, size_t index)
{
    const ipsm_sample *sample = &trials->held->items[index];
    const ipsm_outcome *outcome = &trial->outcomes[index];
    tile_arena arena = {0};
    fprintf(out, "%s,%.15g,%.15g,%s", tile_csv_field(&arena, trial->target->name), sample->x,
            sample->y, tile_csv_field(&arena, trials->folds.names[trials->folds.of[index]]));
    put_value(out, outcome->observed, 15, trial->target, &arena);
    put_value(out, outcome->predicted, 9, trial->target, &arena);
    put_value(out, outcome->lower, 9, NULL, &arena);
    put_value(out, outcome->upper, 9, NULL, &arena);
    put_value(out, outcome->uncertainty, 7, NULL, &arena);
    fputc('\n', out);
    bool whole = !arena.failed && !ferror(out);
    tile_arena_clear(&arena);
    return whole;
}

tile_status ipsm_trials_write(const ipsm_trials *trials, tile_draft *draft)
{
    FILE *out = fopen(draft->temporary, "wb");
    bool written =
        out && fputs("target,x,y,fold,observed,predicted,lower,upper,uncertainty\n", out) >= 0;
    for (int t = 0; t < trials->held->target_count; t++)
        for (size_t i = 0; i < trials->held->count && written; i++)
            if (!isnan(trials->trials[t].outcomes[i].observed))
                written = put_row(out, trials, &trials->trials[t], i);
    if (!out || fclose(out) != 0 || !written)
        return tile_fail(&trials->survey->job->error, "cannot write %s: %s", draft->path,
                         strerror(errno));
    return TILE_OK;
}
