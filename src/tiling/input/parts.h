// What the files of this folder share.
#pragma once

#include "tiling/crs.h"
#include "tiling/input/fingerprint.h"

#include <cpl_minixml.h>

// stack.c
GDALDatasetH tile_open_raster(const char *source);
tile_status tile_stack_check_room(const tile_stack *stack, int more, const char *path,
                                  tile_error *error);
// A new folder in memory, which goes with the stack. NULL without memory.
const char *tile_stack_scratch(tile_stack *stack);
// Whether GDAL has just warned that it left out or made up a part of a file.
bool tile_warned_of_damage(void);
// Passes on the warning that GDAL has just given, if it is the file's first.
void tile_file_relay_warning(tile_file *file);

// drawn.c
// Puts the real layer in the place of an undrawn one.
tile_status tile_layer_draw(tile_stack *stack, tile_layer *layer, tile_error *error);
// The first layer that has a grid of its own, or NULL.
const tile_layer *tile_first_raster(const tile_stack *stack);

// formats/polygon_layer.c
// Sets *taken unless the file is no vector file.
tile_status tile_stack_add_polygon_layers(tile_stack *stack, const char *path, bool *taken,
                                          tile_error *error);

// remote.c
bool tile_is_remote(const char *path);
// For just before a window of a band is read. Does nothing for a local file.
void tile_fetch_blocks(GDALDatasetH dataset, int number, tile_window window);
// Shrinks the window to what lies inside the layer's `within`. Its plane serves as scratch.
tile_status tile_layer_needed_part(const tile_layer *layer, tile_worker *worker,
                                   tile_window *window, tile_plane plane, tile_error *error);

// url.c
// The URL that the path is, with or without /vsicurl/ before it. Otherwise NULL.
const char *tile_url_in(const char *path);
// Sets what GDAL should open for the raster at a URL.
tile_status tile_url_source(tile_stack *stack, const char *url, const char **source,
                            tile_error *error);
// Fails, with the HTTP status, if the server does not give a remote file now.
tile_status tile_check_server(const char *path, tile_error *error);

typedef struct {
    double start; // of the first try, by tile_clock
    int count;
} tile_retry;

// Waits before another try, longer each time. False if it is time to give up.
bool tile_retry_pause(tile_retry *retry, const tile_observer *observer);

// fingerprint.c
// Notes the state of the dataset's files, for tile_stack_check_unchanged.
void tile_file_watch(tile_file *file, GDALDatasetH dataset);
// The same for a dataset that is one file.
void tile_file_watch_path(tile_file *file);

// formats/earth_engine.c
// The length of what the tiles of one export share in their paths; 0 if it is no such tile.
size_t tile_export_prefix(const char *path);
tile_status tile_stack_add_export(tile_stack *stack, char **tiles, tile_error *error);

// formats/saga.c
void tile_describe_saga(tile_layer *layer, GDALDatasetH dataset);
// A tile_source_visitor, whose context is the first layer of the VRT.
tile_status tile_check_hidden_saga(void *context, GDALDatasetH source, tile_error *error);

// formats/sources.c
bool tile_is_tiff_name(const char *path);
bool tile_is_stored_vrt(GDALDatasetH dataset);
// NULL unless the dataset is such a VRT.
CPLXMLNode *tile_vrt_tree(GDALDatasetH dataset);
// The path in one of that tree's SourceFilename elements, for CPLFree.
char *tile_vrt_path(GDALDatasetH dataset, const CPLXMLNode *name);
typedef tile_status tile_source_visitor(void *context, GDALDatasetH source, tile_error *error);
// Opens each raster behind a VRT once, except GeoTIFFs.
tile_status tile_visit_sources(GDALDatasetH dataset, tile_source_visitor *visitor, void *context,
                               tile_error *error);

// formats/alpha.c
// Sets the number of the band that is a mask and no layer, or 0.
tile_status tile_find_alpha(const tile_file *file, GDALDatasetH dataset, int *alpha,
                            tile_error *error);

// formats/gaps.c
// Gives the file a twin, if the dataset is a VRT that may have gaps without a nodata value.
tile_status tile_gaps_find(tile_stack *stack, tile_file *file, GDALDatasetH dataset,
                           tile_error *error);
// Makes the gaps of a file with a twin null.
bool tile_gaps_hide(const tile_layer *layer, int worker, tile_window window,
                    const tile_plane *plane);

// formats/folder.c
tile_status tile_stack_add_folder(tile_stack *stack, const char *folder, tile_error *error);

