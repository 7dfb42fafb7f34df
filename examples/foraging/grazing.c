// What a group finds on a cell, and what it eats there. Amounts are kg for the whole group.
#include "foraging.h"

#include <math.h>

static const double FEEDING_RATE = 0.025; // of the autumn body weight, in a day
static const double SWE_ONSET = 5;        // cm of water in the snow at which grazing slows

double daily_intake(category_code code)
{
    return FEEDING_RATE * categories[code].weight * categories[code].size;
}

static double snow_feedback(const landscape *land, category_code code, int cell)
{
    double depth = land->snow_depth * land->snow_factor[cell];
    double swe = depth * land->snow_density, limit = categories[code].swe_limit;
    if (depth > categories[code].brisket || swe >= limit)
        return 0;
    return swe <= SWE_ONSET ? 1 : (limit - swe) / (limit - SWE_ONSET);
}

// `forage` is an argument so that a group can allow for what others are about to eat.
double available_forage(const landscape *land, category_code code, int cell, double forage)
{
    double spare = forage - REFUGE * land->autumn_forage[cell];
    return spare > 0 ? spare * snow_feedback(land, code, cell) : 0;
}

// What a group that has not eaten yet gets from one visit.
double intake_at(const landscape *land, category_code code, int cell, double forage)
{
    double spare = forage - REFUGE * land->autumn_forage[cell];
    if (spare <= 0)
        return 0;
    return fmin(spare, daily_intake(code) * fmin(spare / forage, snow_feedback(land, code, cell)));
}

double next_intake(const landscape *land, const group *own, int cell, double forage)
{
    double hunger = fmax(daily_intake(own->category) - own->eaten, 0);
    return fmin(hunger, intake_at(land, own->category, cell, forage));
}

// The cows eat before their calves.
void graze(landscape *land, group *own)
{
    for (; own; own = own->calves) {
        double intake = next_intake(land, own, own->cell, land->forage[own->cell]);
        land->forage[own->cell] -= intake;
        own->eaten += intake;
    }
}
