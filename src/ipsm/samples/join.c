// Matches the keys of two tables, however their columns are named and their values are spelt.
#include "ipsm/samples/join.h"

#include "base/names.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <ctype.h>
#include <math.h>

static tile_status combine_columns(const ipsm_table *table, char **names, const char **keys,
                                   tile_arena *arena, tile_error *error)
{
    for (char **name = names; *name; name++) {
        size_t column;
        TILE_TRY(ipsm_table_column(table, *name, &column, error));
        for (size_t row = 0; row < table->rows; row++) {
            const char *text = ipsm_table_text(table, row, column);
            if (name == names || !text || !*keys[row])
                keys[row] = name == names && text ? text : "";
            else if (!(keys[row] = tile_arena_format(arena, "%s/%s", keys[row], text)))
                return tile_no_memory(error);
        }
    }
    return TILE_OK;
}

tile_status ipsm_keys_read(ipsm_table *table, const char *name, const char ***keys,
                           tile_arena *arena, tile_error *error)
{
    const char **combined = TILE_NEW(arena, const char *, table->rows);
    *keys = TILE_NEW(arena, const char *, table->rows);
    if (arena->failed)
        return tile_no_memory(error);
    if (!ipsm_table_has_column(table, name) && strchr(name, ',') && name[strspn(name, ", ")]) {
        char **names = CSLTokenizeString2(name, ",", CSLT_STRIPLEADSPACES | CSLT_STRIPENDSPACES);
        tile_status status = combine_columns(table, names, combined, arena, error);
        CSLDestroy(names);
        TILE_TRY(status);
        if (!ipsm_table_set_column(table, name, combined, arena))
            return tile_no_memory(error);
    }
    size_t column;
    TILE_TRY(ipsm_table_column(table, name, &column, error));
    for (size_t row = 0; row < table->rows; row++)
        (*keys)[row] = ipsm_table_text(table, row, column);
    return TILE_OK;
}

const char *ipsm_plain_key(const char *name, tile_arena *arena)
{
    double number = tile_contains(name, "e+") && ipsm_is_number(name) ? CPLAtofM(name) : NAN;
    if (number == floor(number) && fabs(number) < 1e15)
        name = CPLSPrintf("%.0f", number);
    size_t digits = strspn(name, "0123456789"), length = 0;
    char *plain = TILE_NEW(arena, char, strlen(name) + 1);
    if (!plain)
        return "";
    if (digits > 0 && (!name[digits] || strcmp(name + digits, ".0") == 0)) {
        size_t zeros = TILE_MIN(strspn(name, "0"), digits - 1);
        return memcpy(plain, name + zeros, digits - zeros);
    }
    for (; *name; name++)
        if (!isspace((unsigned char)*name))
            plain[length++] = (char)tolower((unsigned char)*name);
    return plain;
}

// Whether a column has most of the keys, which `known` has numbered.
static bool holds_keys(const ipsm_table *sites, size_t column, const tile_names *known)
{
    tile_arena arena = {0};
    bool *met = TILE_NEW(&arena, bool, known->count);
    size_t count = 0;
    for (size_t row = 0; met && row < sites->rows; row++) {
        size_t number =
            tile_name_find(known, ipsm_plain_key(ipsm_table_field(sites, row, column), &arena));
        if (number != SIZE_MAX && !met[number]) {
            met[number] = true;
            count++;
        }
    }
    tile_arena_clear(&arena);
    return 2 * count > known->count;
}

// Numbers of rows would match any keys that count from 1.
static tile_status find_key(const ipsm_table *sites, const ipsm_table *samples, const char **keys,
                            const char *name, size_t *found, tile_arena *arena, tile_error *error)
{
    tile_names known = {0};
    for (size_t row = 0; row < samples->rows; row++)
        if (keys[row] &&
            tile_name_number(&known, ipsm_plain_key(keys[row], arena), arena) == SIZE_MAX)
            return tile_no_memory(error);
    size_t count = 0;
    for (size_t column = 0; column < sites->columns; column++)
        if (!ipsm_has_role(sites->names[column], IPSM_ROW_NUMBER) &&
            holds_keys(sites, column, &known)) {
            *found = column;
            count++;
        }
    if (count == 1)
        return TILE_OK;
    (void)ipsm_table_column(sites, name, found, error);
    return tile_fail(error, "%.1800s; name the column of its keys with --sites-key",
                     error->message);
}

