// Chooses sites under a method that knows how its errors go together. A sample at a site takes from
// every cell's error the part that the two share.
#include "ipsm/commands/suggest/purposive.h"

#include <math.h>

enum {
    MOST_CELLS = 2000,
    MOST_CANDIDATES = 1000,
    MOST_SITES = MOST_CANDIDATES / 2
};

typedef struct {
    const ipsm_sample *candidates;
    size_t candidate_count, count; // the cells that judge them follow the candidates
    double *covariance, noise;
    double *scales; // by cell: what turns its squared error into the target's units
    bool *taken;    // by candidate: it is a site, or too near to one
} site_errors;

// By how much the mean squared error of the cells would fall.
static double fall_of(const site_errors *own, size_t candidate)
{
    const double *row = own->covariance + candidate * own->count;
    double sum = 0;
    for (size_t i = own->candidate_count; i < own->count; i++)
        sum += row[i] * row[i] * own->scales[i];
    return sum / (row[candidate] + own->noise);
}

// Only the candidates' rows are needed later.
static void take(site_errors *own, size_t site)
{
    const double *shared = own->covariance + site * own->count;
    own->taken[site] = true;
    for (size_t c = 0; c < own->candidate_count; c++) {
        double *row = own->covariance + c * own->count,
               part = shared[c] / (shared[site] + own->noise);
        for (size_t i = 0; !own->taken[c] && i < own->count; i++)
            row[i] -= part * shared[i];
    }
}

static double choose(site_errors *own, ipsm_site_choice *choice)
{
    double squares = 0;
    for (size_t i = own->candidate_count; i < own->count; i++)
        squares += (own->covariance[i * own->count + i] + own->noise) * own->scales[i];
    double before = sqrt(squares);
    size_t wanted = choice->count;
    for (choice->count = 0; choice->count < wanted; choice->count++) {
        size_t best = 0;
        double most = 0;
        for (size_t c = 0; c < own->candidate_count; c++) {
            double fall = own->taken[c] ? 0 : fall_of(own, c);
            best = fall > most ? c : best;
            most = fmax(most, fall);
        }
        if (most == 0)
            break;
        choice->sites[choice->count] = (ipsm_suggested_site){
            &own->candidates[best], sqrt(squares) - sqrt(fmax(squares - most, 0))};
        squares = fmax(squares - most, 0);
        for (size_t c = 0; c < own->candidate_count; c++)
            own->taken[c] |= ipsm_too_near(choice, &own->candidates[c], &own->candidates[best]);
        take(own, best);
    }
    return before;
}

// An error in a logarithm counts for as much as the value that it multiplies.
static tile_status find_errors(site_errors *own, const ipsm_fit *fit, const ipsm_sample *cells,
                               tile_arena *arena)
{
    size_t first = own->candidate_count, judging = own->count - first;
    const ipsm_sample *parts[2] = {ipsm_fit_narrow(fit, own->candidates, first, arena),
                                   ipsm_fit_narrow(fit, cells, judging, arena)},
                      **listed = TILE_NEW(arena, const ipsm_sample *, own->count);
    ipsm_estimate *estimates = TILE_NEW(arena, ipsm_estimate, judging);
    own->covariance = TILE_NEW(arena, double, own->count * own->count);
    own->scales = TILE_NEW(arena, double, own->count);
    own->taken = TILE_NEW(arena, bool, first);
    if (arena->failed)
        return tile_no_memory(fit->error);
    for (size_t i = 0; i < own->count; i++)
        listed[i] = i < first ? &parts[0][i] : &parts[1][i - first];
    TILE_TRY(ipsm_fit_predict(fit, cells, judging, estimates));
    for (size_t i = 0; i < judging; i++)
        own->scales[first + i] =
            (fit->targets->logged ? pow(estimates[i].predicted, 2) : 1) / (double)judging;
    return fit->method->error_covariance(fit, 0, listed, own->count, own->covariance, &own->noise,
                                         fit->error);
}

tile_status ipsm_choose_by_error(ipsm_inputs *inputs, const ipsm_fit *fit, ipsm_subset candidates,
                                 ipsm_subset cells, ipsm_site_choice *choice, double *before)
{
    if (choice->count > MOST_SITES)
        return tile_misuse(fit->error, "--method %s suggests at most %d sites", fit->method->name,
                           MOST_SITES);
    candidates.count = TILE_MIN(candidates.count, MOST_CANDIDATES);
    cells.count = TILE_MIN(cells.count, MOST_CELLS);
    site_errors own = {ipsm_subset_sites(inputs, candidates, inputs->count + 1), candidates.count,
                       candidates.count + cells.count};
    const ipsm_sample *judging = ipsm_subset_sites(inputs, cells, inputs->count + 1);
    if (!own.candidates || !judging)
        return tile_no_memory(fit->error);
    tile_arena arena = {0};
    tile_status status = find_errors(&own, fit, judging, &arena);
    if (status == TILE_OK)
        *before = choose(&own, choice);
    tile_arena_clear(&arena);
    return status;
}
