// The files of a product: their names, types and metadata.
#include "base/platform/files.h"
#include "base/secrets.h"
#include "ipsm/ipsm.h"
#include "ipsm/maps/choice.h"
#include "ipsm/store/product.h"
#include "tiling/output/options.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>
#include <time.h>

enum {
    FEWEST_STEPS = 20
};

// Uncertainties and probabilities run from 0 to 1 whatever the
// property does, so they have a step of their own.
static const struct {
    GDALDataType type;
    double share_step;
} types[] = {
    [IPSM_FLOAT32] = {GDT_Float32, 1},  [IPSM_INT16] = {GDT_Int16, 1e-4},
    [IPSM_UINT16] = {GDT_UInt16, 1e-4}, [IPSM_INT32] = {GDT_Int32, 1e-6},
    [IPSM_BYTE] = {GDT_Byte, 0.004},
};

static const char *const PLACEHOLDERS[] = {"{target}", "{kind}", "{property}", "{depth}"};

static size_t placeholder_at(const char *text)
{
    size_t which = 0;
    while (which < TILE_COUNT(PLACEHOLDERS) && !STARTS_WITH_CI(text, PLACEHOLDERS[which]))
        which++;
    return which;
}

const char *ipsm_product_map_path(ipsm_store *store, ipsm_product *product,
                                  const ipsm_target *target, const char *suffix)
{
    const char *pattern = product->settings.names,
               *property = target->property ? target->property : target->name;
    const char *const values[] = {target->name,
                                  *suffix ? suffix + 1 : ipsm_map_kinds[IPSM_PREDICTION], property,
                                  target->property ? target->name + strlen(property) + 1 : ""};
    const char *name =
        pattern ? "" : tile_arena_format(&store->arena, "%s%s", target->name, suffix);
    while (name && pattern && *pattern && !EQUAL(pattern, ".tif")) {
        size_t which = placeholder_at(pattern);
        bool filled = which < TILE_COUNT(values);
        name = tile_arena_format(&store->arena, "%s%s", name,
                                 filled ? values[which] : (char[]){*pattern, '\0'});
        pattern += filled ? strlen(PLACEHOLDERS[which]) : 1;
    }
    name = name ? tile_file_name(&store->arena, name, ".tif") : NULL;
    return name ? ipsm_folder_output(&product->folder, name) : NULL;
}

static tile_status check_pattern(const char *pattern, tile_error *error)
{
    for (const char *at = pattern; at && (at = strpbrk(at, "{/\\")); at++)
        if (placeholder_at(at) == TILE_COUNT(PLACEHOLDERS))
            return tile_misuse(error,
                               "--names takes a file's name with {target}, {kind}, {property} or "
                               "{depth}, not '%s'",
                               pattern);
    return TILE_OK;
}

// Whether `name` is the target, or the column of which it is one depth.
static bool names_target(const char *name, const ipsm_target *target)
{
    return EQUAL(name, target->name) || (target->property && EQUAL(name, target->property));
}

static tile_category class_of(const ipsm_map *map)
{
    return map->result >= IPSM_PROBABILITY && map->target->categories
               ? map->target->categories[map->result - IPSM_PROBABILITY]
               : (tile_category){0};
}

// Files are described before the fit, so this goes by the options and the model.
static bool holds_medians(const ipsm_method_settings *method, const ipsm_map *map)
{
    const ipsm_saved_target *saved =
        method->model ? ipsm_saved_target_named(method->model, map->target->name) : NULL;
    return map->result == IPSM_PREDICTION && map->kind == IPSM_IN_UNITS &&
           (method->transform == IPSM_LOG_TRANSFORM || (saved && saved->logged));
}

static const char *result_name(const ipsm_map *map)
{
    if (ipsm_map_is_band(map))
        return "realisations";
    return map->result >= IPSM_PROBABILITY || (map->formula && map->formula->condition)
               ? "probability"
               : ipsm_result_names[map->result];
}

