// The change between two draws, which may have some sites in common. It is the difference of their
// means, and has the variance v_1 + v_2 - 2 c. With z as in estimator.c, and d = z - mean of z in
// the site's stratum, each site that both draws have adds to the covariance c
//
//     d_1 d_2 / (1 - 1 / n_1 - 1 / n_2 + k / (n_1 n_2))
//
// where its two strata have n_1 and n_2 sites, and k in common. The divisor makes up for the two
// means. If all sites are revisited, the variance is just that of the mean of their changes.
#include "base/numerics.h"
#include "base/sort.h"
#include "ipsm/samples/design/estimator.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    double deviation; // d
    double count;     // n
} site_term;

// One survey, over all strata or over one main stratum. Its arrays are by site.
typedef struct {
    const ipsm_design_estimates *estimates;
    site_term *terms;
    size_t first, end; // of the sites
} survey_terms;

typedef struct {
    survey_terms later, earlier;
    size_t *partners; // by later site: the earlier one at its place, or SIZE_MAX
    size_t *shared;   // by earlier stratum: the k of the later stratum at hand
} survey_pair;

static int compare_places(const void *a, const void *b)
{
    const ipsm_design_site *first = *(const ipsm_design_site *const *)a,
                           *second = *(const ipsm_design_site *const *)b;
    if (first->x != second->x)
        return first->x < second->x ? -1 : 1;
    return (first->y > second->y) - (first->y < second->y);
}

// `sorted` has room for the earlier sites. A site that counts has coordinates.
static void find_partners(const survey_pair *pair, const ipsm_design_site **sorted)
{
    const ipsm_design_weights *now = &pair->later.estimates->weights,
                              *then = &pair->earlier.estimates->weights;
    size_t count = 0, size = sizeof(const ipsm_design_site *);
    for (size_t s = 0; s < then->design->site_count; s++)
        if (ipsm_site_counts(then, s))
            sorted[count++] = &then->design->sites[s];
    tile_sort((void *)sorted, count, size, compare_places);
    for (size_t s = 0; s < now->design->site_count; s++) {
        const ipsm_design_site *site = &now->design->sites[s], *const *found = NULL;
        if (ipsm_site_counts(now, s))
            found = (const ipsm_design_site *const *)bsearch(
                (const void *)&site, (const void *)sorted, count, size, compare_places);
        pair->partners[s] = found ? (size_t)(*found - then->design->sites) : SIZE_MAX;
    }
}

// The end of the joined strata whose first site this is.
static size_t end_of_group(const survey_terms *survey, size_t first)
{
    const size_t *groups = survey->estimates->weights.groups;
    size_t end = first;
    while (end < survey->end && groups[end] == groups[first])
        end++;
    return end;
}

static void find_terms(survey_terms *survey, const ipsm_main_stratum *only,
                       const ipsm_design_mean *mean)
{
    const ipsm_design_weights *weights = &survey->estimates->weights;
    const ipsm_design *design = weights->design;
    const double *values = survey->estimates->variable.values;
    survey->first = only ? design->strata[only->first_stratum].first_site : 0;
    survey->end = only ? design->strata[only->end_stratum - 1].end_site : design->site_count;
    for (size_t first = survey->first, end; first < survey->end; first = end) {
        end = end_of_group(survey, first);
        double sum = 0, count = 0;
        for (size_t s = first; s < end; s++) {
            sum += survey->terms[s].deviation =
                ipsm_site_counts(weights, s)
                    ? weights->weights[s] * (values[s] - mean->mean) / mean->hectares
                    : 0;
            count += weights->weights[s] > 0;
        }
        for (size_t s = first; count > 0 && s < end; s++)
            survey->terms[s] = (site_term){survey->terms[s].deviation - sum / count, count};
    }
}

// The k of a later site, or NULL if it has no partner among the earlier terms.
static size_t *shared_by(const survey_pair *pair, size_t site)
{
    size_t partner = pair->partners[site];
    return partner >= pair->earlier.first && partner < pair->earlier.end
               ? &pair->shared[pair->earlier.estimates->weights.groups[partner]]
               : NULL;
}

