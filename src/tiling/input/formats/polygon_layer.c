// A field of polygons as a layer. A cell has the value of the polygon that holds its centre, and of
// the last one where several do, as a GIS draws them.
#include "base/names.h"
#include "base/sort.h"
#include "tiling/input/parts.h"
#include "tiling/input/polygons.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>

// Programs add these fields by themselves.
static const char *const BOOKKEEPING[] = {"fid",        "objectid",     "ogc_fid", "shape_area",
                                          "shape_leng", "shape_length", NULL};

static OGRFieldDefnH field_at(OGRLayerH layer, int index)
{
    return OGR_FD_GetFieldDefn(OGR_L_GetLayerDefn(layer), index);
}

static tile_status find_field(OGRLayerH layer, const tile_drawing *drawing, int *field,
                              tile_error *error)
{
    int count = OGR_FD_GetFieldCount(OGR_L_GetLayerDefn(layer)), own = 0, last = -1;
    tile_error names = {""};
    for (int i = 0; i < count; i++) {
        const char *name = OGR_Fld_GetNameRef(field_at(layer, i));
        tile_error_set(&names, "%s%s %s", names.message, i ? "," : "", name);
        if (CSLFindString((char **)BOOKKEEPING, name) < 0) {
            own++;
            last = i;
        }
    }
    *field = OGR_FD_GetFieldIndex(OGR_L_GetLayerDefn(layer),
                                  drawing->field ? drawing->field : drawing->stem);
    *field = *field < 0 && !drawing->field && own == 1 ? last : *field;
    if (*field >= 0)
        return TILE_OK;
    if (own == 0)
        return tile_fail(error, "%s has no field to map by; if it is a boundary, give it as --mask",
                         drawing->path);
    return tile_fail_as(error, "field_not_chosen(file, layer, fields)",
                        "choose a field of %s with --field %s=FIELD; it has%s", drawing->path,
                        drawing->stem, names.message);
}

// NULL for a feature without a value.
static const char *text_of(OGRFeatureH feature, int field)
{
    const char *text = OGR_F_GetFieldAsString(feature, field);
    return text[strspn(text, " ")] && strcmp(text, "NA") != 0 && !EQUAL(text, "N/A") ? text : NULL;
}

typedef struct {
    const char *key, *text;
} label;

static int by_key(const void *a, const void *b)
{
    return strcmp(((const label *)a)->key, ((const label *)b)->key);
}

static int by_number(const void *a, const void *b)
{
    double first = CPLAtof(((const label *)a)->text), second = CPLAtof(((const label *)b)->text);
    return (first > second) - (first < second);
}

// Whole numbers are labels as well as codes, since another map of the same legend may also have a
// 3a.
static void list_codes(tile_layer *layer, label *labels, size_t count, tile_arena *arena)
{
    tile_sort(labels, count, sizeof *labels, by_number);
    layer->classes = TILE_NEW(arena, tile_named_class, count);
    for (size_t i = 0; layer->classes && i < count; i++)
        layer->classes[layer->class_count++] =
            (tile_named_class){labels[i].text, CPLAtof(labels[i].text), CPLAtof(labels[i].text)};
}

// The classes are numbered in the order of their names, so that the order of the polygons does not
// matter. Numbers that were stored as text stand for themselves.
static void list_labels(tile_layer *layer, OGRLayerH source, int field, tile_buffer *found,
                        tile_arena *arena)
{
    tile_names keys = {0};
    bool numbers = true, whole = true;
    OGR_L_ResetReading(source);
    for (OGRFeatureH feature; !arena->failed && (feature = OGR_L_GetNextFeature(source));
         OGR_F_Destroy(feature)) {
        const char *text = text_of(feature, field);
        tile_arena scratch = {0};
        const char *key = text ? tile_label_key(text, &scratch) : NULL;
        size_t count = keys.count;
        if (key && tile_name_number(&keys, key, arena) == count) {
            label *labels = tile_buffer_reserve(found, keys.count * sizeof *labels);
            arena->failed = arena->failed || !labels;
            if (labels)
                labels[count] = (label){tile_arena_format(arena, "%s", key),
                                        tile_arena_format(arena, "%s", text)};
            numbers = numbers && CPLGetValueType(text) != CPL_VALUE_STRING;
            whole = whole && CPLGetValueType(text) == CPL_VALUE_INTEGER;
        }
        tile_arena_clear(&scratch);
    }
    layer->has_classes = whole || !numbers;
    layer->kind = layer->has_classes ? TILE_CLASSES : layer->kind;
    if (whole && found->data && !arena->failed)
        list_codes(layer, found->data, keys.count, arena);
    if (numbers || !found->data || arena->failed ||
        !(layer->labels = TILE_NEW(arena, const char *, keys.count + 1)) ||
        !(layer->classes = TILE_NEW(arena, tile_named_class, keys.count)))
        return;
    tile_sort(found->data, keys.count, sizeof(label), by_key);
    for (size_t i = 0; i < keys.count; i++) {
        layer->labels[i] = ((const label *)found->data)[i].text;
        layer->classes[layer->class_count++] =
            (tile_named_class){layer->labels[i], (double)i + 1, (double)i + 1};
    }
}

