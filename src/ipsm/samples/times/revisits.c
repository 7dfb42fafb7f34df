// Gives a revisit the place of the first visit of its name.
#include "ipsm/samples/times/times.h"

#include "base/names.h"
#include "ipsm/samples/join.h"
#include "ipsm/samples/places.h"

#include <math.h>

// In metres: how far a later visit may miss its site, by the errors of two GPS readings.
static const double RELOCATION = 30;

// The earliest sample of a name that has coordinates.
typedef struct {
    const ipsm_sample *sample;
    bool shared; // its survey has that name at another place too
} first_visit;

static bool is_placed(const ipsm_sample *sample)
{
    return isfinite(sample->x + sample->y);
}

static double metres_between(const ipsm_places *places, const ipsm_sample *a, const ipsm_sample *b)
{
    float here[IPSM_AXES], there[IPSM_AXES];
    ipsm_place_point(places, a->x, a->y, here);
    ipsm_place_point(places, b->x, b->y, there);
    double square = 0;
    for (int axis = 0; axis < IPSM_AXES; axis++)
        square += pow(((double)here[axis] - there[axis]) * places->unit, 2);
    return sqrt(square);
}

// Gives each sample that has none yet the first visit of its name, if that is of another survey.
// With `loosely`, all spellings of a name are one.
static void find_firsts(const ipsm_samples *samples, const ipsm_places *places, bool loosely,
                        first_visit *found, tile_arena *arena)
{
    tile_names names = {0};
    first_visit *firsts = TILE_NEW(arena, first_visit, samples->count);
    size_t *numbers = TILE_NEW(arena, size_t, samples->count);
    for (size_t i = 0; i < samples->count && !arena->failed; i++) {
        const ipsm_sample *sample = &samples->items[i];
        numbers[i] =
            sample->name && sample->survey >= 0
                ? tile_name_number(
                      &names, loosely ? ipsm_plain_key(sample->name, arena) : sample->name, arena)
                : SIZE_MAX;
        if (numbers[i] == SIZE_MAX || !is_placed(sample))
            continue;
        first_visit *first = &firsts[numbers[i]];
        if (!first->sample || sample->survey < first->sample->survey)
            *first = (first_visit){sample, false};
        else if (sample->survey == first->sample->survey)
            first->shared |= !(metres_between(places, sample, first->sample) <= RELOCATION);
    }
    for (size_t i = 0; i < samples->count && !arena->failed; i++)
        if (!found[i].sample && numbers[i] != SIZE_MAX && firsts[numbers[i]].sample &&
            firsts[numbers[i]].sample->survey != samples->items[i].survey)
            found[i] = firsts[numbers[i]];
}

static void note_visits(const char *path, const ipsm_lines *moved, const ipsm_lines *filled,
                        const ipsm_lines *apart, const tile_context *context)
{
    if (moved->count > 0)
        tile_note(context->observer, "visits_joined(file, count, _, distance, lines)",
                  "%s: moved %zu visit%s by at most %g m, to the first visit of the same name (%s)",
                  path, moved->count, moved->count == 1 ? "" : "s", RELOCATION, moved->text);
    if (filled->count > 0)
        tile_note(context->observer, "visits_placed(file, count, _, lines)",
                  "%s: put %zu visit%s without coordinates at the site of the same name (%s)", path,
                  filled->count, filled->count == 1 ? "" : "s", filled->text);
    if (apart->count > 0)
        tile_note(
            context->observer, "visits_far_apart(file, count, _, distance, lines)",
            "%s: took %zu visit%s for new sites, since the first visit of the same name is over %g "
            "m away (%s). To pair a revisit with its site, leave its coordinates empty",
            path, apart->count, apart->count == 1 ? "" : "s", RELOCATION, apart->text);
}

tile_status ipsm_visits_join(ipsm_samples *samples, const tile_grid *grid,
                             const tile_context *context, tile_arena *arena)
{
    ipsm_places places;
    first_visit *firsts = TILE_NEW(arena, first_visit, samples->count);
    if (!firsts || !ipsm_places_start(&places, grid, arena))
        return tile_no_memory(context->error);
    find_firsts(samples, &places, false, firsts, arena);
    find_firsts(samples, &places, true, firsts, arena);
    ipsm_lines moved = {0}, filled = {0}, apart = {0};
    // The surveys take turns, since the first visit of a spelling may itself be moved.
    for (int survey = 0; survey < samples->times->count; survey++)
        for (size_t i = 0; i < samples->count; i++) {
            ipsm_sample *sample = &samples->items[i];
            const ipsm_sample *first = firsts[i].sample;
            if (sample->survey != survey || !first ||
                (first->x == sample->x && first->y == sample->y))
                continue;
            if (is_placed(sample) ? !(metres_between(&places, sample, first) <= RELOCATION)
                                  : firsts[i].shared) {
                if (!firsts[i].shared && (sample->cell != first->cell || sample->cell < 0))
                    ipsm_lines_add(&apart, sample->line);
                continue;
            }
            ipsm_lines_add(is_placed(sample) ? &moved : &filled, sample->line);
            sample->x = first->x;
            sample->y = first->y;
            sample->cell = first->cell;
        }
    note_visits(samples->path, &moved, &filled, &apart, context);
    return arena->failed ? tile_no_memory(context->error) : TILE_OK;
}
