// What a raster's file says of its classes: their names, colours and attribute table.
#include "base/names.h"
#include "base/sort.h"
#include "tiling/input/parts.h"

#include <cpl_string.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// The first column of text in an attribute table, or -1. Programs also keep plain histograms in
// such tables, which say nothing of classes.
static int column_of_names(GDALRasterAttributeTableH table)
{
    int named = table ? GDALRATGetColOfUsage(table, GFU_Name) : -1;
    for (int i = 0; table && named < 0 && i < GDALRATGetColumnCount(table); i++)
        if (GDALRATGetTypeOfCol(table, i) == GFT_String)
            named = i;
    return named;
}

// NaN for a row that stands for a range of values. Some programs mark no column as that of the
// codes, and put them first.
static double code_of_row(GDALRasterAttributeTableH table, int row, int names_at)
{
    double first, step;
    if (GDALRATGetLinearBinning(table, &first, &step))
        return step == 1 ? ceil(first) + row : NAN;
    int codes_at = GDALRATGetColOfUsage(table, GFU_MinMax),
        least_at = GDALRATGetColOfUsage(table, GFU_Min),
        greatest_at = GDALRATGetColOfUsage(table, GFU_Max);
    if (codes_at < 0 && least_at >= 0) {
        double least = GDALRATGetValueAsDouble(table, row, least_at);
        return greatest_at >= 0 && least == GDALRATGetValueAsDouble(table, row, greatest_at) ? least
                                                                                             : NAN;
    }
    return codes_at >= 0 || names_at > 0
               ? GDALRATGetValueAsDouble(table, row, TILE_MAX(codes_at, 0))
               : NAN;
}

static int by_code(const void *a, const void *b)
{
    const tile_named_class *first = a, *second = b;
    return (first->code > second->code) - (first->code < second->code);
}

static int by_label(const void *a, const void *b)
{
    int order = strcmp(((const tile_named_class *)a)->label, ((const tile_named_class *)b)->label);
    return order ? order : by_code(a, b);
}

// The classes are listed here and nowhere later, since the cells may then come from another file
// than this one, such as a VRT's source.
void tile_describe_classes(tile_layer *layer, GDALRasterBandH band, tile_arena *arena)
{
    // A GeoTIFF loads its side file when it is asked for the table, and not for the names.
    GDALRasterAttributeTableH table = GDALGetDefaultRAT(band);
    char **names = GDALGetRasterCategoryNames(band);
    int named = CSLCount(names), names_at = column_of_names(table);
    layer->has_colours = GDALGetRasterColorTable(band) != NULL;
    layer->has_classes = named > 0 || names_at >= 0;
    if (!layer->has_classes)
        return;
    layer->kind = TILE_CLASSES;
    int rows = named > 0 ? named : GDALRATGetRowCount(table);
    layer->classes = TILE_NEW(arena, tile_named_class, rows);
    for (int row = 0; row < rows && !arena->failed; row++) {
        double code = named > 0 ? row : code_of_row(table, row, names_at);
        const char *label = named > 0 ? names[row] : GDALRATGetValueAsString(table, row, names_at);
        if (label[strspn(label, " ")] && !isnan(code))
            layer->classes[layer->class_count++] =
                (tile_named_class){tile_arena_format(arena, "%s", label), code, code};
    }
    tile_sort(layer->classes, layer->class_count, sizeof *layer->classes, by_code);
}

void tile_layer_unite_classes(tile_layer *layer)
{
    tile_named_class *classes = layer->classes;
    tile_sort(classes, layer->class_count, sizeof *classes, by_label);
    for (size_t i = 1; i < layer->class_count; i++)
        if (strcmp(classes[i].label, classes[i - 1].label) == 0) {
            classes[i].first_code = classes[i - 1].first_code;
            layer->has_synonyms = true;
        }
    tile_sort(classes, layer->class_count, sizeof *classes, by_code);
}

bool tile_class_is_named(const tile_named_class *class, const char *label)
{
    tile_arena arena = {0};
    const char *own = tile_label_key(class->label, &arena), *wanted = tile_label_key(label, &arena);
    bool same = own && wanted && strcmp(own, wanted) == 0;
    tile_arena_clear(&arena);
    return same;
}

const tile_named_class *tile_layer_class(const tile_layer *layer, double code)
{
    if (layer->class_count == 0 || isnan(code))
        return NULL;
    return bsearch(&(tile_named_class){.code = code}, layer->classes, layer->class_count,
                   sizeof *layer->classes, by_code);
}