static char **provenance(ipsm_store *store, const ipsm_product *product, const ipsm_map *map)
{
    const ipsm_inputs *inputs = product->inputs;
    tile_arena *arena = &store->arena;
    char *layers = "", created[32];
    for (int i = 0; i < inputs->count && layers; i++)
        layers =
            tile_arena_format(arena, "%s%s%s", layers, i ? "," : "", inputs->covariates[i].name);
    time_t now = time(NULL);
    strftime(created, sizeof created, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &(struct tm){0}));
    tile_category class = class_of(map);
    const ipsm_times *times = map->target->times;
    const char *const items[][2] = {
        {"TIFFTAG_SOFTWARE", "ipsm " IPSM_VERSION},
        {"IPSM_CREATED", created},
        {"IPSM_COMMAND", product->call.text},
        {"IPSM_TARGET", map->target->name},
        {"IPSM_ESTIMATE", holds_medians(&product->maps->settings, map) ? "median" : NULL},
        {"IPSM_RESULT", result_name(map)},
        {"IPSM_FORMULA", map->formula && !map->formula->saved ? map->formula->text : NULL},
        {"IPSM_FROM", ipsm_is_change(map->target) ? times->labels[times->from] : NULL},
        {"IPSM_SURVEY", times ? times->labels[times->to] : NULL},
        {"IPSM_CLASS", class.name},
        {"IPSM_CLASS_CODE", class.name ? tile_arena_format(arena, "%.0f", class.code) : NULL},
        {"IPSM_COVARIATES", layers},
        {"IPSM_SAMPLES", inputs->sampling.files ? *inputs->sampling.files : NULL},
        {"IPSM_SAMPLES_FINGERPRINT", product->samples_fingerprint},
    };
    char **metadata = TILE_NEW(arena, char *, TILE_COUNT(items) + 1);
    for (size_t i = 0, count = 0; metadata && i < TILE_COUNT(items); i++)
        if (items[i][1])
            metadata[count++] =
                tile_drop_secrets(tile_arena_format(arena, "%s=%s", items[i][0], items[i][1]));
    return metadata;
}

static void choose_type(tile_output *output, const ipsm_output_settings *settings,
                        const ipsm_map *map)
{
    size_t choice = (size_t)settings->type;
    output->type = GDT_Float32;
    output->scale = 1;
    if (map->kind == IPSM_CLASSES) {
        output->categories = map->target->categories;
        output->category_count = map->target->category_count;
        output->type = tile_category_type(output->categories, output->category_count);
    } else if (map->kind == IPSM_IN_UNITS) {
        output->type = types[choice].type;
        output->scale = settings->scale;
    } else if (map->formula ? map->formula->condition
                            : map->result == IPSM_UNCERTAINTY || map->result >= IPSM_CONFUSION) {
        output->type = types[choice].type;
        output->scale = types[choice].share_step;
    }
}

static tile_status add_file(ipsm_store *store, ipsm_product *product, const ipsm_map *map)
{
    // Totals and the report rest on the estimates, whether or not those are asked for.
    if (!map->asked && map->result != IPSM_PREDICTION && map->result != IPSM_MEAN &&
        !ipsm_map_is_band(map))
        return TILE_OK;
    const ipsm_output_settings *settings = &product->settings;
    const char *description =
        tile_arena_format(&store->arena, "%s%s", map->target->name, map->suffix);
    if (!description)
        return tile_no_memory(store->error);
    bool cog = settings->format == IPSM_COG, stacked = ipsm_map_is_band(map) && map->asked;
    tile_output output = {.path = ipsm_product_map_path(store, product, map->target, map->suffix),
                          .description = description,
                          .units =
                              map->kind == IPSM_IN_UNITS || map->formula ? map->target->unit : NULL,
                          .nominal = map->result == IPSM_NEAREST,
                          .options = cog ? NULL : settings->co,
                          .metadata = provenance(store, product, map)};
    choose_type(&output, settings, map);
    // Only the process that has part 0 finishes files.
    const char *draft = ipsm_folder_work(&product->folder,
                                         CPLSPrintf(stacked                         ? "%d.bands"
                                                    : cog && !ipsm_map_is_band(map) ? "%d.cog"
                                                                                    : "0.%d.blocks",
                                                    (int)product->count));
    if (!output.path || store->arena.failed || product->folder.arena.failed)
        return tile_no_memory(store->error);
    if (cog)
        TILE_TRY(tile_check_options("COG", settings->co, output.path, store->error));
    for (size_t i = 0; i < product->count; i++)
        if (map->asked && product->files[i].map->asked &&
            EQUAL(product->files[i].output.path, output.path))
            return tile_fail(store->error, "the maps %s and %s would both write %s%s",
                             product->files[i].output.description, description, output.path,
                             settings->names ? "; put {target} and {kind} into --names" : "");
    product->files[product->count++] = (ipsm_product_file){map, output, draft, class_of(map)};
    return TILE_OK;
}

