// Elk and bison on their winter range: what the files of this example share. README.md has the
// model's equations.
#pragma once

#include <ipsm.h>
#include <stdbool.h>
#include <stdint.h>

// The share of a cell's autumn forage that no animal can reach.
#define REFUGE 0.13
// Metres that a group can travel in a day without snow.
#define DAILY_DISTANCE 4200.0

typedef struct {
    const char *dem, *habitat, *forage; // NULL for a seeded one
    int seed, threads, rows, columns, groups;
    int snow;           // cm on level ground at the peak of winter
    int patch_interval; // days; 0 for never
    bool serial;
} settings;

// The arrays are by cell, row by row, and 0 outside the study area.
typedef struct {
    ipsm_grid grid;
    int cells;
    double cell_size;                // m
    double snow_depth, snow_density; // today on level ground: cm, g/cm3
    float *snow_factor;              // a cell's snow over that of level ground
    float *bison_range;              // 1 where bison may start
    float *autumn_forage;            // kg
    double *forage;                  // kg
} landscape;

typedef enum {
    ELK_COW,
    ELK_CALF,
    ELK_BULL,
    BISON_COW,
    BISON_CALF,
    BISON_BULL,
    CATEGORY_COUNT
} category_code;

typedef struct {
    int groups, size;   // groups in the thesis's population, and animals in each
    double swe_limit;   // cm of water in the snow at which grazing ends
    double weight, fat; // kg in autumn, and the share that is fat
    double brisket;     // height in cm
} category;

extern const category categories[CATEGORY_COUNT];

typedef struct group {
    category_code category;
    double weight; // kg of one animal
    int cell;
    uint64_t random; // its own generator, so that threads cannot change what it draws
    struct group *calves;
    bool alive, follows; // calves follow their cows for as long as those live

    // These start anew each day.
    double eaten, travelled; // kg by the whole group; km
    double snow_cost;        // the share by which snow raises the cost of travel
    int steps_left;          // in cells
    int *path, path_length;  // the cells visited

    // These serve one round of parallel movement.
    int destination;
    struct group *next_on_cell;
} group;

typedef struct {
    group *groups; // in order of rank
    int count;
    int *paths;
    group **first_on_cell; // by cell; all NULL between rounds
} population;

typedef struct {
    int count, largest;    // the largest in cells
    double radius_squared; // of the largest
} patch_summary;

// A function that returns false has said why on stderr.

// jobs.c
bool fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
ipsm_job *open_job(const char *command, int threads);
bool check_job(const ipsm_job *job, ipsm_status status);

// landscape.c
bool make_landscape(landscape *land, const settings *given);
void free_landscape(landscape *land);
void update_snow(landscape *land, int day, double peak_depth);

// population.c
int random_below(uint64_t *state, int limit);
bool make_population(population *animals, const landscape *land, const settings *given);
void free_population(population *animals);

// grazing.c
double daily_intake(category_code code);
double available_forage(const landscape *land, category_code code, int cell, double forage);
double intake_at(const landscape *land, category_code code, int cell, double forage);
double next_intake(const landscape *land, const group *own, int cell, double forage);
void graze(landscape *land, group *own);

// energy.c
double snow_travel_cost(const landscape *land, const group *own);
void balance_energy(population *animals);

// movement.c
void move_in_series(landscape *land, population *animals);
void move_in_parallel(landscape *land, population *animals, int threads);

// patches.c
bool measure_patches(const landscape *land, double least_share, int threads,
                     patch_summary *summary);
