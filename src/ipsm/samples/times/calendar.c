// Sorts the rows of a table into surveys, by their years, dates or labels.
#include "ipsm/samples/times/times.h"

#include "base/names.h"
#include "base/sort.h"
#include "ipsm/samples/times/labels.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>

enum {
    // Field work that pauses for less than this is one survey, also across the New Year.
    PAUSE = 2 * IPSM_MONTH
};

typedef struct {
    const ipsm_table *table;
    size_t column;
    const size_t *sites;
    tile_error *error;
    tile_arena *arena;
} calendar_reader;

typedef struct {
    size_t row, site;
    int day;
} dated_row;

static int by_day(const void *a, const void *b)
{
    return ((const dated_row *)a)->day - ((const dated_row *)b)->day;
}

static int by_site(const void *a, const void *b)
{
    size_t first = ((const dated_row *)a)->site, second = ((const dated_row *)b)->site;
    return first != second ? (first > second) - (first < second) : by_day(a, b);
}

// A survey is usually a year's work. Pauses part the surveys instead if all dates lie in one year,
// or if sites were visited again within a year.
static bool goes_by_seasons(dated_row *rows, size_t count)
{
    tile_sort(rows, count, sizeof *rows, by_site);
    size_t again = 0;
    for (size_t i = 1; i < count; i++)
        again += rows[i].site == rows[i - 1].site && rows[i].day - rows[i - 1].day >= PAUSE &&
                 rows[i].day / IPSM_YEAR == rows[i - 1].day / IPSM_YEAR;
    tile_sort(rows, count, sizeof *rows, by_day);
    return again > 2 || rows[0].day / IPSM_YEAR == rows[count - 1].day / IPSM_YEAR;
}

// The rows are in order of their days. Returns the number of surveys.
static int part_surveys(const dated_row *rows, size_t count, bool seasons, ipsm_calendar *calendar)
{
    int surveys = 0;
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && rows[end].day - rows[end - 1].day < PAUSE;)
            end++;
        // Work that goes on for years without a pause is cut at each New Year.
        bool endless = rows[end - 1].day - rows[first].day > IPSM_YEAR;
        for (size_t i = first; i < end; i++) {
            bool new_year = i == 0 || rows[i].day / IPSM_YEAR != rows[i - 1].day / IPSM_YEAR;
            bool after_winter =
                i == first && surveys > 0 &&
                calendar->periods[surveys - 1].first / IPSM_YEAR != rows[i].day / IPSM_YEAR;
            if (i == first ? new_year || seasons || after_winter : new_year && endless)
                calendar->periods[surveys++].first = rows[i].day;
            calendar->periods[surveys - 1].last = rows[i].day;
            calendar->of_rows[rows[i].row] = surveys - 1;
        }
    }
    return surveys;
}

// The year that a survey began in, with the month if another began in that year too.
static const char *label_of(const ipsm_period *periods, int survey, int count, tile_arena *arena)
{
    int day = periods[survey].first, year = day / IPSM_YEAR;
    bool shared = (survey > 0 && periods[survey - 1].first / IPSM_YEAR == year) ||
                  (survey + 1 < count && periods[survey + 1].first / IPSM_YEAR == year);
    return shared ? tile_arena_format(arena, "%d-%02d", year, day % IPSM_YEAR / IPSM_MONTH + 1)
                  : tile_arena_format(arena, "%d", year);
}

// Leaves `periods` NULL unless every text is a date. *odd gets the row of one that is none.
static size_t read_dates(const calendar_reader *read, ipsm_calendar *calendar, size_t *odd)
{
    size_t all = read->table->rows, count = 0;
    dated_row *rows = TILE_NEW(read->arena, dated_row, all);
    calendar->of_rows = TILE_NEW(read->arena, int, all);
    *odd = SIZE_MAX;
    for (size_t row = 0; row < all && !read->arena->failed; row++) {
        const char *text = ipsm_table_text(read->table, row, read->column);
        ipsm_period period;
        calendar->of_rows[row] = -1;
        if (text && ipsm_period_parse(text, calendar->month_first, &period))
            rows[count++] = (dated_row){row, read->sites[row], (period.first + period.last) / 2};
        else if (text)
            *odd = TILE_MIN(*odd, row);
    }
    ipsm_times *times = calendar->times = TILE_NEW(read->arena, ipsm_times, 1);
    if (*odd != SIZE_MAX || count == 0 ||
        !(calendar->periods = TILE_NEW(read->arena, ipsm_period, count)) || !times)
        return count;
    times->count = part_surveys(rows, count, goes_by_seasons(rows, count), calendar);
    times->labels = TILE_NEW(read->arena, const char *, times->count);
    for (int s = 0; times->labels && s < times->count; s++)
        times->labels[s] = label_of(calendar->periods, s, times->count, read->arena);
    return count;
}

