// A product is the maps of one job and their report, in one folder.
#pragma once

#include "ipsm/maps/previews.h"
#include "ipsm/maps/regions/totals.h"
#include "ipsm/store/protect.h"
#include "ipsm/store/resume/resume.h"

enum {
    IPSM_MOST_SHARDS = 100000
};

typedef enum {
    IPSM_GEOTIFF,
    IPSM_COG,
} ipsm_file_format;

typedef enum {
    IPSM_FLOAT32,
    IPSM_INT16,
    IPSM_UINT16,
    IPSM_INT32,
    IPSM_BYTE,
} ipsm_cell_type;

// Where and how outputs are written. Texts and lists are NULL where nothing was asked for.
typedef struct {
    const char *out;
    bool overwrite, resume, png;
    int format; // an ipsm_file_format
    int type;   // an ipsm_cell_type
    double scale;
    char **co;
    const char *regions, *region_field;
    const char *names; // the pattern of the maps' names
    double exceedance; // the probability with which a reported change is exceeded
} ipsm_output_settings;

// What all products of one run have in common.
typedef struct {
    ma_engine *engine;
    tile_error *error;
    const tile_team *team; // NULL for a process on its own
    bool leads;            // it is on its own, or the first rank
    int shard, shards;     // from 1; 0 for a whole run
    bool merging;          // it only puts together what shards have computed
    size_t map_count;      // of all products
    tile_arena arena;
} ipsm_store;

// One whose map was not asked for stays in the work folder.
typedef struct {
    const ipsm_map *map;
    tile_output output;
    const char *draft;   // where it is once it is whole
    tile_category class; // whose probability it maps; without a name for other maps

    // Once it is finished.
    double figures[MA_STATISTICS]; // of its cells, in their own units
    bool bounded;
    double bounds[2], cells_at_bounds[2];
} ipsm_product_file;

// A file beside the maps, by whose checksum a later run knows that nobody has changed it.
typedef struct {
    const char *name;
    int64_t checksum;
} ipsm_checksum;

// The caller fills in the members down to `targets`, and leaves the rest zeroed.
typedef struct {
    ipsm_output_settings settings;
    ipsm_call call;
    ipsm_inputs *inputs;
    const ipsm_maps *maps;
    char **targets; // those of the maps that it has, in its own order; NULL for all

    ipsm_product_file *files;
    size_t count;
    ipsm_previews previews;
    ipsm_regions regions;
    ipsm_totals_summary totals;
    ipsm_folder folder;
    ipsm_protection protection;
    ipsm_journal journal; // with the writers, by file
    int64_t area_cells;   // that should have got a prediction; set when it is finished
    int64_t resumed;      // bands that were there already

    // See state_json.c.
    tile_document *identity, *state;
    const char *samples_fingerprint; // may be NULL
    const char *first_call;          // the one that began it; may be NULL
    int block_height;
    tile_document *report; // of the finished product, or of this shard of it

    // See stale.c.
    char **removed;
    ipsm_checksum *checksums;
    size_t checksum_count;

    bool begun;          // by this run
    bool loaded;         // the journal knows of all earlier work
    bool summed_in_pass; // its totals come from the pass that makes its maps
    bool finished;
} ipsm_product;

// files.c: picks the product's maps, and settles their names, types and metadata.
tile_status ipsm_product_describe(ipsm_store *store, ipsm_product *product);
// The path of a target's map, whose suffix is as in ipsm_map. NULL if there is no memory.
const char *ipsm_product_map_path(ipsm_store *store, ipsm_product *product,
                                  const ipsm_target *target, const char *suffix);
// Warns, before hours are spent, where the measured samples do not suit --type and --scale,
// and where maps will seem to disagree.
void ipsm_product_review_types(const ipsm_product *product);
// The cells that any of its maps has a value for.
int64_t ipsm_product_mapped_cells(const ipsm_product *product);
// Sets a file's figures, and puts them into its metadata.
tile_status ipsm_product_annotate(ipsm_store *store, ipsm_product *product, size_t file);

