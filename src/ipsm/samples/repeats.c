// Finds repeated sites and duplicate rows. They are kept: replicates are real data.
#include "base/sort.h"
#include "ipsm/samples/samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    ipsm_sample *sample;
    const char *text; // of its row
    size_t size;
} located_row;

static int compare_sites(const located_row *a, const located_row *b)
{
    const ipsm_sample *first = a->sample, *second = b->sample;
    if (first->x != second->x)
        return first->x < second->x ? -1 : 1;
    if (first->y != second->y)
        return first->y < second->y ? -1 : 1;
    // A visit in another survey repeats nothing.
    return first->survey - second->survey;
}

static int compare_rows(const located_row *a, const located_row *b)
{
    int order = compare_sites(a, b);
    if (order == 0)
        order = (a->size > b->size) - (a->size < b->size);
    return order ? order : memcmp(a->text, b->text, a->size);
}

static int compare_entries(const void *a, const void *b)
{
    const located_row *first = a, *second = b;
    int order = compare_rows(first, second);
    return order ? order : (first->sample > second->sample) - (first->sample < second->sample);
}

static void mark_site(const located_row *entries, size_t count)
{
    const ipsm_sample *earliest = entries[0].sample;
    for (size_t i = 1; i < count; i++)
        earliest = TILE_MIN(earliest, entries[i].sample);
    for (size_t i = 0, original = 0; i < count; i++) {
        ipsm_sample *sample = entries[i].sample;
        if (compare_rows(&entries[original], &entries[i]) != 0)
            original = i;
        sample->same_site = sample == earliest ? 0 : earliest->line;
        sample->same_row = i == original ? 0 : entries[original].sample->line;
    }
}

static void note_repeats(const ipsm_samples *samples, const tile_context *context)
{
    ipsm_lines sites = {0}, rows = {0};
    for (const ipsm_sample *s = samples->items; s < samples->items + samples->count; s++)
        if (s->same_site)
            ipsm_lines_add(s->same_row ? &rows : &sites, s->line);
    if (rows.count > 0)
        tile_note(context->observer, "rows_repeated(file, count, _, lines)",
                  "%s: kept %zu exact duplicate%s of an earlier row (%s)", samples->path,
                  rows.count, rows.count == 1 ? "" : "s", rows.text);
    if (sites.count > 0)
        tile_note(context->observer, "sites_repeated(file, count, _, lines)",
                  "%s: kept %zu sample%s at a repeated site (%s)", samples->path, sites.count,
                  sites.count == 1 ? "" : "s", sites.text);
}

tile_status ipsm_samples_find_repeats(ipsm_samples *samples, const tile_context *context)
{
    located_row *entries = calloc(samples->count + 1, sizeof *entries);
    if (!entries)
        return tile_no_memory(context->error);
    size_t count = 0;
    for (ipsm_sample *s = samples->items; s < samples->items + samples->count; s++) {
        size_t index = s->row;
        const ipsm_table *table = ipsm_table_origin(samples->table, &index, NULL);
        const ipsm_record *record = &table->records[index];
        located_row row = {s, table->text + record->start};
        for (size_t i = 0; i < record->fields; i++)
            row.size += strlen(row.text + row.size) + 1;
        if (isfinite(s->x) && isfinite(s->y))
            entries[count++] = row;
    }
    tile_sort(entries, count, sizeof *entries, compare_entries);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && compare_sites(&entries[start], &entries[end]) == 0)
            end++;
        mark_site(entries + start, end - start);
    }
    free(entries);
    note_repeats(samples, context);
    return TILE_OK;
}
