// The foraging example, judged by the rows that it prints.
#include "tests/support/support.h"

#include <stdlib.h>

enum {
    DAYS = 180,
    SEEDS = 5,
    WIDTH = 40,
    HEIGHT = 30,
    CELLS = WIDTH * HEIGHT
};

enum {
    DAY,
    SNOW,
    ELK,
    BISON,
    SURVIVAL,
    TRAVELLED,
    EATEN,
    FORAGE,
    LEAST_SHARE,
    PATCHES,
    LARGEST,
    RADIUS_SQUARED,
    HIGH_PATCHES,
    HIGH_LARGEST,
    HIGH_RADIUS_SQUARED,
    COLUMNS
};

typedef struct {
    const char *text;
    double rows[DAYS][COLUMNS]; // NaN for an empty field
} winter;

static const char *const MOVEMENTS[] = {"", "--serial"};
// As many groups to a hectare as in the default run.
static const char SMALL[] = "--rows 50 --columns 100 --groups 150";

static const winter *simulate(const char *options)
{
    winter *own = test_memory(1, sizeof *own);
    own->text = test_succeeds("foraging --threads 1 --patches 0 %s", options).out;
    const char *at = own->text + strcspn(own->text, "\n");
    for (int day = 0; day < DAYS; day++) {
        for (int column = 0; column < COLUMNS; column++) {
            assert_int_equal(*at++, column ? ',' : '\n');
            size_t length = strcspn(at, ",\n");
            own->rows[day][column] = length ? strtod(at, NULL) : NAN;
            at += length;
        }
        assert_near(own->rows[day][DAY], day + 1, 0);
    }
    assert_string_equal(at, "\n");
    return own;
}

static double survival(const char *options)
{
    return simulate(options)->rows[DAYS - 1][SURVIVAL];
}

// The columns from 0 to 9 hold `west`, column 10 is null, and the others hold `east`.
static void write_map(const char *path, double cell_size, double west, double east)
{
    double *cells = test_memory(CELLS, sizeof *cells);
    for (int i = 0; i < CELLS; i++)
        cells[i] = i % WIDTH < 10 ? west : i % WIDTH > 10 ? east : NAN;
    test_write_raster(path,
                      (test_raster){WIDTH, HEIGHT, .cells = cells, .nodata = -9999,
                                    .transform = {500000, cell_size, 0, 4000000, 0, -cell_size}});
}

// There is too little forage for the winter, so the groups compete for the last of it.
static void forage_eaten_is_forage_lost_and_the_refuge_stays(void **state)
{
    write_map("dem.tif", 200, 1800, 2000);
    write_map("forage.tif", 200, 20, 50);
    double autumn = 4 * HEIGHT * (10 * 20 + 29 * 50);
    for (int i = 0; i < 2; i++) {
        const winter *own = simulate(test_format(
            "--dem dem.tif --forage forage.tif --groups 150 --snow 0 %s", MOVEMENTS[i]));
        double before = autumn;
        for (int day = 0; day < DAYS; day++) {
            const double *row = own->rows[day];
            assert_near(row[EATEN], before - row[FORAGE], 0.002);
            assert_true(row[LEAST_SHARE] >= 0.13);
            before = row[FORAGE];
        }
        assert_near(before / autumn, 0.13, 0.005);
        assert_near(own->rows[DAYS - 1][SURVIVAL], 0, 0);
    }
}

static void deeper_snow_kills_more(void **state)
{
    double before = survival(test_format("%s --snow 0", SMALL));
    assert_near(before, 1, 0);
    for (int snow = 100; snow <= 180; snow += 40) {
        double share = survival(test_format("%s --snow %d", SMALL, snow));
        assert_true(share < before);
        before = share;
    }
}

static void the_seed_decides_and_threads_do_not(void **state)
{
    const char *options = test_format("%s --snow 80 --patches 60", SMALL);
    const char *one = simulate(options)->text;
    assert_string_equal(one, simulate(test_format("%s --threads 3", options))->text);
    assert_string_not_equal(one, simulate(test_format("%s --seed 2", options))->text);
}

