// Chooses the inducing sites, and lays a mesh over the sites so that its squares hold similar
// numbers of them. solve.c says how both are used.
//
// The mesh lies in the plane of the places' first two principal components, and its lines are
// quantiles along them. A place at the fractions (s, t) of its square blends the four corners with
// the bilinear shares (1 - s)(1 - t), s (1 - t), (1 - s) t and s t.
//
//     axes      2 x IPSM_AXES
//     lines     2 x (squares + 1)
//     near      a list for each node     the sites whose residuals it kriges
//     entries   a list for each square   the inducing sites, and the near sites of its corners
#include "base/kdtree.h"
#include "base/numerics.h"
#include "base/random.h"
#include "base/sort.h"
#include "ipsm/methods/kriging/rows.h"

#include <math.h>
#include <stdlib.h>

enum {
    FEWEST_INDUCING = 224,
    MOST_FOR_SITES = 448,
    MOST_INDUCING = 1024,
    SITES_FOR_INDUCING = 32,
    SITES_IN_SQUARE = 48,
    MOST_SQUARES = 12000,
    FEWEST_NEAR = 4 * SITES_IN_SQUARE, // sites near a node
    MOST_NEAR = 2000
};

_Static_assert((int)IPSM_AXES == TILE_KD_AXES, "places must fit the k-d tree");

static float along(const ipsm_mesh *mesh, int axis, const float place[IPSM_COORDINATES])
{
    float position = 0;
    for (int k = 0; k < IPSM_AXES; k++)
        position += mesh->axes[axis][k] * place[k];
    return position;
}

size_t ipsm_mesh_locate(const ipsm_mesh *mesh, const float place[IPSM_COORDINATES],
                        float shares[IPSM_CORNERS])
{
    int index[2] = {0};
    float part[2] = {0};
    for (int axis = 0; axis < 2 && mesh->squares[0]; axis++) {
        const float *lines = mesh->lines[axis], at = along(mesh, axis, place);
        for (int i = 1; i < mesh->squares[axis]; i++)
            index[axis] += at >= lines[i];
        part[axis] = fminf(
            fmaxf((at - lines[index[axis]]) / (lines[index[axis] + 1] - lines[index[axis]]), 0), 1);
    }
    for (int corner = 0; corner < IPSM_CORNERS; corner++)
        shares[corner] =
            (corner % 2 ? part[0] : 1 - part[0]) * (corner / 2 ? part[1] : 1 - part[1]);
    return (size_t)index[1] * (size_t)mesh->squares[0] + (size_t)index[0];
}

size_t ipsm_mesh_corner(const ipsm_mesh *mesh, size_t square, int corner)
{
    size_t across = (size_t)mesh->squares[0];
    return across ? (square / across + (size_t)corner / 2) * (across + 1) + square % across +
                        (size_t)corner % 2
                  : 0;
}

// Takes the first two principal components of the places as the axes. `spreads` gets their SDs.
static void find_axes(ipsm_mesh *mesh, const ipsm_sites *sites, double spreads[2])
{
    size_t count = sites->count;
    double mean[IPSM_AXES] = {0}, covariance[IPSM_AXES][IPSM_AXES] = {0}, n = (double)count;
    for (size_t j = 0; j < IPSM_AXES; j++)
        for (size_t i = 0; i < count; i++)
            mean[j] += sites->places[j * count + i] / n;
    for (size_t j = 0; j < IPSM_AXES; j++)
        for (size_t k = 0; k < IPSM_AXES; k++)
            for (size_t i = 0; i < count; i++)
                covariance[j][k] += (sites->places[j * count + i] - mean[j]) *
                                    (sites->places[k * count + i] - mean[k]) / n;
    // The first guesses are oblique, so that a survey along the grid is not at right angles to
    // them.
    double directions[2][IPSM_AXES] = {{0.9, 0.3, 0.2}, {0.3, 0.9, 0.2}};
    for (int axis = 0; axis < 2; axis++) {
        spreads[axis] = sqrt(tile_power_iteration(covariance, directions[axis])) + 1e-9;
        for (int k = 0; k < IPSM_AXES; k++)
            mesh->axes[axis][k] = (float)directions[axis][k];
    }
}

