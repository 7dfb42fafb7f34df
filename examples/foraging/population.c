// The six categories of animals, and the groups as they stand in autumn.
#include "foraging.h"

#include <stdlib.h>

const category categories[CATEGORY_COUNT] = {
    [ELK_COW] = {3131, 4, 15, 240, 0.12, 85},  [ELK_CALF] = {771, 4, 14, 110, 0.07, 70},
    [ELK_BULL] = {915, 4, 16, 320, 0.08, 90},  [BISON_COW] = {30, 9, 18, 450, 0.12, 65},
    [BISON_CALF] = {14, 9, 16, 160, 0.07, 55}, [BISON_BULL] = {154, 2, 18, 750, 0.10, 75},
};

// SplitMix64.
static uint64_t random_bits(uint64_t *state)
{
    uint64_t bits = *state += 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return bits ^ bits >> 31;
}

int random_below(uint64_t *state, int limit)
{
    return (int)((random_bits(state) >> 32) * (uint64_t)limit >> 32);
}

// The categories get the thesis's shares, and the ranks are shuffled.
static void assign_categories(population *animals, uint64_t *random)
{
    int total = 0;
    for (int code = 0; code < CATEGORY_COUNT; code++)
        total += categories[code].groups;
    category_code code = 0;
    for (int i = 0, reached = categories[0].groups; i < animals->count; i++) {
        while ((i + 0.5) / animals->count * total > reached)
            reached += categories[++code].groups;
        int other = random_below(random, i + 1);
        animals->groups[i].category = animals->groups[other].category;
        animals->groups[other].category = code;
    }
}

static void pair_calves(population *animals, category_code cow, category_code calf)
{
    group *cows = animals->groups, *end = cows + animals->count;
    for (group *calves = animals->groups; calves < end; calves++) {
        if (calves->category != calf)
            continue;
        while (cows < end && (cows->category != cow || cows->calves))
            cows++;
        if (cows == end)
            return;
        cows->calves = calves;
        calves->follows = true;
        calves->cell = cows->cell;
    }
}

bool make_population(population *animals, const landscape *land, const settings *given)
{
    size_t count = (size_t)given->groups;
    size_t longest_path = (size_t)(DAILY_DISTANCE / land->cell_size) + 1;
    animals->count = given->groups;
    animals->groups = calloc(count, sizeof *animals->groups);
    animals->paths = calloc(count * longest_path, sizeof *animals->paths);
    animals->first_on_cell = calloc((size_t)land->cells, sizeof *animals->first_on_cell);
    if (!animals->groups || !animals->paths || !animals->first_on_cell)
        return fail("out of memory");

    uint64_t random = (uint64_t)given->seed;
    assign_categories(animals, &random);
    for (size_t i = 0; i < count; i++) {
        group *own = &animals->groups[i];
        own->alive = true;
        own->weight = categories[own->category].weight;
        own->random = random_bits(&random);
        own->path = animals->paths + i * longest_path;
        // landscape.ma makes sure that both maps have such a cell.
        const float *range = own->category >= BISON_COW ? land->bison_range : land->autumn_forage;
        do
            own->cell = random_below(&random, land->cells);
        while (range[own->cell] == 0);
    }
    pair_calves(animals, ELK_COW, ELK_CALF);
    pair_calves(animals, BISON_COW, BISON_CALF);
    return true;
}

void free_population(population *animals)
{
    free(animals->groups);
    free(animals->paths);
    free(animals->first_on_cell);
}
