// Remembers what a stage saw and made, so that a loop that runs it again visits only the tiles
// whose inputs have changed.
#pragma once

#include "mapalg/plan/stage.h"

typedef struct {
    uint64_t *stamps;    // of a load: those of the pieces that it read
    uint64_t store;      // of a store: the identity of what it wrote to
    tile_store *earlier; // what the run before wrote to, if that is still there
    char *digests;       // of a call: by tile
} ma_step_memo;

typedef struct ma_memo {
    const char *code; // all that decides what the stage makes of its inputs
    size_t size;
    ma_step_memo *steps;
    bool *settled; // by tile: its inputs are as they were. NULL on the first run
} ma_memo;

// Whether the stage makes the same of the same inputs, and so could be remembered.
bool ma_stage_is_pure(const ma_stage *stage);
// Before the pass. *memo is NULL unless the stage has run before.
tile_status ma_stage_recall(const ma_stage *stage, const ma_memo **memo, tile_error *error);
