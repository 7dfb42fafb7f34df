// The maps of formulas and of saved realisations.
#pragma once

#include "ipsm/maps/maps.h"

// How many maps the formulas have, at most.
size_t ipsm_formula_map_count(const ipsm_maps *maps);
// Adds them to the list.
void ipsm_formula_maps_list(ipsm_maps *maps);
// Gives them their nodes. False if there is no memory.
bool ipsm_formula_maps_build(ipsm_maps *maps, ipsm_inputs *inputs);
// Fills values[map][site] for those maps. A site needs its place and its covariates.
tile_status ipsm_formula_maps_at(const ipsm_maps *maps, const ipsm_sample *sites, size_t count,
                                 double *const *values, const tile_context *context);