// One landscape serves all seeds, since different ones would widen the spread.
static void parallel_survival_is_within_the_spread_of_serial(void **state)
{
    write_map("dem.tif", 100, 1800, 2000);
    write_map("habitat.tif", 100, 3, 2);
    double lowest = 1, highest = 0, mean = 0;
    for (int seed = 1; seed <= SEEDS; seed++) {
        const char *options = test_format(
            "--dem dem.tif --habitat habitat.tif --groups 76 --snow 80 --seed %d", seed);
        const winter *parallel = simulate(options),
                     *serial = simulate(test_format("%s --serial", options));
        assert_string_not_equal(parallel->text, serial->text);
        lowest = fmin(lowest, serial->rows[DAYS - 1][SURVIVAL]);
        highest = fmax(highest, serial->rows[DAYS - 1][SURVIVAL]);
        mean += parallel->rows[DAYS - 1][SURVIVAL] / SEEDS;
    }
    print_message("parallel %.4f, serial %.4f to %.4f\n", mean, lowest, highest);
    assert_true(lowest > 0.05 && highest < 0.95);
    assert_true(mean >= lowest && mean <= highest);
}

static double radius_squared(int width, int height)
{
    int count = width * height;
    double sum = 0;
    for (int a = 0; a < count; a++)
        for (int b = 0; b < a; b++)
            sum += pow(abs(a % width - b % width) + 1, 2) + pow(abs(a / width - b / width) + 1, 2);
    return sum / count / count;
}

// The large eastern part has too little on a cell to count as high forage.
static void patches_are_those_of_the_forage(void **state)
{
    write_map("dem.tif", 100, 1800, 1800);
    write_map("forage.tif", 100, 5000, 20);
    const winter *own = simulate("--dem dem.tif --forage forage.tif --groups 1 --patches 10");
    const double *row = own->rows[9];
    assert_near(own->rows[8][PATCHES], NAN, 0);
    assert_near(row[PATCHES], 2, 0);
    assert_near(row[LARGEST], 29 * HEIGHT, 20);
    assert_near(row[HIGH_PATCHES], 1, 0);
    assert_near(row[HIGH_LARGEST], 10 * HEIGHT, 0);
    assert_near(row[HIGH_RADIUS_SQUARED], radius_squared(10, HEIGHT), 0.01);
    // On day 120 the snow is too deep for bison.
    own = simulate("--dem dem.tif --groups 1 --snow 100 --patches 120");
    assert_near(own->rows[119][PATCHES], 0, 0);
}

static void bad_input_is_refused(void **state)
{
    write_map("dem.tif", 100, 1800, 2000);
    write_map("fine.tif", 1, 1800, 2000);
    write_map("negative.tif", 100, -1, 5);
    write_map("bare.tif", 100, 0, 0);
    test_refuses(2, "--threads takes a whole number", "foraging --threads 0");
    test_refuses(2, "need --dem", "foraging --habitat dem.tif");
    test_refuses(1, "missing.tif", "foraging --dem missing.tif");
    test_refuses(1, "20 to 400 m", "foraging --dem fine.tif");
    test_refuses(1, "codes must be 1 to 6", "foraging --dem dem.tif --habitat dem.tif");
    test_refuses(1, "must not be negative", "foraging --dem dem.tif --forage negative.tif");
    test_refuses(1, "no cell has", "foraging --dem dem.tif --forage bare.tif");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forage_eaten_is_forage_lost_and_the_refuge_stays),
        cmocka_unit_test(deeper_snow_kills_more),
        cmocka_unit_test(the_seed_decides_and_threads_do_not),
        cmocka_unit_test(parallel_survival_is_within_the_spread_of_serial),
        cmocka_unit_test(patches_are_those_of_the_forage),
        cmocka_unit_test(bad_input_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
