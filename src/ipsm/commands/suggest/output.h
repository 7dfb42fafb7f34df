// The file of suggested sites.
#pragma once

#include "ipsm/report/results.h"

enum {
    IPSM_MOST_SITE_COLUMNS = 7
};

typedef struct {
    const char *name;
    enum {
        IPSM_AS_TEXT,
        IPSM_AS_DIGITS,   // significant ones
        IPSM_AS_DECIMALS, // with none, it is a whole number
    } form;
    int digits;
} ipsm_site_column;

typedef struct {
    double x, y; // in the grid's CRS
    union {
        double number; // NaN for an empty field
        const char *text;
    } fields[IPSM_MOST_SITE_COLUMNS];
} ipsm_site_row;

// Each row gets its number and its coordinates, and then these columns.
typedef struct {
    const char *number_name;
    const ipsm_site_column *columns;
    size_t column_count;
    ipsm_site_row *rows;
    size_t count;
    const ipsm_gaps *gaps; // a GeoPackage also gets their patches and campaign; may be NULL
} ipsm_site_table;

// Fails unless `path` ends in the name of a format that sites are written in.
tile_status ipsm_sites_check_format(const char *path, tile_error *error);
tile_status ipsm_sites_write(const ipsm_site_table *table, const ipsm_inputs *inputs,
                             tile_draft *draft);
