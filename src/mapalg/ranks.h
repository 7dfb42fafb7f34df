// Shares the stages of a script among the ranks of a team. Every rank builds the same graph and
// plans the same stages, but visits only its own rows of tiles. Before a stage, the ranks exchange
// the rows of stored rasters that another's tiles or halos need. A barrier runs on rank 0.
//
// All ranks call these functions in the same order. While a plan is explained, nothing is sent.
#pragma once

#include "mapalg/plan/stage.h"

// Before the first run. `team` may be NULL.
void ma_ranks_join(ma_engine *engine, const tile_team *team);
// After the last run: waits until every rank has come as far.
tile_status ma_ranks_finish(ma_engine *engine, tile_error *error);

// Makes all ranks take the same tiles, and sets the stage's `rows`.
tile_status ma_ranks_divide(ma_stage *stage, ma_engine *engine, tile_error *error);
// Once the stage is placed: brings each rank the stored rows that it is about to read.
tile_status ma_ranks_exchange(const ma_stage *stage, ma_engine *engine, tile_error *error);
// After a barrier has run on rank 0: gives the others its scalars, and empty stores for its
// rasters.
tile_status ma_ranks_announce(ma_call *barrier, tile_error *error);
// Its lines of --explain, before the exchange.
void ma_ranks_explain(const ma_stage *stage, const ma_engine *engine, FILE *out);

// The rows of a rank, when they are divided in multiples of `unit`. It may get none.
tile_window ma_rank_rows(const ma_engine *engine, int unit, int rank);
