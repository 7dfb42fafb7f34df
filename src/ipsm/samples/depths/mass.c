// Equivalent soil mass. With the fine earth M and the stock S summed from the surface down, a
// profile is a knot (M, S) at the bottom of each horizon. A monotone cubic joins the knots, and
//
//     stock of an interval = S(reference mass at its bottom) - S(reference mass at its top)
//
// The cubic's slope at a knot is a weighted harmonic mean of the contents above and below it.
//
//     knots        horizons + gaps + 1   of one profile
//     masses       profiles x depths     M at the limits of the intervals
//     references   depths                of one profile
//
// References:
//     Wendt and Hauser (2013), An equivalent soil mass procedure for monitoring soil organic carbon
//     in multiple soil layers.
//     Fritsch and Butland (1984), A method for constructing local monotone piecewise cubic
//     interpolants.
#include "ipsm/samples/depths/mass.h"

#include "ipsm/samples/depths/evenness.h"
#include "ipsm/samples/times/times.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>

enum {
    FEWEST_PAIRS = 10 // of visits, whose masses tell how the soil has loosened
};

// Sites keep their own masses if this share of the later profiles has an earlier visit.
static const double LEAST_PAIRED = 0.25;
// A profile must hold this share of an interval's reference mass.
static const double LEAST_SHARE = 0.75;
// Leaving out more of the profiles than this would change the result.
static const double FEW_LIGHT = 0.1;

typedef struct {
    double depth, mass, stock;
} mass_knot;

typedef struct {
    const ipsm_stock *stock;
    const ipsm_samples *samples;
    const double *depths;
    size_t width; // the number of depths
    mass_knot *knots, *usual_knots;
    size_t count;    // of the knots of the profile at hand
    bool on_rock;    // that profile has no soil below its last knot
    double *masses;  // NaN at a depth that a profile gives no stock for
    size_t *earlier; // by profile: that of the earlier survey at its place, or SIZE_MAX
    bool to_rock;
} mass_work;

// The mass and the stock are those of one cm.
static void add_layer(mass_work *work, double bottom, double mass, double stock)
{
    const mass_knot *last = &work->knots[work->count - 1];
    double thickness = bottom - last->depth;
    if (thickness > 0)
        work->knots[work->count++] =
            (mass_knot){bottom, last->mass + mass * thickness, last->stock + stock * thickness};
    work->on_rock = work->to_rock || mass == 0;
}

// Horizons count as they do by fixed depth: the first reaches up to the surface, a gap lies between
// its neighbours, and of two that overlap the upper one stays.
static void find_knots(mass_work *work, const ipsm_profile *profile)
{
    const double *masses = work->stock->masses, *stocks = work->stock->column.values;
    const ipsm_layer_row *above = NULL;
    work->knots[0] = (mass_knot){0};
    work->count = 1;
    for (const ipsm_layer_row *row = profile->rows; row < profile->rows + profile->count; row++) {
        if (isnan(stocks[row->row]) || row->bottom <= 0 || (above && row->top < above->bottom))
            continue;
        if (above)
            add_layer(work, row->top, (masses[above->row] + masses[row->row]) / 2,
                      (stocks[above->row] + stocks[row->row]) / 2);
        add_layer(work, row->bottom, masses[row->row], stocks[row->row]);
        above = row;
    }
}

static double mass_above(const mass_work *work, double depth)
{
    const mass_knot *knot = work->knots + 1, *last = work->knots + work->count - 1;
    while (knot < last && knot->depth < depth)
        knot++;
    if (depth > last->depth && work->on_rock)
        return last->mass;
    return knot[-1].mass +
           (knot->mass - knot[-1].mass) * (depth - knot[-1].depth) / (knot->depth - knot[-1].depth);
}

// A layer without fine earth has no part in a curve over the mass.
static void drop_weightless(mass_work *work)
{
    size_t kept = 1;
    for (size_t i = 1; i < work->count; i++)
        if (work->knots[i].mass > work->knots[kept - 1].mass)
            work->knots[kept++] = work->knots[i];
    work->count = kept;
}

