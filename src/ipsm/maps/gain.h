// The map of the probability that a change is a gain.
#pragma once

#include "ipsm/maps/maps.h"

// The maps of the same target's change and limits must have their nodes.
ma_node *ipsm_gain_raster(const ipsm_maps *maps, const ipsm_map *map, ma_graph *graph);
