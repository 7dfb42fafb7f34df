// Seeded copies of real profiles are found, and the surveys as published have none.
#include "tests/inputs/copies.h"

#include <cpl_string.h>

static char **lines_of(const char *path)
{
    return CSLTokenizeString2(test_read_text(test_data(path)), "\r\n", 0);
}

// `depths` is the column of the tops. The bottoms and the values follow it.
static test_collection read_horizons(const char *path, int depths, const char *targets)
{
    char **lines = lines_of(path);
    test_collection all = {test_memory((size_t)CSLCount(lines), sizeof *all.items), 0, targets};
    for (char **line = lines + 1; *line; line++) {
        char **fields = CSLTokenizeString2(*line, ",", CSLT_HONOURSTRINGS | CSLT_ALLOWEMPTYTOKENS);
        if (all.count == 0 || strcmp(all.items[all.count - 1].name, fields[0]) != 0)
            all.items[all.count++] = (test_profile){
                test_format("%s", fields[0]), strtod(fields[1], NULL), strtod(fields[2], NULL)};
        test_profile *own = &all.items[all.count - 1];
        assert_true(own->count < MOST_HORIZONS);
        own->depths[own->count][0] = strtod(fields[depths], NULL);
        own->depths[own->count][1] = strtod(fields[depths + 1], NULL);
        const char *values = test_format("%s", fields[depths + 2]);
        for (char **field = fields + depths + 3; *field; field++)
            values = test_format("%s,%s", values, *field);
        own->values[own->count++] = values;
        CSLDestroy(fields);
    }
    CSLDestroy(lines);
    return all;
}

static test_collection read_edgeroi(void)
{
    test_collection all = read_horizons("edgeroi/horizons.csv", 3, "clay,sand,silt,ph,carbon");
    const char *sites = test_read_text(test_data("edgeroi/sites.csv"));
    for (test_profile *own = all.items; own < all.items + all.count; own++) {
        const char *start = test_format("\"%s\",", own->name), *line = strstr(sites, start);
        assert_non_null(line);
        char *end;
        own->x = strtod(line + strlen(start), &end);
        own->y = strtod(end + 1, NULL);
    }
    return all;
}

static test_tally tally_seeds(const char *inputs, test_collection all, double share,
                              test_damage damage, bool apart)
{
    test_tally tally = {0};
    for (uint64_t seed = 1; seed <= 3; seed++)
        tally_copies(&tally, inputs, all, share, damage, apart, seed);
    print_message("rounded to %g, scattered by %g, shifted by %g, in %s: ", damage.rounding,
                  damage.scatter, damage.shift, apart ? "two files" : "one file");
    return tally;
}

static void assert_no_groups(const char *inputs, test_collection all)
{
    test_tally tally = {0};
    tally_copies(&tally, inputs, all, 0, (test_damage){0}, false, 1);
    assert_int_equal(tally.found + tally.wrong, 0);
}

static void laboratory_profiles_are_found_wherever_they_moved(void **state)
{
    test_collection all = read_edgeroi();
    assert_int_equal(all.count, 359);
    const char *inputs = test_format("%s --samples-crs EPSG:4283", test_data("edgeroi/covariates"));
    assert_no_groups(inputs, all);
    assert_found(tally_seeds(inputs, all, 0.3, (test_damage){.rounding = 0.01}, false), 0.95, 0.01);
    assert_found(tally_seeds(inputs, all, 0.3, (test_damage){.scatter = 0.005}, false), 0.95, 0.01);
    assert_found(tally_seeds(inputs, all, 0.3, (test_damage){.shift = 0.002}, true), 0.95, 0.01);
}

// Textures were estimated by hand, and three profiles in four have the values of another.
static void augerings_are_told_from_their_neighbours(void **state)
{
    test_collection all = read_horizons("eberg/horizons.csv", 3, "sand,silt,clay");
    assert_int_equal(all.count, 3670);
    const char *inputs = test_data("eberg/covariates/DEMTOPx.tif");
    assert_no_groups(inputs, all);
    assert_found(tally_seeds(inputs, all, 0.1, (test_damage){.rounding = 10}, false), 0.95, 0.01);
    assert_found(tally_seeds(inputs, all, 0.1, (test_damage){.rounding = 50}, false), 0.95, 0.01);
    assert_found(tally_seeds(inputs, all, 0.1, (test_damage){.shift = 150}, false), 0.95, 0.01);
    assert_found(tally_seeds(inputs, all, 0.1, (test_damage){.scatter = 10}, false), 0.95, 0.01);
    assert_found(tally_seeds(inputs, all, 0.1, (test_damage){.scatter = 20}, true), 0.95, 0.01);
    // These move copies as far as real neighbours with the same values are.
    assert_found(tally_seeds(inputs, all, 0.1, (test_damage){.scatter = 30}, true), 0.9, 0.1);
    assert_found(tally_seeds(inputs, all, 0.1, (test_damage){.rounding = 100}, false), 0.9, 0.1);
    assert_found(tally_seeds(inputs, all, 0.1, (test_damage){.scatter = 30}, false), 0.9, 0.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(laboratory_profiles_are_found_wherever_they_moved),
        cmocka_unit_test(augerings_are_told_from_their_neighbours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