// Of the layer below a knot.
static double content_below(const mass_knot *knot)
{
    return (knot[1].stock - knot->stock) / (knot[1].mass - knot->mass);
}

static double slope_at(const mass_work *work, size_t index)
{
    if (work->count == 2)
        return content_below(work->knots);
    const mass_knot *middle = work->knots + TILE_MIN(TILE_MAX(index, 1), work->count - 2);
    double upper = middle->mass - middle[-1].mass, lower = middle[1].mass - middle->mass;
    double above = content_below(middle - 1), below = content_below(middle);
    if (index == 0)
        return fmax(above + (above - below) * upper / (upper + lower), 0);
    if (index == work->count - 1)
        return fmax(below + (below - above) * lower / (upper + lower), 0);
    return above > 0 && below > 0
               ? 3 * (upper + lower) / ((2 * lower + upper) / above + (lower + 2 * upper) / below)
               : 0;
}

// Beyond the last knot, the last horizon goes on unless there is rock.
static double stock_in(const mass_work *work, double mass)
{
    const mass_knot *knots = work->knots, *last = knots + work->count - 1;
    if (mass >= last->mass)
        return last->stock +
               (work->on_rock || last == knots ? 0 : (mass - last->mass) * content_below(last - 1));
    size_t i = 0;
    while (knots[i + 1].mass < mass)
        i++;
    double length = knots[i + 1].mass - knots[i].mass, t = (mass - knots[i].mass) / length;
    double content = content_below(&knots[i]), start = slope_at(work, i),
           end = slope_at(work, i + 1);
    return knots[i].stock +
           length * t *
               (start + t * (3 * content - 2 * start - end + t * (start + end - 2 * content)));
}

// The same curve is drawn for a soil whose content falls as is usual. Its error there is scaled to
// what this profile holds in the horizon of the mass.
static double error_in(const mass_work *work, double mass)
{
    if (work->count < 2 || isnan(mass) ||
        (work->on_rock && mass > work->knots[work->count - 1].mass))
        return 0;
    mass_work usual = *work;
    usual.knots = work->usual_knots;
    size_t at = 0;
    for (size_t i = 0; i < work->count; i++) {
        usual.knots[i] = work->knots[i];
        usual.knots[i].stock = -ipsm_usual_stock_below(work->knots[i].depth);
        at = i + 1 < work->count && work->knots[i].mass < mass ? i : at;
    }
    const mass_knot *top = work->knots + at;
    double depth =
        top->depth + (top[1].depth - top->depth) * (mass - top->mass) / (top[1].mass - top->mass);
    return (stock_in(&usual, mass) + ipsm_usual_stock_below(depth)) * content_below(top) /
           content_below(usual.knots + at);
}

// A limit has a mass where an interval beside it has a stock. Litter, above 0 cm, has none.
static void weigh_profiles(mass_work *work, const ipsm_target *targets)
{
    for (size_t p = 0; p < work->samples->count; p++) {
        find_knots(work, &work->samples->profiles->items[p]);
        for (size_t d = 0; d < work->width; d++) {
            bool known = (d > 0 && !isnan(targets[d - 1].values[p])) ||
                         (d + 1 < work->width && !isnan(targets[d].values[p]));
            work->masses[p * work->width + d] = known && work->count > 1 && work->depths[d] >= 0
                                                    ? mass_above(work, work->depths[d])
                                                    : NAN;
        }
    }
}

// Returns whether enough sites were revisited for each to keep its own mass.
static bool pair_visits(mass_work *work, size_t *points)
{
    const ipsm_samples *samples = work->samples;
    size_t *firsts = work->earlier + samples->count, later = 0, pairs = 0;
    for (size_t p = 0; p < samples->count; p++)
        firsts[p] = SIZE_MAX;
    for (size_t p = samples->count; p-- > 0;)
        if (samples->items[p].survey == samples->times->from)
            firsts[points[p]] = p;
    for (size_t p = 0; p < samples->count; p++) {
        bool is_later = samples->items[p].survey != samples->times->from;
        work->earlier[p] = is_later ? firsts[points[p]] : p;
        is_later =
            is_later && (samples->times->to < 0 || samples->items[p].survey == samples->times->to);
        later += is_later;
        pairs += is_later && work->earlier[p] != SIZE_MAX;
    }
    return pairs == later ||
           (pairs >= FEWEST_PAIRS && (double)pairs >= LEAST_PAIRED * (double)later);
}

