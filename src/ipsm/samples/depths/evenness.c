// A stock takes a horizon for even where it extends it, and where it cuts it without a curve to go
// by. If the stock v in a cm really falls by the share k with each cm, then the stock from the top
// of a horizon of thickness L down to u is too high by
//
//     e = k v u (u - L) / 2
//
// The curve of mass.c errs less, but still does in thick horizons. Such errors cancel in a change
// if both surveys are cut and extended alike. Otherwise the change is off by the mean stock, times
// the difference between the surveys in the mean of e / stock.
//
//     errors   profiles x depths   e at the limits of the intervals
#include "ipsm/samples/depths/evenness.h"

#include "ipsm/samples/times/times.h"

#include <math.h>

// The k of a content that halves in 30 cm, as organic carbon often does.
static const double FALL = 0.023;
// A bias matters if it passes both of these shares: of the change's standard error, and of the
// change.
static const double OF_ERROR = 0.5, OF_CHANGE = 0.05;
// Below this share of the stock, which laboratories differ by anyway, a bias must be half of the
// change.
static const double SMALL = 0.01;
// Below this share, it is lost in the rounding of the values.
static const double ROUNDING = 0.002;

double ipsm_usual_stock_below(double depth)
{
    return exp(-FALL * depth);
}

static double error_at(const ipsm_profile *profile, const double *values, double depth,
                       bool to_rock)
{
    const ipsm_layer_row *used = NULL;
    for (const ipsm_layer_row *row = profile->rows; row < profile->rows + profile->count; row++) {
        if (isnan(values[row->row]) || row->bottom <= 0 || (used && row->top < used->bottom))
            continue;
        // A gap is bridged from both sides.
        if (used && depth <= row->top && depth >= used->bottom)
            return 0;
        used = !used || depth > row->top ? row : used;
    }
    if (!used || depth < 0 || (to_rock && depth > used->bottom))
        return 0;
    return FALL * values[used->row] * (depth - used->top) * (depth - used->bottom) / 2;
}

double *ipsm_evenness_errors(const ipsm_harmonising *work, const ipsm_stock *stock)
{
    size_t width = (size_t)work->intervals + 1, count = work->profiles.count * width;
    double *errors = TILE_NEW(work->arena, double, count);
    for (size_t at = 0; errors && at < count; at++)
        errors[at] = error_at(&work->profiles.items[at / width], stock->column.values,
                              work->depths[at % width], work->settings->to_rock);
    return errors;
}

typedef struct {
    double count, mean, squares;
} running_mean;

// Of some profiles, or of the differences between visits.
typedef struct {
    running_mean stock, share; // the share is e / stock
} stock_means;

static void add_value(running_mean *running, double value)
{
    double step = value - running->mean;
    running->mean += step / ++running->count;
    running->squares += step * (value - running->mean);
}

static void add_stock(stock_means *means, double stock, double share)
{
    add_value(&means->stock, stock);
    add_value(&means->share, share);
}

static double variance_of_mean(const running_mean *running)
{
    return running->count > 1 ? running->squares / (running->count - 1) / running->count : 0;
}

// The bias of a change, or 0 if it does not matter. `visits` has two for each point, and
// `errors` begins with the top of the first profile's interval.
static double find_bias(const ipsm_samples *samples, const double *stocks, const double *errors,
                        size_t width, const size_t *points, stock_means *visits)
{
    stock_means surveys[2] = {0}, pairs = {0}, none = {0};
    memset(visits, 0, 2 * samples->count * sizeof *visits);
    for (size_t p = 0; p < samples->count; p++) {
        const ipsm_sample *sample = &samples->items[p];
        if (!(stocks[p] > 0) || sample->cell < 0 ||
            !ipsm_survey_is_wanted(samples->times, sample->survey))
            continue;
        size_t later = sample->survey == samples->times->to;
        double share = (errors[p * width + 1] - errors[p * width]) / stocks[p];
        add_stock(&surveys[later], stocks[p], share);
        add_stock(&visits[2 * points[p] + later], stocks[p], share);
    }
    for (const stock_means *site = visits; site < visits + 2 * samples->count; site += 2)
        if (site[0].stock.count > 0 && site[1].stock.count > 0)
            add_stock(&pairs, site[1].stock.mean - site[0].stock.mean,
                      site[1].share.mean - site[0].share.mean);
    bool paired = 2 * pairs.stock.count >= fmin(surveys[0].stock.count, surveys[1].stock.count);
    const stock_means *from = paired ? &none : &surveys[0], *to = paired ? &pairs : &surveys[1];
    double share = to->share.mean - from->share.mean, bias = share * surveys[0].stock.mean;
    double error = sqrt(variance_of_mean(&from->stock) + variance_of_mean(&to->stock));
    // Errors that only scatter are part of the standard error.
    bool systematic =
        fabs(share) >
        fmax(ROUNDING, 2 * sqrt(variance_of_mean(&from->share) + variance_of_mean(&to->share)));
    double borne =
        (fabs(share) < SMALL ? 0.5 : OF_CHANGE) * fabs(to->stock.mean - from->stock.mean);
    return systematic && fabs(bias) > fmax(OF_ERROR * error, borne) ? bias : 0;
}

tile_status ipsm_evenness_check(const ipsm_harmonising *work, const ipsm_samples *samples,
                                const ipsm_stock *stock, const ipsm_target *targets)
{
    const size_t *points = ipsm_number_points(samples->items, samples->count, work->arena);
    stock_means *visits = TILE_NEW(work->arena, stock_means, 2 * samples->count);
    if (!points || !visits)
        return tile_no_memory(work->context->error);
    for (int i = 0; i < work->intervals; i++) {
        double bias = find_bias(samples, targets[i].values, stock->errors + i,
                                (size_t)work->intervals + 1, points, visits);
        if (bias != 0)
            return tile_fail_as(
                work->context->error, "surveys_cut_unalike(file, target, _, bias, unit, _)",
                "%s: for %s, one survey has more soil than the other added below its cores, or cut "
                "from a layer that is too thick to show how the content falls with depth. That "
                "could give a false %s of about %.2g %s. %s",
                samples->path, targets[i].name, bias > 0 ? "gain" : "loss", fabs(bias),
                targets[i].unit,
                work->settings->fixed_depth
                    ? "Give --depths at which the layers of both surveys end, or leave out "
                      "--fixed-depth and give --depths that both reach"
                    : "If the cores have several layers, give --depths or a --reference-mass that "
                      "both surveys reach, near the end of a layer; ipsm extract lists the masses. "
                      "Cores of one layer need --fixed-depth, at the depth where they end, which "
                      "counts compaction as a gain");
    }
    return TILE_OK;
}
