// The steps from a file to a table: a source gathers records, and the layout finds the header
// and the rows among them.
#pragma once

#include "ipsm/data/table/table.h"

#include <string.h>

enum {
    IPSM_TITLE_ROWS = 200 // the header is among so many records
};

// Starts zeroed but for the first three.
typedef struct {
    ipsm_job *job;
    const char *path;
    const char *const *wanted;
    tile_buffer text, list;
    size_t size, count;
    ipsm_record open; // the one being gathered; its source sets all but `start` and `fields`
    bool filled;      // it has a field that is not empty
} ipsm_records;

tile_status ipsm_records_add(ipsm_records *records, const char *field, size_t size);
// Closes the open record. An empty one is passed over, unless `keep`.
tile_status ipsm_records_end(ipsm_records *records, bool keep);
// Leaves the records empty and fit for use.
void ipsm_records_clear(ipsm_records *records);

static inline const char *ipsm_next_field(const char *field)
{
    return field + strlen(field) + 1;
}

// How much a record looks like the header. Of two, the first member that differs decides.
typedef struct {
    bool heads_numbers; // rows of several fields, with a number, follow
    int names;          // that are wanted
    int fitting;        // rows below with as many fields
    size_t record;
} ipsm_header;

ipsm_header ipsm_header_find(const ipsm_records *records);
bool ipsm_header_better(ipsm_header a, ipsm_header b);

// Makes the table from a header and the records below it. Unless the table has points, remarks,
// units and repeated headers are left out.
tile_status ipsm_table_lay_out(ipsm_table *table, const ipsm_records *records, size_t header,
                               tile_arena *arena);

// The sources. They find the header's record, and set what only they know of the table.
tile_status ipsm_read_delimited(ipsm_records *records, const char *bytes, size_t size,
                                ipsm_table *table, size_t *header);
bool ipsm_is_vector_name(const char *path);
tile_status ipsm_read_vector(ipsm_records *records, ipsm_table *table, size_t *header,
                             tile_arena *arena);

// In either way of writing numbers.
bool ipsm_is_number(const char *text);
// What a field shows of how its column writes numbers.
unsigned ipsm_number_marks(const char *text);

// What a column's name says of it as a coordinate.
typedef struct {
    int axis;   // 0 for x, 1 for y, -1 if it is none
    int family; // x/y, easting/northing or longitude/latitude, in order of preference
    bool degrees;
    char rest[48]; // the name without the word for the axis, as in "dd" for x_dd
} ipsm_axis_name;

ipsm_axis_name ipsm_axis_of(const char *name);
