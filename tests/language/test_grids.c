// Terrain, areas and random numbers on grids whose cells are not square metres, against geometry.
#include "tests/support/support.h"

#include <float.h>
#include <stdlib.h>

enum {
    SIDE = 9,
    CELLS = SIDE * SIDE,
    MIDDLE = CELLS / 2
};

// Heights from the metres east and north of the middle cell.
static void write_surface(test_raster grid, double width, double height,
                          double (*surface)(double east, double north))
{
    double cells[CELLS];
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            cells[row * SIDE + column] = surface((column - 4) * width, (4 - row) * height);
    grid.width = grid.height = SIDE;
    grid.cells = cells;
    test_write_raster("z.tif", grid);
}

static double in_the_middle(const char *expression)
{
    test_succeeds("ipsm calc '%s' z=z.tif --out o.tif --overwrite", expression);
    return test_read_raster("o.tif").cells[MIDDLE];
}

static double plane(double east, double north)
{
    return 0.3 * east + 0.4 * north;
}

static void assert_plane(void)
{
    assert_near(in_the_middle("slope(z)"), atan(0.5) * 180 / M_PI, 2e-3);
    assert_near(in_the_middle("aspect(z)"), 180 + atan(0.75) * 180 / M_PI, 2e-3);
    // The cosine between the ground's normal and a sun 30 degrees up in the south.
    double light = (0.4 * cos(M_PI / 6) + 0.5) / sqrt(1.25);
    assert_near(in_the_middle("hillshade(z, azimuth=180, altitude=30)"), 1 + 254 * light, 0.01);
}

// Its contours are circles around a top 60 m west and 80 m south of the middle.
static double dome(double east, double north)
{
    return -0.002 * ((east + 60) * (east + 60) + (north + 80) * (north + 80));
}

static void cells_that_are_not_square(void **state)
{
    test_raster grid = {.transform = {500000, 10, 0, 4000000, 0, -25}};
    write_surface(grid, 10, 25, plane);
    assert_plane();
    write_surface(grid, 10, 25, dome);
    assert_near(in_the_middle("plan_curvature(z)"), 1 / 100.0, 1e-6);
    assert_near(in_the_middle("profile_curvature(z)"), 0.004 / pow(1 + 0.4 * 0.4, 1.5), 1e-6);
}

// On WGS 84 at 60 degrees north, a degree is 55,800 m from west to east and 111,412 m from south
// to north.
static void grids_in_degrees(void **state)
{
    test_raster grid = {.transform = {10, 0.001, 0, 60.0045, 0, -0.001}, .crs = "EPSG:4326"};
    write_surface(grid, 55.800, 111.412, plane);
    assert_plane();
    assert_near(in_the_middle("cell_area(z)"), 55.800 * 111.412, 0.1);
}

static void a_table_of_the_globe_has_its_area(void **state)
{
    const double halves[] = {1, 1, 1, 1, 2, 2, 2, 2};
    test_write_raster("z.tif", (test_raster){2, 4, .cells = halves, .crs = "EPSG:4326",
                                             .transform = {-180, 180, 0, 90, 0, -45}});
    test_succeeds("ipsm calc 'zonal_table(z, z, t)' z=z.tif t=globe.csv");
    const char *south = strstr(test_read_text("globe.csv"), "\n2,4,");
    // The surface of WGS 84, to the digits of the cells' areas, which are floats.
    assert_near(south ? strtod(south + 5, NULL) / 510065621.724e6 : 0, 0.5, 0.5 * FLT_EPSILON);
}

static void random_numbers_follow_seed_and_position(void **state)
{
    test_write_raster("large.tif",
                      (test_raster){200, 200, .cells = test_memory(40000, sizeof(double))});
    test_write_text("random.ma",
                    "z = read('large.tif')\nr = random(z, 7) - 0.5\nwrite(r, 'large_r.tif')\n"
                    "others = [1, r, r[0, 1], r[1, 0], random(z, 8) - 0.5]\n"
                    "for other in others: print(zonal_mean(r * other))\n");
    char *next = (char *)test_succeeds("ipsm run random.ma --tile 33x17").out;
    for (int i = 0; i < 5; i++) // within four standard errors of a uniform, independent draw
        assert_near(strtod(next, &next), i == 1 ? 1 / 12.0 : 0, (i ? 1 / 12.0 : 0.29) * 4 / 200);
    write_surface((test_raster){0}, 10, 10, plane);
    assert_near(in_the_middle("random(z, seed=7) - 0.5"),
                test_read_raster("large_r.tif").cells[4 * 200 + 4], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_that_are_not_square),
        cmocka_unit_test(grids_in_degrees),
        cmocka_unit_test(a_table_of_the_globe_has_its_area),
        cmocka_unit_test(random_numbers_follow_seed_and_position),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