static double covariance(const survey_pair *pair)
{
    double sum = 0;
    for (size_t first = pair->later.first, end; first < pair->later.end; first = end) {
        end = end_of_group(&pair->later, first);
        size_t *shared;
        for (size_t s = first; s < end; s++)
            if ((shared = shared_by(pair, s)))
                *shared = 0;
        for (size_t s = first; s < end; s++)
            if ((shared = shared_by(pair, s)))
                ++*shared;
        for (size_t s = first; s < end; s++) {
            if (!(shared = shared_by(pair, s)))
                continue;
            site_term now = pair->later.terms[s], then = pair->earlier.terms[pair->partners[s]];
            if (now.count > 1 && then.count > 1)
                sum += now.deviation * then.deviation /
                       (1 - 1 / now.count - 1 / then.count +
                        (double)*shared / (now.count * then.count));
        }
    }
    return sum;
}

// Draws with no site in common have Welch's degrees of freedom, and others those of the smaller.
// Where the strata differ, chance can make c too large for any variance, and it is then left out.
static void subtract_mean(ipsm_design_mean *later, const ipsm_design_mean *earlier, double shared)
{
    double first = pow(earlier->standard_error, 2), second = pow(later->standard_error, 2),
           variance = first + second - 2 * shared;
    if (shared != 0)
        later->freedom = fmin(later->freedom, earlier->freedom);
    else if (first + second > 0)
        later->freedom = pow(first + second, 2) /
                         (first * first / earlier->freedom + second * second / later->freedom);
    later->mean -= earlier->mean;
    later->standard_error =
        sqrt(variance >= -1e-9 * (first + second) ? fmax(variance, 0) : first + second);
    later->sites += earlier->sites;
    double margin =
        tile_student_quantile((1 + later->level) / 2, later->freedom) * later->standard_error;
    later->lower = later->mean - margin;
    later->upper = later->mean + margin;
}

// With `now` and `then`, the means are those of these main strata. Means over different land differ
// by more than the change, and so give none.
static void subtract(survey_pair *pair, ipsm_design_mean *later, const ipsm_main_stratum *now,
                     const ipsm_design_mean *earlier, const ipsm_main_stratum *then)
{
    if (!earlier || !(fabs(later->hectares - earlier->hectares) <=
                      IPSM_SAME_AREA * later->hectares +
                          3 * hypot(later->hectares_error, earlier->hectares_error))) {
        later->mean = later->standard_error = later->lower = later->upper = NAN;
        return;
    }
    find_terms(&pair->later, now, later);
    find_terms(&pair->earlier, then, earlier);
    subtract_mean(later, earlier, covariance(pair));
}

bool ipsm_design_subtract(ipsm_design_estimates *later, const ipsm_design_estimates *earlier,
                          tile_arena *arena)
{
    const ipsm_design *now = later->weights.design, *then = earlier->weights.design;
    survey_pair pair = {{later, TILE_NEW(arena, site_term, now->site_count)},
                        {earlier, TILE_NEW(arena, site_term, then->site_count)},
                        TILE_NEW(arena, size_t, now->site_count),
                        TILE_NEW(arena, size_t, then->stratum_count)};
    const ipsm_design_site **sorted = TILE_NEW(arena, const ipsm_design_site *, then->site_count);
    if (arena->failed)
        return false;
    find_partners(&pair, sorted);
    later->earlier = earlier;
    subtract(&pair, &later->stratified, NULL, &earlier->stratified, NULL);
    for (size_t m = 0; m < now->main_count; m++) {
        size_t k = 0;
        while (k < then->main_count && !ipsm_same_name(then->mains[k].name, now->mains[m].name))
            k++;
        subtract(&pair, &later->by_stratum[m], &now->mains[m],
                 k < then->main_count ? &earlier->by_stratum[k] : NULL, &then->mains[k]);
    }
    return true;
}
