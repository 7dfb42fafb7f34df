// Tells which samples are visits to one site, and what those say of a survey or a change.
#include "ipsm/samples/times/times.h"

#include "base/sort.h"
#include "ipsm/samples/depths/profiles.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>

// More revisited sites than this share are a monitoring design, and no chance meeting of old
// surveys.
static const double FEW_REVISITED = 0.05;

bool ipsm_is_timed(const ipsm_sample_settings *settings)
{
    return settings->time && !EQUAL(settings->time, "none");
}

tile_status ipsm_times_check(const ipsm_sample_settings *settings, tile_error *error)
{
    bool change = settings->change || (settings->from && !settings->every_visit);
    if (!ipsm_is_timed(settings) && (change || settings->from || settings->to))
        return tile_misuse(error,
                           "--time is required, to name the column of years, dates or labels");
    if (change && (settings->classes || settings->constraints.composition))
        return tile_misuse(error, "a change is a difference of two values, so it has no --%s",
                           settings->classes ? "classes" : "composition");
    if (settings->reference_mass &&
        (settings->fixed_depth || !settings->stock || !ipsm_is_timed(settings) ||
         !(change || settings->every_visit)))
        return tile_misuse(error, "--reference-mass is for the change of a --stock, without "
                                  "--fixed-depth");
    return TILE_OK;
}

static int compare_points(const void *a, const void *b)
{
    const ipsm_sample *first = *(const ipsm_sample *const *)a,
                      *second = *(const ipsm_sample *const *)b;
    if (first->x != second->x)
        return first->x < second->x ? -1 : 1;
    return (first->y > second->y) - (first->y < second->y);
}

size_t *ipsm_number_points(const ipsm_sample *samples, size_t count, tile_arena *arena)
{
    const ipsm_sample **sorted = TILE_NEW(arena, const ipsm_sample *, count);
    size_t *numbers = TILE_NEW(arena, size_t, count), placed = 0;
    if (!sorted || !numbers)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = i;
        if (isfinite(samples[i].x + samples[i].y))
            sorted[placed++] = &samples[i];
    }
    tile_sort(sorted, placed, sizeof *sorted, compare_points);
    for (size_t i = 1; i < placed; i++)
        if (compare_points(&sorted[i - 1], &sorted[i]) == 0)
            numbers[sorted[i] - samples] = numbers[sorted[i - 1] - samples];
    return numbers;
}

static bool names_time(const char *name)
{
    static const char *const words[] = {"year",  "yr",    "date", "visit",      "campaign",
                                        "time",  "jahr",  "ano",  "sampledate", "sampleyear",
                                        "fecha", "datum", NULL};
    char **parts = CSLTokenizeString2(name, " _-.()", 0);
    bool found = false;
    for (char **part = parts; *part; part++)
        found = found || CSLFindString((char **)words, *part) >= 0;
    CSLDestroy(parts);
    return found;
}

// Dates differ if a season lies between them, and labels always.
static bool are_other_times(const char *a, const char *b)
{
    if (!a || !b || ipsm_same_name(a, b) || (strchr(a, ':') && strlen(a) <= sizeof "12:00:00 PM"))
        return false;
    bool dates = false;
    for (int month_first = 0; month_first < 2; month_first++) {
        ipsm_period first, second;
        if (!ipsm_period_parse(a, month_first, &first) ||
            !ipsm_period_parse(b, month_first, &second))
            continue;
        dates = true;
        if (abs(first.first - second.first) < 2 * IPSM_MONTH)
            return false;
    }
    return dates || !ipsm_is_number(a) || !ipsm_is_number(b) || CPLAtofM(a) != CPLAtofM(b);
}

static int compare_cells(const void *a, const void *b)
{
    int64_t first = (*(const ipsm_sample *const *)a)->cell,
            second = (*(const ipsm_sample *const *)b)->cell;
    return (first > second) - (first < second);
}

// The row of a sample that is of another time than `seen`, or SIZE_MAX. A profile's horizons may be
// analysed on different dates, so they are visits only where they overlap.
static size_t find_other_time(const ipsm_samples *samples, const ipsm_sample *sample,
                              const ipsm_table *table, size_t column, const char **seen)
{
    const ipsm_profile *profile = samples->profiles && table == samples->profiles->horizons
                                      ? &samples->profiles->items[sample - samples->items]
                                      : NULL;
    if (profile && profile->count == 0)
        return SIZE_MAX;
    size_t row = profile ? profile->rows->row : sample->row;
    if (are_other_times(*seen, ipsm_table_text(table, row, column)))
        return row;
    *seen = *seen ? *seen : ipsm_table_text(table, row, column);
    for (size_t i = 1; profile && i < profile->count; i++) {
        const ipsm_layer_row *own = &profile->rows[i];
        if (own->top < own[-1].bottom &&
            are_other_times(ipsm_table_text(table, own[-1].row, column),
                            ipsm_table_text(table, own->row, column)))
            return own->row;
    }
    return SIZE_MAX;
}

// A line of each site that has rows of other times in a column. The samples come site after site.
static ipsm_lines find_revisited(const ipsm_samples *samples, const ipsm_sample **sorted,
                                 size_t count, int (*compare)(const void *, const void *),
                                 const ipsm_table *table, size_t column, size_t *sites)
{
    ipsm_lines lines = {0};
    *sites = 0;
    for (size_t first = 0, end = 0; first < count; first = end, ++*sites) {
        const char *seen = NULL;
        size_t row = SIZE_MAX;
        for (; end < count && compare(&sorted[first], &sorted[end]) == 0; end++)
            row =
                row == SIZE_MAX ? find_other_time(samples, sorted[end], table, column, &seen) : row;
        if (row != SIZE_MAX)
            ipsm_lines_add(&lines, ipsm_table_line(table, row));
    }
    return lines;
}

