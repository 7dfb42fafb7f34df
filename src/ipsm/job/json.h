// JSON files, through jansson.
#pragma once

#include "tiling/output/draft.h"

#include <jansson.h>

// Bytes that are not UTF-8, as file names may have, become question marks.
json_t *ipsm_json_text(const char *text);
// null unless finite.
json_t *ipsm_json_number(double value);
// NaN unless the member is a number.
double ipsm_json_get(const json_t *object, const char *key);

tile_status ipsm_json_write(tile_draft *draft, const json_t *root, tile_error *error);
// Reads a file of ours: its "kind" must be `kind`, and its "format" from 1 to `newest`.
tile_status ipsm_json_read(const char *path, const char *kind, int newest, json_t **root,
                           tile_error *error);