// The mean mass of the earlier survey above a depth, on the grid.
static double mean_mass(const mass_work *work, size_t depth)
{
    double sum = 0, count = 0;
    for (size_t p = 0; p < work->samples->count; p++) {
        double mass = work->masses[p * work->width + depth];
        if (work->earlier[p] == p && work->samples->items[p].cell >= 0 && !isnan(mass)) {
            sum += mass;
            count++;
        }
    }
    return sum / count;
}

// By survey and depth: the earlier masses of the revisited sites, over their masses in that survey.
static double *find_ratios(const mass_work *work, tile_arena *arena)
{
    size_t size = (size_t)work->samples->times->count * work->width;
    double *ratios = TILE_NEW(arena, double, size), *later = TILE_NEW(arena, double, size);
    if (!ratios || !later)
        return NULL;
    for (size_t at = 0; at < work->samples->count * work->width; at++) {
        size_t p = at / work->width, d = at % work->width, first = work->earlier[p];
        size_t own = (size_t)work->samples->items[p].survey * work->width + d;
        if (first == SIZE_MAX || isnan(work->masses[at] + work->masses[first * work->width + d]))
            continue;
        ratios[own] += work->masses[first * work->width + d];
        later[own] += work->masses[at];
    }
    for (size_t i = 0; i < size; i++)
        ratios[i] = later[i] > 0 ? ratios[i] / later[i] : 1;
    return ratios;
}

// The mass for all profiles above each depth: that of --reference-mass, or the earlier survey's
// mean.
static tile_status find_common(const mass_work *work, char **given, double *common,
                               tile_error *error)
{
    size_t first = work->depths[0] == 0;
    bool good = !given || (size_t)CSLCount(given) == work->width - first;
    for (size_t d = first; d < work->width && good; d++) {
        common[d] = given ? CPLAtof(given[d - first]) : mean_mass(work, d);
        good = !given || (ipsm_is_number(given[d - first]) && isfinite(common[d]) &&
                          common[d] > (d ? common[d - 1] : 0));
    }
    return good ? TILE_OK
                : tile_misuse(error,
                              "--reference-mass takes the t/ha of fine earth above each of the "
                              "--depths below 0 cm, so here %zu rising number%s",
                              work->width - first, work->width - first == 1 ? "" : "s");
}

static void find_references(const mass_work *work, size_t profile, const double *ratios,
                            double *references)
{
    size_t first = work->earlier[profile], survey = (size_t)work->samples->items[profile].survey;
    for (size_t d = 0; d < work->width; d++) {
        references[d] = first == SIZE_MAX ? NAN : work->masses[first * work->width + d];
        if (isnan(references[d]))
            references[d] =
                work->masses[profile * work->width + d] * ratios[survey * work->width + d];
    }
}

// Sets *extended if the last horizon must stand for some of the mass.
static double interval_stock(const mass_work *work, const double references[2], bool *extended)
{
    double lacking = work->on_rock ? 0 : references[1] - work->knots[work->count - 1].mass;
    if (!(lacking <= (1 - LEAST_SHARE) * (references[1] - references[0]) * (1 + 1e-9)))
        return NAN;
    *extended = *extended || lacking > 1e-6 * references[1];
    return stock_in(work, references[1]) - stock_in(work, references[0]);
}

