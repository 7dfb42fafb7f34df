// A day's search for forage: by one group after another, or by all at once in rounds.
#include "foraging.h"

#include <math.h>
#include <stdlib.h>

static bool leads(const group *own)
{
    return own->alive && !own->follows;
}

// The margin keeps a rounding error from sending a full group on another move.
static bool searching(const group *own)
{
    return leads(own) && own->steps_left > 0 && own->eaten < daily_intake(own->category) - 1e-9;
}

static void start_day(const landscape *land, population *animals)
{
    for (group *own = animals->groups; own < animals->groups + animals->count; own++) {
        own->eaten = own->travelled = 0;
        own->snow_cost = snow_travel_cost(land, own);
        own->steps_left = (int)(DAILY_DISTANCE / land->cell_size / (1 + own->snow_cost));
        own->path[0] = own->cell;
        own->path_length = 1;
    }
}

static bool visited(const group *own, int cell)
{
    for (int i = 0; i < own->path_length; i++)
        if (own->path[i] == cell)
            return true;
    return false;
}

// The forage that will be left once the groups from `first` up to `own` have had their share.
static double expected_forage(const landscape *land, const group *first, const group *own, int cell)
{
    double forage = land->forage[cell];
    for (; first && first != own; first = first->next_on_cell)
        for (const group *other = first; other && first->destination == cell; other = other->calves)
            forage -= next_intake(land, other, cell, forage);
    return forage;
}

// The cell with the most available forage on the square ring around the group, or -1. On the last
// ring a bare cell will do. Ties are drawn by lot.
static int search_ring(const landscape *land, const group *first, group *own, int radius)
{
    int width = land->grid.width, row = own->cell / width, column = own->cell % width;
    int best = -1, ties = 0;
    double most = 0;
    for (int y = row - radius; y <= row + radius; y++) {
        if (y < 0 || y >= land->grid.height)
            continue;
        int stride = abs(y - row) == radius ? 1 : 2 * radius;
        for (int x = column - radius; x <= column + radius; x += stride) {
            if (x < 0 || x >= width || land->snow_factor[y * width + x] == 0)
                continue;
            int cell = y * width + x;
            double found = available_forage(land, own->category, cell, land->forage[cell]);
            if (found > 0 && found >= most && first != own)
                found = available_forage(land, own->category, cell,
                                         expected_forage(land, first, own, cell));
            if (found < most || (found == 0 && radius < own->steps_left) || visited(own, cell))
                continue;
            ties = found > most ? 1 : ties + 1;
            most = found;
            if (random_below(&own->random, ties) == 0)
                best = cell;
        }
    }
    return best;
}

// Changes nothing but `own`, so that many groups can search at once.
static void search(const landscape *land, const group *first, group *own)
{
    own->destination = -1;
    for (int radius = 1; radius <= own->steps_left && own->destination < 0; radius++)
        own->destination = search_ring(land, first, own, radius);
}

static void move_and_graze(landscape *land, group *own)
{
    if (own->destination < 0) {
        own->steps_left = 0;
        return;
    }
    div_t from = div(own->cell, land->grid.width), to = div(own->destination, land->grid.width);
    int rows = abs(to.quot - from.quot), columns = abs(to.rem - from.rem);
    own->steps_left -= rows > columns ? rows : columns;
    own->path[own->path_length++] = own->destination;
    for (group *moved = own; moved; moved = moved->calves) {
        moved->cell = own->destination;
        moved->travelled += hypot(rows, columns) * land->cell_size / 1000;
    }
    graze(land, own);
}

void move_in_series(landscape *land, population *animals)
{
    start_day(land, animals);
    for (group *own = animals->groups; own < animals->groups + animals->count; own++) {
        if (leads(own))
            graze(land, own);
        while (searching(own)) {
            search(land, own, own);
            move_and_graze(land, own);
        }
    }
}

// Lists the searching groups of each cell in order of rank. False if there are none.
static bool list_by_cell(population *animals)
{
    bool any = false;
    for (int i = animals->count - 1; i >= 0; i--) {
        group *own = &animals->groups[i];
        if (searching(own)) {
            own->next_on_cell = animals->first_on_cell[own->cell];
            animals->first_on_cell[own->cell] = own;
            any = true;
        }
    }
    return any;
}

void move_in_parallel(landscape *land, population *animals, int threads)
{
    group *groups = animals->groups, *end = groups + animals->count;
    start_day(land, animals);
    for (group *own = groups; own < end; own++)
        if (leads(own))
            graze(land, own);
    while (list_by_cell(animals)) {
        // The groups of one cell choose in turn. Otherwise they would stay together for good.
#pragma omp parallel for num_threads(threads) schedule(dynamic, 64)
        for (int i = 0; i < animals->count; i++)
            if (animals->first_on_cell[groups[i].cell] == &groups[i])
                for (group *own = &groups[i]; own; own = own->next_on_cell)
                    search(land, &groups[i], own);
        // Grazing in order of rank settles who gets what, whatever the threads did.
        for (group *own = groups; own < end; own++)
            if (searching(own)) {
                animals->first_on_cell[own->cell] = NULL;
                move_and_graze(land, own);
            }
    }
}
