// Loops: collecting, hoisting, settled tiles, and the order of tiles.
#include "mapalg/operations/focal/focal.h"
#include "mapalg/operations/zones/zones.h"
#include "mapalg/plan/loop.h"
#include "tests/engine/rig.h"

static const char *const one_input[] = {"in.tif", NULL};

static void assign(ma_node **variable, ma_node *value)
{
    ma_hold(value);
    ma_let_go(*variable);
    *variable = value;
}

// One round of a flood that drains towards the edges. Returns how many cells fell.
static int drain(const double *ground, double *water)
{
    double before[CELLS];
    memcpy(before, water, sizeof before);
    int fallen = 0;
    for (int i = 0; i < CELLS; i++) {
        double least = NAN;
        for (int k = 0; k < 9; k++)
            least = fmin(least, cell_at(before, i / WIDTH + k / 3 - 1, i % WIDTH + k % 3 - 1));
        water[i] = isnan(ground[i]) ? NAN : fmax(ground[i], least);
        fallen += water[i] < before[i];
    }
    return fallen;
}

static void check_flood(ma_settings settings, const double *ground, const double *start)
{
    double wanted[CELLS];
    memcpy(wanted, start, sizeof wanted);
    ma_engine engine;
    tile_error error;
    start_engine(&engine, settings, (const char *[]){"in.tif", "water.tif", NULL});
    ma_graph *graph = &engine.graph;
    ma_node *water = NULL;
    assign(&water, input(&engine, 1));
    for (int fallen = 1; fallen > 0;) {
        ma_node *lowered = ma_binary(graph, MA_MAXIMUM, input(&engine, 0),
                                     ma_focal_square(graph, MA_FOCAL_MIN, water, 1));
        ma_node *fell = ma_binary(graph, MA_LESS, lowered, water);
        ma_node *figures[] = {ma_zonal(graph, MA_SUM, fell, NULL),
                              ma_zonal(graph, MA_MAX, lowered, NULL)};
        assign(&water, lowered);
        assert_ok(ma_run(&engine, figures, 2, &error), &error);
        fallen = drain(ground, wanted);
        double highest = NAN;
        for (int i = 0; i < CELLS; i++)
            highest = fmax(highest, wanted[i]);
        assert_near(figures[0]->value, fallen, 0);
        assert_near(figures[1]->value, highest, 0);
        assert_ok(ma_end_round(&engine, &error), &error);
        assert_in_range(graph->count, 1, 60);
    }
    const double *cells;
    evaluate(&engine, &water, 1, &cells);
    for (int i = 0; i < CELLS; i++)
        assert_near(cells[i], wanted[i], 0);
    if (settings.disabled & MA_SPARSITY)
        assert_int_equal(graph->settled, 0);
    else if (settings.tile.width > 0 && !(settings.disabled & MA_FUSION))
        assert_true(graph->settled > 0);
    ma_engine_stop(&engine);
}

static void a_converging_loop_skips_what_has_settled(void **state)
{
    double *ground = make_cells(5, 500, 0.5), start[CELLS];
    for (int i = 0; i < CELLS; i++)
        start[i] = i >= CELLS - WIDTH || isnan(ground[i]) ? ground[i] : 300;
    write_cells("in.tif", ground);
    write_cells("water.tif", start);
    ma_settings settings;
    for (int n = 0; nth_settings(n, &settings); n++)
        check_flood(settings, ground, start);
    for (int i = 0; i < MA_OPTIMISATIONS; i++)
        check_flood((ma_settings){.tile = {9, 8}, .threads = 2, .disabled = 1u << i}, ground,
                    start);
}

static void a_long_loop_keeps_a_small_graph(void **state)
{
    const double *given = make_cells(1, 9, 1), *cells;
    write_cells("in.tif", given);
    ma_engine engine;
    tile_error error;
    start_engine(&engine, (ma_settings){0}, one_input);
    ma_graph *graph = &engine.graph;
    ma_node *x = NULL;
    assign(&x, input(&engine, 0));
    for (int step = 0; step < 10000; step++) {
        ma_node *up = ma_binary(graph, MA_ADD, x, ma_constant(graph, step + 1));
        assign(&x, ma_binary(graph, MA_SUBTRACT, up, ma_constant(graph, step)));
        assert_ok(ma_end_round(&engine, &error), &error);
        assert_in_range(graph->count, 1, 4000);
    }
    evaluate(&engine, &x, 1, &cells);
    ma_engine_stop(&engine);
    for (int i = 0; i < CELLS; i++)
        assert_near(cells[i], given[i] + 10000, 0);
}

// How often the plan of a loop of ten rounds holds a text.
static int count_in_plan(unsigned disabled, const char *text)
{
    FILE *plan = fopen("plan.txt", "w");
    assert_non_null(plan);
    ma_engine engine;
    tile_error error;
    start_engine(&engine, (ma_settings){.disabled = disabled, .explain = plan}, one_input);
    ma_graph *graph = &engine.graph;
    for (int round = 0; round < 10; round++) {
        ma_unary(graph, MA_TANH, input(&engine, 0));
        ma_node *invariant = ma_unary(graph, MA_EXP, input(&engine, 0));
        ma_node *scaled = ma_binary(graph, MA_ADD, invariant, ma_constant(graph, round));
        ma_node *sum = ma_zonal(graph, MA_SUM, scaled, NULL);
        assert_ok(ma_run(&engine, &sum, 1, &error), &error);
        assert_ok(ma_end_round(&engine, &error), &error);
    }
    ma_engine_stop(&engine);
    assert_int_equal(fclose(plan), 0);
    int count = 0;
    for (const char *at = test_read_text("plan.txt"); (at = strstr(at, text)); at++)
        count++;
    return count;
}

static void invariants_are_hoisted_and_dead_code_is_dropped(void **state)
{
    write_cells("in.tif", make_cells(1, 9, 1));
    assert_int_equal(count_in_plan(0, "= exp("), 2);
    assert_int_equal(count_in_plan(MA_HOISTING, "= exp("), 10);
    assert_int_equal(count_in_plan(MA_HOISTING, "hoisting off"), 10);
    assert_int_equal(count_in_plan(0, "= tanh("), 0);
    assert_int_equal(count_in_plan(MA_PRUNING, "= tanh("), 1);
}

static void the_z_curve_visits_each_tile_once(void **state)
{
    const int square[] = {0, 1, 4, 5, 2, 3, 6, 7, 8, 9, 12, 13, 10, 11, 14, 15};
    for (int n = 0; n < 16; n++)
        assert_int_equal(tile_lattice_along_z((tile_lattice){{8, 8}, {2, 2}}, n), square[n]);
    for (int width = 1; width <= 20; width++)
        for (int height = 1; height <= 20; height++) {
            tile_lattice tiles = {{width, height}, {2, 1}};
            bool seen[200] = {false};
            for (int64_t n = 0; n < tile_lattice_count(tiles); n++) {
                int64_t index = tile_lattice_along_z(tiles, n);
                assert_true(index < tile_lattice_count(tiles) && !seen[index]);
                seen[index] = true;
            }
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_converging_loop_skips_what_has_settled),
        cmocka_unit_test(a_long_loop_keeps_a_small_graph),
        cmocka_unit_test(invariants_are_hoisted_and_dead_code_is_dropped),
        cmocka_unit_test(the_z_curve_visits_each_tile_once)};
    tile_gdal_enter();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
