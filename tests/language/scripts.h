// Runs scripts within the test, with z bound to a raster of the numbers 1 to 6.
#pragma once

#include "mapalg/language/script.h"
#include "tests/support/support.h"

typedef struct {
    tile_status status;
    const char *printed;
    tile_error error;
    int stages;
    size_t nodes; // left in the graph
} outcome;

static void collect(void *context, const char *line)
{
    outcome *result = context;
    result->printed = test_format("%s%s\n", result->printed, line);
}

static outcome run(const char *text)
{
    outcome result = {.printed = ""};
    ma_script_settings script = {"s.ma",
                                 text,
                                 strlen(text),
                                 .output.overwrite = true,
                                 .bindings = (char *[]){"n=3", "year=007", "z=z.tif", NULL},
                                 .print = collect,
                                 .context = &result};
    ma_engine engine;
    tile_observer observer = {0};
    assert_ok(ma_engine_start(&engine, &(ma_settings){MA_OPENMP}, &observer, &result.error),
              &result.error);
    result.status = ma_script_run(&engine, &script, &result.error);
    result.stages = engine.stages;
    result.nodes = engine.graph.count;
    ma_engine_stop(&engine);
    return result;
}

static outcome prints(const char *text, const char *expected)
{
    outcome result = run(text);
    assert_ok(result.status, &result.error);
    assert_string_equal(result.printed, expected);
    return result;
}

// Before any cell is read, although the script first asks for some.
static void refused(const char *text, const char *cause)
{
    outcome result = run(test_format("x = read(z)\nif zonal_max(x) > 0: print(1)\n%s", text));
    if (result.status == TILE_OK)
        fail_msg("accepted: %.200s", text);
    assert_contains(result.error.message, cause);
    assert_int_equal(result.stages, 0);
    assert_string_equal(result.printed, "");
}

static int write_inputs(void **state)
{
    const double cells[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    test_write_raster("z.tif", (test_raster){3, 2, .cells = cells});
    test_write_raster("two.tif", (test_raster){3, 2, 2, .cells = cells});
    test_write_raster("coarse.tif", (test_raster){3, 2, .cells = cells,
                                                  .transform = {500000, 17, 0, 4000000, 0, -17}});
    return 0;
}
