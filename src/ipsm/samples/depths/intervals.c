// Takes each profile to the depth intervals, by a spline, a sum or the commonest class, and notes
// the profiles that needed more than that.
#include "ipsm/samples/depths/intervals.h"

#include <cpl_string.h>
#include <math.h>

// A profile that spans this much of an interval is extended over the rest.
static const double LEAST_SHARE = 0.75;
// Leaving out more of the profiles than this would change a map of stocks.
static const double FEW_SHALLOW = 0.1;

// The profile's horizons that have a value and reach below a depth. Of two that overlap, the upper
// one stays.
static size_t collect(const ipsm_harmonising *work, const ipsm_profile *profile,
                      const double *values, double below, ipsm_lines *overlaps)
{
    size_t count = 0;
    for (const ipsm_layer_row *row = profile->rows; row < profile->rows + profile->count; row++) {
        if (isnan(values[row->row]) || row->bottom <= below)
            continue;
        if (count > 0 && row->top < work->horizons[count - 1].bottom)
            ipsm_lines_add(overlaps, ipsm_table_line(work->profiles.horizons, row->row));
        else
            work->horizons[count++] =
                (ipsm_horizon){.top = row->top, .bottom = row->bottom, .value = values[row->row]};
    }
    return count;
}

static double shared_thickness(double top, double bottom, const double *interval)
{
    return fmax(0, fmin(bottom, interval[1]) - fmax(top, interval[0]));
}

// The class that fills most of the interval; on a tie, the upper one.
static double dominant_class(const ipsm_horizon *horizons, size_t count, const double *interval)
{
    double most = 0, class = NAN;
    for (size_t i = 0; i < count; i++) {
        double filled = 0;
        for (size_t k = i; k < count; k++)
            if (horizons[k].value == horizons[i].value)
                filled += shared_thickness(horizons[k].top, horizons[k].bottom, interval);
        class = filled > most ? horizons[i].value : class;
        most = fmax(most, filled);
    }
    return class;
}

// One property or stock on its way from horizons to intervals.
typedef struct {
    ipsm_target column;
    bool stock;
    double least; // of all horizons
    ipsm_lines overlaps, raised, bounded, short_of, extended;
    ipsm_lines shallow;  // end above an interval of a stock
    size_t measured;     // profiles with a value
    double largest_move; // to a bound
} depth_property;

static double profile_end(const ipsm_profile *profile)
{
    double end = -INFINITY;
    for (size_t i = 0; i < profile->count; i++)
        end = fmax(end, profile->rows[i].bottom);
    return end;
}

// Sets *extended if the outermost horizons have to stand for some of the interval.
static double interval_value(const ipsm_harmonising *work, const depth_property *own,
                             const ipsm_profile *profile, size_t count, const double *interval,
                             bool *extended)
{
    if (count == 0)
        return NAN;
    const ipsm_horizon *first = work->horizons, *last = first + count - 1;
    double top = interval[0], bottom = interval[1];
    if (own->stock && work->settings->to_rock)
        bottom = fmin(bottom, profile_end(profile));
    if (bottom <= top)
        return 0;
    double above = fmax(first->top - top, 0), below = fmax(bottom - last->bottom, 0),
           spanned = bottom - top - above - below;
    if (spanned < LEAST_SHARE * (bottom - top) - 1e-9)
        return NAN;
    // Depths that were once stored as floats miss whole numbers by a little.
    *extended = *extended || above + below > 0.01;
    if (own->column.categories)
        return dominant_class(first, count, interval);
    double ends = above * first->value + below * last->value;
    if (own->stock)
        return ends + ipsm_stock_sum(first, count, top, bottom);
    double mean = ipsm_spline_mean(first, count, top, bottom);
    return above + below > 0 ? (ends + spanned * mean) / (bottom - top) : mean;
}

