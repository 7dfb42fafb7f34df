// An invented province like the paper's, as a function of place, so that it has any cell size.
#pragma once

#include "mapalg/engine.h"

enum {
    BENCH_LANDSCAPE_LAYERS = 12,
    BENCH_MOST_LAYERS = 100, // with mixtures of those

    BENCH_LANDSCAPE_EAST_KM = 450,
    BENCH_LANDSCAPE_SOUTH_KM = 582,
};

// Fields with a value for each square kilometre.
typedef struct {
    float *layers[BENCH_LANDSCAPE_LAYERS];
    float *remoteness; // below 0 inside the province
} bench_landscape;

// The first layer is the categorical one. Smooth and rough ones alternate after it.
const char *bench_landscape_name(int layer);

tile_grid bench_landscape_grid(int cell_metres);

tile_status bench_landscape_build(bench_landscape *landscape, tile_pool *pool, tile_arena *arena,
                                  tile_error *error);

// A call whose results are so many layers on the engine's grid, and at least the landscape's own.
ma_node *bench_landscape_apply(const bench_landscape *landscape, ma_graph *graph, int count);

// The next of a seeded series of sites in the province: x, y and its soil organic matter.
// `draws` starts at 0.
void bench_landscape_site(const bench_landscape *landscape, const tile_grid *grid, uint64_t *draws,
                          double site[3]);
