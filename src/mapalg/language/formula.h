// An expression of the script language that is evaluated for many rows of plain values, or that
// becomes a part of a routine.
#pragma once

#include "mapalg/cpu/routine.h"
#include "mapalg/language/function.h"

// Gives a name its value in the row at hand: a number, or a text that outlasts the formula. It
// leaves MA_IS_NOTHING for a name that it lacks, unless `required`, when that is an error.
typedef tile_status ma_row_reader(void *context, const char *name, bool required, ma_value *value,
                                  tile_error *error);

typedef struct {
    const char *name; // what errors call it
    const char *text;
    const char *library; // an installed script whose functions it may call, as in "texture.ma"
    ma_row_reader *read;
    void *context;
    tile_observer *observer;
} ma_formula_settings;

typedef struct ma_formula ma_formula;

// Later errors also go to `error`. Close the formula even if this fails.
tile_status ma_formula_open(ma_formula **formula, const ma_formula_settings *settings,
                            tile_error *error);
// Gives a number, or a text that lasts until the next call.
tile_status ma_formula_evaluate(ma_formula *formula, ma_value *value);
// In place of that, adds the formula to a routine. The reader then gives rasters of its graph, and
// so may this. Only what looks at one cell is allowed.
tile_status ma_formula_build(ma_formula *formula, ma_routine *routine, ma_value *value);
void ma_formula_close(ma_formula *formula);
