// Finds the sites nearest to a region, whose first cells serve as its anchors. A site's distance is
// that to the nearest anchor. If the first anchor has enough sites within c, and the other anchors
// lie within D of it, then all the sites that are sought lie within c + D of it. So a small region
// costs the same among any number of sites.
#include "base/sort.h"
#include "ipsm/methods/kriging/kriging.h"

#include <math.h>

enum {
    ANCHORS = 64
};

typedef struct {
    double squared_distance;
    size_t site;
} near_site;

typedef struct {
    const ipsm_gp *gp;
    const ipsm_missingness *pattern;
    tile_kdtree anchors;
    near_site *found;
    size_t *count;
} near_search;

static bool has_value(size_t site, const void *context)
{
    return ((const near_search *)context)->pattern->noise[site] > 0;
}

// It accepts no site, so that the tree offers it all that are within reach.
static bool collect(size_t site, const void *context)
{
    const near_search *search = context;
    const float *place = search->gp->samples[site]->place;
    tile_neighbour anchor;
    if (has_value(site, context) &&
        tile_kdtree_nearest(&search->anchors,
                            &(tile_kdquery){{place[0], place[1], place[2]}, INFINITY}, 1, &anchor))
        search->found[(*search->count)++] = (near_site){anchor.squared_distance, site};
    return false;
}

static int compare_near(const void *a, const void *b)
{
    const near_site *first = a, *second = b;
    if (first->squared_distance != second->squared_distance)
        return first->squared_distance < second->squared_distance ? -1 : 1;
    return (first->site > second->site) - (first->site < second->site);
}

size_t *ipsm_sites_near(const ipsm_gp *gp, const ipsm_missingness *pattern, const ipsm_sites *cells,
                        size_t most, tile_arena *arena)
{
    size_t count = 0, *sites = TILE_NEW(arena, size_t, most);
    near_search search = {gp, pattern, .found = TILE_NEW(arena, near_site, pattern->count), &count};
    tile_neighbour *nearest = TILE_NEW(arena, tile_neighbour, most);
    if (arena->failed ||
        !tile_kdtree_start(&search.anchors, TILE_MIN(cells->count, ANCHORS), arena))
        return NULL;
    tile_kdquery query = {.squared_reach = INFINITY, .accepts = has_value, .context = &search};
    double farthest = 0;
    for (size_t i = 0; i < search.anchors.count; i++) {
        for (size_t axis = 0; axis < IPSM_AXES; axis++) {
            search.anchors.points[i].at[axis] = cells->places[axis * cells->count + i];
            query.at[axis] = cells->places[axis * cells->count];
        }
        farthest = fmax(farthest, tile_squared_distance(query.at, search.anchors.points[i].at));
    }
    tile_kdtree_build(&search.anchors);
    tile_kdtree_nearest(&gp->tree, &query, most, nearest);
    // The margin allows for rounding.
    query.squared_reach = 1.001 * pow(sqrt(nearest[most - 1].squared_distance) + sqrt(farthest), 2);
    query.accepts = collect;
    tile_kdtree_nearest(&gp->tree, &query, 1, nearest);
    tile_sort(search.found, count, sizeof *search.found, compare_near);
    for (size_t i = 0; i < most; i++)
        sites[i] = search.found[i].site;
    return sites;
}
