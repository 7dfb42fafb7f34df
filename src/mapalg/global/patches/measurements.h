// The measurements of patches. Those of parts go to a store, since there may be one for each cell;
// they are added up across tiles only as the patches are shown.
#pragma once

#include "mapalg/global/base/cell_sizes.h"
#include "mapalg/global/patches/labelling.h"

typedef struct {
    int64_t cells;
    int64_t columns, rows;     // the sums of its cells' coordinates
    int64_t area, tops, sides; // as weights of ma_cell_sizes; the last two make up the perimeter
} ma_sums;

// A part that reaches a rim.
typedef struct {
    ma_sums sums;  // from the raster's corner
    uint32_t next; // of the same patch, or 0
    tile_window box;
    const uint16_t *counts; // of its cells in each column of the box, then in each row
} ma_border_sums;

// Each word stays below 2^30, so that none looks like NaN to a store.
typedef struct {
    uint32_t low, high;
} ma_wide_word;

// A part in the store. One that reaches a rim has no cells here.
typedef struct {
    float value;
    uint32_t cells, columns, rows; // from the tile's corner
    ma_wide_word area, tops, sides, pairs;
} ma_part_record;

enum {
    MA_RECORDS_IN_ROW = 32,
    MA_RECORD_ROWS = 32, // in a piece
    MA_RECORD_ROW_WORDS = MA_RECORDS_IN_ROW * sizeof(ma_part_record) / sizeof(float),
};

typedef struct {
    int first_row;     // of its records
    tile_arena counts; // of its borders
} ma_counted_tile;

typedef struct {
    ma_labelling labelling;
    tile_lattice lattice;
    bool radii;
    ma_cell_sizes sizes;
    ma_border_sums *borders;
    ma_counted_tile *tiles;
    tile_store *records;
    size_t kept_bytes; // taken out of the engine's budget
} ma_measurements;

// After the labelling has run: makes the tables, measures each tile, and joins the borders.
tile_status ma_measurements_start(ma_measurements *measurements, tile_arena *arena);
tile_status ma_measurements_measure(ma_measurements *measurements, ma_visit *visit,
                                    const uint32_t *labels);
void ma_measurements_join(ma_measurements *measurements);
void ma_measurements_free(ma_measurements *measurements);

tile_status ma_measurements_show(const ma_measurements *measurements, ma_engine *engine,
                                 ma_patch_visitor *visit, void *context, tile_error *error);

// Sums (|a - b| + 1)^2 over the pairs of cells along one axis, from how many lie at each place.
// With n cells, c of them before a gap, that gap lies within c (n - c) pairs; and the squares of
// the distances add up to n times the sum of squares, less the square of the sum.
#define MA_DEFINE_PAIR_SUM(name, count_type, sum_type)                                             \
    static inline sum_type name(const count_type *counts, int places, sum_type cells)              \
    {                                                                                              \
        sum_type before = 0, sum = 0, squares = 0, gaps = 0;                                       \
        for (int place = 0; place < places; place++) {                                             \
            before += counts[place];                                                               \
            gaps += before * (cells - before);                                                     \
            sum += (sum_type)counts[place] * place;                                                \
            squares += (sum_type)counts[place] * place * place;                                    \
        }                                                                                          \
        return cells * squares - sum * sum + 2 * gaps + cells * (cells - 1) / 2;                   \
    }

// Within a tile the terms stay below 2^60; those of a whole patch need 128 bits.
MA_DEFINE_PAIR_SUM(ma_part_pairs, uint16_t, int64_t)
MA_DEFINE_PAIR_SUM(ma_patch_pairs, int64_t, __int128)