// Fills sample p of each target.
static void harmonise_profile(const ipsm_harmonising *work, depth_property *own, size_t p,
                              ipsm_target *targets)
{
    const ipsm_sample_settings *settings = work->settings;
    const ipsm_profile *profile = &work->profiles.items[p];
    const ipsm_target *column = &own->column;
    bool raised = false, bounded = false, short_of = false, extended = false, shallow = false;
    size_t count = 0;
    for (int i = 0; i < work->intervals; i++) {
        const double *interval = &work->depths[i];
        // Litter lies above 0 cm. It is another material, and must not bend the soil's curve.
        if (i == 0 || (interval[0] >= 0 && interval[-1] < 0)) {
            count = collect(work, profile, column->values, interval[0] < 0 ? -INFINITY : 0,
                            i == 0 ? &own->overlaps : &(ipsm_lines){0});
            ipsm_spline_fit(work->horizons, count,
                            settings->lambda == IPSM_UNSET ? 0.1 : settings->lambda);
        }
        double value = interval_value(work, own, profile, count, interval, &extended);
        bool lacking = count > 0 && isnan(value);
        short_of = short_of ||
                   (lacking && (own->stock ||
                                shared_thickness(work->horizons->top,
                                                 work->horizons[count - 1].bottom, interval) > 0));
        shallow =
            shallow || (lacking && profile_end(profile) < interval[1] && profile->site.cell >= 0);
        if (value < 0 && own->least >= 0) {
            value = INFINITY;
            for (size_t k = 0; k < count; k++)
                value = fmin(value, work->horizons[k].value);
            raised = true;
        }
        if (column->bounded && (value < column->lowest || value > column->highest)) {
            double bound = value < column->lowest ? column->lowest : column->highest;
            own->largest_move = fmax(own->largest_move, fabs(value - bound));
            value = bound;
            bounded = true;
        }
        targets[i].values[p] = value;
    }
    own->measured += count > 0 && profile->site.cell >= 0;
    ipsm_lines *const lists[] = {extended ? &own->extended : NULL, shallow ? &own->shallow : NULL,
                                 raised ? &own->raised : NULL, bounded ? &own->bounded : NULL,
                                 short_of ? &own->short_of : NULL};
    for (size_t i = 0; i < TILE_COUNT(lists); i++)
        if (lists[i])
            ipsm_lines_add(lists[i], profile->site.line);
}

static void note_profiles(const ipsm_harmonising *work, const depth_property *own,
                          const ipsm_table *table, const ipsm_lines *lines, const char *what)
{
    if (lines->count > 0)
        tile_note(work->context->observer, "profiles_noted(file, target, count, _, reason, lines)",
                  "%s: for %s, %zu %s %s (%s)", table->path, own->column.name, lines->count,
                  lines == &own->overlaps ? (lines->count == 1 ? "row" : "rows")
                                          : (lines->count == 1 ? "profile" : "profiles"),
                  what, lines->text);
}

tile_status ipsm_harmonise(const ipsm_harmonising *work, const ipsm_target *column, bool stock,
                           ipsm_target *targets)
{
    depth_property *own = &(depth_property){*column, stock};
    const ipsm_profiles *profiles = &work->profiles;
    own->least = INFINITY;
    for (size_t row = 0; row < profiles->horizons->rows; row++)
        own->least = fmin(own->least, own->column.values[row]);
    for (size_t p = 0; p < profiles->count; p++)
        harmonise_profile(work, own, p, targets);
    if (own->stock && !work->settings->to_rock && !work->settings->drop_shallow &&
        own->shallow.count > 2 && (double)own->shallow.count > FEW_SHALLOW * (double)own->measured)
        return tile_fail_as(work->context->error,
                            "profiles_shallow(file, count, profiles, depth, target, lines)",
                            "%s: %zu of %zu profiles end well above the %g cm of %s (%s). If they "
                            "end on rock, add --to-rock. "
                            "If deeper soil was not sampled, add --drop-shallow",
                            profiles->sites->path, own->shallow.count, own->measured,
                            work->depths[work->intervals], own->column.name, own->shallow.text);
    note_profiles(work, own, profiles->horizons, &own->overlaps,
                  "left out for overlapping the horizon above");
    note_profiles(work, own, profiles->sites, &own->raised,
                  "took their least value where the spline dips below 0");
    note_profiles(work, own, profiles->sites, &own->bounded,
                  CPLSPrintf("moved to the bounds, by at most %.3g", own->largest_move));
    note_profiles(work, own, profiles->sites, &own->extended,
                  "extended over the last quarter or less of an interval");
    note_profiles(work, own, profiles->sites, &own->short_of,
                  "left out of an interval of which they span less than three quarters");
    return TILE_OK;
}
