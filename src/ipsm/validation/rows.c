// Writes validation.csv: for each target and formula, a row for each sample with a value, in the
// file's order.
#include "base/csv.h"
#include "ipsm/validation/validation.h"

#include <math.h>

static void put_value(tile_csv *out, double value, int digits, const ipsm_target *target)
{
    if (target->categories && !isnan(value))
        tile_csv_text(out, target->categories[(size_t)value].name);
    else
        tile_csv_number(out, value, digits);
}

static void put_row(tile_csv *out, const ipsm_validation *validation, const ipsm_held_out *held_out,
                    size_t index, bool named)
{
    const ipsm_sample *sample = &validation->held->items[index];
    const ipsm_outcome *outcome = &held_out->outcomes[index];
    tile_csv_text(out, held_out->target->name);
    tile_csv_number(out, sample->x, 15);
    tile_csv_number(out, sample->y, 15);
    tile_csv_text(out, validation->folds.names[validation->folds.of[index]]);
    put_value(out, outcome->observed, 15, held_out->target);
    put_value(out, outcome->predicted, 9, held_out->target);
    tile_csv_number(out, outcome->lower, 9);
    tile_csv_number(out, outcome->upper, 9);
    tile_csv_number(out, outcome->uncertainty, 7);
    if (named)
        tile_csv_text(out, validation->method.method->name);
    tile_csv_end_row(out);
}

static void put_rows(tile_csv *out, const ipsm_validation *validation,
                     const ipsm_held_out *held_out, bool named)
{
    for (size_t i = 0; i < held_out->count; i++)
        if (!isnan(held_out->outcomes[i].observed))
            put_row(out, validation, held_out, i, named);
}

tile_status ipsm_validation_write(const ipsm_validation *validations, size_t count,
                                  tile_draft *draft)
{
#define COLUMNS "target,x,y,fold,observed,predicted,lower,upper,uncertainty"
    tile_error *error = validations->inputs->context->error;
    tile_csv out;
    TILE_TRY(tile_csv_open(&out, draft, count > 1 ? COLUMNS ",method" : COLUMNS, error));
    for (const ipsm_validation *own = validations; own < validations + count; own++) {
        for (int t = 0; t < own->held->target_count; t++)
            put_rows(&out, own, &own->targets[t], count > 1);
        for (size_t f = 0; f < ipsm_formula_outcome_count(&own->formulas); f++)
            put_rows(&out, own, &own->formulas.held_out[f], count > 1);
    }
    return tile_csv_close(&out, error);
}
