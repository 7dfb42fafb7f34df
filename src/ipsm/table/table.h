// A table of text with a header, from a delimited file, a spreadsheet or a vector layer.
#pragma once

#include "tiling/grid.h"
#include "tiling/pool.h"

enum {
    IPSM_MAX_ROWS = 5000000,
    IPSM_MAX_COLUMNS = 20000,
    IPSM_MAX_FIELD = 1 << 20, // bytes
};
#define IPSM_MAX_TABLE_BYTES ((size_t)4 << 30)

// How to read a table. Texts and lists are NULL where nothing was asked for; lists end with NULL.
typedef struct {
    const char *layer; // or sheet
    const char *decimal, *encoding;
    char **missing, **below_detection, **units;
    // Columns that the user has named, by which the header is found among title rows.
    const char *x, *y, *weight;
    char **target;
    const char *crs;      // of the coordinates
    bool of_sites;        // the table is that of --sites
    bool without_rasters; // the coordinates stay in their own CRS, since there is no grid yet
} ipsm_table_settings;

typedef struct {
    size_t start; // of its fields in the text, one after the other, each ended by NUL
    int64_t line; // or the row of a sheet, or the number of a feature
    size_t fields;
    bool quoted; // its first field is
    bool spans;  // several lines
    double x, y; // of a feature
} ipsm_record;

// The range of a column's numbers but for the usual fills. It is found when one is first met.
typedef struct {
    bool known;
    double low, high;
} ipsm_column_range;

typedef struct ipsm_table {
    const char *path;
    size_t columns, rows;
    const char **names; // by column; may be empty
    bool has_points;    // its records have x and y, in `crs`
    const char *crs;    // WKT; NULL if unknown

    const char *text;
    ipsm_record *records;   // by row
    const char **landmarks; // by row: where every IPSM_LANDMARK-th field begins, so that wide rows
                            // are quick to search
    size_t landmarks_in_row;
    char separator;         // 0 unless the file is delimited
    char decimal;           // from --decimal, or 0
    char **missing;         // from --missing
    unsigned *marks;        // what each column, and last the whole table, shows of its decimal mark
    char **below_detection; // from --below-detection
    ipsm_column_range *ranges; // by column of the file
    bool unended;              // its last line has no line end
    // By column, from the other rows of the header. Both the lists and their items may be NULL.
    const char **units, **titles;
    const char *point_column; // the name of the one whose text gave the points, or NULL

    const char ***derived; // by column: NULL, or texts by row in place of the file's. May be NULL
    // A table of several files has no records. Its rows are those of its parts, one after another.
    struct ipsm_table_part *parts;
    size_t part_count;
} ipsm_table;

typedef struct ipsm_table_part {
    ipsm_table table;
    size_t first_row;
    int64_t lines_before; // added to its lines, to tell them from those of other parts
    size_t *columns;      // its own, by column of the whole; SIZE_MAX where it has none
    double *factors;      // by column of the whole: from its own unit to that of the whole, or NaN
} ipsm_table_part;

// Reads a table into memory of the arena. The header is found
// among title rows by the usual names of coordinates, by the columns that the options name, and
// by those in `wanted`, which ends with NULL or is NULL.
tile_status ipsm_table_read(ipsm_table *table, const ipsm_table_settings *settings,
                            const tile_context *context, const char *path,
                            const char *const *wanted, tile_arena *arena);
// The same with the files in `more` below the first. Columns are matched by name.
tile_status ipsm_table_read_all(ipsm_table *table, const ipsm_table_settings *settings,
                                const tile_context *context, const char *path, char **more,
                                const char *const *wanted, tile_arena *arena);
// The same for a table that may be too long to keep. Each piece lasts only for its visit, and only
// the first one's context passes notes on.
typedef tile_status ipsm_piece_visitor(void *visitor, const ipsm_table *piece,
                                       const tile_context *context);
tile_status ipsm_table_read_pieces(const ipsm_table_settings *settings, const tile_context *context,
                                   const char *path, const char *const *wanted,
                                   ipsm_piece_visitor *visit, void *visitor);
// Reads delimited text in memory.
tile_status ipsm_table_parse(ipsm_table *table, const ipsm_table_settings *settings,
                             const tile_context *context, const char *path, const char *bytes,
                             size_t size, const char *const *wanted, tile_arena *arena);

// Equal but for case and spaces.
bool ipsm_same_name(const char *a, const char *b);
// The same, but the header's unit may be left out of the name.
bool ipsm_names_column(const char *name, const char *header);
// Finds a column by name, in any case and spacing and with or without its unit, or fails with a
// list of those that there are.
tile_status ipsm_table_column(const ipsm_table *table, const char *name, size_t *column,
                              tile_error *error);