static tile_status review(const mass_work *work, const ipsm_lines *extended,
                          const ipsm_lines *light, const ipsm_sample_settings *settings,
                          const tile_context *context)
{
    const char *path = work->samples->path, *name = work->stock->column.name;
    if (!settings->drop_shallow && light->count > 2 &&
        (double)light->count > FEW_LIGHT * (double)work->samples->count)
        return tile_fail_as(
            context->error, "profiles_too_light(file, count, profiles, target, lines)",
            "%s: %zu of %zu profiles hold less than three quarters of the reference "
            "mass of %s (%s). Give a lower --reference-mass, or add --drop-shallow "
            "or --fixed-depth",
            path, light->count, work->samples->count, name, light->text);
    if (extended->count > 0)
        tile_note(context->observer, "mass_extrapolated(file, target, count, _, lines)",
                  "%s: for %s, extended the last horizon of %zu profile%s to reach the reference "
                  "mass, by a quarter of it at most (%s)",
                  path, name, extended->count, extended->count == 1 ? "" : "s", extended->text);
    if (light->count > 0)
        tile_note(context->observer, "profiles_too_light(file, target, count, _, lines)",
                  "%s: for %s, left out %zu profile%s with less than three quarters of the "
                  "reference mass (%s)",
                  path, name, light->count, light->count == 1 ? "" : "s", light->text);
    return TILE_OK;
}

static void convert_profile(mass_work *work, size_t p, const double *references,
                            ipsm_target *targets, ipsm_lines *all_extended, ipsm_lines *all_light)
{
    bool extended = false, light = false;
    find_knots(work, &work->samples->profiles->items[p]);
    drop_weightless(work);
    for (size_t d = 0; d < work->width; d++)
        if (work->depths[d] > 0)
            work->stock->errors[p * work->width + d] = error_in(work, references[d]);
    for (size_t i = 0; i + 1 < work->width; i++) {
        const double *masses = work->masses + p * work->width + i;
        double *value = &targets[i].values[p];
        targets[i].masses[p] = (ipsm_soil_mass){*value, masses[1] - masses[0], NAN};
        if (isnan(*value + masses[0] + masses[1]))
            continue;
        targets[i].masses[p].reference = references[i + 1] - references[i];
        *value = interval_stock(work, references + i, &extended);
        light = light || isnan(*value);
    }
    if (extended)
        ipsm_lines_add(all_extended, work->samples->items[p].line);
    if (light)
        ipsm_lines_add(all_light, work->samples->items[p].line);
}

tile_status ipsm_stocks_on_equal_mass(ipsm_target *targets, const double *depths, int intervals,
                                      const ipsm_stock *stock, const ipsm_samples *samples,
                                      const ipsm_sample_settings *settings,
                                      const tile_context *context, tile_arena *arena)
{
    size_t width = (size_t)intervals + 1, count = samples->count,
           most_knots = 2 * samples->profiles->horizons->rows + 1;
    mass_work work = {stock,
                      samples,
                      depths,
                      width,
                      TILE_NEW(arena, mass_knot, most_knots),
                      TILE_NEW(arena, mass_knot, most_knots),
                      .masses = TILE_NEW(arena, double, count *width),
                      .earlier = TILE_NEW(arena, size_t, 2 * count),
                      .to_rock = settings->to_rock};
    double *references = TILE_NEW(arena, double, width);
    size_t *points = ipsm_number_points(samples->items, count, arena);
    for (int i = 0; i < intervals; i++)
        targets[i].masses = TILE_NEW(arena, ipsm_soil_mass, count);
    if (arena->failed)
        return tile_no_memory(context->error);
    weigh_profiles(&work, targets);
    bool by_site = pair_visits(&work, points) && !settings->reference_mass;
    const double *ratios = find_ratios(&work, arena);
    if (!ratios)
        return tile_no_memory(context->error);
    if (!by_site)
        TILE_TRY(find_common(&work, settings->reference_mass, references, context->error));
    ipsm_lines extended = {0}, light = {0};
    for (size_t p = 0; p < count; p++) {
        if (by_site)
            find_references(&work, p, ratios, references);
        convert_profile(&work, p, references, targets, &extended, &light);
    }
    for (int i = 0; i < intervals; i++)
        targets[i].basis = depths[i] < 0              ? IPSM_FIXED_DEPTH
                           : by_site                  ? IPSM_MASS_OF_SITE
                           : settings->reference_mass ? IPSM_GIVEN_MASS
                                                      : IPSM_MEAN_MASS;
    return review(&work, &extended, &light, settings, context);
}
