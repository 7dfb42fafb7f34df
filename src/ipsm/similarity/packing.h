// Packs the cells of a tile for the kernels: without nulls, and with each group's side by side.
#pragma once

#include "ipsm/similarity/model.h"
#include "tiling/base/tier.h"

// Cells move in runs of one group and at most MA_SLACK cells. Each is one fixed-size copy, whose
// excess the next run overwrites.
typedef struct {
    int32_t at;     // in the planes
    int32_t packed; // in the packed rows
    int32_t group, length;
} ipsm_run;

enum {
    IPSM_NULL_RUN = -2,
    IPSM_UNMATCHED_RUN = -1
};

typedef struct {
    size_t group, first, count;
} ipsm_span;

// Starts zeroed, and serves one worker for tile after tile.
typedef struct {
    ipsm_run *runs, *sorted; // in the order of the tile, and of the packed rows
    size_t run_count, sorted_count;
    ipsm_span *spans;
    size_t span_count;
    size_t cells;  // packed, with padding
    size_t stride; // from one packed row to the next
    tile_buffer run_memory, sorted_memory, span_memory, group_memory, row_memory;
} ipsm_packing;

typedef struct {
    // Takes rows from *row on, until they hold `enough` cells, and moves *row past them. Spans
    // are padded to a multiple of `multiple`. False if there is no memory.
    bool (*plan)(ipsm_packing *packing, const ipsm_model *model, const ma_tile *tile, int *row,
                 size_t enough, size_t multiple);
    // Makes a packed row of each continuous layer.
    void (*gather)(const ipsm_packing *packing, const ipsm_model *model, const ma_tile *tile,
                   float *rows);
    // Spreads a packed row for each output over the tile. It writes in the rows' padding.
    void (*scatter)(const ipsm_packing *packing, const ipsm_model *model, const ma_tile *tile,
                    float *rows);
} ipsm_packer;

TILE_DECLARE_TIERS(const ipsm_packer, ipsm_packer_loops);

static inline void ipsm_packing_free(ipsm_packing *packing)
{
    tile_buffer_free(&packing->run_memory);
    tile_buffer_free(&packing->sorted_memory);
    tile_buffer_free(&packing->span_memory);
    tile_buffer_free(&packing->group_memory);
    tile_buffer_free(&packing->row_memory);
}