// Whether that would find one. The name may be NULL.
bool ipsm_table_has_column(const ipsm_table *table, const char *name);
// The table of the file that holds a row. The row, and the column unless it is NULL, become those
// of that table.
const ipsm_table *ipsm_table_origin(const ipsm_table *table, size_t *row, size_t *column);
// Adds a column, or replaces the one of exactly this name. False if there is no memory.
bool ipsm_table_set_column(ipsm_table *table, const char *name, const char **texts,
                           tile_arena *arena);
int64_t ipsm_table_line(const ipsm_table *table, size_t row);
// As it stands in the file, but trimmed.
const char *ipsm_table_field(const ipsm_table *table, size_t row, size_t column);
// NULL if the value is missing.
const char *ipsm_table_text(const ipsm_table *table, size_t row, size_t column);
// NaN if the value is missing or a fill; text, and a number that can be read in two ways, are
// errors.
tile_status ipsm_table_number(const ipsm_table *table, size_t row, size_t column, double *value,
                              tile_error *error);

// The same for the code of a class, among which 999 may well be one.
tile_status ipsm_table_code(const ipsm_table *table, size_t row, size_t column, double *value,
                            tile_error *error);

// surveys.c: what published surveys call their columns.
typedef enum {
    IPSM_TOP,
    IPSM_BOTTOM,
    IPSM_DEPTH_RANGE, // as in 0-20
    IPSM_ROW_NUMBER,
    IPSM_WEST_AS_2, // a column of hemispheres that has codes
    // These are what is left of a coordinate's name without the word for its axis.
    IPSM_STANDARD_PLACE,
    IPSM_LESSER_PLACE,
} ipsm_role;

bool ipsm_has_role(const char *name, ipsm_role role);
// SIZE_MAX if there is none.
size_t ipsm_column_in_role(const ipsm_table *table, ipsm_role role);

// variable.c: what a column means.
// Its unit by --units, or else by its header or the row of units; NULL if none is stated. With
// `mapped`, a --units that names no column counts too. It fails if these disagree, or if the values
// of several files cannot be in one unit.
tile_status ipsm_column_unit(const ipsm_table *table, const ipsm_table_settings *settings,
                             size_t column, bool mapped, const char **unit, tile_arena *arena,
                             tile_error *error);
// The unit that the table itself states, or NULL. It lasts as long as the text of CPLSPrintf.
const char *ipsm_stated_unit(const ipsm_table *table, size_t column);
// What --units says of a name, or NULL.
const char *ipsm_given_unit(char **units, const char *name, bool mapped);
// Says what became of the fills and the values below a detection limit in a column of numbers.
void ipsm_table_note_values(const ipsm_table *table, size_t column, const tile_context *context);

// In either way of writing numbers.
bool ipsm_is_number(const char *text);
// Whether its rows have places: as points, or in columns that are named or have the usual names.
bool ipsm_table_is_placed(const ipsm_table *table, const ipsm_table_settings *settings);
// Whether the file's format can hold several tables.
bool ipsm_may_hold_tables(const char *path);
// Whether a name is that of a coordinate, or of a part of one.
bool ipsm_names_coordinate(const char *name);
// As in <0.1, < LOD or ND.
bool ipsm_is_below_detection(const char *text);

// Fails if --below-detection has an unknown rule.
tile_status ipsm_check_detection_rules(char **rules, tile_error *error);
// For an option's [COL=]VALUE: the value, or NULL if it is meant for another column.
const char *ipsm_value_for(const char *text, const char *column);

// Fills x and y, by row, in the grid's CRS and with NaN where they are missing. They come from
// the columns that the options name, or else the layer's points, or else columns with the usual
// names. It is an error if there are points and none lies on the grid.
tile_status ipsm_table_sites(const ipsm_table *table, const ipsm_table_settings *settings,
                             const tile_context *context, const tile_grid *grid, double *x,
                             double *y);

// Lines of a file, for a message. Starts zeroed.
typedef struct {
    size_t count;
    bool of_rows;   // they are rows of an array
    char text[256]; // "line 4", or "lines 4, 7, ..."
} ipsm_lines;

void ipsm_lines_add(ipsm_lines *lines, int64_t line);

// Whether values with the first three quartiles lie too far above those with the second for one
// unit.
bool ipsm_looks_like_other_unit(const double high[3], const double low[3]);
