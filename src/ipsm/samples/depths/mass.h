// Stocks on equivalent soil mass, which do not change when the soil only loosens or compacts.
#pragma once

#include "ipsm/samples/depths/stock.h"

// Turns the stocks of intervals by fixed depth into those on the mass of the earlier survey.
// `stock` has the values of the horizons, and `depths` one more item than there are `targets`.
// The stock's `errors` become those on that mass.
tile_status ipsm_stocks_on_equal_mass(ipsm_target *targets, const double *depths, int intervals,
                                      const ipsm_stock *stock, const ipsm_samples *samples,
                                      const ipsm_sample_settings *settings,
                                      const tile_context *context, tile_arena *arena);
