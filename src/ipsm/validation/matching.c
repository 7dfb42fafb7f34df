// Folds that are as far from their training sites as the map's cells are from the samples: k-fold
// nearest neighbour distance matching (kNNDM; Linnenbrink et al. 2024).
//
// The sites are clustered ever more finely, and each clustering is shared out among the folds.
// Random folds are a candidate too. The candidate with the least Wasserstein distance W wins:
//
//     W = mean over probabilities q of |quantile q of of_map - quantile q of of_folds|
//
//     of_map     cells         from a cell of the map to the nearest site
//     of_folds   tried sites   from a site to the nearest site of another fold
//
// The n sites are packed into boxes of about sqrt(n) neighbours. Most boxes are too far away to
// matter, or lie wholly in the fold that is held out, so a search looks into only a few.
#include "base/sort.h"
#include "ipsm/validation/folds.h"

#include <math.h>
#include <string.h>

enum {
    MOST_CLUSTERS = 2000,
    MOST_TRIED = 1000 // sites whose distances stand for all
};

static const size_t NO_FOLD = SIZE_MAX, SEVERAL_FOLDS = SIZE_MAX - 1;

typedef struct {
    float place[IPSM_AXES];
    float from_centre;    // the squared distance to its cluster's centre
    size_t number;        // among the sites, from west to east
    size_t cluster, fold; // the fold is that of the candidate
} boxed_site;

typedef struct {
    float low[IPSM_AXES], high[IPSM_AXES];
    boxed_site *first, *end;
    const boxed_site *farthest; // from its centre
    size_t fold;                // of all its sites, or SEVERAL_FOLDS
} site_box;

typedef struct {
    ipsm_folds *folds;
    ipsm_fold_site *sites;
    boxed_site *boxed;           // box by box
    const boxed_site **numbered; // by number
    site_box *boxes;
    size_t box_count;
    const boxed_site **centres; // from west to east
    size_t cluster_count;
    size_t *cluster_folds;    // by cluster: its fold
    size_t *sizes;            // by fold: its number of sites
    float *of_map, *of_folds; // distances, sorted
    double least_mismatch;
} matching;

static int south_to_north(const void *a, const void *b, void *context)
{
    const ipsm_fold_site *sites = context;
    double first = sites[((const boxed_site *)a)->number].y,
           second = sites[((const boxed_site *)b)->number].y;
    return (first > second) - (first < second);
}

static void add_box(matching *matcher, boxed_site *first, boxed_site *end)
{
    site_box *box = &matcher->boxes[matcher->box_count++];
    *box = (site_box){.first = first, .end = end, .farthest = first};
    memcpy(box->low, first->place, sizeof box->low);
    memcpy(box->high, first->place, sizeof box->high);
    for (const boxed_site *site = first; site < end; site++) {
        matcher->numbered[site->number] = site;
        box->farthest = site->number < box->farthest->number ? site : box->farthest;
        for (int axis = 0; axis < IPSM_AXES; axis++) {
            box->low[axis] = TILE_MIN(box->low[axis], site->place[axis]);
            box->high[axis] = TILE_MAX(box->high[axis], site->place[axis]);
        }
    }
}

// Cuts the sites into `side` strips from west to east, and each strip into as many boxes.
static void pack_boxes(matching *matcher, size_t side)
{
    size_t count = matcher->folds->sites;
    for (size_t i = 0; i < count; i++) {
        const float *place = matcher->sites[i].place;
        matcher->boxed[i] = (boxed_site){
            {place[0], place[1], place[2]}, INFINITY, i, .fold = matcher->sites[i].fold};
    }
    for (size_t strip = 0; strip < side; strip++) {
        size_t start = count * strip / side, length = count * (strip + 1) / side - start;
        boxed_site *first = matcher->boxed + start;
        tile_sort_with(first, length, sizeof *first, south_to_north, matcher->sites);
        for (size_t i = 0; i < side; i++)
            add_box(matcher, first + length * i / side, first + length * (i + 1) / side);
    }
}

// Rounding keeps the order of numbers, so no site seems nearer than its box.
static float squared_to_box(const site_box *box, const float *place)
{
    float nearest[IPSM_AXES];
    for (int axis = 0; axis < IPSM_AXES; axis++) {
        float above_low = TILE_MAX(place[axis], box->low[axis]);
        nearest[axis] = TILE_MIN(above_low, box->high[axis]);
    }
    return ipsm_squared_distance(place, nearest);
}

static float squared_to_training_site(const site_box *box, const float *place, size_t held_out)
{
    float least = INFINITY;
    for (const boxed_site *site = box->first; site < box->end; site++) {
        float square = ipsm_squared_distance(place, site->place);
        least = square < least && site->fold != held_out ? square : least;
    }
    return least;
}

// The distance from a place to the nearest site that is not in this fold. The nearest box goes
// first, since what it holds rules out most others.
static float distance_from(const matching *matcher, const float *place, size_t held_out)
{
    const site_box *end = matcher->boxes + matcher->box_count, *nearest = matcher->boxes;
    float least = INFINITY;
    for (const site_box *box = matcher->boxes; box < end; box++) {
        float square = box->fold == held_out ? INFINITY : squared_to_box(box, place);
        nearest = square < least ? box : nearest;
        least = TILE_MIN(least, square);
    }
    least = squared_to_training_site(nearest, place, held_out);
    for (const site_box *box = matcher->boxes; box < end; box++)
        if (box != nearest && box->fold != held_out && squared_to_box(box, place) < least)
            least = fminf(least, squared_to_training_site(box, place, held_out));
    return sqrtf(least);
}