// formats/describe.c
bool tile_has_driver(GDALDatasetH dataset, const char *name);
// The grid, north up. True if the file has it south up.
bool tile_describe_grid(tile_grid *grid, GDALDatasetH dataset, tile_arena *arena);
// Fills a layer for each band but an alpha band, and sets how many.
tile_status tile_describe_layers(tile_stack *stack, tile_file *file, GDALDatasetH dataset,
                                 tile_layer *layers, int *count, tile_error *error);
// Sets the type and the blocks of a layer from its band.
void tile_describe_storage(tile_layer *layer, GDALDatasetH dataset);

// formats/vrt.c
// If the dataset is a VRT whose every band is a whole GeoTIFF, returns their paths and describes
// each layer's storage as that of its file. Otherwise NULL.
const char **tile_vrt_unstack(GDALDatasetH dataset, tile_layer *layers, int count,
                              tile_arena *arena);

// If the dataset is a VRT that describes an array in memory, its cells. Otherwise NULL.
const char *tile_vrt_memory(GDALDatasetH dataset);
double tile_vrt_number(const CPLXMLNode *node, const char *path, double otherwise);
// 0 if the band has anything else that could change its values.
int tile_vrt_count_sources(const CPLXMLNode *band);
// Whether the source's values reach the layer as they are.
bool tile_vrt_passes_values(const CPLXMLNode *source, const tile_layer *layer);

// formats/mosaic.c
// Sets the file's mosaic and the layers' blocks, if the dataset is a VRT that allows it.
void tile_mosaic_find(tile_stack *stack, GDALDatasetH dataset, tile_layer *layers, int count);
bool tile_mosaic_read(const tile_layer *layer, int worker, tile_window window, int *bands,
                      int count, char *raw);
// Makes the cells between the files null. `scratch` has a byte for each cell.
void tile_mosaic_hide_gaps(const tile_mosaic *mosaic, char *scratch, tile_window window,
                           const tile_plane *plane);

// bands.c. Windows are as the file has them, and GDAL's last error tells why a read failed.
GDALDatasetH tile_file_handle(tile_file *file, int worker);
void tile_file_close_handle(tile_file *file, int worker);
bool tile_band_read(const tile_layer *layer, int worker, tile_window window, char *raw);
tile_bands *tile_bands_new(int workers);
void tile_bands_free(tile_bands *bands);
// Reads all bands that have readers, unless the worker has just done so. The window may grow.
const char *tile_bands_read(const tile_layer *layer, int worker, tile_window *window);
// For small windows, which are kept for all bands and workers.
bool tile_bands_peek(const tile_layer *layer, int worker, tile_window window, char *raw);

// formats/length.c
// The bytes that a classic NetCDF, Erdas or PCIDSK file should have; 0 if that is unknown.
double tile_length_from_header(const char *path);
tile_status tile_check_length(GDALDatasetH dataset, tile_error *error);

// decode.c
enum {
    TILE_PEEK_CELLS = 1024
};

// Whether every value that the layer can store is a float.
bool tile_float_holds(const tile_layer *layer);
// Reads a window that lies on the file's own grid.
tile_status tile_layer_decode(tile_layer *layer, tile_worker *worker, tile_window window,
                              tile_plane plane, tile_error *error);
// The full values of at most TILE_PEEK_CELLS cells, as the file has them arranged.
tile_status tile_layer_peek(tile_layer *layer, tile_worker *worker, tile_window window,
                            double *values, tile_error *error);

// formats/labels.c
void tile_describe_classes(tile_layer *layer, GDALRasterBandH band, tile_arena *arena);

// spot_check.c
// Whether a stored value would be a fill of this layer, if it stood far from the others.
bool tile_may_be_fill(const tile_layer *layer, double stored);
// Finds the range of the other values, once a cell may be a fill.
tile_status tile_layer_judge_fills(tile_layer *layer, tile_worker *worker, tile_error *error);
tile_status tile_layer_seems_whole(tile_layer *layer, tile_worker *worker, bool *whole,
                                   tile_error *error);

// codes.c
tile_codes *tile_codes_new(void);
void tile_codes_free(tile_codes *codes);
// Puts a stand-in in each cell whose value is too large for it.
void tile_codes_replace(tile_codes *codes, const double *values, float *cells, int count);
// Fails if a code was left without a stand-in, or an exact layer has lost digits.
tile_status tile_codes_check(const tile_layer *layer, tile_error *error);

// warp.c

// `reproject` says whether the file's CRS differs from the grid's.
tile_status tile_warp_start(tile_file *file, const tile_stack *stack, bool reproject,
                            tile_error *error);
void tile_warp_free(tile_warp *warp);
tile_status tile_warp_read(tile_layer *layer, tile_worker *worker, tile_window window,
                           tile_plane plane, tile_error *error);
