// The maps that the method makes of the inputs, as nodes of the graph.
#pragma once

#include "ipsm/methods/realisations/realisations.h"

typedef enum {
    IPSM_IN_UNITS, // of the soil property
    IPSM_CLASSES,  // indices into the target's categories
    IPSM_OTHER,
} ipsm_map_kind;

typedef struct {
    const ipsm_target *target; // for "_limiting" and texture, one of its own with its categories
    const char *suffix;        // "" for the prediction, "_uncertainty", ...
    ipsm_map_kind kind;
    ma_node *node;
    int source;    // the index of its target in the inputs
    size_t result; // an ipsm_result
    bool texture; // it follows from three targets, of which `source` is one, and no method gives it
    bool derived; // it follows from other maps of its target, and no method gives it either
    bool asked;   // by --maps, or by default. The others only serve totals, reports and other maps
    // Whose map it is, or NULL. Its mean counts as a prediction, and a saved realisation as a
    // probability.
    const ipsm_formula *formula;
    int row; // among the maps of that formula
} ipsm_map;

static inline bool ipsm_map_rests_on(const ipsm_map *map, int target)
{
    return target == map->source ||
           (map->formula && map->formula->names && map->formula->names[target]);
}

// Whether it is a band of a file of realisations.
static inline bool ipsm_map_is_band(const ipsm_map *map)
{
    return map->formula && map->formula->saved;
}

typedef struct {
    ipsm_map *items; // in the inputs' arena
    size_t count;
    // As from ipsm_fit_leave_out, by target and then sample; NULL unless the fit has findings.
    const ipsm_estimate *left_out;
    ipsm_method_settings settings;
    ipsm_fit *fit;
    ipsm_formulas formulas;
    ipsm_realisations realisations;
} ipsm_maps;

// The maps start zeroed.
// Lists them without their nodes, which takes no cell, so that files can be claimed first.
tile_status ipsm_maps_list(ipsm_maps *maps, const ipsm_method_settings *settings,
                           ipsm_inputs *inputs);
// Before the inputs' pass: guesses the work, so that a GPU can start during that.
void ipsm_maps_estimate_cost(const ipsm_maps *maps, const ipsm_inputs *inputs);
// Fits the method, once the inputs are measured.
tile_status ipsm_maps_fit(ipsm_maps *maps, ipsm_inputs *inputs);
// Gives the maps their nodes, once they have their fit.
tile_status ipsm_maps_build(ipsm_maps *maps, ipsm_inputs *inputs);
// Frees what the maps hold outside the inputs' arena, once the graph has run. They may be zeroed.
void ipsm_maps_close(ipsm_maps *maps);
