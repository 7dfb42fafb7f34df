// Plans a stratified sample. Stratum h has the share W_h of the area, the variance S_h^2 and n_h
// sites.
//
//     standard error     e = sqrt(sum(W_h^2 S_h^2 / n_h))
//     margin of a mean   t((1 + level) / 2) e
//     detectable change  (t((1 + level) / 2) + t(power)) e, where S_h^2 is that of a difference
//
// Each further site goes to the stratum with the greatest W_h S_h / sqrt(n_h (n_h + 1)), which
// gives the least e in whole numbers. Allocation by area takes all S_h to be equal.
//
// Wright (2012), The American Statistician 66, 217-224. Cochran (1977), Sampling Techniques, 5.5.
#include "ipsm/samples/design/allocation.h"

#include "base/memory.h"
#include "base/numerics.h"

#include <math.h>

// False if every cell has a site.
static bool add_site(const ipsm_sampling_plan *plan)
{
    ipsm_planned_stratum *best = NULL;
    double most = 0;
    for (ipsm_planned_stratum *own = plan->strata; own < plan->strata + plan->count; own++) {
        double variance = plan->settings->allocation == IPSM_BY_VARIANCE
                              ? own->variances[IPSM_STRATIFIED_MEAN]
                              : 1,
               gain = own->hectares * own->hectares * variance /
                      (double)(own->sites * (own->sites + 1));
        if ((int64_t)own->sites < own->cells && (!best || gain > most)) {
            best = own;
            most = gain;
        }
    }
    if (best)
        best->sites++;
    return best;
}

size_t ipsm_allocate(const ipsm_sampling_plan *plan, size_t wanted)
{
    size_t count = 0;
    for (ipsm_planned_stratum *own = plan->strata; own < plan->strata + plan->count; own++)
        count += own->sites = (size_t)TILE_MIN(own->cells, 2);
    while (count < wanted && add_site(plan))
        count++;
    return count;
}

static double standard_error(const ipsm_sampling_plan *plan, ipsm_aim aim)
{
    double hectares = 0, sum = 0;
    for (const ipsm_planned_stratum *own = plan->strata; own < plan->strata + plan->count; own++) {
        hectares += own->hectares;
        sum += own->hectares * own->hectares * own->variances[aim] / (double)own->sites;
    }
    return sqrt(sum) / hectares;
}

double ipsm_expected_margin(const ipsm_sampling_plan *plan, ipsm_aim aim)
{
    const ipsm_stratified_settings *settings = plan->settings;
    double freedom = 0;
    for (const ipsm_planned_stratum *own = plan->strata; own < plan->strata + plan->count; own++)
        freedom += (double)(own->sites - ipsm_part_count(settings, own->sites));
    double errors = tile_student_quantile((1 + settings->level) / 2, freedom);
    if (aim >= IPSM_CHANGE_AT_NEW_SITES)
        errors += tile_student_quantile(settings->power, freedom);
    return errors * standard_error(plan, aim);
}

double ipsm_sites_needed(const ipsm_sampling_plan *plan, ipsm_aim aim, double margin)
{
    size_t count = ipsm_allocate(plan, 0);
    // No interval is narrower than the normal one, which is quicker to find.
    double least_errors = tile_normal_quantile((1 + plan->settings->level) / 2);
    for (;; count++) {
        if (least_errors * standard_error(plan, aim) <= margin &&
            ipsm_expected_margin(plan, aim) <= margin)
            return (double)count;
        // Past what can be drawn, the margin is taken to fall with the root of the sites.
        if (count >= IPSM_MOST_DRAWN_SITES || !add_site(plan))
            return ceil((double)count * pow(ipsm_expected_margin(plan, aim) / margin, 2));
    }
}
