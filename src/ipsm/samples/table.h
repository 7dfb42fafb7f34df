// A table of text with a header.
#pragma once

#include "tiling/base/memory.h"

#include <stdint.h>

typedef struct {
    const char *path;
    size_t columns, rows;
    tile_buffer text, starts, lines; // row 0 of these is the header
} ipsm_table;

// Free the table even on failure.
tile_status ipsm_table_read(ipsm_table *table, const char *path, tile_error *error);
void ipsm_table_free(ipsm_table *table);

// Finds a column by name, or fails with a list of those that there are.
tile_status ipsm_table_column(const ipsm_table *table, const char *name, size_t *column,
                              tile_error *error);
int64_t ipsm_table_line(const ipsm_table *table, size_t row);
// NULL if the value is missing.
const char *ipsm_table_text(const ipsm_table *table, size_t row, size_t column);
// NaN if the value is missing; text is an error.
tile_status ipsm_table_number(const ipsm_table *table, size_t row, size_t column, double *value,
                              tile_error *error);
