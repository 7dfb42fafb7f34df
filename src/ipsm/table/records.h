// The steps from a file to a table: a source gathers records, and the layout finds the header
// and the rows among them.
#pragma once

#include "ipsm/table/table.h"

#include <string.h>

enum {
    IPSM_TITLE_ROWS = 200, // the header is among so many records
    IPSM_PIECE_FIELDS = 1 << 19,
    IPSM_LANDMARK = 16
};

// The state of a table that is read in pieces.
typedef struct {
    ipsm_piece_visitor *visit;
    void *visitor;
    const ipsm_table *blank; // with what the source knows of the table, but without rows
    size_t header, count;
} ipsm_pieces;

// Starts zeroed but for the members down to `pieces`.
typedef struct {
    const ipsm_table_settings *settings;
    const tile_context *context;
    const char *path;
    const char *const *wanted;
    ipsm_pieces *pieces;  // NULL to keep all records
    int64_t lines_before; // of the text that is split next
    tile_buffer text, list;
    size_t size, count;
    ipsm_record open; // the one being gathered; its source sets all but `start` and `fields`
    bool filled;      // it has a field that is not empty
} ipsm_records;

tile_status ipsm_records_add(ipsm_records *records, const char *field, size_t size);
// Closes the open record. An empty one is passed over, unless `keep`.
tile_status ipsm_records_end(ipsm_records *records, bool keep);
// Has the records so far visited as a table, and forgets its rows.
tile_status ipsm_records_hand_over(ipsm_records *records);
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
    int targets; // among the names
} ipsm_header;

ipsm_header ipsm_header_find(const ipsm_records *records);
bool ipsm_header_better(ipsm_header a, ipsm_header b);

// Makes the table from a header and the records below it. Unless the table has points, remarks,
// units and repeated headers are left out.
tile_status ipsm_table_lay_out(ipsm_table *table, const ipsm_records *records, size_t header,
                               tile_arena *arena);

// Takes names, titles and units from the rows around the header's own, of which `above` may be
// NULL. Returns how many of the table's first rows belong to the header.
size_t ipsm_table_read_headings(ipsm_table *table, const ipsm_record *names,
                                const ipsm_record *above, tile_arena *arena);
bool ipsm_record_has_number(const ipsm_table *table, const ipsm_record *record);

// Sets what GDAL should open for a path. *layer becomes NULL if it has served to pick a member of
// an archive.
tile_status ipsm_unpack(const char *path, const char **layer, const char **source,
                        tile_arena *arena, tile_error *error);

// It stands in the place of a formula that has no result.
#define IPSM_UNCOMPUTED "=(formula)"

// The file that holds a row of a table of several.
const ipsm_table_part *ipsm_table_part_of(const ipsm_table *table, size_t row);

// The sources. They find the header's record, and set what only they know of the table.
tile_status ipsm_read_delimited(ipsm_records *records, const char *bytes, size_t size,
                                ipsm_table *table, size_t *header);
bool ipsm_is_vector_name(const char *path);
tile_status ipsm_read_vector(ipsm_records *records, const char *source, ipsm_table *table,
                             size_t *header, tile_arena *arena);

// Says what became of the values below a detection limit.
void ipsm_table_note_detection(const ipsm_table *table, size_t column, const tile_context *context);
// The limit in a text such as <0.1, or "" in one such as <LOD. NULL if it is neither.
const char *ipsm_detection_limit(const char *text);
// What --below-detection puts in the place of a value. The limit is NaN if it is not stated, and
// the result is NaN if no rule applies.
double ipsm_detection_substitute(char **rules, const char *column, double limit);

// Gives the records their points, if a column holds them as text and no columns hold coordinates.
tile_status ipsm_table_find_points(ipsm_table *table, const ipsm_table_settings *settings,
                                   const tile_context *context, tile_arena *arena);
bool ipsm_table_has_coordinates(const ipsm_table *table);
// Without rasters or a named CRS, longitudes and latitudes are those of WGS 84.
tile_status ipsm_table_recognise_degrees(ipsm_table *table, const ipsm_table_settings *settings,
                                         const tile_context *context, tile_arena *arena);

// degrees.c: for a text such as 45°30'15"N. *axis gets that of its letter, or -1 without one.
bool ipsm_parse_degrees(const char *text, double *value, int *axis);
// Reads a column of coordinates, with any columns of minutes, seconds and hemispheres that go with
// it. It sets *angular if a value is written as degrees.
tile_status ipsm_table_coordinate(const ipsm_table *table, size_t column, int axis, double *values,
                                  bool *angular, tile_error *error);
// Whether a name is that of such a column.
bool ipsm_is_part_of_degrees(const char *name);
// The EPSG code of a datum's longitudes and latitudes; 0 if the datum is not known.
int ipsm_datum_code(const char *text);

// A column that gives each row its UTM zone, its EPSG code or its datum.
typedef struct {
    size_t column;
    bool epsg;               // it gives whole CRSs, as a column of datums does too
    bool certain;            // by its name: `zone` alone may mean anything
    bool datum, of_eastings; // the second is for datums of coordinates in the grid's UTM zone
} ipsm_zone_column;

// False if there is none.
bool ipsm_zones_find(const ipsm_table *table, ipsm_zone_column *zones);
bool ipsm_datums_find(const ipsm_table *table, ipsm_zone_column *datums);
// Brings each point from its own zone into the grid's CRS. It leaves them, and *moved false, if the
// column turns out not to be about them.
tile_status ipsm_zones_transform(const ipsm_table *table, const ipsm_zone_column *zones,
                                 const ipsm_table_settings *settings, const tile_context *context,
                                 const tile_grid *grid, double *x, double *y, bool *moved);

// What a field shows of how its column writes numbers.
unsigned ipsm_number_marks(const char *text);
// Whether a column has such a field: one with a percent sign, or a formula without a result.
bool ipsm_has_percent_signs(const ipsm_table *table, size_t column);
bool ipsm_has_uncomputed(const ipsm_table *table, size_t column);

// What a column's name says of it as a coordinate.
typedef struct {
    int axis;   // 0 for x, 1 for y, -1 if it is none
    int family; // x/y, easting/northing or longitude/latitude, in order of preference
    bool degrees;
    char rest[48]; // the name without the word for the axis, as in "dd" for x_dd
} ipsm_axis_name;

// A name's letters and digits in lower case. False if they do not fit.
bool ipsm_plain_name(const char *name, char *plain, size_t size);
ipsm_axis_name ipsm_axis_of(const char *name);