size_t ipsm_mesh_usual_squares(const ipsm_gp *gp)
{
    return ipsm_gp_approximates(gp) ? TILE_MIN(gp->sites.count / SITES_IN_SQUARE, MOST_SQUARES) : 1;
}

// Draws the lines of the mesh at quantiles of the sites, and at least a cell apart.
static bool draw_lines(ipsm_gp *gp, tile_arena *arena, float *scratch)
{
    ipsm_mesh *mesh = &gp->mesh;
    size_t count = gp->sites.count;
    double spreads[2], squares = (double)ipsm_mesh_usual_squares(gp);
    find_axes(mesh, &gp->sites, spreads);
    int across = (int)fmax(round(sqrt(squares * spreads[1] / spreads[0])), 1);
    for (int axis = 0; axis < 2; axis++) {
        size_t wanted = (size_t)(axis ? across : fmax(round(squares / across), 1));
        float *lines = TILE_NEW(arena, float, wanted + 1);
        mesh->lines[axis] = lines;
        if (!lines)
            return false;
        for (size_t i = 0; i < count; i++)
            scratch[i] = along(mesh, axis, gp->samples[i]->place);
        tile_sort_floats(scratch, count);
        int drawn = 0;
        lines[0] = scratch[0];
        for (size_t i = 1; i <= wanted; i++)
            if (scratch[i * (count - 1) / wanted] >= lines[drawn] + 1)
                lines[++drawn] = scratch[i * (count - 1) / wanted];
        if (drawn == 0)
            lines[++drawn] = lines[0] + 1;
        mesh->squares[axis] = drawn;
    }
    mesh->node_count = (size_t)(mesh->squares[0] + 1) * (size_t)(mesh->squares[1] + 1);
    return true;
}

// More are needed as the nodes' neighbourhoods shrink, and as the covariates span more directions.
// Without distance there are no neighbourhoods to help.
size_t ipsm_mesh_inducing_count(const ipsm_gp *gp)
{
    if (!ipsm_gp_approximates(gp))
        return 0;
    size_t wanted =
        TILE_MIN(TILE_MAX(gp->sites.count / SITES_FOR_INDUCING, FEWEST_INDUCING), MOST_FOR_SITES) +
        2 * (size_t)gp->covariance.covariates;
    return TILE_MIN(gp->spread > 0 ? TILE_MIN(wanted, MOST_INDUCING) : MOST_INDUCING,
                    gp->sites.count / 2);
}

// Draws one inducing site from each of equally full blocks, so that they follow the sites' density.
static void choose_inducing(ipsm_gp *gp, size_t *order)
{
    ipsm_mesh *mesh = &gp->mesh;
    size_t count = gp->sites.count;
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    ipsm_sites_split(&gp->sites, order, count, mesh->inducing_count);
    for (size_t i = 0; i < mesh->inducing_count; i++) {
        size_t first = i * count / mesh->inducing_count,
               end = (i + 1) * count / mesh->inducing_count;
        mesh->inducing[i] = order[first + tile_nth_random(i + 1) % TILE_MAX(end - first, 1)];
        mesh->slots[mesh->inducing[i]] = (int32_t)i;
    }
}

// The sites as they lie in the plane of the mesh.
typedef struct {
    const ipsm_mesh *mesh;
    float *positions; // by site: along both axes, and then 0
    tile_kdtree tree; // of the positions
    size_t *squares;  // by site
    size_t *first,
        *next;   // by square and by site: a chain of each square's sites, ended by SIZE_MAX
    size_t node; // whose near sites are sought
} projected_sites;

typedef struct {
    float closeness; // 1 / (1 + squared distance from the node)
    uint32_t site;
} adjacent_site;

static int compare_adjacent(const void *a, const void *b)
{
    const adjacent_site *first = a, *second = b;
    if (first->closeness != second->closeness)
        return first->closeness > second->closeness ? -1 : 1;
    return (first->site > second->site) - (first->site < second->site);
}

static bool has_corner(const ipsm_mesh *mesh, size_t square, size_t node)
{
    for (int corner = 0; corner < IPSM_CORNERS; corner++)
        if (ipsm_mesh_corner(mesh, square, corner) == node)
            return true;
    return false;
}