typedef struct {
    int field;
    tile_names keys;    // of the labels, in their order
    tile_buffer values; // of doubles, by polygon from 1
    uint32_t count;
    tile_arena arena;
} polygon_values;

static uint32_t take_value(void *context, OGRFeatureH feature)
{
    polygon_values *own = context;
    double *values = tile_buffer_reserve(&own->values, (own->count + 2) * sizeof *values);
    if (!values)
        return 0;
    const char *text = text_of(feature, own->field);
    double value = text ? OGR_F_GetFieldAsDouble(feature, own->field) : NAN;
    if (text && own->keys.count > 0) {
        const char *key = tile_label_key(text, &own->arena);
        size_t number = key ? tile_name_find(&own->keys, key) : SIZE_MAX;
        value = number == SIZE_MAX ? NAN : (double)number + 1;
    }
    values[0] = NAN;
    values[++own->count] = value;
    return own->count;
}

static void note_overlaps(const tile_polygons *polygons, size_t plain_zones,
                          tile_observer *observer)
{
    for (size_t zone = plain_zones + 1; zone <= polygons->zone_count; zone++) {
        tile_polygon_zone own = polygons->zones[zone];
        if (polygons->cell_values[own.value] !=
            polygons->cell_values[polygons->zones[own.rest].value]) {
            tile_note(observer, "polygons_overlap(file)",
                      "polygons of %s with different values overlap; a cell takes the last, as a "
                      "GIS shows it",
                      polygons->path);
            return;
        }
    }
}

static tile_status burn_field(tile_stack *stack, const tile_layer *layer, OGRLayerH source,
                              tile_polygons *polygons, polygon_values *values, tile_error *error)
{
    TILE_TRY(find_field(source, layer->drawing, &values->field, error));
    for (const char **name = layer->labels; name && *name; name++) {
        const char *key = tile_label_key(*name, &values->arena);
        if (!key || tile_name_number(&values->keys, key, &values->arena) == SIZE_MAX)
            return tile_no_memory(error);
    }
    TILE_TRY(tile_polygons_read(polygons, source, &stack->grid, take_value, values, error));
    TILE_TRY(tile_polygons_review(polygons, stack->pool->observer, error));
    polygons->cell_values = values->values.data;
    TILE_TRY(tile_stack_add_polygons(stack, polygons, error));
    note_overlaps(polygons, values->count, stack->pool->observer);
    return TILE_OK;
}

static tile_status draw(tile_stack *stack, const tile_layer *layer, tile_error *error)
{
    tile_polygons polygons = {layer->file->path};
    polygon_values values = {0};
    GDALDatasetH vector = tile_open_vector(polygons.path);
    OGRLayerH source = NULL;
    tile_status status = vector ? tile_only_layer(vector, polygons.path, &source, error)
                                : tile_fail(error, "cannot open %s again", polygons.path);
    if (status == TILE_OK)
        status = burn_field(stack, layer, source, &polygons, &values, error);
    tile_polygons_free(&polygons);
    tile_buffer_free(&values.values);
    tile_arena_clear(&values.arena);
    if (vector)
        GDALClose(vector);
    return status;
}

static tile_status add_layers(tile_stack *stack, const char *path, GDALDatasetH vector,
                              tile_error *error)
{
    OGRLayerH source;
    TILE_TRY(tile_only_layer(vector, path, &source, error));
    int first = stack->count, field;
    TILE_TRY(tile_stack_add_undrawn(stack, path, draw, NULL, error));
    for (int i = first; i < stack->count; i++) {
        TILE_TRY(find_field(source, stack->layers[i]->drawing, &field, error));
        OGRFieldType type = OGR_Fld_GetType(field_at(source, field));
        tile_buffer found = {0};
        if (type != OFTInteger && type != OFTInteger64 && type != OFTReal)
            list_labels(stack->layers[i], source, field, &found, &stack->arena);
        tile_buffer_free(&found);
    }
    return stack->arena.failed ? tile_no_memory(error) : TILE_OK;
}

tile_status tile_stack_add_polygon_layers(tile_stack *stack, const char *path, bool *taken,
                                          tile_error *error)
{
    GDALDatasetH vector = tile_open_vector_by_name(path);
    if (!(*taken = vector != NULL))
        return TILE_OK;
    tile_status status = add_layers(stack, path, vector, error);
    GDALClose(vector);
    return status;
}