tile_status ipsm_product_describe(ipsm_store *store, ipsm_product *product)
{
    const ipsm_maps *maps = product->maps;
    TILE_TRY(check_pattern(product->settings.names, store->error));
    product->folder.path = product->settings.out;
    product->files = TILE_NEW(&store->arena, ipsm_product_file, maps->count);
    product->journal.maps = TILE_NEW(&store->arena, ipsm_journal_map, maps->count);
    if (store->arena.failed)
        return tile_no_memory(store->error);
    if (!product->targets)
        for (size_t i = 0; i < maps->count; i++)
            TILE_TRY(add_file(store, product, &maps->items[i]));
    for (char **name = product->targets; name && *name; name++)
        for (size_t i = 0; i < maps->count; i++)
            if (names_target(*name, &product->inputs->samples.targets[maps->items[i].source]))
                TILE_TRY(add_file(store, product, &maps->items[i]));
    if (product->count == 0)
        return tile_fail(store->error, "there is no map to write into %s", product->folder.path);
    for (; product->journal.count < product->count; product->journal.count++)
        product->journal.maps[product->journal.count].output =
            &product->files[product->journal.count].output;
    store->map_count += product->count;
    return TILE_OK;
}

static void review_type(tile_observer *observer, const tile_output *output,
                        const ipsm_samples *samples, int source)
{
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < samples->count; i++) {
        least = fmin(least, samples->targets[source].values[i]);
        most = fmax(most, samples->targets[source].values[i]);
    }
    int below, above;
    GDALAdjustValueToDataType(output->type, round(least / output->scale), &below, NULL);
    GDALAdjustValueToDataType(output->type, round(most / output->scale), &above, NULL);
    bool coarse = most > least && most - least < FEWEST_STEPS * output->scale;
    if (most >= least && (below || above || coarse))
        tile_note(observer, "type_unsuitable(map, least, greatest, reason, type, scale)",
                  "the samples of %s run from %g to %g, %s %s with --scale %g", output->description,
                  least, most,
                  below || above ? "which is too far for" : "which is only a few steps of",
                  GDALGetDataTypeName(output->type), output->scale);
}

void ipsm_product_review_types(const ipsm_product *product)
{
    for (const ipsm_product_file *file = product->files; file < product->files + product->count;
         file++)
        if (file->map->kind == IPSM_IN_UNITS && file->map->result == IPSM_PREDICTION &&
            file->output.type != GDT_Float32 && !product->inputs->engine->settings.explain)
            review_type(product->inputs->context->observer, &file->output,
                        &product->inputs->samples, file->map->source);
    if (product->maps->settings.probabilities &&
        !product->maps->settings.method->maps_likeliest_class)
        tile_note(
            product->inputs->context->observer, "class_not_likeliest",
            "the class map shows the class of the most similar sample, which is often not the "
            "most probable class; with --method tuned it shows the most probable one");
}

// A cell that any map has a value for has an uncertainty, so the fullest map has them all.
int64_t ipsm_product_mapped_cells(const ipsm_product *product)
{
    int64_t cells = 0;
    for (size_t i = 0; i < product->count; i++)
        cells = TILE_MAX(cells, (int64_t)product->journal.maps[i].moments.count);
    return cells;
}

// The command that says how a map was made is the one that began it, not `ipsm merge`.
static void credit_first_command(ipsm_store *store, const ipsm_product *product, char **metadata)
{
    const char *command = product->first_call;
    int index = CSLFindName(metadata, "IPSM_COMMAND");
    if (command && index >= 0)
        metadata[index] =
            tile_drop_secrets(tile_arena_format(&store->arena, "IPSM_COMMAND=%s", command));
}

tile_status ipsm_product_annotate(ipsm_store *store, ipsm_product *product, size_t file)
{
    static const char *const names[] = {"MINIMUM", "MAXIMUM", "MEAN", "STDDEV", "VALID_PERCENT"};
    credit_first_command(store, product, product->files[file].output.metadata);
    double figures[MA_STATISTICS];
    ma_moments_figures(&product->journal.maps[file].moments, figures);
    for (int i = 0; i < MA_STATISTICS; i++)
        product->files[file].figures[i] =
            figures[i] * (i == MA_COUNT ? 1 : product->files[file].output.scale);
    if (figures[MA_COUNT] == 0 || product->files[file].output.categories)
        return TILE_OK;
    double cells = (double)tile_cells(tile_whole(product->journal.bands.raster));
    const double values[] = {figures[MA_MIN], figures[MA_MAX], figures[MA_MEAN], figures[MA_SD],
                             100 * figures[MA_COUNT] / cells};
    char **items = TILE_NEW(&store->arena, char *, TILE_COUNT(names) + 1);
    for (size_t i = 0; items && i < TILE_COUNT(names); i++)
        items[i] = tile_arena_format(&store->arena, "STATISTICS_%s=%.14g", names[i], values[i]);
    tile_writer_annotate(product->journal.maps[file].writer, items);
    return store->arena.failed ? tile_no_memory(store->error) : TILE_OK;
}