tile_status ipsm_sites_read(ipsm_table *sites, const char *path, const ipsm_table *samples,
                            const char **keys, const ipsm_sample_settings *settings,
                            const tile_context *context, tile_arena *arena)
{
    const char *name = settings->sites_key ? settings->sites_key : settings->profile;
    ipsm_table_settings own = settings->table;
    own.of_sites = true;
    own.target = NULL;
    if (settings->sites_layer || strcmp(path, samples->path) == 0)
        own.layer = settings->sites_layer;
    TILE_TRY(ipsm_table_read(sites, &own, context, path, (const char *const[]){name, NULL}, arena));
    if (!settings->sites_key && !ipsm_table_has_column(sites, name) && !strchr(name, ',')) {
        size_t column = 0;
        TILE_TRY(find_key(sites, samples, keys, name, &column, arena, context->error));
        name = sites->names[column];
        tile_note(context->observer, "key_taken(file, column, other_column)",
                  "%s: took %s as the key, since it has the values of %s", path, name,
                  settings->profile);
    }
    if (name == settings->profile)
        return TILE_OK;
    const char **texts;
    TILE_TRY(ipsm_keys_read(sites, name, &texts, arena, context->error));
    for (size_t row = 0; row < sites->rows; row++)
        texts[row] = texts[row] ? texts[row] : "";
    return ipsm_table_set_column(sites, settings->profile, texts, arena)
               ? TILE_OK
               : tile_no_memory(context->error);
}

bool ipsm_keys_respell(const ipsm_table *samples, const char **keys, const char **site_keys,
                       size_t site_count, ipsm_lines *changed, tile_arena *arena)
{
    tile_names exact = {0}, plain = {0};
    const char **spellings =
        TILE_NEW(arena, const char *, site_count); // NULL where there are several
    for (size_t row = 0; row < site_count && !arena->failed; row++) {
        size_t before = exact.count, spelt = plain.count;
        if (!site_keys[row] || tile_name_number(&exact, site_keys[row], arena) != before)
            continue;
        size_t number = tile_name_number(&plain, ipsm_plain_key(site_keys[row], arena), arena);
        if (number != SIZE_MAX)
            spellings[number] = number == spelt ? site_keys[row] : NULL;
    }
    for (size_t row = 0; row < samples->rows && !arena->failed; row++) {
        if (!keys[row] || tile_name_find(&exact, keys[row]) != SIZE_MAX)
            continue;
        size_t number = tile_name_find(&plain, ipsm_plain_key(keys[row], arena));
        if (number != SIZE_MAX && spellings[number]) {
            keys[row] = spellings[number];
            ipsm_lines_add(changed, ipsm_table_line(samples, row));
        }
    }
    return !arena->failed;
}

// A column that is added is read with a decimal point, whatever its file had.
static const char *portable_text(const ipsm_table *table, size_t row, size_t column,
                                 tile_arena *arena)
{
    const char *text = row == SIZE_MAX ? NULL : ipsm_table_text(table, row, column);
    double value;
    if (!text || !ipsm_is_number(text) ||
        ipsm_table_number(table, row, column, &value, &(tile_error){0}) != TILE_OK ||
        value == CPLAtof(text))
        return text ? text : "";
    return isnan(value) ? "" : tile_arena_format(arena, "%s", CPLSPrintf("%.15g", value));
}

bool ipsm_join_columns(ipsm_table *samples, const ipsm_table *sites, const size_t *site_rows,
                       tile_arena *arena)
{
    for (size_t column = 0; column < sites->columns && !arena->failed; column++) {
        if (ipsm_table_has_column(samples, sites->names[column]))
            continue;
        const char **texts = TILE_NEW(arena, const char *, samples->rows);
        for (size_t row = 0; texts && row < samples->rows; row++)
            texts[row] = portable_text(sites, site_rows[row], column, arena);
        ipsm_table_set_column(samples, sites->names[column], texts, arena);
    }
    samples->crs = sites->crs;
    return !arena->failed;
}