static tile_status review_table(const ipsm_samples *samples, const ipsm_table *table,
                                const ipsm_sample_settings *settings, const tile_context *context,
                                tile_arena *arena)
{
    int (*compare)(const void *, const void *) =
        settings->table.without_rasters ? compare_points : compare_cells;
    for (size_t column = 0; column < table->columns; column++) {
        if (!names_time(table->names[column]))
            continue;
        const ipsm_sample **sorted = TILE_NEW(arena, const ipsm_sample *, samples->count);
        if (!sorted)
            return tile_no_memory(context->error);
        size_t count = 0, sites;
        for (const ipsm_sample *s = samples->items; s < samples->items + samples->count; s++)
            if (s->cell >= 0)
                sorted[count++] = s;
        tile_sort(sorted, count, sizeof *sorted, compare);
        ipsm_lines lines = find_revisited(samples, sorted, count, compare, table, column, &sites);
        const char *name = table->names[column];
        if ((double)lines.count > fmax(FEW_REVISITED * (double)sites, 2))
            return tile_fail_as(
                context->error, "sites_revisited(file, count, sites, column, lines, _)",
                "%s: %zu of %zu sites have rows that differ in %s (%s). Add --time '%s' to keep "
                "the surveys apart, or --time none to treat them as one",
                table->path, lines.count, sites, name, lines.text, name);
        if (lines.count > 0) {
            tile_note(context->observer, "sites_revisited(file, count, sites, column, lines)",
                      "%s: %zu of %zu sites have rows that differ in %s (%s), which count as one "
                      "survey; --time keeps them apart",
                      table->path, lines.count, sites, name, lines.text);
            break;
        }
    }
    return TILE_OK;
}

tile_status ipsm_visits_review(const ipsm_samples *samples, const ipsm_sample_settings *settings,
                               const tile_context *context, tile_arena *arena)
{
    if (settings->time || !settings->table.target)
        return TILE_OK;
    if (samples->profiles && samples->profiles->horizons != samples->table)
        TILE_TRY(review_table(samples, samples->profiles->horizons, settings, context, arena));
    return review_table(samples, samples->table, settings, context, arena);
}

bool ipsm_visits_name_targets(ipsm_samples *samples, tile_arena *arena)
{
    // The columns, in which copies are sought, must keep their names.
    ipsm_target *targets = TILE_NEW(arena, ipsm_target, samples->target_count);
    for (int t = 0; targets && t < samples->target_count; t++) {
        ipsm_target *target = &targets[t];
        *target = samples->targets[t];
        target->times = samples->times;
        if (!samples->times->change)
            continue;
        target->property = target->property ? target->property : target->name;
        target->name = tile_arena_format(arena, "%s_change", target->name);
        target->bounded = false;
    }
    samples->targets = targets;
    return !arena->failed;
}

// A site's samples of one survey.
typedef struct {
    double sum, weight;
} visit_mean;

// A revisited site has its change on the first of its later samples. `means` has two for each site.
static void find_changes(const ipsm_samples *samples, ipsm_target *target, visit_mean *means)
{
    const ipsm_times *times = samples->times;
    memset(means, 0, 2 * samples->count * sizeof *means);
    for (size_t i = 0; i < samples->count; i++) {
        const ipsm_sample *sample = &samples->items[i];
        visit_mean *mean = &means[2 * sample->site + (sample->survey == times->to)];
        if (isnan(target->visits[i]) || !ipsm_survey_is_wanted(times, sample->survey))
            continue;
        mean->sum += sample->weight * target->visits[i];
        mean->weight += sample->weight;
    }
    for (size_t i = 0; i < samples->count; i++) {
        const ipsm_sample *sample = &samples->items[i];
        visit_mean *before = &means[2 * sample->site], *after = before + 1;
        bool paired = sample->survey == times->to && !isnan(target->visits[i]) &&
                      sample->weight > 0 && before->weight > 0;
        target->values[i] =
            paired ? after->sum / after->weight - before->sum / before->weight : NAN;
        before->weight = paired ? 0 : before->weight;
    }
}

static tile_status check_survey(const ipsm_samples *samples, const ipsm_target *target, int survey,
                                tile_error *error)
{
    for (size_t i = 0; i < samples->count; i++)
        if (samples->items[i].survey == survey && !isnan(target->visits[i]) &&
            samples->items[i].weight > 0)
            return TILE_OK;
    return tile_fail_as(error, "survey_without_samples(file, survey, target)",
                        "%s has no usable sample of %s for %s", samples->path,
                        samples->times->labels[survey], target->name);
}

tile_status ipsm_visits_settle(ipsm_samples *samples, tile_arena *arena, tile_error *error)
{
    const ipsm_times *times = samples->times;
    visit_mean *means = TILE_NEW(arena, visit_mean, 2 * samples->count);
    for (int t = 0; t < samples->target_count && times->to >= 0; t++) {
        ipsm_target *target = &samples->targets[t];
        target->visits = target->values;
        if (!(target->values = TILE_NEW(arena, double, samples->count)) || !means)
            return tile_no_memory(error);
        TILE_TRY(check_survey(samples, target, times->to, error));
        for (size_t i = 0; i < samples->count; i++)
            target->values[i] = samples->items[i].survey == times->to ? target->visits[i] : NAN;
        if (!times->change)
            continue;
        TILE_TRY(check_survey(samples, target, times->from, error));
        find_changes(samples, target, means);
    }
    return TILE_OK;
}
