// A table of text with a header, from a delimited file, a spreadsheet or a vector layer.
#pragma once

#include "ipsm/data/job.h"

enum {
    IPSM_MAX_ROWS = 5000000,
    IPSM_MAX_COLUMNS = 20000,
    IPSM_MAX_FIELD = 1 << 20, // bytes
};
#define IPSM_MAX_TABLE_BYTES ((size_t)4 << 30)

typedef struct {
    size_t start; // of its fields in the text, one after the other, each ended by NUL
    int64_t line; // or the row of a sheet, or the number of a feature
    size_t fields;
    bool quoted; // its first field is
    bool spans;  // several lines
    double x, y; // of a feature
} ipsm_record;

typedef struct {
    const char *path;
    size_t columns, rows;
    const char **names; // by column; may be empty
    bool has_points;    // its records have x and y, in `crs`
    const char *crs;    // WKT; NULL if unknown

    const char *text;
    ipsm_record *records; // by row
    char separator;       // 0 unless the file is delimited
    char decimal;         // from --decimal, or 0
    char **missing;       // from --missing
    unsigned *marks;      // what each column, and last the whole table, shows of its decimal mark
} ipsm_table;

// Reads a table as the job's sample options say, into memory of the arena. The header is found
// among title rows by the usual names of coordinates, by the columns that the options name, and
// by those in `wanted`, which ends with NULL or is NULL. Errors go to the job.
tile_status ipsm_table_read(ipsm_table *table, ipsm_job *job, const char *path,
                            const char *const *wanted, tile_arena *arena);
// The same for delimited text in memory.
tile_status ipsm_table_parse(ipsm_table *table, ipsm_job *job, const char *path, const char *bytes,
                             size_t size, const char *const *wanted, tile_arena *arena);

// Equal but for case and spaces.
bool ipsm_same_name(const char *a, const char *b);
// Finds a column by name, in any case and spacing, or fails with a list of those that there are.
tile_status ipsm_table_column(const ipsm_table *table, const char *name, size_t *column,
                              tile_error *error);
int64_t ipsm_table_line(const ipsm_table *table, size_t row);
// As it stands in the file, but trimmed.
const char *ipsm_table_field(const ipsm_table *table, size_t row, size_t column);
// NULL if the value is missing.
const char *ipsm_table_text(const ipsm_table *table, size_t row, size_t column);
// NaN if the value is missing; text, and a number that can be read in two ways, are errors.
tile_status ipsm_table_number(const ipsm_table *table, size_t row, size_t column, double *value,
                              tile_error *error);

// Fills x and y, by row, in the grid's CRS and with NaN where they are missing. They come from
// the columns that the options name, or else the layer's points, or else columns with the usual
// names. It is an error if there are points and none lies on the grid.
tile_status ipsm_table_sites(const ipsm_table *table, ipsm_job *job, const tile_grid *grid,
                             double *x, double *y);

// Lines of a file, for a message. Starts zeroed.
typedef struct {
    size_t count;
    char text[256]; // "line 4", or "lines 4, 7, ..."
} ipsm_lines;

void ipsm_lines_add(ipsm_lines *lines, int64_t line);