static bool is_outside_squares(size_t site, const void *context)
{
    const projected_sites *plane = context;
    return !has_corner(plane->mesh, plane->squares[site], plane->node);
}

// Lists the sites of the squares around a node, and then as many others as make up FEWEST_NEAR,
// each part with the nearest first. Returns their number. `adjacent` has room for all sites.
static size_t find_near(const projected_sites *plane, adjacent_site *adjacent, size_t *near)
{
    const ipsm_mesh *mesh = plane->mesh;
    size_t across = (size_t)mesh->squares[0], down = (size_t)mesh->squares[1], count = 0;
    size_t column = plane->node % (across + 1), row = plane->node / (across + 1);
    float centre[IPSM_AXES] = {mesh->lines[0][column], mesh->lines[1][row]};
    for (size_t y = row ? row - 1 : 0; y <= row && y < down; y++)
        for (size_t x = column ? column - 1 : 0; x <= column && x < across; x++)
            for (size_t i = plane->first[y * across + x]; i != SIZE_MAX; i = plane->next[i]) {
                float squared = ipsm_squared_distance(plane->positions + i * IPSM_AXES, centre);
                adjacent[count++] = (adjacent_site){1 / (1 + squared), (uint32_t)i};
            }
    tile_sort(adjacent, count, sizeof *adjacent, compare_adjacent);
    count = TILE_MIN(count, MOST_NEAR);
    for (size_t i = 0; i < count; i++)
        near[i] = adjacent[i].site;
    if (count >= FEWEST_NEAR)
        return count;
    tile_neighbour others[FEWEST_NEAR];
    tile_kdquery query = {.at = {centre[0], centre[1]},
                          .squared_reach = INFINITY,
                          .accepts = is_outside_squares,
                          .context = plane};
    size_t found = tile_kdtree_nearest(&plane->tree, &query, FEWEST_NEAR - count, others);
    for (size_t i = 0; i < found; i++)
        near[count++] = others[i].point->index;
    return count;
}

// Finds each site's nearest node, and each node's near sites.
static bool list_near(ipsm_gp *gp, tile_arena *arena, tile_arena *scratch)
{
    ipsm_mesh *mesh = &gp->mesh;
    size_t count = gp->sites.count, squares = (size_t)mesh->squares[0] * (size_t)mesh->squares[1];
    projected_sites plane = {.mesh = mesh,
                             .positions = TILE_NEW(scratch, float, count *IPSM_AXES),
                             .squares = TILE_NEW(scratch, size_t, count),
                             .first = TILE_NEW(scratch, size_t, squares),
                             .next = TILE_NEW(scratch, size_t, count)};
    adjacent_site *adjacent = TILE_NEW(scratch, adjacent_site, count);
    mesh->near = TILE_NEW(arena, size_t, IPSM_CORNERS * count + FEWEST_NEAR * mesh->node_count);
    if (scratch->failed || !mesh->near)
        return false;
    for (size_t square = 0; square < squares; square++)
        plane.first[square] = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        float shares[IPSM_CORNERS];
        size_t square = ipsm_mesh_locate(mesh, gp->samples[i]->place, shares);
        int nearest = 0;
        for (int corner = 1; corner < IPSM_CORNERS; corner++)
            nearest = shares[corner] > shares[nearest] ? corner : nearest;
        mesh->homes[i] = ipsm_mesh_corner(mesh, square, nearest);
        plane.squares[i] = square;
        plane.next[i] = plane.first[square];
        plane.first[square] = i;
        for (int axis = 0; axis < 2; axis++)
            plane.positions[i * IPSM_AXES + (size_t)axis] =
                along(mesh, axis, gp->samples[i]->place);
    }
    if (!tile_kdtree_of_floats(&plane.tree, plane.positions, IPSM_AXES, count, scratch))
        return false;
    for (size_t listed = 0; plane.node < mesh->node_count; plane.node++) {
        listed += find_near(&plane, adjacent, mesh->near + listed);
        mesh->near_starts[plane.node + 1] = listed;
    }
    return true;
}

