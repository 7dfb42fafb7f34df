// The day's balance of energy, loss of weight and starvation. Energy is kcal for one animal.
#include "foraging.h"

#include <math.h>
#include <stddef.h>

// Gross energy in a kg, times the digestible share, times the metabolisable share of that.
static const double FORAGE_ENERGY = 4400 * 0.374 * 0.82;
static const double MAINTENANCE = 130;                     // for each kg^0.75, in a day
static const double FAT_ENERGY = 9400, LEAN_ENERGY = 1200; // in a kg
static const double FATAL_FAT_LOSS = 0.7, FATAL_LEAN_LOSS = 0.3;

double snow_travel_cost(const landscape *land, const group *own)
{
    double depth = land->snow_depth * land->snow_factor[own->cell];
    double sinking = 100 * fmin(depth / categories[own->category].brisket, 1);
    double packing = land->snow_density - 0.2;
    return (0.71 + 2.6 * packing) * sinking * exp((0.019 + 0.016 * packing) * sinking) / 100;
}

static void lose_weight(group *own)
{
    const category *kind = &categories[own->category];
    double gain = FORAGE_ENERGY * own->eaten / kind->size;
    double travel = 2.97 * pow(own->weight, 0.66) * own->travelled * (1 + own->snow_cost);
    double deficit = fmax(MAINTENANCE * pow(own->weight, 0.75) + travel - gain, 0);
    // Fat and lean go in a fixed ratio, so both reach their fatal loss on one day.
    double fat = FATAL_FAT_LOSS * kind->fat, lean = FATAL_LEAN_LOSS * (1 - kind->fat);
    own->weight -= deficit * (fat + lean) / (fat * FAT_ENERGY + lean * LEAN_ENERGY);
    own->alive = own->weight > kind->weight * (1 - fat - lean);
}

void balance_energy(population *animals)
{
    group *end = animals->groups + animals->count;
    for (group *own = animals->groups; own < end; own++)
        if (own->alive)
            lose_weight(own);
    for (group *own = animals->groups; own < end; own++)
        if (own->calves && !(own->alive && own->calves->alive)) {
            own->calves->follows = false;
            own->calves = NULL;
        }
}