// The spellings of one label have one key.
static const char *key_of(const char *label, tile_arena *arena)
{
    const char *key = ipsm_is_number(label) ? tile_arena_format(arena, "%.15g", CPLAtofM(label))
                                            : tile_label_key(label, arena);
    return key ? key : "";
}

// Sets *ordered if the labels tell which comes first. Otherwise they stay in the file's order.
static tile_status read_labels(const calendar_reader *read, ipsm_calendar *calendar, bool *ordered)
{
    const ipsm_table *table = read->table;
    ipsm_times *times = calendar->times;
    const char **labels = times->labels = TILE_NEW(read->arena, const char *, IPSM_MOST_SURVEYS);
    const char **met = TILE_NEW(read->arena, const char *, IPSM_MOST_SURVEYS);
    tile_names keys = {0};
    for (size_t row = 0; row < table->rows && !read->arena->failed; row++) {
        const char *text = ipsm_table_text(table, row, read->column);
        size_t number = text ? tile_name_number(&keys, key_of(text, read->arena), read->arena) : 0;
        if (!text || number == SIZE_MAX)
            continue;
        if (number == IPSM_MOST_SURVEYS)
            return tile_fail(read->error, "%s: %s names more than %d surveys", table->path,
                             table->names[read->column], IPSM_MOST_SURVEYS);
        if ((int)number == times->count)
            labels[times->count++] = met[number] = text;
        calendar->of_rows[row] = (int)number;
    }
    // A label's place is the number of those before it. Any doubt leaves a place empty.
    int places[IPSM_MOST_SURVEYS] = {0};
    bool taken[IPSM_MOST_SURVEYS] = {0};
    for (int a = 0; a < times->count; a++) {
        for (int b = 0; b < times->count; b++)
            places[a] += ipsm_labels_order(met[b], met[a]) < 0;
        *ordered = *ordered && !taken[places[a]];
        taken[places[a]] = true;
    }
    if (!*ordered || read->arena->failed)
        return TILE_OK;
    for (int s = 0; s < times->count; s++)
        labels[places[s]] = met[s];
    for (size_t row = 0; row < table->rows; row++)
        if (calendar->of_rows[row] >= 0)
            calendar->of_rows[row] = places[calendar->of_rows[row]];
    return TILE_OK;
}

static tile_status read_surveys(const calendar_reader *read, ipsm_calendar *calendar, bool *ordered)
{
    const ipsm_table *table = read->table;
    const char *name = table->names[read->column];
    ipsm_calendar american = {.month_first = true};
    size_t odd, odd_if_american, dates = read_dates(read, calendar, &odd);
    size_t dates_if_american = read_dates(read, &american, &odd_if_american);
    if (read->arena->failed)
        return tile_no_memory(read->error);
    if (calendar->periods && american.periods &&
        memcmp(calendar->of_rows, american.of_rows, table->rows * sizeof(int)) != 0)
        return tile_fail_as(read->error, "dates_ambiguous(file, column)",
                            "%s: the dates in %s may have the day or the month first, which gives "
                            "different surveys; write them as 2015-05-12",
                            table->path, name);
    if (dates_if_american > dates) {
        *calendar = american;
        dates = dates_if_american;
        odd = odd_if_american;
    }
    if (calendar->periods)
        return TILE_OK;
    // A slip among dates must not turn each of them into a survey.
    if (2 * dates > table->rows)
        return tile_fail_as(
            read->error, "not_a_date(file, line, text, column)",
            "%s, line %lld: '%.40s' in column %s is no year or date like the others", table->path,
            (long long)ipsm_table_line(table, odd), ipsm_table_text(table, odd, read->column),
            name);
    return read_labels(read, calendar, ordered);
}