// A mesh of one node, near which are `near` evenly chosen sites.
static bool lay_one_node(ipsm_gp *gp, size_t near, tile_arena *arena)
{
    ipsm_mesh *mesh = &gp->mesh;
    mesh->near = TILE_NEW(arena, size_t, near);
    if (!mesh->near)
        return false;
    mesh->near_starts[1] = near;
    for (size_t i = 0; i < near; i++)
        mesh->near[i] = i * gp->sites.count / near;
    return true;
}

// An exact solution is one node with all sites. A large model that ignores distance has one node
// too, with the inducing sites and a subset of the others, which gives the left-out errors.
bool ipsm_mesh_lay(ipsm_gp *gp, tile_arena *arena)
{
    ipsm_mesh *mesh = &gp->mesh;
    size_t count = gp->sites.count;
    bool exact = !ipsm_gp_approximates(gp);
    size_t inducing = ipsm_mesh_inducing_count(gp);
    tile_arena scratch = {0};
    size_t *order = TILE_NEW(&scratch, size_t, count);
    *mesh = (ipsm_mesh){.node_count = 1,
                        .inducing_count = inducing,
                        .inducing = TILE_NEW(arena, size_t, inducing),
                        .homes = TILE_NEW(arena, size_t, count),
                        .slots = TILE_NEW(arena, int32_t, count)};
    bool done = order && !arena->failed, squares = !exact && gp->spread > 0;
    for (size_t i = 0; done && i < count; i++)
        mesh->slots[i] = -1;
    if (done && !exact)
        choose_inducing(gp, order);
    done = done && (!squares || draw_lines(gp, arena, (float *)order));
    mesh->near_starts = TILE_NEW(arena, size_t, mesh->node_count + 1);
    done = done && mesh->near_starts;
    if (done && squares)
        done = list_near(gp, arena, &scratch);
    else if (done)
        done = lay_one_node(gp, exact ? count : MOST_NEAR * count / gp->observation_count, arena);
    tile_arena_clear(&scratch);
    return done;
}

// Writes a square's entries from `first` on, and returns their end. `entry_ends` has for each site
// the index after its latest entry, so a value above `first` means that this square lists it.
static size_t list_square(ipsm_gp *gp, size_t square, size_t first, size_t *entry_ends)
{
    const ipsm_mesh *mesh = &gp->mesh;
    ipsm_entry *entries = gp->entries;
    size_t end = first + mesh->inducing_count;
    for (int corner = 0; corner < (mesh->squares[0] ? IPSM_CORNERS : 1); corner++) {
        size_t node = ipsm_mesh_corner(mesh, square, corner), row = ipsm_node_row(mesh, node);
        for (size_t i = 0; i < mesh->inducing_count; i++) {
            entries[first + i].site = (int32_t)mesh->inducing[i];
            entries[first + i].rows[corner] = (int32_t)row++;
        }
        for (size_t i = mesh->near_starts[node]; i < mesh->near_starts[node + 1]; i++, row++) {
            size_t site = mesh->near[i];
            if (mesh->slots[site] >= 0)
                continue;
            if (entry_ends[site] <= first)
                entry_ends[site] = ++end;
            entries[entry_ends[site] - 1].site = (int32_t)site;
            entries[entry_ends[site] - 1].rows[corner] = (int32_t)row;
        }
    }
    while ((end - first) % IPSM_ENTRIES_AT_ONCE)
        entries[end++].site = (int32_t)gp->sites.count;
    return end;
}

bool ipsm_mesh_list(ipsm_gp *gp, tile_arena *arena)
{
    const ipsm_mesh *mesh = &gp->mesh;
    size_t squares = TILE_MAX((size_t)mesh->squares[0] * (size_t)mesh->squares[1], 1);
    size_t room = squares * (mesh->inducing_count + IPSM_ENTRIES_AT_ONCE) +
                  IPSM_CORNERS * mesh->near_starts[mesh->node_count];
    gp->entries = TILE_NEW(arena, ipsm_entry, room);
    gp->entry_starts = TILE_NEW(arena, size_t, squares + 1);
    size_t *entry_ends = TILE_NEW(arena, size_t, gp->sites.count);
    for (size_t square = 0; square < squares && !arena->failed; square++)
        gp->entry_starts[square + 1] =
            list_square(gp, square, gp->entry_starts[square], entry_ends);
    return !arena->failed;
}
