// Input rasters: every band is a layer, and a stack brings its layers onto one grid.
#pragma once

#include "tiling/grid.h"
#include "tiling/partition.h"

#include <gdal.h>

enum {
    TILE_MAX_LAYERS = 5000,
    TILE_FEW_VALUES = 64,
    TILE_FINGERPRINT_SIZE = 64
};

typedef struct tile_warp tile_warp;
typedef struct tile_codes tile_codes;
typedef struct tile_bands tile_bands;
typedef struct tile_mosaic tile_mosaic;

typedef struct tile_file {
    struct tile_file *earlier; // in its stack
    const char *path;          // as the user gave it
    const char *source;        // what GDAL opens: the path, a part of it, or a file made from it
    tile_grid grid;            // its own, but north up
    bool flipped;              // its rows are stored from south to north
    bool temporary;            // `source` goes with the stack
    GDALDatasetH *handles;     // one for each worker, opened when first needed
    bool stays_open;           // false once the process has too few file handles left
    tile_observer *observer;
    char **metadata; // GDAL's items for the whole dataset
    char **tiles;    // the files that `path` stands for, if it names an export in tiles
    bool in_folder;  // it was not named itself
    bool follows; // it is warped onto the grid wherever it does not fit, as masks and regions are
    bool remote;
    atomic_bool warned; // one of GDAL's warnings has been passed on

    int band_count;
    int *readers;            // by band: the stores that are made from it
    tile_bands *interleaved; // NULL unless its bands share their blocks
    tile_mosaic *mosaic;     // NULL unless it is read from the files that it joins
    const char *twin;        // a VRT that differs from it in its gaps alone; may be NULL
    GDALDatasetH *twin_handles;
    const char *memory; // its cells, if it describes an array

    char **watched;                    // all files behind it
    char stamp[TILE_FINGERPRINT_SIZE]; // of those, when it was opened; empty if unknown
    atomic_bool touched;               // it was read since the stamp was last compared

    // Set by tile_stack_align.
    int column, row; // of its first cell on the stack's grid
    tile_warp *warp; // NULL if it lies on that grid's lattice
    bool placed;
} tile_file;

typedef enum {
    TILE_UNDECLARED, // warped as classes if it seems to hold only whole numbers
    TILE_QUANTITY,
    TILE_CLASSES, // codes that a float cannot hold get stand-ins; see tile_layer_value
    TILE_MASK,    // has no say in the grid
} tile_layer_kind;

// What a layer's cells are of the values in its file.
typedef enum {
    TILE_VALUE,
    TILE_SINE,
    TILE_COSINE,
} tile_component;

struct tile_stack;
struct tile_layer;
// Appends the real layer for one that was undrawn, on the stack's grid.
typedef tile_status tile_drawer(struct tile_stack *stack, const struct tile_layer *undrawn,
                                tile_error *error);

// A class that a raster's file names.
typedef struct {
    const char *label;
    double code;
    double first_code; // the least code with this label, once the classes are united
} tile_named_class;

typedef struct tile_layer {
    const char *name;
    const char *alias;    // another name for --nodata; may be NULL
    tile_layer_kind kind; // may be set until the layer is aligned
    const char *units;    // as its band declares them; may be NULL
    bool has_classes;     // its file names its classes, or describes them in a table
    bool has_colours;     // its file has a colour table
    bool nominal;         // warping must not mix its cells, whatever its kind
    const char **labels;  // of the classes from 1, for polygons; ends with NULL, or is NULL
    tile_drawer *draw;    // NULL unless it is still undrawn
    const void *drawing;  // what `draw` needs
    tile_file *file;
    int band;
    GDALDataType type;
    tile_shape block;  // the least part of the stack's grid that is worth reading
    tile_shape stored; // its blocks in the file
    bool by_block;     // they can be decoded past GDAL's cache
    bool signed_bytes;
    bool half_floats;
    bool masked;        // it has a mask band
    int alpha;          // the band that says where it is transparent, or 0
    double nodata;      // NaN for none
    double nodata_span; // the values up to this much higher are nodata too
    double fill;        // one more such value, from --nodata
    double scale, offset;
    // Undeclared fills; see spot_check.c.
    bool literal;           // no value is taken for one
    atomic_bool meets_fill; // a cell that was read may be one
    atomic_bool judged;     // `others` is known
    double others[2];       // the range of its other stored values
    atomic_bool has_fills;  // a cell has been taken for one

    double origin; // its cells count from here; see tile_layer_centre
    bool blends;   // warping may mix its cells
    tile_component component;
    bool radians;              // its directions are not in degrees
    bool flats;                // -1 among them marks level ground, which faces no way
    atomic_bool stray;         // a value is beyond a full turn
    struct tile_layer *within; // a mask: cells outside it may be left null, unread
    tile_named_class *classes; // those that its file names, in order of code
    size_t class_count;
    bool has_synonyms; // some of them share a label
    tile_codes *codes;
    bool codes_united;   // see tile_layer_unite_codes
    bool exact;          // it gets no stand-ins, and a whole number that loses digits is an error
    atomic_bool rounded; // one has
    _Atomic int64_t decoded_cells;
} tile_layer;