int ipsm_calendar_find(const ipsm_calendar *calendar, const char *text)
{
    const ipsm_times *times = calendar->times;
    int found = -1, count = 0;
    for (int s = 0; s < times->count; s++) {
        const char *label = times->labels[s];
        if (ipsm_is_number(text) && ipsm_is_number(label) ? CPLAtofM(text) == CPLAtofM(label)
                                                          : ipsm_same_name(text, label))
            return s;
    }
    ipsm_period period;
    if (!calendar->periods || !ipsm_period_parse(text, calendar->month_first, &period))
        return -1;
    for (int s = 0; s < times->count; s++)
        if (period.first <= calendar->periods[s].last &&
            period.last >= calendar->periods[s].first) {
            found = s;
            count++;
        }
    return count == 1 ? found : -1;
}

static const char *list_labels(const ipsm_times *times, tile_arena *arena)
{
    const char *list = "";
    for (int s = 0; list && s < TILE_MIN(times->count, 20); s++)
        list = tile_arena_format(arena, "%s%s%.40s", list, s ? ", " : "", times->labels[s]);
    return list ? list : "";
}

static tile_status find_named(const calendar_reader *read, const ipsm_calendar *calendar,
                              const char *option, const char *text, int *survey)
{
    if (text && (*survey = ipsm_calendar_find(calendar, text)) < 0)
        return tile_fail_as(read->error, "survey_unknown(option, value, file, surveys)",
                            "--%s %s does not name one of the surveys in %s, which are %s", option,
                            text, read->table->path, list_labels(calendar->times, read->arena));
    return TILE_OK;
}

static tile_status choose(const calendar_reader *read, ipsm_calendar *calendar, bool ordered,
                          const ipsm_sample_settings *settings)
{
    ipsm_times *times = calendar->times;
    const char *path = read->table->path, *list = list_labels(times, read->arena);
    times->change = settings->change || (settings->from && !settings->every_visit);
    if (times->count < 1 + times->change)
        return tile_fail_as(
            read->error, "too_few_surveys(file, column, _, surveys)", "%s: %s has %s%s", path,
            times->column, times->count ? "only one survey, and a change needs two: " : "no values",
            list);
    times->to = times->count - 1;
    TILE_TRY(find_named(read, calendar, "from", settings->from, &times->from));
    TILE_TRY(find_named(read, calendar, "to", settings->to, &times->to));
    if (!times->change) {
        times->to = settings->every_visit ? -1 : times->to;
        return ordered || settings->to || settings->every_visit
                   ? TILE_OK
                   : tile_fail_as(read->error, "surveys_not_chosen(file, surveys)",
                                  "%s has the surveys %s; choose one with --to", path, list);
    }
    if (times->count == 2 && !settings->from != !settings->to)
        *(settings->from ? &times->to : &times->from) =
            1 - (settings->from ? times->from : times->to);
    else if (settings->from ? !settings->to && !ordered : times->count > 2 || !ordered)
        return tile_fail_as(
            read->error, "surveys_not_chosen(file, surveys)",
            "%s has the surveys %s; name the earlier one with --from, and the later "
            "one with --to",
            path, list);
    if (times->from == times->to || (calendar->periods && times->from > times->to))
        return tile_misuse(read->error, "--from must name a survey before that of --to");
    return TILE_OK;
}

tile_status ipsm_calendar_read(ipsm_calendar *calendar, const ipsm_table *table,
                               const size_t *sites, const ipsm_sample_settings *settings,
                               const tile_context *context, tile_arena *arena)
{
    calendar_reader read = {table, .sites = sites, context->error, arena};
    bool ordered = true;
    *calendar = (ipsm_calendar){0};
    TILE_TRY(ipsm_table_column(table, settings->time, &read.column, context->error));
    TILE_TRY(sites ? read_surveys(&read, calendar, &ordered) : tile_no_memory(context->error));
    if (arena->failed)
        return tile_no_memory(context->error);
    ipsm_times *times = calendar->times;
    times->column = table->names[read.column];
    TILE_TRY(choose(&read, calendar, ordered, settings));
    if (!times->change && times->to > 0 && !settings->to)
        tile_note(context->observer, "latest_survey_taken(file, survey, surveys)",
                  "%s: the results are for %s, the latest of the surveys %s; --to chooses another",
                  table->path, times->labels[times->to], list_labels(times, arena));
    return TILE_OK;
}
