// The keys by which the rows of the samples find their sites.
#pragma once

#include "ipsm/samples/samples.h"

// A name without case and spaces, and a number without what spreadsheets and R make of it:
// 007, 7.0, 1e+05.
const char *ipsm_plain_key(const char *name, tile_arena *arena);

// Gives each row its key, or NULL where it has none. A key of several columns is added to the
// table, under the name that --profile has for it.
tile_status ipsm_keys_read(ipsm_table *table, const char *name, const char ***keys,
                           tile_arena *arena, tile_error *error);

// Reads the table of sites, and gives that a column of keys under the name of --profile.
tile_status ipsm_sites_read(ipsm_table *sites, const char *path, const ipsm_table *samples,
                            const char **keys, const ipsm_sample_settings *settings,
                            const tile_context *context, tile_arena *arena);

// A key that no site has takes the spelling of the one site that differs from it only in case,
// spaces or zeros. `changed` gets the lines of those rows. False if there is no memory.
bool ipsm_keys_respell(const ipsm_table *samples, const char **keys, const char **site_keys,
                       size_t site_count, ipsm_lines *changed, tile_arena *arena);

// Adds the columns of the sites that the samples lack. `site_rows` has SIZE_MAX for a row without a
// site.
bool ipsm_join_columns(ipsm_table *samples, const ipsm_table *sites, const size_t *site_rows,
                       tile_arena *arena);