typedef struct tile_stack {
    tile_pool *pool;
    const char *grid_path;  // a raster onto whose grid the layers are warped; may be NULL
    const char *resampling; // how quantities are warped, as --resampling names it; may be NULL
    char **nodata;          // [NAME=]VALUE or [NAME=]none; ends with NULL, or is NULL
    char **fields;          // LAYER=FIELD, for polygons and points; ends with NULL, or is NULL
    tile_grid grid;         // set by tile_stack_align, unless it is given
    bool grid_given;
    tile_layer **layers;
    int count;
    int aligned; // so many layers
    tile_file *last_file;
    int file_count;
    char **scratch_folders;
    tile_buffer list;
    tile_arena arena;
} tile_stack;

// A stack starts as (tile_stack){.pool = pool}.
void tile_stack_close(tile_stack *stack);
// Closes the files in a folder until they are read again. Windows cannot rename an open file.
void tile_stack_release(tile_stack *stack, const char *folder);

// Appends every band of a raster, or of every raster in a folder in order of name, or a field of
// polygons.
tile_status tile_stack_add(tile_stack *stack, const char *path, tile_error *error);
// The same for a list that ends with NULL. The tiles of one export become one raster.
tile_status tile_stack_add_all(tile_stack *stack, char **paths, tile_error *error);
// Appends the bands of `source` under the name of `path`.
tile_status tile_stack_add_file(tile_stack *stack, const char *path, const char *source,
                                tile_error *error);

// drawn.c: polygons and points have no grid of their own. Their layers stay undrawn until the stack
// is aligned. Appends one for each field that `fields` names for the file, or else one without a
// field.
typedef struct {
    const char *path, *stem;
    const char *field; // NULL if none was named
    const void *context;
} tile_drawing;

tile_status tile_stack_add_undrawn(tile_stack *stack, const char *path, tile_drawer *draw,
                                   const void *context, tile_error *error);
// Whether aligning would find a grid.
bool tile_stack_has_grid(const tile_stack *stack);
// Whether `fields` names the file.
bool tile_stack_names_field(const tile_stack *stack, const char *path);
// Fails if an entry of `fields` names no file of the stack.
tile_status tile_stack_check_fields(const tile_stack *stack, tile_error *error);
// A raster on the stack's grid, which goes with the stack. It is null where nothing is written.
// NULL if it cannot be made.
GDALDatasetH tile_canvas_open(tile_stack *stack, GDALDataType type, double nodata, bool on_disk);
// Closes it. Unless `status` is a failure, it is appended under the name of `path`.
tile_status tile_canvas_add(tile_stack *stack, GDALDatasetH canvas, const char *path,
                            tile_status status, tile_error *error);

// These two change the layers that are not aligned yet. A layer that is dropped is never read.
tile_status tile_stack_drop(tile_stack *stack, int index, tile_error *error);
// Puts NAME_sin and NAME_cos in the place of a layer of directions.
tile_status tile_stack_split_direction(tile_stack *stack, int index, tile_error *error);

// Settles the common grid, or names the layer that does not fit. It is that of `grid_path`, or
// else the part that the layers share. Once cells have been read, more layers leave it as it is.
tile_status tile_stack_align(tile_stack *stack, tile_error *error);

// Fails if a file that was read since the last call is no longer as it was when it was opened.
tile_status tile_stack_check_unchanged(tile_stack *stack, tile_error *error);

// Fails if a name in `nodata` is that of no layer.
tile_status tile_stack_check_nodata(const tile_stack *stack, tile_error *error);

// Appends one layer to an aligned stack, from a raster or from polygons. The inside is where
// the layer is neither null nor 0.
tile_status tile_stack_add_mask(tile_stack *stack, const char *path, tile_error *error);

// Decodes a window of the grid, with scale and offset applied and NaN for every kind of null.
tile_status tile_layer_read(tile_layer *layer, tile_worker *worker, tile_window window,
                            tile_plane *plane, tile_error *error);

// Gives a layer whose values are large, close together and finer than a float an origin, so that
// its cells keep their differences, and finds the unit of directions. For after aligning and before
// reading.
tile_status tile_layer_centre(tile_layer *layer, tile_worker *worker, tile_error *error);

// The value in the file that a cell stands for.
double tile_layer_value(const tile_layer *layer, double cell);
// The cell that stands for a value in the file.
float tile_layer_cell(const tile_layer *layer, double value);

// Once the ranks of a team have read all of a layer of classes between them: gives them the same
// stand-ins. Cells that were read before are then invalid.
tile_status tile_layer_unite_codes(tile_layer *layer, const tile_team *team, tile_error *error);

// What a few small windows show of a layer's values, fills apart.
typedef struct {
    double low, high; // NaN if they show none
    bool fractional;
    int distinct; // counted only until it passes TILE_FEW_VALUES
} tile_glimpse;

tile_status tile_layer_glimpse(tile_layer *layer, tile_worker *worker, tile_glimpse *glimpse,
                               tile_error *error);

// In any case and spacing.
bool tile_class_is_named(const tile_named_class *class, const char *label);
// Has the codes that share a label read as the least of them. For before reading.
void tile_layer_unite_classes(tile_layer *layer);
// The listed class with this code, or NULL.
const tile_named_class *tile_layer_class(const tile_layer *layer, double code);

// Sets *fill to a stored value that may be undeclared nodata but may also be real, or to NaN. `min`
// and `max` are those of the layer's values.
tile_status tile_layer_suspect_fill(tile_layer *layer, tile_worker *worker, double min, double max,
                                    double *fill, tile_error *error);
