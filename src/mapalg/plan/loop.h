// Keeps a loop of any length in bounded memory.
#pragma once

#include "mapalg/engine.h"

// Call it after each round of a loop, holding every node that is still wanted, scalars and calls
// included: any other may be freed. Once much work is pending, it evaluates the held values.
tile_status ma_end_round(ma_engine *engine, tile_error *error);
