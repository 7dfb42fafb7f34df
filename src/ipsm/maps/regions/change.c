// Judges a change by its interval. With z the quantiles of the normal distribution, the error is
// taken to be normal, and as wide as the interval says:
//
//     error      = half the interval / z((1 + level) / 2)
//     detectable = half the interval + z(power) * error
//     exceeded   = mean - z(probability) * error
//
// Reference: Brus (2022), Spatial Sampling with R, chapter 12.
#include "ipsm/maps/regions/change.h"

#include "base/numerics.h"

#include <math.h>

// It goes by the limit on the side of 0, so that the probability passes the limit's own just where
// that limit passes 0.
double ipsm_gain_probability(ipsm_figure figure, double z)
{
    double reach = figure.value > 0 ? figure.value - figure.lower : figure.upper - figure.value;
    return figure.value == 0 && reach >= 0 ? 0.5 : tile_normal_share(z * figure.value / reach);
}

ipsm_verdict ipsm_change_judge(ipsm_figure mean, double level, double probability)
{
    if (!(level > 0 && mean.upper >= mean.lower))
        return (ipsm_verdict){mean, false, NAN, NAN, NAN};
    double z = tile_normal_quantile((1 + level) / 2), half = (mean.upper - mean.lower) / 2;
    return (ipsm_verdict){
        mean, mean.lower > 0 || mean.upper < 0, half + tile_normal_quantile(IPSM_POWER) * half / z,
        mean.value - tile_normal_quantile(probability) * half / z, ipsm_gain_probability(mean, z)};
}

ipsm_survey_figures ipsm_surveys_compare(const ipsm_samples *samples, const ipsm_target *target)
{
    ipsm_survey_figures figures = {0};
    for (size_t i = 0; i < samples->count; i++) {
        int survey = samples->items[i].survey, later = survey == target->times->to;
        if (isnan(target->visits[i]) || !ipsm_survey_is_wanted(target->times, survey))
            continue;
        figures.counts[later]++;
        figures.means[later] += target->visits[i];
        figures.reference_mass += target->masses ? target->masses[i].reference : NAN;
        figures.revisited += isnan(target->values[i]) ? 0 : 1;
        figures.paired_change += isnan(target->values[i]) ? 0 : target->values[i];
    }
    for (int later = 0; later < 2; later++)
        figures.means[later] /= (double)figures.counts[later];
    figures.reference_mass /= (double)(figures.counts[0] + figures.counts[1]);
    figures.paired_change =
        figures.revisited ? figures.paired_change / (double)figures.revisited : NAN;
    return figures;
}