// claim.c: locks the folder, settles what is left to do in it, and opens the writers.
tile_status ipsm_product_claim(ipsm_store *store, ipsm_product *product);
// Once the maps have their fit: rows that another model has made are discarded, or refused where
// other processes share them.
tile_status ipsm_product_confirm_model(ipsm_store *store, ipsm_product *product);
// Leaves a rank's part to the first rank.
void ipsm_product_release_part(ipsm_product *product);
void ipsm_product_close(const ipsm_store *store, ipsm_product *product);

// identity_json.c: all that decides the product's outputs, which is its resolved settings and
// fingerprints of its inputs.
tile_status ipsm_product_identify(ipsm_store *store, ipsm_product *product);

// state_json.c: the files in which a folder remembers its run.
// Reads the state of an unfinished run.
tile_status ipsm_state_read(ipsm_store *store, ipsm_product *product);
// Fails with the name of what differs from the run that was read.
tile_status ipsm_state_match(ipsm_store *store, ipsm_product *product);
tile_status ipsm_state_begin(ipsm_store *store, ipsm_product *product);
// Sets *same, and remembers the model if the folder knows none.
tile_status ipsm_state_compare_model(ipsm_store *store, ipsm_product *product, bool *same);
// Whether this rank has found the model that the first one has. All ranks must call it.
tile_status ipsm_state_compare_ranks(ipsm_store *store, ipsm_product *product, bool *same);
// Statistics that an earlier run saved spare this one a pass.
void ipsm_product_recall_statistics(const ipsm_product *product);
tile_status ipsm_product_save_statistics(ipsm_store *store, const ipsm_product *product);
// The report of a finished product in the folder, marked as skipped, or NULL. If it is of another
// job, *same is false and the error says why.
tile_document *ipsm_product_earlier_report(ipsm_store *store, ipsm_product *product, bool *same);
// The checksums in such a report. One is -1 where the report vouches for a file without it.
ipsm_checksum *ipsm_product_earlier_checksums(ipsm_store *store, ipsm_product *product,
                                              size_t *count);
// Adds to the error's message, and fails.
tile_status ipsm_name_missing_shards(const ipsm_product *product, tile_error *error);
// Where a shard leaves its report. It lasts as long as the text of CPLSPrintf.
const char *ipsm_shard_path(const ipsm_product *product, int shard);

// finish.c: makes whole files of the parts.
tile_status ipsm_product_finish(ipsm_store *store, ipsm_product *product);
// Counts what the pass could not: the classes, the area, and the previews of an interrupted run.
tile_status ipsm_product_count(ipsm_store *store, ipsm_product *product);
// A finished map as a raster of the graph.
tile_status ipsm_product_open_map(ipsm_store *store, const ipsm_product_file *file, ma_node **node);
// They are smaller if a pass serves many products. False if there is no memory.
bool ipsm_product_choose_previews(ipsm_store *store, ipsm_product *product, size_t products);

// bands.c: copies each target's finished realisations into one file.
tile_status ipsm_product_stack_bands(ipsm_store *store, ipsm_product *product);

// at_bounds.c: counts the cells of each finished map that lie on a bound.
tile_status ipsm_product_count_at_bounds(ipsm_store *store, ipsm_product *product);

// totals.c: sums the finished maps up, into regions.csv in the work folder and `totals`.
tile_status ipsm_product_total(ipsm_store *store, ipsm_product *product);
// Adds the calls for its totals to the roots of a whole pass, where that can serve them.
tile_status ipsm_product_sum_in_pass(ipsm_store *store, ipsm_product *product, ma_node **roots,
                                     size_t *count);
// Whether its totals have intervals. It then has totals even without regions.
bool ipsm_product_has_limits(const ipsm_product *product);

// stale.c: removes what earlier runs made that would pass for a part of this product. It lists what
// it removed, and the checksums of what a later run may remove.
tile_status ipsm_product_remove_stale(ipsm_store *store, ipsm_product *product);

// publish.c: once report.html is in the work folder too, adds report.json and publishes all.
tile_status ipsm_product_publish(ipsm_store *store, ipsm_product *product);
// Moves whole files to their names. It can be repeated after a crash.
tile_status ipsm_product_rename_files(ipsm_store *store, ipsm_product *product);
// Fails if one of them exists, unless it may be replaced, or if its name is too long.
tile_status ipsm_product_check_names(ipsm_store *store, ipsm_product *product);