// Gives the sites the candidate folds, if their Wasserstein distance is the least so far.
static void try_candidate(matching *matcher)
{
    ipsm_folds *folds = matcher->folds;
    for (site_box *box = matcher->boxes; box < matcher->boxes + matcher->box_count; box++) {
        box->fold = box->first->fold;
        for (const boxed_site *site = box->first; site < box->end && box->fold == box->first->fold;
             site++)
            box->fold = site->fold == box->fold ? box->fold : SEVERAL_FOLDS;
    }
    size_t tried = TILE_MIN(folds->sites, MOST_TRIED);
    for (size_t i = 0; i < tried; i++) {
        const boxed_site *site = matcher->numbered[i * folds->sites / tried];
        matcher->of_folds[i] = distance_from(matcher, site->place, site->fold);
    }
    tile_sort_floats(matcher->of_folds, tried);
    double mismatch = 0;
    for (size_t i = 0; i < folds->cell_count; i++)
        mismatch += fabsf(matcher->of_map[i] - matcher->of_folds[i * tried / folds->cell_count]);
    if (mismatch >= matcher->least_mismatch)
        return;
    matcher->least_mismatch = mismatch;
    folds->fold_median = matcher->of_folds[tried / 2] * folds->unit;
    for (const boxed_site *site = matcher->boxed; site < matcher->boxed + folds->sites; site++)
        matcher->sites[site->number].fold = site->fold;
}

// Of two sites that are equally far from their centres, the western one counts as farther.
static const boxed_site *farther(const boxed_site *a, const boxed_site *b)
{
    if (a->from_centre != b->from_centre)
        return a->from_centre > b->from_centre ? a : b;
    return a->number < b->number ? a : b;
}

// The site that is farthest from all centres becomes one, so natural clusters stay whole longest.
// False if every site lies at a centre.
static bool add_cluster(matching *matcher)
{
    site_box *end = matcher->boxes + matcher->box_count;
    const boxed_site *centre = matcher->boxes->farthest;
    for (const site_box *box = matcher->boxes; box < end; box++)
        centre = farther(centre, box->farthest);
    if (centre->from_centre == 0)
        return false;
    for (site_box *box = matcher->boxes; box < end; box++) {
        if (squared_to_box(box, centre->place) >= box->farthest->from_centre)
            continue;
        box->farthest = box->first;
        for (boxed_site *site = box->first; site < box->end; site++) {
            float square = ipsm_squared_distance(site->place, centre->place);
            if (square < site->from_centre) {
                site->from_centre = square;
                site->cluster = matcher->cluster_count;
            }
            box->farthest = farther(box->farthest, site);
        }
    }
    size_t at = matcher->cluster_count++;
    for (; at > 0 && matcher->centres[at - 1]->number > centre->number; at--)
        matcher->centres[at] = matcher->centres[at - 1];
    matcher->centres[at] = centre;
    return true;
}

// Clusters take the folds in turn from west to east, so that neighbours are in different ones.
// False if a fold is empty, or has more than half of the sites where there are more than two folds.
static bool share_out(matching *matcher)
{
    const ipsm_folds *folds = matcher->folds;
    for (size_t i = 0, turn = 0; i < matcher->cluster_count; i++) {
        turn = turn + 1 < folds->count ? turn + 1 : 0;
        matcher->cluster_folds[matcher->centres[i]->cluster] = turn;
    }
    for (size_t fold = 0; fold < folds->count; fold++)
        matcher->sizes[fold] = 0;
    for (boxed_site *site = matcher->boxed; site < matcher->boxed + folds->sites; site++) {
        site->fold = matcher->cluster_folds[site->cluster];
        matcher->sizes[site->fold]++;
    }
    for (size_t fold = 0; fold < folds->count; fold++)
        if (matcher->sizes[fold] == 0 ||
            (folds->count > 2 && matcher->sizes[fold] > folds->sites / 2))
            return false;
    return true;
}

static void match(matching *matcher)
{
    ipsm_folds *folds = matcher->folds;
    for (size_t i = 0; i < folds->cell_count; i++)
        matcher->of_map[i] = distance_from(matcher, folds->cells[i].place, NO_FOLD);
    tile_sort_floats(matcher->of_map, folds->cell_count);
    folds->map_median = matcher->of_map[folds->cell_count / 2] * folds->unit;
    try_candidate(matcher);
    for (size_t wanted = folds->count; wanted <= TILE_MIN(folds->sites, MOST_CLUSTERS);
         wanted += wanted / 8 + 1) {
        while (matcher->cluster_count < wanted && add_cluster(matcher))
            continue;
        if (share_out(matcher))
            try_candidate(matcher);
    }
}

bool ipsm_folds_match(ipsm_folds *folds, ipsm_fold_site *sites)
{
    tile_arena arena = {0};
    size_t side = (size_t)sqrt(sqrt((double)folds->sites));
    matching matcher = {.folds = folds,
                        .sites = sites,
                        .boxed = TILE_NEW(&arena, boxed_site, folds->sites),
                        .numbered = TILE_NEW(&arena, const boxed_site *, folds->sites),
                        .boxes = TILE_NEW(&arena, site_box, side * side),
                        .centres = TILE_NEW(&arena, const boxed_site *, MOST_CLUSTERS),
                        .cluster_folds = TILE_NEW(&arena, size_t, MOST_CLUSTERS),
                        .sizes = TILE_NEW(&arena, size_t, folds->count),
                        .of_map = TILE_NEW(&arena, float, folds->cell_count + 1),
                        .of_folds = TILE_NEW(&arena, float, MOST_TRIED),
                        .least_mismatch = INFINITY};
    bool enough = !arena.failed;
    if (enough) {
        pack_boxes(&matcher, side);
        match(&matcher);
    }
    tile_arena_clear(&arena);
    return enough;
}
