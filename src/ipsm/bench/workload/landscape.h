// An invented province like the paper's, as a function of place, so that it has any cell size.
#pragma once

#include "mapalg/engine.h"

enum {
    IPSM_LANDSCAPE_LAYERS = 12,
    IPSM_LANDSCAPE_EAST_KM = 450,
    IPSM_LANDSCAPE_SOUTH_KM = 582,
};

// Fields with a value for each square kilometre.
typedef struct {
    float *layers[IPSM_LANDSCAPE_LAYERS];
    float *remoteness; // below 0 inside the province
} ipsm_landscape;

// The first layer is the categorical one. Smooth and rough ones alternate after it.
const char *ipsm_landscape_name(int layer);

tile_grid ipsm_landscape_grid(int cell_metres);

tile_status ipsm_landscape_build(ipsm_landscape *landscape, tile_pool *pool, tile_arena *arena,
                                 tile_error *error);

// A call whose results are the layers on the engine's grid.
ma_node *ipsm_landscape_apply(const ipsm_landscape *landscape, ma_graph *graph);

// The next of a seeded series of sites in the province: x, y and its soil organic matter.
// `draws` starts at 0.
void ipsm_landscape_site(const ipsm_landscape *landscape, const tile_grid *grid, uint64_t *draws,
                         double site[3]);
